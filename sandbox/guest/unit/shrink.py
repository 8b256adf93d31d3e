"""How hard a case is on a reader, and the way down to an easier one."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import inspect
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
    Kind,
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
from .catalogue import Catalogue
from .generator import Corpus
from .runner import Outcome

Judge = Callable[[Case, float], Optional[float]]  # the cost of a case, if it does the job and is below the limit
_WORD = re.compile(r"[^\W\d_]+")
_ODD_CHARACTER = re.compile(r"[^\w ]|^ | $|  |[^\x00-\x7f]")
_EVERYDAY = {*samples.STRINGS}
_ODD_KINDS = ("NoneType", "bool", "bytes", "callable", "float", "set", "lock", "type")


class ReadingCost:
    def __init__(self, catalogue: Catalogue, corpus: Corpus) -> None:
        self._corpus = corpus
        atoms = catalogue.atoms[""]
        texts = [*samples.STRINGS, *samples.WORDS, *corpus.written, *atoms.strings]
        for table in atoms.tables:
            texts += [entry for entry in table if type(entry) is str]
        self._words = set(_WORD.findall(" ".join(texts).lower()))
        self._strings: dict[str, float] = {}

    def of_outcome(self, outcome: Outcome) -> float:
        """A result that is empty, or just what went in, says little."""
        step = outcome.case[-1][1]
        if outcome.raises:
            return self.of_case(outcome.case) + 2.5
        last: Any = outcome.last
        plain = type(last) in (str, list, tuple, dict, bytes, set)
        given: list[Any] = [v for v in step.args.values() if type(v) is type(last)] if type(step) is Call else []
        dull: float = last is None or (plain and (not last or last in given))
        if (
            last is None
            and type(step) is Call
            and step.receiver
            and inspect.isfunction(outcome.values[step.receiver.number])
        ):
            dull = 3  # nothing shows what it did
        return self.of_case(outcome.case) + 1.5 * dull + 0.01 * (len(outcome.last) if plain else 0)

    def of_case(self, case: Case) -> float:
        return sum(2 + self._of_value(value) for _, value in case) + 6 * self.misfits(case)

    def misfits(self, case: Case) -> int:
        """How many arguments are not of a kind that their parameter is meant to take."""
        made = dict(case)
        count = 0
        for call in all_parts(case):
            if type(call) is not Call:
                continue
            for param in call.api.params:
                if param.name not in call.args or "*" in param.style:
                    continue
                value = call.args[param.name]
                if type(value) is Ref:
                    value = made.get(value.number)
                expected = self._corpus.expected(call.api, param)
                if expected and not _fits(value, expected):
                    count += 1
        return count

    def _of_value(self, value: Any) -> float:
        kind: Any = type(value)
        if kind is Call:
            given = [param for param in value.api.params if param.name in value.args]
            return 0.5 + sum(self._of_argument(value.api, param, value.args[param.name]) for param in given)
        if kind is str:
            if value not in self._strings:
                self._strings[value] = self._of_string(value)
            return self._strings[value]
        if kind is bytes:
            return 0.5 + self._of_value(value.decode("latin-1"))
        if kind in (int, float):
            return _of_number(value)
        if kind in (list, tuple, set, dict):
            return self._of_container(value)
        if kind is Lambda:
            return 0.7 * self._of_value(value.body)
        if kind is Code:
            return 1 + 0.02 * min(len(value.text), 40)
        return 2.5 if value is None else 1

    def _of_container(self, value: Any) -> float:
        if not value:
            return 2.2
        kind: Any = type(value)
        items = [*value, *value.values()] if kind is dict else value
        cost = 0.6 + 0.6 * sum(map(self._of_value, items))
        if kind is not tuple and len(set(map(type, value))) > 1:
            cost += 1
        if kind is not list:
            cost += 0.3
        return cost

    def _of_argument(self, api: Api, param: Param, value: Any) -> float:
        name = kinds.of_value(value)[0]
        if type(value) is str and value in _EVERYDAY and _WORD.search(value) and not param.required:
            return self._of_value(value) + 1.5  # an option seldom takes just any word
        cost = self._of_value(value)
        if type(value) is Call:
            cost += 1.5
        if not param.required and param.style != "*":
            cost += 1
        if name in _ODD_KINDS and all(kind[0] != name for kind in self._corpus.expected(api, param)):
            cost += 1.5
        return cost

    def _of_string(self, text: str) -> float:
        if not text.strip():
            return 2.2 + 0.2 * len(text)
        if text in _EVERYDAY or spell(text) in self._corpus.written:
            cost = 0.9 + 0.008 * len(text) + 0.1 * len(_ODD_CHARACTER.findall(text))
            return cost if _WORD.search(text) else cost + 0.2
        words = _WORD.findall(text)
        strange = sum(word.lower() not in self._words or not (word.islower() or word.istitle()) for word in words)
        unseen = sum(not char.isprintable() and char != "\n" for char in text)
        return 1.4 + 0.07 * len(text) + 0.25 * len(_ODD_CHARACTER.findall(text)) + 0.6 * strange + unseen

    def shrunk(self, case: Case, judge: Judge, cost: float, tries: int, end: float) -> Case:
        seen: set[str] = set()
        while True:
            for option in self._simpler(case):
                text = text_of(option)
                if text in seen:
                    continue
                seen.add(text)
                if tries <= 0 or monotonic() > end:
                    return case
                if self.of_case(option) < cost - 0.01:
                    tries -= 1
                    found = judge(option, cost - 0.01)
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
        for index, (_, value) in enumerate(case):
            for option in self._values(value):
                yield with_step(case, index, option)
        # A key is often given in several steps, and must change in all.
        texts = [spell(value) for call in calls(case) for value in call.args.values()]
        for text in {text for text in texts if texts.count(text) > 1}:
            for new in ("a", "b", 1, 2):
                yield tuple((number, _replaced(value, text, new)) for number, value in case)

    def _values(self, value: Any) -> Iterator[Any]:
        kind: Any = type(value)
        if kind is Call:
            given = [param for param in value.api.params if param.name in value.args]
            yield from (value.without(param.name) for param in given if not param.required)
            for param in given:
                options = [*self._values(value.args[param.name])]
                if "*" not in param.style:
                    options += self._corpus.values.get(f"{value.api.label} {param.name}", [])[:6]
                    wanted = self._corpus.expected(value.api, param) or (kinds.INT, kinds.STR)
                    for wanted_kind in wanted:
                        options += _PLAIN.get(wanted_kind[0], ())
                    options += [1, "hello"]  # for an argument that is there to be refused
                yield from (value.given(param.name, option) for option in options)
        elif kind is str:
            yield from ("a", "hello", "hello world", "_", value.lower(), value.strip(), re.sub(r"\d+", "1", value))
            yield _WORD.sub(lambda word: word[0] if word[0].lower() in self._words else "a", value)
            pieces: list[str] = re.findall(r"[^\W\d_]+|\d+|.", value, re.S) if len(value) > 12 else list(value)
            for size in {max(len(pieces) // 2, 1), 2, 1}:
                yield from ("".join(pieces[:at] + pieces[at + size :]) for at in range(0, len(pieces), size))
        elif kind is bytes:
            yield from (b"hello", value[: len(value) // 2], value[len(value) // 2 :])
        elif kind in (int, float) and abs(value) < 10**200:
            yield from (1, 2, 3, 10, -1, -value, int(value), int(value) // 10)
            yield from (kind(float(f"{value:.{digits}g}")) for digits in (1, 2) if abs(value) < 10**15)
            length = len(str(int(abs(value))))
            yield from (10**length, 10 ** (length - 1))
        elif kind in (list, tuple):
            for at, item in enumerate(value):
                yield value[:at] + value[at + 1 :]
                yield from (kind([*value[:at], option, *value[at + 1 :]]) for option in list(self._values(item))[:30])
        elif kind is dict:
            for key, item in value.items():
                yield {other: each for other, each in value.items() if other != key}
                yield from ({**value, key: option} for option in [1, *list(self._values(item))[:6]])
        elif kind is Lambda:
            yield from samples.CALLABLES[len(value.names)]


_PLAIN: dict[str, tuple[Any, ...]] = {
    "int": (1, 2, 60),
    "str": ("a", "hello"),
    "bool": (True, False),
    "list": ([1, 2], ["a"]),
    "dict": ({"a": 1}, {}),
}


def _fits(value: Any, expected: tuple[Kind, ...]) -> bool:
    kind = kinds.of_value(value)
    if type(value) is Call and kind[0] in ("class", "any"):
        names = {each[0] for each in expected}
        if "callable" not in names:  # the repo's own objects may well act as containers
            return not names.isdisjoint(("class", "any", "dict", "list"))
    return kinds.fits(kind, expected)


def _of_number(number: float) -> float:
    digits = spell(abs(number)).replace("_", "")
    cost = 0.8 + 0.05 * len(digits) + 0.15 * len(digits.strip("0."))
    if number <= 0:
        cost += 0.4
    if type(number) is float:
        cost += 0.6
    return cost


def _redirected(step: Any, old: Ref, new: Ref) -> Any:
    step = rewritten(step, lambda part: new if type(part) is Ref and part == old else part)
    return replace(step, receiver=new) if type(step) is Call and step.receiver == old else step


def _replaced(step: Any, text: str, new: Any) -> Any:
    if type(step) is not Call:
        return step
    for param in step.api.params:
        if "*" not in param.style and param.name in step.args and spell(step.args[param.name]) == text:
            step = step.given(param.name, new)
    return step
