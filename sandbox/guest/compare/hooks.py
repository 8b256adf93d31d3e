"""What instrumented code calls. The host has put these calls into the files that changed."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import functools
import inspect
import sys
from contextlib import suppress
from typing import Any, Awaitable, Callable, Coroutine, NamedTuple

from ..location import FOLDER
from . import sequences
from .observation import Observation
from .state import plain_text


class Answer(NamedTuple):
    """What a function's caller gets."""

    result: Any = None
    error: BaseException | None = None

    def given(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.result


# Given a function's key, the function and its arguments: how to answer the call, or None to let it run as it is.
Handler = Callable[[str, Any, "tuple[Any, ...]", "dict[str, Any]"], "Coroutine[Any, Any, Answer] | None"]

handler: Handler | None = None
observation: Observation | None = None
functions: dict[str, Any] = {}
marks: set[int] = set()  # since the test began
arguments: dict[str, Any] = {}  # the last value under each name, in any function of the changed files
_last_operand: dict[int, Any] = {}


def mark(number: int) -> None:
    marks.add(number)
    if observation:
        observation.marks.add(number)


def truth(number: int, value: Any) -> Any:
    """Marks `number` if a condition holds, and the next number if it does not."""
    if value is None or type(value).__module__ == "builtins":
        mark(number if value else number + 1)
    elif not hasattr(type(value), "__bool__") and not hasattr(type(value), "__len__"):
        mark(number)
    else:  # asking could cost a query, so neither outcome is insisted on
        mark(number)
        mark(number + 1)
    return value


def operand(number: int, position: int, value: Any) -> Any:
    """Marks a comparison's number plus the position when the operand equals the one before it."""
    if position and observation:
        left = _last_operand.get(number)
        observation.compared(number + position, left, value)
        with suppress(Exception):
            if _are_plain(left, value) and left == value:
                mark(number + position)
    _last_operand[number] = value
    return value


def _are_plain(*values: Any) -> bool:
    return all(type(value) in (tuple, list, set) or plain_text(value) is not None for value in values)


def hint(number: int) -> type:
    """Stands in a type hint, to show whether anything evaluates that."""
    mark(number)
    return object


def entered(given: dict[str, Any]) -> None:
    if observation:
        return
    arguments.update(given)
    caller = sys._getframe(2)  # pyright: ignore[reportPrivateUsage]
    while caller and caller.f_code.co_filename.startswith(FOLDER):
        caller = caller.f_back
    if caller and caller.f_code.co_name.startswith(("test", "setUp")):
        sequences.note(given)


def watch(key: str) -> Callable[[Any], Any]:
    """A decorator that keeps the kind of the function, since frameworks ask for it."""

    def decorate(function: Any) -> Any:
        functions[key] = function

        def handled(positional: tuple[Any, ...], named: dict[str, Any]) -> Coroutine[Any, Any, Answer] | None:
            return handler(key, function, positional, named) if handler else None

        def plain(*positional: Any, **named: Any) -> Any:
            work = handled(positional, named)
            return finished(work).given() if work else function(*positional, **named)

        def generator(*positional: Any, **named: Any) -> Any:
            return (yield from plain(*positional, **named) or ())

        async def coroutine(*positional: Any, **named: Any) -> Any:
            work = handled(positional, named)
            return (await work).given() if work else await function(*positional, **named)

        async def async_generator(*positional: Any, **named: Any) -> Any:
            work = handled(positional, named)
            inner = (await work).given() if work else function(*positional, **named)
            step: Awaitable[Any] | None = inner and inner.__anext__()
            while step:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except BaseException as error:
                    step = inner.athrow(error)

        wrapper = plain
        if inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.iscoroutinefunction(function):
            wrapper = coroutine
        elif inspect.isasyncgenfunction(function):
            wrapper = async_generator
        return functools.wraps(function)(wrapper)

    return decorate


def finished(work: Coroutine[Any, Any, Any]) -> Any:
    """The result of a coroutine that never waits."""
    try:
        work.send(None)
    except StopIteration as end:
        return end.value
    raise RuntimeError("The call waits for an event loop.")
