"""Fills a virtual environment according to a recipe. A pin is given up only if it cannot be met, never silently."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...policies.errors import DependencyFailed
from ..backends.protocol import Completed
from .build_folders import NETWORK_REMEDY, BuildContext, empty_build_folder, ending, require_no_outage
from .needs import name_of, unpinned
from .resolver import Resolver
from .wheels import Distribution

# With these, a source release in pure Python still builds, and one that needs compiling fails at once.
_NO_COMPILER: dict[str, str] = dict.fromkeys(("CC", "CXX", "FC", "RUSTC", "CARGO"), "/bin/false")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    pytest: tuple[str, ...] = ("pytest>=7",)
    added: tuple[str, ...] = ()
    locked: tuple[str, ...] = ()  # versions for whichever of these packages get installed
    locked_by: str = "the lock file"
    relaxed: bool = False  # whether the pins of test dependencies are dropped
    compile_all: bool = False  # whether packages that no test is known to need are compiled too
    why: tuple[str, ...] = ()

    def adds_to(self, other: "Recipe") -> bool:
        same = (self.pytest, self.locked, self.relaxed) == (other.pytest, other.locked, other.relaxed)
        return same and set(self.added) >= set(other.added) and self.compile_all >= other.compile_all


@dataclass
class Installed:
    notes: list[str] = field(default_factory=list[str])
    uncompiled: list[str] = field(default_factory=list[str])


class Installer:
    def __init__(
        self, context: BuildContext, distribution: Distribution, for_tests: Sequence[str], imported: Collection[str]
    ) -> None:
        """`imported` names the packages without which some test file cannot load."""
        self._context = context
        self._distribution = distribution
        self._for_tests = for_tests
        self._runtime = [str(each) for each in distribution.runtime]
        self._needed = {*imported, *map(name_of, self._runtime)}
        self._resolver = Resolver(context)
        self._said: set[str] = set()
        self._last: Recipe | None = None
        self.python: Path = context.packages / "bin/python"

    def wanted(self, recipe: Recipe) -> list[str]:
        for_tests = map(unpinned, self._for_tests) if recipe.relaxed else self._for_tests
        wanted = [*self._runtime, *recipe.added, *for_tests]
        if self._context.setup:
            wanted.append("pip")
        return wanted

    def install(self, recipe: Recipe) -> Installed:
        """Start from nothing, unless the recipe only adds to the last."""
        if not (self._last and recipe.adds_to(self._last)) or self._context.setup:
            self._start_anew()
        self._last = recipe
        wanted = self.wanted(recipe)
        metadata = self._distribution.metadata_wheels(self._context)
        installed = Installed()
        # Each failed build would be repeated at every step of the halving, so these go one by one.
        from_source = self._resolver.lacks(wanted, locked=recipe.locked).wheels
        everything = (*recipe.pytest, *metadata, *wanted)
        if not from_source and self._add(*everything, locked=recipe.locked, compiler=False).exit_code == 0:
            return installed
        kept = list(recipe.pytest)
        failed = self._add_each(kept, [line for line in wanted if line not in from_source], recipe)
        for line in (*failed, *from_source):
            self._add_alone(kept, line, recipe, installed)
        if recipe.pytest:
            _require(self._add(*recipe.pytest), "pytest cannot be installed")
        if metadata:
            result = self._add("--no-deps", *self._distribution.metadata_wheels(self._context))
            if result.exit_code:
                self._say(installed, f"The project's metadata is not installed: {_reason(result)}")
        if installed.uncompiled:
            names = ", ".join(map(name_of, installed.uncompiled))
            self._say(installed, f"These would have to be compiled, and no test was seen to need them: {names}.")
        return installed

    def _start_anew(self) -> None:
        self._context.discard(self._context.packages / "lib")
        empty_build_folder(self._context.packages)
        made = self._context.uv("venv", "--no-project", "--python", self._context.python, self._context.packages)
        _require(made, f"A virtual environment cannot be made with {self._context.python}")

    def take_out_the_project(self) -> None:
        """A set-up command may have installed a copy of its code, which would outlive a file deleted from the tree."""
        if metadata := self._distribution.metadata_wheels(self._context):
            self._add("--reinstall", "--no-deps", *metadata)

    def uninstall(self, name: str) -> None:
        self._context.uv("pip", "uninstall", "--python", self.python, "--", name, network=False)

    def _add_each(self, kept: list[str], wanted: Sequence[str], recipe: Recipe) -> list[str]:
        """Halve the list until those that fail are alone, and return them. Earlier ones win a conflict."""
        if not wanted or self._add(*kept, *wanted, locked=recipe.locked, compiler=False).exit_code == 0:
            kept += wanted
            return []
        if len(wanted) == 1:
            return list(wanted)
        half = len(wanted) // 2
        return self._add_each(kept, wanted[:half], recipe) + self._add_each(kept, wanted[half:], recipe)

    def _add_alone(self, kept: list[str], line: str, recipe: Recipe, installed: Installed) -> None:
        """As it is declared and locked; else as it is declared; else in any version."""
        compiler = recipe.compile_all or name_of(line) in self._needed
        first = self._add(*kept, line, locked=recipe.locked, compiler=compiler)
        if first.exit_code == 0:
            kept.append(line)
        elif not compiler and "Failed to build" in first.stderr:
            installed.uncompiled.append(line)
        elif recipe.locked and (result := self._add(*kept, line, compiler=compiler)).exit_code == 0:
            kept.append(line)
            self._say(installed, f"{_version(result, line)} does not follow {recipe.locked_by}: {_reason(first)}")
        elif unpinned(line) != line and (result := self._add(*kept, unpinned(line), compiler=compiler)).exit_code == 0:
            self._say(installed, f"{line} cannot be installed, so {_version(result, line)} is used: {_reason(first)}")
        else:
            self._say(installed, f"{line} is not installed: {_reason(first)}")

    def _add(self, *arguments: str, locked: Sequence[str] = (), compiler: bool = True) -> Completed:
        options = ["--compile-bytecode", "--python", str(self.python), *self._resolver.constraints(locked)]
        result = self._context.uv("pip", "install", *options, *arguments, env={} if compiler else _NO_COMPILER)
        require_no_outage(result, "Dependencies cannot be installed")
        if result.timed_out:
            _require(result, "Dependencies cannot be installed")
        return result

    def _say(self, installed: Installed, note: str) -> None:
        installed.notes.append(note)
        if note not in self._said:
            self._said.add(note)
            self._context.progress(note)


def _require(result: Completed, cause: str) -> None:
    if result.exit_code:
        raise DependencyFailed(f"{cause}:\n{ending(result.stderr)}\n", NETWORK_REMEDY)


def changes(result: Completed, sign: str) -> list[str]:
    """The `name==version` of each package that uv says it has added (+) or removed (-)."""
    lines = (line.split() for line in result.stderr.splitlines())
    return [words[1] for words in lines if len(words) > 1 and words[0] == sign and "==" in words[1]]


def _version(result: Completed, line: str) -> str:
    same = [pin for pin in changes(result, "+") if name_of(pin) == name_of(line)]
    return same[0] if same else f"another version of {name_of(line)}"


def _reason(result: Completed) -> str:
    """uv's error, on one line. Its start says what failed, and its end says why."""
    said = result.stderr.partition("error: ")[2].partition("\nhint: ")[0] or ending(result.stderr, 3)
    line = " ".join(said.split())
    return line if len(line) <= 400 else f"{line[:200]} ... {line[-200:]}"
