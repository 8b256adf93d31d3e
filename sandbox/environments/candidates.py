"""The commands by which a project's tests might be run, the likeliest first. A trial shows which of them works."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, takewhile

from ...policies.errors import BadInput
from . import command_line, declared, monorepo
from .amendment import is_plain_variable
from .command_line import SuiteCommand
from .project import Project
from .scripts import Script, scripts

SETTINGS = "DJANGO_SETTINGS_MODULE"
GIVEN = "`test_command`"
_MOST = 6
_MOST_PREPARED = 2
_MIGRATE = "alembic upgrade head"
_MAKES_A_FOLDER = re.compile(r"mkdir (?:-p )?(\w[\w/.-]*)")
_COPIES_A_FILE = re.compile(r"cp ([\w.][\w/.-]*) ([\w.][\w/.-]*)")
_RUNNER_SCRIPT = re.compile(r"((tests?|testing)/)?(run_?tests?|run_?all\w*|quicktest)\.py")
_RUNS_OTHERS = re.compile(r"tests?\.py|(?!test_)\w*test\w*\.py")  # and not one file of tests among many
_SUBSTITUTION = re.compile(r"\$\{\{.*?\}\}|\$?\{\w[^{}]*\}|\$\w+|\$\([^()]*\)")
_UNFILLED = "__unfilled__"  # stands for what only the tool itself can fill in
_SELECTING = re.compile(r"-[km]|--(ignore|deselect|doctest|splits|group|shard)")
_TAKES_A_PATH = ("-o", "-p", "--ds", "--cov", "--cov-config", "-c")
_NOT_CONSTANT = re.compile(r"[${`]")
_PYTEST_SETTINGS = re.compile(r"(?m)^\[(tool[:.])?pytest")
_PIPE_OR_COMMENT = re.compile(r"\s(?:\||2?>|#)")  # or a redirection
_DEFINES_SETTINGS = re.compile(r"(?m)^(INSTALLED_APPS|DATABASES)\b|import \*")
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
    for candidate in _with_preparation([*declared_ones, *usual], project):
        if not (only_pytest and candidate.command.program):
            distinct.setdefault(str(candidate.command), candidate)
    chosen = list(distinct.values())[:_MOST]
    return chosen if any(each.is_plain for each in chosen) else [*chosen, PLAIN]


def _with_preparation(found: list[Candidate], project: Project) -> Iterator[Candidate]:
    """The likeliest commands are also tried after the steps that make files and tables for the tests."""
    steps = list(dict.fromkeys(_preparing_steps(project)))
    is_expected = _MIGRATE in steps  # tests that need no table would pass without it, and hide the need
    if "alembic.ini" in project.blobs and not is_expected:
        steps.append(_MIGRATE)
    for index, plain in enumerate(found):
        if steps and index < _MOST_PREPARED and plain.command.folder is None:
            prepared = Candidate(replace(plain.command, before=tuple(steps)), plain.source)
            yield from (prepared, plain) if is_expected else (plain, prepared)
        else:
            yield plain


def _preparing_steps(project: Project) -> Iterator[str]:
    """Those of the project's own scripts that need no network and touch only the tree."""
    for script in chain.from_iterable(scripts(project).values()):
        if posixpath.normpath(script.folder or project.folder) != project.folder:
            continue
        for step in _steps(script):
            if made := _MAKES_A_FOLDER.fullmatch(step):
                yield f"mkdir -p {made[1]}"
            elif (copied := _COPIES_A_FILE.fullmatch(step)) and copied[1] in project.blobs:
                if posixpath.normpath(copied[2]) not in project.blobs:  # the tree under test must stay as it is
                    yield step
            elif step.endswith(_MIGRATE) and "alembic.ini" in project.blobs:
                yield _MIGRATE


def _steps(script: Script) -> list[str]:
    steps: list[str] = []
    for line in script.lines:
        steps += [step.strip() for step in re.split(r"&&|;", line)]
    return steps


def _declared(project: Project) -> Iterator[Candidate]:
    """From each tool, a command that runs at least all that the tool's commands run together."""
    for source, found in scripts(project).items():
        commands: list[SuiteCommand] = []
        for script in found:
            commands += _commands_in(script, project)
        if not commands:
            continue
        pytests = [command for command in commands if not command.program]
        if pytests:  # it runs unittest's tests too
            yield Candidate(_for_the_whole_suite(pytests[0], project), source)
        else:
            yield Candidate(_joined(commands), source)
        if pytests and all(command == pytests[0] for command in commands) and not _is_unfilled(pytests[0]):
            yield Candidate(pytests[0], source)


