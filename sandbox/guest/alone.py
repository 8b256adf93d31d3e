"""Runs each test function on its own, in a fork of one process that has collected their file and run nothing.

A fork has its own memory and temporary folder. Once one has touched anything else, the rest need a fresh copy of the
repo, and so are left for another call.
"""

from __future__ import annotations

import os
import sys
import tempfile
import warnings
from contextlib import suppress
from functools import partial
from typing import Any, Callable

from . import frameworks
from .forks import DeadlinePassed
from .mutation.suite import Run, Suite
from .plugin.hashing import Hashing

_STARTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.fork", "socket.connect")
_CHANGES = ("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.symlink", "os.link", "sqlite3.connect")
_HARMLESS = ("/dev/null", "__pycache__", ":memory:", "mode=memory")


def _observe(scratch: str) -> Callable[[str], bool]:
    """In a fork. What it returns says whether anything has been left that a later fork could find."""
    temporary = tempfile.mkdtemp()
    tempfile.tempdir = os.environ["TMPDIR"] = temporary
    traces: list[str] = []

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        writes = event in _CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and not isinstance(arguments[0], int):
            name = str(arguments[0])
            # `shutil.rmtree` names the folder in an event of its own, and then each file by an open descriptor.
            is_in_tree = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)
            if not (is_in_tree or name.startswith((temporary, scratch)) or any(word in name for word in _HARMLESS)):
                traces.append(event)
        elif event in _STARTS or (event == "shutil.rmtree" and not str(arguments[0]).startswith(temporary)):
            traces.append(event)

    sys.addaudithook(audit)
    return lambda _test: bool(traces)


def _set_up_session(suite: Suite) -> None:
    """What any test has, such as the test database, which takes far longer than a test. Each fork gets a copy."""
    if not suite.tests:
        return
    item: Any = suite.items[suite.tests[0]]
    framework = frameworks.in_use()
    definitions = item._fixtureinfo.name2fixturedefs
    asked = [*item._fixtureinfo.argnames, *(name for mark in item.iter_markers("usefixtures") for name in mark.args)]
    automatic = [name for name in item._fixtureinfo.initialnames if name not in asked]
    names = [name for name in automatic if name in definitions and definitions[name][-1].scope == "session"]
    for name in (*names, *(framework.SETUP_FIXTURES if framework else ())):
        if item.session not in item.session._setupstate.stack:
            item.session._setupstate.setup(item.session)
        item._request.getfixturevalue(name)


def main(request: Any) -> None:
    run = Run(request)
    if request["cheap_hashing"]:
        Hashing()

    def run_each(suite: Suite) -> None:
        with suppress(Exception), warnings.catch_warnings():  # if this fails, each fork sets it up itself
            warnings.simplefilter("ignore")
            _set_up_session(suite)
        suite.report()
        for cases in request["groups"]:
            if not all(case in suite.items for case in cases):
                return
            results: list[dict[str, Any]] = []
            suite.run_in_order(cases, partial(_observe, request["folder"]), results.append)
            for result in results:
                run.answer.add(kind="test", test=result["test"], status=result["status"])
            if request["shares_data"] or any(result.get("seen", True) for result in results):
                return

    with suppress(DeadlinePassed):
        run.collect_in_fork(partial(run.collect, then=run_each))
