"""The requirements that a repo declares, in all the places where repos declare them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement

from .project import Project, items, poetry_range, table

REQUIREMENTS_FILE = re.compile(r"((tests?|testing|ci|dev)/)?([\w.-]*(require|reqs)[\w.-]*(/[\w.-]+)?)\.(txt|in|pip)")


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
            *_poetry(table(project.poetry, "dependencies"), optional=False),
            *items(table(project.setup_cfg, "options").get("install_requires")),
            *items(project.setup_py.get("install_requires")),
        ]
    )


def groups(project: Project) -> dict[str, list[Requirement]]:
    """Every other list of requirements, by its name. An extra's name is in square brackets."""
    found: defaultdict[str, list[Requirement]] = defaultdict(list)
    for name, lines in (*_extras(project), *_tool_tables(project), *_tox(project)):
        found[name] += parsed(lines)
    for path in filter(REQUIREMENTS_FILE.fullmatch, project.blobs):
        stem = path.rpartition(".")[0]
        if path.endswith(".in") or f"{stem}.in" not in project.blobs:  # the source of a lock file ages better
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
    yield "dev", _poetry(table(project.poetry, "dev-dependencies"))
    yield "dev", _poetry(table(project.toml("Pipfile"), "dev-packages"))
    yield "requirements", _poetry(table(project.toml("Pipfile"), "packages"))
    yield "optional", _poetry(table(project.poetry, "dependencies"))
    for name in table(project.pyproject, "dependency-groups"):
        yield name, _dependency_group(project, name, set())
    for name, group in table(project.poetry, "group").items():
        yield name, _poetry(table(group, "dependencies"))
    for name, lines in table(tool, "pdm", "dev-dependencies").items():
        yield name, items(lines)
    for name, env in table(tool, "hatch", "envs").items():
        yield name, [*items(table(env).get("dependencies")), *items(table(env).get("extra-dependencies"))]


def _dependency_group(project: Project, name: str, seen: set[str]) -> Iterator[str]:
    if name not in seen:
        seen.add(name)
        for entry in items(table(project.pyproject, "dependency-groups").get(name)):
            if isinstance(entry, str):
                yield entry
            else:
                yield from _dependency_group(project, str(table(entry).get("include-group")), seen)


def _poetry(dependencies: dict[str, object], *, optional: bool = True) -> Iterator[str]:
    for name, value in dependencies.items():
        about = table(value)
        if name == "python" or about.keys() & {"path", "git", "url"} or (about.get("optional") and not optional):
            continue
        constraint = poetry_range(value if isinstance(value, str) else str(about.get("version", "")))
        pythons = re.findall(r"([<>=!~]+)([^,]+)", poetry_range(str(about.get("python", ""))))
        markers = [f"python_version {sign} '{version}'" for sign, version in pythons]
        markers += [f"({about['markers']})"] if "markers" in about else []
        extras = ",".join(map(str, items(about.get("extras"))))
        yield f"{name}[{extras}]{constraint}" + (f"; {' and '.join(markers)}" if markers else "")


def _tox(project: Project) -> Iterator[tuple[str, Iterable[str]]]:
    sections = project.ini("tox.ini") or project.setup_cfg
    for env in (
        table(sections, "testenv"),
        table(project.pyproject, "tool", "tox", "env_run_base"),
        table(project.toml("tox.toml"), "env_run_base"),
    ):
        for line in _tox_lines(env.get("deps"), sections):
            yield "tox tests", _line(project, line, "", set())
        for extras in _tox_lines(env.get("extras"), sections):
            yield "tox tests", [f"{project.name}[{extras}]"]
        for name in _tox_lines(env.get("dependency_groups"), sections):
            yield "tox tests", _dependency_group(project, name, set())


def _tox_lines(value: object, sections: dict[str, dict[str, str]]) -> Iterator[str]:
    """Lines for every Python 3. Those for one factor (`django22: ...`) belong to a matrix that is not run."""
    text = "\n".join(map(str, items(value)))
    text = re.sub(r"\{\[([^]]+)\](\w+)\}", lambda found: table(sections, found[1]).get(found[2], ""), text)
    for line in items(re.sub(r"\{tox_?(inidir|root)\}(/|\{/\})", "", text)):
        condition = re.match(r"([\w!{},.-]+) ?:\s+(.*)", line)
        if not condition:
            yield line
        elif re.fullmatch(r"py3?|!\w+|tests?", condition[1]):
            yield condition[2]


def _file(project: Project, path: str, seen: set[str]) -> Iterator[str]:
    if path not in seen:
        seen.add(path)
        for line in items(project.text(path).replace("\\\n", " ")):
            yield from _line(project, line, posixpath.dirname(path), seen)


def _line(project: Project, line: str, folder: str, seen: set[str]) -> Iterator[str]:
    if included := re.match(r"(?:-r|--requirement)[\s=]*(\S+)", line):
        yield from _file(project, posixpath.normpath(posixpath.join(folder, included[1])), seen)
    elif own := re.match(r"(?:-e\s*)?\.+/?(\[.+\])", line):
        yield f"{project.name}{own[1]}"
    else:
        yield line
