"""What redfirst needs to know of a language, over the syntax trees of tree-sitter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from tree_sitter import Node

from ....policies.facts import Check


@dataclass(frozen=True, kw_only=True)
class Test:
    name: str  # as in an id, after the path
    pattern: str  # a regular expression for the names that a runner gives its cases
    node: Node
    body: Node | None
    data: tuple[Node, ...] = ()  # its parameters and annotations


@dataclass(frozen=True, kw_only=True)
class Definition:
    qualname: str
    kind: Literal["function", "class", "method"]
    node: Node
    body: Node | None  # None for a class, and for a function that only has a signature


@dataclass(frozen=True, kw_only=True)
class Assertion:
    check: Check
    demands: tuple[str, ...] = ()  # what a weaker assertion on the same values would not
    expects: tuple[str, ...] = ()  # exceptions
    prose: tuple[Node, ...] = ()  # its message


class Language(Protocol):
    def grammar(self, path: str) -> object: ...

    def tests(self, root: Node) -> Iterator[Test]: ...

    def definitions(self, root: Node) -> Iterator[Definition]:
        """Classes and the outermost functions."""
        ...

    def helper(self, node: Node) -> str | None:
        """The name under which a test could use this function or constant."""
        ...

    def called(self, node: Node) -> str | None:
        """The last part of the name, if this is a call."""
        ...

    def literal(self, node: Node) -> str | None:
        """The value, if this is a number or a string."""
        ...

    def assertion(self, node: Node) -> Assertion | None: ...

    def is_inert(self, node: Node) -> bool:
        """Whether it has no effect on what the code does."""
        ...

    def trap(self, body: Node, message: str) -> list[tuple[int, str]]:
        """Text to insert, by offset, so that a function throws when it is called, and still compiles."""
        ...


EXACT = "an exact comparison"


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.type.endswith("comment")] if node else []


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting += reversed(current.named_children)


def above(node: Node) -> Iterator[Node]:
    current = node.parent
    while current:
        yield current
        current = current.parent


def is_constant(nodes: list[Node]) -> bool:
    return not any(inner.type in ("identifier", "this", "type_identifier") for node in nodes for inner in walk(node))


def unescaped(raw: str) -> str:
    """The escapes that Java and JavaScript share."""
    simple = {"n": "\n", "t": "\t", "r": "\r"}
    decoded = re.sub(
        r"\\(?:u([\da-fA-F]{4})|(.))", lambda x: chr(int(x[1], 16)) if x[1] else simple.get(x[2], x[2]), raw, flags=re.S
    )
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
