"""What the repo defines, and where its tests live. Read from syntax alone; nothing is imported."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal, TypeVar

from ...policies.paths import is_python_test
from ...sandbox.git.workspace import Workspace
from .index import readers
from .index.readers import parse as parse
from .index.related import Subject, rank_tests
from .index.search import Search, terms
from .index.store import Store

_NOT_THE_PRODUCT = {"setup", "noxfile", "tasks", "examples", "example", "benchmarks", "bench", "scripts", "tools"}
_READ_SINGLY = 80  # past this many files, exporting the tree is quicker
_MOST_HOPS = 6
T = TypeVar("T")


@dataclass(frozen=True)
class Symbol:
    name: str
    qualname: str
    kind: readers.Kind
    path: str
    module: str
    line: int
    end_line: int


class Codebase:
    """The repo as it is at the base commit."""

    language = "python"

    def __init__(
        self, workspace: Workspace, import_roots: Sequence[str], cache: Path | None = None, base_class: str = ""
    ) -> None:
        """With a `cache` folder, a file that any run has indexed is not read again.

        `base_class` is the dotted name of what a test must inherit from for the project's own command to run it.
        """
        self.base_class = base_class
        self._workspace = workspace
        self.import_roots = tuple(import_roots)
        self._roots = sorted((PurePosixPath(root) for root in import_roots), key=lambda root: -len(root.parts))
        self._blobs = workspace.blobs(workspace.base_tree)
        self.files = list(self._blobs)
        self._store = Store(cache)
        self._reads = Counter[str]()
        self._exports: set[str] = set()
        self._texts: dict[str, str] = {}
        self._symbols: dict[str, list[Symbol]] = {}

    def _exported(self, suffix: str) -> Path:
        """A folder with the base's files of one kind. Most files of a large repo are never read."""
        folder = self._workspace.folder / f"base{suffix}"
        if suffix not in self._exports:
            part = self._workspace.part(self._workspace.base_tree, lambda path: path.endswith(suffix))
            self._workspace.export(part, folder)
            self._exports.add(suffix)
        return folder

    @cached_property
    def links(self) -> dict[str, readers.Links]:
        """What each Python file imports."""
        return self._indexed(readers.links, (path for path in self.files if path.endswith(".py")))

    def _indexed(self, reader: Callable[[str], T], paths: Iterable[str]) -> dict[str, T]:
        return self._store.read(reader, {path: self._blobs[path] for path in paths}, self._read)

    @cached_property
    def modules(self) -> dict[str, str]:
        """The path of each importable source module, by dotted name."""
        return {self.module_name(path) or "": path for path in self.files if self.is_module(path)}

    def is_module(self, path: str) -> bool:
        """Whether a path, old or new, is a module of the product."""
        if not path.endswith(".py") or self._workspace.classes.of(path) != "source":
            return False
        name = self.module_name(path)
        return name is not None and name.split(".")[0] not in _NOT_THE_PRODUCT

    @cached_property
    def packages(self) -> list[str]:
        """The project's top-level import names, the largest first."""
        sizes = Counter(module.split(".")[0] for module in self.modules)
        return [name for name, _ in sizes.most_common()]

    @cached_property
    def test_files(self) -> list[str]:
        return [path for path in self.files if self.is_test(path)]

    def is_test(self, path: str) -> bool:
        """Whether a path, old or new, is a module of tests and not a helper or data."""
        return is_python_test(path, self._workspace.classes)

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
            self._texts[path] = self._read(path)
        return self._texts[path]

    def _read(self, path: str) -> str:
        suffix = PurePosixPath(path).suffix
        self._reads[suffix] += 1
        data = self._workspace.read(self._workspace.base_tree, path) if self._reads[suffix] <= _READ_SINGLY else None
        if data is None:
            data = (self._exported(suffix) / path).read_bytes()
        text = data.decode("utf-8-sig", errors="replace")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def symbols(self, path: str) -> list[Symbol]:
        if path not in self._symbols:
            module = self.module_name(path) or ""
            self._symbols[path] = [
                Symbol(name=found["qualname"].rpartition(".")[2], path=path, module=module, **found)
                for found in self._indexed(readers.definitions, [path])[path]
            ]
        return self._symbols[path]

    @cached_property
    def _defined_in(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path, names in self._indexed(readers.defined_names, self.modules.values()).items():
            for name in names:
                index.setdefault(name, []).append(path)
        return index

    def files_defining(self, name: str) -> list[str]:
        """The modules that seem to define a name, at any depth. None of them is parsed."""
        return self._defined_in.get(name, [])

    def find(self, name: str) -> list[Symbol]:
        """Source definitions of a name such as "replace" or "Version.replace", the most public first."""
        found: list[Symbol] = []
        for path in self.files_defining(name.rpartition(".")[2]):
            for symbol in self.symbols(path):
                if f".{symbol.module}.{symbol.qualname}".endswith(f".{name}"):
                    found.append(symbol)
        return sorted(found, key=lambda s: (s.kind == "variable", s.kind == "method", "._" in s.module, len(s.module)))

    def imported(self, module: str, name: str) -> Symbol | None:
        """What `from module import name` gives, where packages pass it on by name."""
        for _ in range(_MOST_HOPS):
            if (path := self.modules.get(module)) is None:
                break
            if own := [symbol for symbol in self.symbols(path) if symbol.qualname == name]:
                return own[-1]
            imports = self._indexed(readers.links, [path])[path]["modules"]
            source = next((found.removesuffix(name) for found in imports if found.endswith(f".{name}")), "")
            level = len(source) - len(source.lstrip("."))
            package = module.split(".")
            if path.endswith("__init__.py"):
                package.append("")
            module = ".".join([*package[:-level], source.strip(".")]).strip(".")
        return None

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

    def imports_of(self, names: Sequence[str]) -> list[str]:
        """The lines of code and docs that seem to import any of these names."""
        return self._workspace.lines_with(self._workspace.base_tree, "import", names)

    def _most_public(self, symbol: Symbol) -> str:
        """Climb from the defining module for as long as each package passes the name on."""
        best = symbol.module
        parts = symbol.module.split(".")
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

    @cached_property
    def sources(self) -> Search[str]:
        """A search of the product's modules."""
        return Search(self._indexed(terms, self.modules.values()))

    @cached_property
    def tests(self) -> Search[str]:
        """A search of the test files."""
        return Search(self._indexed(terms, self.test_files))

    def nearest_tests(self, symbols: Sequence[Symbol], limit: int = 3, text: str = "") -> list[str]:
        """The test files about these symbols, the closest first. `text` is the report, or a test to be added."""
        if not symbols and not text:
            return []
        subjects = [Subject(symbol.qualname, symbol.module) for symbol in symbols]
        return rank_tests(self.tests, self.test_files, subjects, text)[:limit]

    def new_test_path(self, slug: str, near: Sequence[str] = ()) -> str:
        """An unused path beside the nearest tests, named as they are."""
        neighbours = [PurePosixPath(path) for path in [*near[:1]] or self.test_files]
        folder = Counter(path.parent for path in neighbours).most_common(1)[0][0] if neighbours else "tests"
        suffixed = sum(path.stem.endswith("_test") for path in neighbours) * 2 > len(neighbours)
        stem = "_".join(re.findall(r"[a-z0-9]+", slug.lower())[:6]) or "reported_behaviour"
        # Without packages, pytest refuses two test files of one name even in different folders.
        # A folder of that name would be imported in the file's place.
        taken = {part.removesuffix(".py") for path in self.files for part in path.split("/")}
        number = 1
        while True:
            numbered = stem if number == 1 else f"{stem}_{number}"
            name = f"{numbered}_test.py" if suffixed else f"test_{numbered}.py"
            if name.removesuffix(".py") not in taken:
                return str(PurePosixPath(folder) / name)
            number += 1

    def test_style(self, near: Sequence[str] = ()) -> Literal["pytest", "unittest"]:
        if self.base_class:
            return "unittest"
        texts = [self.text(path) for path in near or self.test_files[:50]]
        classic = sum("TestCase" in text and not re.search(r"^def test|import pytest", text, re.M) for text in texts)
        return "unittest" if classic * 2 > len(texts) else "pytest"


def shared_folders(one: str, other: str) -> int:
    """How many folder names two paths have in common, which also pairs `tests/a/b/` with `src/a/b/`."""
    return len(set(one.split("/")[:-1]) & set(other.split("/")[:-1]))
