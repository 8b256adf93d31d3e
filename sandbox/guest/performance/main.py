"""Carries out one order on some workloads, each of which is a module that defines `workload(n)`."""

from __future__ import annotations

import gc
import inspect
import json
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable, Dict, Iterator

from . import meters
from .forked import CPU_SECONDS, allow, described, forked
from .profile import WORKLOAD, Boundary, Profile, bulk, is_project, traced, variables, written

Parts = Iterator[Dict[str, Any]]
WARM_UP, EXAMPLE = 2, 8
_COUNTS = {
    "queries": meters.queries_sent,
    "lines": meters.lines_run,
    "comparisons": meters.comparisons_made,
    "calls": meters.calls_made,
}
_LARGEST_COUNTED, _LARGEST_FOR_QUERIES = 2048, 64
_MOST_COUNTED = 900_000
# CPU seconds. They choose sizes that keep the test quick; no verdict rests on them.
_SLOW, _TOO_SLOW_TO_COUNT, _RUNAWAY, _DEAR_RUNG = 0.08, 0.25, 1.5, 1.5
_READINGS = 3
_LONGEST_SHOWN = 600


def main(request: dict[str, Any]) -> None:
    meters.PACKAGES = tuple(request["packages"])
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    order = {"vet": _vetted, "climb": _climbed, "explain": _explained, "results": _results, "time": _timed}
    with Path(request["folder"], "answer").open("w", buffering=1) as answer:
        for source in request["workloads"]:
            try:
                found = order[request["order"]](_loaded(source), request)
            except BaseException as error:
                found = {"error": described(error)}
            answer.write(json.dumps(found) + "\n")
    os._exit(0)  # whatever threads the project has started


def _loaded(source: str) -> Any:
    scope: dict[str, Any] = {"__name__": "__main__", "counted": meters.counted}
    exec(compile(source, WORKLOAD, "exec", dont_inherit=True), scope)
    gc.freeze()
    return scope["workload"]


def _once(workload: Any, n: int) -> Any:
    with workload(n) as run:
        return meters.plain(run())


