"""The exchange formats of test management tools."""
