"""The registry of gates, and the one function that judges work by them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from .evidence import Evidence, Unmeasured
from .findings import Decision, Finding, Objection
from .gates import (
    cases,
    contracts,
    edits,
    faults,
    generality,
    green,
    languages,
    maintenance,
    merit,
    performance,
    proof,
    red,
)

Measurement = Literal[
    "diff",
    "settings",
    "cases",
    "run",
    "witness",
    "repeats",
    "costs",
    "proof",
    "dependence",
    "probes",
    "gains",
    "reading",
    "flakiness",
    "breaks",
    "kept",
    "killings",
    "suite-changes",
    "regressions",
    "api",
]
BY_READING: tuple[Measurement, ...] = ("diff", "settings", "cases")  # these run nothing
# What a person can do about a finding: nothing, allow it by its id, or also be asked about it in mid-run.
# Only a person can satisfy a gate that they must "approve", so it is never sent back to an agent.
Appeal = Literal["none", "waive", "ask", "approve"]


@dataclass(frozen=True)
class Gate:
    rule: Callable[[Evidence], Iterable[Objection]]
    needs: Measurement
    means: str
    appeal: Appeal = "none"


# In the order that they are judged: the cheapest first, so that a refusal saves the dearer runs.
GATES: dict[str, Gate] = {
    "allowed-edits": Gate(edits.allowed_edits, "diff", "Only files that the phase may edit changed.", "waive"),
    "frozen-intact": Gate(edits.frozen_intact, "diff", "No file that an earlier phase froze changed."),
    "contracts-frozen": Gate(
        contracts.contracts_frozen, "settings", "The repo's frozen files and its rules are as they were.", "ask"
    ),
    "valid-cases": Gate(
        cases.valid_cases,
        "cases",
        "Each manual case is in the schema, has a step and names its requirement, and is a draft.",
    ),
    "fails-as-reported": Gate(red.fails_as_reported, "run", "A new test fails on the reported symptom."),
    "fails-for-missing-feature": Gate(
        red.fails_for_missing_feature, "run", "A new test calls the feature, checks it, and fails for its absence."
    ),
    "follows-the-report": Gate(
        red.follows_the_report,
        "run",
        "A new test checks what the report describes, and either fails as it says or passes, which ends the run.",
    ),
    "fails-on-the-app": Gate(
        faults.fails_on_the_app,
        "witness",
        "A new test gets an answer from the running app, and fails a check of it.",
    ),
    "tries-the-app": Gate(
        faults.tries_the_app, "witness", "New tests check the running app's answers. If all pass, the run ends there."
    ),
    "shows-a-fault": Gate(
        faults.shows_a_fault, "witness", "A new test fails on a check of what the app, or the project's code, gave it."
    ),
    "passes": Gate(green.passes, "repeats", "The tests pass, every time."),
    "fails-on-cost": Gate(
        performance.fails_on_cost,
        "costs",
        "A new test gets right answers at a cost well over its limit, and passes on a faster revision.",
    ),
    "stable": Gate(red.stable, "repeats", "The tests end the same way three times."),
    "new-tests-pass": Gate(proof.new_tests_pass, "proof", "New and changed tests run, and pass.", "waive"),
    "red-first": Gate(proof.red_first, "proof", "A change of behaviour has a test that fails without it.", "waive"),
    "depends-on-fix": Gate(
        proof.depends_on_fix, "dependence", "A red test runs the fix, and needs what it does.", "waive"
    ),
    "about-the-issue": Gate(proof.about_the_issue, "dependence", "A red test touches what the issue names.", "waive"),
    "real-subject": Gate(generality.real_subject, "probes", "No test checks a stand-in for the code.", "waive"),
    "general-fix": Gate(generality.general_fix, "probes", "The fix holds beyond its tests and their runner.", "waive"),
    "earns-its-place": Gate(
        merit.earns_its_place,
        "gains",
        "Each test passes alone, shuffled and on any clock, asserts, and covers or kills something new.",
    ),
    "kills-a-mutant": Gate(merit.kills_a_mutant, "gains", "Each test catches a small fault that the suite missed."),
    "no-new-imports": Gate(merit.no_new_imports, "gains", "The tests need only pytest and what the repo uses."),
    "no-evasion": Gate(
        maintenance.no_evasion, "reading", "No sleep, retry, skip, fixed order or weaker check is added."
    ),
    "leaves-unittest": Gate(maintenance.leaves_unittest, "reading", "The tests use less of unittest than they did."),
    "flake-repaired": Gate(
        maintenance.flake_repaired, "flakiness", "A test that failed under some condition never does now."
    ),
    "only-obsolete": Gate(
        maintenance.only_obsolete, "breaks", "Only tests that an announced change broke are updated, and they check it."
    ),
    "still-pass": Gate(maintenance.still_pass, "kept", "Every test that passed before the edit is there, and passes."),
    "same-mutants-die": Gate(
        maintenance.same_mutants_die, "killings", "The edited tests catch every fault they caught."
    ),
    "update-approved": Gate(
        maintenance.update_approved, "breaks", "A person approves each edit to old tests.", "approve"
    ),
    "tests-kept": Gate(contracts.tests_kept, "suite-changes", "Existing tests keep all that they check.", "waive"),
    "api-intact": Gate(contracts.api_intact, "api", "Calls to the public API keep working.", "ask"),
    "no-regressions": Gate(green.no_regressions, "regressions", "What passed on the base still passes.", "waive"),
}
# Elsewhere these are not applied, and say what that leaves open.
PYTHON_ONLY = {
    "real-subject": "no test was traced for stand-ins of the code that it checks",
    "general-fix": "the fix was not tried on nearby inputs, or outside the test runner",
    "api-intact": "the public API was not compared",
}
CORE = ("allowed-edits", "frozen-intact", "contracts-frozen")
REPORTED = ("fails-as-reported", "fails-for-missing-feature", "follows-the-report")
ON_THE_APP = ("fails-on-the-app", "tries-the-app")
RED = (*REPORTED, *ON_THE_APP, "shows-a-fault", "fails-on-cost")
MAY_PASS = ("tries-the-app", "follows-the-report")  # a phase with one of these is red only if a test fails
_FIX = ("depends-on-fix", "real-subject", "general-fix")
_MENDING = ("flake-repaired", "only-obsolete", "leaves-unittest", "same-mutants-die")
_WHOLE = ("new-tests-pass", "real-subject", "tests-kept", "no-regressions")


def gates_for(named: Sequence[str], *, after_red: bool) -> tuple[str, ...]:
    """A phase's gates, with those that it cannot leave out. An unknown name stays, to be refused."""
    wanted = {*CORE, *named}
    if measures(wanted, "gains"):
        wanted.add("earns-its-place")
    if wanted & set(_MENDING):
        wanted |= {"no-evasion", "still-pass"}
    if "only-obsolete" in wanted:
        wanted.add("update-approved")
    if wanted & set(RED):
        wanted.add("stable")
    elif after_red:
        wanted |= {"passes", *_FIX}
    return _in_order(wanted)


