"""Edits that make a test expect what the code does now."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ....policies.facts import Failure
from ...code import editor
from ...code.assertions import expected_error_of, is_named_as_check
from ...code.source import Source
from ...code.syntax import Function, Import, called, calls_in
from ...code.text import Span
from ...executor.project import Project

_NOT_LITERAL = object()


def updates(project: Project, source: Source, test: str, failure: Failure) -> Iterator[Source]:
    function = source.function(test)
    statements = source.failing_statements(failure)
    if function and statements:
        yield from _values(source, function, statements, failure)
        yield from _errors(project, source, function, statements[-1].lineno, failure)


def _value(code: str | ast.expr) -> Any:
    try:
        return ast.literal_eval(code.partition(" ± ")[0] if isinstance(code, str) else code)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return _NOT_LITERAL


def _is_same(one: object, other: object) -> bool:
    return type(one) is type(other) and one == other


def _values(source: Source, function: Function, statements: Sequence[ast.stmt], failure: Failure) -> Iterator[Source]:
    """The literal may be in the check, elsewhere in the test, among its parameters or in a constant that it names."""
    if failure.compared is None or failure.compared.operator not in ("==", "is"):
        return
    left, right = _value(failure.compared.left), _value(failure.compared.right)
    if left is _NOT_LITERAL or right is _NOT_LITERAL:
        return
    seen: set[ast.AST] = set()
    for owner in (*statements, function, *_constants_named_in(source, function)):
        # What is passed to the code is an input, and changing it would test something else.
        for call in calls_in(owner):
            if not _takes_expectations(call):
                seen.update(ast.walk(call))
        nodes = [node for node in ast.walk(owner) if isinstance(node, ast.expr) and node not in seen]
        nodes.sort(key=lambda node: (node.lineno, -node.col_offset))
        seen.update(nodes)
        for old, new in ((right, left), (left, right)):
            wanted = round(new, 6) if _is_approximate(failure, new) else new
            for node in nodes:
                if _is_same(_value(node), old):
                    yield editor.replace(source, *_changes(source, node, wanted))


def _constants_named_in(source: Source, function: Function) -> list[ast.Assign]:
    """Those of the module or of a class, going by how far they are indented."""
    words = set(re.findall(r"\w+", ast.unparse(function)))
    outer = [node for node in ast.walk(source.module) if isinstance(node, ast.Assign) and node.col_offset <= 4]
    return [node for node in outer if ast.unparse(node.targets[0]).rpartition(".")[2] in words]


def _takes_expectations(call: ast.Call) -> bool:
    name = called(call)
    return (is_named_as_check(call) and name != "fail") or name == "approx" or name.startswith("param")


def _is_approximate(failure: Failure, new: object) -> bool:
    has_tolerance = "±" in str(failure.compared) or "places" in failure.message
    return has_tolerance and isinstance(new, float) and abs(new) >= 1


def _changes(source: Source, node: ast.expr, new: Any) -> Iterator[tuple[ast.expr, str]]:
    """Only the parts that differ, so that the layout and the comments stay."""
    old = _value(node)
    if _is_same(old, new):
        return
    if isinstance(node, ast.List | ast.Tuple) and type(old) is type(new) and len(old) == len(new):
        for part, item in zip(node.elts, new, strict=True):
            yield from _changes(source, part, item)
    elif isinstance(node, ast.Dict) and type(old) is type(new) and old.keys() == new.keys():
        for key, part in zip(node.keys, node.values, strict=True):
            yield from _changes(source, part, new[_value(key or "None")])
    else:
        yield node, _literal(source, new)


def _literal(source: Source, value: object) -> str:
    """In the quotes that the file prefers."""
    text = repr(value)
    prefers_double = source.text.count('"') >= source.text.count("'")
    if prefers_double and '"' not in text and "\\'" not in text:
        return text.replace("'", '"')
    return text


def _errors(project: Project, source: Source, function: Function, line: int, failure: Failure) -> Iterator[Source]:
    """The test waits for another exception, or for other words in it."""
    for node in ast.walk(function):
        if not (isinstance(node, ast.With | ast.Expr) and node.lineno <= line <= (node.end_lineno or 0)):
            continue
        expected = expected_error_of(node)
        if expected is None or expected.is_warning or expected.classes is None:
            continue
        if failure.kind == "exception":
            if hasattr(builtins, failure.type) or failure.type in source.imports:
                yield editor.replace(source, (expected.classes, failure.type))
            elif statement := project.codebase.import_for(failure.type):
                edited = editor.replace(source, (expected.classes, failure.type))
                edited = editor.add_imports(edited, statement)
                yield editor.remove_unused_imports(edited, [source.of(expected.classes)])
        elif expected.pattern and failure.causes and (message := failure.causes[0].partition(": ")[2]):
            yield editor.replace(source, (expected.pattern, _pattern_for(source, message)))


def _pattern_for(source: Source, message: str) -> str:
    pattern = re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", message)
    literal = _literal(source, pattern)
    if pattern != message and message.isprintable():
        return "r" + literal.replace("\\\\", "\\")
    return literal


def renamed(source: Source, old: str, new: str, tests: Sequence[str]) -> Source:
    """An imported name changes throughout the file; an attribute or a keyword only in the tests that it broke."""
    not_after = r"[\w.]" if "." in old else r"\w"
    whole_name = re.compile(rf"(?<!{not_after}){re.escape(old)}(?!\w)")
    spans: set[Span] = set()
    for node in ast.walk(source.module):
        if isinstance(node, Import):
            spans |= {Span(*found.span()) for found in whole_name.finditer(source.text, *source.places.span(node))}
    is_imported = bool(spans)
    functions = [function for function in map(source.function, tests) if function]
    is_in_tests = any(whole_name.search(source.of(function)) for function in functions)
    # If the tests do not name it, it is in a helper or a fixture.
    for owner in functions if is_in_tests and not is_imported else [source.module]:
        spans.update(_uses(source, owner, old, is_imported=is_imported))
    return editor.replace(source, *((span, new) for span in spans))


def _uses(source: Source, owner: ast.AST, name: str, *, is_imported: bool) -> Iterator[Span]:
    for node in ast.walk(owner):
        if is_imported and isinstance(node, ast.Name | ast.Attribute) and source.of(node) == name:
            yield source.places.span(node)
        elif isinstance(node, ast.Attribute) and node.attr == name:
            yield source.name_span(node)
        if not is_imported and isinstance(node, ast.keyword) and node.arg == name:
            yield source.name_span(node)
