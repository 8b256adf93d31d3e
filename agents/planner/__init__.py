"""The planner: finds the code and the tests that a report is about.

`skills/router.py` has picked a skill. With a model, the planner may pick another.
"""
