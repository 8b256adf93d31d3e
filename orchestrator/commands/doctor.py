"""Tries each thing that a run depends on."""

import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

from ...agents.meter import Meter
from ...policies.audit.secrets import Redactor
from ...policies.budget import OutOfBudget
from ...policies.errors import DependencyFailed, RedfirstError, as_redfirst_error
from ...policies.facts import Fact
from ...sandbox.backends.protocol import Command, Imaged, Sandbox
from ...sandbox.git.command import git, text
from ...sandbox.runners.browser import VARIABLE
from ...sandbox.services import NAMES, with_services
from ...skills.schema import BudgetCaps
from .. import folders
from ..diagnostics import keep_traceback
from ..runs.environments import require_browser, sandbox_for
from ..runs.money import check_price
from ..runs.skills import catalogue
from ..settings import Settings, resolve


class Checked(Fact):
    name: str
    ok: bool
    detail: str
    remedy: str = ""


def examine(flags: Mapping[str, object]) -> list[Checked]:
    settings = resolve(flags).settings
    probes = {
        "git": _git,
        "sandbox": _sandbox,
        "state": _state,
        "skills": _skills,
        "browser": _browser,
        "services": _services,
        "model": _model,
    }
    return [_try(name, probe, settings) for name, probe in probes.items()]


def _try(name: str, probe: Callable[[Settings], str], settings: Settings) -> Checked:
    hide = Redactor(os.environ).text
    try:
        return Checked(name=name, ok=True, detail=hide(probe(settings)))
    except Exception as raised:
        error = as_redfirst_error(raised, keep_traceback)
        return Checked(name=name, ok=False, detail=hide(error.cause), remedy=error.remedy)


def _git(_: Settings) -> str:
    return text(git(Path.cwd(), "version"))


def _sandbox(settings: Settings) -> str:
    """In the folder where runs are kept, since a Docker engine may not see every folder."""
    _state(settings)
    with closing(sandbox_for(settings)) as sandbox, tempfile.TemporaryDirectory(dir=folders.runs().parent) as name:
        folder = Path(name)
        script = "echo > seen && { python3 -V || echo no Python; }"
        done = sandbox.run(Command(argv=["/bin/sh", "-c", script], cwd=folder, writable=[folder]))
        if not (folder / "seen").exists():
            cause = done.stderr.strip() or "what it writes does not arrive here"
            raise DependencyFailed(
                f"{sandbox.name} cannot run a shell in {folder}: {cause}.", "See docs/reference/sandbox.md."
            )
    if isinstance(sandbox, Imaged):
        return f"docker works: {sandbox.describe()}, which has {done.stdout.strip()}"
    return "none: the repo's code will run unconfined" if sandbox.name == "none" else f"{sandbox.name} works"


def _state(_: Settings) -> str:
    for folder in (folders.runs(), folders.cache()):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise DependencyFailed(f"Cannot write to {folder}.", "Set REDFIRST_HOME to a folder of yours.") from error
    return f"runs are kept in {folders.runs()}"


def _skills(_: Settings) -> str:
    found = catalogue()
    if found.broken:
        raise next(iter(found.broken.values()))
    return ", ".join(found.skills)


def _browser(settings: Settings) -> str:
    """Only the skills that open pages need one, so having none is no fault unless one was named."""
    try:
        with closing(sandbox_for(settings)) as sandbox:
            return f"{require_browser(sandbox)} starts in the sandbox"
    except DependencyFailed as error:
        if os.environ.get(VARIABLE):
            raise
        return f"none, so no skill can open an app's pages. {error}"


def _services(settings: Settings) -> str:
    """Only the repos that ask for a server need it, so one that fails is no fault unless your settings name it."""
    try:
        with closing(sandbox_for(settings)) as sandbox:
            return " ".join(_service(name, sandbox, settings) for name in NAMES)
    except RedfirstError as error:
        if settings.services:
            raise
        return f"none. {error.cause}"


def _service(name: str, sandbox: Sandbox, settings: Settings) -> str:
    try:
        serving = with_services(sandbox, [name], {}, lambda _: None, cache=folders.cache())
        serving.run(Command(argv=["true"], cwd=Path("/"), limits=settings.limits))
    except DependencyFailed as error:
        if name in settings.services:
            raise
        return str(error)
    return f"{name} starts in the sandbox."


def _model(settings: Settings) -> str:
    if settings.model_settings is None:
        return "none set. Reports with an example work without one; --model PROVIDER:NAME adds prose reports and fixes."
    from ...agents.llm.client import Model
    from ...agents.llm.trial import try_model

    model = Model(settings.model_settings, Meter(settings.budget(BudgetCaps(), frozenset())), lambda _: None)
    note = check_price(model, limited=settings.limits_dollars)
    try:
        seen = f"{model.name} {try_model(model)}."
    except OutOfBudget as spent:
        raise DependencyFailed(f"{model.name} was not tried.", str(spent)) from spent
    return f"{seen} {note}" if note else seen
