"""The `performance` skill on real code. benchmarks/costs.py tries all of the samples, and replays their tests."""

import subprocess
import sys

import pytest
from example_app import REPORTS, lay_out, patch_for
from fake_provider import FakeProvider
from repos import write
from shop import cli_json
from slow_code import Kit, files

from redfirst.agents.job import GiveUp
from redfirst.agents.llm.client import Model
from redfirst.agents.meter import Meter
from redfirst.agents.test_writer.performance.strategy import measure_cost
from redfirst.policies.budget import Budget
from redfirst.policies.gates.performance import excess_in

pytestmark = pytest.mark.slow
FAULTY = {"queries": "SQL queries", "recursion": "lines run", "joining": "CPU time"}
NAMES = [*FAULTY, "dedupe", "table", "editing"]


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    return Kit(tmp_path_factory.mktemp("slow"), NAMES, mended=False)


@pytest.fixture(scope="module")
def mended(tmp_path_factory):
    return Kit(tmp_path_factory.mktemp("mended"), NAMES, mended=True)


def test_the_example_apps_fault_is_found_seen_green_on_the_fast_revision_and_fixed(tmp_path):
    repo = lay_out(tmp_path / "app")
    options = ("--issue", REPORTS / "slow.md", "--against", "fast", "--patch", patch_for("performance"))
    code, result = cli_json("run", repo, *options)
    assert (code, result["skill"], result["outcome"]) == (0, "performance", "fixed")
    assert result["tests"] == ["tests/test_cost_of_duplicates.py::test_cost_of_duplicates"]
    assert any("Growth in lines run" in note and "passes on fast" in note for note in result["notes"])


def test_the_mended_app_gives_no_finding(tmp_path):
    code, result = cli_json("run", lay_out(tmp_path / "app", mended=("performance",)), "--issue", REPORTS / "slow.md")
    assert (code, result["outcome"], result["branch"]) == (1, "not-reproduced", None)
    assert " measured, and none shows a fault" in result["reason"]


@pytest.mark.parametrize("name", FAULTY)
def test_the_test_is_red_on_slow_code_and_green_on_its_twin(name, slow, mended):
    answer, written = slow.measure(name)
    assert written, answer
    assert FAULTY[name] in answer.summary
    assert mended.replay(written).status == "passed"


@pytest.mark.parametrize(
    ("name", "why"), [("table", "its result does too"), ("editing", "nothing shows that it need not")]
)
def test_a_cost_that_cannot_be_helped_is_not_claimed(name, why, slow):
    answer, _ = slow.measure(name)
    assert isinstance(answer, GiveUp)
    assert why in answer.reason


def test_a_revision_that_is_as_slow_stops_the_claim(slow):
    answer = measure_cost(slow.job("# `ways(35)` got slow", against="main~1"))
    assert "does not pass on main~1 either" in answer.reason


WORKLOAD = """Here it is:
```python
from kit.dedupe import unique

def workload(size):
    words = [f"w{i % (size - 1)}" for i in range(size)]
    return lambda: unique(words)
```"""


@pytest.fixture(scope="module")
def by_model(slow):
    """The report names no code, so only the model can say what to run. It cannot call tools, and errs at first."""
    answers = ["```python\ndef workload(n):\n    return lambda: missing(n)\n```", WORKLOAD]
    with FakeProvider(test_writer=answers, tools=False) as provider:
        model = Model(provider.settings("ollama"), Meter(Budget()), lambda event: None)
        answer = measure_cost(slow.job("# Cleaning up long word lists is slow", model=model))
        assert "NameError" in provider.asked("test-writer")[1].last
    path = answer.tests[0].partition("::")[0]
    return answer, {path: (slow.workspace.root / path).read_bytes()}


def test_a_model_writes_only_the_workload(by_model, slow, mended):
    answer, written = by_model
    assert "comparisons grows with the square" in answer.summary
    assert excess_in(slow.replay(written).failure)
    assert mended.replay(written).status == "passed"


def test_a_fix_that_does_nothing_stays_red(by_model, slow):
    result = slow.replay(by_model[1], {"kit/dedupe.py": b"def unique(items):\n    return items\n"})
    assert result.status == "failed"
    assert not excess_in(result.failure)


def test_counting_lines_leaves_coverage_working(slow, tmp_path):
    _, written = slow.measure("recursion")
    after = "from kit.dedupe import unique\n\n\ndef test_after():\n    assert unique([1, 1]) == [1]\n"
    write(tmp_path, {**files(["recursion", "dedupe"], mended=True), **written, "tests/test_later.py": after})

    def python(*words):
        environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(
            [sys.executable, "-m", *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "2 passed" in python("coverage", "run", "--source=kit", "-m", "pytest", "-W", "error").stdout
    assert python("coverage", "report", "--format=total").stdout.strip() == "100"
