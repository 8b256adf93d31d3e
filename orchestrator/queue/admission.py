"""Sets a queued run up on this worker: admits it, or rebuilds the folder that another worker left."""

import json
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ValidationError

from ...policies.approvals import Actor
from ...policies.errors import BadInput, DependencyFailed
from ...policies.paths import PathClasses
from ...policies.text import explain
from ...sandbox.environments.interpreters import is_version
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ..runs.inputs import TrackedIssue
from ..runs.intake import admit
from ..runs.order import Order
from ..runs.store import RunFolder
from ..runs.waivers import Allowance
from ..settings import Settings, resolve
from .model import LIMITS, VERSION, Job
from .submit import job_settings

# What the order says of the work. Every other setting is that of the worker that has the run now.
_OF_THE_RUN = (
    *("model", "temperature", "seed", "project", "all_tests", "setup", "runner", "test_command", "junit_xml"),
    *("paths", "frozen", "app", "services"),
)
_CEILINGS = (*LIMITS, "history_seconds", "test_seconds", "suite_seconds", "memory_mb", "processes")


@dataclass(frozen=True)
class Equipment:
    flags: Mapping[str, object]
    also_models: tuple[str, ...] = ()

    def require_model(self, own: Settings, model: str | None) -> None:
        if model not in (None, own.model, *self.also_models):
            cause = f"The run needs the model {model}, which this worker does not offer."
            raise DependencyFailed(cause, "Start the workers with it as --model or --also-model.")


def read_job(raw: bytes | None) -> Job:
    try:
        return Job.model_validate_json(raw or b"")
    except ValidationError as error:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            if (version := json.loads(raw or b"")["version"]) > VERSION:  # an upgraded worker may get the next try
                cause = f"The job is in format {version}; this worker reads {VERSION}."
                raise DependencyFailed(cause, "Upgrade the workers, and resume the run.") from None
        raise BadInput(f"The job is malformed: {explain(error)}.", "Cancel it, and submit it again.") from error


def admit_job(job: Job, equipment: Equipment, repository: Repository, folder: RunFolder) -> Order:
    origin = job.origin
    asked = job_settings(job.settings)
    own = resolve(equipment.flags, partial(repository.read, origin.base))
    equipment.require_model(own.settings, asked.get("model"))
    notes = [f"Submitted under the name {job.submitter}.", *job.notes]
    for name, value in list(asked.items()):
        if (name in LIMITS and value > getattr(own.settings, name)) or (name == "python" and name in own.explicit):
            notes.append(f"The job asks for `{name}` = {asked.pop(name)}, but the worker's stands.")
    try:
        patch = None if job.patch is None else b64decode(job.patch, validate=True)
    except ValueError as error:
        raise BadInput("The job's patch is malformed.", "Cancel it, and submit it again.") from error
    with admit(
        repository.path,
        issue=job.issue and TrackedIssue(**job.issue.model_dump(), url=job.issue_url, notes=()),
        skill=job.skill,
        target=job.target,
        fix=job.fix,
        patch=patch,
        strategies=job.strategies,
        allow=Allowance(job.allow, job.reason, job.submitter, job.known),
        pr=job.pr,
        flags={**equipment.flags, **asked},
        listener=None,
        command="run",
        against=origin.against and repository.resolve("refs/against"),
        at=folder.path,
    ) as (_, order):
        submitter = Actor(by=job.submitter, known=job.known)
        return order.model_copy(update={"repo": origin.repo, "started_by": submitter, "notes": (*notes, *order.notes)})


def rebuild_workspace(repository: Repository, folder: RunFolder) -> Order:
    order = folder.load("order", Order)
    Workspace.create(repository, order.base, folder.work, PathClasses(order.settings.paths))
    return order


def fit(order: Order, equipment: Equipment) -> tuple[Order, Settings, tuple[str, ...]]:
    """The order to store, the settings to run with, and what changed. Nothing from Redis can loosen a worker."""
    own = resolve(equipment.flags).settings
    stored = order.settings
    equipment.require_model(own, stored.model)
    kept: dict[str, Any] = {name: getattr(stored, name) for name in _OF_THE_RUN}
    kept |= {name: min(getattr(stored, name), getattr(own, name)) for name in _CEILINGS}
    if stored.python and is_version(stored.python) and (own.python is None or is_version(own.python)):
        kept["python"] = stored.python
    settings = own.model_copy(update=kept)
    public = settings.model_copy(update={"base_url": None})
    now = public.model_dump()
    before = stored.model_dump()
    changed = tuple(f"{name}={value}" for name, value in now.items() if name != "base_url" and value != before[name])
    return order.model_copy(update={"settings": public}), settings, changed
