"""What the search is asked, and what it answers. Both sides import this.

Code in an answer is Python with two marks. `__("module:name")` is something to import. A slot, which a parametrised
test can vary, is written as \\x01 name \\x02 code \\x03. Variables are v0, v1 and so on. Code may use `await` and
`tmp_path`, and may set `sys.argv`. `_enter(x)` and `await _enter_async(x)` enter a context until the test ends.
"""

from __future__ import annotations

import re
from typing import Any, Optional, Tuple, TypedDict

ANSWER = "answer"
ENTERS = re.compile(r"(?:(v\d+) = )?(await )?_enter(?:_async)?\((.*)\)", re.S)
SETS_ARGV = '__("sys:argv")[1:] = '
SLOT = re.compile("\x01([^\x02]*)\x02([^\x03]*)\x03")
Goal = Tuple[str, int, Optional[int]]  # a statement, or a way out of a branch; every exit is -1


class Round(TypedDict):
    paths: list[str]  # the target's files
    modules: list[str]  # and their dotted names
    sources: list[str]  # all source files of the repo
    documents: list[str]  # files with examples
    callers: list[str]  # files whose calls and constants are seeds
    snippets: list[str]  # more code to take calls from
    goals: list[Goal]
    mutants: list[dict[str, Any]] | None  # with these, the search is for inputs that expose them
    seconds: float
    state: str  # from the round before; only the sandbox reads it


class Line(TypedDict, total=False):
    """A statement, or with `check` an assertion about an expression."""

    code: str
    check: str  # "==", "is", "approx", "nan", "isinstance", "prints" or "raises"
    expected: str
    message: str  # of the error
    warns: str


class _Context(TypedDict, total=False):
    """Tests that were stored by an earlier version lack these."""

    given: list[str]  # the parameters of its subject that get an argument
    after: list[str]  # what is called only to look at the result
    is_ordinary: bool  # its arguments are like those that the project gives
    aims: list[tuple[str, int]]  # the lines of the mutants that it is there for


class Test(_Context):
    lines: list[Line]
    subject: str  # the function or method that it is about
    returns: str  # the name of its result's type, unless that is None
    before: list[str]  # what is called first
    options: dict[str, str]  # the optional arguments that it gives
    variables: dict[str, str]  # a name for each
    documented: bool
    reaches: list[Goal]
    kills: list[str]


class Suspect(TypedDict):
    subject: str
    why: str
    lines: list[Line]


class Answer(TypedDict):
    tests: list[Test]
    suspects: list[Suspect]
    runs: int
    idle: float  # seconds of search since the last gain
    unloaded: dict[str, str]  # why a module does not import
    avoided: dict[str, str]  # why a function got no test, in words that follow its name
    state: str


def plain(code: str) -> str:
    return SLOT.sub(r"\2", code)


def with_code(line: Line, code: str) -> Line:
    changed = line.copy()
    changed["code"] = code
    return changed


def slot(name: str, code: str) -> str:
    return f"\x01{name}\x02{code}\x03"
