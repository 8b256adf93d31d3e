"""The decision before an edit. Tests run only when the answer depends on files that no run has seen."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from ...policies.errors import BadInput
from ...policies.paths import allowed, is_guarded, matches
from .. import folders
from . import conversation as talk
from .conversation import Conversation, Session, Tried

PATH_KEYS = {"Edit": "file_path", "MultiEdit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}
NO_RED = (
    "Write a test that fails for the lack of this change, then edit again: redfirst runs the test itself. If such a "
    "test is committed already, add a comment to its file. Work with no red needs the user to send "
    "`redfirst: skill refactor`."
)


class Refusal(NamedTuple):
    rule: str
    reason: str


def before_tool(
    session: Session, cwd: Path, tool: str, given: Mapping[str, Any], begin: Callable[[Path], Conversation]
) -> Refusal | None:
    if tool not in PATH_KEYS:  # the shell's edits are judged at Stop, from here on
        if top := talk.top_of(cwd):
            _at_work(begin(top))
        return None
    name = given.get(PATH_KEYS[tool])
    if not isinstance(name, str) or not name or "\0" in name:
        raise BadInput(f"The input of {tool} has no usable `{PATH_KEYS[tool]}`.", "Give the file's path.")
    named = cwd / os.path.expanduser(name)  # noqa: PTH111 (Path's own raises for an unknown user)
    file = Path(os.path.realpath(named))
    own = Refusal("contracts-frozen", f"{name} sets the rules that you work under. Only the user changes it.")
    refusal = own if _is_ours(named) or _is_ours(file) else None
    top = talk.top_of(file.parent)
    if top is None or not _is_watched(session, cwd, top):
        return refusal
    conversation, path = _at_work(begin(top)), file.relative_to(top).as_posix()
    refusal = own if ".git" in path.split("/") else refusal or _decide(conversation, path, tool, given)
    result, rule = (refusal.reason, refusal.rule) if refusal else ("Allowed.", None)
    arguments = {"path": path.encode(errors="replace").decode(), "time": talk.now()}
    conversation.log("tool-call", agent="author", tool=tool, arguments=arguments, result=result, refused_by=rule)
    return refusal


def _at_work(conversation: Conversation) -> Conversation:
    if conversation.state["idle"]:
        conversation.state["idle"] = False
        conversation.save()
    return conversation


def _is_watched(session: Session, cwd: Path, top: Path) -> bool:
    """The repo that the agent is in or has been in, and any other below it."""
    return top.is_relative_to(talk.top_of(cwd) or cwd) or session.at(top).begun


def _is_ours(file: Path) -> bool:
    if file.parent.name == ".claude" and file.name in ("settings.json", "settings.local.json"):
        return True
    settings = (folder / name for folder in folders.config() for name in ("config.toml", "skills"))
    return any(file.is_relative_to(place) for place in (talk.home(), folders.runs(), *settings))


def _decide(conversation: Conversation, path: str, tool: str, given: Mapping[str, Any]) -> Refusal | None:
    state, kind = conversation.state, conversation.classes.of(path)
    rules, red = state["rules"], state["red"]
    if red and path in red["frozen"]:
        return _of_frozen(conversation, path, _after(conversation.repo / path, tool, given))
    if is_guarded(path) or (matches(path, rules["frozen_globs"]) and (conversation.repo / path).exists()):
        return Refusal("contracts-frozen", f"{path} is a frozen contract, or sets the rules. Ask the user to edit it.")
    if allowed(path, kind, rules["after_red" if red else "before_red"]):
        return None
    if talk.ask_git(conversation.repo, "check-ignore", "--", f"./{path}"):  # it is no part of any change
        return None
    if not allowed(path, kind, rules["after_red"]):
        may = ", ".join(rules["after_red"])
        return Refusal("allowed-edits", f"{path} counts as {kind}, and the skill `{rules['skill']}` edits only: {may}.")
    refusal = _once(conversation, conversation.mark_of_tests(), "red")
    return refusal and refusal._replace(reason=f"{path} is {kind}, and no test has been seen red. {refusal.reason}")


def _of_frozen(conversation: Conversation, path: str, after: bytes | None) -> Refusal | None:
    from .frozen import keeps

    red = conversation.state["red"]
    assert red is not None
    if keeps(path, after, red["frozen"][path]):
        now = _read(conversation.repo / path)
        mends = not keeps(path, now, red["frozen"][path])  # it undoes what the shell did
        if mends or red["green"] or _once(conversation, conversation.mark(), "green") is None:
            return None
    command = conversation.session.dispute_command
    reason = (
        f"{path} is frozen: {', '.join(red['tests'][:5])} was seen red. Change the source instead. Once that test "
        f"passes you can add to the file, or use a new one now. If the test is wrong, run `{command}`."
    )
    return Refusal("frozen-intact", reason)


def _once(conversation: Conversation, mark: str, colour: str) -> Refusal | None:
    state = conversation.state
    if not state["tried"] or state["tried"]["mark"] != mark:
        from . import trials

        refusal = trials.see_red(conversation) if colour == "red" else trials.see_green(conversation)
        state["tried"] = Tried(mark=mark, rule=refusal.rule, reason=refusal.reason) if refusal else None
        conversation.save()
    return Refusal(state["tried"]["rule"], state["tried"]["reason"]) if state["tried"] else None


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _after(file: Path, tool: str, given: Mapping[str, Any]) -> bytes | None:
    """The file as the edit would leave it; None if that cannot be told."""
    if tool == "Write":
        content = given.get("content")
        return content.encode(errors="replace") if isinstance(content, str) else None
    data, edits = _read(file), given.get("edits", [given])
    for edit in cast("list[Any]", edits) if isinstance(edits, list) else [None]:
        parts = cast("dict[str, Any]", edit) if isinstance(edit, dict) else {}
        old, new = parts.get("old_string"), parts.get("new_string")
        if data is None or not isinstance(old, str) or not isinstance(new, str):
            return None
        data, before, after = (
            x.replace(b"\r\n", b"\n") for x in (data, *(t.encode(errors="replace") for t in (old, new)))
        )
        if not before or before not in data:
            return None
        data = data.replace(before, after, -1 if parts.get("replace_all") else 1)
    return data
