"""An environment that the user names. Nothing is installed into it: what it lacks goes in a folder beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...policies.errors import BadInput, DependencyFailed
from ..files import exposes_secrets
from ..guest import frameworks
from . import commands, family, interpreters, wheels
from .build_folders import Workshop, ending
from .environment import Environment
from .health import Health
from .project import Project, items
from .trial import Trial, with_command


def adopt(shop: Workshop, project: Project, start: Environment, trial: Trial) -> tuple[Environment, Health]:
    where = family.gather(shop, project, wheels.unbuilt(project), describe=wheels.unbuilt).layout
    shop.packages.mkdir()
    environment = replace(
        start,
        readable=(*start.readable, *(_editable(shop.python, where.modules) if shop.toolchain.folders else ())),
        import_roots=where.roots,
        modules=where.modules,
        variables={**shop.variables, "PATH": f"{shop.python.parent}:/usr/local/bin:/usr/bin:/bin"},
    )
    beside = {**environment.variables, "PYTHONPATH": str(shop.packages)}
    _require_python(shop, trial, environment)
    if shop.setup:
        commands.run(shop, project, environment)
    environment = _with_built_files(shop, environment)
    health = trial.imports(environment)
    if health.failures and project.packaged:  # it may need its metadata, or files that its build makes
        distribution = family.gather(shop, project, wheels.build(shop, project))
        if hollow := distribution.hollow_wheels(shop):
            _install_beside(shop, "--no-deps", *hollow)
        where = distribution.layout
        environment = replace(environment, import_roots=where.roots, modules=where.modules, variables=beside)
        environment = _with_built_files(shop, environment)
        health = trial.imports(environment)
    notes: list[str] = []
    if trial.pytest_failure(environment, plugins=[]):
        shop.progress("Installing pytest beside the given environment")
        environment = replace(environment, variables=beside)
        if failure := _install_beside(shop, "pytest>=7") or trial.pytest_failure(environment, plugins=[]):
            raise DependencyFailed(f"pytest cannot be supplied:\n{failure}\n", f"Install pytest for {shop.python}.")
        notes.append(f"{shop.python} has no working pytest 7 or later, so one is supplied from outside it.")
    named = any(shop.workspace.grep(shop.tree, framework.NAME) for framework in frameworks.ALL)
    if named or len(trial.candidates) > 1 or trial.candidates[0].command.program:
        environment, health = trial.choose_command(environment)
    else:  # nothing could be changed for the better, and the command's own runs show a suite that cannot run
        environment = with_command(environment, trial.candidates[0])
    return replace(environment, notes=(*notes, *health.notes()), fault=health.fault), health


def _with_built_files(shop: Workshop, environment: Environment) -> Environment:
    return replace(environment, built=shop.built if shop.built.exists() else None)


def _require_python(shop: Workshop, trial: Trial, environment: Environment) -> None:
    facts, output = trial.probe(environment, "imports")
    if tuple(items(facts.get("version"))) < interpreters.OLDEST:
        detail = "" if "version" in facts else f" {ending(output, 1)}"
        raise BadInput(
            f"{shop.python} does not start as Python 3.8 or later in the sandbox.{detail}",
            "Pass `--python` the interpreter itself, not a wrapper, or a version like 3.12.",
        )


def _install_beside(shop: Workshop, *arguments: str) -> str:
    options = ("--compile-bytecode", "--python", shop.python, "--target", shop.packages)
    result = shop.uv("pip", "install", *options, *arguments)
    return ending(result.stderr) if result.exit_code else ""


def _editable(python: Path, own: Sequence[str]) -> Iterator[Path]:
    """Folders that .pth files add. The user's own checkout of the project stays out of sight."""
    for file in (file for site in interpreters.site_folders(python) for file in site.glob("*.pth")):
        for folder in (Path(line) for line in file.read_text(errors="replace").splitlines() if line.startswith("/")):
            is_project = any((folder / name).exists() or (folder / f"{name}.py").exists() for name in own)
            if folder.is_dir() and not is_project and not exposes_secrets(folder):
                yield folder
