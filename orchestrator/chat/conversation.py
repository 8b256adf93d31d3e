"""What a conversation remembers. It is stored as one JSON file; format version 1."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from ...policies.audit.secrets import Redactor
from ...policies.errors import BadInput
from ...policies.facts import Fact, Oracle
from .. import folders
from ..runs.store import new_id
from .acts import Act

UNFIXED = ("reproduced", "not-fixed")  # the outcomes of a step that stopped at its failing test
Wants = Literal["skill", "target", "example", "test"]


class Question(Fact):
    """What was asked back, and the request that waits for the answer."""

    asked: str
    wants: Wants
    options: tuple[str, ...]
    act: Act
    request: str
    skill: str | None
    why: str
    target: str | None
    symbol: str
    follows: bool


class Step(Fact):
    """A run that delivered a branch."""

    run_id: str
    skill: str
    request: str
    target: str | None
    base: str
    tip: str
    branch: str
    outcome: str
    tests: tuple[str, ...]
    oracle: Oracle | None
    by_model: bool = False  # the model worded the request


class Proposal(Fact):
    """Work that the model has proposed, and that waits for the user's yes."""

    act: Literal["work", "fix", "drop"]
    summary: str  # in redfirst's words
    run_id: str  # whose log has the model's call
    skill: str | None = None
    target: str | None = None
    request: str = ""  # in the model's words
    fix: bool = True
    by_model: bool = False  # the model-free strategies are skipped
    afresh: bool = False  # it starts from the user's commit
    step: str | None = None  # the run whose work is to be fixed, or to lose a test
    test: str = ""

    @property
    def text(self) -> str:
        return f"{self.summary}\n{self.request}".strip()


class Look(Fact):
    """A call of the model's, and what it was shown."""

    call: str
    output: str


class Turn(Fact):
    said: str
    outcome: str
    reason: str
    run_id: str | None
    by_model: bool = False  # the reason is the model's answer
    looks: tuple[Look, ...] = ()
    shown: str = ""  # the rest of the result


class Conversation(BaseModel):
    version: Literal[1] = 1
    id: str
    repo: str
    turns: list[Turn] = []
    steps: list[Step] = []  # the last is the one to build on
    last_run: str | None = None  # of a skill or a check, whatever came of it
    paused: dict[str, str] = {}  # the runs that can go on elsewhere, each with the head that its log had
    target: str | None = None
    symbol: str = ""
    question: Question | None = None
    last_act: Act | None = None  # what a follow-on repeats, with the skill if that was work
    last_skill: str | None = None
    proposals: list[Proposal] = []

    @classmethod
    def begin(cls, repo: Path) -> Self:
        return cls(id=new_id(), repo=str(repo))

    @classmethod
    def find(cls, repo: Path, name: str | None) -> Self:
        """By its id or an end of it; with no name, the one about this repo that was last used."""
        files = sorted(folder().glob("*.json"), key=lambda file: -file.stat().st_mtime_ns)
        if name is None:
            for file in files:
                if (found := cls._read(file)) and found.repo == str(repo):
                    return found
            raise BadInput(f"There is no conversation about {repo} to continue.", "Leave --continue out.")
        named = [file for file in files if re.fullmatch(r"[0-9a-f-]{4,}", name) and file.stem.endswith(name)]
        if len(named) != 1:
            raise BadInput(f"{len(named)} conversations match {name!r}.", "Give a whole id, or use --continue.")
        if (found := cls._read(named[0])) is None:
            remedy = "It is damaged, or from a newer redfirst. Upgrade, or start anew; its branches are kept."
            raise BadInput(f"Cannot read {named[0]}.", remedy)
        if found.repo != str(repo):
            raise BadInput(f"That conversation is about {found.repo}.", "Give that repo.")
        return found

    @classmethod
    def _read(cls, file: Path) -> Self | None:
        with suppress(OSError, ValidationError):
            found = cls.model_validate_json(file.read_bytes())
            return found if found.id == file.stem else None
        return None

    @property
    def ends_red(self) -> bool:
        return bool(self.steps) and self.steps[-1].outcome in UNFIXED

    @property
    def file(self) -> Path:
        return folder() / f"{self.id}.json"

    def save(self) -> None:
        safe = self.model_validate(Redactor(os.environ).json(self.model_dump()))
        draft = self.file.with_suffix(".tmp")
        draft.write_text(safe.model_dump_json(), encoding="utf-8")
        draft.replace(self.file)


def folder() -> Path:
    path = folders.runs().parent / "chats"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
