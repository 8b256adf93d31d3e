"""Jira has no field for steps or preconditions, so they stand under headings in the description."""

import re
from collections.abc import Mapping, Sequence

from ..schema import Step
from . import steps as reading
from .columns import STEP_FIELDS, columns_of
from .markup import plain
from .wiki import BREAK, to_wiki

_STEPS = "h3. Steps\n||No||Action||Data||Expected Result||"
_DETAILS = "h3. Details\n||Field||Value||"
_OURS = re.compile(
    r"(?P<description>.*?)"
    r"(?:(?:\A|\n\n)h3\. Preconditions\n(?P<preconditions>.*?))?"
    rf"(?:(?:\A|\n\n){re.escape(_STEPS)}(?P<steps>(?:\n\|[^\n]*)*+))?"
    rf"(?:(?:\A|\n\n){re.escape(_DETAILS)}(?P<details>(?:\n\|[^\n]*)*+))?",
    re.DOTALL,
)
_HEADING = re.compile(
    r"[#*\s]*(?:(?P<preconditions>pre-?conditions?|pre-?requisites?)|(?P<action>(?:test )?steps(?: to \w+)?)"
    r"|(?P<data>test data)|(?P<expected>expected(?: results?| outcome| behaviou?r)?)"
    r"|(?P<description>description|objective)|(?P<other>actual(?: results?)?|notes?|post-?conditions?|environment))"
    r"\**(?::\**\s*|\s*$)",
    re.IGNORECASE,
)
Parts = tuple[dict[str, str], list[Step]]


def joined(description: str, preconditions: str, steps: Sequence[Step] | None, details: Mapping[str, str]) -> str:
    parts = [to_wiki(description), f"h3. Preconditions\n{to_wiki(preconditions)}" if preconditions else ""]
    if steps is not None:
        rows = (_row(str(n), step.action, step.data, step.expected) for n, step in enumerate(steps, start=1))
        parts.append("\n".join((_STEPS, *rows)))
    if told := [_row(name, value) for name, value in details.items() if value]:
        parts.append("\n".join((_DETAILS, *told)))
    return "\n\n".join(filter(None, parts))


def _row(*cells: str) -> str:
    return "|" + "|".join(to_wiki(cell, in_table=True) or " " for cell in cells) + "|"


def parted(markup: str, *, ours: bool) -> Parts | None:
    """The inverse of `joined`, or None for a description that someone else laid out."""
    found = _OURS.fullmatch(markup) if ours or _STEPS in markup or _DETAILS in markup else None
    if not found or not (ours or found["steps"] is not None or found["details"]):
        return None
    steps = _cells(found["steps"] or "")
    details = _cells(found["details"] or "")
    if any(len(row) != 4 for row in steps) or any(len(row) != 2 for row in details):
        return None
    texts = {name: plain(found[name] or "", "wiki") for name in ("description", "preconditions")}
    told = {row[0].lower(): row[1] for row in details}
    return told | texts, [Step(action=row[1], data=row[2], expected=row[3]) for row in steps]


def _cells(rows: str) -> list[list[str]]:
    table: list[list[str]] = []
    for row in filter(None, rows.split("\n")):
        cells = re.split(r"(?<!\\)\|", row)[1:-1]
        table.append([plain(cell.replace(BREAK, "\n"), "wiki") for cell in cells])
    return table


def headed(text: str) -> Parts | None:
    """Plain text in which a person has written headings such as `Steps:`, or None if it has none."""
    under: dict[str, list[str]] = {name: [] for name in ("description", "preconditions", *STEP_FIELDS)}
    part = "description"
    for line in text.split("\n"):
        heading = _HEADING.match(line)
        name = heading.lastgroup if heading else None
        if heading and name in under:
            part = name
            line = line[heading.end() :]
        elif heading:
            part = "description"
        elif line.startswith("|") and len(_step_columns(line)) > 1:
            part = "action"
        under[part].append(line)
    texts = {name: "\n".join(lines).strip() for name, lines in under.items()}
    if reading.is_interleaved(script := _script(text)) and len(under["expected"]) > 1:
        steps = reading.interleaved(script, "")
    else:
        steps = _tabled(texts["action"]) if not (texts["data"] or texts["expected"]) else []
    if not any(texts[name] for name in ("preconditions", *STEP_FIELDS)):
        return None
    kept = {name: texts[name] for name in ("description", "preconditions")}
    return kept, steps or reading.listed(texts["action"], texts["data"], texts["expected"])


def _script(text: str) -> str:
    """What stands under `Steps`, if it is numbered steps that each have their own `Expected result:`."""
    found = re.search(r"(?is)^(?:test )?steps:?\s*\n(1\..*)|\n(?:test )?steps:?\s*\n(1\..*)", text)
    script = (found[1] or found[2]) if found else ""
    headings = [_HEADING.match(line) for line in script.split("\n")]
    kinds = [heading.lastgroup for heading in headings if heading]
    return script if kinds.count("expected") > 1 and set(kinds) <= {"expected", "data"} else ""


def _split(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().removeprefix("|").removesuffix("|").split("|")]


def _step_columns(header: str) -> dict[str, int]:
    columns = sorted(columns_of(_split(header), {}), key=lambda column: -column.rank)
    return {column.field: column.at for column in columns if column.field in STEP_FIELDS}


def _tabled(text: str) -> list[Step]:
    lines = [line for line in text.split("\n") if not line.startswith("| ---")]
    if not lines:
        return []
    header, *rows = lines
    places = _step_columns(header)
    cells = [_split(row) for row in rows]
    others = [name for at, name in enumerate(_split(header)) if at not in places.values()]
    if "action" not in places or len(others) > 1 or any(len(row) != len(_split(header)) for row in cells):
        return []
    steps: list[Step] = []
    for row in cells:
        rest = [cell for at, cell in enumerate(row) if at not in places.values()]
        if not all(cell.rstrip(".").isdigit() for cell in rest):
            return []  # a step has no place for that column
        steps.append(Step(**{name: row[at] for name, at in places.items()}))
    return steps
