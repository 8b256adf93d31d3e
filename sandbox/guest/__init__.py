"""What runs in the sandbox, in the repo's own Python: 3.8 or later, with the standard library and pytest 7 or later."""
