"""What the host asks of a process in the sandbox."""

from __future__ import annotations

from typing import Any, TypedDict


class Recording(TypedDict):
    """Asks for the calls that tests make into the source."""

    changed: dict[str, list[int]]  # new lines, by path: calls of their functions are recorded whoever makes them


class Watching(Recording):
    """Asks in place of that for what the tests check, and for the values that they give to the source."""

    checks: bool


class Call(TypedDict):
    test: str
    caller: list[str]  # the file, module and function of the nearest test code
    module: str
    function: str
    path: str
    line: int
    direct: bool
    changed: bool
    text: str
    key: str  # the same for equal arguments
    pickled: str  # empty if they cannot be kept
    result: str  # a digest; empty if unknown
    lax: str
    roots: list[str]  # the repo's folders on `sys.path`


class Replay(TypedDict):
    calls: list[Call]
    tested: list[str]  # keys of all recorded calls: what a test uses is no nearby input
    evaluate: dict[str, list[int]]  # lines whose constant expressions are wanted, by path
    vary: list[int] | None  # the calls to try on nearby inputs; None means those that give another result than recorded
    under_runner: bool
    seconds: float


class Sample(TypedDict):
    """Asks for a few of the suite's tests, to try an environment."""

    files: list[str]  # the only ones to collect; none means all
    near: list[str]  # files of which more tests are taken


class Request(TypedDict):
    """One pytest process."""

    stage: str
    folder: str  # writable and outside the stage
    arguments: list[str]  # more `addopts`
    program: list[str]  # the project's own test command, after `python`; none means pytest
    pytest_files: list[str]  # that belong to the whole suite, though that command does not run them
    tests: list[str]  # none means the whole suite
    sample: Sample | None
    done: list[str]  # ids that an earlier process settled
    again: list[str]  # ids that passed in a process that ended before their canary
    avoid: list[str]  # files that ended an earlier process while they were imported
    tolerate: list[str]  # beginnings of warnings that are not to be errors
    traced: list[str] | None  # the source files, in a traced run
    test_side: list[str]  # the Python files of the tests, in a traced run
    recording: Recording | None  # takes the place of tracing
    test_seconds: float
    seconds: float
    memory_mb: int
    clock_offset: float
    random_seed: int | None
    order_seed: int | None
    cheap_hashing: bool


class Prepared(TypedDict):
    """Code that is to run with the project set up as it is for its tests."""

    stage: str
    folder: str
    arguments: list[str]
    program: list[str]
    test_folder: str  # where the conftests that matter apply
    module: str  # of this package, whose `main` takes `request`; if empty, `script` is run
    request: Any
    script: str
    hide_runner: bool
    apart: str  # see `Framework`


class Compilation(TypedDict):
    copy: str
    path: str  # where the file is when it runs
    tag: str  # the part of the bytecode's file name that names Python's version, and perhaps pytest's
    output: str
    is_compiled: bool  # the copy is the output of an earlier job, made for another path


class Serving(TypedDict):
    """A fork server."""

    modules: list[str]  # of this package, to import first; a module's `warm_up` is called
    notes: str  # the file in which a fork lists the packages that it had to import itself
    writable: list[str]


class Job(TypedDict):
    """One fork."""

    module: str  # of this package, whose `main` takes the JSON in `file`; if empty, `file` is a script
    file: str
    cwd: str
    roots: list[str]


class Group(TypedDict):
    """Third-party modules that are imported together. The preload check fills in the last four fields."""

    modules: list[str]
    rewritten: list[str]  # those whose asserts pytest rewrites
    holds: list[str]  # top-level packages that this loads
    needs: list[str]  # top-level names that it asks for
    lacks: list[str]  # those of them that it does not find
    variables: list[str]  # that it reads from the environment


class Vetting(TypedDict):
    groups: list[Group]
    refused: list[str]
    writable: list[str]


MOST_TOLERATED = 12
EVENTS = "events.jsonl"
CALLS = "calls.jsonl"
WATCHER = "_redfirst_watcher"  # the builtin that rewritten checks report to
DUMP = "stacks.txt"
