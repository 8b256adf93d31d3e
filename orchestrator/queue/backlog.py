"""The user's side of the queue: gathers the issues to submit, and brings a run's branch home."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ...agents.job import Issue
from ...policies.audit.verify import verify
from ...policies.errors import BadInput, DependencyFailed
from ...policies.facts import Fact
from ...sandbox.git.repository import Repository
from ..commands.audit import verify_run
from ..runs import inputs
from ..trackers import clones
from . import sources
from .client import Team
from .errors import WrongState
from .model import ACTIVE

_SUFFIXES = ("", ".md", ".markdown", ".txt", ".rst", ".json", ".xml")


@dataclass
class Backlog:
    issues: list[Issue] = field(default_factory=list[Issue])
    left_out: dict[str, str] = field(default_factory=dict[str, str])  # with the reason


class Fetched(Fact):
    version: Literal[1] = 1
    run_id: str
    repo: str
    branch: str
    commit: str


def person(repo: str = "") -> str:
    return "{} <{}>".format(*sources.identity(Path(repo) if os.path.isdir(repo) else Path.cwd()))  # noqa: PTH112


def gather(repo: str, given: Sequence[str], label: str | None, tracker: str | None, *, has_patch: bool) -> Backlog:
    """One issue that cannot be read does not hold up the others."""
    if tracker and label is None:
        raise BadInput("--tracker is where --label looks.", "Add --label NAME.")
    names = [name for source in given for name in _within(source)]
    backlog = Backlog()
    if label is not None:
        from ..trackers.labelled import labelled

        names += labelled(repo, label, tracker)
    if has_patch and len(names) > 1:
        raise BadInput(f"One patch cannot fix {len(names)} issues.", "Submit each with its own.")
    outage = ""
    for name in dict.fromkeys(names):
        if outage and clones.is_url(name):  # asking on would only prolong a rate limit
            backlog.left_out[name] = outage
            continue
        try:
            backlog.issues.append(inputs.read_issue(name))
        except (BadInput, DependencyFailed) as error:
            if len(names) == 1:
                raise
            backlog.left_out[name] = str(error)
            if isinstance(error, DependencyFailed):
                outage = str(error)
    return backlog


def _within(source: str) -> Iterator[str]:
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises for an unknown user)
    if not (source and os.path.isdir(folder)):  # noqa: PTH112 (and for a name that is too long)
        yield source
        return
    files: list[Path] = []
    for path in folder.rglob("*"):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not is_hidden and path.is_file() and path.suffix.lower() in _SUFFIXES:
            files.append(path)
    if not files:
        raise BadInput(f"There is no issue in {source}.", f"Put each in a file: {', '.join(_SUFFIXES[1:])}.")
    yield from map(str, sorted(files))


def fetch_branch(team: Team, name: str, repo: str | None) -> Fetched:
    run = team.run(name)
    if run.branch is None or run.status in ACTIVE:
        raise WrongState(f"Run {run.run_id} is {run.status}, and has no branch to fetch.", "See `redfirst runs`.")
    where = repo or run.repo or ""
    if not (clones.is_url(where) or os.path.isdir(where)):  # noqa: PTH112
        raise BadInput(f"The repo {where} is not here.", "Name your clone with --repo PATH.")
    folder = team.mirror(run.run_id, fresh=True)
    repository = Repository(clones.local(where))
    found = verify(folder.audit)
    delivery = None
    if found.ok:
        delivery = sources.bring_commits(folder, repository)
        found = verify_run(str(folder.audit), repo=repository.path)
    if delivery is None or not found.ok:
        remedy = f"Do not trust its branch; see `redfirst audit verify {run.run_id}`."
        raise BadInput(f"Run {run.run_id} does not verify. {found.problem or 'It delivered nothing.'}", remedy)
    return Fetched(run_id=run.run_id, repo=str(repository.path), branch=delivery.branch, commit=delivery.commits[-1])
