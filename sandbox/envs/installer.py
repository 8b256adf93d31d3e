"""Filling a virtual environment according to a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...policies.errors import DependencyFailed
from ..isolation import Completed
from . import declared
from .files import empty
from .needs import follows_pytest, unpinned
from .wheels import Distribution
from .workshop import NETWORK_REMEDY, Workshop, ending, require_no_outage


@dataclass(frozen=True, kw_only=True)
class Recipe:
    pytest: str = "pytest>=7"
    added: tuple[str, ...] = ()
    resolve: tuple[str, ...] = ()  # uv's options for choosing the versions of runtime dependencies
    locked: tuple[str, ...] = ()  # the pins of a lock file
    relaxed: bool = False  # whether the pins of test dependencies are dropped
    why: tuple[str, ...] = ()


class Installer:
    def __init__(self, shop: Workshop, distribution: Distribution, for_tests: Sequence[str]) -> None:
        self._shop = shop
        self._distribution = distribution
        self._for_tests = for_tests
        self.python: Path = shop.packages / "bin/python"

    def install(self, recipe: Recipe, runtime: Sequence[str]) -> list[str]:
        """Start from nothing, and return notes on what had to be left out."""
        empty(self._shop.packages)
        made = self._shop.uv("venv", "--no-project", "--python", self._shop.python, self._shop.packages)
        _require(made, f"A virtual environment cannot be made with {self._shop.python}")
        wanted = [*runtime, *recipe.added, *(map(unpinned, self._for_tests) if recipe.relaxed else self._for_tests)]
        wanted += ["pip"] if self._shop.setup else []
        hollow = self._distribution.hollow_wheels(self._shop)
        notes: list[str] = []
        if recipe.locked:
            # Wheels only: a version that is older than this Python would compile for minutes, and then fail.
            options = (
                "--only-binary",
                ":all:",
                "-c",
                str(self._shop.give("lock.txt", "\n".join(recipe.locked).encode())),
            )
            if (result := self._add(*options, recipe.pytest, *hollow, *wanted)).exit_code == 0:
                return []
            notes.append(f"The lock file's versions cannot be installed, so others are used: {_reason(result)}")
        if self._add(recipe.pytest, *hollow, *wanted).exit_code == 0:
            return notes
        _require(self._add(recipe.pytest), "pytest cannot be installed")
        notes += self._add_each([recipe.pytest], wanted)
        if hollow and (result := self._add("--no-deps", *self._distribution.hollow_wheels(self._shop))).exit_code:
            notes.append(f"The project's metadata is not installed: {_reason(result)}")
        return notes

    def runtime(self, recipe: Recipe) -> list[str] | None:
        """The runtime dependencies as the recipe resolves them, or None if it cannot."""
        lines = [str(each) for each in self._distribution.runtime]
        if not recipe.resolve:
            return lines
        # Resolved apart, so that pytest and the build tools stay new enough for this Python.
        source = self._shop.give("runtime.in", "\n".join(lines or self._for_tests).encode())
        options = ("--python", self._shop.python, "--no-header", "--no-annotate", *recipe.resolve)
        result = self._shop.uv("pip", "compile", *options, source)
        pins = [str(pin) for pin in declared.parsed(result.stdout.splitlines()) if not follows_pytest(pin)]
        return None if result.exit_code else pins

    def take_out_the_project(self) -> None:
        """A set-up command may have installed a copy of its code, which would outlive a file deleted from the tree."""
        if hollow := self._distribution.hollow_wheels(self._shop):
            self._add("--reinstall", "--no-deps", *hollow)

    def uninstall(self, name: str) -> None:
        self._shop.uv("pip", "uninstall", "--python", self.python, "--", name, network=False)

    def _add_each(self, kept: list[str], wanted: Sequence[str]) -> list[str]:
        """Halve the list until those that fail are alone. Earlier ones win a conflict."""
        result = self._add(*kept, *wanted)
        if result.exit_code == 0:
            kept += wanted
            return []
        if len(wanted) > 1:
            half = len(wanted) // 2
            return self._add_each(kept, wanted[:half]) + self._add_each(kept, wanted[half:])
        for line in wanted:
            if unpinned(line) == line or self._add(*kept, unpinned(line)).exit_code:
                return [f"{line} is not installed: {_reason(result)}"]
        return [f"{line} cannot be installed, so another version is used." for line in wanted]

    def _add(self, *arguments: str) -> Completed:
        result = self._shop.uv("pip", "install", "--compile-bytecode", "--python", self.python, *arguments)
        require_no_outage(result, "Dependencies cannot be installed")
        if result.timed_out:
            _require(result, "Dependencies cannot be installed")
        return result


def _require(result: Completed, cause: str) -> None:
    if result.exit_code:
        raise DependencyFailed(f"{cause}:\n{ending(result.stderr)}\n", NETWORK_REMEDY)


def _reason(result: Completed) -> str:
    lines = [line for line in result.stderr.splitlines() if not line.startswith(("Using ", "Resolved ", "warning"))]
    return " ".join(" ".join(lines).split())[:240]
