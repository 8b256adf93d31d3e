"""Jira's rich text as Markdown."""
