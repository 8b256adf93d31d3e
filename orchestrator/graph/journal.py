"""Makes a step of the graph safe to repeat: it finds what it found before, and pays and records nothing twice."""

import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from ...agents.llm.answers import Answers
from ...policies.errors import BadInput
from ...policies.events import ModelCalled
from ...policies.facts import Fact, SuiteRun
from ..runs.context import Context
from .state import Progress


class _SharedRuns(Fact):
    version: Literal[1] = 1
    runs: tuple[tuple[tuple[str, tuple[str, ...]], SuiteRun], ...]


@contextmanager
def sharing_runs(context: Context) -> Generator[None]:
    """Later steps reuse test runs, such as the whole suite on the base. A run that goes on should not wait again."""
    shared, name = context.project.shared_runs, "work/shared-runs"
    if not shared and context.folder.has(name):
        shared.update(context.folder.load(name, _SharedRuns).runs)
    yield
    context.folder.save(name, _SharedRuns(runs=tuple(shared.items())))


@contextmanager
def safe_to_repeat(context: Context, progress: Progress) -> Generator[None]:
    """A step is known by the number of records that the log had before it."""
    if context.log.count < progress.logged:
        cause = f"The audit log has {context.log.count} records, but the run had written {progress.logged}."
        raise BadInput(cause, "Put the whole log back, or start the run again.")
    folder = _step_folder(context.folder.work, progress.logged)
    context.meter.start_from(progress.usage.model_copy(update={"seconds": context.meter.usage.seconds}))
    with context.log.repeating(after=progress.logged) as earlier:
        calls = [event for event in earlier if isinstance(event, ModelCalled)]
        if model := context.model:
            answers = Answers(folder, context.folder.write)
            model.go_on(progress.habits, answers)
            for call in answers.earlier_calls:  # the last may have been kept, and not yet recorded
                count = context.log.count
                context.log.append(call)
                calls += [call] * (context.log.count - count)
        for call in calls:
            context.meter.add_model_call(call.input_tokens, call.output_tokens, call.dollars)
        yield
        again = context.meter.usage.test_runs - progress.usage.test_runs
        for _ in range(sum(event.kind == "test-run" for event in earlier) - again):  # those that were shared
            context.meter.add_test_run()


def _step_folder(work: Path, step: int) -> Path:
    """It starts with a copy of the strategies' notes, which a repeat gets back."""
    notes, steps = work / "notes", work / "steps"
    folder = steps / str(step)
    draft = steps / "draft"
    if folder.exists():
        shutil.rmtree(notes, ignore_errors=True)
        shutil.copytree(folder / "notes", notes)
        return folder
    shutil.rmtree(steps, ignore_errors=True)
    notes.mkdir(exist_ok=True)
    shutil.copytree(notes, draft / "notes")
    return draft.replace(folder)
