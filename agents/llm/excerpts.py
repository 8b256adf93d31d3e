"""The parts of the repo that an agent is shown unasked, so that it seldom has to look for them."""

import ast
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..code.codebase import Codebase, Symbol, parse
from ..code.syntax import Definition, line_range
from ..code.text import split_lines
from ..job import Job, Plan
from .render import clip, fence, numbered
from .tools.finish import symbols_at
from .tools.read import outline

_WHOLE = 140  # lines; a longer definition is shown in part
_SLACK = 30  # not worth another turn to read
_SHORT_FILE = 80
_WITH_DOCSTRINGS = 3000  # characters


def focal_code(codebase: Codebase, plan: Plan, room: int, *, imports: bool = False) -> str:
    """The plan's locations as they are at the base, likeliest first, in about `room` characters."""
    shown: dict[str, set[int]] = {}
    parts: list[str] = []
    for location in plan.locations:
        if location.path not in codebase.files:
            continue
        text = codebase.text(location.path)
        lines = split_lines(text)
        seen = shown.setdefault(location.path, set())
        symbols = symbols_at(codebase, location) if location.symbol and len(lines) > _SHORT_FILE else []
        first, last = (symbols[0].line, symbols[-1].end_line) if symbols else (1, len(lines))
        if last - first < _WHOLE and seen.issuperset(range(first, last + 1)):
            continue
        stop, rest = last, ""
        is_class = bool(symbols) and symbols[0].kind == "class"
        is_crowding = is_class and len(plan.locations) > 1 and last - first > _SHORT_FILE
        if is_crowding or last - first >= _WHOLE + _SLACK:
            is_function = bool(symbols) and symbols[0].kind in ("function", "method")
            stop = first + (_WHOLE if is_function else 30)
            if is_class:
                stop = min(_end_of_first_method(codebase, symbols[0]), first + _WHOLE)
            rest = f"\n[It goes on to line {last}.] {outline(text, stop, last)}"
        top = _imports(text, first) if imports and not seen else None
        head = clip(numbered(lines, *top), 1500) + "\n...\n" if top else ""
        code = head + numbered(lines, first, stop) + rest
        if is_crowding or len(code) > min(room, _WITH_DOCSTRINGS):
            code = head + _without_docstrings(text, first, stop) + rest
        title = f"{location.path}::{location.symbol}".removesuffix("::")
        if parts and len(code) > room:
            parts.append(f"Not shown: {title}, lines {first} to {last}.")
            continue
        parts.append(f"{title}\n{fence('code', clip(code, room))}")
        seen.update(range(first, stop + 1))
        room -= len(code)
    return "\n\n".join(parts) or "No code was located. Search for it."


def _end_of_first_method(codebase: Codebase, owner: Symbol) -> int:
    """It is usually the constructor."""
    members = [symbol for symbol in codebase.symbols(owner.path) if symbol.qualname.startswith(f"{owner.qualname}.")]
    return min((symbol.end_line for symbol in members if symbol.kind == "method"), default=owner.end_line)


def _without_docstrings(code: str, first: int, last: int) -> str:
    """Each docstring keeps its first lines."""
    tree = parse(code) or ast.Module([], [])
    lines = split_lines(code)
    parts: list[str] = []
    owners = (node for node in ast.walk(tree) if isinstance(node, Definition))
    for start, end in sorted(line_range(node.body[0]) for node in owners if ast.get_docstring(node)):
        if first <= start and start + 4 < end <= last:
            parts.append(f"{numbered(lines, first, start + 1)}\n[... the rest of the docstring ...]")
            first = end
    return "\n".join([*parts, numbered(lines, first, last)])


def _imports(code: str, before: int) -> tuple[int, int] | None:
    """The first and last line of the imports at the top."""
    tree = parse(code)
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)] if tree else []
    above = [node for node in imports if node.lineno < before]
    return (above[0].lineno, line_range(above[-1])[1]) if above else None


def frozen_tests(job: Job, tree: str, files: Sequence[str]) -> str:
    """What earlier phases wrote: a new file whole, an old one as its diff."""
    workspace = job.workspace
    ours = job.support.files() if job.support else {}
    files = [path for path in files if path not in ours]
    diff = workspace.diff(workspace.base_tree, tree, files, context=6) if files else ""
    return fence("diff", clip(lean_diff(diff), 12_000)) if diff else "No test was added."


def lean_diff(diff: str) -> str:
    return re.sub(r"^(diff --git|index|new file mode) .*\n", "", diff, flags=re.MULTILINE)


def layout(codebase: Codebase) -> str:
    paths = sorted(codebase.modules.values(), key=lambda path: (path.count("/"), path))
    folders: dict[str, list[str]] = {}
    for path in map(PurePosixPath, paths[:120]):
        folders.setdefault(str(path.parent), []).append(path.name)
    listed = "\n".join(f"{folder}/: {' '.join(names)}" for folder, names in folders.items())
    if len(paths) > 120:
        listed += f"\nand {len(paths) - 120} more"
    return fence("files", listed)
