"""What a person can do about each cause of failure."""

import re
from collections.abc import Sequence

from ...policies.causes import Cause
from ...policies.facts import Failure
from ...sandbox import services
from ...sandbox.environments.environment import Environment

_MODULE = re.compile(r"No module named '([\w.]+)'")
_NETWORK = re.compile(r"(?i)name resolution|name or service not known|network is unreachable|connection refused")
_PROGRAM = re.compile(r"FileNotFoundError: .*No such file or directory: '([\w.+-]+)'")


def missing_service(cause: Cause, running: Sequence[str]) -> str | None:
    name = services.suggested(_said(cause.example))
    return None if name in running else name


def is_of_the_network(cause: Cause) -> bool:
    return bool(_NETWORK.search(_said(cause.example)))


def remedy(cause: Cause, environment: Environment, running: Sequence[str]) -> str:
    """`running` are the services that the tests had."""
    failure = cause.example
    said = _said(failure)
    files = [frame.path for frame in failure.frames]
    if service := missing_service(cause, running):
        return f"These need a server. Add `{service}` to `services`; `--write` does that."
    if failure.kind == "timeout":
        return "Raise `test_seconds` or `memory_mb` in your own settings, if these tests are only slow or large."
    if (module := _MODULE.search(said)) and module[1].partition(".")[0] not in environment.modules:
        return _for_a_module(module[1], environment)
    if is_of_the_network(cause):
        return "Tests have no network in the sandbox. These count for nothing; `test_command` can leave them out."
    if any("/migrations/" in file for file in files) and any(frame.function == "migrate" for frame in failure.frames):
        return "A migration fails, so there is no test database. Mend it, or name the right `services`."
    if variable := missing_variable(failure):
        return f"Give the variable in `test_command`, as in `{variable}=... {environment.command}`."
    if failure.type == "ImproperlyConfigured" or any(file.endswith("django/conf/__init__.py") for file in files):
        return "Django's settings do not load. Mend them, or give the right ones and their variables in `test_command`."
    if (program := _PROGRAM.search(said)) and any(file.endswith("subprocess.py") for file in files):
        return f"Install `{program[1]}` on this machine, or in the image."
    if cause.tests == (".",):
        return "The command did not get as far as its tests. Mend that, or give the right one as `test_command`."
    return "If these pass for you, give your own command as `test_command`, or your own environment as `--python`."


def _for_a_module(module: str, environment: Environment) -> str:
    top = module.partition(".")[0].replace("_", "-").lower()
    if note := next((note for note in environment.notes if top in note.lower() and "not installed" in note), None):
        return f"{note} Mend that requirement, or pip's index settings."
    return f"Declare the package that has `{module}` among the test dependencies, or install it in `setup`."


def missing_variable(failure: Failure) -> str | None:
    from_environ = failure.type == "KeyError" and any(re.search(r"\bos(\.py|>)$", f.path) for f in failure.frames[-1:])
    return failure.message.strip("'") if from_environ else None


def _said(failure: Failure) -> str:
    return "\n".join([f"{failure.type}: {failure.message}", *failure.causes, failure.text])
