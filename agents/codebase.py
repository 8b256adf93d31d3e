"""What the repo defines, and where its tests live. Read from syntax alone; nothing is imported."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal

from ..sandbox.workspace import Workspace

_TEST_MODULE = re.compile(r"test.*\.py|.*_tests?\.py")
_NOT_THE_PRODUCT = {"setup", "noxfile", "tasks", "examples", "example", "benchmarks", "bench", "scripts", "tools"}
_DEFINITION = re.compile(r"^[ \t]*(?:async def|def|class) (\w+)|^(\w+)(?::[^=\n]+)? *=[^=]", re.MULTILINE)


@dataclass(frozen=True)
class Symbol:
    name: str
    qualname: str
    kind: Literal["function", "class", "method", "variable"]
    path: str
    module: str
    line: int
    end_line: int


class Codebase:
    """The repo as it is at the base commit."""

    def __init__(self, workspace: Workspace, import_roots: Sequence[str]) -> None:
        self._workspace = workspace
        self.import_roots = tuple(import_roots)
        self._roots = sorted((PurePosixPath(root) for root in import_roots), key=lambda root: -len(root.parts))
        self.folder = workspace.folder / "base"
        workspace.export(workspace.base_tree, self.folder)
        self.files = workspace.files(workspace.base_tree)
        self._texts: dict[str, str] = {}
        self._symbols: dict[str, list[Symbol]] = {}

    @cached_property
    def modules(self) -> dict[str, str]:
        """The path of each importable source module, by dotted name."""
        paths = (path for path in self.files if path.endswith(".py") and self._workspace.classes.of(path) == "source")
        named = ((self.module_name(path), path) for path in paths)
        return {name: path for name, path in named if name and name.split(".")[0] not in _NOT_THE_PRODUCT}

    @cached_property
    def packages(self) -> list[str]:
        """The project's top-level import names, the largest first."""
        return [name for name, _ in Counter(module.split(".")[0] for module in self.modules).most_common()]

    @cached_property
    def test_files(self) -> list[str]:
        return [path for path in self.files if self.is_test(path)]

    def is_test(self, path: str) -> bool:
        """Whether a path, old or new, is a module of tests and not a helper or data."""
        return bool(_TEST_MODULE.fullmatch(PurePosixPath(path).name)) and self._workspace.classes.of(path) == "tests"

    def module_name(self, path: str) -> str | None:
        file = PurePosixPath(path)
        root = next((root for root in self._roots if file.is_relative_to(root)), None)
        if root is None:
            return None
        parts = [part for part in file.relative_to(root).with_suffix("").parts if part != "__init__"]
        return ".".join(parts) if parts and all(part.isidentifier() for part in parts) else None

    def text(self, path: str) -> str:
        """The text of one of `files`."""
        if path not in self._texts:
            self._texts[path] = (self.folder / path).read_text(encoding="utf-8-sig", errors="replace")
        return self._texts[path]

    def symbols(self, path: str) -> list[Symbol]:
        if path not in self._symbols:
            tree = parse(self.text(path))
            self._symbols[path] = list(_walk(tree.body, "", path, self.module_name(path) or "")) if tree else []
        return self._symbols[path]

    @cached_property
    def _defined_in(self) -> dict[str, list[str]]:
        """A cheap first pass, so that only the files that matter are parsed."""
        index: dict[str, list[str]] = {}
        for path in self.modules.values():
            for name in {found[1] or found[2] for found in _DEFINITION.finditer(self.text(path))}:
                index.setdefault(name, []).append(path)
        return index

    def find(self, name: str) -> list[Symbol]:
        """Source definitions of a name such as "replace" or "Version.replace", the most public first."""
        found = [
            symbol
            for path in self._defined_in.get(name.rpartition(".")[2], [])
            for symbol in self.symbols(path)
            if f".{symbol.module}.{symbol.qualname}".endswith(f".{name}")
        ]
        return sorted(found, key=lambda s: (s.kind == "variable", s.kind == "method", "._" in s.module, len(s.module)))

    def source_of(self, symbol: Symbol) -> str:
        return "\n".join(self.text(symbol.path).split("\n")[symbol.line - 1 : symbol.end_line])

    def import_for(self, name: str) -> str | None:
        """The statement with which a user of the project would import this name, if the project has it."""
        if name in self.packages:
            return f"import {name}"
        for symbol in self.find(name):
            if symbol.qualname == name:
                return f"from {self._most_public(symbol)} import {name}"
        modules = sorted((module for module in self.modules if module.endswith(f".{name}")), key=len)
        return f"from {modules[0].rpartition('.')[0]} import {name}" if modules else None

    def _most_public(self, symbol: Symbol) -> str:
        """Climb from the defining module for as long as each package passes the name on."""
        best, parts = symbol.module, symbol.module.split(".")
        for depth in range(len(parts) - 1, 0, -1):
            package = ".".join(parts[:depth])
            tree = parse(self.text(self.modules[package])) if package in self.modules else None
            for node in ast.walk(tree) if tree else ():
                if isinstance(node, ast.ImportFrom):
                    names = {alias.asname or alias.name for alias in node.names}
                    starred = "*" in names and f".{best}".endswith(f".{node.module}") and symbol.name[0] != "_"
                    if symbol.name in names or starred:
                        best = package
        return best

    def nearest_tests(self, symbols: Sequence[Symbol], limit: int = 3) -> list[str]:
        """Test files that are named after the symbols' modules or use the symbols, the closest first."""
        scores: dict[str, float] = {}
        for rank, symbol in enumerate(symbols):
            stem = symbol.module.rpartition(".")[2].strip("_")
            word = re.compile(rf"\b{re.escape(symbol.name)}\b")
            for path in self.test_files:
                uses = len(word.findall(self.text(path))) if symbol.name in self.text(path) else 0
                named = re.sub(r"^tests?_?|_tests?$", "", PurePosixPath(path).stem) in (stem, symbol.name.lower())
                if score := min(uses, 10) + 6 * named:
                    scores[path] = scores.get(path, 0) + score / (rank + 1)
        return sorted(scores, key=lambda path: (-scores[path], path))[:limit]

    def new_test_path(self, slug: str, near: Sequence[str] = ()) -> str:
        """An unused path beside the nearest tests, named as they are."""
        neighbours = [PurePosixPath(path) for path in [*near[:1]] or self.test_files]
        folder = Counter(path.parent for path in neighbours).most_common(1)[0][0] if neighbours else "tests"
        suffixed = sum(path.stem.endswith("_test") for path in neighbours) * 2 > len(neighbours)
        stem = "_".join(re.findall(r"[a-z0-9]+", slug.lower())[:6]) or "reported_behaviour"
        # Without packages, pytest refuses two test files of one name even in different folders.
        taken = {PurePosixPath(path).name for path in self.files}
        stems = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 2))
        names = (f"{stem}_test.py" if suffixed else f"test_{stem}.py" for stem in stems)
        return str(PurePosixPath(folder) / next(name for name in names if name not in taken))

    def test_style(self, near: Sequence[str] = ()) -> Literal["pytest", "unittest"]:
        texts = [self.text(path) for path in near or self.test_files[:50]]
        classic = sum("TestCase" in text and not re.search(r"^def test|import pytest", text, re.M) for text in texts)
        return "unittest" if classic * 2 > len(texts) else "pytest"


def parse(code: str) -> ast.Module | None:
    """The syntax tree, or None when it is not Python that this interpreter reads."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _walk(body: Sequence[ast.AST], owner: str, path: str, module: str) -> Iterator[Symbol]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            kind = "class" if isinstance(node, ast.ClassDef) else "method" if owner else "function"
            first = min(item.lineno for item in (node, *node.decorator_list))
            if not any(ast.unparse(decorator).endswith("overload") for decorator in node.decorator_list):
                yield Symbol(node.name, owner + node.name, kind, path, module, first, node.end_lineno or first)
            if isinstance(node, ast.ClassDef):
                yield from _walk(node.body, f"{owner}{node.name}.", path, module)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not owner:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    yield Symbol(target.id, target.id, "variable", path, module, node.lineno, node.end_lineno or 0)
        elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _walk(list(ast.iter_child_nodes(node)), owner, path, module)
