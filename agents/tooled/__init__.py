"""Agents that work through tools."""
