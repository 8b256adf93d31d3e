"""What the suite does with no mutant: which tests can be believed, what they cost, and what they run."""

from __future__ import annotations

import inspect
import os
from collections import Counter
from typing import Any, Iterable

from .calls import Place, packed, unpacked
from .passes import Passes
from .request import FAILS_ALONE, SOUND, Record
from .suite import Run, Suite, file_of
from .trace import Trace

_MOST_REPORTED = 2_000_000  # places; more would fill the answer
_NOTHING: dict[str, Any] = {"shares": False, "starts": False, "blind": False, "places": [], "calls": None}


class Baseline:
    """The suite runs forwards and backwards. A test is sound if it passes both times.

    A test whose record still holds is not run.
    """

    def __init__(self, run: Run, suite: Suite, trace: Trace, at_import: Counter[Place] | None) -> None:
        known = run.request["known"]
        self._suite = suite
        self._passes = Passes(run, suite, trace)
        self.round = known["round"]
        self.verdicts = known["verdicts"]
        # What only the first test in need of it runs, as behind a cache or in a module's fixture.
        self._shared_lines = unpacked(known["shared_lines"])
        self._shared_calls: set[Place] = set()
        kept = self._still_true(run)
        measured = self._measure([test for test in suite.tests if test not in kept])
        # Among only some of the others, a test may end differently.
        if kept and any(_is_news(record, known["outdated"].get(test)) for test, record in measured.items()):
            measured = self._measure(suite.tests)
            kept = {test: record for test, record in kept.items() if _agree(record, measured[test])}
        records = {test: kept.get(test) or measured[test] for test in suite.tests}
        for test in run.request["distrusted"]:
            if test in records and records[test]["status"] == SOUND:
                records[test]["status"] = FAILS_ALONE
        self.sound = {test: record for test, record in records.items() if record["status"] == SOUND}
        self._index()
        self.inspected = trace.inspected
        self._importers = {os.path.relpath(file, run.stage): ran for file, ran in trace.at_import.items()}
        self._report(run, records, list(kept), at_import)

    def _still_true(self, run: Run) -> dict[str, Record]:
        known = run.request["known"]
        new = unpacked(known["new_tests"])
        kept = {test: known["records"][test] for test in self._suite.tests if test in known["records"]}
        if not new:
            return kept
        places = {test: _place_of(item, run) for test, item in self._suite.items.items()}
        if not new.issubset(places.values()):  # so it is a fixture or a helper, and can change any test
            return {}
        return {test: record for test, record in kept.items() if places[test] not in new}

    def _measure(self, tests: list[str]) -> dict[str, Record]:
        forwards, backwards, quick = self._passes.both_ways(tests)
        records: dict[str, Record] = {}
        for test in tests:
            records[test] = self._record(forwards[test], backwards.get(test, forwards[test]), test in quick)
        return records

    def _record(self, first: dict[str, Any], second: dict[str, Any], quick: bool) -> Record:
        status = {"passed": SOUND, "failed": "fails"}.get(first["status"], "skipped")
        if status == SOUND and second["status"] != "passed":
            status = "is flaky or depends on order"
        one = first.get("seen", _NOTHING)
        other = second.get("seen", _NOTHING)
        calls = None
        if one["calls"] is not None and other["calls"] is not None:
            calls = packed({*one["calls"], *other["calls"]})
        if status == SOUND:
            self._shared_lines |= set(one["places"]) ^ set(other["places"])
            if calls is not None:
                self._shared_calls.update(one["calls"] - other["calls"], other["calls"] - one["calls"])
        return Record(
            round=self.round,
            status=status,
            cpu=max(first.get("cpu", 0), second.get("cpu", 0)),
            wall=max(first.get("wall", 0), second.get("wall", 0)),
            mb=max(first.get("mb", 0), second.get("mb", 0)),
            shares=one["shares"] or other["shares"],
            starts=one["starts"] or other["starts"],
            blind=one["blind"] or other["blind"],
            quick=quick,
            lines=packed({*one["places"], *other["places"]}),
            calls=calls,
        )

    def _index(self) -> None:
        self.peak_mb = max((record["mb"] for record in self.sound.values()), default=0)
        self.starting = {test for test, record in self.sound.items() if record["starts"]}
        self.blind = {test for test, record in self.sound.items() if record["blind"]}
        self.reach: dict[str, int] = {}
        self._positions = {test: position for position, test in enumerate(self.sound)}
        self._by_file: dict[str, set[str]] = {}
        self._covering: dict[Place, set[str]] = {}
        self._calls: dict[str, set[Place]] = {}
        for test, record in self.sound.items():
            lines = unpacked(record["lines"])
            self.reach[test] = len(lines)
            self._by_file.setdefault(file_of(test), set()).add(test)
            for place in lines:
                self._covering.setdefault(place, set()).add(test)

    def _report(self, run: Run, records: dict[str, Record], kept: list[str], at_import: Counter[Place] | None) -> None:
        measured = {test: record for test, record in records.items() if record["round"] == self.round}
        size = 0
        for record in measured.values():
            size += sum(map(len, [*record["lines"].values(), *(record["calls"] or {}).values()]))
        if size > _MOST_REPORTED:
            measured = {}
            at_import = None
        run.answer.add(
            kind="baseline",
            kept=kept,
            measured=measured,
            shared_lines=packed(self._shared_lines),
            shared_calls=None if at_import is None else packed({*at_import, *self._shared_calls}),
        )
        for test, record in records.items():
            if record["status"] not in (SOUND, "skipped"):
                run.answer.add(kind="unsound", name=test, why=record["status"])
        loaded = sorted({path for path, _ in self._covering})
        run.answer.add(kind="sound", tests=len(self.sound), loaded=loaded)

    def covering(self, path: str, lines: set[int]) -> set[str]:
        tests: set[str] = set()
        for line in lines:
            tests.update(self._covering.get((path, line), ()))
        return tests

    def is_shared(self, path: str, lines: set[int]) -> bool:
        return any((path, line) in self._shared_lines for line in lines)

    def importers(self, path: str, lines: set[int]) -> set[str]:
        """The files whose import runs one of these lines."""
        return {file for file, ran in self._importers.items() if not lines.isdisjoint(ran.get(path, ()))}

    def tests_in(self, files: Iterable[str]) -> set[str]:
        tests: set[str] = set()
        for file in files:
            tests.update(self._by_file.get(file, ()))
        return tests

    def in_order(self, tests: Iterable[str]) -> list[str]:
        return sorted(tests, key=self._positions.__getitem__)

    def calls_of(self, test: str) -> set[Place] | None:
        """None if they cannot be known. What is not a sound test has none."""
        if test not in self.sound:
            return set()
        calls = self.sound[test]["calls"]
        if calls is not None and test not in self._calls:
            self._calls[test] = unpacked(calls)
        return self._calls.get(test)


def _is_news(record: Record, was_sound: bool | None) -> bool:
    """`was_sound` is None for a new test."""
    if was_sound is None:
        return record["status"] not in (SOUND, "skipped")
    return was_sound != (record["status"] == SOUND)


def _agree(kept: Record, measured: Record) -> bool:
    return kept["status"] in (FAILS_ALONE, measured["status"]) and unpacked(kept["lines"]) == unpacked(
        measured["lines"]
    )


def _place_of(item: Any, run: Run) -> Place | None:
    function: Any = getattr(item, "function", None)
    if function is None and hasattr(item, "case"):  # the project's own command has found it
        function = getattr(item.cls, item.originalname, None)
    code = getattr(inspect.unwrap(function), "__code__", None) if function else None
    if code is None:
        return None
    return os.path.relpath(code.co_filename, run.stage), code.co_firstlineno
