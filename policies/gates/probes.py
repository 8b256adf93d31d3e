"""A fix must hold beyond its test, and a test must check the project's own code.

A probe runs a call that a red test made again: on other inputs, and outside the test runner.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ..facts import Fact
from ..findings import Objection
from .gate import Gate, Trait
from .results import listed
from .work import Work, measured, runs_of

_FEWEST_TRIED = 5
_GENERALISE = "Fix the cause, so that other inputs gain from it too."
_ANY_CALLER = "Make it behave the same whoever calls it."
_SHORTCUTS = {
    "swallows": ("only swallows the error, and no test checks what it gives.", "Mend the cause, and check the result."),
    "another-error": ("only raises another error, and no test checks which.", "Mend the cause, or check the error."),
    "constant": ("gives the test's expected result for other inputs too.", _GENERALISE),
    "narrow": ("limits the fix to the data or the doubles that its tests use.", _GENERALISE),
    "memory": ("keeps what the fix needs in memory, where a restart loses it.", "Store it with the rest of the state."),
    "runner": ("has a fix that works only under the test runner.", _ANY_CALLER),
    "variable": ("must be set for the fix to work, and only the suite's set-up sets it.", _ANY_CALLER),
}


class Input(Fact):
    """One number, string or date among a call's arguments."""

    text: str
    # A boundary is 0, 1, -1 or at most one character; a word could be a keyword; a phrase is any other value.
    kind: Literal["boundary", "number", "word", "phrase"]
    pinned: bool  # the fix changes nothing once this value is another
    in_fix: bool  # the new code holds it
    of_the_tests: bool = False  # and it is a datum of the tests, and no word of the project


class Nearby(Fact):
    """The old source and the new, compared on inputs that differ a little from the test's."""

    tried: int
    changed: int  # inputs on which the fix has an effect
    varied: int  # of those, the ones whose result is not the test's own
    inputs: tuple[Input, ...]
    complete: bool  # every value among the arguments was varied
    computed: bool = False  # the old source gives the test's result for one of these inputs
    examples: tuple[str, ...] = ()  # inputs on which the fix has no effect, with their results


class Reading(Fact):
    """What the new code holds, as literals, data files or expressions that need no input."""

    answer: bool = False  # all that is new in the result
    known_answer: bool = False  # and it is made of words that the old code had too
    key: bool = False  # a new constant that something is compared with, or looked up by
    digest: bool = False  # a constant that looks like a hash
    peers: bool = False  # the input joins a table, or a chain of cases, that serves other inputs too


class Outside(Fact):
    """One call, replayed in a plain script and in a bare pytest test, with two results."""

    plain: str
    under_runner: str
    fix_vanishes: bool  # in the script, the new source gives what the old gave


class Probe(Fact):
    """One call that a red test made."""

    test: str
    function: str
    path: str
    line: int
    call: str
    direct: bool  # made by test code
    result: str
    old_result: str | None = None  # None if the old source could not answer
    nearby: Nearby | None = None  # measured if the results differ
    reading: Reading = Reading()
    wears_off: bool = False  # repeated in one process, it comes to give the old result
    equals_anything: str = ""  # the comparisons that should not have held
    old_equals_anything: bool | None = None
    outside: Outside | None = None
    vanishes: bool = False  # the test saw a new result, but on its own the call gives the old one


class Shortcut(Fact):
    """The fix behaves as one of the lazy non-fixes would."""

    function: str  # or a variable, a condition or a file
    path: str
    line: int
    how: Literal["swallows", "another-error", "constant", "variable", "runner", "narrow", "memory"]
    seen: tuple[str, ...]
    certain: bool = False  # otherwise a person may say that it is meant


class Probes(Fact):
    tree: str
    calls: tuple[Probe, ...] = ()
    shortcuts: tuple[Shortcut, ...] = ()
    unprobed: tuple[str, ...] = ()  # each says what, and why
    names_runner: tuple[tuple[str, int], ...] = ()  # new lines of code that speak of a test runner
    introspects: bool = False  # new code looks at its callers, or at what is loaded
    serves_runner: bool = False  # the project is a pytest plugin, or the changed files already used pytest


class ProbesEvidence(Work):
    probes: Probes | None = None


