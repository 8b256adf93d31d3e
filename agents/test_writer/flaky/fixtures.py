"""Gives a test a new fixture."""

import ast
from textwrap import dedent

from ...code import editor
from ...code.source import Source
from ...code.syntax import Definition, Function
from ...code.text import EditError


def function_of(source: Source, test: str) -> Function:
    """For a test that the file is known to have. Every edit makes a new node of it."""
    function = source.function(test)
    if function is None:
        raise EditError(f"{source.path} does not define {test}.")
    return function


def using_fixture(source: Source, test: str, name: str, code: str, *, everywhere: bool = False) -> Source:
    """`NAME` stands for the fixture's name in its code."""
    decorator = "@pytest.fixture(autouse=True)" if everywhere else "@pytest.fixture"
    source = editor.add_imports(source, "import pytest")
    user = _first_test(source, test) if everywhere else source.lineage(test)[0]
    source, name = editor.define(source, name, f"{decorator}\n{dedent(code).strip()}", above=user)
    if everywhere:
        return source
    return editor.add_decorators(source, function_of(source, test), f'pytest.mark.usefixtures("{name}")')


def _first_test(source: Source, test: str) -> ast.stmt:
    own = source.lineage(test)[0]
    definitions = (node for node in source.module.body if isinstance(node, Definition))
    return next(node for node in definitions if node is own or node.name.lower().startswith("test"))
