"""Builds a decoy of a fix: the old behaviour, under the fix's text, docs and version, and perhaps its new names.

A test that passes on the decoy does not need what the fix does.
"""

import ast
import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ....policies.facts import Change
from ....sandbox.git.workspace import Workspace
from ...code.syntax import Function, module_at
from .cosmetic import is_prose, is_version, one_name_each

_PLACEHOLDER = re.compile(r"^( *)__redfirst_text_(\d+)__$", re.MULTILINE)


@dataclass
class Decoy:
    tree: str = ""
    hollow: set[str] = field(default_factory=set[str])  # new functions
    aliases: set[str] = field(default_factory=set[str])  # other new names that may be callable


def build(workspace: Workspace, old: str, new: str, changes: Sequence[Change], wanted: set[str]) -> Decoy:
    """New names are added if `wanted` has them or another added one needs them. New functions only raise."""
    edited = [c for c in changes if c.path.endswith(".py") and c.status != "deleted" and not c.link]
    pairs = {c.path: (module_at(workspace, old, c.path), module_at(workspace, new, c.path)) for c in edited}
    wanted = _with_needs(wanted, list(pairs.values()))
    decoy = Decoy()
    files: dict[str, bytes] = {}
    for change in edited:
        before, after = pairs[change.path]
        if after is None or (before is None and (change.status != "added" or not wanted)):
            continue
        text = (workspace.read(new, change.path) or b"").decode(errors="replace")
        files[change.path] = (
            _Merger(text, wanted, decoy).merged(before or ast.parse(""), after).encode(errors="replace")
        )
    decoy.tree = workspace.overwrite(old, files) if files else old
    decoy.aliases -= decoy.hollow
    return decoy


def sabotage(function: Function) -> None:
    """The function keeps its text, and raises before any of it runs."""
    start = int(ast.get_docstring(function) is not None)
    function.body[start:start] = ast.parse("if __name__: raise NotImplementedError('disabled by redfirst')").body


def _with_needs(wanted: set[str], pairs: Sequence[tuple[ast.Module | None, ast.Module | None]]) -> set[str]:
    needs: dict[str, set[str]] = {}
    for before, after in pairs:
        known = _bound(before.body) if before else set[str]()
        for statement in _split(after.body if after else []):
            for name in _bound([statement]) - known:
                needs.setdefault(name, set()).update(re.findall(r"\w+", ast.unparse(statement)))
    found = set(wanted)
    waiting = list(wanted)
    while waiting:
        more = needs.get(waiting.pop(), set()) - found
        found |= more
        waiting += more
    return found


class _Merger:
    def __init__(self, text: str, wanted: set[str], decoy: Decoy) -> None:
        self._lines = re.split(r"\r\n|\r|\n", text.replace("\0", ""))
        self._wanted, self._decoy = wanted, decoy
        self._texts: list[list[str]] = []

    def merged(self, old: ast.Module, new: ast.Module) -> str:
        self._block(old, new)
        old.body.append(self._placeholder(self._lines))
        code = ast.unparse(ast.fix_missing_locations(old))
        return "\n\n" + _PLACEHOLDER.sub(self._comments, code) + "\n"  # a coding line counts only in the first two

    def _comments(self, found: re.Match[str]) -> str:
        return "".join(f"{found[1]}# {line}\n" for line in self._texts[int(found[2])]) + f"{found[1]}pass"

    def _placeholder(self, lines: list[str]) -> ast.stmt:
        self._texts.append(lines)
        return ast.Expr(ast.Name(f"__redfirst_text_{len(self._texts) - 1}__"))

    def _block(self, old: ast.Module | ast.ClassDef, new: ast.Module | ast.ClassDef) -> None:
        _take_docstring(old, new)
        known = _bound(old.body)
        place = sum(is_prose(x) or getattr(x, "module", "") == "__future__" for x in old.body[:2])
        for statement in _split(new.body):
            names = _bound([statement])
            twins = [index for index, other in enumerate(old.body) if names & _bound([other])]
            if names & known:
                place = max(place, twins[-1] + 1)
                self._dress(old.body, twins[-1], statement)
            elif names & self._wanted or (self._wanted and getattr(statement, "module", "") == "__future__"):
                old.body.insert(place, self._hollowed(statement, top=isinstance(old, ast.Module)))
                place += 1

    def _dress(self, body: list[ast.stmt], index: int, new: ast.stmt) -> None:
        old = body[index]
        if is_version(old) and is_version(new):
            body[index] = new
        elif isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            self._block(old, new)
        elif isinstance(old, Function) and isinstance(new, Function):
            _take_docstring(old, new)
            text = self._placeholder(self._lines[new.lineno - 1 : new.end_lineno])
            old.body.insert(int(ast.get_docstring(old) is not None), text)
            self._add_parameters(old.args, new.args)

    def _add_parameters(self, old: ast.arguments, new: ast.arguments) -> None:
        known = {node.arg for node in ast.walk(old) if isinstance(node, ast.arg)}
        for name in [node.arg for node in (*new.args, *new.kwonlyargs) if node.arg not in known and not old.kwarg]:
            if name in self._wanted:
                old.kwonlyargs.append(ast.arg(name))
                old.kw_defaults.append(ast.Constant(None))

    def _hollowed(self, statement: ast.stmt, *, top: bool) -> ast.stmt:
        statement = copy.deepcopy(statement)
        (self._decoy.hollow if isinstance(statement, Function) else self._decoy.aliases).update(_bound([statement]))
        for node in ast.walk(statement):
            # A function that only returns a constant is a constant by another spelling.
            if isinstance(node, Function) and not (top and node is statement and _is_constant(node)):
                sabotage(node)
        return statement


def _is_constant(function: Function) -> bool:
    code = [statement for statement in function.body if not is_prose(statement)]
    return all(isinstance(x, ast.Return) and isinstance(x.value, ast.Constant | None) for x in code)


def _take_docstring(old: ast.Module | ast.ClassDef | Function, new: ast.Module | ast.ClassDef | Function) -> None:
    if ast.get_docstring(new) is not None:
        old.body[: int(ast.get_docstring(old) is not None)] = new.body[:1]


def _split(block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        yield from one_name_each(statement) or [statement]


def _bound(block: Sequence[ast.AST]) -> set[str]:
    """The names that these statements define in their own scope."""
    names: set[str] = set()
    for node in block:
        if isinstance(node, Function | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            names |= _bound(list(ast.iter_child_nodes(node)))
    return names
