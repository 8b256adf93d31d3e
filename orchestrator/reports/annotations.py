"""A check's result as GitHub's annotations, which every repo has without code scanning."""

from collections import Counter

from ..runs.results import CheckResult
from .edits import Item, report_of
from .sarif import message_of, severity_of
from .screen import printable

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_OF_A_LEVEL = 10  # GitHub drops the rest of a step's


def annotations(result: CheckResult) -> list[str]:
    if result.verdict == "error":
        return [workflow_command("error", result.reason, title="redfirst could not check the change")]
    lines: list[str] = []
    counts = Counter[str]()
    for item in report_of(result.findings, result.edits).items:
        for finding in item.findings:
            if finding.waived:
                continue
            level = _LEVELS[severity_of(finding, result)]
            counts[level] += 1
            if counts[level] > _MOST_OF_A_LEVEL:
                continue
            place = {"file": finding.path, "line": str(finding.line or 1)} if finding.path else {}
            message = message_of(Item((finding,), item.edit), result.review_id)
            lines.append(workflow_command(level, message, title=f"redfirst {finding.id}", **place))
    return lines


def workflow_command(name: str, message: str, **properties: str) -> str:
    """One line, whatever the text holds."""
    pairs: list[str] = []
    for key, value in properties.items():
        escaped = _escape(value).replace(":", "%3A").replace(",", "%2C")
        pairs.append(f"{key}={escaped}")
    return f"::{name} {','.join(pairs)}::{_escape(message)}"


def _escape(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
