"""Chosen cases out to a file, with an account of what the format could not carry."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ....policies.errors import BadInput
from ....policies.facts import Fact
from ....policies.text import suggestion
from ..library import Library
from ..normalize import issue_keys, normal
from ..schema import Case
from .importer import files_in
from .options import parse_format
from .reader import read
from .writer import format_for, render, write

_LONGEST_SUMMARY = 255
_MOST = {"xray-json": (1000, "a request"), "jira-csv": (250, "a file from people who are not administrators")}


class ExportResult(Fact):
    version: Literal[1] = 1
    ok: bool = True
    format: str
    output: str | None
    cases: int
    notes: tuple[str, ...]
    text: str | None = None  # the export itself, when no file was named


def export_cases(
    source: Library | Sequence[Path],
    output: Path | None = None,
    *,
    format: str | None = None,
    modules: Sequence[str] = (),
    labels: Sequence[str] = (),
    statuses: Sequence[str] = (),
    ids: Sequence[str] = (),
    project: str = "",
) -> ExportResult:
    """A case must pass every kind of filter that is given, and one value of each kind."""
    name = format_for(format, output)
    if not output and name.endswith("xlsx"):
        raise BadInput("An Excel workbook cannot be printed.", "Name a file with --output.")
    cases, notes = _cases(source, output)
    cases = choose(cases, modules=modules, labels=labels, statuses=statuses, ids=ids)
    notes += _limits(cases, name, project)
    if output:
        write(cases, name, output, project=project)
    text = None if output else render(cases, name, project=project).decode("utf-8-sig")
    return ExportResult(format=name, output=output and str(output), cases=len(cases), notes=tuple(notes), text=text)


def _cases(source: Library | Sequence[Path], output: Path | None) -> tuple[list[Case], list[str]]:
    if isinstance(source, Library):
        files = [source.path / name for name in ("cases.jsonl", "library.json", "replaced.jsonl", "drafts.json")]
    else:
        files = files_in(source)
    if output and output.resolve() in {file.resolve() for file in files}:
        raise BadInput(f"{output} is where the cases come from.", "Name another file with --output.")
    if isinstance(source, Library):
        if not (cases := source.cases()):
            raise BadInput(f"The library {source.path} has no cases.", "Add some with `redfirst cases import FILE`.")
        return cases, []
    readings = [read(file) for file in files]
    if not (cases := [case for reading in readings for case in reading.cases]):
        raise BadInput(f"There is no case in {files[0]}.", "Run `redfirst cases import --dry-run` on it to see why.")
    lost = Counter[tuple[str, str]]()
    for reading in readings:
        for drop in reading.dropped:
            if drop.rows:
                lost[drop.file, drop.reason] += drop.rows
    return cases, [f"{file}: rows left out ({reason}): {count}." for (file, reason), count in lost.items()]


def choose(
    cases: Sequence[Case],
    *,
    modules: Sequence[str] = (),
    labels: Sequence[str] = (),
    statuses: Sequence[str] = (),
    ids: Sequence[str] = (),
) -> list[Case]:
    """Letter case does not count, and a module includes those under it."""
    chosen = list(cases)
    for kind, asked in (("module", modules), ("label", labels), ("status", statuses), ("id", ids)):
        if not asked:
            continue
        known = {_key(kind, name): name for case in cases for name in _names(case, kind)}
        for name in asked:
            if _key(kind, name) not in known:
                hint = suggestion(name, known.values()) if known else f"Leave out --{kind}."
                raise BadInput(f"No case has the {kind} `{name}`.", hint if len(hint) < 400 else "Check its spelling.")
        wanted = {_key(kind, name) for name in asked}
        chosen = [case for case in chosen if wanted & _keys(case, kind)]
    if not chosen:
        raise BadInput("No case passes all the filters.", "Leave one out.")
    return chosen


def _keys(case: Case, kind: str) -> set[str]:
    return {_key(kind, name) for name in _names(case, kind)}


def _names(case: Case, kind: str) -> list[str]:
    parts = case.module.split(" / ")
    paths = [" / ".join(parts[: at + 1]) for at in range(len(parts))]
    return list(filter(None, {"module": paths, "label": case.labels, "status": [case.status], "id": [case.id]}[kind]))


def _key(kind: str, name: str) -> str:
    parts = name.replace(">", "/").split("/") if kind == "module" else [name]
    return "/".join(filter(None, (part.strip().casefold() for part in parts)))


def _limits(cases: Sequence[Case], name: str, project: str) -> list[str]:
    tool, container = parse_format(name)
    api = bool(tool) and container == "json"
    on_jira = tool not in ("", "zephyr-scale", "testrail")
    counts = {
        "have a summary of over 255 characters, which the tool may refuse": (
            tool and sum(len(case.summary) > _LONGEST_SUMMARY for case in cases)
        ),
        "have a space in a label, which Jira does not allow; it became `_`": (
            on_jira and sum(" " in "".join(normal(case).labels) for case in cases)
        ),
        "have metadata, which this format has no place for": (
            (api or container in ("gherkin", "markdown")) and sum(bool(case.metadata) for case in cases)
        ),
        "have an id, or a requirement that is no issue key, which this format has no place for": (
            name == "zephyr-scale-json"
            and sum(bool(case.id or (case.requirement and not issue_keys(case))) for case in cases)
        ),
    }
    notes = [f"{count} of {len(cases)} cases {what}." for what, count in counts.items() if count]
    if api and not project:
        notes.append("The tool's API needs a project: give --project KEY.")
    if name in _MOST and len(cases) > _MOST[name][0]:
        notes.append(f"The tool takes {_MOST[name][0]} cases in {_MOST[name][1]}; export a module at a time.")
    return notes
