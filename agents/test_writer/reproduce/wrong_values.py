"""Findings for code that runs to the end and gives the wrong result."""

import ast
import re
from dataclasses import replace

from . import kinds
from .findings import Check, Finding
from .observations import Observations
from .sentences import Claim
from .slices import varies
from .syntax import IMPORTS
from .values import as_it_is, expectation, holds, view_of

_MAX_CHECKS = 6
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_PLACE = re.compile(rf"\bthe (last|{'|'.join(_ORDINALS)}) (?:one|call|result|example|case|print|output|should)\b")


def expected_values(seen: Observations) -> list[Finding]:
    checks: dict[int, list[Check]] = {}
    firm: set[int] = set()
    for claim in _wishes(seen):
        step = _owner(claim, seen)
        if step is not None and (check := _unmet(claim, step, seen)):
            checks.setdefault(step, []).append(check)
            if not claim.hedged:
                firm.add(step)
    # Two different wishes for one result mean that one of them was misread.
    agreed = [found[0] for _, found in sorted(checks.items()) if len(set(map(_gist, found))) == 1]
    # A fix need not grant a wish that is made in passing.
    agreed = [check for check in agreed if check.step in firm] or agreed
    agreed = [check for check in agreed if _is_in_title(check.step, seen)] or agreed
    sure = [check for check in agreed if seen.view(check.step)]
    groups = [[check] for check in (sure or agreed)[:2]]
    if len(sure) > 1:
        groups.insert(0, sure[:_MAX_CHECKS])
    return [_expecting(group, seen) for group in groups]


def _expecting(checks: list[Check], seen: Observations) -> Finding:
    first = checks[0]
    summary = f"`{brief(seen, first.step)}` gives {gave(seen, first.step)}; the report expects {first.value[:120]}."
    steps = tuple(check.step for check in checks)
    return Finding(oracle="expected-value", summary=summary, steps=steps, checks=tuple(checks))


def met_values(seen: Observations) -> list[Finding]:
    """For a description that may be true already: one test of all its values, if the code gives every one."""
    checks: dict[int, Check] = {}
    for claim in _wishes(seen):
        step = _owner(claim, seen)
        outcome = None if step is None or varies(seen.trial, step) else seen.trial.outcomes.get(step)
        if step is None or outcome is None or outcome.stuck or outcome.error:
            return []
        check = expectation(claim, outcome, None, seen.trial)
        if check is None or not holds(check, outcome, seen.trial):
            return []
        checks[step] = check
    if not checks or seen.of("wanted", errors=True):
        return []
    steps = tuple(sorted(checks))
    met = "; ".join(f"`{brief(seen, step)}` gives {checks[step].value[:120]}" for step in steps)
    summary = f"{met}. What is said only in prose is not checked."
    return [Finding(oracle="expected-value", summary=summary, steps=steps, checks=tuple(checks[x] for x in steps))]


def _callee(step: int, seen: Observations) -> str:
    node = seen.trial.report.steps[step].subject
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _is_in_title(step: int, seen: Observations) -> bool:
    return _callee(step, seen) in re.findall(r"\w+", seen.trial.report.title)


def _pointed_at(claim: Claim, pool: list[int], seen: Observations) -> list[int]:
    """ "The last one should be 5", of several calls in one block."""
    report = seen.trial.report
    found = _PLACE.findall(report.sentences[claim.sentence].words.lower()) if claim.sentence >= 0 else []
    if len(found) != 1 or len(pool) < 2 or len({report.steps[step].block for step in pool}) > 1:
        return pool
    if found[0] == "last":
        return [max(pool)]
    alike = len({_callee(step, seen) for step in pool}) == 1 and set(pool) >= set(seen.results())
    return sorted(pool)[_ORDINALS.index(found[0]) :][:1] if alike else pool


def _gist(check: Check) -> str:
    return re.sub(r"[\s'\"]", "", check.value)


def _wishes(seen: Observations) -> list[Claim]:
    """`f(1)  # => 2` is a wish when the report says elsewhere what f(1) really gives."""
    noted = [claim for claim in seen.of("neutral") if claim.step is not None and claim.form == "value"]
    return seen.of("wanted") + [claim for claim in noted if claim.step is not None and seen.view(claim.step)]


def _unmet(claim: Claim, step: int, seen: Observations) -> Check | None:
    outcome = seen.trial.outcomes.get(step)
    if outcome is None or outcome.stuck or step not in seen.examples or (outcome.error and not outcome.value):
        return None
    view = seen.view(step)
    if not view and any(other.step in (step, None) and other.form != "error" for other in seen.contradicted):
        return None
    if not view and ((seen.of("seen", errors=True) and not seen.crashes) or varies(seen.trial, step)):
        return None
    if view_of(claim, outcome, seen.trial) and not _differs_in_type(claim, step, seen):
        return None
    if _is_of_a_part(claim, step, seen):
        return None
    check = expectation(claim, outcome, view, seen.trial)
    return check if check and not holds(check, outcome, seen.trial) else None


