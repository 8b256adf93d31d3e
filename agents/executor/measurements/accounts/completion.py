"""Finds the edits that no test pins, but that only complete a fix which is pinned."""

import ast
import re
from collections.abc import Collection
from difflib import SequenceMatcher

from ..compare.subjects import words_in
from .change import code_edits
from .edit import CodeEdit, Edit
from .needs import parts_of

_ALIKE = 0.6
_NEARLY_THE_SAME = 0.8


def what_it_completes(edit: Edit, pinned: Collection[Edit]) -> str:
    """In words. Empty if it stands on its own."""
    for other in pinned:
        if _is_twin(edit, other):
            return f"It makes the same correction as the pinned edit at {other.path}:{other.line}."
    if isinstance(edit, CodeEdit) and _only_raises(edit):
        for other in code_edits(pinned):
            if (other.path, other.function) == (edit.path, edit.function) and _new_words(other) & _words(edit):
                return f"It is the error branch of the pinned edit at line {other.line}."
    return ""


def _is_twin(edit: Edit, other: Edit) -> bool:
    if not (edit.holder and other.holder) and (isinstance(edit, CodeEdit) or isinstance(other, CodeEdit)):
        return False
    correction = _correction(edit)
    if correction != _correction(other):
        return False
    if not edit.new_text:  # a check that is dropped in two places is two decisions
        return isinstance(edit, CodeEdit) and not any(isinstance(node, ast.If | ast.Assert) for node in edit.old)
    # A changed number or operator alone says little: the code around it must be alike too.
    words = [word for _, added in correction for word in added if word.isidentifier()]
    if len(words) > 1:
        return True
    is_beside_it = bool(edit.holder) and (edit.path, edit.holder) == (other.path, other.holder)
    likeness = SequenceMatcher(None, _tokens(edit.old_text), _tokens(other.old_text)).ratio()
    return likeness >= (_ALIKE if is_beside_it else _NEARLY_THE_SAME)


def _correction(edit: Edit) -> list[tuple[list[str], list[str]]]:
    old = _tokens(edit.old_text)
    new = _tokens(edit.new_text)
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(old[a:b], new[c:d]) for kind, a, b, c, d in opcodes if kind != "equal"]


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+|\S", re.sub(r"(?m)\s#\s.*$", "", text))[:500]


def _only_raises(edit: CodeEdit) -> bool:
    if edit.old or not edit.function:
        return False
    branches = [node for node in edit.new if isinstance(node, ast.If | ast.ExceptHandler)]
    return branches == edit.new and all(_raises(node) for node in branches)


def _raises(node: ast.If | ast.ExceptHandler) -> bool:
    return isinstance(node.body[0], ast.Raise) and not getattr(node, "orelse", None)


def _words(edit: CodeEdit) -> set[str]:
    return {word for node in edit.new for word in words_in(getattr(node, "test", node))}


def _new_words(edit: CodeEdit) -> set[str]:
    """The names that an edit brings into its function."""

    def names(nodes: list[ast.stmt]) -> set[str]:
        parts = list(parts_of(edit, nodes))
        parameters = {part.arg for part in parts if isinstance(part, ast.arg)}
        return parameters | {part.id for part in parts if isinstance(part, ast.Name)}

    return names(edit.new) - names(edit.old) - {"self", "cls"}
