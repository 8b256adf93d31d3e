"""Writes tests by searching for inputs: toward missed branches, or toward mutants that the suite lets live."""