def _is_of_a_part(claim: Claim, step: int, seen: Observations) -> bool:
    """Of "an user", a report may say that it gives "an" and should give "a"."""
    if claim.sentence == -1:
        return False
    partners = [other for other in seen.of("seen") if other.sentence == claim.sentence]
    if partners:
        return not any(view_of(other, seen.trial.outcomes[step], seen.trial) for other in partners)
    value = seen.trial.outcomes[step].value
    size = len(claim.text.strip("'\""))
    if not value or value.type != "str" or claim.step is not None or claim.text == "None":
        return False
    return 0 < size * 3 <= len(value.text or "")


def _differs_in_type(claim: Claim, step: int, seen: Observations) -> bool:
    """ "It gives '5' and should give 5": the two print alike."""
    return (
        seen.view(step) == "value"
        and view_of(claim, seen.trial.outcomes[step], seen.trial) == "text"
        and claim.form != "output"
    )


def _owner(claim: Claim, seen: Observations) -> int | None:
    """The one step that a wanted value is for."""
    if claim.step is not None:
        return claim.step
    if claim.among > 1:
        return seen.results()[claim.place] if len(seen.results()) == claim.among else None
    steps = seen.trial.report.steps
    paired = [s.step for s in seen.confirmed if s.claim.sentence == claim.sentence >= 0]
    pool = list(dict.fromkeys(paired or [s.step for s in seen.confirmed] or seen.results()))
    if not paired:
        pool = _pointed_at(claim, pool, seen)
    pool = [step for step in pool if seen.verdict(step) != "right" and seen.fits_inputs(claim, step)]
    spoken_for = {other.step for other in seen.claims if other.role == "wanted"}
    pool = [step for step in pool if step not in spoken_for]
    met = [step for step in pool if view_of(claim, seen.trial.outcomes[step], seen.trial)]
    if met and not seen.confirmed:
        return None
    pool = [step for step in pool if step not in met]
    pool = [step for step in pool if seen.verdict(step) == "wrong"] or pool
    if len(pool) > 1 and any(steps[step].block > claim.block for step in pool) and not claim.inputs:
        above = max((steps[step].block for step in pool if steps[step].block <= claim.block), default=None)
        if claim.form == "output":
            pool = [step for step in pool if steps[step].block == above]
    if len(pool) > 1 or (not seen.confirmed and len(seen.results()) > 1):
        pool = [step for step in pool if _unmet(claim, step, seen) and _same_shape(claim, step, seen)]
    if len({(steps[step].source, gave(seen, step)) for step in pool}) == 1:
        return pool[-1]
    return None


def _same_shape(claim: Claim, step: int, seen: Observations) -> bool:
    value, known = seen.trial.outcomes[step].value, seen.trial.evaluated.get(claim.text)
    numbers = {"int", "float"}
    if not value or not known or value.type == "NoneType" or claim.counted:
        return True
    return (
        known.value.type == value.type
        or {known.value.type, value.type} <= numbers
        or seen.view(step) in ("text", "str")
    )


def failed_checks(seen: Observations) -> list[Finding]:
    """The reporter's own `assert` or `pytest.raises`, when it fails."""
    found: list[Finding] = []
    for index in seen.examples:
        step, error = seen.trial.report.steps[index], seen.trial.outcomes[index].error
        if not error or error.in_source or error.type not in ("AssertionError", "Failed"):
            continue
        if "assert" not in step.source and "raises" not in step.source:
            continue
        # An assert that is said to pass pins the bug, and fails once it is fixed.
        if seen.verdict(index) == "right" or any(c.step == index and c.form != "error" for c in seen.contradicted):
            return []
        wants_a_value = any(claim.step == index for claim in seen.of("wanted"))
        if wants_a_value and not _agrees(seen, index):
            return []
        oracle = "expected-value" if error.type == "AssertionError" else "expected-error"
        found.append(
            Finding(oracle=oracle, summary=f"The report's own check fails: `{brief(seen, index)}`.", steps=(index,))
        )
    return found[:1]


def own_tests(seen: Observations) -> list[Finding]:
    """Tests that need a runner, for their class, fixtures or parameters. Running them shows whether they fail."""
    tests: list[int] = []
    for index, step in enumerate(seen.trial.report.steps):
        is_definition = isinstance(step.node, ast.FunctionDef | ast.ClassDef)
        if is_definition and re.search(r"(?m)^ *def test", step.source) and step.verdict != "right":
            tests.append(index)
    summary = "The report's own test fails."
    return [Finding(oracle="expected-value", summary=summary, steps=tuple(tests), ready_made=True)] if tests else []


def _agrees(seen: Observations, index: int) -> bool:
    node = seen.trial.report.steps[index].node
    if not (isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare)):
        return True
    right = ast.unparse(node.test.comparators[0])
    return any(claim.text.replace('"', "'") == right for claim in seen.of("wanted") if claim.step == index)


