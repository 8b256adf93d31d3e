"""Breaks long lines at their brackets, as a formatter would."""

import re
from itertools import pairwise

WIDTH = 100
STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_TOKEN = re.compile(rf"{STRING}|\blambda\b[^:]*:|[][(){{}},]")
_ONLY_TEXT = re.compile(rf" *({STRING})(,?)")
_COMPARED_WITH_TEXT = re.compile(rf"( *assert .* == )({STRING})")


def wrapped(line: str) -> list[str]:
    if len(line) <= WIDTH or line.lstrip().startswith("#"):
        return [line]
    indent = " " * (len(line) - len(line.lstrip()))
    if text := _ONLY_TEXT.fullmatch(line):
        return _by_lines(text, indent)
    if (compared := _COMPARED_WITH_TEXT.fullmatch(line)) and _has_lines(compared[2]):
        return [*wrapped(f"{compared[1]}("), *wrapped(f"{indent}    {compared[2]}"), f"{indent})"]
    pairs = _outermost_brackets(line)
    if not pairs:
        return [line]
    marks = max(pairs, key=lambda pair: pair[-1] - pair[0])
    inner = [f"{indent}    {line[marks[0] + 1 : marks[-1]]}"]
    if len(inner[0]) > WIDTH and len(marks) > 2:
        items = (line[start + 1 : end].strip() for start, end in pairwise(marks))
        inner = [f"{indent}    {item}," for item in items if item]
    lines = wrapped(line[: marks[0] + 1])
    for each in inner:
        lines += wrapped(each)
    lines.append(indent + line[marks[-1] :])
    return lines


def _has_lines(literal: str) -> bool:
    return len(_lines_of(literal)) > 1


def _lines_of(literal: str) -> list[str]:
    """Literals that make it up, one for each of its lines."""
    quote = literal[0]
    lines = re.findall(r"(?:[^\\]|\\[^n])*\\n|.+", literal[1:-1])
    return [f"{quote}{line}{quote}" for line in lines]


def _by_lines(text: re.Match[str], indent: str) -> list[str]:
    lines = [indent + line for line in _lines_of(text[1])]
    return [*lines[:-1], lines[-1] + text[2]]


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
