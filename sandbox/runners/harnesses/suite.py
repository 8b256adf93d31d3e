"""Which runner a repo uses, from its settings and its files."""

import json
import posixpath
import re
from dataclasses import dataclass
from typing import Any, Literal, cast

from ....policies.errors import BadInput
from ....policies.paths import is_test_file, language_of
from ....policies.text import decode
from ...git.workspace import Workspace

Kind = Literal["vitest", "jest", "maven", "junit"]
_PACKAGES: dict[Kind, tuple[str, ...]] = {"vitest": ("vitest",), "jest": ("jest", "react-scripts")}
_PYTHON = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt")
_OTHERS = ("package.json", "build.gradle", "build.gradle.kts", "go.mod", "Cargo.toml", "Gemfile", "composer.json")
_HOW = (
    "Set `test_command` to a command that writes JUnit XML, and `junit_xml` to where; see docs/reference/languages.md."
)


@dataclass(frozen=True, kw_only=True)
class Asked:
    """The settings that say how a repo is tested."""

    runner: str = "auto"
    project: str | None = None
    setup: tuple[str, ...] = ()
    test_command: str | None = None
    junit_xml: str | None = None


@dataclass(frozen=True, kw_only=True)
class Suite:
    kind: Kind
    folder: str  # where commands start, relative to the repo
    setup: tuple[str, ...] = ()
    command: str | None = None
    reports: str | None = None

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))


def detect(workspace: Workspace, asked: Asked) -> Suite | None:
    """None for pytest. It reads the base, so that a change cannot choose the runner that judges it."""
    if asked.runner == "pytest":
        return None
    folder = posixpath.normpath(asked.project or ".")
    prefix = "" if folder == "." else f"{folder}/"
    files = {path.removeprefix(prefix) for path in workspace.files(workspace.base_tree) if path.startswith(prefix)}
    kind = _named(asked, files) or _guessed(workspace, asked, prefix, files)
    if kind is None:
        return None
    if not files:
        raise BadInput(f"The repo has no folder {asked.project!r}.", "Give `project` relative to the repo's root.")
    if kind == "junit" and not asked.test_command:
        raise BadInput("The `junit` runner has no command to run.", _HOW)
    if kind in _PACKAGES and "package.json" not in files:
        remedy = "Set `project` to the folder that has it."
        raise BadInput(f"There is no {prefix}package.json from which to install {kind}.", remedy)
    if asked.junit_xml and (asked.junit_xml.startswith("/") or ".." in asked.junit_xml.split("/")):
        raise BadInput(f"`junit_xml` is {asked.junit_xml!r}, outside the project.", "Give a relative path or glob.")
    return Suite(kind=kind, folder=folder, setup=asked.setup, command=asked.test_command, reports=asked.junit_xml)


def manifest(data: bytes | None, path: str) -> dict[str, Any]:
    """The contents of a package.json."""
    try:
        found = json.loads(decode(data or b"{}") or "")
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}.", "Mend it.") from error
    if not isinstance(found, dict):
        raise BadInput(f"{path} is not a JSON object.", "Mend it.")
    return cast(dict[str, Any], found)


def section(package: dict[str, Any], name: str) -> dict[str, Any]:
    found = package.get(name)
    return cast(dict[str, Any], found) if isinstance(found, dict) else {}


def _named(asked: Asked, files: set[str]) -> Kind | None:
    if asked.runner in ("vitest", "jest"):
        return asked.runner
    if asked.runner == "junit" or asked.junit_xml:
        return _general(asked, files)
    return None


def _general(asked: Asked, files: set[str]) -> Kind:
    return "maven" if "pom.xml" in files and not asked.test_command else "junit"


def _guessed(workspace: Workspace, asked: Asked, prefix: str, files: set[str]) -> Kind | None:
    """A Python project stays one, whatever front end lies beside it."""
    if not (asked.test_command or files & {"pom.xml", *_OTHERS}):
        return None
    tests = [path for path in files if workspace.classes.of(prefix + path) == "tests"]
    python = sum(path.endswith(".py") for path in tests)
    others = sum(is_test_file(path) and language_of(path) is not None for path in tests)
    packaged = bool(files & set(_PYTHON))
    if (python and (packaged or python >= others)) or (packaged and not others):
        return None
    if "package.json" in files and (kind := _javascript(workspace, f"{prefix}package.json", asked.test_command)):
        return kind
    if "pom.xml" in files:
        return _general(asked, files)
    if any(path.endswith(".py") for path in files) and not others:
        return None
    if asked.test_command:
        return "junit"
    if found := next((name for name in _OTHERS if name in files), None):
        raise BadInput(f"This repo has a {found}, but uses neither pytest, Vitest, Jest nor Maven.", _HOW)
    return None


def _javascript(workspace: Workspace, path: str, command: str | None) -> Kind | None:
    package = manifest(workspace.read(workspace.base_tree, path), path)
    words = set(re.findall(r"[\w-]+", command or str(section(package, "scripts").get("test", ""))))
    installed = set[str]() if command else {*section(package, "devDependencies"), *section(package, "dependencies")}
    for known in (words, installed):
        for kind, names in _PACKAGES.items():
            if known & set(names):
                return kind
    return None