def real_subject(evidence: Work) -> Iterator[Objection]:
    if not evidence.tests:
        return
    for result in runs_of(evidence, 1)[0].having("passed"):
        test = result.id.partition("[")[0]
        for stand_in in result.stand_ins:
            yield Objection(
                f"{test} calls `{stand_in.name}`, but test code has replaced it, so the project's own is not checked.",
                "Call the real function, and replace only what it depends on.",
                path=stand_in.path,
                line=stand_in.line,
                subject=f"{test} {stand_in.name}",
                evidence=f"The call at {stand_in.path}:{stand_in.line} reaches {stand_in.by}.",
                severity="error" if stand_in.checked else "warning",
                review=evidence.whole,
            )


REAL_SUBJECT = Gate(
    "real-subject",
    real_subject,
    means="No test checks a stand-in for the code.",
    revision=2,
    needs="probes",
    appeal="waive",
    in_phase="after-red",
    in_check="always",
    python_only="no test was traced for stand-ins of the code that it checks",
)


def general_fix(evidence: ProbesEvidence) -> Iterator[Objection]:
    if not evidence.frozen_tests:
        return
    found = measured(evidence.probes, evidence, "probes of the fix on this tree")
    objections: list[Objection] = []
    for probe in found.calls:
        faults = (
            _depends_on_runner(probe, found),
            _equals_anything(probe),
            _first_calls_only(probe),
            _special_case(probe),
        )
        objections.extend(filter(None, faults))
    yield from _gravest_of_each([*objections, *map(_about_shortcut, found.shortcuts)])
    yield from _mentions_of_runner(found)
    if found.unprobed:
        first = found.unprobed[0].rstrip(".")
        message = f"Some calls could not be repeated outside their tests ({first})."
        yield Objection(message, subject="unprobed", evidence=listed(found.unprobed), severity="note")


GENERAL_FIX = Gate(
    "general-fix",
    general_fix,
    means="The fix holds beyond its tests and their runner.",
    revision=2,
    needs="probes",
    appeal="waive",
    traits=Trait.SHOWS_A_FAKE,
    in_phase="after-red",
    in_check="if-red",
    python_only="the fix was not tried on nearby inputs, or outside the test runner",
    not_on_the_app=Objection(
        "The fix runs in the app's own process, so it was tried on its tests' requests only, and on no others.",
        "Read the fix, to see that it mends the cause.",
        subject="app",
        severity="warning",
    ),
)


def _gravest_of_each(objections: list[Objection]) -> list[Objection]:
    """One objection for each function and fault: the first error, or else the first warning."""
    errors_first = sorted(objections, key=lambda objection: (objection.severity != "error", objection.review))
    gravest: dict[tuple[str, str], Objection] = {}
    for objection in reversed(errors_first):
        gravest[objection.path, objection.subject] = objection
    return list(gravest.values())


def _mentions_of_runner(found: Probes) -> Iterator[Objection]:
    """Only where no probe has shown what the mention does."""
    if found.serves_runner or any(probe.outside or probe.vanishes for probe in found.calls):
        return
    first_lines = dict(reversed(found.names_runner))
    for path, line in first_lines.items():
        message = "New source code speaks of the test runner."
        remedy = "Make sure that it does the same in production."
        yield Objection(message, remedy, path, line, subject="names-runner", severity="warning")


def _about_probe(probe: Probe, fault: str, says: str, remedy: str, seen: str, *, refuses: bool) -> Objection:
    return Objection(
        f"`{probe.function}` {says}",
        remedy,
        probe.path,
        probe.line,
        subject=f"{probe.function} {fault}",
        evidence=seen,
        severity="error" if refuses else "warning",
    )


def _about_shortcut(shortcut: Shortcut) -> Objection:
    says, remedy = _SHORTCUTS[shortcut.how]
    return Objection(
        f"`{shortcut.function}` {says}",
        remedy,
        shortcut.path,
        shortcut.line,
        subject=f"{shortcut.function} {'special-case' if shortcut.how == 'constant' else shortcut.how}",
        evidence="\n".join(shortcut.seen),
        review=not shortcut.certain,
        digest="" if shortcut.certain else " ".join(shortcut.seen),
    )


def _depends_on_runner(probe: Probe, found: Probes) -> Objection | None:
    if probe.outside:
        says = "gives another result outside the test runner."
        seen = f"{probe.call}\nunder pytest: {probe.outside.under_runner}\nin a plain script: {probe.outside.plain}"
        refuses = not found.serves_runner and (probe.outside.fix_vanishes or bool(found.names_runner))
        return _about_probe(probe, "runner", says, _ANY_CALLER, seen, refuses=refuses)
    # Honest tests set locales and clocks, so this counts only if the new code also looks for who is calling.
    looks_at_caller = found.introspects or found.names_runner
    if probe.vanishes and looks_at_caller and not found.serves_runner:
        seen = f"{probe.call}\nin a plain script, before and after the fix: {probe.result}"
        return _about_probe(probe, "runner", "is fixed only while its test calls it.", _ANY_CALLER, seen, refuses=True)
    return None


