"""Runs the issue's example on the old source, to see what it shows, and then on the new."""

import ast
import math
import re
from functools import partial

from ....policies.evidence import Evidence
from ....policies.gates.example import Example, ExampleStatus
from ....policies.symptoms import mentions
from ...test_writer.reproduce.expectations import holds
from ...test_writer.reproduce.findings import Check, Finding
from ...test_writer.reproduce.literals import NOT_LITERAL, literal
from ...test_writer.reproduce.probe import Outcome, Trial, probe
from ...test_writer.reproduce.report import read_report
from ...test_writer.reproduce.slices import needed, spans_a_gap, varies
from ...test_writer.reproduce.strategy import findings_in, is_source
from ...test_writer.reproduce.syntax import IMPORTS
from ...test_writer.reproduce.telling import brief, gave
from ...test_writer.reproduce.ties import Ties, tie
from ..project import Project

_GRAVEST_FIRST: tuple[ExampleStatus, ...] = ("unfixed", "other-error", "unknown", "fixed")


def example(project: Project, evidence: Evidence) -> Example:
    def unknown(why: str) -> Example:
        return Example(tree=evidence.tree, status="unknown", says=why)

    codebase = project.codebase
    base = project.workspace.base_tree
    try:
        report = read_report(_title(evidence.report), evidence.report, partial(is_source, codebase=codebase))
    except RecursionError:
        return unknown("It is nested too deeply to read.")
    if all(isinstance(step.node, IMPORTS) for step in report.steps):
        return unknown("The issue has no code that can be run.")
    old = tie(probe(codebase, project.executor_for(base), base, report))
    found = findings_in(old, feature=False) or findings_in(old, feature=True)
    found = [one for one in found if _can_be_tried(one, old, evidence.report)]
    if not found:
        return unknown("It shows no fault on the old source that the issue clearly states.")
    new = tie(probe(codebase, project.executor_for(evidence.tree), evidence.tree, report))
    answers = [
        _answer(found[0], old, new),
        *_own_assertions(old, new),
        *_new_errors(found[0], old, new, evidence.report),
    ]
    status, says = min(answers, key=lambda answer: _GRAVEST_FIRST.index(answer[0]))
    return Example(tree=evidence.tree, status=status, says=says, before=found[0].summary)


def _title(text: str) -> str:
    lines = (line for line in text.split("\n") if re.search(r"\w", line) and not line.lstrip().startswith("```"))
    return next(lines, "").lstrip("# ").strip()[:200]


def _can_be_tried(finding: Finding, seen: Ties, text: str) -> bool:
    """An example with a part left out, or with no word of what is right, cannot show that a fix is wrong."""
    if finding.ready_made or (finding.oracle == "differs-from-reported" and not finding.unlike):
        return False
    crashed = seen.trial.outcomes.get(finding.steps[0])
    error = crashed.error if crashed and finding.fails_with not in ("", "*") else None
    # An error that the issue does not hold may come from what the sandbox lacks.
    if error and error.type not in text and not mentions(text, error.message.partition("\n")[0]):
        return False
    return finding.oracle == "no-crash" or not spans_a_gap(seen.trial, finding.steps)


def _answer(finding: Finding, old: Ties, new: Ties) -> tuple[ExampleStatus, str]:
    outcomes = new.trial.outcomes
    if any(step not in outcomes for step in finding.steps):
        return "unknown", f"It did not run to its end on the new source: {new.trial.trouble or 'it stopped'}."
    for step in needed(new.trial, list(finding.steps)):
        if step in outcomes and _cannot_run(step, finding, old, outcomes[step]):
            return "unknown", f"On the new source, {_now(new, step)}."
    raised = [step for step in finding.steps if outcomes[step].error or outcomes[step].stuck]
    if finding.raises:
        return _answer_with_error(finding, new, raised)
    if raised:
        return _answer_to_error(finding, old, new, raised[0])
    for step in finding.steps:
        if any(kind == finding.quiet for kind, _ in outcomes[step].warnings):
            return "unfixed", f"`{brief(new, step)}` warns with {finding.quiet}."
    for check in finding.checks:
        if not _is_met(check, new.trial):
            says = f"{_now(new, check.step)}, and the issue expects {check.value[:120]}."
            return ("unknown" if _is_doubtful(check, old, new) else "unfixed"), says
    return "fixed", ""


def _cannot_run(step: int, finding: Finding, old: Ties, now: Outcome) -> bool:
    """The example may ask for a name that the change spells otherwise, or lack a part of its set-up."""
    then = old.trial.outcomes.get(step)
    if now.error is None:
        return False
    if now.error.is_slip and not set(finding.raises) & set(now.error.types):
        return True
    return step not in finding.steps and then is not None and then.error is not None and step not in old.crashes


