"""`runs`: where each run stands. It reads a few small files a run, and checks no log."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, cast, get_args

from ..policies.decoding import suggestion
from ..policies.errors import BadInput
from ..policies.moves import Outcome
from . import ages
from .results import RunList, RunStatus, RunSummary
from .store import RunFolder

_OUTCOMES = (*get_args(Outcome), "pass", "fail")


def list_runs(
    *,
    status: str | None = None,
    outcome: str | None = None,
    skill: str | None = None,
    repo: str | Path | None = None,
    since: str | None = None,
    limit: int | None = None,
) -> RunList:
    for option, word, known in (("status", status, get_args(RunStatus)), ("outcome", outcome, _OUTCOMES)):
        if word is not None and word not in known:
            raise BadInput(f"There is no {option} `{word}`.", suggestion(word, known))
    if limit is not None and limit < 0:
        raise BadInput("--limit cannot be negative.", "Give 0 for all runs.")
    earliest, place = ages.bound("--since", since), _place(repo) if repo else None
    wanted = {"status": status, "outcome": outcome, "skill": skill}
    found = [
        run
        for run in (summarise(folder) for folder in reversed(RunFolder.every()) if folder.begun)
        if all(value in (None, getattr(run, name)) for name, value in wanted.items())
        and (earliest is None or (ages.moment(run.started) or earliest) >= earliest)
        and (place is None or (run.repo is not None and place.is_relative_to(run.repo)))
    ]
    return RunList(runs=tuple(found[: limit or None]), total=len(found))


def summarise(folder: RunFolder) -> RunSummary:
    live = folder.live  # first: a run that ends meanwhile has then saved its result
    order, result = (_object(folder.path / f"{name}.json") for name in ("order", "result"))
    started = _within(_object(folder.audit), "data")
    status = "running" if live else status_at_rest(folder)
    commands = {"interrupted": "resume", "waiting": "approve"}
    if awaits_client(_text(result, "next_command")):
        commands["waiting"] = "reject"
    return RunSummary(
        run_id=folder.id,
        command=_text(started, "command") or "run",
        status=status,
        started=ages.of_id(folder.id),
        repo=_text(order, "repo") or _text(started, "repo"),
        title=_text(_within(order, "issue"), "title"),
        skill=_text(result, "skill") or _text(_within(_within(order, "skills"), 0), "name"),
        outcome=_text(result, "outcome") or _text(result, "verdict"),
        reason=_text(result, "reason"),
        branch=_text(result, "branch"),
        pull_request=_text(result, "pull_request"),
        audit=str(folder.audit),
        next_command=f"redfirst {commands[status]} {folder.id}" if status in commands else None,
    )


def awaits_client(next_command: str | None) -> bool:
    """While a run waits for an outside agent, all that a person can do is end it."""
    return next_command is not None and next_command.startswith("redfirst reject ")


def status_at_rest(folder: RunFolder) -> RunStatus:
    """A result is deleted when its run goes on, so one that is there tells how the run last stopped."""
    result = _object(folder.path / "result.json")
    waiting = result.get("exit_code") == 4
    if result.keys() & {"verdict", "mutants"} or (result.get("outcome") not in (None, "error") and not waiting):
        return "finished"
    if not (folder.has("order") and folder.work.exists()):
        return "abandoned"
    return "waiting" if waiting else "interrupted"


def _place(repo: str | Path) -> Path:
    from .trackers import clones

    return clones.folder_for(str(repo)) if clones.is_url(repo) else Path(os.path.realpath(repo))


def _object(file: Path) -> dict[Any, Any]:
    """The first line. One damaged run must not hide the others."""
    with suppress(OSError, ValueError, RecursionError), file.open("rb") as stream:
        return _within([json.loads(stream.readline())], 0)
    return {}


def _within(holder: Any, key: str | int) -> dict[Any, Any]:
    with suppress(LookupError):
        value = holder[key]
        if isinstance(value, list):
            return dict(enumerate(cast(list[Any], value)))
        if isinstance(value, dict):
            return cast(dict[Any, Any], value)
    return {}


def _text(holder: dict[Any, Any], key: str) -> str | None:
    return value if isinstance(value := holder.get(key), str) else None
