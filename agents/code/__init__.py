"""Reads and edits source code by its syntax. Nothing here imports or runs it."""
