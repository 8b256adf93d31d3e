"""Runs a file as `python FILE` would, in a process that has already started."""

from __future__ import annotations

import signal
import sys
import types
from importlib.machinery import SourceFileLoader
from pathlib import Path


def run_script(file: str) -> None:
    sys.argv[:] = [file]
    sys.path.insert(0, str(Path(file).parent))
    script = types.ModuleType("__main__")
    loader = SourceFileLoader("__main__", file)
    vars(script).update(__file__=file, __cached__=None, __loader__=loader, __builtins__=sys.modules["builtins"])
    if sys.version_info < (3, 14):
        script.__annotations__ = {}
    _launcher = sys.modules["__main__"]  # held so that its globals stay alive
    sys.modules["__main__"] = script
    try:
        code = compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
        exec(code, vars(script))
    except SystemExit:
        raise
    except BaseException as error:
        frames = error.__traceback__
        if frames:
            frames = frames.tb_next  # the first frame is this function's
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        if isinstance(error, KeyboardInterrupt):
            sys.exit(128 + signal.SIGINT)
        sys.exit(1)
