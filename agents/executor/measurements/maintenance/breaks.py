"""For each test that fails on the base: since when, because of which changes, and whether those were announced."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from .....policies.evidence import Evidence
from .....policies.facts import Failure
from .....policies.gates.results import family
from .....policies.gates.update import Break, Breaks, Hunk
from ...project import Project
from ..statuses import Statuses
from ..touched import Touched
from .changes import Change, Span
from .history import history
from .intent import calls_obsolete, names_all, sentences
from .kept import successors
from .scope import test_files_of_target
from .trials import Trial, passed

_MISSING_NAME = re.compile(
    r"cannot import name '(\w+)'|has no attribute '(\w+)'|keyword argument '(\w+)'|No module named '([\w.]+)'"
)
_MOST_HUNKS = 40


@dataclass
class Inquiry:
    project: Project
    files: tuple[str, ...]
    issue: str
    spans: dict[str, Span] = field(default_factory=dict[str, Span])  # from where each test last passed
    renamed: dict[str, tuple[str, str]] = field(default_factory=dict[str, tuple[str, str]])  # by test: old, new
    # Unannounced changes that showed only once a test's earlier checks were updated. They can only add doubt.
    hidden: dict[str, tuple[Hunk, ...]] = field(default_factory=dict[str, tuple[Hunk, ...]])

    def run(self, tree: str, files: Sequence[str] = ()) -> Statuses:
        return Trial(None, tuple(files or self.files)).run(self.project, tree)

    @cached_property
    def now(self) -> Statuses:
        return self.run(self.project.workspace.base_tree)

    @cached_property
    def breaks(self) -> list[Break]:
        failing = self.now.having("failed", "error")
        unloadable = bool(self.now.run.collection_errors)
        if not failing and not unloadable:
            return []
        again = self.run(self.project.workspace.base_tree)
        failing = [test for test in failing if passed(again, test) is False]  # the rest are flaky
        self._look_back(failing)
        tests = [*failing, *(test for test in self.spans if test not in failing)]
        files = [path for path in self.files if self.now.broken_by(path)]
        for path in files:
            if not any(test.startswith(f"{path}::") for test in tests):
                tests.append(path)
        loadable = {test: test for test in tests if self.now[test] != "unloadable"}
        blamed = self.blame(self.project.workspace.base_tree, loadable, self.now)
        return [self._break(test, blamed.get(test, ())) for test in tests]

    def _look_back(self, failing: list[str]) -> None:
        """Today's tests on each earlier source, until all have been seen to pass."""
        commits = history(self.project.workspace)
        waiting = set(failing)
        tried = {self.project.workspace.base_tree}
        files = {path for path in self.files if self.now.broken_by(path)}
        for count in range(1, len(commits)):
            span = Span(self.project, commits[: count + 1], sentences("The issue", self.issue))
            if not (waiting or files):
                return
            if (tree := span.with_old_source(self.project.workspace.base_tree)) in tried:
                continue
            tried.add(tree)
            run = self.run(tree, sorted({*files, *(test.partition("::")[0] for test in waiting)}))
            loaded = {path for path in files if not run.broken_by(path)}
            waiting |= {t for t in run.having("passed", "failed", "error") if t.partition("::")[0] in loaded}
            files -= loaded
            for test in waiting.intersection(run.having("passed")):
                self.spans[test] = span
                waiting.remove(test)

    def blame(self, tree: str, tests: dict[str, str], usual: Statuses) -> dict[str, tuple[Hunk, ...]]:
        """The changes on which each result depends, found by undoing one at a time. `tests` are old ids and new."""
        found: dict[str, list[Change]] = {test: [] for test in tests if test in self.spans}
        for span in {id(self.spans[test]): self.spans[test] for test in found}.values():
            group = [test for test in found if self.spans[test] is span]
            files = sorted({test.partition("::")[0] for test in group})
            changes = span.changes if len(span.changes) <= _MOST_HUNKS else span.run_by(tree, files)
            if len(changes) > _MOST_HUNKS:
                continue
            for change in changes:
                run = self.run(span.without(change, tree), files)
                for test in group:
                    if _matters(usual, run, tests[test]):
                        found[test].append(change)
        return {test: tuple(self.spans[test].hunks(changes)) for test, changes in found.items()}

    def _break(self, test: str, hunks: tuple[Hunk, ...]) -> Break:
        failure = self.now.failure(test) or Failure(kind="crash")
        span = self.spans.get(test)
        said = span.said if span else sentences("The issue", self.issue)
        stated = calls_obsolete(said, family(test).rpartition("::")[2])
        in_source = failure.kind == "exception" and any(frame.origin == "source" for frame in failure.frames)
        crashes = failure.kind in ("timeout", "crash") or (in_source and not names_all(said, failure.type))
        if span and (missing := _MISSING_NAME.search(failure.message)) and not in_source:
            old = next(name for name in missing.groups() if name)
            for new in span.successors_of(old):
                if words := names_all(said, old.rpartition(".")[2], new.rpartition(".")[2]) or span.renames(new):
                    self.renamed[test] = old, new
                    hunks = (Hunk(path=span.path_of(new), line=1, commit=span.first, announced=words),)
                    break
        elif not span and (value := _new_value(failure)):
            stated = stated or names_all(said, value)
        summary = f"{failure.type}: {failure.message}".strip(": ").partition("\n")[0][:200]
        commit = span.first if span else ""
        return Break(test=test, failure=summary, commit=commit, hunks=hunks, stated=stated, crashes=crashes)


