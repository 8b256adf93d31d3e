"""Reads the files that a user hands to a run."""

import os
import re
import sys
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ...agents.job import Issue
from ...policies.errors import BadInput
from ...policies.text import decode
from ...policies.wording import counted
from ..trackers.tickets import Ticket, exported

if TYPE_CHECKING:
    from ...sandbox.git.repository import Repository

LARGEST_ISSUE = 200_000  # characters
LARGEST_EXPORT = 20_000_000  # bytes
LARGEST_PATCH = 5_000_000  # bytes
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FRONT_MATTER = re.compile(r"\A---\n((?:[\w -]+:.*\n|[ \t]*- .*\n)+)---\n")
_LABELS = re.compile(r"^[*_]{0,2}labels?[*_]{0,2}:[*_]{0,2}(.*(?:\n[ \t]*- .*)*)", re.IGNORECASE | re.MULTILINE)


class TrackedIssue(Issue):
    url: str | None
    notes: tuple[str, ...]  # what it lacks


def untracked(issue: Issue) -> Issue:
    """The part of an issue that is stored."""
    return Issue.model_validate(issue.model_dump(include=set(Issue.model_fields)))


def notes_on(issue: Issue | None) -> tuple[str, ...]:
    return issue.notes if isinstance(issue, TrackedIssue) else ()


def target_in(repository: "Repository", base: str, target: str) -> str:
    """The path within the repo, whether it was given from there or from the current folder."""
    outside = Path(target).resolve()
    nearby = [outside.relative_to(repository.path).as_posix()] if outside.is_relative_to(repository.path) else []
    for path in (PurePosixPath(target), *map(PurePosixPath, nearby)):
        if not path.is_absolute() and ".." not in path.parts and repository.files(base, str(path)):
            return str(path)
    raise BadInput(f"The repo's last commit has no {target}.", "Give --target a committed file or folder of the repo.")


def issue_from(source: str | Path | None, text: str | None = None) -> Issue | None:
    if text is not None:
        return parse_issue(text)
    return None if source is None else read_issue(source)


def read_issue(source: str | Path) -> Issue:
    """From a tracker's URL, a Jira key, a file or "case:ID", or from standard input when the source is "-"."""
    if re.match(r"\s*https?://", str(source), re.IGNORECASE):
        from ..trackers.issues import fetch

        return _of_ticket(fetch(str(source)))
    if str(source).startswith("case:") and not Path(source).exists():
        from .case_issue import issue_of_case

        return issue_of_case(str(source).removeprefix("case:"))
    if source != "-" and not os.path.lexists(source):
        from ..trackers.issues import url_of_key

        if url := url_of_key(str(source)):
            return read_issue(url)
    most = LARGEST_EXPORT
    data = sys.stdin.buffer.read(most + 1) if source == "-" else _read(Path(source), "issue", most)
    if len(data) > most:
        raise _too_long()
    text = decode(data)
    if text is None:
        raise BadInput(f"The issue {source} is not text.", "Give the report as plain text or Markdown.")
    if text.lstrip().startswith("{") and '"steps"' in text:
        from .case_issue import issue_of_json

        if issue := issue_of_json(text):
            return issue
    ticket = exported(text, "Standard input" if source == "-" else str(source))
    return _of_ticket(ticket) if ticket else parse_issue(text)


def _of_ticket(ticket: Ticket) -> TrackedIssue:
    """Comments follow the report, the earliest first, as far as there is room."""
    title = " ".join(ticket.title.split())
    text, left_out = (f"# {title}\n\n" if title else "") + _closed(ticket.body), 0
    for who, words in ticket.comments:
        comment = f"\n\n## Comment by {' '.join(who.split())[:100]}\n\n{_closed(words)}"
        if len(text) + len(comment) <= LARGEST_ISSUE:
            text += comment
        else:
            left_out += 1
    issue = parse_issue(_encodable(text))
    notes = tuple(ticket.notes)
    if left_out:
        notes += (f"{counted(left_out, 'comment was', 'comments were')} left out: the issue is too long.",)
    labels = tuple(_ESCAPES.sub("", _encodable(label)) for label in ticket.labels)
    resolution = _ESCAPES.sub("", _encodable(ticket.resolution))[:100]
    return TrackedIssue(
        title=issue.title, text=issue.text, labels=labels, resolution=resolution, url=ticket.url, notes=notes
    )


def _closed(markdown: str) -> str:
    """A fence that its writer left open must not swallow the next comment."""
    markdown = markdown.replace("\r\n", "\n").strip("\n").rstrip()
    fence = ""
    for line in map(str.strip, markdown.split("\n")):
        if not fence:
            found = re.fullmatch(r"(?:[-*] |\d+\. )?(`{3,}|~{3,})[^`]*", line)
            fence = found[1] if found else ""
        elif line.endswith(fence):
            fence = ""
    return f"{markdown}\n{fence}".rstrip()


def _encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, and no file can."""
    return text.encode(errors="replace").decode()


def _too_long() -> BadInput:
    remedy = "Cut it down to the example, what was expected and what happened."
    return BadInput(f"The issue is longer than {LARGEST_ISSUE:,} characters.", remedy)


def parse_issue(text: str) -> Issue:
    if len(text) > LARGEST_ISSUE:
        raise _too_long()
    text = _ESCAPES.sub("", text.replace("\r\n", "\n")).replace("\u00a0", " ").strip("\n")
    found = _LABELS.search("\n".join(text.split("\n")[:12]))
    labels = [word.strip(" \t-[]'\"`") for word in re.split(r"[,\n]", found[1])] if found else []
    if front := _FRONT_MATTER.match(text):
        title = re.search(r"^title:(.*)", front[1], re.IGNORECASE | re.MULTILINE)
        text = (f"# {title[1].strip().strip(chr(34) + chr(39))}\n" if title else "") + text[front.end() :]
    if not re.search(r"\w", text):
        raise BadInput("The issue is empty.", "Say what you ran, what you expected and what happened.")
    first = next((x for x in text.split("\n") if re.search(r"\w", x) and not x.lstrip().startswith("```")), "")
    title = re.sub(r"^(?:#+|title:|h1\.)\s*", "", first.strip(), flags=re.IGNORECASE)[:200]
    return Issue(title=title, text=f"{text}\n", labels=tuple(label for label in labels if label))


def read_patch(path: Path) -> bytes:
    data = _read(path, "patch", LARGEST_PATCH)
    if len(data) > LARGEST_PATCH:
        raise BadInput(f"The patch is larger than {LARGEST_PATCH:,} bytes.", "Leave generated files out of it.")
    if not data.strip():
        raise BadInput(f"The patch {path} is empty.", "Make it with `git diff`; add new files with `git add -N` first.")
    return data


def read_bytes(source: str | Path, option: str, most: int) -> bytes:
    """A file, or standard input when the source is "-"."""
    data = sys.stdin.buffer.read(most + 1) if source == "-" else _read(Path(source), "file", most, option)
    if len(data) > most:
        raise BadInput(f"{source} is larger than {most:,} bytes.", "Split it, or leave its pictures out.")
    return data


def _read(path: Path, what: str, most: int, option: str = "") -> bytes:
    try:
        with path.expanduser().open("rb") as stream:
            return stream.read(most + 1)
    except OSError as error:
        shown = str(path)[:200]
        raise BadInput(
            f"Cannot read the {what} {shown}: {error.strerror}.", f"Give the path of a file to --{option or what}."
        ) from error
