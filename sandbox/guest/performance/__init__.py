"""Measures what a workload costs. It runs in the repo's own Python, and decides nothing."""
