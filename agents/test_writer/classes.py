"""Turns a generated test function into a method, for a class of its own or of the project's, and back."""

import ast
import copy

from ..code import editor
from ..code.assertions import assertion_of
from ..code.source import Source
from ..code.syntax import Function
from ..code.text import Span

UNITTEST = "unittest.TestCase"
_METHODS: dict[type, str] = {
    ast.Eq: "assertEqual",
    ast.NotEq: "assertNotEqual",
    ast.Is: "assertIs",
    ast.IsNot: "assertIsNot",
    ast.In: "assertIn",
    ast.NotIn: "assertNotIn",
    ast.Lt: "assertLess",
    ast.LtE: "assertLessEqual",
    ast.Gt: "assertGreater",
    ast.GtE: "assertGreaterEqual",
}


def spelled(base_class: str) -> tuple[str, str]:
    """The import that a base class needs, and its name after that import."""
    if base_class in ("", UNITTEST):
        return "import unittest", UNITTEST
    module, _, name = base_class.rpartition(".")
    return f"from {module} import {name}", name


def as_class(function: ast.FunctionDef, base: str) -> ast.ClassDef:
    """A test function as the one method of a class. unittest would not explain the failure of a plain `assert`."""
    name = "Test" + "".join(word.capitalize() for word in function.name.split("_")[1:5])
    holder = ast.parse(f"class {name}({base}):\n    def {function.name}(self): pass").body[0]
    assert isinstance(holder, ast.ClassDef) and isinstance(holder.body[0], ast.FunctionDef)
    holder.body[0].body = [_with_methods(ast.parse(ast.unparse(statement)).body[0]) for statement in function.body]
    return ast.fix_missing_locations(holder)


def as_method(source: Source, *, unittest: bool) -> Source:
    """The one function of `source` as a method, still at the margin. Its comments and its spelling stay."""
    function = source.module.body[0]
    assert isinstance(function, Function)
    opening = source.text.index("(", source.name_span(function).end) + 1
    edits = [(Span(opening, opening), "self, " if ast.unparse(function.args) else "self")]
    for node in ast.walk(function) if unittest else ():
        if isinstance(node, ast.Assert):
            method, operands = _method_for(node.test)
            arguments = [_argument(source, part) for part in (*operands, node.msg) if part]
            edits.append((source.places.span(node), f"self.{method}({', '.join(arguments)})"))
        elif isinstance(node, ast.withitem) and not node.optional_vars:  # what `as` gives differs between the two
            call = node.context_expr
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "pytest.raises" and not call.keywords:
                edits.append((source.places.span(call.func), "self.assertRaises"))
    return editor.replace(source, *edits)


def _method_for(test: ast.expr) -> tuple[str, list[ast.expr]]:
    match test:
        case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot() as operator], comparators=[ast.Constant(value=None)]):
            return _METHODS[type(operator)] + "None", [left]
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            return _METHODS[type(operator)], [left, right]
        case ast.Call(func=ast.Name(id="isinstance"), args=[value, kind]):
            return "assertIsInstance", [value, kind]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return "assertFalse", [operand]
        case _:
            return "assertTrue", [test]


def _argument(source: Source, node: ast.expr) -> str:
    return source.of(node) if node.lineno == node.end_lineno else ast.unparse(node)


def _with_methods(statement: ast.stmt) -> ast.stmt:
    match statement:
        case ast.Assert(test=ast.Compare(ops=[_]) as test):
            method, operands = _method_for(test)
            return ast.Expr(ast.Call(_of_self(method), operands, []))
        case ast.With(items=[ast.withitem(context_expr=ast.Call(keywords=[]) as call)]):
            if ast.unparse(call.func) == "pytest.raises":
                call.func = _of_self("assertRaises")
            return statement
        case _:
            return statement


def as_function(method: ast.FunctionDef) -> ast.FunctionDef:
    """The reverse, on the same lines, for code that reads only plain test functions."""
    function = copy.deepcopy(method)
    function.body = [ast.copy_location(_with_asserts(statement), statement) for statement in function.body]
    return ast.fix_missing_locations(function)


def _with_asserts(statement: ast.stmt) -> ast.stmt:
    match statement:
        case ast.Expr() if (assertion := assertion_of(statement)) and assertion.method.removesuffix(
            "None"
        ) in _METHODS.values():
            return ast.Assert(assertion.claim) if assertion.claim else statement
        case ast.With(items=[ast.withitem(context_expr=ast.Call(func=ast.Attribute(attr="assertRaises")) as call)]):
            call.func = ast.Attribute(ast.Name("pytest", ast.Load()), "raises", ast.Load())
            return statement
        case _:
            return statement


def _of_self(name: str) -> ast.Attribute:
    return ast.Attribute(ast.Name("self"), name)
