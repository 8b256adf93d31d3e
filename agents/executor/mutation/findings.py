"""What the engine has found out about a suite and its mutants, and how much of that holds after a change."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Self

from pydantic import BaseModel

from ....policies.mutants import Mutant
from ....sandbox.guest.mutation.request import FAILS_ALONE, SOUND, Places
from ..guest_answers import Baseline, Message, Record, Tried, Trouble, Unread, Verdict, Vetted
from .moves import Moves


class Findings(BaseModel):
    """`Known`, in the guest's request, explains the fields that it shares."""

    round: int = 0
    records: dict[str, Record] = {}
    outdated: dict[str, bool] = {}
    shared_lines: Places = {}
    new_tests: Places = {}
    verdicts: dict[str, Verdict] = {}  # by the mutant's place and text
    # What ran at import, or for one test on behalf of others. Any test may depend on it. None if it cannot be known.
    shared_calls: Places | None = {}
    unread: set[str] | None = None  # files other than Python that nothing has read; None before any run

    def next_round(self, mutants: Sequence[Mutant]) -> dict[str, object]:
        """The guest's `Known`."""
        self.round += 1
        known = self.model_dump(exclude={"verdicts", "shared_calls", "unread"})
        verdicts = {mutant.id: self.verdicts.get(_key_of(mutant)) for mutant in mutants}
        known["verdicts"] = {name: verdict.model_dump() for name, verdict in verdicts.items() if verdict}
        return known

    def add(self, messages: Sequence[Message], mutants: Sequence[Mutant]) -> None:
        keys = {mutant.id: _key_of(mutant) for mutant in mutants}
        unread: set[str] = set()
        for message in messages:
            match message:
                case Baseline():
                    self._add_baseline(message)
                case Vetted(test=test) if test in self.records:
                    self.records[test].calls = _union(self.records[test].calls, message.calls)
                case Trouble(kind="unsound", name=test) if test in self.records:
                    self.records[test].status = message.why
                case Tried(verdict=Verdict() as verdict) if message.id in keys:
                    self.verdicts[keys[message.id]] = verdict
                case Unread():
                    unread = set(message.paths)
                case _:
                    pass
        self.unread = unread if self.unread is None else self.unread & unread

    def _add_baseline(self, baseline: Baseline) -> None:
        kept = {test: self.records[test] for test in baseline.kept if test in self.records}
        self.records = kept | baseline.measured
        self.outdated = {}
        self.new_tests = {}
        self.shared_lines = baseline.shared_lines
        self.shared_calls = _union(self.shared_calls, baseline.shared_calls)

    def for_another_run(self) -> Self:
        """A test that did not pass may only have had bad luck, so it runs again."""
        for test, record in list(self.records.items()):
            if record.status not in (SOUND, FAILS_ALONE):
                self._outdate(test)
        return self

    def after(self, moves: Mapping[str, Moves]) -> "Findings":
        """For a tree in which only these files differ, and only within functions."""
        shared_calls = _moved(self.shared_calls, moves)
        if shared_calls is None or self._may_have_run_unseen(moves):
            return self.as_hints(moves)
        later = self.model_copy(update={"records": dict(self.records), "verdicts": {}, "shared_calls": shared_calls})
        later.new_tests = {path: moved.new_tests for path, moved in moves.items() if moved.new_tests}
        later.shared_lines = dict(self.shared_lines)
        for path in self.shared_lines.keys() & moves.keys():
            lines = moves[path].lines
            later.shared_lines[path] = [lines[line] for line in self.shared_lines[path] if line in lines]
        for test, record in self.records.items():
            places = {"lines": _moved(record.lines, moves), "calls": _moved(record.calls, moves)}
            if None in places.values():
                later._outdate(test)
            else:
                later.records[test] = record.model_copy(update=places)
        for key, verdict in self.verdicts.items():
            if new_key := _moved_key(key, moves):
                later.verdicts[new_key] = verdict.model_copy(update={"calls": _moved(verdict.calls, moves)})
        return later

    def as_hints(self, changed: Collection[str]) -> "Findings":
        """When nothing holds, a mutant's old killer is still the test to try first."""
        hints: dict[str, Verdict] = {}
        for key, verdict in self.verdicts.items():
            if verdict.by and json.loads(key)[0] not in changed:
                hints[key] = verdict.model_copy(update={"calls": None})
        return Findings(verdicts=hints)

    def _outdate(self, test: str) -> None:
        self.outdated[test] = self.records.pop(test).status in (SOUND, FAILS_ALONE)

    def _may_have_run_unseen(self, moves: Mapping[str, Moves]) -> bool:
        """A decorator can compile a function to machine code, which no tracer sees."""
        for path, moved in moves.items():
            for line in moved.decorated:
                if not any(line in (record.calls or {}).get(path, ()) for record in self.records.values()):
                    return True
        return False


def _key_of(mutant: Mutant) -> str:
    return json.dumps([mutant.path, mutant.line, mutant.end_line, mutant.column, mutant.end_column, mutant.new])


def _moved_key(key: str, moves: Mapping[str, Moves]) -> str | None:
    path, line, end_line, *rest = json.loads(key)
    ends = _moved({path: [line, end_line]}, moves)
    if ends is None:
        return None
    return json.dumps([path, *ends[path], *rest])


def _moved(places: Places | None, moves: Mapping[str, Moves]) -> Places | None:
    """Where the places are now. None if any has changed."""
    if places is None:
        return None
    moved = dict(places)
    for path in places.keys() & moves.keys():
        lines = moves[path].lines
        if not all(line in lines for line in places[path]):
            return None
        moved[path] = [lines[line] for line in places[path]]
    return moved


def _union(one: Places | None, other: Places | None) -> Places | None:
    if one is None or other is None:
        return None
    return one | {path: sorted({*one.get(path, ()), *lines}) for path, lines in other.items()}
