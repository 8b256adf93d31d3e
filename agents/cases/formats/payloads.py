"""Cases as the JSON that each tool's API takes, and as Zephyr Scale's XML."""

import json
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..normalize import issue_keys
from ..schema import Case
from .columns import mark
from .html import to_html
from .layouts import folder, jira_labels
from .sections import joined
from .wiki import to_wiki


def xray(cases: Sequence[Case], project: str) -> list[dict[str, Any]]:
    """For `POST /api/v2/import/test/bulk`."""
    tests: list[dict[str, Any]] = []
    for case in cases:
        details = {"ID": case.id, "Status": case.status, "Requirement": "" if issue_keys(case) else case.requirement}
        details["Type"] = "Manual" if case.preconditions else ""  # the table is how a reader knows the heading for ours
        description = joined(case.description, case.preconditions, None, details)
        links = [{"add": {"type": {"name": "Test"}, "outwardIssue": {"key": key}}} for key in issue_keys(case)]
        steps = [
            {"action": to_wiki(s.action), "data": to_wiki(s.data), "result": to_wiki(s.expected)} for s in case.steps
        ]
        more = _filled(xray_test_repository_folder=folder(case, "/"), update={"issuelinks": links} if links else None)
        tests.append({"testtype": "Manual", "fields": _fields(case, description, project), "steps": steps, **more})
    return tests


def jira(cases: Sequence[Case], project: str) -> dict[str, Any]:
    """For `POST /rest/api/2/issue/bulk`."""
    issues: list[dict[str, Any]] = []
    for case in cases:
        details = {"ID": case.id, "Status": case.status, "Requirement": case.requirement}
        fields = _fields(case, joined(case.description, case.preconditions, case.steps, details), project)
        components = _filled(components=[{"name": case.module}] if case.module else None)
        issues.append({"fields": {**fields, "issuetype": {"name": "Test"}, **components}})
    return {"issueUpdates": issues}


def _fields(case: Case, description: str, project: str) -> dict[str, Any]:
    return _filled(
        project={"key": project} if project else None,
        summary=case.summary,
        description=description,
        priority={"name": case.priority} if case.priority else None,
        labels=jira_labels(case),
    )


def zephyr_scale(cases: Sequence[Case], project: str) -> list[dict[str, Any]]:
    """For Data Center's `POST /rest/atm/1.0/testcase`, an item at a time."""
    return [_zephyr_case(case, project) for case in cases]


def _zephyr_case(case: Case, project: str) -> dict[str, Any]:
    return _filled(
        projectKey=project,
        name=case.summary,
        objective=to_html(case.description),
        precondition=to_html(case.preconditions),
        folder=f"/{folder(case, '/')}" if case.module else "",
        priority=case.priority,
        status=case.status,
        labels=list(case.labels),
        issueLinks=issue_keys(case),
        testScript={"type": "STEP_BY_STEP", "steps": _zephyr_steps(case)},
    )


def _zephyr_steps(case: Case) -> list[dict[str, str]]:
    return [
        {"description": to_html(step.action), "expectedResult": to_html(step.expected), "testData": to_html(step.data)}
        for step in case.steps
    ]


def _filled(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def zephyr_xml(cases: Sequence[Case], project: str) -> bytes:
    root = Element("project")
    _put(root, projectKey=project)
    folders = SubElement(root, "folders")
    listed = SubElement(root, "testCases")
    paths = [folder(case, "/").split("/") for case in cases if case.module]
    for index, full in enumerate(sorted({"/".join(path[: n + 1]) for path in paths for n in range(len(path))})):
        SubElement(folders, "folder", fullPath=full, index=str(index))
    for case in cases:
        element = SubElement(listed, "testCase", _filled(key=case.id))
        custom, issues, labels = (SubElement(element, tag) for tag in ("customFields", "issues", "labels"))
        more = {
            "Requirement Text": "" if issue_keys(case) else case.requirement,
            mark("zephyr-scale"): json.dumps(case.metadata) if case.metadata else "",
        }
        for name, value in _filled(**more).items():
            _put(SubElement(custom, "customField", name=name, type="MULTI_LINE_TEXT"), value=value)
        for key in issue_keys(case):
            _put(SubElement(issues, "issue"), key=key)
        for label in case.labels:
            _put(labels, label=label)
        _put(element, folder=folder(case, "/"), name=case.summary, objective=to_html(case.description))
        _put(element, precondition=to_html(case.preconditions), priority=case.priority, status=case.status)
        steps = SubElement(SubElement(element, "testScript", type="steps"), "steps")
        for index, step in enumerate(_zephyr_steps(case)):
            _put(SubElement(steps, "step", index=str(index)), **step)
    indent(root)
    return tostring(root, encoding="UTF-8", xml_declaration=True) + b"\n"


def _put(parent: Element, **texts: str) -> None:
    for tag, text in _filled(**texts).items():
        SubElement(parent, tag).text = text
