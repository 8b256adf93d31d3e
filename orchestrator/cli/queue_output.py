"""Shows and follows runs of the queue."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence

from ...policies.audit.reader import event_of, records
from ...policies.errors import BadInput
from ..queue.backlog import fetch_branch
from ..queue.client import Team
from ..queue.errors import Unavailable
from ..queue.model import ACTIVE, Submitted, TeamRun
from ..reports.screen import Display, print_json, printable, show_run
from ..runs.results import RunResult


def show_status(run: TeamRun, *, as_json: bool) -> None:
    if as_json:
        print_json(run.model_dump(mode="json"))
    else:
        print(printable(f"Run {run.run_id} is {run.status}."))


def show_submitted(
    team: Team, accepted: Sequence[Submitted], left_out: Mapping[str, str], *, repo: str, wait: bool, as_json: bool
) -> int:
    """Gives the exit code."""
    notes = [*team.warnings(), *(f"{name} is left out. {why}" for name, why in left_out.items())]
    if not accepted and not left_out:
        notes.append("No open issue has that label.")
    if accepted and not team.workers():
        notes.append("No worker is running; start one with `redfirst worker`.")
    for note in notes:
        _say(note)
    if not as_json:
        for run in accepted:
            status = "queued" if run.created else f"already {run.status}"
            print(printable(f"{run.run_id}  {status:<18}{run.title or ''}"))
    run_ids = list(dict.fromkeys(run.run_id for run in accepted))
    results = [follow(team, run_id, repo=repo, quietly=len(run_ids) > 1) for run_id in run_ids] if wait else []
    if not as_json:
        for result in results:
            show_run(result, as_json=False)
    codes = [result.exit_code for result in results]
    if left_out:
        codes.append(BadInput.exit_code)
    code = next((worst for worst in (130, 3, 2, 1, 4) if worst in codes), 0)
    if as_json:
        runs = [run.model_dump(mode="json") for run in accepted]
        ended = [result.model_dump(mode="json") for result in results]
        alone = (ended or runs)[0] if len(run_ids) == 1 else {"run_id": None}
        whole = {"version": 1, "ok": not code, "runs": runs, "results": ended, "left_out": left_out, "exit_code": code}
        print_json({**alone, **whole, "warnings": notes})
    return code


def steer(team: Team, name: str, act: Callable[[str], TeamRun], *, wait: bool, as_json: bool) -> int:
    """Put a run back in the queue, and end as the local command does. Gives the exit code."""
    before = team.run(name)
    run = act(before.run_id)
    if wait and run.status in ACTIVE and not team.workers():
        _say("No worker is running. The run goes on when one starts.")
        wait = False
    if not wait:
        queued = RunResult(outcome="waiting", reason="The run waits for a worker.", exit_code=0)
        if as_json:  # with the keys that these commands always have
            known = run.model_dump(mode="json", exclude={"outcome", "reason"})
            print_json({**queued.model_dump(mode="json"), **known})
        else:
            show_status(run, as_json=False)
        return 0
    result = follow(team, run.run_id, after=before.records)
    show_run(result, as_json=as_json)
    return result.exit_code


def follow(team: Team, run_id: str, *, repo: str | None = None, after: int = 0, quietly: bool = False) -> RunResult:
    """Ctrl-C stops only the watching."""
    told = False
    with Display().live() as display:
        while True:
            try:
                run = team.run(run_id)
                if run.records > after and not quietly:
                    log = team.mirror(run_id).audit
                    for record in (record for record in records(log) if record.seq > after):
                        display(event_of(log, record), run.usage)
                        after = record.seq
                if run.status not in ACTIVE and (result := team.result(run_id)):
                    return _fetched(team, run, result, repo or run.repo)
            except Unavailable as error:
                if not told:
                    _say(f"{error.cause} Waiting for it.")
                told = True
            time.sleep(0.5)


def _fetched(team: Team, run: TeamRun, result: RunResult, repo: str | None) -> RunResult:
    """Only into a repo of this machine."""
    if not (run.branch and repo and os.path.isdir(repo)):  # noqa: PTH112 (Path's own can raise)
        return result
    try:
        fetched = fetch_branch(team, run.run_id, repo)
    except BadInput as error:
        return result.model_copy(update={"notes": (*result.notes, f"The branch was not fetched. {error}")})
    log = shlex.join(["git", "-C", fetched.repo, "log", "-p", f"HEAD..{fetched.branch}"])
    return result.model_copy(update={"next_command": log}) if run.status == "finished" else result


def _say(text: str) -> None:
    print(f"redfirst: {printable(text)}", file=sys.stderr)
