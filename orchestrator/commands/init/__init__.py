"""`init`: whether a repo's suite runs, why any of it does not, and the settings that it needs."""
