"""Checks a worker's sandbox, model and folder before it takes a run that it would only fail."""

import os
import re
import secrets
import socket
from collections.abc import Mapping, Sequence
from contextlib import closing
from importlib import import_module

from ...agents.llm.client import Model
from ...agents.llm.providers import PROVIDERS
from ...agents.meter import Meter
from ...policies.budget import Budget
from ...policies.errors import BadInput
from ...sandbox.files import remove
from .. import folders
from ..diagnostics import json_logger
from ..runs import environments, locks
from ..runs.money import check_price
from ..settings import resolve
from . import address
from .admission import Equipment
from .client import Team
from .leases import Terms
from .outages import wait_for_redis
from .worker import Worker, WorkerOptions

_SLACK = 1800  # seconds for what a run's budget does not stop at once, such as building its environment


def work(
    url: str,
    *,
    flags: Mapping[str, object],
    also_models: Sequence[str],
    name: str | None,
    terms: Terms,
    drain_seconds: float,
    burst: bool,
) -> None:
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,62}", name, re.ASCII):
        raise BadInput("--name takes letters, digits, dots and dashes.", "Give a name such as build-1.")
    name = f"{name or re.sub(r'[^A-Za-z0-9.-]', '', socket.gethostname())}-{secrets.token_hex(2)}"
    os.environ[address.VARIABLE] = url  # so that its password is known for a secret
    flags = {setting: value for setting, value in flags.items() if value is not None}
    settings = resolve(flags).settings
    team = Team(url)
    log = json_logger(worker=name)
    with closing(environments.sandbox_for(settings)) as sandbox:
        isolation = sandbox.name
    for model in filter(None, (settings.model, *also_models)):
        provider = model.partition(":")[0]
        if provider != (settings.model or "").partition(":")[0]:
            raise BadInput("--also-model must be of the same provider as --model.", "They share its endpoint and key.")
        if chosen := settings.model_copy(update={"model": model}).model_settings:
            usable = Model(chosen, Meter(Budget()), lambda _: None)  # raises if it has no key
            if note := check_price(usable, limited=settings.limits_dollars):
                log.warning(note)
        import_module(PROVIDERS[provider].package)  # once, and not for each run
    for warning in team.warnings() if burst else wait_for_redis(log, team.warnings):
        log.warning("Redis could lose runs", reason=warning)
    parent = folders.runs().parent / "workers"
    (place := parent / name).mkdir(mode=0o700, parents=True)
    with locks.attempt(parent / f"{name}.lock", seconds=5):
        for lock in parent.glob("*.lock"):
            if lock.stem != name and not locks.is_held(lock):  # a worker that was killed
                remove(parent / lock.stem)
                lock.unlink(missing_ok=True)
        equipment = Equipment(flags, tuple(also_models))
        longest_run = 2 * settings.max_seconds + _SLACK
        options = WorkerOptions(name, place, equipment, terms, drain_seconds, longest_run)
        log.info("started", redis=team.shown, sandbox=isolation, model=settings.model)
        Worker(team.board, options, log).serve(burst=burst)
        remove(place)
