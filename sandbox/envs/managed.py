"""An environment that redfirst builds: install, try it, and repair what time has broken."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from packaging.utils import canonicalize_name

from ..environment import Environment
from ..git import git, text
from . import commands, declared, family, locks, needs, wheels
from .health import Health, Trial
from .installer import Installer, Recipe
from .project import Project, table
from .workshop import BuildFailed, Workshop

UNBUILT = "The project does not build:"
_YEAR = timedelta(days=365)


@dataclass(frozen=True)
class _Attempt:
    recipe: Recipe
    runtime: Sequence[str]
    health: Health
    notes: Sequence[str]


def build(shop: Workshop, project: Project, start: Environment, used: needs.Usage) -> Environment:
    return _Builder(shop, project, start, used).build()


class _Builder:
    def __init__(self, shop: Workshop, project: Project, start: Environment, used: needs.Usage) -> None:
        self._shop = shop
        self._project = project
        own = wheels.build(shop, project)
        groups = {**declared.groups(project), **own.extras}
        for_tests = needs.for_tests(own.name, groups, used, packaged=project.packaged and not own.failure)
        listed = needs.for_tests(own.name, groups, used, packaged=False)
        whole = family.gather(shop, project, own, listed)
        replaced = {_name(line) for line in (*shop.amendment.add, *shop.amendment.drop)} | whole.names
        self._distribution = distribution = whole.without(replaced)
        # A release of the repo's own code, from the index, would stand in for what the tree lacks.
        added = [line for line in shop.amendment.add if _name(line) not in whole.names]
        self._for_tests = [*added, *(line for line in for_tests if _name(line) not in replaced)]
        self._for_tests += [name for name in shop.extra if _name(name) not in whole.names]
        self._reserve = tuple(line for line in listed if line not in for_tests and _name(line) not in replaced)
        self._locked = tuple(pin for pin in locks.pins(project) if _name(pin) not in replaced)
        self._installer = Installer(shop, distribution, self._for_tests)
        path = f"{shop.packages}/bin:/usr/local/bin:/usr/bin:/bin"
        self._environment = replace(
            start,
            python=self._installer.python,
            import_roots=distribution.layout.roots,
            variables={**shop.variables, "PATH": path, "VIRTUAL_ENV": str(shop.packages)},
        )

    def build(self) -> Environment:
        self._shop.progress("Installing dependencies")
        amendment = self._shop.amendment
        first = (
            Recipe(resolve=("--exclude-newer", str(amendment.as_of)))
            if amendment.as_of
            else Recipe(locked=self._locked)
        )
        if (runtime := self._installer.runtime(first)) is None:
            raise BuildFailed(f"The dependencies cannot be resolved as of {amendment.as_of}.", "Choose another day.")
        best = last = self._attempt(first, runtime)
        repairs = [self._requirements_file, self._old_setuptools, self._old_pytest, self._unlocked]
        if not amendment.changes():  # otherwise these have been tried, and they are slow
            repairs += [self._old_dependencies, self._new_test_dependencies]
        for repair in repairs:
            for recipe in repair(best.recipe, best.health):
                runtime = self._installer.runtime(recipe)
                if runtime is None or (recipe.resolve != best.recipe.resolve and runtime == last.runtime):
                    continue
                self._shop.progress(f"Trying again: {recipe.why[-1]}")
                last = self._attempt(recipe, runtime)
                if last.health.faults < best.health.faults:
                    best = last
                    break
        failure = self._distribution.failure
        notes = [*best.notes, *([f"{UNBUILT}\n{failure}"] if failure else [])]
        best.health.require_imports(notes)
        if last is not best:
            self._attempt(best.recipe, best.runtime)
        if best.health.stopped and (reason := Trial(self._shop, self._environment).pytest_failure()):
            raise BuildFailed(f"pytest does not start:\n{reason}\n", "Pass `--python` an environment where it does.")
        built = self._shop.built if self._shop.built.exists() else None
        notes += [*best.recipe.why, *best.health.notes()]
        return replace(self._environment, built=built, notes=tuple(notes), fault=best.health.fault)

    def _attempt(self, recipe: Recipe, runtime: Sequence[str]) -> _Attempt:
        notes = self._installer.install(recipe, runtime)
        if self._shop.setup:
            commands.run(self._shop, self._project, self._environment)
            self._installer.take_out_the_project()
        trial = Trial(self._shop, self._environment)
        health = trial.health(self._distribution.layout.modules)
        if health.stopped and trial.pytest_failure() and not trial.pytest_failure(plugins=[]):
            for module, name in table(trial.probe("plugins")[0], "plugins").items():
                if trial.pytest_failure(plugins=[module]):
                    self._installer.uninstall(str(name))
                    notes.append(f"{name} is left out, because pytest does not start with it.")
            health = trial.health(self._distribution.layout.modules)
        return _Attempt(recipe, runtime, health, notes)

    def _requirements_file(self, recipe: Recipe, health: Health) -> Iterator[Recipe]:
        """Beside a package's own list, this file tends to hold every tool that its authors use."""
        if self._reserve and any("No module named" in message for message in health.messages):
            why = "The requirements file is installed too, because the package does not declare all that it needs."
            yield replace(recipe, added=self._reserve, why=(*recipe.why, why))

    def _old_setuptools(self, recipe: Recipe, health: Health) -> Iterator[Recipe]:
        if re.search(r"No module named '(pkg_resources|distutils|setuptools)'", "\n".join(health.messages)):
            why = "An old setuptools is added, for code that imports parts of it."
            yield replace(recipe, added=(*recipe.added, needs.OLD_SETUPTOOLS), why=(*recipe.why, why))

    def _old_pytest(self, recipe: Recipe, health: Health) -> Iterator[Recipe]:
        if health.imports and _unexplained(health):
            yield replace(recipe, pytest="pytest>=7,<8", why=(*recipe.why, "pytest 7 is used, to collect more tests."))

    def _unlocked(self, recipe: Recipe, health: Health) -> Iterator[Recipe]:
        if recipe.locked and _unexplained(health):
            why = "The lock file is passed over, because its versions do not work."
            yield replace(recipe, locked=(), why=(*recipe.why, why))

    def _old_dependencies(self, recipe: Recipe, health: Health) -> Iterator[Recipe]:
        has_dependencies = self._distribution.runtime or (health.failures and self._for_tests)
        if not has_dependencies or not (health.failures or _unexplained(health)):
            return
        # A suite that collects in part is worth one retry; a project that does not import is worth them all.
        for day in self._eras()[: None if health.failures else 1]:
            why = f"Dependencies are resolved as of {day}, because the newest do not work."
            yield replace(recipe, locked=(), resolve=("--exclude-newer", str(day)), why=(*recipe.why, why))
        if health.failures:
            why = "The lowest allowed dependencies are used, because the newest do not work."
            yield replace(recipe, locked=(), resolve=("--resolution", "lowest-direct"), why=(*recipe.why, why))

    def _new_test_dependencies(self, recipe: Recipe, health: Health) -> Iterator[Recipe]:
        if _unexplained(health) and any(needs.unpinned(line) != line for line in self._for_tests):
            why = "The pins of test dependencies are dropped, because those versions do not work."
            yield replace(recipe, relaxed=True, why=(*recipe.why, why))

    def _eras(self) -> list[date]:
        """When the tree may date from, likeliest first. An import of old code has a new commit but an old changelog."""
        workspace, today = self._shop.workspace, date.today()
        committed = text(git(workspace.folder / "git", "show", "-s", "--format=%ct", workspace.base))
        known = [date.fromtimestamp(int(committed))]
        if years := [int(year) for year in re.findall(r"\b20[12]\d\b", self._project.changelog)]:
            known.append(date(max(years), 12, 31))
        guesses = [*known, *(today - _YEAR * years for years in (2, 4, 6))]
        return list(dict.fromkeys(day for day in guesses if today - day > _YEAR / 12))


def _name(line: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", line)[0])


def _unexplained(health: Health) -> bool:
    """No choice of versions brings a package that is not installed."""
    return any(not re.search(r"No module named '\w+'", message) for message in health.messages)
