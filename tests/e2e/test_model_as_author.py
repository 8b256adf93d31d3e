"""A scripted model writes the test, from the mined lead and in an environment that it can have repaired."""

import pytest
from fake_provider import FakeProvider, approve, call, create, error, give_up
from repos import git
from shop import BUG, FILES, PRICES, TEST, TEST_FILE, TEST_ID, WRITE_FIX, WRITE_TEST, make_shop, run_with
from sites import Site

from redfirst import orchestrator

pytestmark = pytest.mark.slow


def repair(*packages):
    return call("repair_environment", why="rfmoney has no check", packages=list(packages))


def test_the_mined_test_is_the_lead_and_the_reviewer_gets_the_authors_note(tmp_path):
    repo = make_shop(tmp_path)
    submit = call("submit", tests=[TEST_ID], oracle="expected-value", summary="Test it", note="Ten percent is 200.")
    with FakeProvider(test_writer=[[create(TEST_FILE, TEST), submit]], implementer=[WRITE_FIX]) as provider:
        result = run_with(provider, repo, strategies=[])
    assert (result.outcome, result.made_by["red"]) == ("fixed", "model")
    lead = provider.asked("test-writer")[0].text.partition("# A lead")[2]
    assert "discount(2000, 10)" in lead and "1 failed" in lead
    assert "Ten percent is 200." in provider.asked("reviewer")[0].text
    assert git(repo, "diff", "--name-only", "main", result.branch).split() == ["shop/prices.py", TEST_FILE]


def test_the_lead_is_not_claimed_when_the_model_holds_that_there_is_no_bug(tmp_path):
    with FakeProvider(test_writer=[give_up("It is meant to take cents.")]) as provider:
        result = run_with(provider, make_shop(tmp_path), strategies=[])
    assert (result.outcome, result.branch) == ("not-reproduced", None)
    assert "It is meant to take cents." in result.reason


def test_a_repair_is_bounded_lasts_through_a_resume_and_is_in_the_result(tmp_path, monkeypatch):
    site = Site(tmp_path, monkeypatch)
    monkeypatch.setenv("REDFIRST_CACHE", str(tmp_path / "cache"))
    site.release("rfmoney", "1.0", 2020, "def check(percent): pass")
    site.release("rfmoney", "2.0", 2021, "")
    site.release("rfstranger", "1.0", 2021, "")
    files = {
        "pyproject.toml": FILES["pyproject.toml"].replace('"1"\n', '"1"\ndependencies = ["rfmoney"]\n'),
        "shop/prices.py": "import rfmoney\n"
        + PRICES.replace(f"return {BUG}", f"if percent:\n        rfmoney.check(percent)\n    return {BUG}"),
    }
    turns = [
        repair("rfstranger"),
        repair("rfmoney @ file:///a.whl"),
        repair("rfmoney<2"),
        repair("rfmoney"),
        WRITE_TEST,
    ]
    with FakeProvider(test_writer=turns, reviewer=[error(401), approve()], implementer=[WRITE_FIX]) as provider:
        stopped = run_with(provider, make_shop(tmp_path, files))
        result = orchestrator.resume(stopped.run_id)

    opening, stranger, address, repaired, one_more = (request.last for request in provider.asked("test-writer"))
    assert "rfmoney 2.0" in opening and "rfmoney 1.0" in repaired
    assert "does not declare it" in stranger and "never an address" in address and "at most 2" in one_more
    assert "rfmoney<2" in provider.asked("reviewer")[0].text
    assert (stopped.outcome, result.outcome) == ("error", "fixed")
    refused, made = (note for note in result.notes if note.startswith("The model asked"))
    assert "rfstranger" in refused and "left as it was" in refused
    assert "rfmoney<2 (rfmoney has no check)" in made
    assert not (tmp_path / "cache/recipes").exists()
