"""Which gates apply to a piece of work, and the one function that judges it by them."""

from collections.abc import Iterator, Sequence

from .evidence import Evidence
from .findings import Decision, Finding, Objection, review_id
from .gates.app import all_on_the_app
from .gates.gate import Gate, InCheck, InPhase, Trait
from .gates.registry import GATES, has_trait, known, with_trait
from .gates.work import Unmeasured

RED = tuple(with_trait(GATES, Trait.RED))


def gates_for(named: Sequence[str], *, after_red: bool) -> tuple[str, ...]:
    """A phase's gates, with those that it cannot leave out. An unknown name stays, to be refused."""
    due: set[InPhase] = {"always"}
    if has_trait(named, Trait.RED):
        due.add("if-red")
    elif after_red:
        due.add("after-red")
    wanted = set(named)
    wanted.update(gate.name for gate in GATES.values() if gate.in_phase in due)
    for gate in known(wanted):
        wanted.update(gate.brings)
    return _in_order(wanted)


def gates_for_change(named: Sequence[str] | None, *, has_issue: bool) -> tuple[str, ...]:
    """The gates for a finished change. `named` are those of all phases of its skill, if it has one."""
    if named is None:
        named = tuple(GATES)
    due: set[InCheck] = {"always"}
    if has_trait(named, Trait.RED):
        due.add("if-red")
        if has_issue:
            due.add("if-red-with-issue")
    wanted = {gate.name for gate in GATES.values() if gate.in_check in due}
    wanted.update(gate.name for gate in known(named) if gate.in_check == "if-named")
    return _in_order(wanted)


def _in_order(wanted: set[str]) -> tuple[str, ...]:
    unknown = sorted(wanted - set(GATES))
    registered = [name for name in GATES if name in wanted]
    return (*unknown, *registered)


def judge(gates: Sequence[str], evidence: Evidence) -> Decision:
    """Allow only if every gate holds. A gate that is unknown, lacks its evidence or raises does not hold."""
    findings: list[Finding] = []
    unmeasured: list[Finding] = []
    for name in gates:
        try:
            # What a gate said before it raised is kept.
            findings.extend(_findings(GATES[name], evidence))
        except Unmeasured as lack:
            unmeasured.append(Finding.of(name, Objection(f"There is no evidence: it needs {lack}.")))
        except Exception as error:
            findings.append(Finding.of(name, Objection(f"The rule could not be applied: {error!r}.")))
    if review_id(findings) in evidence.waivers:
        findings = [_reviewed(finding) for finding in findings]
    if not gates:
        findings.append(Finding.of("default-deny", Objection("No gate allows this.")))
    # Measuring stops at a refusal that settles the matter; what it skipped is then no news.
    if not any(map(settles, findings)):
        findings += unmeasured

    unique = {(finding.id, finding.message): finding for finding in findings}
    refusing = dict.fromkeys(finding.rule for finding in unique.values() if finding.blocks)
    if refusing:
        return Decision(allowed=False, rules=tuple(refusing), findings=tuple(unique.values()))
    held = tuple(name for name in gates if applies(GATES[name], evidence))
    return Decision(allowed=True, rules=held, findings=tuple(unique.values()))


def applies(gate: Gate[Evidence], evidence: Evidence) -> bool:
    return _left_open(gate, evidence) is None


def settles(finding: Finding) -> bool:
    """Whether the finding refuses the work with no need to ask a person."""
    return finding.blocks and not finding.review


def is_doubt(finding: Finding) -> bool:
    """Whether the finding is a question about a test and its report, which a gate has left to the reviewer."""
    return finding.severity == "note" and has_trait([finding.rule], Trait.REPORTED)


def _reviewed(finding: Finding) -> Finding:
    """A review's id waives what it lists, and never a fault."""
    if finding.review and finding.blocks:
        return finding.model_copy(update={"waived": True})
    return finding


def _left_open(gate: Gate[Evidence], evidence: Evidence) -> Objection | None:
    """What is said in the place of a gate that cannot be applied to this work."""
    if gate.python_only and evidence.foreign:
        message = f"This rule is for Python only, and was not applied: {gate.python_only}."
        return Objection(message, subject="python", severity="note")
    if gate.not_on_the_app and all_on_the_app(evidence):
        return gate.not_on_the_app
    return None


def _findings(gate: Gate[Evidence], evidence: Evidence) -> Iterator[Finding]:
    left_open = _left_open(gate, evidence)
    objections = [left_open] if left_open else gate.rule(evidence)
    test_lines = {test.partition("[")[0]: shape.line for test, shape in evidence.shapes.items()}
    may_appeal = evidence.whole or not gate.binds_agents
    for objection in objections:
        finding = Finding.of(gate.name, objection)
        has_appeal = objection.review or gate.appeal != "none"
        waivable = may_appeal and has_appeal and objection.waivable and finding.severity == "error"
        review = waivable and objection.review  # what no person may allow is a fault
        waived = waivable and finding.id in evidence.waivers
        line = finding.line or test_lines.get(objection.subject)
        yield finding.model_copy(update={"line": line, "waivable": waivable, "waived": waived, "review": review})
