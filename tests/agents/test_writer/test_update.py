"""Obsolete tests are updated with a person's approval; a regression never is."""

import pytest
from fake_provider import FakeProvider, call, replace
from repos import commit, git
from shop import cli_json, make_shop, refusals

from redfirst import orchestrator
from redfirst.agents.executor.measurements.maintenance.intent import announces, calls_obsolete, sentences

pytestmark = pytest.mark.slow
TILL = """
VAT = 0.2


def gross(cents):
    return round(cents * (1 + VAT))


def show(cents):
    sign = "-" if cents < 0 else ""
    return f"{sign}${abs(cents) / 100:.2f}"


def split(cents, people):
    if not people:
        raise ValueError("nobody")
    return cents // people


def fee():
    return 30
"""
TESTS = """
import pytest

from shop.till import gross, show, split


@pytest.mark.parametrize(("net", "total"), [(100, 120), (0, 0), (200, 240)])
def test_gross(net, total):
    assert gross(net) == total


def test_show():
    assert show(250) == "$2.50"  # two places
    assert show(5) == "$0.05"


def test_refund():
    assert show(100) == "$1.00"
    assert show(-100) == "-$1.00"


def test_nobody():
    with pytest.raises(ValueError):
        split(1, 0)


def test_split():
    assert split(9, 2) == 4
"""
FEE = "from shop.till import fee\n\n\ndef test_fee():\n    assert fee() == 30\n"


def change(repo, message, *edits):
    text = (repo / "shop/till.py").read_text()
    for old, new in edits:
        text = text.replace(old, new)
    commit(repo, {"shop/till.py": text}, message)


@pytest.fixture
def repo(tmp_path):
    return make_shop(tmp_path, {"shop/till.py": TILL, "tests/test_till.py": TESTS, "tests/test_fee.py": FEE})


def test_what_was_announced_is_updated_after_approval_and_what_slipped_in_is_reported(repo):
    change(repo, "Raise VAT to 25%", ("0.2", "0.25"), ("cents // people", "-(-cents // people)"))
    change(repo, "Show prices in €", ("$", "€"), ("cents < 0", "cents < -500"))
    change(repo, "Rename fee to service_fee", ("def fee", "def service_fee"))
    change(repo, "split raises ZeroDivisionError for nobody", ("ValueError", "ZeroDivisionError"))
    waiting = orchestrator.strengthen(repo, target="tests", skill="update-tests")
    assert (waiting.outcome, waiting.exit_code, waiting.branch) == ("waiting", 4, None), waiting.reason
    assert "Raise VAT to 25%" in waiting.reason and "test_split" in waiting.reason

    result = orchestrator.approve(waiting.run_id, by="Ada", reason="As announced")
    assert result.outcome == "improved"
    wanted = TESTS.replace("120", "125").replace("240", "250").replace("$2", "€2").replace("$0", "€0")
    assert git(repo, "show", f"{result.branch}:tests/test_till.py") == wanted.replace("Value", "ZeroDivision").strip()
    assert git(repo, "show", f"{result.branch}:tests/test_fee.py").count("service_fee") == 2
    left = {note.split()[0].partition("::")[2] for note in result.notes if "as a regression" in note}
    assert left == {"test_refund", "test_split"}
    assert cli_json("audit", "verify", result.run_id, "--replay")[1]["ok"]


def test_a_silent_change_is_a_regression_until_the_issue_says_otherwise(repo):
    change(repo, "Tidy up", ("return 30", "return 45"))
    asked = {"target": "tests/test_fee.py", "skill": "update-tests"}
    result = orchestrator.strengthen(repo, **asked)
    assert (result.outcome, result.branch) == ("not-improved", None)
    assert "test_fee is left failing, as a regression" in result.reason and "shop/till.py:20" in result.reason

    with FakeProvider(
        test_writer=[
            [replace("tests/test_fee.py", "30", "45"), call("submit", tests=["tests/test_fee.py"], summary="Expect 45")]
        ]
    ) as fake:
        result = orchestrator.strengthen(
            repo, **asked, model="openai:fake", base_url=fake.base_url(), strategies=["model"]
        )
    assert result.outcome == "not-improved" and "only-obsolete" in refusals(result)

    waiting = orchestrator.strengthen(repo, **asked, issue_text="The fee is 45 cents from today.")
    assert waiting.outcome == "waiting"
    assert orchestrator.reject(waiting.run_id).branch is None


@pytest.mark.parametrize(
    ("message", "meant"),
    [
        ("Round prices to 3 places", True),
        ("price now rounds more finely", True),
        ("Refactor price\n\nUse 3 places.", False),
        ("Add 3 new commands", False),
        ("price now rounds to 4 places", False),
        ("Work on price", False),
        ("price should not round to 3 places", False),
    ],
)
def test_only_plain_words_announce_a_change(message, meant):
    said = sentences("Commit", message, "abc")
    assert bool(announces(said, "return round(x, 2)", "return round(x, 3)", ["price"], only=True)) == meant


def test_only_the_issue_can_call_a_test_obsolete():
    assert calls_obsolete(sentences("The issue", "test_fee is obsolete."), "test_fee")
    assert not calls_obsolete(sentences("The issue", "test_fee is not obsolete."), "test_fee")
    assert not calls_obsolete(sentences("Commit", "test_fee is obsolete.", "abc"), "test_fee")
