"""The files and definitions of a commit, by the names that a person might call them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from ...agents.code.codebase import Codebase
from ...agents.code.index.readers import defined_names
from ...policies.paths import PathClasses
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ...sandbox.runners.harnesses.suite import Asked, detect
from ...skills.words import parts_of, stem, stems
from .. import folders
from ..settings import Settings

_MOST_SEARCHED = 100  # files; among more, some file has any two words
_TEST_AFFIX = re.compile(r"^[Tt]ests?_?|(?:[._-](?:test|spec)s?|Tests?)$")


@dataclass(frozen=True, order=True)
class Place:
    path: str  # a file or a folder
    symbol: str = ""  # qualified within its file

    def __str__(self) -> str:
        return f"{self.path}::{self.symbol}" if self.symbol else self.path


def key_of(name: str) -> str:
    """The same for `parse_date`, "parseDate" and "parsing dates"."""
    return " ".join(map(stem, parts_of(name)))


def title_of(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") else file.stem


class Names:
    def __init__(self, repository: Repository, commit: str, settings: Settings, scratch: Path) -> None:
        self.commit = commit
        self.root = repository.path
        workspace = Workspace.create(repository, commit, scratch, PathClasses(settings.paths), checkout=False)
        asked = Asked(**settings.model_dump(include={"runner", "project", "setup", "test_command", "junit_xml"}))
        if suite := detect(workspace, asked):
            from ...agents.code.languages.codebase import ForeignCodebase

            self._codebase = ForeignCodebase(workspace, suite)
            sources = list(self._codebase.modules.values())
        else:
            self._codebase = Codebase(workspace, (".",), folders.cache())
            sources = [x for x in self._codebase.files if x.endswith(".py") and workspace.classes.of(x) == "source"]
        self.files = self._codebase.files
        self.tests = frozenset(self._codebase.test_files)
        self.sources = frozenset(sources)
        self.code = sorted(self.sources | self.tests)
        self.folders = sorted({str(parent) for path in self.code for parent in PurePosixPath(path).parents} - {"."})

    def is_test(self, path: str) -> bool:
        """A file of tests, or a folder that holds no other code."""
        return bool(self.tests) and path not in self.sources and not any(self._under(path, self.sources))

    @staticmethod
    def _under(folder: str, paths: frozenset[str]) -> list[str]:
        return [path for path in paths if folder == "." or path.startswith(f"{folder}/")]

    @cached_property
    def defined(self) -> dict[str, list[str]]:
        """The files that define each name."""
        found = defaultdict[str, list[str]](list)
        for path in self.code:
            if self._codebase.language == "python":
                names = defined_names(self._codebase.text(path))
            else:
                names = sorted({symbol.name for symbol in self._codebase.symbols(path)})
            for name in names:
                found[name].append(path)
        return dict(found)

    @cached_property
    def by_key(self) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for name in self.defined:
            found[key_of(name)].append(name)
        return dict(found)

    @cached_property
    def titled(self) -> dict[str, list[str]]:
        """Modules and packages by the key of their last name; a file of tests also without its `test_`."""
        found = defaultdict[str, list[str]](list)
        for path in (*self.folders, *(path for path in self.code if not path.endswith("/__init__.py"))):
            title = title_of(path)
            for key in {key_of(title), key_of(_TEST_AFFIX.sub("", title) if path in self.tests else title)}:
                found[key].append(path)
        return dict(found)

    @cached_property
    def stems(self) -> frozenset[str]:
        """Of the names that are one plain word."""
        return frozenset(key for key in (*self.by_key, *self.titled) if " " not in key)

    def holding(self, wanted: set[str]) -> str | None:
        """The source file whose text has two or more of these stems, and more of them than any other."""
        texts = self.sources if len(self.sources) <= _MOST_SEARCHED and len(wanted) > 1 else ()
        counts = Counter({path: len(wanted.intersection(stems(self._codebase.text(path)))) for path in texts})
        (best, most), (_, next_most) = [*counts.most_common(2), ("", 0), ("", 0)][:2]
        return best if most > max(next_most, 1) else None

    def symbols(self, dotted: str) -> list[Place]:
        """Definitions of "total", "Cart.total" or "shop.cart.total"."""
        places: list[Place] = []
        for path in self.defined.get(dotted.rpartition(".")[2], [])[:50]:
            for symbol in self._codebase.symbols(path):
                if f".{_dotted(path)}.{symbol.qualname}".endswith(f".{dotted}"):
                    places.append(Place(path, symbol.qualname))
        return places

    def modules(self, dotted: str) -> list[Place]:
        paths = (*self.folders, *(path for path in self.code if not path.endswith("/__init__.py")))
        return [Place(path) for path in paths if f".{_dotted(path)}".endswith(f".{dotted}")]

    def paths(self, written: str) -> list[Place]:
        """By the whole path or its end. A traceback's path, from another machine, ends in ours."""
        written = written.replace("\\", "/").removeprefix(f"{self.root}/").removeprefix("./").rstrip("/")
        known = (*self.files, *self.folders)
        if written in known:
            return [Place(written)]
        return [Place(path) for path in known if path.endswith(f"/{written}")]

    def of_frame(self, written: str) -> str | None:
        written = "/" + written.replace("\\", "/")
        ends = (path for path in self.code if written.endswith((f"/{path}", f"/{path.removeprefix('src/')}")))
        return max(ends, key=len, default=None)

    def counterparts(self, place: Place) -> list[Place]:
        """The source that a file of tests is about, or the tests of a source file."""
        wanted = self.sources if place.path in self.tests else self.tests
        title = title_of(place.path)
        if place.path in self.tests:
            title = _TEST_AFFIX.sub("", title)
        if named := [Place(path) for path in self.titled.get(key_of(title), []) if path in wanted]:
            return named
        if place.path in self.tests:
            used = set(re.findall(r"\w+", self._codebase.text(place.path)))
            return [Place(path) for path in sorted(self.sources) if title_of(path) in used and "__init__" not in path]
        word = re.compile(rf"\b{re.escape(place.symbol.rpartition('.')[2] or title)}\b")
        return [Place(path) for path in sorted(self.tests) if word.search(self._codebase.text(path))]


def _dotted(path: str) -> str:
    return re.sub(r"(?:/__init__)?\.\w+$", "", path).replace("/", ".")
