"""The queue that a team shares."""
