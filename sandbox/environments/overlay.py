"""The packages that a skill needs, in a folder beside the environment, so that all commands share the rest."""

from collections.abc import Sequence
from dataclasses import replace

from ...policies.errors import DependencyFailed
from . import cache as store
from .build_folders import NETWORK_REMEDY, BuildContext, ending
from .environment import Environment
from .installer import changes


def with_packages(context: BuildContext, environment: Environment, packages: Sequence[str]) -> Environment:
    """`context` is the one that built the environment."""
    if not packages:
        return environment
    toolchain = replace(context.toolchain, python=environment.python, folders=environment.readable)
    folder = context.folder.with_name(store.digest(context.folder.name, _build_time(context), *packages))
    beside = replace(context, folder=folder, toolchain=toolchain)
    added = store.once(folder, context.progress, lambda: _install(beside, packages))
    if not added.readable:
        return environment
    variables = dict(environment.variables)
    variables["PYTHONPATH"] = ":".join(filter(None, [str(beside.packages), variables.get("PYTHONPATH")]))
    variables["PATH"] = f"{beside.packages}/bin:{variables['PATH']}"
    readable = (*environment.readable, *added.readable)
    return replace(environment, readable=readable, variables=variables, notes=(*environment.notes, *added.notes))


def _build_time(context: BuildContext) -> int:
    """An environment that is built again may hold other versions."""
    return (context.folder / store.RECORD).stat().st_mtime_ns


def _install(context: BuildContext, packages: Sequence[str]) -> Environment:
    """Only what the environment lacks: uv's plan for installing into it says what that is."""
    into = ("pip", "install", "--python", context.python)
    plan = result = context.uv(*into, "--dry-run", "--break-system-packages", *packages)
    if lacking := changes(plan, "+"):
        context.progress(f"Installing {', '.join(packages)}")
        result = context.uv(*into, "--compile-bytecode", "--no-deps", "--target", context.packages, *lacking)
    if result.exit_code:
        raise DependencyFailed(f"{', '.join(packages)} cannot be supplied:\n{ending(result.stderr)}\n", NETWORK_REMEDY)
    context.discard(context.temporary)
    notes = [f"{pin} gives way to a version that the skill needs, for this run." for pin in changes(plan, "-")]
    return Environment(python=context.python, readable=(context.packages,) if lacking else (), notes=tuple(notes))
