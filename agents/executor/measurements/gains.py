"""Measures what each new test adds: whether it is steady, what it covers and which mutants it kills."""

import ast
import sys
import time
from collections.abc import Iterable, Mapping, Sequence

from ....policies.errors import BadInput
from ....policies.evidence import Evidence
from ....policies.facts import SuiteRun
from ....policies.gates.results import family
from ....policies.gates.unit import Gains, Merit, Score
from ....policies.mutants import Fate
from ...code.assertions import claim_of
from ...code.shapes import shapes_of
from ...code.syntax import functions_in, module_at
from ..coverage import coverage_of
from ..mutation import mutants_of
from ..project import Project
from ..strength import Coverage, Spot, branches
from ..targets import in_target, target_files
from .kills import ALIVE, kills_of
from .stability import steadiness
from .touched import Touched

_SLOW_START = 1.0  # seconds; below that, one fork after another is quicker than new interpreters side by side


def with_gains(project: Project, evidence: Evidence) -> Evidence:
    if evidence.target is None:
        raise BadInput("The gain of a test is measured on a target.", "Give one with --target.")
    tree = evidence.tree
    base = project.workspace.base_tree
    touched = Touched(project, tree)
    paths = target_files(project, evidence.target)
    before = coverage_of(project, base, paths)
    began = time.monotonic()
    side_by_side = before.start_seconds > _SLOW_START
    if side_by_side and touched.old_batch and not touched.is_shared:
        project.start_early(base, touched.old_batch)  # for `tests-kept`
    cases = _candidates(touched, evidence.tests)
    steady = steadiness(project, tree, cases, touched.after, before.reaching, side_by_side=side_by_side)
    merits: list[Merit] = []
    for function, group in cases.items():
        merit = Merit(
            id=function,
            cases=tuple(group),
            unsteady={case: steady.unsteady[case] for case in group if case in steady.unsteady},
            breaks=steady.breaks.get(function, ()),
            asserts=_asserts(project, tree, function),
        )
        merits.append(merit)
    fit = {merit.id: merit.steady for merit in merits if merit.steady and merit.asserts and not merit.breaks}
    spots = new_spots(project, tree, paths, before, fit)
    covered = before.covered.union(*spots.values())

    own = in_target(project, mutants_of(project, base, paths))
    claimed = [mutant for mutant in evidence.mutants if mutant.path in paths]
    covering = [case for function, group in fit.items() if spots[function] for case in group]
    others = [case for function, group in fit.items() if not spots[function] for case in group]
    seconds = None
    if project.deadline:
        if any(merit.unsteady or merit.id not in fit for merit in merits):
            seconds = 0.0  # this tree will be refused, and what is left of it is scored then
        elif others:  # one of these may kill nothing, and then the rest are judged again
            seconds = max(project.deadline.left - (time.monotonic() - began), project.deadline.left / 3)
        else:
            seconds = project.deadline.left - before.start_seconds  # for other gates
    found = kills_of(project, tree, before, own, claimed, [covering, others], seconds)
    mutants = {mutant.id: mutant for mutant in (*claimed, *own)}
    kills = {name: family(fate.by) for name, fate in found.now.items() if fate.by}
    # A model's own mutants would flatter the score, and one that the new tests were not tried on counts as alive.
    sample = [mutant.id for mutant in found.sample]
    unsettled = [name for name in sample if name in found.now and found.now[name].status == "untried"]
    if 2 * len(unsettled) > sum(name in found.now for name in sample):
        sample = unsettled = []

    gains = Gains(
        tree=tree,
        paths=paths,
        tests=tuple(_credited(merit, spots.get(merit.id, ()), kills) for merit in merits),
        before=_score(before.possible, before.covered, [found.then[name] for name in sample]),
        after=_score(before.possible, covered, [found.now.get(name, found.then[name]) for name in sample]),
        gained=_texts(covered - before.covered),
        missed=_texts(before.possible - covered),
        newly_killed=tuple(mutants[name] for name in kills),
        survivors=tuple(mutants[name] for name, fate in found.now.items() if fate.status in ALIVE),
        unreached=tuple(name for name, fate in found.now.items() if fate.status == "uncovered"),
        untried=len(own) - len(sample),
        unsettled=len(unsettled),
        narrowed=bool(before.tests) and not before.is_sample,
        sample=(len(before.tests), before.collected) if before.is_sample else None,
        neighbours=None if before.neighbours is None else len(before.neighbours),
        already_failing=before.failing,
        reordered=before.is_reordered,
        disturbed=steady.disturbed,
        new_imports=_new_imports(project, touched),
        canary_failed=steady.canary_failed,
    )
    tests = tuple(case for group in fit.values() for case in group)
    runs = (_part_of(steady.cold, tests),) if tests and steady.cold else ()
    return evidence.model_copy(update={"gains": gains, "tests": tests, "runs": runs})


