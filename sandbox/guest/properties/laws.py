"""Guesses at what holds of one function, from the kinds of its arguments and results. Most will be wrong."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Iterator, Mapping

from .domains import LIMIT_NAME, Domain
from .promises import is_lossy, partners, quoted, said
from .subjects import Subject, Subjects, snake
from .trials import Law

NUMBERS = ("int", "float")
_SIZED = ("str", "bytes", "list", "tuple")
_TYPES = ("int", "float", "str", "bytes", "bool", "list", "dict", "tuple", "set", "NoneType")
_NUMBER = r"(-?\d+(?:\.\d+)?)(?![\d%*^])"
_BOUND_NAME = re.compile(r"lo(w|wer)?|hi(gh)?|upper|(min|max)(imum|_?val(ue)?)?")


class Guesses:
    """`result` is the kind of what the subject returns: "object" if it is of the first argument's class."""

    def __init__(
        self, subject: Subject, given: Mapping[str, Domain], options: Mapping[str, Domain], result: str
    ) -> None:
        self.subject = subject
        self.result = result
        self._given = given
        self._options = options
        self.first = subject.names[0]
        self.kind = given[self.first].kind

    def call(self, *values: str) -> str:
        return self.subject.call(*values, options=tuple(self._options))

    def law(self, name: str, *body: str, promise: str = "", **more: Any) -> Law:
        label = self.subject.api.label
        given = {**self._given, **self._options}
        if self._options:  # an option may be there to turn it off
            promise = ""
        law = Law(f"{snake(label)}_{name}", given, body, [label], self.call(), promise=promise)
        return replace(law, **more)

    def of_result(self, name: str, check: str, **more: Any) -> Law:
        return self.law(name, f"result = {self.call()}", f"assert {check}", **more)

    def says(self, pattern: str, *, of_result: bool = True) -> str:
        return quoted(said(self.subject.doc, pattern, of_result=of_result))

    def same(self, left: str, right: str, kind: str = "") -> str:
        kind = kind or self.result
        if kind in NUMBERS and "float" in (kind, self.kind):
            return f'assert __("math:isclose")({left}, {right}, abs_tol=1e-9)'
        return f"assert {left} == {right}"

    def all(self) -> Iterator[Law]:
        for family in (self._repeats, self._order, self._contents, self._length_limits, self._bounds, self._type):
            yield from family()

    def _repeats(self) -> Iterator[Law]:
        if self.result == self.kind or {self.result, self.kind} <= {*NUMBERS}:
            x = self.first
            more: dict[str, Any] = {"telling": f"once != {self.first}", "rank": 2}
            once = f"once = {self.call()}"
            promise = self.says(r"\bidempotent\b", of_result=False)
            yield self.law("is_idempotent", once, self.same(self.call("once"), "once"), promise=promise, **more)
            promise = self.says(r"its own inverse", of_result=False)
            yield self.law("undoes_itself", once, self.same(self.call("once"), x), promise=promise, **more)

    def _order(self) -> Iterator[Law]:
        names = self.subject.names
        given = {**self._given, **self._options}
        x = self.first
        if self.kind in NUMBERS and self.result in NUMBERS and not {"a", "b", "low", "high"} & {*names[1:]}:
            both = {"a": given[x], "b": given[x], **{name: each for name, each in given.items() if name != x}}
            for name, sign, words in (("never_falls", "<=", "increasing"), ("never_rises", ">=", "decreasing")):
                low, high = self.call("low"), self.call("high")
                body = ("low, high = sorted([a, b])", f"assert {low} {sign} {high}")
                promise = self.says(rf"\bmonotonic(ally)? {words}", of_result=False) if len(names) == 1 else ""
                more: dict[str, Any] = {
                    "given": both,
                    "premise": f"{self.call('a')}, {self.call('b')}",
                    "telling": f"{low} != {high}",
                }
                yield self.law(f"{name}_as_{x}_grows", *body, promise=promise, rank=2, **more)
        if len(names) > 1 and given[names[1]].kind == self.kind and self.result != "NoneType":
            a, b = names[:2]
            there, back = self.call(a, b), self.call(b, a)
            more = {"telling": f"{a} != {b} and {there} not in (None, False, 0, '')", "rank": 2}
            promise = self.says(r"\b(commutative|is symmetric)\b", of_result=False)
            yield self.law("is_symmetric", self.same(there, back), promise=promise, **more)
            if self.result in NUMBERS:
                yield self.law("is_antisymmetric", self.same(there, f"-{back}"), **more)
        if self.kind == "list" and self.result != "NoneType":
            promise = self.says(
                r"(regardless|independent) of (the |their )?order|order (\w+ ){0,3}does not matter", of_result=False
            )
            body = (f"backwards = {x}[::-1]", self.same(self.call(), self.call("backwards")))
            yield self.law("ignores_order", *body, telling=f"{x} != {x}[::-1]", promise=promise, rank=2)
        if self.kind == self.result == "object" and self.subject.receiver and len(names) == 1:
            yield self.law("gives_a_greater_one", f"assert {self.call()} > {x}", rank=2)

    def _contents(self) -> Iterator[Law]:
        x = self.first
        if self.result == "list":
            promise = self.says(r"^returns?\b(?!.*\b(by|key|revers|descend|natural|from|of a)).*\b(sorted|ascending)\b")
            yield self.of_result(
                "is_sorted", "result == sorted(result)", telling="len(set(result)) > 2", promise=promise
            )
            promise = self.says(r"(without|with no) duplicates|duplicates removed")
            telling = f"len(set({x})) < len({x}) and len(result) > 1" if self.kind == "list" else "len(result) > 2"
            yield self.of_result(
                "has_no_duplicates", "len(set(result)) == len(result)", telling=telling, promise=promise
            )
        changed: dict[str, Any] = {"telling": f"result != {x} and len(result) > 1"}
        if self.result == self.kind == "list":
            yield self.of_result("keeps_every_item", f"sorted(result) == sorted({x})", rank=2, **changed)
            yield self.of_result("keeps_each_distinct_item", f"set(result) == set({x})", **changed)
            yield self.of_result("loses_nothing_in_splitting", f"sum(result, []) == {x}", rank=2, **changed)
        if self.result in _SIZED and self.result == self.kind:
            yield self.of_result(
                "keeps_the_length", f"len(result) == len({x})", promise=self.says("the same length"), **changed
            )
            yield self.of_result(
                "never_adds_length", f"len(result) <= len({x})", telling=f"0 < len(result) < len({x})", rank=0
            )
        if self.result == "str" and re.search(r"lower[ -]?case", self.subject.doc, re.I):
            yield self.of_result("is_lower_case", "result == result.lower()", telling=f"str({x}) != str({x}).lower()")

    def _length_limits(self) -> Iterator[Law]:
        if self.result not in _SIZED or self._options:
            return
        given, x = self._given, self.first
        for param in self.subject.api.params:
            words = rf"(at most|no (longer|more) than|never (longer than|exceeds)) {param.name}\b"
            promise = self.says(words, of_result=False)
            if (
                (promise or LIMIT_NAME.fullmatch(param.name))
                and param.name != x
                and param.style in ("either", "keyword")
            ):
                call = self.subject.call(options=() if param.required else (param.name,))
                limited = {**given, param.name: Domain("st.integers(1, 20)", "int")}
                # "At most n words" says nothing of a string's length.
                counts = self.result != "str" or re.search(rf"{param.name}( char|\W*$)", promise)
                more: dict[str, Any] = {
                    "given": limited,
                    "premise": call,
                    "telling": f"len(result) == {param.name}",
                    "rank": 2,
                }
                body = (f"result = {call}", f"assert len(result) <= {param.name}")
                yield self.law(f"stays_within_{param.name}", *body, promise=promise if counts else "", **more)

    def _bounds(self) -> Iterator[Law]:
        given, x = self._given, self.first
        if self.result not in NUMBERS:
            return
        if found := said(self.subject.doc, rf"(?:between|from|in the range) \[?{_NUMBER}(?: and| to|,) {_NUMBER}"):
            yield self.of_result(
                "stays_in_its_range", f"{found[1]} <= result <= {found[2]}", promise=quoted(found), rank=2
            )
        elif promise := self.says(r"never negative|(?:returns?|is)(?: an?| the| always)? non-?negative"):
            yield self.of_result("is_never_negative", "result >= 0", promise=promise)
        ends = [name for name in given if _BOUND_NAME.fullmatch(name)]
        if len(ends) == 2:
            low, high = ends
            order = f"{low}, {high} = sorted([{low}, {high}])"
            check = f"assert {low} <= {self.call()} <= {high}"
            ordered = {low: f"min({low}, {high})", high: f"max({low}, {high})"}
            premise = self.call(*(ordered.get(name, name) for name in given))
            yield self.law(f"stays_between_{low}_and_{high}", order, check, premise=premise, rank=2)
        if self.kind == "list":
            yield self.of_result(
                "lies_among_its_values", f"min({x}) <= result <= max({x})", telling=f"len(set({x})) > 1"
            )

    def _type(self) -> Iterator[Law]:
        names = [kind[0] for kind in self.subject.api.returns]
        if names and set(names) <= {*_TYPES} and names != ["NoneType"]:
            # A hint such as Sequence or Mapping is read as a list or dict, but does not promise one.
            simple = not {"list", "set", "dict"} & set(names) and all(param.typed for param in self.subject.params)
            check = f"isinstance(result, {_allowed_types(names)})"
            promise = f"Its type hint says that it returns {' or '.join(names)}." if simple else ""
            yield self.of_result("returns_its_declared_type", check, promise=promise, binding=True, rank=0)

    def round_trips(self, subjects: Subjects) -> Iterator[Law]:
        subject = self.subject
        named = subjects.catalogue.named
        x = self.first
        owner = subject.api.label[: -len(subject.name)]
        found = {name: (there, sure) for name, there, sure in partners(subject.name)}
        stated: dict[str, str] = {}
        for label, function in subjects.catalogue.live.items():
            words = rf"\b(?:inverse|reverse|opposite) (?:operation )?of (?::\w+:)?{subject.name}\b"
            if claim := said(getattr(function, "__doc__", None) or "", words, of_result=False):
                found.setdefault(label, (True, False))
                if "inverse" in claim[0].lower():
                    stated[label] = f'The docstring of {label} says: "{claim.string}"'
        for name, (there, sure) in found.items():
            if subject.receiver or owner + name not in named or name == subject.name:
                continue
            other = subjects.of(named[owner + name])
            if not other.names or not {*other.names[1:]} <= {*subject.names[1:]}:
                continue
            shared = tuple(param.name for param in other.api.params if param.name in self._options)
            promise = stated.get(name, "")
            if not promise and sure and there:
                promise = f"The names {subject.name} and {name} promise a round trip."
            if is_lossy(subject.doc, other.doc) or self.kind == "float":
                promise = ""
            body = [f"result = {self.call()}", self.same(other.call("result", options=shared), x, self.kind)]
            more: dict[str, Any] = {"subjects": [subject.api.label, other.api.label], "undoes": True, "rank": 3}
            law = self.law("", *body, promise=promise, telling=f"result != {x}", **more)
            yield replace(law, name=f"{snake(other.api.label)}_undoes_{subject.name}", rank=4 if there else 3)
            if not there:  # text has many spellings, but what was read from it must survive
                body = [f"value = {self.call()}", self.same(self.call(other.call("value", options=shared)), "value")]
                yield replace(self.law("", *body, **more), name=f"{snake(subject.api.label)}_reads_back_{name}")


def _allowed_types(names: list[str]) -> str:
    """The second argument of `isinstance`, for a hint of these types."""
    types: list[str] = []
    for name in names:
        types.append("type(None)" if name == "NoneType" else name)
    if "float" in names and "int" not in names:
        types.append("int")
    if "bytes" in names:
        types.append("bytearray")
    return types[0] if len(types) == 1 else f"({', '.join(types)})"
