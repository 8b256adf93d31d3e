"""The editor's work on libcst's tree. Only `editor.py` imports this, and late, since libcst is slow to import.

Everything else reads code with `ast`. Both trees list a file's statements in the same order, so a statement is
named here by its number in that order. All text has Unix line ends.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile

import libcst as cst

from .text import EditError, is_indented

Statement = cst.BaseSmallStatement | cst.BaseCompoundStatement
Line = cst.SimpleStatementLine | cst.BaseCompoundStatement  # has the comments and blank lines above it
Spacing = list[cst.EmptyLine]

_STAYS_ON_TOP = re.compile(r"#!|#.*coding[:=]")
_BLANK = cst.EmptyLine(indent=False)


class Tree(cst.CSTTransformer):
    """Collects edits to one file, and makes them all in `edited`."""

    def __init__(self, text: str) -> None:
        super().__init__()
        try:
            self._module = _with_short_header(cst.parse_module(text))
        except cst.ParserSyntaxError as error:
            raise EditError(f"libcst cannot read line {error.editor_line}") from error
        lister = _StatementLister()
        self._module.visit(lister)
        self._statements = lister.found
        self._above = defaultdict[cst.CSTNode, list[str]](list)
        self._before = defaultdict[cst.CSTNode, list[str]](list)
        self._after = defaultdict[cst.CSTNode, list[str]](list)
        self._instead: dict[cst.CSTNode, str] = {}
        self._removed: set[cst.CSTNode] = set()
        self._updates: dict[cst.CSTNode, Callable[[cst.CSTNode], cst.CSTNode]] = {}

    def unedited(self) -> str:
        return self._module.code

    def edited(self) -> str:
        return self._module.visit(self).code

    def insert_above(self, number: int, code: str) -> None:
        self._above[self._statements[number]].append(code)

    def insert_before(self, number: int, code: str) -> None:
        self._before[self._statements[number]].append(code)

    def insert_after(self, number: int, code: str) -> None:
        self._after[self._statements[number]].append(code)

    def replace(self, number: int, code: str) -> None:
        self._instead[self._statements[number]] = code

    def remove(self, number: int) -> None:
        self._removed.add(self._statements[number])

    def append_to_file(self, code: str) -> None:
        def update(node: cst.CSTNode) -> cst.CSTNode:
            module = cst.ensure_type(node, cst.Module)
            is_empty = not module.code.strip()
            lines, _ = _parse_lines(code.lstrip("\n") if is_empty else code, module.footer)
            if is_empty:
                module = module.with_changes(has_trailing_newline=True)
            return module.with_changes(body=[*module.body, *lines], footer=[])

        self._updates[self._module] = update

    def append_to_class(self, number: int, code: str) -> None:
        def update(node: cst.CSTNode) -> cst.CSTNode:
            block = _as_block(cst.ensure_type(node, cst.ClassDef).body)
            lines, footer = _parse_lines(code, block.footer)
            return node.with_changes(body=block.with_changes(body=[*block.body, *lines], footer=footer))

        self._updates[self._statements[number]] = update

    def add_decorators(self, number: int, decorators: Sequence[str]) -> None:
        def update(node: cst.CSTNode) -> cst.CSTNode:
            new = [cst.Decorator(cst.parse_expression(code)) for code in decorators]
            return node.with_changes(decorators=[*new, *cst.ensure_type(node, cst.FunctionDef).decorators])

        self._updates[self._statements[number]] = update

    def add_parameters(self, number: int, names: Sequence[str]) -> None:
        def update(node: cst.CSTNode) -> cst.CSTNode:
            parameters = cst.ensure_type(node, cst.FunctionDef).params
            required = [each for each in parameters.params if each.default is None]
            optional = parameters.params[len(required) :]
            new = [cst.Param(cst.Name(name)) for name in names]
            if required:  # what followed the last one, such as a comment, now follows the new ones
                last = required.pop()
                new[-1] = new[-1].with_changes(comma=last.comma, whitespace_after_param=last.whitespace_after_param)
                bare = last.with_changes(
                    comma=cst.MaybeSentinel.DEFAULT, whitespace_after_param=cst.SimpleWhitespace("")
                )
                required.append(bare)
            return node.with_changes(params=parameters.with_changes(params=[*required, *new, *optional]))

        self._updates[self._statements[number]] = update

    def copy_signature(self, number: int, function: str) -> None:
        new = cst.ensure_type(cst.parse_statement(function), cst.FunctionDef)

        def update(node: cst.CSTNode) -> cst.CSTNode:
            return node.with_changes(asynchronous=new.asynchronous, params=new.params, returns=new.returns)

        self._updates[self._statements[number]] = update

    def remove_bases(self, number: int, indexes: Collection[int]) -> None:
        def update(node: cst.CSTNode) -> cst.CSTNode:
            old = cst.ensure_type(node, cst.ClassDef)
            bases = [base for index, base in enumerate(old.bases) if index not in indexes]
            absent = cst.MaybeSentinel.DEFAULT
            if not bases and not old.keywords:
                return old.with_changes(bases=[], lpar=absent, rpar=absent)
            return old.with_changes(bases=[base.with_changes(comma=absent) for base in bases])

        self._updates[self._statements[number]] = update

    def remove_imported_names(self, number: int, indexes: Collection[int]) -> None:
        """At least one name must be left."""

        def update(node: cst.CSTNode) -> cst.CSTNode:
            assert isinstance(node, cst.Import | cst.ImportFrom) and not isinstance(node.names, cst.ImportStar)
            kept = [alias for index, alias in enumerate(node.names) if index not in indexes]
            if kept[-1] is not node.names[-1]:
                kept[-1] = kept[-1].with_changes(comma=_closing_comma(kept[-1]))
            return node.with_changes(names=kept)

        self._updates[self._statements[number]] = update

    def on_visit(self, node: cst.CSTNode) -> bool:
        return _may_hold_statements(node)

    def on_leave(self, original_node: cst.CSTNode, updated_node: cst.CSTNode) -> cst.CSTNode:  # pyright: ignore[reportIncompatibleMethodOverride]
        node = updated_node
        if isinstance(original_node, cst.BaseSuite) and any(map(self._has_edits, _statements_of(original_node))):
            block = _as_block(cst.ensure_type(node, cst.BaseSuite))
            lines, footer = self._edit_block(_as_block(original_node).body, block.body)
            node = block.with_changes(body=lines, footer=[*footer, *block.footer])
        elif isinstance(original_node, cst.Module) and isinstance(node, cst.Module):
            lines, footer = self._edit_block(original_node.body, node.body)
            node = node.with_changes(body=lines, footer=[*footer, *node.footer])
        update = self._updates.get(original_node)
        return update(node) if update else node

    def _has_edits(self, node: cst.CSTNode) -> bool:
        return any(node in edits for edits in (self._above, self._before, self._after, self._instead, self._removed))

    def _edit_block(self, old: Sequence[cst.CSTNode], new: Sequence[cst.CSTNode]) -> tuple[list[Line], Spacing]:
        """The edits are filed under the old statements, and the new ones have had their insides edited."""
        block = _Block()
        for old_line, line in zip(old, new, strict=True):
            assert isinstance(line, Line)
            statements = _statements_of(old_line) if isinstance(old_line, cst.SimpleStatementLine) else [old_line]
            if not any(map(self._has_edits, statements)):
                block.add([line], block.spacing_for(line))
                continue
            for statement, part in zip(statements, _one_to_a_line(line), strict=True):
                self._edit_statement(block, statement, part)
        return block.lines, block.footer()

    def _edit_statement(self, block: "_Block", statement: cst.CSTNode, line: Line) -> None:
        spacing = block.spacing_for(line)
        comments = list(takewhile(lambda each: each.comment, reversed(spacing)))[::-1]
        spacing = spacing[: len(spacing) - len(comments)]
        for code in self._above.get(statement, ()):
            spacing = block.add_code(code, spacing)
        if statement not in self._removed:
            spacing += comments
        for code in self._before.get(statement, ()):
            spacing = block.add_code(code, spacing)
        instead = self._instead.get(statement)
        if statement in self._removed or instead == "":
            block.leave_gap(spacing)
        elif instead is None:
            block.add([line], spacing)
        else:
            block.add_code(instead, spacing)
            block.keep_trailing_comment(line)
        for code in self._after.get(statement, ()):
            block.leave_gap(block.add_code(code, []))


class _Block:
    """A block's new statements, with the comments and blank lines that wait for the next one."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._waiting: Spacing | None = None

    def add(self, lines: Sequence[Line], spacing: Spacing) -> None:
        self.lines += [lines[0].with_changes(leading_lines=spacing), *lines[1:]]

    def add_code(self, code: str, spacing: Spacing) -> Spacing:
        """Returns the comments and blank lines with which the code ends."""
        lines, footer = _parse_lines(code, spacing)
        self.lines += lines
        return footer

    def keep_trailing_comment(self, old: Line) -> None:
        if isinstance(old, cst.SimpleStatementLine) and isinstance(self.lines[-1], cst.SimpleStatementLine):
            self.lines[-1] = self.lines[-1].with_changes(trailing_whitespace=old.trailing_whitespace)

    def leave_gap(self, spacing: Spacing) -> None:
        self._waiting = [*(self._waiting or ()), *spacing]

    def spacing_for(self, line: Line) -> Spacing:
        """Where a statement has gone, the blank lines above it and below it do not add up."""
        if self._waiting is None:
            return list(line.leading_lines)
        comments = self.footer()
        above = self._waiting[len(comments) :]
        below = list(takewhile(lambda each: not each.comment, line.leading_lines))
        self._waiting = None
        is_first = not self.lines and not comments
        gap = above if is_first else max(below, above, key=len)
        return [*comments, *gap, *line.leading_lines[len(below) :]]

    def footer(self) -> Spacing:
        """What is waiting, up to its last comment."""
        spacing = list(self._waiting or ())
        while spacing and not spacing[-1].comment:
            spacing.pop()
        return spacing


