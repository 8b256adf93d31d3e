"""Finds a run's commits in the repo, and holds their trailers against the log."""

import io
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from ....policies.audit.outline import Outline
from ....policies.audit.reader import event_of, records_at
from ....policies.audit.records import RUN_TRAILER
from ....policies.audit.trailers import OBJECT_ID, Commit, wrong_record, wrong_tree
from ....policies.audit.verify import Verification
from ....policies.errors import RedfirstError
from ....sandbox.git.command import git, text
from ....sandbox.git.repository import Repository

# The log names the repo, and a partial clone would fetch what it lacks from wherever its settings say.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def check_commits(log: Path, found: Verification, outline: Outline, given: Repository | None) -> Verification:
    delivered = list(dict.fromkeys(commit for delivery in outline.deliveries for commit in delivery.commits))
    if odd := [commit for commit in delivered if not OBJECT_ID.fullmatch(commit)]:
        return found.failing("commits", f"The log says that it delivered {odd[0]!r}, which is no commit's id.")
    run_id = outline.started.run_id if outline.started else None
    # A rewritten log may have lost its deliveries or changed its id, so the repo is asked as well.
    run_ids = {name for name in (run_id, log.resolve().parent.name) if name and name.isprintable() and len(name) < 256}
    try:
        if (repository := given or _recorded_repo(outline)) is None:
            where = f"The repo {outline.started.repo} is not here" if outline.started else "The log names no repo"
            return found.without(f"{where}, so no commit was checked; give --repo PATH.")
        mentions = _mentioning(repository, run_ids, ["--all"])
        branches = {delivery.branch for delivery in outline.deliveries}
        tips = [repository.branch_tip(branch) for branch in branches]
        on_branch = _mentioning(repository, run_ids, [tip for tip in tips if tip])
        commits = [
            commit
            for commit in _read(repository, dict.fromkeys([*delivered, *mentions]))
            if commit.id in delivered or commit.run in run_ids
        ]
    except (RedfirstError, OSError, ValueError) as error:
        if given and isinstance(error, RedfirstError):
            raise
        why = error.cause if isinstance(error, RedfirstError) else f"The repo cannot be read: {error}."
        return found.without(f"{why} No commit was checked; give --repo PATH.")
    present = {commit.id for commit in commits}
    gone = (f"The delivered commit {x[:12]} is not in {repository.path}." for x in delivered if x not in present)
    return _compare(log, found.without(*gone), run_id, commits, {*delivered, *on_branch})


def _compare(log: Path, found: Verification, run_id: str | None, commits: list[Commit], own: set[str]) -> Verification:
    """`own` are the commits that were delivered, or now stand on the run's branch. Any other is a copy."""
    picked = records_at(log, {commit.seq for commit in commits if commit.seq}) if commits else {}
    named = {seq: (record, event_of(log, record)) for seq, record in picked.items()}
    for commit in sorted(commits, key=lambda commit: commit.seq or 0):
        entry = named.get(commit.seq or 0)
        problem = wrong_record(commit, run_id, entry)
        # A cherry-pick changes the tree and a new message may lose a trailer; neither says anything of the log.
        harmless = commit.id not in own and (problem is None or commit.seq is None)
        problem = problem or (wrong_tree(commit, entry[1]) if entry else None)
        if problem is None:
            found = found.model_copy(update={"commits": (*found.commits, commit.id)})
        elif harmless:
            found = found.without(problem)
        else:
            return found.failing("commits", problem, commit.seq)
    return found


def _recorded_repo(outline: Outline) -> Repository | None:
    path = Path(outline.started.repo) if outline.started else None
    return Repository(path) if path and path.is_absolute() and path.is_dir() else None


def _mentioning(repository: Repository, run_ids: Collection[str], tips: list[str]) -> list[str]:
    if not tips or not run_ids:
        return []
    patterns = (f"--grep={RUN_TRAILER}: {run_id}" for run_id in run_ids)
    return text(git(repository.path, "rev-list", "--fixed-strings", *patterns, *tips, "--", env=_OFFLINE)).split()


def _read(repository: Repository, commits: Collection[str]) -> Iterator[Commit]:
    """Those that the repo has."""
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    stream = io.BytesIO(git(repository.path, "cat-file", "--batch", stdin=asked, env=_OFFLINE) if commits else b"")
    while header := os.fsdecode(stream.readline()).split():
        if len(header) == 3:  # otherwise "ID missing"
            raw = stream.read(int(header[2]) + 1)
            if header[1] == "commit":
                yield Commit.parse(header[0], raw.decode(errors="replace"))
