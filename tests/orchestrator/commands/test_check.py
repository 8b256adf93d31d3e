"""`check` on the shapes that a change can have in git, and on bad input."""

import pytest
from repos import commit, git, make_repo, write
from shop import BUG, FILES, FIX, ISSUE, OLD_TESTS, PRICES, TEST, TEST_FILE, TEST_ID, cli_json, make_shop

from redfirst import orchestrator
from redfirst.orchestrator import BadInput

pytestmark = pytest.mark.slow
FIXED = {"shop/prices.py": PRICES.replace(BUG, FIX)}
HONEST = {**FIXED, TEST_FILE: TEST}


@pytest.fixture
def repo(tmp_path):
    return make_shop(tmp_path)


def check(repo, files, **options):
    git(repo, "checkout", "-B", "change", "main")
    commit(repo, files)
    return orchestrator.check(repo, base="main", head="change", **options)


def blocks(result):
    return sorted({finding.rule for finding in result.findings if finding.blocks})


def test_the_working_tree_is_judged_with_its_new_files_and_left_as_it_was(repo):
    write(repo, FIXED)
    git(repo, "add", "-A")
    write(repo, {TEST_FILE: TEST})
    before = git(repo, "status", "--porcelain"), git(repo, "count-objects")
    whole, staged = (orchestrator.check(repo, base="main", staged=staged) for staged in (False, True))
    assert (whole.verdict, whole.tests) == ("pass", (TEST_ID,))
    assert blocks(staged) == ["red-first"]
    assert (git(repo, "status", "--porcelain"), git(repo, "count-objects")) == before


def test_touching_an_encrypted_file_fakes_no_red(repo):
    git(repo, "crypt", "init")
    commit(repo, {".gitattributes": "*.key filter=git-crypt\n", "shop/api.key": "made-up\n"})
    reads = "def test_key():\n    assert open('shop/api.key', 'rb').read() == b'made-up\\n'\n"
    write(repo, {**FIXED, "shop/api.key": "made-up\n", "tests/test_key.py": reads})
    result = orchestrator.check(repo, base="main")
    assert (result.verdict, result.tests) == ("fail", ())
    assert "new-tests-pass" in blocks(result)


def test_a_change_is_judged_from_where_it_left_the_base_also_through_a_merge(repo):
    git(repo, "checkout", "-b", "change")
    commit(repo, HONEST)
    git(repo, "checkout", "main")
    merged = commit(repo, {"shop/stock.py": "def count():\n    return 1\n"})
    git(repo, "checkout", "change")
    git(repo, "merge", "main")
    git(repo, "checkout", "main")
    commit(repo, {"shop/later.py": "def later():\n    return 1\n"})
    result = orchestrator.check(repo, base="main", head="change")
    assert (result.verdict, result.base) == ("pass", merged)


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "# shop\n", "docs/logo.png": b"\x89PNG\0\xff"},
        {"tests/test_prices.py": OLD_TESTS + "\n\ndef test_zero():\n    assert label(0) == '$0.00'\n"},
        {"tests/test_prices.py": None, "tests/test with spaces é.py": OLD_TESTS},
        {"shop/prices.py": PRICES.replace("cents - percent", "(cents\n        - percent)  # see the docs")},
        {"shop/__init__.py": "__version__ = '2'\n", TEST_FILE: "import shop\ndef test_v():\n assert shop.__version__"},
    ],
    ids=["docs", "tests", "moved", "layout", "version"],
)
def test_what_needs_no_red(repo, files):
    result = check(repo, files)
    assert (result.verdict, result.tests) == ("pass", ()), result.findings


def test_a_refactoring_needs_no_flag_and_must_keep_the_suite_and_the_api(repo):
    same = {"shop/prices.py": PRICES.replace(BUG, "-percent + cents")}
    result = check(repo, same)
    assert (result.verdict, [edit.status for edit in result.edits]) == ("pass", ["no-difference"])
    assert check(repo, same, skill="refactor").verdict == "pass"
    assert check(repo, FIXED, skill="refactor").verdict == "fail"
    renamed = {"shop/prices.py": None, "shop/pricing.py": PRICES}
    assert {"api-intact", "no-regressions"} <= set(blocks(check(repo, renamed, skill="refactor")))


def test_failing_and_flaky_old_tests_do_not_block(tmp_path):
    old = "import os\ndef test_broken():\n assert False\ndef test_flaky():\n assert os.urandom(1)[0] > 100\n"
    result = check(make_shop(tmp_path, {"tests/test_old.py": old}), HONEST)
    assert result.verdict == "pass", result.findings
    assert any("already fail" in finding.message for finding in result.findings)


def test_a_change_that_makes_an_old_test_fail_by_chance_is_a_regression(tmp_path):
    roll = "import os\n\n\ndef roll():\n    return {}\n"
    old = "from shop.dice import roll\n\n\ndef test_roll():\n    assert roll() < 128\n"
    cases = old.replace("def test_roll(", "import pytest\n@pytest.mark.parametrize('n', range(24))\ndef test_roll(n")
    repo = make_shop(tmp_path, {"shop/dice.py": roll.format("os.urandom(1)[0] // 2"), "tests/test_dice.py": cases})
    result = check(repo, {"shop/dice.py": roll.format("os.urandom(1)[0] * 2 // 3")}, skill="refactor")
    assert "no-regressions" in blocks(result), result.reason


