"""`runs`, `resume` and `prune`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from . import options, queue_options


def runs(
    status: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="running, waiting, interrupted, finished, abandoned, queued, set-aside or cancelled.",
        ),
    ] = None,
    outcome: Annotated[str | None, Option(metavar="NAME", help="Such as fixed, or a check's pass or fail.")] = None,
    skill: Annotated[str | None, options.a_skill("Only this skill's runs.")] = None,
    repo: Annotated[str | None, Option(metavar="PATH|URL", help="Only this repo's runs.")] = None,
    since: Annotated[str | None, Option(metavar="WHEN", help="A date, or an age such as 7d.")] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="Only runs with these words.")] = None,
    rule: Annotated[str | None, Option(metavar="NAME", help="Only runs in which this rule refused something.")] = None,
    agent: Annotated[
        str | None, Option(metavar="NAME", help="Only runs with this agent; with --rule, the one that was refused.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Only runs on this model, or on (none).")] = None,
    having: Annotated[
        str | None, Option(metavar="KIND", help="Only runs with a refusal, waiver, give-up or the like.")
    ] = None,
    began: Annotated[str | None, Option(metavar="DAY[..DAY]", help="Only runs that began then, in UTC.")] = None,
    limit: Annotated[int, Option(metavar="N", help="The newest N; 0 for all.")] = 50,
    redis: queue_options.Redis = None,
    local: queue_options.Local = False,
    as_json: options.Json = False,
) -> None:
    """List runs and checks, the newest first."""
    from ..commands.audit.selection import Wanted
    from ..commands.runs import find_runs
    from ..reports.screen import print_json
    from ..runs.sources import local_source
    from ..runs.summaries import list_runs
    from .runs_output import show_runs

    wanted = Wanted(rule=rule, agent=agent, model=model, having=having, began=began)
    others = {"status": status, "outcome": outcome, "repo": repo, "search": search}
    if team := queue_options.chosen(redis, local=local):
        found = find_runs(team.runs, team.log_source(), wanted, skill=skill, since=since, limit=limit, **others)
    else:
        found = find_runs(list_runs, local_source(), wanted, skill=skill, since=since, limit=limit, **others)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        show_runs(found, filtered=any((wanted, skill, since, *others.values())))


@options.with_settings("base_url", "model_timeout", *options.SPEND)
def resume(
    run: options.Run,
    *,
    flags: options.Flags,
    redis: queue_options.Redis = None,
    wait: queue_options.Wait = True,
    as_json: options.Json = False,
) -> None:
    """Go on with a run that was cut off or set aside. No finished model call is paid for again."""
    if team := queue_options.chosen(redis, run=run):
        from ...policies.errors import BadInput
        from .queue_output import steer

        if given := [name for name, value in flags.items() if value is not None]:
            raise BadInput(f"A run of the queue takes `{given[0]}` from its worker.", "Give it to `redfirst worker`.")
        raise Exit(steer(team, run, team.resume, wait=wait, as_json=as_json))
    from ..commands import run as running
    from ..reports.screen import Display, show_run

    with Display().live() as display:
        result = running.resume(run, flags=flags, listener=display)
    show_run(result, as_json=as_json)
    raise Exit(result.exit_code)


def prune(
    older_than: Annotated[str, Option(metavar="WHEN", help="An age such as 12h, 7d or 4w, or a date.")] = "30d",
    logs: Annotated[bool, Option("--logs", help="Delete old runs whole, with their audit logs.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    archive: Annotated[
        Path | None, Option(metavar="FOLDER", help="On the queue: copy each log here before it goes.")
    ] = None,
    redis: queue_options.Redis = None,
    local: queue_options.Local = False,
    as_json: options.Json = False,
) -> None:
    """Delete old workspaces and caches. Audit logs stay, and so does all that a running run uses."""
    from rich.filesize import decimal

    from ...policies.errors import BadInput
    from ..reports.screen import print_json, printable
    from ..runs import prune as pruning

    if team := queue_options.chosen(redis, local=local):
        from ..queue import retention

        done = retention.prune(team.board, older_than=older_than, logs=logs, dry_run=dry_run, archive=archive)
    elif archive:
        raise BadInput("--archive is for the queue's logs.", "Give --redis, or copy the runs' folders.")
    else:
        done = pruning.prune(older_than=older_than, logs=logs, dry_run=dry_run)
    if as_json:
        print_json(done.model_dump(mode="json"))
        return
    for removal in done.removed:
        print(printable(f"{decimal(removal.bytes):>10}  {removal.path} ({removal.what})"))
    for note in done.notes:
        print(printable(note))
    freed = f"{'Would free' if dry_run else 'Freed'} {decimal(done.bytes)}."
    print(freed if done.removed else f"There is nothing to prune with --older-than {printable(older_than)}.")
