"""Tools that look at the workspace."""

import math
import re
import time
from pathlib import Path

import regex
from pydantic import Field

from ....policies.paths import matches
from ....sandbox.git.workspace import Workspace
from ...code.codebase import parse
from ...code.syntax import definitions, line_range
from ..render import clip, numbered
from .files import TextFile, confine, files_under, missing
from .tool import Declared, Tool, ToolContext, ToolError

SEARCH_SECONDS = 10.0
_SECONDS_A_FILE = 0.5
_HITS, _HITS_A_FILE, _MORE_FILES = 30, 12, 12
_LINES, _MOST_LINES, _CHARACTERS = 150, 400, 20_000
_ORDER = ("source", "tests", "test-config", "docs")


class Searching(Declared):
    name = "search"
    effect = "looks"

    pattern: str = Field(min_length=1, max_length=500, description="Python regex")
    path: str = Field(default=".", description="A folder, file or glob")
    literal: bool = False

    def within(self, workspace: Workspace) -> str:
        matcher = _Matcher(self._compiled())
        found: list[str] = []
        more: list[str] = []
        try:
            for path in self._files(workspace):
                if len(more) == _MORE_FILES:
                    return "\n".join([*found, f"More matches in {', '.join(more)}. The search stopped there."])
                hits = matcher.hits(workspace.root, path)
                file_limit = _HITS if path == self.path else _HITS_A_FILE
                room = max(_HITS - len(found), 0)
                shown = hits[: min(room, file_limit)]
                found += shown
                if len(hits) > len(shown):
                    more.append(f"{path} ({len(hits) - len(shown)})")
        except TimeoutError:
            return "\n".join([*found, "The search ran out of time. Use a simpler pattern or a narrower path."])
        rest = [f"More matches in {len(more)} files: {', '.join(more)}"] if more else []
        return "\n".join([*found, *rest]) or "No matches."

    def _compiled(self) -> "regex.Pattern[str]":
        # Compiling unrolls counted repeats, and has no time limit of its own.
        repeats = math.prod(max(int(count), 1) for count in re.findall(r"\{\s*(\d+)", self.pattern))
        if repeats > 10_000 and not self.literal:
            raise ToolError("The pattern's repeat counts are too large.")
        try:
            return regex.compile(regex.escape(self.pattern) if self.literal else self.pattern, regex.MULTILINE)
        except (regex.error, RecursionError, ValueError, KeyError) as error:
            raise ToolError(f"Invalid regex: {error}. Set literal to search for plain text.") from error

    def _files(self, workspace: Workspace) -> list[str]:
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


class Search(Searching, Tool):
    """Find lines in the repo's files, source first."""

    def use(self, context: ToolContext) -> str:
        return self.within(context.job.workspace)


class _Matcher:
    """Only the time spent matching is limited: a large repo or a slow disk is no fault of the pattern."""

    def __init__(self, pattern: "regex.Pattern[str]") -> None:
        self._pattern = pattern
        self._seconds_left = SEARCH_SECONDS
        # With these, a line can match by itself and not as part of its file.
        self._needs_lines = any(mark in pattern.pattern for mark in (r"\A", r"\Z", r"\z", "(?!", "(?<!"))

    def hits(self, root: Path, path: str) -> list[str]:
        try:
            text = TextFile.open(root, path).text.replace("\r\n", "\n").replace("\r", "\n")
        except ToolError:
            return []
        if not self._needs_lines and not self._may_hold_a_match(text):
            return []
        hits: list[str] = []
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            if found := self._search(line, self._seconds_left):
                hits.append(f"{path}:{number}: {line[max(found.start() - 120, 0) :][:200].strip()}")
        return hits

    def _may_hold_a_match(self, text: str) -> bool:
        """One search of a whole file is much quicker than one for each line, unless the pattern runs across lines."""
        try:
            return self._search(text, _SECONDS_A_FILE) is not None
        except TimeoutError:
            self._needs_lines = True
            return True

    def _search(self, text: str, seconds: float) -> "regex.Match[str] | None":
        if self._seconds_left <= 0:
            raise TimeoutError
        start = time.thread_time()
        try:
            return self._pattern.search(text, timeout=seconds)
        finally:
            self._seconds_left -= time.thread_time() - start


class Reading(Declared):
    name = "read"
    effect = "looks"

    path: str
    symbol: str = Field(default="", description="A function, class or Class.method")
    start: int = Field(default=1, ge=0)
    end: int = 0

    def within(self, workspace: Workspace) -> str:
        root = workspace.root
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


class Read(Reading, Tool):
    """Read one definition or some lines of a file, shown as NUMBER|text, or list a folder."""

    def use(self, context: ToolContext) -> str:
        return self.within(context.job.workspace)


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
