"""What is known of whoever approves, rejects or waives, apart from the name that they give, and who may approve."""

import json
from typing import Literal

from .facts import Fact
from .findings import Finding, Objection

Door = Literal["command-line", "chat", "server", "queue", "python-api", "hook", "pull-request", "mcp", "webhook"]
Presence = Literal["terminal", "token", "account", "prompt", "unattended", "not-recorded"]

RULE = "attended-approval"
_LONGEST_CLAIM = 80


class Known(Fact):
    """What redfirst saw for itself. No option sets any of it."""

    door: Door
    user: str | None = None  # of the operating system
    terminal: bool | None = None  # whether standard input was one; None where the door hides that
    token: str | None = None  # the name of the server's token
    account: str | None = None  # on the forge, as the forge reports it


class Actor(Fact):
    """Whoever starts, cancels or resumes a run."""

    by: str  # only claimed
    known: Known | None = None  # None for a job that an earlier release queued

    @property
    def who(self) -> str:
        return who(self.known, self.by)


def presence_of(known: Known | None) -> Presence:
    """Earlier releases kept only the name, so their answers are neither attended nor unattended."""
    if known is None:
        return "not-recorded"
    if known.token:
        return "token"
    if known.account:
        return "account"
    if known.door == "hook":
        return "prompt"
    return "terminal" if known.terminal else "unattended"


def who(known: Known | None, claimed: str) -> str:
    """What is known comes first and the claim is quoted, so that no name can pass for a fact or crowd one out."""
    name = claimed if len(claimed) <= _LONGEST_CLAIM else f"{claimed[:_LONGEST_CLAIM]}…"
    claim = f"claims to be {json.dumps(name, ensure_ascii=False)}"
    if known is None:
        return f"someone (how is not recorded; {claim})"
    subject = {
        "token": f"the token {known.token}",
        "account": f"the account {known.account}",
        "prompt": f"a prompt to the agent of user {known.user}",
        "terminal": f"user {known.user} at a terminal",
        "unattended": f"an unattended process of user {known.user}",
    }[presence_of(known)]
    door = known.door.replace("-", " ").replace("python api", "Python API").replace("mcp", "MCP")
    if claimed in (known.user, known.token, known.account):
        return f"{subject} ({door})"
    return f"{subject} ({door}; {claim})"


def judge_approval(known: Known | None, *, over_mcp: bool) -> Finding | None:
    """The refusal, if there is one. An outside agent often has a shell, and must not approve its own work with it."""
    if not over_mcp or presence_of(known) in ("terminal", "token"):
        return None
    cause = "A run that an agent began over MCP is approved only at a terminal or with a server token."
    remedy = "The user can run `redfirst approve` in a terminal of their own, or answer on a page of `redfirst serve`."
    return Finding.of(RULE, Objection(cause, remedy))
