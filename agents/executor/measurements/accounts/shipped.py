"""Builds both sides of a change, loads their entry points, and compares what they ship."""

import json
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from .....policies.errors import DependencyFailed
from .....policies.gates.accounts import Difference
from .....sandbox.environments.project import table
from .....sandbox.environments.shipment import Shipment
from ...project import Project

_LOADS = "loads"
_ABSENT = "no such entry point"
_MARK = "redfirst-entry-points "
_SECONDS = 60
_MOST_NAMED = 5
_SCRIPT = """
import json, os
from importlib.metadata import EntryPoint

output = os.dup(1)
results = {{}}
for target in {targets!r}:
    try:
        EntryPoint("entry", target, "entries").load()
        results[target] = {loads!r}
    except BaseException as error:
        results[target] = "raises {{}}: {{}}".format(type(error).__name__, error)[:300]
os.write(output, ("\\n" + {mark!r} + json.dumps(results) + "\\n").encode())
os._exit(0)  # threads that the project started must not hold this up
"""

Fault = tuple[str, Difference]  # with a sentence of evidence


@dataclass(frozen=True)
class Comparison:
    faults: tuple[Fault, ...]
    evidence: str = ""  # what was seen, if there is no fault


def compare(project: Project, ship: Callable[[str], Shipment], tree: str) -> Comparison:
    """Raises DependencyFailed if the experiment cannot be made."""
    old = ship(project.workspace.base_tree)
    new = ship(tree)
    if old.built and new.failure:
        reason = "\n".join(new.failure.splitlines()[-6:])
        difference = Difference(input="building the wheel", old="builds", new=f"fails: {reason}")
        return Comparison((("The project no longer builds.", difference),))
    if old.built and not new.built:
        difference = Difference(input="building the wheel", old="builds", new="there is no build", certain=False)
        return Comparison((("The project is no longer a package.", difference),))
    before = _load(project, project.workspace.base_tree, old)
    after = _load(project, tree, new)
    faults = [*_entry_point_faults(old, new, before, after)]
    if old.built:
        faults += _wheel_faults(project, tree, old, new)
    return Comparison(tuple(faults), _seen(old, new, after))


def _load(project: Project, tree: str, shipment: Shipment) -> dict[str, str]:
    """What loading each target does."""
    targets = sorted({target for _, _, target in shipment.entry_points})
    if not targets:
        return {}
    script = _SCRIPT.format(targets=targets, loads=_LOADS, mark=_MARK)
    done = project.executor_for(tree).run_script(tree, script, purpose="entry points", seconds=_SECONDS)
    try:
        results = table(json.loads(done.stdout.rpartition(_MARK)[2].partition("\n")[0]))
        return {target: str(results[target]) for target in targets}
    except (ValueError, KeyError) as error:
        raise DependencyFailed("Loading the entry points did not finish.", "Load each of them by hand.") from error


def _entry_point_faults(old: Shipment, new: Shipment, before: dict[str, str], after: dict[str, str]) -> Iterator[Fault]:
    old_targets = {(group, name): target for group, name, target in old.entry_points}
    new_targets = {(group, name): target for group, name, target in new.entry_points}
    for group, name in sorted({*old_targets, *new_targets}):
        was = old_targets.get((group, name), "")
        now = new_targets.get((group, name), "")
        loaded = before.get(was) == _LOADS
        result = after.get(now, _ABSENT)
        if result == _LOADS and _ships(old, now) and not _ships(new, now):
            result = "is not in the wheel"
        if loaded and not now:
            sentence = f"The entry point {name} is gone."
        elif loaded and result != _LOADS:
            sentence = f"The entry point {name} no longer loads."
        elif loaded and was != now:
            sentence = f"The entry point {name} has another target."
        elif not was and result != _LOADS:
            sentence = f"The new entry point {name} does not load."
        else:
            continue
        difference = Difference(
            input=f"loading the entry point {name} of {group}",
            old=f"{was} {before[was]}" if was else _ABSENT,
            new=f"{now} {result}" if now else _ABSENT,
            certain=loaded and result not in (_LOADS, _ABSENT),
        )
        yield sentence, difference


def _ships(shipment: Shipment, target: str) -> bool:
    module = target.partition(":")[0].strip().replace(".", "/")
    return any(file.startswith((f"{module}.", f"{module}/")) for file in shipment.files)


def _wheel_faults(project: Project, tree: str, old: Shipment, new: Shipment) -> Iterator[Fault]:
    if canonicalize_name(old.name) != canonicalize_name(new.name):
        difference = Difference(input="the name of the wheel", old=old.name, new=new.name, certain=False)
        yield "The project is shipped under another name.", difference
    lost = _lost_files(project, tree, old, new)
    if not lost:
        return
    named = ", ".join(lost[:_MOST_NAMED])
    if len(lost) > _MOST_NAMED:
        named += f" and {len(lost) - _MOST_NAMED} more"
    difference = Difference(input=f"looking in the wheel for {named}", old="shipped", new="not shipped", certain=False)
    yield "The wheel no longer holds files that the change did not remove.", difference


def _lost_files(project: Project, tree: str, old: Shipment, new: Shipment) -> list[str]:
    workspace = project.workspace
    old_files = workspace.blobs(workspace.base_tree)
    new_files = workspace.blobs(tree)
    lost: list[str] = []
    for file in sorted(set(old.files) - set(new.files)):
        places = [posixpath.normpath(f"{root}/{file}") for root in (*old.roots, *new.roots, ".")]
        was_in_the_repo = any(place in old_files for place in places)
        if was_in_the_repo and not any(place in new_files for place in places):
            continue
        # Tests and docs beside the package get into a wheel by accident.
        is_in_the_package = file.partition("/")[0] in old.modules
        if is_in_the_package or workspace.classes.of(file) == "source":
            lost.append(file)
    return lost


def _seen(old: Shipment, new: Shipment, results: dict[str, str]) -> str:
    if old.built:
        built = "Both sides were built, and the new wheel lacks no module or data file that still exists."
    elif new.built:
        built = "The project now builds, and did not before."
    elif old.has_build and new.has_build:
        built = "The build fails on both sides, so there are no wheels to compare."
    else:
        built = "Neither side gives a wheel, so there are none to compare."
    if not results:
        return built
    if all(result == _LOADS for result in results.values()):
        return f"{built} Every entry point loads."
    return f"{built} The entry points that do not load did not load before."
