"""The layout of a repo whose tests do not run under pytest."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from ....policies.paths import is_test_file, language_of, matches
from ....sandbox.git.workspace import Workspace
from ....sandbox.runners.harnesses.suite import Suite
from ..codebase import Codebase, Symbol, shared_folders
from . import parsed

_NOT_THE_PRODUCT = ("node_modules/", "vendor/", "dist/", "*.min.js", "*.d.ts", "*.config.*", "/examples/", "/.*")
_TEST_AFFIX = re.compile(r"^[Tt]est_?|(?:[._-](?:test|spec)s?|Tests?|TestCase)$")


class ForeignCodebase(Codebase):
    def __init__(self, workspace: Workspace, suite: Suite) -> None:
        super().__init__(workspace, (suite.folder,))
        self.suite = suite
        kinds = Counter(language_of(path) for path in self.test_files or self.modules.values())
        kind = {"vitest": "javascript", "jest": "javascript", "maven": "java"}.get(suite.kind)
        kind = kind or max(kinds, key=kinds.__getitem__, default=None)
        self.language = {"javascript": "JavaScript", "java": "Java"}.get(kind or "", "tested by its own command")

    def is_test(self, path: str) -> bool:
        return is_test_file(path) and self._workspace.classes.of(path) == "tests"

    def is_product(self, path: str) -> bool:
        return self._workspace.classes.of(path) == "source" and not matches(path, _NOT_THE_PRODUCT)

    @cached_property
    def modules(self) -> dict[str, str]:
        return {self.module_name(path): path for path in self.files if self.is_module(path)}

    def is_module(self, path: str) -> bool:
        return language_of(path) is not None and self.is_product(path)

    def module_name(self, path: str) -> str:
        return path.rpartition(".")[0].replace("/", ".")

    @cached_property
    def packages(self) -> list[str]:
        folders = Counter(str(PurePosixPath(path).parent) for path in self.modules.values())
        packages: list[str] = []
        for folder, _ in folders.most_common():
            if "/java/" in folder:
                packages.append(folder.rpartition("/java/")[2].replace("/", "."))
            else:
                packages.append(f"{folder}/")
        return packages

    def symbols(self, path: str) -> list[Symbol]:
        if path not in self._symbols:
            source = parsed(path, self.text(path).encode())
            definitions = source.definitions if source else ()
            self._symbols[path] = [
                Symbol(
                    name=found.qualname.rpartition(".")[2],
                    qualname=found.qualname,
                    kind=found.kind,
                    path=path,
                    module=self.module_name(path),
                    line=found.node.start_point.row + 1,
                    end_line=found.node.end_point.row + 1,
                )
                for found in definitions
            ]
        return self._symbols[path]

    @cached_property
    def _defined_in(self) -> dict[str, list[str]]:
        """A cheap first pass, so that only the files that matter are parsed."""
        index: dict[str, list[str]] = {}
        for path in self.modules.values():
            for name in set(re.findall(r"\w+", self.text(path))):
                index.setdefault(name, []).append(path)
        return index

    def nearest_tests(self, symbols: Sequence[Symbol], limit: int = 3, text: str = "") -> list[str]:
        scores = Counter[str]()
        for rank, symbol in enumerate(symbols):
            for path in self.test_files:
                uses = len(re.findall(rf"\b{re.escape(symbol.name)}\b", self.text(path)))
                score = min(uses, 10)
                if _TEST_AFFIX.sub("", PurePosixPath(path).stem) == PurePosixPath(symbol.path).stem:
                    score += 6
                if score:
                    scores[path] += 60 * (score + shared_folders(path, symbol.path)) // (rank + 1)
        return [path for path, _ in scores.most_common(limit)]

    def new_test_path(self, slug: str, near: Sequence[str] = ()) -> str:
        default = "src/test/java/SomeTest.java" if self.language == "Java" else "test/some.test.js"
        model = PurePosixPath(next(iter([*near, *self.test_files]), self.suite.path(default)))
        words = re.findall(r"[a-z][a-z0-9]*", slug.lower())[:6] or ["reported", "behaviour"]
        if model.suffix in (".java", ".kt"):
            stem = "".join(word.capitalize() for word in words)
            end = "Test"
        else:
            mark = re.search(r"[._-](?:test|spec)s?$", model.stem)
            separator = "-" if language_of(model.name) else "_"
            stem = separator.join(words)
            end = mark[0] if mark else ".test"
        numbers = ("", *range(2, len(self.files) + 3))
        paths = (str(model.with_name(f"{stem}{number}{end}{model.suffix}")) for number in numbers)
        return next(path for path in paths if path not in self._blobs)
