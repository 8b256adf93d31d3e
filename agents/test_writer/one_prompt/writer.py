"""Asks for a test, and keeps only the part of the answer that is red for the reported reason."""

import ast
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ....policies.gates.gate import Trait
from ....policies.gates.registry import has_trait
from ...job import GiveUp, Job, Proposal
from ...llm import short_prompts
from ...llm.code_blocks import code_in
from ...llm.questions import asks, note_answer, temperature
from ...reviewer.rules import objection
from ..classes import as_class, spelled
from .drafts import Draft, drafts
from .grounds import objection_to_code
from .hangs import speaks_of_a_hang
from .imports import imports_for
from .stated import Stated

_ANSWER_TOKENS = 400
_MAX_TRIED = 6


def write_tests(job: Job) -> Proposal | GiveUp:
    if job.model is None:
        return GiveUp(reason="No model is set; name one with --model.")
    if job.codebase.language != "python":
        return GiveUp(reason=f"{job.model.name} does not call tools, and without them only Python tests are written.")
    if not has_trait(job.phase.gates, Trait.REPORTED):
        return GiveUp(reason=f"{job.model.name} does not call tools, which it would need to do this by itself.")
    job.workspace.restore(job.start_tree)
    stated = Stated(job.issue)
    if not (stated.wanted_values or stated.wanted_errors or stated.seen_errors or speaks_of_a_hang(stated.text)):
        return GiveUp(
            reason="The report gives no expected value and no exception, so a small model's test could not be checked. "
            "Add one to the report, or use a model that can call tools."
        )
    reason = job.feedback[-1] if job.feedback else ""
    for ask in asks(job):
        messages = short_prompts.for_test(job.issue, next(iter(job.codebase.packages), ""), _api(job), reason)
        answer = job.model.ask("test-writer", messages, max_tokens=_ANSWER_TOKENS, temperature=temperature(ask))
        note_answer(job, ask)
        outcome = _try(job, stated, code_in(answer.text))
        if isinstance(outcome, Proposal):
            return outcome
        reason = outcome
    return GiveUp(reason=f"{job.model.name} wrote no test that the report bears out. The last objection: {reason}")


def _api(job: Job) -> list[str]:
    """How to import and call the likeliest code."""
    codebase = job.codebase
    lines: list[str] = []
    for location in job.plan.locations[:2]:
        if location.path not in codebase.files:
            continue
        for symbol in codebase.symbols(location.path):
            if symbol.qualname == location.symbol:
                signature = re.search(r"def (\w+\(.*?\))(?: ->.*?)?:", codebase.source_of(symbol), re.DOTALL)
                lines.append(codebase.import_for(symbol.qualname.partition(".")[0]) or "")
                if signature and symbol.kind != "class":
                    lines.append(symbol.qualname.removesuffix(symbol.name) + " ".join(signature[1].split())[:160])
    return list(dict.fromkeys(filter(None, lines)))


def _try(job: Job, stated: Stated, code: Sequence[ast.stmt]) -> Proposal | str:
    """Leave the best draft in the workspace, or say what is wrong with the first."""
    judged = [(draft, objection_to_code(draft, stated, job.codebase)) for draft in drafts(code)]
    reasons = [reason for _, reason in judged if reason]
    path = job.codebase.new_test_path(job.issue.title, job.plan.nearest_tests)
    name = "test_" + re.sub(r"^test_|_test$", "", PurePosixPath(path).stem)
    for draft in [draft for draft, reason in judged if not reason][:_MAX_TRIED]:
        imports = imports_for(draft.body, job.codebase, [step.node for step in stated.steps], code)
        source, within = _file(draft, name, imports, job.codebase.base_class)
        test = f"{path}::{within}"
        tree = job.workspace.overwrite(job.start_tree, {path: source.encode()})
        result = job.executor.run_tests(tree, [test], purpose="try a draft of the model's test").result(test)
        if reason := objection(source, test, result, stated, job.codebase):
            reasons.insert(0, reason if result else "The test cannot be imported. Use only names that exist.")
            continue
        job.workspace.restore(tree)
        hangs = result and result.failure and result.failure.kind == "timeout"
        summary = "A model-written test, cut down to what the report states."
        return Proposal(summary=summary, tests=(test,), oracle="terminates" if hangs else draft.oracle)
    return reasons[0] if reasons else "Answer with one test function in a code block."


def _file(draft: Draft, name: str, imports: Sequence[str], base_class: str) -> tuple[str, str]:
    """The file's text, and the test's id within it."""
    function = ast.parse(f"def {name}(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = list(draft.body)
    test: ast.stmt = ast.fix_missing_locations(function)
    within = name
    if base_class:
        base_import, base = spelled(base_class)
        test = as_class(function, base)
        within = f"{test.name}::{name}"
        if "pytest" not in ast.unparse(test):
            imports = [line for line in imports if line != "import pytest"]
        imports = [base_import, *imports]
    code = ast.unparse(test).replace(":\n\n", ":\n", 1)
    return "\n\n\n".join(part for part in ("\n".join(imports), code) if part) + "\n", within
