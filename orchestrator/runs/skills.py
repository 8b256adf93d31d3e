"""Finds the skills for a repo."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from ...agents.registry import STRATEGIES
from ...sandbox.git.repository import Repository
from ...skills.catalogue import REPO_FOLDER, Catalogue, in_folder
from ...skills.loader import SkillSource
from .. import folders


def catalogue(
    repository: Repository | None = None,
    base: str | None = None,
    *,
    trust_repo: bool = False,
    config: Sequence[Path] = (),
) -> Catalogue:
    """The repo's skills come from the base commit, never from its working tree."""
    places = config or folders.config()
    sources = [source for folder in reversed(places) for source in in_folder(folder / "skills", "user")]
    if repository and base:
        files = (PurePosixPath(path) for path in repository.files(base, REPO_FOLDER))
        for folder in sorted({file.parent for file in files if str(file.parent.parent) == REPO_FOLDER}):
            sources.append(SkillSource(folder.name, str(folder), "repo", partial(_read, repository, base, folder)))
    return Catalogue.gather(sources, STRATEGIES, trust_repo=trust_repo)


def _read(repository: Repository, base: str, folder: PurePosixPath, name: str) -> bytes | None:
    return repository.read(base, str(folder / name))
