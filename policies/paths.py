"""Which class a path of the repo belongs to: tests, source, docs or test-config."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal, get_args

from pathspec import GitIgnoreSpec

PathClass = Literal["tests", "source", "docs", "test-config"]
PATH_CLASSES: tuple[PathClass, ...] = get_args(PathClass)

# redfirst's own settings and whatever Python runs at start-up: no repo can move these to another class.
_GUARDED = ("redfirst.toml", ".redfirst/", "sitecustomize.py", "usercustomize.py", "*.pth")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_SCRIPT_GLOBS = (".[jt]s", ".[jt]sx", ".[cm][jt]s")
_SCRIPT_TEST_STEMS = ("*.test", "*.spec", "jest.setup", "vitest.setup", "setupTests", "/test")
_TEST_FILE = re.compile(
    r".*[._-](?:[tT]est|[sS]pec)s?\.\w+|.*__tests__/.*\.[cm]?[jt]sx?|(?:.*/)?(?:test[^/]*|Test[^/]*)\.\w+"
    r"|.*(?:Tests?|TestCase)\.\w+"
)
_PYTHON_TEST = re.compile(r"test.*\.py|.*_tests?\.py")
_DEFAULTS: dict[PathClass, tuple[str, ...]] = {
    "source": ("**/src/main/**/*.java", "**/src/main/**/*.kt", "**/src/main/resources/"),  # a package may be `test`
    "test-config": (
        *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "setup.cfg"),
        *("pyproject.toml", "/noxfile.py", ".coveragerc", "/.github/workflows/", "/.gitlab-ci.yml"),
        *("package.json", "jest.config.*", "vitest.config.*", "vitest.workspace.*", "vite.config.*", ".mocharc*"),
        *("babel.config.*", ".babelrc*", "tsconfig*.json", "pom.xml", ".mvn/", "*.gradle", "*.gradle.kts"),
    ),
    "tests": (
        *("test/", "tests/", "/testing/", "/*_tests/", "/unittests/", "__tests__/", "__snapshots__/"),
        *("test_*.py", "*_test.py", "*_tests.py", "tests.py", "/test.py", "conftest.py"),
        *(stem + suffix for stem in _SCRIPT_TEST_STEMS for suffix in _SCRIPT_GLOBS),
        *("__mocks__/", "__fixtures__/", "*_test.go", "*_spec.rb"),
    ),
    "docs": (
        *("*.md", "*.rst", "*.adoc", "/docs/", "/doc/", "/LICEN[CS]E*", "/COPYING*", "/NOTICE*", "/AUTHORS*"),
        *("/README*", "/CHANGE[SL]*", "/HISTORY*", "/NEWS*", "/changelog.d/", "/changes/", "/newsfragments/"),
    ),
}


@cache
def _spec(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(globs)


def matches(path: str, globs: Iterable[str]) -> bool:
    """Whether a repo-relative path matches any of the globs, read as in `.gitignore`."""
    return _spec(tuple(globs)).match_file(path)


def is_guarded(path: str) -> bool:
    return matches(path, _GUARDED)


def is_frozen(path: str, frozen_globs: Iterable[str], *, existed: bool) -> bool:
    """Whether the repo's `frozen` setting protects the path. A new file is no contract yet."""
    return existed and matches(path, frozen_globs)


def language_of(path: str) -> Literal["javascript", "java"] | None:
    """Among those besides Python whose syntax redfirst reads. TypeScript counts as JavaScript."""
    if path.endswith(_SCRIPTS):
        return "javascript"
    if path.endswith(".java"):
        return "java"
    return None


def is_test_file(path: str) -> bool:
    """Whether a file of the class `tests` is named as runners other than pytest name their test files."""
    is_data = path.endswith((".json", ".xml", ".snap", ".txt", ".md", ".yml", ".yaml", ".properties", ".csv", ".html"))
    return not is_data and _TEST_FILE.fullmatch(path) is not None


class PathClasses:
    """Classifies paths. A repo's own globs come before the defaults; anything unmatched is source."""

    def __init__(self, overrides: Mapping[PathClass, Sequence[str]] | None = None) -> None:
        self._rules: list[tuple[PathClass, Sequence[str]]] = [
            ("test-config", _GUARDED),
            *(overrides or {}).items(),
            *_DEFAULTS.items(),
        ]
        self._given = [glob for globs in (overrides or {}).values() for glob in globs]
        self._known: dict[str, PathClass] = {}

    def count_as_source(self, path: str) -> None:
        """For a file that the product loads, whatever its name. What the repo's own globs say still holds."""
        if not matches(path, self._given):
            self._known[path] = "source"

    def of(self, path: str) -> PathClass:
        if path not in self._known:
            self._known[path] = self._classify(path)
        return self._known[path]

    def _classify(self, path: str) -> PathClass:
        for kind, globs in self._rules:
            if matches(path, globs):
                return kind
        return "source"


def is_python_test(path: str, classes: PathClasses) -> bool:
    """Whether a path is a module of tests, and not a helper or data."""
    return bool(_PYTHON_TEST.fullmatch(path.rpartition("/")[2])) and classes.of(path) == "tests"


def allowed(path: str, kind: PathClass, may_edit: Sequence[str]) -> bool:
    """Whether a phase's `may_edit`, a mix of classes and globs, covers the path."""
    if kind in may_edit:
        return True
    globs = [entry for entry in may_edit if entry not in PATH_CLASSES]
    return not is_guarded(path) and matches(path, globs)
