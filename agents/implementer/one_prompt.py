"""Asks for one corrected function, and puts it where the old one was."""

from collections.abc import Sequence

from ...policies.facts import CaseResult
from ...policies.paths import allowed
from ..code.codebase import Symbol
from ..code.source import Source
from ..code.syntax import Function
from ..job import GiveUp, Job, Proposal
from ..llm import short_prompts
from ..llm.questions import asks, note_answer, temperature
from .rewrite import function_at, rewritten, shown
from .suspects import likeliest_first

_MAX_FUNCTION_CHARS = 4000
_SUSPECTS = 2


def implement(job: Job) -> Proposal | GiveUp:
    if job.model is None:
        return GiveUp(reason="No model is set; name one with --model.")
    if job.codebase.language != "python":
        return GiveUp(reason=f"{job.model.name} does not call tools, and without them only Python is fixed.")
    job.workspace.restore(job.start_tree)
    run = job.executor.run_tests(job.start_tree, job.frozen_tests, purpose="find the code to fix", trace=True)
    failing = [result for result in run.results if result.failure]
    suspects = _suspects(job, failing)[:_SUSPECTS]
    if not suspects:
        return GiveUp(reason="The test leads to no function that may be edited and that a small model can rewrite.")
    reason = job.feedback[-1] if job.feedback else ""
    for ask in asks(job):
        symbol, source, old = suspects[ask % len(suspects)]
        messages = short_prompts.conversation(short_prompts.IMPLEMENTER, _question(job, failing, shown(old), reason))
        room = len(shown(old)) // 2 + 300
        answer = job.model.ask("implementer", messages, max_tokens=room, temperature=temperature(ask))
        note_answer(job, ask)
        cut = answer.response_metadata.get("finish_reason") == "length"
        is_partial = cut and answer.text.count("```") < 2
        changed = None if is_partial else rewritten(source, symbol.qualname, answer.text)
        if changed is None:
            reason = f"Change {symbol.name}, and answer with all of it."
            continue
        (job.workspace.root / symbol.path).write_bytes(changed.to_bytes())
        tried = job.executor.run_tests(job.workspace.snapshot(), job.frozen_tests, purpose="try the model's fix")
        if tried.results and all(result.status == "passed" for result in tried.results):
            return Proposal(summary=f"A model-written change to {symbol.qualname} in {symbol.path}.")
        job.workspace.restore(job.start_tree)
        reason = f"Your last change did not work: {_failure(tried.results)}"
    return GiveUp(reason=f"{job.model.name} wrote no fix that holds. The last objection: {reason}")


def _suspects(job: Job, failing: Sequence[CaseResult]) -> list[tuple[Symbol, Source, Function]]:
    found: list[tuple[Symbol, Source, Function]] = []
    for path, name in likeliest_first(job, failing):
        editable = allowed(path, job.workspace.classes.of(path), job.phase.may_edit) and path not in job.frozen_files
        if editable and path in job.codebase.files and len(found) < _SUSPECTS:
            source = Source.read(job.workspace, job.start_tree, path)
            symbol = next((symbol for symbol in job.codebase.symbols(path) if symbol.qualname == name), None)
            function = function_at(source, name)
            if symbol and function and len(shown(function)) <= _MAX_FUNCTION_CHARS:
                found.append((symbol, source, function))
    return found


def _question(job: Job, failing: Sequence[CaseResult], function: str, objection: str) -> str:
    paths = dict.fromkeys(test.partition("::")[0] for test in job.frozen_tests)
    tests = "\n".join((job.workspace.read(job.start_tree, path) or b"").decode(errors="replace") for path in paths)
    parts = [
        f"Bug: {job.issue.title[:200]}",
        f"The test:\n{short_prompts.fenced(tests.strip()[-1500:])}",
        f"It fails with: {_failure(failing)}",
        f"The function:\n{short_prompts.fenced(function)}",
        objection[:300],
        "Write the corrected function.",
    ]
    return "\n".join(part for part in parts if part)


def _failure(results: Sequence[CaseResult]) -> str:
    failure = next((result.failure for result in results if result.failure), None)
    return f"{failure.type}: {failure.message}".strip(": ")[:300] if failure else "the test does not run."
