"""Starts the repo's app. `harness`, `client` and `fixtures` are also delivered, as they are, beside its tests."""
