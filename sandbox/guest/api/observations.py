"""Judges each answer of the search, and keeps a few sightings of each distinct fault."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .checks.calls import Answer, Call
from .checks.contract import Contract
from .examples import name_of
from .scripts import Step
from .trials import Crash, Trials

_KEPT = 3
_MOST_REMEMBERED = 3000


@dataclass(frozen=True)
class Symptom:
    """Two sightings with equal symptoms are taken for one fault."""

    kind: str
    key: str
    at: str = field(default="", compare=False)
    problem: str = field(default="", compare=False)


@dataclass(frozen=True)
class Sighting:
    symptom: Symptom
    call: Call
    steps: Sequence[Step] = ()  # if it is known what led to it
    history: Sequence[Answer] = ()  # if not: all that changed the app before it
    control: Sequence[Step] = ()  # must succeed on a fresh app


def symptoms(contract: Contract, answer: Answer, crash: Crash | None) -> Iterator[Symptom]:
    """A status of 0 stands for no answer."""
    label = answer.call.operation
    if answer.status >= 500 or not answer.status:
        how = f"answers {answer.status}" if answer.status else "gives no valid answer"
        kind = "crash" if answer.status else "silence"
        if crash and not crash.offline:
            cause = f"{crash.raised}: {crash.message}" if crash.message else crash.raised
            yield Symptom(kind, f"{crash.raised} {crash.place}", "", f"{how} ({cause}, at {crash.place})")
        elif not crash and not answer.status:
            yield Symptom(kind, label.partition(" ")[2], "", how)  # one handler often serves every method
        elif not crash and answer.status == 500 and contract.status_faults(answer):
            yield Symptom("error", label, "", how)
        return
    for fault in contract.status_faults(answer):
        yield Symptom("status", f"{label} {answer.status}", "", f"answers with a status that {fault.problem}")
    for fault in contract.header_faults(answer):
        yield Symptom("header", f"{fault.at} {answer.status} {answer.media_type}", "", f"answers, but its {fault!r}")
    accepted = contract.wrongly_accepted(answer)
    for fault in accepted:
        yield Symptom("accepted", f"{fault.at} {fault.keyword}", fault.at, f"accepts a request whose {fault!r}")
    if accepted:
        return
    for fault in contract.body_faults(answer):
        key = f"{name_of(fault.at)} {fault.keyword}" if "." in fault.at else f"{label} {fault.keyword}"
        yield Symptom("body", key, fault.at, f"breaks its schema in a {answer.status}: {fault!r}")


class Watch:
    def __init__(self, trials: Trials, contract: Contract) -> None:
        self._trials = trials
        self._contract = contract
        self.sightings: dict[Symptom, list[Sighting]] = {}
        self.succeeded: set[str] = set()
        self.called: set[str] = set()
        self.doubts: dict[str, dict[str, None]] = {}  # operations, by what is not claimed of them
        self._history: list[Answer] = []
        self._start = trials.starts

    def see(self, answer: Answer, steps: Sequence[Step] = ()) -> None:
        label = answer.call.operation
        trials = self._trials
        if self._start != trials.starts:
            self._start = trials.starts
            self._history = []
        self.called.add(label)
        if trials.slow:
            self._doubt("Too slow to answer some requests", label)
            return
        found = list(symptoms(self._contract, answer, trials.crash))
        # An invalid value that was accepted is one fault, however many answers then show it.
        stored = {name_of(x.key) for x in self.sightings if x.kind == "accepted" and not x.at.startswith("query")}
        for symptom in found:
            if symptom.kind == "body" and symptom.key in stored:
                continue
            history = () if steps else tuple(self._history)
            self.add(Sighting(symptom, answer.call, steps, history))
        operation = self._contract.operation(label)
        if trials.crash and trials.crash.offline:
            self._doubt("Failed for want of a network, which the sandbox does not have", label)
        elif not found and answer.status >= 500:
            self._doubt("Answered 5xx with no traceback, which may be meant", label)
        elif not found and operation and operation.replies and not operation.reply(answer.status):
            self._doubt("Answered with a redirect or a routine refusal that the document does not list", label)
        if 0 < answer.status < 400:
            if answer.status < 300 or (operation and {str(answer.status), "3XX"} & {*operation.replies}):
                self.succeeded.add(label)
            if answer.call.method != "GET" and len(self._history) < _MOST_REMEMBERED:
                self._history.append(answer)

    def add(self, sighting: Sighting) -> None:
        kept = [*self.sightings.get(sighting.symptom, ()), sighting]
        self.sightings[sighting.symptom] = sorted(kept, key=self._rank)[:_KEPT]

    def _rank(self, sighting: Sighting) -> tuple[bool, bool, int]:
        """A request that the document allows convinces most."""
        if sighting.steps:
            return False, False, 0
        invalid = bool(self._contract.request_faults(sighting.call))
        values_only = re.sub(r"\w+=", "", repr(sighting.call))
        return True, invalid, len(values_only)

    def _doubt(self, what: str, label: str) -> None:
        self.doubts.setdefault(what, {})[label] = None
