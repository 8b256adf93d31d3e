"""Findings for code that raises, hangs or warns, that ought to raise, or that does not exist yet."""

import ast
import re
from dataclasses import replace

from . import kinds
from .findings import Check, Finding
from .observations import Observations
from .probe import Error
from .sentences import Claim
from .slices import needed
from .syntax import IMPORTS
from .tracebacks import Raised, same_error
from .values import expectation, is_volatile
from .wrong_values import brief, gave

_WRONG_CALL = re.compile(r"\(\) (?:missing \d+ required|got multiple values|takes |got an unexpected keyword)")
_OTHER_SUBJECT = re.compile(
    r"(?i)\b(?:the|our|my|their|its) (?:[\w-]+ ){0,2}?[\w-]+(?<!result)(?<!output)(?<!value)(?<!answer)(?<!call)"
    r"(?<!function)(?<!method)(?<!code)(?<!above)(?<!example)(?<!line)(?<!one)(?<!docs)"
    r" (?:should|must|ought|expects|wants|needs|to be|is supposed)\b"
)
_ACCIDENTS = ("AttributeError", "IndexError", "UnboundLocalError", "AssertionError", "StopIteration")
_LOOKUPS = ("NameError", "ImportError", "ModuleNotFoundError", "SyntaxError")


def is_slip(error: Error) -> bool:
    """The example asks for something that is not there."""
    if error.type == "TypeError" and _WRONG_CALL.search(error.message):
        return not error.in_source
    absent = error.type == "AttributeError" and "NoneType" not in error.message
    return not error.in_source and (absent or error.type in _LOOKUPS)


def crashes(seen: Observations) -> list[Finding]:
    report = seen.trial.report
    index = _the_crash(seen)
    error = seen.trial.outcomes[index].error if index is not None else None
    if index is None or error is None:
        return []
    base = Finding(
        oracle="no-crash",
        summary=f"`{brief(seen, index)}` raises {error}, as reported.",
        steps=(index,),
        fails_with=error.type,
    )
    wishes = [claim for claim in seen.of("wanted", errors=True) if claim.step in (None, index)]
    if wishes or report.says(kinds.BETTER_ERROR):
        return _another_error(seen, base, error, wishes)
    if kinds.HOW_TO.search(report.title) and error.deliberate:
        return []
    if isinstance(report.steps[index].node, ast.Assert):
        return [replace(base, oracle="expected-value")]
    if check := _result_after(seen, index):
        return [replace(base, oracle="expected-value", steps=(index, check.step), checks=(check,)), base]
    # The reporter would be content with an exception that their own `except` takes.
    caught = [name for name in report.steps[index].catches if name.rpartition(".")[2] not in error.types]
    if caught and all(name in seen.trial.evaluated for name in caught):
        return [replace(base, tolerates=tuple(caught))]
    if caught or (report.says(kinds.ESCAPES) and not error.deliberate):
        return [replace(base, refusable=True)]
    if report.says(kinds.BAD_INPUT) and not seen.of("wanted"):
        # The fix may well be to refuse it, perhaps with the very same class.
        return [replace(base, refusable=True)] if error.type in _ACCIDENTS and not error.deliberate else []
    # Another exception that the prose names, and that does not happen, may be a wish in words that were not understood.
    named = [c.text for c in seen.contradicted if c.form == "error" and c.sentence >= 0 and not c.message]
    others = [name for name in dict.fromkeys(named) if name in seen.trial.evaluated and name not in error.types]
    # Of an accident, where nothing says that the call should succeed, the fix may be to refuse the input.
    if not (error.deliberate or others or seen.of("wanted") or report.says(kinds.SHOULD_WORK)):
        return [replace(base, refusable=True)]
    return [replace(base, tolerates=tuple(others))]


def _the_crash(seen: Observations) -> int | None:
    outcomes, report = seen.trial.outcomes, seen.trial.report
    errors: dict[int, Error] = {}
    for index, outcome in outcomes.items():
        if outcome.error and not is_slip(outcome.error):
            errors[index] = outcome.error
    if seen.of("seen", errors=True):
        pool = [index for index in seen.crashes if index in errors]
    else:
        pool = _unnamed_crashes(seen, errors)
    pool = [index for index in pool if "Exception" in errors[index].types]
    pool = [index for index in pool if errors[index].in_source or errors[index].type != "AssertionError"]
    pool = [index for index in pool if seen.verdict(index) != "right"]
    wanted = {claim.text for claim in seen.of("wanted", errors=True)}
    if not report.says(kinds.BETTER_ERROR):
        pool = [index for index in pool if not wanted & set(errors[index].types)]
    pool = [index for index in pool if seen.verdict(index) == "wrong"] or pool
    if len({errors[index].type for index in pool}) > 1:
        pool = [i for i in pool if errors[i].type in report.title] or [i for i in pool if not errors[i].deliberate]
    return pool[0] if pool else None


