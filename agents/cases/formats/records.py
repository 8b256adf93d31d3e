"""One case as a file holds it, whatever the container, and its way into the schema."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...jira.values import items, table, words
from ..normalize import keys_in, normal, tidy
from ..schema import Case, Step
from . import sections, steps
from .columns import STEP_FIELDS, Column, marked
from .markup import Markup, link_targets, text_of

# A folder's name may hold its tool's separator, so exports write a character that looks the same.
LOOKALIKES = {"/": "\u2215", ">": "\uff1e"}
_LABEL = re.compile(r'\s*"((?:[^"]|"")+)"\s*(?=[,;\n]|$)|([^,;\n]+)')
_WHOLLY_IN_MARKUP = re.compile(r"([*_]).+\1|\{.+\}|\[.+\|.+\]|h[1-6]\. .+", re.DOTALL)
_STANDARD_VALUE = re.compile(
    r"(high|low)(est)?|medium|normal|critical|blocker|major|minor|trivial"
    r"|draft|approved|deprecated|to do|in progress|done",
    re.IGNORECASE,
)
_LAYOUT = ("issueid", "tcid", "testtype", "issuetype", "template", "preconditiontype", "project")


@dataclass
class Record:
    place: str
    columns: list[Column]
    rows: list[list[Any]]
    tool: str
    markup: Markup
    tabular: bool = False  # every value is a cell, so lists are joined, and even a name may hold markup
    packed: bool = True  # a cell may hold several steps, since the table has no row for each
    fault: tuple[str, str] | None = None  # why it is dropped, in short and in full
    preconditions: str | None = None  # when they stand in rows of their own
    ours: bool = field(init=False)

    def __post_init__(self) -> None:
        self.ours = marked(self.columns) is not None

    def values(self, column: Column) -> list[Any]:
        return [row[column.at] for row in self.rows if row[column.at] not in (None, "", [], {})]

    def filled(self, name: str) -> list[Column]:
        """The field's columns that hold something here, the surest first."""
        return [column for column in self._filled if column.field == name]

    @cached_property
    def _filled(self) -> list[Column]:
        columns = (column for column in self.columns if column.field != "metadata" and self.values(column))
        return sorted(columns, key=lambda column: column.rank)

    def first(self, name: str) -> str:
        return next((text_of(self.values(column)[0]) for column in self.filled(name)), "")


