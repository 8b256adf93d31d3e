"""Recovers the example from what pytest or doctest printed when it failed."""

import re
from textwrap import dedent

from . import snippets
from .literals import NOT_LITERAL, literal

_INDENTED = r"((?: {4}.*\n)+)"
_DOCTEST = re.compile(
    rf"^Failed example:\n{_INDENTED}(?:Expected:\n{_INDENTED}Got:|Exception raised:)\n{_INDENTED}", re.MULTILINE
)
_PYTEST = re.compile(
    r"^( {4}def test\w*\(.*\n(?:(?: {4}.*)?\n){0,200}?)> (.*\n(?: {4}.*\n){0,40})E {2,}(.*)", re.MULTILINE
)


def failed_examples(text: str) -> list[tuple[snippets.Snippet, str]]:
    """Each statement, with what it gave and the result that was wanted of it, if one was."""
    found: list[tuple[snippets.Snippet, str]] = []
    for code, wanted, got in _DOCTEST.findall(text + "\n")[:10]:
        for snippet in snippets.read(f">>> {dedent(code).strip()}".replace("\n", "\n... "))[0][-1:]:
            snippet.shown = dedent(got).rstrip()
            found.append((snippet, dedent(wanted).rstrip()))
    return found


def failed_test(text: str) -> list[snippets.Snippet]:
    """The first test whose source pytest shows, as far as the line that failed."""
    shown = _PYTEST.search(text)
    if shown is None:
        return []
    found = snippets.read(dedent(f"{shown[1]}  {shown[2]}"))[0]
    compared = re.search(r"\bassert (.+?) == ", shown[3])
    if found and compared and literal(compared[1]) is not NOT_LITERAL and "..." not in compared[1]:
        found[-1].shown = compared[1]
    return found
