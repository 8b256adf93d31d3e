"""Tests of an app against its OpenAPI document."""

from .strategy import from_openapi

__all__ = ["from_openapi"]
