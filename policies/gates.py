"""The registry of gates, and the one function that judges work by them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from .evidence import Evidence, Unmeasured
from .findings import Decision, Finding, Objection
from .rules import contracts, edits, green, red

Measurement = Literal["diff", "run", "repeats", "suite-changes", "regressions", "api"]


@dataclass(frozen=True)
class Gate:
    rule: Callable[[Evidence], Iterable[Objection]]
    needs: Measurement
    means: str


# In the order that they are judged: the cheapest first, so that a refusal saves the dearer runs.
GATES: dict[str, Gate] = {
    "allowed-edits": Gate(edits.allowed_edits, "diff", "Only paths in the phase's `may_edit` changed."),
    "frozen-intact": Gate(edits.frozen_intact, "diff", "No frozen file changed."),
    "fails-as-reported": Gate(red.fails_as_reported, "run", "A new test fails on the reported symptom."),
    "fails-for-missing-feature": Gate(
        red.fails_for_missing_feature, "run", "A new test calls the feature, checks it, and fails for its absence."
    ),
    "passes": Gate(green.passes, "repeats", "The tests pass, every time."),
    "stable": Gate(red.stable, "repeats", "The tests end the same way three times."),
    "tests-kept": Gate(contracts.tests_kept, "suite-changes", "Existing tests keep all that they check."),
    "api-intact": Gate(contracts.api_intact, "api", "Calls to the public API keep working."),
    "no-regressions": Gate(green.no_regressions, "regressions", "What passed on the base still passes."),
}
CORE = ("allowed-edits", "frozen-intact")
RED = ("fails-as-reported", "fails-for-missing-feature")


def gates_for(named: Sequence[str], *, after_red: bool) -> tuple[str, ...]:
    """A phase's gates, with those that it cannot leave out. An unknown name stays, to be refused."""
    wanted = {*CORE, *named}
    if wanted & set(RED):
        wanted.add("stable")
    elif after_red:
        wanted.add("passes")
    return (*sorted(wanted - set(GATES)), *(name for name in GATES if name in wanted))


def judge(gates: Sequence[str], evidence: Evidence) -> Decision:
    """Allow only if every gate holds. A gate that is unknown, lacks its evidence or raises does not hold."""
    findings: list[Finding] = []
    unmeasured: list[Finding] = []
    for name in gates:
        try:
            findings += [Finding.of(name, objection) for objection in GATES[name].rule(evidence)]
        except Unmeasured as lack:
            unmeasured.append(Finding.of(name, Objection(f"There is no evidence: it needs {lack}.")))
        except Exception as error:
            findings.append(Finding.of(name, Objection(f"The rule could not be applied: {error!r}.")))
    if not gates:
        findings.append(Finding.of("default-deny", Objection("No gate allows this.")))
    # Measuring stops at the first refusal; what it skipped is then no news.
    if not any(finding.blocks for finding in findings):
        findings += unmeasured
    unique = tuple({(finding.id, finding.message): finding for finding in findings}.values())
    refusing = tuple(dict.fromkeys(finding.rule for finding in unique if finding.blocks))
    return Decision(allowed=not refusing, rules=refusing or tuple(gates), findings=unique)