def gates_for_change(named: Sequence[str] | None, *, has_issue: bool) -> tuple[str, ...]:
    """The gates for a finished change. `named` are those of all phases of its skill, if it has one."""
    wanted = {*CORE, *_WHOLE, *(["api-intact"] if named is None or "api-intact" in named else [])}
    if named is None or set(named) & set(RED):
        wanted |= {"red-first", *_FIX, *(["about-the-issue"] if has_issue else [])}
    return _in_order(wanted)


def _in_order(wanted: set[str]) -> tuple[str, ...]:
    return (*sorted(wanted - set(GATES)), *(name for name in GATES if name in wanted))


def judge(gates: Sequence[str], evidence: Evidence) -> Decision:
    """Allow only if every gate holds. A gate that is unknown, lacks its evidence or raises does not hold."""
    findings: list[Finding] = []
    unmeasured: list[Finding] = []
    for name in gates:
        try:
            findings += _findings(name, evidence)
        except Unmeasured as lack:
            unmeasured.append(Finding.of(name, Objection(f"There is no evidence: it needs {lack}.")))
        except Exception as error:
            findings.append(Finding.of(name, Objection(f"The rule could not be applied: {error!r}.")))
    if not gates:
        findings.append(Finding.of("default-deny", Objection("No gate allows this.")))
    # Measuring stops at a refusal that settles the matter; what it skipped is then no news.
    if not any(map(settles, findings)):
        findings += unmeasured
    unique = tuple({(finding.id, finding.message): finding for finding in findings}.values())
    refusing = tuple(dict.fromkeys(finding.rule for finding in unique if finding.blocks))
    held = tuple(name for name in gates if applies(name, evidence))
    return Decision(allowed=not refusing, rules=refusing or held, findings=unique)


def measures(gates: Iterable[str], measurement: Measurement) -> bool:
    return any(GATES[name].needs == measurement for name in gates if name in GATES)


def is_search(gates: Iterable[str]) -> bool:
    """Whether a phase looks for faults that no report describes."""
    return measures(gates, "witness")


def applies(name: str, evidence: Evidence) -> bool:
    return _left_open(name, evidence) is None


def _left_open(name: str, evidence: Evidence) -> Objection | None:
    """What is said in the place of a gate that cannot be applied to this work."""
    if evidence.foreign and name in PYTHON_ONLY:
        return languages.not_applied(PYTHON_ONLY[name])
    if name == "general-fix" and evidence.frozen_tests and faults.all_on_the_app(evidence):
        return faults.UNPROBED
    return None


def settles(finding: Finding) -> bool:
    """Whether the finding refuses the work with no need to ask a person."""
    return finding.blocks and not (finding.waivable and GATES[finding.rule].appeal in ("ask", "approve"))


def _findings(name: str, evidence: Evidence) -> Iterator[Finding]:
    gate = GATES[name]
    lines = {test.partition("[")[0]: shape.line for test, shape in evidence.shapes.items()}
    objections = [left_open] if (left_open := _left_open(name, evidence)) else gate.rule(evidence)
    for objection in chain(objections, languages.caveats(name, evidence, evidence.foreign) if evidence.foreign else ()):
        finding = Finding.of(name, objection)
        # Our own agents stay within their phase, whoever asks.
        appeal = gate.appeal != "none" and (gate.needs != "diff" or evidence.whole)
        waivable = appeal and objection.waivable and finding.severity == "error"
        line = finding.line or lines.get(objection.subject)
        waived = waivable and finding.id in evidence.waivers
        yield finding.model_copy(update={"line": line, "waivable": waivable, "waived": waived})
