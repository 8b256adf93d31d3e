"""Whether an argument looks as if a person had meant it, going by what the project itself writes."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import re
import string
from functools import lru_cache
from typing import Any, Iterable, Iterator

from . import kinds, samples
from .cases import Api, Call, Case, Code, File, Kind, Param, Ref, all_parts, parts, spell
from .catalogue import Catalogue
from .corpus import WORD, Corpus

EVERYDAY = {*samples.STRINGS, *samples.TEXTS}
_LONE_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{2,}(?![^\W_])")  # not part of a code such as 3f2a
_CONTAINERS = (list, tuple, set, dict)
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_MOST_BLIND = 3
_DEEPEST = 3
_LONGEST_LINE = 48  # of made-up text
_ORDINARY = ("str", "int", "any", "list", "tuple", "dict")  # where nothing says what is taken


class Notation:
    """Which signs, words and numbers follow each other in some texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._seen = {run for text in texts for length in (2, 3) for run in _runs(text, length)}

    def surprises(self, text: str, length: int = 2) -> int:
        return sum(run not in self._seen for run in _runs(text, length))


@lru_cache(maxsize=4096)
def _runs(text: str, length: int) -> tuple[str, ...]:
    shape = re.sub(r"\d+", "9", re.sub(r"[A-Za-z]+", "a", f"\x02{text}\x03"))
    return tuple(shape[at : at + length] for at in range(len(shape) - length + 1))


def closed(text: str) -> str:
    """With a partner for each bracket, and without those that close nothing."""
    kept = ""
    waiting: list[str] = []
    for character in text:
        if character in _BRACKETS:
            waiting.append(_BRACKETS[character])
        elif character in _BRACKETS.values():
            if waiting[-1:] != [character]:
                continue
            waiting.pop()
        kept += character
    return kept + "".join(reversed(waiting))


class Plausibility:
    def __init__(self, catalogue: Catalogue, corpus: Corpus) -> None:
        self._catalogue = catalogue
        self._corpus = corpus
        atoms = catalogue.atoms[""]
        self._quoted = {*atoms.strings, *corpus.phrases, *corpus.texts}  # the project's, but not known as arguments
        for table in atoms.tables:
            self._quoted.update(entry for entry in table if type(entry) is str)
        self._everyday = [*EVERYDAY, *_texts(samples.by_any_name())]
        texts = [*self._everyday, *self._quoted, *set(corpus.examples)]
        self._notation = Notation(texts)
        self._notations: dict[str, Notation] = {}  # of single parameters
        texts += [*samples.vocabulary(), *(str(pattern.pattern) for pattern in atoms.patterns)]
        everything = " ".join(texts).lower()
        self.words = corpus.words | set(WORD.findall(everything))
        self._characters = {*everything, *"\n\t\r"}

    def is_known(self, text: str) -> bool:
        return text in EVERYDAY or text in self._quoted or spell(text) in self._corpus.written

    def noise(self, text: str) -> float:
        """Counts unknown words, and characters that cannot be seen."""
        noise = 0.0
        for word in _LONE_WORD.findall(text):
            if word.lower() not in self.words:
                noise += 1 if len(word) < 8 else 2
        return noise + sum(not char.isprintable() and char not in self._characters for char in text)

    def surprises(self, api: Api, param: Param, value: Any, length: int = 2) -> int:
        """In its texts, for a reader who knows what this parameter usually gets."""
        key = f"{api.label} {param.name}"
        if key not in self._notations:
            self._notations[key] = Notation([*self._everyday, *_texts(self._corpus.usual_for(api, param))])
        return sum(self._notations[key].surprises(text, length) for text in _texts(value))

    def words_for(self, api: Api, param: Param) -> list[str]:
        """The first words of the texts that the project gives to this parameter."""
        texts = " ".join(_texts(self._corpus.usual_for(api, param)[:10]))
        return [word for word in dict.fromkeys(_LONE_WORD.findall(texts)) if len(word) > 2][:4]

    def is_garbled(self, case: Case, *, refused: bool) -> bool:
        """Whether no person would write it. What is there to be `refused` may have one flaw more."""
        for part in all_parts(case):
            text = part.content if type(part) is File else part
            if type(text) in (str, bytes) and spell(text) not in self._corpus.written and _is_only_signs(text):
                return True
            if type(text) is str and not self.is_known(text) and self._is_garbled_text(text, refused):
                return True
        is_guesswork = any(self._is_guesswork(part) for part in all_parts(case) if type(part) is Call)
        return is_guesswork or any(self._is_jumble(*argument) for argument in _arguments(case))

    def _is_guesswork(self, call: Call) -> bool:
        """Whether too many arguments are there only to fill a place. Outside the target, no branch vouches for them."""
        blind = 0
        for param in call.api.params:
            value = call.args.get(param.name)
            if type(value) in (str, int) and not self._corpus.expected(call.api, param):
                blind += value not in samples.named(param.name)
        return blind > (_MOST_BLIND if self._catalogue.is_of_target(call.api) else 1)

    def is_ordinary(self, case: Case) -> bool:
        """Whether all its texts are written like those that their parameters usually get."""
        for api, param, value in _arguments(case):
            if self.surprises(api, param, value):
                return False
            known = _texts(self._corpus.usual_for(api, param))
            if known and any(not self.is_known(text) and self.surprises(api, param, text, 3) for text in _texts(value)):
                return False
        return True

    def _is_garbled_text(self, text: str, refused: bool) -> bool:
        is_long = any(len(line) > _LONGEST_LINE for line in text.splitlines())
        flaws = self._notation.surprises(text) + 2 * self.noise(text)
        return flaws + 2 * is_long > 1 + refused

    def _is_jumble(self, api: Api, param: Param, value: Any) -> bool:
        """Whether it is, or holds, a kind of value that nothing speaks for."""
        usual = self._corpus.usual_for(api, param)
        if type(value) is Code and value.kind[0] == "class" and not self._corpus.expected(api, param):
            return spell(value) not in self._corpus.written
        if type(value) not in _CONTAINERS or spell(value) in self._corpus.written:
            return False
        if not value and not param.required and "*" not in param.style:
            return True
        taken = [*self._corpus.expected(api, param), *map(kinds.of_value, usual)]
        told = _names_in(kind for kind in taken if kind != kinds.NONE or "*" in param.style)
        allowed = told | set(_ORDINARY)
        if "str" in told and not told & {"int", "float", "any"} and type(value) is not dict:
            allowed.remove("int")
        inner = _items(value)
        if any(kinds.of_value(each)[0] not in allowed for each in inner if _is_data(each)):
            return True
        if "*" not in param.style and any(_is_out_of_place(each, told) for each in inner):
            return True
        containers = [each for each in [value, *inner] if type(each) in _CONTAINERS]
        is_mixed = param.style != "*" and any(type(each) is list and _is_mixed(each) for each in containers)
        has_blank_key = any(type(each) is dict and "" in each for each in containers)
        is_hollow = _depth(value) > 2 and len(containers) == len(inner) + 1  # nothing but brackets
        return is_mixed or has_blank_key or is_hollow or _depth(value) > _DEEPEST + ("*" in param.style)


