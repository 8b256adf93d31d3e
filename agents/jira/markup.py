"""Writes the parts of Markdown that Jira's two formats both need."""

import re
from collections.abc import Sequence


def fenced(code: str, language: str = "") -> str:
    # Jira's editor labels every block `java` unless it is told otherwise, so that label says nothing.
    known = language.lower() not in ("java", "none") and re.fullmatch(r"[\w+#-]+", language)
    fence = _ticks(code, 3)
    return f"{fence}{language.lower() if known else ''}\n{code.strip(chr(10))}\n{fence}"


def inline(code: str) -> str:
    return f"{_ticks(code, 1)} {code} {_ticks(code, 1)}" if "`" in code else f"`{code}`"


def row(cells: Sequence[str], *, first: bool) -> str:
    line = f"| {' | '.join(cell.strip().replace(chr(10), ' ') for cell in cells)} |"
    return f"{line}\n|{' --- |' * len(cells)}" if first else line


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