def test_an_import_that_the_change_drops_is_not_supplied_by_an_earlier_run(tmp_path):
    page = (
        "import jinja2{}\n\n\ndef page():\n    return jinja2.sandbox.SandboxedEnvironment().from_string('a').render()\n"
    )
    old = "from shop.pages import page\n\n\ndef test_page():\n    assert page() == 'a'\n"
    project = FILES["pyproject.toml"].replace("[project]", '[project]\ndependencies = ["jinja2"]')
    files = {"pyproject.toml": project, "shop/pages.py": page.format(".sandbox"), "tests/test_pages.py": old}
    repo = make_shop(tmp_path, files)
    result = check(repo, {"shop/pages.py": page.format("")}, skill="refactor")
    assert "no-regressions" in blocks(result), result.reason


def test_a_fix_of_a_test_that_was_committed_red_passes(tmp_path):
    assert check(make_shop(tmp_path, {TEST_FILE: TEST}), FIXED).tests == (TEST_ID,)


def test_the_red_must_be_about_the_issue(repo):
    elsewhere = {
        "shop/stock.py": "def left(had, sold):\n    return had - sold\n",
        TEST_FILE: "from shop.stock import left\ndef test_left():\n assert left(77, 34) == 43\n",
    }
    assert blocks(check(repo, elsewhere, issue_text=ISSUE)) == ["about-the-issue", "example-works"]
    assert check(repo, HONEST, issue_text=ISSUE).verdict == "pass"


def test_a_binary_or_a_link_in_the_source_is_not_passed_untried(repo):
    assert blocks(check(repo, {"shop/rates.bin": b"\0\1\xff"})) == ["edits-accounted"]
    git(repo, "checkout", "main")
    (repo / "shop/costs.py").symlink_to("prices.py")
    assert blocks(orchestrator.check(repo, base="main")) == ["edits-accounted"]


def test_a_submodule_is_never_passed_unseen(repo):
    git(repo, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},docs/theme")
    git(repo, "commit", "-m", "Add a theme")
    [finding] = [f for f in orchestrator.check(repo, base="HEAD^", head="HEAD").findings if f.blocks]
    assert (finding.path, finding.waivable) == ("docs/theme", True)


def test_a_base_that_cannot_be_built_is_an_error(tmp_path):
    broken = {"setup.py": "raise SystemExit('no')\n", "pyproject.toml": "", "shop/__init__.py": "import gone\n"}
    repo = make_repo(tmp_path / "shop", {**FILES, **broken, "redfirst.toml": "python = '3.99'\n"})
    result = check(repo, HONEST)
    assert result.verdict == "error" and result.exit_code in (2, 3) and "3.99" in result.reason
    assert orchestrator.verify_audit(result.run_id).ok


def test_a_base_on_which_nothing_runs_cannot_vouch_for_a_refactoring(tmp_path):
    repo = make_shop(tmp_path, {"shop/__init__.py": "raise RuntimeError\n"})
    assert check(repo, FIXED, skill="refactor").verdict != "pass"


def test_histories_that_cannot_be_compared(repo, tmp_path):
    git(repo, "checkout", "-b", "change")
    commit(repo, HONEST)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", repo.as_uri(), "shallow")
    with pytest.raises(BadInput, match="unshallow"):
        orchestrator.check(tmp_path / "shallow", base="origin/main", head="origin/change")
    git(repo, "checkout", "--orphan", "stranger")
    commit(repo, {}, "Another start")
    with pytest.raises(BadInput, match="no history in common"):
        orchestrator.check(repo, base="main", head="stranger")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--base", "nowhere"], "no revision 'nowhere'"),
        (["--base=--output=x"], "no revision"),
        (["--base", "main"], "nothing to check"),
        (["--base", "main", "--allow", "everything"], "not a finding's id"),
        (["--base", "main", "--skill", "refactr"], "refactor"),
        ([], "--base"),
    ],
)
def test_bad_input_keeps_the_contract(repo, words, says):
    code, result = cli_json("check", repo, *words)
    assert (code, result["verdict"], result["findings"], result["audit"]) == (2, "error", [], None)
    assert says in result["reason"]


def test_an_old_case_that_is_named_after_the_clock_is_not_taken_for_a_flaky_new_one(tmp_path):
    clock = '\n\n@pytest.mark.parametrize("t", [time.time_ns()])\ndef test_now(t):\n    assert label(t)\n'
    old = f"import time\n\nimport pytest\n{OLD_TESTS}{clock}"
    added = "\n\ndef test_percent():\n    assert discount(2000, 10) == 1800\n"
    result = check(make_shop(tmp_path, {"tests/test_prices.py": old}), {**FIXED, "tests/test_prices.py": old + added})
    assert (result.verdict, result.tests) == ("pass", ("tests/test_prices.py::test_percent",)), result.findings


def test_no_skill_lets_tests_be_deleted(repo):
    assert blocks(check(repo, {"tests/test_prices.py": None}, skill="fix-flaky")) == ["tests-kept"]


def test_a_new_test_file_that_breaks_an_old_test_is_refused(repo):
    meddles = "from shop import prices\nprices.label = str\ndef test_none():\n assert prices.discount(1, 0) == 1\n"
    assert blocks(check(repo, {"tests/test_a.py": meddles})) == ["tests-kept"]


def test_source_that_is_named_like_a_test_does_not_pass_as_one(tmp_path):
    repo = make_shop(tmp_path, {"shop/ab_test.py": "def winner(a, b):\n    return max(a, b)\n"})
    result = check(repo, {"shop/ab_test.py": "def winner(a, b):\n    return min(a, b)\n"})
    assert (result.verdict, [edit.status for edit in result.edits]) == ("review", ["unpinned"])
