"""Runs pytest once in a fork server, on a test of our own, so that its late imports and caches are in place."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

from .options import BLOCKED, blocking_options

_BLOCKING = blocking_options(*BLOCKED)
_TEST = "def test_it():\n    assert len('') == 1\n"


class _RewriterFinder:
    rewriter: Any = None

    def pytest_sessionstart(self) -> None:
        self.rewriter = next(hook for hook in sys.meta_path if hasattr(hook, "mark_rewrite"))


def warm_up() -> object:
    """Returns pytest's import hook, so that plugins can be imported as pytest would import them."""
    variables = dict(os.environ)
    path = list(sys.path)
    finder = _RewriterFinder()
    for name in variables:
        if name.startswith("PYTEST_"):
            del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    folder = Path(tempfile.mkdtemp())
    (folder / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (folder / "test_rehearsal.py").write_text(_TEST)
    pytest.main([str(folder), "-c", str(folder / "pyproject.toml"), "--tb=short", *_BLOCKING], plugins=[finder])
    sys.stdout.flush()
    del sys.modules["test_rehearsal"]
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(variables)
    _configure_ahead()
    return finder.rewriter


def _configure_ahead() -> None:
    """Registering pytest's own plugins is a sixth of a short run, and the same for all that block the same ones."""
    module: Any = sys.modules["_pytest.config"]
    make = module.get_config
    ready = make(_BLOCKING)

    def get_config(args: list[str], plugins: object, **options: Any) -> object:
        module.get_config = make
        blocked = [word for word in args if "no:" in word]
        if blocked != _BLOCKING[1::2]:
            return make(args, plugins, **options)
        ready.invocation_params = type(ready.invocation_params)(args=args, plugins=plugins, dir=Path.cwd())
        return ready

    module.get_config = get_config
