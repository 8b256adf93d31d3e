"""A check's result as SARIF 2.1.0."""

import re
from importlib.metadata import version
from urllib.parse import quote

from pydantic import JsonValue

from ...policies.findings import Finding
from ...policies.gates.registry import GATES
from ..runs.results import CheckResult
from .edits import Item, diff_of, report_of

_MOST_LISTED = 2000  # of results, and of edits: GitHub refuses a file of over 10 MB


def sarif(result: CheckResult) -> dict[str, JsonValue]:
    rules: list[JsonValue] = [_rule(name) for name in result.gates]
    invocation: dict[str, JsonValue] = {"executionSuccessful": result.verdict != "error", "exitCode": result.exit_code}
    report = report_of(result.findings, result.edits)
    # GitHub makes an alert of every result, even a suppressed one. So what holds or was waived is only a property.
    waived = [finding for finding in result.findings if finding.waived]
    edits = [*(item.edit for item in report.items if item.edit), *report.holding]
    properties: dict[str, JsonValue] = {
        "verdict": result.verdict,
        "auditHead": result.audit_head,
        "reviewId": result.review_id,
        "approvals": [approval.model_dump(mode="json") for approval in result.approvals[:_MOST_LISTED]],
        "editCount": len(edits),
        "edits": [edit.model_dump(mode="json") for edit in edits[:_MOST_LISTED]],
        "waived": [_waiver(finding) for finding in waived[:_MOST_LISTED]],
    }
    run: dict[str, JsonValue] = {
        "tool": {"driver": {"name": "redfirst", "version": version("redfirst"), "rules": rules}},
        "invocations": [invocation],
        "properties": properties,
    }
    if result.verdict == "error":  # an empty list of results would say that nothing is wrong
        invocation["toolExecutionNotifications"] = [{"level": "error", "message": _message(result.reason)}]
    else:
        results: list[JsonValue] = []
        for item in report.items:
            for finding in item.findings:
                if not finding.waived:
                    results.append(_result(finding, Item((finding,), item.edit), result))
        run["results"] = results[:_MOST_LISTED]
        if rest := results[_MOST_LISTED:]:
            notice = _message(f"Findings left out: {len(rest)}. `--json` has them all.")
            invocation["toolExecutionNotifications"] = [{"level": "warning", "message": notice}]
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def severity_of(finding: Finding, result: CheckResult) -> str:
    """An alert that is an error fails a check of code scanning's own, which an advisory rule must not do."""
    if finding.severity == "error" and result.exit_code == 0:
        return "warning"
    return finding.severity


def _rule(name: str) -> JsonValue:
    """GitHub requires all three texts."""
    means: JsonValue = {"text": GATES[name].means}
    return {"id": name, "shortDescription": means, "fullDescription": means, "help": means}


def _waiver(finding: Finding) -> JsonValue:
    return {"id": finding.id, "rule": finding.rule, "path": finding.path, "line": finding.line}


def _result(finding: Finding, item: Item, result: CheckResult) -> JsonValue:
    # Code scanning drops a result that has no place, so one about the whole change points at the root.
    file: JsonValue = {"uri": quote(finding.path or ".", errors="replace"), "uriBaseId": "%SRCROOT%"}
    return {
        "ruleId": finding.rule,
        "level": severity_of(finding, result),
        "message": _message(message_of(item, result.review_id)),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": {"startLine": finding.line or 1}}}],
        "partialFingerprints": {"redfirst/v1": finding.id},
        "properties": {"id": finding.id, "evidence": finding.evidence, "review": finding.review},
    }


def message_of(item: Item, review_id: str | None) -> str:
    lines = [item.message]
    if item.edit:
        lines += [f"status: {item.edit.status}", *diff_of(item.edit)]
    lines += [f"{name}: {value[:1000]}" for name, value in item.results]
    if item.level == "review":
        lines.append(item.evidence)
    if item.test:
        lines += ["A test that pins the new result:", item.test]
    lines.append(item.remedy)
    if item.level == "review" and review_id:
        lines.append(f"`--allow {review_id}` allows the whole review.")
    return "\n".join(filter(None, lines))


def _message(text: str) -> JsonValue:
    """In SARIF, square brackets can make a link and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]]", r"\\\g<0>", text))}
