"""Who is at work. These are the kernel's locks, so a process that is killed leaves none behind."""

import secrets
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .. import folders


@contextmanager
def attempt(file: Path, *, seconds: float) -> Generator[bool]:
    """The short wait outlasts another process that only looks at the lock."""
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(file, timeout=seconds))
            taken = True
        except Timeout:
            taken = False
        yield taken


def is_held(file: Path) -> bool:
    with suppress(OSError):
        if file.exists():
            with attempt(file, seconds=0.1) as taken:
                return not taken
    return False


@contextmanager
def using_cache(run_id: str) -> Generator[None]:
    """The mark lies in the cache itself, since runs of several homes can share one. A stalled worker keeps its own."""
    mark = folders.cache() / "users" / f"{run_id}.{secrets.token_hex(4)}.lock"
    with ExitStack() as held:
        with suppress(OSError), _gate():  # a cache that cannot be written is reported by what needs to write it
            held.callback(_remove, mark)
            held.enter_context(FileLock(mark))
        yield


@contextmanager
def cache_users(*, tidy: bool) -> Generator[list[str]]:
    """The runs that are using the cache. No other can begin to, until the block ends."""
    with _gate():
        marks = {mark: is_held(mark) for mark in sorted(folders.cache().glob("users/*.lock"))}
        for mark, held in marks.items():
            if tidy and not held:
                _remove(mark)
        yield [mark.stem.partition(".")[0] for mark, held in marks.items() if held]


def _gate() -> FileLock:
    (folders.cache() / "users").mkdir(parents=True, exist_ok=True)
    return FileLock(folders.cache() / "users" / "gate")


def _remove(mark: Path) -> None:
    with suppress(OSError):
        mark.unlink()
