"""Real arguments, noted as the tests and the docstrings' examples call the target."""

from __future__ import annotations

import ast
import doctest
import random
import re
import sys
from collections import Counter
from contextlib import suppress
from types import FrameType
from typing import Any, Iterator

from ..unit.assertions import literal
from ..unit.catalogue import Catalogue
from ..unit.guard import ForbiddenCall, guard
from .marks import marked
from .request import Calls

_MOST_CALLS = 150
_LONGEST = 60


class Recorder:
    """A profile function."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files
        self._counts: Counter[Any] = Counter()
        self._calls: Calls = {}

    def __call__(self, frame: FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if event != "call" or code.co_filename not in self._files or self._counts[code] >= _MOST_CALLS:
            return
        self._counts[code] += 1
        with suppress(Exception):
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            given = {name: literal(frame.f_locals[name]) for name in names}
            call = {name: text for name, text in given.items() if text and len(text) <= _LONGEST}
            known = self._calls.setdefault(f"{self._files[code.co_filename]}:{code.co_firstlineno}", [])
            if call and call not in known:
                known.append(call)

    def take(self) -> Calls:
        taken, self._calls = self._calls, {}
        return taken


def from_docstrings(catalogue: Catalogue) -> Iterator[dict[str, Any]]:
    """Runs the examples. Yields their calls, and a suspect for each docstring that states another value."""
    recorder = Recorder(catalogue.targets)
    for module in catalogue.modules:
        with suppress(ValueError):  # a docstring that doctest cannot read
            for test in doctest.DocTestFinder().find(module):
                subject = test.name[len(module.__name__) + 1 :]
                found = list(_contradictions(test, vars(module), recorder))
                if found and subject:
                    yield {**found[0], "subjects": [subject]}
                yield {"kind": "calls", "calls": recorder.take()}


def _contradictions(test: doctest.DocTest, module: dict[str, Any], recorder: Recorder) -> Iterator[dict[str, Any]]:
    names = dict(test.globs)
    stateless = True
    for example in test.examples:
        source = example.source.strip()
        sys.setprofile(recorder)
        results = _results(source, names, 1)
        sys.setprofile(None)
        # Any other statement may be set-up that the later examples need.
        stateless &= bool(example.want) or source.startswith(("import ", "from "))
        with suppress(SyntaxError, ValueError, TypeError):
            wanted = ast.literal_eval(example.want.strip())
            if not (stateless and results and _differs(results[0], wanted)) or example.options or "..." in example.want:
                continue
            code = marked(source, module)
            text = literal(wanted)
            if code and text and _results(source, names, 8) == results * 8:
                said = f"Its docstring says that `{source}` gives `{text}`, but it gives `{results[0]!r:.200}`."
                title = f"{test.name.rpartition('.')[2]} contradicts its docstring"
                body = [f"assert {code} == {text}"]
                yield {"kind": "suspect", "title": title, "why": said, "name": "matches_its_docstring", "body": body}


def _differs(got: Any, wanted: Any) -> bool:
    if type(got) is float and type(wanted) is float:  # docs round
        return abs(got - wanted) > 10.0 ** -len(repr(wanted).partition(".")[2])
    may_be_rounded = type(got).__name__ in ("list", "tuple", "dict") and re.search(r"\d\.\d", repr(wanted))
    return type(got) is type(wanted) and got != wanted and not may_be_rounded


def _results(source: str, names: dict[str, Any], times: int) -> list[Any]:
    found: list[Any] = []
    for seed in range(times):
        random.seed(seed)
        with suppress(Exception, SystemExit, ForbiddenCall):
            try:
                code = compile(source, "<example>", "eval")
            except SyntaxError:
                code = compile(source, "<example>", "exec")
            guard.begin()
            found.append(eval(code, names))
        guard.active = False
    return found
