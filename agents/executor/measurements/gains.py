"""Measures what each new test adds: whether it is steady, what it covers and which mutants it kills."""

import ast
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence

from ....policies.errors import BadInput
from ....policies.evidence import Evidence
from ....policies.gates.results import family
from ....policies.gates.unit import Gains, Merit, Score
from ....policies.mutants import Fate, Mutant
from ...code.assertions import claim_of
from ...code.shapes import shapes_of
from ...code.syntax import functions_in, module_at
from ..coverage import coverage_of
from ..mutation import mutants_of
from ..mutation.run import try_mutants
from ..project import Project
from ..strength import Coverage, Spot, branches
from ..targets import target_files
from .stability import steadiness
from .touched import Touched

_FEWEST_SECONDS = 30.0  # for each round of mutants, however short the search was


def with_gains(project: Project, evidence: Evidence) -> Evidence:
    if evidence.target is None:
        raise BadInput("The gain of a test is measured on a target.", "Give one with --target.")
    tree = evidence.tree
    base = project.workspace.base_tree
    touched = Touched(project, tree)
    paths = target_files(project, evidence.target)
    before = coverage_of(project, base, paths)
    cases = _candidates(touched, evidence.tests)
    near = [test for test, spots in before.by_test.items() if spots]
    steady = steadiness(project, tree, cases, touched.after, near)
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
    spots = _new_spots(project, tree, paths, before, fit)
    covered = before.covered.union(*spots.values())

    seconds = max(project.search_seconds / 2, _FEWEST_SECONDS)
    own = mutants_of(project, base, paths)
    from_model = [mutant for mutant in evidence.mutants if mutant.path in paths]
    mutants = {mutant.id: mutant for mutant in (*from_model, *own)}
    then = try_mutants(project, base, list(mutants.values()), seconds=seconds)
    alive = [mutant for mutant in mutants.values() if then[mutant.id].status in ("survived", "uncovered")]
    covering = [function for function in fit if spots[function]]
    now = then | _fates(project, tree, alive, fit, covering, seconds)
    kills: dict[str, str] = {}
    for mutant in alive:
        if killer := now[mutant.id].by:
            kills[mutant.id] = family(killer)
    tried = [mutant for mutant in own if now[mutant.id].status != "untried"]  # a model's own would flatter the score

    gains = Gains(
        tree=tree,
        paths=paths,
        tests=tuple(_credited(merit, spots.get(merit.id, ()), kills) for merit in merits),
        before=_score(before.possible, before.covered, [then[mutant.id] for mutant in tried]),
        after=_score(before.possible, covered, [now[mutant.id] for mutant in tried]),
        gained=_texts(covered - before.covered),
        missed=_texts(before.possible - covered),
        newly_killed=tuple(mutants[name] for name in kills),
        survivors=tuple(mutant for mutant in alive if now[mutant.id].status in ("survived", "uncovered")),
        untried=len(own) - len(tried),
        already_failing=before.failing,
        disturbed=steady.disturbed,
        new_imports=_new_imports(project, touched),
        canary_failed=steady.canary_failed,
    )
    # What is delivered is confirmed in a new interpreter.
    tests = tuple(case for group in fit.values() for case in group)
    runs = (project.run(tree, tests, "confirm", cold=True),) if tests else ()
    return evidence.model_copy(update={"gains": gains, "tests": tests, "runs": runs})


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
    return found | {function: [function] for function in unloadable}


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


def _new_spots(
    project: Project, tree: str, paths: Sequence[str], before: Coverage, fit: Mapping[str, Sequence[str]]
) -> dict[str, frozenset[Spot]]:
    """Each spot goes to the first test that reaches it, and what importing covers to the first that runs the target."""
    if not fit:
        return {}
    after = coverage_of(project, tree, paths, [case for group in fit.values() for case in group])
    known = before.covered
    found: dict[str, frozenset[Spot]] = {}
    for function, group in fit.items():
        reached = frozenset[Spot]().union(*(after.by_test.get(case, ()) for case in group))
        if reached:
            reached |= after.on_import
        found[function] = reached - known
        known |= found[function]
    return found


def _fates(
    project: Project,
    tree: str,
    alive: Sequence[Mutant],
    fit: Mapping[str, Sequence[str]],
    covering: Collection[str],
    seconds: float,
) -> dict[str, Fate]:
    """Tests that cover something new go first, so that any other is credited only with what they miss."""
    found: dict[str, Fate] = {}
    for functions in (covering, [function for function in fit if function not in covering]):
        left = [mutant for mutant in alive if mutant.id not in found or found[mutant.id].status != "killed"]
        if left and functions:
            tests = [case for function in functions for case in fit[function]]
            for name, fate in try_mutants(project, tree, left, tests, seconds=seconds).items():
                if fate.status != "uncovered":
                    found[name] = fate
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
