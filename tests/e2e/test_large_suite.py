"""In a large suite, a change to tests runs what it can affect, and still cannot harm other tests unseen."""

import pytest
from repos import commit, git
from shop import OLD_TESTS, logged, make_shop

from redfirst import orchestrator
from redfirst.agents.executor.measurements import selection

pytestmark = pytest.mark.slow
# Each can load any code, and names the edited file, as SymPy's do.
FAR = "import subprocess\nFILE = 'tests/test_prices.py'\ndef test_prices_{n}(): ...\n"
LARGE = {
    **{f"far/tests/test_far{n}.py": FAR.format(n=n) for n in range(10)},
    **{f"tests/test_beside{n}.py": f"def test_{n}(): ...\n" for n in range(20)},
    "tests/test_shared.py": "def cents():\n    return 1\ndef test_own(): ...\n",
    "tests/test_user.py": "from test_shared import cents\ndef test_cents():\n    assert cents() == 1\n",
}


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "QUICK_SECONDS", 0)  # or so quick a suite would be run whole
    return make_shop(tmp_path, LARGE)


def check(repo, files):
    git(repo, "checkout", "-B", "change", "main")
    commit(repo, files)
    return orchestrator.check(repo, base="main", head="change")


def files_run(result, but):
    runs = [event.run for event in logged(result, "test-run") if event.purpose != but]
    return {case.id.partition("::")[0] for run in runs for case in run.results}


@pytest.mark.parametrize("path", ["tests/test_prices.py", "tests/test_new.py"])
def test_an_added_test_runs_its_own_file_and_a_few_neighbours(repo, path):
    result = check(repo, {path: OLD_TESTS + "\ndef test_zero():\n    assert label(0) == '$0.00'\n"})
    assert (result.verdict, {finding.severity for finding in result.findings}) == ("pass", {"note"})
    assert files_run(result, but="neighbours") == {path}
    assert not any(file.startswith("far/") for file in files_run(result, but=None))
    assert result.usage.test_runs <= 6


def test_a_new_test_that_disturbs_a_neighbour_is_refused(repo):
    meddles = "from shop import prices\nprices.label = str\ndef test_none():\n assert prices.discount(1, 0) == 1\n"
    [finding] = [finding for finding in check(repo, {"tests/test_a.py": meddles}).findings if finding.blocks]
    assert (finding.rule, finding.subject) == ("tests-kept", "tests/test_prices.py::test_label")


def test_an_edited_module_that_another_imports_runs_that_one_too(repo):
    result = check(repo, {"tests/test_shared.py": LARGE["tests/test_shared.py"].replace("1", "2")})
    assert "tests/test_user.py::test_cents" in [finding.subject for finding in result.findings if finding.blocks]
    assert files_run(result, but="neighbours") == {"tests/test_shared.py", "tests/test_user.py"}
