"""What one run of a test has to itself: its names, a folder, an event loop, and the contexts that it has entered."""

from __future__ import annotations

import ast
import inspect
import os
import selectors
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

from .guard import guard
from .names import namespace, resolve

_BRIEF = 0.03  # seconds that an event loop may wait


@lru_cache(maxsize=4096)
def _compiled(text: str, mode: str) -> CodeType:
    return compile(text, "<case>", mode, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


class _ImpatientSelector(selectors.SelectSelector):
    def select(self, timeout: float | None = None) -> Any:
        ready = super().select(_BRIEF if timeout is None else min(timeout, _BRIEF))
        if not ready and (timeout is None or timeout > _BRIEF):
            guard.refuse("sleeps")
        return ready


class Folders:
    """`tmp_path` and the system's temporary folder, empty for each run, and apart for each process."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._owner = 0
        self.path = Path()

    def clear(self) -> None:
        if self._owner == os.getpid() and not guard.used_folder:
            return
        self._owner = os.getpid()
        folder = Path(self._root, str(self._owner), "redfirst-tmp")
        shutil.rmtree(folder, ignore_errors=True)
        self.path = folder / "path"
        self.path.mkdir(parents=True, exist_ok=True)
        (folder / "system").mkdir(exist_ok=True)
        tempfile.tempdir = str(folder / "system")
        guard.folder = str(folder)
        guard.used_folder = False

    def files(self) -> dict[str, bytes | None]:
        """What is under `tmp_path`, with None for a folder."""
        found: dict[str, bytes | None] = {}
        for path in sorted(self.path.rglob("*")) if guard.used_folder else ():
            with suppress(OSError):
                found[str(path.relative_to(self.path))] = None if path.is_dir() else path.read_bytes()
        return found

    def is_littered(self) -> bool:
        return guard.used_folder and any(self.path.with_name("system").glob("*"))


class Scene:
    def __init__(self, folders: Folders) -> None:
        folders.clear()
        sys.argv[1:] = []
        self.names = namespace()
        self.names.update(tmp_path=folders.path, _enter=self._enter, _enter_async=self._enter_async)
        self._exits: list[tuple[Any, str]] = []
        self._loop: Any = None

    def run(self, text: str, mode: str = "eval") -> Any:
        code = _compiled(text, mode)
        result = eval(code, self.names)
        return self._wait(result) if code.co_flags & inspect.CO_COROUTINE else result

    def _wait(self, awaitable: Any) -> Any:
        if self._loop is None:
            self._loop = resolve("asyncio:SelectorEventLoop")(_ImpatientSelector())
        return self._loop.run_until_complete(awaitable)

    def _enter(self, context: Any) -> Any:
        value = context.__enter__()
        self._exits.append((context, "__exit__"))
        return value

    async def _enter_async(self, context: Any) -> Any:
        value = await context.__aenter__()
        self._exits.append((context, "__aexit__"))
        return value

    @property
    def is_inside(self) -> bool:
        return bool(self._exits)

    def leave(self) -> None:
        """Ends the contexts, as the end of the test would."""
        while self._exits:
            context, method = self._exits.pop()
            result = getattr(context, method)(None, None, None)
            if method == "__aexit__":
                self._wait(result)

    def close(self) -> None:
        with suppress(BaseException):
            self.leave()
        if self._loop is None:
            return
        with suppress(BaseException):
            for task in resolve("asyncio:all_tasks")(self._loop):
                task.cancel()
            self._wait(self._loop.shutdown_asyncgens())
        with suppress(BaseException):
            self._loop.close()
