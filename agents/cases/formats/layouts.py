"""Cases as the tables that each tool imports."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from ..normalize import issue_keys, one_line, tidy
from ..schema import Case, Step
from .columns import is_known, key_of, mark
from .html import to_html
from .markup import plain
from .records import LOOKALIKES
from .sections import joined
from .wiki import to_wiki

Cells = dict[str, str | Sequence[str]]  # a list repeats its column
_MOST_COLUMNS = 100
_SCRIPT = "Test Script (Step-by-Step) - "
_RESERVED = ("testtype", "template", "preconditiontype", "project", "preconditionspecification")


def table_of(cases: Sequence[Case], tool: str) -> list[list[str]]:
    layout = _LAYOUTS[tool]
    blank = next(layout(Case(summary="?"), 0))
    names = _metadata_columns(cases, {key_of(name) for name in blank})
    rows: list[Cells] = []
    for case in cases:
        own = {name: case.metadata[name] for name in names if _fits(case.metadata.get(name))}
        rest = {name: value for name, value in case.metadata.items() if name not in own}
        made = list(layout(case, len(rows) + 1))
        head = next(row for row in made if "External ID" in row)
        head |= {name: str(value) for name, value in own.items()} | {mark(tool): json.dumps(rest) if rest else ""}
        rows += made
    widths = {name: _width(rows, name) for name in (*blank, *names, mark(tool))}
    header = [name for name, width in widths.items() for _ in range(width)]
    table = [header]
    for row in rows:
        cells: list[str] = []
        for name, width in widths.items():
            cells += _padded(row.get(name, ""), width)
        table.append(cells)
    return table


def _width(rows: Sequence[Cells], name: str) -> int:
    """How often the column is repeated: once for each item of its longest list."""
    width = 1
    for row in rows:
        value = row.get(name, "")
        if not isinstance(value, str):
            width = max(width, len(value))
    return width


def _padded(value: str | Sequence[str], width: int) -> list[str]:
    cells = [value] if isinstance(value, str) else list(value)
    return cells + [""] * (width - len(cells))


def _metadata_columns(cases: Sequence[Case], taken: set[str]) -> list[str]:
    """Those that a tool can map to a custom field, and that no reader would take for something else."""
    counts = Counter[str]()
    for case in cases:
        counts.update(name for name, value in case.metadata.items() if _fits(value))
    simple = (name for name, _ in counts.most_common() if re.fullmatch(r"[A-Za-z][A-Za-z\d]*( [A-Za-z\d]+)*", name))
    return [name for name in simple if not is_known(name) and key_of(name) not in (*taken, *_RESERVED)][:_MOST_COLUMNS]


def _fits(value: object) -> bool:
    return isinstance(value, str) and bool(value) and value == tidy(value)


def folder(case: Case, separator: str) -> str:
    sign = separator.strip()
    return separator.join(part.replace(sign, LOOKALIKES[sign]) for part in case.module.split(" / "))


def jira_labels(case: Case) -> list[str]:
    return list(dict.fromkeys(label.replace(" ", "_") for label in case.labels))


def _list(labels: Sequence[str], separator: str) -> str:
    return separator.join(map(_quoted, labels))


def _each(labels: Sequence[str]) -> list[str]:
    return [_quoted(label) for label in labels]


def _quoted(label: str) -> str:
    if re.search('[,;"]', label):
        return '"' + label.replace('"', '""') + '"'
    return label


def _as_text(text: str) -> str:
    """For a tool that shows the HTML in a cell."""
    return text if plain(text, "html") == text else to_html(text)


def _ours(case: Case) -> Cells:
    """The tool's own key stays empty: a filled one would update whichever test has it."""
    return {"External ID": case.id, "Requirement Text": "" if issue_keys(case) else case.requirement}


def _stepwise(
    head: Cells, steps: Sequence[Step], names: Sequence[str], write: Callable[[str], str], each: Cells
) -> Iterator[Cells]:
    for at, step in enumerate(steps or [Step(action="")]):
        cells = dict(zip(names, map(write, (step.action, step.data, step.expected)), strict=True))
        yield {**(each if at else head), **cells}


def _zephyr_scale(case: Case, number: int) -> Iterator[Cells]:
    names = [f"{_SCRIPT}Step", f"{_SCRIPT}Test Data", f"{_SCRIPT}Expected Result"]
    head: Cells = {
        "Key": "",
        "Name": case.summary,
        "Status": case.status,
        "Precondition": _as_text(case.preconditions),
        "Objective": _as_text(case.description),
        "Folder": f"/{folder(case, '/')}" if case.module else "",
        "Priority": case.priority,
        "Component": "",
        "Labels": _list(case.labels, ", "),
        **dict.fromkeys(("Owner", "Estimated Time"), ""),
        "Coverage (Issues)": ", ".join(issue_keys(case)),
        **dict.fromkeys(("Coverage (Pages)", *names, "Test Script (Plain Text)", "Test Script (BDD)"), ""),
        **_ours(case),
    }
    return _stepwise(head, case.steps, names, _as_text, {})


