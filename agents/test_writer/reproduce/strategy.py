"""The `from-report` strategy: read, run, tie, write, and run again."""

import ast
from collections.abc import Iterator
from functools import partial

from ....policies.facts import CaseResult, Fact, SuiteRun
from ....policies.gates.gate import Trait
from ....policies.gates.registry import has_trait
from ...code.codebase import Codebase
from ...job import GiveUp, Job, Proposal
from ..classes import UNITTEST
from ..placement import try_in_place
from . import crashes, wrong_values
from .expectations import holds
from .findings import Finding
from .guesses import guessed_steps
from .layout import slug
from .naming import name_of
from .probe import probe
from .reasons import LEFT_OUT, NO_CODE, why_not
from .render import render
from .report import read_report
from .slices import spans_a_gap
from .steps import Report
from .syntax import DEFINITIONS
from .ties import Ties, tie

_MAX_FINDINGS = 3


class Candidate(Fact):
    path: str
    code: str
    proposal: Proposal
    fails_with: str
    gives: str = ""  # the wrong value, where it is short enough for a failure to quote it whole
    finding: int


class Queue(Fact):
    """The candidates that have not been offered yet."""

    candidates: tuple[Candidate, ...] = ()
    reason: str


def from_report(job: Job) -> Proposal | GiveUp:
    """Offer the next best test that the report's own examples give."""
    if (language := job.codebase.language) != "python":
        return GiveUp(
            reason=f"Only Python examples become tests without a model, and this repo is {language}. Name a model "
            "that can call tools with --model, or write the test yourself and use `redfirst check`."
        )
    workspace, saved = job.workspace, job.notes / "candidates.json"
    workspace.restore(job.start_tree)
    queue = Queue.model_validate_json(saved.read_bytes()) if job.attempt and saved.exists() else _queue_from_report(job)
    rest: list[Candidate] = list(queue.candidates)
    answer: Proposal | GiveUp = GiveUp(reason=queue.reason)
    while rest and isinstance(answer, GiveUp):
        candidate = rest.pop(0)
        tree, run = try_in_place(job, candidate.path, candidate.code, candidate.proposal.tests, "try the mined test")
        if red := _red_tests(job, candidate, run):
            workspace.restore(tree)
            rest = [other for other in rest if other.finding != candidate.finding]
            answer = candidate.proposal.model_copy(update={"tests": red})
    reason = queue.reason if isinstance(answer, GiveUp) else "The report's examples give no other test."
    job.notes.mkdir(parents=True, exist_ok=True)
    saved.write_text(Queue(candidates=tuple(rest), reason=reason).model_dump_json(), encoding="utf-8")
    return answer


def _queue_from_report(job: Job) -> Queue:
    feature = has_trait(job.phase.gates, Trait.NEW_FEATURE)
    try:
        is_quoted = partial(is_source, codebase=job.codebase)
        report = read_report(job.issue.title, job.issue.text, is_quoted)
    except RecursionError:
        return Queue(reason="The report's code is nested too deeply to read. Give a smaller example.")
    ties = _tried(job, report) if report.steps else None
    if not (ties and any(ties.trial.outcomes[index].entered for index in ties.examples)) and not feature:
        guesses = guessed_steps(report, job.codebase)
        report.steps += guesses
        ties = _tried(job, report) if guesses else ties
    if ties is None:
        if report.left_out:
            return Queue(reason=f"`{report.left_out[0][:80]}` reaches outside the test, so it was not run. {NO_CODE}")
        return Queue(reason=NO_CODE)
    found = findings_in(ties, feature=feature)
    if not found and _may_pass(job):
        found = wrong_values.met_values(ties)
    complete = [one for one in found if one.oracle == "no-crash" or not spans_a_gap(ties.trial, one.steps)]
    findings = complete[:_MAX_FINDINGS]
    if not findings:
        return Queue(reason=LEFT_OUT if found else why_not(ties))
    reason = f"{findings[0].summary} But a test made of the same statements does not fail in that way."
    if findings[0].ready_made:
        reason = "The report's own test passes, or fails in a way that the report does not describe."
    return Queue(candidates=tuple(_candidates(job, ties, findings)), reason=reason)


def _tried(job: Job, report: Report) -> Ties:
    return tie(probe(job.codebase, job.executor, job.start_tree, report))


def _may_pass(job: Job) -> bool:
    return has_trait(job.phase.gates, Trait.MAY_PASS)


