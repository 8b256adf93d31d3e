"""`redfirst cases import` and `export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ....policies.errors import BadInput
from .. import options

if TYPE_CHECKING:
    from ....agents.cases.formats.importer import ImportResult
    from ....agents.cases.library import Library

app = typer.Typer()
_FORMATS = "zephyr-scale, zephyr-squad, xray, xray-server, jira, testrail, csv, xlsx, json or jsonl"
_SHOWN = 10

LibraryOption = Annotated[
    Path | None,
    typer.Option("--library", metavar="FOLDER", help="By default $REDFIRST_LIBRARY, else `cases` in the state folder."),
]


def library_at(path: Path | None) -> "Library":
    from ....agents.cases.library import Library
    from ... import folders

    return Library(path.expanduser() if path else folders.library())


@app.command("import")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE|FOLDER...", help="CSV, Excel, XML, JSON or JSON Lines.")],
    library: LibraryOption = None,
    format: Annotated[str | None, typer.Option(metavar="NAME", help=f"{_FORMATS}; by default, detected.")] = None,
    pairs: Annotated[
        list[str] | None, typer.Option("--map", metavar="COLUMN=FIELD", help="What a column holds; repeatable.")
    ] = None,
    markup: Annotated[
        str | None,
        options.one_of("auto|html|wiki|none", "What the cells hold; by default, as the tool does."),
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1251; by default, detected.")] = None,
    min_length: Annotated[int, typer.Option(metavar="CHARACTERS", help="Drop shorter cases.")] = 5,
    max_length: Annotated[int, typer.Option(metavar="CHARACTERS", help="Drop longer cases.")] = 20_000,
    near: Annotated[
        float | None,
        typer.Option(metavar="LIKENESS", help="Drop near-duplicates too, from this likeness, such as 0.8."),
    ] = None,
    any_type: Annotated[bool, typer.Option("--any-type", help="Keep issues whose type is not Test.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the columns and counts, and change nothing.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Add cases from Zephyr, Xray, Jira, TestRail or a spreadsheet to the library."""
    from ....agents.cases.formats.importer import import_cases
    from ...reports.screen import print_json

    result = import_cases(
        files,
        library_at(library),
        format=format,
        mapping=dict(map(_pair, pairs or ())),
        markup=markup,
        encoding=encoding,
        any_type=any_type,
        min_length=min_length,
        max_length=max_length,
        near=near,
        dry_run=dry_run,
    )
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        _show(result)


def _pair(text: str) -> tuple[str, str]:
    column, _, field = text.rpartition("=")
    if not column.strip() or not field.strip():
        raise BadInput(f"`--map {text}` is not COLUMN=FIELD.", "Write it as --map 'Test name=summary'.")
    return column, field


def _show(result: "ImportResult") -> None:
    from ...reports.screen import console, printable

    lines: list[str] = []
    for file in result.files:
        lines.append(f"{file.path}: {file.format}, {_count(file.cases, 'case')} in {_count(file.rows, 'row')}")
        lines += (f"  {name} -> {field}" for name, field in file.columns.items() if result.dry_run)
    add, update, drop = ("Would add", "update", "drop") if result.dry_run else ("Added", "updated", "dropped")
    lines.append(
        f"{add} {_count(result.added, 'case')}, {update} {result.updated}, {drop} {_count(result.dropped, 'row')}."
    )
    for reason, rows in result.reasons.items():
        drops = [one for one in result.drops if one.reason == reason]
        told = (
            f"{one.file}, {one.place}: {one.summary} ({one.detail})".removesuffix(" ()").rstrip(": ") for one in drops
        )
        lines += [f"  {reason}: {_count(rows, 'row')}", *(f"    {line}" for line in _some(list(told), 3))]
    if result.updated:
        lines.append(f"  updated: {', '.join(_some(list(result.updated_ids), _SHOWN))}")
    if result.renamed:
        lines.append(f"  renamed, as another case has the id: {', '.join(_some(list(result.renamed), _SHOWN))}")
    lines += result.notes
    lines.append(f"{result.library} {'would have' if result.dry_run else 'has'} {_count(result.total, 'case')}.")
    console().print("\n".join(printable(line.replace("\n", " ")) for line in lines))


def _some(lines: list[str], most: int) -> list[str]:
    return [*lines[:most], f"and {len(lines) - most} more, which --json lists"] if lines[most:] else lines


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@app.command()
def export(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Cases to export in place of the library's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"gherkin, markdown, {_FORMATS}; the ending of --output says the rest."),
    ] = None,
    library: LibraryOption = None,
    module: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Only this and those under it.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only cases with this label.")] = None,
    status: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only cases with this status.")] = None,
    ids: Annotated[list[str] | None, typer.Option("--id", metavar="ID", help="Only this case. Filters repeat.")] = None,
    project: Annotated[str, typer.Option(metavar="KEY", help="The Jira project, for a tool's JSON or XML.")] = "",
    as_json: options.Json = False,
) -> None:
    """Write cases in a tool's import format, or as Gherkin or Markdown."""
    from ....agents.cases.formats.exporter import export_cases
    from ...reports.screen import console, print_json, printable

    if files and library:
        raise BadInput("Cases come from files or from --library, not both.", "Name the file to write with --output.")
    if missing := next((file for file in files or () if not file.exists()), None):
        raise BadInput(f"There is no file {missing} to read cases from.", f"To write it, give --output {missing}.")
    result = export_cases(
        files or library_at(library),
        None if output == Path("-") else output,
        format=format,
        modules=module or (),
        labels=label or (),
        statuses=status or (),
        ids=ids or (),
        project=project,
    )
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    if result.text is None:
        console().print(printable(f"Wrote {_count(result.cases, 'case')} to {result.output} as {result.format}."))
    elif sys.stdout.isatty():
        print(printable(result.text.replace("\r\n", "\n")), end="")
    else:
        sys.stdout.buffer.write(result.text.encode())
    for note in result.notes:
        console(stderr=True).print(printable(note))
