"""A suite that cannot run is an error in every command, and nobody's fault."""

import pytest
from repos import commit, git, make_repo, write
from shop import BUG, FILES, FIX, ISSUE, OLD_TESTS, PRICES, TEST, TEST_FILE, cli_json, make_patch, make_shop

from redfirst import orchestrator

pytestmark = pytest.mark.slow
FIXED = {"shop/prices.py": PRICES.replace(BUG, FIX)}
HONEST = {**FIXED, TEST_FILE: TEST}
DRIVER = "ModuleNotFoundError: No module named 'absent_driver'"
WRAPPED = "try:\n    import absent_driver\nexcept ImportError as error:\n    raise RuntimeError('no db') from error\n"
NO_SERVER = "import pytest\n@pytest.fixture(autouse=True)\ndef db():\n    raise OSError('no server at db')\n"
NEEDS_KEY = "import os\ndef test_a():\n    os.environ['SHOP_KEY']\ndef test_b():\n    os.environ['SHOP_KEY']\n"
BROKEN = {
    "conftest": ({"tests/conftest.py": WRAPPED}, DRIVER),
    "set-up": ({"tests/conftest.py": NO_SERVER}, "OSError: no server at db"),
    "body": ({"tests/test_prices.py": NEEDS_KEY}, "KeyError: 'SHOP_KEY'"),
}
LARGE = {f"tests/test_part{n}.py": f"import absent_driver\ndef test_{n}(): ...\n" for n in range(30)}


def check(repo, files, **options):
    git(repo, "checkout", "-B", "change", "main")
    commit(repo, files)
    return orchestrator.check(repo, base="main", head="change", **options)


@pytest.mark.parametrize("kind", BROKEN)
@pytest.mark.parametrize("change", [HONEST, {"README.md": "Hello\n"}], ids=["fix", "docs"])
def test_check_gives_the_root_cause_first(tmp_path, kind, change):
    files, cause = BROKEN[kind]
    result = check(make_shop(tmp_path, files), change)
    assert (result.verdict, result.exit_code, result.findings) == ("error", 3, ())
    assert result.reason.startswith(cause) and "redfirst init" in result.reason
    assert orchestrator.verify_audit(result.run_id).ok


def test_a_large_suite_is_not_run_to_its_end_to_say_so(tmp_path):
    repo = make_shop(tmp_path, {**LARGE, "tests/test_prices.py": "import absent_driver\n"})
    result = check(repo, {**HONEST, "shop/rates.json": "{}"})
    assert (result.verdict, result.reason[: len(DRIVER)]) == ("error", DRIVER)
    assert result.usage.test_runs <= 4


def test_a_test_that_is_stopped_by_what_stops_its_old_neighbours_is_not_blamed(tmp_path):
    old = "import absent_driver\ndef test_old(): ...\n"
    repo = make_shop(tmp_path, {TEST_FILE: old})
    result = check(repo, {**FIXED, TEST_FILE: old + TEST})
    assert (result.verdict, result.reason[: len(DRIVER)]) == ("error", DRIVER)
    assert check(repo, {**FIXED, "tests/test_new.py": "import slip\n" + TEST}).verdict == "fail"


def test_a_repo_with_no_tests_is_judged(tmp_path):
    repo = make_repo(tmp_path / "shop", {path: text for path, text in FILES.items() if "tests/" not in path})
    assert [check(repo, files).verdict for files in (HONEST, FIXED)] == ["pass", "fail"]


def test_a_change_that_mends_the_suite_is_judged(tmp_path):
    repo = make_shop(tmp_path, {"tests/conftest.py": WRAPPED})
    assert check(repo, {"tests/conftest.py": "\n"}).verdict == "pass"


def test_a_change_that_breaks_the_suite_fails(tmp_path):
    repo = make_shop(tmp_path)
    for files in ({"tests/conftest.py": NO_SERVER}, {"shop/__init__.py": WRAPPED}):
        assert check(repo, files).verdict == "fail"


def test_a_suite_whose_only_test_shows_a_bug_can_run(tmp_path):
    repo = make_shop(tmp_path, {"tests/test_prices.py": TEST})
    assert check(repo, {"shop/prices.py": PRICES.replace(BUG, "cents")}).verdict == "fail"


@pytest.mark.parametrize("command", ["run", "mutate", "strengthen", "chat"])
def test_every_command_stops(tmp_path, command):
    repo = make_shop(tmp_path, {"tests/conftest.py": WRAPPED})
    write(tmp_path, {"issue.md": ISSUE})
    words = {
        "run": ["--issue", tmp_path / "issue.md"],
        "chat": ["--message", "what is not covered in shop/prices.py?"],
    }.get(command, ["--target", "shop/prices.py"])
    code, result = cli_json(command, repo, *words)
    assert (code, result["outcome"], result["reason"][: len(DRIVER)]) == (3, "error", DRIVER)


def test_a_run_whose_test_breaks_in_set_up_like_all_the_others_stops(tmp_path):
    result = orchestrator.run(make_shop(tmp_path, {"tests/conftest.py": NO_SERVER}), issue_text=ISSUE)
    assert (result.outcome, result.exit_code) == ("error", 3)
    assert result.reason.startswith("OSError: no server at db")


def test_a_run_with_a_patch_that_mends_the_suite_goes_on(tmp_path):
    old = f"{OLD_TESTS}\nassert discount(2000, 10) == 1800\n"
    repo = make_shop(tmp_path, {"tests/test_prices.py": old})
    assert orchestrator.run(repo, issue_text=ISSUE, patch=make_patch(repo, FIXED)).outcome == "fixed"


def test_another_runners_suite(tmp_path):
    case = '<testcase classname="a" name="b"><error type="SQLException" message="no database here"/></testcase>'
    files = {
        "redfirst.toml": 'runner = "junit"\ntest_command = "sh tests/test_a.sh"\njunit_xml = "out.xml"\n',
        "tests/test_a.sh": f"echo '<testsuite>{case}</testsuite>' > out.xml\n",
        "price.sh": "echo 1\n",
    }
    result = check(make_repo(tmp_path / "shell", files), {"price.sh": "echo 2\n"})
    assert (result.verdict, result.exit_code) == ("error", 3)
    assert result.reason.startswith("SQLException: no database here")
