"""Cuts the change to a Python file into edits, statement by statement. Layout, comments and docstrings are none."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from importlib.util import decode_source
from textwrap import dedent
from typing import Any, cast

from ....code.codebase import parse
from ....code.syntax import Definition, Function, Import, is_constant, line_range
from ..compare.instrument import blocks_of, header_of
from ..cosmetic import is_prose, one_name_each
from .decorators import may_register
from .edit import CodeEdit

_ALIKE = 0.5
_DEEPEST = 100
_MOST_PAIRINGS = 900


@dataclass(frozen=True)
class File:
    path: str
    lines: list[str]
    module: ast.Module

    def text(self, nodes: Sequence[ast.stmt], *, header: bool = False) -> str:
        if not nodes or isinstance(nodes[0], Import | ast.match_case):
            return "\n".join(ast.unparse(node) for node in nodes)
        first = line_range(nodes[0])[0]
        last = line_range(nodes[-1])[1]
        if header:
            inner = next(node for block in blocks_of(nodes[0]).values() for node in block)
            last = max(nodes[0].lineno, _line_of(inner) - 1)
        return dedent("\n".join(self.lines[first - 1 : last])).rstrip()


def read(path: str, data: bytes | None) -> File | None:
    """A file that is not there reads as empty. None if it is not Python that this interpreter reads."""
    try:
        text = decode_source(data or b"")
    except (SyntaxError, ValueError):
        return None
    module = parse(text)
    if module is None or _is_too_deep(module):
        return None
    for node in ast.walk(module):
        for name, block in blocks_of(node).items():
            setattr(node, name, _as_it_runs(block))
    return File(path, text.split("\n"), module)


def _is_too_deep(module: ast.Module) -> bool:
    """Copying and printing a syntax tree are recursive."""
    level: list[ast.AST] = [module]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return bool(level)


def _as_it_runs(block: list[ast.stmt]) -> list[ast.stmt]:
    """One import to a statement, and without what only a type checker sees."""
    kept: list[ast.stmt] = []
    for index, node in enumerate(block):
        if isinstance(node, ast.If) and re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", ast.unparse(node.test)):
            kept += _as_it_runs(node.orelse)
        elif isinstance(node, Import):
            kept += [ast.copy_location(single, node) for single in one_name_each(node)]
        elif not _is_overload(node, block[index + 1 :]):
            kept.append(node)
    return kept or [ast.copy_location(ast.Pass(), node) for node in block[:1]]


def _is_overload(node: ast.stmt, following: Sequence[ast.stmt]) -> bool:
    if not isinstance(node, Function) or not any(ast.unparse(x).endswith("overload") for x in node.decorator_list):
        return False
    return any(isinstance(other, Function) and other.name == node.name for other in following)


def key_of(node: ast.AST) -> str:
    """The same for code that differs only in docstrings."""
    blocks = [" ".join(key_of(x) for x in block if not is_prose(x)) for block in blocks_of(node).values()]
    return f"{_header_key(node)}{{{'|'.join(blocks)}}}"


def _header_key(node: ast.AST) -> str:
    return f"{type(node).__name__}({', '.join(_dump(value) for _, value in header_of(node))})"


def _dump(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_dump, cast(list[object], value)))}]"
    return ast.dump(value).replace(", kind='u')", ")") if isinstance(value, ast.AST) else repr(value)


def similarity(old: ast.AST, new: ast.AST) -> float:
    words = (re.findall(r"\w+|\S", ast.unparse(node))[:400] for node in (old, new))
    return SequenceMatcher(None, *words, autojunk=False).ratio()


def _line_of(node: ast.stmt) -> int:
    return node.pattern.lineno if isinstance(node, ast.match_case) else line_range(node)[0]


@dataclass(frozen=True)
class Differ:
    old: File
    new: File
    scope: str = ""
    function: str = ""

    def edits(self) -> list[CodeEdit]:
        return list(self.block(self.old.module.body, self.new.module.body, 1))

    def block(self, old: list[ast.stmt], new: list[ast.stmt], line: int) -> Iterator[CodeEdit]:
        """`line` is where the block stands, for when it has no statement left."""
        old = [node for node in old if not is_prose(node)]
        code = [node for node in new if not is_prose(node)]
        if not self.function:
            # Where a plain definition or an import stands makes a difference only at import, which is tried.
            partners = _same_names(old, code)
            for before, after in partners:
                yield from self._pair(before, after, new)
            old = [node for node in old if all(node is not before for before, _ in partners)]
            code = [node for node in code if all(node is not after for _, after in partners)]
        keys = ([self._key(node) for node in nodes] for nodes in (old, code))
        for kind, first, end, new_first, new_end in SequenceMatcher(None, *keys, autojunk=False).get_opcodes():
            if kind == "equal":
                for before, after in zip(old[first:end], code[new_first:new_end], strict=True):
                    yield from self._pair(before, after, new)
            else:
                following = new.index(code[new_end]) if new_end < len(code) else len(new)
                yield from self._gap(old[first:end], code[new_first:new_end], new, following, line)

    def _key(self, node: ast.stmt) -> str:
        return f"{type(node).__name__} {node.name}" if isinstance(node, Definition) else key_of(node)

    def _gap(
        self, old: list[ast.stmt], new: list[ast.stmt], block: list[ast.stmt], following: int, line: int
    ) -> Iterator[CodeEdit]:
        """Statements that are most alike are paired, and then those on either side of them."""
        if best := _most_alike(old, new):
            at, new_at = best
            yield from self._gap(old[:at], new[:new_at], block, block.index(new[new_at]), line)
            yield from self._pair(old[at], new[new_at], block)
            yield from self._gap(old[at + 1 :], new[new_at + 1 :], block, following, line)
            return
        start = block.index(new[0]) if new else following
        is_rewrite = bool(old and new and self.function)
        # Checks at the head of a rewritten stretch are edits of their own.
        while old and (not is_rewrite or (len(old) > 1 and _is_guard(old[0]))):
            yield self._edit(old[:1], [], block, start, line)
            old = old[1:]
        while new and (not is_rewrite or (len(new) > 1 and _is_guard(new[0]))):
            yield self._edit([], new[:1], block, block.index(new[0]), line)
            new = new[1:]
        if is_rewrite:
            yield self._edit(old, new, block, block.index(new[0]), line)

    def _pair(self, old: ast.stmt, new: ast.stmt, block: list[ast.stmt]) -> Iterator[CodeEdit]:
        if key_of(old) == key_of(new):
            return
        if not blocks_of(new):
            yield self._edit([old], [new], block, block.index(new), 0)
            return
        inner = self
        if isinstance(new, Function) and not self.function:
            inner = replace(self, function=self.scope + new.name)
        if _header_key(old) != _header_key(new):
            yield inner._edit([old], [new], block, block.index(new), 0, header=True)
        if isinstance(new, ast.ClassDef) and not self.function:
            inner = replace(self, scope=f"{self.scope}{new.name}.")
        for name, statements in blocks_of(new).items():
            yield from inner.block(blocks_of(old)[name], statements, _line_of(new))

    def _edit(
        self,
        old: list[ast.stmt],
        new: list[ast.stmt],
        block: list[ast.stmt],
        index: int,
        line: int,
        header: bool = False,
    ) -> CodeEdit:
        if index < len(block):
            line = _line_of(block[index])
        elif block:
            line = (getattr(block[-1], "end_lineno", None) or line) + 1
        return CodeEdit(
            path=self.new.path,
            line=line,
            old_text=self.old.text(old, header=header),
            new_text=self.new.text(new, header=header),
            scope=self.scope,
            function=self.function,
            block=block,
            index=index,
            old=old,
            new=new,
            is_header=header,
        )


def _same_names(old: list[ast.stmt], new: list[ast.stmt]) -> list[tuple[ast.stmt, ast.stmt]]:
    """Imports and definitions that each side has once. Not those whose place can matter."""
    has_star = any(isinstance(node, Import) and node.names[0].name == "*" for node in (*old, *new))

    def named(nodes: list[ast.stmt]) -> dict[str, ast.stmt]:
        names: list[tuple[str, ast.stmt]] = []
        for node in nodes:
            if isinstance(node, Import) and not has_star:
                names.append((f"import {node.names[0].asname or node.names[0].name}", node))
            elif isinstance(node, Definition):
                names.append((f"{type(node).__name__} {node.name}", node))
        counts = Counter(name for name, _ in names)
        return {name: node for name, node in names if counts[name] == 1 and not _depends_on_its_place(node)}

    before = named(old)
    return [(before[name], node) for name, node in named(new).items() if name in before]


def _depends_on_its_place(node: ast.stmt) -> bool:
    if isinstance(node, Function):
        defaults = [default for default in (*node.args.defaults, *node.args.kw_defaults) if default]
        if not all(map(is_constant, defaults)):
            return True
    return may_register(node)


def _most_alike(old: list[ast.stmt], new: list[ast.stmt]) -> tuple[int, int] | None:
    if len(old) * len(new) > _MOST_PAIRINGS:
        return None
    scores: dict[tuple[int, int], float] = {}
    for at, before in enumerate(old):
        for new_at, after in enumerate(new):
            if _can_pair(before, after):
                has_same_header = bool(blocks_of(after)) and _header_key(before) == _header_key(after)
                scores[at, new_at] = similarity(before, after) + has_same_header + _has_same_target(before, after)
    best = max(scores, key=scores.__getitem__, default=None)
    is_only_choice = len(old) == len(new) == 1
    return best if best and (is_only_choice or scores[best] >= _ALIKE) else None


def _has_same_target(old: ast.stmt, new: ast.stmt) -> bool:
    return bool(_target(old)) and _target(old) == _target(new)


def _target(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    return ast.unparse(node.target) if isinstance(node, ast.AnnAssign) else ""


def _can_pair(old: ast.stmt, new: ast.stmt) -> bool:
    if _has_same_target(old, new):
        return True
    if type(old) is not type(new) or isinstance(new, Import):
        return False
    if isinstance(old, Definition) and isinstance(new, Definition):
        return old.name == new.name
    if isinstance(old, ast.Try) and isinstance(new, ast.Try):  # it must stay valid whatever is undone
        return bool(old.handlers) == bool(new.handlers)
    return True


def _is_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and isinstance(node.body[-1], ast.Raise | ast.Return)
