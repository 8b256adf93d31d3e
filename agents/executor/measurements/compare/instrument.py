"""Puts calls of `guest.compare.hooks` into a module, so that a run tells which parts of each edit it reached."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from .....sandbox.guest.compare.request import HOOKS
from ....code.syntax import Function, after_docstring
from .subjects import closures_of

_WHOLE = "redfirst_whole"
_HEADER = "redfirst_header"
_POSITION = "redfirst_position"
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
# The class stands in for the hooks in a process that a test starts.
_PRELUDE = f"""
class _redfirst:
    mark = entered = lambda *given: None
    truth = operand = lambda *given: given[-1]
    hint = lambda number: object
    watch = lambda key: lambda function: function
_redfirst = __import__("sys").modules.get({HOOKS!r}, _redfirst)
"""


def tag(node: ast.AST, edit: int, *, header: bool = False) -> None:
    """Says that a statement, or only its first line, belongs to an edit. Copies of the node keep this."""
    vars(node).setdefault(_HEADER if header else _WHOLE, set()).add(edit)


def _tags(node: ast.AST, kind: str) -> set[int]:
    return vars(node).get(kind, set())


def watch_from(function: Function, position: int) -> None:
    """Its calls are to be observed above its decorators from this one on, and not beneath them all."""
    vars(function)[_POSITION] = position


def is_tagged(node: ast.AST) -> bool:
    """Whether any part of it belongs to an edit."""
    return any(_tags(part, _WHOLE) or _tags(part, _HEADER) for part in ast.walk(node))


def header_of(node: ast.AST) -> Iterator[tuple[str, object]]:
    """The fields of a statement that are not blocks of other statements."""
    return ((name, value) for name, value in ast.iter_fields(node) if name not in _BLOCKS)


def blocks_of(node: ast.AST) -> dict[str, list[ast.stmt]]:
    """Handlers and cases count as statements here."""
    return {name: getattr(node, name) for name in _BLOCKS if isinstance(getattr(node, name, None), list)}


def edited_code(modules: Iterable[ast.Module]) -> set[str]:
    """Every statement and expression within the edits of one side."""
    found: set[str] = set()
    for module in modules:
        for node in ast.walk(module):
            if _tags(node, _WHOLE) or (_tags(node, _HEADER) and not isinstance(node, Function | ast.ClassDef)):
                found.update(ast.dump(part) for part in ast.walk(node) if isinstance(part, ast.stmt | ast.expr))
    return found


@dataclass
class Marks:
    """What the numbers mean that the instrumented code of one tree reports."""

    edits: dict[int, set[int]] = field(default_factory=dict[int, set[int]])  # by mark
    goals: dict[int, str] = field(default_factory=dict[int, str])  # those that must be reached, in words

    def edits_of(self, marks: Iterable[int]) -> set[int]:
        return {edit for mark in marks for edit in self.edits.get(mark, ())}

    def missed(self, edit: int, reached: Collection[int]) -> list[str]:
        return [goal for mark, goal in self.goals.items() if edit in self.edits[mark] and mark not in reached]

    def add(self, edits: set[int], goal: str = "") -> int:
        number = len(self.edits)
        self.edits[number] = edits
        if goal and edits:
            self.goals[number] = goal
        return number


class Instrumenter:
    def __init__(self, marks: Marks, on_the_other_side: Collection[str]) -> None:
        """Code that the other side has too was only moved, and need not be reached."""
        self._marks = marks
        self._moved = on_the_other_side
        self._watched: Mapping[str, str] = {}

    def text(self, module: ast.Module, watched: Mapping[str, str]) -> bytes:
        """`watched` has the key of each function to observe, by its qualified name. The module is changed."""
        self._watched = watched
        module.body = self._block(module.body, set(), "", traced=False)
        start = len(module.body) - len(after_docstring(module))
        while start < len(module.body) and getattr(module.body[start], "module", "") == "__future__":
            start += 1
        module.body[start:start] = ast.parse(_PRELUDE).body
        return ast.unparse(ast.fix_missing_locations(module)).encode(errors="backslashreplace")

    def _block(self, block: list[ast.stmt], edits: set[int], scope: str | None, *, traced: bool) -> list[ast.stmt]:
        """`scope` is None within a function. In a `traced` one every statement is marked, to guide the search."""
        made: list[ast.stmt] = []
        for node in block:
            whole = edits | _tags(node, _WHOLE)
            own = whole | _tags(node, _HEADER)
            if traced and not _is_idle(node):
                made.append(self._mark(own, "" if ast.dump(node) in self._moved else f"`{_first_line(node)}`"))
            if traced:
                self._header(node, own)
            self._inside(node, whole, own, scope, traced=traced)
            made.append(node)
        return made

    def _inside(self, node: ast.AST, whole: set[int], own: set[int], scope: str | None, *, traced: bool) -> None:
        if isinstance(node, Function) and scope is not None:
            self._function(node, whole, own, scope + node.name)
            return
        if isinstance(node, ast.ClassDef) and scope is not None:
            scope += f"{node.name}."
        for name, block in blocks_of(node).items():
            setattr(node, name, self._block(block, whole, scope, traced=traced))
        if traced and not isinstance(node, ast.stmt):  # a handler or a case
            blocks_of(node)["body"].insert(0, self._mark(own, f"`{_first_line(node)}`" if own - whole else ""))

    def _function(self, node: Function, whole: set[int], own: set[int], name: str) -> None:
        traced = bool(own) or is_tagged(node) or name in self._watched
        closures = closures_of(node)
        code = after_docstring(node)
        opening: list[ast.stmt] = [ast.Expr(_hook("entered", ast.Call(ast.Name("locals"), [], [])))]
        if traced:
            opening.append(self._mark(own, ""))
        docstring = node.body[: len(node.body) - len(code)]
        node.body = [*docstring, *opening, *self._block(code, whole, None, traced=traced)]
        functions = {name: node, **{f"{name}.{inner}": closure for inner, closure in closures.items()}}
        for each in functions.keys() & self._watched.keys():
            decorators = functions[each].decorator_list
            position = vars(functions[each]).get(_POSITION, len(decorators))
            decorators.insert(position, _hook("watch", ast.Constant(self._watched[each])))

    def _mark(self, edits: set[int], goal: str) -> ast.stmt:
        return ast.Expr(_hook("mark", ast.Constant(self._marks.add(edits, goal))))

    def _header(self, node: ast.AST, edits: set[int]) -> None:
        if not isinstance(node, Function | ast.ClassDef):
            self._children(node, edits)

    def _children(self, node: ast.AST, edits: set[int]) -> None:
        is_statement = not isinstance(node, ast.expr)
        for name, value in list(header_of(node) if is_statement else ast.iter_fields(node)):
            if name in ("annotation", "pattern"):
                continue
            is_condition = name in ("test", "ifs", "guard") and not isinstance(node, ast.Assert)
            if isinstance(value, ast.AST):
                setattr(node, name, self._expression(value, edits, is_condition=is_condition))
            elif isinstance(value, list):
                items: list[object] = getattr(node, name)
                for index, item in enumerate(items):
                    if isinstance(item, ast.AST):
                        items[index] = self._expression(item, edits, is_condition=is_condition)

    def _expression(self, node: ast.AST, edits: set[int], *, is_condition: bool, is_new: bool = False) -> ast.AST:
        """Each part of a new condition must be seen both true and false."""
        if not isinstance(node, ast.BoolOp | ast.Compare) and not is_condition:
            self._children(node, edits)
            return node
        is_new = is_new or ast.dump(node) not in self._moved
        if isinstance(node, ast.BoolOp):
            for index, value in enumerate(node.values):
                decides = is_condition or index < len(node.values) - 1
                vars(node)["values"][index] = self._expression(value, edits, is_condition=decides, is_new=is_new)
            return node
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            vars(node)["operand"] = self._expression(node.operand, edits, is_condition=True, is_new=is_new)
            return node
        if not isinstance(node, ast.expr) or isinstance(node, ast.Constant):
            return node
        text = _first_line(node)
        is_new_comparison = ast.dump(node) not in self._moved
        self._children(node, edits)
        if isinstance(node, ast.Compare):
            self._operands(node, edits, f"the boundary of `{text}`" if is_new_comparison else "")
        number = self._marks.add(edits, f"`{text}` being true" if is_new else "")
        self._marks.add(edits, f"`{text}` being false" if is_new else "")
        return _hook("truth", ast.Constant(number), node)

    def _operands(self, node: ast.Compare, edits: set[int], goal: str) -> None:
        number = self._marks.add(edits)
        for operator in node.ops:
            self._marks.add(edits, goal if isinstance(operator, _ORDERINGS) else "")
        operands = enumerate([node.left, *node.comparators])
        node.left, *node.comparators = (
            _hook("operand", ast.Constant(number), ast.Constant(position), value) for position, value in operands
        )


def _hook(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name("_redfirst"), name), list(arguments), [])


def _is_idle(node: ast.AST) -> bool:
    """A handler or a case is marked from within."""
    is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_prose or isinstance(node, ast.Global | ast.Nonlocal | ast.Pass) or not isinstance(node, ast.stmt)


def _first_line(node: ast.AST) -> str:
    return ast.unparse(node).strip().partition("\n")[0][:100]
