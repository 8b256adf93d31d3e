"""Finds new tests that cannot fail, because they never come to any of their checks."""

import ast

from .....policies.evidence import Evidence
from .....policies.gates.results import family
from ....code.syntax import Function
from ..cosmetic import is_prose
from ..touched import Touched
from .conduct import watch


def idle_tests(touched: Touched, evidence: Evidence) -> tuple[str, ...]:
    """A test that was seen red can fail. One that has no check at all may be there to show that nothing raises."""
    cleared = set(map(family, evidence.frozen_tests))
    old_bodies = {_body(function) for function in touched.old.values()}
    tests: list[str] = []
    for test in touched.after.having("passed"):
        name = family(test)
        function = touched.new.get(name)
        shape = evidence.shapes.get(test)
        if function is None or shape is None or name in cleared or name in touched.old:
            continue
        if _body(function) not in old_bodies and (shape.checks or not _body(function)):
            tests.append(test)
    seen = watch(touched.project, touched.tree, tests)
    for test in tests:
        only_runs = test in seen and seen[test].calls and not _has_a_check(touched.new[family(test)])
        if test not in seen or seen[test].checks or only_runs:
            cleared.add(family(test))
    return tuple(dict.fromkeys(family(test) for test in tests if family(test) not in cleared))


def _body(function: Function) -> tuple[str, ...]:
    return tuple(ast.dump(statement) for statement in function.body if not is_prose(statement))


def _has_a_check(function: Function) -> bool:
    """Unlike `fail()` in an `except`, an `assert` is meant to be reached."""
    asserts = [node for node in ast.walk(function) if isinstance(node, ast.Assert)]
    calls = [node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)]
    has_assert = any(not isinstance(node.test, ast.Constant) for node in asserts)
    return has_assert or any(name.startswith("assert") for name in calls)
