"""How hard a case is on a reader, and how far its arguments are from what their parameters are meant to take."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import re
from typing import Any, Iterator, Mapping

from . import kinds, samples
from .cases import Api, Call, Case, Code, File, Kind, Lambda, Param, Ref, all_parts, spell
from .catalogue import Catalogue
from .corpus import WORD, Corpus
from .plausible import EVERYDAY, Plausibility, closed

MISFIT = 6
_PRIVATE = 18  # so that any public way is taken first
_OUTSIDE = 2.5  # for a call of another module than the target
_SURPRISE = 0.4
_ODD_CHARACTER = re.compile(r"[^\w \n]|^ | $|  |[^\x00-\x7f]")
_GAP = re.compile(r"\S  +|^ | $")
_ODD_KINDS = ("NoneType", "bool", "bytes", "callable", "float", "set", "lock", "type", "class")


class ReadingCost:
    def __init__(self, catalogue: Catalogue, corpus: Corpus) -> None:
        self._catalogue = catalogue
        self._corpus = corpus
        self.plausibility = Plausibility(catalogue, corpus)
        self._strings: dict[str, float] = {}

    def of_case(self, case: Case) -> float:
        """Apart from its misfits."""
        return sum(2 + self._of_value(value) for _, value in case)

    def misfits(self, case: Case, live: Mapping[int, Kind] | None = None) -> Iterator[tuple[Call, bool]]:
        """A call for each argument of a kind that it is not meant to take, and whether that is beyond doubt."""
        made = {number: kinds.of_value(value) for number, value in case}
        made.update(live or {})
        for call in all_parts(case):
            if type(call) is not Call:
                continue
            for param in call.api.params:
                expected = self._corpus.expected(call.api, param) if param.name in call.args else ()
                if not expected or param.style == "**":
                    continue
                given = call.args[param.name]
                for value in given if param.style == "*" else [given]:
                    kind = made.get(value.number, ("any",)) if type(value) is Ref else kinds.of_value(value)
                    if not kinds.fits(kind, expected):
                        is_odd = kind[0] in _ODD_KINDS
                        yield call, is_odd or call.api.is_private or not self._corpus.is_guessed(call.api, param)

    def _of_value(self, value: Any) -> float:
        kind: Any = type(value)
        if kind is Call:
            return self._of_call(value)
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
            ignores_one = any(name not in spell(value.body) for name in value.names[:1])
            return 0.7 * self._of_value(value.body) + 0.4 * ignores_one
        if kind is File:
            return 0.5 + (self._of_value(value.content) if value.content else 2)
        if kind is Code and value.text.startswith("iter("):
            return 2 if value in samples.ITERATORS else 3
        if kind is Code:
            return 1 + 0.02 * min(len(value.text), 40)
        return 2.5 if value is None else 1

    def _of_call(self, call: Call) -> float:
        api = call.api
        cost = 0.3 + 0.02 * len(api.label)
        texts: list[str] = []
        for param in api.params:
            if param.name in call.args:
                value = call.args[param.name]
                cost += self._of_argument(api, param, value)
                if type(value) in (str, int):
                    texts.append(str(value))
        cost += len(texts) - len(set(texts))  # equal arguments hide which is which
        if call.args and spell(call) in self._corpus.written:  # its arguments go together
            cost = min(cost, 1)
        real_name = getattr(self._catalogue.live.get(api.label), "__name__", api.label)
        if api.form == "function" and api.label.islower() and real_name != api.label:
            cost += 1  # an alias
        if api.form != "constant" and not self._catalogue.is_of_target(api):
            cost += _OUTSIDE
        return cost + (_PRIVATE if api.label in self._catalogue.helpers else 0)

    def _of_container(self, value: Any) -> float:
        if not value:
            return 3.2
        kind: Any = type(value)
        items = [*value, *value.values()] if kind is dict else value
        cost = 0.6 + 0.45 * sum(map(self._of_value, items))
        if kind is list and len(value) > 1 and type(value[0]) in (str, int) and value[0] == value[1]:
            cost += 0.5
        if kind is list and len(value) == 1:
            cost += 0.8  # it shows nothing of order or of joining
        if kind is not tuple and len(set(map(type, value))) > 1:
            cost += 2
        if kind is not list:
            cost += 0.3
        return cost

    def _of_argument(self, api: Api, param: Param, value: Any) -> float:
        cost = 0 if param.required or param.style == "*" else 1
        key = f"{api.label} {param.name}"
        usual = self._corpus.usual_for(api, param)
        fitting = samples.named(param.name)
        if value and any(type(each) is type(value) and each == value for each in usual):
            return cost + min(self._of_value(value), 0.6 + 0.004 * len(spell(value)))
        if type(value) in (str, int) and value in fitting:
            return cost + 0.85
        if type(value) is str and value in self.plausibility.words_for(api, param):
            return cost + 1.5
        if type(value) is str and closed(value) != value:
            cost += 1.5
        cost += _SURPRISE * self.plausibility.surprises(api, param, value, 3)
        if type(value) is str and len(value) > 5 and not self.plausibility.is_known(value):
            edits = min((_edited(value, each) for each in usual[:20] if type(each) is str), default=99)
            varied = 1.8 + 0.12 * edits + 0.03 * len(value)  # a slight change of the project's own
            return cost + min(self._of_value(value), varied + 1.2 * self.plausibility.noise(value))
        cost += self._of_value(value)
        if type(value) is str and value in EVERYDAY and (usual or fitting or not param.required):
            cost += 1  # just any word, where something better is known
        if type(value) is Call:
            cost += 1
        if type(value) is File and value.name and fitting is samples.named("folder"):
            cost += 1.5
        if type(value) is File and value.form == "str" and key not in self._corpus.paths:
            cost += 2
        name = kinds.of_value(value)[0]
        if name in _ODD_KINDS and all(kind[0] != name for kind in self._corpus.expected(api, param)):
            cost += 2.5
        return cost

    def _of_string(self, text: str) -> float:
        if not text.strip():
            return 3 + 0.2 * len(text)
        odd = 4 * (not any(map(str.isalnum, text))) + len(_ODD_CHARACTER.findall(text))
        if self.plausibility.is_known(text):
            cost = 1 + 0.008 * len(text) + 0.05 * min(odd, 6)
            if text not in EVERYDAY and spell(text) not in self._corpus.written:
                cost += 0.5 + 0.3 * min(text.count(" "), 3)
                cost += text.isidentifier() or "\n" in text  # what documents quote is often a name, or a command
            return cost if len(text) > 2 else cost + 0.2 * len(text) + 0.2
        stubs = sum(len(word) == 1 or word.lower() not in self.plausibility.words for word in WORD.findall(text))
        gaps = len(_GAP.findall(text))
        return 2.2 + 0.04 * len(text) + 0.2 * odd + 0.25 * stubs + 0.8 * gaps + 1.2 * self.plausibility.noise(text)


def _shared(text: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(text, other)) if a != b), min(len(text), len(other)))


def _edited(text: str, original: str) -> int:
    """How many characters lie between the first difference and the last."""
    start = _shared(text, original)
    end = _shared(text[start:][::-1], original[start:][::-1])
    return max(len(text), len(original)) - start - end


def _of_number(number: float) -> float:
    if number != number:
        return 6
    digits = spell(abs(number)).replace("_", "")
    cost = 0.8 + 0.05 * len(digits) + 0.15 * len(digits.strip("0."))
    if number <= 0:
        cost += 0.6
    if number == 1:
        cost += 0.15  # which hides a product
    if type(number) is float:
        cost += 0.6
    return cost
