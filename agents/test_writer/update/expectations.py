"""Edits that make a test expect what the code does now."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ....policies.facts import Failure
from ...code.assertions import Function, called
from ...code.editor import Source, Splice
from ...executor.project import Project

_NOT_LITERAL = object()


def updates(project: Project, source: Source, test: str, failure: Failure) -> Iterator[Source]:
    function = source.function(test)
    statements = list(source.failing_statements(failure))
    if function and statements:
        yield from _values(source, function, statements, failure)
        yield from _errors(project, source, function, statements[-1].lineno, failure)


def _value(code: str | ast.expr) -> Any:
    try:
        return ast.literal_eval(code.partition(" ± ")[0] if isinstance(code, str) else code)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return _NOT_LITERAL


def _values(source: Source, function: Function, statements: Sequence[ast.stmt], failure: Failure) -> Iterator[Source]:
    """The literal may be in the check, elsewhere in the test, among its parameters or in a constant that it names."""
    if failure.compared is None or failure.compared.operator not in ("==", "is"):
        return
    left, right = _value(failure.compared.left), _value(failure.compared.right)
    if left is _NOT_LITERAL or right is _NOT_LITERAL:
        return
    words = {*re.findall(r"\w+", ast.unparse(function))}
    assigned = (node for node in ast.walk(source.module) if isinstance(node, ast.Assign))
    constants = [n for n in assigned if n.col_offset <= 4 and ast.unparse(n.targets[0]).rpartition(".")[2] in words]
    seen: set[int] = set()
    for owner in (*statements, function, *constants):
        # What is passed to the code is an input, and changing it would test something else.
        calls = (n for n in ast.walk(owner) if isinstance(n, ast.Call))
        inputs = (c for c in calls if not re.match(r"assert|approx$|param|_?check|_?expect|_?verify", called(c)))
        seen |= {id(part) for call in inputs for part in ast.walk(call)}
        nodes = [node for node in ast.walk(owner) if isinstance(node, ast.expr) and id(node) not in seen]
        seen |= {*map(id, nodes)}
        for old, new in ((right, left), (left, right)):
            for node in sorted(nodes, key=lambda node: (node.lineno, -node.col_offset)):
                if type(value := _value(node)) is type(old) and value == old:
                    yield source.replacing(*_changes(source, node, round(new, 6) if _is_near(failure, new) else new))


def _is_near(failure: Failure, new: object) -> bool:
    return isinstance(new, float) and abs(new) >= 1 and ("±" in str(failure.compared) or "places" in failure.message)


def _changes(source: Source, node: ast.expr, new: Any) -> Iterator[tuple[ast.expr, str]]:
    """Only the parts that differ, so that the layout and the comments stay."""
    old = _value(node)
    if old == new and type(old) is type(new):
        return
    if isinstance(node, ast.List | ast.Tuple) and type(old) is type(new) and len(old) == len(new):
        for part, item in zip(node.elts, new, strict=True):
            yield from _changes(source, part, item)
    elif isinstance(node, ast.Dict) and type(old) is type(new) and old.keys() == new.keys():
        for key, part in zip(node.keys, node.values, strict=True):
            yield from _changes(source, part, new[_value(key or "None")])
    else:
        yield node, _written(source, new)


def _written(source: Source, value: object) -> str:
    text = repr(value)
    prefers_double = source.text.count('"') >= source.text.count("'")
    return text.replace("'", '"') if prefers_double and '"' not in text and "\\'" not in text else text


def _errors(project: Project, source: Source, function: Function, line: int, failure: Failure) -> Iterator[Source]:
    """The test waits for another exception, or for other words in it."""
    for node in ast.walk(function):
        within = isinstance(node, ast.With | ast.Expr) and node.lineno <= line <= (node.end_lineno or 0)
        call = node.items[0].context_expr if isinstance(node, ast.With) else getattr(node, "value", None)
        if not (within and isinstance(call, ast.Call) and call.args and re.match(r"raises|assertRaises", called(call))):
            continue
        patterns = [each.value for each in call.keywords if each.arg == "match"]
        patterns += call.args[1:2] if "Regex" in called(call) else []
        if failure.kind == "exception":
            edited = source.replacing((call.args[0], failure.type))
            if hasattr(builtins, failure.type) or failure.type in source.imports:
                yield edited
            elif statement := project.codebase.import_for(failure.type):
                yield edited.importing(statement).without_unused([source.of(call.args[0])])
        elif patterns and failure.causes and (message := failure.causes[0].partition(": ")[2]):
            pattern = re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", message)
            written = _written(source, pattern)
            raw = f"r{written}".replace("\\\\", "\\") if pattern != message and message.isprintable() else written
            yield source.replacing((patterns[0], raw))


def renamed(source: Source, old: str, new: str, tests: Sequence[str]) -> Source:
    """An imported name changes throughout the file; an attribute or a keyword only in the tests that it broke."""
    whole = re.compile(rf"(?<![\w.]){re.escape(old)}(?!\w)" if "." in old else rf"(?<!\w){re.escape(old)}(?!\w)")
    splices: set[Splice] = set()
    owners = [function for test in tests if (function := source.function(test))]
    imports = [n for n in ast.walk(source.module) if isinstance(n, ast.Import | ast.ImportFrom)]
    imported = any(whole.search(source.of(node)) for node in imports)
    if not imported and not any(whole.search(source.of(function)) for function in owners):
        owners = []  # it is in a helper or a fixture
    for node in (
        node for owner in (owners if owners and not imported else [source.module]) for node in ast.walk(owner)
    ):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = source.places.span(node)[0]
            splices |= {(start + m.start(), start + m.end(), new) for m in whole.finditer(source.of(node))}
        elif isinstance(node, ast.Name | ast.Attribute) and source.of(node) == old and imported:
            splices.add((*source.places.span(node), new))
        elif isinstance(node, ast.Attribute) and node.attr == old:
            end = source.places.span(node)[1]
            splices.add((end - len(old), end, new))
        elif isinstance(node, ast.keyword) and node.arg == old and not imported:
            start = source.places.span(node)[0]
            splices.add((start, start + len(old), new))
    return source.spliced(splices)
