"""Reads written cases back for the policy, which does not take their writer's word."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import ValidationError

from ....policies.gates.cases import CaseFiles, CaseLine
from ....policies.text import explain
from ...cases.flags import flags_of
from ...cases.schema import Case

if TYPE_CHECKING:
    from ....policies.evidence import Evidence
    from ..project import Project


def case_files(project: Project, evidence: Evidence) -> CaseFiles:
    paths = [change.path for change in evidence.changes if change.path.endswith(".jsonl")]
    lines = (line for path in paths for line in examine(path, project.workspace.read(evidence.tree, path) or b""))
    return CaseFiles(tree=evidence.tree, lines=tuple(lines))


def examine(path: str, data: bytes) -> Iterator[CaseLine]:
    for number, line in enumerate(data.split(b"\n"), start=1):
        if not line.strip():
            continue
        try:
            case = Case.model_validate_json(line)
        except ValidationError as error:
            yield CaseLine(path=path, line=number, problem=explain(error))
            continue
        yield CaseLine(
            path=path,
            line=number,
            id=case.id,
            steps=sum(bool(step.action.strip()) for step in case.steps),
            traced=bool(case.requirement.strip()),
            status=case.status,
            flags=flags_of(case),
        )
