"""The implementer: makes the frozen test pass, or disputes the test.

`patch.py` applies the user's patch. `model.py` asks a model: in a conversation with tools (`agents/llm/attempt.py`), or
else with `one_prompt.py`. `trial.py` has the limits of a fix that is made only to see the test pass.
"""
