"""Hypothesis strategies for a parameter, as code. Each level is narrower than the last, down to its known values."""

from __future__ import annotations

import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import chain
from typing import Any, Iterable, Sequence

from hypothesis import HealthCheck, Phase, given, settings, strategies

from ..unit import kinds
from ..unit.assertions import literal
from ..unit.cases import Kind, Param, spell
from ..unit.names import namespace, resolve, spelled

LEVELS = 4
QUIET: dict[str, Any] = {
    "derandomize": True,
    "database": None,
    "deadline": None,
    "suppress_health_check": list(HealthCheck),
}
LIMIT_NAME = re.compile(r"max_?(len|length|size|width|chars|items|count)|limit|width|length|size|n")
_DRAWN = 70
_MOST_KNOWN = 8
_SMALL = 3  # the bound of a domain in which equal values are likely
_FIXED = {
    "datetime:date": "st.dates()",
    "datetime:datetime": "st.datetimes()",
    "datetime:time": "st.times()",
    "datetime:timedelta": 'st.timedeltas(__("datetime:timedelta")(0), __("datetime:timedelta")(days=1000))',
    "decimal:Decimal": "st.decimals(0, 1000, places=2)",
    "fractions:Fraction": "st.fractions(0, 1000, max_denominator=12)",
    "uuid:UUID": "st.uuids()",
}


@dataclass(frozen=True)
class Domain:
    code: str
    kind: str  # as the first word of a Kind, or "object" for one of the project's
    known: tuple[str, ...] = ()  # values that are worth a try, whether or not the strategy can draw them
    made: tuple[str, ...] = ()  # stand for what it draws, where that has no literal

    @property
    def samples(self) -> tuple[str, ...]:
        return self.made or drawn(self.code)


def scope() -> dict[str, Any]:
    return {**namespace(), "st": strategies}


@lru_cache(maxsize=None)
def drawn(code: str) -> tuple[str, ...]:
    found: list[Any] = []

    @settings(max_examples=_DRAWN, phases=[Phase.generate], **QUIET)
    @given(eval(code, scope()))
    def draw(value: Any) -> None:
        found.append(repr(value) if type(value) is float else literal(value))

    draw()
    return tuple(dict.fromkeys(filter(None, found)))


def values_of(codes: Iterable[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for code in codes:
        with suppress(Exception):
            found[code] = eval(code, namespace())
    return found


def kind_of(param: Param, seeds: Iterable[Any]) -> Kind | None:
    """A hint outranks real calls, which outrank any other clue."""
    seen = [kinds.of_value(value) for value in seeds if value is not None]
    stated = [kind for kind in param.kinds if kind[0] not in ("NoneType", "any")]
    counts = Counter(kind[0] for kind in seen if not param.typed or kinds.fits(kind, param.kinds))
    if not counts:
        return stated[0] if stated else None
    commonest = counts.most_common(1)[0][0]
    if param.typed:
        for kind in stated:
            if kind[0] == commonest:
                return kind
    alike = [kind for kind in seen if kind[0] == commonest]
    return max(alike, key=lambda kind: len(repr(kind)))  # the most detailed


def one_of(codes: Sequence[str], kind: str) -> Domain | None:
    """A spread of the known values, from the shortest to the longest."""
    ordered = sorted(set(codes), key=lambda code: (len(code), code))
    if not ordered:
        return None
    chosen = tuple(ordered[:: math.ceil(len(ordered) / _MOST_KNOWN)])
    return Domain(f"st.sampled_from([{', '.join(chosen)}])", kind, tuple(ordered), chosen)


def domain(
    param: Param, seeds: Sequence[str], constants: Sequence[str], level: int, *, small: bool = False
) -> Domain | None:
    """`constants` are the strings in its function. A `small` domain makes equal values likely."""
    values = values_of(seeds)
    kind = kind_of(param, values.values())
    if kind is None:
        return None
    fitting = {code: value for code, value in values.items() if kinds.of_value(value)[0] == kind[0]}
    if level == LEVELS - 1 and fitting:
        return one_of(list(fitting), kind[0])
    if small:
        most = _SMALL
    elif LIMIT_NAME.fullmatch(param.name):
        most = 20
    else:
        most = 0
    code = _strategy(kind, list(fitting.values()), constants, level, most)
    extra = [spell(text) for text in constants] if kind == kinds.STR and not small else []
    return Domain(code, kind[0], (*fitting, *extra)) if code else None


def _strategy(kind: Kind, seeds: list[Any], constants: Sequence[str], level: int, most: int) -> str | None:
    def inner(options: Sequence[Kind], items: Iterable[Any], size: int = 20) -> str | None:
        found = list(items)
        first = next((each for each in options if each[0] not in ("any", "NoneType")), kinds.INT)
        return _strategy(first, [item for item in found if kinds.of_value(item)[0] == first[0]], constants, level, size)

    name = kind[0]
    filled = ", min_size=1" if level > 0 else ""
    if name in ("int", "float"):
        largest = max((abs(seed) for seed in seeds if abs(seed) < 10**12), default=999)
        top = most or 10 ** max(len(str(int(largest))), 2)
        signed = level == 0 and not most and (not seeds or min(seeds) < 0)
        least = -top if signed else int(level > 1)
        function = "integers" if name == "int" else "floats"
        return f"st.{function}({spell(least)}, {spell(top)})"
    if name == "str":
        if most == _SMALL:
            return f"st.text({spell('aAb')}{filled}, max_size=2)"
        return f"st.text({spell(_alphabet(seeds, constants, level))}{filled})"
    if name in ("list", "tuple", "set"):
        item = inner(kind[1], chain.from_iterable(seeds))
        if not item:
            return None
        if name == "set":
            return f"st.sets({item}{filled})"
        lists = f"st.lists({item}{filled})"
        return f"{lists}.map(tuple)" if name == "tuple" else lists
    if name == "dict":
        keys = inner(kind[1] or (kinds.STR,), chain.from_iterable(seeds), _SMALL)
        items = inner(kind[2], (item for seed in seeds for item in seed.values()))
        return keys and items and f"st.dictionaries({keys}, {items}{filled})"
    if name == "one of" and kind[1]:
        return f"st.sampled_from({spell(list(kind[1]))})"
    if name == "class":
        if issubclass(resolve(kind[1]), Enum):
            return f"st.sampled_from({spelled(kind[1])})"
        return _FIXED.get(kind[1])
    return {"bool": "st.booleans()", "bytes": f"st.binary({filled[2:]})"}.get(name)


def _alphabet(seeds: Sequence[str], constants: Sequence[str], level: int) -> str:
    """A few letters of each class that the examples use, so that runs and repeats are likely, and their signs."""
    text = "".join(seeds) or "aA0 "
    classes = (("[a-z]", "abc"), ("[A-Z]", "XY"), ("[0-9]", "019"))
    letters = "".join(few for pattern, few in classes if re.search(pattern, text))
    own = "".join(constant for constant in constants if len(constant) <= 2)
    signs = Counter(filter(_is_sign, text + own))
    most_signs = 6 if level < 2 else 0
    common = sorted(sign for sign, _ in signs.most_common(most_signs))
    return letters + "".join(common) or "abc"


def _is_sign(character: str) -> bool:
    if character.isascii() and character.isalnum():
        return False
    return character.isprintable() or character in "\n\t"
