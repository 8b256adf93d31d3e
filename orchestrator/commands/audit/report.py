"""`audit report`: chooses the runs, and counts those whose logs are whole."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from ....policies.audit.adherence import NONE, LeftOut, Report, RunTally
from ....policies.audit.outline import Outline
from ....policies.audit.verify import verify
from ....policies.errors import BadInput
from ...runs import ages
from .logs import find_logs, reported_head


@dataclass(frozen=True)
class Filters:
    since: datetime | None = None
    until: datetime | None = None
    repo: str | None = None
    skill: str | None = None
    model: str | None = None
    command: str | None = None

    def rule_out(self, outline: Outline) -> bool:
        """Only by what the log shows: a damaged one that might have counted is still listed."""
        started = outline.started
        began = ages.moment(outline.began)
        if began and ((self.since and began < self.since) or (self.until and began >= self.until)):
            return True
        if started is None:
            return False
        skill = NONE if outline.seal else self.skill
        if outline.skill:
            skill = outline.skill.name
        pairs = ((self.skill, skill), (self.model, started.model or NONE), (self.command, started.command))
        elsewhere = self.repo is not None and Path(self.repo) != Path(started.repo)
        return elsewhere or any(wanted not in (None, actual) for wanted, actual in pairs)


def report_runs(
    names: Sequence[str] = (),
    *,
    logs: Sequence[Path] | None = None,
    since: str | None = None,
    until: str | None = None,
    repo: Path | None = None,
    skill: str | None = None,
    model: str | None = None,
    command: str | None = None,
) -> Report:
    """`logs`, even if empty, stands in for the names."""
    first = ages.bound("--since", since)
    last = ages.bound("--until", until, whole_day=True)
    if first and last and first >= last:
        raise BadInput(f"--since {since} is not before --until {until}.", "Swap them.")
    filters = Filters(first, last, _top_of(repo) if repo else None, skill, model, command)
    given = {**asdict(filters), "since": since, "until": until}
    report = Report(filters={name: value for name, value in given.items() if value})
    counted: set[str | None] = set()
    for log in dict.fromkeys(find_logs(names) if logs is None else logs):
        tally = RunTally()
        head, problem = _read(log, tally)
        if filters.rule_out(tally.outline):
            continue
        began = ages.moment(tally.outline.began)
        if problem or began is None:
            report.left_out.append(LeftOut(log=str(log), problem=problem or "The log does not say when its run began."))
        elif head not in counted:  # a copy of a log is the same run
            counted.add(head)
            report.add(tally, began.date().isoformat())
    report.sort()
    return report


def _read(log: Path, tally: RunTally) -> tuple[str | None, str | None]:
    """The log's last hash, and what is wrong with it."""
    try:
        found = verify(log, head=reported_head(log), watchers=[tally])
    except BadInput as error:
        return None, error.cause
    return found.head, found.problem


def _top_of(repo: Path) -> str:
    """Logs name a repo's top folder. One that is gone can still be asked for."""
    path = Path(os.path.realpath(repo))
    return str(next((top for top in (path, *path.parents) if path.exists() and (top / ".git").exists()), path))
