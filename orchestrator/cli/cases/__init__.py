"""`redfirst cases`."""

import typer

from . import exchange

app = typer.Typer(no_args_is_help=True, help="Keep a library of manual test cases, and write more from requirements.")
app.add_typer(exchange.app)
