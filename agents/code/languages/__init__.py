"""The syntax of languages other than Python. To add one, write a `Language` and name it in `parsed`."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from ....policies.paths import language_of

if TYPE_CHECKING:
    from ....sandbox.git.workspace import Workspace
    from .source import Source


@lru_cache(maxsize=256)
def parsed(path: str, data: bytes) -> Source | None:
    """None for a language that redfirst cannot read."""
    if (name := language_of(path)) is None:
        return None
    from .java import Java
    from .javascript import JavaScript
    from .source import Source

    return Source({"java": Java, "javascript": JavaScript}[name](), path, data)


def source_at(workspace: Workspace, tree: str, path: str) -> Source | None:
    """A file that the tree lacks reads as empty."""
    return parsed(path, workspace.read(tree, path) or b"") if language_of(path) else None
