"""One short prompt, for a model that cannot call tools."""
