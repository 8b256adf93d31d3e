"""Paths and files as tools meet them: inside the workspace, and in their own encoding."""

import codecs
import os
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Self

from ....policies.paths import allowed
from ...code.text import declared_encoding, split_lines
from .tool import ToolContext, ToolError

_LARGEST = 2_000_000


def confine(root: Path, path: str, rule: str = "workspace") -> str:
    """The path in its plain repo-relative form, or a refusal."""
    given = PurePosixPath(path)
    if given.is_absolute() or ".." in given.parts or not path.isprintable() or "\\" in path:
        raise ToolError(f"{path!r} is not a path inside the repo. Give one relative to its root, without '..'.", rule)
    if any(part.lower().rstrip(". ") in (".git", "git~1") for part in given.parts):
        raise ToolError("Git's own files are out of reach.", rule)
    if any((root / step).is_symlink() for step in (given, *given.parents[:-1])):
        raise ToolError(f"{path} is, or goes through, a symbolic link. Use the real path.", rule)
    return str(given)


def writable(context: ToolContext, path: str) -> str:
    """Refuses early what the policy would refuse in the diff."""
    workspace = context.job.workspace
    path = confine(workspace.root, path, "allowed-edits")
    if path in context.frozen_files:
        raise ToolError(f"{path} is frozen. If a test in it is wrong, say so; it cannot be edited.", "frozen-intact")
    if not allowed(path, kind := workspace.classes.of(path), context.may_edit):
        may = ", ".join(context.may_edit) or "nothing"
        raise ToolError(f"{path} counts as {kind}, and this phase may edit only: {may}.", "allowed-edits")
    return path


def files_under(root: Path, folder: str = ".") -> list[str]:
    if (root / folder).is_file():
        return [folder]
    found: list[str] = []
    for parent, _, names in os.walk(root / folder):
        prefix = f"{Path(parent).relative_to(root).as_posix()}/".removeprefix("./")
        found += [prefix + name for name in names if not Path(parent, name).is_symlink()]
    return sorted(found)


def missing(root: Path, path: str) -> ToolError:
    name = PurePosixPath(path).name
    files = files_under(root)
    similar = [file for file in files if PurePosixPath(file).name == name] or get_close_matches(path, files[:5000])
    return ToolError(f"There is no file {path}." + (f" Similar: {', '.join(similar[:5])}." if similar else ""))


@dataclass(frozen=True)
class TextFile:
    """`text` has the file's own line ends, so that an edit changes no other line."""

    path: Path
    text: str
    encoding: str

    @classmethod
    def open(cls, root: Path, path: str) -> Self:
        file = root / path
        if not file.is_file():
            raise missing(root, path)
        if file.stat().st_size > _LARGEST:
            raise ToolError(f"{path} is larger than {_LARGEST:,} bytes.")
        data = file.read_bytes()
        encoding = _encoding(data)
        try:
            text = data.decode(encoding)
        except (UnicodeError, LookupError):
            text, encoding = data.decode("latin-1"), "latin-1"  # keeps every byte
        if "\0" in text:
            raise ToolError(f"{path} is not text.")
        return cls(file, text, encoding)

    @property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    def with_own_line_ends(self, text: str) -> str:
        crlf = self.text.count("\r\n") * 2 > self.text.count("\n")
        return text.replace("\r\n", "\n").replace("\n", "\r\n" if crlf else "\n")

    def write(self, text: str) -> None:
        try:
            data = text.encode(self.encoding)
        except UnicodeEncodeError as error:
            letter = ascii(error.object[error.start])
            raise ToolError(f"The file is in {self.encoding}, which lacks {letter}. Use an escape.") from error
        self.path.write_bytes(data)


def _encoding(data: bytes) -> str:
    # With the byte order named, the mark stays in the text and is written back as it was.
    for mark, name in ((codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")):
        if data.startswith(mark):
            return name
    try:
        return declared_encoding(data)
    except (SyntaxError, UnicodeError):
        return "utf-8"
