"""The `audit` commands."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from . import options, queue_options
from .completion import run_ids
from .overview import Commands

app = Typer(cls=Commands, no_args_is_help=True, help="Read, check, sign and sum up audit logs.")
Log = Annotated[str, Argument(metavar="RUN|FILE", autocompletion=run_ids, help="A run's id, or the path of its log.")]
Repo = Annotated[Path | None, Option(metavar="PATH", help="The repo with the commits, if not the one in the log.")]


def _located(name: str, redis: str | None) -> str:
    """A run of the queue is copied here first."""
    import re

    from ...policies.errors import BadInput

    is_id = re.fullmatch(r"[0-9a-f-]{4,40}", name) and not Path(name).exists()
    if not (team := queue_options.chosen(redis, run=name) if is_id else None):
        return name
    folder = team.mirror(name, fresh=True)
    if not folder.audit.exists():
        run = team.run(folder.id)
        raise BadInput(f"Run {folder.id} is {run.status}, and has no log.", run.reason or "Wait for a worker.")
    return str(folder.audit)


@app.command()
def show(
    run: Log,
    record: Annotated[int | None, Option(metavar="N", help="Print this record in full, with its payloads.")] = None,
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """Show a run as a timeline."""
    from rich.text import Text

    from ...policies.audit.reader import event_of, records
    from ...policies.errors import BadInput
    from ..commands.audit import find_log
    from ..reports.screen import console, print_json, printable, styled
    from ..reports.timeline import tell

    log = find_log(_located(run, redis))
    out = console()
    chosen = ((entry, event_of(log, entry)) for entry in records(log) if record in (None, entry.seq))
    if as_json or record is not None:
        whole = [{"seq": x.seq, "time": x.time, "hash": x.hash, **event.model_dump(mode="json")} for x, event in chosen]
        if record is not None and not whole:
            raise BadInput(f"The log has no record {record}.", "The timeline's first column has the numbers.")
        print_json({"records": whole} if record is None else whole[0])
        return
    for entry, event in chosen:
        out.print(Text(f"{entry.seq:>4} {printable(entry.time[11:19])} ", style="dim") + styled(tell(event), most=600))


@app.command()
def verify(
    run: Log,
    head: Annotated[str | None, Option(metavar="HASH", help="The `audit_head` that the run reported.")] = None,
    repo: Repo = None,
    replay: Annotated[bool, Option("--replay", help="Make every decision again from its recorded facts.")] = False,
    signers: Annotated[
        Path | None, Option(metavar="FILE", help="Require a signature by someone in this allowed-signers file.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail if anything could not be checked.")] = False,
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """Check that a log is whole and unedited, and that its commits are the ones it allowed."""
    from ..commands.audit import verify_run
    from ..reports.screen import print_json
    from .audit_output import show_verification

    found = verify_run(_located(run, redis), head=head, repo=repo, replay=replay, signers=signers, strict=strict)
    if as_json:
        print_json(found.model_dump(mode="json"))
    else:
        show_verification(found)
    raise Exit(0 if found.ok else 1)


@app.command()
def sign(
    run: Log,
    key: Annotated[Path, Option(metavar="FILE", help="An SSH private key, or the public key of one in ssh-agent.")],
    repo: Repo = None,
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """Verify a log, then sign it with your SSH key."""
    from ..commands.audit.verify import sign_run
    from ..reports.screen import print_json
    from .audit_output import say

    log = _located(run, redis)
    found, file = sign_run(log, key, repo=repo)
    if log != run:
        queue_options.connect(redis).keep(file.parent.name, file)
    if as_json:
        told = found.model_dump(mode="json", include={"ok", "records", "head", "unchecked"})
        print_json({**told, "signatures": str(file)})
        return
    say(f"signed: {found.records} records, ending in {found.head}, in {file}")
    for note in found.unchecked:
        say(f"not checked: {note}")


@app.command()
def export(
    run: Log,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the statement here.")] = None,
    repo: Repo = None,
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """Verify a log, then print it as an in-toto statement."""
    from ..commands.audit import find_log
    from ..commands.audit.attestation import statement
    from .audit_output import write

    text = json.dumps(statement(find_log(_located(run, redis)), repo), indent=2) + "\n"
    if output:
        write(output, text)
    if output is None or (as_json and output != Path("-")):
        print(text, end="")


@app.command()
def report(
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN|FILE|FOLDER]...", help="Which logs; by default, all your runs.")
    ] = None,
    since: Annotated[str | None, Option(metavar="WHEN", help="A date, a time, or an age such as 7d.")] = None,
    until: Annotated[str | None, Option(metavar="WHEN", help="Likewise; a date includes its whole day.")] = None,
    repo: Annotated[Path | None, Option(metavar="PATH", help="Only runs on this repo.")] = None,
    skill: Annotated[str | None, options.a_skill("Only runs of this skill.")] = None,
    model: Annotated[str | None, Option(metavar="PROVIDER:NAME", help="Only runs with this model.")] = None,
    command: Annotated[str | None, Option(metavar="NAME", help="Only runs of this command, such as check.")] = None,
    by: Annotated[
        list[str] | None, options.one_of("skill|agent|model|rule|command", "Only this table; repeatable.")
    ] = None,
    csv: Annotated[Path | None, Option(metavar="FILE|-", help="Write the figures as CSV.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE|-", help="Write one self-contained page with charts.")] = None,
    local: queue_options.Local = False,
    redis: queue_options.Redis = None,
    as_json: options.Json = False,
) -> None:
    """Show how well runs kept to their skills."""
    from ...policies.errors import BadInput
    from ..commands.audit import views
    from ..commands.audit.report import report_runs
    from ..reports.screen import print_json
    from . import audit_output as output

    groupings = output.groupings_among(by)
    targets = [file for file in (csv, html) if file]
    if as_json:
        targets.append(output.STDOUT)
    if len(set(targets)) < len(targets):
        raise BadInput("Two forms of the report would go to the same place.", "Give each a file of its own.")
    names = runs or []
    if not local:
        names = [_located(run, redis) for run in names]
    team = None if runs else queue_options.chosen(redis, local=local)
    logs = team.logs() if team else None
    found = report_runs(
        names, logs=logs, since=since, until=until, repo=repo, skill=skill, model=model, command=command
    )
    for file, view in ((csv, views.as_csv), (html, views.as_html)):
        if file:
            output.write(file, view(found, groupings))
    if as_json:
        print_json(found.model_dump())
    elif not targets:
        output.show_report(found, groupings)
    for entry in found.left_out:
        output.say(f"left out: {entry.log}: {entry.problem}", stderr=bool(targets))
