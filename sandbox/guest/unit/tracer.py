"""Which statements and branches a case takes, as coverage.py counts them, and what its comparisons saw."""

from __future__ import annotations

import ast
import dis
import inspect
from collections import Counter
from contextlib import suppress
from copy import copy
from types import CodeType, FrameType
from typing import Any, Iterable, Iterator, Literal, NamedTuple

from .catalogue import Catalogue
from .guard import guard
from .request import Goal

Scope = Literal["repo", "target", "nothing"]  # what is traced; less is faster
_MOST_LINES = 40_000
_MOST_SIGHTINGS = 5  # of one statement
_MOST_OVERHEARD = 60
_SEARCHES = ("match", "fullmatch", "search", "findall", "finditer")
_PAUSES = {code for name, code in dis.opmap.items() if name in ("YIELD_VALUE", "YIELD_FROM", "RESUME", "LOAD_CONST")}
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_HARMLESS = {"len", "abs", "int", "str", "float", "lower", "upper", "strip", "min", "max", "compile", "type", "get"}


class Attribute(NamedTuple):
    """In a sighting, what `hasattr` asked for."""

    name: str


class _File:
    def __init__(self, path: str, tree: ast.AST | None) -> None:
        self.path = path
        self.first: dict[int, int] = {}  # the line on which each line's statement starts
        self.withs: dict[int, int] = {}  # where each `with` ends
        self.statements: dict[int, ast.AST] = {}
        self.probes: dict[int, list[CodeType]] = {}  # of the statements that are watched
        self.compiled: dict[int, list[CodeType]] = {}
        for node in ast.walk(tree) if tree else ():
            if isinstance(node, (ast.stmt, ast.ExceptHandler)):
                body: Any = getattr(node, "body", None)
                last = node.end_lineno or node.lineno
                if body:
                    end = body[0].lineno - 1
                elif hasattr(node, "cases"):  # a `match`
                    end = node.lineno
                else:
                    end = last
                self.statements.setdefault(node.lineno, node)
                self.first.update(dict.fromkeys(range(node.lineno, end + 1), node.lineno))
                self.first.update({each.lineno: each.lineno for each in body or ()})
                if isinstance(node, (ast.With, ast.AsyncWith)):
                    self.withs[node.lineno] = last


