"""The requirements that a repo declares, in all the places where repos declare them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement

from . import runners
from .amendment import is_plain_variable
from .project import Project, items, poetry_range, table

REQUIREMENTS_FILE = re.compile(r"((tests?|testing|ci|dev)/)?([\w.-]*(require|reqs)[\w.-]*(/[\w.-]+)?)\.(txt|in|pip)")
_LOCAL_PATH = re.compile(r"(?:-e\s*|--editable[\s=]+)?(?:file:)?(\.[^[#\s]*|[\w-]+/[^[#\s]*)(\[.+\])?(\s+#.*)?")


def parsed(lines: Iterable[object]) -> list[Requirement]:
    """Anything that is not a requirement is dropped, so a repo cannot pass options to the installer."""
    found: list[Requirement] = []
    for line in lines:
        with suppress(InvalidRequirement):
            found.append(Requirement(re.split(r"\s+(?:#|--)", str(line))[0].strip()))
    return found


def runtime(project: Project) -> list[Requirement]:
    """For when there is no wheel to ask."""
    return parsed(
        [
            *items(table(project.pyproject, "project").get("dependencies")),
            *_poetry(project, table(project.poetry, "dependencies"), optional=False),
            *items(table(project.setup_cfg, "options").get("install_requires")),
            *items(project.setup_py.get("install_requires")),
        ]
    )


def groups(project: Project) -> dict[str, list[Requirement]]:
    """Every other list of requirements, by its name. An extra's name is in square brackets."""
    found: defaultdict[str, list[Requirement]] = defaultdict(list)
    for name, lines in (*_extras(project), *_tool_tables(project), *_tox(project), *_hatch_and_nox(project)):
        found[name] += parsed(lines)
    for path in filter(REQUIREMENTS_FILE.fullmatch, project.blobs):
        stem = path.rpartition(".")[0]
        if not (path.endswith(".in") and f"{stem}.txt" in project.blobs):  # the file made from it has the pins
            found[stem] += parsed(_file(project, path, set()))
    return dict(found)


def _extras(project: Project) -> Iterator[tuple[str, list[str]]]:
    for extras in (
        table(project.pyproject, "project", "optional-dependencies"),
        table(project.setup_cfg, "options.extras_require"),
        table(project.setup_py, "extras_require"),
    ):
        yield from ((f"[{name}]", items(lines)) for name, lines in extras.items())


def _tool_tables(project: Project) -> Iterator[tuple[str, Iterable[str]]]:
    tool = table(project.pyproject, "tool")
    yield "tests", items(project.setup_py.get("tests_require"))
    yield "tests", items(table(project.setup_cfg, "options").get("tests_require"))
    yield "dev", items(table(tool, "uv").get("dev-dependencies"))
    yield "dev", _poetry(project, table(project.poetry, "dev-dependencies"))
    yield "dev", _poetry(project, table(project.toml("Pipfile"), "dev-packages"))
    yield "requirements", _poetry(project, table(project.toml("Pipfile"), "packages"))
    yield "optional", _poetry(project, table(project.poetry, "dependencies"))
    for name in table(project.pyproject, "dependency-groups"):
        yield name, _dependency_group(project, name, set())
    for name, group in table(project.poetry, "group").items():
        yield name, _poetry(project, table(group, "dependencies"))
    for name, lines in table(tool, "pdm", "dev-dependencies").items():
        requirements: list[str] = []
        for line in items(lines):
            requirements += _line(project, str(line), "", set())
        yield name, requirements


def _dependency_group(project: Project, name: str, seen: set[str]) -> Iterator[str]:
    if name not in seen:
        seen.add(name)
        for entry in items(table(project.pyproject, "dependency-groups").get(name)):
            if isinstance(entry, str):
                yield entry
            else:
                yield from _dependency_group(project, str(table(entry).get("include-group")), seen)


def _poetry(project: Project, dependencies: dict[str, object], *, optional: bool = True) -> Iterator[str]:
    for name, value in dependencies.items():
        about = table(value)
        if name == "python" or about.keys() & {"git", "url"} or (about.get("optional") and not optional):
            continue
        if "path" in about:
            yield from _local(project, str(about["path"]))
            continue
        constraint = poetry_range(value if isinstance(value, str) else str(about.get("version", "")))
        pythons = re.findall(r"([<>=!~]+)([^,]+)", poetry_range(str(about.get("python", ""))))
        markers = [f"python_version {sign} '{version}'" for sign, version in pythons]
        if "markers" in about:
            markers.append(f"({about['markers']})")
        extras = ",".join(map(str, items(about.get("extras"))))
        requirement = f"{name}[{extras}]{constraint}"
        if markers:
            requirement += f"; {' and '.join(markers)}"
        yield requirement


def _tox(project: Project) -> Iterator[tuple[str, Iterable[str]]]:
    for env in runners.tox_environments(project):
        for line in runners.tox_lines(env.get("deps"), project):
            yield "tox tests", _line(project, line, "", set())
        for extras in runners.tox_lines(env.get("extras"), project):
            yield "tox tests", [f"{project.name}[{extras}]"]
        for name in runners.tox_lines(env.get("dependency_groups"), project):
            yield "tox tests", _dependency_group(project, name, set())


def _hatch_and_nox(project: Project) -> Iterator[tuple[str, Iterable[str]]]:
    for name, value in runners.hatch_environments(project).items():
        env = table(value)
        yield name, [*items(env.get("dependencies")), *items(env.get("extra-dependencies"))]
        yield name, [f"{project.name}[{extra}]" for extra in items(env.get("features"))]
        for group in items(env.get("dependency-groups")):
            yield name, _dependency_group(project, str(group), set())
    for line in runners.nox_lines(project):
        yield "nox tests", _line(project, line, "", set())


def variables(project: Project) -> dict[str, str]:
    """Those that tox or Hatch sets to a constant."""
    constants = ((name, value) for name, value in runners.settings(project) if isinstance(value, str))
    return {name: value for name, value in constants if "{" not in value and is_plain_variable(name, value)}


def _local(project: Project, path: str, extras: str = "") -> Iterator[str]:
    """A folder of the repo, in a form that no index can answer for."""
    if name := project.at(path).name:
        yield f"{name}{extras}" if name == project.name else f"{name}{extras} @ file:///in-the-repo"


def _file(project: Project, path: str, seen: set[str]) -> Iterator[str]:
    if path not in seen:
        seen.add(path)
        for line in items(project.text(path).replace("\\\n", " ")):
            yield from _line(project, line, posixpath.dirname(path), seen)


def _line(project: Project, line: str, folder: str, seen: set[str]) -> Iterator[str]:
    if included := re.match(r"(?:-r|--requirement)[\s=]*(\S+)", line):
        yield from _file(project, posixpath.normpath(posixpath.join(folder, included[1])), seen)
    elif group := re.match(r"--group[\s=]+(\S+)", line):
        yield from _dependency_group(project, group[1], set())
    elif local := _LOCAL_PATH.fullmatch(line):
        # pip reads such a path from its working folder, but many authors write it from the file's.
        found: list[str] = []
        for start in (".", folder):
            found += _local(project, posixpath.join(start, local[1]), local[2] or "")
        yield from found[:1]
    elif rooted := re.search(r"\$\{PROJECT_ROOT\}/([^[#\s]*)", line):
        yield from _local(project, rooted[1])
    else:
        yield line