def _zephyr_squad(case: Case, number: int) -> Iterator[Cells]:
    names = ["TestStep", "Test Data", "Test Result"]
    head: Cells = {
        "External ID": case.id,
        "Summary": case.summary,
        **dict.fromkeys(names, ""),
        "Priority": case.priority,
        "Labels": _list(jira_labels(case), ","),
        "Components": case.module,
        "Description": joined(case.description, case.preconditions, None, {}),
        "Status": case.status,
        "Requirement": case.requirement,
    }
    return _stepwise(head, case.steps, names, to_wiki, {})


def _xray(case: Case, number: int) -> Iterator[Cells]:
    if case.preconditions:
        yield {
            "Issue Id": str(number),
            "Issue type": "precondition",
            "Test Summary": one_line(case.preconditions.partition("\n")[0][:255]),
            "Description": to_wiki(case.preconditions),
            "Precondition type": "Manual",
        }
    each: Cells = {
        "Issue Id": str(number + 1 if case.preconditions else number),
        "Issue key": "",
        "Issue type": "test",
        "Test type": "Manual",
    }
    head: Cells = {
        **each,
        "Test Summary": case.summary,
        "Test Priority": case.priority,
        **dict.fromkeys(("Action", "Data", "Result"), ""),
        "Description": to_wiki(case.description),
        "Labels": _list(jira_labels(case), ";"),
        "Links": ";".join(issue_keys(case)),
        "Test Repo": folder(case, "/"),
        "Precondition": str(number) if case.preconditions else "",
        "Precondition type": "",
        "Status": case.status,
        **_ours(case),
    }
    yield from _stepwise(head, case.steps, ("Action", "Data", "Result"), to_wiki, each)


def _xray_server(case: Case, number: int) -> Iterator[Cells]:
    head: Cells = {
        "TCID": str(number),
        "Test Summary": case.summary,
        "Test Priority": case.priority,
        **dict.fromkeys(("Action", "Data", "Result"), ""),
        "Description": joined(case.description, case.preconditions, None, {}),
        "Label": _each(jira_labels(case)),
        "Test Repo Path": folder(case, "/"),
        "Requirement": issue_keys(case),
        "Status": case.status,
        **_ours(case),
    }
    return _stepwise(head, case.steps, ("Action", "Data", "Result"), to_wiki, {"TCID": str(number)})


def _jira(case: Case, number: int) -> Iterator[Cells]:
    yield {
        "Summary": case.summary,
        "Issue Type": "Test",
        "Status": case.status,
        "Priority": case.priority,
        "Components": case.module,
        "Labels": _each(jira_labels(case)),
        "Description": joined(case.description, case.preconditions, case.steps or None, {}),
        "Requirement": case.requirement,
        "External ID": case.id,
    }


def _testrail(case: Case, number: int) -> Iterator[Cells]:
    names = ["Steps (Step)", "Steps (Additional Info)", "Steps (Expected Result)"]
    head: Cells = {
        "Title": case.summary,
        "Section Hierarchy": folder(case, " > "),
        "Template": "Test Case (Steps)",
        "Priority": case.priority,
        "References": ", ".join(issue_keys(case)),
        "Preconditions": _as_text(case.preconditions),
        **dict.fromkeys(names, ""),
        "Description": _as_text(case.description),
        "Labels": _list(case.labels, ", "),
        "Status": case.status,
        **_ours(case),
    }
    return _stepwise(head, case.steps, names, _as_text, {})


def _table(case: Case, number: int) -> Iterator[Cells]:
    names = ["Action", "Test Data", "Expected Result"]
    head: Cells = {
        "External ID": case.id,
        "Module": case.module,
        "Summary": case.summary,
        "Description": case.description,
        "Preconditions": case.preconditions,
        **dict.fromkeys(names, ""),
        "Priority": case.priority,
        "Labels": _list(case.labels, ", "),
        "Status": case.status,
        "Requirement": case.requirement,
    }
    return _stepwise(head, case.steps, names, str, {})


_LAYOUTS: dict[str, Callable[[Case, int], Iterator[Cells]]] = {
    "zephyr-scale": _zephyr_scale,
    "zephyr-squad": _zephyr_squad,
    "xray": _xray,
    "xray-server": _xray_server,
    "jira": _jira,
    "testrail": _testrail,
    "table": _table,
}
