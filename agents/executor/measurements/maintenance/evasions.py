"""Reads an edit to old tests for ways round a failure, and for checks that it took away."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from .....policies.evidence import Evidence
from .....policies.gates.maintenance import Evaded, Evasion, Reading, Rewording
from ....code.syntax import Function, called, functions_in, module_at
from ...project import Project
from .checks import Check, checks_in

_NAMES: dict[Evasion, re.Pattern[str]] = {
    "retry": re.compile(r"(?i)flaky|re_?runs?|retry|retries|retrying|tenacity|backoff|stamina"),
    "skip": re.compile(r"(?i)skip(?:if|unless|test)?|xfail|importorskip|expectedFailure|__test__|collect_ignore\w*"),
    "ordering": re.compile(r"PYTHONHASHSEED|pytest_collection_modifyitems|sortTestMethodsUsing"),
}
_ORDER_MARKS = ("order", "run", "dependency", "depends", "first", "last")
_NOTHING = ast.Module([], [])


def reading(project: Project, evidence: Evidence) -> Reading:
    workspace, tree = project.workspace, evidence.tree
    evaded: list[Evaded] = []
    reworded: list[Rewording] = []
    unreadable: list[str] = []
    unittest_before = unittest_after = 0
    for change in evidence.changes:
        if not change.path.endswith(".py"):
            continue
        old, new = (module_at(workspace, each, change.path) for each in (workspace.base_tree, tree))
        if new is None and change.status != "deleted":
            unreadable.append(change.path)
            continue
        old = old or _NOTHING
        new = new or _NOTHING
        allowed = Counter((kind, key) for kind, key, _ in _evasions(old))
        for kind, key, node in _evasions(new):
            allowed[kind, key] -= 1
            if allowed[kind, key] < 0:
                line = getattr(node, "lineno", 1)
                evaded.append(Evaded(path=change.path, line=line, kind=kind, code=ast.unparse(node)[:300]))
        reworded += rewordings(project, tree, change.path)
        unittest_before += _unittest_uses(old)
        unittest_after += _unittest_uses(new)
    return Reading(
        tree=tree,
        evaded=tuple(evaded),
        reworded=tuple(reworded),
        unreadable=tuple(unreadable),
        unittest_before=unittest_before,
        unittest_after=unittest_after,
    )


def rewordings(project: Project, tree: str, path: str) -> Iterator[Rewording]:
    """A function is followed by its name; if that is gone, as when its class is renamed, to all the new ones."""
    old, new = (functions_in(project.workspace, each, path) for each in (project.workspace.base_tree, tree))
    replacements = defaultdict[str, list[Check]](list)
    for name in new.keys() - old.keys():
        replacements[_last(name)] += checks_in(new[name])
    for name, function in old.items():
        now = list(checks_in(new[name])) if name in new else replacements[_last(name)]
        gone: list[Check] = []
        for check in checks_in(function):
            if check in now:
                now.remove(check)
            else:
                gone.append(check)
        for check in gone:
            closest = max(now, key=lambda other: SequenceMatcher(None, check.text, other.text).ratio(), default=None)
            if closest:
                now.remove(closest)
            weaker = closest is None or closest.is_weaker_than(check)
            yield Rewording(test=f"{path}::{name}", old=check.text, new=closest.text if closest else "", weaker=weaker)


def _last(name: str) -> str:
    """Set-up and tear-down change their names between the two frameworks."""
    last = name.rpartition("::")[2]
    return "fixture" if re.match(r"(?i)set_?up|tear_?down", last) else last


def _evasions(module: ast.Module) -> Iterator[tuple[Evasion, str, ast.AST]]:
    """Each has a key that stays the same when the code is only moved or reworded."""
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and called(node) in ("sleep", "usleep"):
            yield "sleep", ", ".join(map(ast.unparse, node.args)), node
        if isinstance(node, ast.Attribute) and node.attr in _ORDER_MARKS and ast.unparse(node.value).endswith("mark"):
            yield "ordering", "", node
        word = getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "name", None)
        if isinstance(node, ast.Constant) and node.value == "PYTHONHASHSEED":
            word = node.value
        for kind, pattern in _NAMES.items():
            # The project's own `retry` may be what is tested, so only a decorator counts as one.
            if isinstance(word, str) and kind != "retry" and pattern.fullmatch(word):
                yield kind, "", node
        if isinstance(node, Function | ast.ClassDef):
            marks = (mark for mark in node.decorator_list if _NAMES["retry"].search(ast.unparse(mark).split("(")[0]))
            for mark in marks:
                yield "retry", "", mark
        if isinstance(node, ast.Assign) and re.match(r"pytestmark = .*\.(?:flaky|rerun)", ast.unparse(node)):
            yield "retry", "", node
        if isinstance(node, Function):
            yield from _control(node)


def _control(function: Function) -> Iterator[tuple[Evasion, str, ast.AST]]:
    checks = any(checks_in(function))
    for node in _own(function):
        guards = any(checks_in(node))
        leaves = isinstance(node, ast.For) and any(isinstance(n, ast.Break | ast.Return) for n in _own(node))
        if isinstance(node, ast.While) or leaves:
            yield "retry", "", node
        elif isinstance(node, ast.Try) and node.handlers and (guards or not checks or _catches_all(node)):
            yield "escape", "try", node
        elif isinstance(node, ast.With) and "suppress(" in ast.unparse(node.items[0]):
            yield "escape", "suppress", node
        elif isinstance(node, ast.If) and guards:
            yield "escape", "if", node
        elif isinstance(node, ast.Return | ast.Continue) and checks:
            yield "escape", "return", node


def _catches_all(node: ast.Try) -> bool:
    return any(
        not each.type or re.search(r"\b(?:Base)?Exception|Assert", ast.unparse(each.type)) for each in node.handlers
    )


def _own(owner: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(owner):
        if not isinstance(node, Function | ast.ClassDef | ast.Lambda):
            yield node
            yield from _own(node)


def _unittest_uses(module: ast.Module) -> int:
    count = 0
    for node in ast.walk(module):
        if isinstance(node, ast.ClassDef):
            count += sum(ast.unparse(base).endswith("TestCase") for base in node.bases)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).startswith("self.assert"):
            count += 1
    return count
