"""Tools that look at the workspace."""

import math
import re
import time
from collections.abc import Iterator
from pathlib import Path

import regex
from pydantic import Field

from ....policies.paths import matches
from ...code.codebase import parse
from ...code.syntax import definitions, line_range
from ..render import clip, numbered
from .files import TextFile, confine, files_under, missing
from .tool import Tool, ToolContext, ToolError

SEARCH_SECONDS = 10.0
_HITS, _HITS_A_FILE = 50, 12
_LINES, _MOST_LINES, _CHARACTERS = 150, 400, 20_000
_ORDER = ("source", "tests", "test-config", "docs")


class Search(Tool):
    """Find lines in the repo's files, source first."""

    name = "search"
    effect = "looks"

    pattern: str = Field(min_length=1, max_length=500, description="Python regex; start with (?i) to ignore case")
    path: str = Field(default=".", description="A folder, file or glob to search in")
    literal: bool = Field(default=False, description="Take the pattern as plain text")

    def use(self, context: ToolContext) -> str:
        pattern = self._compiled()
        deadline = time.monotonic() + SEARCH_SECONDS
        found: list[str] = []
        more: list[str] = []
        try:
            for path in self._files(context):
                hits = list(_hits(context.job.workspace.root, path, pattern, deadline))
                file_limit = _HITS if path == self.path else _HITS_A_FILE
                room = max(_HITS - len(found), 0)
                shown = hits[: min(room, file_limit)]
                found += shown
                if len(hits) > len(shown):
                    more.append(f"{path} ({len(hits) - len(shown)})")
        except TimeoutError:
            return "\n".join([*found, "The search ran out of time. Use a simpler pattern or a narrower path."])
        rest = [f"More matches in {len(more)} files: {', '.join(more[:15])}"] if more else []
        return "\n".join([*found, *rest]) or "No matches."

    def _compiled(self) -> "regex.Pattern[str]":
        # Compiling unrolls counted repeats, and has no time limit of its own.
        repeats = math.prod(max(int(count), 1) for count in re.findall(r"\{\s*(\d+)", self.pattern))
        if repeats > 10_000 and not self.literal:
            raise ToolError("The pattern's repeat counts are too large.")
        try:
            return regex.compile(regex.escape(self.pattern) if self.literal else self.pattern)
        except (regex.error, RecursionError, ValueError, KeyError) as error:
            raise ToolError(f"Invalid regex: {error}. Set literal to search for plain text.") from error

    def _files(self, context: ToolContext) -> list[str]:
        workspace = context.job.workspace
        where = confine(workspace.root, self.path)
        if (workspace.root / where).exists():
            files = files_under(workspace.root, where)
        else:
            try:
                files = [path for path in files_under(workspace.root) if matches(path, [where])]
            except (ValueError, re.error) as error:
                raise ToolError(f"{where} is not a valid glob.") from error
            if not files:
                raise missing(workspace.root, where)
        return sorted(files, key=lambda path: (not path.endswith(".py"), _ORDER.index(workspace.classes.of(path))))


def _hits(root: Path, path: str, pattern: "regex.Pattern[str]", deadline: float) -> Iterator[str]:
    try:
        lines = TextFile.open(root, path).lines
    except ToolError:
        return
    for number, line in enumerate(lines, 1):
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        if found := pattern.search(line.rstrip("\r\n"), timeout=left):
            yield f"{path}:{number}: {line[max(found.start() - 120, 0) :][:200].strip()}"


class Read(Tool):
    """Read a file, some of its lines or one definition in it, or list a folder. Lines are shown as NUMBER|text."""

    name = "read"
    effect = "looks"

    path: str
    symbol: str = Field(default="", description="A function, class or Class.method")
    start: int = Field(default=1, ge=0, description="First line")
    end: int = Field(default=0, description="Last line")

    def use(self, context: ToolContext) -> str:
        root = context.job.workspace.root
        path = confine(root, self.path)
        if (root / path).is_dir():
            names = sorted(map(_listed_name, (root / path).iterdir()))
            return clip("\n".join(names), 4000) or "The folder is empty."
        file = TextFile.open(root, path)
        if self.symbol:
            return clip("\n\n".join(_lines(file, *where) for where in self._spans(file)[:4]), _CHARACTERS)
        first = max(self.start, 1)
        total = len(file.lines)
        if first > total:
            return f"{path} has {total} lines."
        if self.end >= first:
            return _lines(file, first, min(self.end, total))
        last = total if total - first < _LINES * 1.5 else first + _LINES - 1
        rest = f"\n[The file has {total} lines.] {outline(file.text, last)}" if last < total else ""
        return _lines(file, first, last) + rest

    def _spans(self, file: TextFile) -> list[tuple[int, int]]:
        tree = parse(file.text)
        wanted = self.symbol.replace("::", ".")
        if tree is None:
            raise ToolError("That file does not parse as Python; read it by lines.")
        if found := [line_range(node) for name, node in definitions(tree) if f".{name}".endswith(f".{wanted}")]:
            return found[-4:]  # overloads come before the body
        raise ToolError(f"{self.path} has no function or class {wanted}. {outline(file.text)}")


def _listed_name(path: Path) -> str:
    return f"{path.name}/" if path.is_dir() else path.name


def _lines(file: TextFile, first: int, last: int) -> str:
    stop = min(last, first + _MOST_LINES - 1)
    rest = f"\n[Stopped at line {stop}, short of {last}.]" if stop < last else ""
    return clip(numbered(file.lines, first, stop), _CHARACTERS) + rest


def outline(code: str, after: int = 0, until: float = math.inf) -> str:
    tree = parse(code)
    found = definitions(tree) if tree else ()
    names = [f"{name}:{line_range(node)[0]}" for name, node in found if after < node.lineno <= until]
    return clip(f"Definitions, with their lines: {', '.join(names)}", 2000) if names else ""
