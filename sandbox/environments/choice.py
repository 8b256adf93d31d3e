"""Chooses the Python and the day of the dependencies by trying them, and remembers the choice for later commands."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from ...policies.facts import Fact
from . import cache as store
from . import eras, extensions
from .amendment import Amendment
from .build_folders import BuildFailed
from .environment import Environment
from .health import Health
from .managed import OtherPython
from .order import Build, Order
from .resolver import Resolver


class Choice(Fact):
    first_tree: str
    amendment: Amendment
    notes: tuple[str, ...] = ()  # why it is not the usual one
    tried: tuple[str, ...] = ()  # test files that were near the work of earlier commands
    final: bool = False  # there is no other day to try


def settle(order: Order, amendment: Amendment) -> Build:
    """The environment for the order's tree. Raises BuildFailed if the project does not import in any."""
    key = order.key(amendment)
    shared = order.home / "choices" / key
    own = shared.with_name(store.digest(key, order.tree))  # a fault may be this tree's alone
    with _lock(order, shared):
        known = _load(own) or _load(shared)
        choice, build = (known, order.build(known.amendment, known.first_tree)) if known else _first(order, amendment)
        if known is None or build.health or _has_untried_tests(order, choice):
            choice, build = _checked(order, amendment, choice, build, is_new=known is None)
            sound = not build.environment.fault
            draft = shared.with_suffix(".new")
            draft.write_text(choice.model_dump_json(), encoding="utf-8")
            draft.replace(shared if sound else own)
            if sound:
                own.unlink(missing_ok=True)
            elif _load(shared) == known:  # its environment was pruned, and has now been built for a broken tree
                shared.unlink(missing_ok=True)
    return replace(build, environment=_completed(order, build, choice))


def _lock(order: Order, file: Path) -> FileLock:
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(file.with_suffix(".lock"))
    try:
        with lock.acquire(timeout=0.5):
            pass
    except Timeout:
        order.progress("Waiting for another run that builds the same environment")
    return lock


def _load(file: Path) -> Choice | None:
    with suppress(OSError, ValueError):
        return Choice.model_validate_json(file.read_bytes())
    return None


def _first(order: Order, amendment: Amendment) -> tuple[Choice, Build]:
    if like_base := _like_the_base(order, amendment):
        with suppress(BuildFailed):  # the change may need a newer release
            note = f"Dependencies are resolved as of {like_base.as_of}, as for the base. A lock file is not followed."
            choice = Choice(first_tree=order.tree, amendment=like_base, notes=(note,), final=True)
            return choice, order.build(like_base, order.tree)
    choice = Choice(first_tree=order.tree, amendment=amendment)
    try:
        return choice, order.build(amendment, order.tree, lambda: order.pythons(amendment))
    except OtherPython as other:
        order.progress(other.note)
        moved = amendment.model_copy(update={"python": other.version})
        choice = choice.model_copy(update={"amendment": moved, "notes": (other.note,)})
        return choice, order.build(moved, order.tree)


def _like_the_base(order: Order, amendment: Amendment) -> Amendment | None:
    """Both sides of a change get dependencies of the same day, or the difference would be blamed on the change."""
    if order.base is None or not order.base.as_of or amendment.as_of:
        return None
    python = amendment.python or order.base.python_version or None
    return amendment.model_copy(update={"as_of": date.fromisoformat(order.base.as_of), "python": python})


def _has_untried_tests(order: Order, choice: Choice) -> bool:
    if choice.final or order.base or order.as_it_is or not eras.may_be_old(order.workspace, order.project):
        return False
    return not set(order.trial.near) <= set(choice.tried)


def _checked(order: Order, amendment: Amendment, choice: Choice, build: Build, *, is_new: bool) -> tuple[Choice, Build]:
    if build.health is None:
        order.progress("Trying the environment on the tests near this work")
    health = build.health or order.trial.health(build.environment)
    choice = choice.model_copy(update={"tried": tuple({*choice.tried, *order.trial.near})})
    # Older dependencies must not mend what a change has broken.
    fixed = order.as_it_is or choice.final or amendment.as_of or (order.base and not order.base.fault)
    if health.suspect and not fixed:
        choice = choice.model_copy(update={"final": True})
        for note, older in _older(order, amendment, build, health):
            if older.health and older.health.is_better_than(health):
                if is_new:
                    build.shop.discard(build.shop.folder)
                order.progress(note)
                build, health, is_new = older, older.health, True
                choice = Choice(first_tree=order.tree, amendment=older.shop.amendment, notes=(note,), final=True)
                break
            older.shop.discard(older.shop.folder)
    if not health.imports and is_new:
        build.shop.discard(build.shop.folder)
        health.require_imports(build.environment.notes)
    return choice, build


def _older(order: Order, amendment: Amendment, build: Build, health: Health) -> Iterator[tuple[str, Build]]:
    """A project that does not import is worth every guess."""
    release, resolver = build.environment.release, Resolver(build.shop)
    chosen, versions = build.shop.amendment.python, order.pythons(amendment)
    current = chosen or order.project.preferred_python or next(iter(versions), "")
    days = list(eras.eras(order.workspace, order.project, resolver, release, guess=not health.imports))
    build.shop.discard(build.shop.temporary)
    for day in days:
        # Where some tests pass, an older Python could hide a bug that only a newer one shows.
        python = chosen if health.passed else eras.python_of(day, current, versions) or chosen
        order.progress(f"Too much fails with the newest dependencies. Trying those of {day}")
        # uv leaves out what was uploaded on the day itself in some time zones, and a release's companions with it.
        then = amendment.model_copy(update={"as_of": day + timedelta(days=1), "python": python})
        with suppress(BuildFailed):
            older = _with_wheels(order, then, versions)
            older = replace(older, health=older.health or order.trial.health(older.environment))
            where = f", on Python {older.shop.amendment.python}" if older.shop.amendment.python else ""
            yield f"Dependencies are resolved as of {day}{where}, because too much fails with the newest.", older


def _with_wheels(order: Order, amendment: Amendment, versions: list[str]) -> Build:
    """On another of these versions of Python, if that day's releases have wheels only for that."""
    try:
        return order.build(amendment, order.tree, lambda: versions)
    except OtherPython as other:
        return order.build(amendment.model_copy(update={"python": other.version}), order.tree)


def _completed(order: Order, build: Build, choice: Choice) -> Environment:
    environment = build.environment
    notes = [*choice.notes, *environment.notes]
    if order.project.folder != ".":
        notes.insert(0, f"The project is in {order.project.folder}.")
    rebuild = extensions.rebuilder(build.shop, order.project, environment)
    return replace(environment, notes=tuple(notes), rebuild=rebuild)
