"""Reads one event from Claude Code, and answers it. Only exit code 2 blocks there, so every failure ends in it."""

import json
import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, cast

from ...policies.errors import BadInput, as_redfirst_error
from . import EVENTS, PATH_KEYS

SECONDS = 570  # Claude Code lets the action through at its own limit, which is 600 unless it is set
_BLOCK = 2
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
Payload = dict[str, Any]


class _OutOfTime(KeyboardInterrupt):
    """So that all which cleans up after Ctrl-C does so here."""


def main(skill: str | None = None, seconds: int = SECONDS) -> int:
    data = b""
    payload: Payload = {}
    try:
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, _interrupt)
        signal.alarm(seconds)
        if sys.stdin.isatty():
            raise BadInput("Claude Code runs this command, with JSON as its input.", "Try `redfirst hook install`.")
        data = sys.stdin.buffer.read()
        payload = _parse(data)
        answer = _answer(payload, skill)
        signal.alarm(0)
        _print(answer)
        return 0
    except BaseException as raised:
        signal.alarm(0)
        return _failed(payload, data, _explain(raised, seconds))


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise _OutOfTime if number == signal.SIGALRM else KeyboardInterrupt


def _parse(data: bytes) -> Payload:
    remedy = "It takes one JSON object, as Claude Code sends it."
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadInput("The hook's input is not JSON.", remedy) from error
    if not isinstance(payload, dict):
        raise BadInput("The hook's input is not a JSON object.", remedy)
    return cast(Payload, payload)


def _field(payload: Payload, name: str, kind: type = str) -> Any:
    value = payload.get(name)
    if not isinstance(value, kind) or value == "":
        raise BadInput(f"The hook's input has no usable `{name}`.", "It takes the JSON that Claude Code sends.")
    return value


def _cwd(payload: Payload) -> Path:
    return Path(os.path.realpath(_field(payload, "cwd")))


def _answer(payload: Payload, skill: str | None) -> Payload | None:
    from ..hooked import runs_in_shell_of
    from .conversation import Session
    from .events import EventHandler

    event = _field(payload, "hook_event_name")
    if event not in EVENTS:
        return None
    cwd = _cwd(payload)
    session_id = _field(payload, "session_id")
    # PreToolUse gains the agent nothing, and must be quick.
    if event != "PreToolUse" and runs_in_shell_of(session_id):
        return {"systemMessage": "redfirst: this event came from the agent's shell, so it is ignored."}
    with Session.open(session_id) as session:
        handler = EventHandler(session, cwd, skill)
        if event == "UserPromptSubmit":
            return handler.prompt(str(payload.get("prompt", "")))
        if session.is_off:
            return None
        if payload.get("agent_id"):
            session.turn.background = True
        if event == "PreToolUse":
            return handler.tool(_field(payload, "tool_name"), _field(payload, "tool_input", dict))
        if event == "SessionStart":
            return handler.start()
        if event == "ConfigChange":
            return handler.config_change()
        if event == "Stop":
            return handler.stop(payload)
        return handler.cut_short(for_good=event == "SessionEnd")


def _explain(raised: BaseException, seconds: int) -> str:
    if isinstance(raised, _OutOfTime):
        return f"No answer within {seconds} s. The user can allow more with `redfirst hook install --seconds N`."
    try:
        from ...policies.audit.secrets import Redactor
        from ..diagnostics import keep_traceback

        return Redactor(os.environ).text(str(as_redfirst_error(raised, keep_traceback)))
    except Exception:  # the installation itself may be what is broken
        return f"It failed with {type(raised).__name__}."


def _failed(payload: Payload, data: bytes, error: str) -> int:
    event = payload.get("hook_event_name")
    if event in EVENTS and event not in ("PreToolUse", "Stop"):  # to block would only hinder the user
        _print({"systemMessage": f"redfirst: {error}"})
        return 0
    tool = payload.get("tool_name")
    if event == "PreToolUse" and isinstance(tool, str) and tool not in PATH_KEYS:  # Stop judges what it does
        return 0
    blocked_before = re.search(rb'"stop_hook_active"\s*:\s*true', data) is not None
    if event == "Stop" or (not payload and blocked_before):
        blocks = not blocked_before  # all there is to go by when nothing can be stored
        with suppress(BaseException):
            from .conversation import Session
            from .events import EventHandler

            signal.alarm(20)
            with Session.open(_field(payload, "session_id")) as session:
                blocks = EventHandler(session, _cwd(payload), None).stop_after_error(error)
        signal.alarm(0)
        if not blocks:
            _print({"systemMessage": f"redfirst: the agent has stopped, and its change is NOT CHECKED. {error}"})
            return 0
    advice = "If you cannot mend that, tell the user, who can send `redfirst: off`."
    print(_CONTROLS.sub("?", f"redfirst could not decide, so this is blocked. {error} {advice}"), file=sys.stderr)
    return _BLOCK


def _print(answer: Payload | None) -> None:
    if answer is not None:
        print(json.dumps(_without_controls(answer)), flush=True)


def _without_controls(value: Any) -> Any:
    """Test output and file names reach the user's terminal."""
    if isinstance(value, dict):
        return {key: _without_controls(item) for key, item in cast(Payload, value).items()}
    return _CONTROLS.sub("?", value)
