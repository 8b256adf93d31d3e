"""The commands. Modules here import the heavy parts only inside the command that needs them."""

import atexit
import gc
import os
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from ...policies.errors import BadInput, RedfirstError, as_redfirst_error
from . import audit, cases, chat, check, hook, mcp, mutate, queue, run, runs, serve, setup, skills, strengthen
from .failure import report_failure
from .overview import Overview

app = typer.Typer(cls=Overview, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(run.run)
app.command()(check.check)
app.command()(strengthen.strengthen)
app.command()(mutate.mutate)
app.command()(chat.chat)
app.command()(mcp.mcp)
app.command()(run.approve)
app.command()(run.reject)
app.command()(runs.runs)
app.command()(runs.resume)
app.command()(runs.prune)
app.command()(setup.init)
app.command()(setup.demo)
app.command()(setup.doctor)
app.add_typer(queue.app)
app.add_typer(serve.app)
app.add_typer(audit.app, name="audit")
app.add_typer(cases.app, name="cases")
app.add_typer(hook.app, name="hook")
app.add_typer(skills.app, name="skills")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"redfirst {version('redfirst')}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """From a repo and an issue to a test seen red, then green, with an audit log."""


def main() -> None:
    # Imports make many objects and no garbage, and at exit none needs collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, _interrupt)
    words = sys.argv[1:]
    try:
        command = typer.main.get_command(app)
        if os.environ.get("_REDFIRST_COMPLETE"):
            command.main(prog_name="redfirst")
        # `main` would print usage errors and swallow Ctrl-C itself, with no JSON.
        with command.make_context("redfirst", list(words)) as context:
            command.invoke(context)
    except typer.Exit as done:
        sys.exit(done.exit_code)
    except BrokenPipeError:  # as in `redfirst audit show RUN | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)  # a verdict that was cut short must not read as a pass
    except (Exception, KeyboardInterrupt) as raised:
        error = _explain(raised)
        report_failure(error, words)
        sys.exit(error.exit_code)


def _explain(raised: BaseException) -> RedfirstError:
    if usage := getattr(raised, "format_message", None):
        if type(raised).__name__ == "NoArgsIsHelpError":
            print(usage())
            sys.exit(2)
        command = getattr(getattr(raised, "ctx", None), "command_path", "redfirst")
        return BadInput(f"{usage().rstrip('.')}.", f"See `{command} --help`.")
    from ..diagnostics import keep_traceback

    return as_redfirst_error(raised, keep_traceback)


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt
