"""Changes a case a little: an argument or a step, or by taking something from another case."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

from dataclasses import replace
from typing import Any, Callable, Sequence

from . import kinds, strings
from .cases import Api, Call, Case, File, Lambda, Ref, all_parts, calls, label_of, parts, used, with_step
from .documents import LONGEST_TEXT
from .generator import ValueGenerator
from .runner import Runner

MOST_STEPS = 7
_HELD = (kinds.LIST, kinds.DICT, ("any",))  # what a key may hold in place of what it does
_NUMBERS = (int, float)


class Changer:
    def __init__(
        self, generator: ValueGenerator, runner: Runner, is_wanted: Callable[[Api], bool] = lambda _api: True
    ) -> None:
        self._generator = generator
        self._runner = runner
        self._is_wanted = is_wanted
        self._random = generator.random
        self._chance = generator.chance
        self._live: dict[int, tuple[Case, dict[int, Any]]] = {}

    def fresh(self, entries: Sequence[Api]) -> Case:
        self._generator.refs = {}
        self._generator.used = []
        return ((0, self._generator.call(self._pick(entries))),)

    def _pick(self, apis: Sequence[Api]) -> Api:
        drawn = self._random.choices(apis, k=self._random.choice((1, 8)))
        return next(filter(self._is_wanted, drawn), drawn[0])

    def changed(self, parent: Case, other: Case = ()) -> Case:
        if id(parent) not in self._live:
            self._live[id(parent)] = parent, self._runner.run(parent, scope="nothing").values
        _, live = self._live[id(parent)]
        case = parent
        owners = [number for number, value in live.items() if self._runner.catalogue.members(value)]
        for _ in range(self._random.choice((1, 1, 1, 2, 2, 3))):
            roll = self._random.random()
            if owners and roll < (0.6 if len(case) == 1 else 0.35) and len(case) < MOST_STEPS:
                owner = owners[-1] if self._chance(0.6) else self._random.choice(owners)
                case = self._extended(case, owner, live)
            elif len(case) > 1 and roll < 0.43:
                case = self._rearranged(case)
            elif roll > 0.96:
                case = self._hoisted(case)
            elif roll > 0.86 and (crossed := self._crossed(case, other)):
                case = crossed
            else:
                open_steps = [at for at, (_, step) in enumerate(case) if type(step) is not Call or step.api.params]
                index = self._random.choice([*open_steps, *open_steps[-1:]] or [0])
                self._see(case[:index], live)
                case = with_step(case, index, self.value(case[index][1]))
        return case

    def _crossed(self, case: Case, other: Case) -> Case | None:
        """With an argument that the other case gives to a parameter of the same name, or with its later steps."""
        starts = [[(number, label_of(each[:1])) for number, _ in each[:1]] for each in (case, other)]
        if len(other) > 1 and starts[0] == starts[1] and self._chance(0.5):
            return (case[0], *other[1:])
        options: list[Case] = []
        for donor in calls(other):
            for param in donor.api.params:
                value = donor.args.get(param.name)
                if param.name not in donor.args or any(type(part) is Ref for part in parts(value)):
                    continue
                for index, (_, step) in enumerate(case):
                    names = [(each.name, each.style) for each in step.api.params] if type(step) is Call else []
                    if (param.name, param.style) in names:
                        mixed = self._mixed(step.args.get(param.name), value)
                        options.append(with_step(case, index, step.given(param.name, mixed)))
        return self._random.choice(options) if options else None

    def _mixed(self, own: Any, other: Any) -> Any:
        """The other value, or for texts and lists perhaps both in a row."""
        if type(own) is not type(other) or type(own) not in (str, list) or self._chance(0.4):
            return other
        first, second = self._random.sample([own, other], 2)
        if type(own) is list:
            return (first + second)[:8]
        joint = self._random.choice(("\n", "\n", " ", ""))
        return (first.rstrip("\n") + joint + second)[:LONGEST_TEXT]

    def _see(self, before: Case, live: dict[int, Any]) -> None:
        self._generator.refs = {number: live[number] for number, _ in before if live.get(number) is not None}
        self._generator.used = []
        for part in all_parts(before):  # a key that was stored is worth asking for
            if type(part) in (str, int, File):
                self._generator.used.append(part)
        for call in calls(before):
            if call.receiver:
                self._generator.used += call.args.values()

    def _extended(self, case: Case, owner: int, live: dict[int, Any]) -> Case:
        numbers = [number for number, _ in case]
        if owner not in numbers:
            return case
        place = len(case) if self._chance(0.7) else self._random.randint(numbers.index(owner) + 1, len(case))
        self._see(case[:place], live)
        call = self._generator.call(self._pick(self._runner.catalogue.members(live[owner])), Ref(owner))
        others = [each for each in calls(case) if each.args and (each.receiver == Ref(owner) or not each.receiver)]
        if others and self._chance(0.3):  # as `remove` takes what `add` was given
            for param, value in zip(call.api.params, self._random.choice(others).args.values()):
                if "*" not in param.style and not used(((0, value),)):
                    call = call.given(param.name, value)
        return (*case[:place], (max([*numbers, *live]) + 1, call), *case[place:])

    def _rearranged(self, case: Case) -> Case:
        index = self._random.randrange(1, len(case))
        number, value = case[index]
        if self._chance(0.4) and number not in used(case):
            return case[:index] + case[index + 1 :]
        copy = value if self._chance(0.5) else self.value(value)
        return (*case, (max(number for number, _ in case) + 1, copy))[:MOST_STEPS]

    def _hoisted(self, case: Case) -> Case:
        """Give a container, a stream or an object a name, so that a test can see what a call did to it."""
        number, call = case[-1]
        if type(call) is not Call:
            return case
        new = max(number for number, _ in case) + 1
        for param in call.api.params:
            value = call.args.get(param.name)
            if "*" not in param.style and param.style != "argv" and _can_change(value):
                return (*case[:-1], (new, value), (number, call.given(param.name, Ref(new))))
        return case

    def value(self, old: Any) -> Any:
        kind: Any = type(old)
        generator, choose = self._generator, self._random.choice
        if kind is Call:
            return self._call(old)
        if kind is File:
            return self._file(old)
        if kind is bool:
            return not old
        if kind is str:
            return self._string(old) if self._chance(0.85) else generator.string()
        if kind is bytes:
            return self._string(old.decode(errors="replace")).encode(errors="replace")
        if kind in _NUMBERS and abs(old) < 10**110 and self._chance(0.7):
            new = choose((old + 1, old - 1, -old, old * 2, old // 2, old * 10, old * 1000, old // 10, old + 10))
            return round(new, 6) if kind is float else choose((new,) * 8 + (old + 0.5,))
        if kind in (list, tuple) and old:
            items = list(old)
            at = self._random.randrange(len(old))
            item = old[at]
            replacements = ([], [self.value(item)], [self.value(item)], [item, item], [item, self.value(item)])
            items[at : at + 1] = choose(replacements) if self._chance(0.85) else [generator.value(("any",), 1)]
            return kind(items[:8])
        if kind is dict and old and self._chance(0.8):
            key = choose(list(old))
            new_key = key if self._chance(0.6) else generator.string()
            item = self.value(old[key]) if self._chance(0.65) else generator.value(choose(_HELD), 1)
            return {**old, new_key: item}
        if kind is Lambda and self._chance(0.3):
            return Lambda(old.names, self.value(old.body))
        return generator.value(("any",) if old is None or kind is Ref else kinds.of_value(old))

    def _call(self, call: Call) -> Call:
        if not call.api.params:
            return call
        given = [param for param in call.api.params if param.name in call.args]
        param = self._random.choice(given if given and self._chance(0.6) else call.api.params)
        focus = self._generator.focus
        tested = [each for each in call.api.params if focus is not None and each.name in focus.variables]
        if tested and self._chance(0.5):
            param = self._random.choice(tested)
        self._generator.label = call.api.label
        self._generator.known = self._generator.corpus.values.get(f"{call.api.label} {param.name}", [])
        if param.style == "**":
            kept = call.args.get(param.name, {}) if self._chance(0.6) else {}
            return call.given(param.name, {**kept, **self._generator.argument(call.api, param)})
        if param.name not in call.args or self._chance(0.3):
            return call.given(param.name, self._generator.argument(call.api, param))
        if not param.required and self._chance(0.15):
            return call.without(param.name)
        new = self.value(call.args[param.name])
        return call.given(param.name, new) if param.style not in ("*", "argv") or type(new) is list else call

    def _string(self, old: str) -> str:
        return strings.changed(old, self._random, self._generator.string)

    def _file(self, old: File) -> File:
        if type(old.content) in (str, bytes) and self._chance(0.75):
            return replace(old, content=self.value(old.content))
        if old.form == "stream":
            return self._generator.value(kinds.of_value(old))
        return self._generator.file(old.form)


def _can_change(value: Any) -> bool:
    return type(value) in (list, dict, set, Call) or (type(value) is File and value.form == "stream")
