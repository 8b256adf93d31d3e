"""Breaks long lines at their brackets, as a formatter would."""

import re
from itertools import pairwise

WIDTH = 100
STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_TOKEN = re.compile(rf"{STRING}|\blambda\b[^:]*:|[][(){{}},]")


def wrapped(line: str) -> list[str]:
    if len(line) <= WIDTH or line.lstrip().startswith("#"):
        return [line]
    pairs = _outermost_brackets(line)
    if not pairs:
        return [line]
    marks = max(pairs, key=lambda pair: pair[-1] - pair[0])
    indent = " " * (len(line) - len(line.lstrip()))
    inner = [f"{indent}    {line[marks[0] + 1 : marks[-1]]}"]
    if len(inner[0]) > WIDTH and len(marks) > 2:
        items = (line[start + 1 : end].strip() for start, end in pairwise(marks))
        inner = [f"{indent}    {item}," for item in items if item]
    lines = [line[: marks[0] + 1]]
    for each in inner:
        lines += wrapped(each)
    lines.append(indent + line[marks[-1] :])
    return lines


def _outermost_brackets(line: str) -> list[list[int]]:
    """For each pair that is not empty, the columns of its opening, its own commas and its closing."""
    depth = 0
    marks: list[int] = []
    pairs: list[list[int]] = []
    for token in _TOKEN.finditer(line):
        if token[0] in ("(", "[", "{"):
            depth += 1
            if depth == 1:
                marks = [token.start()]
        elif token[0] in (")", "]", "}"):
            depth -= 1
            if depth == 0 and token.start() > marks[0] + 1:
                pairs.append([*marks, token.start()])
        elif token[0] == "," and depth == 1:
            marks.append(token.start())
    return pairs
