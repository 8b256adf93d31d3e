"""Updates the tests that an announced change made obsolete, and leaves every other failure as it is."""

from collections.abc import Sequence
from itertools import islice

from ....policies.events import Noted
from ....policies.facts import Failure
from ....policies.gates.results import family
from ....policies.gates.update import Break
from ....policies.wording import counted
from ...code.source import Source
from ...code.text import EditError
from ...executor.measurements.maintenance.breaks import Inquiry, after_edit, inquiry_of
from ...executor.measurements.maintenance.kept import successors
from ...executor.measurements.statuses import Statuses
from ...handover import Handover
from ...job import GiveUp, Job, Proposal
from .expectations import renamed, updates

_MOST_CHECKS = 12
_MOST_TRIED = 8


def follow_all(job: Job) -> Proposal | GiveUp:
    """If a model comes next, it gets what is left, with the updates so far."""
    return _follow(job, last=job.model is None or not job.model.uses_tools)


def follow_some(job: Job) -> Proposal | GiveUp:
    return _follow(job, last=True)


def _follow(job: Job, *, last: bool) -> Proposal | GiveUp:
    inquiry = inquiry_of(job.project, job.target, job.issue.text)
    if not inquiry.breaks:
        told = f"None of the target's {counted(len(inquiry.now.results), 'test')} fails steadily, so none is obsolete."
        return Handover(reason=f"{told} Only committed changes count.", final=True)
    refusals = job.feedback[len(job.feedback) - job.attempt :]
    wanted = [each for each in inquiry.breaks if not each.doubt and not _is_named_in(refusals, each)]
    doubted = {each.test: each for each in inquiry.breaks if each.doubt}
    tree = job.start_tree
    done: list[Break] = []
    while wanted:  # an update that turns out to pin something unannounced is taken back
        tree = _updated(job, inquiry, wanted)
        found = after_edit(inquiry, tree, set())[0] if tree != job.start_tree else []
        done = [each for each in found if each.passes]
        doubted |= {each.test: each for each in found if each.doubt}
        inquiry.hidden |= {each.test: each.pins for each in done if each.doubt}
        if not (wrong := {each.test for each in done if each.doubt or each.passes_on_old_source}):
            break
        rest = [each for each in wanted if each.test not in wrong]
        wanted = rest if rest != wanted else []
        tree, done = job.start_tree, []
    settled = {*doubted, *(each.test for each in done)}
    left = [each for each in inquiry.breaks if each.test not in settled]
    offered = job.notes / f"offered-{tree}"
    again = offered.exists() and offered.read_text() != str(job.attempt)
    if done and not again and (last or not left):
        offered.write_text(str(job.attempt))
        job.workspace.restore(tree)
        commits = ", ".join(dict.fromkeys(each.commit for each in done if each.commit)) or "the issue"
        return Proposal(summary=f"Update {counted(len(done), 'test')} for the change in {commits}")
    obsolete = [f"{each.test} is obsolete ({each.intent}), and no rule updates it: {each.failure}." for each in left]
    regressions = [f"{b.test} is left failing, as a regression: {b.doubt}. {b.failure}." for b in doubted.values()]
    told = " ".join([*obsolete[:10], *regressions[:10]]) + f" ({len(inquiry.breaks)} fail in all.)"
    if doubted:
        told += " If a change was meant, say so with --issue."
    if last or not (left or done):
        return Handover(reason=told, final=True)
    reason = f"No rule updates {len(left)} of the obsolete tests."
    return Handover(reason=reason, findings=told, tree=None if again else tree)


def _is_named_in(refusals: Sequence[str], broken: Break) -> bool:
    return any(family(broken.test) in refusal for refusal in refusals)


def _updated(job: Job, inquiry: Inquiry, wanted: list[Break]) -> str:
    tree = job.start_tree
    for path in dict.fromkeys(each.test.partition("::")[0] for each in wanted):
        tests = [each.test for each in wanted if each.test.partition("::")[0] == path]
        try:
            tree = _with_file_updated(inquiry, tree, path, tests)
        except EditError as error:
            job.record(Noted(text=str(error)))
    return tree


def _with_file_updated(inquiry: Inquiry, tree: str, path: str, tests: list[str]) -> str:
    workspace = inquiry.project.workspace
    source = start = Source.read(workspace, tree, path)
    source.require_valid()
    for old, new in dict.fromkeys(inquiry.renamed[test] for test in tests if test in inquiry.renamed):
        source = renamed(source, old, new, [test for test in tests if inquiry.renamed.get(test) == (old, new)])
    run = inquiry.run(source.write(workspace, tree), [path])
    for test in tests:
        name = successors(inquiry.now, run).get(test, test)
        if run[name] == "failed" and test not in inquiry.renamed:
            source, run = _passing(inquiry, tree, source, run, name, _MOST_CHECKS) or (source, run)
    return tree if source == start else source.write(workspace, tree)


def _passing(
    inquiry: Inquiry, tree: str, source: Source, before: Statuses, test: str, left: int
) -> tuple[Source, Statuses] | None:
    """One check after another, as long as each edit gets the test further and harms no other."""
    failure = before.failure(test)
    if failure is None or not left:
        return None
    for edited in islice(updates(inquiry.project, source, test, failure), _MOST_TRIED):
        run = inquiry.run(edited.write(inquiry.project.workspace, tree), [source.path])
        names = successors(before, run)
        if any(run[names[other]] != "passed" for other in before.having("passed")):
            continue
        if run[names[test]] == "passed":
            return edited, run
        now = run.failure(names[test])
        if now and _got_further(source.path, failure, now):
            found = _passing(inquiry, tree, edited, run, names[test], left - 1)
            if found:
                return found
    return None


def _got_further(path: str, before: Failure, now: Failure) -> bool:
    """It fails on a later line, or on other values, as in the next round of a loop."""
    if now.kind != "timeout" and _line(path, before) < _line(path, now):
        return True
    if before.compared is None or now.compared is None:
        return False
    return {before.compared.left, before.compared.right}.isdisjoint({now.compared.left, now.compared.right})


def _line(path: str, failure: Failure) -> int:
    return next((frame.line for frame in failure.frames if frame.path == path), 0)
