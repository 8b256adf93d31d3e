"""What is known of one conversation, outside the repo. Format version 1."""

import fcntl
import hashlib
import json
import os
import shlex
import sys
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypedDict, cast

from ...policies.errors import BadInput
from ...policies.paths import PathClass, PathClasses
from .. import folders

COMMAND = "hook"
CLIENT = "Claude Code"
PERMISSIONS = ".claude/settings.local.json"  # Claude Code itself writes there, as the user approves things


class Rules(TypedDict):
    """Enough of the skill and the settings to decide on an edit."""

    skill: str | None
    before_red: list[str]
    after_red: list[str]
    paths: dict[PathClass, list[str]]
    frozen_globs: list[str]


class Red(TypedDict):
    tree: str
    tests: list[str]
    frozen: dict[str, list[str]]  # the parts of each file that must stay
    green: bool


class Tried(TypedDict):
    """A refusal that stands for as long as the files have this mark."""

    mark: str
    rule: str
    reason: str


class Judged(TypedDict):
    mark: str
    tree: str
    verdict: str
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
    tried: Tried | None
    judged: Judged
    idle: bool  # between turns, so what changes is the user's doing


def home() -> Path:
    return folders.runs().parent / "conversations"


def program() -> str:
    """By its path, since Claude Code's shell may not have this environment on its PATH."""
    beside = Path(sys.executable).with_name("redfirst")
    return str(beside) if beside.exists() else os.path.realpath(sys.argv[0])


def _name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def write(file: Path, data: bytes) -> None:
    draft = file.with_name(f"{file.name}.tmp")
    draft.write_bytes(data)
    draft.replace(file)


class Conversation:
    """Its work in one repo."""

    def __init__(self, session: "Session", folder: Path) -> None:
        self.session, self.folder = session, folder
        self.spool = folder / "unlogged.jsonl"
        self._state: State | None = None

    @property
    def begun(self) -> bool:
        return self._state is not None or (self.folder / "state.json").exists()

    @property
    def state(self) -> State:
        if self._state is None:
            file, found = self.folder / "state.json", cast(Any, None)
            with suppress(ValueError):
                found = json.loads(file.read_bytes())
            known = cast("dict[str, object]", found) if isinstance(found, dict) else {}
            if known.get("version") != 1 or known.keys() != State.__required_keys__:
                remedy = "The user can start afresh by sending `redfirst: reset`."
                raise BadInput(f"{file} is damaged, or from another redfirst.", remedy)
            self._state = cast(State, known)
        return self._state

    @property
    def repo(self) -> Path:
        return Path(self.state["repo"])

    @property
    def classes(self) -> PathClasses:
        return PathClasses(self.state["rules"]["paths"])

    def save(self, state: State | None = None) -> None:
        self._state = state or self.state
        write(self.folder / "state.json", json.dumps(self._state).encode())

    def log(self, kind: str, **event: object) -> None:
        """Opening the audit log costs more than an edit's decision may, so events wait here until it is open."""
        with self.spool.open("a", encoding="utf-8") as stream:
            stream.write("\n" + json.dumps({"kind": kind, **event}))

    def mark(self) -> str:
        return mark_of(self.repo)

    def mark_of_tests(self) -> str:
        return mark_of(self.repo, self.classes, self.state["since"])


class Session:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self.off = folder / "off"

    @classmethod
    @contextmanager
    def open(cls, session_id: str) -> Generator["Session"]:
        """Subagents share a conversation, and their hooks run side by side."""
        folder = home() / _name(session_id)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield cls(session_id, folder)

    @property
    def dispute_command(self) -> str:
        return shlex.join([program(), "hook", "dispute", self.name, "--reason", "WHY"])

    def at(self, top: Path) -> Conversation:
        return Conversation(self, self.folder / _name(str(top)))

    def conversations(self) -> list[Conversation]:
        return [Conversation(self, file.parent) for file in sorted(self.folder.glob("*/state.json"))]

    def count_block(self) -> int:
        """How many times in a row Stop has now been refused."""
        with (self.folder / "blocks").open("ab") as stream:
            stream.write(b".")
            return stream.tell()

    def forget_blocks(self) -> None:
        (self.folder / "blocks").unlink(missing_ok=True)


def top_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def ask_git(top: Path, *arguments: str) -> bytes:
    """For commands that only list, and so run nothing that the repo configures. GitPython is slow to import."""
    import subprocess

    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    command = ["git", "-C", str(top), "-c", "core.fsmonitor=false", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env, check=False)
    if done.returncode > 1:
        raise BadInput(f"git cannot read {top}: {os.fsdecode(done.stderr).strip()[:300]}.", "Mend that first.")
    return done.stdout


def mark_of(top: Path, classes: PathClasses | None = None, since: int = 0) -> str:
    """It changes whenever a file does, by whatever means. With `classes`, only the test side counts."""
    digest = hashlib.sha256()
    listed = ask_git(top, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in sorted(set(os.fsdecode(listed).split("\0"))):
        if not path or path.endswith(PERMISSIONS) or "__pycache__/" in path:
            continue
        try:
            seen = os.lstat(f"{top}/{path}")
            facts = (seen.st_ctime_ns, seen.st_mtime_ns, seen.st_size, seen.st_mode)
        except OSError:
            facts = (since,)
        if classes is None or (facts[0] >= since and classes.of(path).startswith("test")):
            digest.update(ascii((path, facts)).encode())
    return digest.hexdigest()


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
