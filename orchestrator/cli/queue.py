"""`submit`, `worker`, `cancel` and `fetch`."""

from typing import Annotated

from typer import Exit, Option, Typer

from . import options, queue_options

app = Typer()
_ON_A_WORKER = {
    "model": Annotated[str | None, Option(metavar="PROVIDER:NAME", help="One that the workers offer.")],
    "python": Annotated[str | None, Option(metavar="VERSION", help="The version to build the environment on.")],
}


@app.command()
@options.with_settings(
    "model", "temperature", "seed", "python", "project", "all_tests", *options.BUDGET, reworded=_ON_A_WORKER
)
def submit(
    repo: options.Repo,
    issue: Annotated[
        list[str] | None,
        Option(metavar="FILE|FOLDER|URL|-", help="An issue, or a folder with one in each file; repeatable."),
    ] = None,
    label: Annotated[str | None, Option(metavar="NAME", help="Every open issue that has this label.")] = None,
    tracker: Annotated[
        str | None, Option(metavar="URL", help="The project with the label, if not the repo's own on its forge.")
    ] = None,
    skill: options.Skill = None,
    target: options.Target = None,
    against: options.Against = None,
    no_fix: options.NoFix = False,
    patch: options.Patch = None,
    strategy: options.Strategy = None,
    search_seconds: options.Budget = None,
    pr: Annotated[bool, Option("--pr", help="The worker pushes the branch, and opens a request.")] = False,
    again: Annotated[bool, Option("--again", help="Make a new run even if the queue has this work.")] = False,
    wait: Annotated[bool, Option("--wait", help="Follow the runs, and fetch their branches.")] = False,
    allow: options.Allow = None,
    reason: options.Reason = "",
    by: options.By = None,
    *,
    flags: options.Flags,
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """Queue issues for the team's workers. The same work makes one run."""
    team = queue_options.connect(redis)
    from dataclasses import replace

    from ..queue import backlog
    from ..queue.model import Work
    from ..runs import inputs
    from ..settings import own_limits
    from . import queue_output

    team.ping()
    found = backlog.gather(repo, issue or (), label, tracker, has_patch=patch is not None)
    work = Work(
        repo=repo,
        skill=skill,
        target=target,
        against=against,
        fix=not no_fix,
        patch=inputs.read_patch(patch) if patch else None,
        strategies=strategy or (),
        pr=pr,
        allow=allow or (),
        reason=reason,
        settings=own_limits(flags) | {name: value for name, value in flags.items() if value is not None},
    )
    works = [replace(work, issue=each) for each in found.issues] if issue or label is not None else [work]
    accepted = team.submit_all(works, by=by or backlog.person(repo), again=again)
    raise Exit(queue_output.show_submitted(team, accepted, found.left_out, repo=repo, wait=wait, as_json=as_json))


@app.command()
@options.with_settings(*options.ALL, without=["model", "project", "all_tests"])
def worker(
    redis: queue_options.Redis = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="How its name begins; by default, with the host's.")
    ] = None,
    burst: Annotated[bool, Option("--burst", help="Stop once no run is queued or running.")] = False,
    drain_seconds: Annotated[
        float,
        Option(min=0, metavar="SECONDS", help="After SIGTERM, how long a run may go on before it is handed back."),
    ] = 300,
    lease_seconds: Annotated[
        float, Option(min=1, max=3600, metavar="SECONDS", help="After how long a silent worker loses its run.")
    ] = 30,
    tries: Annotated[int, Option(min=1, metavar="N", help="Failures in a row after which a run is set aside.")] = 4,
    model: options.Model = None,
    also_model: Annotated[
        list[str] | None, Option(metavar="PROVIDER:NAME", help="Another model that a job may ask for; repeatable.")
    ] = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Do the queue's runs, one at a time. Logs are JSON lines on standard error."""
    from ...policies.extras import needing
    from ..queue.address import required

    url = required(redis)
    with needing("team"):
        from ..queue.leases import Terms
        from ..queue.preflight import work
    terms = Terms(lease_seconds, tries)
    work(
        url, flags=flags, also_models=also_model or (), name=name, terms=terms, drain_seconds=drain_seconds, burst=burst
    )
    if as_json:
        print('{"ok": true}')


@app.command()
def cancel(
    run: options.Run,
    by: options.By = None,
    reason: options.Reason = "",
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """End a run of the queue now, whatever it is doing."""
    team = queue_options.connect(redis)
    from ..queue.backlog import person
    from .queue_output import show_status

    show_status(team.cancel(run, by=by or person(), reason=reason), as_json=as_json)


@app.command()
def fetch(
    run: options.Run,
    repo: Annotated[str | None, Option(metavar="PATH", help="Your clone, if not the repo that was submitted.")] = None,
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """Add the branch of a run of the queue to your repo."""
    team = queue_options.connect(redis)
    from ..queue.backlog import fetch_branch
    from ..reports.screen import print_json, printable

    fetched = fetch_branch(team, run, repo)
    if as_json:
        print_json(fetched.model_dump(mode="json"))
    else:
        print(printable(f"The branch {fetched.branch} is in {fetched.repo}, at {fetched.commit[:12]}."))
