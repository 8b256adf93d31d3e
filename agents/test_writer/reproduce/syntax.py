"""Small questions about the statements of a report."""

import ast
import re
from collections.abc import Iterable, Iterator

# The finished test runs on maintainers' machines, with no sandbox round it.
_REACHES_OUT = re.compile(
    r"\b(?:subprocess|socket|urlopen|urlretrieve|smtplib|ftplib|ctypes|webbrowser|__import__|rmtree|expanduser|pty)\b"
    r"|\bos\.(?:system|popen|exec\w+|spawn\w+|kill\w*|fork|_exit|chdir)\b|\bPath\.home\b"
    r"|\b(?:requests|httpx)\.(?:get|post|put)\("
    r"|\bfrom os import [\w, ]*\b(?:system|popen)\b|\bhttp\.client\b"
    r"|(?<![\w.])(?:exec|input|breakpoint|help|exit|quit)\(|\b(?:sys\.exit|pdb\.set_trace|pytest\.main"
    r"|unittest\.main)\("
    r"|\b(?:open|remove|unlink|rmdir|rename|chmod)\('(?:~|\.\.|/(?!tmp/|dev/null))"
    r"|\('(?:~|\.\.|/(?!tmp/))[^']*'\)\.(?:write|unlink|open)"
)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


def reaches_out(node: ast.AST) -> bool:
    """Whether it starts programs, uses the network, or touches files that are not its own."""
    source = ast.unparse(node)
    worded = re.sub(r"'[^'\n]*'", lambda text: text[0] if text[0].startswith(("'/", "'~", "'..")) else "''", source)
    return bool(_REACHES_OUT.search(worded))


def reads(node: ast.AST) -> set[str]:
    """The names that it takes from outside itself."""
    loaded = {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
    if isinstance(node, ast.AugAssign):
        loaded |= writes(node)
    local: set[str] = set()
    evaluated_outside: list[ast.expr] = []
    for part in ast.walk(node):
        if isinstance(part, ast.arg):
            local.add(part.arg)
        elif isinstance(part, ast.arguments):
            evaluated_outside += part.defaults
        elif isinstance(part, ast.comprehension):
            local |= writes(part.target)
            evaluated_outside.append(part.iter)
        elif isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef):
            local |= all_writes(part.body)
    outer = {part.id for part in walk_all(evaluated_outside) if isinstance(part, ast.Name)}
    return loaded - (local - outer)


def writes(node: ast.AST) -> set[str]:
    """The names that it binds in its own scope."""
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, IMPORTS):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, ast.Lambda | ast.comprehension):
        return set()
    own = {node.name} if isinstance(node, ast.ExceptHandler) and node.name else set[str]()
    return own.union(*(writes(child) for child in ast.iter_child_nodes(node)))


def all_reads(nodes: Iterable[ast.AST]) -> set[str]:
    return {name for node in nodes for name in reads(node)}


def all_writes(nodes: Iterable[ast.AST]) -> set[str]:
    return {name for node in nodes for name in writes(node)}


def walk_all(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield from ast.walk(node)


def has_call(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Call) for part in ast.walk(node))


def globals_in(node: ast.AST) -> set[str]:
    """The names of its `global` statements."""
    statements = [part for part in ast.walk(node) if isinstance(part, ast.Global)]
    return {name for statement in statements for name in statement.names}


def as_print(node: ast.AST) -> ast.Call | None:
    call = node.value if isinstance(node, ast.Expr) else None
    if isinstance(call, ast.Call) and ast.unparse(call.func) in ("print", "pprint", "pprint.pprint", "pp", "display"):
        return None if any(keyword.arg == "file" for keyword in call.keywords) else call
    return None


def innermost(node: ast.stmt) -> ast.stmt:
    """The print with which a `with` block ends, or else the statement itself."""
    last = innermost(node.body[-1]) if isinstance(node, ast.With | ast.AsyncWith) else node
    return last if as_print(last) else node


def subject(node: ast.stmt) -> ast.expr | None:
    """The one value that a statement shows, assigns or checks."""
    node = innermost(node)
    if call := as_print(node):
        parts = [part for argument in call.args for part in _variable_parts(argument)]
        return parts[0] if len(parts) == 1 and not isinstance(parts[0], ast.Starred) else None
    if isinstance(node, ast.Expr):
        return node.value
    if isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
        return node.value
    if isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare) and len(node.test.ops) == 1:
        return node.test.left
    return None


def _variable_parts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Constant):
        return []
    if isinstance(node, ast.JoinedStr):
        fields = [part for part in node.values if isinstance(part, ast.FormattedValue)]
        if len(fields) == 1 and fields[0].format_spec is None:
            return [fields[0].value]
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "repr" and len(node.args) == 1:
        return [node.args[0]]
    return [node]
