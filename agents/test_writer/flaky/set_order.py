"""Repairs for a test that depends on the order of a set."""

import ast
import re
from collections.abc import Iterator

from ....policies.facts import Failure
from ...code.assertions import called
from ...code.editor import Source
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project

_MOST_CHECKS = 5
_PROMISE = re.compile(
    r"(?i)(?<!not )(?<!no )\b(?:sorted|alphabetical\w*|ordered|in (?:\w+ )?order|preserv\w+ .{0,12}order)\b"
)
_NO_PROMISE = re.compile(r"(?i)\b(?:any|arbitrary|no particular|random|unspecified) order")


def promises_order(project: Project, flake: Diagnosis) -> str | None:
    """The project's function, of those that the test calls, whose docstring speaks of an order."""
    function = Source.at(project, project.workspace.base_tree, flake.test.partition("::")[0]).function(flake.test)
    names = (called(node) for node in (ast.walk(function) if function else ()) if isinstance(node, ast.Call))
    for symbol in (symbol for name in names for symbol in project.codebase.find(name) if symbol.kind != "class"):
        doc = re.search(r'(?s)"""(.*?)"""', project.codebase.source_of(symbol))
        if doc and _PROMISE.search(doc[1]) and not _NO_PROMISE.search(doc[1]):
            return symbol.qualname
    return None


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    source = Source.at(project, tree, flake.test.partition("::")[0])
    if (ordered := _ordered_inputs(source, flake.test)) != source:
        yield ordered.into(project, tree)
    yield from _unordered_checks(project, tree, flake, source, _MOST_CHECKS)


def _ordered_inputs(source: Source, test: str) -> Source:
    """Where the test itself walks a set, it walks it sorted."""
    function = source.function(test)
    assigned = (node for node in ast.walk(source.module) if isinstance(node, ast.Assign) and _is_set(node.value, set()))
    sets = {ast.unparse(node.targets[0]) for node in assigned}
    splices: list[tuple[ast.expr, str]] = []
    for node in ast.walk(function) if function else ():
        if isinstance(node, ast.For | ast.comprehension) and _is_set(node.iter, sets):
            splices.append((node.iter, f"sorted({source.of(node.iter)})"))
        elif isinstance(node, ast.Call) and called(node) not in ("sorted", "set", "frozenset", "len"):
            for argument in (each for each in node.args if _is_set(each, sets)):
                whole = isinstance(node.func, ast.Name) and node.func.id == "list"
                splices.append((node if whole else argument, f"sorted({source.of(argument)})"))
    inner = {id(part) for node, _ in splices for part in ast.walk(node) if part is not node}
    return source.replacing(*(splice for splice in splices if id(splice[0]) not in inner))


def _is_set(node: ast.expr, names: set[str]) -> bool:
    made = isinstance(node, ast.Call) and called(node) in ("set", "frozenset") and bool(node.args)
    return made or isinstance(node, ast.Set | ast.SetComp) or ast.unparse(node) in names


def _unordered_checks(project: Project, tree: str, flake: Diagnosis, source: Source, left: int) -> Iterator[str]:
    """A test may have several such checks, so one that gets further is built on."""
    failure = (
        flake.failing.run(project, source.into(project, tree)).failure(flake.test)
        if left < _MOST_CHECKS
        else flake.failure
    )
    if left == _MOST_CHECKS and tree != project.workspace.base_tree:  # its lines may have moved
        failure = flake.failing.run(project, tree).failure(flake.test)
    if failure is None:
        yield source.into(project, tree)
        return
    for edited in _unordered(source, failure) if left else ():
        yield from _unordered_checks(project, tree, flake, edited, left - 1)


def _unordered(source: Source, failure: Failure) -> Iterator[Source]:
    """Only if the two sides hold the same things, or else it would hide a real difference."""
    for statement in list(source.failing_statements(failure))[:1]:
        match statement:
            case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
                name = None
            case ast.Expr(value=ast.Call(func=ast.Attribute() as name, args=[left, right, *_])):
                if not re.fullmatch(r"assert(?:List|Tuple|Sequence|Dict)?Equals?", name.attr):
                    return
            case _:
                return
        if any(source.of(side).startswith(("sorted(", "json.loads(", "{k: sorted")) for side in (left, right)):
            return
        for form in _forms(failure):
            if name and form.startswith("sorted(X") and "split" not in form:
                yield source.replacing((name, f"{source.of(name.value)}.assertCountEqual"))
                continue
            edited = source.replacing(*((side, _applied(form, source, side)) for side in (left, right)))
            yield edited.importing("import json") if "json." in form else edited


def _forms(failure: Failure) -> list[str]:
    """Expressions in X that make the two sides equal."""
    try:
        sides = (
            [ast.literal_eval(side) for side in (failure.compared.left, failure.compared.right)]
            if failure.compared
            else []
        )
    except (ValueError, SyntaxError):
        sides = []
    if not sides:
        return ["sorted(X)", "sorted(X, key=repr)"]
    one, other = sides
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
    return ["sorted(X)", "sorted(X, key=repr)", "sorted(map(sorted, X))"] if isinstance(one, list | tuple) else []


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
        start, text = source.places.span(side)[0], source.of(side)
        for each in lists[::-1]:
            first, last = (offset - start for offset in source.places.span(each))
            text = text[:first] + _applied("sorted(X)", source, each) + text[last:]
        return text
    if form.startswith("sorted(X.split") and isinstance(side, ast.Constant) and isinstance(side.value, str):
        mark = ast.literal_eval(form.removeprefix("sorted(X.split(")[:-2])
        return f"[{', '.join(map(_quoted, sorted(side.value.split(mark))))}]"
    if (
        form.startswith("sorted(X)")
        and isinstance(side, ast.Call)
        and source.of(side.func) in ("list", "tuple")
        and side.args
    ):
        side = side.args[0]
    simple = isinstance(side, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant | ast.Dict)
    return form.replace("X", source.of(side) if simple or "X." not in form else f"({source.of(side)})", 1)
