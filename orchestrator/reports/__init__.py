"""Results and logs in the forms that people and other tools read."""
