"""`python launch.py MODULE REQUEST`: loads this folder under a name of its own and calls the module's `main`."""

from __future__ import annotations

import importlib
import json
import sys
import types
from pathlib import Path

PACKAGE = "_redfirst_guest"

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    package = types.ModuleType(PACKAGE)
    package.__path__ = [str(here)]
    sys.modules[PACKAGE] = package
    module_name, request_file = sys.argv[1:]
    module = importlib.import_module(f"{PACKAGE}.{module_name}")
    module.main(json.loads(Path(request_file).read_bytes()))