class _StatementLister(cst.CSTVisitor):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[cst.CSTNode] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, Statement):
            self.found.append(node)
        return _may_hold_statements(node)


class _BareBlankLines(cst.CSTTransformer):
    """A blank line at the margin counts as indented, and would gain spaces when its code is put in a block."""

    def leave_EmptyLine(self, original_node: cst.EmptyLine, updated_node: cst.EmptyLine) -> cst.EmptyLine:
        return updated_node if updated_node.comment else _BLANK.deep_clone()


def _may_hold_statements(node: cst.CSTNode) -> bool:
    return not isinstance(node, cst.BaseExpression | cst.BaseSmallStatement)


def _statements_of(node: cst.CSTNode) -> list[cst.CSTNode]:
    """Those directly in a block or on a line."""
    found: list[cst.CSTNode] = []
    for child in node.children:
        if isinstance(child, cst.SimpleStatementLine):
            found += child.body
        elif isinstance(child, Statement):
            found.append(child)
    return found


def _with_short_header(module: cst.Module) -> cst.Module:
    """libcst gives the comments above the first statement to the module. Only `#!` and the encoding must stay there."""
    if not module.body:
        return module
    size = 0
    for number, line in enumerate(module.header[:2], start=1):
        if line.comment and _STAYS_ON_TOP.match(line.comment.value):
            size = number
    if size:
        size += len(list(takewhile(lambda each: not each.comment, module.header[size:])))
    first, *rest = module.body
    first = first.with_changes(leading_lines=[*module.header[size:], *first.leading_lines])
    return module.with_changes(header=module.header[:size], body=[first, *rest])


