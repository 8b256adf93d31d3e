"""`redfirst cases`."""

import typer

from ..overview import Commands
from . import exchange, generate, review, train

app = typer.Typer(
    cls=Commands, no_args_is_help=True, help="Keep a library of manual test cases, and write more from requirements."
)
for part in (exchange, generate, review, train):
    app.add_typer(part.app)
