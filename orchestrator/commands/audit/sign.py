"""`audit sign`."""

from pathlib import Path

from ....policies.audit.verify import Verification
from .logs import find_log
from .signatures import SIGNERS_NOT_GIVEN, add_signature
from .verify import vouch_for


def sign_run(name: str, key: Path, *, repo: Path | None = None) -> tuple[Verification, Path]:
    """What was signed, and the file that holds the signature."""
    log = find_log(name)
    found, _ = vouch_for(log, repo)
    unchecked = tuple(note for note in found.unchecked if note != SIGNERS_NOT_GIVEN)
    return found.model_copy(update={"unchecked": unchecked}), add_signature(log, found.head or "", key)
