"""A small shop, for requests to be about."""
