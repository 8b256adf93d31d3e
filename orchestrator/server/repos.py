"""The repos that requests may run. A request only picks from this list: nothing it says is used as a path or a URL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...policies.errors import BadInput, RedfirstError
from ...sandbox.git.repository import Repository
from ..trackers import clones
from .refusals import Refused

_ADDRESS = re.compile(r"(?:\w+://)?(?:[^/@]*@)?([^/:@]+)(?::\d+(?=/)|:)?/*(.+?)(?:\.git)?/*")


@dataclass(frozen=True)
class Repo:
    name: str
    location: str
    remote: str  # by which a webhook knows it


class Repos:
    def __init__(self, given: Sequence[str]) -> None:
        self._repos: dict[str, Repo] = {}
        for location, remote in dict(map(_located, given)).items():
            name = base = short(location)
            for number in range(2, len(self._repos) + 2):
                if name in self._repos:
                    name = f"{base}-{number}"
            self._repos[name] = Repo(name, location, remote)

    def __iter__(self) -> Iterator[Repo]:
        return iter(self._repos.values())

    def __len__(self) -> int:
        return len(self._repos)

    def named(self, name: str) -> Repo:
        if found := self._repos.get(name) or next((repo for repo in self if repo.location == name), None):
            return found
        remedy = f"These are: {', '.join(self._repos)}." if self._repos else "Start the server with --repo PATH|URL."
        raise Refused(403, f"{name[:100]!r} is not on the list of repos that may be run.", remedy)

    def holding(self, place: str) -> Repo | None:
        """The one that a run names. A run of a URL may name its clone."""
        for repo in self:
            if place == repo.location or (
                clones.is_url(repo.location) and place == str(clones.folder_for(repo.location))
            ):
                return repo
        return None

    def at(self, addresses: Sequence[str]) -> Repo | None:
        wanted = {_same(address) for address in addresses} - {None}
        return next((repo for repo in self if _same(repo.remote) in wanted), None)

    @cached_property
    def skills(self) -> dict[str, str]:
        """Their descriptions, for the form. Those in a repo that is given by its URL are not known before a run."""
        from ..runs.skills import catalogue

        found = dict(catalogue().skills)
        for repo in self:
            with suppress(RedfirstError):
                if not clones.is_url(repo.location):
                    repository = Repository(Path(repo.location))
                    found = catalogue(repository, repository.resolve()).skills | found
        return {name: " ".join(found[name].description.split()) for name in sorted(found)}


def short(location: str | None) -> str:
    """Without the hash that a clone's folder has."""
    last = re.split(r"[/:\\]", (location or "").rstrip("/"))[-1]
    return re.sub(r"(?:-[0-9a-f]{10})?\.git$", "", last) or "repo"


def _located(given: str) -> tuple[str, str]:
    if not clones.is_url(given):
        repository = Repository(Path(given).expanduser())
        return str(repository.path), repository.setting("remote.origin.url")
    if re.match(r"\w+://[^/@]*:[^/@]*@", given) or "?" in given:
        remedy = "Leave that out, and set GITHUB_TOKEN or GITLAB_TOKEN, or use a credential helper of git."
        raise BadInput("A repo's URL holds a password or a query, which the pages would show.", remedy)
    return (url := clones.without_user(given)), url


def _same(address: str) -> str | None:
    """The web, HTTPS and SSH addresses of one project."""
    found = _ADDRESS.fullmatch(address.lower()) if len(address) < 500 else None
    return f"{found[1]}/{found[2]}" if found else None
