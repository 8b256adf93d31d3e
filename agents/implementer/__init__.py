"""The implementer: makes the frozen test pass, with the user's patch or with a model, or disputes the test."""
