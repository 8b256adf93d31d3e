"""Reads the supervisor's reports: how the command ended, or why its results are void."""

import json
import re
from contextlib import suppress
from dataclasses import replace

from ...policies.errors import DependencyFailed
from ..backends.process import KILLED
from ..backends.protocol import Completed
from ..guest.services.messages import Report, Request

_AT_A_LIMIT = re.compile(r"\nredfirst: stopped at the limit of (.*)\n\Z")


def outcome(completed: Completed, request: Request) -> Completed:
    """The command's own result. Raises DependencyFailed if it did not have its servers from start to end."""
    reports, stderr = _take_reports(completed.stderr, request["mark"])
    completed = replace(completed, stderr=stderr)
    limit = _AT_A_LIMIT.search(stderr) if completed.exit_code == KILLED else None
    if limit and "started" in reports:
        return completed
    if limit:
        raise DependencyFailed(
            f"The services did not start within the limit of {limit[1]}.",
            "The servers count towards `memory_mb` and `processes`: raise that setting.",
        )
    if report := reports.get("not-started"):
        raise DependencyFailed(_cause(report, "did not start"), _remedy_for_start(report))
    if report := reports.get("died"):
        raise DependencyFailed(
            _cause(report, "stopped while the tests ran"),
            "Their results are void. If a test stops the server, deselect it; if memory or space ran out, "
            "raise `memory_mb`.",
        )
    if report := reports.get("late"):
        stderr += f"\nredfirst: stopped at the limit of {request['seconds']:g} seconds\n"
        return replace(completed, exit_code=KILLED, stderr=stderr, seconds=report.get("seconds", 0), timed_out=True)
    if report := reports.get("ended"):
        return replace(completed, seconds=report.get("seconds", completed.seconds))
    if "started" in reports:
        raise DependencyFailed(
            f"The process that watches the services ended while the tests ran, with exit code {completed.exit_code}.",
            "Their results are void. If a test kills processes that it did not start, deselect it.",
        )
    said = stderr.strip().rpartition("\n")[2] or f"exit code {completed.exit_code}"
    raise DependencyFailed(
        f"The services did not start: {said}.", "They need Python 3.8 or later in the sandbox. Run `redfirst doctor`."
    )


def _take_reports(stderr: str, mark: str) -> tuple[dict[str, Report], str]:
    """The reports by event, and what the command itself wrote."""
    pattern = re.compile(re.escape(mark) + r'(\{".*\})\n')
    reports: dict[str, Report] = {}
    for text in pattern.findall(stderr):
        with suppress(ValueError):
            report: Report = json.loads(text)
            reports[str(report.get("event"))] = report
    return reports, pattern.sub("", stderr)


def _cause(report: Report, what: str) -> str:
    cause = f"{report.get('server')} {what}: {report.get('reason')}."
    if log := report.get("log"):
        cause += f" Its last words:\n{log}\n"
    return cause


def _remedy_for_start(report: Report) -> str:
    said = f"{report.get('reason')} {report.get('log')}"
    if "cannot be run as root" in said or '"root" execution' in said:
        return (
            "This sandbox has no other user. Use bubblewrap as a normal user, or a Docker engine that is not rootless."
        )
    if "No space left" in said or "allocate memory" in said:
        return "The servers' data counts as memory: raise `memory_mb`. Also check that the cache's disk is not full."
    if "/services/" in said:
        return "Its empty data may be damaged: delete `services` in redfirst's cache folder."
    return "Mend or reinstall the server, or put another first on PATH. `redfirst doctor` tries it."
