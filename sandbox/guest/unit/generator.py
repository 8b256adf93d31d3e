"""Makes up values, calls and cases."""

from __future__ import annotations

import io
import keyword
from pathlib import Path
from random import Random
from typing import Any

from . import commands, kinds, samples
from .atoms import Atoms
from .cases import Api, Call, Code, File, Kind, Lambda, Param, Ref, spell
from .catalogue import Catalogue
from .corpus import Corpus
from .names import refer, resolve

_SINGLE = [kinds.INT] * 6 + [kinds.STR] * 6 + [kinds.LIST] * 2 + [kinds.FLOAT, kinds.BOOL, kinds.NONE, kinds.BYTES]
_ANY = [*_SINGLE, kinds.DICT, kinds.DICT, ("tuple", ()), ("set", ()), ("callable", None), ("class", "")]
_KEYWORD_KINDS = (kinds.INT, kinds.STR, kinds.BOOL, kinds.BOOL, kinds.LIST, ("callable", None))
_ITEMS = [kinds.INT] * 4 + [kinds.STR] * 4 + [("tuple", ()), kinds.LIST, kinds.DICT, kinds.NONE, kinds.FLOAT]


class ValueGenerator:
    def __init__(self, catalogue: Catalogue, corpus: Corpus, random: Random) -> None:
        self.catalogue = catalogue
        self.corpus = corpus
        self.random = random
        self.label = ""  # of the function whose constants come first
        self.known: list[Any] = []  # the values that the parameter in hand has had
        self.focus: Atoms | None = None  # constants that come before those
        self.refs: dict[int, Any] = {}  # the live values that earlier steps made
        self.used: list[Any] = []  # the arguments of earlier steps

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def atoms(self) -> Atoms:
        if self.focus and self.chance(0.4):
            return self.focus
        known = self.catalogue.atoms
        return self.random.choice([known[self.label]] * 4 + [known[""], known[""], known["*"], self.corpus.atoms])

    def string(self) -> str:
        corpus, choose = self.corpus, self.random.choice
        found: Any = self.focus.string(self.random) if self.focus and self.chance(0.25) else None
        if found is None and self.chance(0.45):
            found = self.atoms().string(self.random)
        if found is None and self.chance(0.6):
            pools = (self.known, self.known, corpus.phrases, corpus.phrases, corpus.texts, corpus.values["-> str"])
            found = choose(choose(pools) or [None])
        return found if type(found) is str else choose(samples.STRINGS)

    def text(self) -> str:
        """What a file might hold."""
        if self.chance(0.3):
            return "".join(self.string() + "\n" for _ in range(self.random.choice((0, 1, 1, 2))))
        return self.random.choice(self.corpus.texts if self.corpus.texts and self.chance(0.6) else samples.TEXTS)

    def file(self, form: str) -> File:
        choose = self.random.choice
        earlier = [each for each in self.used if type(each) is File and each.form == form]
        if earlier and self.chance(0.6):
            return choose(earlier)
        if self.chance(0.2):
            return File(form, "", choose(samples.FOLDERS))
        name = choose(samples.FILE_NAMES + self.corpus.file_names[:3]) if self.chance(0.4) else samples.FILE_NAMES[0]
        return File(form, name, self.text() if self.chance(0.75) else None)

    def _word(self, name: str) -> Any:
        """For the argument of that name, in a command line."""
        if self.chance(0.7 if samples.named(name) == samples.named("path") else 0.1):
            return self.file("str")
        fitting = [*samples.named(name), *self.corpus.values.get(name.rstrip("12"), ())]
        if fitting and self.chance(0.6) and type(word := self.random.choice(fitting)) in (str, int):
            return str(word)
        return str(self.number(whole=True)) if self.chance(0.15) else self.string()

    def number(self, whole: bool) -> Any:
        found = self.atoms().number(self.random) if self.chance(0.3) else None
        if found is None:
            return self.random.choice(samples.INTEGERS if whole else samples.FLOATS)
        found += self.random.choice((0, 0, 1, -1))
        return int(found) if whole else float(found)

    def call(self, api: Api, receiver: Ref | None = None, depth: int = 0) -> Call:
        eager = self.random.choice((0, 0.15, 0.5))
        wanted: list[Param] = []
        for param in api.params:
            if param.required or self.chance(0.8 if param.style == "*" else eager):
                wanted.append(param)
        return Call(api, {param.name: self.argument(api, param, depth) for param in wanted}, receiver)

    def argument(self, api: Api, param: Param, depth: int = 0) -> Any:
        key = f"{api.label} {param.name}"
        self.label = api.label
        self.known = self.corpus.values.get(key) or self.corpus.values.get(param.name, [])
        choose = self.random.choice
        expected = self.corpus.expected(api, param)
        if expected and expected[0][0] == "argv":
            return commands.command_line(self.corpus.usages.get(api.label) or expected[0][1], self.random, self._word)
        if key in self.corpus.paths and self.chance(0.9):
            return self.file("path" if kinds.PATH in expected else "str")
        known = self.corpus.values.get(key)
        if known and self.chance(0.25):
            return choose(known)
        if param.style == "*":
            kind = choose(expected or _ITEMS + [kinds.LIST] * 3)
            return [self._fitting(kind, depth + 1) for _ in range(choose((1, 1, 2, 2, 3)))]
        if param.style == "**":
            names = [*filter(_is_keyword, (self.focus or self.catalogue.atoms[api.label]).strings), "name"]
            return {choose(names): self.value(choose(expected or _KEYWORD_KINDS), depth + 1)}
        borrowed = [(self.used, 0.35), (self.corpus.values.get(param.name), 0.1), (samples.named(param.name), 0.2)]
        for values, probability in borrowed:
            if values and self.chance(probability):
                value = choose(values)
                if not expected or kinds.fits(kinds.of_value(value), expected):
                    return value
        is_tested = self.focus is not None and param.name in self.focus.variables
        is_meant = expected and self.chance((0.96 if param.typed else 0.88) - 0.2 * is_tested)
        return self._fitting(choose(expected if is_meant else _ANY), depth)

    def _fitting(self, kind: Kind, depth: int) -> Any:
        """A new value, or one that an earlier step made."""
        if self.refs and self.chance(0.5 if kind[0] == "class" else 0.1):
            fitting = [number for number, live in self.refs.items() if _may_be(live, kind)]
            if fitting:
                return Ref(self.random.choice(fitting))
        return self.value(kind, depth)

    def value(self, kind: Kind, depth: int = 0) -> Any:
        name, choose = kind[0], self.random.choice
        if name == "any":
            return self.value(choose(_ANY), depth)
        if name in ("str", "bytes"):
            return self.string() if name == "str" else self.string().encode(errors="replace")
        if name in ("int", "float"):
            return self.number(name == "int")
        if name in ("list", "tuple", "set", "dict"):
            found = self._container(kind, depth)
            is_lazy = name == "list" and not depth and self.chance(0.03) and not _holds_more(found)
            return Code(f"iter({spell(found)})", kind) if is_lazy else found
        if name == "callable":
            count = choose((0, 1, 1, 1, 2, 3)) if kind[1] is None else min(kind[1], 4)
            if self.chance(0.3) and self.catalogue.is_async:
                return samples.COROUTINE_FUNCTIONS[min(count, 2)]
            if self.chance(0.7):
                return choose(samples.CALLABLES[count])
            body = Ref(choose(list(self.refs))) if self.refs and self.chance(0.3) else None
            return Lambda(samples.PARAMETERS[count], body or self.value(choose([*_ITEMS, ("lock",)]), 3))
        if name == "class":
            return self._instance(kind[1], depth)
        if name == "type" and kind[1:] and kind[1]:
            base = resolve(kind[1])
            return Code(refer(choose([base, *self.catalogue.subclasses(base)])) or "object", kind)
        fixed: dict[str, Any] = {"bool": (True, False), "lock": [samples.LOCK], "type": samples.TYPES}
        choices = kind[1] if name == "one of" else fixed.get(name)
        return choose(choices or [None])

    def _container(self, kind: Kind, depth: int) -> Any:
        choose = self.random.choice
        if depth > 2:
            size = 0
        elif kind[0] == "tuple":
            size = choose((2, 2, 2, 1, 3))
        else:
            size = choose((0, 1, 2, 2, 3, 3, 5))
        if kind[0] == "tuple" and len(kind[1]) > 1 and self.chance(0.7):
            return tuple(self.value(each, depth + 1) for each in kind[1])
        if kind == kinds.LIST and self.chance(0.12):
            return list(choose(samples.RECORDS).items())
        if kind == kinds.DICT and self.chance(0.4):
            return dict(choose(samples.RECORDS))
        if kind[0] == "dict" and kind[1] and kind[1][0][0] == "one of":  # the keys that the code asks for
            return {key: self.value(choose(kind[2] or _ITEMS), depth + 1) for key in kind[1][0][1] if self.chance(0.9)}
        item_kinds = kind[-1] or _ITEMS
        usual = choose(item_kinds)
        if usual == ("any",):
            usual = choose(_ITEMS)
        items: list[Any] = []
        if usual == kinds.INT and self.chance(0.5):
            items += range(1, size + 1)
        else:
            for _ in range(size):
                item_kind = usual if self.chance(0.9) else choose(item_kinds)
                items.append(self.value(item_kind, depth + 1))
        if kind[0] == "dict":
            if not kind[1] and self.chance(0.5):
                keys: list[Any] = ["name", "color", "size"]
            else:
                key_kinds = kind[1] or (kinds.STR, kinds.STR, kinds.INT)
                keys = [self.value(choose(key_kinds), 3) for _ in items]
            return {key: item for key, item in zip(keys, items) if type(key) in (str, int)}
        if kind[0] == "set":
            return {item for item in items if type(item) is int}
        return items if kind[0] == "list" else tuple(items)

    def _instance(self, path: str, depth: int) -> Any:
        choose = self.random.choice
        own = [api.returns[0][1] for api in self.catalogue.entries if api.returns and api.returns[0][0] == "class"]
        path = path or choose(own if own and self.chance(0.6) else samples.FOREIGN)
        kind = resolve(path)
        if issubclass(kind, io.IOBase) and not self.catalogue.is_ours(kind):
            text = self.text() if self.chance(0.8) else ""
            return File("stream", "", text if issubclass(kind, io.TextIOBase) else text.encode(errors="replace"))
        if issubclass(kind, Path) and self.chance(0.7):
            return self.file("path")
        if not self.catalogue.is_ours(kind):
            return choose(samples.instances(path) or self.corpus.values.get(f"-> {path}") or [None])
        known = self.corpus.values.get(f"-> {path}")
        if known and self.chance(0.5):
            return choose(known)
        builders = self.catalogue.builders(kind)
        makers = [api for api in builders if api.returns and kinds.fits(api.returns[0], [("class", path)])]
        if depth > 2 or not makers:
            return choose(known or [None])
        return self.call(choose(makers), None, depth + 1)


def _may_be(live: Any, kind: Kind) -> bool:
    return kind == ("class", "") or kinds.fits(kinds.of_value(live), [kind])


def _is_keyword(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _holds_more(items: list[Any]) -> bool:
    return any(type(item) not in (int, str) for item in items)
