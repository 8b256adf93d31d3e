"""Finds a run's log, and what anchors it."""

from pathlib import Path

from ..policies.audit.verify import Verification, verify
from ..policies.errors import BadInput
from .results import RunResult
from .store import RunFolder


def find_log(name: str) -> Path:
    path = Path(name).expanduser()
    if path.exists():
        return path / "audit.jsonl" if path.is_dir() else path
    if path.suffix or len(path.parts) > 1:
        raise BadInput(f"There is no file {name}.", "Give a run's id or the path of its audit.jsonl.")
    return RunFolder.find(name).audit


def verify_run(name: str, *, head: str | None = None) -> Verification:
    log = find_log(name)
    folder = RunFolder(log.parent)
    if head is None and log == folder.audit and folder.has("result"):
        head = folder.load("result", RunResult).audit_head
    return verify(log, head=head)
