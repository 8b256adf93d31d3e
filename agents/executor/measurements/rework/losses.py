"""Finds the old Python tests whose checks or inputs the new tests no longer have."""

import difflib
import hashlib
from collections.abc import Sequence
from functools import cache
from typing import Literal

from .....policies.gates.results import family, file_of
from .....policies.gates.suite_changes import Loss
from .....policies.symptoms import is_slip, missing_name
from ..statuses import Statuses
from ..touched import Touched
from .comparison import Gap, Successors, without_renamed_samples
from .conduct import Conduct, watch
from .syntax import Rework

_QUICK_SECONDS = 2  # a suite that takes longer is watched only where it names what was edited
_MOST_SHOWN = 8
_MOST_DIFF_LINES = 30


def losses(touched: Touched, before: Statuses, tests: Sequence[str], broken: dict[str, Statuses]) -> list[Loss]:
    """`tests` passed on the base. Those in `broken` fail on the new source as they were written, in that run."""
    rework = Rework(touched, list(before.results))
    users = _users_of_altered_support(touched, rework, before, tests)
    suspects: list[str] = []
    for test in tests:
        is_gone = touched.after[test] not in ("passed", "failed", "error")
        if is_gone or test in broken or file_of(test) in users or not rework.only_grew(test):
            suspects.append(test)
    gaps = _gaps(touched, rework, before, suspects, broken, users)
    by_function: dict[str, list[str]] = {}
    for test in suspects:
        if _is_lost(touched, rework, test, gaps.get(test), broken.get(test)):
            by_function.setdefault(family(test), []).append(test)
    return [_loss(touched, rework, cases, gaps, broken) for cases in by_function.values()]


def _users_of_altered_support(touched: Touched, rework: Rework, before: Statuses, tests: Sequence[str]) -> set[str]:
    files = set(map(file_of, tests))
    shared = {path: names for path, names in rework.altered_support.items() if path not in files}
    if shared and before.run.seconds < _QUICK_SECONDS:
        return files
    workspace = touched.project.workspace
    users = files.intersection(rework.altered_support)
    for names in shared.values():
        for name in filter(None, names):
            users.update(workspace.grep(workspace.base_tree, name))
    return users


def _gaps(
    touched: Touched,
    rework: Rework,
    before: Statuses,
    suspects: list[str],
    broken: dict[str, Statuses],
    users: set[str],
) -> dict[str, Gap]:
    """For each test that could be watched. Both forms run on the new source, if the old form passes there."""
    if not suspects:
        return {}
    project = touched.project
    running = touched.after.having("passed")
    asked = set(suspects)
    written = [test for test in running if test in asked or touched.wrote(test, before)]
    sides = {project.workspace.base_tree: [test for test in suspects if test in broken]}
    sides.setdefault(project.with_old_tests(touched.tree), []).extend(test for test in suspects if test not in broken)

    @cache
    def is_new_function(name: str) -> bool:
        return not project.codebase.find(name) and not name.startswith("__")

    old: dict[str, Conduct] = {}
    for tree, tests in sides.items():
        watched = watch(project, tree, _scope(before, tests))
        old = watched | old | {test: watched[test] for test in tests if test in watched}
    new = watch(project, touched.tree, _scope(before, written))
    successors = Successors(old, new, is_new_function)

    def gap_of(test: str, again: Conduct | None = None) -> Gap:
        gap = successors.gap(test, again)
        if file_of(test) in users and test not in broken:
            gap = without_renamed_samples(gap)
        # A fixture may be built in another way, if the tests that use it still see the same.
        if touched.after[test] == "passed" and not rework.is_edited(test) and not gap.checks:
            gap.calls.clear()
        return gap

    gaps: dict[str, Gap] = {}
    for tree, tests in sides.items():
        # A new form that passes only when it is not watched shows nothing either way.
        seen = [test for test in tests if test in old and (test in new or touched.after[test] != "passed")]
        gaps |= {test: gap_of(test) for test in seen}
        doubted = [test for test in seen if gaps[test]]
        again = watch(project, tree, _scope(before, doubted)) if written else {}
        gaps |= {test: gap_of(test, again[test]) for test in doubted if test in again}
    return gaps


