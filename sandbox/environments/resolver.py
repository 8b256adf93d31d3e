"""Asks the index what could be installed, and installs nothing."""

import tomllib
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from ..backends.protocol import Completed
from . import declared
from .build_folders import BuildContext, require_no_outage
from .needs import name_of
from .project import items, table


class Lacks(NamedTuple):
    releases: list[str]  # requirements that no release meets
    wheels: list[str]  # those, and the ones that would have to be built from source


class Resolver:
    def __init__(self, context: BuildContext) -> None:
        self._context = context

    def constraints(self, locked: Sequence[str]) -> list[str]:
        """uv's options for these pins."""
        return ["-c", str(self._context.give("lock.txt", "\n".join(locked).encode()))] if locked else []

    def pins(self, lines: Sequence[str], *options: str) -> list[str] | None:
        """A version for each requirement and all that it needs; None if there is no solution."""
        result = self._compile(lines, *options)
        if result.exit_code:
            return None
        return [str(pin) for pin in declared.parsed(result.stdout.splitlines())]

    def lacks(self, lines: Sequence[str], *, locked: Sequence[str] = (), version: str = "") -> Lacks:
        """What the index lacks for these requirements, on the build's Python or on another version."""
        python = ["--python-version", version] if version else []
        packages = self._packages(lines, *self.constraints(locked), *python) if lines else []
        if packages is not None:
            in_source = {package.get("name") for package in packages if not package.get("wheels")}
            return Lacks(releases=[], wheels=[line for line in lines if name_of(line) in in_source])
        if len(lines) == 1:
            return Lacks(releases=list(lines), wheels=list(lines))
        half = len(lines) // 2
        first = self.lacks(lines[:half], locked=locked, version=version)
        second = self.lacks(lines[half:], locked=locked, version=version)
        return Lacks(releases=first.releases + second.releases, wheels=first.wheels + second.wheels)

    def release_day(self, name: str, version: str) -> date | None:
        """When the index got this release, if it has it and says so."""
        for package in self._packages([f"{name}=={version}"]) or ():
            for file in map(table, [*items(package.get("wheels")), package.get("sdist")]):
                if isinstance(moment := file.get("upload-time"), datetime):
                    return moment.date()
        return None

    def _packages(self, lines: Sequence[str], *options: str) -> list[dict[str, Any]] | None:
        """The release that meets each requirement, with those of its files that suit the Python."""
        result = self._compile(lines, "--no-deps", "--format", "pylock.toml", *options)
        if result.exit_code:
            return None
        try:
            lock = tomllib.loads(result.stdout)
        except tomllib.TOMLDecodeError:
            return None
        return [table(package) for package in items(lock.get("packages"))]

    def _compile(self, lines: Sequence[str], *options: str) -> Completed:
        source = self._context.give("requirements.in", "\n".join(lines).encode())
        plain = ("--python", self._context.python, "--no-header", "--no-annotate")
        result = self._context.uv("pip", "compile", *plain, *options, source)
        require_no_outage(result, "Dependencies cannot be resolved")
        return result
