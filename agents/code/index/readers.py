"""What is read from one file's text. The answers are cached, so they hold nothing that depends on its path."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

Kind = Literal["function", "class", "method", "variable"]
_DEFINITION = re.compile(r"^[ \t]*(?:async def|def|class) (\w+)|^(\w+)(?::[^=\n]+)? *=[^=]", re.MULTILINE)
_MOST_USES = 10
_DOTTED = re.compile(r"\.*[A-Za-z_]\w*(?:\.\w+)*")
_SCRIPT = re.compile(r"(\w+)\.py\b")
# Ways to run or read code that no import statement names.
_LOADING_MODULES = {
    *("subprocess", "runpy", "pkgutil", "imp", "doctest", "pickle", "dill", "cloudpickle", "shelve", "pydoc"),
    *("pkg_resources", "stevedore", "pluggy", "venusian", "lazy_loader", "django", "hydra", "celery"),
    *("pexpect", "sh", "plumbum", "execnet", "nbclient", "nbconvert", "sybil"),
}
_IMPORTERS = {"import_module", "__import__", "importorskip"}
_LOADERS = {
    *("exec", "eval", "entry_points", "spec_from_file_location", "SourceFileLoader", "find_spec", "load_module"),
    *("import_string", "resolve_name", "dictConfig", "fileConfig", "loadTestsFromName", "loadTestsFromNames"),
    *("system", "popen", "execv", "execvp", "create_subprocess_exec", "create_subprocess_shell", "discover"),
    *("walk", "glob", "rglob", "iglob", "listdir", "scandir", "iterdir"),
}
_RUNNING_FIXTURES = {"pytester", "testdir", "script_runner"}


class Definition(TypedDict):
    qualname: str
    kind: Kind
    line: int
    end_line: int


class Links(TypedDict):
    modules: list[str]  # what it may import; a relative name keeps its dots
    dynamic: bool  # it may reach any other code too


def parse(code: str) -> ast.Module | None:
    """The syntax tree, or None when it is not Python that this interpreter reads."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def defined_names(text: str) -> list[str]:
    """A cheap first pass, so that only the files that matter are parsed."""
    return sorted({found[1] or found[2] for found in _DEFINITION.finditer(text)})


def uses(text: str) -> dict[str, int]:
    counts = Counter[str](re.findall(r"\b[^\W\d]\w*", text))
    return {word: min(count, _MOST_USES) for word, count in counts.items()}


def definitions(text: str) -> list[Definition]:
    tree = parse(text)
    return list(_walk(tree.body, "")) if tree else []


def _walk(body: Sequence[ast.AST], owner: str) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            kind: Kind = "method" if owner else "function"
            if isinstance(node, ast.ClassDef):
                kind = "class"
            first = min(item.lineno for item in (node, *node.decorator_list))
            if not any(ast.unparse(decorator).endswith("overload") for decorator in node.decorator_list):
                yield Definition(qualname=owner + node.name, kind=kind, line=first, end_line=node.end_lineno or first)
            if isinstance(node, ast.ClassDef):
                yield from _walk(node.body, f"{owner}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not owner:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    yield Definition(
                        qualname=target.id, kind="variable", line=node.lineno, end_line=node.end_lineno or 0
                    )
        elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _walk(list(ast.iter_child_nodes(node)), owner)


def links(text: str) -> Links:
    """Errs towards too many: imports inside functions count, and so do strings that could name a module."""
    return _links(text, scripts=True)


def imports(text: str) -> Links:
    """As `links`, less the files that are only mentioned by their paths."""
    return _links(text, scripts=False)


def _links(text: str, *, scripts: bool) -> Links:
    tree = parse(text)
    modules: set[str] = set()
    plain: set[ast.AST] = set()  # calls such as import_module("a.b"), which are as good as a statement
    dynamic = tree is None
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Name | ast.Attribute):
            name = node.id if isinstance(node, ast.Name) else node.attr
            dynamic = dynamic or name in _LOADERS or (name in _IMPORTERS and node not in plain)
        elif isinstance(node, ast.Constant):
            if isinstance(node.value, str) and (scripts or not _SCRIPT.search(node.value)):
                modules.update(_named_in(node.value))
        elif isinstance(node, ast.Call):
            first = node.args[0] if len(node.args) == 1 and not node.keywords else None
            if isinstance(first, ast.Constant) and _last_name(node.func) in _IMPORTERS:
                plain.add(node.func)
                modules.add(str(first.value))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = _imported(node)
            modules.update(names)
            renamed = any(alias.asname and alias.name in _LOADERS | _IMPORTERS for alias in node.names)
            dynamic = dynamic or renamed or any(name.partition(".")[0] in _LOADING_MODULES for name in names)
        elif isinstance(node, ast.arg):
            dynamic = dynamic or node.arg in _RUNNING_FIXTURES
        elif isinstance(node, ast.Assign) and _last_name(node.targets[0]) == "pytest_plugins":
            modules.update(str(part.value) for part in ast.walk(node.value) if isinstance(part, ast.Constant))
    return Links(modules=sorted(modules), dynamic=dynamic)


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        return node.attr
    return ""


def _imported(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    start = "." * node.level + (f"{node.module}." if node.module else "")
    return [start + alias.name for alias in node.names]


def _named_in(text: str) -> list[str]:
    """As in `mock.patch("a.b.c")`, "a.b:main" and "tools/build.py"."""
    if len(text) > 200:
        return []
    name = text.partition(":")[0]
    names: list[str] = _SCRIPT.findall(text)
    if ("." in text or ":" in text) and _DOTTED.fullmatch(name):
        names.append(name)
    return names
