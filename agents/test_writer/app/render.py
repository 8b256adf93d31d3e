"""Pieces of a test's source and of a summary, and putting the tests in the workspace."""

import re
from collections.abc import Container, Iterable, Mapping
from itertools import count

from ...job import Job


def name_for(title: str, taken: Container[str]) -> str:
    """An unused name for a test function."""
    words = "_".join(re.findall(r"[a-z0-9]+", title.lower().replace("'", "")))
    stem = "test_" + ((words if len(words) <= 70 else words[:71].rpartition("_")[0] or words[:70]) or "scenario")
    return next(name for number in count(1) if (name := stem + f"_{number}" * (number > 1)) not in taken)


def one_line(text: str) -> str:
    """Text that cannot end a comment, or move a terminal's cursor."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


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
