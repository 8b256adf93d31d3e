"""A piece of the search's code, with its syntax tree. Edits keep the spelling of all that they leave alone."""

import ast
from collections.abc import Callable, Iterator

from ....sandbox.guest.unit.request import plain
from ...code.source import Source
from ...code.text import Node, Span, replace_spans


class Snippet:
    def __init__(self, code: str) -> None:
        self.text = plain(code)
        self._source = Source("", self.text)
        body = self._source.module.body
        self.statement = body[0] if len(body) == 1 else None
        self.expression = self.statement.value if isinstance(self.statement, ast.Expr) else None
        self.variable = ""  # that it assigns to
        self.value = self.expression  # or what it assigns
        match self.statement:
            case ast.Assign(targets=[ast.Name(id=variable)], value=value):
                self.variable, self.value = variable, value
            case _:
                pass

    def nodes(self) -> Iterator[ast.AST]:
        return ast.walk(self._source.module)

    def names(self) -> list[ast.Name]:
        """In the order of the text."""
        found = [node for node in self.nodes() if isinstance(node, ast.Name)]
        return sorted(found, key=lambda node: (node.lineno, node.col_offset))

    def of(self, node: Node) -> str:
        """Without the brackets around it."""
        return self._source.of(node)

    def replaced(self, change: Callable[[ast.expr], str | None]) -> str:
        """With new text for each outermost expression for which `change` gives some."""
        replacements: list[tuple[Span, str]] = []
        waiting: list[ast.AST] = [self._source.module]
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.expr) and (new := change(node)) is not None:
                replacements.append((self._source.places.span(node), new))
            else:
                waiting += ast.iter_child_nodes(node)
        return replace_spans(self.text, replacements)

    def with_text(self, node: ast.AST, new: str) -> str:
        return self.replaced(lambda each: new if each is node else None)


def imported(node: ast.AST | None) -> tuple[str, str] | None:
    """The module and the name, if it is the mark for something to import."""
    match node:
        case ast.Call(func=ast.Name(id="__"), args=[ast.Constant(value=str(path))]):
            module, _, name = path.partition(":")
            return module, name
        case _:
            return None


def is_variable(node: ast.AST | None) -> bool:
    """Whether it is one of v0, v1 and so on."""
    return isinstance(node, ast.Name) and node.id[0] == "v" and node.id[1:].isdigit()


def root(node: ast.expr | None) -> ast.expr | None:
    """What a chain of attributes, items and calls starts from."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call) and not imported(node):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node
