"""The way from a case to one that is easier to read: fewer steps, and values like the project's own."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import re
from dataclasses import replace
from time import monotonic
from typing import Any, Callable, Iterator, Optional

from . import kinds, samples
from .cases import (
    Api,
    Call,
    Case,
    Code,
    File,
    Lambda,
    Param,
    Ref,
    all_parts,
    calls,
    rewritten,
    spell,
    text_of,
    used,
    with_step,
)
from .corpus import WORD, Corpus
from .cost import ReadingCost
from .plausible import closed

Price = Callable[[Case, float], Optional[float]]  # the cost of a case, if it does the job and is below the limit
_PIECE = re.compile(r"[^\W\d_]+|\d+|.", re.S)
_PLAIN: dict[str, tuple[Any, ...]] = {
    "int": (2, 3, 60),
    "str": ("apple", "hello world"),
    "bool": (True, False),
    "list": ([1, 2, 3], ["apple", "box"]),
    "dict": ({"name": "apple"}, samples.RECORDS[0]),
}


class Shrinker:
    def __init__(self, reading_cost: ReadingCost, corpus: Corpus) -> None:
        self._reading_cost = reading_cost
        self._corpus = corpus

    def shrunk(self, case: Case, price: Price, cost: float, tries: int, end: float) -> Case:
        seen: set[str] = set()
        while True:
            for option in self._simpler(case):
                text = text_of(option)
                if text in seen:
                    continue
                seen.add(text)
                if tries <= 0 or monotonic() > end:
                    return case
                if self._reading_cost.of_case(option) < cost - 0.01:
                    tries -= 1
                    found = price(option, cost - 0.01)
                    if found is not None:
                        case, cost = option, found
                        break
            else:
                return case

    def _simpler(self, case: Case) -> Iterator[Case]:
        needed = used(case)
        for index, (number, _) in enumerate(case):
            if len(case) > 1 and number not in needed:
                yield case[:index] + case[index + 1 :]
        for index, (number, value) in enumerate(case):  # use what a step started from, in place of what it made
            if number in needed and type(value) is Call and value.receiver:
                later = [(n, _redirected(step, Ref(number), value.receiver)) for n, step in case[index + 1 :]]
                yield (*case[:index], *later)
        receivers = {call.receiver.number for call in calls(case) if call.receiver}
        refs = [part.number for part in all_parts(case) if type(part) is Ref]
        for index, (number, value) in enumerate(case):  # an argument needs no name of its own
            if refs.count(number) == 1 and number not in receivers and (type(value) is not Call or not value.receiver):
                later = [(n, _redirected(step, Ref(number), value)) for n, step in case[index + 1 :]]
                yield (*case[:index], *later)
        for index, (_, value) in enumerate(case):
            if type(value) is Call:
                optional = [each.name for each in value.api.params if not each.required and each.name in value.args]
                yield from (with_step(case, index, value.without(name)) for name in optional)
        # A key is often given in several steps, and must change in all.
        leaves = [leaf for call in calls(case) for leaf in _leaves(list(call.args.values()))]
        for old in {leaf for leaf in leaves if leaves.count(leaf) > 1}:
            for new in ("color", "size", 2):
                yield tuple((number, _replaced(value, old, new)) for number, value in case)
        for index, (_, value) in enumerate(case):
            for option in self._values(value):
                yield with_step(case, index, option)

    def _values(self, value: Any) -> Iterator[Any]:
        kind: Any = type(value)
        if kind is Call:
            given = [param for param in value.api.params if param.name in value.args]
            yield from (value.without(param.name) for param in given if not param.required)
            for param in given:
                yield from (value.given(param.name, option) for option in self._everyday(value.api, param))
            for param in given:
                if type(text := value.args[param.name]) is str:
                    yield from (value.given(param.name, each) for each in self._like_usual(value.api, param, text))
            for param in given:
                yield from (value.given(param.name, option) for option in self._values(value.args[param.name]))
        elif kind is str:
            yield from self._strings(value)
        elif kind is bytes:
            yield from (text.encode("latin-1", "replace") for text in self._strings(value.decode("latin-1")))
        elif kind in (int, float) and abs(value) < 10**200:
            yield from (2, 3, 1, 10, -1, -value, int(value), int(value) // 10)
            yield from (kind(float(f"{value:.{digits}g}")) for digits in (1, 2) if abs(value) < 10**15)
            length = len(str(int(abs(value))))
            yield from (10**length, 10 ** (length - 1))
        elif kind in (list, tuple):
            yield from (list(value), *_PLAIN["list"])
            yield from (value[:at] + value[at + 1 :] for at in range(len(value)))
            for at, item in enumerate(value):
                options = [*list(self._values(item))[:20], 2, "apple", ("name", "apple")]
                yield from (kind([*value[:at], option, *value[at + 1 :]]) for option in options)
        elif kind is dict:
            for key, item in value.items():
                rest = {other: each for other, each in value.items() if other != key}
                yield rest
                yield from ({**rest, new: item} for new in ("name", "size") if new not in value)
                yield from ({**value, key: option} for option in [2, "apple", *list(self._values(item))[:10]])
        elif kind is File and type(value.content) in (str, bytes):
            options = [*samples.TEXTS[:2], *self._values(value.content)]
            yield from (replace(value, content=option) for option in options)
        elif kind is File and value.content is None:
            yield File(value.form, "", ())
        elif kind is Code and value.text.startswith("iter("):
            yield from samples.ITERATORS
        elif kind is Lambda:
            yield from samples.CALLABLES[len(value.names)]

    def _everyday(self, api: Api, param: Param) -> list[Any]:
        if "*" in param.style:
            return []
        key = f"{api.label} {param.name}"
        usual = self._corpus.usual_for(api, param)
        options = [*sorted(usual, key=lambda value: len(spell(value)))[:12], *samples.named(param.name)]
        options += self._corpus.values.get(key, [])[:4]
        for kind in self._corpus.expected(api, param) or (kinds.INT, kinds.STR):
            options += _PLAIN.get(kind[0], ())
        if param.kinds[:1] and param.kinds[0][0] == "argv":
            return []
        return [*options, 42, "unknown"]  # for an argument that is there to be refused

    def _like_usual(self, api: Api, param: Param, text: str) -> Iterator[str]:
        """The project's own texts with the signs that this one starts or ends with, and this one with their words."""
        words = self._reading_cost.plausibility.words_for(api, param)
        yield from words
        usual = [each for each in self._corpus.usual_for(api, param) if type(each) is str]
        for own in [*sorted(usual, key=len)[:4], *words[:1]]:
            for size in (1, 2):
                yield from (text[:size] + own, own + text[-size:])
        for word in WORD.finditer(text):
            yield from (text[: word.start()] + new + text[word.end() :] for new in words[:2])

    def _strings(self, text: str) -> Iterator[str]:
        known = self._reading_cost.plausibility.words
        yield from ("apple", "hello world", closed(text), text.lower(), text.strip(), re.sub(r"\d{3,}", "12", text))
        for word in WORD.finditer(text):
            if word[0].lower() not in known or len(word[0]) == 1:
                yield text[: word.start()] + "apple" + text[word.end() :]
        for pieces in (text.splitlines(keepends=True), re.findall(r"\s*\S+", text), _PIECE.findall(text)):
            for size in sorted({max(len(pieces) // 2, 1), 2, 1}, reverse=True) if len(pieces) > 1 else ():
                yield from ("".join(pieces[:at] + pieces[at + size :]) for at in range(0, len(pieces), size))
        if len(text) <= 12:
            yield from (text[:at] + text[at + 1 :] for at in range(len(text)))


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple, dict):
        for item in value:
            yield from _leaves(item)
    elif type(value) in (str, int):
        yield value


def _redirected(step: Any, old: Ref, new: Any) -> Any:
    step = rewritten(step, lambda part: new if type(part) is Ref and part == old else part)
    return replace(step, receiver=new) if type(step) is Call and step.receiver == old else step


def _replaced(value: Any, old: Any, new: Any) -> Any:
    kind: Any = type(value)
    if kind is Call:
        return replace(value, args={name: _replaced(item, old, new) for name, item in value.args.items()})
    if kind is dict:
        return {_replaced(key, old, new): _replaced(item, old, new) for key, item in value.items()}
    if kind in (list, tuple):
        return kind(_replaced(item, old, new) for item in value)
    return new if kind is type(old) and value == old else value
