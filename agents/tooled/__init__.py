"""The four agents as tool-using conversations, for models that can call tools."""

from .render import render_run
from .roles import implement, plan, review, write_tests

__all__ = ["implement", "plan", "render_run", "review", "write_tests"]
