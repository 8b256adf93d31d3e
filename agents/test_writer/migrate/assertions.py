"""unittest's assertions, as pytest writes them."""

import ast

from ...code.assertions import Assertion, ExpectedError, assertion_of, expected_error_of
from ...code.codebase import parse
from ...code.source import Source
from ...code.syntax import called

_BINDS_LOOSELY = ast.BoolOp | ast.Compare | ast.IfExp | ast.Lambda | ast.NamedExpr | ast.Yield
_NEEDS_PARENTHESES = ast.Tuple | ast.GeneratorExp
_WIDTH = 100


def statement_for(source: Source, node: ast.stmt, call: ast.Call) -> str | None:
    """For a call that is a statement. None if pytest has nothing that means the same."""
    indent, name = source.indent_of(node), called(call)
    if name in ("fail", "skipTest"):
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        return f"pytest.{name.removesuffix('Test')}({', '.join(map(source.of, arguments))})"
    if expected := expected_error_of(call):
        return _with_block(source, expected, indent)
    assertion = assertion_of(call)
    has_plain_keywords = all(keyword.arg in ("msg", "places", "delta") for keyword in call.keywords)
    is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    if assertion and assertion.form and has_plain_keywords and not is_starred:
        return _assert_statement(source, assertion, indent)
    return None


def context_manager_for(source: Source, call: ast.Call) -> str | None:
    """`pytest.raises(...)` or `pytest.warns(...)`."""
    expected = expected_error_of(call)
    if expected is None or expected.classes is None or ("Regex" in called(call) and expected.pattern is None):
        return None
    arguments = source.of(expected.classes)
    if expected.pattern and "Regex" in called(call):
        arguments += f", match={source.of(expected.pattern)}"
    return f"pytest.{'warns' if expected.is_warning else 'raises'}({arguments})"


def _with_block(source: Source, expected: ExpectedError, indent: str) -> str | None:
    manager = context_manager_for(source, expected.call)
    if manager is None or not expected.rest or isinstance(expected.rest[0], ast.Starred):
        return None
    function, *arguments = expected.rest
    listed = ", ".join(map(source.of, [*arguments, *expected.call.keywords]))
    step = "\t" if "\t" in indent else "    "
    return f"with {manager}:\n{indent}{step}{_operand(source, function)}({listed})"


def _assert_statement(source: Source, assertion: Assertion, indent: str) -> str:
    form = assertion.form
    if assertion.method == "assertCountEqual" and any(map(_holds_a_dict, assertion.operands)):
        form = "sorted({0}, key=repr) == sorted({1}, key=repr)"
    stands_alone = form == "{0}" or form.removeprefix("not ").startswith(("isinstance", "re.search", "sorted", "list"))
    claim = form.format(*(_operand(source, operand, stands_alone=stands_alone) for operand in assertion.operands))
    width = max(_WIDTH, *map(len, source.places.lines))
    if " == " in form and "\n" not in claim and len(indent + claim) > width:
        claim = f"(\n{indent}    {claim}\n{indent})"
    if assertion.message:
        return f"assert {claim}, {_operand(source, assertion.message, stands_alone=True)}"
    return f"assert {claim}"


def _holds_a_dict(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Dict) for part in ast.walk(node))


def _operand(source: Source, node: ast.expr, *, stands_alone: bool = False) -> str:
    """In parentheses if it binds too loosely, or if its lines were held together only by the call's."""
    text = source.of(node)
    module = parse(text)
    if module is None or len(module.body) > 1:
        return f"({text})"
    is_negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    lacks_parentheses = isinstance(node, _NEEDS_PARENTHESES) and not text.startswith("(")
    if not stands_alone and (isinstance(node, _BINDS_LOOSELY) or is_negation or lacks_parentheses):
        return f"({text})"
    return text
