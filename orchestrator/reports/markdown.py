"""A check's result as a pull request comment. What came from the repo appears only inside code, so it stays text."""

import re

from ...policies.findings import Finding
from ..runs.results import CheckResult

_MOST_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536
_TITLES = {"pass": "passes", "review": "needs review", "fail": "fails", "error": "could not be checked"}


def markdown(result: CheckResult) -> str:
    reason = block(result.reason) if result.verdict == "error" else result.reason
    parts = [f"## redfirst: the change {_TITLES[result.verdict]}", reason]
    if result.tests:
        parts.append("\n".join(["Seen red, then green:", "", *(f"- {span(test)}" for test in result.tests[:20])]))
    for count, finding in enumerate(result.findings):
        if sum(map(len, parts)) + len(told := _finding(finding)) > _MOST_CHARACTERS:
            parts.append(f"And {len(result.findings) - count} more findings; `--json` has them all.")
            break
        parts.append(told)
    parts += [f"Note: {span(note)}" for note in result.notes[:10]]
    if result.audit_head:
        parts.append(f"<sub>Run {result.run_id} on tree {result.tree}; its log ends in {result.audit_head}.</sub>")
    return "\n\n".join(parts) + "\n"


def _finding(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    level = "waived" if finding.waived else finding.severity
    title = f"### {level.capitalize()}: `{finding.id}`" + (f" in {span(place)}" if place else "")
    parts = [title, block(f"{finding.message}\n{finding.remedy}".strip())]
    if finding.evidence:
        parts.append(f"<details><summary>Evidence</summary>\n\n{block(finding.evidence)}\n\n</details>")
    return "\n\n".join(parts)


def span(text: str) -> str:
    flat = " ".join(text.split())[:300]
    ticks = _longer_than_any(flat, 1)
    return f"{ticks} {flat} {ticks}" if "`" in flat else f"`{flat}`"


def block(text: str) -> str:
    fence = _longer_than_any(text, 3)
    return f"{fence}text\n{text[:4000]}\n{fence}"


def _longer_than_any(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
