"""What every form of the report shows: findings and edits as one list, with what needs an answer first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from ...policies.findings import Finding
from ...policies.gates.accounts import Account, EditStatus
from ...policies.wording import counted

_LEVELS = ("error", "review", "warning", "note", "waived", "")
_WIDEST = 200


@dataclass(frozen=True)
class Item:
    """A finding, an edit that does not hold, or such an edit with the findings about it."""

    findings: tuple[Finding, ...] = ()
    edit: Account | None = None

    @property
    def level(self) -> str:
        return min(map(level_of, self.findings), key=_LEVELS.index, default="")

    @property
    def place(self) -> str:
        return place_of(self.edit or self.findings[0])

    @property
    def message(self) -> str:
        sentences = [finding.message for finding in self.findings]
        if self.edit and not any(self.edit.evidence in sentence for sentence in sentences):
            sentences.append(self.edit.evidence)
        return "\n".join(dict.fromkeys(sentences))

    @property
    def evidence(self) -> str:
        """A finding about an edit only retells that edit's account."""
        return "" if self.edit else self.findings[0].evidence

    @property
    def results(self) -> list[tuple[str, str]]:
        if not (self.edit and self.edit.difference):
            return []
        difference = self.edit.difference
        return [("input", difference.input), ("old", difference.old), ("new", difference.new)]

    @property
    def test(self) -> str:
        if not (self.edit and self.edit.difference):
            return ""
        return self.edit.difference.test.strip("\n")

    @property
    def remedy(self) -> str:
        remedies = [finding.remedy for finding in self.findings if not finding.waived]
        return "\n".join(dict.fromkeys(remedies)).replace(self.test, "").strip()


@dataclass(frozen=True)
class Report:
    items: tuple[Item, ...]
    holding: tuple[Account, ...]
    summary: str  # empty if there are no edits


def report_of(findings: Sequence[Finding], edits: Sequence[Account]) -> Report:
    about: dict[tuple[str, int | None, str], list[Finding]] = {}
    for edit in edits:
        if edit.digest:
            about[edit.path, edit.line, edit.digest] = []
    items: list[Item] = []
    for finding in findings:
        key = (finding.path, finding.line, finding.digest)
        if key in about:
            about[key].append(finding)
        else:
            items.append(Item((finding,)))
    holding: list[Account] = []
    for edit in edits:
        its_findings = about.pop((edit.path, edit.line, edit.digest), [])
        if edit.holds and not its_findings:
            holding.append(edit)
        else:
            items.append(Item(tuple(its_findings), edit))
    items.sort(key=lambda item: _LEVELS.index(item.level))
    # What changes behaviour must not be crowded out by what does not.
    holding.sort(key=lambda edit: edit.status == "no-difference")
    return Report(tuple(items), tuple(holding), _summary(edits))


def _summary(edits: Sequence[Account]) -> str:
    if not edits:
        return ""
    counts = Counter(edit.status for edit in edits)
    parts = [f"{counts[status]} {status}" for status in get_args(EditStatus) if counts[status]]
    return f"{counted(len(edits), 'edit')}: {', '.join(parts)}"


def level_of(finding: Finding) -> str:
    if finding.waived:
        return "waived"
    if finding.review and finding.severity == "error":
        return "review"
    return finding.severity


def status_of(edit: Account) -> str:
    return f"{edit.status}, completes the fix" if edit.completes else edit.status


def place_of(subject: Finding | Account) -> str:
    path = one_line(subject.path, most=1000)
    return f"{path}:{subject.line}" if subject.line else path


def diff_of(edit: Account, most: int = 12) -> list[str]:
    """With at most so many lines of each side."""
    lines: list[str] = []
    for sign, text in (("-", edit.old), ("+", edit.new)):
        side = text.splitlines()
        lines += [f"{sign} {_cut(line, _WIDEST)}" for line in side[:most]]
        if len(side) > most:
            lines[-1] += " …"
    return lines


def one_line(text: str, most: int = _WIDEST) -> str:
    return _cut(" ".join(text.split()), most)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def left_out(items: Sequence[Item]) -> str:
    """Whoever answers a review must know that it covers more than was shown."""
    sentence = f"And {len(items)} more"
    asked = sum(item.level == "review" for item in items)
    if asked:
        sentence += f", of which {counted(asked, 'needs', 'need')} review"
    return f"{sentence}. `--json` has them all."
