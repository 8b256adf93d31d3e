"""`mutate`: plants faults in the source and counts those that the tests notice. It needs no graph and no model."""

import json
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from ...agents.executor.guest_answers import unimportable
from ...agents.executor.mutation import diff_of, model_mutants, mutants_of, source_text
from ...agents.executor.mutation.rules import readable
from ...agents.executor.mutation.run import Trial, trial_of, try_mutants
from ...agents.executor.suite_faults import require_suite
from ...agents.executor.targets import target_files
from ...policies import diffs
from ...policies.errors import BadInput, DependencyFailed
from ...policies.events import Noted
from ...policies.mutants import Fate, Mutant
from ...policies.wording import counted
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ..runs.context import Context, Listener
from ..runs.lifecycle import open_run, record_start, result_of, seal
from ..runs.results import MutateResult, Survivor
from ..runs.working_tree import copy_working_tree, is_bare
from ..settings import resolve

_MOST_NAMED = 5
_WIND_DOWN = 5  # seconds kept back from the run's own limit, so that what was found is reported


@dataclass(frozen=True, kw_only=True)
class _Case:
    tree: str
    committed: bool  # a commit was named, so the working tree has no part
    target: str
    since: str | None  # the commit against which lines must have changed
    budget: float
    listener: Listener | None


def mutate(
    repo: Path,
    *,
    target: str,
    head: str | None = None,
    diff: str | None = None,
    budget: float | None = None,
    flags: Mapping[str, object],
    listener: Listener | None = None,
    command: str = "mutate",
    client: str | None = None,
    at: Path | None = None,
) -> MutateResult:
    if budget is not None and not 0 < budget < math.inf:
        raise BadInput(f"--budget is {budget:g}.", "Give a number of seconds above 0.")
    repository = Repository(repo)
    committed = head is not None
    head = repository.resolve(head or "HEAD")
    since = repository.merge_base(repository.resolve(diff), head) if diff else None
    resolved = resolve(flags, partial(repository.read, repository.resolve()))
    if Path(target).is_absolute() and Path(target).resolve().is_relative_to(repository.path):
        target = Path(target).resolve().relative_to(repository.path).as_posix()
    with open_run(repository.path, resolved.settings, listener, at=at) as context:
        _ = context.sandbox  # raises if it cannot be used
        context.announce("copy the repo")
        workspace = context.copy_repo(head, also=[since] if since else [])
        if committed or is_bare(repository):
            tree = workspace.base_tree
        else:  # the test that one has just written is the one to be judged
            tree = copy_working_tree(repository, workspace, head, context.settings)
        inputs: dict[str, JsonValue] = {
            "tree": tree,
            "target": target,
            "diff": since,
            "budget": budget,
            "client": client,
        }
        record_start(context, command, base=head, inputs=inputs, model=resolved.settings.model)
        case = _Case(
            tree=tree, committed=committed, target=target, since=since, budget=budget or math.inf, listener=listener
        )
        result = result_of(context, MutateResult, lambda: _measure(context, case), if_spent="No mutant was tried.")
        notes = (*resolved.notes, *result.notes)
        return seal(context, result, tree=tree, seconds=context.meter.usage.seconds, notes=notes)


