"""The test-writer: `model.py` is the model's path, and each folder is a strategy that needs no model."""
