"""Files into a library: all of them, or none."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from ....policies.errors import BadInput
from ....policies.facts import Fact
from ....policies.text import suggestion
from ..duplicates import echoes
from ..library import Library
from ..schema import Case
from .columns import key_of
from .reader import Dropped, Origin, Reading, Source, read

MIN_LENGTH, MAX_LENGTH = 5, 20_000
_ENDINGS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xml", ".json", ".jsonl", ".ndjson")


class ImportResult(Fact):
    version: Literal[1] = 1
    ok: bool = True
    library: str
    dry_run: bool
    files: tuple[Source, ...]
    rows: int
    added: int
    updated: int
    dropped: int  # rows
    reasons: dict[str, int]  # the rows dropped for each
    total: int  # cases in the library afterwards
    added_ids: tuple[str, ...]
    updated_ids: tuple[str, ...]
    renamed: dict[str, str]  # id in the library -> id in the file, which another case had
    drops: tuple[Dropped, ...]
    notes: tuple[str, ...]


def import_cases(
    paths: Sequence[Path],
    library: Library,
    *,
    format: str | None = None,
    mapping: Mapping[str, str] | None = None,
    markup: str | None = None,
    encoding: str | None = None,
    any_type: bool = False,
    min_length: int = MIN_LENGTH,
    max_length: int = MAX_LENGTH,
    near: float | None = None,
    dry_run: bool = False,
) -> ImportResult:
    """Lengths are characters of `Case.text`. With `near`, a case that is so like an earlier one is dropped too."""
    if not 0 <= min_length <= max_length:
        cause = f"No case has at least {min_length} characters and at most {max_length}."
        raise BadInput(cause, "Give a --min-length from 0 up to --max-length.")
    if near is not None and not 0 < near <= 1:
        raise BadInput(f"--near is a likeness above 0 and at most 1, not {near}.", "Try --near 0.8.")
    readings = [
        read(path, format, mapping=mapping, markup=markup, encoding=encoding, any_type=any_type)
        for path in files_in(paths)
    ]
    _check_mapping(mapping or {}, readings)
    drops = [drop for reading in readings for drop in reading.dropped]
    found: list[tuple[Case, Origin]] = []
    for case, origin in (pair for reading in readings for pair in zip(reading.cases, reading.origins, strict=True)):
        if (length := len(case.text)) < min_length:
            drops.append(_drop(case, origin, "too short", f"{length} characters; --min-length is {min_length}"))
        elif length > max_length:
            drops.append(_drop(case, origin, "too long", f"{length} characters; --max-length is {max_length}"))
        else:
            found.append((case, origin))
    if not found:
        raise _nothing(readings, drops)
    if near is not None:
        twins = _near_duplicates([case for case, _ in found], library, near)
        drops += (_drop(*found[at], "near-duplicate", f"like {twin}") for at, twin in twins.items())
        found = [pair for at, pair in enumerate(found) if at not in twins]
    add = library.preview if dry_run else library.add
    added = add(case for case, _ in found)
    drops += (_drop(*found[at], "duplicate", f"same as {twin}") for at, twin in added.duplicates.items())
    return ImportResult(
        library=str(library.path),
        dry_run=dry_run,
        files=tuple(reading.source for reading in readings),
        rows=sum(reading.source.rows for reading in readings),
        added=len(added.added),
        updated=len(added.updated),
        dropped=sum(drop.rows for drop in drops),
        reasons=_reasons(drops),
        total=added.total,
        added_ids=added.added,
        updated_ids=added.updated,
        renamed=added.renamed,
        drops=tuple(drops),
        notes=tuple(note for reading in readings for note in reading.notes),
    )


def files_in(paths: Iterable[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        for file in _under(path) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    if not files:
        raise BadInput("There is no file of cases there.", f"In a folder, names must end in {', '.join(_ENDINGS)}.")
    return list(files.values())


def _under(folder: Path) -> list[Path]:
    if (folder / "library.json").exists() and (folder / "cases.jsonl").exists():
        Library(folder).cases()  # refuses a newer format
        return [folder / "cases.jsonl"]
    files: list[Path] = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")):  # hidden, or Excel's lock on an open workbook
            continue
        if path.is_dir():
            files += [] if path.is_symlink() else _under(path)
        elif path.suffix.lower() in _ENDINGS:
            files.append(path)
    return files


def _check_mapping(mapping: Mapping[str, str], readings: list[Reading]) -> None:
    names = {name for reading in readings for name in reading.source.columns}
    for name in mapping:
        if names and key_of(name) not in map(key_of, names):
            raise BadInput(f"--map names the column `{name}`, which no file has.", suggestion(name, names))


def _near_duplicates(cases: list[Case], library: Library, near: float) -> dict[int, str]:
    """Among the cases that would be new: a revision is like its earlier version, and is no duplicate."""
    kept = library.cases()
    plan = library.preview(cases)
    added = set(plan.added)
    new = [at for at, name in enumerate(plan.ids) if name in added and at not in plan.duplicates]
    texts = [case.text for case in kept] + [cases[at].text for at in new]
    names = [case.id for case in kept] + [plan.ids[at] for at in new]
    twins = {names[at]: names[twin] for at, twin in echoes(texts, near, keep=len(kept))}
    return {at: twins[name] for at, name in enumerate(plan.ids) if name in twins}


def _drop(case: Case, origin: Origin, reason: str, detail: str) -> Dropped:
    return Dropped(**origin.model_dump(), reason=reason, detail=detail, summary=case.summary[:100])


def _reasons(drops: Iterable[Dropped]) -> dict[str, int]:
    return dict(Counter(drop.reason for drop in drops for _ in range(drop.rows)).most_common())


def _nothing(readings: list[Reading], drops: list[Dropped]) -> BadInput:
    names = ", ".join(reading.source.path for reading in readings[:3])
    if not drops:
        return BadInput(f"There is no case in {names}.", "Export again, with the cases selected.")
    reasons = ", ".join(f"{reason}: {count}" for reason, count in _reasons(drops).items())
    first = f"{drops[0].place}: {drops[0].detail or drops[0].reason}"
    return BadInput(f"Every row of {names} was dropped ({reasons}). First, {first}.", "Mend the file, or the options.")
