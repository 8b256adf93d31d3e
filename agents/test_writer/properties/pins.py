"""Observes the values behind weak assertions, and adds exact ones beside them."""

import ast
from collections.abc import Collection, Mapping, Sequence

from ....policies.events import Noted
from ....policies.gates.results import family
from ....sandbox.guest.properties.request import Calls
from ....sandbox.runners.protocol import Conditions
from ...code.codebase import parse
from ...code.source import Source
from ...code.syntax import functions_of
from ...code.text import EditError
from ...job import Job
from .answers import Line, Observed, messages_in
from .edits import Pin, pinned, watched
from .weak import Probe, probes_in

_MOST_TESTS = 40
_MOST_LINES = 6  # for one test
_ROUNDS = 3
_ELSEWHERE = Conditions(hash_seed=4, random_seed=4, time_zone="LINT-14", clock_offset=400.3 * 86_400)


class Pins:
    def __init__(self, job: Job, tree: str, tests: Collection[str]) -> None:
        """`tests` pass, and reach the target."""
        self._job = job
        self._tree = tree
        self._tests = list(dict.fromkeys(map(family, tests)))
        self._files: dict[str, Source] = {}
        self._probes: list[tuple[str, Probe]] = []
        self._pins: list[Pin] = []
        for path in dict.fromkeys(map(_path, self._tests)):
            if job.codebase.is_test(path):
                self._find_probes(Source.read(job.workspace, tree, path))

    def _find_probes(self, source: Source) -> None:
        self._files[source.path] = source
        functions = functions_of(source.module)
        for name, function in functions.items():
            test = f"{source.path}::{name}"
            if test in self._tests:
                probes = probes_in(function, functions)
                self._probes += [(test, probe) for probe in probes if source.has_own_lines(probe.statement)]

    def observe(self, paths: Sequence[str], seconds: float) -> Calls:
        """Runs the tests. Returns the calls that they make into the target."""
        if not self._tests:
            return {}
        tree = self._watched()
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
            if test not in failed:
                lines = [line for line in _in_every_run(seen.get(number, [[]])) if _adds_a_check(probe, line)]
                most = 1 if probe.runs_code else _MOST_LINES
                self._pins += [Pin(test, probe, line) for line in lines[:most]]
        return calls

    def write(self, wanted: Collection[str]) -> tuple[str, tuple[str, ...]]:
        """The tree with the assertions that also hold elsewhere, and its edited tests, which are among the `wanted`."""
        by_test: dict[str, list[Pin]] = {}
        for pin in self._pins:
            if pin.test in wanted:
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
                test = family(result.id)
                frames = result.failure.frames if result.failure else ()
                blamed = {origins.get((frame.path, frame.line)) for frame in frames} - {None}
                whole = not blamed or round_ == _ROUNDS - 1
                pins = [pin for pin in pins if pin.test != test or not (whole or pin in blamed)]
        tree, origins = self._pinned(pins)
        written = set(origins.values())
        return tree, tuple(dict.fromkeys(pin.test for pin in pins if pin in written))

    def _watched(self) -> str:
        by_path: dict[str, dict[int, Probe]] = {}
        for number, (test, probe) in enumerate(self._probes):
            by_path.setdefault(_path(test), {})[number] = probe
        files: dict[str, bytes] = {}
        for path, probes in by_path.items():
            try:
                files[path] = watched(self._files[path], probes).to_bytes()
            except EditError as error:
                self._job.record(Noted(text=str(error)))
        return self._with(files)

    def _pinned(self, pins: Sequence[Pin]) -> tuple[str, dict[tuple[str, int], Pin]]:
        """The tree, and the pin behind each new line of each file."""
        files: dict[str, bytes] = {}
        origins: dict[tuple[str, int], Pin] = {}
        for path in {_path(pin.test) for pin in pins}:
            try:
                source, lines = pinned(self._files[path], [pin for pin in pins if _path(pin.test) == path])
            except EditError as error:
                self._job.record(Noted(text=str(error)))
                continue
            files[path] = source.to_bytes()
            origins |= {(path, line): pin for line, pin in lines.items()}
        return self._with(files), origins

    def _with(self, files: Mapping[str, bytes]) -> str:
        return self._job.workspace.overwrite(self._tree, files) if files else self._tree


def _path(test: str) -> str:
    return test.partition("::")[0]


def _in_every_run(runs: Sequence[Sequence[Line]]) -> list[Line]:
    """What differs between two runs, or between the cases of a parametrised test, cannot be written down."""
    common = list(runs[0])
    for run in runs[1:]:
        common = [line for line in common if line in run]
    return common


def _adds_a_check(probe: Probe, line: Line) -> bool:
    """`is True` adds nothing to `assert x`, and most calls that return None are made for their effect."""
    if (code := parse(line.code)) is None:
        return False
    if ast.unparse(code) != ast.unparse(probe.value):
        return True
    obvious = {"loose": ("True", "False"), "dropped": ("None",), "left": ()}
    return line.expected not in obvious[probe.how]
