"""What a repo says about itself, read without running any of it."""

import ast
import configparser
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from ...policies.text import decode

_CHANGELOG = re.compile(r"(docs?/)?(change(s|log)|history|news|release[-_]?notes)(\.\w+)?", re.IGNORECASE)
_RELEASE_HEADING = re.compile(r"(?m)^(?:\W*|\w+ )v?(\d+\.\d+(?:\.\d+)?)\b")


def table(value: object, *keys: str) -> dict[str, Any]:
    """A nested table, or an empty one where the file holds something else."""
    for key in keys:
        value = table(value).get(key)
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """A list, also from the one-per-line form of INI files."""
    if isinstance(value, str):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return list(cast(list[Any], value)) if isinstance(value, list | tuple) else []


def poetry_range(constraint: str) -> str:
    """Poetry's `^1.2`, `~1.2` and `1.2` as standard specifiers. Alternatives are left open."""
    if "|" in constraint:
        return ""
    clauses: list[str] = []
    for sign, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*]*)", constraint):
        if sign in ("^", "~"):
            numbers = [int(number) for number in re.findall(r"\d+", version)[:3]]
            first = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
            place = first if sign == "^" else min(1, len(numbers) - 1)
            upper = ".".join(map(str, [*numbers[:place], numbers[place] + 1]))
            clauses += [f">={version}", f"<{upper}"]
        elif sign in ("", "="):
            clauses.append(f"=={version}")
        else:
            clauses.append(f"{sign}{version}")
    return ",".join(clauses)


class Project:
    """One folder of a repo. Its paths are relative to that folder; those given to the constructor, to the root."""

    def __init__(self, blobs: Mapping[str, str], read: Callable[[str], bytes | None], folder: str = ".") -> None:
        self.folder = folder
        self._all = blobs
        self._read = read
        self._texts: dict[str, str] = {}
        self._inis: dict[str, dict[str, dict[str, str]]] = {}

    @cached_property
    def blobs(self) -> Mapping[str, str]:
        prefix = "" if self.folder == "." else f"{self.folder}/"
        return {path.removeprefix(prefix): blob for path, blob in self._all.items() if path.startswith(prefix)}

    @property
    def repo(self) -> "Project":
        return self if self.folder == "." else self._root

    @cached_property
    def _root(self) -> "Project":
        return Project(self._all, self._read)

    def at(self, path: str) -> "Project":
        return Project(self._all, self._read, self.in_repo(path))

    def without(self, unwanted: Callable[[str], bool]) -> "Project":
        return Project({path: blob for path, blob in self._all.items() if not unwanted(path)}, self._read, self.folder)

    def in_repo(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, path))

    def text(self, path: str) -> str:
        """Only regular files of the tree can be read, so no link or `..` leads to the host's."""
        if self.in_repo(path) not in self._all:
            return ""
        if path not in self._texts:
            self._texts[path] = decode(self._read(self.in_repo(path)) or b"") or ""
        return self._texts[path]

    def toml(self, path: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError:
            return {}

    def ini(self, path: str) -> dict[str, dict[str, str]]:
        if path not in self._inis:
            self._inis[path] = self.sections(self.text(path))
        return {name: dict(section) for name, section in self._inis[path].items()}

    def syntax(self, path: str) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text(path))
        except (SyntaxError, ValueError, RecursionError):
            return ast.Module([], [])

    @staticmethod
    def sections(text: str) -> dict[str, dict[str, str]]:
        parser = configparser.RawConfigParser(strict=False)
        with suppress(configparser.Error):
            parser.read_string(text)
        return {section: dict(parser.items(section)) for section in parser.sections()}

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self.toml("pyproject.toml")

    @cached_property
    def poetry(self) -> dict[str, Any]:
        return table(self.pyproject, "tool", "poetry")

    @cached_property
    def setup_cfg(self) -> dict[str, dict[str, str]]:
        return self.ini("setup.cfg")

    @cached_property
    def setup_py(self) -> dict[str, Any]:
        """The arguments of `setup()` that are literals, or names for literals."""
        nodes = list(ast.walk(self.syntax("setup.py")))
        names = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
        found: dict[str, Any] = {}
        for call in nodes:
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(("setup", "dict")):
                for keyword in call.keywords:
                    with suppress(ValueError, TypeError):
                        value = names.get(ast.unparse(keyword.value), keyword.value)
                        found.setdefault(keyword.arg or "", ast.literal_eval(value))
        return found

    @property
    def packaged(self) -> bool:
        declares = "project" in self.pyproject or "build-system" in self.pyproject or bool(self.poetry)
        return declares or "setup.py" in self.blobs

    @property
    def makes_a_wheel(self) -> bool:
        """An application may use a packaging tool for its dependencies alone."""
        tool = table(self.pyproject, "tool")
        choices = (
            self.poetry.get("package-mode"),
            table(tool, "pdm").get("distribution"),
            table(tool, "uv").get("package"),
        )
        has_no_build = "build-system" not in self.pyproject and "setup.py" not in self.blobs
        only_locks = has_no_build and (self.poetry or "uv.lock" in self.blobs) and True not in choices
        return self.packaged and False not in choices and not only_locks

    def _field(self, name: str) -> str:
        tables = (table(self.pyproject, "project"), self.poetry, table(self.setup_cfg, "metadata"), self.setup_py)
        header = re.search(rf"(?im)^{name}: *(\S+)", self.text("PKG-INFO"))
        values = [*(each.get(name) for each in tables), header and header[1]]
        return next((value for value in values if isinstance(value, str) and re.fullmatch(r"[\w.+!-]+", value)), "")

    @cached_property
    def name(self) -> str:
        return self._field("name")

    @cached_property
    def stated_version(self) -> str:
        return self._field("version")

    @cached_property
    def version(self) -> str:
        """The best guess, for projects that would ask git."""
        for guess in (self.stated_version, *_RELEASE_HEADING.findall(self.changelog)):
            with suppress(InvalidVersion):
                return str(Version(guess))
        return "0.0.0"

    @cached_property
    def changelog(self) -> str:
        return "\n".join(self.text(path) for path in self.blobs if _CHANGELOG.fullmatch(path))

    @property
    def preferred_python(self) -> str:
        """From `.python-version`, without the patch level."""
        found = re.match(r"\s*(3\.\d+)", self.text(".python-version") or self.repo.text(".python-version"))
        return found[1] if found and f"{found[1]}.99" in self.requires_python else ""

    @property
    def requires_python(self) -> SpecifierSet:
        declared = (
            table(self.pyproject, "project").get("requires-python")
            or poetry_range(str(table(self.poetry, "dependencies").get("python", "")))
            or table(self.setup_cfg, "options").get("python_requires")
            or self.setup_py.get("python_requires", "")
        )
        try:
            return SpecifierSet(str(declared))
        except InvalidSpecifier:
            return SpecifierSet()
