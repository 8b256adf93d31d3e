"""Reads Gherkin with the official parser, which also applies backgrounds, rules and outlines."""

import re
from collections import Counter
from typing import Any

from ....policies.errors import BadInput
from .scenario import Role, Scenario, Step

_ROLES: dict[str, Role] = {"Context": "given", "Outcome": "expectation"}
_FENCED = re.compile(r"^ {0,3}(`{3,}|~{3,})[\w-]*[ \t]*\n(.*?)^ {0,3}\1[ \t]*$", re.MULTILINE | re.DOTALL)
_START = re.compile(
    r"^[ \t]*(# *language:|@\S+[^\n]*\n(?=\s*(?:@|Feature:|Scenario))|Feature:|Background:|Scenario"
    r"(?: Outline| Template)?:)",
    re.MULTILINE,
)
_STEP = re.compile(r"^[ \t]*(Given|When|Then) ", re.MULTILINE)


def from_gherkin(text: str) -> list[Scenario] | None:
    """None if it is not Gherkin. It may stand in a Markdown fence, or after a request, and may lack `Feature:`."""
    fenced = [found[2] for found in _FENCED.finditer(text) if _START.search(found[2]) or _STEP.search(found[2])]
    if fenced:
        return [scenario for block in fenced for scenario in from_gherkin(block) or ()]
    start = _START.search(text)
    if start and (_STEP.search(text) or "language:" in start[0] or re.search(r"(?m)^\s*Feature:", text)):
        source = text[start.start() :]
        whole = re.search(r"(?m)^\s*(Feature:|# *language:)", source)
        before = text.count("\n", 0, start.start())
        return _parse(source, before) if whole else _parse(f"Feature:\n{source}", before - 1)
    lines = [line for line in text.split("\n") if line.strip()]
    if _STEP.match(text) and all(re.match(r"\s*((Given|When|Then|And|But) |\|)", line) for line in lines):
        title = lines[-1].strip().partition(" ")[2]
        return [Scenario(title, each.steps) for each in _parse(f"Feature:\nScenario:\n{text}", -2)]
    return None


def _parse(source: str, lines_before: int) -> list[Scenario]:
    from gherkin.errors import ParserError
    from gherkin.parser import Parser
    from gherkin.pickles.compiler import Compiler

    try:
        document: Any = {**Parser().parse(source), "uri": ""}
    except ParserError as error:
        found = re.search(r"\((\d+):\d+\): (.*?)(?:, got '(.*)')?$", str(error), re.MULTILINE)
        line = f"line {int(found[1]) + lines_before}: {found[3] or found[2]}" if found else str(error)
        remedy = "Start each step with Given, When, Then, And or But, and give every row of a table the same cells."
        raise BadInput(f"The Gherkin cannot be read at {line[:200]}.", remedy) from None
    pickles: list[Any] = Compiler().compile(document)
    uses = Counter(pickle["name"] for pickle in pickles)
    seen = Counter[str]()
    scenarios: list[Scenario] = []
    for pickle in pickles:
        name = pickle["name"]
        seen[name] += 1
        title = f"{name} ({seen[name]})" if uses[name] > 1 else name
        scenarios.append(Scenario(title or "Scenario", tuple(map(_step, pickle["steps"]))))
    return scenarios


def _step(step: Any) -> Step:
    argument = step.get("argument", {})
    rows = argument.get("dataTable", {}).get("rows", ())
    return Step(
        step["text"],
        _ROLES.get(step.get("type", ""), "action"),
        argument.get("docString", {}).get("content", ""),
        tuple(_cells(row) for row in rows),
    )


def _cells(row: Any) -> tuple[str, ...]:
    return tuple(cell["value"] for cell in row["cells"])
