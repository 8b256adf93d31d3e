"""What happens at each of Claude Code's events. Each answer is the JSON that it reads, or None for no objection."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import conversation as talk
from .conversation import Conversation, Session
from .edits import before_tool

Answer = dict[str, Any] | None
MOST_BLOCKS = 3
_ORDER = re.compile(r"\s*redfirst:[ \t]*(.*)", re.IGNORECASE)
_RULES = (
    "redfirst holds this repo to red before green. To change what the source does, first write a test that fails "
    "without the change. Your first edit to source then runs that test, and freezes it. Once it passes, source stays "
    "open for tidying. When you stop, the whole diff is judged, edits by the shell included."
)


class Turns:
    def __init__(self, session: Session, cwd: Path, skill: str | None) -> None:
        self._session, self._cwd, self._skill = session, cwd, skill
        self._top = talk.top_of(cwd)

    def _begun(self, top: Path, *, from_head: bool = False) -> Conversation:
        conversation = self._session.at(top)
        if not conversation.begun:
            from . import ledger

            ledger.begin(conversation, top, self._skill, from_head=from_head)
        return conversation

    def _present(self) -> list[Conversation]:
        """A worktree may have been removed since. What was merged from it is judged where it went."""
        return [each for each in self._session.conversations() if (each.repo / ".git").exists()]

    def start(self) -> Answer:
        if self._top is None:
            return None
        from . import ledger

        conversation = self._begun(self._top)
        ledger.forget_old()
        return _with_context("SessionStart", _briefing(conversation))

    def prompt(self, text: str) -> Answer:
        """An order counts only at the very start of a prompt, where no pasted text or agent's report puts it."""
        self._session.forget_blocks()
        order = found[1].strip() if (found := _ORDER.match(text)) else None
        if self._top is None or (self._session.off.exists() and order != "reset"):
            return None
        if order in ("reset", "off"):
            from . import commands

            told = commands.start_afresh(self._session, self._top, self._skill, off=order == "off")
            order = None
        else:
            told = ""
            self._begun(self._top)
        for conversation in self._present():
            state = conversation.state
            if state["idle"] and (mark := conversation.mark()) != state["judged"]["mark"]:
                from . import ledger

                ledger.take_in_users_edits(conversation, mark)
                conversation.save()
            try:
                if order is not None:
                    from . import commands

                    told = commands.obey(conversation, order)
            finally:
                conversation.state["idle"] = False
                conversation.save()
        if not told:
            return None
        rules = "" if self._session.off.exists() else _briefing(self._session.at(self._top))
        return {"systemMessage": f"redfirst: {told}", **_with_context("UserPromptSubmit", f"redfirst: {told}\n{rules}")}

    def tool(self, name: str, given: Mapping[str, Any]) -> Answer:
        refusal = before_tool(self._session, self._cwd, name, given, self._begun)
        if refusal is None:
            return None  # "allow" would skip the user's own permission prompt
        reason = f"redfirst [{refusal.rule}]: {refusal.reason}"
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def stop(self) -> Answer:
        if self._top and not self._session.conversations():
            self._begun(self._top, from_head=True)
        conversations, told = self._present(), list[str]()
        for conversation in conversations:
            if (mark := conversation.mark()) != conversation.state["judged"]["mark"]:
                from . import trials

                trials.judge_change(conversation, mark)
                judged = conversation.state["judged"]
                if judged["summary"] and not judged["refusal"]:
                    told.append(f"passed. {judged['summary']}")
        refused = [each for each in conversations if each.state["judged"]["refusal"]]
        if standing := [each.state["judged"] for each in refused if not each.state["judged"]["let_go"]]:
            most = 1 if all(judged["verdict"] == "reproduced" for judged in standing) else MOST_BLOCKS
            if self._session.count_block() <= most:
                reasons = "\n\n".join(judged["refusal"] for judged in standing)
                return {"decision": "block", "reason": f"redfirst does not accept the change yet.\n\n{reasons}"}
        told += map(_let_go, refused)
        for conversation in conversations:
            conversation.state["idle"] = True
            conversation.save()
        self.flush()
        self._session.forget_blocks()
        return {"systemMessage": "redfirst: " + " ".join(told)} if told else None

    def stop_after_error(self, error: str) -> bool:
        """Whether to block once more."""
        blocks = self._session.count_block() <= MOST_BLOCKS
        for conversation in self._session.conversations():
            with suppress(Exception):
                ending = "" if blocks else " The agent was let stop, and its change is NOT CHECKED."
                conversation.log("note", text=f"The hook failed at Stop: {error}{ending}")
                if not blocks:
                    from . import ledger

                    ledger.flush(conversation, failure=f"{error}{ending}")
        return blocks

    def flush(self) -> Answer:
        for conversation in self._present():
            if conversation.spool.exists():
                from . import ledger

                ledger.flush(conversation)
        return None


def _let_go(conversation: Conversation) -> str:
    judged = conversation.state["judged"]
    failed = judged["verdict"] == "fail"
    if failed and not judged["let_go"]:
        conversation.log("note", text=f"The agent was let stop after {MOST_BLOCKS} blocks. Its change is refused.")
    judged["let_go"] = True
    if not failed:
        return judged["summary"]
    return (
        f"the change in {conversation.repo} FAILED the check, and the agent has stopped without mending it. "
        f"{judged['summary']} See `redfirst audit show {conversation.state['run']}`."
    )


def _briefing(conversation: Conversation) -> str:
    from . import ledger

    skill = ledger.skill_of(conversation)
    if skill is None:
        return _RULES
    rules = conversation.state["rules"]
    order = _RULES if rules["before_red"] != rules["after_red"] else "When you stop, redfirst judges the whole diff."
    return f"{order}\nThe user chose the skill `{skill.name}`:\n{skill.instructions}"[:9000]


def _with_context(event: str, text: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
