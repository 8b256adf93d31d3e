"""Runs the project's own test command in this process, and takes over when it is about to run its suite.

The command thus does all of its own set-up and discovery, however it goes about them. Every runner that is built on
unittest ends by calling its suite, which is the one thing that redfirst relies on.
"""

from __future__ import annotations

import os
import runpy
import sys
import traceback
import unittest
import warnings
from pathlib import Path
from typing import Any, Callable

from .. import frameworks


class NoSuite(Exception):
    """The command ended, and had run no suite."""


class _Done(BaseException):
    """Leaves the command, past its handlers, once the work is done."""


def run(program: list[str], files: list[str] | None, work: Callable[[Any], object], *, apart: str = "") -> None:
    """`program` is what follows `python`. `work` gets the suite. For `files` and `apart`, see `Framework`."""
    suites: Any = unittest.TestSuite
    run_suite = suites.run

    def take_over(suite: unittest.TestSuite, *args: object, **kwargs: object) -> object:
        if _is_importing():  # an old test file may run its own tests when it is found
            return run_suite(suite, *args, **kwargs)
        suites.run = run_suite
        work(suite)
        raise _Done

    suites.run = take_over
    try:
        _start(program, files, apart)
    except _Done:
        return
    except SystemExit as ending:
        if ending.__context__:  # the command has turned the real error into a message
            raise ending.__context__ from ending.__context__.__cause__
        if ending.code:
            raise
    raise NoSuite(f"`python {' '.join(program)}` ended, and had run no unittest suite.")


def _is_importing() -> bool:
    frames = traceback.walk_stack(sys._getframe())  # pyright: ignore[reportPrivateUsage]
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in frames)


def _start(program: list[str], files: list[str] | None, apart: str) -> None:
    """Starts the program as `python` would."""
    argv = list(program)
    while argv[0].startswith("-W"):
        warning_option = argv.pop(0)[2:]
        sys.warnoptions.append(warning_option)
        vars(warnings)["_processoptions"]([warning_option])
    is_module = argv[0] == "-m"
    if is_module:
        del argv[0]
        sys.path.insert(0, os.getcwd())  # noqa: PTH109
    else:
        sys.path.insert(0, str(Path(argv[0]).resolve().parent))
    for framework in frameworks.ALL:
        argv = framework.adapt_command(argv, files, apart=apart)
    sys.argv[:] = argv
    if is_module:
        runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(os.path.abspath(argv[0]), run_name="__main__")  # noqa: PTH100
