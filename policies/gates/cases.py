"""A manual case is never run, so all that can be claimed for it is its form. A person judges the rest."""

from collections.abc import Iterator

from ..facts import Fact
from ..findings import Objection
from .gate import Gate
from .work import Work, measured


class CaseLine(Fact):
    path: str
    line: int
    problem: str = ""  # why it is not a case
    id: str = ""
    steps: int = 0  # that have an action
    traced: bool = False  # it names its requirement
    status: str = ""
    flags: tuple[str, ...] = ()


class CaseFiles(Fact):
    tree: str
    lines: tuple[CaseLine, ...]


class CasesEvidence(Work):
    case_files: CaseFiles | None = None


def valid_cases(evidence: CasesEvidence) -> Iterator[Objection]:
    cases = measured(evidence.case_files, evidence, "the cases of this tree").lines
    if not cases:
        yield Objection("No case was written.", "Write one JSON object a line, in a file whose name ends in .jsonl.")
    for case in cases:
        name = case.id or f"Line {case.line}"
        if fault := _fault(case):
            says, remedy = fault
            yield Objection(f"{name} {says}.", remedy, case.path, case.line, subject=name)
        for flag in case.flags:
            yield Objection(f"{name}: {flag}", "", case.path, case.line, subject=f"{name} {flag}", severity="warning")


VALID_CASES = Gate(
    "valid-cases",
    valid_cases,
    means="Each manual case is in the schema, has a step and names its requirement, and is a draft.",
    needs="cases",
)


def _fault(case: CaseLine) -> tuple[str, str] | None:
    if case.problem:
        return f"is not a case: {case.problem}", "Keep to the schema."
    if not case.steps:
        return "has no step", "Say what the tester does."
    if not case.traced:
        return "covers no requirement", "Name it in `requirement`."
    if case.status != "draft":
        return "is not a draft", "Set `status` to draft: only a person accepts a case."
    return None
