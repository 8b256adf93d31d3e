"""Puts a model's version of a function into its file. Statements that it leaves the same keep their bytes."""

import ast
import copy
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from ..code import editor
from ..code.codebase import parse
from ..code.source import Source
from ..code.syntax import Definition, Function, after_docstring
from ..code.text import EditError
from ..llm.code_blocks import blocks_in


def function_at(source: Source, qualname: str) -> Function | None:
    found: ast.stmt | None = None
    members = source.module.body
    for name in qualname.split("."):
        found = next((node for node in reversed(members) if isinstance(node, Definition) and node.name == name), None)
        members = found.body if isinstance(found, ast.ClassDef) else []
    return found if isinstance(found, Function) else None


def shown(function: Function) -> str:
    """Without the docstring, which a model would be slow to read and slower to copy."""
    bare = copy.copy(function)
    bare.body = _code(function)
    bare.decorator_list = []
    return ast.unparse(bare)


def rewritten(source: Source, qualname: str, answer: str) -> Source | None:
    """The file with the answer's version of the function; None if the answer has none, or changes nothing."""
    old = function_at(source, qualname)
    new = _new_version(old, answer) if old else None
    if old is None or new is None:
        return None
    try:
        edited = editor.change(source, *_changes(_code(old), _code(new)))
        if _parameters(new) != _parameters(old) and (function := function_at(edited, qualname)):
            edited = editor.copy_signature(edited, function, new)
    except EditError:
        return None
    return edited


def _new_version(old: Function, answer: str) -> Function | None:
    """The last one that differs."""
    found = None
    for module in filter(None, map(parse, blocks_in(answer))):
        for node in ast.walk(module):
            if isinstance(node, Function) and node.name == old.name and shown(node) != shown(old):
                found = node
    return found


def _changes(old: Sequence[ast.stmt], new: Sequence[ast.stmt]) -> Iterator[editor.Change]:
    matcher = SequenceMatcher(None, [ast.dump(node) for node in old], [ast.dump(node) for node in new], autojunk=False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        code = "\n".join(map(ast.unparse, new[new_start:new_end]))
        if tag == "insert" and start == 0:
            yield editor.Change("before", old[0], code)
        elif tag == "insert":
            yield editor.Change("after", old[start - 1], code)
        elif tag != "equal":
            yield editor.Change("instead", old[start], code)
            yield from (editor.Change("instead", statement, "") for statement in old[start + 1 : end])


def _code(function: Function) -> list[ast.stmt]:
    return after_docstring(function) or function.body


def _parameters(function: Function) -> tuple[list[str], list[str]]:
    """Names and defaults. A model that only drops the annotations does not change the signature."""
    defaults = [ast.dump(value) for value in (*function.args.defaults, *function.args.kw_defaults) if value]
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)], defaults
