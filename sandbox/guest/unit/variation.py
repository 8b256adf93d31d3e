"""Changes a case a little: an argument, a step, or a value that a comparison was seen to want."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

from itertools import islice
from typing import Any, Iterator

from . import kinds, samples
from .cases import Call, Case, Lambda, Ref, all_parts, calls, rewritten, text_of, used, with_step
from .generator import ValueGenerator
from .runner import Runner

MOST_STEPS = 7
_NUMBERS = (int, float)


class Changer:
    def __init__(self, generator: ValueGenerator, runner: Runner) -> None:
        self._generator = generator
        self._runner = runner
        self._random = generator.random
        self._chance = generator.chance
        self._live: dict[int, tuple[Case, dict[int, Any]]] = {}

    def fresh(self, api: Any) -> Case:
        self._generator.refs = {}
        self._generator.used = []
        return ((0, self._generator.call(api)),)

    def changed(self, parent: Case) -> Case:
        if id(parent) not in self._live:
            self._live[id(parent)] = parent, self._runner.run(parent).values
        _, live = self._live[id(parent)]
        case = parent
        owners = [number for number, value in live.items() if self._runner.catalogue.members(value)]
        for _ in range(self._random.choice((1, 1, 1, 2, 2, 3))):
            roll = self._random.random()
            if owners and roll < 0.5 and len(case) < MOST_STEPS:
                owner = owners[-1] if self._chance(0.6) else self._random.choice(owners)
                case = self._extended(case, owner, live)
            elif len(case) > 1 and roll < 0.58:
                case = self._rearranged(case)
            elif roll > 0.97:
                case = self._hoisted(case)
            else:
                index = len(case) - 1 if self._chance(0.5) else self._random.randrange(len(case))
                self._see(case[:index], live)
                case = with_step(case, index, self.value(case[index][1]))
        return case

    def _see(self, before: Case, live: dict[int, Any]) -> None:
        self._generator.refs = {number: live[number] for number, _ in before if live.get(number) is not None}
        self._generator.used = []
        for call in calls(before):
            if call.receiver:
                self._generator.used += call.args.values()

    def _extended(self, case: Case, owner: int, live: dict[int, Any]) -> Case:
        numbers = [number for number, _ in case]
        if owner not in numbers:
            return case
        place = len(case) if self._chance(0.7) else self._random.randint(numbers.index(owner) + 1, len(case))
        self._see(case[:place], live)
        call = self._generator.call(self._random.choice(self._runner.catalogue.members(live[owner])), Ref(owner))
        return (*case[:place], (max([*numbers, *live]) + 1, call), *case[place:])

    def _rearranged(self, case: Case) -> Case:
        index = self._random.randrange(1, len(case))
        number, value = case[index]
        if self._chance(0.4) and number not in used(case):
            return case[:index] + case[index + 1 :]
        copy = value if self._chance(0.5) else self.value(value)
        return (*case, (max(number for number, _ in case) + 1, copy))[:MOST_STEPS]

    def _hoisted(self, case: Case) -> Case:
        """Give a list or dict a name, so that a test can see what a call did to it."""
        number, call = case[-1]
        if type(call) is not Call:
            return case
        new = max(number for number, _ in case) + 1
        for param in call.api.params:
            value = call.args.get(param.name)
            if "*" not in param.style and type(value) in (list, dict, set):
                return (*case[:-1], (new, value), (number, call.given(param.name, Ref(new))))
        return case

    def value(self, old: Any) -> Any:
        kind: Any = type(old)
        generator, choose = self._generator, self._random.choice
        if kind is Call:
            return self._call(old)
        if kind is bool:
            return not old
        if kind is str:
            return self._string(old)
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
            items[at : at + 1] = choose(replacements)
            return kind(items[:8])
        if kind is dict and old and self._chance(0.7):
            key = choose(list(old))
            new_key = key if self._chance(0.6) else generator.string()
            return {**old, new_key: self.value(old[key])}
        if kind is Lambda and self._chance(0.3):
            return Lambda(old.names, self.value(old.body))
        return generator.value(("any",) if old is None or kind is Ref else kinds.of_value(old))

    def _call(self, call: Call) -> Call:
        if not call.api.params:
            return call
        given = [param for param in call.api.params if param.name in call.args]
        param = self._random.choice(given if given and self._chance(0.6) else call.api.params)
        self._generator.label = call.api.label
        if param.name not in call.args or param.style == "**" or self._chance(0.3):
            return call.given(param.name, self._generator.argument(call.api, param))
        if not param.required and self._chance(0.15):
            return call.without(param.name)
        new = self.value(call.args[param.name])
        return call.given(param.name, new) if param.style != "*" or type(new) is list else call

    def _string(self, old: str) -> str:
        random = self._random
        piece = self._generator.string() if self._chance(0.6) else random.choice(samples.CHARACTERS)
        at = random.randint(0, len(old))
        roll = random.randrange(12)
        end = min(len(old), at + random.choice((1, 1, 2, 4)))
        if roll == 0:
            return random.choice((old.upper(), old.lower(), old.title(), old[:1].lower() + old[1:].upper()))
        before, middle, after = old[:at], old[at:end], old[end:]
        edits = (
            before,
            middle + after,
            before + after,
            old + piece,
            old + piece,
            piece + old,
            f"{old} {piece}",
            before + piece + middle + after,
            before + piece + after,
            before + middle * 2 + after,
            before + piece,
        )
        return edits[roll - 1][:70]


def distance(left: Any, right: Any) -> float | None:
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        return abs(left - right) if max(abs(left), abs(right)) < 10**200 else None
    if type(left) is str and type(right) is str:
        return sum(a != b for a, b in zip(left, right)) + abs(len(left) - len(right))
    return None


def steered(case: Case, left: Any, right: Any) -> Iterator[Case]:
    """Where one side of a comparison came from an argument, put the other side there."""
    leaves = [part for part in all_parts(case) if type(part) in (str, int, float)]
    swaps: list[tuple[Any, Any]] = []
    for seen, wanted in ((left, right), (right, left)):
        many = type(wanted) in (list, tuple, set, frozenset, dict, range)
        others = list(islice(wanted, 4)) if many else [wanted]
        for other in others:
            for leaf in leaves:
                swaps += [(leaf, new) for new in _toward(leaf, seen, other)]
    made = {text_of(case)}
    for old, new in swaps[:24]:
        changed = _swapped(case, old, new)
        if text_of(changed) not in made:
            made.add(text_of(changed))
            yield changed


def _swapped(case: Case, old: Any, new: Any) -> Case:
    def swap(part: Any) -> Any:
        return new if part is old else part

    return tuple((number, rewritten(value, swap)) for number, value in case)


def _toward(leaf: Any, seen: Any, wanted: Any) -> list[Any]:
    if {type(seen), type(wanted), type(leaf)} == {str} and len(wanted) < 40:
        if seen.lower() not in leaf.lower():
            return []
        return [leaf.replace(seen, wanted, 1), wanted + leaf, leaf + wanted]
    if type(seen) not in _NUMBERS or type(wanted) not in _NUMBERS or not distance(seen, wanted):
        return []
    if type(leaf) is str:
        if type(wanted) is int and seen == len(leaf) and 0 <= wanted < 60:
            return [((leaf or "a") * 60)[:size] for size in (wanted, wanted + 1)]
        return [leaf.replace(str(seen), str(wanted), 1)] if str(seen) in leaf else []
    if leaf == seen:
        return [wanted, wanted + 1, wanted - 1]
    return [leaf + wanted - seen] if type(leaf) is type(seen) is type(wanted) is int else []
