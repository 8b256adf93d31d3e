"""Records what tests check, and what they give to the source, so that two forms of a test can be compared."""
