"""Accounts for every edit of a change."""
