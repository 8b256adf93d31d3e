"""Turns what a search found into a file of tests, and proposes those that are red when run as the user will."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from ....policies.events import Noted
from ....policies.facts import Fact
from ....sandbox import GUEST
from ...handover import Handover
from ...job import GiveUp, Job, Proposal
from ..app.render import numbered

_NOTES = "findings.json"
_MOST_LISTED = 6
_DOCUMENT = ("document", "operations", "schemas", "contract")
# For each import: what it gives, and which modules must be delivered for it.
_HELPERS = {
    ".checks.calls": (("Caller",), ("api/checks/__init__", "api/checks/calls")),
    ".checks.contract": (("Contract",), tuple(f"api/checks/{name}" for name in _DOCUMENT)),
    ".checks.markers": (
        ("UPWARD", "Outside", "differ", "handlers", "linked_ids", "outline", "shows"),
        ("security/markers",),
    ),
    ".harness": (("AppFailed", "NoAnswer"), ()),
}


class Finding(Fact):
    kind: str
    title: str
    name: str
    source: str  # of one test function
    imports: tuple[str, ...] = ()  # lines


class Findings(Fact):
    version: Literal[1] = 1
    path: str
    heading: str
    findings: tuple[Finding, ...]
    tried: str  # a sentence or two, in numbers


def propose(job: Job, found: Findings) -> Proposal | GiveUp:
    findings = _distinctly_named(found.findings)
    if findings and not job.attempt:
        tree = job.workspace.overwrite(job.given_tree, files_of(found, findings))
        seconds = None if job.app is None else 2 * job.app.ready_seconds
        run = job.executor.run_tests(tree, [found.path], purpose="confirm the findings", test_seconds=seconds)
        failed = [result for result in run.results if result.failure and result.failure.kind == "assertion"]
        red = {result.id.rpartition("::")[2] for result in failed}
        not_red = [finding.title for finding in findings if finding.name not in red]
        note(job, "Not claimed, since its test was not red", not_red)
        if not_red:
            doubt = f" {len(not_red)} more seemed to be faults, but their tests were not red under pytest; see the log."
            found = found.model_copy(update={"tried": found.tried + doubt})
        findings = [finding for finding in findings if finding.name in red]
    if not findings:
        job.workspace.restore(job.start_tree)
        # A model that cannot call tools cannot look at the app, so whatever it wrote would be a guess.
        guessing = job.model is not None and not job.model.uses_tools
        return Handover(reason=f"No fault was shown. {found.tried}", findings=found.tried, final=guessing)
    job.notes.mkdir(parents=True, exist_ok=True)
    kept = found.model_copy(update={"findings": tuple(findings)})
    (job.notes / _NOTES).write_text(kept.model_dump_json(), encoding="utf-8")
    job.workspace.restore(job.workspace.overwrite(job.given_tree, files_of(found, findings)))
    crashes = all(finding.kind in ("crash", "silence") for finding in findings)
    return Proposal(
        summary=" ".join([*(finding.title for finding in findings), found.tried]),
        tests=tuple(f"{found.path}::{finding.name}" for finding in findings),
        oracle="no-crash" if crashes else "expected-value",
    )


def again(job: Job) -> Proposal | GiveUp:
    """The last proposal, without the tests that the objection to it names."""
    if (job.notes / _NOTES).exists():
        found = Findings.model_validate_json((job.notes / _NOTES).read_bytes())
        named = set(re.findall(r"\btest_\w+", " ".join(job.feedback[-1:])))
        kept = tuple(finding for finding in found.findings if finding.name not in named)
        if 0 < len(kept) < len(found.findings):
            return propose(job, found.model_copy(update={"findings": kept}))
    return GiveUp(reason=f"What was found was not accepted. {' '.join(job.feedback[-1:])[:600]}")


def note(job: Job, what: str, things: Sequence[str], most: int = _MOST_LISTED) -> None:
    if not things:
        return
    listed = "; ".join(thing.rstrip(".") for thing in things[:most])
    if len(things) > most:
        listed += f"; and {len(things) - most} more"
    job.record(Noted(text=f"{what}: {listed}."))


def _distinctly_named(findings: Iterable[Finding]) -> list[Finding]:
    named: dict[str, Finding] = {}
    for finding in findings:
        name = numbered(finding.name, named)
        source = finding.source.replace(finding.name, name, 1)
        named[name] = finding.model_copy(update={"name": name, "source": source})
    return list(named.values())


def files_of(found: Findings, findings: Sequence[Finding]) -> dict[str, bytes]:
    code = "\n\n".join(finding.source for finding in findings)
    folder = found.path.rpartition("/")[0]
    imports = sorted({line for finding in findings for line in finding.imports})
    standard = [line for line in imports if line.startswith(("import ", "from unittest "))]
    own = [line for line in imports if line not in standard]
    files: dict[str, bytes] = {}
    if not imports:  # a library's tests bring their own imports, and need no helpers
        for module, (names, sources) in _HELPERS.items():
            used = [name for name in names if _uses(code, name)]
            if not used:
                continue
            own.append(f"from {module} import {', '.join(used)}")
            for source in sources:
                stem = source.rpartition("/")[2]
                files[f"{folder}/checks/{stem}.py"] = (GUEST / f"{source}.py").read_bytes()
    sections = [f'"""{found.heading}"""', "\n".join(standard), "\n".join(own)]
    head = "\n\n".join(section for section in sections if section)
    files[found.path] = f"{head}\n\n\n{code}".encode()
    return files


def _uses(code: str, name: str) -> bool:
    """Whether the code calls the helper, catches it or adds to it."""
    return re.search(rf"(?<![.\w]){name}(\(|, No|\):| \+)", code) is not None
