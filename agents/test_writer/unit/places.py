"""Which test file takes the tests of some code: the one that its module has already, or else a new one."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from ....policies.facts import Fact
from ....policies.paths import matches
from ...code.codebase import Codebase
from ...code.index.search import NAME
from ...executor.strength import Coverage
from ...job import Job
from .render import Style

_TEST_AFFIX = re.compile(r"^tests?_?|_tests?$")


class Place(Fact):
    existing: str = ""  # a test file to join
    # The new file, for when there is none to join or it cannot take the tests.
    path: str
    title: str
    style: Style


def places_for(job: Job, owners: dict[str, str], before: Coverage) -> dict[str, Place]:
    """`owners` are top-level names of the target, each with its file."""
    places: dict[str, Place] = {}
    new_files: list[str] = []
    for source in dict.fromkeys(owners.values()):
        names = [name for name, path in owners.items() if path == source]
        symbols = [symbol for symbol in job.codebase.symbols(source) if symbol.qualname in names]
        path, about, style = place(job, [source], job.codebase.nearest_tests(symbols, limit=8), taken=new_files)
        new_files.append(path)
        files = _files_reaching(job, source, before)
        for name in names:
            existing = _own_file(job.codebase, source, name, files)
            places[name] = Place(existing=existing, path=path, title=f"Tests for {about}.", style=style)
    return places


def place(
    job: Job, paths: Sequence[str], near: Sequence[str], ending: str = "", taken: Collection[str] = ()
) -> tuple[str, str, Style]:
    """A new file, what it is about, and its style. If the module's name is taken, its packages' names go before it."""
    codebase = job.codebase
    modules = [(codebase.module_name(path) or PurePosixPath(path).stem).split(".") for path in paths]
    shared = [parts[0] for parts in zip(*modules, strict=False) if len(set(parts)) == 1] or ["project"]
    names = [" ".join([*shared[start:], ending]) for start in reversed(range(len(shared)))]
    names += [f"{names[0]} more {number or ''}" for number in range(len(taken) + 1)]
    taken_names = {PurePosixPath(path).name for path in taken}
    options = [codebase.new_test_path(name, near) for name in names]
    free = [path for path in options if PurePosixPath(path).name not in taken_names]
    unnumbered = [path for path in free if not re.search(r"_\d+(_test)?\.py$", path)]
    return (unnumbered or free)[0], ".".join(shared), codebase.test_style(near)


def _files_reaching(job: Job, source: str, before: Coverage) -> list[str]:
    """The files with a passing test, those whose tests run the most of the module first."""
    reach = Counter[str]()
    for test, spots in before.by_test.items():
        reach[test.partition("::")[0]] += sum(spot.path == source for spot in spots)
    files = [path for path, _ in reach.most_common() if path.endswith(".py") and path in job.codebase.test_files]
    return [path for path in files if path not in job.frozen_files and not matches(path, job.frozen_globs)]


def _own_file(codebase: Codebase, source: str, name: str, files: Sequence[str]) -> str:
    """One that is named after the module, the definition or the package; or else one that tests this definition."""
    parts = [_plain(part) for part in PurePosixPath(source).with_suffix("").parts if part != "__init__"]
    imports_it = [path for path in files if _imports(codebase, path, source)]
    for subject in (parts[-1:], ["".join(parts[-2:])], [_plain(name)], parts[-2:-1]):
        for path in imports_it:
            if [_about(path)] == subject:
                return path
    folder = PurePosixPath(source).parent
    for path in files:  # an app's own tests, which may reach the module only through the framework
        file = PurePosixPath(path)
        if folder.parts and file.is_relative_to(folder) and _about(path) in ("", *parts[-1:]):
            return path
    other_modules = {_plain(module.rpartition(".")[2]) for module in codebase.modules}
    for path in imports_it:
        is_about_it = not _about(path) or name in NAME.findall(codebase.text(path))
        if is_about_it and _about(path) not in other_modules:
            return path
    siblings = [path for path in codebase.modules.values() if _plain(PurePosixPath(path).stem) in parts[-1:]]
    return next((path for path in files if [_about(path)] == parts[-1:] and len(siblings) == 1), "")


def _imports(codebase: Codebase, test_file: str, source: str) -> bool:
    """The module, or a package that may pass its names on."""
    module = codebase.module_name(source) or ""
    for imported in codebase.links[test_file]["modules"]:
        package, _, name = imported.rpartition(".")
        symbol = codebase.imported(package, name)
        if symbol.path == source if symbol else f"{module}.".startswith(f"{imported}.") or package == module:
            return True
    return False


def _about(test_file: str) -> str:
    return _plain(_TEST_AFFIX.sub("", PurePosixPath(test_file).stem))


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
