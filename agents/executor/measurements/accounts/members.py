"""One statement can hold several edits: the entries of a table, the keywords of a call, the parts of a condition."""

import ast
import copy
from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from ..compare.instrument import header_of
from .edit import CodeEdit, Edit

Member = tuple[Any, ...]  # an entry of a dict has two nodes


def count_members(edit: CodeEdit) -> int:
    """How many members of its statement can be undone on their own. None can, if the edit is one such member."""
    if len(edit.old) != 1 or len(edit.new) != 1 or type(edit.old[0]) is not type(edit.new[0]):
        return 0
    mixer = _Mixer(())
    mixer.mixed(edit.old[0], edit.new[0])
    return mixer.members if mixer.members + mixer.others > 1 else 0


def with_members(edit: CodeEdit, chosen: Collection[int], number: int) -> CodeEdit:
    """The edit that leads from a statement with the chosen members as they were to the new statement."""
    old = _Mixer(chosen).mixed(edit.old[0], edit.new[0])
    text = ast.unparse(old)
    if edit.is_header:
        text = text.partition("\n")[0]
    return replace(edit, old=[old], old_text=text, number=number, needs=set[Edit]())


class _Mixer:
    def __init__(self, chosen: Collection[int]) -> None:
        self._chosen = chosen
        self.members = 0
        self.others = 0

    def mixed(self, old: Any, new: Any) -> Any:
        if _dump(old) == _dump(new):
            return new
        if isinstance(old, ast.BoolOp) or isinstance(new, ast.BoolOp):
            return self._condition(old, new)
        if not isinstance(new, ast.AST) or type(old) is not type(new):
            self.others += 1
            return new
        made: Any = copy.copy(new)
        if isinstance(old, ast.Dict) and isinstance(new, ast.Dict):
            entries = self._members(
                list(zip(old.keys, old.values, strict=True)), list(zip(new.keys, new.values, strict=True))
            )
            made.keys = [key for key, _ in entries]
            made.values = [value for _, value in entries]
            return made
        for name, value in header_of(new):
            setattr(made, name, self._field(name, getattr(old, name), value))
        return made

    def _field(self, name: str, old: Any, new: Any) -> Any:
        if name in ("elts", "keywords"):
            return [item for (item,) in self._members([(item,) for item in old], [(item,) for item in new])]
        if isinstance(new, list) and len(old) == len(new):  # pyright: ignore[reportUnknownArgumentType]
            pairs: list[tuple[Any, Any]] = list(zip(old, new, strict=True))  # pyright: ignore[reportUnknownArgumentType]
            return [self.mixed(before, after) for before, after in pairs]
        return self.mixed(old, new)

    def _condition(self, old: Any, new: Any) -> Any:
        operator = new.op if isinstance(new, ast.BoolOp) else old.op
        before, after = (_operands(node, operator) for node in (old, new))
        if not isinstance(old, ast.expr) or not isinstance(new, ast.expr):
            self.others += 1
            return new
        values = [value for (value,) in self._members(before, after, additions_count=True)]
        return ast.BoolOp(operator, values) if len(values) > 1 else next(iter(values), new)

    def _members(self, old: Sequence[Member], new: Sequence[Member], *, additions_count: bool = False) -> list[Member]:
        """New entries of a table go with the rest of the edit, since a test of one speaks for its like."""
        made: list[Member] = []
        keys = ([_dump(member) for member in side] for side in (old, new))
        for kind, first, end, new_first, new_end in SequenceMatcher(None, *keys, autojunk=False).get_opcodes():
            before, after = old[first:end], new[new_first:new_end]
            if kind == "equal" or (kind == "insert" and not additions_count):
                self.others += kind == "insert"
                made += after
                continue
            for index in range(max(len(before), len(after))):
                side = before if self.members in self._chosen else after
                made += side[index : index + 1]
                self.members += 1
        return made


def _operands(node: Any, operator: ast.boolop) -> list[Member]:
    if isinstance(node, ast.BoolOp) and type(node.op) is type(operator):
        return [(value,) for value in node.values]
    return [(node,)]


def _dump(value: Any) -> str:
    if isinstance(value, list | tuple):
        return str([_dump(item) for item in value])  # pyright: ignore[reportUnknownVariableType]
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)
