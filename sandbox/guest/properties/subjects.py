"""The functions and methods that a property can be about, and the inputs that each accepts."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass, field
from enum import Enum
from random import Random
from typing import Any, Iterator, Mapping

from ..unit.cases import Api, Param
from ..unit.catalogue import Catalogue
from ..unit.names import path_of, resolve
from .domains import LEVELS, Domain, domain, kind_of, one_of, values_of
from .request import Calls
from .trials import accepts

_MOST_OPTIONS = 3
_OBJECTS = 60
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|\.")


def snake(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower()


@dataclass
class Subject:
    api: Api
    function: Any
    calls: list[dict[str, str]]
    constants: list[str]
    receiver: tuple[str, Domain] | None = None
    params: list[Param] = field(init=False)  # the required ones

    def __post_init__(self) -> None:
        self.params = [param for param in self.api.params if param.required]

    @property
    def name(self) -> str:
        return self.api.label.rpartition(".")[2]

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def names(self) -> list[str]:
        names = [param.name for param in self.params]
        return [self.receiver[0], *names] if self.receiver else names

    def seeds(self, name: str) -> list[str]:
        return list(dict.fromkeys(call[name] for call in self.calls if name in call))

    def call(self, *values: str, options: tuple[str, ...] = ()) -> str:
        """Each argument that is not given is the variable of its own name."""
        words = [*values, *self.names[len(values) :]]
        head = f"{words.pop(0)}.{self.api.head}" if self.receiver else self.api.head
        arguments: list[str] = []
        for param, word in zip(self.params, words):
            arguments.append(f"{param.name}={word}" if param.style == "keyword" else word)
        arguments += [f"{name}={name}" for name in options]
        return f"{head}({', '.join(arguments)})"


class Subjects:
    def __init__(self, catalogue: Catalogue, calls: Calls) -> None:
        self.catalogue = catalogue
        self._calls = calls
        self._objects: dict[type, Domain | None] = {}

    def of(self, api: Api, receiver: tuple[str, Domain] | None = None) -> Subject:
        function = self.catalogue.live.get(api.label)
        random = Random(0)
        code: Any = getattr(function, "__code__", None)
        calls: list[dict[str, str]] = []
        if code:
            path = self.catalogue.targets.get(code.co_filename)
            calls = self._calls.get(f"{path}:{code.co_firstlineno}", [])
        atoms = self.catalogue.atoms[api.label]
        constants = [*atoms.strings[:20], *filter(None, (atoms.string(random) for _ in range(30)))]
        subject = Subject(api, function, calls, list(dict.fromkeys(constants)), receiver)
        if not receiver:  # tests also make calls that are meant to fail
            whole = [call for call in calls if set(subject.names) <= call.keys()]
            refused = [call for call in whole if not accepts(self._recorded(subject, call), {})]
            subject.calls = [call for call in calls if call not in refused]
        return subject

    def _recorded(self, subject: Subject, call: Mapping[str, str]) -> str:
        more = [f"{p.name}={call[p.name]}" for p in subject.api.params if not p.required and p.name in call]
        code = subject.call(*(call[name] for name in subject.names))
        separator = ", " if subject.names and more else ""
        return code[:-1] + separator + ", ".join(more) + ")"

    def domains_by_level(self, subject: Subject, *, small: bool = False) -> Iterator[dict[str, Domain]]:
        """Domains for what it requires, the widest first."""
        seen: list[Any] = []
        for level in range(LEVELS):
            found = {param.name: self._domain(subject, param, level, small) for param in subject.params}
            given = {name: each for name, each in found.items() if each}
            if len(given) == len(found) and given not in seen:
                seen.append(given)
                receiver = dict([subject.receiver]) if subject.receiver else {}
                yield {**receiver, **given}

    def _domain(self, subject: Subject, param: Param, level: int, small: bool) -> Domain | None:
        seeds = subject.seeds(param.name)
        if subject.receiver and param.name == "other":
            return subject.receiver[1]
        kind = kind_of(param, values_of(seeds).values())
        if kind and kind[0] == "class":
            own = resolve(kind[1])
            if self.catalogue.is_ours(own) and not issubclass(own, Enum):
                return self.objects(own)
        return domain(param, seeds, subject.constants, level, small=small)

    def options(self, subject: Subject, *, small: bool = False) -> dict[str, Domain]:
        """The optional parameters that have few values, or known ones."""
        found: dict[str, Domain | None] = {}
        for param in subject.api.params:
            if not param.required and param.style in ("either", "keyword"):
                values = values_of(subject.seeds(param.name))
                kind = (kind_of(param, values.values()) or ("",))[0]
                if kind in ("bool", "one of") or (small and kind == "int"):
                    found[param.name] = domain(param, [], [], 0, small=small)
                elif len(values) > 1:
                    found[param.name] = one_of(list(values), "option")
        usable = [(name, each) for name, each in found.items() if each]
        most = _MOST_OPTIONS + 1 if small else _MOST_OPTIONS
        return dict(usable[:most])

    def objects(self, kind: type) -> Domain | None:
        """Made by the constructor. Each sample differs from the one before in one argument, or none."""
        if kind not in self._objects:
            self._objects[kind] = None  # it may take one of its own kind
            self._objects[kind] = self._constructed(kind)
        return self._objects[kind]

    def _constructed(self, kind: type) -> Domain | None:
        made = (("class", path_of(kind)),)
        constructors = [api for api in self.catalogue.makers(kind) if api.returns == made and "." not in api.label]
        if not constructors:
            return None
        subject = self.of(constructors[0])
        options = self.options(subject, small=True)
        for more in (options, {}):
            for required in self.domains_by_level(subject, small=True):
                built = _built(subject, {**required, **more})
                if built:
                    return built
        return None


def _built(subject: Subject, given: Mapping[str, Domain]) -> Domain | None:
    def arguments(values: Mapping[str, str]) -> list[str]:
        bare = {param.name for param in subject.params if param.style != "keyword"}
        written: list[str] = []
        for name, value in values.items():
            written.append(value if name in bare else f"{name}={value}")
        return written

    random = Random(0)
    defaults = {param.name: param.default for param in subject.api.params}
    values = {name: each.samples[0] for name, each in given.items()}
    made: list[str] = []
    for _ in range(_OBJECTS if given else 1):
        shown = {name: value for name, value in values.items() if value != defaults[name]}
        made.append(f"{subject.api.head}({', '.join(arguments(shown))})")
        if given:
            name = random.choice(list(given))
            values[name] = random.choice(given[name].samples)
    if not all(accepts(code, {}) for code in made):
        return None
    strategies = arguments({name: each.code for name, each in given.items()})
    return Domain(f"st.builds({', '.join([subject.api.head, *strategies])})", "object", made=tuple(made))
