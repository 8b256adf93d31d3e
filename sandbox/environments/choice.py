"""Chooses the Python and the day of the dependencies by trying them, and remembers the choice for later commands."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from ...policies.facts import Fact
from . import build_code, eras, extensions, generated, shipping
from . import cache as store
from .amendment import Amendment
from .build_folders import BuildFailed
from .environment import Environment
from .health import Health
from .managed import OtherPython
from .resolver import Resolver
from .spec import Build, EnvironmentSpec


class Choice(Fact):
    first_tree: str
    amendment: Amendment
    notes: tuple[str, ...] = ()  # why it is not the usual one
    tried: tuple[str, ...] = ()  # test files that were near the work of earlier commands
    final: bool = False  # there is no other day to try
    compiled: dict[str, str] = {}  # the blobs of files whose functions the build could have run


def choose_build(spec: EnvironmentSpec, amendment: Amendment) -> Build:
    """The environment for the spec's tree. Raises BuildFailed if the project does not import in any."""
    key = spec.key(amendment)
    first = spec.home / "choices" / key
    own = first.with_name(store.digest(key, spec.tree))  # a fault may be this tree's alone
    with _lock(spec, first):
        shared = _shared_file(spec, first)
        known = _load(own) or _load(shared)
        if known:
            choice = known
            build = spec.build(known.amendment, known.first_tree)
        else:
            choice, build = _first(spec, amendment)
        if known is None or build.health or _has_untried_tests(spec, choice):
            choice, build = _checked(spec, amendment, choice, build, is_new=known is None)
            if choice.first_tree == spec.tree:  # or else it has them from the run that made it
                compiled = build_code.compiled(spec.project, build.context.folder, has_setup=bool(spec.setup))
                choice = choice.model_copy(update={"compiled": compiled})
            sound = not build.environment.fault
            draft = shared.with_suffix(".new")
            draft.write_text(choice.model_dump_json(), encoding="utf-8")
            draft.replace(shared if sound else own)
            if sound:
                own.unlink(missing_ok=True)
            elif _load(shared) == known:  # its environment was pruned, and has now been built for a broken tree
                shared.unlink(missing_ok=True)
    return replace(build, environment=_completed(spec, build, choice))


def _shared_file(spec: EnvironmentSpec, file: Path) -> Path:
    """Trees share a choice only if they agree in what its build compiled."""
    while known := _load(file):
        blobs = {path: spec.project.blobs.get(path) for path in known.compiled}
        if blobs == known.compiled:
            break
        file = file.with_name(store.digest(file.name, blobs))
    return file


def _lock(spec: EnvironmentSpec, file: Path) -> FileLock:
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file.with_suffix(".lock"))
    try:
        with lock.acquire(timeout=0.5):
            pass
    except Timeout:
        spec.progress("Waiting for another run that builds the same environment")
    return lock


def _load(file: Path) -> Choice | None:
    with suppress(OSError, ValueError):
        return Choice.model_validate_json(file.read_bytes())
    return None


def _first(spec: EnvironmentSpec, amendment: Amendment) -> tuple[Choice, Build]:
    if like_base := _like_the_base(spec, amendment):
        with suppress(BuildFailed):  # the change may need a newer release
            note = f"Dependencies are resolved as of {like_base.as_of}, as for the base. A lock file is not followed."
            choice = Choice(first_tree=spec.tree, amendment=like_base, notes=(note,), final=True)
            return choice, spec.build(like_base, spec.tree)
    choice = Choice(first_tree=spec.tree, amendment=amendment)
    try:
        return choice, spec.build(amendment, spec.tree, lambda: spec.pythons(amendment))
    except OtherPython as other:
        spec.progress(other.note)
        moved = amendment.model_copy(update={"python": other.version})
        choice = choice.model_copy(update={"amendment": moved, "notes": (other.note,)})
        return choice, spec.build(moved, spec.tree)


