"""Looks for answers of the app that break its OpenAPI document. Runs in the sandbox."""
