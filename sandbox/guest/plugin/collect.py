"""Collects the project's tests for a set of pytest plugins: with pytest, or through the project's own command."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Sequence, cast

import pytest

from ..request import Request
from .collection import Collection, enclosing
from .options import BLOCKED, Options, blocking_options

# unittest has nothing like these, and each can change how a test ends.
_NOT_IN_UNITTEST = ("warnings", "logging", "unraisableexception", "threadexception")


def run_pytest(request: Request, collection: Collection, plugins: Sequence[object], *, apart: str = "") -> None:
    """One of the plugins takes the place of pytest's loop. For `apart`, see `Framework`."""
    try:
        if request["program"]:
            _through_own_command(request, collection, [collection, *plugins], apart)
        else:
            sys.argv[:] = ["pytest"]
            options = Options(request)
            pytest.main(options.arguments, plugins=[options, collection, *plugins])
    except BaseException as error:
        if isinstance(error, SystemExit) and request["program"]:
            raise  # it has said why on standard error, which the host reads
        collection.fail(".", error)


def _through_own_command(request: Request, collection: Collection, plugins: list[object], apart: str) -> None:
    from . import own_command
    from .discovery import Discovery
    from .own_suite import OwnSuite

    stage = Path(request["stage"])
    files = _wanted_files(request)
    discovery = Discovery(stage, files, request["avoid"], collection.import_of, collection.fail)

    def run_suite(suite: Any) -> None:
        discovery.stop()
        tests = discovery.tests(suite)
        ids = {"::".join([collection.relative(test.file), *test.names]) for test in tests}
        others = _left_to_pytest(request, ids, discovery.broken)
        collection.own_command_ids = ids
        if others:
            options = Options(cast(Request, {**request, "tests": others}))
            # pytest-django would set the project up a second time.
            blocked = blocking_options("django")
            if tests:
                blocked += blocking_options(*_NOT_IN_UNITTEST)
            pytest.main([*options.arguments, *blocked], plugins=[options, OwnSuite(tests), *plugins])
        else:
            pytest.main(_bare_arguments(request), plugins=[_NoOtherPlugins(), OwnSuite(tests), *plugins])

    discovery.start()
    own_command.run(request["program"], files, run_suite, apart=apart)


def _wanted_files(request: Request) -> list[str] | None:
    """None means all of them."""
    wanted = request["tests"]
    if not wanted and request["sample"]:
        wanted = request["sample"]["files"]
    if not wanted:
        return None
    stage = Path(request["stage"])
    return [os.path.normpath(stage / test.partition("::")[0]) for test in wanted]


def _left_to_pytest(request: Request, ids: set[str], broken: list[str]) -> list[str]:
    """The tests that were asked for by name, and that the command does not run."""
    known: set[str] = set()
    for test in ids:
        known.update(enclosing(test))
    broken_prefixes: list[str] = []
    for path in broken:
        if path.endswith("__init__.py"):  # the whole package is broken
            path = path[: -len("__init__.py")]
        broken_prefixes.append(path)
    asked = request["tests"] or request["pytest_files"]
    return [test for test in asked if test not in known and not test.startswith(tuple(broken_prefixes))]


def _bare_arguments(request: Request) -> list[str]:
    """No setting, conftest or plugin of pytest's takes part, since the project's command has none."""
    folder = Path(request["folder"], "nothing")
    folder.mkdir(exist_ok=True)
    (folder / "pytest.ini").write_text("[pytest]\n")
    blocked = blocking_options(*BLOCKED, *_NOT_IN_UNITTEST, "cacheprovider")
    settings = ["-c", str(folder / "pytest.ini"), f"--rootdir={request['stage']}"]
    return [*settings, *blocked, "--noconftest", "--assert=plain", "--tb=short", "--color=no", str(folder)]


class _NoOtherPlugins:
    def pytest_addoption(self, pluginmanager: Any) -> None:
        def load_none(*_: object, **__: object) -> int:
            return 0

        pluginmanager.load_setuptools_entrypoints = load_none
