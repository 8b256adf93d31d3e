"""Reviews with no model: a test must be grounded in the report, and a fix must not be plainly special-cased."""

import ast
from collections import Counter
from collections.abc import Iterator

from ...policies.facts import CaseResult
from ..code.codebase import Codebase, parse
from ..code.syntax import Function
from ..job import Review, Submission
from ..test_writer.classes import as_function
from ..test_writer.one_prompt.drafts import Draft
from ..test_writer.one_prompt.grounds import objection_to_code, objection_to_failure
from ..test_writer.one_prompt.stated import Stated
from ..test_writer.reproduce.syntax import IMPORTS


def review(submission: Submission) -> Review:
    return _review_tests(submission) if submission.job.phase.agent == "test-writer" else _review_fix(submission)


def _review_tests(submission: Submission) -> Review:
    job = submission.job
    stated = Stated(job.issue)
    if not submission.proposal.tests:
        return Review(approved=False, reason="No test is named.")
    for test in submission.proposal.tests:
        source = _text(submission, submission.tree, test.partition("::")[0])
        if reason := objection(source, test, submission.run.result(test), stated, job.codebase):
            return Review(approved=False, reason=reason)
    return Review(approved=True, reason="The inputs, the failure and what is expected are all the report's own.")


def objection(source: str, test: str, result: CaseResult | None, stated: Stated, codebase: Codebase) -> str | None:
    """Why the test, in a file with this source, is not the report's; None if it is."""
    path, _, name = test.partition("::")
    module = parse(source) or ast.Module([], [])
    holder, _, name = name.rpartition("::")
    for index, node in enumerate(module.body):
        if isinstance(node, ast.ClassDef) and node.name == holder and len(node.body) == 1:
            module.body[index] = as_function(node.body[0]) if isinstance(node.body[0], ast.FunctionDef) else node
    function = next((n for n in module.body if isinstance(n, Function) and n.name == name), None)
    if function is None or function.decorator_list:
        return "Write the test as one plain function."
    shared = [node for node in module.body if not (isinstance(node, Function) and node.name.startswith("test"))]
    body = [node for node in (*shared, *function.body) if not isinstance(node, IMPORTS) and not _is_docstring(node)]
    if not body:
        return "The test is empty."
    draft = Draft(tuple(body))
    if reason := objection_to_code(draft, stated, codebase):
        return reason
    if result is None or result.status != "failed" or result.failure is None:
        return "The test does not fail, so it does not show the bug."
    if reason := objection_to_failure(draft, result.failure, stated):
        return reason
    lines = [frame.line for frame in result.failure.frames if frame.path == path and frame.function == name]
    if lines and lines[0] < body[-1].lineno:
        return "The test fails before its last statement. End it at the statement that fails."
    return None


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _review_fix(submission: Submission) -> Review:
    job = submission.job
    literals: set[str] = set()
    for path in job.frozen_files:  # the old tests of a file are not the ones that a fix could be fitted to
        before = _literals_in(submission, job.workspace.base_tree, path)
        literals.update(_literals_in(submission, submission.tree, path) - before)
    for change in job.workspace.changes(job.start_tree, submission.tree):
        old, new = (parse(_text(submission, tree, change.path)) for tree in (job.start_tree, submission.tree))
        if new and change.path.endswith(".py"):
            known = set(_distinctive_literals(old)) if old else set[str]()
            if special := sorted((set(_compared(new)) & literals) - known):
                reason = f"{change.path} now compares with {special[0][:80]}, a value from the test."
                return Review(approved=False, reason=f"{reason} Fix the cause, so that other inputs work too.")
    return Review(
        approved=True,
        reason="No new code compares with the test's own values. Nothing else was reviewed: read the fix yourself.",
    )


def _literals_in(submission: Submission, tree: str, path: str) -> Counter[str]:
    module = parse(_text(submission, tree, path))
    return Counter(_distinctive_literals(module) if module else ())


def _compared(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]) | ast.MatchValue():
                yield from _distinctive_literals(node)
            case ast.Call(func=ast.Attribute(attr="startswith" | "endswith" | "replace"), args=[first, *_]):
                yield from _distinctive_literals(first)
            case ast.Dict():
                for key in node.keys:
                    if key:
                        yield from _distinctive_literals(key)
            case _:
                pass


def _distinctive_literals(tree: ast.AST) -> Iterator[str]:
    """Literals, except those such as 0 and "" that an honest fix of an edge case compares with."""
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=str(text)) if len(text) > 2:
                yield repr(text)
            case ast.Constant(value=int(number) | float(number)) if number > 2:
                yield repr(number)
            case _:
                pass


def _text(submission: Submission, tree: str, path: str) -> str:
    return (submission.job.workspace.read(tree, path) or b"").decode("utf-8-sig", errors="replace")
