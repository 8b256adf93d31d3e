"""Findings for code that runs to the end and gives the wrong result."""

import ast
from dataclasses import replace

from . import words
from .complaints import complains, has_working_sibling
from .expectations import as_it_is, expectations, holds
from .findings import Check, Finding
from .literals import literal
from .matching import likeness, spaceless, unquoted, whole_tie
from .slices import varies
from .steps import Quote
from .telling import brief, gave
from .ties import Ties

_MOST_CHECKS = 8


def expected_values(ties: Ties) -> list[Finding]:
    """First a test of every result that the report states, then of the first unmet ones alone."""
    by_step: dict[int, list[list[Check]]] = {}
    for wish in ties.wishes:
        step = _owner(wish, ties)
        if step is not None and (checks := _checks(wish, step, ties)):
            by_step.setdefault(step, []).append(checks)
    # Two different wishes for one result mean that one of them was misread.
    agreed = [found[0] for _, found in sorted(by_step.items()) if len(set(map(_gist, found))) == 1]
    unmet = [checks for checks in agreed if not _all_hold(checks, ties)]
    unmet = [checks for checks in unmet if ties.of(checks[0].step)] or unmet
    if not unmet:
        return []
    stated = [check for checks in agreed if checks in unmet or _all_hold(checks, ties) for check in checks]
    groups = dict.fromkeys(map(tuple, [stated if len(stated) <= _MOST_CHECKS else unmet[0], *unmet[:2]]))
    return [_expecting(group, ties) for group in groups]


def _all_hold(checks: list[Check], ties: Ties) -> bool:
    return all(holds(check, ties.trial.outcomes[check.step], ties.trial) for check in checks)


def _expecting(checks: tuple[Check, ...], ties: Ties) -> Finding:
    first = next(check for check in checks if not _all_hold([check], ties))
    wanted = {"contains": "it to hold ", "lacks": "it not to hold "}.get(first.relation, "") + first.value[:120]
    summary = f"`{brief(ties, first.step)}` gives {gave(ties, first.step)}; the report expects {wanted}."
    steps = tuple(dict.fromkeys(check.step for check in checks))
    return Finding(oracle="expected-value", summary=summary, steps=steps, checks=checks)


def met_values(ties: Ties) -> list[Finding]:
    """For a description that may be true already: one test of all its values, if the code gives every one."""
    checks: list[Check] = []
    for wish in ties.wishes:
        step = wish.step if wish.step is not None else next(reversed(ties.results()), None)
        found = [] if step is None else _checks(wish, step, ties)
        if not found or not _all_hold(found, ties):
            return []
        checks += found
    if not checks or ties.wanted_errors:
        return []
    met = "; ".join(f"`{brief(ties, check.step)}` gives {check.value[:120]}" for check in checks)
    summary = f"{met}. What is said only in prose is not checked."
    steps = tuple(check.step for check in checks)
    return [Finding(oracle="expected-value", summary=summary, steps=steps, checks=tuple(checks))]


def _gist(checks: list[Check]) -> str:
    return spaceless("".join(unquoted(check.value) for check in checks))


def _checks(wish: Quote, step: int, ties: Ties) -> list[Check]:
    outcome, tie = ties.trial.outcomes.get(step), ties.of(step)
    if outcome is None or outcome.stuck or step not in ties.examples or (outcome.error and not outcome.value):
        return []
    if not tie and (varies(ties.trial, step) or any(_rivals(quote, step, ties) for quote in ties.untied)):
        return []
    if tie is None and ties.trial.report.steps[step].catches and not outcome.printed:
        return []  # the output that is wanted is the handler's
    same = whole_tie(wish, outcome, ties.trial)
    if same and tie and tie.quote.text != wish.text and (tie.view, same.view) != ("value", "text"):
        tie = tie if same.extent == "spaceless" else same
    if wish.unit and any(other.unit == wish.unit for other in ties.trial.report.inputs_beside(wish)):
        return []  # "it takes 3 ms and should take 1 ms", where nothing gave 3
    if not same and _is_of_a_part(wish, step, ties):
        return []
    checks = expectations(wish, outcome, tie, ties.trial)
    return [] if same and same.extent == "whole" and not tie and not _all_hold(checks, ties) else checks


