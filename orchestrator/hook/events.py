"""What happens at each of Claude Code's events. Each answer is the JSON that it reads, or None for no objection."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .checkout import repo_root
from .conversation import Conversation, Session
from .edits import before_tool

Answer = dict[str, Any] | None
MOST_BLOCKS = 3
_COMMAND = re.compile(r"\s*redfirst:[ \t]*(.*)", re.IGNORECASE)
_RULES = (
    "redfirst holds this repo to red before green. To change what the source does, first write a test that fails "
    "without the change. Your first edit to source then runs that test, and freezes it. Once it passes, source stays "
    "open for tidying. When you stop, the whole diff is judged, edits by the shell included."
)


class EventHandler:
    def __init__(self, session: Session, cwd: Path, skill: str | None) -> None:
        self._session = session
        self._cwd = cwd
        self._skill = skill
        self._root = repo_root(cwd)

    def _conversation_at(self, root: Path, *, from_head: bool = False) -> Conversation:
        conversation = self._session.at(root)
        if not conversation.begun:
            from . import baseline

            baseline.begin(conversation, root, self._skill, from_head=from_head)
        return conversation

    def _present(self) -> list[Conversation]:
        """A worktree may have been removed since. What was merged from it is judged where it went."""
        return [each for each in self._session.conversations() if (each.repo / ".git").exists()]

    def start(self) -> Answer:
        if self._root is None:
            return None
        from . import baseline

        conversation = self._conversation_at(self._root)
        baseline.forget_old()
        return _with_context("SessionStart", _briefing(conversation))

    def prompt(self, text: str) -> Answer:
        """A command counts only at the very start of a prompt, where no pasted text or agent's report puts it."""
        self._session.forget_blocks()
        found = _COMMAND.match(text)
        command = found[1].strip() if found else None
        if self._root is None:
            return None
        if self._session.off.exists() and command != "reset":
            return None
        if command in ("reset", "off"):
            from . import commands

            reply = commands.reset(self._session, self._root, self._skill, off=command == "off")
            self._begin_turn(None)
        else:
            self._conversation_at(self._root)
            reply = self._begin_turn(command)
        if not reply:
            return None
        message = f"redfirst: {reply}"
        rules = "" if self._session.off.exists() else _briefing(self._session.at(self._root))
        return {"systemMessage": message, **_with_context("UserPromptSubmit", f"{message}\n{rules}")}

    def _begin_turn(self, command: str | None) -> str:
        """Returns the reply to the command, if there is one."""
        reply = ""
        for conversation in self._present():
            if conversation.state["idle"]:
                _take_in_users_edits(conversation)
            try:
                if command is not None:
                    from . import commands

                    reply = commands.run_command(conversation, command)
            finally:
                conversation.state["idle"] = False
                conversation.save()
        return reply

    def tool(self, name: str, tool_input: Mapping[str, Any]) -> Answer:
        refusal = before_tool(self._session, self._cwd, name, tool_input, self._conversation_at)
        if refusal is None:
            return None  # "allow" would skip the user's own permission prompt
        reason = f"redfirst [{refusal.rule}]: {refusal.reason}"
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def stop(self) -> Answer:
        if self._root and not self._session.conversations():
            self._conversation_at(self._root, from_head=True)
        conversations = self._present()
        messages: list[str] = []
        for conversation in conversations:
            if summary := _check_if_changed(conversation):
                messages.append(summary)
        refused = [each for each in conversations if each.state["judged"]["refusal"]]
        if block := self._block(refused):
            return block
        for conversation in refused:
            messages.append(_note_stopped(conversation))
        for conversation in conversations:
            conversation.state["idle"] = True
            conversation.save()
        self.flush()
        self._session.forget_blocks()
        return {"systemMessage": "redfirst: " + " ".join(messages)} if messages else None

    def _block(self, refused: list[Conversation]) -> Answer:
        """Keeps the agent at work, but only so many times in a row."""
        checks = [each.state["judged"] for each in refused if not each.state["judged"]["let_go"]]
        if not checks:
            return None
        # These may be just what the user wants, so the agent is told only once.
        no_fault = all(check["verdict"] in ("reproduced", "review") for check in checks)
        most = 1 if no_fault else MOST_BLOCKS
        if self._session.count_block() > most:
            return None
        reasons = "\n\n".join(check["refusal"] for check in checks)
        return {"decision": "block", "reason": f"redfirst does not accept the change yet.\n\n{reasons}"}

    def stop_after_error(self, error: str) -> bool:
        """Whether to block once more."""
        blocks = self._session.count_block() <= MOST_BLOCKS
        for conversation in self._session.conversations():
            with suppress(Exception):
                ending = "" if blocks else " The agent was let stop, and its change is NOT CHECKED."
                conversation.log("note", text=f"The hook failed at Stop: {error}{ending}")
                if not blocks:
                    from . import audit

                    audit.flush(conversation, failure=f"{error}{ending}")
        return blocks

    def flush(self) -> Answer:
        for conversation in self._present():
            if conversation.spool.exists():
                from . import audit

                audit.flush(conversation)
        return None


def _take_in_users_edits(conversation: Conversation) -> None:
    fingerprint = conversation.fingerprint()
    if fingerprint != conversation.state["judged"]["mark"]:
        from . import baseline

        baseline.take_in_users_edits(conversation, fingerprint)
        conversation.save()


def _check_if_changed(conversation: Conversation) -> str:
    """Returns what the user is told of a change that has just been let through."""
    fingerprint = conversation.fingerprint()
    if fingerprint == conversation.state["judged"]["mark"]:
        return ""
    from . import checks

    checks.judge_change(conversation, fingerprint)
    judged = conversation.state["judged"]
    if judged["refusal"] or not judged["summary"]:
        return ""
    if judged["verdict"] == "pass":
        return f"passed. {judged['summary']}"
    return f"the verdict is `{judged['verdict']}`. {judged['summary']}"


def _note_stopped(conversation: Conversation) -> str:
    """The agent stops although its change was refused. Returns what the user is told."""
    judged = conversation.state["judged"]
    failed = judged["verdict"] == "fail"
    if failed and not judged["let_go"]:
        conversation.log("note", text=f"The agent was let stop after {MOST_BLOCKS} blocks. Its change is refused.")
    judged["let_go"] = True
    if judged["verdict"] == "review":
        return f"the change in {conversation.repo} needs your REVIEW.\n{judged['summary']}"
    if not failed:
        return judged["summary"]
    return (
        f"the change in {conversation.repo} FAILED the check, and the agent has stopped without mending it. "
        f"{judged['summary']} See `redfirst audit show {conversation.state['run']}`."
    )


def _briefing(conversation: Conversation) -> str:
    from . import baseline

    skill = baseline.skill_of(conversation)
    if skill is None:
        return _RULES
    rules = conversation.state["rules"]
    needs_red = rules["before_red"] != rules["after_red"]
    order = _RULES if needs_red else "When you stop, redfirst judges the whole diff."
    return f"{order}\nThe user chose the skill `{skill.name}`:\n{skill.instructions}"[:9000]


def _with_context(event: str, text: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
