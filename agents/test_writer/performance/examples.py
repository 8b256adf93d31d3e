"""Scripts from the repo's own tests, with their fixtures and helpers written out."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from ...code.codebase import Codebase, parse
from ...code.syntax import Function, called
from ..reproduce.syntax import IMPORTS, all_reads, all_writes, writes
from .scripts import Script, calls_in, opened, unawaited
from .workloads import Workload, statements

_FOLDER = "from pathlib import Path\nfrom tempfile import TemporaryDirectory\n"
_BUILT_IN = {
    "tmp_path": f"{_FOLDER}tmp_path = Path(stack.enter_context(TemporaryDirectory()))",
    "tmpdir": f"{_FOLDER}tmpdir = Path(stack.enter_context(TemporaryDirectory()))",
    "monkeypatch": "import pytest\nmonkeypatch = stack.enter_context(pytest.MonkeyPatch.context())",
    "self": "from types import SimpleNamespace\nself = SimpleNamespace()",
}
_MOST_FILES = 8


@dataclass
class Example:
    """One test as plain statements, in which the calls that it asserted on stand alone."""

    origin: str
    top: list[ast.stmt]  # of its module, and of the conftest files above it
    body: list[ast.stmt] = field(default_factory=list[ast.stmt])
    teardown: list[ast.stmt] = field(default_factory=list[ast.stmt])
    own: int = 0  # where the test's own statements begin
    given: set[str] = field(default_factory=set[str])

    def script(self, before: int, call: ast.expr, about: Workload) -> Script:
        """The call, after the statements up to `before`."""
        setup = [node for node in self.body[:before] if not isinstance(node, IMPORTS)]
        action: list[ast.stmt] = [ast.Expr(call)]
        inner = [node for node in self.body if isinstance(node, IMPORTS)]
        needed = _needed([*self.top, *inner], [*setup, *action, *self.teardown])
        imports = tuple(dict.fromkeys(ast.unparse(node) for node in needed if isinstance(node, IMPORTS)))
        helpers = [node for node in needed if not isinstance(node, IMPORTS)]
        about = replace(about, origin=self.origin, imports=imports)
        return Script(about=about, setup=[*helpers, *setup], action=action, teardown=self.teardown)

    def calls(self, wanted: Callable[[ast.Call], bool]) -> Iterator[tuple[int, ast.Call]]:
        for at, node in enumerate(self.body[self.own :], self.own):
            if isinstance(node, ast.Expr | ast.Assign):
                yield from ((at, call) for call in calls_in(node) if wanted(call))


def examples(codebase: Codebase, paths: Sequence[str], word: str) -> Iterator[Example]:
    """The tests in these files whose text matches `word`."""
    for path in paths[:_MOST_FILES]:
        above = [str(folder / "conftest.py") for folder in reversed(PurePosixPath(path).parents)]
        trees = [parse(codebase.text(file)) for file in (*above, path) if file in codebase.files]
        top: list[ast.stmt] = []
        for tree in filter(None, trees):
            for node in tree.body:
                top += _one_name_each(node, path, codebase)
        module = trees[-1]
        if module is None:
            continue
        classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
        for owner in (module, *classes):
            functions = [node for node in owner.body if isinstance(node, Function)]
            for test in functions:
                if test.name.startswith("test") and re.search(word, ast.unparse(test)):
                    yield from _written_out(test, functions, Example(f"the call in {path}::{test.name}", top))


def from_tests(codebase: Codebase, paths: Sequence[str], name: str, about: Workload) -> Iterator[Script]:
    """The examples with the most data first."""
    found: list[Script] = []
    for example in list(examples(codebase, paths, rf"\b{re.escape(name)}\("))[:20]:
        for at, call in list(example.calls(lambda call: called(call) == name))[:1]:
            found.append(example.script(at, call, about))
    yield from sorted(found, key=lambda script: -min(_size(script), 4000))


def _size(script: Script) -> int:
    return sum(len(ast.dump(node)) for node in script.nodes)


def _one_name_each(node: ast.stmt, path: str, codebase: Codebase) -> list[ast.stmt]:
    if isinstance(node, ast.Import):
        return [ast.Import([alias]) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        package = (codebase.module_name(path) or "").split(".")[: -node.level] if node.level else []
        return [ast.ImportFrom(".".join(filter(None, [*package, node.module])), [alias], 0) for alias in node.names]
    return [node]


def _is_fixture(node: ast.stmt) -> bool:
    return isinstance(node, Function) and any("fixture" in ast.unparse(mark) for mark in node.decorator_list)


def _needed(top: Sequence[ast.stmt], users: Sequence[ast.stmt]) -> list[ast.stmt]:
    offered = [node for node in top if not _is_fixture(node)]
    wanted = all_reads(users) - all_writes(users)
    chosen: list[ast.stmt] = []
    while True:
        more = [node for node in offered if writes(node) & wanted]
        if len(more) == len(chosen):
            return chosen
        chosen = more
        wanted |= all_reads(chosen)


def _written_out(test: Function, neighbours: Sequence[Function], example: Example) -> Iterator[Example]:
    fixtures = {
        node.name: node for node in (*example.top, *neighbours) if isinstance(node, Function) and _is_fixture(node)
    }
    _first_parameters(test, example)
    if all(_provide(parameter.arg, fixtures, example) for parameter in test.args.args):
        preparing = [node for node in neighbours if node.name in ("setUp", "setup_method")]
        example.body += [part for node in preparing for part in _plain(node.body)]
        example.own = len(example.body)
        example.body += _plain(test.body)
        yield example


def _first_parameters(test: Function, example: Example) -> None:
    for mark in test.decorator_list:
        match mark:
            case ast.Call(args=[names, ast.List(elts=rows) | ast.Tuple(elts=rows)]) if (
                rows and called(mark) == "parametrize"
            ):
                listed = re.findall(r"\w+", ast.unparse(names))
                row = max(rows, key=lambda row: min(len(ast.unparse(row)), 80))
                values = row.args if isinstance(row, ast.Call) and called(row) == "param" else [row]
                values = getattr(row, "elts", values) if len(listed) > 1 else values
                example.body += statements([f"{x} = {ast.unparse(y)}" for x, y in zip(listed, values, strict=False)])
                example.given.update(listed)
            case _:
                pass


def _provide(name: str, fixtures: dict[str, Function], example: Example) -> bool:
    if name in example.given:
        return True
    example.given.add(name)
    if name not in fixtures:
        example.body += statements([_BUILT_IN.get(name, "")])
        return name in _BUILT_IN
    if not all(_provide(parameter.arg, fixtures, example) for parameter in fixtures[name].args.args):
        return False
    body = list(_plain(fixtures[name].body))
    for at, node in enumerate(body):
        match node:
            case ast.Return(value=value) | ast.Expr(value=ast.Yield(value=value)):
                same = isinstance(value, ast.Name) and value.id == name
                if value and not same:
                    example.body += statements([f"{name} = {ast.unparse(value)}"])
                example.teardown[:0] = body[at + 1 :]
                break
            case _:
                example.body.append(node)
    return True


def _plain(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for node in map(unawaited, opened(body)):
        match node:
            case ast.Try(handlers=[]):
                yield from _plain([*node.body, *node.finalbody])
            case ast.Assert(test=test):
                yield from _outermost(test)
            case ast.Expr(value=ast.Call() as call) if called(call).startswith("assert"):
                yield from (part for argument in call.args for part in _outermost(argument))
            case ast.Expr(value=ast.Constant()):
                pass
            case _:
                yield node


def _outermost(node: ast.AST) -> Iterator[ast.stmt]:
    if isinstance(node, ast.Call):
        yield ast.Expr(node)
    elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        yield from _outermost(node.generators[0].iter)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _outermost(child)
