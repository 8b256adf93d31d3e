"""Finds folders that can hold no test. pytest asks every plugin about each file, which is slow for data."""

from __future__ import annotations

import os
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ..location import PACKAGE

_COLLECTING_HOOKS = ("pytest_collect_file", "pytest_collect_directory")


def is_bare(path: Path, config: Any) -> bool:
    """Whether it is a folder with no Python and no doctests, and no plugin could collect its other files."""
    if not path.is_dir() or _has_other_collectors(config):
        return False
    globs = getattr(config.option, "doctestglob", None) or ["test*.txt"]
    patterns = ["*.py", *(glob.split("/")[-1] for glob in globs)]
    for parent, folders, files in os.walk(path):
        for name in files:
            if any(fnmatch(name, pattern) for pattern in patterns):
                return False
        if any(Path(parent, name).is_symlink() for name in folders):
            return False
    return True


def _has_other_collectors(config: Any) -> bool:
    relay = config.pluginmanager.hook  # in early releases of pytest 7, `config.hook` hides who implements these
    for name in _COLLECTING_HOOKS:
        if not hasattr(relay, name):
            continue
        for implementation in getattr(relay, name).get_hookimpls():
            module = implementation.function.__module__ or ""
            if not module.startswith(("_pytest.", f"{PACKAGE}.")):
                return True
    return False
