"""Turns an exception into plain data. The host decides which frames are tests and which are source."""

from __future__ import annotations

import sys
import traceback
from types import FrameType
from typing import Any, Iterable

import pytest

_LONGEST = 4000
_OPERATORS = {
    **{f"assert{kind}Equal": "==" for kind in ("", "Dict", "List", "Tuple", "Set", "Sequence", "MultiLine")},
    **{"assertEquals": "==", "assertAlmostEqual": "==", "assertCountEqual": "=="},
    **{"assertNotEqual": "!=", "assertNotAlmostEqual": "!=", "assertIn": "in", "assertNotIn": "not in"},
    **{"assertIs": "is", "assertIsNot": "is not", "assertIsNone": "is", "assertIsNotNone": "is not"},
    **{"assertLess": "<", "assertLessEqual": "<=", "assertGreater": ">", "assertGreaterEqual": ">="},
}
OUTSIDE_BODY = "_redfirst_outside_body"  # set on an exception that is known to come from set-up or tear-down
_AROUND_BODY = ("_callSetUp", "_callTearDown", "_callCleanup")


def shown(value: object, how: Any = repr) -> str:
    try:
        return shorten(how(value))
    except Exception:
        return f"<unprintable {type(value).__name__}>"


def shorten(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} ... {text[-_LONGEST // 2 :]}"


def stack(frame: FrameType | None) -> list[tuple[str, int, str]]:
    return _listed(reversed(list(traceback.walk_stack(frame)))) if frame else []


def _listed(frames: Iterable[tuple[FrameType, int]]) -> list[tuple[str, int, str]]:
    listed = [(frame.f_code.co_filename, line or 0, frame.f_code.co_name) for frame, line in frames]
    return listed if len(listed) <= 160 else listed[:100] + listed[-60:]


def _unittest_frames(error: BaseException) -> list[FrameType]:
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return [frame for frame in frames if frame.f_globals.get("__name__") == "unittest.case"]


def outside_body(error: BaseException) -> bool:
    """pytest counts unittest's setUp and tearDown as part of the call."""
    if OUTSIDE_BODY in vars(error):
        return True
    return any(frame.f_code.co_name in _AROUND_BODY for frame in _unittest_frames(error))


def only_skips(error: BaseException) -> bool:
    skips = (pytest.skip.Exception, pytest.xfail.Exception, getattr(sys.modules.get("unittest"), "SkipTest", ()))
    return isinstance(error, skips)


class Comparisons:
    """A plugin that remembers the last comparison that was false in an `assert`."""

    def __init__(self) -> None:
        self._last: tuple[FrameType | None, int, dict[str, str]] | None = None

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        for frame, _ in traceback.walk_stack(sys._getframe()):  # pyright: ignore[reportPrivateUsage]
            if frame.f_code.co_name == "_call_reprcompare" and frame.f_back:
                sides = {"operator": op, "left": shown(left), "right": shown(right)}
                held = all(result is True for result in frame.f_locals.get("results", (False,)))
                self._last = None if held else (frame.f_back, frame.f_back.f_lineno, sides)
                return

    def behind(self, error: BaseException) -> dict[str, str] | None:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        return self._last[2] if self._last and frames and frames[-1] is self._last[0] else None

    def forget(self) -> None:
        self._last = None


def describe(error: BaseException, text: str = "", compared: dict[str, str] | None = None) -> dict[str, Any]:
    inner: Any = getattr(error, "failures", [error])[0] if type(error).__name__ == "MultipleDoctestFailures" else error
    if type(inner).__module__ == "doctest":
        if hasattr(inner, "exc_info"):
            return describe(inner.exc_info[1], text)
        sides = {"operator": "==", "left": shorten(inner.got.strip()), "right": shorten(inner.example.want.strip())}
        message = shorten(inner.example.source.strip())
        return {"kind": "doctest", "type": "DocTestFailure", "message": message, "compared": sides, "text": text}
    frames = _listed(traceback.walk_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and error.filename.endswith(".py"):
        frames.append((error.filename, error.lineno or 0, "<module>"))
    message = shown(error, str)
    kind = _kind(error, message)
    return {
        "kind": kind,
        "type": type(error).__name__,
        "message": message,
        "causes": [f"{type(cause).__name__}: {shown(cause, str)}" for cause in _causes(error)],
        "frames": frames,
        "compared": compared or (_unittest_comparison(error) if kind == "assertion" else None),
        "text": shorten(text or f"{type(error).__name__}: {message}"),
    }


def _kind(error: BaseException, message: str) -> str:
    if isinstance(error, pytest.fail.Exception):
        return "did-not-raise" if message.startswith(("DID NOT RAISE", "DID NOT WARN")) else "assertion"
    if not isinstance(error, AssertionError):
        return "exception"
    for frame in _unittest_frames(error):
        said = str(frame.f_locals.get("standardMsg"))
        if frame.f_code.co_name == "_raiseFailure" and said.split()[1:3] in (["not", "raised"], ["not", "triggered"]):
            return "did-not-raise"
    return "assertion"


def _causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for current in found:
        chained = current.__cause__ or (None if current.__suppress_context__ else current.__context__)
        members: Any = getattr(current, "exceptions", ()) if "ExceptionGroup" in type(current).__name__ else ()
        for cause in (chained, *members):
            if cause is not None and len(found) <= 10 and not any(cause is known for known in found):
                found.append(cause)
    return found[1:]


def _unittest_comparison(error: BaseException) -> dict[str, str] | None:
    for frame in _unittest_frames(error):
        name = frame.f_code.co_name
        if name in _OPERATORS:
            left, right = (frame.f_locals.get(variable) for variable in frame.f_code.co_varnames[1:3])
            right = None if name.endswith("None") else right
            return {"operator": _OPERATORS[name], "left": shown(left), "right": shown(right)}
    return None
