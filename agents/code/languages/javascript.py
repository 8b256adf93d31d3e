"""JavaScript and TypeScript, with tests as Vitest, Jest, Mocha and node:test write them."""

import json
import re
from collections.abc import Iterator

from tree_sitter import Node

from .language import EXACT, Assertion, Definition, Test, above, field, is_constant, parts, text, unescaped

_FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "method_definition"),
    *("function_expression", "generator_function", "arrow_function"),
)
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_TYPES = ("type_annotation", "type_arguments", "type_parameters", "interface_declaration", "type_alias_declaration")
_TESTS = ("it", "test", "fit", "xit", "xtest", "specify")
_SUITES = ("describe", "suite", "context", "fdescribe", "xdescribe")
_PLACEHOLDER = r"%[sdifjoOp#$%]|\$[\w.#]+"
_EQUALS = re.compile(r"to(?:Be|(?:Strict)?Equal|BeCloseTo|Match\w*Snapshot)|eql|(?:deep|strict|deepStrict)?[eE]quals?")
_DEMANDS = {"toBeTruthy": "true", "toBeFalsy": "false", "toBeNull": "null", "toBeUndefined": "undefined", "ok": "true"}


class JavaScript:
    def grammar(self, path: str) -> object:
        if re.search(r"\.[cm]?tsx?$", path):
            import tree_sitter_typescript as typescript

            return typescript.language_tsx() if path.endswith("x") else typescript.language_typescript()
        import tree_sitter_javascript

        return tree_sitter_javascript.language()

    def tests(self, root: Node) -> Iterator[Test]:
        return _tests(root, (), (), ())

    def definitions(self, root: Node) -> Iterator[Definition]:
        return _definitions(root, "")

    def helper(self, node: Node) -> str | None:
        name = field(node, "name")
        if node.type not in ("function_declaration", "variable_declarator") or not name or name.type != "identifier":
            return None
        return None if re.match(r"(?:await )?(?:require|import)\(", text(field(node, "value"))) else text(name)

    def called(self, node: Node) -> str | None:
        if node.type in ("jsx_opening_element", "jsx_self_closing_element"):
            return text(field(node, "name")).rpartition(".")[2] or None
        if node.type not in ("call_expression", "new_expression"):
            return None
        callee = field(node, "function") or field(node, "constructor")
        return text(callee if callee and callee.type == "identifier" else field(callee, "property")) or None

    def literal(self, node: Node) -> str | None:
        if node.type == "number":
            return text(node).replace("_", "").removesuffix("n").lower()
        plain = node.type == "template_string" and all(part.type != "template_substitution" for part in parts(node))
        return unescaped(text(node)[1:-1]) if node.type == "string" or plain else None

    def assertion(self, node: Node) -> Assertion | None:
        if node.type != "call_expression":
            return None
        callee = text(field(node, "function"))
        arguments = parts(field(node, "arguments"))
        if callee in ("expect", "expect.soft", "expect.poll"):
            return _expectation(node, arguments)
        if callee in ("fail", "expect.fail", "assert.fail"):
            guarded = any(outer.type in ("if_statement", "try_statement") for outer in above(node))
            return Assertion(check="value" if guarded else "constant", prose=tuple(arguments))
        if not re.fullmatch(r"(?:\w+\.)?assert\w*(?:\.\w+)*", callee):
            return None
        name = callee.rpartition(".")[2]
        if name in ("throws", "rejects"):
            return Assertion(check="raises", expects=tuple(text(x) for x in arguments[1:2] if x.type == "identifier"))
        if is_constant(arguments):
            return Assertion(check="constant")
        if re.fullmatch(r"not\w*Equal", name):
            return Assertion(check="differs", prose=tuple(arguments[2:]))
        return Assertion(check="value", demands=_demands(name), prose=tuple(arguments[2:]))

    def is_inert(self, node: Node) -> bool:
        if node.type == "export_statement":
            return any(part.type in _TYPES for part in parts(node))
        if node.type in _TYPES:
            # A decorator may act on the types.
            return not any(b"@" in (outer.text or b"") for outer in above(node) if outer.type in _CLASSES)
        return node.type == "import_statement" and text(node).startswith("import type ")

    def trap(self, body: Node, message: str) -> list[tuple[int, str]]:
        # A condition that TypeScript cannot see through, or it would take the rest for dead code.
        throw = f"if (Math.PI) throw new Error({json.dumps(message)});"
        if body.type != "statement_block":
            return [(body.start_byte, f"{{ {throw} return ("), (body.end_byte, "); }")]
        first = next(iter(parts(body)), None)
        if first and text(first).startswith("super("):
            return [(first.end_byte, f"; {throw}")]
        return [(body.start_byte + 1, throw)]