class Tracer:
    def __init__(self, catalogue: Catalogue) -> None:
        self.arcs: set[Goal] = set()
        self.sightings: list[tuple[str, int, Any, Any]] = []  # where, and the two sides of a comparison
        self.overheard: list[tuple[CodeType, dict[str, Any]]] = []  # the repo's calls of its own functions
        self.listening = False
        self.probing = False
        self.lines = 0
        self._looks: Counter[Any] = Counter()
        self._files: dict[str, _File] = {}
        self._watched: set[_File] = set()
        for file, path in catalogue.sources.items():
            if file not in catalogue.targets:
                self._files[file] = _File(path, None)
            elif _parses(catalogue, file):
                self._files[file] = _File(path, catalogue.tree(file))
        self._targets = {file: self._files[file] for file in catalogue.targets if file in self._files}
        self._traced = self._files
        self._by_path = {file.path: file for file in self._files.values()}

    def statement_at(self, path: str, line: int) -> int:
        return self._by_path[path].first.get(line, line)

    def watch(self, places: Iterable[tuple[str, int]]) -> None:
        """Note what the comparisons of these statements see, and of those just before, which often prepare them."""
        for file in self._watched:
            file.probes = {}
        self._watched = set()
        for path, last in places:
            file = self._by_path.get(path)
            for line in range(last - 2, last + 1):
                if file and line in file.statements:
                    if line not in file.compiled:
                        file.compiled[line] = _probes(file.statements[line])
                    file.probes[line] = file.compiled[line]
                    self._watched.add(file)

    def begin(self, probing: bool, scope: Scope) -> None:
        self._traced = {"repo": self._files, "target": self._targets, "nothing": {}}[scope]
        self.arcs = set()
        self.sightings = []
        self.overheard = []
        self.lines = 0
        self._looks.clear()
        self.probing = probing

    @property
    def is_on(self) -> bool:
        return bool(self._traced)

    def __call__(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        file = self._traced.get(code.co_filename)
        if file is None or code.co_name[0] == "<":
            return None
        if self.listening:
            self._overhear(frame)
        path, first, withs, add = file.path, file.first, file.withs, self.arcs.add
        probes = file.probes if self.probing else {}
        last = first.get(frame.f_lineno, 0) if code.co_flags & _RESUMABLE else 0

        def step(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event == "line":
                line = first.get(frame.f_lineno, frame.f_lineno)
                self.lines += 1
                if self.lines > _MOST_LINES:
                    guard.refuse("does not return")
                if line != last and not (line in withs and line < last <= withs[line]):
                    add((path, last, line))
                    last = line
                    if line in probes:
                        self._sight(path, line, probes[line], frame)
            elif event == "return":
                if last and not (code.co_flags & _RESUMABLE and code.co_code[frame.f_lasti] in _PAUSES):
                    add((path, last, -1))
            elif event == "exception" and argument[0] is not StopIteration:
                last = 0
            return step

        return step

    def _overhear(self, frame: FrameType) -> None:
        code, caller = frame.f_code, frame.f_back
        if not caller or caller.f_code.co_filename not in self._files or frame.f_lineno > code.co_firstlineno + 3:
            return
        self._looks[code] += 1
        if self._looks[code] <= _MOST_SIGHTINGS and len(self.overheard) < _MOST_OVERHEARD:
            given: dict[str, Any] = {}
            for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
                value: Any = frame.f_locals.get(name)
                given[name] = copy(value) if type(value) in (list, dict, set) else value  # it may be changed later
            self.overheard.append((code, given))

    def _sight(self, path: str, line: int, probes: list[CodeType], frame: FrameType) -> None:
        self._looks[path, line] += 1
        if self._looks[path, line] > _MOST_SIGHTINGS:
            return
        for probe in probes:
            with suppress(Exception):
                left, right, *is_attribute = eval(probe, frame.f_globals, frame.f_locals)
                self.sightings.append((path, line, left, Attribute(right) if is_attribute else right))


def with_statements(arcs: set[Goal]) -> set[Goal]:
    return arcs | {(path, to, None) for path, _, to in arcs if to and to > 0}


def _parses(catalogue: Catalogue, file: str) -> bool:
    try:
        catalogue.tree(file)
    except (SyntaxError, ValueError):
        return False
    return True


def _probes(statement: ast.AST) -> list[CodeType]:
    """Expressions that give the two sides of each comparison, where looking is unlikely to change anything."""
    pairs: list[list[ast.expr]] = []
    heads = [child for child in ast.iter_child_nodes(statement) if isinstance(child, ast.expr)]
    for node in _nodes(heads):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            pairs += [sides[index : index + 2] for index in range(len(sides) - 1)]
        elif isinstance(node, ast.Call) and node.args:
            method = node.func
            if isinstance(method, ast.Attribute) and method.attr in ("startswith", "endswith"):
                pairs.append([method.value, node.args[0]])
            elif isinstance(method, ast.Attribute) and method.attr in _SEARCHES:
                pairs.append(_text_and_pattern(method.value, node.args))
            elif getattr(method, "id", "") == "isinstance":
                pairs.append(node.args[:2])
            elif getattr(method, "id", "") == "hasattr":
                pairs.append([*node.args, ast.Constant(True)])
    probes: list[CodeType] = []
    for pair in pairs[:4]:
        if len(pair) > 1 and all(map(_harmless, _nodes(pair))):
            expression = ast.fix_missing_locations(ast.Expression(ast.Tuple(pair, ast.Load())))
            probes.append(compile(expression, "<probe>", "eval"))
    return probes


def _text_and_pattern(owner: ast.expr, given: list[ast.expr]) -> list[ast.expr]:
    if getattr(owner, "id", "") == "re" and len(given) > 1:
        return [given[1], ast.Call(ast.Attribute(owner, "compile", ast.Load()), given[:1], [])]
    return [given[0], owner]


def _nodes(trees: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for tree in trees:
        yield from ast.walk(tree)


def _harmless(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", getattr(node.func, "id", "")) in _HARMLESS
    return not isinstance(node, (ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom))
