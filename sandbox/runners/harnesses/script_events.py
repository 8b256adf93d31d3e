"""Reads what the reporters in `reporters/` wrote. The tests could have written it too, so nothing is taken on trust."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ....policies.facts import OUTSIDE_TESTS, CaseResult, Comparison, Failure, Status
from ...files import read_untrusted
from .stacks import Places, failure_from, load_failure

_MOST_BYTES = 64_000_000
_NO_MODULE = re.compile(r"Cannot find (?:module|package)|Failed to (?:resolve import|load url)")


class Problem(BaseModel):
    type: str
    message: str
    stack: str
    checked: bool = False
    actual: str | None = None
    expected: str | None = None

    def of_loading(self, places: Places) -> Failure:
        message = self.message.replace(f"{places.stage}/", "")
        if _NO_MODULE.search(message):
            return load_failure(message, "ModuleNotFound")
        return load_failure(message, "CompileError" if self.type in ("Error", "SyntaxError") else self.type)


class Case(BaseModel):
    titles: list[str]
    status: Status
    problem: Problem | None = None

    def result(self, test: str, places: Places) -> CaseResult:
        problem = self.problem
        if problem is None or self.status not in ("failed", "error"):
            return CaseResult(id=test, status=self.status)
        kind = "ModuleNotFound" if _NO_MODULE.match(problem.message) else problem.type
        message = problem.message.replace(f"{places.stage}/", "")
        failure = failure_from(places, kind, message, problem.stack, checked=problem.checked)
        if failure.kind == "assertion" and problem.actual is not None and problem.expected is not None:
            compared = Comparison(operator="==", left=problem.actual, right=problem.expected)
            failure = failure.model_copy(update={"compared": compared})
        # A snapshot that was never stored fails whatever the code does.
        unstored = "New snapshot was not written" in message or (
            message.startswith("Snapshot `") and not problem.expected
        )
        return CaseResult(id=test, status="error" if unstored else self.status, failure=failure)


class Event(BaseModel):
    event: Literal["file", "start", "end", "hung", "stray"]
    file: str = ""
    name: str = ""
    tests: list[Case] = []
    problem: Problem | None = None


@dataclass
class Events:
    files: dict[str, list[Event]] = field(default_factory=dict[str, list[Event]])  # one for each project that ran it
    unfinished: dict[str, str] = field(default_factory=dict[str, str])  # the test in which a file's process ended
    stray: dict[str, Problem] = field(default_factory=dict[str, Problem])  # the first error outside a file's tests
    hung: str | None = None  # the file whose test the watchdog stopped


def read_events(file: Path, places: Places) -> Events:
    found = Events()
    running = None
    for line in read_untrusted(file, _MOST_BYTES).split(b"\n"):
        try:
            event = Event.model_validate_json(line)
        except ValidationError:
            continue
        path = places.file(event.file)
        if event.event == "file" and path:
            found.files.setdefault(path, []).append(event)
        elif event.event == "start" and path:
            running = path
            found.unfinished[path] = event.name
        elif event.event == "end":
            found.unfinished.pop(running or "", None)
        elif event.event == "hung":
            found.hung = running
        elif event.event == "stray" and path and event.problem:
            found.stray.setdefault(path, event.problem)
    for path in found.stray.keys() & found.files.keys():
        found.files[path][0].tests.append(Case(titles=[OUTSIDE_TESTS], status="error", problem=found.stray[path]))
    return found