def _matters(usual: Statuses, run: Statuses, test: str) -> bool:
    """Undoing an import or a helper breaks the rest of a change, which says nothing about the test."""
    then = usual.failure(test)
    now = run.failure(test)
    if now is None or then is None:
        failed = now and (now.kind != "exception" or now.type not in ("NameError", "ImportError", "AttributeError"))
        return run[test] == "passed" if then else bool(failed) and run[test] == "failed" and not _is_signature(now)
    if now.kind == "exception" and (then.kind, then.type) != (now.kind, now.type):
        return False
    return _failure_key(then) != _failure_key(now)


def _is_signature(failure: Failure | None) -> bool:
    return bool(failure and failure.type == "TypeError" and "argument" in failure.message)


def _failure_key(failure: Failure) -> tuple[str, str, list[int]]:
    seen = str(failure.compared) if failure.compared else failure.message
    lines = [frame.line for frame in failure.frames if frame.origin == "tests"]
    return failure.type, re.sub(r"0x[0-9a-f]+|pytest-\d+", "", seen), lines


def _new_value(failure: Failure) -> str:
    """What the code gives now, if it is distinct enough to be recognised in prose."""
    try:
        value = ast.literal_eval(failure.compared.left) if failure.compared else None
    except (ValueError, SyntaxError):
        return ""
    return str(value) if isinstance(value, str | int | float) and len(str(value)) > 2 and value is not True else ""


_INQUIRIES = WeakKeyDictionary[object, dict[tuple[str, ...], Inquiry]]()


def inquiry_of(project: Project, target: str | None, issue: str) -> Inquiry:
    """It is of the base and its past, which no agent can change, so the strategies and the gate may share it."""
    files = test_files_of_target(project, target)
    return _INQUIRIES.setdefault(project.executor, {}).setdefault(files, Inquiry(project, files, issue))


def after_edit(inquiry: Inquiry, tree: str, edited: set[str]) -> tuple[list[Break], Statuses]:
    """An updated test may have gone on to later checks, so what it depends on is measured afresh."""
    after = inquiry.run(tree)
    names = successors(inquiry.now, after)
    tests = {each.test: names.get(each.test, each.test) for each in inquiry.breaks}
    green = {old: new for old, new in tests.items() if after[new] == "passed"}
    pins = inquiry.blame(tree, green, after)
    olds = {id(span): span for test, span in inquiry.spans.items() if test in green}
    on_old = {key: inquiry.run(span.with_old_source(tree)) for key, span in olds.items()}

    def facts() -> Iterator[Break]:
        for each in inquiry.breaks:
            test = tests[each.test]
            span = inquiry.spans.get(each.test)
            loads = "::" not in test and not after.broken_by(test)
            # One case of a function may be updated while another is left.
            shared = any(family(other) == family(each.test) for other in green)
            changes = {
                "edited": family(each.test) in edited and not shared and each.test not in inquiry.renamed,
                "passes": each.test in green or loads,
                "passes_on_old_source": bool(span and each.test in green and on_old[id(span)][test] == "passed"),
                "pins": pins.get(each.test) or inquiry.hidden.get(each.test, ()),
            }
            if (
                each.test in inquiry.renamed
                and each.test not in green
                and after.failure(test) != inquiry.now.failure(test)
            ):
                changes["hunks"] = ()  # the new name was not all that ailed it
            yield each.model_copy(update=changes)

    return list(facts()), after


def with_breaks(project: Project, evidence: Evidence) -> Evidence:
    inquiry = inquiry_of(project, evidence.target, evidence.report)
    workspace = project.workspace
    tree = evidence.tree
    breaks, after = after_edit(inquiry, tree, Touched(project, tree).edited)
    diffs = {change.path: workspace.diff(workspace.base_tree, tree, [change.path]) for change in evidence.changes}
    found = Breaks(tree=tree, breaks=tuple(breaks), diffs=diffs, canary_failed=after.believable)
    tests = tuple(test for test in after.having("passed") if inquiry.now[test] != "passed")
    runs = (project.run(tree, tests, "confirm", cold=True),) if tests else ()
    return evidence.model_copy(update={"breaks": found, "tests": tests, "runs": runs})
