"""Telling a sandbox that shows the host's programs from one that brings its own."""

from typing import Protocol, runtime_checkable

from .protocol import Sandbox


@runtime_checkable
class Imaged(Protocol):
    image: str
    image_id: str

    def describe(self) -> str: ...


def image_of(sandbox: Sandbox) -> str | None:
    """The id of the image that its programs come from. With one, no program of the host can be counted on."""
    return sandbox.image_id if isinstance(sandbox, Imaged) else None
