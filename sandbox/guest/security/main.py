"""Tries the running app: who may reach what, and then each place where text goes in."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ..api.chains import shape_of
from ..api.checks.contract import Contract
from ..api.trials import Trials
from ..app.explore import Refused, with_app
from ..app.harness import RunningApp
from . import markers
from .authorization import Authorisation
from .confirm import Proofs
from .injection import Injections
from .resources import Things, owned
from .source import Lead, Source
from .surface import Surface

_SCANNING_SECONDS = 90


def main(request: Any) -> None:
    with_app(request, look)


def look(app: RunningApp, request: Any) -> dict[str, Any]:
    source = Source(Path(request["stage"]), request["modules"])
    seconds = request["search_seconds"]
    leads = source.leads(_SCANNING_SECONDS)
    routes = list(source.routes())
    began = time.monotonic()
    trials = Trials(app, {**vars(markers), "Contract": Contract})
    trials.require_users()
    at_first = owned(trials)
    proofs = Proofs(trials)
    surface = Surface(trials, (call for call, _ in routes), began + seconds / 2)
    _require_first_state(trials, at_first)

    things = Things(trials, surface)
    authorisation = Authorisation(proofs, surface, things)
    examined = 0
    for count, thing in enumerate(things):
        if count and time.monotonic() > began + seconds * 0.75:
            break
        authorisation.examine(thing)
        if thing.stranger is not None:
            examined += 1
    authorisation.signed_out()
    _require_first_state(trials, at_first)

    def led_to(lead: Lead) -> set[str]:
        callers = source.callers(lead.function) if lead.function else []
        return {shape_of(call.operation) for call, function in routes if function in callers}

    suspect: set[str] = set()
    for lead in leads or ():
        if lead.kind:
            suspect |= led_to(lead)
    places = [(target, at, usual) for target in surface.targets for at, usual in target.places.items()]
    places.sort(key=lambda x: (shape_of(x[0].call.operation) not in suspect, not x[0].reads, not isinstance(x[2], str)))
    trials.refresh()
    injections = Injections(proofs, surface)
    tried = 0
    refused: list[str] = []
    deadline = max(began + seconds, time.monotonic() + seconds / 2)
    while tried < len(places) and time.monotonic() < deadline and len(proofs.findings) < request["most"]:
        target = places[tried][0]
        if not target.reads and (not tried or places[tried - 1][0] is not target):
            plain = surface.answer(target)
            if plain and plain.status in (400, 403, 405, 415, 422):
                refused.append(target.call.operation)
            trials.refresh()  # what earlier probes stored would push new things off a list's first page
        injections.attempt(*places[tried])
        tried += 1
    trials.revive()
    shown = {(kind, shape_of(operation)) for kind, operation in proofs.shown}
    unshown: list[Lead] = []
    for lead in leads or ():
        if not any((lead.kind, operation) in shown for operation in led_to(lead)):
            unshown.append(lead)
    faulty = {operation for _, operation in proofs.shown}
    return {
        "findings": proofs.findings,
        "leads": [*proofs.leads, *map(str, unshown)],
        "scanned": leads is not None,
        "calls": len(surface.targets),
        "places": len(places),
        "tried": tried,
        "things": examined,
        "unusable": things.unusable,
        "refused": [operation for operation in refused if operation not in faulty],
    }


def _require_first_state(trials: Trials, at_first: set[str]) -> None:
    """Otherwise what the search has deleted would pass for something that nobody else can reach."""
    trials.refresh()
    for path in sorted(at_first - owned(trials)):
        cause = f"The search removed {path}, and starting the app again did not bring it back."
        raise Refused(cause, "Keep the app's state in {data}, or give `reset` under [app].")
