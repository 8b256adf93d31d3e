"""`audit show` and `audit verify`."""

from typing import Annotated

from typer import Argument, Exit, Option, Typer

from . import options

app = Typer(no_args_is_help=True, help="Read and check audit logs.")
Log = Annotated[str, Argument(metavar="RUN|FILE", help="A run's id, or the path of its log.")]


@app.command()
def show(
    run: Log,
    record: Annotated[int | None, Option(metavar="N", help="Print this record in full, with its payloads.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show a run as a timeline."""
    from rich.text import Text

    from ...policies.audit.reader import event_of, records
    from ...policies.errors import BadInput
    from ..auditing import find_log
    from ..timeline import tell
    from .screen import console, print_json, printable, styled

    log, out = find_log(run), console()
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
    as_json: options.Json = False,
) -> None:
    """Check that a log is whole and unedited."""
    from ..auditing import verify_run
    from .screen import print_json, printable

    found = verify_run(run, head=head)
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif found.ok:
        state = "" if found.finished else " The run is paused or was cut off, and may go on."
        print(f"ok: {found.records} records, ending in {found.head}.{state}")
    else:
        print(f"damaged: {printable(found.problem or '')}")
    raise Exit(0 if found.ok else 1)
