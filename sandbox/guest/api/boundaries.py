"""Calls that need a control, or a thing that really exists: each side of each limit, and a thing's life."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .chains import Chains, shape_of
from .checks.calls import PATH_PARAMETER, Answer, Call, as_text
from .checks.contract import Contract
from .checks.document import is_table, items, table
from .checks.operations import Operation
from .checks.schemas import bounds, is_number, leaves, types_of
from .examples import ABSENT, Examples, fields, filled, in_order, is_id, name_of, size, value_at, with_value
from .observations import Sighting, Symptom, Watch
from .scripts import SAMPLE, Code, Step, uses

_LONGEST = 20_000
_DEFERRED = re.compile(r"soft|archiv|trash|cancel|deactivat|eventual|asynchron|moderat|approv|pending", re.IGNORECASE)


class BoundarySearch:
    def __init__(
        self, chains: Chains, contract: Contract, watch: Watch, stated: Mapping[tuple[str, str], dict[str, Any]]
    ) -> None:
        self._chains = chains
        self._contract = contract
        self._watch = watch
        self._stated = stated

    def ordinary_calls(self, operation: Operation) -> None:
        steps = self._chains.to(operation)
        if self._try(steps) and operation.method != "GET":
            self._try([*steps[:-1], replace(steps[-1], name="first"), steps[-1]])
        if self._chains.answer_to(operation):
            self._stored(operation, steps)
        self._lifecycle(operation, steps)

    def limits(self, operation: Operation) -> Iterator[None]:
        """Yields after each field, so that the caller can keep time."""
        steps = self._chains.to(operation)
        if self._chains.answer_to(operation) is None:
            return
        plain = Examples(self._chains.document, {}, documented=False, full=False)
        places = fields(self._chains.document, operation)
        stated_first = sorted(places, key=lambda place: not self._stated_limits(operation, place[0]))
        for at, schema in stated_first:
            node = {**schema, **self._stated_limits(operation, at)}
            usual = value_at(steps[-1].call, at)
            if isinstance(usual, Code) or at in ("json", "form"):
                continue
            for beyond, edge, inside in _limit_values(node, plain.value(schema, at)):
                self._try(_with(steps, at, beyond))
                if edge is ABSENT:
                    continue
                answer = self._try(_with(steps, at, edge))
                if answer and inside is not ABSENT and self._contract.wrongly_refused(answer):
                    self._refused(answer, at, _with(steps, at, edge), _with(steps, at, inside))
            if usual is not ABSENT and not at.startswith("path") and not at.endswith("[]"):
                self._try(_with(steps, at, ABSENT))
            yield

    def _stated_limits(self, operation: Operation, at: str) -> dict[str, Any]:
        return self._stated.get((operation.label, at), {})

    def _refused(self, answer: Answer, at: str, steps: list[Step], control: list[Step]) -> None:
        edge = value_at(steps[-1].call, at)
        sent = leaves([answer.call.json, answer.call.query, answer.call.form], "")
        # The refusal may be of what an id names, or of two equal numbers, as when an end must follow a start.
        if is_id(name_of(at)):
            return
        if is_number(edge) and sum(as_text(value) == as_text(edge) for _, value in sent) > 1:
            return
        inside = self._try(control)
        if inside and inside.ok:
            what = f"is {edge}" if is_number(edge) else f"has a length of {len(edge)}"
            problem = f"refuses a request whose {at} {what}, which the document allows, and accepts the next value"
            symptom = Symptom("refused", f"{at} {what}", at, problem)
            self._watch.add(Sighting(symptom, answer.call, steps, control=control))

    def _stored(self, operation: Operation, steps: list[Step]) -> None:
        """Things made with no optional field, or with awkward text, which whoever reads them may not expect."""
        for change in (self._bare, _awkward):
            changed = [change(step) for step in steps]
            if changed != steps:
                self._try(changed)
        if operation.method != "GET":
            return
        makers = [x for x in self._chains.operations if x.label == f"POST {operation.path}"]
        for maker in makers:
            *earlier, made = self._chains.to(maker)
            listing = Step("answer", replace(steps[-1].call, path=made.call.path))
            for step in (made, self._bare(made), _awkward(made)):
                self._try([*earlier, replace(step, name="made"), listing])

    def _bare(self, step: Step) -> Step:
        operation = next(x for x in self._chains.operations if x.label == step.call.operation)
        least = Examples(self._chains.document, {}, documented=False, full=False).call(operation)
        if not is_table(step.call.json):
            return step
        kept = {name: value for name, value in step.call.json.items() if name in table(least.json)}
        return replace(step, call=replace(step.call, json=kept))

    def _lifecycle(self, operation: Operation, steps: list[Step]) -> None:
        """What was made can be read, and what was deleted cannot."""
        *earlier, last = steps
        maker = earlier[-1].call if earlier else Call("GET ")
        if maker.method != "POST" or not uses(last.call, earlier[-1].name):
            return
        own = [x for x in self._chains.operations if _item_of(x.path, maker.template)]
        deleting = next((x for x in own if x.method == "DELETE"), None)
        words = " ".join(x.prose for x in self._chains.operations if x in own or x.label == maker.operation)
        judged = operation in own and operation.method == "GET" and not _DEFERRED.search(words)
        if judged and self._chains.answer_to(operation) is None:
            names = self._chains.run(steps)
            made = names.get(earlier[-1].name)
            read = names.get("answer")
            if made and read and made.status == 201 and read.status == 404 and _names_it(made, read):
                problem = f"answers 404 for what {maker.operation} has just made"
                self._watch.add(Sighting(Symptom("missing", operation.label, "", problem), read.call, steps))
        if deleting is None:
            return
        path = dict(zip(PATH_PARAMETER.findall(deleting.path), in_order(last.call)))
        chain = list(earlier)
        if judged:
            chain.append(replace(last, name="before"))
        chain += [Step("deleted", Call(deleting.label, path=path)), last]
        names = self._chains.run(chain)
        answer = names.get("answer")
        if not answer:
            return
        self._watch.see(answer, chain)
        if judged and names["deleted"].status in (200, 204) and answer.ok and answer.body == names["before"].body:
            problem = f"still gives what {deleting.label} has deleted"
            self._watch.add(Sighting(Symptom("gone", operation.label, "", problem), answer.call, chain))

    def _try(self, steps: Sequence[Step]) -> Answer | None:
        answer = self._chains.run(steps).get("answer")
        if answer:
            self._watch.see(answer, steps)
        return answer


def _awkward(step: Step) -> Step:
    return replace(step, call=filled(step.call, f"{SAMPLE} \u00e9\u6f22'\"%<&"))


def _names_it(made: Answer, read: Answer) -> bool:
    """Whether the id was the right one to ask for, and not a guess among several."""
    name = PATH_PARAMETER.findall(read.call.template)[-1]
    return made.location == read.call.address or f'"{name}"' in made.text or name.lower().endswith("id")


def _item_of(path: str, collection: str) -> bool:
    return shape_of(path) == shape_of(collection) + "/{}"


def _with(steps: Sequence[Step], at: str, value: Any) -> list[Step]:
    return [*steps[:-1], replace(steps[-1], call=with_value(steps[-1].call, at, value))]


def _limit_values(node: dict[str, Any], usual: Any) -> Iterator[tuple[Any, Any, Any]]:
    """For each limit: the nearest value beyond it, the last within it, and the one before that."""
    choices = items(node.get("enum"))
    if choices:
        unlisted = max(choices) + 1 if all(map(is_number, choices)) else "unlisted"
        yield unlisted, ABSENT, ABSENT
        for choice in choices[1:8]:
            yield choice, ABSENT, ABSENT
        return
    for keyword, (limit, strict) in bounds(node).items():
        inward = 1 if keyword == "minimum" else -1
        edge = limit + inward if strict else limit
        inside = edge + inward if "integer" in types_of(node) or not strict else ABSENT
        yield edge - inward, edge, inside
    has_shape = "format" in node or "pattern" in node
    if usual == SAMPLE or (isinstance(usual, str) and not has_shape and usual.isalpha()):
        yield from _size_limits(node, "Length", "a")
    if items(usual):
        yield from _size_limits(node, "Items", items(usual)[:1])


def _size_limits(node: dict[str, Any], ending: str, unit: Any) -> Iterator[tuple[Any, Any, Any]]:
    """`unit` is a text or a list of length one, which is repeated."""
    for keyword, inward in ((f"min{ending}", 1), (f"max{ending}", -1)):
        edge = size(node, keyword, 0)
        if not 0 < edge < _LONGEST:
            continue
        surely_valid = edge + inward > 0 and not node.get("uniqueItems")
        inside = unit * (edge + inward) if surely_valid else ABSENT
        yield unit * (edge - inward), unit * edge, inside
