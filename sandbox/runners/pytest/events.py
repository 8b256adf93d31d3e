"""Reads what one pytest process wrote. The code under test could write there too, so nothing is taken on trust."""

import json
import os
import re
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ....policies.facts import CaseResult, Comparison, Failure, Frame, StandIn, Status
from ....policies.paths import PathClasses
from ...backends.protocol import Completed
from ...files import read_untrusted
from ...guest.request import DUMP, EVENTS

_MOST_BYTES = 128_000_000
_LONGEST_TEXT = 8000
_MOST_ANSWERS = 100
_RUNNER = re.compile(
    r"/(_pytest|pluggy|sandbox/guest)/|/unittest/(case|async_case|loader|main|runner)\.py$|runpy|/doctest\.py$|importlib[./]"
)
_DUMPED_FRAME = re.compile(r'^  File "(.*)", line (\d{1,9}) in (.*)$', re.MULTILINE)
_ESCAPE = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\U000[0-9a-f]{5}")
_SURROGATE = re.compile(rb"\\ud[89a-f]")


class _Raised(BaseModel):
    kind: Literal["assertion", "did-not-raise", "doctest", "exception", "timeout", "crash"]
    type: str = ""
    message: str = ""
    causes: tuple[str, ...] = ()
    frames: list[tuple[str, int, str]] = []
    compared: Comparison | None = None
    text: str = ""


class _Event(BaseModel):
    event: str
    id: str | None = None
    path: str | None = None
    ids: list[str] = []
    found: list[str] = []
    unlisted: list[str] = []
    names: list[str] = []
    framework: str = ""
    base_class: str = ""
    message: str = ""
    status: Status | None = None
    failure: _Raised | None = None
    calls: tuple[str, ...] = ()
    lines: dict[str, tuple[int, ...]] = {}
    stand_ins: tuple[StandIn, ...] = ()
    answers: tuple[str, ...] = ()


@dataclass
class Process:
    """What one process said before it ended."""

    collected: list[str] | None = None
    found: set[str] = field(default_factory=set[str])  # asked-for ids that matched a test
    unlisted: set[str] = field(default_factory=set[str])  # ids that the project's own command does not run
    framework: str = ""
    base_class: str = ""
    results: list[CaseResult] = field(default_factory=list[CaseResult])
    broken: dict[str, Failure] = field(default_factory=dict[str, Failure])
    canary_names: list[str] = field(default_factory=list[str])
    canaries: dict[str, Status | None] = field(default_factory=dict[str, Status | None])  # by the id it followed
    tolerate: list[str] = field(default_factory=list[str])
    ended: Literal["end", "late"] | None = None
    running: str | None = None
    importing: str | None = None


