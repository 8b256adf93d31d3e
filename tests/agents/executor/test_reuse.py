"""A check may reuse the base's results and start its long runs early. Neither may change its verdict."""

import json
from pathlib import Path

import pytest
from repos import commit, git, make_repo

from redfirst.orchestrator import folders
from redfirst.orchestrator.commands.check import check
from redfirst.orchestrator.runs import runners
from redfirst.policies.facts import SuiteRun
from redfirst.sandbox.runners import stored

pytestmark = pytest.mark.slow
SOURCE = "def double(n):\n    return n * 3\n\n\ndef half(n):\n    return n // 2\n"
FIXED = SOURCE.replace("n * 3", "n * 2")
BROKEN = FIXED.replace("n // 2", "n // 3")
OLD_TESTS = """import pytest

import lib


def test_half():
    assert lib.half(8) == 4


@pytest.mark.skip
def test_later(): ...
"""
NEW_TEST = "import lib\n\n\ndef test_double():\n    assert lib.double(2) == 4\n    assert lib.double(5) == 10\n"
HALF = "tests/test_old.py::test_half"
REUSED = "baseline (reused from an earlier check)"


@pytest.fixture
def results(tmp_path, monkeypatch):
    """Every suite counts as slow, and has a store of its own."""
    folder = tmp_path / "results"
    monkeypatch.setattr(stored, "WORTHWHILE_SECONDS", 0)
    monkeypatch.setattr(runners, "cores", lambda: 2)
    monkeypatch.setattr(runners, "StoredRuns", lambda _, conditions: stored.StoredRuns(folder, conditions))
    return folder


@pytest.fixture
def repo(tmp_path, results):
    return make_repo(tmp_path / "repo", {"lib.py": SOURCE, "tests/test_old.py": OLD_TESTS})


def checked(repo, files, **flags):
    """The result for one commit on the first, and the purposes of its runs."""
    first = git(repo, "rev-list", "--max-parents=0", "HEAD")
    git(repo, "checkout", "--quiet", "--detach", first)
    commit(repo, files)
    result = check(repo, base=first, head="HEAD", flags=flags)
    records = map(json.loads, Path(result.audit).read_text().splitlines())
    return result, [record["data"]["purpose"] for record in records if record["kind"] == "test-run"]


def fix(source=FIXED, test=NEW_TEST):
    return {"lib.py": source, "tests/test_new.py": test}


def make_stale(results, change):
    """As if the base had ended otherwise on the day that it was stored."""
    (file,) = results.iterdir()
    entry = json.loads(file.read_text())
    entry["run"]["results"] = change(entry["run"]["results"])
    file.write_text(json.dumps(entry))


def regressions(result):
    return [finding.subject for finding in result.findings if finding.rule == "no-regressions" and finding.blocks]


def test_a_second_change_reuses_the_base_and_the_log_says_so(repo):
    first, purposes = checked(repo, fix())
    assert (first.verdict, purposes.count("baseline")) == ("pass", 1)
    second, purposes = checked(repo, fix(test=f"{NEW_TEST}# another tree\n"))
    assert (second.verdict, second.reason) == ("pass", first.reason)
    assert purposes[:2] == [REUSED, "still skipped"]
    assert "baseline" not in purposes
    assert not (folders.runs() / second.run_id / "work").exists()
    _, purposes = checked(repo, fix(), test_seconds=19)
    assert REUSED not in purposes


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda results: results, id="true"),
        pytest.param(lambda results: [{**each, "status": "skipped"} for each in results], id="nothing passed"),
        pytest.param(lambda results: [{**results[0], "id": f"{HALF}[yesterday]"}], id="another id"),
        pytest.param(
            lambda results: [{**results[0], "status": "skipped"}, {**results[1], "status": "passed"}], id="skipped"
        ),
    ],
)
def test_no_stored_run_hides_a_regression(repo, results, change):
    checked(repo, fix())
    make_stale(results, change)
    result, purposes = checked(repo, fix(BROKEN))
    assert regressions(result) == [HALF]
    assert "baseline" in purposes


def test_a_stored_pass_of_a_test_that_fails_today_blames_nobody(tmp_path, results):
    failing = "import lib\n\n\ndef test_double():\n    assert lib.double(2) == 4\n"
    repo = make_repo(
        tmp_path / "repo", {"lib.py": SOURCE, "tests/test_old.py": OLD_TESTS, "tests/test_red.py": failing}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored, "is_clean", lambda run: True)
        honest, _ = checked(repo, {"lib.py": FIXED})
    make_stale(results, lambda found: [*found[:2], {"id": found[2]["id"], "status": "passed"}])
    result, purposes = checked(repo, {"lib.py": FIXED})
    assert REUSED in purposes
    assert (result.verdict, result.tests) == (honest.verdict, ("tests/test_red.py::test_double",))
    assert not list(results.iterdir())


def test_a_new_test_that_patches_the_source_hides_no_regression(repo):
    result, _ = checked(repo, fix(BROKEN, f"{NEW_TEST}\n\nlib.half = lambda n: n // 2\n"))
    assert regressions(result) == [HALF]


def test_files_that_are_most_of_the_suite_run_within_it_and_their_new_tests_alone(tmp_path, results):
    many = f"{OLD_TESTS}\n\n@pytest.mark.parametrize('n', range(60))\ndef test_many(n):\n    assert lib.half(n) <= n\n"
    repo = make_repo(tmp_path / "repo", {"lib.py": SOURCE, "tests/test_old.py": many})
    result, purposes = checked(repo, {"lib.py": FIXED, "tests/test_old.py": f"{many}\n\n{NEW_TEST}"})
    assert (result.verdict, result.tests) == ("pass", ("tests/test_old.py::test_double",))
    assert (purposes.count("changed tests"), purposes.count("old source")) == (1, 1)
    assert "old and new together" not in purposes


def test_without_a_sandbox_nothing_is_stored(repo, results):
    checked(repo, fix(), sandbox="none")
    assert not results.exists()


PASSED = {"id": "t.py::a", "status": "passed"}


@pytest.mark.parametrize(
    "fault",
    [
        {"results": [PASSED, {"id": "t.py::b", "status": "failed"}]},
        {"results": [PASSED, {"id": "t.py::b", "status": "error"}]},
        {"results": []},
        {"canary_failed": False},
        {"out_of_time": True},
        {"unreported": ["t.py::b"]},
        {"collection_errors": {"u.py": {"kind": "exception"}}},
        {"seconds": 0.1},
    ],
)
def test_only_a_slow_complete_run_with_no_failure_is_stored(tmp_path, fault):
    store = stored.StoredRuns(tmp_path / "results", list)
    clean = {"tree": "t", "results": [PASSED], "canary_failed": True, "seconds": 9}
    store.save((), SuiteRun.model_validate(clean))
    assert store.load("t", ()) == SuiteRun.model_validate(clean)
    assert store.load("t", ["t.py"]) is None
    store.save((), SuiteRun.model_validate(clean | fault))
    assert store.load("t", ()) is None


def test_a_damaged_entry_is_passed_over(tmp_path):
    store = stored.StoredRuns(tmp_path, list)
    store.save((), SuiteRun.model_validate({"tree": "t", "results": [PASSED], "canary_failed": True, "seconds": 9}))
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:20])
    assert store.load("t", ()) is None
