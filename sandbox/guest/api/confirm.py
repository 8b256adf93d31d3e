"""From sightings to findings: each is brought about on a fresh app, shrunk, and seen to fail there as a test."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from email.message import Message
from typing import Any

from .chains import Chains
from .checks.calls import Answer
from .checks.contract import Contract
from .checks.document import is_list, is_table
from .observations import Sighting, Symptom, symptoms
from .render import lines_of, name_of_test, relevant
from .routes import after_culprit, routes
from .scripts import Code, Step, function, signing_in
from .shrink import fewer, smaller
from .trials import Trials

_WHOLE_CHAINS = ("refused", "missing", "gone")  # built from plain values, and meant as they are


class Settling:
    def __init__(self, trials: Trials, chains: Chains, contract: Contract, rules: Sequence[Any]) -> None:
        self._trials = trials
        self._chains = chains
        self._contract = contract
        self._rules = rules

    def finding(self, sightings: Sequence[Sighting], seconds: float) -> dict[str, Any] | None:
        """`seconds` is for shrinking. What is not confirmed is never claimed."""
        deadline = time.monotonic() + seconds
        symptom = sightings[0].symptom
        steps = self._reproduced(sightings, deadline + 10)
        if steps is None:
            return None
        small = steps if symptom.kind in _WHOLE_CHAINS else self._shrunk(symptom, steps, deadline)
        found = self._confirmed(symptom, small)
        if not found and small != steps:
            found = self._confirmed(symptom, steps)
        return found

    def _reproduced(self, sightings: Sequence[Sighting], deadline: float) -> list[Step] | None:
        symptom = sightings[0].symptom
        tried: list[list[Step]] = []
        if symptom.kind in _WHOLE_CHAINS:
            first = sightings[0]
            if first.control:
                control = self._run(first.control, fresh=True)
                if not (control and control.ok):
                    return None
            return list(first.steps)
        for sighting in sightings:
            for steps in routes(sighting, self._chains):
                if steps not in tried and (not tried or time.monotonic() < deadline):
                    tried.append(steps)
                    if self._shows(symptom, steps, fresh=True):
                        return steps
        with_history = [sighting for sighting in sightings if sighting.history]
        if with_history:
            sighting = min(with_history, key=lambda x: len(x.history))
            user = self._chains.user
            steps = after_culprit(sighting, self._trials, user, lambda x: bool(self._seen(symptom, x)), deadline)
            if steps and self._shows(symptom, steps, fresh=True):
                return steps
        return None

    def _shrunk(self, symptom: Symptom, steps: list[Step], deadline: float) -> list[Step]:
        def has_time() -> bool:
            return time.monotonic() < deadline

        steps = fewer(steps, lambda x: has_time() and bool(self._shows(symptom, x, fresh=True)))
        valid = self._is_valid(self._run(steps, fresh=False))

        def shows(candidate: list[Step], fresh: bool) -> bool:
            answer = self._run(candidate, fresh=fresh)
            return bool(self._seen(symptom, answer)) and (self._is_valid(answer) or not valid)

        # Starting afresh for each try is slow, but what an earlier try stored may be all that makes a later one fail.
        small = smaller(steps, lambda x: shows(x, False), has_time)
        if small == steps or shows(small, True):
            return small
        return smaller(steps, lambda x: shows(x, True), has_time)

    def _confirmed(self, symptom: Symptom, steps: list[Step]) -> dict[str, Any] | None:
        steps = _renamed(steps)
        trials = self._trials
        if symptom.kind not in _WHOLE_CHAINS:
            symptom = self._shows(symptom, steps, fresh=False) or symptom  # in the words for these values
        lines = lines_of(symptom, steps, self._chains.user, self._rules, trials.settings["ready"] or "/")
        outcome = trials.run(lines, fresh=True)
        if outcome.failed_at != 0:
            return None
        call = steps[-1].call
        answer = outcome.names.get("answer")
        symptom = self._seen(symptom, answer) or symptom
        quotes = [rule["quote"] for rule in relevant(self._rules, symptom, call)]
        title = f"{call.operation} {symptom.problem}"
        if symptom.kind in ("crash", "error") and self._is_valid(answer):
            title += ", for a request that the document allows"
        title += "."
        if quotes:
            title += f' The document says: "{quotes[0]}"'
        name = name_of_test(symptom, call)
        return {"kind": symptom.kind, "title": title, "name": name, "source": function(name, title, lines)}

    def _run(self, steps: Sequence[Step], *, fresh: bool) -> Answer | None:
        trials = self._trials
        before = trials.requests
        names = trials.run([signing_in(self._chains.user), *self._chains.lines(steps)], fresh=fresh).names
        unanswered = trials.requests - before == len(steps) and all(x.name in names for x in steps[:-1])
        if "answer" not in names and unanswered and not trials.slow:
            return Answer(steps[-1].call, 0, Message(), b"")
        return names.get("answer")

    def _shows(self, symptom: Symptom, steps: Sequence[Step], *, fresh: bool) -> Symptom | None:
        return self._seen(symptom, self._run(steps, fresh=fresh))

    def _seen(self, symptom: Symptom, answer: Answer | None) -> Symptom | None:
        if not answer:
            return None
        for found in symptoms(self._contract, answer, self._trials.crash):
            if found == symptom:
                return found
        return None

    def _is_valid(self, answer: Answer | None) -> bool:
        return answer is not None and answer.status > 0 and not self._contract.request_faults(answer.call)


def _renamed(steps: Sequence[Step]) -> list[Step]:
    """Steps of a history are numbered as they came there."""
    names = {x.name: f"call_{at}" for at, x in enumerate(steps, 1) if re.fullmatch(r"step_\d+", x.name)}

    def renamed(value: Any) -> Any:
        if isinstance(value, Code):
            return Code(re.sub(r"^step_\d+", lambda found: names[found[0]], value.text))
        if is_table(value):
            return {key: renamed(part) for key, part in value.items()}
        return [renamed(part) for part in value] if is_list(value) else value

    return [Step(names.get(x.name, x.name), replace(x.call, **renamed(vars(x.call)))) for x in steps]
