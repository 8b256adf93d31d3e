"""Which files are packaging, and which parts of them can alter what is shipped."""

import ast
import json
import posixpath
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import Any, Literal

from .....policies.paths import PathClasses
from .....sandbox.environments import locks
from .....sandbox.environments.project import Project, items, table

Role = Literal["python", "node", "java", "dependencies"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("pyproject.toml", "setup.py", "setup.cfg", "MANIFEST.in", "hatch.toml"), "python"),
    **dict.fromkeys((*locks.NAMES, "Pipfile", "gradle.lockfile", "libs.versions.toml"), "dependencies"),
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"), "dependencies"),
    **dict.fromkeys(("pnpm-workspace.yaml", "bun.lock", "bun.lockb"), "dependencies"),
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), "java"),
    "package.json": "node",
}
_REQUIREMENTS = re.compile(r"(.*/)?([\w.-]*(requirements|constraints)[\w.-]*|requirements/[\w.-]+)\.(txt|in|pip)")
# Fields that describe a release or choose its dependencies, as each tool spells them.
_METADATA = {
    *("version", "description", "long_description", "long_description_content_type", "readme", "keywords"),
    *("author", "authors", "author_email", "maintainer", "maintainers", "maintainer_email", "classifiers"),
    *("license", "license_file", "license_files", "platforms", "requires_python", "python_requires"),
    *("url", "urls", "project_urls", "download_url", "homepage", "repository", "documentation"),
    *("dependencies", "optional_dependencies", "dev_dependencies", "group", "extras", "source"),
    *("install_requires", "extras_require", "tests_require"),
}
_BUILD_TOOLS = {"setuptools", "distutils", "poetry", "flit", "maturin", "scikit_build", "meson_python"}
# These tools do more than build, and the build reads only the parts named here.
_BUILD_PARTS = {
    "hatch": ("build", "metadata", "version"),
    "pdm": ("build", "version", "distribution"),
    "uv": ("build-backend", "package"),
}
_BUILD_SECTIONS = ("metadata", "options", "build", "bdist", "install", "egg_info", "files", "entry_points")
_NODE_ENTRIES = ("main", "module", "exports", "bin")


def role_of(path: str, files: Collection[str], project_folder: str, classes: PathClasses) -> Role | None:
    """None for any other file, and for one of these names that is a module, a package's data or a test's."""
    folder = posixpath.dirname(path) or "."
    role = _ROLES.get(posixpath.basename(path))
    if _REQUIREMENTS.fullmatch(path):
        role = "dependencies"
    if role is None or folder in (".", project_folder):
        return role
    above = PurePosixPath(path).parents[:-1]
    if any(f"{parent}/__init__.py" in files or parent.name == "resources" for parent in above):
        return None
    if classes.of(f"{folder}/file") == "tests":
        return None
    if role == "python" and f"{folder}/pyproject.toml" not in files:
        return None
    return role


def build_part(path: str, text: str) -> object:
    """Equal for two texts of a Python packaging file only if they ship the same files and entry points."""
    name = posixpath.basename(path)
    try:
        if name == "pyproject.toml":
            return _of_pyproject(tomllib.loads(text))
        if name == "setup.py":
            return _of_setup_py(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError):
        return text
    if name == "setup.cfg":
        return _of_setup_cfg(Project.sections(text))
    return text


def node_entries(text: str) -> dict[str, str]:
    """As text, since the order of the conditions in `exports` matters."""
    manifest = _json(text)
    return {key: json.dumps(manifest.get(key)) for key in _NODE_ENTRIES}


def node_version(text: str) -> str:
    return str(_json(text).get("version", ""))


def _json(text: str) -> dict[str, Any]:
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _of_pyproject(content: dict[str, Any]) -> object:
    system = table(content, "build-system")
    required = {_name(str(line)) for line in items(system.get("requires"))}
    tools: dict[str, object] = {}
    for tool, settings in table(content, "tool").items():
        if tool in _BUILD_PARTS:
            part = {key: value for key, value in table(settings).items() if key in _BUILD_PARTS[tool]}
        elif _name(tool) in _BUILD_TOOLS | required:
            part = _without_metadata(table(settings))
        else:
            continue
        if part:
            tools[tool] = part
    return {**system, "requires": required}, _without_metadata(table(content, "project")), tools


def _of_setup_cfg(sections: dict[str, dict[str, str]]) -> object:
    kept: dict[str, object] = {}
    for name, section in sections.items():
        if name in ("metadata", "options"):
            kept[name] = _without_metadata(section)
        elif name.startswith(_BUILD_SECTIONS) and name != "options.extras_require":
            kept[name] = section
    return kept


def _of_setup_py(module: ast.Module) -> object:
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("setup", "setuptools.setup"):
            node.keywords = [each for each in node.keywords if not _is_plain_metadata(each)]
    return ast.dump(module)


def _is_plain_metadata(keyword: ast.keyword) -> bool:
    runs_code = any(isinstance(node, ast.Call | ast.NamedExpr) for node in ast.walk(keyword.value))
    return keyword.arg in _METADATA and not runs_code


def _without_metadata(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key.replace("-", "_") not in _METADATA}


def _name(requirement: str) -> str:
    name = re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0]
    return re.sub(r"[.-]", "_", name).lower()
