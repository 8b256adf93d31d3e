"""Reads a test command. redfirst starts pytest or the project's program itself, in order to watch it."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...policies.errors import BadInput
from . import monorepo
from .project import Project

_PYTEST = re.compile(r"(.*/)?(pytest|py\.test)(-3)?")
_PYTHON = re.compile(r"(.*/)?python[\d.]*")
_DJANGO_ADMIN = re.compile(r"(.*/)?django-admin(\.py)?")
_LAUNCHERS = re.compile(r"(.*/)?(uv|poetry|pdm|hatch|pipenv|rye|coverage)")
_RUNS_BY_NAME = re.compile(r"(.*/)?(uvx|xvfb-run)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SHELL_OPERATOR = re.compile(r"[;&|<>]+")
_SHELL_EXPANSION = re.compile(r"\$[({A-Za-z]|`")
_NAMES_ITS_VALUE = ("--with", "--rcfile", "--source", "--include", "--omit")
_REMEDY = (
    "Give the command that starts the tests, such as `pytest -m unit tests`, `python manage.py test` or "
    "`python -m unittest discover`, and put what must be installed or generated in `setup`. "
    'For any other command that writes JUnit XML, set `runner = "junit"`.'
)


@dataclass(frozen=True, kw_only=True)
class SuiteCommand:
    folder: str | None = None
    before: tuple[str, ...] = ()  # shell commands that come first in each run, such as a database's migrations
    variables: Mapping[str, str] = field(default_factory=dict[str, str])
    paths: tuple[str, ...] = ()  # for sys.path, from the folder where the command starts
    arguments: tuple[str, ...] = ()  # of pytest
    program: tuple[str, ...] = ()  # what follows `python`, if it is not pytest

    def __str__(self) -> str:
        """As `test_command` would give it."""
        as_module = not self.program and self.paths[:1] == (".",)
        paths = self.paths[1:] if as_module else self.paths
        variables = dict(self.variables)
        if paths:
            variables["PYTHONPATH"] = ":".join(paths)
        words = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
        if self.program:
            words.append(shlex.join(["python", *self.program]))
        elif as_module:
            words.append(shlex.join(["python", "-m", "pytest", *self.arguments]))
        else:
            words.append(shlex.join(["pytest", *self.arguments]))
        start = [f"cd {shlex.quote(self.folder)}"] if self.folder else []
        return " && ".join([*start, *self.before, " ".join(words)])


def parse(command: str, repo: Project) -> SuiteCommand:
    """`[cd FOLDER &&] [STEP && ...] [NAME=VALUE ...] [LAUNCHER] PROGRAM ARGUMENTS`"""
    words = _words(command)
    folder = None
    if words[:1] == ["cd"] and words[2:3] == ["&&"]:
        folder = monorepo.folder_of(repo, words[1], "`test_command`").folder
        words = words[3:]
    before: list[str] = []
    while "&&" in words and words[0] not in ("cd", "export", "&&"):
        end = words.index("&&")
        before.append(_step(words[:end], command))
        words = words[end + 1 :]
    _require_no_shell(words, command)
    if words[:1] == ["env"]:
        words = words[1:]
    variables: dict[str, str] = {}
    while words and (assigned := _ASSIGNMENT.fullmatch(words[0])):
        variables[assigned[1]] = assigned[2]
        words = words[1:]
    paths = tuple(filter(None, variables.pop("PYTHONPATH", "").split(":")))
    added = variables.pop("PYTEST_ADDOPTS", "").split()
    warnings, program = _program(words)
    if not program:
        raise BadInput(f"`test_command` runs neither pytest nor a Python program: {command!r}.", _REMEDY)
    if program[0] == "pytest" or program[:2] == ["-m", "pytest"]:
        if program[0] == "-m":
            paths = tuple(dict.fromkeys([".", *paths]))  # as `python -m` does
            program = program[1:]
        arguments = (*added, *program[1:])
        return SuiteCommand(folder=folder, before=tuple(before), variables=variables, paths=paths, arguments=arguments)
    if program[0] == "-m" or posixpath.dirname(program[0]) in ("", "."):
        paths = tuple(path for path in paths if path != ".")  # Python puts it there by itself
    return SuiteCommand(
        folder=folder, before=tuple(before), variables=variables, paths=paths, program=(*warnings, *program)
    )


def script_of(command: SuiteCommand) -> str | None:
    """The file that the command runs, from the folder where it starts."""
    first = next((word for word in command.program if not word.startswith("-W")), "-m")
    return None if first == "-m" else posixpath.normpath(first)


def _require_no_shell(words: list[str], command: str) -> None:
    if "\0" in command or any(_SHELL_OPERATOR.fullmatch(word) or _SHELL_EXPANSION.search(word) for word in words):
        raise BadInput(f"`test_command` needs a shell: {command!r}.", _REMEDY)


def _step(words: list[str], command: str) -> str:
    """The environment's programs are on the path already, and its tool is not there to launch them."""
    _require_no_shell(words, command)
    is_launched = _LAUNCHERS.fullmatch(words[0]) and words[1:2] == ["run"]
    return shlex.join(words[2:] if is_launched else words)


def _words(command: str) -> list[str]:
    reader = shlex.shlex(command, posix=True, punctuation_chars=";&|<>")
    reader.whitespace_split = True
    reader.commenters = ""
    try:
        return list(reader)
    except ValueError as error:
        raise BadInput(f"`test_command` cannot be read: {error}.", _REMEDY) from error


def _program(words: list[str]) -> tuple[list[str], list[str]]:
    """Python's warning options, and `pytest`, a script or `-m MODULE` with its arguments."""
    if not words:
        return [], []
    first, rest = words[0], words[1:]
    if _PYTEST.fullmatch(first):
        return [], ["pytest", *rest]
    if _DJANGO_ADMIN.fullmatch(first):
        return [], ["-m", "django", *rest]
    if first.endswith(".py"):
        return [], words
    if _PYTHON.fullmatch(first):
        return _after_python(rest)
    if first == "-m" and rest:
        is_tool = _LAUNCHERS.fullmatch(rest[0])
        return _program(rest) if is_tool else ([], words)
    if _RUNS_BY_NAME.fullmatch(first):
        return _after_launcher(rest)
    if _LAUNCHERS.fullmatch(first) and "run" in rest:
        return _after_launcher(rest[rest.index("run") + 1 :])
    return [], []


def _after_launcher(words: list[str]) -> tuple[list[str], list[str]]:
    """The program is the first word that is neither one of the launcher's options nor the value of one."""
    previous = ""
    for index, word in enumerate(words):
        may_be_a_value = previous.startswith("-") and "=" not in previous
        if previous not in _NAMES_ITS_VALUE:
            warnings, program = _program(words[index:])
            if program:
                return warnings, program
        if not (word.startswith("-") or may_be_a_value):
            break
        previous = word
    return [], []


def _after_python(words: list[str]) -> tuple[list[str], list[str]]:
    warnings: list[str] = []
    while words and words[0].startswith("-") and words[0] not in ("-m", "-c", "-"):
        option, words = words[0], words[1:]
        if option in ("-W", "-X") and words:
            option, words = option + words[0], words[1:]
        if option.startswith("-W"):
            warnings.append(option)
        elif option[1] != "X" and option.endswith("m"):  # as in `-Im`
            words = ["-m", *words]
    return warnings, _program(words)[1]
