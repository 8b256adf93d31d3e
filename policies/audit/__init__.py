"""The hash-chained log: writing it, reading it and checking it."""
