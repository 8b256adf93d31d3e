"""The class that holds a generated test, where the project's own command runs only those."""

import ast
import copy

from ..code.assertions import assertion_of

UNITTEST = "unittest.TestCase"
_METHODS: dict[type, str] = {ast.Eq: "assertEqual", ast.NotEq: "assertNotEqual", ast.Is: "assertIs"}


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


def _with_methods(statement: ast.stmt) -> ast.stmt:
    match statement:
        case ast.Assert(test=ast.Compare(left=left, ops=[operator], comparators=[right])) if type(operator) in _METHODS:
            return ast.Expr(ast.Call(_of_self(_METHODS[type(operator)]), [left, right], []))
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
        case ast.Expr() if (assertion := assertion_of(statement)) and assertion.method in _METHODS.values():
            return ast.Assert(assertion.claim) if assertion.claim else statement
        case ast.With(items=[ast.withitem(context_expr=ast.Call(func=ast.Attribute(attr="assertRaises")) as call)]):
            call.func = ast.Attribute(ast.Name("pytest", ast.Load()), "raises", ast.Load())
            return statement
        case _:
            return statement


def _of_self(name: str) -> ast.Attribute:
    return ast.Attribute(ast.Name("self"), name)
