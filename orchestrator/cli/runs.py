"""`runs`, `resume` and `prune`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from . import options, queue_options

_COLOURS = {"running": "cyan", "waiting": "yellow", "interrupted": "red", "set-aside": "red", "abandoned": "dim"}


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
    limit: Annotated[int, Option(metavar="N", help="The newest N; 0 for all.")] = 50,
    redis: queue_options.Redis = None,
    local: queue_options.Local = False,
    as_json: options.Json = False,
) -> None:
    """List runs and checks, the newest first."""
    from pathlib import PurePath

    from rich.text import Text

    from ..reports.screen import console, print_json, printable
    from ..runs.summaries import list_runs

    team = queue_options.chosen(redis, local=local)
    select = team.runs if team else list_runs
    found = select(status=status, outcome=outcome, skill=skill, repo=repo, since=since, search=search, limit=limit)
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    out = console()
    for run in found.runs:
        about = printable(" ".join(f"{PurePath(run.repo or '?').name}: {run.title or run.command}".split()))
        state = (f"  {run.status:<13}", _COLOURS.get(run.status, ""))
        out.print(Text.assemble(run.run_id, state, f"{printable(run.outcome or '-'):<16}", about[:80]))
        if run.status == "set-aside":
            out.print(Text(f"  {printable(run.reason or '')}", style="dim"))
    if not found.runs:
        out.print("No run matches." if any((status, outcome, skill, repo, since, search)) else "There are no runs yet.")
    if more := found.total - len(found.runs):
        out.print(f"And {more} older; --limit 0 shows all.")
    if command := next((run.next_command for run in found.runs if run.next_command), None):
        out.print(Text.assemble(("\nnext  ", "dim"), command))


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
