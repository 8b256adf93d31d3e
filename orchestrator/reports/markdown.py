"""A check's result as a pull request comment. What came from the repo appears only inside code, so it stays text."""

import re
from collections.abc import Sequence

from ...policies.audit.answers import Approval
from ...policies.gates.accounts import Account
from ...policies.wording import counted
from ..runs.results import CheckResult
from .approvals import sentences
from .edits import Item, Report, diff_of, left_out, one_line, place_of, report_of, status_of
from .screen import printable

_MOST_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536
_MOST_ITEMS = 50
_MOST_HOLDING = 100
_TITLES = {"pass": "passes", "review": "needs review", "fail": "fails", "error": "could not be checked"}


def markdown(result: CheckResult) -> str:
    reason = block(result.reason) if result.verdict == "error" else result.reason
    start = [f"## redfirst: the change {_TITLES[result.verdict]}", reason]
    if result.verdict == "review" and result.review_id:
        start.append(f"If all of the list below is meant, allow it with `--allow {result.review_id} --reason WHY`.")
    start += approval_parts(result.approvals)
    if result.tests:
        start.append("\n".join(["Seen red, then green:", "", *(f"- {span(test)}" for test in result.tests[:20])]))
    end = [f"Note: {span(note)}" for note in result.notes[:10]]
    if result.audit_head:
        end.append(f"<sub>Run {result.run_id} on tree {result.tree}; its log ends in {result.audit_head}.</sub>")
    room = _MOST_CHARACTERS - sum(map(len, start + end))
    body = report_parts(report_of(result.findings, result.edits), room)
    return "\n\n".join([*start, *body, *end]) + "\n"


def approval_parts(approvals: Sequence[Approval]) -> list[str]:
    if not approvals:
        return []
    unattended = any(each.presence == "unattended" for each in approvals)
    title = "**Approved unattended,** by a process with no terminal:" if unattended else "Approved:"
    return [title, block("\n".join(" ".join(told.split())[:600] for told in sentences(approvals)))]


def report_parts(report: Report, room: int) -> list[str]:
    """As much of the report as fits in about so many characters. It says what it leaves out."""
    parts = [f"{report.summary}."] if report.summary else []
    for count, item in enumerate(report.items):
        told = _item(item)
        if count == _MOST_ITEMS or len(told) > room:
            parts.append(left_out(report.items[count:]))
            break
        parts.append(told)
        room -= len(told)
    if report.holding:
        parts.append(_holding(report.holding, room))
    return parts


def _item(item: Item) -> str:
    names = [item.level.capitalize()] if item.level else []
    if item.edit:
        names.append(f"`{status_of(item.edit)}`")
    if item.place:
        names.append(span(item.place))
    names += [span(finding.id) for finding in item.findings]
    parts = [f"### {' · '.join(names)}"]
    if item.edit and diff_of(item.edit):
        parts.append(block("\n".join(diff_of(item.edit)), "diff"))
    results = [f"{name:<7}{value[:1000]}" for name, value in item.results]
    parts.append(block("\n".join([item.message, *results, item.remedy]).strip()))
    if item.evidence and item.level == "review":  # the answer depends on it
        parts.append(block(item.evidence))
    elif item.evidence:
        parts.append(_folded("Evidence", block(item.evidence)))
    if item.test:
        parts.append(_folded("A test that pins the new result", block(item.test, "python")))
    return "\n\n".join(parts)


def _holding(edits: Sequence[Account], room: int) -> str:
    hunks: list[str] = []
    for edit in edits[:_MOST_HOLDING]:
        header = f"@@ {status_of(edit)} · {place_of(edit)} @@ {one_line(edit.evidence)}"
        hunk = printable("\n".join([header, *diff_of(edit, most=3)]))
        room -= len(hunk) + 1
        if room < 0:
            break
        hunks.append(hunk)
    parts = [_fenced("\n".join(hunks), "diff")] if hunks else []
    if len(hunks) < len(edits):
        parts.append(f"And {len(edits) - len(hunks)} more. `--json` has them all.")
    return _folded(counted(len(edits), "edit holds", "edits hold"), "\n\n".join(parts))


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def span(text: str) -> str:
    flat = printable(" ".join(text.split()))[:300]
    ticks = _longer_than_any(flat, 1)
    return f"{ticks} {flat} {ticks}" if "`" in flat else f"`{flat}`"


def block(text: str, language: str = "text") -> str:
    return _fenced(printable(text)[:4000], language)


def _fenced(text: str, language: str) -> str:
    fence = _longer_than_any(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _longer_than_any(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
