"""Findings for code that raises, hangs or warns, that ought to raise, or that does not exist yet."""

import ast
from dataclasses import replace

from . import words
from .complaints import complains, has_working_sibling
from .expectations import expectations
from .findings import Check, Finding
from .matching import is_volatile
from .probe import Error, Outcome
from .slices import needed
from .steps import Quote
from .syntax import IMPORTS
from .telling import brief, gave
from .ties import Ties
from .tracebacks import Raised, same_error

_OF_THE_EXAMPLE = ("AssertionError", "NameError")


def crashes(ties: Ties) -> list[Finding]:
    report = ties.trial.report
    index = _the_crash(ties)
    error = ties.trial.outcomes[index].error if index is not None else None
    if index is None or error is None:
        return []
    summary = f"`{brief(ties, index)}` raises {error}{', as reported' if index in ties.crashes else ''}."
    base = Finding(oracle="no-crash", summary=summary, steps=(index,), fails_with=error.type)
    wishes = [wish for wish in ties.wanted_errors if wish.step in (None, index)]
    if error.is_slip and (error.type == "TypeError" or not complains(ties)):
        return []
    if wishes or (not words.WORDING.isdisjoint(report.title_words) and not report.wants_success):
        return _another_error(ties, base, error, wishes)
    if isinstance(report.steps[index].node, ast.Assert):
        return [replace(base, oracle="expected-value")]
    if checks := _results_after(ties, index, ties.wishes):
        steps = (index, *(check.step for check in checks))
        return [replace(base, oracle="expected-value", steps=steps, checks=checks), base]
    # The reporter would be content with an exception that their own `except` takes.
    caught = [name for name in report.steps[index].catches if name.rpartition(".")[2] not in error.types]
    if caught and all(map(ties.trial.is_exception, caught)):
        return [replace(base, tolerates=tuple(caught))]
    must_succeed = report.wants_success or any(wish.is_of_the_call for wish in ties.wishes)
    if error.is_slip:
        return [base] if must_succeed else []
    if error.deliberate:
        # The project meant to refuse this, so it takes more than a traceback to say that it should not.
        return [base] if must_succeed or complains(ties) or has_working_sibling(ties, index) else []
    if not report.says(words.ACCEPTS) and not report.title_words.isdisjoint(words.NEGATIONS | words.WRONG):
        must_succeed = True  # "X does not work" is not mended by a politer error
    return [replace(base, refusable=not must_succeed)]


def _the_crash(ties: Ties) -> int | None:
    report = ties.trial.report
    errors = {index: outcome.error for index, outcome in ties.trial.outcomes.items() if outcome.error}
    pool = ties.crashes or _unquoted_crashes(ties, errors)
    pool = [index for index in pool if "Exception" in errors[index].types]
    pool = [index for index in pool if errors[index].in_source or errors[index].type not in _OF_THE_EXAMPLE]
    if not ties.trial.report.wants_success:  # else "this worked" may be said of the very call that now fails
        pool = [index for index in pool if ties.verdict(index) != "right"]
    pool.sort(key=lambda index: ("wrong", "", "right").index(ties.verdict(index)))
    pool = [index for index in pool if ties.verdict(index) == ties.verdict(pool[0])]
    if len({errors[index].type for index in pool}) > 1:
        pool = [i for i in pool if errors[i].type in report.title] or [i for i in pool if not errors[i].deliberate]
    return pool[0] if pool else None


def _unquoted_crashes(ties: Ties, errors: dict[int, Error]) -> list[int]:
    """The project's code raises an error that the report does not hold."""
    report = ties.trial.report
    pool = [index for index in ties.examples if index in errors and errors[index].in_source]
    pool = [index for index in pool if not report.steps[index].guessed and _is_set_up(ties, index)]
    pool = [index for index in pool if not _is_wanted(errors[index], ties)]
    accidents = [index for index in pool if not errors[index].deliberate]
    if ties.contradicted:  # the same statement may trip in another way under another Python
        tripped = {quote.step for quote in ties.contradicted if quote.form == "error"}
        return [index for index in accidents if index in tripped]
    if any(quote.form == "error" for quote in ties.untied):
        return []
    if report.says(words.ERRORS) or report.wants_success:
        return pool
    last = [index for index in ties.examples if not report.steps[index].inline][-1:]
    return [index for index in accidents if index in last and complains(ties) and not ties.seen]


