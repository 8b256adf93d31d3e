"""A check's result as SARIF 2.1.0."""

import re
from importlib.metadata import version
from urllib.parse import quote

from pydantic import JsonValue

from ...policies.findings import Finding
from ...policies.gates.registry import GATES
from ..runs.results import CheckResult


def sarif(result: CheckResult) -> dict[str, JsonValue]:
    rules: list[JsonValue] = [{"id": name, "shortDescription": {"text": GATES[name].means}} for name in result.gates]
    invocation: dict[str, JsonValue] = {"executionSuccessful": result.verdict != "error", "exitCode": result.exit_code}
    run: dict[str, JsonValue] = {
        "tool": {"driver": {"name": "redfirst", "version": version("redfirst"), "rules": rules}},
        "invocations": [invocation],
        "properties": {"verdict": result.verdict, "auditHead": result.audit_head},
    }
    if result.verdict == "error":  # an empty list of results would say that nothing is wrong
        invocation["toolExecutionNotifications"] = [{"level": "error", "message": _message(result.reason)}]
    else:
        run["results"] = [_result(finding) for finding in result.findings]
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> JsonValue:
    # Code scanning drops a result that has no place, so one about the whole change points at the root.
    file: JsonValue = {"uri": quote(finding.path or ".", errors="replace"), "uriBaseId": "%SRCROOT%"}
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(f"{finding.message} {finding.remedy}".strip()),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": {"startLine": finding.line or 1}}}],
        "partialFingerprints": {"redfirst/v1": finding.id},
        "suppressions": [{"kind": "external", "status": "accepted"}] if finding.waived else [],
        "properties": {"id": finding.id, "evidence": finding.evidence},
    }


def _message(text: str) -> JsonValue:
    """In SARIF, square brackets can make a link and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]]", r"\\\g<0>", text))}
