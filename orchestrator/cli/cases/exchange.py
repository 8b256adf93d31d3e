"""`redfirst cases import` and `export`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ....agents.cases.library import Library

app = typer.Typer()

LibraryOption = Annotated[
    Path | None,
    typer.Option("--library", metavar="FOLDER", help="By default $REDFIRST_LIBRARY, else `cases` in the state folder."),
]


def library_at(path: Path | None) -> "Library":
    from ....agents.cases.library import Library
    from ... import folders

    return Library(Path(path or os.environ.get("REDFIRST_LIBRARY") or folders.runs().parent / "cases").expanduser())