def _for_the_whole_suite(command: SuiteCommand, project: Project) -> SuiteCommand:
    """pytest's own settings say what the suite is. A step of CI may run a part of it, and leave the rest to another."""
    start = project.repo.at(command.folder) if command.folder else project
    kept: list[str] = []
    for words in _options(command.arguments, start):
        if not _SELECTING.match(words[0]) and _UNFILLED not in " ".join(words):
            kept += words
    return replace(command, arguments=tuple(kept))


def _options(arguments: tuple[str, ...], start: Project) -> Iterator[tuple[str, ...]]:
    """Each with its value, if it seems to have one. What is left over names tests."""
    for word, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        if not word.startswith("-"):
            continue
        path = start.at(following.partition("::")[0])
        is_path = path.folder in start.repo.blobs or bool(path.blobs) or "*" in following
        stands_alone = "=" in word or following.startswith("-") or (is_path and word not in _TAKES_A_PATH)
        yield (word,) if stands_alone else (word, following)


def _joined(commands: list[SuiteCommand]) -> SuiteCommand:
    """With the labels of all, where they differ in nothing else. Otherwise with only the words that all begin with."""
    first = commands[0]
    start = _start_of(first.program)
    programs = [each.program for each in commands if each.program[:start] == first.program[:start]]
    common: list[str] = []
    for words in zip(*programs, strict=False):
        if len(set(words)) > 1 or _UNFILLED in words[0]:
            break
        common.append(words[0])
    rests = [program[len(common) :] for program in programs]
    if not any(rests):
        return first
    labels = list(dict.fromkeys(chain.from_iterable(rests)))
    ends_in_an_option = common[-1].startswith("-") and "=" not in common[-1]
    if all(rests) and not ends_in_an_option and not any(w.startswith("-") or _UNFILLED in w for w in labels):
        return replace(first, program=(*common, *labels))
    options = [word for word in common[start:] if word == "discover" or (word.startswith("-") and "=" in word)]
    return replace(first, program=(*common[:start], *options))


def _start_of(program: tuple[str, ...]) -> int:
    """How many words name the program, with Django's `test`."""
    options = list(takewhile(lambda word: word.startswith("-"), program))
    count = len(options) + 1
    if program[count : count + 1] == ("test",):
        count += 1
    return count


def _is_unfilled(command: SuiteCommand) -> bool:
    return any(_UNFILLED in word for word in command.arguments)


def _commands_in(script: Script, project: Project) -> Iterator[SuiteCommand]:
    folder = script.folder
    variables = dict(script.variables)
    for step in _steps(script):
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
    if project.folder != "." and not f"{folder}/".startswith(f"{project.folder}/"):
        return None  # it is for another project of the repo
    start = project.repo.at(folder)
    step = _SUBSTITUTION.sub(_UNFILLED, _PIPE_OR_COMMENT.split(step)[0])
    constants = {str(name): _as_text(value) for name, value in variables.items()}
    constants = {name: value for name, value in constants.items() if value and not _NOT_CONSTANT.search(value)}
    kept = [f"{name}={shlex.quote(value)}" for name, value in constants.items() if _is_kept(name, value)]
    try:
        command = command_line.parse(" ".join([*kept, step.removeprefix("env ")]), project.repo)
    except BadInput:
        return None
    if not start.blobs or not _runs_tests(command, start):
        return None
    plain = {name: value for name, value in command.variables.items() if _is_known(name, value)}
    return replace(command, folder=None if folder == project.folder else folder, variables=plain)


def _is_known(name: str, value: str) -> bool:
    return is_plain_variable(name, value) and _UNFILLED not in value


def _is_kept(name: str, value: str) -> bool:
    return name == "PYTHONPATH" or is_plain_variable(name, value)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _runs_tests(command: SuiteCommand, start: Project) -> bool:
    if not command.program:
        return not {"--pyargs", "--version", "--collect-only", "--co"} & set(command.arguments)
    words = [word for word in command.program if not word.startswith("-W")]
    script = command_line.script_of(command)
    if script is None:
        return words[1] == "unittest" or words[1:3] == ["django", "test"] or words[1].endswith((".tests", ".test"))
    if script.endswith("manage.py"):
        return words[1:2] == ["test"] and script in start.blobs
    return bool(_RUNS_OTHERS.fullmatch(posixpath.basename(script))) and _runs_a_suite(start.text(script))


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
    return {each.name.lower() for each in chain.from_iterable(lists)}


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
        if is_for_tests and _DEFINES_SETTINGS.search(project.text(path)):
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
