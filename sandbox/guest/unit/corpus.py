"""What examples, documents and earlier calls have shown. It lasts from round to round."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from . import kinds
from .atoms import Atoms
from .cases import Api, Case, Kind, Param, Ref, calls, parts, spell
from .commands import Usage

WORD = re.compile(r"[^\W\d_]+")
_MOST_KEPT = 60
_MOST_PHRASES = 300


class Corpus:
    def __init__(self) -> None:
        self.values: dict[str, list[Any]] = defaultdict(list)  # by "label parameter", parameter, or "-> kind"
        self.usual: dict[str, list[Any]] = defaultdict(list)  # those that the project itself gives, by the first two
        self.kinds: dict[str, tuple[Kind, ...]] = {}  # of those
        self.written: set[str] = set()  # all that the project has written, spelled
        self.examples: list[str] = []  # the texts among those
        self.phrases: list[str] = []  # what its documents quote
        self.texts: list[str] = []  # its blocks of sample text, and its data files
        self.words: set[str] = set()  # of all those, also beyond the most that are kept
        self.file_names: list[str] = []
        self.paths: set[str] = set()  # the parameters that take a path, as "label parameter"
        self.usages: dict[str, Usage] = {}  # of argparse parsers, by label
        self.atoms = Atoms()  # of the repo's tests

    def merge(self, name: str, given: list[Any]) -> None:
        """Takes in a worker's message."""
        if name == "result":
            self.keep(*given)
        elif name == "learn":
            self.learn(given[0], written=given[1])
        elif name == "given":
            key, kind, values = given
            self.note_kind(key, kind)
            for value in values:
                self.note_value(key, value)
        elif name == "atoms":
            for value in given[0]:
                self.atoms.add(value)
        elif name == "quotes":
            for text in given[0]:
                self.quote(text)
            self.words.update(WORD.findall(" ".join(given[0]).lower()))
        elif name == "file":
            self.file_names.append(given[0])
            self.quote(given[1])
        elif name == "path":
            self.paths.add(given[0])
        elif name == "usage":
            self.usages[given[0]] = given[1]

    def keep(self, key: str, value: Any) -> None:
        _keep(self.values[key], value)

    def quote(self, text: str) -> None:
        known = self.texts if "\n" in text else self.phrases
        if len(known) < _MOST_PHRASES and text not in known:
            known.append(text)

    def learn(self, case: Case, *, written: bool) -> None:
        for call in calls(case):
            if written and not call.receiver:
                self.written.add(spell(call))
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
                        self.note_kind(key, kinds.of_value(value))
                        self.note_value(key, value)
                if written:  # what the code passes on to itself may be a mere piece of this
                    self.written.update(map(spell, parts(value)))
                    self.examples += [part for part in parts(value) if type(part) is str][:_MOST_KEPT]

    def note_kind(self, key: str, kind: Kind) -> None:
        if kind[0] == "dict":  # one example says little of what other keys may hold
            kind = ("dict", kind[1], ())
        self.kinds[key] = kinds.unique([*self.kinds.get(key, ()), kind])[:12]

    def note_value(self, key: str, value: Any) -> None:
        self.keep(key, value)
        _keep(self.usual[key], value)

    def usual_for(self, api: Api, param: Param) -> list[Any]:
        return self.usual.get(f"{api.label} {param.name}") or self.usual.get(param.name) or []

    def is_guessed(self, api: Api, param: Param) -> bool:
        """Whether only its name suggests what it takes."""
        seen = self.kinds.get(f"{api.label} {param.name}", ())
        return param.guessed and all(kind == kinds.NONE for kind in seen)

    def expected(self, api: Api, param: Param) -> tuple[Kind, ...]:
        if param.typed or "*" in param.style:
            return param.kinds
        seen = self.kinds.get(f"{api.label} {param.name}", ())
        if param.guessed and any(kind != kinds.NONE for kind in seen):
            return seen
        return param.kinds + seen or self.kinds.get(param.name, ())


def _keep(known: list[Any], value: Any) -> None:
    if len(known) < _MOST_KEPT and spell(value) not in map(spell, known):
        known.append(value)
