"""Gathers the facts of an edit, puts them to the policy, and logs them with its answer."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from ...policies.errors import BadInput
from ...policies.hook import Edit, FrozenFile, Lacking, Refusal, RepoFile, Trial, judge_edit
from .. import folders
from . import PATH_KEYS
from .checkout import is_ignored, repo_root
from .conversation import CachedTrial, Conversation, Session


def before_edit(
    session: Session, cwd: Path, tool: str, tool_input: Mapping[str, Any], begin: Callable[[Path], Conversation]
) -> Refusal | None:
    name = tool_input.get(PATH_KEYS[tool])
    if not isinstance(name, str) or not name or "\0" in name:
        raise BadInput(f"The input of {tool} has no usable `{PATH_KEYS[tool]}`.", "Give the file's path.")
    named = cwd / os.path.expanduser(name)  # noqa: PTH111 (Path's own raises for an unknown user)
    target = Path(os.path.realpath(named))
    edit = Edit(name, (str(named), str(target)), _in_redfirst_folder(named) or _in_redfirst_folder(target))

    root = repo_root(target.parent)
    if root is None or not _is_watched(session, cwd, root):
        return _decide_outside(session, cwd, tool, edit)
    conversation = begin(root)
    file = _describe(conversation, target.relative_to(root).as_posix(), tool, tool_input)
    while True:
        edit = replace(edit, file=file)
        refusal = judge_edit(edit)
        if refusal is None or refusal.lacking is None:
            _log(conversation, tool, edit, refusal)
            return refusal
        file = _measure(conversation, file, refusal.lacking)


def _decide_outside(session: Session, cwd: Path, tool: str, edit: Edit) -> Refusal | None:
    """Such a file has no log of its own. A refusal joins that of the repo in which the agent works."""
    refusal = judge_edit(edit)
    root = repo_root(cwd)
    if refusal and root and session.at(root).begun:
        _log(session.at(root), tool, edit, refusal)
    return refusal


def _log(conversation: Conversation, tool: str, edit: Edit, refusal: Refusal | None) -> None:
    conversation.log(
        "tool-call",
        agent="author",
        tool=tool,
        arguments={"path": edit.path, "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())},
        result=refusal.reason if refusal else "Allowed.",
        refused_by=refusal.rule if refusal else None,
        facts=asdict(edit),
    )


def _is_watched(session: Session, cwd: Path, root: Path) -> bool:
    """The repo that the agent is in or has been in, and any other below it."""
    return root.is_relative_to(repo_root(cwd) or cwd) or session.at(root).begun


def _in_redfirst_folder(file: Path) -> bool:
    places = [folders.conversations(), folders.runs()]
    for config in folders.config():
        places += [config / "config.toml", config / "skills"]
    return any(file.is_relative_to(place) for place in places)


def _describe(conversation: Conversation, path: str, tool: str, tool_input: Mapping[str, Any]) -> RepoFile:
    """With the facts that are cheap to find."""
    state = conversation.state
    rules = state["rules"]
    return RepoFile(
        path=path,
        kind=conversation.classes.of(path),
        exists=os.path.exists(conversation.repo / path),  # noqa: PTH110 (Path's own raises for a name that is too long)
        skill=rules["skill"],
        before_red=tuple(rules["before_red"]),
        after_red=tuple(rules["after_red"]),
        frozen_globs=tuple(rules["frozen_globs"]),
        advisory=tuple(rules.get("advisory", ())),
        seen_red=state["red"] is not None,
        weak_approved=state["weak_approved"],
        frozen=_describe_frozen(conversation, path, tool, tool_input),
    )


def _describe_frozen(
    conversation: Conversation, path: str, tool: str, tool_input: Mapping[str, Any]
) -> FrozenFile | None:
    red = conversation.state["red"]
    if red is None or path not in red["frozen"]:
        return None
    from .frozen import keeps

    file = conversation.repo / path
    before = file.read_bytes() if file.is_file() else None
    after = _edited(before, tool, tool_input)
    return FrozenFile(
        tests=tuple(red["tests"]),
        intact_before=keeps(path, before, red["frozen"][path]),
        intact_after=keeps(path, after, red["frozen"][path]),
        seen_green=red["green"],
        dispute_command=conversation.session.dispute_command,
    )


def _measure(conversation: Conversation, file: RepoFile, fact: Lacking) -> RepoFile:
    if fact == "ignored":
        return replace(file, ignored=is_ignored(conversation.repo, file.path))
    if fact == "red_trial":
        return replace(file, red_trial=_trial(conversation, conversation.fingerprint_of_tests(), red=True))
    return replace(file, green_trial=_trial(conversation, conversation.fingerprint(), red=False))


def _trial(conversation: Conversation, fingerprint: str, *, red: bool) -> Trial:
    """Tests run only if the files have changed since the last trial."""
    state = conversation.state
    cached = state["tried"]
    if cached and cached["mark"] == fingerprint and "trial" in cached:
        return Trial(**cached["trial"])
    from . import checks

    if red:
        trial = checks.try_red(conversation)
        accepted = state["red"] is not None
    else:
        trial = checks.try_green(conversation)
        accepted = trial.refused_by is None
    state["tried"] = None if accepted else CachedTrial(mark=fingerprint, trial=asdict(trial))
    conversation.save()
    return trial


def _edited(data: bytes | None, tool: str, tool_input: Mapping[str, Any]) -> bytes | None:
    """The file as the tool would leave it; None if that cannot be told."""
    if tool == "Write":
        content = tool_input.get("content")
        return content.encode(errors="replace") if isinstance(content, str) else None
    replacements = tool_input.get("edits", [tool_input])
    if not isinstance(replacements, list):
        return None
    for replacement in cast("list[object]", replacements):
        if data is None or not isinstance(replacement, dict):
            return None
        data = _replaced(data, cast("dict[str, object]", replacement))
    return data


def _replaced(data: bytes, replacement: Mapping[str, object]) -> bytes | None:
    old_text = replacement.get("old_string")
    new_text = replacement.get("new_string")
    if not isinstance(old_text, str) or not isinstance(new_text, str):
        return None
    data = _with_unix_line_ends(data)
    old = _with_unix_line_ends(old_text.encode(errors="replace"))
    new = _with_unix_line_ends(new_text.encode(errors="replace"))
    if not old or old not in data:
        return None
    return data.replace(old, new, -1 if replacement.get("replace_all") else 1)


def _with_unix_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")
