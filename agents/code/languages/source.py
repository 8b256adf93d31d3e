"""One parsed file: what its tests check, what it defines, and what it means apart from its layout."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import tree_sitter
from tree_sitter import Node

from ....policies.facts import Shape
from .language import Assertion, Definition, Language, Test, parts, text, walk

_DEEPEST = 150
_BRANCHES = ("if_statement", "ternary_expression", "switch_statement", "switch_expression", "while_statement")
_OWN_SCOPE = ("arrow_function", "function_expression", "function_declaration", "lambda_expression", "class_body")
_WORDS = ("true", "false", "null", "null_literal", "undefined")
_IMPORTS = ("import_statement", "import_declaration")
CHECKED, ALWAYS = "a check of the result", " on every run"


@dataclass
class Reading:
    """A test, with the helpers and constants that it uses in its own file."""

    assertions: list[Assertion] = field(default_factory=list[Assertion])
    literals: list[str] = field(default_factory=list[str])
    calls: list[str] = field(default_factory=list[str])
    names: set[str] = field(default_factory=set[str])
    values: set[str] = field(default_factory=set[str])  # what a rewritten test must keep, apart from its calls


class Source:
    def __init__(self, language: Language, path: str, data: bytes) -> None:
        self._language, self.path, self._data = language, path, data
        parser = tree_sitter.Parser(tree_sitter.Language(language.grammar(path)))
        self._root = parser.parse(data).root_node
        # What follows is recursive. Deeper code is generated, and is treated as if it did not parse.
        self._too_deep = _depth(self._root) > _DEEPEST

    @property
    def is_sound(self) -> bool:
        return not (self._too_deep or self._root.has_error)

    @cached_property
    def tests(self) -> dict[str, Test]:
        found: dict[str, Test] = {}
        for test in () if self._too_deep else self._language.tests(self._root):
            number = 1 + sum(name.startswith(f"{test.name}[") or name == test.name for name in found)
            if number > 1:  # as the runners number them
                test = replace(test, name=f"{test.name}[{number}]", pattern=rf"{test.pattern}\[{number}\]")
            found[test.name] = test
        return found

    @cached_property
    def definitions(self) -> list[Definition]:
        return [] if self._too_deep else list(self._language.definitions(self._root))

    def test_named(self, name: str) -> Test | None:
        """The test that a runner reported under this name. Of two that fit, the one with more fixed text."""
        fitting = (test for test in self.tests.values() if re.fullmatch(rf"{test.pattern}(?:\[\d+\])?", name))
        return self.tests.get(name) or max(fitting, key=lambda test: len(test.pattern), default=None)

    def shape(self, test: Test) -> Shape:
        reading = self.read(test)
        return Shape(
            line=test.node.start_point.row + 1,
            checks=tuple(assertion.check for assertion in reading.assertions),
            expects=tuple(name for assertion in reading.assertions for name in assertion.expects),
            literals=tuple(dict.fromkeys(literal[:200] for literal in reading.literals))[:100],
            calls=tuple(dict.fromkeys(reading.calls)),
        )

    def read(self, test: Test) -> Reading:
        reading = Reading()
        prose: set[int] = set()
        waiting = [(node, True) for node in (*test.data, test.body) if node]
        while waiting:
            node, always = waiting.pop(0)
            for inner, unconditional in _flow(node, always, prose):
                literal = self._language.literal(inner)
                values: list[str] = []
                name = text(inner) if inner.type.endswith("identifier") else None
                # An annotation can name a method that gives the parameters.
                if node in test.data and literal in self._helpers:
                    name = literal
                if name and name not in reading.names:
                    reading.names.add(name)
                    waiting += [(helper, unconditional) for helper in self._helpers.get(name, ())]
                elif literal is not None and not name:
                    reading.literals.append(literal)
                    values.append(repr(literal[:200]))
                if called := self._language.called(inner):
                    reading.calls.append(called)
                if called not in self._helpers and (assertion := self._language.assertion(inner)):
                    reading.assertions.append(assertion)
                    prose |= {message.id for message in assertion.prose}
                    values += [*assertion.demands, *assertion.expects]
                    if assertion.check in ("value", "raises"):
                        values.append(CHECKED)
                if inner.type in _WORDS:
                    values.append(text(inner))
                reading.values.update(values)
                if unconditional:
                    reading.values.update(value + ALWAYS for value in values)
        return reading

    @cached_property
    def _helpers(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        tests = {test.node.id for test in self.tests.values()}
        waiting = [self._root]
        while waiting:
            if (node := waiting.pop()).id in tests:
                continue
            if name := self._language.helper(node):
                found.setdefault(name, []).append(node)
            else:
                waiting += node.named_children
        return found

    def dropped(self, old: Test, source: "Source", new: Test) -> str:
        """The first statement of our test that the other does not keep in its place, or can leave before."""
        ours = [(self.essence(statement), statement) for statement in _statements(old)]
        kept = {essence for essence, _ in ours}
        reached: list[str] = []
        for statement in _statements(new):
            if source.essence(statement) not in kept and _leaves(statement):
                break
            reached.append(source.essence(statement))
        remaining = iter(reached)
        return next((text(statement) for essence, statement in ours if essence not in remaining), "")

    def essence(self, node: Node | None = None) -> str:
        """The same for code that differs only in layout, comments, quotes, types or the order of imports."""
        if self._too_deep:
            return text(node or self._root)
        return self._essence(node or self._root, set())

    def outline(self) -> set[str]:
        """Each statement or member, without the bodies of functions."""
        hidden = {found.body.id for found in self.definitions if found.body}
        owners = [
            node for node in walk(self._root) if node.type.endswith(("class_body", "enum_body", "interface_body"))
        ]
        hidden |= {owner.id for owner in owners}
        members: list[Node] = []
        for owner in (self._root, *owners):
            members += [part for part in parts(owner) if part.type not in _IMPORTS]
        return {self._essence(member, hidden) for member in members} - {""}

    def _essence(self, node: Node, hidden: set[int]) -> str:
        if node.type.endswith("comment") or node.id in hidden or self._language.is_inert(node):
            return ""
        if node.type == "string" and not re.search(r"""\\[^'"\\]""", text(node)):
            return repr(self._language.literal(node))
        if node.type == "jsx_text":
            return re.sub(r"\s*\n\s*", " ", re.sub(r"^\s*\n\s*|\s*\n\s*$", "", text(node)))
        if not node.children or node.type in ("string", "regex", "string_literal"):
            return repr(text(node).replace("\r\n", "\n"))
        lone = node.type in ("parenthesized_expression", "formal_parameters", "required_parameter", "modifiers")
        children = [child for child in node.children if not _is_punctuation(node, child, lone)]
        imports = [self._essence(child, hidden) for child in children if child.type in _IMPORTS]
        others = [self._essence(child, hidden) for child in children if child.type not in _IMPORTS]
        words = [word for word in (*sorted(imports), *others) if word]
        return " ".join(words) if lone and len(words) < 2 else f"({node.type} {' '.join(words)})"

    def trapped(self, chosen: Callable[[Definition], bool], label: str) -> bytes:
        """The file, with the chosen functions throwing an error that names them. Lines keep their numbers."""
        data = self._data
        inserts: list[tuple[int, str]] = []
        for found in self.definitions:
            if found.body and chosen(found):
                inserts += self._language.trap(found.body, f"{label} {self.path}::{found.qualname}")
        for offset, code in sorted(inserts, reverse=True):
            data = data[:offset] + code.encode() + data[offset:]
        return data


def _is_punctuation(parent: Node, node: Node, lone: bool) -> bool:
    if node.type == ",":  # in an array, one that follows no element makes a hole
        before = node.prev_sibling
        return parent.type not in ("array", "array_pattern") or (before is not None and before.is_named)
    return (node.type == ";" and parent.type != "for_statement") or (lone and node.type in ("(", ")"))


def _flow(node: Node, always: bool, skipped: set[int]) -> Iterator[tuple[Node, bool]]:
    """Each node, and whether it runs, and can fail, whenever the test runs."""
    if node.id in skipped:
        return
    yield node, always
    always &= node.type not in _BRANCHES and not any(child.type == "catch_clause" for child in node.children)
    for child in node.named_children:
        yield from _flow(child, always, skipped)
        always &= not (node.type.endswith("block") and _leaves(child))


def _statements(test: Test) -> list[Node]:
    if test.body is None:
        return []
    if not test.body.type.endswith("block"):
        return [test.body]
    statements: list[Node] = []
    for node in parts(test.body):
        is_wrapper = node.type == "expression_statement" and parts(node)
        statements.append(parts(node)[0] if is_wrapper else node)
    return statements


def _leaves(node: Node) -> bool:
    return node.type == "return_statement" or (node.type not in _OWN_SCOPE and any(map(_leaves, node.named_children)))


def _depth(root: Node) -> int:
    level, depth = [root], 0
    while level and depth <= _DEEPEST:
        level = [child for node in level for child in node.named_children]
        depth += 1
    return depth
