"""Which class a path of the repo belongs to: tests, source, docs or test-config."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal, get_args

from pathspec import GitIgnoreSpec

PathClass = Literal["tests", "source", "docs", "test-config"]
PATH_CLASSES: tuple[PathClass, ...] = get_args(PathClass)

# redfirst's own settings and whatever Python runs at start-up: no repo can move these to another class.
_GUARDED = ("redfirst.toml", ".redfirst/", "sitecustomize.py", "usercustomize.py", "*.pth")
_DEFAULTS: dict[PathClass, tuple[str, ...]] = {
    "test-config": (
        *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml", "setup.cfg"),
        *("pyproject.toml", "/noxfile.py", ".coveragerc", "/.github/workflows/", "/.gitlab-ci.yml"),
    ),
    "tests": (
        *("test/", "tests/", "/testing/", "/*_tests/", "/unittests/", "__tests__/", "__snapshots__/"),
        *("test_*.py", "*_test.py", "*_tests.py", "tests.py", "/test.py", "conftest.py"),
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


class PathClasses:
    """Classifies paths. A repo's own globs come before the defaults; anything unmatched is source."""

    def __init__(self, overrides: Mapping[PathClass, Sequence[str]] | None = None) -> None:
        self._rules: list[tuple[PathClass, Sequence[str]]] = [
            ("test-config", _GUARDED),
            *(overrides or {}).items(),
            *_DEFAULTS.items(),
        ]
        self._known: dict[str, PathClass] = {}

    def of(self, path: str) -> PathClass:
        if path not in self._known:
            self._known[path] = self._classify(path)
        return self._known[path]

    def _classify(self, path: str) -> PathClass:
        for kind, globs in self._rules:
            if matches(path, globs):
                return kind
        return "source"


def allowed(path: str, kind: PathClass, may_edit: Sequence[str]) -> bool:
    """Whether a phase's `may_edit`, a mix of classes and globs, covers the path."""
    if kind in may_edit:
        return True
    return not is_guarded(path) and matches(path, (entry for entry in may_edit if entry not in PATH_CLASSES))
