"""The faults that can be planted in one node. Each keeps the file valid and its other text as it is."""

import ast
import re
from collections.abc import Iterator

from ...code.text import Text
from .text import Edit

_ARITHMETIC: dict[type, str] = {
    **{ast.Add: "-", ast.Sub: "+", ast.Mult: "/", ast.Div: "*", ast.FloorDiv: "/", ast.Mod: "//", ast.Pow: "*"},
    **{ast.LShift: ">>", ast.RShift: "<<", ast.BitAnd: "|", ast.BitOr: "&", ast.BitXor: "&", ast.MatMult: "*"},
}
_COMPARISONS: dict[type, tuple[str, ...]] = {
    **{ast.Lt: ("<=", ">="), ast.LtE: ("<", ">"), ast.Gt: (">=", "<="), ast.GtE: (">", "<")},
    **{ast.Eq: ("!=",), ast.NotEq: ("==",), ast.Is: ("is not",), ast.IsNot: ("is",)},
    **{ast.In: ("not in",), ast.NotIn: ("in",)},
}
_PAIRS = [
    ("lower", "upper"),
    ("lstrip", "rstrip"),
    ("find", "rfind"),
    ("ljust", "rjust"),
    ("split", "rsplit"),
    ("partition", "rpartition"),
    ("removeprefix", "removesuffix"),
    ("startswith", "endswith"),
    ("floor", "ceil"),
]
_METHODS = {**dict(_PAIRS), **{b: a for a, b in _PAIRS}, "index": "rindex", "rindex": "index", "strip": "lstrip"}
_METHODS["deepcopy"] = "copy"
_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list", "abs": "", "deepcopy": ""}
_OPERATOR = re.compile(r"(?:[\s)\\]|#.*)*+(is[\s\\]+not\b|not[\s\\]+in|and|or|is|in|[-+*/%@&|^<>=!]+)")
_QUOTE = re.compile(r"[A-Za-z]*(?:'''|\"\"\"|'|\")")


def edits(text: Text, node: ast.AST, *, in_function: bool) -> Iterator[Edit]:
    """Outside functions nothing is blanked or dropped: the module would merely fail to import."""
    match node:
        case ast.Constant():
            yield from _constant(text, node)
        case ast.BinOp() if not (isinstance(node.op, ast.Mod) and _is_text(node.left)):
            yield from _operator(text, "arithmetic", node.left, _ARITHMETIC[type(node.op)])
        case ast.AugAssign():
            yield from _operator(text, "arithmetic", node.target, f"{_ARITHMETIC[type(node.op)]}=", "=")
        case ast.Compare():
            for left, operator in zip([node.left, *node.comparators], node.ops, strict=False):
                yield from _operator(text, "comparison", left, *_COMPARISONS[type(operator)])
        case ast.BoolOp():
            for left in node.values[:-1]:
                yield from _operator(text, "logic", left, "or" if isinstance(node.op, ast.And) else "and")
        case ast.UnaryOp() if not isinstance(node.op, ast.UAdd):
            start = text.span(node)[0]
            sign = re.match(r"(?:not|.) *", text.of(node))
            yield Edit("negation", start, start + (sign.end() if sign else 1), "")
        case ast.If() | ast.IfExp():
            yield from _condition(text, node.test)
        case ast.comprehension():
            for test in node.ifs:
                yield from _condition(text, test)
        case ast.Break():
            yield _whole(text, "loop", node, "continue")
        case ast.Continue():
            yield _whole(text, "loop", node, "break")
        case ast.Lambda():
            yield _whole(text, "return", node.body, "0" if _is_none(node.body) else "None")
        case ast.Slice():
            yield from (_whole(text, "slice", end, "None") for end in (node.lower, node.upper) if end and _counts(end))
        case ast.Call():
            yield from _callee(text, node)
            yield from _arguments(text, node) if in_function else ()
        case ast.stmt() if in_function:
            yield from _statement(text, node)
        case _:
            pass


def _statement(text: Text, node: ast.stmt) -> Iterator[Edit]:
    match node:
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) if not _is_flag(value):
            yield _whole(text, "assignment", value, '""' if _is_none(value) else "None")
        case ast.Return(value=ast.expr() as value) if not _is_none(value) and not _is_flag(value):
            yield _whole(text, "return", value, "None")
        case ast.Expr(value=ast.Call() | ast.Await()) | ast.Raise() | ast.Delete(targets=[ast.Subscript()]):
            yield _whole(text, "statement", node, "pass")
        case ast.Match() if len(node.cases) > 1:
            for case in node.cases:
                if case.guard:
                    yield _whole(text, "case", case.guard, "False")
                elif colon := re.compile(r"(?:[\s),]|#.*)*+(?=:)").match(text.text, text.span(case.pattern)[1]):
                    yield Edit("case", colon.end(), colon.end() + 1, " if False:")
        case _:
            pass