def _rivals(quote: Quote, step: int, ties: Ties) -> bool:
    """Whether the reporter got something of this step that it does not give here."""
    if quote.form == "error":
        return not ties.crashes and quote in ties.contradicted
    return quote.role == "seen" and quote.form != "bare" and quote.step in (step, None)


def _is_of_a_part(wish: Quote, step: int, ties: Ties) -> bool:
    """Of "an user", a report may say that it gives "an" and should give "a"."""
    tie, value = ties.of(step), ties.trial.outcomes[step].value
    if not wish.is_in_words or (tie and (tie.extent == "part" or tie.quote.sentence == wish.sentence)):
        return False
    if any(other.sentence == wish.sentence and other.role == "seen" and other.form == "span" for other in ties.untied):
        return True
    if not value or value.length is None or wish.unit or wish.text == "None" or wish.text.endswith(")"):
        return False
    is_much_shorter = 0 < 3 * len(unquoted(wish.text)) <= len(value.text or "")
    is_of_another_thing = not wish.is_of_the_call and likeness(unquoted(wish.text), value.text) < 0.5
    return is_of_another_thing or (is_much_shorter and value.type == "str" and wish.step is None)


def _owner(wish: Quote, ties: Ties) -> int | None:
    """The one step that a wanted value is for."""
    if wish.step is not None:
        return wish.step
    paired = [tie.step for tie in ties.seen if tie.quote.sentence == wish.sentence >= 0]
    pool = list(dict.fromkeys(paired or [tie.step for tie in ties.seen] or ties.results()))
    pool = [step for step in pool if ties.verdict(step) != "right" and ties.fits_inputs(wish, step)]
    pool = [step for step in pool if step not in {other.step for other in ties.wishes}]
    met = [step for step in pool if _meets(step, [wish], ties)]
    if met and not ties.seen:
        return None
    pool = [step for step in pool if step not in met] or pool
    pool = [step for step in pool if ties.verdict(step) == "wrong"] or pool
    if len(pool) > 1 and any(ties.trial.report.steps[step].block > wish.block for step in pool):
        pool = ties.above(wish, pool) or pool
    if len(pool) > 1 or (not ties.seen and len(ties.results()) > 1):
        pool = [step for step in pool if _checks(wish, step, ties) and _same_shape(wish, step, ties)]
    steps = ties.trial.report.steps
    return pool[-1] if len({(steps[step].source, gave(ties, step)) for step in pool}) == 1 else None


def _same_shape(wish: Quote, step: int, ties: Ties) -> bool:
    value, known, tie = ties.trial.outcomes[step].value, ties.trial.evaluated.get(wish.text), ties.of(step)
    if not value or not known or value.type == "NoneType" or wish.unit or (tie and tie.view in ("text", "str")):
        return True
    return known.value.type == value.type or {known.value.type, value.type} <= {"int", "float"}


def failed_checks(ties: Ties) -> list[Finding]:
    """The reporter's own `assert` or `pytest.raises`, when it fails."""
    for index in ties.examples:
        step, error = ties.trial.report.steps[index], ties.trial.outcomes[index].error
        if not error or error.in_source or error.type not in ("AssertionError", "Failed"):
            continue
        if "assert" not in step.source and "raises" not in step.source:
            continue
        # An assert that is said to pass pins the bug, and fails once it is fixed.
        if ties.verdict(index) == "right" or any(q.step == index and q.form != "error" for q in ties.contradicted):
            return []
        wishes = [spaceless(unquoted(wish.text)) for wish in ties.wishes if wish.step == index and wish.form == "span"]
        if wishes and not any(wish in spaceless(step.source) for wish in wishes):
            return []
        oracle = "expected-value" if error.type == "AssertionError" else "expected-error"
        summary = f"The report's own check fails: `{brief(ties, index)}`."
        return [Finding(oracle=oracle, summary=summary, steps=(index,))]
    return []


def own_tests(ties: Ties) -> list[Finding]:
    """Tests that need a runner, for their class, fixtures or parameters. Running them shows whether they fail."""
    tests: list[int] = []
    for index, step in enumerate(ties.trial.report.steps):
        parts = [step.node, *step.node.body] if isinstance(step.node, ast.ClassDef) else [step.node]
        names = [part.name for part in parts if isinstance(part, ast.FunctionDef)]
        has_check = "assert" in step.source or "raises" in step.source
        if has_check and any(name.startswith("test") for name in names) and step.verdict != "right":
            tests.append(index)
    summary = "The report's own test fails."
    return [Finding(oracle="expected-value", summary=summary, steps=tuple(tests), ready_made=True)] if tests else []


