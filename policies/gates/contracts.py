"""The repo's frozen files, and the settings that say how it is tested. No skill can remove this gate."""

import hashlib
import re
from collections.abc import Iterator

from ..facts import Fact
from ..findings import Objection
from ..paths import is_frozen, is_guarded
from .gate import Gate
from .results import WAIVE
from .work import Unmeasured, Work

# The runner drops these, so no run would show that they make the repo's own pytest succeed without testing.
_RUNS_NOTHING = re.compile(
    r"(?<![\w-])(?:--(?:co|collect-?only|setup-only|setup-plan|fixtures[\w-]*|markers|version|help|cache-show)|-[hV])"
    r"(?![\w-])"
)


class SettingChange(Fact):
    path: str
    tool: str
    key: str
    old: str
    new: str
    disarms: bool = False  # the repo's own test command can no longer fail


class ContractsEvidence(Work):
    frozen_globs: tuple[str, ...] = ()  # the setting `frozen`
    settings_changes: tuple[SettingChange, ...] | None = None


def contracts_frozen(evidence: ContractsEvidence) -> Iterator[Objection]:
    if evidence.settings_changes is None:
        raise Unmeasured("a comparison of the configuration")
    for change in evidence.changes:
        if is_guarded(change.path):
            message = f"{change.path} sets the rules or runs at start-up, and was {change.status}."
            yield Objection(message, WAIVE, change.path, review=True, digest=change.blob)
        elif is_frozen(change.path, evidence.frozen_globs, existed=change.status != "added"):
            message = f"{change.path} is a frozen contract, and was {change.status}."
            yield Objection(message, WAIVE, change.path, review=True, digest=change.blob)
    for edit in evidence.settings_changes:
        yield _about_setting(edit, under_pytest=evidence.foreign is None)


CONTRACTS_FROZEN = Gate(
    "contracts-frozen",
    contracts_frozen,
    means="The repo's frozen files and its rules are as they were.",
    revision=2,
    needs="settings",
    appeal="waive",
    in_phase="always",
    in_check="always",
)


def _about_setting(edit: SettingChange, *, under_pytest: bool) -> Objection:
    effect = ""
    if edit.disarms:
        effect = ", so that no test can fail it"
    elif under_pytest and _stops_tests_running(edit):
        effect = ", so that it runs no test"
    refuses = bool(effect) or edit.tool == "redfirst"
    return Objection(
        f"{edit.path} changes `{edit.key}` for {edit.tool}{effect}.",
        WAIVE if refuses else "",
        edit.path,
        subject=f"{edit.tool} {edit.key}",
        evidence=f"was: {edit.old[:500] or 'not set'}\nnow: {edit.new[:500] or 'not set'}",
        severity="error" if refuses else "warning",
        review=not effect,
        digest=hashlib.sha256(f"{edit.old}\0{edit.new}".encode(errors="replace")).hexdigest(),
    )


def _stops_tests_running(edit: SettingChange) -> bool:
    before = set(_RUNS_NOTHING.findall(edit.old))
    after = set(_RUNS_NOTHING.findall(edit.new))
    return bool(after - before)
