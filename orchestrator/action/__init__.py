"""The GitHub Action: finds the change that an event is about, checks it, and reports to the runner."""
