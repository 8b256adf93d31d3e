"""What the user granted when starting the server, and one call of a tool within that."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from ...policies.errors import BadInput
from ...sandbox.git.command import git
from ...sandbox.git.repository import Repository
from ...skills.catalogue import Catalogue
from .. import folders
from ..hook.checkout import fingerprint
from ..runs.clients import Client
from ..runs.context import Listener
from ..runs.skills import catalogue
from ..runs.store import RunFolder
from ..runs.summaries import summarise
from ..settings import Settings, resolve

COMMAND = "mcp"


@dataclass(frozen=True, kw_only=True)
class Grant:
    repos: tuple[Path, ...]
    flags: Mapping[str, object]
    allowed_skills: tuple[str, ...] = ()

    @classmethod
    def of(cls, folders: Sequence[Path], flags: Mapping[str, object], allowed_skills: Sequence[str] = ()) -> Self:
        """Mistakes show now, to the user, and not later to the agent."""
        repos = tuple(dict.fromkeys(Repository(folder.expanduser()).path for folder in folders))
        grant = cls(repos=repos, flags=flags, allowed_skills=tuple(allowed_skills))
        found = [grant.skills(repo) for repo in repos]
        for name in allowed_skills:
            next((each for each in found if name in each.skills), found[0]).get(name)
        return grant

    def repo(self, name: str) -> Path:
        """The name is only compared, so it can lead nowhere else."""
        fits = [repo for repo in self.repos if name.rstrip("/") in ("", ".", repo.name, str(repo))]
        if len(fits) != 1:
            cause = "Several repos fit." if fits else f"{name[:200]!r} is not a repo that the user named."
            raise BadInput(cause, f"Give as `repo` one of: {', '.join(map(str, self.repos))}.")
        return fits[0]

    def run(self, name: str) -> RunFolder:
        folder = RunFolder.find(name[:100])
        if summarise(folder).repo not in {str(repo) for repo in self.repos}:
            raise BadInput(f"Run {folder.id} is not of a repo that the user named.", "`status` lists those that are.")
        return folder

    def settings(self, repo: Path, revision: str = "HEAD") -> Settings:
        repository = Repository(repo)
        return resolve(self.flags, partial(repository.read, repository.resolve(revision))).settings

    def skills(self, repo: Path, revision: str = "HEAD") -> Catalogue:
        repository = Repository(repo)
        trust = self.settings(repo, revision).trust_repo_skills
        return catalogue(repository, repository.resolve(revision), trust_repo=trust)


@dataclass(frozen=True, kw_only=True)
class Caller:
    grant: Grant
    name: str  # the client's own
    listener: Listener
    run: str  # the call's; for one that makes a run, the id that the client may be told before the run exists
    closing: threading.Event

    @property
    def place(self) -> Path:
        return folders.runs() / self.run

    @property
    def client(self) -> Client:
        return Client(name=self.name, allowed_skills=self.grant.allowed_skills)

    @property
    def writer(self) -> Client:
        return replace(self.client, writes=True)


class ToolReply(NamedTuple):
    text: str
    failed: bool = False


class Call(BaseModel):
    """A tool. A subclass's docstring and fields are what the agent reads; any other argument is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: ClassVar[str]
    effect: ClassVar[Literal["looks", "writes", "runs", "finishes"]] = "runs"

    def answer(self, caller: Caller) -> ToolReply:
        raise NotImplementedError

    def inputs(self, grant: Grant) -> object:
        """It changes when the same arguments may get another answer. Only then is a repeated call done again."""
        return None

    @classmethod
    def declared(cls) -> tuple[str, dict[str, Any]]:
        """Its description, and the schema of its arguments."""
        schema = cls.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return " ".join(schema.pop("description").split()), schema


class OnRepo(Call):
    repo: str = Field(default="", description="The repo's path; needed only if the user named several")

    def inputs(self, grant: Grant) -> object:
        return Repository(grant.repo(self.repo)).resolve()


class OnCheckout(OnRepo):
    """It reads uncommitted files, and any branch."""

    def inputs(self, grant: Grant) -> object:
        repo = grant.repo(self.repo)
        return super().inputs(grant), git(repo, "for-each-ref"), fingerprint(repo)


class OnRun(Call):
    run: str = Field(min_length=1, description="The run's id, as an earlier call gave it")