def _meets_a_wish(seen: Observations, step: int, tied_to: int | None) -> bool:
    """Whether the step gives a value that is wanted of `tied_to`, which is None for no step in particular."""
    wishes = [claim for claim in seen.of("wanted") if claim.step == tied_to]
    return any(view_of(claim, seen.trial.outcomes[step], seen.trial) for claim in wishes)


def differences(seen: Observations) -> list[Finding]:
    """The weak oracle: the report shows results and complains, but does not say what is right."""
    report = seen.trial.report
    doubted = [claim for claim in seen.contradicted if not _quotes_a_part(claim, seen)]
    confirmed = sorted({observation.step for observation in seen.confirmed})
    marked = [step for step in confirmed if seen.verdict(step) == "wrong"]
    if doubted or seen.crashes or report.says(kinds.HANG):
        return []
    if kinds.HOW_TO.search(report.title) or kinds.ELSEWHERE.search(report.title):
        return []
    suspects: list[int] = []
    for step in confirmed:
        if seen.verdict(step) == "right" or isinstance(report.steps[step].node, ast.Assert):
            continue
        if not _meets_a_wish(seen, step, tied_to=step):
            suspects.append(step)
    # A wish that is tied to no call may be misread, so it clears no single result: one too many does no harm.
    if all(_meets_a_wish(seen, step, tied_to=None) for step in suspects):
        return []
    suspects = [step for step in suspects if step in marked and report.steps[step].verdict == "wrong"] or suspects
    unshown = [step for step in seen.results() if not seen.view(step) and step > max(suspects, default=-1)]
    if not suspects or (not marked and (unshown or not _complains_of_the_example(seen))):
        return []
    checks = [as_it_is(seen.trial.outcomes[step], seen.view(step) or "repr") for step in suspects]
    if any(check is None for check in checks):
        return []
    known = [check for check in checks if check]
    if any(check.view == "printed" for check in known):
        first, last = suspects[0], suspects[-1]
        suspects = [step for step, outcome in seen.trial.outcomes.items() if first <= step <= last and outcome.printed]
        if not {check.step for check in known} <= set(suspects):
            return []
        printed = "".join(seen.trial.outcomes[step].printed for step in suspects).strip()
        known = [replace(known[0], step=suspects[-1], view="printed", value=repr(printed))]
    what = f"{len(suspects)} results are"
    if len(suspects) == 1:
        what = f"`{brief(seen, suspects[0])}` gives {gave(seen, suspects[0])}"
    summary = f"{what} as reported. No expected value could be tied to it, so the test asks only for a change."
    refusable = ("Exception",) if report.says(kinds.ACCEPTED) or report.says(kinds.BAD_INPUT) else ()
    finding = Finding(oracle="differs-from-reported", summary=summary, steps=tuple(suspects), checks=tuple(known))
    return [replace(finding, tolerates=refusable)]


def _complains_of_the_example(seen: Observations) -> bool:
    """Code may be there only to show how the project is used, or a case that works."""
    report = seen.trial.report
    code = [step.source for step in report.steps if not isinstance(step.node, IMPORTS)]
    results = [observation.claim.text for observation in seen.confirmed]
    shown = "\n".join(code + results)
    numbers = re.findall(r"(?<![\w.#])\d{2,}(?![\w.])", report.title)
    if report.says(kinds.NOT_SHOWN) or any(number not in shown for number in numbers):
        return False
    shared = (_stems(report.title) & _stems(shown)) - {"print", "with", "from"}
    return bool(shared or seen.of("wanted") or report.says(kinds.COMPLAINT))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}


def _quotes_a_part(claim: Claim, seen: Observations) -> bool:
    """Prose such as "I get 0" may speak of a piece of a result that was confirmed whole."""
    piece = re.escape(claim.text.strip("'\""))
    whole = rf"(?:(?<!\w)|(?!\w)){piece}(?:(?!\w)|(?<!\w))"
    in_prose = claim.step is None and claim.form == "value"
    return in_prose and any(re.search(whole, observation.claim.text) for observation in seen.confirmed)


def brief(seen: Observations, index: int) -> str:
    step = seen.trial.report.steps[index]
    shown = step.subject if step.subject and not isinstance(step.node, ast.Assert) else step.node
    return _short(ast.unparse(shown).partition("\n")[0])


def gave(seen: Observations, index: int) -> str:
    outcome = seen.trial.outcomes[index]
    value = outcome.value
    if outcome.stuck:
        return "no answer in time"
    if outcome.error and not value:
        return str(outcome.error)
    if value and not (value.type == "NoneType" and outcome.printed):
        return _short(value.repr or f"a {value.type}")
    return _short(repr(outcome.printed.strip())) if outcome.printed else "no error"


def _short(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:117]}..."
