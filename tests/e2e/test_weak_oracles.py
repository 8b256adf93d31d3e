"""A fix that only a weak test vouches for is shown to a person, whoever wrote it."""

import pytest
from fake_provider import FakeProvider, create, replace, submit
from repos import commit, make_repo
from shop import FILES, make_patch, run_with

from redfirst import orchestrator

pytestmark = pytest.mark.slow
PRICES = """\
def parse_price(text: str) -> float:
    cleaned = text.strip().lstrip("$")
    return float(cleaned)


def shipping(total: float) -> float:
    return 0.0 if total >= 50 else 4.99
"""
OLD_TESTS = """\
from shop.prices import parse_price, shipping


def test_prices():
    assert parse_price("$2.50") == 2.5
    assert shipping(10) == 4.99
"""
CRASH = """\
# parse_price crashes on thousands

```python
from shop.prices import parse_price
parse_price("$1,234.50")
```
```
ValueError: could not convert string to float: '1,234.50'
```
"""
WITH_A_VALUE = """\
# parse_price fails on thousands

```python
from shop.prices import parse_price
print(parse_price("$1,234.50"))  # expected 1234.5, raises ValueError
```
"""
ONLY_WRONG = """\
# shipping is wrong

```python
>>> from shop.prices import shipping
>>> shipping(49.999)
4.99
```
That result is wrong.
"""
LENIENT_TEST = """\
from shop.prices import parse_price


def test_thousands():
    try:
        assert parse_price("$1,234.50") == 1234.5
    except NotImplementedError:
        pass
"""
RETURN = "return float(cleaned)"
GOOD = 'return float(cleaned.replace(",", ""))'
TODO = f'if "," in cleaned:\n        raise NotImplementedError("TODO")\n    {RETURN}'
SWALLOW = f"try:\n        {RETURN}\n    except Exception:\n        pass"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "shop", {**FILES, "shop/prices.py": PRICES, "tests/test_prices.py": OLD_TESTS})


def run(repo, issue, old, new):
    return orchestrator.run(
        repo, issue_text=issue, patch=make_patch(repo, {"shop/prices.py": PRICES.replace(old, new)})
    )


def test_a_fix_for_a_stated_value_is_not_asked_about(repo):
    assert run(repo, WITH_A_VALUE, RETURN, GOOD).outcome == "fixed"


@pytest.mark.parametrize("lazy", [TODO, SWALLOW], ids=["todo", "swallow"])
def test_a_lazy_fix_of_a_crash_is_not_called_fixed(repo, lazy):
    result = run(repo, CRASH, RETURN, lazy)
    assert result.outcome in ("waiting", "not-fixed") and result.tests


def test_a_patch_that_gives_the_answer_on_any_error_is_not_called_fixed(repo):
    result = run(repo, WITH_A_VALUE, RETURN, SWALLOW.replace("pass", "return 1234.5"))
    assert result.outcome == "not-fixed" and "general-fix" in result.reason


def test_a_second_edit_beside_a_real_fix_is_shown(repo):
    both = PRICES.replace(RETURN, GOOD).replace(">= 50", ">= 30")
    result = orchestrator.run(repo, issue_text=WITH_A_VALUE, patch=make_patch(repo, {"shop/prices.py": both}))
    assert (result.outcome, [edit.status for edit in result.edits]) == ("waiting", ["pinned", "unpinned"])
    assert result.edits[1].difference.input.startswith("shipping(")


def test_a_patch_against_the_weak_oracle_waits(repo):
    result = run(repo, ONLY_WRONG, "else 4.99", "else (4.99 if total < 20 else None)")
    assert (result.outcome, result.exit_code) == ("waiting", 4)
    assert "strong-oracle" in {finding.rule for finding in result.findings}


def test_a_models_lenient_test_is_weak_whatever_it_is_called(repo):
    writes = [create("tests/test_new.py", LENIENT_TEST), submit("tests/test_new.py::test_thousands")]
    with FakeProvider(test_writer=[writes], implementer=[[replace("shop/prices.py", RETURN, GOOD), submit()]]) as model:
        waiting = run_with(model, repo, CRASH)
        assert [finding.rule for finding in waiting.findings] == ["strong-oracle"]
        result = orchestrator.approve(waiting.run_id, reason="The fix is right.")
    assert result.outcome == "fixed" and "The oracle is weak" in result.reason


def test_check_asks_about_a_weak_test_too(repo):
    commit(repo, {"shop/prices.py": PRICES.replace(RETURN, GOOD), "tests/test_new.py": LENIENT_TEST})
    result = orchestrator.check(repo, base="HEAD^")
    assert result.verdict == "review"
    assert "strong-oracle" in {finding.rule for finding in result.findings if finding.blocks}
