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
from typing import Any, Callable, Iterator

from ..request import Call
from .lax_equality import laxity
from .nearby import MOST_LEAVES, Leaves, neighbours
from .targets import find, spread
from .values import Description, brief, class_of, digest, leaf_text, outcome

_SECONDS = 1.0
_NEARBY_SECONDS = 0.2
_MOST_ITEMS = 200
_MOST_UNANSWERED = 4
_REPEATS = 12
_COMPARISONS = ("__eq__", "__ne__", "__contains__")


class _Late(BaseException):
    pass


def _invoke(target: Any, positional: list[Any], named: dict[str, Any]) -> Any:
    result = target(*positional, **named)
    if inspect.iscoroutine(result):
        import asyncio

        return asyncio.run(result)
    lazy: Any = result
    is_iterator = hasattr(class_of(lazy), "__next__") and not isinstance(lazy, io.IOBase)
    return list(itertools.islice(lazy, _MOST_ITEMS)) if is_iterator else lazy


class Trial:
    def __init__(self, call: Call, *, as_test: bool = False) -> None:
        self._call = call
        self._target = find(call["module"], call["function"])
        self._invoke = _as_test(*call["caller"]) if as_test else _invoke

    def first(self) -> dict[str, Any]:
        """The call as the test made it."""
        arguments = self._arguments()
        answer, result = self._answer(arguments, _SECONDS)
        compared = self._call["function"].endswith(_COMPARISONS)
        with suppress(Exception):
            answer["lax"] = laxity(list(arguments.values())[:1] if compared else result)
        return answer

    def repeated(self) -> dict[str, Any]:
        answers = [self._answer(self._arguments(), _NEARBY_SECONDS)[0]["digest"] for _ in range(_REPEATS)]
        return {"digests": answers}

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
                arguments.update(zip(names, Leaves(self._values(arguments), change).value))
                if digest(self._call["function"] + Description(arguments).text) in tested:
                    continue
                answer = self._answer(arguments, _NEARBY_SECONDS)[0]
            except (Exception, _Late):
                unanswered += 1
                if unanswered > _MOST_UNANSWERED:
                    raise
                continue
            label = ", ".join(f"{brief(repr(new), 40)} for {brief(repr(leaves[at]), 40)}" for at, new in change.items())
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
        before, printed = Description(arguments).text, io.StringIO()
        positional, named = spread(self._target, arguments)
        signal.signal(signal.SIGALRM, _too_late)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            with redirect_stdout(printed):
                result, raised = self._invoke(self._target, positional, named), False
        except _Late:
            raise
        except BaseException as error:
            result, raised = error, True
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        text, leaves = outcome(result, raised, before, arguments)
        if printed.getvalue():
            text, leaves = f"{text}, printing {printed.getvalue()!r}", [*leaves, printed.getvalue().strip()]
        leaves = [brief(leaf, 2000) for leaf in dict.fromkeys(leaves)][:100]
        missed = raised and isinstance(result, OSError)
        return {"digest": digest(text), "text": brief(text), "leaves": leaves, "misses_files": missed}, result


def _too_late(*_: object) -> None:
    raise _Late


def _as_test(file: str, module: str, function: str) -> Callable[..., Any]:
    """`_invoke`, looking to anything that inspects the stack like the test code that made the call."""
    code = _invoke.__code__.replace(co_filename=file, co_name=function)
    return FunctionType(code, {**globals(), "__name__": module, "__file__": file})
