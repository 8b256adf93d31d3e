"""What is known of one conversation, outside the repo. Format version 1."""

import fcntl
import hashlib
import json
import os
import shlex
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from ...policies.errors import BadInput
from ...policies.paths import PathClass, PathClasses
from ..hooked import folder_name, is_off, session_folder
from . import checkout

UNCHECKED = "unchecked"  # the agent's turn ended with no verdict, as when the user interrupts it


class Rules(TypedDict):
    """Enough of the skill and the settings to decide on an edit."""

    skill: str | None
    before_red: list[str]
    after_red: list[str]
    paths: dict[PathClass, list[str]]
    frozen_globs: list[str]
    advisory: NotRequired[list[str]]


class Red(TypedDict):
    tree: str
    tests: list[str]
    frozen: dict[str, list[str]]  # the parts of each file that must stay
    green: bool


class CachedTrial(TypedDict):
    """A test run that was refused. It stands for as long as the files have the fingerprint `mark`."""

    mark: str
    trial: NotRequired[
        dict[str, Any]
    ]  # the fields of a `Trial`; where an older redfirst left none, the tests run again


class LastCheck(TypedDict):
    """The verdict of the last Stop."""

    mark: str  # the fingerprint of the files
    tree: str
    verdict: str  # or UNCHECKED
    summary: str  # for the user
    refusal: str  # for the agent
    let_go: bool  # the agent has stopped in spite of it


class State(TypedDict):
    version: int
    repo: str
    head: str
    base: str  # the tree that the user handed over
    since: int  # nanoseconds
    run: str | None
    rules: Rules
    waivers: list[str]
    weak_approved: bool
    disputes: int
    red: Red | None
    tried: CachedTrial | None
    judged: LastCheck
    idle: bool  # between turns, so what changes is the user's doing
    followed: NotRequired[int]  # how many pulls and checkouts have joined the base


@dataclass
class Turn:
    """What is known of the agent's turn, in whatever repo."""

    at_work: bool = False
    background: bool = False  # a subagent or a shell command may be running beside the agent
    scheduled: list[str] = field(default_factory=list[str])  # prompts that the agent will be sent
    config_held: str = ""  # the digest of the user's redfirst settings that apply
    config_left: str = ""  # and of those that were there when the agent's last turn ended
    repos: list[str] = field(default_factory=list[str])  # those that have had a conversation


def program() -> str:
    """By its path, since Claude Code's shell may not have this environment on its PATH."""
    beside = Path(sys.executable).with_name("redfirst")
    return str(beside) if beside.exists() else os.path.realpath(sys.argv[0])


def write_atomically(file: Path, data: bytes) -> None:
    draft = file.with_name(f"{file.name}.tmp")
    draft.write_bytes(data)
    draft.replace(file)


def _checksum(state: object) -> str:
    """It is no secret. It shows an edit that was made in passing, as with `sed` or `jq`."""
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()


def _read_turn(file: Path) -> Turn:
    try:
        return Turn(**json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return Turn()


def _read_state(file: Path) -> State:
    with suppress(ValueError):
        found = json.loads(file.read_bytes())
        if isinstance(found, dict):
            fields = cast("dict[str, object]", found)
            checksum = fields.pop("checksum", None)  # an older redfirst left none
            intact = checksum in (None, _checksum(fields))
            if intact and fields.get("version") == 1 and fields.keys() >= State.__required_keys__:
                return cast(State, fields)
    remedy = "The user can start afresh by sending `redfirst: reset`."
    raise BadInput(f"{file} is damaged, was edited, or is from another redfirst.", remedy)


class Conversation:
    """The part of a session that concerns one repo. It has one state and one audit log."""

    def __init__(self, session: "Session", folder: Path) -> None:
        self.session = session
        self.folder = folder
        self.spool = folder / "unlogged.jsonl"
        self._state: State | None = None

    @property
    def begun(self) -> bool:
        return self._state is not None or (self.folder / "state.json").exists()

    @property
    def state(self) -> State:
        if self._state is None:
            self._state = _read_state(self.folder / "state.json")
        return self._state

    @property
    def repo(self) -> Path:
        return Path(self.state["repo"])

    @property
    def classes(self) -> PathClasses:
        return PathClasses(self.state["rules"]["paths"])

    def save(self, state: State | None = None) -> None:
        self._state = state or self.state
        stored = {**self._state, "checksum": _checksum(self._state)}
        write_atomically(self.folder / "state.json", json.dumps(stored).encode())

    def log(self, kind: str, **event: object) -> None:
        """Opening the audit log costs more than an edit's decision may, so events wait here until it is open."""
        line = json.dumps({"kind": kind, **event}, ensure_ascii=False)
        with self.spool.open("ab") as stream:
            stream.write(b"\n" + line.encode(errors="replace"))  # a file's name need not be Unicode

    def fingerprint(self) -> str:
        return checkout.fingerprint(self.repo)

    def fingerprint_of_tests(self) -> str:
        return checkout.fingerprint(self.repo, self.classes, self.state["since"])


class Session:
    """All that Claude Code does under one `session_id`, which may reach several repos."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.off = folder / "off"
        self.turn = _read_turn(folder / "turn.json")

    @property
    def is_off(self) -> bool:
        return is_off(self.folder)

    @classmethod
    @contextmanager
    def open(cls, session_id: str) -> Generator["Session"]:
        """Subagents share a conversation, and their hooks run side by side."""
        folder = session_folder(session_id)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            session = cls(session_id, folder)
            before = asdict(session.turn)
            try:
                yield session
            finally:
                if asdict(session.turn) != before:
                    write_atomically(folder / "turn.json", json.dumps(asdict(session.turn)).encode())

    @property
    def dispute_command(self) -> str:
        return shlex.join([program(), "hook", "dispute", self.name, "--reason", "WHY"])

    def at(self, root: Path) -> Conversation:
        return Conversation(self, self.folder / folder_name(str(root)))

    def conversations(self) -> list[Conversation]:
        return [Conversation(self, file.parent) for file in sorted(self.folder.glob("*/state.json"))]

    def count_block(self) -> int:
        """How many times in a row Stop has now been refused."""
        with (self.folder / "blocks").open("ab") as stream:
            stream.write(b".")
            return stream.tell()

    def forget_blocks(self) -> None:
        (self.folder / "blocks").unlink(missing_ok=True)
