"""Finds the calls that must come before an operation can succeed: a note is made, and then it is read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .checks.calls import PATH_PARAMETER, Answer, Call
from .checks.document import Document, is_list, items, table
from .checks.operations import Operation
from .checks.schemas import leaves
from .examples import ABSENT, Examples, in_order, is_id, name_of, value_at, with_value
from .scripts import Code, Step, called, literal, signing_in, variable
from .trials import Trials

_MAX_DEPTH = 3
_ID_SUFFIX = re.compile(r"[_-]?(?i:id|pk|uuid|slug|key)s?$")
WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")  # in snake_case and in camelCase
LAST_IN_LOCATION = '.location.rstrip("/").rpartition("/")[2]'


class Chains:
    def __init__(
        self,
        trials: Trials,
        document: Document,
        operations: Sequence[Operation],
        given: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """`given` has example values, by operation and place."""
        self.document = document
        self.operations = operations
        self._trials = trials
        self._given = given or {}
        self.user = next(iter(trials.users), None)
        self._found: dict[str, tuple[list[Step], Answer | None]] = {}

    def to(self, operation: Operation) -> list[Step]:
        """Steps that end in the operation, whose own is named `answer`. If none succeeds, the likeliest."""
        return self._reach(operation, 0)[0]

    def answer_to(self, operation: Operation) -> Answer | None:
        """None if no call succeeded."""
        return self._reach(operation, 0)[1]

    def lines(self, steps: Sequence[Step]) -> list[str]:
        lines: list[str] = []
        for step in steps:
            lines += called(variable(self.user), step.call, f"{step.name} = ")
        return lines

    def run(self, steps: Sequence[Step]) -> dict[str, Any]:
        return self._trials.run([signing_in(self.user), *self.lines(steps)]).names

    def _reach(self, operation: Operation, depth: int) -> tuple[list[Step], Answer | None]:
        if operation.label not in self._found:
            self._found[operation.label] = ([], None)  # an operation that needs itself finds nothing
            self._found[operation.label] = self._search(operation, depth)
        return self._found[operation.label]

    def _search(self, operation: Operation, depth: int) -> tuple[list[Step], Answer | None]:
        tried: list[list[Step]] = []
        given = self._given.get(operation.label, {})
        for documented, full in ((False, True), (False, False), (True, False), (True, True)):
            call = Examples(self.document, given, documented=documented, full=full).call(operation)
            candidates = [self._bound(operation, call, depth)]
            if documented:
                candidates.append([Step("answer", call)])
            for steps in candidates:
                if steps in tried:
                    continue
                tried.append(steps)
                answer = self.run(steps).get("answer")
                if answer and answer.status < 400:
                    return steps, answer
        return tried[0], None

    def _bound(self, operation: Operation, call: Call, depth: int) -> list[Step]:
        """With the ids of things that exist."""
        if depth >= _MAX_DEPTH:
            return [Step("answer", call)]
        steps: list[Step] = []
        parameters = PATH_PARAMETER.findall(operation.path)
        places = [f"path.{name}" for name in reversed(parameters)]
        values = (*leaves(call.json, "json"), *leaves(call.query, "query"), *leaves(call.form, "form"))
        places += [at for at, value in values if is_id(name_of(at)) and isinstance(value, (str, int))]
        for at in places:
            if isinstance(value_at(call, at), Code):
                continue
            for source in self._sources(operation, at):
                earlier, answer = self._reach(source, depth + 1)
                access = access_to(answer, name_of(at)) if answer else None
                if access is None:
                    continue
                verb = "listed" if source.method == "GET" else "made"
                name = f"{verb}_{thing_of(source.path)}"
                last = earlier[-1].call
                known = {step.name for step in steps}
                steps += [step for step in (*earlier[:-1], Step(name, last)) if step.name not in known]
                call = with_value(call, at, Code(name + access))
                for outer, value in zip(parameters, in_order(last)):
                    if at.startswith("path") and f"path.{outer}" != at:
                        call = with_value(call, f"path.{outer}", value)
                break
        return [*steps, Step("answer", call)]

    def _sources(self, operation: Operation, at: str) -> Iterator[Operation]:
        """What makes or lists the things that this place names."""
        name = name_of(at)
        nouns = {singular(_ID_SUFFIX.sub("", name).lower())}
        above = None
        if at.startswith("path"):
            above = operation.path.partition(f"{{{name}}}")[0].rstrip("/")
            nouns.add(thing_of(above))
        for method in ("POST", "GET"):
            others = [x for x in self.operations if x.method == method and x is not operation and x.path[-1] != "}"]
            if above is not None:
                yield from (x for x in others if shape_of(x.path) == shape_of(above))
            yield from (x for x in others if thing_of(x.path) in nouns)


def access_to(answer: Answer, name: str) -> str | None:
    """The end of an expression that takes this id from the answer."""
    found = dict(ids_in(answer, name))
    stem = WORD_BREAK.split(name)[-1].lower()
    for wanted in (name, stem, "id", "uuid", "slug", "key", "_id"):
        for access in found:
            if access.endswith(f"[{literal(wanted)}]"):
                return access
    if answer.location and answer.call.method == "POST" and answer.status == 201:
        return LAST_IN_LOCATION
    if answer.call.method == "GET":
        listed = items(json_of(answer))
        if listed and isinstance(listed[0], (str, int)):
            return ".json()[0]"
    if value_at(answer.call, f"json.{name}") is not ABSENT:
        return f".call.json[{literal(name)}]"
    return next(iter(found), None)


def ids_in(answer: Answer, also: str = "") -> Iterator[tuple[str, Any]]:
    """The shallowest first."""
    level: list[tuple[str, Any]] = [(".json()", json_of(answer))]
    for _ in range(3):
        below: list[tuple[str, Any]] = []
        for access, node in level:
            if is_list(node) and node:
                below.append((f"{access}[0]", node[0]))
            for key, value in table(node).items():
                if isinstance(value, (str, int)) and not isinstance(value, bool) and (is_id(key) or key == also):
                    yield f"{access}[{literal(key)}]", value
                below.append((f"{access}[{literal(key)}]", value))
        level = below


def json_of(answer: Answer) -> Any:
    try:
        return answer.json()
    except (ValueError, RecursionError):
        return None


def shape_of(path: str) -> str:
    return re.sub(r"\{[^{}]*\}", "{}", path).rstrip("/")


def thing_of(path: str) -> str:
    segments = re.sub(r"\{.*?\}", "", path).lower().split("/")
    words = [segment for segment in segments if segment not in ("", "new", "create", "add")]
    if not words:
        return "item"
    return singular(re.sub(r"[^a-z0-9]+", "_", words[-1]))


def singular(word: str) -> str:
    if word.endswith("ies"):
        return re.sub("(?<=.)ies$", "y", word)
    return re.sub("(?<=[^s])s$|(?<=ss)es$", "", word)