def differences(ties: Ties) -> list[Finding]:
    """The weak oracle: the report objects to results that it shows, so not all of them may stay as they are."""
    suspects = _suspects(ties)
    if not suspects or not _objects_to(suspects, ties):
        return []
    marked = [step for step in suspects if ties.verdict(step) == "wrong"]
    groups = [suspects, marked] if marked and marked != suspects else [suspects]
    return [finding for group in groups for finding in _any_change(group, ties)]


def _any_change(suspects: list[int], ties: Ties) -> list[Finding]:
    checks = [as_it_is(ties.trial.outcomes[step], ties.of(step), ties.trial) for step in suspects]
    if None in checks:
        return []
    what = f"{len(suspects)} results are"
    if len(suspects) == 1:
        what = f"`{brief(ties, suspects[0])}` gives {gave(ties, suspects[0])}"
    summary = f"{what} as reported. No expected value could be tied to it, so the test asks only for a change."
    finding = Finding(oracle="differs-from-reported", summary=summary, steps=tuple(suspects))
    may_refuse = bool(ties.wanted_errors) or ties.trial.report.says(words.ACCEPTS)
    return [replace(finding, checks=tuple(filter(None, checks)), tolerates=("Exception",) if may_refuse else ())]


def _suspects(ties: Ties) -> list[int]:
    """Every result that may be the wrong one. One too many does no harm, since any change passes."""
    steps, outcomes = ties.trial.report.steps, ties.trial.outcomes
    tied = {tie.step for tie in ties.seen}
    if not tied:
        return []
    asked = {wish.step for wish in ties.wishes if wish.step is not None and wish.form != "bare"}
    later = {step for step in ties.results() if step > max(tied) or ties.contradicted}
    pool = [step for step in sorted(tied | asked | later) if step in ties.examples and not outcomes[step].error]
    pool = [step for step in pool if ties.verdict(step) != "right" and not isinstance(steps[step].node, ast.Assert)]
    pool = [step for step in pool if step in tied or not varies(ties.trial, step)]
    pool = [step for step in pool if not _meets(step, [w for w in ties.wishes if w.step == step], ties)]
    if all(_meets(step, ties.wishes, ties) for step in pool) or (tied | asked).isdisjoint(pool):
        return []
    return pool


def _meets(step: int, wishes: list[Quote], ties: Ties) -> bool:
    found = [whole_tie(wish, ties.trial.outcomes[step], ties.trial) for wish in wishes]
    return any(tie and tie.extent == "whole" for tie in found)


def _objects_to(suspects: list[int], ties: Ties) -> bool:
    """Code may be there only to show how the project is used, while the fault is in what does not happen here."""
    report = ties.trial.report
    is_marked = any(ties.of(step) and ties.verdict(step) == "wrong" for step in suspects)
    if not all(_may_differ(quote, ties, is_marked=is_marked) for quote in ties.contradicted):
        return False
    if is_marked:
        return True
    shown = "\n".join([*(step.source for step in report.steps), *(tie.quote.text for tie in ties.seen)])
    in_title = [word for word in report.title.split() if word.isdigit() and len(word) > 1]
    types = {value.type for step in suspects if (value := ties.trial.outcomes[step].value)}
    got = [quote.text for quote in ties.untied if quote.role == "seen" and type(literal(quote.text)).__name__ in types]
    got = [unquoted(text) if len(text) > 3 else text.replace('"', "'") for text in got]
    is_of_a_measure = bool(ties.wishes) and all(wish.unit for wish in ties.wishes)
    if any(text not in shown for text in in_title + got) or is_of_a_measure:
        return False
    return (
        complains(ties)
        or report.says(words.DISAPPOINTMENT)
        or any(has_working_sibling(ties, step) for step in suspects)
    )


def _may_differ(quote: Quote, ties: Ties, *, is_marked: bool) -> bool:
    """Whether the report can be about the results that did recur, though this one did not."""
    if quote.step is None:  # it may be another program's output, unless a statement failed to give any
        return quote.form == "output" and (is_marked or not ties.stray_errors)
    return ties.verdict(quote.step) == "right" or (is_marked and quote.step in ties.stray_errors)
