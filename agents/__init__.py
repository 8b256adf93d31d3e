"""The agents: what proposes, runs and reviews. Nothing here decides."""
