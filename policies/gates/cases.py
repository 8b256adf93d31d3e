"""A manual case is never run, so all that can be claimed for it is its form. A person judges the rest."""

from collections.abc import Iterator

from ..cases import CaseLine
from ..evidence import Evidence, measured
from ..findings import Objection


def valid_cases(evidence: Evidence) -> Iterator[Objection]:
    lines = measured(evidence.case_files, evidence, "the cases of this tree").lines
    if not lines:
        yield Objection("No case was written.", "Write one JSON object a line, in a file whose name ends in .jsonl.")
    for each in lines:
        name = each.id or f"Line {each.line}"
        if fault := _fault(each):
            yield Objection(f"{name} {fault[0]}.", fault[1], each.path, each.line, name)
        for flag in each.flags:
            yield Objection(f"{name}: {flag}", "", each.path, each.line, f"{name} {flag}", severity="warning")


def _fault(each: CaseLine) -> tuple[str, str] | None:
    if each.problem:
        return f"is not a case: {each.problem}", "Keep to the schema."
    if not each.steps:
        return "has no step", "Say what the tester does."
    if not each.traced:
        return "covers no requirement", "Name it in `requirement`."
    if each.status != "draft":
        return "is not a draft", "Set `status` to draft: only a person accepts a case."
    return None
