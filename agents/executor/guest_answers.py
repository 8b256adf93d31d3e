"""Calls a measuring module in the sandbox, and reads its answer, which the repo's code could have disturbed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from ...policies.errors import BadInput, DependencyFailed
from ...sandbox.backends.protocol import Completed
from ...sandbox.guest.mutation.request import Places
from .project import Project
from .targets import out_of_reach

Spots = list[tuple[int] | tuple[int, int]]
_IMPORT_SECONDS = 60
_IMPORTS = """
import importlib, json, os, sys
out, sys.stdout = sys.stdout, sys.stderr
for path, name in {modules!r}.items():
    print(json.dumps([path, "Importing it hangs or ends the process."]), file=out, flush=True)
    try:
        importlib.import_module(name)
        why = ""
    except BaseException as error:
        why = "%s: %s" % (type(error).__name__, str(error)[:300])
    print(json.dumps([path, why]), file=out, flush=True)
os._exit(0)
"""


class Possible(BaseModel):
    kind: Literal["possible"]
    path: str
    spots: Spots
    excused: Spots  # by `pragma: no branch`


class Reached(BaseModel):
    kind: Literal["import", "test"]
    test: str = ""
    status: str = "passed"
    seen: dict[str, Spots] = {}
    wall: float = 0  # seconds, with its set-up
    hashing: float = 0  # seconds that cheap hashing of passwords saved
    needs_hashing: bool = False  # it passes only with the real thing


class Collected(BaseModel):
    kind: Literal["collected", "sound"]
    tests: int
    loaded: list[str]  # the measured paths that were imported


class Trouble(BaseModel):
    kind: Literal["broken", "unsound", "fault"]
    name: str = ""  # a file that does not load, or a test that cannot be believed
    why: str


class Record(BaseModel):
    """The guest's request explains this and `Verdict`."""

    round: int
    status: str
    cpu: float
    wall: float
    mb: float
    shares: bool
    starts: bool
    blind: bool
    quick: bool
    lines: Places
    calls: Places | None


class Verdict(BaseModel):
    round: int
    by: str | None
    scope: str
    calls: Places | None


class Baseline(BaseModel):
    kind: Literal["baseline"]
    kept: list[str]  # the tests whose records still hold
    measured: dict[str, Record]
    shared_lines: Places
    shared_calls: Places | None


class Vetted(BaseModel):
    kind: Literal["vetted"]
    test: str
    calls: Places | None  # that it makes only when it runs alone


class Unread(BaseModel):
    kind: Literal["unread"]
    paths: list[str]


class Tried(BaseModel):
    kind: Literal["fate"]
    id: str
    status: Literal["killed", "survived", "uncovered", "untried"]
    by: str | None = None
    verdict: Verdict | None = None
    tried: bool = True  # False if an earlier verdict still holds


class End(BaseModel):
    kind: Literal["end"]


Message = Possible | Reached | Collected | Trouble | Baseline | Vetted | Unread | Tried | End
_MESSAGE = TypeAdapter[Message](Annotated[Message, Field(discriminator="kind")])


def ask(
    project: Project,
    tree: str,
    module: str,
    paths: Sequence[str],
    tests: Sequence[str],
    more: Mapping[str, object],
    purpose: str,
    seconds: float,
    parts: int = 1,
) -> list[Message]:
    """With `parts`, so many calls are made side by side. Their messages are joined."""
    spared = [] if tests else out_of_reach(project, tree, paths)
    request = {"paths": list(paths), "tests": list(tests), "spared": spared, "seconds": seconds, **more}
    answers = project.executor.call_side_by_side(tree, module, request, parts, purpose=purpose, seconds=seconds + 2)
    return [message for done, answer in answers for message in _read(done, answer)]


def _read(done: Completed, answer: bytes) -> list[Message]:
    messages: list[Message] = []
    for line in answer.splitlines():
        with suppress(ValidationError):
            messages.append(_MESSAGE.validate_json(line))
    if "No module named 'coverage'" in done.stderr:
        raise DependencyFailed("The repo's environment has no coverage.py.", "Install `coverage` there.")
    faults = [message.why for message in messages if isinstance(message, Trouble) and message.kind == "fault"]
    if any(isinstance(message, Tried) for message in messages):  # the next call can go on from there
        return messages
    if faults or (done.exit_code and not messages and not done.timed_out):
        why = faults[0] if faults else done.stderr.strip()[-500:]
        raise DependencyFailed(f"The tests could not be run. {why}", "See that plain `pytest` runs in the repo.")
    return messages


def unimportable(project: Project, tree: str, paths: Sequence[str], messages: Sequence[Message]) -> dict[str, str]:
    """Why each of the paths that no test has loaded cannot be imported. Raises BadInput if that is all of them."""
    reports = [message for message in messages if isinstance(message, Collected)]
    loaded = {path for report in reports for path in report.loaded}
    for message in messages:
        if isinstance(message, Reached) and message.test and message.status == "passed":
            loaded.update(message.seen)
    modules = {path: project.codebase.module_name(path) for path in paths if path not in loaded}
    modules = {path: name for path, name in modules.items() if name and not name.endswith("__main__")}
    if not reports or not modules:
        return {}
    script = _IMPORTS.format(modules=modules)
    done = project.executor.run_script(tree, script, purpose="import the target", seconds=_IMPORT_SECONDS)
    said: dict[str, str] = {}
    for line in done.stdout.splitlines():
        with suppress(ValidationError):
            said.update([TypeAdapter(tuple[str, str]).validate_json(line)])
    failed = {path: why for path, why in said.items() if why and path in modules}
    if len(failed) == len(paths):
        path, why = next(iter(failed.items()))
        remedy = "Mend that, or give `test_command` what it needs to import."
        if why.startswith("ModuleNotFoundError"):
            remedy = "Mend that, or declare the package that is missing among the repo's dependencies."
        raise BadInput(f"{path} does not import. {why.rstrip('.')}.", remedy)
    return failed