def _measure(context: Context, case: _Case) -> MutateResult:
    project = context.project_for(case.tree)
    tree = case.tree
    if context.environment.fault:
        require_suite(project.executor, project.codebase, tree)
    deadline = time.monotonic() + min(case.budget, context.meter.seconds_left - _WIND_DOWN)
    files = target_files(project, case.target, tree)
    unread = [path for path in files if readable(project, tree, path) is None]
    if len(unread) == len(files):
        remedy = "Mend its syntax, or install redfirst with a Python as new as the repo's."
        raise BadInput(f"{unread[0]} cannot be read as Python, so it does not import.", remedy)
    lines = _changed_lines(context.workspace, case.since, tree, files) if case.since else None
    mutants = mutants_of(project, tree, [path for path in files if lines is None or path in lines])
    notes = [*context.environment.notes, *(f"{path} cannot be read as Python, and has no mutants." for path in unread)]
    if context.model:
        try:
            mutants += model_mutants(project, context.model, tree, files, seconds=case.budget / 2, lines=lines)
        except DependencyFailed as error:
            notes.append(f"The model added no mutants. {error}")
    if lines is not None:
        mutants = [m for m in mutants if not lines.get(m.path, set()).isdisjoint(range(m.line, m.end_line + 1))]
    if not mutants:
        where = f"The lines of {case.target} that changed hold" if case.since else f"{case.target} holds"
        reason = f"{where} nothing to mutate."
        return MutateResult(outcome="measured", reason=reason, files=files, notes=tuple(notes), exit_code=0)
    paths = sorted({mutant.path for mutant in mutants})
    context.note(f"Trying {counted(len(mutants), 'mutant')} of {counted(len(paths), 'file')}.")

    def progress(done: int) -> None:
        if case.listener:
            case.listener(Noted(text=f"{done} of {len(mutants)} mutants tried."), context.meter.usage)

    seconds = deadline - time.monotonic()
    fates = try_mutants(project, tree, mutants, seconds=seconds, progress=progress, working_tree=not case.committed)
    trial = trial_of(project, tree)
    if not trial.sound_tests and (trial.broken or trial.unsound):
        require_suite(project.executor, project.codebase, tree)
    if trial.sound_tests is not None:
        trial.broken |= unimportable(project, tree, paths, trial.reports)
    found = [{**m.model_dump(include={"path", "line", "old", "new"}), **fates[m.id].model_dump()} for m in mutants]
    context.log.append(Noted(text=f"Each mutant's fate: {json.dumps(found)}"))  # too long for the listener
    texts = {path: source_text(project, tree, path) for path in paths}
    return _result(mutants, fates, texts).model_copy(update={"files": files, "notes": (*notes, *_notes(trial))})


def _changed_lines(workspace: Workspace, since: str, tree: str, files: Sequence[str]) -> dict[str, set[int]]:
    old = workspace.tree_of(since)
    changed = {change.path for change in workspace.changes(old, tree)}.intersection(files)
    return {path: set(diffs.added_lines(workspace.diff(old, tree, [path], context=0))) for path in changed}


def _result(mutants: Sequence[Mutant], fates: Mapping[str, Fate], texts: Mapping[str, str]) -> MutateResult:
    counts = Counter(fate.status for fate in fates.values())
    tried = len(mutants) - counts["untried"]
    survivors: list[Survivor] = []
    for mutant in sorted(mutants, key=lambda mutant: (mutant.path, mutant.line)):
        status = fates[mutant.id].status
        if status in ("survived", "uncovered"):
            fields = mutant.model_dump(include={"id", "path", "line", "function", "operator"})
            survivors.append(Survivor(status=status, diff=diff_of(texts[mutant.path], mutant), **fields))
    reason = f"None of {len(mutants)} mutants was tried in the time. Raise --budget, or the setting `suite_seconds`."
    if tried:
        sample = f"a random {tried} of " if counts["untried"] else ""
        reason = (
            f"The tests kill {counts['killed']} of {sample}{len(mutants)} mutants ({counts['killed'] / tried:.0%}); "
            f"{counts['survived']} survive, and no test runs {counts['uncovered']}."
        )
    return MutateResult(
        outcome="measured" if tried else "not-measured",
        reason=reason,
        mutants=len(mutants),
        killed=counts["killed"],
        survived=counts["survived"],
        uncovered=counts["uncovered"],
        untried=counts["untried"],
        score=round(counts["killed"] / tried, 4) if tried else None,
        survivors=tuple(survivors),
        exit_code=0 if tried else 1,
    )


def _notes(trial: Trial) -> list[str]:
    notes = ["No test passes, so none can kill a mutant."] if trial.sound_tests == 0 else []
    notes += [f"{path} does not load. {why[:200]}" for path, why in list(trial.broken.items())[:_MOST_NAMED]]
    notes += [f"{test} {why}, so it counts for nothing." for test, why in list(trial.unsound.items())[:_MOST_NAMED]]
    more = sum(max(len(troubles) - _MOST_NAMED, 0) for troubles in (trial.broken, trial.unsound))
    if more:
        notes.append(f"{more} more files and tests are left out for such reasons.")
    if trial.kept:
        notes.append(f"An earlier run's verdict holds for {counted(len(trial.kept), 'mutant')}.")
    return notes
