"""Finds the calls that must come before an operation can succeed: a note is made, and then it is read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .checks.calls import Answer, Call
from .checks.document import Document, is_list, items, table
from .checks.operations import Operation
from .checks.schemas import leaves
from .examples import GONE, Examples, got, in_order, is_id, name_of, put
from .scripts import Code, Step, called, literal, signing_in, variable
from .trials import Trials

_DEEPEST = 3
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
        self.document, self.operations, self._trials, self._given = document, operations, trials, given or {}
        self.user = next(iter(trials.users), None)
        self._found: dict[str, tuple[list[Step], Answer | None]] = {}

    def to(self, operation: Operation) -> list[Step]:
        """Steps that end in the operation, whose own is named `answer`. If none succeeds, the likeliest."""
        return self._reach(operation, 0)[0]

    def answer_to(self, operation: Operation) -> Answer | None:
        """None if no call succeeded."""
        return self._reach(operation, 0)[1]

    def lines(self, steps: Sequence[Step]) -> list[str]:
        return [line for step in steps for line in called(variable(self.user), step.call, f"{step.name} = ")]

    def run(self, steps: Sequence[Step]) -> dict[str, Any]:
        return self._trials.run([signing_in(self.user), *self.lines(steps)]).names

    def _reach(self, operation: Operation, depth: int) -> tuple[list[Step], Answer | None]:
        if operation.label not in self._found:
            self._found[operation.label] = ([], None)  # an operation that needs itself finds nothing
            tried: list[list[Step]] = []
            given = self._given.get(operation.label, {})
            for documented, full in ((False, True), (False, False), (True, False), (True, True)):
                call = Examples(self.document, given, documented=documented, full=full).call(operation)
                for steps in (self._bound(operation, call, depth), [Step("answer", call)])[: 1 + documented]:
                    if steps not in tried:
                        tried.append(steps)
                        answer = self.run(steps).get("answer")
                        if answer and answer.status < 400:
                            self._found[operation.label] = (steps, answer)
                            return steps, answer
            self._found[operation.label] = (tried[0], None)
        return self._found[operation.label]

    def _bound(self, operation: Operation, call: Call, depth: int) -> list[Step]:
        """With the ids of things that exist."""
        steps: list[Step] = []
        places = [f"path.{name}" for name in reversed(re.findall(r"\{([^{}]+)\}", operation.path))]
        values = (*leaves(call.json, "json"), *leaves(call.query, "query"), *leaves(call.form, "form"))
        places += [at for at, value in values if is_id(name_of(at)) and isinstance(value, (str, int))]
        for at in places if depth < _DEEPEST else ():
            for source in self._sources(operation, at) if not isinstance(got(call, at), Code) else ():
                earlier, answer = self._reach(source, depth + 1)
                access = answer and access_to(answer, name_of(at))
                if not answer or access is None:
                    continue
                name = f"{'listed' if source.method == 'GET' else 'made'}_{thing_of(source.path)}"
                last = earlier[-1].call
                known = {step.name for step in steps}
                steps += [step for step in (*earlier[:-1], Step(name, last)) if step.name not in known]
                call = put(call, at, Code(name + access))
                for outer, value in zip(re.findall(r"\{([^{}]+)\}", operation.path), in_order(last)):
                    call = put(call, f"path.{outer}", value) if at.startswith("path") and outer != at[5:] else call
                break
        return [*steps, Step("answer", call)]

    def _sources(self, operation: Operation, at: str) -> Iterator[Operation]:
        """What makes or lists the things that this place names."""
        name = name_of(at)
        above = operation.path.partition(f"{{{name}}}")[0].rstrip("/") if at.startswith("path") else None
        noun = singular(re.sub(r"[_-]?(?i:id|pk|uuid|slug|key)s?$", "", name).lower())
        nouns = {noun} if above is None else {noun, thing_of(above)}
        for method in ("POST", "GET"):
            others = [x for x in self.operations if x.method == method and x is not operation and x.path[-1] != "}"]
            yield from (x for x in others if above is not None and shape_of(x.path) == shape_of(above))
            yield from (x for x in others if thing_of(x.path) in nouns)


def access_to(answer: Answer, name: str) -> str | None:
    """The end of an expression that takes this id from the answer."""
    found = dict(ids_in(answer, name))
    stem = re.split(r"_|(?<=[a-z])(?=[A-Z])", name)[-1].lower()
    for wanted in (name, stem, "id", "uuid", "slug", "key", "_id"):
        if access := next((x for x in found if x.endswith(f"[{literal(wanted)}]")), None):
            return access
    if answer.location and answer.call.method == "POST" and answer.status == 201:
        return LAST_IN_LOCATION
    if answer.call.method == "GET" and isinstance(next(iter(items(json_of(answer))), None), (str, int)):
        return ".json()[0]"
    sent = got(answer.call, f"json.{name}")
    return next(iter(found), None) if sent is GONE else f".call.json[{literal(name)}]"


def ids_in(answer: Answer, also: str = "") -> Iterator[tuple[str, Any]]:
    """The shallowest first."""
    level: list[tuple[str, Any]] = [(".json()", json_of(answer))]
    for _ in range(3):
        below: list[tuple[str, Any]] = []
        for access, node in level:
            below += [(f"{access}[0]", node[0])] if is_list(node) and node else []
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
    words = [x for x in re.sub(r"\{.*?\}", "", path).lower().split("/") if x and x not in ("new", "create", "add")]
    return singular(re.sub(r"[^a-z0-9]+", "_", words[-1])) if words else "item"


def singular(word: str) -> str:
    return re.sub("(?<=.)ies$", "y", word) if word.endswith("ies") else re.sub("(?<=[^s])s$|(?<=ss)es$", "", word)
