"""A local copy of a run's log and files, on which the audit commands work as on any run."""

import hashlib
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...policies.errors import BadInput
from ...sandbox.files import remove
from .. import folders
from ..runs.results import RunResult
from ..runs.store import RunFolder
from .model import ACTIVE, Card
from .store import Board, key

RESULT = "result.json"
_TRIES = 3


def root(board: Board) -> Path:
    return folders.runs().parent / "team" / hashlib.sha256(board.shown.encode()).hexdigest()[:12]


def unpacked(name: str, data: bytes) -> bytes:
    try:
        return zlib.decompress(data)
    except zlib.error as error:
        raise BadInput(f"The run's {name} is damaged in Redis.", "Restore Redis from a backup.") from error


def place(folder: Path, name: str) -> Path:
    """Names come from Redis, so none is trusted to stay in its folder."""
    if name.startswith("/") or ".." in name.split("/") or "\0" in name or not name:
        raise BadInput(f"Redis holds a file {name[:100]!r} that lies outside its run.", "Submit the run again.")
    return folder / name


def mirror(board: Board, run_id: str, parent: Path, *, fresh: bool) -> RunFolder:
    folder = RunFolder(parent / run_id)
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    mark = folder.path / "revision"
    with board.reached() as redis, FileLock(parent / "lock"):
        card = board.card(redis, run_id)
        if fresh:
            remove(folder.path)
        for _ in range(_TRIES):
            if mark.exists() and mark.read_text() == card.revision:
                break
            (folder.path / "payloads").mkdir(parents=True, exist_ok=True)
            folder.forget("result")  # it names the log's end
            result = _copy(redis, folder)
            before = card
            card = board.card(redis, run_id)
            if card.revision == before.revision:
                if result and card.status not in ACTIVE:
                    folder.save("result", as_told(card, result, folder))
                mark.write_text(card.revision)
            elif card.status in ACTIVE:
                break
    return folder


def _copy(redis: Any, folder: RunFolder) -> RunResult | None:
    """The log is read first and written last, so it never names a payload that is not there."""
    known = folder.audit.read_bytes().splitlines() if folder.audit.exists() else []
    name = key(folder.id, "log")
    tail = redis.lrange(name, max(len(known) - 1, 0), -1)
    lines = known[:-1] + tail if tail[:1] == known[-1:] or not known else redis.lrange(name, 0, -1)
    names = [found.decode(errors="replace") for found in redis.hkeys(key(folder.id, "files"))]
    wanted = [x for x in names if not (x.startswith("payloads/") and place(folder.path, x).exists())]
    result = None
    for file, data in zip(wanted, redis.hmget(key(folder.id, "files"), wanted) if wanted else (), strict=True):
        with suppress(BadInput, ValueError):  # a payload that is missing is for `audit verify` to report
            if data and file == RESULT:
                result = RunResult.model_validate_json(unpacked(file, data))
            elif data and not file.endswith("/"):
                target = place(folder.path, file)
                target.parent.mkdir(parents=True, exist_ok=True)
                folder.write(target, unpacked(file, data))
    if lines:
        folder.write(folder.audit, b"".join(line + b"\n" for line in lines))
    else:
        folder.audit.unlink(missing_ok=True)
    return result


def next_command(card: Card) -> str | None:
    verb = {"waiting": "approve", "set-aside": "resume"}.get(card.status, "fetch" if card.branch else None)
    return f"redfirst {verb} {card.run_id}" if verb and card.status not in ACTIVE else None


def as_told(card: Card, stored: RunResult | None, folder: RunFolder) -> RunResult:
    """The worker's result, with this machine's paths. A run whose workers all died has none."""
    result = stored or RunResult(outcome="error", reason="", skill=card.skill, usage=card.usage, exit_code=3)
    strength = result.strength
    fields: dict[str, object] = {
        "run_id": card.run_id,
        "audit": str(folder.audit) if card.records else None,
        "strength": strength and strength.model_copy(update={"report": str(folder.path / Path(strength.report).name)}),
        "artifacts": tuple(str(folder.path / "artifacts" / Path(path).name) for path in result.artifacts),
        "suspects": tuple(
            x.model_copy(update={"issue": str(folder.path / Path(x.issue).name)}) for x in result.suspects
        ),
    }
    if card.status != "waiting":
        fields["next_command"] = next_command(card) or (f"redfirst audit show {card.run_id}" if card.records else None)
    if card.status not in ("waiting", "finished"):
        if card.status == "cancelled":
            code = 130
        elif result.outcome == "error":
            code = result.exit_code
        else:
            code = 3
        fields |= {"outcome": "error", "reason": card.reason or "", "findings": (), "exit_code": code}
    return result.model_copy(update=fields)
