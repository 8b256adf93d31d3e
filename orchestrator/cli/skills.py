"""`skills list`, `show`, `lint` and `new`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from . import options
from .completion import skill_names
from .overview import Commands

if TYPE_CHECKING:
    from ...skills.catalogue import Catalogue

app = Typer(cls=Commands, no_args_is_help=True, help="List, read, check and start skills.")
Repo = Annotated[Path | None, Option(metavar="PATH", help="Include the skills committed in this repo.")]


@app.command("list")
def list_skills(repo: Repo = None, as_json: options.Json = False) -> None:
    """List the skills that a run can use."""
    from ..reports.screen import print_json, printable

    found = _catalogue(repo)
    skills = [skill.model_dump(include={"name", "origin", "description"}) for skill in found.skills.values()]
    broken = {name: error.cause for name, error in found.broken.items()}
    if as_json:
        print_json({"skills": skills, "invalid": broken, "notes": found.notes})
        return
    rows = [
        *((s["name"], s["origin"], s["description"]) for s in skills),
        *((n, "INVALID", w) for n, w in broken.items()),
    ]
    width = max(len(name) for name, _, _ in rows)
    print(
        printable("\n".join([*(f"{name:<{width}}  {origin:<8} {about}" for name, origin, about in rows), *found.notes]))
    )


@app.command()
def show(
    name: Annotated[str, Argument(autocompletion=skill_names, help="As `skills list` has it.")],
    repo: Repo = None,
    as_json: options.Json = False,
) -> None:
    """Show what a skill enforces, and its instructions."""
    import yaml

    from ..reports.screen import print_json, printable

    skill = _catalogue(repo).get(name)
    if as_json:
        print_json(skill.model_dump(mode="json"))
        return
    rules = yaml.safe_dump(
        skill.rules.model_dump(mode="json", exclude_none=True), sort_keys=False, default_flow_style=None
    )
    print(
        printable(
            f"{skill.name} ({skill.origin}, {skill.hash[:12]})\n{skill.description}\n\n{rules}\n{skill.instructions}"
        )
    )


@app.command()
def lint(
    skills: Annotated[list[str] | None, Argument(metavar="[FOLDER|NAME]...", help="By default, all skills.")] = None,
    repo: Repo = None,
    as_json: options.Json = False,
) -> None:
    """Check skills, and say what is wrong with each."""
    from ...policies.errors import BadInput
    from ..reports.screen import print_json, printable

    found = _catalogue(repo)
    problems: dict[str, str | None] = {}
    for name in [each for given in skills or [*found.skills, *found.broken] for each in _expand(given, bool(skills))]:
        try:
            _lint(name, found)
            problems[str(name)] = None
        except BadInput as error:
            problems[str(name)] = error.cause
    ok = not any(problems.values())
    if as_json:
        print_json({"ok": ok, "problems": problems})
    else:
        print(printable("\n".join(problem or f"ok: {name}" for name, problem in problems.items())))
    raise Exit(0 if ok else 2)


@app.command()
def new(
    name: Annotated[str, Argument(help="In lower case, with hyphens between words.")],
    repo: Annotated[Path | None, Option(metavar="PATH", help="Put it in this repo, not among your own.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a new skill to edit."""
    from ...sandbox.git.repository import Repository
    from ...skills.catalogue import REPO_FOLDER
    from ...skills.scaffold import create
    from .. import folders
    from ..reports.screen import print_json

    folder = create(name, Repository(repo).path / REPO_FOLDER if repo else folders.config()[0] / "skills")
    if as_json:
        print_json({"ok": True, "path": str(folder)})
    else:
        print(f"Wrote {folder}. Edit{' and commit' if repo else ''} its files, then run `redfirst skills lint`.")


def _expand(given: str, may_be_path: bool) -> list[str | Path]:
    """A name, a skill's folder, one of its files, or a folder of skills."""
    from ...skills.catalogue import in_folder

    path = Path(given)
    if not may_be_path or not path.exists():
        return [given]
    return [path.parent] if path.is_file() else [Path(source.place) for source in in_folder(path, "user")] or [path]


def _lint(skill: str | Path, found: Catalogue) -> None:
    from ...agents.registry import STRATEGIES
    from ...skills.loader import SkillSource, load

    if isinstance(skill, Path):
        load(SkillSource.on_disk(skill, "user"), STRATEGIES)
    else:
        found.get(skill)


def _catalogue(repo: Path | None) -> Catalogue:
    from ...sandbox.git.repository import Repository
    from ..runs.skills import catalogue
    from ..settings import resolve

    repository = Repository(repo) if repo else None
    trust = resolve({}).settings.trust_repo_skills
    return catalogue(repository, repository.resolve() if repository else None, trust_repo=trust)
