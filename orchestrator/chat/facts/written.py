"""What a run wrote, read from its stored result and its branch. Nothing is run."""

import ast

from ....agents.code.assertions import assertion_of, expected_error_of, is_named_as_check
from ....agents.code.index.readers import parse
from ....agents.code.syntax import functions_of
from ....policies.facts import Fact
from ....sandbox.git.repository import Repository
from ...runs.order import Order
from ...runs.results import RunResult
from ...runs.store import RunFolder
from ...runs.summaries import list_runs

_LONGEST = 200  # characters of a statement


class WrittenTest(Fact):
    id: str
    steps: tuple[str, ...]  # its statements that check nothing
    checks: tuple[str, ...]  # its assertions, as written; none are read in other languages than Python
    covers: tuple[str, ...]  # statements and branches that no older test reached
    kills: int  # mutants that no older test caught


class Written(Fact):
    run_id: str
    skill: str | None
    outcome: str
    reason: str
    branch: str | None
    branch_exists: bool
    files: tuple[str, ...]  # that the branch adds or edits
    tests: tuple[WrittenTest, ...]


def newest_run(repository: Repository) -> str | None:
    """The last run of a skill on this repo that came to a result, from whichever door."""
    for run in list_runs(repo=repository.path, limit=200).runs:
        if is_of_a_skill(run.run_id):
            return run.run_id
    return None


def is_of_a_skill(run_id: str) -> bool:
    """And not a check or a question."""
    folder = RunFolder.find(run_id)
    return folder.has("order") and folder.has("result")


def written(repository: Repository, run_id: str) -> Written:
    """Of a run for which `is_of_a_skill` holds."""
    folder = RunFolder.find(run_id)
    result = folder.load("result", RunResult)
    tip = repository.branch_tip(result.branch) if result.branch else None
    gains = result.strength.tests if result.strength else ()
    tests: list[WrittenTest] = []
    for test in dict.fromkeys(test.partition("[")[0] for test in result.tests):
        own = [gain for gain in gains if gain.test.partition("[")[0] == test]
        # Once the branch is merged and deleted, the test is in the user's own commit.
        steps, checks = _statements(repository, tip or repository.resolve(), test)
        covers = dict.fromkeys(spot for gain in own for spot in gain.covers)
        kills = {mutant for gain in own for mutant in gain.kills}
        tests.append(WrittenTest(id=test, steps=steps, checks=checks, covers=tuple(covers), kills=len(kills)))
    return Written(
        run_id=folder.id,
        skill=result.skill,
        outcome=result.outcome,
        reason=result.reason,
        branch=result.branch,
        branch_exists=tip is not None,
        files=tuple(repository.changed(folder.load("order", Order).base, tip)) if tip else result.test_files,
        tests=tuple(tests),
    )


def _statements(repository: Repository, commit: str, test: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    path, _, name = test.partition("::")
    module = parse((repository.read(commit, path) or b"").decode(errors="replace")) if path.endswith(".py") else None
    function = functions_of(module).get(name) if module else None
    steps: list[str] = []
    checks: list[str] = []
    for statement in function.body if function else ():
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            continue
        text = " ".join(line.strip() for line in ast.unparse(statement).split("\n"))
        if len(text) > _LONGEST:
            text = f"{text[:_LONGEST]}…"
        (checks if any(map(_is_check, ast.walk(statement))) else steps).append(text)
    return tuple(steps), tuple(checks)


def _is_check(node: ast.AST) -> bool:
    if assertion_of(node) or expected_error_of(node):
        return True
    return isinstance(node, ast.Call) and is_named_as_check(node)
