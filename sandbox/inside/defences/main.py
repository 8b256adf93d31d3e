"""Tries the running app: who may reach what, and then each place where text goes in."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ..api.chains import shape_of
from ..api.checks.contract import Contract
from ..api.trials import Trials
from ..app.exploring import with_app
from ..app.harness import RunningApp
from . import markers
from .authorising import Authorisation
from .injecting import Injections
from .proving import Proofs
from .source import Lead, Source
from .surface import Surface
from .things import Things

_SCANNING_SECONDS = 90


def main(request: Any) -> None:
    with_app(request, look)


def look(app: RunningApp, request: Any) -> dict[str, Any]:
    source, seconds = Source(Path(request["stage"]), request["modules"]), request["search_seconds"]
    leads, routes = source.leads(_SCANNING_SECONDS), list(source.routes())
    began, trials = time.monotonic(), Trials(app, {**vars(markers), "Contract": Contract})
    trials.require_users()
    proofs, surface = Proofs(trials), Surface(trials, (call for call, _ in routes), began + seconds / 2)

    things = Things(trials, surface)
    authorisation, examined = Authorisation(proofs, surface, things), 0
    for thing in things:
        if examined and time.monotonic() > began + seconds * 0.75:
            break
        authorisation.examine(thing)
        examined += 1
    authorisation.signed_out()

    def led_to(lead: Lead) -> set[str]:
        callers = source.callers(lead.function) if lead.function else []
        return {shape_of(call.operation) for call, function in routes if function in callers}

    suspect = {operation for lead in leads or () if lead.kind for operation in led_to(lead)}
    places = [(target, at, usual) for target in surface.targets for at, usual in target.places.items()]
    places.sort(key=lambda x: (shape_of(x[0].call.operation) not in suspect, not x[0].reads, not isinstance(x[2], str)))
    trials.refresh()
    injections, tried = Injections(proofs, surface), 0
    deadline = max(began + seconds, time.monotonic() + seconds / 2)
    while tried < len(places) and time.monotonic() < deadline and len(proofs.findings) < request["most"]:
        target = places[tried][0]
        if not target.reads and (not tried or places[tried - 1][0] is not target):
            trials.refresh()  # what earlier probes stored would push new things off a list's first page
        injections.attempt(*places[tried])
        tried += 1
    trials.revive()
    shown = {(kind, shape_of(operation)) for kind, operation in proofs.shown}
    unshown = [x for x in leads or () if not any((x.kind, operation) in shown for operation in led_to(x))]
    return {
        "findings": proofs.findings,
        "leads": [*proofs.leads, *map(str, unshown)],
        "scanned": leads is not None,
        "calls": len(surface.targets),
        "places": len(places),
        "tried": tried,
        "things": examined,
        "unusable": things.unusable,
    }
