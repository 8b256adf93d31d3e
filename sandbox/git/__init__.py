"""The user's repo, and the private clone in which agents work."""
