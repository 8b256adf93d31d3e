"""Java, with tests as JUnit and TestNG write them."""

import json
import re
from collections.abc import Iterator

from tree_sitter import Node

from .language import EXACT, Assertion, Definition, Test, above, field, is_constant, parts, text, unescaped, walk

_CLASSES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
_METHODS = ("method_declaration", "constructor_declaration", "compact_constructor_declaration")
_TEST_ANNOTATIONS = ("Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory", "Property")
_NO_DATA = ("DisplayName", "Tag", "Timeout", "ParameterizedTest", "SuppressWarnings", "Disabled", "Ignore")
_EXPECTS_THROW = re.compile(r"(?:assert|expect)Throws\w*|assertThat(?:ThrownBy|\w*Exception\w*)")
_CHECKS = re.compile(r"(?:assert|verify|check)(?:[A-Z]\w*)?")
_DEMANDS = {"assertTrue": "true", "assertFalse": "false", "assertNull": "null"}


class Java:
    def grammar(self, path: str) -> object:
        import tree_sitter_java

        return tree_sitter_java.language()

    def tests(self, root: Node) -> Iterator[Test]:
        for method in self.definitions(root):
            marks = {_annotation_name(node): node for node in _annotations(method.node)}
            old_style = method.qualname.rpartition(".")[2].startswith("test") and "public" in text(method.node)[:200]
            if method.body and (old_style or marks.keys() & _TEST_ANNOTATIONS):
                name = method.qualname.replace(".", "::")
                data = tuple(node for mark, node in marks.items() if mark not in _NO_DATA)
                yield Test(
                    name=name, pattern=rf"{re.escape(name)}(?:[\[ ].*)?", node=method.node, body=method.body, data=data
                )

    def definitions(self, root: Node) -> Iterator[Definition]:
        return _definitions(root, "")

    def helper(self, node: Node) -> str | None:
        is_field = node.type == "variable_declarator" and node.parent and node.parent.type == "field_declaration"
        return text(field(node, "name")) if is_field or node.type == "method_declaration" else None

    def called(self, node: Node) -> str | None:
        if node.type == "object_creation_expression":
            return text(field(node, "type")).partition("<")[0].rpartition(".")[2]
        if node.type == "method_reference":
            return text(node).rpartition("::")[2].strip()
        return text(field(node, "name")) if node.type == "method_invocation" else None

    def literal(self, node: Node) -> str | None:
        if node.type in ("string_literal", "character_literal"):
            quotes = 3 if text(node).startswith('"""') else 1
            return unescaped(text(node)[quotes:-quotes])
        if node.type in ("decimal_integer_literal", "decimal_floating_point_literal"):
            return text(node).replace("_", "").rstrip("lLfFdD")
        return text(node) if node.type.endswith(("_integer_literal", "_floating_point_literal")) else None

    def assertion(self, node: Node) -> Assertion | None:
        if node.type == "element_value_pair" and text(field(node, "key")) in ("expected", "expectedExceptions"):
            return Assertion(check="raises", expects=_classes(node))
        if node.type == "assert_statement":
            return Assertion(
                check="constant" if is_constant(parts(node)[:1]) else "value", prose=tuple(parts(node)[1:])
            )
        name = text(field(node, "name")) if node.type == "method_invocation" else ""
        arguments = parts(field(node, "arguments"))
        if name == "fail":
            guarded = any(outer.type in ("if_statement", "try_statement") for outer in above(node))
            return Assertion(check="value" if guarded else "constant", prose=tuple(arguments))
        if not name or not (_EXPECTS_THROW.fullmatch(name) or _CHECKS.fullmatch(name)):
            return None
        whole = next((outer for outer in above(node) if outer.type.endswith("statement")), node)
        if _EXPECTS_THROW.fullmatch(name):
            return Assertion(check="raises", expects=_classes(whole))
        prose = _message(node, name, arguments)
        if name != "assertThat" and is_constant(arguments):
            return Assertion(check="constant", prose=prose)
        if name in ("assertNotEquals", "assertNotSame") or (name == "assertThat" and ".isNotEqualTo(" in text(whole)):
            return Assertion(check="differs", prose=prose)
        if name in _DEMANDS:
            return Assertion(check="value", demands=(_DEMANDS[name],), prose=prose)
        exact = re.search(r"(?<!Not)(?:Equals|Same|[eE]qualTo|\bis)\(", text(whole))
        return Assertion(check="value", demands=(EXACT,) if exact else (), prose=prose)

    def is_inert(self, node: Node) -> bool:
        return node.type.endswith("annotation") and _annotation_name(node) in ("Override", "SuppressWarnings")

    def trap(self, body: Node, message: str) -> list[tuple[int, str]]:
        # Without the `if`, javac refuses the rest as unreachable. An Error passes through `catch (Exception e)`.
        throw = f" if (true) throw new java.lang.Error({json.dumps(message)});"
        first = next(iter(parts(body)), None)
        chained = first and first.type == "explicit_constructor_invocation"
        return [(first.end_byte if first and chained else body.start_byte + 1, throw)]


def _definitions(node: Node, owner: str) -> Iterator[Definition]:
    for child in node.named_children:
        name = owner + text(field(child, "name"))
        if child.type in _METHODS:
            yield Definition(qualname=name, kind="method", node=child, body=field(child, "body"))
        elif child.type in _CLASSES:
            yield Definition(qualname=name, kind="class", node=child, body=None)
            yield from _definitions(child, f"{name}.")
        else:
            yield from _definitions(child, owner)


def _annotations(method: Node) -> list[Node]:
    annotations: list[Node] = []
    for node in parts(method):
        if node.type == "modifiers":
            annotations += [part for part in parts(node) if part.type.endswith("annotation")]
    return annotations


def _annotation_name(annotation: Node) -> str:
    return text(field(annotation, "name")).rpartition(".")[2]


def _classes(node: Node) -> tuple[str, ...]:
    named = (text(inner).removesuffix(".class") for inner in walk(node) if inner.type == "class_literal")
    return tuple(name.rpartition(".")[2] for name in named)


def _message(call: Node, name: str, arguments: list[Node]) -> tuple[Node, ...]:
    """JUnit 4 takes it first; JUnit 5 and TestNG take it last."""
    if len(arguments) <= (2 if re.search("Equals|Same|That", name) else 1):
        return ()
    comes_last = re.search(r"org\.(?:junit\.jupiter|testng)", text([*above(call)][-1]))
    message = arguments[-1 if comes_last else 0]
    return (message,) if text(message).startswith('"') else ()
