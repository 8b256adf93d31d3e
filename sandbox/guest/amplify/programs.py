"""A program is the body of a test with no assertions: some steps that prepare, and one action."""

from __future__ import annotations

import ast
import textwrap
from dataclasses import dataclass, field, replace
from typing import Any, Callable, Iterator

from .request import opens_block

unparse: Callable[[ast.AST], str] = getattr(ast, "unparse", repr)  # from Python 3.9; `main` checks


@dataclass(frozen=True)
class Program:
    host: str
    steps: tuple[str, ...]
    action: str
    inherited: int = field(default=0, compare=False, repr=False)  # how many of the steps are the host's
    without: tuple[str, ...] = ()  # fixtures of the host's that it does not need
    changes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    parent: Program | None = field(default=None, compare=False, repr=False)  # what it differs from in one way

    def but(self, change: str, **parts: Any) -> Program:
        return replace(self, changes=(*self.changes, change), parent=self, **parts)

    def after(self, change: str, *steps: str) -> Program:
        return self.but(change, steps=(*self.steps, *steps))

    def doing(self, action: str, *steps: str) -> Program:
        """Another action, in the same set-up."""
        return Program(self.host, (*self.steps, *steps), action, len(self.steps))

    def with_what_it_uses(self, steps: dict[str, str]) -> Program:
        """`steps` are by the name that each gives."""
        own = self.steps[self.inherited :]
        names = {name for text in (*own, self.action) for name in loads(text)}
        needed = [step for name, step in steps.items() if name in names]
        return replace(self, steps=(*self.steps[: self.inherited], *needed, *own))

    def body(self, ending: str) -> str:
        indent = ""
        parts: list[str] = []
        for step in self.steps:
            parts.append(textwrap.indent(step, indent))
            if opens_block(step):
                indent += "    "
        parts.append(textwrap.indent(ending, indent))
        return "\n".join(parts)

    def call(self) -> ast.Call | None:
        """A new copy of the action's call, for `with_call`."""
        node = expression(self.action)
        node = node.value if isinstance(node, ast.Await) else node
        return node if isinstance(node, ast.Call) else None

    def callee(self) -> str:
        """The name of what the action calls."""
        call = self.call()
        if call and isinstance(call.func, ast.Call) and call.func.args:  # something to import
            return str(getattr(call.func.args[0], "value", "")).replace(":", ".").rpartition(".")[2]
        return last_name(call) if call else ""

    def with_call(self, change: str, call: ast.Call) -> Program:
        prefix = "await " if self.action.startswith("await ") else ""
        return self.but(change, action=prefix + unparse(call))

    def literals(self) -> list[Any]:
        trees = [_parsed(text) for text in (*self.steps, self.action)]
        return [node.value for tree in trees for node in _values_in(tree)]

    def with_literal(self, describe: Callable[[str], str], rewrite: Callable[[Any], str | None]) -> Iterator[Program]:
        """For each literal that `rewrite` gives new code for, the action's first.

        `describe` is given the key or keyword that the literal stands under, if any.
        """
        texts = [*self.steps, self.action]
        for index in reversed(range(len(texts))):
            tree = _parsed(texts[index])
            for number, node in enumerate(_values_in(tree)):
                code = rewrite(node.value)
                if code is not None:
                    edited = [*texts[:index], _replaced(texts[index], number, code), *texts[index + 1 :]]
                    yield self.but(describe(_label(node, tree)), steps=tuple(edited[:-1]), action=edited[-1])


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def set_keyword(call: ast.Call, name: str, value: ast.expr) -> None:
    call.keywords = [*(each for each in call.keywords if each.arg != name), ast.keyword(name, value)]


def last_name(node: ast.AST) -> str:
    """Of `a.b.c` or `a.b.c()`, "c"."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", "")


def loads(step: str) -> set[str]:
    return {
        node.id for node in ast.walk(_parsed(step)) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def stores(step: str) -> set[str]:
    names = (node for node in ast.walk(_parsed(step)) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _parsed(text: str) -> ast.Module:
    return ast.parse(f"{text} pass" if opens_block(text) else text)


def _values_in(node: ast.AST) -> Iterator[ast.Constant]:
    """The constants that are data. Keys, and the names of things to import or patch, are not."""
    if isinstance(node, ast.Constant):
        yield node
        return
    children: list[Any] = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Dict):
        children = node.values
    elif isinstance(node, ast.Subscript):
        children = [node.value]
    elif isinstance(node, ast.Call) and _names_something(node):
        children = list(node.keywords)
    for child in children:
        yield from _values_in(child)


def _label(value: ast.Constant, tree: ast.AST) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.value is value and node.arg != "return_value":
            return node.arg or ""
        if isinstance(node, ast.Dict) and value in node.values:
            return str(getattr(node.keys[node.values.index(value)], "value", ""))
    return ""


def _names_something(call: ast.Call) -> bool:
    callee = unparse(call.func)
    is_patch = "patch" in callee and "client" not in callee
    return is_patch or last_name(call) in ("__", "reverse", "url_for") or callee.endswith(":reverse')")


def _replaced(text: str, number: int, code: str) -> str:
    tree = _parsed(text)
    old = list(_values_in(tree))[number]
    new = expression(code)

    class Replace(ast.NodeTransformer):
        def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
            is_text = isinstance(new, ast.Constant) and isinstance(new.value, str)
            return self.generic_visit(node) if is_text else node

        def visit_Constant(self, node: ast.Constant) -> ast.AST:
            return new if node is old else node

    edited = unparse(Replace().visit(tree))
    return edited.partition("\n")[0] if opens_block(text) else edited