def _constant(text: Text, node: ast.Constant) -> Iterator[Edit]:
    value = node.value
    written = text.of(node)
    if isinstance(value, bool):
        yield _whole(text, "boolean", node, str(not value))
    elif isinstance(value, int | float) and value + 1 != value:
        base = {"0x": hex, "0o": oct, "0b": bin}.get(written[:2].lower())
        yield _whole(text, "number", node, base(int(value) + 1) if base else repr(value + 1))
    elif isinstance(value, complex):
        yield _whole(text, "number", node, repr(value + 1j))
    elif isinstance(value, str | bytes) and (quote := _QUOTE.match(written)):
        start = text.span(node)[0]
        first = written.partition("\n")[0]
        yield Edit("string", start, start + len(first), f"{quote[0]}XX{first[quote.end() :]}")
        if first == written and not re.search(r"[\\%{]|\(\?", written) and written.isascii():
            yield _whole(text, "string", node, quote[0] + written[quote.end() :].swapcase())


def _operator(text: Text, kind: str, left: ast.expr, *others: str) -> Iterator[Edit]:
    if found := _OPERATOR.match(text.text, text.span(left)[1]):
        # In `a<-b` and `a*~b`, the sign belongs to the operand.
        end = found.start(1) + len(found[1][0] + found[1][1:].rstrip("+-"))
        yield from (Edit(kind, found.start(1), end, other) for other in others)


def _condition(text: Text, test: ast.expr) -> Iterator[Edit]:
    """Comparisons and `not` are turned round by their own operators."""
    if isinstance(test, ast.Name | ast.Attribute | ast.Call | ast.Subscript):
        yield _whole(text, "negation", test, f"not {text.of(test)}")
    elif isinstance(test, ast.NamedExpr):
        yield _whole(text, "negation", test, f"not ({text.of(test)})")


def _callee(text: Text, call: ast.Call) -> Iterator[Edit]:
    function = call.func
    count = len(call.args) + len(call.keywords)
    if isinstance(function, ast.Attribute) and function.attr in _METHODS:
        if count > 1 or not function.attr.endswith("split"):  # with no limit, both ends give the same
            end = text.span(function)[1]
            yield Edit("call", end - len(function.attr), end, _METHODS[function.attr])
    elif isinstance(function, ast.Name) and function.id in _FUNCTIONS:
        plain = count == len(call.args) == 1 and not isinstance(call.args[0], ast.Starred)
        if plain or function.id in ("min", "max"):
            yield _whole(text, "call", function, _FUNCTIONS[function.id])
    elif isinstance(function, ast.Name) and function.id == "dict":
        for start in (text.span(keyword)[0] for keyword in call.keywords if keyword.arg):
            yield Edit("string", start, start + 1, f"XX{text.text[start]}")


def _arguments(text: Text, call: ast.Call) -> Iterator[Edit]:
    if isinstance(call.func, ast.Name) and call.func.id in ("super", "cast"):
        return
    given = sorted([*call.args, *call.keywords], key=text.span)
    for index, argument in enumerate(given):
        value = argument.value if isinstance(argument, ast.keyword) else argument
        spread = isinstance(argument, ast.Starred) or (isinstance(argument, ast.keyword) and not argument.arg)
        if _is_none(value) or isinstance(value, ast.GeneratorExp):
            continue
        if not spread and not _is_flag(value):
            yield _whole(text, "argument", value, "None")
        if spread or isinstance(argument, ast.keyword) or 0 < index == len(call.args) - 1:
            start, end = text.span(argument)
            gap = text.text[text.span(given[index - 1])[1] : start] if index else ""
            if before := re.fullmatch(r"\)*(\s*,\s*)", gap):
                yield Edit("argument", start - len(before[1]), end, "")
            elif not index and (after := re.compile(r"\s*(?:,\s*|(?=\)))").match(text.text, end)):
                yield Edit("argument", start, after.end(), "")


def _whole(text: Text, kind: str, node: ast.expr | ast.stmt, new: str) -> Edit:
    return Edit(kind, *text.span(node), new)


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _is_flag(node: ast.expr) -> bool:
    """None in its place would nearly always do the same, or the same as its opposite."""
    return isinstance(node, ast.Constant) and isinstance(node.value, bool)


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)


def _counts(bound: ast.expr) -> bool:
    return not (isinstance(bound, ast.Constant) and not bound.value)