def _vetted(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    def vet() -> Parts:
        entered: set[tuple[str, str]] = set()

        def on_call(frame: Any, _event: str, _: Any) -> None:
            if is_project(frame):
                entered.add((frame.f_code.co_filename, frame.f_code.co_name))

        with workload(EXAMPLE) as run:
            given = [meters.plain(value) for value in variables(run).values() if type(value) in (list, tuple, str)]
            with traced(on_call):
                result = run()
            yield {"entered": sorted([_place(file, request), name] for file, name in entered)}
            if getattr(result, "status_code", 200) >= 400:
                raise RuntimeError(f"The answer has status {result.status_code}.")
            view = _view(result, variables(run))
            yield {"view": view} if view else {"trivial": not (data := meters.plain(result)) or data in given}

    return forked(vet)


def _view(result: Any, made: dict[str, Any]) -> str:
    """How to get at what the call did, if its result does not show that. `{}` stands for the call."""
    if inspect.iscoroutine(result):
        result.close()
        return "asyncio.run({})"
    if hasattr(result, "__next__"):
        return "list({})"
    if result is None or (result.__class__ is list and result and all(item is None for item in result)):
        views = (_reading(value, name) for name, value in reversed(list(made.items())))
        containers = [name for name, value in made.items() if type(value) in (list, dict, set, bytearray)]
        return next(filter(None, views), ", ".join(containers) or "None")
    own = result.__class__.__module__.partition(".")[0] in meters.PACKAGES
    is_record = hasattr(result, "__dataclass_fields__") or hasattr(result, "__iter__")
    return _reading(result, "{}") if own and not is_record else ""


def _reading(value: Any, name: str) -> str:
    """What an object of the project says of itself. A fix is free to change its attributes."""
    if value.__class__.__module__.partition(".")[0] not in meters.PACKAGES:
        return f"{name}.getvalue()" if hasattr(value, "getvalue") else ""
    if hasattr(value, "__iter__"):
        return f"list({name})"
    kind: Any = value.__class__
    for attribute, member in kind.__dict__.items():
        bare = inspect.isfunction(member) and member.__code__.co_argcount == 1
        if not attribute.startswith("_") and (bare or isinstance(member, property)):
            with suppress(Exception):
                reads = [meters.plain(getattr(value, attribute)() if bare else getattr(value, attribute)) for _ in "12"]
                if reads[0] and reads[0] is not True and reads[0] == reads[1]:
                    return f"{name}.{attribute}()" if bare else f"{name}.{attribute}"
    return f"len({name})" if hasattr(value, "__len__") else ""


def _climbed(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    """The costs at each of the sizes, until a call is slow."""
    counting = _loaded(request["counting"]) if request["counting"] else None
    wanted = [name for name in _COUNTS if counting or name != "comparisons"]
    rungs: list[dict[str, Any]] = []
    for n in request["sizes"]:
        counted = wanted if n <= _LARGEST_COUNTED else []
        rung = _best_of_readings(partial(_rung, workload, counting, n), counted)
        if "seconds" not in rung:
            return {"rungs": rungs, "ran_away": rung["stopped"] and "began" in rung, "error": rung.get("error", "")}
        counts = {name: rung[name] for name in wanted if name in rung}
        rungs.append({"n": n, "seconds": rung["seconds"], "counts": counts})
        if rung["seconds"] > _SLOW or rung["cost"] > _DEAR_RUNG:
            break
        wanted = [name for name in wanted if _goes_on(name, rungs)]
    return {"rungs": rungs}


def _best_of_readings(measure: Callable[[list[str]], Parts], counted: list[str]) -> dict[str, Any]:
    """A rung, with the least of its timings. A busy machine only ever adds time, even CPU time."""
    rung = _reading_of(measure, counted)
    if "seconds" not in rung:
        return rung
    if rung["cost"] > _DEAR_RUNG:  # this ends the climb, so one reading is not enough to say so
        again = _reading_of(measure, counted)
        others = [again]
        rung["cost"] = min(rung["cost"], again["cost"])
    else:
        others = [_reading_of(measure, []) for _ in range(_READINGS - 1)]
    rung["seconds"] = min(each["seconds"] for each in [rung, *others] if "seconds" in each)
    return rung


def _reading_of(measure: Callable[[list[str]], Parts], counted: list[str]) -> dict[str, Any]:
    """`cost` is the CPU time of the whole reading, with the set-up and the counting."""
    started = sum(os.times()[2:4])
    reading = forked(partial(measure, counted))
    return {**reading, "cost": sum(os.times()[2:4]) - started}


def _goes_on(meter: str, rungs: list[dict[str, Any]]) -> bool:
    *_, before, now = (rung["counts"].get(meter, 0) for rung in [rungs[0], *rungs])
    if meter == "queries" and rungs[-1]["n"] >= _LARGEST_FOR_QUERIES:
        return False
    return now > 0 and now * min(now / max(before, 1), 4) <= _MOST_COUNTED


def _rung(workload: Any, counting: Any, n: int, wanted: list[str]) -> Parts:
    with suppress(Exception):  # not every workload makes sense at this size
        _once(workload, WARM_UP)
    gc.disable()
    clock = meters.fine_clock()
    with workload(n) as run:
        yield {"began": True}
        allow(_RUNAWAY)
        start = clock()
        run()
        seconds = clock() - start
        allow(CPU_SECONDS)
    yield {"seconds": seconds}
    for name in wanted if seconds < _TOO_SLOW_TO_COUNT else ():
        with suppress(Exception), (counting if name == "comparisons" else workload)(n) as run:
            yield {name: _COUNTS[name](run)[0]}


def _explained(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    def weigh(n: int) -> Parts:
        boundary, before = Boundary(), written()
        with traced(boundary), workload(n) as run:
            boundary.inside, boundary.handed, start = 0.0, 0, boundary.clock()
            result = run()
            share = boundary.inside / max(boundary.clock() - start, 1e-9)
            sys.settrace(None)
            data = {
                "given": bulk(*variables(run).values()),
                "result": bulk(result),
                "digits": (result.bit_length() // 64) ** 2 if isinstance(result, int) else 0,
                "written": (written() - before) // 8,
            }
        yield {"sizes": {**data, "handed": boundary.handed, "own": boundary.own_lines}, "share": share}

    def profile() -> Parts:
        seen = Profile()
        with suppress(Exception), workload(WARM_UP) as run, traced(seen):
            run()
        seen.lines.clear()
        seen.repeats.clear()
        with workload(request["profiled"]) as run, traced(seen):
            run()
        yield {
            "lines": [[_place(file, request), line, count] for (file, line), count in seen.lines.most_common(300)],
            "total": sum(seen.lines.values()),
            "repeats": {name: count for name, count in seen.repeats.items() if name not in seen.impure},
        }

    return {**forked(profile), "weights": [forked(partial(weigh, n)) for n in request["sizes"]]}


def _results(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    def results() -> Parts:
        found: dict[str, list[Any]] = {"plain": [], "unordered": [], "outline": []}
        for n in request["sizes"]:
            data = _once(workload, n)
            for name, view in (
                ("plain", data),
                ("unordered", meters.unordered(data)),
                ("outline", meters.outline(data)),
            ):
                text = json.dumps(view)
                shown = text if len(text) <= _LONGEST_SHOWN else ""
                found[name].append({"digest": meters.digest(view), "text": shown})
        yield {"views": found}

    return forked(results)


def _timed(workload: Any, request: dict[str, Any]) -> dict[str, Any]:
    def timed() -> Parts:
        allow(3 * CPU_SECONDS)
        large, small = request["sizes"]
        yield {
            "ratio": meters.time_ratio((workload, large), (meters.yardstick if request["fixed"] else workload, small))
        }

    return forked(timed)


def _place(file: str, request: dict[str, Any]) -> str:
    return os.path.relpath(file, request["stage"])
