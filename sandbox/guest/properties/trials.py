"""Runs a property on sample inputs, and under Hypothesis. Inputs are code, so that each run's values are new."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from types import CodeType
from typing import Any, Callable, Dict, Mapping, Sequence

import hypothesis

from ..unit.assertions import literal
from ..unit.guard import ForbiddenCall, guard
from ..unit.names import namespace
from .domains import QUIET, Domain, scope

Input = Dict[str, str]
HELD, IDLE, BROKEN, ERRED = "held", "idle", "broken", "erred"  # idle: it held, but showed nothing
_FILE = "<property>"
_INPUTS = 150
_CONFIRMING = 300


class Unfit(Exception):
    """The subject does what no unit test may."""


@dataclass(frozen=True)
class Law:
    name: str  # of its test, less "test_"
    given: Mapping[str, Domain]
    body: Sequence[str]
    subjects: Sequence[str]
    premise: str = "None"  # an input on which this raises is outside the subject's domain
    telling: str = "True"  # after the body: whether the input put the law to any test
    promise: str = ""  # who says that it must hold, if anyone
    binding: bool = False  # the promise covers whatever the types allow, negative numbers too
    undoes: bool = False  # a round trip, which an error on the way back also breaks
    rank: int = 1  # how much it says: 0 is little, 2 a relation between calls, 3 or more a round trip
    by_model: bool = False


@lru_cache(maxsize=None)
def _compiled(text: str, mode: str) -> CodeType:
    return compile(text, _FILE, mode, dont_inherit=True)


def _guarded(work: Callable[[dict[str, Any]], Any], given: Input) -> Any:
    names = namespace()
    guard.warned.clear()
    guard.begin()
    try:
        names.update({name: eval(_compiled(code, "eval"), names) for name, code in given.items()})
        result = work(names)
    except (ForbiddenCall, SystemExit) as error:
        raise Unfit from error
    finally:
        guard.active = False
    if guard.fault:
        raise Unfit
    if guard.warned:
        raise Warning
    return result


def value_of(code: str, given: Input) -> Any:
    return _guarded(lambda names: eval(_compiled(code, "eval"), names), given)


def accepts(code: str, given: Input) -> bool:
    """Raises Unfit, unless the call is only slow."""
    try:
        value_of(code, given)
    except Unfit:
        if guard.fault not in ("does not return", ""):
            raise
    except Exception:
        return False
    else:
        return True
    return False


def outcome(law: Law, given: Input) -> str:
    def work(names: dict[str, Any]) -> str:
        exec(_compiled("\n".join(law.body), "exec"), names)
        return HELD if eval(_compiled(law.telling, "eval"), names) else IDLE

    try:
        return _guarded(work, given)
    except AssertionError as error:
        trace: Any = error.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        return BROKEN if trace.tb_frame.f_code.co_filename == _FILE else ERRED
    except (Unfit, Warning):
        raise Unfit from None
    except BaseException as error:
        return IDLE if type(error).__name__ == "UnsatisfiedAssumption" else ERRED


def inputs(given: Mapping[str, Domain], *, known: bool = False) -> list[Input]:
    """The shortest first. Values from one domain are often equal or neighbours. With `known`, those values."""
    random = Random(0)
    pools: dict[str, tuple[str, ...]] = {}
    for name, each in given.items():
        pools[name] = each.known if known and each.known else each.samples
    if not all(pools.values()):
        return []
    found: dict[str, Input] = {}
    for turn in range(_INPUTS):
        near = random.random() < 0.4
        step = 1 if random.random() < 0.8 else 0
        one: Input = {}
        for at, (name, pool) in enumerate(pools.items()):
            if near or at == 0:
                pick = turn + at * step
            else:
                pick = random.randrange(10**6)
            one[name] = pool[pick % len(pool)]
        found[repr(one)] = one
    return sorted(found.values(), key=size)


def size(given: Input) -> tuple[int, str]:
    return len("".join(given.values())), repr(given)


def shrunk(law: Law, failing: Input, fails: Callable[[Input], bool]) -> Input:
    def spelt(values: dict[str, Any]) -> Input:
        return {name: literal(value) or "unspeakable" for name, value in values.items()}

    if not any(each.made for each in law.given.values()):
        with suppress(Exception):
            drawn = hypothesis.strategies.fixed_dictionaries({n: eval(d.code, scope()) for n, d in law.given.items()})
            options = hypothesis.settings(max_examples=_CONFIRMING, **QUIET)
            found = hypothesis.find(drawn, lambda values: fails(spelt(values)), settings=options, random=Random(0))
            return min(spelt(found), failing, key=size)
    return failing


def confirmed(law: Law) -> bool:
    """On three times as many examples as the delivered test will draw, since it may draw others."""

    def test(**values: Any) -> None:
        _guarded(lambda names: exec(_compiled("\n".join(law.body), "exec"), {**names, **values}), {})

    options = hypothesis.settings(max_examples=_CONFIRMING, phases=[hypothesis.Phase.generate], **QUIET)
    try:
        strategies = {name: eval(each.code, scope()) for name, each in law.given.items()}
        run = options(hypothesis.given(**strategies)(test))
        run()
    except BaseException:
        return False
    return True
