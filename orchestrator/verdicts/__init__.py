"""A check's result in the forms that other tools read."""
