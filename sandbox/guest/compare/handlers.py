"""The three things that can be done with the calls of a running test: record them, vary one, or break a function."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import inspect
import sys
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, Coroutine

from ..forks import Parent
from ..probes.values import class_of, leaf_text
from . import hooks, sequences, variations
from .calls import Call
from .clock import clock
from .databases import databases
from .effects import Forbidden, effects
from .hooks import Answer
from .observation import Observation, completed
from .request import Break, Change, Comparing, Seed
from .state import State, in_stage

_MOST_IN_A_TEST = 8  # calls of one function
_MOST_IN_ALL = 300
_TRIAL_SECONDS = 0.6


class Done(BaseException):
    """Ends a test whose call has been varied. Not an Exception, so that the code under test lets it pass."""


class _Counter:
    """Numbers the calls that are not beneath another observed call."""

    def __init__(self, request: Comparing) -> None:
        self._request = request
        self._counts: Counter[str] = Counter()

    def _number(self, key: str) -> int | None:
        frame = sys._getframe(4)  # pyright: ignore[reportPrivateUsage]
        if frame.f_code.co_filename == hooks.__file__:  # a generator has a second wrapper
            frame = frame.f_back
        self._site = _site(frame)
        while frame:
            if frame.f_code.co_filename == hooks.__file__:
                return None
            frame = frame.f_back
        self._counts[key] += 1
        return self._counts[key] - 1


class Recorder(_Counter):
    """Describes calls as they are, and leaves the test to go on."""

    def __init__(self, request: Comparing, report: Callable[[str, int, dict[str, Any]], object]) -> None:
        super().__init__(request)
        self._report = report
        self._totals: Counter[str] = Counter()

    def begin_test(self) -> None:
        self._counts.clear()

    def __call__(self, key: str, function: Any, *given: Any) -> Coroutine[Any, Any, Answer] | None:
        number = self._number(key)
        if number is None or number >= _MOST_IN_A_TEST or hooks.observation:
            return None
        self._totals[key] += 1
        if self._totals[key] > _MOST_IN_ALL and (number or self._totals[key] > 3 * _MOST_IN_ALL):
            return None
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            self._report(key, number, {"answered": False})  # its items are the test's to take
            return None
        try:
            call = Call(self._request["subjects"][key], function, *given)
            hooks.observation = Observation(call, varied=False)
        except Exception:
            return None
        return self._record(key, number, hooks.observation)

    async def _record(self, key: str, number: int, observation: Observation) -> Answer:
        answer = await _answer(observation.call)
        hooks.observation = None
        with suppress(Exception):
            self._report(key, number, observation.end(*answer))
        return answer


class Varier(_Counter):
    """Stops a test at one call, and makes that call with each list of changes that the parent process sends."""

    def __init__(self, request: Comparing, seed: Seed, parent: Parent) -> None:
        super().__init__(request)
        self._seed = seed
        self._parent = parent
        self._site = 0
        self.has_begun = False

    def __call__(self, key: str, function: Any, *given: Any) -> Coroutine[Any, Any, Answer] | None:
        if self.has_begun or key != self._seed["function"] or self._number(key) != self._seed["number"]:
            return None
        return self.serve(Call(self._request["subjects"][key], function, *given))

    async def serve(self, call: Call) -> Answer:
        self.has_begun = True
        clock.skips_sleep = True
        elapsed = clock.elapsed
        start = State({**call.arguments, **call.shared()})
        rows = databases.parts()
        self._parent.send("ready")
        is_clean = True
        while is_clean:
            message = self._parent.receive()
            if message is None:
                break
            self._parent.limit(cpu=_TRIAL_SECONDS, asleep=_TRIAL_SECONDS)
            clock.elapsed = elapsed
            clock.reseed(1)
            outcome, observation = await self._trial(call, message["changes"])
            self._parent.limit(cpu=0, asleep=0)
            is_clean = _put_back(call, start, rows, observation)
            goes_on = any(change["steps"][0][0] == "then" for change in message["changes"])
            suggested = self._suggest(observation, message) if observation and not goes_on else []
            self._parent.send({"outcome": outcome, "suggested": suggested, "clean": is_clean})
        return Answer(error=Done())

    async def _trial(self, call: Call, changes: list[Change]) -> tuple[dict[str, Any], Observation | None]:
        try:
            for change in changes:
                call.apply(change)
        except Exception:
            return {"answered": False}, None
        observation = hooks.observation = Observation(call, varied=bool(changes))
        try:
            answer = Answer(await completed(call))
        except BaseException as error:
            answer = Answer(error=error)
        hooks.observation = None
        outcome = observation.end(*answer)
        if call.followers[0]:
            outcome["parts"].update(_later_calls(observation))
            outcome["marks"] = sorted(observation.marks)
        outcome["answered"] = not isinstance(answer.error, (Forbidden, MemoryError, RecursionError))
        outcome.update(changed=dict(call.changed), guessed=bool(call.guessed), site=self._site)
        if not changes and self._request["search"] == "nearby":
            outcome["inputs"] = _inputs(observation)
        return outcome, observation

    def _suggest(self, observation: Observation, message: dict[str, Any]) -> list[Change]:
        """From the call as the test made it, and from any that ran code which no other has."""
        search = self._request["search"]
        is_first = not message["changes"]
        with suppress(Exception):
            if search == "nearby" and is_first:
                return variations.nearby(observation)
            if search == "wide" and (is_first or observation.marks - message["reached"]):
                reached = observation.marks | message["reached"]
                aimed = variations.directed(observation, reached)[:60]
                rest = variations.in_turn([variations.wide(observation), aimed[6:]])
                return [*aimed[:6], *sequences.suggestions(observation.call), *rest]
        return []


class Breaker:
    def __init__(self, request: Comparing, asked: Break) -> None:
        self._subject = request["subjects"][asked["function"]]
        self._asked = asked
        self.was_called = False

    def __call__(self, key: str, function: Any, *given: Any) -> Coroutine[Any, Any, Answer] | None:
        if key != self._asked["function"]:
            return None
        self.was_called = True
        return self._broken(Call(self._subject, function, *given))

    async def _broken(self, call: Call) -> Answer:
        if self._asked["how"] == "empty":
            return Answer(object())
        if self._asked["how"] == "raise":
            return Answer(error=NotImplementedError("disabled by redfirst"))
        answer = await _answer(call)
        if answer.error is not None:
            return Answer(error=RuntimeError("another error"))
        return Answer(_another(answer.result))


async def _answer(call: Call) -> Answer:
    try:
        result = call.make()
        if inspect.iscoroutinefunction(call.function):
            result = await result
    except BaseException as error:
        return Answer(error=error)
    return Answer(result)


def _another(value: Any) -> Any:
    """Of the same type, where that is a plain one."""
    kind = class_of(value)
    if kind is bool:
        return not value
    if kind in (str, list, tuple):
        return value + kind("?")
    if kind is dict:
        return {**value, "?": "?"}
    with suppress(Exception):
        return value + 7919
    return object()


def _later_calls(observation: Observation) -> dict[str, str]:
    observation.changed_state = True
    hooks.observation = observation
    clock.stands_still = True
    databases.begin()
    effects.begin(guarded=True)
    try:
        return sequences.follow(observation.call)
    except Forbidden:
        return {}
    finally:
        hooks.observation = None
        effects.end()
        databases.end()


def _put_back(call: Call, start: State, rows: dict[str, str], observation: Observation | None) -> bool:
    """Whether the next trial can start from the same state in this process."""
    if observation and (start.fragile or call.is_spent or databases.written or effects.lasting):
        return False
    was_changed = observation is None or observation.changed_state or call.changed
    try:
        call.take_back()
    except Exception:
        return False
    if not was_changed:
        return True
    start.restore()
    return State({**call.arguments, **call.shared()}).parts == start.parts and databases.parts() == rows


def _inputs(observation: Observation) -> list[tuple[list[Any], str, str]]:
    """The way to each value, its text and its type."""
    places = [*observation.before.places, *databases.places()]
    plain = [place for place in places if class_of(place.value).__module__ in ("builtins", "datetime", "decimal")]
    values = [place for place in plain if not hasattr(place.value, "__iter__") or class_of(place.value) is str]
    return [(place.steps, leaf_text(place.value)[:2000], class_of(place.value).__name__) for place in values[:300]]


def _site(caller: Any) -> int:
    """The line of the test that made the call, if the test function made it itself."""
    while caller and not in_stage(caller.f_code.co_filename):  # such as an event loop
        caller = caller.f_back
    if caller and caller.f_code.co_name.startswith("test"):
        return caller.f_lineno
    return 0