class Builder:
    """Takes each field from its columns; what is left over is metadata."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._used: set[Column] = set()
        self._more: dict[str, Any] = {}
        self._rich: list[Any] = []
        literal = record.ours or record.markup == "none" or not (record.tabular or record.tool == "table")
        self._names: Markup
        if literal:
            self._names = "none"
        elif record.markup == "html":
            self._names = "html"
        else:
            self._names = "auto"

    def case(self) -> Case:
        """Its summary is empty if the record has none."""
        record = self._record
        texts = {
            "id": self._name("id"),
            "module": self._module(),
            **{name: self._name(name) for name in ("summary", "priority", "status")},
            **{name: self._text(name) for name in ("description", "preconditions")},
            "requirement": self._requirement(),
        }
        if record.preconditions is not None:
            texts["preconditions"] = record.preconditions
        given, found = self._steps()
        texts["preconditions"] = "\n".join(filter(None, (texts["preconditions"], given)))
        told, more = self._sections(texts["description"])
        texts |= {name: told[name] for name in texts if name in told and (name == "description" or not texts[name])}
        if told.get("preconditions") and told["preconditions"] != texts["preconditions"]:
            texts["preconditions"] += f"\n{told['preconditions']}"
        labels = tuple(self._labels())
        parts = {**texts, "steps": (*found, *more), "labels": labels}
        case = normal(Case(summary="?").model_copy(update=parts))
        return case.model_copy(update={"metadata": self._metadata(case, ours=record.ours or "id" in told)})

    @property
    def had_markup(self) -> bool:
        return any(text_of(value, self._record.markup) != tidy(value) for value in self._rich if words(value))

    def _short(self, value: Any) -> str:
        """Tools show a name as it was typed, so `*` is markup only around the whole of it."""
        if self._names == "none":
            return text_of(value, "none")
        is_wiki = self._names == "auto" and _WHOLLY_IN_MARKUP.fullmatch(words(value))
        return text_of(value, "auto" if is_wiki else "html")

    def _name(self, name: str) -> str:
        for column in self._record.filled(name):
            values = self._record.values(column)
            if (text := self._short(values[0])) and not (self._record.ours and column.key in _LAYOUT):
                if all(value == values[0] for value in values):
                    self._used.add(column)
                typed = self._names != "none" and name in ("priority", "status") and _STANDARD_VALUE.fullmatch(text)
                return text.title() if typed else text
        return ""

    def _text(self, name: str) -> str:
        texts: list[str] = []
        for column in self._record.filled(name):
            plain = [self._plain(value) for value in self._record.values(column)]
            if found := [text for text in plain if text]:
                self._used.add(column)
                texts += found
        return "\n".join(dict.fromkeys(texts))

    def _plain(self, value: Any) -> str:
        self._rich.append(value)
        return text_of(value, self._record.markup)

    def _module(self) -> str:
        for column in self._record.filled("module"):
            values = self._record.values(column)
            names = [self._short(value) for value in items(values[0]) or values[:1]]
            if column.key.startswith("component") and self._record.tabular and not self._record.ours:
                names = re.split(r"[;,]", names[0])
            if not names[0]:
                continue
            twins = [other for other in self._record.filled("module") if other.key == column.key]
            if len(names) == len(twins) == 1 and all(value == values[0] for value in values):
                self._used.add(column)
            if "section" in column.key:
                sign = ">"
            elif re.search("folder|repo", column.key):
                sign = "/"
            else:
                return names[0]
            parts = (part.strip().replace(LOOKALIKES[sign], sign) for part in names[0].split(sign))
            return " / ".join(filter(None, parts))
        return ""

    def _requirement(self) -> str:
        found: list[str] = []
        for column in self._record.filled("requirement"):
            texts: list[str] = []
            for value in self._record.values(column):
                for item in items(value) or [value]:
                    if text := text_of(item):
                        texts.append(text)
            if texts and (column.rank < 0 or not column.key.endswith("links") or all(map(keys_in, texts))):
                self._used.add(column)
                found += texts
        return ", ".join(dict.fromkeys(found))

    def _labels(self) -> list[str]:
        labels: list[str] = []
        for column in self._record.filled("labels"):
            self._used.add(column)
            for value in self._record.values(column):
                if isinstance(value, list):
                    labels += map(text_of, items(value))
                else:
                    found = _LABEL.findall(self._short(value))
                    labels += (quoted.replace('""', '"') or bare for quoted, bare in found)
        return labels

    def _steps(self) -> tuple[str, list[Step]]:
        """The preconditions that the script states, and the steps."""
        record = self._record
        for column in record.filled("steps"):
            if read := steps.structured(_embedded(record.values(column)[0]), record.markup):
                self._used.add(column)
                self._rich += record.values(column)
                if read[1]:
                    self._more[column.name] = read[1]
                return "", read[0]
        actions, data, expected = (self._cells(name) for name in STEP_FIELDS)
        script = self._cells("steps", claim=not any(actions))
        if record.packed and steps.is_interleaved(script[0]) and (any(actions) or not any(expected)):
            self._used.add(record.filled("steps")[0])
            found = steps.interleaved(script[0], actions[0])
            for name, cells in (("data", data), ("expected", expected)):
                if any(cells) and not any(getattr(step, name) for step in found):
                    self._used.discard(record.filled(name)[0])
            return "", found
        if not any(actions) and not any(script) and (written := record.filled("gherkin")):
            self._used.add(written[0])
            given, found = steps.from_gherkin(text_of(record.values(written[0])))
            return given, [*found, Step(action="", data=data[0], expected=expected[0])]
        by_line = any(actions) and record.filled("action")[0].key == "stepsstep"
        if not any(actions) and len(record.rows) == 1 and record.filled("steps"):  # as a Zephyr plain script is
            packed = record.packed or "plaintext" in record.filled("steps")[0].key
        else:
            packed = record.packed and by_line
        if not any(actions):
            actions = script
        if packed:
            return "", steps.listed(actions[0], data[0], expected[0], by_line=by_line)
        return "", [Step(action=a, data=d, expected=e) for a, d, e in zip(actions, data, expected, strict=True)]

    def _cells(self, name: str, *, claim: bool = True) -> list[str]:
        """A text for each row, from the field's surest column, or from all those that the user mapped."""
        filled = self._record.filled(name)
        columns = [column for column in filled if column.rank < 0] or filled[:1]
        cells: list[str] = []
        for row in self._record.rows:
            texts = [self._plain(row[column.at]) for column in columns]
            cells.append("\n".join(filter(None, texts)))
        if claim and any(cells):
            self._used.update(columns)
        return cells

    def _sections(self, description: str) -> sections.Parts:
        record = self._record
        columns = record.filled("description")
        if record.markup == "wiki" and len(columns) == 1:
            written = tidy(words(record.values(columns[0])[0]))
            if parts := sections.parted(written, ours=record.ours):
                return parts
        if record.ours or record.markup == "none" or any(c.field in ("action", "steps") for c in record.columns):
            return {}, []
        return sections.headed(description) or ({}, [])

    def _metadata(self, case: Case, *, ours: bool) -> dict[str, Any]:
        record = self._record
        own = marked(record.columns)
        kept: dict[str, list[Any]] = {}
        for column in record.columns:
            values = record.values(column)
            if not values or column in self._used or column.field in ("ignore", "step-number"):
                continue
            if column is own or (column.key == "metadata" and not record.tabular):
                with suppress(ValueError, RecursionError):
                    inner = json.loads(values[0]) if column is own else values[0]
                    if isinstance(inner, dict):
                        self._more |= table(inner)
                        continue
            if not (ours and column.key in _LAYOUT):
                same = record.rows[0][column.at] == values[0] and all(value == values[0] for value in values)
                kept.setdefault(column.name, []).append(values[0] if same else [row[column.at] for row in record.rows])
        text = case.text
        targets = [target for target in link_targets(self._rich) if target not in text]
        metadata: dict[str, Any] = {}
        for name, values in kept.items():
            metadata[name] = values[0] if len(values) == 1 else values
        if targets and not ours:
            metadata["link_targets"] = list(dict.fromkeys(targets))
        return metadata | self._more


def _embedded(value: Any) -> Any:
    """Jira's CSV export of an Xray test holds the steps as JSON in a cell."""
    if re.match(r"\[\s*\{|\{\s*\"", words(value)):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