def _tests(node: Node, names: tuple[str, ...], patterns: tuple[str, ...], data: tuple[Node, ...]) -> Iterator[Test]:
    arguments = parts(field(node, "arguments")) if node.type == "call_expression" else []
    root, tables = _chain(field(node, "function")) if arguments else ("", ())
    if root in (*_TESTS, *_SUITES):
        name, pattern = _title(arguments[0], formatted=bool(tables))
        names = (*names, name)
        patterns = (*patterns, pattern)
        data = (*data, *tables)
        function = next((argument for argument in arguments[1:] if argument.type in _FUNCTIONS), None)
        if root in _TESTS:
            body = field(function, "body") or next(iter(arguments[1:]), None)
            yield Test(name="::".join(names), pattern="::".join(patterns), node=node, body=body, data=data)
        elif function:
            yield from _tests(function, names, patterns, data)
        return
    looped = field(node, "right") if node.type == "for_in_statement" else None
    if arguments and text(field(field(node, "function"), "property")) == "forEach":
        looped = field(field(node, "function"), "object")
    for child in node.named_children:
        yield from _tests(child, names, patterns, (*data, looped) if looped else data)


def _chain(callee: Node | None) -> tuple[str, tuple[Node, ...]]:
    """The first name of `it.skip.each(table)`, and its tables."""
    tables: list[Node] = []
    while callee and callee.type in ("member_expression", "call_expression"):
        if table := field(callee, "arguments"):
            tables.append(table)
        callee = field(callee, "object") or field(callee, "function")
    return text(callee), tuple(tables)


def _title(node: Node, *, formatted: bool) -> tuple[str, str]:
    if node.type not in ("string", "template_string"):
        return " ".join(text(node).split()), ".*"
    name = " ".join(unescaped(text(node)[1:-1]).split())
    placeholders: list[str] = []
    if node.type == "template_string":
        placeholders.append(r"\$\{.*?\}")
    if formatted:
        placeholders.append(_PLACEHOLDER)
    pieces = re.split("|".join(placeholders), name) if placeholders else [name]
    return name, ".*".join(map(re.escape, pieces))


def _expectation(call: Node, subject: list[Node]) -> Assertion | None:
    words: list[str] = []
    arguments: list[Node] = []
    inner = call
    for outer in above(call):
        if inner not in (field(outer, "object"), field(outer, "function")):
            break
        words += filter(None, [text(field(outer, "property"))])
        arguments = parts(field(outer, "arguments")) or arguments
        inner = outer
    if not words:
        return None
    negated = "not" in words
    prose = tuple(subject[1:])
    if "rejects" in words or (not negated and re.match(r"(?i)(?:to)?throw", words[-1])):
        expects = tuple(text(argument) for argument in arguments[:1] if argument.type == "identifier")
        return Assertion(check="raises", expects=expects, prose=prose)
    if is_constant([*subject[:1], *arguments]):
        return Assertion(check="constant", prose=prose)
    if negated:
        return Assertion(check="differs" if _EQUALS.fullmatch(words[-1]) else "value", prose=prose)
    return Assertion(check="value", demands=_demands(words[-1]), prose=prose)


def _demands(matcher: str) -> tuple[str, ...]:
    if _EQUALS.fullmatch(matcher):
        return (EXACT,)
    if matcher in _DEMANDS:
        return (_DEMANDS[matcher],)
    return ()


def _definitions(node: Node, owner: str) -> Iterator[Definition]:
    for child in node.named_children:
        if child.type in _FUNCTIONS:
            kind = "method" if owner else "function"
            whole = child.parent if child.parent and child.parent.type == "variable_declarator" else child
            yield Definition(qualname=owner + _name(child), kind=kind, node=whole, body=field(child, "body"))
        elif child.type in _CLASSES:
            yield Definition(qualname=owner + _name(child), kind="class", node=child, body=None)
            yield from _definitions(child, f"{owner}{_name(child)}.")
        else:
            yield from _definitions(child, owner)


def _name(node: Node) -> str:
    """Its own, or that of the variable or property which holds it."""
    holders = (field(node.parent, key) for key in ("name", "key", "left", "property"))
    return text(field(node, "name") or next(filter(None, holders), None)).rpartition(".")[2] or "<anonymous>"