def _is_set_up(ties: Ties, index: int) -> bool:
    outcomes = ties.trial.outcomes
    return not any(outcomes[other].error for other in needed(ties.trial, [index])[:-1] if other in outcomes)


def _is_wanted(error: Error, ties: Ties) -> bool:
    return any(wish.text in error.types or (not wish.text and error.deliberate) for wish in ties.wanted_errors)


def _classes(wishes: list[Quote], ties: Ties) -> tuple[str, ...]:
    """The exceptions that the report would accept. One that it only suggests, or that is new, is not pinned."""
    names = tuple(dict.fromkeys(wish.text for wish in wishes if wish.text))
    is_sure = names and not any(wish.is_hedged for wish in wishes if wish.text)
    return names if is_sure and all(map(ties.trial.is_exception, names)) else ("Exception",)


def _another_error(ties: Ties, base: Finding, error: Error, wishes: list[Quote]) -> list[Finding]:
    classes = _classes(wishes, ties)
    is_other_class = set(classes).isdisjoint(error.types)
    if ties.trial.report.wants_success or any(wish.is_hedged for wish in wishes) or ties.wishes:
        if is_other_class:
            return [replace(base, tolerates=classes)]
        if not error.deliberate or ties.trial.report.wants_success:
            return [replace(base, refusable=True)]
    elif is_other_class:
        summary = f"{base.summary} It should raise {classes[0]}."
        return [replace(base, oracle="expected-error", raises=classes, summary=summary)]
    elif not error.deliberate and not any(wish.text in error.types for wish in wishes):
        return [replace(base, refusable=True)]
    if is_volatile(error.message) or len(error.message) >= 500 or not ties.trial.report.says(words.WORDING):
        return []
    summary = f"{base.summary} The report wants a better error, so the test asks only for another message."
    finding = replace(base, oracle="differs-from-reported", summary=summary, fails_with="")
    return [replace(finding, raises=("Exception",), unlike=error.message)]


def _results_after(ties: Ties, index: int, wishes: list[Quote]) -> tuple[Check, ...]:
    """What the report says that the failing step, and the results which hang on it, ought to give."""
    trial, steps = ties.trial, ties.trial.report.steps
    in_block = [n for n in range(index, len(steps)) if steps[n].subject and steps[n].block == steps[index].block]
    later = [n for n in in_block if index in needed(trial, [n])]
    shown = [n for n in later if not isinstance(steps[n].node, ast.Assign)] or later[-1:]
    others = [n for n in ties.results() if n not in later and ties.verdict(n) != "right" and not ties.of(n)]
    checks: dict[int, set[Check]] = {}
    for wish in wishes:
        step = wish.step
        if step is None and len(shown) == 1 and not others and wish.is_of_the_call:
            step = shown[0] if ties.fits_inputs(wish, shown[0]) else None
        if step is not None and step in later:
            checks.setdefault(step, set()).update(expectations(wish, Outcome(step=step, stuck=True), None, trial))
    return tuple(found.pop() for _, found in sorted(checks.items()) if len(found) == 1)


def missing_errors(ties: Ties) -> list[Finding]:
    """Code that is accepted, and ought not to be."""
    outcomes = ties.trial.outcomes
    wishes = ties.wanted_errors or _awaited_by_a_handler(ties)
    if not wishes or any(wish.is_hedged and not wish.text for wish in wishes) or ties.trial.report.wants_success:
        return []
    if any(quote.form in ("echo", "output") for quote in ties.contradicted):
        return []
    anchored = [wish.step for wish in wishes if wish.step is not None]
    pool = anchored or ties.results() or ties.examples[-1:]
    raising = [index for index in pool if index in outcomes and outcomes[index].error]
    # An error that the report does not show is the fix, already made.
    if any(index not in ties.crashes and ties.verdict(index) != "right" for index in raising) and not anchored:
        return []
    pool = [index for index in pool if index in ties.examples and index not in raising]
    pool = [index for index in pool if not outcomes[index].stuck and (anchored or ties.verdict(index) != "right")]
    if not anchored:
        pool = [index for index in pool if ties.fits_inputs(wishes[0], index)]
        pool = [index for index in pool if ties.verdict(index) == "wrong"] or pool
    if not pool or not all(_is_set_up(ties, index) for index in pool):
        return []
    # Where the report does not say which statement is to raise, any may.
    steps = pool[:1] if anchored else [i for i in needed(ties.trial, pool) if i in pool or outcomes[i].entered]
    classes = _classes(wishes, ties)
    summary = f"`{brief(ties, pool[-1])}` gives {gave(ties, pool[-1])}; the report expects {' or '.join(classes)}."
    return [Finding(oracle="expected-error", summary=summary, steps=tuple(steps), raises=classes)]


