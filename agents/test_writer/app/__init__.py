"""What the strategies share that test a running app."""