def _unnamed_crashes(seen: Observations, errors: dict[int, Error]) -> list[int]:
    """The report names no exception. It may quote a message, or only say that there is a crash."""
    report = seen.trial.report
    pool = [index for index, error in errors.items() if len(error.message) > 11 and _quoted(error.message, seen)]
    speaks_of_one = report.says(kinds.CRASH) or report.says(kinds.BETTER_ERROR) or seen.of("wanted", errors=True)
    if not pool and speaks_of_one and not seen.confirmed and not seen.contradicted:
        pool = [index for index, error in errors.items() if not error.deliberate]
    return [index for index in pool if errors[index].in_source]


def _quoted(message: str, seen: Observations) -> bool:
    line = message.partition("\n")[0]
    return line in seen.trial.report.prose or any(line in claim.text for claim in seen.claims if claim.role != "wanted")


def _classes(wishes: list[Claim], seen: Observations) -> tuple[str, ...]:
    """The exceptions that the report would accept. One that it only suggests, or that is new, is not pinned."""
    named = [claim for claim in wishes if claim.text]
    names = tuple(dict.fromkeys(claim.text for claim in named))
    unsure = any(claim.loose for claim in named[-1:]) or (len(names) == 1 and named[0].loose)
    if names and not unsure and all(name in seen.trial.evaluated for name in names):
        return names
    return ("Exception",)


def _another_error(seen: Observations, base: Finding, error: Error, wishes: list[Claim]) -> list[Finding]:
    classes = _classes(wishes, seen)
    specific = not set(classes) & set(error.types)
    if seen.trial.report.says(kinds.EITHER) or (seen.of("wanted") and not seen.trial.report.says(kinds.BETTER_ERROR)):
        return [replace(base, tolerates=classes)] if specific else []
    if specific:
        summary = f"{base.summary} It should raise {classes[0]}."
        return [replace(base, oracle="expected-error", raises=classes, summary=summary)]
    if is_volatile(error.message) or len(error.message) >= 500:
        return []
    summary = f"{base.summary} The report wants a better error, so the test asks only for another message."
    return [
        replace(
            base,
            oracle="differs-from-reported",
            raises=("Exception",),
            unlike=error.message,
            fails_with="",
            summary=summary,
        )
    ]


def _result_after(seen: Observations, index: int, wishes: list[Claim] | None = None) -> Check | None:
    """What the report says that the failing step, or the one result which hangs on it, ought to give."""
    trial, steps = seen.trial, seen.trial.report.steps
    in_block = [n for n in range(index, len(steps)) if steps[n].subject and steps[n].block == steps[index].block]
    later = [n for n in in_block if index in needed(trial, [n])]
    shown = [n for n in later if isinstance(steps[n].node, ast.Expr)] or later[-1:]
    others = [n for n in seen.results() if n not in later and seen.verdict(n) != "right" and not seen.view(n)]
    checks: list[Check] = []
    # In "my API answers 500 rather than 400", nothing here gave 500: the sentence is about something else.
    elsewhere = {c.sentence for c in seen.contradicted if c.form == "value" and c.sentence >= 0 and wishes is None}
    for claim in seen.of("wanted") if wishes is None else wishes:
        if claim.sentence in elsewhere or not _is_of_the_result(claim, seen):
            continue
        step = claim.step
        if step is None and len(shown) == 1 and (not others or claim.inputs) and seen.fits_inputs(claim, shown[0]):
            step = shown[0]
        if step is not None and step in later:
            blank = trial.outcomes[index].model_copy(update={"step": step, "value": None, "printed": ""})
            if check := expectation(claim, blank, None, trial):
                checks.append(check)
    first = [check for check in checks if check.step == checks[0].step]
    return first[0] if len({check.value for check in first}) == 1 else None


def _is_of_the_result(claim: Claim, seen: Observations) -> bool:
    """With no result to go by, "the page should return 200" cannot be taken for a wish about the call."""
    if claim.step is not None or claim.sentence < 0 or claim.form != "value":
        return True
    words = seen.trial.report.sentences[claim.sentence].words
    return not _OTHER_SUBJECT.search(words) and not re.search(r"\x00 (?:in|inside|within|somewhere)\b", words)


