"""Records the calls that tests make, and replays them on other inputs."""
