"""A script for the repo's own Python (3.8 or later), in the sandbox: does the project import, does pytest work?"""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

_MARK = "redfirst-probe "
_OUTPUT = os.dup(1)  # pytest redirects the original


def say(**facts: object) -> None:
    os.write(_OUTPUT, f"\n{_MARK}{json.dumps(facts)}\n".encode())


def import_own(name: str, here: Path) -> Any:
    """A namespace package always imports, so the first package that the tree has in it is imported too."""
    module = importlib.import_module(name)
    folders = [] if getattr(module, "__file__", None) else [Path(each) for each in getattr(module, "__path__", ())]
    children = [child for folder in folders if here in folder.resolve().parents for child in sorted(folder.iterdir())]
    for child in children:
        if child.name.isidentifier() and not child.name.startswith("test") and (child / "__init__.py").is_file():
            return importlib.import_module(f"{name}.{child.name}")
    return module


def check_imports(names: list[str]) -> None:
    here = Path(os.environ["REDFIRST_TREE"]).resolve()
    failures: dict[str, str] = {}
    for name in names:
        try:
            module = import_own(name, here)
            origin = getattr(module, "__file__", None)
            if origin and here not in Path(origin).resolve().parents:
                failures[name] = f"{name} comes from {origin}, not from the repo."
        except (SystemExit, EOFError):
            pass  # a script that runs when imported
        except BaseException:
            lines = traceback.format_exc(limit=-4).splitlines(keepends=True)
            failures[name] = "".join(line for line in lines if '"<frozen' not in line).replace(f"{here}/", "")
    say(failures=failures)


class Collection:
    def __init__(self) -> None:
        self.errors: dict[str, str] = {}

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            lines = str(report.longrepr).splitlines() or [""]
            self.errors[report.nodeid] = ([line[1:] for line in lines if line[:2] == "E "] or lines)[-1].strip()[:200]

    def pytest_collection_finish(self, session: Any) -> None:
        say(collected=len(session.items), errors=dict(list(self.errors.items())[:200]))


def collect(arguments: list[str]) -> int:
    pytest: Any = importlib.import_module("pytest")
    if hasattr(pytest, "version_tuple"):  # new in 7
        say(has_pytest=True)
    return pytest.main(["--collect-only", "-qqq", "-o", "cache_dir=.pytest_cache", *arguments], plugins=[Collection()])


def list_plugins() -> None:
    from importlib.metadata import distributions

    plugins = [(each.metadata["Name"], point) for each in distributions() for point in each.entry_points]
    say(plugins={point.value.split(":")[0]: name for name, point in plugins if point.group == "pytest11"})


def list_versions(names: list[str]) -> None:
    from importlib.metadata import distributions

    say(versions={name: found.version for name in names for found in list(distributions(name=name))[:1]})


if __name__ == "__main__":
    say(version=list(sys.version_info[:2]))
    if sys.argv[1] == "imports":
        check_imports(sys.argv[2:])
    elif sys.argv[1] == "versions":
        list_versions(sys.argv[2:])
    elif sys.argv[1] == "plugins":
        list_plugins()
    else:
        os._exit(collect(sys.argv[2:]))
    os._exit(0)  # threads that the project started must not hold this up