def missing_errors(seen: Observations) -> list[Finding]:
    """Code that is accepted, and ought not to be."""
    report, outcomes = seen.trial.report, seen.trial.outcomes
    wishes = seen.of("wanted", errors=True)
    if not wishes or report.says(kinds.EITHER) or any(claim.form != "error" for claim in seen.contradicted):
        return []
    classes = _classes(wishes, seen)
    anchored = [claim.step for claim in wishes if claim.step is not None]
    pool = anchored or seen.results() or seen.examples[-1:]
    raising = [index for index in pool if index in outcomes and outcomes[index].error]
    # An error that the report does not show is the fix, already made.
    if any(index not in seen.crashes and seen.verdict(index) != "right" for index in raising) and not anchored:
        return []
    pool = [index for index in pool if index in seen.examples and index not in raising]
    pool = [index for index in pool if not outcomes[index].stuck and seen.verdict(index) != "right"]
    if not anchored:
        pool = [index for index in pool if seen.fits_inputs(wishes[0], index)]
        pool = [index for index in pool if seen.verdict(index) == "wrong"] or pool
    if not pool or any(outcomes[index].error for index in needed(seen.trial, pool) if index in outcomes):
        return []
    # Where the report does not say which statement is to raise, any may.
    steps = pool[:1] if anchored else [i for i in needed(seen.trial, pool) if i in pool or outcomes[i].entered]
    summary = f"`{brief(seen, pool[-1])}` gives {gave(seen, pool[-1])}; the report expects {' or '.join(classes)}."
    return [Finding(oracle="expected-error", summary=summary, steps=tuple(steps), raises=classes)]


def hangs(seen: Observations) -> list[Finding]:
    index = next((index for index, outcome in seen.trial.outcomes.items() if outcome.stuck and outcome.entered), None)
    if index is None or not seen.trial.report.says(kinds.HANG):
        return []
    base = Finding(
        oracle="terminates",
        summary=f"`{brief(seen, index)}` does not end, as reported.",
        steps=(index,),
        bounded=True,
        fails_with="StillRunning",
    )
    if wishes := seen.of("wanted", errors=True):
        named = _classes(wishes, seen)
        either = seen.trial.report.says(kinds.EITHER) or seen.of("wanted") or named == ("Exception",)
        return [replace(base, tolerates=named) if either else replace(base, raises=named)]
    if check := _result_after(seen, index):
        return [replace(base, steps=(index, check.step), checks=(check,))]
    refusal = "Exception" if seen.trial.report.says(kinds.BAD_INPUT) else "ValueError"
    return [replace(base, tolerates=(refusal,))]  # refusing the input is one way to end


def noisy(seen: Observations) -> list[Finding]:
    """A warning that the report quotes and complains of."""
    claims = seen.warnings("seen")
    report = seen.trial.report
    if "warn" not in report.title.lower() or seen.warnings("wanted") or report.says(kinds.BETTER_ERROR):
        return []
    for index in seen.examples:
        for kind, message in seen.trial.outcomes[index].warnings:
            quoted = any(same_error(Raised(claim.text, claim.message), kind, message) for claim in claims)
            if quoted and kind in seen.trial.evaluated and seen.verdict(index) != "right":
                summary = f"`{brief(seen, index)}` warns with {kind}, as reported."
                return [Finding(oracle="no-crash", summary=summary, steps=(index,), quiet=kind, fails_with=kind)]
    return []


def missing_features(seen: Observations) -> list[Finding]:
    """In a request, a result shown under code that cannot run yet is the result that is wanted."""
    confirmed = [observation.claim for observation in seen.confirmed]
    shown = seen.of("seen") + seen.of("neutral")
    wishes = seen.of("wanted") + [claim for claim in shown if claim.form != "bare" and claim not in confirmed]
    found: list[Finding] = []
    for index, outcome in seen.trial.outcomes.items():
        error = outcome.error
        node = seen.trial.report.steps[index].node
        if not error or isinstance(node, IMPORTS) or not (is_slip(error) or error.in_source):
            continue
        if error.type == "NameError" and not any(f"'{name}'" in error.message for name in seen.trial.missing):
            continue
        base = Finding(
            oracle="expected-value",
            summary=f"`{brief(seen, index)}` does not work yet: {error}.",
            steps=(index,),
            fails_with="*",
        )
        raises = [claim for claim in _errors_claimed_of(seen, index) if claim.text not in error.types]
        if isinstance(node, ast.Assert):
            found.append(base)
        elif check := _result_after(seen, index, wishes):
            found.append(replace(base, steps=(index, check.step), checks=(check,)))
        elif raises and _classes(raises, seen) != ("Exception",):
            found.append(replace(base, oracle="expected-error", raises=_classes(raises, seen)))
    valued = [finding for finding in found if finding.checks][:6]
    if len(valued) > 1:
        by_step = {check.step: check for finding in valued for check in finding.checks}
        steps = tuple(step for finding in valued for step in finding.steps)
        combined = replace(valued[0], steps=steps, checks=tuple(by_step.values()))
        return [combined, *found[:2]]
    return found[:2]


def _errors_claimed_of(seen: Observations, index: int) -> list[Claim]:
    """A wanted error that is tied to no step is about the example's result, if it has only one."""
    found: list[Claim] = []
    for claim in seen.claims:
        if claim.form != "error":
            continue
        if claim.step == index or (claim.step is None and claim.role == "wanted" and len(seen.results()) == 1):
            found.append(claim)
    return found
