"""The test-writer proposes tests, by the strategies that its phase lists. `agents/registry.py` names them all.

`model.py` asks a model: in a conversation with tools (`agents/llm/attempt.py`), or else with `one_prompt/`.
The other folders need no model. Begin with the `strategy.py` of each; `app/` is what those for running apps share.
"""
