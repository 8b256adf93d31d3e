"""Reading `test_command` as a command line of pytest. redfirst starts pytest itself, in order to watch it."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...policies.errors import BadInput
from . import monorepo
from .project import Project

_PYTEST = re.compile(r"(.*/)?(pytest|py\.test)(-3)?")
_LAUNCHERS = re.compile(r"(.*/)?(python[\d.]*|uvx?|poetry|pdm|hatch|pipenv|rye|coverage)")
_REMEDY = (
    "Give pytest's own command line, such as `pytest -m unit tests`, and put the steps before it in `setup`. "
    'For any other command that writes JUnit XML, set `runner = "junit"`.'
)


@dataclass(frozen=True, kw_only=True)
class Pytest:
    folder: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict[str, str])
    arguments: tuple[str, ...] = ()


def parse(command: str, repo: Project) -> Pytest:
    """`[cd FOLDER &&] [NAME=VALUE ...] [LAUNCHER] pytest ARGUMENTS`"""
    reader = shlex.shlex(command, posix=True, punctuation_chars=";&|<>")
    reader.whitespace_split, reader.commenters = True, ""
    try:
        words = list(reader)
    except ValueError as error:
        raise BadInput(f"`test_command` cannot be read: {error}.", _REMEDY) from error
    folder = None
    if words[:1] == ["cd"] and words[2:3] == ["&&"]:
        folder, words = monorepo.folder_of(repo, words[1], "`test_command`").folder, words[3:]
    if "\0" in command or any(re.fullmatch(r"[;&|<>]+", word) or re.search(r"\$[({A-Za-z]|`", word) for word in words):
        raise BadInput(f"`test_command` needs a shell: {command!r}.", _REMEDY)
    words = words[words[:1] == ["env"] :]
    variables: dict[str, str] = {}
    while words and (assigned := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL)):
        variables[assigned[1]], words = assigned[2], words[1:]
    # In `uv run --with pytest pytest`, the first is an option's value.
    starts = [at for at, word in enumerate(words) if _PYTEST.fullmatch(word) and words[at - 1 : at] != ["--with"]]
    if not starts or (starts[0] and not _LAUNCHERS.fullmatch(words[0])):
        raise BadInput(f"`test_command` does not run pytest: {command!r}.", _REMEDY)
    arguments = (*variables.pop("PYTEST_ADDOPTS", "").split(), *words[starts[0] + 1 :])
    if paths := variables.pop("PYTHONPATH", ""):
        arguments = ("-o", f"pythonpath={shlex.join(paths.split(':'))}", *arguments)
    return Pytest(folder=folder, variables=variables, arguments=arguments)
