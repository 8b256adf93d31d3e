"""The user's redfirst settings and skills, as they were when the agent got its turn. A later change does not count."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from .. import folders
from .conversation import Session


def _files(places: Sequence[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for number, place in enumerate(places):
        for file in (place / "config.toml", *sorted(place.glob("skills/*/*"))):
            if file.is_file():
                found[f"{number}/{file.relative_to(place)}"] = file
    return found


def _digest(places: Sequence[Path]) -> str:
    contents = [(name, file.read_bytes()) for name, file in _files(places).items()]
    return hashlib.sha256(ascii(contents).encode()).hexdigest()


def digest() -> str:
    return _digest(folders.config())


def hold(session: Session) -> None:
    release(session)
    for name, file in _files(folders.config()).items():
        copy = session.folder / "config" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    session.turn.config_held = digest()


def release(session: Session) -> None:
    session.turn.config_held = ""
    shutil.rmtree(session.folder / "config", ignore_errors=True)


def has_changed(session: Session) -> bool:
    return session.turn.config_held not in ("", digest())


def in_force(session: Session) -> list[Path]:
    """The user's own folders for as long as they are unchanged, so that an error names the file to mend."""
    if not has_changed(session):
        return folders.config()
    return [session.folder / "config" / str(number) for number in range(len(folders.config()))]
