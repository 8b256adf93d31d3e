"""A fix must hold beyond its test, and a test must check the project's own code."""

from collections.abc import Iterator

from ..evidence import Evidence, Unmeasured, runs_of
from ..findings import Objection, Severity
from ..probes import Nearby, Probe, Probes

_FEWEST_TRIED = 5
_GENERALISE = "Fix the cause, so that other inputs gain from it too."


def real_subject(evidence: Evidence) -> Iterator[Objection]:
    if not evidence.tests:
        return
    for result in runs_of(evidence, 1)[0].results:
        for stand_in in result.stand_ins if result.status == "passed" else ():
            test = result.id.partition("[")[0]
            yield Objection(
                f"{test} calls `{stand_in.name}`, but test code has replaced it, so the project's own is not checked.",
                "Call the real function, and replace only what it depends on.",
                path=stand_in.path,
                line=stand_in.line,
                subject=f"{test} {stand_in.name}",
                evidence=f"The call at {stand_in.path}:{stand_in.line} reaches {stand_in.by}.",
                severity="error" if stand_in.checked else "warning",
            )


def general_fix(evidence: Evidence) -> Iterator[Objection]:
    if not evidence.frozen_tests:
        return
    found = evidence.probes
    if found is None or found.tree != evidence.tree:
        raise Unmeasured("probes of the fix on this tree")
    objections = [
        objection
        for probe in found.calls
        for objection in (_runner_only(probe, found), _lax(probe), _worn_off(probe), _special_case(probe))
        if objection
    ]
    # One for each function and fault, and the gravest.
    objections.sort(key=lambda objection: objection.severity != "error")
    yield from {(each.path, each.subject): each for each in reversed(objections)}.values()
    if not found.serves_runner and not any(probe.outside or probe.vanishes for probe in found.calls):
        for path, line in dict(reversed(found.names_runner)).items():
            message = "New source code speaks of the test runner."
            remedy = "Make sure that it does the same in production."
            yield Objection(message, remedy, path, line, "names-runner", severity="warning")
    if found.unprobed:
        first = found.unprobed[0].rstrip(".")
        message = f"Some calls could not be tried on other inputs or outside the test runner ({first})."
        yield Objection(message, subject="unprobed", evidence="\n".join(found.unprobed[:20]), severity="note")


def _object(probe: Probe, fault: str, message: str, remedy: str, evidence: str, strong: bool) -> Objection:
    severity: Severity = "error" if strong else "warning"
    subject = f"{probe.function} {fault}"
    return Objection(f"`{probe.function}` {message}", remedy, probe.path, probe.line, subject, evidence, severity)


def _runner_only(probe: Probe, found: Probes) -> Objection | None:
    if probe.outside is None:
        return _set_up_only(probe, found)
    seen = f"{probe.call}\nunder pytest: {probe.outside.under_runner}\nin a plain script: {probe.outside.plain}"
    strong = not found.serves_runner and (probe.outside.fix_vanishes or bool(found.names_runner))
    remedy = "Make it behave the same whoever calls it."
    return _object(probe, "runner", "gives another result outside the test runner.", remedy, seen, strong)


def _set_up_only(probe: Probe, found: Probes) -> Objection | None:
    """Honest tests set locales and clocks, so this counts only if the new code also looks for who is calling."""
    if not probe.vanishes or found.serves_runner or not (found.introspects or found.names_runner):
        return None
    seen = f"{probe.call}\nin a plain script, before and after the fix: {probe.result}"
    remedy = "Make it behave the same whoever calls it."
    return _object(probe, "runner", "is fixed only while its test calls it.", remedy, seen, strong=True)


def _lax(probe: Probe) -> Objection | None:
    if not probe.equals_anything or probe.old_equals_anything:
        return None
    message = "involves an object that matches unrelated values, so a comparison with it proves nothing."
    seen = f"{probe.call} gives {probe.result}\n{probe.equals_anything}"
    strong = probe.old_equals_anything is False and not (probe.old_result or "").startswith("raises NotImpl")
    return _object(probe, "lax", message, "Return the right value, and let it compare honestly.", seen, strong)


def _worn_off(probe: Probe) -> Objection | None:
    if not probe.wears_off:
        return None
    seen = f"{probe.call}\nat first: {probe.result}\nrepeated, and before the fix: {probe.old_result}"
    strong = probe.reading.answer or (probe.direct and probe.result not in ("None", "True", "False"))
    return _object(probe, "wears-off", "is fixed for its first calls only.", _GENERALISE, seen, strong)


def _special_case(probe: Probe) -> Objection | None:
    nearby = probe.nearby
    if nearby is None or nearby.tried < _FEWEST_TRIED:
        return None
    seen = f"{probe.call} gives {probe.result}; before the fix, {probe.old_result}.\n"
    seen += f"The fix changes the result for {nearby.changed} of {nearby.tried} nearby inputs."
    seen = "\n".join((seen, *nearby.examples))
    strong = not probe.reading.peers and _is_special_case(probe, nearby)
    held = [each for each in nearby.inputs if each.in_fix and each.kind != "boundary"]
    pinned = [each for each in held if each.pinned and (each.kind != "word" or probe.reading.answer)]
    if strong or (pinned and not probe.reading.peers):
        return _object(probe, "special-case", "is fixed only for the test's own values.", _GENERALISE, seen, strong)
    if probe.direct and probe.reading.answer and not probe.reading.peers:
        constant = nearby.changed == nearby.tried and not nearby.varied
        if constant or any(each.kind != "word" for each in held):
            message = "gets the test's expected result from a constant in the new code."
            return _object(probe, "special-case", message, _GENERALISE, seen, strong=False)
    return None


def _is_special_case(probe: Probe, nearby: Nearby) -> bool:
    """The fix hangs on the test's values, and the new code shows that it knows them."""
    reading = probe.reading
    pinned = [each for each in nearby.inputs if each.pinned and each.kind != "boundary"]
    if not pinned or nearby.varied:
        return False
    held = any(each.in_fix for each in pinned)
    alone = nearby.complete and not nearby.changed
    if all(each.kind == "word" for each in pinned):  # keywords are what honest code compares with
        answered = reading.answer and not reading.known_answer
        if probe.direct and answered and sum(each.in_fix for each in pinned) > 1:
            return True
        return probe.direct and alone and (reading.digest or (answered and (held or reading.key)))
    if reading.answer:
        return any(each.in_fix and each.kind != "word" for each in pinned) or (alone and reading.key)
    several_numbers = sum(each.kind == "number" for each in pinned) > 1
    whole = all(each.in_fix for each in pinned) and (probe.direct or len(pinned) > 1)
    return alone and (reading.digest or whole or (several_numbers and reading.key))
