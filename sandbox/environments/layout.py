"""Where in the tree the importable code is."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from .project import Project, items, table

_NOT_THE_PRODUCT = {
    *("test", "tests", "testing", "doc", "docs", "example", "examples", "benchmark", "benchmarks", "scripts", "tools"),
    *("setup", "conftest", "noxfile", "tasks", "fabfile", "manage", "versioneer", "build", "ez_setup", "runtests"),
}


@dataclass(frozen=True)
class Layout:
    roots: tuple[str, ...]
    modules: tuple[str, ...]  # the top-level names

    def in_repo(self, project: Project) -> "Layout":
        """This module's functions give roots relative to the project's folder."""
        return Layout(tuple(map(project.in_repo, self.roots)), self.modules)


def guessed(project: Project) -> Layout:
    """From the configuration and the usual folder names."""
    roots = (*_configured(project), *_beside_manage_py(project), "src", "lib", "python", "source")
    candidates = [str(PurePosixPath(root)) for root in roots]
    for root in candidates:
        if f"{root}/__init__.py" not in project.blobs and (modules := _modules(project.blobs, root)):
            beside = [name for name in _modules(project.blobs, ".") if f"{name}/__init__.py" in project.blobs]
            if beside and root != ".":
                return Layout((root, "."), (*modules, *beside))
            return Layout((root,), modules)
    return Layout((".",), _modules(project.blobs, "."))


def of_wheel(project: Project, members: Sequence[str]) -> Layout | None:
    """From where the files of the project's wheel lie in the tree."""
    sources = {member for member in members if member.endswith(".py")}
    votes: Counter[tuple[str, str]] = Counter()
    for path in project.blobs:
        parts = path.split("/")
        for depth in range(len(parts)):
            if "/".join(parts[depth:]) in sources and parts[0] != "build":
                votes[parts[depth].removesuffix(".py"), "/".join(parts[:depth]) or "."] += 1
    homes: dict[str, str] = {}
    for module, root in sorted(votes, key=lambda pair: (-votes[pair], len(pair[1]))):
        homes.setdefault(module, root)
    modules = [name for name in homes if _is_product(name)] or [name for name in homes if name.isidentifier()]
    if not modules:
        return None
    roots = dict.fromkeys(homes[name] for name in modules)
    return Layout(tuple(roots), tuple(modules))


def _configured(project: Project) -> list[str]:
    tool = table(project.pyproject, "tool")
    pairs = (line.partition("=") for line in items(table(project.setup_cfg, "options").get("package_dir")))
    roots = [
        table(tool, "setuptools", "package-dir").get(""),
        table(project.setup_py, "package_dir").get(""),
        *items(table(tool, "setuptools", "packages", "find").get("where")),
        *(folder.strip() for package, _, folder in pairs if not package.strip()),
        *(table(package).get("from") for package in items(project.poetry.get("packages"))),
        *items(table(tool, "pytest", "ini_options").get("pythonpath")),
    ]
    return [root for root in roots if isinstance(root, str) and root not in _NOT_THE_PRODUCT]


def _beside_manage_py(project: Project) -> list[str]:
    """An application's packages lie beside Django's script. A library may have one too, for a demonstration."""
    if project.makes_a_wheel or "manage.py" in project.blobs:
        return []
    folders = [path.partition("/")[0] for path in project.blobs if path.partition("/")[2] == "manage.py"]
    return [folder for folder in folders if folder not in _NOT_THE_PRODUCT]


def _modules(paths: Collection[str], root: str) -> tuple[str, ...]:
    """Packages if there are any, else single modules, else folders without `__init__.py`."""
    prefix = "" if root == "." else f"{root}/"
    inside = [path.removeprefix(prefix).split("/") for path in paths if path.startswith(prefix) and path[-3:] == ".py"]
    for names in (
        {parts[0] for parts in inside if parts[1:] == ["__init__.py"]},
        {parts[0].removesuffix(".py") for parts in inside if len(parts) == 1},
        {parts[0] for parts in inside if len(parts) > 1},
    ):
        if found := sorted(filter(_is_product, names)):
            return tuple(found)
    return ()


def _is_product(name: str) -> bool:
    is_test = name.startswith("test_") or name.endswith(("_test", "_tests"))
    return name.isidentifier() and name not in _NOT_THE_PRODUCT and not is_test and not name.startswith("__")
