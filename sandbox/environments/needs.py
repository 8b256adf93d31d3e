"""Which of the declared requirements the tests need, and the few that may be added undeclared."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ...policies.paths import PathClasses
from .project import Project

# The last release of pkg_resources that does not warn when imported, which many suites turn into an error.
OLD_SETUPTOOLS = "setuptools>=66.1,<67.5"
_OTHER_WORK = re.compile(r"doc|lint|typ(e|ing)|mypy|style|bench|perf|release|integration|e2e|min|py2|pypy|fuzz")
_TEST_GROUP = re.compile(r"(?<![a-z])(py|unit)?test")
_DEVELOPMENT_GROUP = re.compile(r"dev|default|\bci\b")
_BASE_GROUP = re.compile(r"requirements(/(base|common|main))?")
_TOOLS = re.compile(
    r"(.*(sphinx|mkdocs|flake8|pylint|mypy).*|types-.*|.*-stubs|tox(-.*)?|nox(-.*)?|pre-commit.*|jupyter.*|ruff|black"
    r"|isort|pyright|ty|pyrefly|pytype|pyflakes|pycodestyle|pydocstyle|pep8.*|autopep8|autoflake|yapf|bandit|safety"
    r"|codespell|pyupgrade|furo|myst-parser|doc8|pdoc[3s]?|portray|twine|build|wheel|pip|pip-tools|pip-audit|uv|poetry|hatch|flit"
    r"|bump.*version|towncrier|check-manifest|codecov|(python-)?coveralls|ipython|ipdb|pdbpp|invoke|asv|prek|argparse"
    r"|pytest-(black|ruff|isort|flakes|pep8|(py)?codestyle|(py)?docstyle|checkdocs|enabler|perf|runner|sugar|watch|watcher"
    r"|randomly|random-order|pretty|clarity|icdiff|testmon|github-actions-annotate-failures))"
)
_PYTEST_FAMILY = re.compile(r"pytest(-.*)?|pluggy|py|iniconfig|coverage|hypothesis")
# A name seen in an import proves nothing about who owns it on the index, so only these are ever installed unasked.
_WELL_KNOWN = {
    **{name: name for name in ("mock", "hypothesis", "freezegun", "responses", "parameterized", "pretend", "pyfakefs")},
    **{name: name for name in ("testfixtures", "testtools", "ddt", "flaky", "faker", "pytz", "six", "time_machine")},
    **{name: name for name in ("requests_mock", "pytest_mock", "pytest_asyncio", "typing_extensions")},
    "nose": "pynose",
    "pkg_resources": OLD_SETUPTOOLS,
}
_PLUGIN_SIGNS = {
    "pytest-cov": r"addopts[^[]*\[?[^]]*--cov\b",
    "pytest-mock": r"def \w+\([^)]*\bmocker\b",
    "pytest-asyncio": r"mark\.asyncio\b|asyncio_mode",
    "pytest-benchmark": r"def test\w*\([^)]*\bbenchmark\b",
    "pytest-timeout": r"mark\.timeout\b",
}
_DISTRIBUTIONS = {"pil": "pillow", "bs4": "beautifulsoup4", "attr": "attrs", "sklearn": "scikit-learn"}
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from (\w+)[\w.]* import|import (\w+))")
_UNCONDITIONAL_IMPORT = re.compile(r"(?m)^(?:from (\w+)[\w.]* import|import (\w+))")
_IMPORT_OR_SKIP = re.compile(r"importorskip\(\W(\w+)")
_ATTEMPTED = re.compile(r"(?m)^([ \t]*)try:.*\n(?:\1[ \t]+(?:from|import) .*\n)+")
# These still collect under pytest 8, and fail only when they run.
_GONE_IN_PYTEST_8 = re.compile(r"\n\s{1,8}def (setup|teardown)\(self\)|pytest\.warns\(None\)")
_CONFIGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")


@dataclass(frozen=True)
class Usage:
    test_imports: tuple[str, ...]  # outside the repo
    always_imported: frozenset[str]  # packages that some test file imports at its top, with no condition
    optional: frozenset[str]  # packages that tests try to import, and are skipped without
    unasked: tuple[str, ...]
    needs_pytest_7: bool


def usage(project: Project, classes: PathClasses) -> Usage:
    sources = {path: project.text(path) for path in project.blobs if path.endswith(".py") and path != "setup.py"}
    tests = [text for path, text in sources.items() if classes.of(path) in ("tests", "test-config")]
    local = {part.removesuffix(".py") for path in sources for part in path.split("/")}
    # What a test can do without is often a large package, or one that takes minutes to compile.
    imports = _imports(_ATTEMPTED.sub("", text) for text in tests) - local
    code = (text for path, text in sources.items() if "pkg_resources" in text and classes.of(path) == "source")
    unasked = {_WELL_KNOWN[name] for name in imports if name in _WELL_KNOWN}
    if "pkg_resources" in _imports(code):
        unasked.add(_WELL_KNOWN["pkg_resources"])
    everything = "\n".join([*tests, *map(project.text, _CONFIGS)])
    unasked |= {plugin for plugin, sign in _PLUGIN_SIGNS.items() if re.search(sign, everything)}
    always = _imports(tests, _UNCONDITIONAL_IMPORT)
    asked_for = {name for text in tests for name in _IMPORT_OR_SKIP.findall(text)}
    return Usage(
        test_imports=tuple(sorted(imports)),
        always_imported=frozenset(_distributions(always - local)),
        optional=frozenset(_distributions((_imports(tests) | asked_for) - imports - local)),
        unasked=tuple(sorted(unasked)),
        needs_pytest_7=any(map(_GONE_IN_PYTEST_8.search, tests)),
    )


def _distributions(modules: Iterable[str]) -> set[str]:
    """The names that the packages of these modules may have."""
    names = {_DISTRIBUTIONS.get(module.lower(), canonicalize_name(module)) for module in modules}
    return names | {f"{prefix}{name}" for name in names for prefix in ("py", "python-")}


def _imports(texts: Iterable[str], pattern: re.Pattern[str] = _IMPORT) -> set[str]:
    modules: set[str] = set()
    for text in texts:
        for after_from, after_import in pattern.findall(text):
            modules.add(after_from or after_import)
    return modules


def for_tests(name: str, groups: Mapping[str, Sequence[Requirement]], used: Usage, *, packaged: bool) -> list[str]:
    """Groups named for tests, else for development; then whatever else is declared and the tests import."""
    usable = [group for group in groups if groups[group] and not _OTHER_WORK.search(group.lower())]
    chosen = [group for group in usable if _TEST_GROUP.search(group.lower())]
    if not chosen:
        chosen = [group for group in usable if _DEVELOPMENT_GROUP.search(group.lower())]
    if not packaged or not chosen:
        chosen += [group for group in usable if _BASE_GROUP.fullmatch(group)]
    wanted = [each for each in _expanded(name, chosen, groups, set()) if not _TOOLS.fullmatch(_name(each))]
    imported = _distributions(used.test_imports)
    others = [each for each in chain.from_iterable(groups.values()) if _name(each) in imported]
    taken = {canonicalize_name(name), *map(_name, wanted)}
    for each in (*others, *map(Requirement, used.unasked)):
        if _name(each) not in taken:
            wanted.append(each)
            if not each.marker:
                taken.add(_name(each))
    return list(dict.fromkeys(map(str, wanted)))


def for_services(name: str, groups: Mapping[str, Sequence[Requirement]], services: Sequence[str]) -> list[str]:
    """The groups that are named for one of the services, which hold its clients."""
    chosen: list[str] = []
    for group in groups:
        if any(service in group.lower() for service in services):
            chosen.append(group)
    return [str(each) for each in _expanded(name, chosen, groups, set())]


def optional(groups: Mapping[str, Sequence[Requirement]], used: Usage) -> list[str]:
    """Declared packages that tests can do without, each as it is first declared."""
    found: dict[str, str] = {}
    for each in chain.from_iterable(groups.values()):
        if _name(each) in used.optional and not _TOOLS.fullmatch(_name(each)):
            found.setdefault(_name(each), str(each))
    return list(found.values())


def _expanded(
    name: str, chosen: Iterable[str], groups: Mapping[str, Sequence[Requirement]], seen: set[str]
) -> Iterator[Requirement]:
    """A project that requires itself means its extras, never its release on the index."""
    for group in chosen:
        if group not in seen:
            seen.add(group)
            for each in groups.get(group, ()):
                if _name(each) == canonicalize_name(name):
                    yield from _expanded(name, [f"[{extra}]" for extra in sorted(each.extras)], groups, seen)
                else:
                    yield each


def workable(lines: Sequence[str]) -> tuple[list[str], list[str]]:
    """The requirements, and notes. A pytest too old to be watched becomes 7, and its plugins then lose their pins."""
    too_old = [line for line in lines if name_of(line) == "pytest" and _is_before_7(Requirement(line))]
    if not too_old:
        return list(lines), []
    freed = [line for line in lines if follows_pytest(line) and name_of(line) != "pytest" and unpinned(line) != line]
    note = f"{too_old[0]} becomes pytest 7, the oldest that redfirst can watch."
    if freed:
        note += f" These pins go with it: {', '.join(freed)}."
    kept: list[str] = []
    for line in lines:
        if line not in too_old:
            kept.append(unpinned(line) if line in freed else line)
    return [*kept, "pytest<8"], [note]


def _is_before_7(requirement: Requirement) -> bool:
    """A pin for another Python, as old projects have for Python 2, does not count."""
    if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
        return False
    for clause in requirement.specifier:
        major = re.match(r"\d+", clause.version)
        if major and clause.operator in ("==", "~=", "<", "<=") and int(major[0]) < 7:
            return True
        if clause.operator == "<" and re.fullmatch(r"7(\.0)*", clause.version):
            return True
    return False


def holds_back(line: str) -> bool:
    """Whether the requirement can rule out the newest release."""
    return unpinned(line) != line and any(clause.operator[0] != ">" for clause in Requirement(line).specifier)


def follows_pytest(line: str) -> bool:
    return bool(_PYTEST_FAMILY.fullmatch(name_of(line)))


def name_of(line: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", line)[0])


def unpinned(line: str) -> str:
    requirement = Requirement(line)
    if requirement != Requirement(OLD_SETUPTOOLS):
        requirement.specifier = SpecifierSet()
    return str(requirement)


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)