def _like_the_base(spec: EnvironmentSpec, amendment: Amendment) -> Amendment | None:
    """Both sides of a change get dependencies of the same day, or the difference would be blamed on the change."""
    if spec.base is None or not spec.base.as_of or amendment.as_of:
        return None
    python = amendment.python or spec.base.python_version or None
    return amendment.model_copy(update={"as_of": date.fromisoformat(spec.base.as_of), "python": python})


def _has_untried_tests(spec: EnvironmentSpec, choice: Choice) -> bool:
    if choice.final or spec.base or spec.as_it_is or not eras.may_be_old(spec.workspace, spec.project):
        return False
    return not set(spec.trial.near) <= set(choice.tried)


def _checked(
    spec: EnvironmentSpec, amendment: Amendment, choice: Choice, build: Build, *, is_new: bool
) -> tuple[Choice, Build]:
    if build.health is None:
        spec.progress("Trying the environment on the tests near this work")
    health = build.health or spec.trial.health(build.environment)
    choice = choice.model_copy(update={"tried": tuple({*choice.tried, *spec.trial.near})})
    # Older dependencies must not mend what a change has broken.
    fixed = spec.as_it_is or choice.final or amendment.as_of or (spec.base and not spec.base.fault)
    if health.suspect and not fixed:
        choice = choice.model_copy(update={"final": True})
        for note, older in _older(spec, amendment, build, health):
            if older.health and older.health.is_better_than(health):
                if is_new:
                    build.context.discard(build.context.folder)
                spec.progress(note)
                build = older
                health = older.health
                is_new = True
                choice = Choice(first_tree=spec.tree, amendment=older.context.amendment, notes=(note,), final=True)
                break
            older.context.discard(older.context.folder)
    if not health.imports and is_new:
        build.context.discard(build.context.folder)
        health.require_imports(build.environment.notes)
    return choice, build


def _older(spec: EnvironmentSpec, amendment: Amendment, build: Build, health: Health) -> Iterator[tuple[str, Build]]:
    """A project that does not import is worth every guess."""
    release = build.environment.release
    resolver = Resolver(build.context)
    chosen = build.context.amendment.python
    versions = spec.pythons(amendment)
    current = chosen or spec.project.preferred_python or next(iter(versions), "")
    days = list(eras.eras(spec.workspace, spec.project, resolver, release, guess=not health.imports))
    build.context.discard(build.context.temporary)
    for day in days:
        # Where some tests pass, an older Python could hide a bug that only a newer one shows.
        python = chosen if health.passed else eras.python_of(day, current, versions) or chosen
        spec.progress(f"Too much fails with the newest dependencies. Trying those of {day}")
        # uv leaves out what was uploaded on the day itself in some time zones, and a release's companions with it.
        then = amendment.model_copy(update={"as_of": day + timedelta(days=1), "python": python})
        with suppress(BuildFailed):
            older = _with_wheels(spec, then, versions)
            older = replace(older, health=older.health or spec.trial.health(older.environment))
            where = f", on Python {older.context.amendment.python}" if older.context.amendment.python else ""
            yield f"Dependencies are resolved as of {day}{where}, because too much fails with the newest.", older


def _with_wheels(spec: EnvironmentSpec, amendment: Amendment, versions: list[str]) -> Build:
    """On another of these versions of Python, if that day's releases have wheels only for that."""
    try:
        return spec.build(amendment, spec.tree, lambda: versions)
    except OtherPython as other:
        return spec.build(amendment.model_copy(update={"python": other.version}), spec.tree)


def _completed(spec: EnvironmentSpec, build: Build, choice: Choice) -> Environment:
    environment = build.environment
    notes = [*choice.notes, *environment.notes]
    if spec.project.folder != ".":
        notes.insert(0, f"The project is in {spec.project.folder}.")
    rebuild = extensions.rebuilder(build.context, spec.project, environment)
    rebuild = generated.regenerator(build.context, spec.project.folder, replace(environment, rebuild=rebuild))
    ship = partial(shipping.shipment_of, build.context, spec.project.folder)
    return replace(environment, notes=tuple(notes), rebuild=rebuild, project_folder=spec.project.folder, ship=ship)
