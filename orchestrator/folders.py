"""Where redfirst keeps things: under $REDFIRST_HOME, else in the platform's folders."""

import os
from collections.abc import Sequence
from pathlib import Path

import platformdirs


def _named(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().resolve() if value else None


def runs() -> Path:
    return (_named("REDFIRST_HOME") or platformdirs.user_state_path("redfirst")) / "runs"


def clones() -> Path:
    """They hold delivered branches, so they are no cache."""
    return runs().parent / "clones"


def conversations() -> Path:
    """The hook's state."""
    return runs().parent / "conversations"


def library() -> Path:
    """The case library."""
    return _named("REDFIRST_LIBRARY") or runs().parent / "cases"


def cache() -> Path:
    home = _named("REDFIRST_HOME")
    return _named("REDFIRST_CACHE") or (home / "cache" if home else platformdirs.user_cache_path("redfirst"))


def config() -> list[Path]:
    """The folders that hold the user's settings, prices and skills, the one that wins first."""
    return [folder for folder in (_named("REDFIRST_HOME"), platformdirs.user_config_path("redfirst")) if folder]


def config_file(name: str, instead: Sequence[Path] = ()) -> Path | None:
    return next((folder / name for folder in instead or config() if (folder / name).is_file()), None)
