"""Where this package is. In the sandbox it has a name of its own, which `launch.py` gives it."""

from __future__ import annotations

import importlib
from pathlib import Path
from typing import Any

PACKAGE = str(__package__)
FOLDER = str(Path(__file__).parent)


def load(module: str) -> Any:
    """A module of this package, by the name that the host gives, such as `mutation.main`."""
    return importlib.import_module(f"{PACKAGE}.{module}")
