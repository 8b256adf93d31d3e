"""Follows each old test to what stands in its place, by running both and comparing what they check."""
