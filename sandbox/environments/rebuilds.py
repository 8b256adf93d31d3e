"""Building the environment again with other versions, because a run's model finds it broken.

That model has read a report that anyone may have written. So it chooses only among the packages that the project
already trusts, and its choice is not saved as a recipe for later runs.
"""

from collections.abc import Sequence
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from ...policies.errors import BadInput
from ...policies.facts import Fact
from . import declared, locks
from .amendment import Amendment
from .build_folders import BuildFailed
from .choice import choose_build
from .needs import name_of
from .spec import Build, EnvironmentSpec

MOST_REBUILDS = 2  # in a run, whether or not they work
_REMEDY = "Use --python or the setting `setup` to supply it."


class Rebuild(Fact):
    """One request, and how it ended."""

    asked: Amendment
    failure: str = ""

    @property
    def note(self) -> str:
        wanted = list(self.asked.add)
        if self.asked.python:
            wanted.append(f"Python {self.asked.python}")
        request = f"The model asked for {', '.join(wanted)} ({self.asked.why.rstrip('.')})"
        if self.failure:
            return f"{request}, and the environment was left as it was. {self.failure}"
        return f"{request}, and the tests of this run had that. They may end otherwise without it."


def rebuilt(spec: EnvironmentSpec, build: Build, requests: Sequence[Amendment]) -> Build:
    """Raises BadInput for a request that is not allowed, and BuildFailed for one that cannot be met."""
    for asked in requests:
        _require_allowed(spec, build, asked)
        better = choose_build(spec, _merged(build.context.amendment, asked))
        _require_met(better, asked)
        if better.environment.fault and not build.environment.fault:
            raise BuildFailed(f"With that, the suite cannot run: {better.environment.fault}", _REMEDY)
        build = better
    return build


def _merged(old: Amendment, asked: Amendment) -> Amendment:
    names = set(map(name_of, asked.add))
    kept = [line for line in old.add if name_of(line) not in names]
    return old.model_copy(update={"add": (*kept, *asked.add), "python": asked.python or old.python})


def _require_allowed(spec: EnvironmentSpec, build: Build, asked: Amendment) -> None:
    if spec.as_it_is:
        raise BadInput("The user supplied this environment, and redfirst does not change it.", _REMEDY)
    if asked.python and spec.python:
        raise BadInput(f"The user chose Python {spec.python}.", _REMEDY)
    if asked.python and asked.python not in (versions := spec.source.versions()):
        raise BadInput(f"The versions of Python to choose from are {', '.join(versions)}.", _REMEDY)
    trusted = _declared(spec) | _installed(build).keys()
    for requirement in map(Requirement, asked.add):
        name = name_of(requirement.name)
        if name == name_of(build.environment.release):
            raise BadInput(f"{name} is the project itself, which is always taken from the repo.", _REMEDY)
        if name not in trusted:
            raise BadInput(f"{name} is not installed, and the project does not declare it.", _REMEDY)
        if requirement.extras or requirement.marker:
            raise BadInput(f"{requirement} is more than a name and its versions.", _REMEDY)


def _require_met(build: Build, asked: Amendment) -> None:
    """The installer gives up a pin that it cannot meet, and goes on."""
    installed = _installed(build)
    for requirement in map(Requirement, asked.add):
        version = installed.get(name_of(requirement.name))
        if version is None or not requirement.specifier.contains(version, prereleases=True):
            said = [note for note in build.environment.notes if note.startswith(str(requirement))]
            raise BuildFailed(" ".join(said) or f"{requirement} could not be installed.", _REMEDY)


def _declared(spec: EnvironmentSpec) -> set[str]:
    """Not those that come from an address or a folder: on the index, a stranger may own that name."""
    requirements = [*declared.runtime(spec.project), *declared.parsed(locks.pins(spec.project))]
    for group in declared.groups(spec.project).values():
        requirements += group
    return {name_of(each.name) for each in requirements if not each.url}


def _installed(build: Build) -> dict[str, Version]:
    found: dict[str, Version] = {}
    for folder in build.context.packages.glob("lib/*/site-packages/*.dist-info"):
        name, _, version = folder.stem.rpartition("-")
        with suppress(InvalidVersion):
            found[name_of(name)] = Version(version)
    return found
