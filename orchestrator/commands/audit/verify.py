"""`audit verify`: the chain first, then each check that needs an intact log."""

import re
from importlib.metadata import version
from pathlib import Path

from ....policies.audit.outline import Outline
from ....policies.audit.replay import Replay
from ....policies.audit.verify import Verification, verify
from ....policies.errors import BadInput
from ....sandbox.git.repository import Repository
from .commits import check_commits
from .logs import find_log, reported_head
from .signatures import SIGNERS_NOT_GIVEN, add_signature, check_signatures, read_signers


def verify_run(
    name: str,
    *,
    head: str | None = None,
    repo: Path | None = None,
    replay: bool = False,
    signers: Path | None = None,
    strict: bool = False,
) -> Verification:
    found, _ = examine(find_log(name), head=head, repo=repo, replay=replay, signers=signers)
    if strict and found.ok and found.unchecked:
        return found.failing("strict", "Not everything could be checked.")
    return found


def sign_run(name: str, key: Path, *, repo: Path | None = None) -> tuple[Verification, Path]:
    """What was signed, and the file that holds the signature."""
    log = find_log(name)
    found, _ = vouch_for(log, repo)
    unchecked = tuple(note for note in found.unchecked if note != SIGNERS_NOT_GIVEN)
    return found.model_copy(update={"unchecked": unchecked}), add_signature(log, found.head or "", key)


def vouch_for(log: Path, repo: Path | None) -> tuple[Verification, Outline]:
    """For whatever would put a name to a log, or pass on what it says."""
    found, outline = examine(log, repo=repo)
    if not found.ok:
        raise BadInput(f"The log does not verify. {found.problem}", "Use a clean copy of it.")
    return found, outline


def examine(
    log: Path, *, head: str | None = None, repo: Path | None = None, replay: bool = False, signers: Path | None = None
) -> tuple[Verification, Outline]:
    repository = Repository(repo) if repo else None
    allowed = read_signers(signers) if signers else None
    head, unchecked = _expected_head(log, head)
    outline = Outline()
    again = Replay(version("redfirst")) if replay else None
    found = verify(log, head=head, watchers=[outline, again] if again else [outline]).without(*unchecked)
    if found.ok:
        found = check_commits(log, found, outline, repository)
    if found.ok:
        found = check_signatures(log, found, allowed)
    if found.ok and again:
        found = found.model_copy(update={"replayed": again.agreed, "not_replayed": len(again.not_replayed)})
        found = found.without(*again.unchecked)
        if again.first_difference:
            seq, problem = again.first_difference
            found = found.failing("replay", problem, seq)
    return found, outline


def _expected_head(log: Path, given: str | None) -> tuple[str | None, list[str]]:
    if given is not None:
        if not re.fullmatch(r"[0-9a-f]{64}", head := given.strip().lower()):
            raise BadInput(f"{given!r} is not a record's hash.", "Give all 64 digits of the result's `audit_head`.")
        return head, []
    try:
        return reported_head(log), []
    except BadInput as error:
        return None, [f"{error.cause} The log's end was not compared with it."]