def _awaited_by_a_handler(ties: Ties) -> list[Quote]:
    """Output is wanted of a script in which only an `except` branch prints, so the call ought to raise."""
    steps = ties.trial.report.steps
    guarded = [index for index in ties.examples if steps[index].catches]
    if not guarded or not ties.wishes or any(outcome.printed for outcome in ties.trial.outcomes.values()):
        return []
    return [Quote(text=name, form="error", role="wanted") for name in steps[guarded[-1]].catches]


def hangs(ties: Ties) -> list[Finding]:
    index = next((index for index, outcome in ties.trial.outcomes.items() if outcome.stuck and outcome.entered), None)
    if index is None:
        return []
    # An error in a callback is only logged, and leaves its caller waiting.
    logged = ties.trial.outcomes[index].logged
    is_logged = any(quote.form == "error" and quote.text in logged for quote in ties.untied)
    if not (is_logged or ties.trial.report.says(words.HANGS) or complains(ties)):
        return []
    summary = f"`{brief(ties, index)}` does not end, as reported."
    base = Finding(oracle="terminates", summary=summary, steps=(index,), bounded=True, fails_with="StillRunning")
    if ties.wanted_errors:
        named = _classes(ties.wanted_errors, ties)
        is_optional = ties.wishes or named == ("Exception",) or any(wish.is_hedged for wish in ties.wanted_errors)
        return [replace(base, tolerates=named) if is_optional else replace(base, raises=named)]
    if checks := _results_after(ties, index, ties.wishes):
        return [replace(base, steps=(index, *(check.step for check in checks)), checks=checks)]
    return [replace(base, refusable=True)]  # refusing the input is one way to end


def noisy(ties: Ties) -> list[Finding]:
    """A warning that the report quotes, and speaks of."""
    report = ties.trial.report
    quotes = [quote for quote in report.quotes if quote.form == "error" and quote.text.endswith("Warning")]
    is_spoken_of = "warn" in report.title.lower() or report.says({"warning", "warnings"})
    if not is_spoken_of or any(quote.role == "wanted" for quote in quotes):
        return []
    for index in ties.examples:
        for kind, message in ties.trial.outcomes[index].warnings:
            is_quoted = any(same_error(Raised(quote.text, quote.message), kind, message) for quote in quotes)
            if is_quoted and ties.trial.is_exception(kind) and ties.verdict(index) != "right":
                summary = f"`{brief(ties, index)}` warns with {kind}, as reported."
                return [Finding(oracle="no-crash", summary=summary, steps=(index,), quiet=kind, fails_with=kind)]
    return []


def missing_features(ties: Ties) -> list[Finding]:
    """In a request, a result shown under code that cannot run yet is the result that is wanted."""
    wishes = ties.wishes + [quote for quote in ties.untied if quote.form != "error"]
    errors = ties.wanted_errors + [quote for quote in ties.untied if quote.form == "error" and quote.step is not None]
    found: list[Finding] = []
    for index, outcome in ties.trial.outcomes.items():
        error, node = outcome.error, ties.trial.report.steps[index].node
        if not error or isinstance(node, IMPORTS) or not (error.is_slip or error.in_source):
            continue
        if error.type == "NameError" and not any(f"'{name}'" in error.message for name in ties.trial.missing):
            continue
        summary = f"`{brief(ties, index)}` does not work yet: {error}."
        base = Finding(oracle="expected-value", summary=summary, steps=(index,), fails_with="*")
        is_only = len(ties.results()) == 1
        raises = [quote for quote in errors if quote.step == index or (quote.step is None and is_only)]
        classes = _classes([quote for quote in raises if quote.text not in error.types], ties)
        if isinstance(node, ast.Assert):
            found.append(base)
        elif checks := _results_after(ties, index, wishes):
            found.append(replace(base, steps=(index, *(check.step for check in checks)), checks=checks))
        elif classes != ("Exception",):
            found.append(replace(base, oracle="expected-error", raises=classes))
    valued = [finding for finding in found if finding.checks][:6]
    if len(valued) < 2:
        return found[:2]
    checks = tuple(dict.fromkeys(check for finding in valued for check in finding.checks))
    steps = tuple(step for finding in valued for step in finding.steps)
    return [replace(valued[0], steps=steps, checks=checks), *found[:2]]
