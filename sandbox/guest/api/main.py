"""The search: plain calls, limits, Schemathesis, and then a test for each distinct fault."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ..app.explore import Refused, with_app
from ..app.harness import RunningApp
from .boundaries import BoundarySearch
from .chains import Chains
from .checks.contract import Contract
from .confirm import Settling
from .fuzz import Fuzzer, loaded
from .load import opened
from .observations import Symptom, Watch
from .render import ORDER
from .sanitize import for_schemathesis, without_addresses
from .trials import Trials

# Shares of the time: the most for limits, and the least for Schemathesis and for shrinking.
_LIMITS_SHARE = 0.25
_FUZZING_SHARE = 0.5
_SHRINKING_SHARE = 0.25


def main(request: Any) -> None:
    with_app(request, look)
    os._exit(0)  # Schemathesis's threads may still be waiting


def look(app: RunningApp, request: Any) -> dict[str, Any]:
    trials = Trials(app)
    seconds = request["search_seconds"]
    document, operations = opened(trials)
    trials.require_users()
    if not operations:
        raise Refused("`avoid` keeps out every operation of the OpenAPI document.", "Narrow it, under [app].")
    contract = Contract(trials, document)
    rules = [rule for rule in request["rules"] if rule["keyword"] != "example"]
    stated: dict[tuple[str, str], dict[str, Any]] = {}
    examples: dict[str, dict[str, Any]] = {}
    for rule in request["rules"]:
        if rule in rules:
            contract.stated(rule["quote"], rule["operation"], rule["at"], **{rule["keyword"]: rule["value"]})
            stated.setdefault((rule["operation"], rule["at"]), {})[rule["keyword"]] = rule["value"]
        else:
            examples.setdefault(rule["operation"], {}).setdefault(rule["at"], rule["value"])
    mended = for_schemathesis(document, operations, examples)
    violation = _first_violation(mended, document.raw, trials)

    began = time.monotonic()
    chains = Chains(trials, document, operations, examples)
    watch = Watch(trials, contract)
    boundaries = BoundarySearch(chains, contract, watch, stated)
    in_order = sorted(operations, key=lambda x: x.method == "DELETE")
    for operation in _until(began + seconds, in_order):
        boundaries.ordinary_calls(operation)
    trials.refresh()
    limit_checks = _in_turn([boundaries.limits(operation) for operation in in_order])
    for _ in _until(time.monotonic() + seconds * _LIMITS_SHARE, limit_checks):
        pass
    trials.refresh()
    fuzzer = Fuzzer(trials, watch, operations, request["most_requests"])
    until_shrinking = began + seconds * (1 - _SHRINKING_SHARE) - time.monotonic()
    fuzzer.run(mended, max(until_shrinking, seconds * _FUZZING_SHARE))

    def contract_of(_app: Any) -> Contract:
        return Contract(trials, document)

    trials.names["Contract"] = contract_of
    settling = Settling(trials, chains, contract, rules)
    requests = trials.requests
    deadline = max(began + seconds, time.monotonic() + seconds * _SHRINKING_SHARE)
    found: list[Any] = []
    left: dict[str, list[str]] = {"unconfirmed": [], "more": []}
    waiting = _varied(watch.sightings)
    for count, symptom in enumerate(waiting):
        first = watch.sightings[symptom][0]
        if len(found) >= request["most"] or time.monotonic() > deadline + request["grace"]:
            left["more"].append(f"{first.call.operation} {first.symptom.problem}")
            continue
        share = (deadline - time.monotonic()) / min(len(waiting) - count, request["most"] - len(found))
        if finding := settling.finding(watch.sightings[symptom], max(share, 2)):
            found.append(finding)
        else:
            left["unconfirmed"].append(f"{first.call.operation} {first.symptom.problem}")
    trials.revive()
    return {
        "findings": found,
        **left,
        "operations": len(operations),
        "requests": requests,
        "phases": dict(fuzzer.phases),
        "never_succeeded": [x.label for x in operations if x.label not in watch.succeeded],
        "doubts": {what: list(labels) for what, labels in watch.doubts.items()},
        "troubles": fuzzer.troubles,
        "slip": violation,
    }


def _first_violation(mended: dict[str, Any], raw: dict[str, Any], trials: Trials) -> str:
    """The first way in which the document breaks the standard. Raises if Schemathesis can read none of it."""
    try:
        schema = loaded(mended)
    except ImportError as error:
        remedy = "Use Python 3.11 or later for the app, and do not pin an older Schemathesis."
        raise Refused(f"Schemathesis cannot be loaded: {error}.", remedy, dependency=True) from None
    try:
        loaded(without_addresses(raw)).validate()
    except Exception as error:
        place = "/".join(map(str, getattr(error, "instance_path", ())))
        said = str(getattr(error, "message", error)).partition("\n")[0]
        if len(said) >= 160:
            said = "..." + said[-100:]
        violation = f"{place or 'its top level'}: {said}"
        if not any(type(result).__name__ == "Ok" for result in schema.get_all_operations()):
            cause = f"The OpenAPI document {trials.settings['openapi']} is invalid at {violation}."
            raise Refused(cause, "Mend it; none of its operations can be read.") from None
        return violation
    return ""


def _until(deadline: float, things: Iterable[Any]) -> Iterator[Any]:
    for thing in things:
        yield thing
        if time.monotonic() > deadline:
            return


def _in_turn(sources: list[Iterator[None]]) -> Iterator[None]:
    while sources:
        for source in list(sources):
            try:
                next(source)
            except StopIteration:
                sources.remove(source)
            yield


def _varied(found: Iterable[Symptom]) -> list[Symptom]:
    """The gravest first, but one of each kind before the third of any."""
    seen: Counter[str] = Counter()
    turns: dict[Symptom, tuple[int, int]] = {}
    for symptom in found:
        turns[symptom] = (seen[symptom.kind] // 2, ORDER.index(symptom.kind))
        seen[symptom.kind] += 1
    return sorted(turns, key=turns.__getitem__)