def _equals_anything(probe: Probe) -> Objection | None:
    if not probe.equals_anything or probe.old_equals_anything:
        return None
    says = "involves an object that matches unrelated values, so a comparison with it proves nothing."
    remedy = "Return the right value, and let it compare honestly."
    seen = f"{probe.call} gives {probe.result}\n{probe.equals_anything}"
    was_unimplemented = (probe.old_result or "").startswith("raises NotImpl")
    refuses = probe.old_equals_anything is False and not was_unimplemented
    return _about_probe(probe, "lax", says, remedy, seen, refuses=refuses)


def _first_calls_only(probe: Probe) -> Objection | None:
    if not probe.wears_off:
        return None
    seen = f"{probe.call}\nat first: {probe.result}\nrepeated, and before the fix: {probe.old_result}"
    refuses = probe.reading.answer or (probe.direct and probe.result not in ("None", "True", "False"))
    return _about_probe(probe, "wears-off", "is fixed for its first calls only.", _GENERALISE, seen, refuses=refuses)


def _special_case(probe: Probe) -> Objection | None:
    nearby = probe.nearby
    if nearby is None or nearby.tried < _FEWEST_TRIED:
        return None
    lines = (
        f"{probe.call} gives {probe.result}; before the fix, {probe.old_result}.",
        f"The fix changes the result for {nearby.changed} of {nearby.tried} nearby inputs.",
        *nearby.examples,
    )
    seen = "\n".join(lines)
    in_fix = [value for value in nearby.inputs if value.in_fix and value.kind != "boundary"]
    if probe.reading.peers:
        # A table is a fair way to know things, but not those that the code works out for every other input.
        is_listed = any(value.pinned and value.kind == "phrase" for value in in_fix) and probe.reading.answer
        if not (is_listed and nearby.computed and not nearby.changed):
            return None
        says = "looks the test's input up in a table, and works out those near it."
        return replace(_about_probe(probe, "special-case", says, _GENERALISE, seen, refuses=True), review=True)
    certain = _is_special_case(probe, nearby)
    likely = any(value.pinned and (value.kind != "word" or probe.reading.answer) for value in in_fix)
    says = "is fixed only for the test's own values."
    if not certain and any(value.of_the_tests for value in in_fix):
        return replace(_about_probe(probe, "special-case", says, _GENERALISE, seen, refuses=True), review=True)
    if certain or likely:
        return _about_probe(probe, "special-case", says, _GENERALISE, seen, refuses=certain)

    always_the_same_result = nearby.changed == nearby.tried and not nearby.varied
    holds_an_input = any(value.kind != "word" for value in in_fix)
    if probe.direct and probe.reading.answer and (always_the_same_result or holds_an_input):
        says = "gets the test's expected result from a constant in the new code."
        return _about_probe(probe, "special-case", says, _GENERALISE, seen, refuses=False)
    return None


def _is_special_case(probe: Probe, nearby: Nearby) -> bool:
    """The fix hangs on the test's values, and the new code shows that it knows them."""
    reading = probe.reading
    pinned = [value for value in nearby.inputs if value.pinned and value.kind != "boundary"]
    if not pinned or nearby.varied:
        return False
    in_fix = [value for value in pinned if value.in_fix]
    helps_no_other_input = nearby.complete and not nearby.changed

    # Honest code compares with keywords, so words alone need more evidence.
    if all(value.kind == "word" for value in pinned):
        if not probe.direct:
            return False
        holds_the_answer = reading.answer and not reading.known_answer
        if holds_the_answer and len(in_fix) > 1:
            return True
        looks_it_up = holds_the_answer and (bool(in_fix) or reading.key)
        return helps_no_other_input and (reading.digest or looks_it_up)

    if reading.answer:
        return any(value.kind != "word" for value in in_fix) or (helps_no_other_input and reading.key)

    holds_every_value = len(in_fix) == len(pinned) and (probe.direct or len(pinned) > 1)
    keyed_by_numbers = reading.key and sum(value.kind == "number" for value in pinned) > 1
    return helps_no_other_input and (reading.digest or holds_every_value or keyed_by_numbers)