def _parse_lines(code: str, spacing: Sequence[cst.EmptyLine]) -> tuple[list[Line], Spacing]:
    """The statements of some code, below this spacing, and the comments and blank lines after them.

    The code may be indented. It takes on the indentation of the place where it is put.
    """
    blanks = [_BLANK] * (len(code) - len(code.rstrip("\n")) - 1)
    code = code.rstrip() + "\n"
    header: Sequence[cst.EmptyLine] = []
    if is_indented(code):
        module = cst.parse_module(f"if 1:\n{code}").visit(_BareBlankLines())
        block = _as_block(cst.ensure_type(module.body[0], cst.If).body)
        body, footer = block.body, [*block.footer, *module.footer]
    else:
        module = cst.parse_module(code).visit(_BareBlankLines())
        header = module.header
        body = module.body
        footer = module.footer
    first, *rest = [line for line in body if isinstance(line, Line)]
    above = [each if each.comment else _BLANK for each in (*header, *first.leading_lines)]
    return [first.with_changes(leading_lines=[*spacing, *above]), *rest], [*footer, *blanks]


def _as_block(suite: cst.BaseSuite) -> cst.IndentedBlock:
    """A body on the line of its `def` or `if` moves to a line of its own."""
    if isinstance(suite, cst.SimpleStatementSuite):
        return cst.IndentedBlock([cst.SimpleStatementLine(suite.body, trailing_whitespace=suite.trailing_whitespace)])
    return cst.ensure_type(suite, cst.IndentedBlock)


def _one_to_a_line(line: Line) -> list[Line]:
    if not isinstance(line, cst.SimpleStatementLine) or len(line.body) == 1:
        return [line]
    statements = [each.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for each in line.body]
    lines: list[Line] = [cst.SimpleStatementLine([statement]) for statement in statements]
    lines[0] = lines[0].with_changes(leading_lines=line.leading_lines)
    lines[-1] = lines[-1].with_changes(trailing_whitespace=line.trailing_whitespace)
    return lines


def _closing_comma(alias: cst.ImportAlias) -> cst.Comma | cst.MaybeSentinel:
    """The comma for a name that has become the last one. A comma holds the comment and the line break after it."""
    space = alias.comma.whitespace_after if isinstance(alias.comma, cst.Comma) else None
    if not isinstance(space, cst.ParenthesizedWhitespace):
        return cst.MaybeSentinel.DEFAULT
    return cst.Comma(whitespace_after=space.with_changes(last_line=cst.SimpleWhitespace("")))
