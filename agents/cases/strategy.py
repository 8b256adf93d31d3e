"""Writes manual cases within a run, for the issue or for the requirements document that is its target."""

import re

from ...policies.wording import counted
from ..job import GiveUp, Job, Proposal
from . import formats
from .documents import requirements_in
from .drafts import Drafts
from .generate import Choices, generate
from .library import Library
from .requirement import Requirement
from .sources import of_issue, parse

# The words with which someone asks, in chat, are no part of the requirement.
_REQUEST = re.compile(
    r"\A\W*(?:[\w']+[ ,]+){0,8}?(?:cases?|tests?)(?:\s+(?:for|from|about|covering|that|on)\b|:)[: ]*", re.I
)


def write_cases(job: Job) -> Proposal | GiveUp:
    library = Library(job.library)
    wanted = _requirements(job)
    if not wanted:
        return GiveUp(reason="The request states no requirement. Say what the product should do, or name a document.")
    if job.model is None and not library.cases():
        return GiveUp(reason="There is no library to draw on. Fill one with `redfirst cases import`, or give --model.")
    made = generate(wanted, library, Choices(), job.model)
    missed = " ".join(f"No case for `{each.requirement}`: {each.reason}" for each in made.uncovered[:10])
    if not made.cases:
        return GiveUp(reason=missed)
    stem = "-".join([*re.findall(r"[a-z0-9]+", wanted[0].summary.lower())[:6], made.cases[0].id[3:]])
    file = job.workspace.root / f"test-cases/{stem}.jsonl"
    if file.parent.is_symlink() or file.parent.is_file() or any(file.parent.glob(f"{stem}.*")):
        return GiveUp(reason=f"test-cases/{file.name} is there already, or test-cases is not a folder.")
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(made.lines)
    formats.write(made.cases, "markdown", file.with_suffix(".md"))
    Drafts(library).add(made.cases)
    cases = counted(len(made.cases), "manual case")
    told = f"{cases} for {counted(len(wanted), 'requirement')}, by the `{made.backend}` back end."
    caveat = "Only their form is checked: accept or reject them with `redfirst cases review`."
    return Proposal(summary=" ".join(filter(None, (told, caveat, missed, *made.notes))))


def _requirements(job: Job) -> list[Requirement]:
    target, issue = job.target, job.issue
    if target and (data := job.workspace.read(job.start_tree, target)) is not None and not target.endswith(".py"):
        return parse(data, target)
    if (text := _REQUEST.sub("", issue.text)) != issue.text:
        return requirements_in(text)
    return of_issue(issue)
