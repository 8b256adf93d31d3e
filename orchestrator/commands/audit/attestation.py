"""A verified log as an in-toto Statement."""

from pathlib import Path
from typing import Any

from ....policies.audit.answers import Approval
from ....policies.audit.outline import Outline
from ....policies.audit.reader import event_of, records, records_at
from ....policies.audit.trailers import OBJECT_ID
from ....policies.errors import BadInput
from ....policies.events import Decided
from .verify import vouch_for

PREDICATE_TYPE = "urn:redfirst:audit:v1"


def statement(log: Path, repo: Path | None = None) -> dict[str, Any]:
    """It holds no issue text, prompt or test output, so it can be published where the log cannot."""
    found, outline = vouch_for(log, repo)
    started = outline.started
    seal = outline.seal
    subjects = _subjects(log, outline)
    if started is None or seal is None or not subjects:
        raise BadInput(
            "The run judged no tree, so there is nothing to attest.", "Export a run that reached a decision."
        )
    predicate = {
        "run": started.model_dump(include={"run_id", "command", "redfirst", "base", "sandbox", "model"}),
        "head": started.inputs.get("head"),
        "started": outline.began,
        "ended": outline.ended,
        "skill": outline.skill.model_dump(include={"name", "origin", "hash"}) if outline.skill else None,
        "outcome": seal.outcome,
        "finished": found.finished,
        "decisions": _decisions(log),
        "approvals": [Approval.of(answer).model_dump(mode="json") for answer in outline.answers],
        "usage": seal.usage.model_dump(),
        "log": {"records": found.records, "head": found.head, "checked_commits": list(found.commits)},
    }
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subjects,
        "predicateType": PREDICATE_TYPE,
        "predicate": predicate,
    }


def _subjects(log: Path, outline: Outline) -> list[dict[str, Any]]:
    if outline.deliveries:  # the last one replaces those of a pause
        last = outline.deliveries[-1]
        subjects: list[dict[str, Any]] = []
        for behind, commit in enumerate(reversed(last.commits)):
            name = f"{last.branch}~{behind}" if behind else last.branch
            subjects.append({"name": name, "digest": {"gitCommit": commit}})
        return subjects
    judged = (event_of(log, record) for record in records_at(log, {outline.last_judged or 0}).values())
    trees = (event.tree for event in judged if isinstance(event, Decided) and OBJECT_ID.fullmatch(event.tree))
    return [{"name": "judged tree", "digest": {"gitTree": tree}} for tree in trees]


def _decisions(log: Path) -> list[dict[str, Any]]:
    decisions: list[dict[str, Any]] = []
    for record in records(log):
        if record.kind != "decision":
            continue
        event = event_of(log, record)
        if isinstance(event, Decided):
            fields = event.model_dump(mode="json", include={"phase", "agent", "tree", "allowed", "gates", "rules"})
            keys = {"id", "rule", "severity", "waived", "review"}
            findings = [finding.model_dump(include=keys) for finding in event.findings]
            decisions.append({"record": record.seq, "hash": record.hash, **fields, "findings": findings})
    return decisions
