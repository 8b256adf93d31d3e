"""Observes the values behind weak assertions, and adds exact ones beside them."""

import ast
from collections.abc import Collection, Mapping, Sequence

from ....policies.events import Noted
from ....policies.gates.results import family
from ....sandbox.guest.properties.request import Calls
from ....sandbox.runners.protocol import Conditions
from ...code.assertions import functions_in
from ...code.codebase import parse
from ...job import Job
from .answers import Line, Observed, messages_in
from .edits import Edit, File, Pin
from .weak import Probe, probes_in

_MOST_TESTS = 40
_MOST_LINES = 6  # for one test
_ROUNDS = 3
_ELSEWHERE = Conditions(hash_seed=4, random_seed=4, time_zone="<+14>-14", clock_offset=400.3 * 86_400)


class Pins:
    def __init__(self, job: Job, tree: str, tests: Collection[str]) -> None:
        """`tests` pass, and reach the target."""
        self._job, self._tree, self._tests = job, tree, list(dict.fromkeys(map(family, tests)))
        self._files: dict[str, File] = {}
        self._probes: list[tuple[str, Probe]] = []
        self._pins: list[Pin] = []
        for path in dict.fromkeys(test.partition("::")[0] for test in self._tests):
            data = job.workspace.read(tree, path) if job.codebase.is_test(path) else None
            try:
                file = self._files[path] = File(data or b"\n")
            except (SyntaxError, UnicodeError):
                continue
            functions = functions_in(job.workspace, tree, path) if data and file.module else {}
            for name, function in functions.items():
                found = probes_in(function, functions) if f"{path}::{name}" in self._tests else []
                self._probes += [(f"{path}::{name}", probe) for probe in found if file.indent(probe.statement)]

    def observe(self, paths: Sequence[str], seconds: float) -> Calls:
        """Runs the tests. Returns the calls that they make into the target."""
        if not self._tests:
            return {}
        edits: dict[str, list[Edit]] = {}
        for number, (test, probe) in sorted(enumerate(self._probes), key=lambda each: each[1][1].how != "left"):
            edits.setdefault(_path(test), []).append(self._files[_path(test)].watching(number, probe))
        tree = self._with({path: self._files[path].edited(found)[0] for path, found in edits.items()})
        weak = {test for test, _ in self._probes}
        tests = sorted(self._tests, key=lambda test: test not in weak)
        request: dict[str, object] = {"paths": list(paths), "tests": tests, "spared": [], "seconds": seconds}
        done, answer = self._job.executor.call(
            tree,
            "properties.observe",
            request,
            purpose="observe the tests' values",
            seconds=seconds + 2,
            start="pytest",
        )
        observed = [message for message in messages_in(answer) if isinstance(message, Observed)]
        if missed := {*tests} - {family(each.test) for each in observed}:
            why = done.stderr.strip()[-300:] or "Raise --budget."
            self._job.record(Noted(text=f"The values of {len(missed)} of {len(tests)} tests were not observed. {why}"))
        failed = {family(each.test) for each in observed if each.status != "passed"}
        seen: dict[int, list[list[Line]]] = {}
        calls: Calls = {}
        for each in observed:
            for number, lines in each.values:
                seen.setdefault(number, []).append(lines)
            for key, found in each.calls.items():
                calls.setdefault(key, []).extend(found)
        for number, (test, probe) in enumerate(self._probes):
            first, *others = seen.get(number, [[]])
            # What differs between two runs, or between the cases of a parametrised test, cannot be written down.
            lines = [line for line in first if all(line in other for other in others) and _tells(probe, line)]
            if test not in failed:
                self._pins += [Pin(test, probe, line) for line in lines[: 1 if probe.runs_code else _MOST_LINES]]
        return calls

    def write(self, wanted: Collection[str]) -> tuple[str, tuple[str, ...]]:
        """The tree with the assertions that also hold elsewhere, and its edited tests, which are among the `wanted`."""
        by_test: dict[str, list[Pin]] = {}
        for pin in (pin for pin in self._pins if pin.test in wanted):
            by_test.setdefault(pin.test, []).append(pin)
        pins = [pin for found in list(by_test.values())[:_MOST_TESTS] for pin in found[:_MOST_LINES]]
        for round_ in range(_ROUNDS):
            tree, origins = self._pinned(pins)
            if not pins:
                break
            tests = list(dict.fromkeys(pin.test for pin in pins))
            run = self._job.executor.run_tests(tree, tests, purpose="try the new assertions", conditions=_ELSEWHERE)
            if not (failed := [result for result in run.results if result.status != "passed"]):
                break
            for result in failed:
                test, frames = family(result.id), result.failure.frames if result.failure else ()
                blamed = {origins.get((frame.path, frame.line)) for frame in frames} - {None}
                whole = not blamed or round_ == _ROUNDS - 1
                pins = [pin for pin in pins if pin.test != test or not (whole or pin in blamed)]
        return self._pinned(pins)[0], tuple(dict.fromkeys(pin.test for pin in pins))

    def _pinned(self, pins: Sequence[Pin]) -> tuple[str, dict[tuple[str, int], Pin]]:
        paths = {_path(pin.test) for pin in pins}
        made = {path: self._files[path].pinned([pin for pin in pins if _path(pin.test) == path]) for path in paths}
        origins = {(path, line): pin for path, (_, lines) in made.items() for line, pin in lines.items()}
        return self._with({path: data for path, (data, _) in made.items()}), origins

    def _with(self, files: Mapping[str, bytes]) -> str:
        return self._job.workspace.overwrite(self._tree, files) if files else self._tree


def _path(test: str) -> str:
    return test.partition("::")[0]


def _tells(probe: Probe, line: Line) -> bool:
    """`is True` adds nothing to `assert x`, and most calls that return None are made for their effect."""
    if (code := parse(line.code)) is None:
        return False
    whole = ast.unparse(code) == ast.unparse(probe.value)
    return not (whole and line.expected in {"loose": ("True", "False"), "dropped": ("None",), "left": ()}[probe.how])
