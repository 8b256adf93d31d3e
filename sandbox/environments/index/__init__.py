"""Fetching packages on the host, so that code in the sandbox sees no credential and builds can share downloads."""
