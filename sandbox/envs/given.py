"""An environment that the user names. Nothing is installed into it: what it lacks goes in a folder beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from ...policies.errors import BadInput, DependencyFailed
from ..environment import Environment
from ..network import too_wide
from . import commands, family, interpreters, wheels
from .health import Trial
from .project import Project, items, table
from .workshop import Workshop, ending


def adopt(shop: Workshop, project: Project, start: Environment) -> Environment:
    where = family.gather(shop, project, wheels.unbuilt(project), describe=wheels.unbuilt).layout
    shop.packages.mkdir()
    environment = replace(
        start,
        readable=(*start.readable, *(_editable(shop.python, where.modules) if shop.toolchain.folders else ())),
        import_roots=where.roots,
        variables={**shop.variables, "PATH": f"{shop.python.parent}:/usr/local/bin:/usr/bin:/bin"},
    )
    beside = {**environment.variables, "PYTHONPATH": str(shop.packages)}
    _require_python(shop, trial := Trial(shop, environment))
    if shop.setup:
        commands.run(shop, project, environment)
        trial = Trial(shop, environment)
    health = trial.imports(where.modules)
    if health.failures and project.packaged:  # it may need its metadata, or files that its build makes
        distribution = family.gather(shop, project, wheels.build(shop, project))
        if hollow := distribution.hollow_wheels(shop):
            _install_beside(shop, "--no-deps", *hollow)
        environment = replace(environment, import_roots=distribution.layout.roots, variables=beside)
        trial = Trial(shop, environment)
        health = trial.imports(distribution.layout.modules)
    health.require_imports()
    notes = health.notes()
    if wanted := _lacking(shop, trial):
        environment = replace(environment, variables=beside)
        if failure := _install_beside(shop, *wanted):
            raise DependencyFailed(
                f"{', '.join(wanted)} cannot be supplied:\n{failure}\n", f"Install it for {shop.python}."
            )
    if trial.pytest_failure(plugins=[]):
        shop.progress("Installing pytest beside the given environment")
        environment = replace(environment, variables=beside)
        failure = _install_beside(shop, "pytest>=7") or Trial(shop, environment).pytest_failure(plugins=[])
        if failure:
            raise DependencyFailed(f"pytest cannot be supplied:\n{failure}\n", f"Install pytest for {shop.python}.")
        notes.append(f"{shop.python} has no working pytest 7 or later, so one is supplied from outside it.")
    return replace(environment, built=shop.built if shop.built.exists() else None, notes=tuple(notes))


def _lacking(shop: Workshop, trial: Trial) -> list[str]:
    """The extra requirements that the environment does not meet."""
    asked = [Requirement(line) for line in shop.extra]
    have = table(trial.probe("versions", *(x.name for x in asked))[0], "versions") if asked else {}
    return [
        str(x) for x in asked if x.name not in have or not x.specifier.contains(str(have[x.name]), prereleases=True)
    ]


def _require_python(shop: Workshop, trial: Trial) -> None:
    facts, output = trial.probe("imports")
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
            if folder.is_dir() and not is_project and not too_wide(folder):
                yield folder
