"""Runs shared through Redis. `client.Team` is what commands and the server use; `worker` does the runs."""
