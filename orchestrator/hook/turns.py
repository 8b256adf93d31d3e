"""Whose turn it is. What changes during the agent's turn is the agent's, and its background work is part of its turn.

Claude Code sends the end of background work, a subagent's message and a scheduled prompt as if the user had typed them.
So no prompt ends the agent's turn. Only a stop does, with nothing left running.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from .. import hooked
from . import switches, user_config
from .conversation import Conversation, Session

_AGENTS = ("subagent", "workflow")  # these end, and wake the main agent; a shell may serve pages all day
_COMPARED = 900  # Claude Code cuts a scheduled prompt at 1000 characters
_CONFIG_CHANGED = (
    "Your redfirst settings or skills changed while the agent was at work, so the earlier ones still apply. If the "
    "change is yours, send `redfirst: settings`."
)


def hold_settings(session: Session, cwd: Path) -> None:
    """Takes the settings as the user's, except for what the agent may have changed."""
    turn = session.turn
    if not turn.config_held or (not turn.at_work and user_config.digest() != turn.config_left):
        user_config.hold(session)
    switches.hold(session, cwd, afresh=not turn.at_work)


def accept_settings(session: Session, cwd: Path) -> None:
    user_config.hold(session)
    switches.hold(session, cwd, afresh=True)


def begin(session: Session, cwd: Path) -> None:
    try:
        hold_settings(session, cwd)
    finally:
        session.turn.at_work = True


def note_background(session: Session, stop: Mapping[str, Any]) -> bool:
    """Keeps what a Stop event lists. Returns whether another agent is still working."""
    tasks = _listed(stop, "background_tasks")
    session.turn.background = bool(tasks)
    session.turn.scheduled = [str(cron.get("prompt"))[:_COMPARED] for cron in _listed(stop, "session_crons")]
    return any(task.get("type") in _AGENTS for task in tasks)


def _listed(stop: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """An older Claude Code lists nothing."""
    return cast("list[dict[str, Any]]", stop.get(key) or [])


def was_scheduled(session: Session, prompt: str) -> bool:
    return prompt[:_COMPARED].strip() in map(str.strip, session.turn.scheduled)


def is_anything_running(session: Session, conversations: Sequence[Conversation]) -> bool:
    return session.turn.background or hooked.has_process_in(session.name, [each.repo for each in conversations])


def end(session: Session, conversations: Sequence[Conversation]) -> None:
    """From here on, what changes is the user's."""
    session.turn.at_work = False
    session.turn.config_left = user_config.digest()
    for conversation in conversations:
        if not conversation.state["idle"]:
            _set_aside_unchecked_work(conversation)
            conversation.state["idle"] = True
            conversation.save()


def _set_aside_unchecked_work(conversation: Conversation) -> None:
    fingerprint = conversation.fingerprint()
    if fingerprint != conversation.state["judged"]["mark"]:
        from . import baseline, pulls

        pulls.follow(conversation)
        baseline.keep_unchecked(conversation, fingerprint)


def take_notices(session: Session, conversations: Sequence[Conversation]) -> list[str]:
    """What the user must hear of the agent's turn, besides the verdict. It is logged too."""
    file = session.folder / "notices"
    notices: list[str] = []
    if file.exists():
        notices += dict.fromkeys(file.read_text(encoding="utf-8", errors="replace").splitlines())
        file.unlink()
    if user_config.has_changed(session):
        notices.append(_CONFIG_CHANGED)
    for conversation in conversations:
        for notice in notices:
            conversation.log("note", text=notice)
    return notices
