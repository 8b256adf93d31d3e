"""The names of services."""

from collections.abc import Iterable
from difflib import get_close_matches

from ...policies.errors import BadInput
from ..guest.services import SERVERS

NAMES = tuple(SERVERS)


def service_named(word: str) -> str | None:
    for name, server in SERVERS.items():
        if word.lower() in (name, *server.aliases):
            return name
    return None


def known(words: Iterable[str]) -> tuple[str, ...]:
    """Each service once, under its own name."""
    names: list[str] = []
    for word in words:
        name = service_named(word)
        if name is None:
            raise BadInput(f"There is no service named `{word}`.", _remedy(word))
        if name not in names:
            names.append(name)
    return tuple(names)


def _remedy(word: str) -> str:
    if close := get_close_matches(word.lower(), NAMES, n=1):
        return f"Did you mean `{close[0]}`?"
    return f"`services` takes: {', '.join(NAMES)}."
