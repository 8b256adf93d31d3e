"""Decides one mutant's result: which tests to run, in which order, and whether to believe the one that fails."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, Callable

from .baseline import Baseline
from .calls import Calls, Place, packed, unpacked
from .damage import report_damage
from .defaults import Default, default_of
from .ranking import Ranking
from .request import FAILS_ALONE, Edit, Verdict
from .suite import Run, Suite, file_of
from .swap import NeedsFreshImport, Source, swap
from .trials import FreshCollector, Plant, Ran, Step, Trials, plant_text, use_temporary_folder

_RUNS_IN_DOUBT = 5


class _CannotTell(Exception):
    pass


class Judge:
    def __init__(
        self,
        run: Run,
        suite: Suite,
        baseline: Baseline,
        calls: Calls,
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
        self._trials = Trials(run, suite, calls, limits["memory_mb"])
        case_numbers: dict[str, int] = {}
        for tests in suite.cases.values():
            for number, test in enumerate(tests):
                case_numbers[test] = number
        self._steps: dict[str, Step] = {}
        for test, record in baseline.sound.items():
            # What one mutant leaves on a server can fail a test under the next, so each such kill is checked.
            shares = record["shares"] or run.request["shares_data"]
            self._steps[test] = Step(test, record["cpu"], record["wall"], shares, case_numbers[test], record["quick"])
        self._test_files = {file_of(test) for test in suite.items}
        self._mutants = {mutant["id"]: mutant for mutant in run.request["mutants"]}
        self._ranking = Ranking(baseline)
        self._vetted: dict[str, int] = {}  # how many kills a test had when it last passed alone
        self._fresh: dict[tuple[str, bool], bool] = {}
        self._mutant = ""
        self._damaged_by = ""

    def result(self, mutant: Edit, source: Source) -> dict[str, Any] | None:
        """None once another mutant has damaged the repo's files. The host then starts again on new ones."""
        self._mutant = mutant["id"]
        self._read_news()
        result = None
        if not self._damaged_by:
            result = self._try(mutant, source)
        self._read_news()
        if self._damaged_by and self._damaged_by != self._mutant:
            return None
        return result

    def _try(self, mutant: Edit, source: Source) -> dict[str, Any]:
        path = mutant["path"]
        lines = source.lines(mutant)
        baseline = self._baseline
        default = self._default(mutant, source)
        if default:
            lines = default.body
        covering = baseline.covering(path, lines) & self._steps.keys()
        importers = baseline.importers(path, lines)
        everywhere = bool(importers - self._test_files)
        shared = bool(covering) and baseline.is_shared(path, lines)
        if default:
            shared = shared or baseline.is_shared(path, {default.first_line})
        if everywhere or shared:
            tests = list(self._steps)
        else:
            near = covering | baseline.blind | baseline.tests_in(importers)
            if default:  # another process may read the signature
                near |= baseline.covering(path, {default.first_line}) | baseline.starting
            tests = baseline.in_order(near & self._steps.keys())
        if not tests and not (default and self._steps):
            return {"status": "uncovered"}
        scope = " ".join([str(shared), str(bool(default)), *sorted(importers)])
        self._trials.ran = []
        kept = baseline.verdicts.get(mutant["id"])
        if kept and kept["calls"] is not None and kept["scope"] == scope:
            newer = [test for test in tests if baseline.sound[test]["round"] > kept["round"]]
            if kept["by"] in tests and kept["by"] not in newer:
                return {"status": "killed", "by": kept["by"], "verdict": kept, "tried": False}
            if not kept["by"]:
                tests = newer
                self._trials.ran.append(("", unpacked(kept["calls"])))
        killer = None
        if tests:
            calling = baseline.covering(path, source.function_lines(mutant))
            tests = self._ranking.order(mutant, tests, covering, calling, kept and kept["by"])
            try:
                killer = self._killer(mutant, source, default, tests, importers)
            except (SyntaxError, _CannotTell):  # the first, in this version of Python
                return {"status": "untried"}
        # Tests may have been found unsound meanwhile.
        if not (killer or importers or default or covering & self._steps.keys()):
            return {"status": "uncovered"}
        calls = self._beyond_baseline(self._trials.ran)
        if calls is not None and tests:
            calls |= _unshifted(calls, mutant)
        verdict = Verdict(round=baseline.round, by=killer, scope=scope, calls=None if calls is None else packed(calls))
        return {"status": "killed" if killer else "survived", "by": killer, "verdict": verdict, "tried": bool(tests)}

    def _default(self, mutant: Edit, source: Source) -> Default | None:
        default = default_of(source, mutant)
        if default and (mutant["path"], default.first_line) in self._baseline.inspected:  # and so may have been copied
            return None
        return default

    def _killer(
        self, mutant: Edit, source: Source, default: Default | None, tests: list[str], importers: set[str]
    ) -> str | None:
        use_temporary_folder(self._temporary)
        plant = None if importers - self._test_files else self._planter(mutant, source, default, tests)
        fresh = tests
        if plant:
            # What a test file made with the old code when it was imported matters only to its own tests.
            near = self._baseline.tests_in(importers)
            fresh = [test for test in tests if test in near]
            in_place = [self._steps[test] for test in tests if test not in near]
            killer = self._trials.killer(in_place, plant, self._vet)
            if killer or not fresh:
                return killer
        compile(source.text(mutant), source.file, "exec", dont_inherit=True)
        return self._fresh_killer(source.file, source.text(mutant), fresh)

    def _beyond_baseline(self, ran: list[Ran]) -> set[Place] | None:
        """What the tests called that they do not call in the suite with no mutant. None if that cannot be known."""
        beyond: set[Place] = set()
        for test, calls in ran:
            usual = self._baseline.calls_of(test)
            if usual is None:  # any change has such a test run again
                continue
            if calls is None:
                return None
            beyond.update(place for place in calls if place not in usual)
        return beyond

    def _read_news(self) -> None:
        """Takes in what all the workers have reported since the last call."""
        for message in self._run.answer.read_new():
            kind = message["kind"]
            if kind == "unsound":
                self._steps.pop(message["name"], None)
            elif kind == "damage":
                self._damaged_by = self._damaged_by or message["id"]
            elif kind == "fresh":
                self._fresh[tuple(message["key"])] = message["passes"]
            elif kind == "vetted" and message["test"] in self._steps:
                test = message["test"]
                self._steps[test] = Step(*message["step"])
                self._vetted[test] = message["kills"]
            elif kind == "fate" and message.get("by"):
                self._ranking.add_kill(self._mutants[message["id"]], message["by"])

    def _planter(self, mutant: Edit, source: Source, default: Default | None, tests: list[str]) -> Plant | None:
        """A function that puts the mutant into a fork. None if only a fresh import can show the mutant."""
        try:
            if mutant["path"] in self._suite.modules and not default:
                changes = source.changes(mutant)
            else:
                changes = []
                compile(source.text(mutant), source.file, "exec", dont_inherit=True)
        except NeedsFreshImport:
            return None
        note: Path | None = None
        if not self._baseline.starting.isdisjoint(tests):
            note = Path(f"{self._temporary}.mutant")

        def plant() -> Callable[[], object]:
            undo = default.put() if default else partial(swap, swap(changes))
            report_damage(self._run, mutant["id"])
            plant_text(source.file, lambda: source.text(mutant), note)
            return undo

        return plant

    def _vet(self, step: Step, in_doubt: bool) -> Step | None:
        """A test must pass alone with no mutant: before its first kill, and whenever its kills have doubled."""
        test = step.test
        if test not in self._steps:
            return None
        kills = self._ranking.kills[test]
        due = step.shares or kills > 2 * self._vetted.get(test, -1) + 1
        if not in_doubt and not due:
            return self._steps[test]
        runs = _RUNS_IN_DOUBT if in_doubt else 1
        for _ in range(runs):
            passed = self._trials.alone(self._steps[test])
            if passed is None:
                self._read_news()
                if self._damaged_by:  # which is no fault of the test's
                    return step
                self._run.answer.add(kind="unsound", name=test, why=FAILS_ALONE)
                self._steps.pop(test, None)
                return None
            timed, ran = passed
            self._steps[test] = timed
            self._vetted[test] = kills
            calls = self._beyond_baseline(ran)  # in the suite, another test may have filled a cache for it
            more = None if calls is None else packed(calls)
            self._run.answer.add(kind="vetted", test=test, kills=kills, step=timed, calls=more)
        return self._steps[test]

    def _fresh_killer(self, file: str, text: str, tests: list[str]) -> str | None:
        """Collecting the likeliest test's file is often enough, and then a few more files may be."""
        files = set(map(file_of, tests))
        first = {file_of(tests[0])}
        for some in (first, files - first):
            if not some or 2 * len(some) > len(self._test_files):
                break
            killer, settled = self._run_fresh(
                file, text, [test for test in tests if file_of(test) in some], narrow=True
            )
            if killer:
                return killer
            if settled:
                tests = [test for test in tests if file_of(test) not in some]
        killer, _ = self._run_fresh(file, text, tests, narrow=False)
        return killer

    def _run_fresh(self, file: str, text: str, tests: list[str], *, narrow: bool) -> tuple[str | None, bool]:
        """The killer after a fresh import, and whether every test could be judged that way."""
        settled = True
        while True:
            tests = [test for test in tests if test in self._steps]
            if not tests:
                return None, settled
            killer = self._ask(file, text, tests, narrow)
            if killer is None:
                return None, settled
            if killer not in self._steps or not self._vet(self._steps[killer], False):
                continue
            test_file = file_of(killer)
            # One run vouches for a whole file. But another of its tests may need what other files' tests leave.
            passes = self._passes_fresh(file, test_file, narrow) or self._passes_fresh(file, killer, narrow)
            self._read_news()
            if passes or self._damaged_by:
                return killer, True
            settled = False
            tests = [test for test in tests if file_of(test) != test_file]

    def _passes_fresh(self, file: str, name: str, narrow: bool) -> bool:
        """Whether a test, or a file of tests, passes after a fresh import with no mutant."""
        key = (name, narrow)
        if key not in self._fresh:
            tests = [test for test in self._steps if name in (test, file_of(test))]
            self._fresh[key] = bool(tests) and self._ask(file, None, tests, narrow) is None
            self._run.answer.add(kind="fresh", key=key, passes=self._fresh[key])
        return self._fresh[key]

    def _ask(self, file: str, text: str | None, tests: list[str], narrow: bool) -> str | None:
        reply = self._collector.ask(
            file=file,
            text=text,
            mutant=self._mutant,
            steps=[self._steps[test] for test in tests],
            tests=sorted(set(map(file_of, tests))) if narrow else [],
            temporary=str(self._temporary),
            **self._limits,
        )
        if reply.get("unfinished"):
            raise _CannotTell
        self._trials.ran += reply.get("ran", [("", None)])
        return reply.get("killer", tests[0])


def _unshifted(calls: set[Place], mutant: Edit) -> set[Place]:
    """Where these functions begin in the original, if they were compiled below a mutant with fewer lines."""
    lost = mutant["end_line"] - mutant["line"] - mutant["new"].count("\n")
    return {(path, line + lost) for path, line in calls if path == mutant["path"] and line > mutant["line"]}
