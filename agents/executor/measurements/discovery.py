"""What the settings say about where a suite's tests are, and what loads code for them."""

import re
import shlex
from itertools import pairwise
from pathlib import PurePosixPath

from ....policies.paths import matches
from ...code.codebase import Codebase

_CONFIGS = {
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"),
    "conftest.py",
}
# Tests that are not in test files, and code that pytest loads with no import to show for it.
_UNUSUAL = re.compile(
    r"--doctest-(?:modules|glob|plus|rst)|doctest_plus|--nbval|--nbmake|--markdown-docs|--xdoc|pytest11|--pattern\b"
    r"|pytest_collect_(?:file|directory)|(?<![\w-])(?<!mkdir )-p(?!\W*no:)\W*\w"
)
_DJANGO = re.compile(r"DJANGO_SETTINGS_MODULE|--ds\b|--settings\b")
_PYTHON_FILES = re.compile(r"^\s*python_files\s*[=:][\s\"'\[]*+((?:[\w*?/.-]+\.py[\s\"',\]]*+)+)", re.MULTILINE)
_PROGRAM = re.compile(r"(.*/)?(python[\d.]*|django-admin|manage\.py)|cd|run")


def suite_files(codebase: Codebase, command: str) -> list[str] | None:
    """None when the suite is other than its test files and their imports."""
    texts = _settings(codebase, command)
    if any(_UNUSUAL.search(text) for text in texts) or _names_tests(command, codebase.test_files):
        return None
    globs: list[str] = []
    for text in texts:
        if "python_files" not in text:
            continue
        if not (listed := _PYTHON_FILES.findall(text)):
            return None
        globs += re.findall(r"[\w*?/.-]+", " ".join(listed))
    more = [path for path in codebase.files if globs and path.endswith(".py") and matches(path, globs)]
    return sorted({*codebase.test_files, *more})


def is_loaded_by_settings(codebase: Codebase, command: str) -> bool:
    """Django loads the apps, their models and their URLs for every test, whatever that imports."""
    managed = any(path.rpartition("/")[2] == "manage.py" for path in codebase.files)
    return managed or any(_DJANGO.search(text) for text in _settings(codebase, command))


def _settings(codebase: Codebase, command: str) -> list[str]:
    return [command, *(codebase.text(path) for path in codebase.files if path.rpartition("/")[2] in _CONFIGS)]


def _names_tests(command: str, tests: list[str]) -> bool:
    """Whether an argument is a test file or a folder of them, by its path or by a dotted label."""
    try:
        words = shlex.split(command)
    except ValueError:
        return True
    for previous, word in pairwise(words):
        if _PROGRAM.fullmatch(previous):  # a script, a subcommand or the folder to start in
            continue
        path = str(PurePosixPath(word.partition("::")[0])).removesuffix(".py")
        label = path.split(".")
        names = {path, *("/".join(label[:count]) for count in range(2, len(label) + 1))}
        if any(f"/{name}/" in f"/{test.removesuffix('.py')}/" for name in names for test in tests):
            return True
    return False
