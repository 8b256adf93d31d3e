"""Decides one mutant's fate: which tests to run, in which order, and whether to believe the one that fails."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Callable

from .baseline import Baseline
from .damage import report_damage
from .request import Edit
from .suite import Run, Suite
from .swap import Source, Unfaithful, swap
from .trials import FreshCollector, Step, Trials, plant_text, use_temporary_folder

_LIKELIEST = 8  # the others run in the suite's order, so that wider fixtures are set up once
_RUNS_IN_DOUBT = 5


class Judge:
    def __init__(
        self,
        run: Run,
        suite: Suite,
        baseline: Baseline,
        collector: FreshCollector,
        temporary: Path,
        limits: dict[str, float],
    ) -> None:
        """`limits` are a fork's `memory_mb`, and the `cpu` and `wall` seconds that collection took."""
        self._run = run
        self._suite = suite
        self._baseline = baseline
        self._collector = collector
        self._temporary = temporary
        self._limits = limits
        self._trials = Trials(run, suite, limits["memory_mb"])
        case = {test: place for tests in suite.cases.values() for place, test in enumerate(tests)}
        # What one mutant leaves on a server can fail a test under the next, so each such kill is checked.
        sharing = set(baseline.tests) if run.request["shares_data"] else baseline.sharing
        self._steps = {t: Step(t, baseline.cpu[t], baseline.wall[t], t in sharing, case[t]) for t in baseline.tests}
        self._test_files = {_file_of(test) for test in suite.items}
        self._mutants = {mutant["id"]: mutant for mutant in run.request["mutants"]}
        self._kills: dict[object, Counter[str]] = {}  # by line, by function, and under None in all
        self._vetted: dict[str, int] = {}  # how many kills a test had when it last passed alone
        self._fresh: dict[tuple[str, bool], bool] = {}  # whether a file passes after a fresh import with no mutant
        self._mutant = ""
        self._damaged_by = ""

    def fate(self, mutant: Edit, source: Source) -> dict[str, Any] | None:
        """None once another mutant has damaged the repo's files. The host then starts again on new ones."""
        self._mutant = mutant["id"]
        self._learn()
        fate = None if self._damaged_by else self._fate(mutant, source)
        self._learn()
        return fate if self._damaged_by in ("", self._mutant) else None

    def _fate(self, mutant: Edit, source: Source) -> dict[str, Any]:
        use_temporary_folder(self._temporary)
        path = mutant["path"]
        lines = source.lines(mutant)
        baseline = self._baseline
        covering = baseline.covering(path, lines) & self._steps.keys()
        importers = baseline.importers(path, lines)
        everywhere = bool(importers - self._test_files)
        if everywhere or (covering and baseline.is_shared(path, lines)):
            tests = list(self._steps)
        else:
            tests = [t for t in self._steps if t in covering or t in baseline.blind or _file_of(t) in importers]
        if not tests:
            return {"status": "uncovered"}
        tests = self._ranked(mutant, tests, covering, baseline.covering(path, source.function_lines(mutant)))
        try:
            plant = None if everywhere else self._planter(mutant, source, tests)
            # What a test file made with the old code when it was imported matters only to its own tests.
            fresh = [test for test in tests if plant is None or _file_of(test) in importers]
            in_place = [self._steps[test] for test in tests if plant and _file_of(test) not in importers]
            killer = self._trials.killer(in_place, plant, self._vet) if plant else None
            if fresh and not killer:
                compile(source.text(mutant), source.file, "exec", dont_inherit=True)
                killer = self._fresh_killer(source.file, source.text(mutant), fresh)
        except SyntaxError:  # in this version of Python
            return {"status": "untried"}
        if killer:
            return {"status": "killed", "by": killer}
        return {"status": "survived" if importers or covering & self._steps.keys() else "uncovered"}

    def _learn(self) -> None:
        for message in self._run.answer.read_new():
            if message["kind"] == "unsound":
                self._steps.pop(message["name"], None)
            elif message["kind"] == "damage":
                self._damaged_by = self._damaged_by or message["id"]
            elif message["kind"] == "fresh":
                self._fresh[tuple(message["key"])] = message["passes"]
            elif message["kind"] == "vetted" and (step := self._steps.get(message["test"])):
                self._steps[step.test] = step._replace(cpu=message["cpu"], wall=message["wall"])
                self._vetted[message["test"]] = message["kills"]
            elif message["kind"] == "fate" and "by" in message:
                for key in (*_keys(self._mutants[message["id"]]), None):
                    self._kills.setdefault(key, Counter())[message["by"]] += 1

    def _ranked(self, mutant: Edit, tests: list[str], covering: set[str], calling: set[str]) -> list[str]:
        on_line, in_function = (self._kills.setdefault(key, Counter()) for key in _keys(mutant))
        name = mutant["function"].rpartition(".")[2].strip("_").lower()

        def unlikeliness(test: str) -> tuple[object, ...]:
            worth = self._baseline.reach[test] / (self._steps[test].cpu + 0.005)
            far = test not in covering, test not in calling
            return -on_line[test], far, -in_function[test], name not in test.lower(), -worth

        likeliest = sorted(tests, key=unlikeliness)[:_LIKELIEST]
        others = sorted((test for test in tests if test not in likeliest), key=lambda test: test not in covering)
        return [*likeliest, *others]

    def _planter(self, mutant: Edit, source: Source, tests: list[str]) -> Callable[[], None] | None:
        try:
            if mutant["path"] in self._suite.modules:
                changes = source.changes(mutant)
            else:
                changes = []
                compile(source.text(mutant), source.file, "exec", dont_inherit=True)
        except Unfaithful:
            return None
        note = None if self._baseline.starting.isdisjoint(tests) else Path(f"{self._temporary}.mutant")

        def plant() -> None:
            swap(changes)
            report_damage(self._run, mutant["id"])
            plant_text(source.file, lambda: source.text(mutant), note)

        return plant

    def _vet(self, step: Step, in_doubt: bool) -> Step | None:
        """A test must pass alone with no mutant: before its first kill, and whenever its kills have doubled."""
        test = step.test
        if test not in self._steps:
            return None
        kills = self._kills.setdefault(None, Counter())[test]
        due = step.shares or kills > 2 * self._vetted.get(test, -1) + 1
        if not in_doubt and not due:
            return self._steps[test]
        for _ in range(_RUNS_IN_DOUBT if in_doubt else 1):
            if (timed := self._trials.alone(self._steps[test])) is None:
                self._learn()
                if self._damaged_by:  # which is no fault of the test's
                    return step
                self._run.answer.add(kind="unsound", name=test, why="is flaky or fails alone")
                self._steps.pop(test, None)
                return None
            self._steps[test] = timed
            self._vetted[test] = kills
            self._run.answer.add(kind="vetted", test=test, kills=kills, cpu=timed.cpu, wall=timed.wall)
        return self._steps[test]

    def _fresh_killer(self, file: str, text: str, tests: list[str]) -> str | None:
        """Collecting the likeliest test's file is often enough."""
        near = [test for test in tests if _file_of(test) == _file_of(tests[0])]
        if len(self._test_files) > 1:
            killer, settled = self._afresh(file, text, near, narrow=True)
            if killer:
                return killer
            tests = [test for test in tests if not settled or _file_of(test) != _file_of(near[0])]
        return self._afresh(file, text, tests, narrow=False)[0]

    def _afresh(self, file: str, text: str, tests: list[str], *, narrow: bool) -> tuple[str | None, bool]:
        """The killer, and whether every test could be judged so."""
        settled = True
        while tests := [test for test in tests if test in self._steps]:
            if (killer := self._ask(file, text, tests, narrow)) is None:
                break
            if killer in self._steps and self._vet(self._steps[killer], False):
                if (key := (_file_of(killer), narrow)) not in self._fresh:
                    beside = [test for test in self._steps if _file_of(test) == key[0]]
                    self._fresh[key] = self._ask(file, None, beside, narrow) is None
                    self._run.answer.add(kind="fresh", key=key, passes=self._fresh[key])
                self._learn()
                if self._fresh[key] or self._damaged_by:
                    return killer, True
                settled = False
                tests = [test for test in tests if _file_of(test) != _file_of(killer)]
        return None, settled

    def _ask(self, file: str, text: str | None, tests: list[str], narrow: bool) -> str | None:
        reply = self._collector.ask(
            file=file,
            text=text,
            mutant=self._mutant,
            steps=[self._steps[test] for test in tests],
            tests=[_file_of(tests[0])] if narrow else [],
            temporary=str(self._temporary),
            **self._limits,
        )
        return reply.get("killer", tests[0])


def _keys(mutant: Edit) -> tuple[object, object]:
    return (mutant["path"], mutant["line"]), (mutant["path"], mutant["function"])


def _file_of(test: str) -> str:
    return test.partition("::")[0]
