"""An environment that redfirst builds on one Python: install, try it, and repair what can be repaired in place."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from . import commands, declared, family, locks, needs, wheels
from .build_folders import BuildContext, BuildFailed
from .environment import Environment
from .health import Health
from .installer import Installed, Installer, Recipe
from .needs import name_of
from .project import Project, table
from .resolver import Resolver
from .trial import Trial

UNBUILT = "The project does not build:"
_OLD_PYTEST = ("pytest>=7,<8",)


class OtherPython(Exception):
    """Another installed Python can keep pins that this one cannot."""

    def __init__(self, version: str, pins: Sequence[str]) -> None:
        self.version = version
        self.note = f"Python {version} is used, in order to keep {', '.join(pins[:5])}."


@dataclass(frozen=True)
class _Attempt:
    recipe: Recipe
    installed: Installed
    environment: Environment
    health: Health


class Builder:
    def __init__(self, context: BuildContext, project: Project, start: Environment, trial: Trial) -> None:
        self._context = context
        self._project = project
        self._trial = trial
        self._resolver = Resolver(context)
        used = needs.usage(project, context.workspace.classes)
        own = wheels.build(context, project)
        groups = {**declared.groups(project), **own.extras}
        for_tests = needs.for_tests(own.name, groups, used, packaged=project.packaged and not own.failure)
        for_tests += [line for line in needs.for_services(own.name, groups, start.services) if line not in for_tests]
        listed = needs.for_tests(own.name, groups, used, packaged=False)
        whole = family.gather(context, project, own, listed)
        replaced = {name_of(line) for line in (*context.amendment.add, *context.amendment.drop)} | whole.names
        self._distribution = distribution = whole.without(replaced)
        # A release of the repo's own code, from the index, would stand in for what the tree lacks.
        added = [line for line in context.amendment.add if name_of(line) not in whole.names]
        self._own_names = whole.names
        self._for_tests, self._notes = needs.workable([line for line in for_tests if name_of(line) not in replaced])
        self._for_tests[:0] = added
        self._reserve = tuple(line for line in listed if line not in for_tests and name_of(line) not in replaced)
        taken = replaced | {name_of(str(each)) for each in (*for_tests, *distribution.runtime)}
        self._optional = tuple(line for line in needs.optional(groups, used) if name_of(line) not in taken)
        self._locked = [pin for pin in locks.pins(project) if name_of(pin) not in replaced]
        self._left_out: dict[str, str] = {}  # plugins that stop pytest, each with its note
        self._wants_old_pytest = used.needs_pytest_7
        self._installer = Installer(context, distribution, self._for_tests, used.always_imported)
        path = f"{context.packages}/bin:/usr/local/bin:/usr/bin:/bin"
        self._environment = replace(
            start,
            python=self._installer.python,
            import_roots=distribution.layout.roots,
            modules=distribution.layout.modules,
            release=f"{distribution.name}=={distribution.version}" if distribution.name else "",
            variables={**context.variables, "PATH": path, "VIRTUAL_ENV": str(context.packages)},
        )

    def build(
        self, other_pythons: Callable[[], Sequence[str]], base: Environment | None, *, fits: bool
    ) -> tuple[Environment, Health]:
        """Raises OtherPython.

        `base` is from before a change on trial, and its suite runs. `fits` says that the project accepts this Python.
        """
        first = self._first_recipe()
        self._require_the_best_python(first, other_pythons)
        for note in self._notes:
            self._context.progress(note)
        self._context.progress("Installing dependencies")
        best = last = self._attempt(first)
        repairs = [self._compiled, self._requirements_file, self._old_setuptools, self._optional_packages]
        other_versions = [self._old_pytest, self._unlocked, self._lowest, self._new_test_dependencies]
        if fits and not self._context.amendment.as_of:  # with a day, these have been tried
            repairs += other_versions
        for repair in repairs:
            for recipe in repair(best):
                if base and repair in other_versions and recipe.why[-1] not in base.notes:
                    continue  # they would mend what the change broke
                self._context.progress(f"Trying again: {recipe.why[-1]}")
                last = self._attempt(recipe)
                if last.health.is_better_than(best.health):
                    best = last
        if last is not best:
            self._install(best.recipe)
        return self._finished(best), best.health

    def _finished(self, best: _Attempt) -> Environment:
        health = best.health
        failure = self._distribution.failure
        if health.imports and health.fault and (reason := self._trial.pytest_failure(self._environment)):
            raise BuildFailed(f"pytest does not start:\n{reason}\n", "Pass `--python` an environment where it does.")
        notes = [*self._notes, *best.installed.notes]
        if failure:
            notes.append(f"{UNBUILT}\n{failure}")
        notes += [*best.recipe.why, *health.notes()]
        return replace(best.environment, notes=tuple(notes), fault=health.fault)

    def _first_recipe(self) -> Recipe:
        recipe = Recipe(pytest=() if "pytest" in self._own_names else Recipe.pytest)
        locked, notes = needs.workable(self._locked)
        if day := self._context.amendment.as_of:
            recipe = replace(recipe, locked_by=f"the versions of {day}")
            locked = needs.workable(self._resolved(recipe, "--exclude-newer", str(day)))[0]
        else:
            self._notes += notes
        recipe = replace(recipe, locked=tuple(locked))
        if self._wants_old_pytest and self._may_choose_pytest(recipe):
            return replace(recipe, pytest=_OLD_PYTEST)
        return recipe

    def _resolved(self, recipe: Recipe, *options: str) -> list[str]:
        """With the tests' dependencies where they allow it. The build tools stay new enough for this Python."""
        runtime = [str(each) for each in self._distribution.runtime]
        wanted = self._installer.wanted(recipe)
        not_pytests = [line for line in wanted if not needs.follows_pytest(line)]
        everything = [*wanted, "pytest"] if recipe.pytest else wanted
        for lines in (everything, not_pytests, runtime):
            pins = self._resolver.pins(lines, *options) if lines else None
            if pins is not None:
                return [pin for pin in pins if name_of(pin) not in self._own_names]
        if runtime:
            raise BuildFailed(f"The dependencies cannot be resolved with {' '.join(options)}.", "Choose another day.")
        return []

    def _may_choose_pytest(self, recipe: Recipe) -> bool:
        lines = [line for line in (*self._for_tests, *recipe.locked) if name_of(line) == "pytest"]
        return bool(recipe.pytest) and all("7.4.4" in Requirement(line).specifier for line in lines)

    def _require_the_best_python(self, recipe: Recipe, others: Callable[[], Sequence[str]]) -> None:
        lines = [line for line in (*self._installer.wanted(recipe), *recipe.locked) if Requirement(line).specifier]

        def unmet_on(version: str) -> dict[str, str]:
            """A lower bound that a source release meets is no reason to leave a Python."""
            lacks = self._resolver.lacks(lines, version=version)
            return {name_of(line): line for line in lacks.wheels if needs.holds_back(line) or line in lacks.releases}

        unmet = best = unmet_on("")
        if not unmet:
            return
        chosen = ""
        for version in others():
            if not best:
                break
            unmet_there = unmet_on(version)
            if len(unmet_there) < len(best):
                chosen, best = version, unmet_there
        if chosen:
            raise OtherPython(chosen, [line for name, line in unmet.items() if name not in best])

    def _install(self, recipe: Recipe) -> Installed:
        installed = self._installer.install(recipe)
        if self._context.setup:
            commands.run(self._context, self._project, self._environment)
            self._installer.take_out_the_project()
        for name, note in self._left_out.items():
            self._installer.uninstall(name)
            installed.notes.append(note)
        return installed

    def _attempt(self, recipe: Recipe) -> _Attempt:
        installed = self._install(recipe)
        self._context.progress("Trying the environment on some of the tests")
        start = replace(self._environment, built=self._context.built if self._context.built.exists() else None)
        environment, health = self._trial.choose_command(start)
        if "." in health.run.collection_errors and (broken := self._broken_plugins(start)):
            for name in broken:
                self._left_out[name] = f"{name} is left out, because pytest does not start with it."
                self._installer.uninstall(name)
                installed.notes.append(self._left_out[name])
            environment, health = self._trial.choose_command(start)
        return _Attempt(recipe, installed, environment, health)

    def _broken_plugins(self, environment: Environment) -> list[str]:
        trial = self._trial
        if not trial.pytest_failure(environment) or trial.pytest_failure(environment, plugins=[]):
            return []
        plugins = table(trial.probe(environment, "plugins")[0], "plugins")
        return [str(name) for module, name in plugins.items() if trial.pytest_failure(environment, plugins=[module])]

    def _compiled(self, best: _Attempt) -> Iterator[Recipe]:
        if best.installed.uncompiled and best.health.misses_a_module:
            yield _because(best.recipe, "Every dependency is compiled, because the tests lack one.", compile_all=True)

    def _requirements_file(self, best: _Attempt) -> Iterator[Recipe]:
        """Beside a package's own list, this file tends to hold every tool that its authors use."""
        if self._reserve and best.health.misses_a_module:
            why = "The requirements file is installed too, because the package does not declare all that it needs."
            yield _because(best.recipe, why, added=(*best.recipe.added, *self._reserve))

    def _old_setuptools(self, best: _Attempt) -> Iterator[Recipe]:
        if re.search(r"No module named '(pkg_resources|distutils|setuptools)'", "\n".join(best.health.messages)):
            why = "An old setuptools is added, for code that imports parts of it."
            yield _because(best.recipe, why, added=(*best.recipe.added, needs.OLD_SETUPTOOLS))

    def _optional_packages(self, best: _Attempt) -> Iterator[Recipe]:
        """They can be large, so they wait until much is seen to be skipped."""
        if self._optional and best.health.skips_many:
            why = f"These optional packages are added, because many tests are skipped: {', '.join(self._optional)}."
            yield _because(best.recipe, why, added=(*best.recipe.added, *self._optional))

    def _old_pytest(self, best: _Attempt) -> Iterator[Recipe]:
        recipe, health = best.recipe, best.health
        matters = health.imports and health.errors and not best.environment.program
        if matters and health.suspect and recipe.pytest != _OLD_PYTEST and self._may_choose_pytest(recipe):
            yield _because(recipe, "pytest 7 is used, to collect more tests.", pytest=_OLD_PYTEST)

    def _unlocked(self, best: _Attempt) -> Iterator[Recipe]:
        if best.recipe.locked and best.health.suspect and not best.health.works:
            yield _because(best.recipe, "The lock file is passed over, because its versions do not work.", locked=())

    def _lowest(self, best: _Attempt) -> Iterator[Recipe]:
        runtime = [str(each) for each in self._distribution.runtime]
        if not (runtime and best.health.failures and best.health.suspect):
            return
        bounded = [line for line in runtime if Requirement(line).specifier]
        if bounded and (pins := self._resolver.pins(bounded, "--resolution", "lowest-direct", "--only-binary=:all:")):
            why = "The lowest allowed dependencies are used, because the newest do not work."
            yield _because(best.recipe, why, locked=tuple(needs.workable(pins)[0]), locked_by="the lowest versions")

    def _new_test_dependencies(self, best: _Attempt) -> Iterator[Recipe]:
        pinned = [line for line in self._for_tests if needs.holds_back(line)]
        if not (pinned and best.health.suspect and not best.health.works):
            return
        newest = self._resolver.pins([needs.unpinned(line) for line in pinned], "--no-deps")
        if newest != self._resolver.pins(pinned, "--no-deps"):
            why = f"These pins are dropped, because the tests do not run with them: {', '.join(pinned)}."
            yield _because(best.recipe, why, relaxed=True)


def _because(recipe: Recipe, why: str, **changes: object) -> Recipe:
    return replace(recipe, why=(*recipe.why, why), **changes)
