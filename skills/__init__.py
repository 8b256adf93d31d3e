"""Declarative skills: their format, loader and router."""
