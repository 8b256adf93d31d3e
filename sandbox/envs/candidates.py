"""The commands by which a project's tests might be run, the likeliest first. A trial shows which of them works."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ...policies.errors import BadInput
from . import command_line, declared, monorepo
from .amendment import is_plain_variable
from .command_line import SuiteCommand
from .project import Project
from .scripts import Script, scripts

SETTINGS = "DJANGO_SETTINGS_MODULE"
_MOST = 6
_RUNNER_SCRIPT = re.compile(r"((tests?|testing)/)?(run_?tests?|run_?all\w*|quicktest)\.py")
_UNFILLED = re.compile(r"(\s-[^\s=]+\s+(?!-))?\S*(\$\{\{.*?\}\}|\{\w[^{}]*\}|\$\w+|\$\{\w+\})\S*")  # with its option
_NOT_CONSTANT = re.compile(r"[${`]")
_PYTEST_SETTINGS = re.compile(r"(?m)^\[(tool[:.])?pytest")
_PYTEST_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


@dataclass(frozen=True)
class Candidate:
    command: SuiteCommand
    source: str  # where it was learned

    @property
    def is_plain(self) -> bool:
        return self.command == SuiteCommand()


PLAIN = Candidate(SuiteCommand(), "pytest's defaults")


def candidates(project: Project, *, only_pytest: bool = False) -> list[Candidate]:
    declared_ones = list(_declared(project))
    programs = [*_django_programs(project), *_runner_scripts(project)]
    with_settings = list(_pytest_with_settings(project))
    if _uses_pytest(project):
        usual = [PLAIN, *with_settings, *programs]
    else:
        usual = [*programs, *_django_with_settings(project), PLAIN]
    distinct: dict[str, Candidate] = {}
    for candidate in (*declared_ones, *usual):
        if not (only_pytest and candidate.command.program):
            distinct.setdefault(str(candidate.command), candidate)
    chosen = list(distinct.values())[:_MOST]
    return chosen if any(each.is_plain for each in chosen) else [*chosen, PLAIN]


def _declared(project: Project) -> Iterator[Candidate]:
    """One command from each tool."""
    for source, found in scripts(project).items():
        commands = [command for script in found for command in _commands_in(script, project)]
        if not commands:
            continue
        first = commands[0]
        if first.program or all(each.arguments == first.arguments for each in commands):
            yield Candidate(first, source)
        else:  # each runs a part of the suite, or a variant
            yield Candidate(replace(first, arguments=()), source)


def _commands_in(script: Script, project: Project) -> Iterator[SuiteCommand]:
    folder, variables = script.folder, dict(script.variables)
    for step in (step.strip() for line in script.lines for step in re.split(r"&&|;", line)):
        if moved := re.fullmatch(r"cd +([\w./-]+)", step):
            folder = posixpath.join(folder or project.folder, moved[1])
        elif exported := re.fullmatch(r"export +(\w+)=[\"']?(.*?)[\"']?", step):
            variables[exported[1]] = exported[2]
        elif command := _test_command(step, project, folder, variables):
            yield command


def _test_command(
    step: str, project: Project, folder: str | None, variables: Mapping[str, object]
) -> SuiteCommand | None:
    folder = posixpath.normpath(folder) if folder else project.folder
    if not f"{folder}/".startswith("" if project.folder == "." else f"{project.folder}/"):
        return None  # it is for another project of the repo
    start = project.repo.at(folder)
    # What only the tool can fill in is left out: a coverage file, a number of workers.
    step = _UNFILLED.sub("", re.split(r"\s(?:\||2?>|#)", step)[0])
    constants = {str(name): _as_text(value) for name, value in variables.items()}
    constants = {name: value for name, value in constants.items() if value and not _NOT_CONSTANT.search(value)}
    kept = [f"{name}={shlex.quote(value)}" for name, value in constants.items() if _is_kept(name, value)]
    try:
        command = command_line.parse(" ".join([*kept, step.removeprefix("env ")]), project.repo)
    except BadInput:
        return None
    if not start.blobs or not _runs_tests(command, start):
        return None
    plain = {name: value for name, value in command.variables.items() if is_plain_variable(name, value)}
    return replace(command, folder=None if folder == project.folder else folder, variables=plain)


def _is_kept(name: str, value: str) -> bool:
    return name == "PYTHONPATH" or is_plain_variable(name, value)


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str("" if value is None else value)


def _runs_tests(command: SuiteCommand, start: Project) -> bool:
    if not command.program:
        return not {"--pyargs", "--version", "--collect-only", "--co"} & set(command.arguments)
    words = [word for word in command.program if not word.startswith("-W")]
    script = command_line.script_of(command)
    if script is None:
        return words[1] == "unittest" or words[1:3] == ["django", "test"] or words[1].endswith((".tests", ".test"))
    if script.endswith("manage.py"):
        return words[1:2] == ["test"] and script in start.blobs
    return "test" in script and _runs_a_suite(start.text(script))


def _runs_a_suite(text: str) -> bool:
    """Anything else would run its tests out of redfirst's sight."""
    return bool(re.search(r"\b(unittest|django)\b", text)) and not re.search(r"\bpytest\b", text)


