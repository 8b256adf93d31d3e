"""Which folder of the repo holds the project, and which of its requirements are other folders of the repo."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ...policies.errors import BadInput
from ...policies.paths import PathClasses
from ...policies.text import suggestion
from . import layout
from .project import Project, table

_ASIDE = re.compile(
    r"(.*/)?(\..*|_?vendor(ed)?|third[-_]?party|external|node_modules|site-packages|tests?|testing|test_?data|fixtures"
    r"|docs?|examples?|samples?|demos?|templates?|benchmarks?|\{\{.*)(/.*)?"
)
_REQUIREMENTS = ("requirements.txt", "requirements/base.txt", "Pipfile")
_REMOTE_URL = re.compile(r"(\w+\+)?(https?|ssh|git)://")


def locate(repo: Project, named: str | None, classes: PathClasses, *, near: str | None = None) -> Project:
    """The named folder; else the root if it has code of its own; else the only packaged folder."""
    if named is not None:
        return folder_of(repo, named, "--project")
    if repo.packaged and not table(repo.pyproject, "tool", "uv", "workspace"):
        return repo
    found = [project for project in _packaged(repo) if project.folder != "." and not _ASIDE.fullmatch(project.folder)]
    packaged = {each.folder for each in found}
    found += [each for each in _applications(repo) if each.folder not in packaged]
    prefixes = tuple(f"{each.folder}/" for each in found)
    outer = [each for each in found if not each.folder.startswith(prefixes)]
    if not outer or _has_own_code(repo, [each.folder for each in outer], classes):
        return repo
    outer = [each for each in found if each.folder == near] or outer
    if len(outer) > 1:
        folders = ", ".join(sorted(each.folder for each in outer)[:12])
        raise BadInput(f"The repo holds {len(outer)} Python projects: {folders}.", "Name one with --project.")
    return outer[0]


def is_aside(path: str) -> bool:
    """Whether it lies among examples, docs, tests or vendored code."""
    return bool(_ASIDE.fullmatch(path))


def folder_of(repo: Project, name: str, source: str) -> Project:
    project = repo.at(posixpath.normpath(name.replace("\\", "/")))
    if not project.blobs:
        known = [each.folder for each in _packaged(repo)]
        remedy = suggestion(name, known) if known else ""
        raise BadInput(
            f"{source} names {name}, which is no committed folder of the repo.",
            f"Give its path from the repo's root. {remedy}".strip(),
        )
    return project


def test_folder(project: Project, classes: PathClasses) -> str:
    """The project's own, unless the tests are kept beside it."""
    if not _has_tests(project, classes) and _has_tests(project.repo.at("tests"), classes):
        return "."
    return project.folder


def _has_tests(project: Project, classes: PathClasses) -> bool:
    return any(path.endswith(".py") and classes.of(project.in_repo(path)) == "tests" for path in project.blobs)


class Siblings:
    """Such a requirement is never fetched: the index may hold an old release under its name, or a stranger's."""

    def __init__(self, repo: Project) -> None:
        by_depth = sorted(_packaged(repo), key=lambda each: (bool(_ASIDE.fullmatch(each.folder)), len(each.folder)))
        self._by_name = {canonicalize_name(each.name): each for each in reversed(by_depth) if each.name}

    def meant_by(self, requirement: Requirement, asker: Project) -> Project | None:
        name = canonicalize_name(requirement.name)
        found = self._by_name.get(name)
        if found is None:
            return None
        if requirement.url:
            return None if _REMOTE_URL.match(requirement.url) else found
        sources = {
            **table(asker.repo.pyproject, "tool", "uv", "sources"),
            **table(asker.pyproject, "tool", "uv", "sources"),
        }
        local = any(
            canonicalize_name(key) == name and table(value).keys() & {"path", "workspace"}
            for key, value in sources.items()
        )
        return found if local or not _ASIDE.fullmatch(found.folder) or found.folder == "." else None


def _packaged(repo: Project) -> list[Project]:
    paths = (PurePosixPath(path) for path in repo.blobs if path.endswith(("pyproject.toml", "setup.py")))
    folders = sorted({str(path.parent) for path in paths if path.name in ("pyproject.toml", "setup.py")})
    # Within a package, `setup.py` is a module like any other.
    projects = (repo.at(folder) for folder in folders if folder == "." or f"{folder}/__init__.py" not in repo.blobs)
    return [each for each in projects if each.packaged and (each.name or "setup(" in each.text("setup.py"))]


def _applications(repo: Project) -> list[Project]:
    """An application is seldom packaged. Its folder has its requirements, and its tests or Django's script."""
    if any(name in repo.blobs for name in _REQUIREMENTS):
        return []
    folders = sorted({str(PurePosixPath(path).parent) for path in repo.blobs if path.count("/") == 1})
    projects = [repo.at(folder) for folder in folders if not is_aside(folder)]
    return [project for project in projects if _is_application(project)]


def _is_application(project: Project) -> bool:
    if not any(name in project.blobs for name in _REQUIREMENTS):
        return False
    return "manage.py" in project.blobs or any(path.startswith("tests/") for path in project.blobs)


def _has_own_code(repo: Project, others: Iterable[str], classes: PathClasses) -> bool:
    """A package; or loose modules with tests or requirements, which a helper script has not."""
    prefixes = tuple(f"{folder}/" for folder in others)
    rest = repo.without(lambda path: path.startswith(prefixes))
    where = layout.guessed(rest)
    for root in where.roots:
        if any("__init__.py" in rest.at(root).at(name).blobs for name in where.modules):
            return True
    tested = any(path.endswith(".py") and classes.of(path) == "tests" for path in rest.blobs)
    return bool(where.modules) and (tested or repo.packaged or "requirements.txt" in rest.blobs)
