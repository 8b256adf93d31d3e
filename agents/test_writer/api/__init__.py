"""Tests of an app against its OpenAPI document."""
