"""Repairs for a test that depends on the order of a set."""

import ast
import re
from collections.abc import Iterator

from ....policies.facts import Failure
from ...code import editor
from ...code.assertions import assertion_of
from ...code.source import Source
from ...code.syntax import called, calls_in
from ...code.text import Span, replace_spans
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project

_MOST_CHECKS = 5
_PROMISE = re.compile(
    r"(?i)(?<!not )(?<!no )\b(?:sorted|alphabetical\w*|ordered|in (?:\w+ )?order|preserv\w+ .{0,12}order)\b"
)
_NO_PROMISE = re.compile(r"(?i)\b(?:any|arbitrary|no particular|random|unspecified) order")


def promises_order(project: Project, flake: Diagnosis) -> str | None:
    """The project's function, of those that the test calls, whose docstring speaks of an order."""
    function = Source.of_test(project.workspace, project.workspace.base_tree, flake.test).function(flake.test)
    for call in calls_in(function) if function else ():
        for symbol in project.codebase.find(called(call)):
            doc = re.search(r'(?s)"""(.*?)"""', project.codebase.source_of(symbol))
            if symbol.kind != "class" and doc and _PROMISE.search(doc[1]) and not _NO_PROMISE.search(doc[1]):
                return symbol.qualname
    return None


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    source = Source.of_test(project.workspace, tree, flake.test)
    if (ordered := _ordered_inputs(source, flake.test)) != source:
        yield ordered.write(project.workspace, tree)
    failure = flake.failure
    if tree != project.workspace.base_tree:  # its lines may have moved
        failure = flake.failing.run(project, tree).failure(flake.test)
    yield from _unordered_checks(project, tree, flake, source, failure, _MOST_CHECKS)


def _ordered_inputs(source: Source, test: str) -> Source:
    """Where the test itself walks a set, it walks it sorted."""
    function = source.function(test)
    if function is None:
        return source
    assignments = (node for node in ast.walk(source.module) if isinstance(node, ast.Assign))
    sets = {ast.unparse(node.targets[0]) for node in assignments if _is_set(node.value, set())}
    replacements: dict[ast.expr, str] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.For | ast.comprehension) and _is_set(node.iter, sets):
            replacements[node.iter] = f"sorted({source.of(node.iter)})"
        elif isinstance(node, ast.Call) and called(node) not in ("sorted", "set", "frozenset", "len"):
            is_list = isinstance(node.func, ast.Name) and node.func.id == "list"
            for argument in node.args:
                if _is_set(argument, sets):
                    replacements[node if is_list else argument] = f"sorted({source.of(argument)})"
    inner: set[ast.AST] = set()
    for node in replacements:
        inner |= set(ast.walk(node)) - {node}
    return editor.replace(source, *((node, new) for node, new in replacements.items() if node not in inner))


def _is_set(node: ast.expr, names: set[str]) -> bool:
    made = isinstance(node, ast.Call) and called(node) in ("set", "frozenset") and bool(node.args)
    return made or isinstance(node, ast.Set | ast.SetComp) or ast.unparse(node) in names


def _unordered_checks(
    project: Project, tree: str, flake: Diagnosis, source: Source, failure: Failure | None, left: int
) -> Iterator[str]:
    """A test may have several such checks, so one that gets further is built on."""
    if failure is None:
        yield source.write(project.workspace, tree)
    elif left:
        for edited in _unordered(source, failure):
            next_failure = flake.failing.run(project, edited.write(project.workspace, tree)).failure(flake.test)
            yield from _unordered_checks(project, tree, flake, edited, next_failure, left - 1)


def _unordered(source: Source, failure: Failure) -> Iterator[Source]:
    """Only if the two sides hold the same things, or else it would hide a real difference."""
    statement = next(iter(source.failing_statements(failure)), None)
    assertion = assertion_of(statement) if statement else None
    sides = assertion.equal_sides if assertion else None
    if sides is None or any(source.of(side).startswith(("sorted(", "json.loads(", "{k: sorted")) for side in sides):
        return
    for form in _forms(failure):
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method)) if _only_sorts(form):
                yield editor.replace(source, (source.name_span(method), "assertCountEqual"))
            case _:
                edited = editor.replace(source, *((side, _applied(form, source, side)) for side in sides))
                yield editor.add_imports(edited, "import json") if "json." in form else edited


def _only_sorts(form: str) -> bool:
    return form.startswith("sorted(X") and "split" not in form


def _forms(failure: Failure) -> list[str]:
    """Expressions in X that make the two sides equal."""
    sorts = ["sorted(X)", "sorted(X, key=repr)"]
    if failure.compared is None:
        return sorts
    try:
        one, other = ast.literal_eval(failure.compared.left), ast.literal_eval(failure.compared.right)
    except (ValueError, SyntaxError):
        return sorts
    if isinstance(one, str) and isinstance(other, str):
        if one[:1] == "{" and '":' in one:
            return ["json.loads(X)"]
        marks = sorted({*re.findall(r"[^\w]+", one)}, key=len, reverse=True)
        fits = (mark for mark in marks if sorted(one.split(mark)) == sorted(other.split(mark)))
        if mark := next(fits, None):
            return [f"sorted(X.split({_quoted(mark)}))"]

        return ["sorted(X)"] if sorted(one) == sorted(other) and one.isalnum() else []
    if isinstance(one, dict):
        return ["{k: sorted(v) for k, v in X.items()}"]
    return [*sorts, "sorted(map(sorted, X))"] if isinstance(one, list | tuple) else []


def _quoted(text: str) -> str:
    return repr(text) if '"' in text or "'" in text else f'"{repr(text)[1:-1]}"'


def _applied(form: str, source: Source, side: ast.expr) -> str:
    """A literal is written as its result, so that the check stays easy to read."""
    if form == "sorted(X)" and isinstance(side, ast.List | ast.Tuple):
        try:
            items = sorted(side.elts, key=ast.literal_eval)
        except (ValueError, TypeError):
            return f"sorted({source.of(side)})"
        if isinstance(side, ast.List) and items == side.elts:
            return source.of(side)
        if side.lineno == side.end_lineno:
            return f"[{', '.join(map(source.of, items))}]"
    lists = side.values if isinstance(side, ast.Dict) and form.startswith("{") else []
    if lists and all(isinstance(each, ast.List) for each in lists):
        start = source.places.span(side).start
        replacements: list[tuple[Span, str]] = []
        for each in lists:
            first, last = source.places.span(each)
            replacements.append((Span(first - start, last - start), _applied("sorted(X)", source, each)))
        return replace_spans(source.places.of(side), replacements)
    if form.startswith("sorted(X.split") and isinstance(side, ast.Constant) and isinstance(side.value, str):
        mark = ast.literal_eval(form.removeprefix("sorted(X.split(")[:-2])
        return f"[{', '.join(map(_quoted, sorted(side.value.split(mark))))}]"
    if form.startswith("sorted(X)"):
        side = _without_copy(source, side)
    operand = source.of(side)
    simple = isinstance(side, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant | ast.Dict)
    if "X." in form and not simple:
        operand = f"({operand})"
    return form.replace("X", operand, 1)


def _without_copy(source: Source, side: ast.expr) -> ast.expr:
    """The `x` of `list(x)` or `tuple(x)`, since sorting copies it anyway."""
    if isinstance(side, ast.Call) and source.of(side.func) in ("list", "tuple") and side.args:
        return side.args[0]
    return side
