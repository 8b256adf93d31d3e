"""Where a maintainer would put a new test: the files about that code, and in them the classes about the same thing."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...policies.paths import allowed, matches
from ..code.codebase import Symbol
from ..code.index.search import NAME, Search, added, query, relative, terms, whole
from ..code.source import Source
from ..code.syntax import Function, after_docstring
from ..job import Job
from .classes import UNITTEST
from .generated import Generated, bases_of, tests_in

_MOST_FILES = 3
_LEAST_SHARE = 0.6  # of the likeness of the file's closest test; a class with less is about something else
_SET_UP = ("setup", "asyncsetup")


@dataclass(frozen=True)
class Home:
    source: Source
    holder: ast.ClassDef | None  # None for the top level of the file
    after: ast.stmt | None  # the closest test there, or its class; None for the end of the file

    @property
    def is_unittest(self) -> bool:
        return self.holder is not None and _is_unittest(self.source, self.holder)

    def has_set_up(self) -> bool:
        """Whether the class gives its tests anything: rows, settings, patches or marks."""
        for holder in _ancestry(self.source, self.holder):
            if holder.decorator_list:
                return True
            for member in after_docstring(holder):
                if not isinstance(member, Function) or member.name.lower().startswith(_SET_UP):
                    return True
                if "autouse" in "".join(map(ast.unparse, member.decorator_list)):
                    return True
        return False

    def has_bases_of(self, new: Generated) -> bool:
        return self.holder is None or _outer_bases(self.source, self.holder) - {UNITTEST} == new.bases - {UNITTEST}


def files_for(job: Job, new: Generated, *, any_will_do: bool) -> list[str]:
    """The likeliest first. A file that shares none of the product's names with the test is no home for it."""
    codebase = job.codebase
    own = [name for name in set(NAME.findall(new.source.text)) if codebase.files_defining(name)]
    ranked = codebase.nearest_tests(_subjects(job, new), 4 * _MOST_FILES, f"{job.issue.title}\n{new.source.text}")
    # The plan has weighed the whole report, and a model may have corrected it.
    scores = {path: 1 / (rank + 1) for rank, path in enumerate(ranked)}
    for rank, path in enumerate(job.plan.nearest_tests):
        scores[path] = scores.get(path, 0) + 0.6 / (rank + 1)
    users = {path for name in own for path in codebase.tests.holders(whole(name))}
    paths = [path for path in sorted(scores, key=lambda path: -scores[path]) if path in users]
    if any_will_do:
        paths += [*scores, *codebase.test_files]
    return [path for path in dict.fromkeys(paths) if _may_hold(job, new, path)][:_MOST_FILES]


def _subjects(job: Job, new: Generated) -> list[Symbol]:
    """The located code, or else what the test imports."""
    codebase = job.codebase
    found: list[Symbol] = []
    for place in job.plan.locations:
        if place.path in codebase.files:
            found += [symbol for symbol in codebase.symbols(place.path) if symbol.qualname == place.symbol]
    for dotted in () if found else new.source.imports.values():
        module, _, name = dotted.rpartition(".")
        if symbol := codebase.imported(module, name):
            found.append(symbol)
    return found


def _may_hold(job: Job, new: Generated, path: str) -> bool:
    is_relative = any(isinstance(node, ast.ImportFrom) and node.level for node in new.imports)
    if is_relative and PurePosixPath(path).parent != PurePosixPath(new.source.path).parent:
        return False
    if job.patch and path.encode() in job.patch:
        return False  # the user's patch might no longer apply
    is_frozen = path in job.frozen_files or matches(path, job.frozen_globs)
    return job.codebase.is_test(path) and allowed(path, "tests", job.phase.may_edit) and not is_frozen


def homes_in(job: Job, new: Generated, source: Source) -> Iterator[Home]:
    """The classes that could take the test, the closest first, and last the top level of the file."""
    owners = {test: node for node in source.module.body for test in tests_in(node)}
    if not owners:
        return
    likeness = likeness_to(job, _without_imports(new), source)
    closest = sorted(owners, key=lambda test: (-likeness.get(test, 0), -test.lineno))
    seen: set[ast.stmt] = set()
    for test in closest:
        owner = owners[test]
        if not isinstance(owner, ast.ClassDef) or (likeness and likeness.get(test, 0) < _LEAST_SHARE):
            break
        if owner not in seen and _takes(source, owner, new):
            yield Home(source, owner, test)
        seen.add(owner)
    yield Home(source, None, owners[closest[0]])


def likeness_to(job: Job, text: str, source: Source) -> dict[Function, float]:
    """How like the report's title and this text each test of a file is, as a share of the closest one's likeness."""
    documents: dict[Function, dict[str, int]] = {}
    for owner in source.module.body:
        for test in tests_in(owner):
            documents[test] = terms(f"{getattr(owner, 'name', '')}\n{source.of(test)}")
    wanted = added(query(job.issue.title), query(text))
    weighted = {term: weight * job.codebase.tests.rarity(term) for term, weight in wanted.items()}
    return relative(Search(documents).scores(weighted))


def _without_imports(new: Generated) -> str:
    return "\n".join(new.source.of(node) for node in (*new.helpers, *new.holders))


def _takes(source: Source, holder: ast.ClassDef, new: Generated) -> bool:
    test = new.test
    classes = [node for node in source.module.body if isinstance(node, ast.ClassDef)]
    if test is None or any(holder.name in map(ast.unparse, other.bases) for other in classes):
        return False  # its subclasses would each run the test again
    if isinstance(new.holders[0], ast.ClassDef):
        return _is_unittest(source, holder) == bool(new.bases)
    if any(isinstance(node, ast.Name) and node.id == "self" for node in ast.walk(test)):
        return False
    needs_pytest = bool(test.args.args or test.decorator_list) or isinstance(test, ast.AsyncFunctionDef)
    return not (needs_pytest and _is_unittest(source, holder))


def _ancestry(source: Source, holder: ast.ClassDef | None) -> list[ast.ClassDef]:
    """The class, and those of the same file that it inherits from."""
    found = [holder] if holder else []
    for node in reversed(source.module.body):
        if isinstance(node, ast.ClassDef) and any(node.name in map(ast.unparse, child.bases) for child in found):
            found.append(node)
    return found


def _outer_bases(source: Source, holder: ast.ClassDef) -> set[str]:
    ancestry = _ancestry(source, holder)
    return {base for node in ancestry for base in bases_of(source, node)} - {node.name for node in ancestry}


def _is_unittest(source: Source, holder: ast.ClassDef) -> bool:
    bases = _outer_bases(source, holder)
    return any(base.endswith("TestCase") for base in bases) or (bool(bases) and "self.assert" in source.of(holder))