def findings_in(ties: Ties, *, feature: bool) -> list[Finding]:
    """The best first. The weak oracle is used only when there is no better one."""
    found = crashes.hangs(ties)
    if not found and feature:
        found = crashes.missing_features(ties)
    if found:
        return found
    values = wrong_values.failed_checks(ties) or wrong_values.expected_values(ties)
    # Beside a wrong value, an error that the project raises on purpose is more likely there for contrast.
    errors = [ties.trial.outcomes[index].error for index in ties.crashes]
    deliberate = any(error and error.deliberate for error in errors)
    found = values if values and deliberate else values + crashes.crashes(ties)
    found = (found or crashes.missing_errors(ties) or crashes.noisy(ties)) + wrong_values.own_tests(ties)
    if found or feature:
        return found
    return wrong_values.differences(ties)


def _candidates(job: Job, ties: Ties, findings: list[Finding]) -> Iterator[Candidate]:
    codebase = job.codebase
    short_name = slug(" ".join(slug(job.issue.title).split("_")[:6]))
    path = codebase.new_test_path(short_name, job.plan.nearest_tests)
    style = codebase.test_style(job.plan.nearest_tests)
    # With a database, a shorter test can fail just as reported and still lack the rows that any fix needs.
    cuts = (True,) if codebase.base_class not in ("", UNITTEST) else (False, True)
    for number, finding in enumerate(findings):
        write = partial(
            render, ties.trial, finding, name_of(finding, ties.trial), style, base_class=codebase.base_class
        )
        try:
            written = dict.fromkeys(write(generous=more) for more in cuts)
        except SyntaxError:  # statements that run one by one may not make one function
            continue
        for code, test in written:
            proposal = Proposal(
                summary=finding.summary, tests=(f"{path}::{test}" if test else path,), oracle=finding.oracle
            )
            yield Candidate(
                path=path,
                code=code,
                proposal=proposal,
                fails_with=finding.fails_with,
                gives=_wrong_value(ties, finding),
                finding=number,
            )


def _wrong_value(ties: Ties, finding: Finding) -> str:
    if finding.oracle != "expected-value" or finding.fails_with:
        return ""
    unmet = [check for check in finding.checks if not holds(check, ties.trial.outcomes[check.step], ties.trial)]
    first = min(unmet, key=lambda check: check.step, default=None)
    if first is None or (first.view, first.relation) != ("value", "equals"):
        return ""
    value = ties.trial.outcomes[first.step].value
    compares = isinstance(ties.trial.report.steps[first.step].subject, ast.Compare)
    plain = value and value.type in ("int", "float", "bool", "NoneType", "str") and len(value.repr or "") <= 20
    return (value.repr or "") if value and plain and not compares else ""


def _fails_on(result: CaseResult, value: str) -> bool:
    """A test that lacks a statement which mattered is red too, but on another value, and no fix makes it green."""
    message = result.failure.message if result.failure else ""
    return not value or value in message or not any(sign in message for sign in (" == ", " != ", " is "))


def _red_tests(job: Job, candidate: Candidate, run: SuiteRun) -> tuple[str, ...]:
    failed = [result for result in run.results if result.status != "passed"]
    reported = job.issue.text if "::" not in candidate.proposal.tests[0] else ""
    if _may_pass(job) and run.results and not failed:
        return tuple(result.id for result in run.results)
    fit = all(_is_red(result, candidate.fails_with, reported) for result in failed)
    fit = fit and all(_fails_on(result, candidate.gives) for result in failed)
    return tuple(result.id for result in failed) if fit else ()


def _is_red(result: CaseResult, fails_with: str, report: str) -> bool:
    """A test of the reporter's own may also die of an exception that the report names."""
    if result.status != "failed" or result.failure is None:
        return False
    if fails_with:
        return result.failure.kind == "exception" and fails_with in ("*", result.failure.type)
    named = result.failure.kind == "exception" and f"{result.failure.type}:" in report
    return named or result.failure.kind in ("assertion", "did-not-raise")


def is_source(node: ast.stmt, codebase: Codebase) -> bool:
    """A definition of one of the project's own names is a quotation or a proposed fix, and would hide the real one."""
    if not isinstance(node, DEFINITIONS):
        return False
    lines = {line.strip().replace("'", '"') for line in ast.unparse(node).split("\n")} - {"", "pass"}
    for symbol in codebase.find(node.name)[:5]:
        theirs = {line.strip().replace("'", '"') for line in codebase.source_of(symbol).split("\n")}
        if 2 * len(lines & theirs) >= len(lines):
            return True
    return False
