"""The planner: settles the skill, and finds the code and the tests that a report is about."""
