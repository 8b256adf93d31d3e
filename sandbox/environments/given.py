"""An environment that the user names. Nothing is installed into it: what it lacks goes in a folder beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...policies.errors import BadInput, DependencyFailed
from ..files import exposes_secrets
from ..guest import frameworks
from . import commands, family, interpreters, wheels
from .build_folders import BuildContext, ending
from .environment import Environment
from .health import Health
from .project import Project, items
from .trial import Trial, with_command


def adopt(context: BuildContext, project: Project, start: Environment, trial: Trial) -> tuple[Environment, Health]:
    where = family.gather(context, project, wheels.unbuilt(project), describe=wheels.unbuilt).layout
    context.packages.mkdir()
    editable = _editable(context.python, where.modules) if context.toolchain.folders else ()
    environment = replace(
        start,
        readable=(*start.readable, *editable),
        import_roots=where.roots,
        modules=where.modules,
        variables={**context.variables, "PATH": f"{context.python.parent}:/usr/local/bin:/usr/bin:/bin"},
    )
    beside = {**environment.variables, "PYTHONPATH": str(context.packages)}
    _require_python(context, trial, environment)
    if context.setup:
        commands.run(context, project, environment)
    environment = _with_built_files(context, environment)
    health = trial.imports(environment)
    if health.failures and project.packaged:  # it may need its metadata, or files that its build makes
        distribution = family.gather(context, project, wheels.build(context, project))
        if metadata := distribution.metadata_wheels(context):
            _install_beside(context, "--no-deps", *metadata)
        where = distribution.layout
        environment = replace(environment, import_roots=where.roots, modules=where.modules, variables=beside)
        environment = _with_built_files(context, environment)
        health = trial.imports(environment)
    notes: list[str] = []
    if trial.pytest_failure(environment, plugins=[]):
        context.progress("Installing pytest beside the given environment")
        environment = replace(environment, variables=beside)
        if failure := _install_beside(context, "pytest>=7") or trial.pytest_failure(environment, plugins=[]):
            raise DependencyFailed(f"pytest cannot be supplied:\n{failure}\n", f"Install pytest for {context.python}.")
        notes.append(f"{context.python} has no working pytest 7 or later, so one is supplied from outside it.")
    named = any(context.workspace.grep(context.tree, framework.NAME) for framework in frameworks.ALL)
    if named or len(trial.candidates) > 1 or trial.candidates[0].command.program:
        environment, health = trial.choose_command(environment)
    else:  # nothing could be changed for the better, and the command's own runs show a suite that cannot run
        environment = with_command(environment, trial.candidates[0])
    return replace(environment, notes=(*notes, *health.notes()), fault=health.fault), health


def _with_built_files(context: BuildContext, environment: Environment) -> Environment:
    return replace(environment, built=context.built if context.built.exists() else None)


def _require_python(context: BuildContext, trial: Trial, environment: Environment) -> None:
    facts, output = trial.probe(environment, "imports")
    if tuple(items(facts.get("version"))) < interpreters.OLDEST:
        detail = "" if "version" in facts else f" {ending(output, 1)}"
        raise BadInput(
            f"{context.python} does not start as Python 3.8 or later in the sandbox.{detail}",
            "Pass `--python` the interpreter itself, not a wrapper, or a version like 3.12.",
        )


def _install_beside(context: BuildContext, *arguments: str) -> str:
    options = ("--compile-bytecode", "--python", context.python, "--target", context.packages)
    result = context.uv("pip", "install", *options, *arguments)
    return ending(result.stderr) if result.exit_code else ""


def _editable(python: Path, own: Sequence[str]) -> Iterator[Path]:
    """Folders that .pth files add. The user's own checkout of the project stays out of sight."""
    for site in interpreters.site_folders(python):
        for file in site.glob("*.pth"):
            lines = file.read_text(errors="replace").splitlines()
            folders = [Path(line) for line in lines if line.startswith("/")]
            yield from (folder for folder in folders if _may_be_shown(folder, own))


def _may_be_shown(folder: Path, own: Sequence[str]) -> bool:
    is_project = any((folder / name).exists() or (folder / f"{name}.py").exists() for name in own)
    return folder.is_dir() and not is_project and not exposes_secrets(folder)