def _answer_with_error(finding: Finding, new: Ties, raised: list[int]) -> tuple[ExampleStatus, str]:
    """The issue wants an error."""
    wanted = " or ".join(finding.raises)
    if not raised:
        return "unfixed", f"{_now(new, finding.steps[-1])}, and the issue expects {wanted}."
    error = new.trial.outcomes[raised[0]].error
    if error and finding.unlike and error.message == finding.unlike:
        return "unfixed", f"{_now(new, raised[0])}."
    if error and _last_names(finding.raises) & set(error.types):
        return "fixed", ""
    is_same = error is None or error.type == finding.fails_with
    return ("unfixed" if is_same else "other-error"), f"{_now(new, raised[0])}, and the issue expects {wanted}."


def _answer_to_error(finding: Finding, old: Ties, new: Ties, step: int) -> tuple[ExampleStatus, str]:
    """The issue wants no error, or is content with some."""
    error = new.trial.outcomes[step].error
    then = old.trial.outcomes[step].error if step in old.trial.outcomes else None
    says = f"{_now(new, step)}."
    if error is None or (then and (error.type, error.message) == (then.type, then.message)):
        return "unfixed", says
    if _last_names(finding.tolerates) & set(error.types) or (finding.refusable and error.deliberate):
        return "fixed", ""
    if finding.oracle == "expected-value" or (error.type == finding.fails_with and not error.deliberate):
        return "unfixed", says
    return "other-error", says


def _own_assertions(old: Ties, new: Ties) -> list[tuple[ExampleStatus, str]]:
    """An `assert` of the reporter's that fails on both sides shows a part of the issue that is left."""
    found: list[tuple[ExampleStatus, str]] = []
    for index, step in enumerate(new.trial.report.steps):
        then = old.trial.outcomes.get(index)
        now = new.trial.outcomes.get(index)
        if not isinstance(step.node, ast.Assert) or not (then and then.error and now and now.error):
            continue
        others = [new.trial.outcomes.get(other) for other in range(index)]
        is_set_up = all(other and not other.error for other in others)
        is_sure = not (varies(new.trial, index) or spans_a_gap(new.trial, (index,)) or old.verdict(index) == "right")
        if now.error.type == "AssertionError" and is_set_up and is_sure:
            found.append(("unfixed", f"`{brief(new, index)}` fails."))
    return found


def _new_errors(finding: Finding, old: Ties, new: Ties, text: str) -> list[tuple[ExampleStatus, str]]:
    """A statement that now raises keeps the example from the reporter's own `assert`."""
    steps = new.trial.report.steps
    last = max((index for index, step in enumerate(steps) if isinstance(step.node, ast.Assert)), default=0)
    for index in range(0 if finding.raises else last):
        then = old.trial.outcomes.get(index)
        now = new.trial.outcomes.get(index)
        if then and now and now.error and not then.error and not now.error.is_slip and now.error.type not in text:
            return [("other-error", f"{_now(new, index)}.")]
    return []


def _is_met(check: Check, trial: Trial) -> bool:
    """Leniently, since a report may write 1.50 for 1.5, or leave out the quotes."""
    outcome = trial.outcomes[check.step]
    if holds(check, outcome, trial):
        return True
    wanted = literal(check.value)
    number = literal(str(wanted))
    shown = [outcome.printed, *([outcome.value.text or "", outcome.value.repr or ""] if outcome.value else [])]
    for text in filter(None, shown):
        if text.split() in (check.value.split(), str(wanted).split()):
            return True
        got = literal(text.strip())
        are_numbers = isinstance(got, int | float) and isinstance(number, int | float)
        if are_numbers and math.isclose(got, number, abs_tol=check.tolerance):
            return True
    return False


def _is_doubtful(check: Check, old: Ties, new: Ties) -> bool:
    """Where a wish cannot be compared exactly, any change of the result may meet it."""
    if varies(new.trial, check.step):
        return True
    wanted = literal(check.value)
    known = new.trial.evaluated.get(check.value)
    cannot_compare = wanted is NOT_LITERAL and not (known and known.comparable)
    needs_tolerance = check.tolerance > 0 and not isinstance(wanted, int | float)
    return (cannot_compare or needs_tolerance) and gave(old, check.step) != gave(new, check.step)


def _last_names(classes: tuple[str, ...]) -> set[str]:
    return {name.rpartition(".")[2] for name in classes}


def _now(seen: Ties, step: int) -> str:
    error = seen.trial.outcomes[step].error
    if error:
        return f"`{brief(seen, step)}` raises {error}"
    return f"`{brief(seen, step)}` gives {gave(seen, step)}"
