"""A script: an example of fixed size, as someone wrote it, cut into set-up and the part to measure."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..app.render import numbered
from ..reproduce.syntax import all_reads, all_writes, reaches_out, walk_all
from .workloads import Workload, statements

_RESERVED = ("n", "run", "workload", "counted", "keys")
_DATA = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.BinOp)
_BUILDERS = ("list", "tuple", "set", "dict", "sorted", "range")


@dataclass(frozen=True, kw_only=True)
class Script:
    about: Workload  # all but the code
    setup: list[ast.stmt]
    action: list[ast.stmt]
    teardown: list[ast.stmt] = field(default_factory=list[ast.stmt])

    @property
    def nodes(self) -> list[ast.stmt]:
        return [*self.setup, *self.action, *self.teardown]

    @property
    def is_harmless(self) -> bool:
        """The finished test runs with no sandbox round it."""
        return not any(map(reaches_out, [*statements(self.about.imports), *self.nodes]))

    def copied(self) -> "Script":
        return copy.deepcopy(self)

    def prepared(self, *, keep: Sequence[str] = ()) -> "Script":
        """With the workload's own names left free, and the call's data built beforehand."""
        script = self.copied()
        stored = {name.id for name in _names(script.nodes) if isinstance(name.ctx, ast.Store)}
        own = all_writes(script.nodes) | stored
        for name in _names(script.nodes):
            if name.id in _RESERVED and name.id in own and name.id not in keep:
                name.id += "_"
        taken = own | all_reads(script.nodes)
        hoisted: list[ast.stmt] = []
        match script.action:
            case [ast.Expr(value=call) | ast.Assign(value=call)]:
                hoisted = list(_hoisted(call, taken))
            case _:
                pass
        return replace(script, setup=[*script.setup, *hoisted])

    def workload(self) -> Workload:
        *action, last = self.action
        match last:
            case ast.Expr(value=value) | ast.Assign(targets=[ast.Name()], value=value):
                result = ast.unparse(value)
            case ast.For(target=target, iter=over, body=[ast.Expr(value=call) | ast.Assign(value=call)], orelse=[]) if (
                isinstance(call, ast.Call) and not all_writes(last.body) & all_reads([call])
            ):
                result = ast.unparse(ast.ListComp(call, [ast.comprehension(target, over, [], 0)]))
            case _:
                action, result = self.action, "None"
        setup, action, teardown = (tuple(map(_text, part)) for part in (self.setup, action, self.teardown))
        return replace(self.about, setup=setup, action=action, result=result, teardown=teardown)


def opened(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements with `with` blocks left open until the workload ends."""
    for node in body:
        if not isinstance(node, ast.With):
            yield node
        elif not any("raises" in ast.unparse(item).lower() for item in node.items):
            for item in node.items:
                bound = f"{ast.unparse(item.optional_vars)} = " if item.optional_vars else ""
                yield from statements([f"{bound}stack.enter_context({ast.unparse(item.context_expr)})"])
            yield from opened(node.body)


def calls_in(node: ast.AST) -> list[ast.Call]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Call)]


def unawaited(node: ast.stmt) -> ast.stmt:
    class Plain(ast.NodeTransformer):
        def visit_Await(self, node: ast.Await) -> ast.AST:
            return self.visit(node.value)

        def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
            return node

    return Plain().visit(copy.deepcopy(node))


def _text(node: ast.stmt) -> str:
    return ast.unparse(ast.fix_missing_locations(node))


def _names(nodes: Sequence[ast.AST]) -> list[ast.Name]:
    return [part for part in walk_all(nodes) if isinstance(part, ast.Name)]


def _hoisted(call: ast.expr, taken: set[str]) -> Iterator[ast.stmt]:
    if isinstance(call, ast.Attribute):
        yield from _hoisted(call.value, taken)
    if not isinstance(call, ast.Call):
        return
    yield from _hoisted(call.func, taken)
    for at, argument in enumerate([*call.args, *(keyword.value for keyword in call.keywords)]):
        if not _is_data(argument):
            yield from _hoisted(argument, taken)
            continue
        name = numbered("data", taken)
        taken.add(name)
        yield ast.Assign([ast.Name(name, ast.Store())], argument, lineno=1)
        if at < len(call.args):
            call.args[at] = ast.Name(name, ast.Load())
        else:
            call.keywords[at - len(call.args)].value = ast.Name(name, ast.Load())


def _is_data(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        joins = isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Constant)
        return joins or (ast.unparse(node.func) in _BUILDERS and all(map(_is_plain, node.args)))
    return isinstance(node, _DATA)


def _is_plain(node: ast.expr) -> bool:
    return not isinstance(node, ast.Call) or _is_data(node) or ast.unparse(node.func) in ("reversed", "map", "zip")