def _is_only_signs(text: Any) -> bool:
    """Such as the code's own table of separators, or its format string."""
    signs = (text if type(text) is str else text.decode("latin-1")).strip()
    return len(signs) > 2 and all(sign in string.punctuation or sign == " " for sign in signs)


def _arguments(case: Case) -> Iterator[tuple[Api, Param, Any]]:
    steps = dict(case)
    for call in all_parts(case):
        for param in call.api.params if type(call) is Call else ():
            if param.name in call.args:
                value = call.args[param.name]
                yield call.api, param, steps.get(value.number) if type(value) is Ref else value


def _items(value: Any) -> list[Any]:
    """All that a container holds at any depth, less the arguments of calls."""
    found: list[Any] = []
    for item in [*value, *value.values()] if type(value) is dict else value:
        found += [item, *_items(item)] if type(item) in _CONTAINERS else [item]
    return found


def _texts(value: Any) -> list[str]:
    return [each for each in _items([value]) if type(each) is str]


def _is_data(value: Any) -> bool:
    """A call is judged by its own arguments."""
    return type(value) not in (Call, File) and len(parts(value)) == 1 and kinds.of_value(value)[0] != "callable"


def _is_out_of_place(item: Any, told: set[str]) -> bool:
    """Inside a container: an iterator, or a function or a tuple of one that nothing asks for."""
    name = kinds.of_value(item)[0]
    if name == "callable" or (type(item) is tuple and len(item) == 1):
        return name not in told
    return type(item) is Code and name == "list"


def _names_in(given: Iterable[Kind]) -> set[str]:
    """Of the kinds, and of those that they hold."""
    names: set[str] = set()
    for kind in given:
        names.add(kind[0])
        if kind[0] in ("list", "tuple", "set", "dict"):
            names |= _names_in(each for inner in kind[1:] for each in inner)
    return names


def _is_mixed(items: list[Any]) -> bool:
    return len({type(item) for item in items if type(item) in (str, int, bytes, *_CONTAINERS)}) > 1


def _depth(value: Any) -> int:
    if type(value) not in _CONTAINERS:
        return 0
    return 1 + max(map(_depth, value.values() if type(value) is dict else value), default=0)