def _scope(before: Statuses, tests: Sequence[str]) -> list[str]:
    """Whole files where that is quick, since a test may need its neighbours."""
    if before.run.seconds < _QUICK_SECONDS:
        return list(dict.fromkeys(map(file_of, tests)))
    return list(tests)


def _is_lost(touched: Touched, rework: Rework, test: str, gap: Gap | None, broken: Statuses | None) -> bool:
    if broken and not lacks_only_a_name(broken, test):
        return True
    status = touched.after[test]
    if status not in ("passed", "missing", "failed"):
        return True
    if status == "failed":  # an agent offers it as red
        return not rework.only_grew(test)
    if gap is not None:
        return bool(gap)
    return not rework.has_a_copy(test) if status == "missing" else not rework.only_grew(test)


def lacks_only_a_name(run: Statuses, test: str) -> bool:
    """Whether a public name may go is for `api-intact` to say."""
    failure = run.failure(test)
    if failure is None:
        return False
    if run[test] == "unloadable" or (is_slip(failure) and missing_name(failure)):
        return True
    is_lookup = failure.type in ("AttributeError", "ImportError", "ModuleNotFoundError")
    return is_lookup and not failure.passes_through_source and "NoneType" not in failure.message


def _loss(
    touched: Touched, rework: Rework, cases: list[str], gaps: dict[str, Gap], broken: dict[str, Statuses]
) -> Loss:
    first = next((case for case in cases if case in broken), cases[0])
    old_text, new_text = rework.texts(first)
    found = [gaps[case] for case in cases if case in gaps]
    lost = [check for gap in found for check in gap.checks]
    inputs = [call for gap in found for call in gap.calls]
    instead = [check for gap in found for check in gap.instead] if new_text or not old_text else []
    status = touched.after[first]
    how = _how(touched, rework, first)
    old = _shown([*lost, *inputs])
    new = _shown(instead)
    lines = list(difflib.unified_diff(old_text.splitlines(), new_text.splitlines(), lineterm="", n=0))[2:]
    detail = [line for line in lines if not line.startswith("@@")][:_MOST_DIFF_LINES]
    if how == "not-running":
        detail.insert(0, "It is not collected." if status == "missing" else f"It is {status}.")
    failure = broken[first].failure(first) if first in broken else None
    if failure:
        detail.append(f"On the new source, the old test ends with {failure.type}: {failure.headline}")
    is_exact = all(check.pins or check.kind == "raises with" for check in instead)
    reviewed = (how, old_text, new_text, _data(touched, old_text, new_text))
    return Loss(
        subject=family(first),
        how=how,
        passed=True,
        broken=first in broken,
        old=old,
        new=new,
        like_for_like=0 < len(lost) <= len(instead) <= _MOST_SHOWN and is_exact and not inputs,
        detail="\n".join(detail),
        functions=tuple(dict.fromkeys(name for gap in found for name in gap.functions)),
        digest=hashlib.sha256(repr(reviewed).encode(errors="replace")).hexdigest(),
    )


def _how(touched: Touched, rework: Rework, test: str) -> Literal["removed", "rewritten", "not-running"]:
    if touched.after[test] in ("passed", "failed", "error"):
        return "rewritten"
    if touched.after[test] != "missing":
        return "not-running"
    if any(family(other) == family(test) for other in touched.after.results):
        return "rewritten"
    return "removed" if rework.is_edited(test) and rework.function_of(test) not in touched.new else "not-running"


def _data(touched: Touched, old_text: str, new_text: str) -> list[str]:
    """What changed a test whose own text is as it was."""
    if old_text != new_text:
        return []
    blobs = touched.project.workspace.blobs(touched.tree)
    return [blobs.get(change.path, "") for change in touched.changes if change.status != "added"]


def _shown(things: Sequence[object]) -> tuple[str, ...]:
    texts = list(dict.fromkeys(map(str, things)))
    if len(texts) > _MOST_SHOWN:
        return (*texts[:_MOST_SHOWN], f"and {len(texts) - _MOST_SHOWN} more")
    return tuple(texts)