class EventReader:
    def __init__(self, stage: Path, classes: PathClasses) -> None:
        self._stage = stage
        self._classes = classes

    def read(self, folder: Path, completed: Completed) -> Process:
        process = Process()
        stopped = None
        for line in read_untrusted(folder / EVENTS, _MOST_BYTES).splitlines():
            event = _parse(line)
            if event and event.event == "stopped":
                stopped = event
            elif event:
                self._apply(event, process)
        if process.ended or (completed.timed_out and not stopped):
            return process
        last = stopped or _Event(event="stopped")
        failure = self._failure(last.failure or _death(folder, completed))
        if process.running is not None:
            result = CaseResult(
                id=process.running, status="failed", failure=failure, calls=last.calls, lines=last.lines
            )
            process.results.append(result)
        elif process.importing is not None:
            process.broken[process.importing] = failure
        elif process.collected is None and not process.broken:
            process.broken["."] = failure
        return process

    def _apply(self, event: _Event, process: Process) -> None:
        failure = self._failure(event.failure) if event.failure else None
        match event.event:
            case "result" if event.status and event.id is not None and event.id == process.running:
                trace: dict[str, Any] = {"calls": event.calls, "lines": event.lines, "stand_ins": event.stand_ins}
                trace["answers"] = event.answers[:_MOST_ANSWERS]
                process.results.append(CaseResult(id=event.id, status=event.status, failure=failure, **trace))
            case "running":
                process.running = event.id
            case "importing":
                process.importing = event.path
            case "collected" if process.collected is None:
                process.collected = event.ids
                process.found = set(event.found)
                process.unlisted = set(event.unlisted)
            case "framework" if re.fullmatch(r"\w+ [\w.]*", f"{event.framework} {event.base_class}"):
                process.framework = event.framework
                process.base_class = event.base_class
            case "broken" if failure and event.path:
                process.broken.setdefault(event.path, failure)
            case "planted":
                process.canary_names += filter(None, event.names)
            case "canary":
                for test in event.ids:
                    process.canaries.setdefault(test, event.status)
            case "tolerate" if re.fullmatch(r"[^:\n\0]{1,60}", event.message):
                process.tolerate.append(event.message)
            case "end" | "late":
                process.ended = event.event
            case _:
                pass

    def _failure(self, raised: _Raised) -> Failure:
        frames = self._frames(raised.frames)
        kind = raised.kind
        if kind == "doctest":
            kind = "assertion"
        elif kind in ("assertion", "did-not-raise"):
            innermost = next((frame.origin for frame in reversed(frames) if frame.origin != "outside"), None)
            kind = kind if innermost == "tests" else "exception"
        where = "".join(f"{frame.path}:{frame.line}: in {frame.function}\n" for frame in frames[-10:])
        return Failure(
            kind=kind,
            type=raised.type[:200],
            message=self._plain(raised.message),
            causes=tuple(map(self._plain, raised.causes[:10])),
            frames=frames,
            compared=raised.compared if kind == "assertion" else None,
            text=self._plain(raised.text or f"{where}{kind}: {raised.message}"),
        )

    def _plain(self, text: str) -> str:
        return text.replace(f"{self._stage}/", "")[:_LONGEST_TEXT]

    def _frames(self, listed: list[tuple[str, int, str]]) -> tuple[Frame, ...]:
        frames = [self._frame(*entry) for entry in listed[:200]]
        runner = [frame.origin == "outside" and bool(_RUNNER.search(frame.path)) for frame in frames]
        # pytest may itself run on the repo's code, so the test's frames begin after the runner's last before them.
        first = next((index for index, frame in enumerate(frames) if frame.origin == "tests"), 0)
        start = max((index for index in range(first) if runner[index]), default=0)
        return tuple(frame for frame, own in zip(frames[start:], runner[start:], strict=True) if not own)

    def _frame(self, name: str, line: int, function: str) -> Frame:
        path = Path(os.path.normpath(self._stage / name))
        if name.startswith("<") or not path.is_relative_to(self._stage) or not os.path.isfile(path):  # noqa: PTH113
            return Frame(path=name, line=line, function=function, origin="outside")
        relative = str(path.relative_to(self._stage))
        origin = "tests" if self._classes.of(relative) in ("tests", "test-config") else "source"
        return Frame(path=relative, line=line, function=function, origin=origin)


def _parse(line: bytes) -> _Event | None:
    with suppress(ValueError, RecursionError):
        if _SURROGATE.search(line):  # half a pair cannot be written to any log
            data: Any = json.loads(line)
            line = json.dumps(data, ensure_ascii=False).encode(errors="replace")
        return _Event.model_validate_json(line) if line else None
    return None


def _death(folder: Path, completed: Completed) -> _Raised:
    """Why a process ended without a word, from its exit code and faulthandler's dump."""
    dump = read_untrusted(folder / DUMP, 1_000_000).decode(errors="replace")
    threads = dump.split("(most recent call first)")[1:] or [""]
    current = dump.partition("Current thread")[2].partition("\n\n")[0] or threads[-1]  # the main thread comes last
    current = _ESCAPE.sub(lambda escape: chr(int(escape[0][2:], 16)), current).encode(errors="replace").decode()
    frames = [(path, int(line), function) for path, line, function in reversed(_DUMPED_FRAME.findall(current))]
    if dump.startswith("Timeout"):
        return _Raised(kind="timeout", message="did not end within its time limit", frames=frames)
    code = completed.exit_code
    names = {number.value: number.name for number in signal.Signals}
    name = names.get(-code if code < 0 else code - 128)
    cause = f"signal {name}" if name else f"exit code {code}"
    message = f"Python ended with {cause}"
    said = completed.stderr.strip()[-2000:]
    return _Raised(kind="crash", message=message, frames=frames, text=f"{message}\n{said}" if said else "")
