"""For a fork server: pytest run once on a test of our own, so that its late imports and caches are in place."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import pytest

from .options import BLOCKED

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
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "test_rehearsal.py").write_text(_TEST)
    blocked = [word for plugin in BLOCKED for word in ("-p", f"no:{plugin}")]
    pytest.main([str(folder), "-c", str(folder / "pytest.ini"), "--tb=short", *blocked], plugins=[witness])
    sys.stdout.flush()
    del sys.modules["test_rehearsal"]
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(variables)
    return witness.rewriter
