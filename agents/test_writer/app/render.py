"""Pieces of a test's source and of a summary, and putting the tests in the workspace."""

import re
from collections.abc import Container, Iterable, Mapping

from ...job import Job


def name_for(title: str, taken: Container[str]) -> str:
    """An unused name for a test function."""
    words = "_".join(re.findall(r"[a-z0-9]+", title.lower().replace("'", "")))
    if len(words) > 70:
        whole_words = words[:71].rpartition("_")[0]
        words = whole_words or words[:70]
    return numbered(f"test_{words or 'scenario'}", taken)


def numbered(stem: str, taken: Container[str]) -> str:
    """The first of `stem`, `stem_2`, `stem_3` and so on that is not taken."""
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def one_line(text: str) -> str:
    """Text that cannot end a comment, or move a terminal's cursor."""
    unprintable = [letter for letter in set(text) if not letter.isprintable()]
    for letter in unprintable:
        text = text.replace(letter, " ")
    return " ".join(text.split())


def docstring(text: str) -> str:
    plain = one_line(text).replace("\\", "\\\\").replace('"', "'")
    return f'"""{plain}"""'


def deliver(job: Job, files: Mapping[str, bytes]) -> None:
    workspace = job.workspace
    workspace.restore(workspace.overwrite(workspace.snapshot(), files))


def refused(job: Job, tests: Iterable[str]) -> set[str]:
    """Those that the gates have objected to in this phase."""
    said = "\n".join(job.feedback) if job.attempt else ""
    return {name for name in tests if re.search(rf"\b{name}\b", said)}