def _part_of(run: SuiteRun, tests: Sequence[str]) -> SuiteRun:
    """Their results, in the order of their files and not of a shuffled run."""
    results = {result.id: result for result in run.results}
    return run.model_copy(update={"results": tuple(results[test] for test in tests if test in results)})


def _credited(merit: Merit, spots: Iterable[Spot], kills: Mapping[str, str]) -> Merit:
    killed = tuple(mutant for mutant, killer in kills.items() if killer == merit.id)
    return merit.model_copy(update={"spots": _texts(spots), "kills": killed})


def _candidates(touched: Touched, named: Sequence[str]) -> dict[str, list[str]]:
    """Every test that the change wrote is judged, whether or not its author named it."""
    added = {change.path for change in touched.changes if change.status == "added"}
    found: dict[str, list[str]] = {}
    for test in touched.after.results:
        if family(test) in touched.edited or test.partition("::")[0] in added:
            found.setdefault(family(test), []).append(test)
    unloadable = (family(test) for test in named if "::" in test and touched.after[test] == "unloadable")
    hidden = (family(test) for test in named if family(test) in touched.edited and family(test) not in found)
    return found | {function: [function] for function in (*unloadable, *hidden)}


def _asserts(project: Project, tree: str, test: str) -> bool:
    path, _, name = test.partition("::")
    shape = shapes_of(project.workspace, tree, [test]).get(test)
    function = functions_in(project.workspace, tree, path).get(name)
    if shape is None or function is None:
        return False
    claims = [claim_of(node) for node in ast.walk(function) if isinstance(node, ast.Assert | ast.Call)]
    vacuous = sum(map(_compares_with_itself, claims))
    return sum(check != "constant" for check in shape.checks) > vacuous


def _compares_with_itself(claim: ast.expr | None) -> bool:
    return isinstance(claim, ast.Compare) and ast.dump(claim.left) == ast.dump(claim.comparators[0])


def new_spots(
    project: Project, tree: str, paths: Sequence[str], before: Coverage, fit: Mapping[str, Sequence[str]]
) -> dict[str, frozenset[Spot]]:
    """Each spot goes to the first test that reaches it, and what importing covers to the first that runs the target."""
    if not fit:
        return {}
    after = coverage_of(project, tree, paths, sorted(fit))
    known = before.covered
    found: dict[str, frozenset[Spot]] = {}
    for function, group in fit.items():
        reached = frozenset[Spot]().union(*(after.by_test.get(case, ()) for case in group))
        if reached:
            reached |= after.on_import
        found[function] = (reached & before.possible) - known
        known |= found[function]
    return found


def _score(possible: frozenset[Spot], covered: frozenset[Spot], fates: Sequence[Fate]) -> Score:
    covered &= possible
    return Score(
        statements=len(possible) - branches(possible),
        statements_covered=len(covered) - branches(covered),
        branches=branches(possible),
        branches_covered=branches(covered),
        mutants=len(fates),
        killed=sum(fate.status == "killed" for fate in fates),
    )


def _texts(spots: Iterable[Spot]) -> tuple[str, ...]:
    return tuple(map(str, sorted(spots, key=lambda spot: (spot.path, spot.line, spot.to or 0))))


def _new_imports(project: Project, touched: Touched) -> dict[str, tuple[str, ...]]:
    """The environment holds only what the repo declares and what the skill asked for, so the latter is all to find."""
    found: dict[str, tuple[str, ...]] = {}
    skill_packages = {name.replace("-", "_") for name in project.packages}
    for change in touched.changes:
        module = module_at(project.workspace, touched.tree, change.path)
        if module is None:
            continue
        imported = _imported_packages(module) - sys.stdlib_module_names - {"pytest"}
        new = tuple(name for name in sorted(imported & skill_packages) if not _is_used(project, name))
        if new:
            found[change.path] = new
    return found


def _imported_packages(module: ast.Module) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module or "")
    return {name.partition(".")[0] for name in names}


def _is_used(project: Project, package: str) -> bool:
    base = project.workspace.base_tree
    found = (path for verb in ("import", "from") for path in project.workspace.grep(base, f"{verb} {package}"))
    return any(path.endswith(".py") for path in found)
