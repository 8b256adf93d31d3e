"""Makes one recorded call, or one near it, and describes what came of it."""

from __future__ import annotations

import base64
import inspect
import io
import itertools
import pickle
import signal
from contextlib import redirect_stdout, suppress
from types import FunctionType
from typing import Any, Callable, Iterator, cast

from ..request import Call
from .lax_equality import laxity
from .nearby import MOST_LEAVES, Leaves, neighbours
from .targets import find, to_call_arguments
from .values import Description, brief, class_of, digest, leaf_text, outcome

_SECONDS = 1.0
_NEARBY_SECONDS = 0.2
_MOST_ITEMS = 200
_MOST_UNANSWERED = 4
_REPEATS = 12
_COMPARISONS = ("__eq__", "__ne__", "__contains__")


class _TimedOut(BaseException):
    pass


def _invoke(target: Any, positional: list[Any], named: dict[str, Any]) -> Any:
    result = target(*positional, **named)
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    value: Any = result
    if hasattr(class_of(value), "__next__") and not isinstance(value, io.IOBase):
        return list(itertools.islice(cast("Iterator[Any]", value), _MOST_ITEMS))
    return value


class Trial:
    def __init__(self, call: Call, *, as_test: bool = False) -> None:
        self._call = call
        self._target = find(call["module"], call["function"])
        self._invoke = _as_test(*call["caller"]) if as_test else _invoke

    def first(self) -> dict[str, Any]:
        """The call as the test made it."""
        arguments = self._arguments()
        answer, result = self._answer(arguments, _SECONDS)
        subject = result
        if self._call["function"].endswith(_COMPARISONS):
            subject = list(arguments.values())[:1]  # the receiver
        with suppress(Exception):
            answer["lax"] = laxity(subject)
        return answer

    def repeated(self) -> dict[str, Any]:
        digests: list[str] = []
        for _ in range(_REPEATS):
            answer, _result = self._answer(self._arguments(), _NEARBY_SECONDS)
            digests.append(answer["digest"])
        return {"digests": digests}

    def nearby(self, tested: set[str]) -> dict[str, Any]:
        leaves = Leaves(self._values(self._arguments())).found
        inputs = [(brief(leaf_text(leaf), 2000), type(leaf).__name__) for leaf in leaves[:MOST_LEAVES]]
        answers = dict(self._around(leaves, tested))
        return {"inputs": inputs, "complete": len(leaves) <= MOST_LEAVES, "answers": answers}

    def _around(self, leaves: list[Any], tested: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        unanswered = 0
        for change in neighbours(leaves):
            try:
                arguments = self._arguments()
                names = self._order(arguments)
                changed = Leaves(self._values(arguments), change).value
                arguments.update(zip(names, changed))
                key = digest(self._call["function"] + Description(arguments).text)
                if key in tested:
                    continue
                answer = self._answer(arguments, _NEARBY_SECONDS)[0]
            except (Exception, _TimedOut):
                unanswered += 1
                if unanswered > _MOST_UNANSWERED:
                    raise
                continue
            swaps = [f"{brief(repr(new), 40)} for {brief(repr(leaves[at]), 40)}" for at, new in change.items()]
            label = ", ".join(swaps)
            found = {"at": list(change), "label": label, "digest": answer["digest"], "text": brief(answer["text"], 60)}
            yield digest(repr(change)), found

    def _arguments(self) -> dict[str, Any]:
        return pickle.loads(base64.b64decode(self._call["pickled"]))

    def _order(self, arguments: dict[str, Any]) -> list[str]:
        """The receiver comes last, since its state can crowd out the other arguments."""
        return sorted(arguments, key=lambda name: name == "self")

    def _values(self, arguments: dict[str, Any]) -> list[Any]:
        return [arguments[name] for name in self._order(arguments)]

    def _answer(self, arguments: dict[str, Any], seconds: float) -> tuple[dict[str, Any], Any]:
        before = Description(arguments).text
        printed = io.StringIO()
        positional, named = to_call_arguments(self._target, arguments)
        raised = False
        signal.signal(signal.SIGALRM, _time_out)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            with redirect_stdout(printed):
                result = self._invoke(self._target, positional, named)
        except _TimedOut:
            raise
        except BaseException as error:
            result = error
            raised = True
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        text, leaves = outcome(result, raised, before, arguments)
        output = printed.getvalue()
        if output:
            text = f"{text}, printing {output!r}"
            leaves = [*leaves, output.strip()]
        leaves = [brief(leaf, 2000) for leaf in dict.fromkeys(leaves)][:100]
        misses_files = raised and isinstance(result, OSError)
        answer = {"digest": digest(text), "text": brief(text), "leaves": leaves, "misses_files": misses_files}
        return answer, result


def _time_out(*_: object) -> None:
    raise _TimedOut


def _as_test(file: str, module: str, function: str) -> Callable[..., Any]:
    """`_invoke`, looking to anything that inspects the stack like the test code that made the call."""
    code = _invoke.__code__.replace(co_filename=file, co_name=function)
    return FunctionType(code, {**globals(), "__name__": module, "__file__": file})
