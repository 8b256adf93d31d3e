"""`redfirst cases`."""

import typer

from ..overview import Commands
from . import exchange, reviewing, tuning, writing

app = typer.Typer(
    cls=Commands, no_args_is_help=True, help="Keep a library of manual test cases, and write more from requirements."
)
for part in (exchange, writing, reviewing, tuning):
    app.add_typer(part.app)
