"""Turns an exception into plain data. The host decides which frames are tests and which are source."""

from __future__ import annotations

import sys
import traceback
from types import FrameType
from typing import Any, Iterable

import pytest

_LONGEST = 4000
_OPERATORS = {
    "assertEqual": "==",
    "assertEquals": "==",
    "assertAlmostEqual": "==",
    "assertCountEqual": "==",
    "assertDictEqual": "==",
    "assertListEqual": "==",
    "assertTupleEqual": "==",
    "assertSetEqual": "==",
    "assertSequenceEqual": "==",
    "assertMultiLineEqual": "==",
    "assertNotEqual": "!=",
    "assertNotAlmostEqual": "!=",
    "assertIn": "in",
    "assertNotIn": "not in",
    "assertIs": "is",
    "assertIsNone": "is",
    "assertIsNot": "is not",
    "assertIsNotNone": "is not",
    "assertLess": "<",
    "assertLessEqual": "<=",
    "assertGreater": ">",
    "assertGreaterEqual": ">=",
}
OUTSIDE_BODY = "_redfirst_outside_body"  # set on an exception that is known to come from set-up or tear-down
_AROUND_BODY = ("_callSetUp", "_callTearDown", "_callCleanup")


def _safe_text(value: object, convert: Any = repr) -> str:
    try:
        return shorten(convert(value))
    except Exception:
        return f"<unprintable {type(value).__name__}>"


def shorten(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    half = _LONGEST // 2
    return f"{text[:half]} ... {text[-half:]}"


def stack(frame: FrameType | None) -> list[tuple[str, int, str]]:
    if frame is None:
        return []
    innermost_first = list(traceback.walk_stack(frame))
    return _describe_frames(reversed(innermost_first))


def _describe_frames(frames: Iterable[tuple[FrameType, int]]) -> list[tuple[str, int, str]]:
    listed = [(frame.f_code.co_filename, line or 0, frame.f_code.co_name) for frame, line in frames]
    if len(listed) > 160:
        return listed[:100] + listed[-60:]
    return listed


def _unittest_frames(error: BaseException) -> list[FrameType]:
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return [frame for frame in frames if frame.f_globals.get("__name__") == "unittest.case"]


def outside_body(error: BaseException) -> bool:
    """pytest counts unittest's setUp and tearDown as part of the call."""
    if OUTSIDE_BODY in vars(error):
        return True
    return any(frame.f_code.co_name in _AROUND_BODY for frame in _unittest_frames(error))


def only_skips(error: BaseException) -> bool:
    unittest_skip = getattr(sys.modules.get("unittest"), "SkipTest", ())
    return isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception, unittest_skip))


class Comparisons:
    """A plugin that remembers the last comparison that was false in an `assert`."""

    def __init__(self) -> None:
        self._last: tuple[FrameType, dict[str, str]] | None = None  # the frame of the assert, and what it compared

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        for frame, _ in traceback.walk_stack(sys._getframe()):  # pyright: ignore[reportPrivateUsage]
            if frame.f_code.co_name == "_call_reprcompare" and frame.f_back:
                sides = {"operator": op, "left": _safe_text(left), "right": _safe_text(right)}
                results = frame.f_locals.get("results", (False,))
                if all(result is True for result in results):
                    self._last = None
                else:
                    self._last = (frame.f_back, sides)
                return

    def cause_of(self, error: BaseException) -> dict[str, str] | None:
        """The last false comparison, if it was made in the frame that raised the error."""
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if not self._last or not frames:
            return None
        frame, sides = self._last
        return sides if frames[-1] is frame else None

    def forget(self) -> None:
        self._last = None


def describe(error: BaseException, text: str = "", compared: dict[str, str] | None = None) -> dict[str, Any]:
    inner: Any = error
    if type(error).__name__ == "MultipleDoctestFailures":
        inner = getattr(error, "failures", [error])[0]
    if type(inner).__module__ == "doctest":
        if hasattr(inner, "exc_info"):
            return describe(inner.exc_info[1], text)
        sides = {"operator": "==", "left": shorten(inner.got.strip()), "right": shorten(inner.example.want.strip())}
        message = shorten(inner.example.source.strip())
        return {"kind": "doctest", "type": "DocTestFailure", "message": message, "compared": sides, "text": text}
    frames = _describe_frames(traceback.walk_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and error.filename.endswith(".py"):
        frames.append((error.filename, error.lineno or 0, "<module>"))
    message = _safe_text(error, str)
    kind = _kind(error, message)
    causes = [f"{type(cause).__name__}: {_safe_text(cause, str)}" for cause in _causes(error)]
    if not compared and kind == "assertion":
        compared = _unittest_comparison(error)
    return {
        "kind": kind,
        "type": type(error).__name__,
        "message": message,
        "causes": causes,
        "frames": frames,
        "compared": compared,
        "text": shorten(text or f"{type(error).__name__}: {message}"),
    }


def _kind(error: BaseException, message: str) -> str:
    if isinstance(error, pytest.fail.Exception):
        if message.startswith(("DID NOT RAISE", "DID NOT WARN")):
            return "did-not-raise"
        return "assertion"
    if not isinstance(error, AssertionError):
        return "exception"
    for frame in _unittest_frames(error):
        if frame.f_code.co_name != "_raiseFailure":
            continue
        words = str(frame.f_locals.get("standardMsg")).split()
        if words[1:3] in (["not", "raised"], ["not", "triggered"]):
            return "did-not-raise"
    return "assertion"


def _causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for current in found:  # the list grows as it is read
        chained = current.__cause__ or None
        if chained is None and not current.__suppress_context__:
            chained = current.__context__
        members: Any = ()
        if "ExceptionGroup" in type(current).__name__:
            members = getattr(current, "exceptions", ())
        for cause in (chained, *members):
            if cause is not None and len(found) <= 10 and not any(cause is known for known in found):
                found.append(cause)
    return found[1:]


def _unittest_comparison(error: BaseException) -> dict[str, str] | None:
    for frame in _unittest_frames(error):
        name = frame.f_code.co_name
        if name in _OPERATORS:
            left, right = (frame.f_locals.get(variable) for variable in frame.f_code.co_varnames[1:3])
            if name.endswith("None"):  # the second parameter is the message
                right = None
            return {"operator": _OPERATORS[name], "left": _safe_text(left), "right": _safe_text(right)}
    return None
