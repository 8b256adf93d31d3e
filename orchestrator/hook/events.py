"""What happens at each of Claude Code's events. Each answer is the JSON that it reads, or None for no objection."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...policies.errors import RedfirstError
from ...policies.hook import Refusal, command_in, judge_prompt
from ..hooked import add_notice
from . import PATH_KEYS, switches, turns, user_config
from .checkout import repo_root
from .conversation import UNCHECKED, Conversation, Session
from .edits import before_edit

Answer = dict[str, Any] | None
MOST_BLOCKS = 3
_OUTDATED = (
    "redfirst: an earlier release installed this hook. Run `redfirst hook install` in a terminal to complete it."
)
_SCHEDULED = (
    "redfirst: this is a prompt that the agent scheduled, so it is no command. To send it yourself, add a line."
)
_WAITING = "a subagent is still working, so the change is NOT CHECKED yet."
_RUNNING = "The agent has left a command running. Whatever changes before its next stop counts as the agent's."
_NOT_YOURS = (
    "If an edit is not yours or your subagents', do not undo it. Tell the user, who can send `redfirst: reset`."
)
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

            lost = str(root) in self._session.turn.repos  # to delete the state must not make the edits the user's
            baseline.begin(conversation, root, self._skill, from_head=from_head or lost)
        if str(root) not in self._session.turn.repos:
            self._session.turn.repos.append(str(root))
        return conversation

    def _at_work_in(self, root: Path) -> Conversation:
        conversation = self._conversation_at(root)
        if conversation.state["idle"]:
            conversation.state["idle"] = False
            conversation.save()
        return conversation

    def _note_at_work(self) -> None:
        """For an event that shows the agent at work. If the hook saw no prompt, it may have edited files already."""
        if self._session.turn.at_work:
            return
        turns.begin(self._session, self._cwd)
        if self._root and not self._session.conversations():
            self._conversation_at(self._root, from_head=True)
        for conversation in self._present():
            self._at_work_in(conversation.repo)

    def _present(self) -> list[Conversation]:
        """A worktree may have been removed since. What was merged from it is judged where it went."""
        return [each for each in self._session.conversations() if (each.repo / ".git").exists()]

    def start(self) -> Answer:
        turns.hold_settings(self._session, self._cwd)
        if self._root is None:
            return None
        from . import baseline

        conversation = self._conversation_at(self._root)
        baseline.forget_old()
        answer = _with_context("SessionStart", _briefing(conversation))
        if switches.lacks_events(self._session):
            answer["systemMessage"] = _OUTDATED
        return answer

    def prompt(self, text: str) -> Answer:
        self._session.forget_blocks()
        command = command_in(text)
        if command is not None and turns.was_scheduled(self._session, text):
            self.prompt("")
            return {"systemMessage": _SCHEDULED}
        if self._session.is_off and command != "reset":
            return None
        if command in ("reset", "settings"):
            turns.accept_settings(self._session, self._cwd)
        if command != "off":  # that must work whatever has gone wrong
            turns.begin(self._session, self._cwd)
        if self._root is None:
            self._begin_turn(None)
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
        rules = "" if self._session.is_off else _briefing(self._session.at(self._root))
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
        if name in PATH_KEYS:
            self._note_at_work()
            refusal = before_edit(self._session, self._cwd, name, tool_input, self._at_work_in)
        else:
            refusal = self._before_other_tool(tool_input)
        if refusal is None:
            return None  # "allow" would skip the user's own permission prompt
        reason = f"redfirst [{refusal.rule}]: {refusal.reason}"
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    def _before_other_tool(self, tool_input: Mapping[str, Any]) -> Refusal | None:
        """What such a tool changes is judged at Stop, which also reports any error. The shell may be its remedy."""
        with suppress(RedfirstError):
            self._note_at_work()
            if self._root:
                self._at_work_in(self._root)
        refusal = judge_prompt(str(tool_input.get("prompt", "")))
        if refusal:
            add_notice(self._session.folder, "The agent tried to send itself a `redfirst:` command, and was refused.")
        return refusal

    def config_change(self) -> Answer:
        """Claude Code asks before it loads changed settings. The file is put back only at Stop: it may be stashed."""
        if self._session.turn.at_work and (files := switches.changed_files(self._session)):
            return {"decision": "block", "reason": f"redfirst: the change to {files[0]} could switch the hook off."}
        return None

    def stop(self, event: Mapping[str, Any]) -> Answer:
        self._note_at_work()
        subagent_works = turns.note_background(self._session, event)
        switches.put_back(self._session)
        if self._root and (str(self._root) in self._session.turn.repos or not self._session.conversations()):
            self._conversation_at(self._root, from_head=True)
        conversations = self._present()
        if subagent_works:  # its end wakes the agent, which then stops again
            return self._let_stop([_WAITING] if conversations else [])
        running = turns.is_anything_running(self._session, conversations)  # it may edit and end during the check
        messages: list[str] = []
        for conversation in conversations:
            if summary := _check_if_changed(conversation):
                messages.append(summary)
        refused = [each for each in conversations if each.state["judged"]["refusal"]]
        if block := self._block(refused):
            return block
        for conversation in refused:
            messages.append(_note_stopped(conversation))
            conversation.save()
        if not running:
            turns.end(self._session, conversations)
        elif conversations:
            messages.append(_RUNNING)
        return self._let_stop(messages)

    def _let_stop(self, messages: list[str]) -> Answer:
        messages = [*messages, *turns.take_notices(self._session, self._present())]
        self._flush()
        self._session.forget_blocks()
        return {"systemMessage": "redfirst: " + " ".join(messages)} if messages else None

    def cut_short(self, *, for_good: bool) -> Answer:
        """There is no Stop after an interrupt or a failure of the model's API, or when Claude Code quits."""
        session = self._session
        conversations = self._present()
        if session.turn.at_work:
            switches.put_back(session)
            if for_good:
                session.turn.background = False
            if not turns.is_anything_running(session, conversations):
                turns.end(session, conversations)
        for conversation in conversations:
            if conversation.state["judged"]["verdict"] == UNCHECKED:
                conversation.log("note", text="The agent's turn was cut short. Its change is NOT CHECKED yet.")
        self._flush()
        if for_good:  # the copies may hold keys
            switches.release(session)
            user_config.release(session)
        return None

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
        return {"decision": "block", "reason": f"redfirst does not accept the change yet.\n\n{reasons}\n\n{_NOT_YOURS}"}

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
        if not blocks:
            with suppress(Exception):
                if not turns.is_anything_running(self._session, self._present()):
                    turns.end(self._session, self._present())
        return blocks

    def _flush(self) -> None:
        for conversation in self._present():
            if conversation.spool.exists():
                from . import audit

                audit.flush(conversation)


def _take_in_users_edits(conversation: Conversation) -> None:
    fingerprint = conversation.fingerprint()
    if fingerprint != conversation.state["judged"]["mark"]:
        from . import baseline

        baseline.take_in_users_edits(conversation, fingerprint)
        conversation.save()


def _check_if_changed(conversation: Conversation) -> str:
    """Returns what the user is told of a change that has just been let through."""
    fingerprint = conversation.fingerprint()
    last = conversation.state["judged"]
    if fingerprint == last["mark"] and last["verdict"] != UNCHECKED:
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
