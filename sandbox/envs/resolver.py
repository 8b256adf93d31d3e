"""Asks the index what could be installed, and installs nothing."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

from ..isolation import Completed
from . import declared
from .project import items, table
from .workshop import Workshop, require_no_outage

_WHEELS_ALONE = ("--no-deps", "--only-binary", ":all:")


class Resolver:
    def __init__(self, shop: Workshop) -> None:
        self._shop = shop

    def constraints(self, locked: Sequence[str]) -> list[str]:
        """uv's options for these pins."""
        return ["-c", str(self._shop.give("lock.txt", "\n".join(locked).encode()))] if locked else []

    def pins(self, lines: Sequence[str], *options: str) -> list[str] | None:
        """A version for each requirement and all that it needs; None if there is no solution."""
        result = self._compile(lines, *options)
        return None if result.exit_code else [str(pin) for pin in declared.parsed(result.stdout.splitlines())]

    def without_wheels(self, lines: Sequence[str], *, locked: Sequence[str] = (), version: str = "") -> list[str]:
        """The requirements that no ready-made wheel meets, for the build's Python or for another version."""
        python = ["--python-version", version] if version else []
        return self._unmet(lines, [*_WHEELS_ALONE, *self.constraints(locked), *python])

    def without_releases(self, lines: Sequence[str]) -> list[str]:
        """The requirements that no release for the build's Python meets, even in source."""
        return self._unmet(lines, ["--no-deps"])

    def _unmet(self, lines: Sequence[str], options: Sequence[str]) -> list[str]:
        if not lines or self._compile(lines, *options).exit_code == 0:
            return []
        if len(lines) == 1:
            return list(lines)
        half = len(lines) // 2
        return self._unmet(lines[:half], options) + self._unmet(lines[half:], options)

    def release_day(self, name: str, version: str) -> date | None:
        """When the index got this release, if it has it and says so."""
        result = self._compile([f"{name}=={version}"], *_WHEELS_ALONE, "--format", "pylock.toml")
        with suppress(tomllib.TOMLDecodeError):
            for package in map(table, items(tomllib.loads(result.stdout).get("packages"))):
                for wheel in map(table, items(package.get("wheels"))):
                    if isinstance(moment := wheel.get("upload-time"), datetime):
                        return moment.date()
        return None

    def _compile(self, lines: Sequence[str], *options: str) -> Completed:
        source = self._shop.give("requirements.in", "\n".join(lines).encode())
        plain = ("--python", self._shop.python, "--no-header", "--no-annotate")
        result = self._shop.uv("pip", "compile", *plain, *options, source)
        require_no_outage(result, "Dependencies cannot be resolved")
        return result
