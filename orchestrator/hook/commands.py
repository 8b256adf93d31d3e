"""What the user can say in a prompt that begins `redfirst:`, and the one thing that the agent can: a dispute."""

import re
from contextlib import suppress
from pathlib import Path

from ...policies.errors import BadInput
from ...sandbox.files import remove
from ...sandbox.git.repository import Repository
from ..runs.waivers import Allowance, observe, person
from . import audit, baseline, switches, user_config
from .conversation import Conversation, Session

_MOST_DISPUTES = 2
_USAGE = "Send `redfirst:` and one of: skill NAME, skill none, allow ID REASON, approve, settings, reset, off."


def reset(session: Session, root: Path, skill: str | None, *, off: bool) -> str:
    """It must work whatever state the conversation is in."""
    for conversation in session.conversations():
        with suppress(Exception):
            conversation.log("note", text=f"The user {'turned the hook off' if off else 'reset the conversation'}.")
            audit.flush(conversation)
        remove(conversation.folder)
    session.turn.repos = []
    if off:
        switches.release(session)
        user_config.release(session)
        session.off.touch()
        return "It is off for this conversation. `redfirst: reset` turns it on again."
    session.off.unlink(missing_ok=True)
    baseline.begin(session.at(root), root, skill)
    return "The files as they are now are the starting point."


def run_command(conversation: Conversation, command: str) -> str:
    state = conversation.state
    repository = Repository(conversation.repo)
    if found := re.fullmatch(r"skill\s+(\S+).*", command):
        return _choose_skill(conversation, repository, None if found[1] == "none" else found[1])
    if found := re.fullmatch(r"allow\s+(\S+)(.*)", command):
        answer = Allowance([found[1]], found[2], known=observe("hook")).answers(repository)[0]
        conversation.log(**answer.model_dump())
        state["waivers"].append(found[1])
        _judge_again(conversation)
        return f"{found[1]} is waived, if it can be."
    if command == "approve":
        giver = {"by": person(repository), "known": observe("hook").model_dump()}
        conversation.log("approval", approved=True, subject="fixing against a weak oracle", **giver)
        state["weak_approved"] = True
        state["tried"] = None
        return "A weak oracle now opens the source."
    if command == "settings":
        conversation.log("note", text="The user accepted the settings as they are now.")
        config = user_config.in_force(conversation.session)
        state["rules"] = baseline.rules_for(repository, state["head"], state["rules"]["skill"], config)
        state["tried"] = None
        _judge_again(conversation)
        return "The settings as they are now apply."
    raise BadInput(f"`{command[:60]}` is not understood.", _USAGE)


def _choose_skill(conversation: Conversation, repository: Repository, name: str | None) -> str:
    state = conversation.state
    rules = baseline.rules_for(repository, state["head"], name, user_config.in_force(conversation.session))
    judged = state["judged"]
    if judged["verdict"] == "pass" and judged["mark"] == conversation.fingerprint():  # it is not judged again
        baseline.begin(conversation, conversation.repo, name)
    else:
        state["rules"] = rules
        state["tried"] = None
        _judge_again(conversation)
        if skill := baseline.skill_of(conversation):
            baseline.log_skill(conversation, skill)
    if name is None:
        conversation.log("note", text="The user chose to go on with no skill.")
        return "No skill is chosen now: a change to source needs a red."
    return f"The skill is now `{name}`."


def _judge_again(conversation: Conversation) -> None:
    judged = conversation.state["judged"]
    if judged["tree"] != conversation.state["base"]:
        judged["mark"] = judged["tree"] = ""


def dispute(session_id: str, reason: str) -> str:
    if not reason.strip():
        raise BadInput("A dispute needs a reason.", "Say what the test expects wrongly, with --reason.")
    with Session.open(session_id) as session:
        conversation = next((each for each in session.conversations() if each.state["red"]), None)
        if conversation is None:
            raise BadInput("No test is frozen in that conversation.", "Copy the command from the refusal.")
        state = conversation.state
        if state["disputes"] >= _MOST_DISPUTES:
            cause = f"A test has been disputed {_MOST_DISPUTES} times already."
            raise BadInput(cause, "Tell the user, who can send `redfirst: reset`.")
        conversation.log("action", agent="implementer", action="disputed", phase="green", summary=reason[:4000])
        state["red"] = None
        state["tried"] = None
        state["disputes"] += 1
        state["idle"] = False
        _judge_again(conversation)
        conversation.save()
    return "The test is open again, and the source is closed until it is seen red on the source as it first was."
