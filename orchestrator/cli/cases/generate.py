"""`cases generate`."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .. import options
from .exchange import LibraryOption, library_at
from .output import finish, progress_bar
from .train import BaseModel, Beams

app = Typer()


@app.command()
@options.with_settings(*options.ENDPOINT, "temperature", "model_timeout", *options.SPEND)
def generate(
    sentences: Annotated[list[str] | None, Argument(metavar="[REQUIREMENT]...", help="A sentence each.")] = None,
    files: Annotated[
        list[str] | None, Option("--from", metavar="FILE|-", help="A document or a table of requirements; repeatable.")
    ] = None,
    issue: Annotated[str | None, Option(metavar="FILE|URL|-", help="An issue, with any acceptance criteria.")] = None,
    module: Annotated[str, Option(metavar="NAME", help="For requirements that name none.")] = "",
    backend: Annotated[
        str,
        options.one_of(
            "auto|tuned|model|nearest", "auto takes your model, else the better of the adapter and nearest."
        ),
    ] = "auto",
    adapter: Annotated[Path | None, Option(metavar="FOLDER", help="By default, the library's own.")] = None,
    base_model: BaseModel = None,
    most: Annotated[int, Option(min=1, max=10, help="Cases for each requirement, from a chat model.")] = 3,
    beams: Beams = 4,
    int8: Annotated[bool, Option("--int8/--pytorch", help="How the tuned model runs; PyTorch uses a GPU.")] = True,
    library: LibraryOption = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Write draft cases from requirements, for you to review."""
    from ....agents.cases.generate import Choices
    from ...commands.cases import generate as writing

    wanted = writing.gather(sentences or (), files or (), issue, module)
    choices = Choices(backend=backend, adapter=adapter, base_model=base_model, most=most, beams=beams, int8=int8)
    with progress_bar("loading") as report:
        told = partial(report, "writing")
        result = writing.generate(wanted, library_at(library), choices, flags=flags, on_progress=told)
    review = shlex.join(["redfirst", "cases", "review", *(["--library", str(library)] if library else [])])
    finish(result, as_json=as_json, then=review if result.cases else None)
