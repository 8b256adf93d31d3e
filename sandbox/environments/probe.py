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
    if getattr(module, "__file__", None):
        return module
    children: list[Path] = []
    for folder in map(Path, getattr(module, "__path__", ())):
        if here in folder.resolve().parents:
            children += sorted(folder.iterdir())
    for child in children:
        if child.name.isidentifier() and not child.name.startswith("test") and (child / "__init__.py").is_file():
            return importlib.import_module(f"{name}.{child.name}")
    return module


def check_imports(here: Path, names: list[str]) -> None:
    failures: dict[str, str] = {}
    for name in names:
        try:
            module = import_own(name, here)
            origin = getattr(module, "__file__", None)
            if origin and here not in Path(origin).resolve().parents:
                failures[name] = f"{name} comes from {origin}, not from the repo."
        except (SystemExit, EOFError):
            pass  # a script that runs when imported
        except BaseException as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_theirs(frame.filename)]
            lines = [*traceback.format_list(frames[-3:]), *traceback.format_exception_only(type(error), error)]
            failures[name] = "".join(lines).replace(f"{here}/", "")
    say(failures=failures)


def _is_theirs(file: str) -> bool:
    return file != __file__ and "importlib" not in file


class Started:
    def __init__(self, new_enough: bool) -> None:
        self._new_enough = new_enough

    def pytest_collection_finish(self) -> None:
        say(pytest_starts=self._new_enough)


def start_pytest(plugins: list[str] | None) -> None:
    """With no test and no setting of the repo's; and with just these plugins, if they are named."""
    if plugins is not None:
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)
    pytest: Any = importlib.import_module("pytest")
    new_enough = hasattr(pytest, "version_tuple")  # new in 7
    if not new_enough:
        print(f"redfirst needs pytest 7 or later, and this is {pytest.__version__}.", file=sys.stderr)
    only: list[str] = []
    for plugin in plugins or ():
        only += ["-p", plugin]
    nothing = ["--noconftest", "-c", os.devnull, "--rootdir=.", "--ignore-glob=*", "-p", "no:cacheprovider"]
    pytest.main(["--collect-only", "-qqq", *nothing, *only], plugins=[Started(new_enough)])


def list_plugins() -> None:
    from importlib.metadata import distributions

    plugins: dict[str, str] = {}
    for distribution in distributions():
        for point in distribution.entry_points:
            if point.group == "pytest11":
                plugins[point.value.split(":")[0]] = distribution.metadata["Name"]
    say(plugins=plugins)


def main(stage: str, arguments: list[str]) -> None:
    say(version=list(sys.version_info[:2]))
    task, names = arguments[0], arguments[1:]
    if task == "imports":
        check_imports(Path(stage), names)
    elif task == "plugins":
        list_plugins()
    else:
        start_pytest(names if task == "pytest-with" else None)
    sys.stderr.flush()
    os._exit(0)  # threads that the project started must not hold this up
