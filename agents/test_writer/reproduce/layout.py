"""Makes generated code look as a person would have written it."""

import ast
import copy
import io
import keyword
import re
import tokenize
from collections.abc import Sequence
from itertools import groupby

from ...code import imports
from ..app.render import one_line
from .syntax import IMPORTS, as_print, has_call, subject

_WIDTH = 88
_SMALL_WORDS = {"a", "an", "the", "is", "are", "of", "bug", "issue", "s", "t"}


def slug(title: str) -> str:
    words = [word for word in re.findall(r"[a-z0-9]+", title.lower().replace("'", "")) if word not in _SMALL_WORDS]
    words = [word[:20] for word in words if not word.isdigit()][:8]
    while len(words) > 2 and (keyword.iskeyword(words[-1]) or words[-1] in ("to", "when", "on", "by", "at")):
        words.pop()
    return "_".join(words) or "reported_behaviour"


def docstring(title: str) -> str:
    text = one_line(title) or "The reported example"
    if len(text) > 100:
        text = f"{text[:97]}..."
    text = text.replace("\\", "\\\\")
    text = re.sub('"{3,}', lambda quotes: '\\"' * len(quotes[0]), text)
    if text[-1] not in ".?!":
        text += "."
    return f'"""Reported: {text}"""'


def import_lines(statements: Sequence[str]) -> str:
    """Merged, and in isort's order."""
    merged: dict[tuple[imports.Rank, str], list[str]] = {}
    for node in ast.parse("\n".join(statements)).body:
        for alias in node.names if isinstance(node, IMPORTS) else ():
            is_from = isinstance(node, ast.ImportFrom)
            head = f"from {imports.module_of(node)} import " if is_from else f"import {ast.unparse(alias)}"
            merged.setdefault((imports.rank(node), head), []).append(ast.unparse(alias) if is_from else "")
    groups = [list(keys) for _, keys in groupby(sorted(merged), key=lambda key: key[0].group)]
    return "\n\n".join("\n".join(key[1] + ", ".join(sorted(set(merged[key]))) for key in group) for group in groups)


def without_prints(node: ast.stmt, *, crashing: bool) -> ast.stmt:
    """What a print evaluates stays. In a statement that crashes, so does turning it into text."""

    class Quiet(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.AST:
            call = as_print(node)
            if call is None:
                return node
            shown = subject(node)
            parts = [shown] if shown else [part for part in call.args if not isinstance(part, ast.Constant)]
            acting = [part for part in parts if crashing or has_call(part)]
            if not acting:
                return ast.Pass()
            value = acting[0] if len(acting) == 1 and not isinstance(acting[0], ast.Starred) else ast.List(acting)
            if not crashing or isinstance(value, ast.Call):
                return ast.Expr(value)
            as_text = "repr" if "repr(" in ast.unparse(call) or "!r}" in ast.unparse(call) else "str"
            return ast.Expr(ast.Call(ast.Name(as_text), [value], []))

    quiet: ast.stmt = Quiet().visit(copy.deepcopy(node))
    for part in ast.walk(quiet):
        body: list[ast.AST] | ast.AST = getattr(part, "body", [])
        if isinstance(body, list) and len(body) > 1:
            body[:] = [line for line in body if not isinstance(line, ast.Pass)] or body[:1]
    return ast.fix_missing_locations(quiet)


def formatted(node: ast.stmt) -> str:
    """Double quotes, and a long assigned list or text spread over lines."""
    text = ast.unparse(node)
    if isinstance(node, ast.Assign) and len(text) > _WIDTH - 8:
        target, value = text[: -len(ast.unparse(node.value))], node.value
        if isinstance(value, ast.List):
            text = f"{target}[\n" + "".join(f"    {ast.unparse(item)},\n" for item in value.elts) + "]"
        elif isinstance(value, ast.Constant) and isinstance(value.value, str) and "\n" in value.value.strip():
            text = f"{target}(\n" + "".join(f"    {line!r}\n" for line in value.value.splitlines(keepends=True)) + ")"
    return _double_quoted(re.sub(r"(?m)^(\s*(?:def|class) .*:)\n\n", r"\1\n", text))


def _double_quoted(code: str) -> str:
    lines = code.split("\n")
    if re.search(r"""\bf['"]""", code):
        return code  # before Python 3.12, the quotes inside an f-string must differ from its own
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        if token.type == tokenize.STRING and re.fullmatch(r"b?'[^'\"\n]*'", token.string):
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + token.string.replace("'", '"') + lines[row - 1][end:]
    return "\n".join(lines)
