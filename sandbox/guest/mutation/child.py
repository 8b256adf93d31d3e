"""Brings a mutant, or tracing, into any Python process. Those that tests start run this file as `sitecustomize`."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader
from types import FrameType
from typing import Any, Callable

MUTANT = "REDFIRST_MUTANT"  # names a file: the path on its first line, then the mutated text
TRACE = "REDFIRST_TRACE"  # names a file: where to note lines on its first line, then the paths to trace


def load_instead(file: str, text: Callable[[], str]) -> None:
    """From now on, importing the file runs this text."""

    def code() -> Any:
        return compile(text(), file, "exec", dont_inherit=True)

    def get_code(loader: Any, name: str, usual: Any = SourceFileLoader.get_code) -> Any:
        if os.path.realpath(loader.path) == file:
            return code()
        return usual(loader, name)

    loaders: Any = SourceFileLoader
    loaders.get_code = get_code
    hook = getattr(sys.modules.get("_pytest.assertion.rewrite"), "AssertionRewritingHook", None)
    if hook:

        def exec_module(loader: Any, module: Any, usual: Any = hook.exec_module) -> None:
            if os.path.realpath(module.__spec__.origin) == file:
                exec(code(), module.__dict__)
            else:
                usual(loader, module)

        hook.exec_module = exec_module


def run_instead(file: str, text: str) -> None:
    """Python reads the script of `python FILE` with no loader, so this text takes over as the script begins."""

    def on_call(frame: FrameType, event: str, argument: object) -> None:
        if frame.f_globals.get("__name__") == "__main__" and os.path.realpath(frame.f_code.co_filename) == file:
            sys.settrace(None)
            exec(compile(text, frame.f_code.co_filename, "exec", dont_inherit=True), frame.f_globals)
            raise SystemExit

    sys.settrace(on_call)


def record_lines(notes: str, files: list[str]) -> None:
    """Notes each line of the files when it first runs, since there is no telling how this process will end."""
    import threading

    seen: set[tuple[str, int]] = set()
    wanted = set(files)
    real_paths = {"": ""}

    def on_line(frame: FrameType, event: str, argument: object) -> Any:
        place = real_paths[frame.f_code.co_filename], frame.f_lineno
        if event == "line" and place not in seen:
            seen.add(place)
            with open(notes, "a", encoding="utf-8") as file:  # noqa: PTH123 (pathlib is slow to import)
                file.write(f"{place[1]} {place[0]}\n")
        return on_line

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        name = frame.f_code.co_filename
        if name not in real_paths:
            real_paths[name] = os.path.realpath(name)
        return on_line if real_paths[name] in wanted else None

    threading.settrace(on_call)
    sys.settrace(on_call)


def _read_settings(variable: str) -> tuple[str, str]:
    """The first line of the file that the variable names, and the rest."""
    with open(os.environ[variable], encoding="utf-8") as file:  # noqa: PTH123
        return file.readline()[:-1], file.read()


if __name__ == "sitecustomize":
    if MUTANT in os.environ:
        _file, _text = _read_settings(MUTANT)
        load_instead(_file, lambda: _text)
        if os.path.realpath(sys.argv[0]) == _file:
            run_instead(_file, _text)
    elif TRACE in os.environ:
        _notes, _files = _read_settings(TRACE)
        record_lines(_notes, _files.split("\n"))
