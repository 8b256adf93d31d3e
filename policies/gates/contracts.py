"""What the base promised: its tests, their configuration, its frozen files and its public API."""

import re
from collections.abc import Iterator

from ..evidence import Evidence, Loss, Unmeasured, measured
from ..findings import Objection
from ..paths import is_frozen, is_guarded
from .results import MORE_TIME, about, once_each

# The runner drops these, so no run would show that they make the repo's own pytest succeed without testing.
_RUNS_NOTHING = re.compile(
    r"(?<![\w-])(?:--(?:co|collect-?only|setup-only|setup-plan|fixtures[\w-]*|markers|version|help|cache-show)|-[hV])"
    r"(?![\w-])"
)
WAIVE = "If that is intended, a person can waive this finding."


def contracts_frozen(evidence: Evidence) -> Iterator[Objection]:
    if evidence.settings_changes is None:
        raise Unmeasured("a comparison of the configuration")
    for change in evidence.changes:
        if is_guarded(change.path):
            message = f"{change.path} sets the rules or runs at start-up, and was {change.status}."
            yield Objection(message, WAIVE, change.path)
        elif is_frozen(change.path, evidence.frozen_globs, existed=change.status != "added"):
            yield Objection(f"{change.path} is a frozen contract, and was {change.status}.", WAIVE, change.path)
    for edit in evidence.settings_changes:
        disarms = edit.disarms or (not evidence.foreign and _runs_nothing(edit.new) - _runs_nothing(edit.old))
        grave = edit.tool == "redfirst" or bool(disarms)
        effect = ", so that no test can fail it." if edit.disarms else ", so that it runs no test."
        yield Objection(
            f"{edit.path} changes `{edit.key}` for {edit.tool}" + (effect if disarms else "."),
            WAIVE if grave else "",
            edit.path,
            subject=f"{edit.tool} {edit.key}",
            evidence=f"was: {edit.old[:500] or 'not set'}\nnow: {edit.new[:500] or 'not set'}",
            severity="error" if grave else "warning",
        )


def _runs_nothing(options: str) -> set[str]:
    return set(_RUNS_NOTHING.findall(options))


def tests_kept(evidence: Evidence) -> Iterator[Objection]:
    found = measured(evidence.suite_changes, evidence, "a comparison of the old tests with the new")
    yield from once_each(map(_lost, found.losses))
    if found.no_time:
        message = f"There was no time for {len(found.no_time)} old test(s), so it is not known if they still pass."
        listed, severity = "\n".join(found.no_time[:20]), "error" if evidence.whole else "warning"
        yield Objection(message, MORE_TIME, subject="no-time", evidence=listed, severity=severity)
    for test, text in found.broken.items():
        yield about(test, "is new and does not pass, but was not offered as red.", "Name it or remove it.", text)


def _lost(loss: Loss) -> Objection:
    """A test may be reworked, as long as what it ran and what it checked are still run and checked."""
    remedy = f"Add to the existing tests, and keep what they check. {WAIVE}"
    if loss.how == "not-passing":
        return about(loss.subject, "passed on the base, and no longer does.", remedy, loss.detail)
    if not loss.passed:
        return about(loss.subject, f"was {loss.how}.", "", loss.detail, "warning")
    lost = [
        *([f"no longer run: {', '.join(loss.lines[:10])}"] if loss.lines else []),
        *([f"no longer checked: {', '.join(loss.values[:10])}"] if loss.values and not loss.now_red else []),
    ]
    kept = "what it ran is still run" if loss.traced else "only in Python can redfirst tell if the same lines still run"
    says = f"was {loss.how}, and {'part of what it tested is lost' if lost else kept}."
    seen = "\n".join([*lost, loss.detail]).strip()
    return about(loss.subject, says, remedy if lost else "", seen, "error" if lost else "warning")


def api_intact(evidence: Evidence) -> Iterator[Objection]:
    if evidence.api is None:
        raise Unmeasured("a comparison of the public API")
    for broken in evidence.api:
        yield Objection(
            f"{broken.name}: {broken.change}.",
            f"Keep existing calls working. {WAIVE}",
            broken.path,
            broken.line,
            f"{broken.name} {broken.change}",
            severity="error" if broken.certain else "warning",
        )
