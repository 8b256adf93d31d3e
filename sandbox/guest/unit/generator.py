"""Makes up values, calls and cases."""

from __future__ import annotations

from collections import defaultdict
from random import Random
from typing import Any

from . import kinds, samples
from .atoms import Atoms
from .cases import Api, Call, Case, Kind, Lambda, Param, Ref, calls, parts, spell
from .catalogue import Catalogue
from .names import resolve

_SINGLE = [kinds.INT] * 6 + [kinds.STR] * 6 + [kinds.LIST] * 2 + [kinds.FLOAT, kinds.BOOL, kinds.NONE, kinds.BYTES]
_ANY = [*_SINGLE, kinds.DICT, kinds.DICT, ("tuple", ()), ("set", ()), ("callable", None), ("class", "")]
_ITEMS = [kinds.INT] * 4 + [kinds.STR] * 4 + [("tuple", ()), kinds.LIST, kinds.DICT, kinds.NONE, kinds.FLOAT]
_MOST_KEPT = 60


class Corpus:
    """What examples and earlier calls have shown. It lasts from round to round."""

    def __init__(self) -> None:
        self.values: dict[str, list[Any]] = defaultdict(list)  # by "label parameter", parameter, or "-> kind"
        self.kinds: dict[str, tuple[Kind, ...]] = {}  # of the values that people wrote, by the first two
        self.written: set[str] = set()  # those values
        self.atoms = Atoms()  # of the repo's tests

    def keep(self, key: str, value: Any) -> None:
        known = self.values[key]
        if len(known) < _MOST_KEPT and spell(value) not in map(spell, known):
            known.append(value)

    def learn(self, case: Case, *, written: bool) -> None:
        for call in calls(case):
            for param in call.api.params:
                value = call.args.get(param.name)
                if param.name not in call.args or any(type(part) is Ref for part in parts(value)):
                    continue
                keys = [f"{call.api.label} {param.name}"]
                if "*" not in param.style:
                    keys.append(param.name)
                for key in keys:
                    self.keep(key, value)
                    if written:
                        self.kinds[key] = kinds.unique([*self.kinds.get(key, ()), kinds.of_value(value)])
                if written:
                    self.written.update(map(spell, parts(value)))

    def expected(self, api: Api, param: Param) -> tuple[Kind, ...]:
        if param.typed or "*" in param.style:
            return param.kinds
        return param.kinds + self.kinds.get(f"{api.label} {param.name}", ()) or self.kinds.get(param.name, ())


class ValueGenerator:
    def __init__(self, catalogue: Catalogue, corpus: Corpus, random: Random) -> None:
        self.catalogue = catalogue
        self.corpus = corpus
        self.random = random
        self.label = ""  # of the function whose constants come first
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
        found = self.atoms().string(self.random) if self.chance(0.55) else None
        if found is None and self.chance(0.2):
            found = self.random.choice(self.corpus.values["-> str"] or [None])
        return self.random.choice(samples.STRINGS) if found is None else found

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
        self.label = api.label
        choose = self.random.choice
        expected = self.corpus.expected(api, param)
        known = self.corpus.values.get(f"{api.label} {param.name}")
        if known and self.chance(0.25):
            return choose(known)
        if param.style == "*":
            kind = choose(expected or _ITEMS + [kinds.LIST] * 3)
            return [self.value(kind, depth + 1) for _ in range(choose((1, 1, 2, 2, 3)))]
        if param.style == "**":
            names = [*filter(str.isidentifier, self.catalogue.atoms[api.label].strings), "a"]
            return {choose(names): self.value(choose(expected or (kinds.INT, kinds.STR, kinds.BOOL)), depth + 1)}
        known = self.corpus.values.get(param.name)
        if known and self.chance(0.1):
            return choose(known)
        if self.used and self.chance(0.35):
            value = choose(self.used)
            if not expected or kinds.fits(kinds.of_value(value), expected):
                return value
        kind = choose(expected if expected and self.chance(0.9) else _ANY)
        if self.refs and self.chance(0.6 if kind[0] == "class" else 0.08):
            return Ref(choose(list(self.refs)))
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
            return self._container(kind, depth)
        if name == "callable":
            count = choose((0, 1, 1, 1, 2, 3)) if kind[1] is None else min(kind[1], 4)
            if self.chance(0.7):
                return choose(samples.CALLABLES[count])
            body = Ref(choose(list(self.refs))) if self.refs and self.chance(0.3) else None
            return Lambda(samples.PARAMETERS[count], body or self.value(choose([*_ITEMS, ("lock",)]), 3))
        if name == "class":
            return self._instance(kind[1], depth)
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
                keys: list[Any] = ["a", "b", "c"]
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
        if not self.catalogue.is_ours(kind):
            return choose(samples.instances(path) or self.corpus.values.get(f"-> {path}") or [None])
        known = self.corpus.values.get(f"-> {path}")
        if known and self.chance(0.6):
            return choose(known)
        makers = [
            api for api in self.catalogue.makers(kind) if not api.returns or api.returns[0][0] in ("class", "any")
        ]
        if depth > 2 or not makers:
            return None
        return self.call(makers[0] if makers[0].form == "function" else choose(makers), None, depth + 1)
