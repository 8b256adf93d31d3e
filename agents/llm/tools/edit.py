"""Tools that change the workspace."""

import re
from difflib import get_close_matches

from pydantic import Field

from ...code.codebase import parse
from ...code.new_tests import add_tests
from ...code.source import Source
from ...code.text import EditError
from ..render import numbered
from .files import TextFile, missing, writable
from .tool import Tool, ToolContext, ToolError


class Create(Tool):
    """Write a new file, or rewrite one that you made."""

    name = "create"
    effect = "writes"

    path: str
    content: str

    def use(self, context: ToolContext) -> str:
        path = writable(context, self.path)
        file = context.job.workspace.root / path
        if path in context.job.codebase.files and file.exists() and file.stat().st_size:
            raise ToolError(f"{path} is one of the repo's own files. Edit it, or choose a new name.")
        file.parent.mkdir(parents=True, exist_ok=True)
        content = self.content if self.content.endswith("\n") or not self.content else self.content + "\n"
        file.write_bytes(content.encode())
        return f"Wrote {path}.{_syntax_warning(path, content)}"


class Replace(Tool):
    """Replace text that occurs exactly once in a file."""

    name = "replace"
    effect = "writes"

    path: str
    old: str = Field(min_length=1, description="The exact text, without line numbers")
    new: str

    def use(self, context: ToolContext) -> str:
        path = writable(context, self.path)
        file = TextFile.open(context.job.workspace.root, path)
        pattern = r"\r?\n".join(map(re.escape, re.split(r"\r?\n", self.old)))
        found = [match.span(1) for match in re.finditer(rf"(?=({pattern}))(?<!\r(?=\n))", file.text)]
        if not found:
            raise ToolError(f"`old` is not in {path}. It must match exactly, spaces included.{self._nearest(file)}")
        lines = [file.text.count("\n", 0, start) + 1 for start, _ in found[:10]]
        if len(found) > 1:
            where = ", ".join(map(str, lines))
            raise ToolError(f"`old` occurs {len(found)} times (lines {where}). Include more of the text around it.")
        text = file.text[: found[0][0]] + file.with_own_line_ends(self.new) + file.text[found[0][1] :]
        if text == file.text:
            raise ToolError("`old` and `new` are the same.")
        file.write(text)
        warning = _syntax_warning(path, text) if parse(file.text) else ""
        return f"Replaced at {path}:{lines[0]}.{warning}"

    def _nearest(self, file: TextFile) -> str:
        wanted = self.old.split("\n")
        stripped = [line.strip()[:200] for line in file.lines]
        offset, longest = max(enumerate(wanted), key=lambda pair: len(pair[1].strip()))
        close = get_close_matches(longest.strip()[:200], stripped, n=1)
        if not close:
            return ""
        first = max(stripped.index(close[0]) - offset, 1)
        return f" The nearest is:\n{numbered(file.lines, first, first + min(len(wanted), 30) + 1)}"


class AddTest(Tool):
    """Add tests to an existing file, or to one of its classes."""

    name = "add_test"
    effect = "writes"

    path: str
    code: str = Field(description="Any imports, which are merged into the file's, then whole functions")
    inside: str = Field(default="", description="The class, if any")
    after: str = Field(default="", description="The test there to follow, if not the last")

    def use(self, context: ToolContext) -> str:
        path = writable(context, self.path)
        file = TextFile.open(context.job.workspace.root, path)
        source = Source(path, file.text, file.encoding)
        after = self.after.replace("::", ".").rpartition(".")[2]
        try:
            edited, names = add_tests(source, self.code, self.inside, after=after)
        except EditError as error:
            raise ToolError(f"{error} Otherwise, use replace.") from error
        file.write(edited.text)
        return f"Added {', '.join(f'{path}::{name}' for name in names)}."


class Delete(Tool):
    """Delete a file."""

    name = "delete"
    effect = "writes"

    path: str

    def use(self, context: ToolContext) -> str:
        path = writable(context, self.path)
        root = context.job.workspace.root
        if not (root / path).is_file():
            raise missing(root, path)
        (root / path).unlink()
        return f"Deleted {path}."


class Revert(Tool):
    """Undo all your edits to a file, or remove one that you made."""

    name = "revert"
    effect = "writes"

    path: str

    def use(self, context: ToolContext) -> str:
        path = writable(context, self.path)
        workspace = context.job.workspace
        now, given = workspace.snapshot(), context.job.given_tree
        if path not in (change.path for change in workspace.changes(given, now)):
            raise ToolError(f"You have not changed a file {path}.")
        workspace.restore(workspace.mix(now, given, [path]))
        return f"Reverted {path}."


def _syntax_warning(path: str, code: str) -> str:
    """Only a warning: the project's Python may be newer than ours."""
    problem = Source(path, code).problem if path.endswith(".py") else ""
    return f" Warning: {problem}" if problem else ""
