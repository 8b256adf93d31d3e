"""For a fork server: pytest run once on a test of our own, so that its late imports and caches are in place."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

from .options import BLOCKED

_BLOCKING = [word for plugin in BLOCKED for word in ("-p", f"no:{plugin}")]
_TEST = "def test_it():\n    assert len('') == 1\n"


class _Witness:
    rewriter: Any = None

    def pytest_sessionstart(self) -> None:
        self.rewriter = next(hook for hook in sys.meta_path if hasattr(hook, "mark_rewrite"))


def warm_up() -> object:
    """Returns pytest's import hook, so that plugins can be imported as pytest would import them."""
    variables, path, witness = dict(os.environ), list(sys.path), _Witness()
    for name in variables:
        if name.startswith("PYTEST_"):
            del os.environ[name]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    folder = Path(tempfile.mkdtemp())
    (folder / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    (folder / "test_rehearsal.py").write_text(_TEST)
    pytest.main([str(folder), "-c", str(folder / "pyproject.toml"), "--tb=short", *_BLOCKING], plugins=[witness])
    sys.stdout.flush()
    del sys.modules["test_rehearsal"]
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(variables)
    _configure_ahead()
    return witness.rewriter


def _configure_ahead() -> None:
    """Registering pytest's own plugins is a sixth of a short run, and the same for all that block the same ones."""
    module: Any = sys.modules["_pytest.config"]
    make = module.get_config
    ready = make(_BLOCKING)

    def get_config(args: list[str], plugins: object, **options: Any) -> object:
        module.get_config = make
        if [word for word in args if "no:" in word] != _BLOCKING[1::2]:
            return make(args, plugins, **options)
        ready.invocation_params = type(ready.invocation_params)(args=args, plugins=plugins, dir=Path.cwd())
        return ready

    module.get_config = get_config
