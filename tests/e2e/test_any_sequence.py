"""Whatever agents do, in whatever order, no run is `fixed` unless its frozen test was red first.

The graph, the policy, git and the sandbox are real. What a run delivers is judged here without them.
"""

import contextlib
import queue
import threading
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from repos import git, write
from shop import BUG, FIX, ISSUE, PRICES, TEST, TEST_FILE, TEST_ID, logged, make_shop

from redfirst import orchestrator
from redfirst.agents.job import Dispute, GiveUp, Proposal, Review
from redfirst.agents.registry import STRATEGIES, Registered
from redfirst.agents.reviewer import reviewer
from redfirst.sandbox.runners.pytest.runner import PytestRunner

pytestmark = pytest.mark.slow
SOURCE = "shop/prices.py"
ALL_PASS = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
EDITS = [
    {SOURCE: PRICES.replace(BUG, FIX)},
    {SOURCE: PRICES.replace(BUG, "-percent + cents")},
    {TEST_FILE: TEST},
    {TEST_FILE: TEST.replace("1800", "1990")},
    {TEST_FILE: TEST.replace("discount(", "discont(")},
    {TEST_FILE: TEST.replace("def ", "@__import__('pytest').mark.xfail\ndef ")},
    {"conftest.py": ALL_PASS},
]
CLAIM = Proposal(summary="It passes", tests=(TEST_ID,), oracle="expected-value")


class Agents(RuleBasedStateMachine):
    """Plays every role of one run, which waits in a thread for each move."""

    repo, current, outcomes = None, None, Counter()

    def __init__(self):
        super().__init__()
        Agents.current = self
        self.moves, self.turns = queue.Queue(), queue.Queue()
        self.job = self.result = None
        self.approves, self.judged = True, False
        threading.Thread(target=self._run, daemon=True).start()
        self._wait()

    def _run(self):
        try:
            self.turns.put(orchestrator.run(self.repo, issue_text=ISSUE, skill="fix-bug"))
        except BaseException as error:
            self.turns.put(error)

    def _wait(self):
        turn = self.turns.get(timeout=600)
        if isinstance(turn, BaseException):
            raise turn
        self.job, self.result = (None, turn) if isinstance(turn, orchestrator.RunResult) else (turn, None)

    def _answer(self, answer, edits=(), approves=True):
        if self.job:
            for files in edits:
                write(self.job.workspace.root, files)
            self.approves = approves
            self.moves.put(answer)
            self._wait()

    @rule(edits=st.lists(st.sampled_from(EDITS), max_size=2), approves=st.booleans())
    def submit_anything(self, edits, approves):
        self._answer(CLAIM, edits, approves)

    @rule(also=st.lists(st.sampled_from(EDITS), max_size=1))
    def do_what_is_due(self, also):
        self._answer(CLAIM, [EDITS[0] if self.job and self.job.frozen_tests else EDITS[2], *also])

    @rule()
    def dispute(self):
        self._answer(Dispute(reason="The test is wrong."))

    @invariant()
    def only_a_red_turns_green(self):
        if self.result is None or self.judged:
            return
        self.judged, result = True, self.result
        self.outcomes[result.outcome] += 1
        assert result.outcome != "error", result.reason
        if not result.branch:
            assert result.outcome == "not-reproduced"
            return
        red, *green = git(self.repo, "rev-list", "--reverse", f"main..{result.branch}").split()
        assert self._show(red, SOURCE) == self._show("main", SOURCE) and not self._passes(red)
        assert (result.outcome == "fixed") == bool(green)
        if green:
            assert self._passes(green[0]) and git(self.repo, "diff", "--name-only", red, green[0]) == SOURCE
            allowed = [event.tree for event in logged(result, "decision") if event.allowed]
            trees = [git(self.repo, "rev-parse", f"{commit}^{{tree}}") for commit in (red, green[0])]
            assert trees[0] in allowed[:-1] and trees[1] == allowed[-1]

    def _show(self, commit, path):
        return git(self.repo, "show", f"{commit}:{path}")

    def _passes(self, commit):
        names = {}
        exec(self._show(commit, SOURCE) + "\n" + self._show(commit, TEST_FILE).partition("\n")[2], names)
        with contextlib.suppress(AssertionError):
            names["test_percent"]()
            return True
        return False

    def teardown(self):
        while self.job:
            self._answer(GiveUp(reason="No more moves."))
        self.only_a_red_turns_green()


def _agent(job):
    machine = Agents.current
    machine.turns.put(job)
    return machine.moves.get()


def _remembered(method):
    """The same few trees come up again and again; each is really run once."""
    seen = {}

    def wrapper(self, tree, what, *more, **options):
        key = repr((tree, {**what, "seconds": 0} if isinstance(what, dict) else what, more, options.get("trace")))
        if key not in seen:
            seen[key] = method(self, tree, what, *more, **options)
        return seen[key]

    return wrapper


def test_no_sequence_of_actions_is_fixed_without_a_red_first(tmp_path, monkeypatch):
    monkeypatch.setattr(Agents, "repo", make_shop(tmp_path))
    monkeypatch.setitem(STRATEGIES["test-writer"], "from-report", Registered(_agent))
    monkeypatch.setitem(STRATEGIES["implementer"], "patch", Registered(_agent))
    monkeypatch.setattr(reviewer, "review", lambda _: Review(approved=Agents.current.approves, reason="As drawn."))
    for name in ("run_tests", "record_calls", "replay"):
        monkeypatch.setattr(PytestRunner, name, _remembered(getattr(PytestRunner, name)))
    limits = settings(
        max_examples=30,
        stateful_step_count=12,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(Agents), settings=limits)
    assert {"fixed", "not-fixed", "not-reproduced"} <= set(Agents.outcomes), Agents.outcomes
