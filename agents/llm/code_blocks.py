"""Finds the Python in a model's answer, which may be wrapped in chat or cut off."""

import ast
import re
from textwrap import dedent

from ..code.codebase import parse

_FENCED = re.compile(r"^[ \t]*```[\w+-]*[ \t]*\n(.*?)(?:```|\Z)", re.DOTALL | re.MULTILINE)
_CODE_START = re.compile(r"^[ \t]*(?:import |from \S+ import |def |class |assert |with |@|>>> |\w+ = )", re.MULTILINE)
_MAX_LINES = 200


def blocks_in(answer: str) -> list[str]:
    start = _CODE_START.search(answer)
    found: list[str] = _FENCED.findall(answer) or ([answer[start.start() :]] if start else [])
    return [dedent(block).strip("\n") for block in found]


def code_in(answer: str) -> list[ast.stmt]:
    """The statements of every code block, for as far as it parses."""
    return [statement for block in blocks_in(answer) for statement in _statements(block)]


def _statements(block: str) -> list[ast.stmt]:
    lines = block.split("\n")
    if lines[0].startswith(">>> "):
        lines = [line[4:] for line in lines if line.startswith((">>> ", "... "))]
    for end in range(min(len(lines), _MAX_LINES), 0, -1):
        if tree := parse("\n".join(lines[:end])):
            return tree.body
    return []
