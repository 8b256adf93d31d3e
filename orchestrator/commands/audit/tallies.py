"""Each log is verified and counted once, as `audit report` would, and again if it changes.

The Adherence page and the filters of the list of runs both read these counts, so they cannot disagree.
"""

import json
import os
import sqlite3
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ....policies.audit.adherence import Figures, Grouping, Report, RunTally, Waiver
from ....policies.audit.answers import RunApproval
from ....policies.audit.steps import Step
from ....policies.audit.verify import verify
from ....policies.errors import BadInput
from ....policies.facts import Fact
from ....policies.gates.registry import GATES
from ...runs import ages
from ...runs.sources import LogSource
from ...runs.store import RunFolder
from .logs import reported_head

VERSION = 1  # in the file's name. Raise it when the same log would be counted otherwise.
Amounts = dict[str, int | float]  # the figures that are not 0
_AGENTS = ("planner", "test-writer", "implementer", "reviewer")


class Counted(Fact):
    """A run whose log is whole."""

    day: str
    skill: str
    model: str
    outcome: str
    total: Amounts
    rows: dict[Grouping, dict[str, Amounts]]
    steps: tuple[Step, ...]
    waivers: tuple[Waiver, ...]
    approvals: tuple[RunApproval, ...]


@dataclass(frozen=True)
class Reading:
    whole: dict[str, Counted]  # by run, the newest first
    left_out: dict[str, str]  # what is wrong with each other log
    unread: int  # for which there was no time


class Tallies:
    """Can be shared by threads."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, Counted | str]] = {}
        self._lock = threading.Lock()
        self._named = defaultdict[Grouping, set[str]](set)
        self._offered: dict[Grouping, set[str]] = {"rule": set(GATES), "agent": set(_AGENTS), "model": set()}

    def read(self, source: LogSource, since: str | None, *, seconds: float | None = None, newest: int = 0) -> Reading:
        stamps = source.at_rest(since, newest)
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        whole: dict[str, Counted] = {}
        left_out: dict[str, str] = {}
        with closing(_Saved(source.top)) as saved:
            for name in sorted(stamps, reverse=True):
                with self._lock:  # for one log at a time, so that no request waits for all of another's
                    stamp, run = self._known.get(name, (None, ""))
                    if stamp != stamps[name]:
                        if time.monotonic() > deadline:
                            continue
                        run = saved.get(name, stamps[name]) or _count(source, name, stamps[name], saved)
                        self._remember(name, stamps[name], run)
                if isinstance(run, str):
                    left_out[name] = run
                else:
                    whole[name] = run
        return Reading(whole, left_out, len(stamps) - len(whole) - len(left_out))

    def choices(self, grouping: Grouping) -> list[str]:
        """The rules, agents or models that are worth asking for, as far as logs have been read."""
        with self._lock:
            return sorted(self._offered[grouping])

    def knows(self, grouping: Grouping, name: str) -> bool:
        with self._lock:
            return name in self._offered[grouping] or name in self._named[grouping]

    def _remember(self, name: str, stamp: str, run: Counted | str) -> None:
        self._known[name] = stamp, run
        if isinstance(run, str):
            return
        for grouping, rows in run.rows.items():
            self._named[grouping].update(rows)
        self._offered["model"].add(run.model)
        self._offered["agent"].update(agent for agent, row in run.rows["agent"].items() if "proposals" in row)
        for step in run.steps:
            self._offered["agent"].add(step.agent)
            self._offered["rule"].update(step.rules)


def _count(source: LogSource, name: str, stamp: str, saved: "_Saved") -> Counted | str:
    """Or what is wrong with the log, which is not saved: a later release may be able to read it."""
    tally = RunTally()
    try:
        folder = source.folder(name)
        changed = _last_change(folder)  # first, so that an edit while it is read shows the next time
        problem = verify(folder.audit, head=reported_head(folder.audit), watchers=[tally]).problem
    except BadInput as error:
        return error.cause
    began = ages.moment(tally.outline.began)
    if problem or began is None:
        return problem or "The log does not say when its run began."
    day = began.date().isoformat()
    report = Report()
    report.add(tally, day)
    rows: dict[Grouping, dict[str, Amounts]] = {}
    for grouping, named in report.by.items():
        rows[grouping] = {key: _amounts(figures) for key, figures in named.items()}
    run = Counted(
        day=day,
        skill=next(iter(rows["skill"])),
        model=next(iter(rows["model"])),
        outcome=next(iter(report.total.outcomes)),
        total=_amounts(report.total),
        rows=rows,
        steps=tuple(sorted(tally.steps, key=lambda step: step.record)),
        waivers=tuple(report.waivers),
        approvals=tuple(report.approvals),
    )
    saved.put(name, f"{stamp} {changed}", run)
    return run


def _amounts(figures: Figures) -> Amounts:
    return figures.model_dump(exclude={"outcomes", "adherence"}, exclude_defaults=True)


def _last_change(folder: RunFolder) -> int:
    """Of all the files that verifying reads."""
    payloads = folder.path / "payloads"
    files = [folder.audit, folder.path / "result.json", payloads]
    with suppress(OSError):
        files += payloads.iterdir()
    times = [0]
    for file in files:
        with suppress(OSError):
            times.append(file.stat().st_ctime_ns)
    return max(times)


class _Saved:
    """Counts that outlast the process. It holds nothing that cannot be counted again, so no failure here matters."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._file = top.with_name(f"{top.name}-tallies-v{VERSION}.sqlite")
        self._opened: sqlite3.Connection | None = None

    def get(self, name: str, stamp: str) -> Counted | None:
        whole_stamp = f"{stamp} {_last_change(RunFolder(self._top / name))}"
        for (text,) in self._ask("SELECT counted FROM tallies WHERE id = ? AND stamp = ?", name, whole_stamp):
            with suppress(ValueError):
                return Counted.model_validate(json.loads(text))
        return None

    def put(self, name: str, stamp: str, run: Counted) -> None:
        text = json.dumps(run.model_dump(exclude_defaults=True))  # in ASCII: a log can hold text that UTF-8 cannot
        self._ask("REPLACE INTO tallies VALUES (?, ?, ?)", name, stamp, text)

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    def _ask(self, statement: str, *values: str) -> list[tuple[str]]:
        try:
            return self._db.execute(statement, values).fetchall()
        except (sqlite3.OperationalError, OSError):
            pass
        except sqlite3.DatabaseError:
            with suppress(OSError):
                self._file.unlink()
        return []

    @cached_property
    def _db(self) -> sqlite3.Connection:
        self.close()
        if not self._file.exists():
            self._file.touch(0o600)
        db = self._opened = sqlite3.connect(self._file, timeout=2, isolation_level=None)
        db.execute("PRAGMA synchronous = OFF")
        db.execute("CREATE TABLE IF NOT EXISTS tallies (id TEXT PRIMARY KEY, stamp, counted)")
        # What was pruned must not live on here.
        kept = {name for (name,) in db.execute("SELECT id FROM tallies")}
        gone = kept.difference(os.listdir(self._top))  # noqa: PTH208 (a Path for each takes ten times as long)
        db.execute("DELETE FROM tallies WHERE id IN (SELECT value FROM json_each(?))", (json.dumps(list(gone)),))
        return db
