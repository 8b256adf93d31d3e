"""What is frozen of a test file: the red tests, and whatever was written with them. The rest may grow and change."""

import ast
import hashlib
import warnings
from collections.abc import Collection, Iterator, Sequence

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def parts_to_keep(path: str, old: bytes, new: bytes, tests: Collection[str]) -> list[str]:
    """`tests` are node ids without parameters."""
    statements = _statements(path, new)
    if statements is None:
        return sorted(_lines(new) - _lines(old))
    before = set((_statements(path, old) or {}).values())
    return sorted(part for name, part in statements.items() if part not in before or name in tests)


def keeps(path: str, data: bytes | None, parts: Collection[str]) -> bool:
    if data is None:
        return False
    statements = _statements(path, data) or {}
    present = _lines(data).union(statements.values())
    return present.issuperset(parts)


def _lines(data: bytes) -> set[str]:
    return {_digest(b"".join(line.split())) for line in data.splitlines() if line.strip()}


def _statements(path: str, data: bytes) -> dict[str, str] | None:
    """By syntax, so that a formatter changes nothing; by name, so that a second definition replaces the first."""
    if not path.endswith(".py"):
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return dict(_named(ast.parse(data).body, path))
    except (SyntaxError, ValueError, RecursionError):
        return None


def _named(body: Sequence[ast.stmt], owner: str) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _named(node.body, f"{owner}::{node.name}")
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            part = _digest(f"{owner} {ast.dump(node)}".encode(errors="replace"))
            name = node.name if isinstance(node, _DEFINITIONS) else part
            if isinstance(node, ast.Assign):
                name = " = ".join(map(ast.unparse, node.targets))
            yield f"{owner}::{name}", part


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
