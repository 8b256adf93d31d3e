"""Which column means what, and which tool wrote it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ....policies.errors import BadInput
from ....policies.text import suggestion

# The names of each field, the surest first. One that ends in "?" counts only when the field has no other column.
_KNOWN = {
    "id": "key, issue key, test case key, test key, external id, test case id, test id, case id, tcid, id, issue id, "
    "test case no?, test no?",
    "module": "module, module name, folder, folder path, test repo, test repo path, test repository path, "
    "test repository folder, xray test repository folder, section hierarchy, sections hierarchy, section, "
    "components, component, feature?, area?, suite?, test suite?",
    "summary": "summary, test summary, test case summary, title, test case title, test title, test case name, "
    "test name, name, test case, test scenario, scenario",
    "description": "description, objective, test description, test case description, test objective, mission",
    "preconditions": "preconditions, precondition, preconds, prerequisites, prerequisite, xray preconditions, "
    "pre-conditions association with a test",
    "priority": "priority, test priority, priority name",
    "labels": "labels, label, tags, tag",
    "status": "status, status name, state",
    "requirement": "requirement, requirements, requirement id, requirement text, coverage issues, references, refs, "
    "outward issue link tests, outward issue link test, links, issue links",
    "action": "test script step by step step, steps step, action, step action, step description, test step, step",
    "data": "test script step by step test data, steps additional info, test data, step data, data?",
    "expected": "test script step by step expected result, steps expected result, expected result, expected results, "
    "step expected result, expected, expected outcome, expected output, test result?, result?",
    "steps": "steps separated, manual test steps, steps, test steps, test case steps, zephyr teststep, test script, "
    "step bean collection, test script plain text, steps to reproduce, unstructured definition, unstructured def",
    "gherkin": "test script bdd, gherkin definition, gherkin def, gherkin, cucumber scenario, bdd",
    "kind": "issue type",
    "step-number": "step no, step number, step index",
}
FIELDS = (*(name for name in _KNOWN if name != "step-number"), "metadata", "ignore")
STEP_FIELDS = ("action", "data", "expected")
_ONE_COLUMN = ("summary", "priority", "status")
_SIGNS = {
    "zephyr-scale": "testscript.*|coverageissues|objective",
    "zephyr-squad": "teststep|zephyrteststep|stepbeancollection",
    "testrail": "stepsstep|sectionhierarchy|sectiondepth|sectionid|stepsseparated|preconds|template",
    "xray": "tcid|testrepo.*|testtype|testsummary|manualteststeps|xray.*",
    "jira": "issuekey|issuetype|customfield.*",
}
_MARK = re.compile(r"redfirst(\w+)metadata")


@dataclass(frozen=True)
class Column:
    at: int
    name: str
    key: str
    field: str = "metadata"
    rank: int = 0  # among the columns of its field; -1 when the user mapped it


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """Equal for `Expected Result`, `EXPECTED_RESULT`, `expectedResult` and `Custom field (Expected Result)`."""
    name = re.sub(r"^\W*custom field \((.+)\)\s*$|^custom_(?!field)", r"\1", name.casefold())
    return re.sub(r"[\W_]", "", name.replace("#", "no")) or name.strip()


_NAMES = {
    key_of(name): (field, rank, name.endswith("?"))
    for field, names in _KNOWN.items()
    for rank, name in enumerate(names.split(", "))
}


def is_known(name: str) -> bool:
    return key_of(name) in _NAMES or bool(_MARK.fullmatch(key_of(name)))


def mapping_of(pairs: Mapping[str, str]) -> dict[str, str]:
    """The user's own mapping, by key. A field may go by any name that its column could have."""
    mapping: dict[str, str] = {}
    for name, asked in pairs.items():
        key = key_of(re.sub(r"^steps?(\[\])?\.", "", asked.strip()))
        field = key if key in FIELDS else _NAMES.get(key, ("",))[0]
        if not field:
            raise BadInput(f"`{asked}` is not a field of a case.", suggestion(asked.strip().lower(), FIELDS))
        mapping[key_of(name)] = field
    return mapping


def columns_of(names: Sequence[str], mapping: Mapping[str, str]) -> list[Column]:
    keys = [key_of(name) for name in names]
    taken = {mapping[key] for key in keys if key in mapping} - {"labels"}
    known = {key: _NAMES[key] for key in keys if key in _NAMES and key not in mapping}
    columns: list[Column] = []
    for at, (name, key) in enumerate(zip(names, keys, strict=True)):
        field, rank, weak = known.get(key, ("metadata", 0, False))
        beaten = any(other == field and better < rank for other, better, _ in known.values())
        if key in mapping:
            field, rank = mapping[key], -1
        elif field in taken or (beaten and (weak or field in _ONE_COLUMN)):
            field = "metadata"
        columns.append(Column(at, name, key, field, rank))
    return columns


def mark(tool: str) -> str:
    """The column for metadata that fits no other. It also tells the reader that the layout is exactly ours."""
    return f"Redfirst {tool.replace('-', ' ')} metadata"


def marked(columns: Iterable[Column]) -> Column | None:
    return next((column for column in columns if _MARK.fullmatch(column.key)), None)


def tool_of(columns: Sequence[Column]) -> str:
    if own := marked(columns):
        return next((tool for tool in _SIGNS if own.key.startswith(f"redfirst{key_of(tool)}")), "table")
    keys = {column.key for column in columns}
    for tool, sign in _SIGNS.items():
        if any(re.fullmatch(sign, key) for key in keys):
            return tool
    return "table"
