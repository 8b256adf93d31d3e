"""Whether Claude Code may make an edit. The hook asks before every edit, so this imports no pydantic."""

import re
from dataclasses import dataclass
from typing import Literal

from .paths import PathClass, allowed, is_frozen, is_guarded

# The facts that cost a process or a test run. The hook measures one only when a refusal asks for it.
Lacking = Literal["ignored", "red_trial", "green_trial"]

_CLAUDE_SETTINGS = ("/.claude/settings.json", "/.claude/settings.local.json")
_NO_TEST = (
    "Write a test that fails for the lack of this change, then edit again: redfirst runs the test itself. If such a "
    "test is committed already, add a comment to its file. Work with no red needs the user to send "
    "`redfirst: skill refactor`."
)
_COMMAND = re.compile(r"\s*redfirst:[ \t]*(.*)", re.IGNORECASE)
ALL_RULES = "all"  # in the setting `advisory`
_WEAK_ORACLE = (
    "The failing test shows only that a result differs from some value, which a wrong fix would satisfy too. Assert "
    "the right result. If that is not known, the user can send `redfirst: approve`."
)


@dataclass(frozen=True)
class Trial:
    """What the gates said of a test run. Their decision has a record of its own in the log."""

    has_tests: bool = True
    refused_by: str | None = None
    feedback: str = ""
    weak_oracle: bool = False


@dataclass(frozen=True)
class FrozenFile:
    """A file that holds a red test, or something that was written with one."""

    tests: tuple[str, ...]
    intact_before: bool
    intact_after: bool
    seen_green: bool
    dispute_command: str


@dataclass(frozen=True)
class RepoFile:
    """A file in a repo that the hook watches, and where the work in that repo stands."""

    path: str
    kind: PathClass
    exists: bool
    skill: str | None
    before_red: tuple[str, ...]  # what may be edited
    after_red: tuple[str, ...]
    frozen_globs: tuple[str, ...] = ()
    seen_red: bool = False
    weak_approved: bool = False
    frozen: FrozenFile | None = None
    ignored: bool | None = None  # by git
    red_trial: Trial | None = None
    green_trial: Trial | None = None
    advisory: tuple[str, ...] = ()  # the user's setting


@dataclass(frozen=True)
class Edit:
    name: str  # as the agent gave it
    locations: tuple[str, ...]  # its absolute path, before and after links are followed
    in_redfirst_folder: bool = False  # the user's settings and skills, or the state
    file: RepoFile | None = None

    @property
    def path(self) -> str:
        return self.file.path if self.file else self.name


@dataclass(frozen=True)
class Refusal:
    rule: str
    reason: str
    lacking: Lacking | None = None  # with this fact, the answer may be another


def judge_edit(edit: Edit) -> Refusal | None:
    """None allows the edit. A fact that is needed and was not measured refuses it."""
    if _sets_the_rules(edit):
        return Refusal("contracts-frozen", f"{edit.name} sets the rules that you work under. Only the user changes it.")
    file = edit.file
    if file is None or ALL_RULES in file.advisory:
        return None
    if file.frozen and "frozen-intact" not in file.advisory:
        return _judge_frozen(file, file.frozen)
    is_contract = is_guarded(file.path) or is_frozen(file.path, file.frozen_globs, existed=file.exists)
    if is_contract and "contracts-frozen" not in file.advisory:
        reason = f"{file.path} is a frozen contract, or sets the rules. Ask the user to edit it."
        return Refusal("contracts-frozen", reason)
    return _judge_order(file)


def judge_red(trial: Trial, *, weak_approved: bool) -> Refusal | None:
    """None if the trial showed a red that opens the source."""
    if not trial.has_tests:
        return Refusal("red-before-green", _NO_TEST)
    if trial.refused_by is not None:
        return Refusal(trial.refused_by, trial.feedback)
    if trial.weak_oracle and not weak_approved:
        return Refusal("strong-oracle", _WEAK_ORACLE)
    return None


def command_in(prompt: str) -> str | None:
    """The user's command. It counts only at the very start, where no pasted text or agent's report puts it."""
    found = _COMMAND.match(prompt)
    return found[1].strip() if found else None


def judge_prompt(prompt: str) -> Refusal | None:
    """For a prompt that the agent gives to a tool. One that it schedules comes back as if the user had typed it."""
    if command_in(prompt) is None:
        return None
    return Refusal("user-only", "Only the user may send a prompt that begins `redfirst:`. Tell them what you need.")


def _sets_the_rules(edit: Edit) -> bool:
    if edit.in_redfirst_folder:
        return True
    if any(location.endswith(_CLAUDE_SETTINGS) for location in edit.locations):
        return True
    return edit.file is not None and ".git" in edit.file.path.split("/")


def _judge_frozen(file: RepoFile, frozen: FrozenFile) -> Refusal | None:
    if frozen.intact_after:
        if not frozen.intact_before:  # the edit undoes what the shell did
            return None
        if frozen.seen_green:
            return None
        if file.green_trial is None:
            return _unmeasured("frozen-intact", "green_trial")
        if file.green_trial.refused_by is None:
            return None
    reason = (
        f"{file.path} is frozen: {', '.join(frozen.tests[:5])} was seen red. Change the source instead. Once that test "
        f"passes you can add to the file, or use a new one now. If the test is wrong, run `{frozen.dispute_command}`."
    )
    return Refusal("frozen-intact", reason)


def _judge_order(file: RepoFile) -> Refusal | None:
    may_edit = file.after_red if file.seen_red or "red-first" in file.advisory else file.before_red
    if allowed(file.path, file.kind, may_edit):
        return None
    if file.ignored is None:
        return _unmeasured("allowed-edits", "ignored")
    if file.ignored:  # it is no part of any change
        return None
    if not allowed(file.path, file.kind, file.after_red):
        if "allowed-edits" in file.advisory:
            return None
        listed = ", ".join(file.after_red)
        reason = f"{file.path} counts as {file.kind}, and the skill `{file.skill}` edits only: {listed}."
        return Refusal("allowed-edits", reason)
    if file.red_trial is None:
        return _unmeasured("red-before-green", "red_trial")
    refusal = judge_red(file.red_trial, weak_approved=file.weak_approved)
    if refusal is None:
        return None
    return Refusal(refusal.rule, f"{file.path} is {file.kind}, and no test has been seen red. {refusal.reason}")


def _unmeasured(rule: str, fact: Lacking) -> Refusal:
    return Refusal(rule, f"There is no evidence: it needs `{fact}`.", fact)