def _uses_pytest(project: Project) -> bool:
    if any(path.rpartition("/")[2] == "conftest.py" and path.count("/") <= 2 for path in project.blobs):
        return True
    if any(_PYTEST_SETTINGS.search(project.text(name)) for name in _PYTEST_FILES):
        return True
    return any(name.startswith("pytest") for name in _required(project))


def _required(project: Project) -> set[str]:
    lists = (declared.runtime(project), *declared.groups(project).values())
    return {each.name.lower() for requirements in lists for each in requirements}


def _manage_scripts(project: Project) -> list[str]:
    """The outermost first. One in an example is for that example."""
    found = [path for path in project.blobs if posixpath.basename(path) == "manage.py" and path.count("/") <= 2]
    own = [path for path in found if not monorepo.is_aside(path) or path.startswith(("test/", "tests/"))]
    return sorted((path for path in own if "django" in project.text(path)), key=lambda path: path.count("/"))


def _django_programs(project: Project) -> Iterator[Candidate]:
    for path in _manage_scripts(project)[:2]:
        folder = posixpath.dirname(path)
        if not folder or monorepo.is_aside(path):
            yield Candidate(SuiteCommand(program=(path, "test")), path)
        else:  # Django looks for tests below the folder where it is started
            yield Candidate(SuiteCommand(folder=project.in_repo(folder), program=("manage.py", "test")), path)


def _runner_scripts(project: Project) -> Iterator[Candidate]:
    for path in sorted(project.blobs, key=len):
        if _RUNNER_SCRIPT.fullmatch(path) and _runs_a_suite(project.text(path)):
            yield Candidate(SuiteCommand(program=(path,)), path)
        elif re.fullmatch(r"(\w+/)?tests?/__main__\.py", path) and _runs_a_suite(project.text(path)):
            yield Candidate(SuiteCommand(program=("-m", posixpath.dirname(path).replace("/", "."))), path)


def _settings_modules(project: Project) -> dict[str, str]:
    """Dotted names by path: those made for tests first, then the one that manage.py names."""
    found: dict[str, str] = {}
    for path in sorted(project.blobs, key=lambda path: path.count("/")):
        is_for_tests = path.endswith(".py") and "settings" in path and "test" in path and path.count("/") <= 3
        if is_for_tests and re.search(r"(?m)^(INSTALLED_APPS|DATABASES)\b|import \*", project.text(path)):
            found[path] = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    for path in _manage_scripts(project)[:1]:
        for name in re.findall(rf"{SETTINGS}\W+([\w.]+)", project.text(path))[:1]:
            found[path] = name
    return found if any("django" in name for name in _required(project)) else {}


def _pytest_with_settings(project: Project) -> Iterator[Candidate]:
    for path, module in list(_settings_modules(project).items())[:2]:
        yield Candidate(SuiteCommand(variables={SETTINGS: module}, paths=(".",)), path)
    yield from _django_with_settings(project)


def _django_with_settings(project: Project) -> Iterator[Candidate]:
    for path, module in list(_settings_modules(project).items())[:2]:
        yield Candidate(SuiteCommand(program=("-m", "django", "test", f"--settings={module}")), path)
