"""Code in which a mutant would teach nothing: no sensible test could, or should, notice it."""

import ast
import re

from ...code.text import Text

_PRAGMA = re.compile(r"#.*\bpragma:.*\bno mutate\b[ :]*(block|start|end)?")
_LOGGERS = re.compile(r"(?i)(?:^|[._])(?:log|logger|logging)$|getLogger\(.*\)$")
_LEVELS = {"debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_TYPING = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypedDict", "getLogger"}
_CACHES = {"lru_cache", "cache"}
_GUARDS = re.compile(r"\bTYPE_CHECKING\b|\b__name__ ==|\bversion_info\b")
_METADATA = re.compile(r"__(?!match_args)\w+__")


def is_junk(node: ast.AST) -> bool:
    """Whether to leave the node alone, with all that is in it."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Import() | ast.ImportFrom() | ast.arg() | ast.Assert():
            return True
        case ast.Expr(value=ast.Call() as call):
            return is_junk(call)
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in _LEVELS:
            return bool(_LOGGERS.search(ast.unparse(owner)))
        case ast.Call():
            return last_name(node.func) in _TYPING | _CACHES
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return any(last_name(decorator) == "overload" for decorator in node.decorator_list)
        case ast.If():
            return last_name(node.test) == "TYPE_CHECKING" or ast.unparse(node.test) == "__name__ == '__main__'"
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AugAssign(target=ast.Name(id=name)):
            is_alias = bool(re.match(r"_?[A-Z]+[a-z]", name)) and isinstance(node.value, ast.Subscript | ast.BinOp)
            return is_alias or bool(_METADATA.fullmatch(name))
        case ast.AnnAssign():
            return last_name(node.annotation) == "TypeAlias" or bool(_METADATA.fullmatch(last_name(node.target)))
        case _:
            return type(node).__name__ == "TypeAlias"


def junk_within(node: ast.AST) -> list[ast.AST]:
    """Parts of a node that are to be left alone, though the node itself is not."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [*filter(None, [getattr(node, "returns", None)]), *getattr(node, "type_params", ())]
        case ast.AnnAssign():
            return [node.annotation]
        case ast.If() | ast.IfExp() if _GUARDS.search(ast.unparse(node.test)):
            return [node.test]
        case ast.While(test=ast.Constant()):
            return [node.test]
        case ast.Raise(exc=ast.Call() as call):  # the wording of a message
            return [argument for argument in call.args if _is_wording(argument)]
        case ast.Call() if last_name(node.func) == "warn":
            return [*filter(_is_wording, node.args), *(each for each in node.keywords if each.arg == "stacklevel")]
        case ast.Call() if last_name(node.func) == "cast":
            return list(node.args[:1])
        case ast.Call():  # an encoding's name is found in any case, and is mostly the default
            named = [each for each in node.keywords if each.arg == "encoding" and isinstance(each.value, ast.Constant)]
            return [
                *named,
                *(filter(_is_wording, node.args[:1]) if last_name(node.func) in ("encode", "decode") else ()),
            ]
        case _:
            return []


def _is_wording(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left=inner) | ast.Call(func=ast.Attribute(value=inner, attr="format")):
            return _is_wording(inner)
        case _:
            return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Name):
        return node.id
    return ""


def exempt_lines(text: Text, module: ast.Module) -> set[int]:
    """`# pragma: no mutate` covers its statement; on `def` or `class`, or with `block`, the body too."""
    marked: dict[int, str | None] = {}
    for number, line in enumerate(text.lines, 1):
        if pragma := _PRAGMA.search(line):
            marked[number] = pragma[1]
    lines = set(marked)
    opened = None
    for number, word in [*marked.items(), (len(text.lines), "end")]:
        if word == "start":
            opened = opened or number
        elif word == "end" and opened:
            lines.update(range(opened, number + 1))
            opened = None
    for node in ast.walk(module) if marked else ():
        if isinstance(node, ast.stmt) and node.lineno in marked and marked[node.lineno] in (None, "block"):
            whole = marked[node.lineno] or hasattr(node, "decorator_list") or not hasattr(node, "body")
            if whole:
                lines.update(range(node.lineno, (node.end_lineno or 0) + 1))
    return lines
