"""Reports in many styles, end to end: each test is red on the buggy library and green on the fixed one."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from mining import job_for
from runners import SampleRepo

from redfirst.agents.job import GiveUp, Proposal
from redfirst.agents.test_writer.reproduce.strategy import from_report

CASES = Path(__file__).parent / "cases"
PARTS = re.split(r"^=== ([\w-]+): ([\w-]+)( \+feature)?\n", (CASES / "reports.txt").read_text("utf-8"), flags=re.M)
REPORTS = {PARTS[n]: (PARTS[n + 1], bool(PARTS[n + 2]), PARTS[n + 3]) for n in range(1, len(PARTS), 4)}
MODULE = "pantry/__init__.py"


def version(without):
    lines = (CASES / "project.txt").read_text("utf-8").split("\n")
    return "\n".join(re.sub(r"  # (buggy|fixed)$", "", line) for line in lines if not line.endswith(f"# {without}"))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {MODULE: version(without="fixed"), "tests/test_old.py": "def test_old():\n    assert True\n"}
    return SampleRepo(tmp_path_factory.mktemp("pantry"), files)


@pytest.fixture(scope="module")
def classic(tmp_path_factory):
    old = "import unittest\n\nclass Old(unittest.TestCase):\n    pass\n"
    return SampleRepo(tmp_path_factory.mktemp("classic"), {MODULE: version(without="fixed"), "test/test_old.py": old})


def mine(project, name):
    _, feature, text = REPORTS[name]
    return from_report(job_for(project.workspace, project.runner, text, feature=feature))


def written(project, proposal):
    return (project.workspace.root / proposal.tests[0].partition("::")[0]).read_text("utf-8")


def assert_red_then_green(project, proposal):
    tree, code = project.workspace.snapshot(), written(project, proposal)
    fixed = project.workspace.overwrite(tree, {MODULE: version(without="buggy").encode()})
    assert "failed" in {result.status for result in project.run(*proposal.tests, tree=tree).results}, code
    assert {result.status for result in project.run(*proposal.tests, tree=fixed).results} == {"passed"}, code


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in REPORTS if REPORTS[name][0] != "none"])
def test_a_report_gives_a_test_that_the_fix_turns_green(project, name):
    answer = mine(project, name)
    assert isinstance(answer, Proposal), answer.reason
    assert_red_then_green(project, answer)
    assert answer.oracle == REPORTS[name][0], written(project, answer)
    code = written(project, answer)
    assert not re.search(r"os\.system|__main__", code)
    assert "print(" not in code or "redirect_stdout" in code


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in REPORTS if REPORTS[name][0] == "none"])
def test_nothing_is_claimed(project, name):
    answer = mine(project, name)
    assert isinstance(answer, GiveUp), written(project, answer)
    assert project.workspace.snapshot() == project.tree


@pytest.mark.slow
@pytest.mark.parametrize("name", ["files", "accepted", "comment-with-both"])
def test_a_unittest_suite_gets_a_unittest_test(classic, name):
    answer = mine(classic, name)
    assert answer.tests[0].startswith("test/")
    assert "pytest" not in written(classic, answer)
    assert_red_then_green(classic, answer)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("already-fixed-value", "gave 67, which is what the report expects: is it already fixed?"),
        ("needs-their-data", "name 'load_rows' is not defined"),
        ("no-hang", "did not hang"),
        ("failed-import", "No module named 'their_helpers'"),
    ],
)
def test_the_reason_says_what_happened_instead(project, name, words):
    assert words in mine(project, name).reason


@pytest.mark.parametrize("name", ["already-fixed-crash", "different-wrong-value", "no-hang"])
def test_a_bug_is_not_called_fixed_unless_the_right_result_was_seen(project, name):
    assert "already fixed" not in mine(project, name).reason


def test_a_call_that_used_to_work_may_not_raise_at_all(project):
    assert "except" not in written(project, mine(project, "used-to-work"))


def test_every_stated_result_is_asserted(project):
    code = written(project, mine(project, "stateful-main"))
    assert 'count("rice") == 5' in code
    assert 'count("beans") == 1' in code


def test_the_file_is_clean_and_the_title_stays_text(project):
    text = 'mean """ is \\ off\n\n>>> import os\n>>> x = 1\n>>> mean([2])\n2\n>>> mean([1, 4])  # should be 2.5\n2\n'
    answer = from_report(job_for(project.workspace, project.runner, text))
    assert written(project, answer) == (
        "import pytest\n\nfrom pantry import mean\n\n\ndef test_mean_gives_2_5_for_1_4():\n"
        '    """Reported: mean \\"\\"\\" is \\\\ off."""\n'
        "    assert mean([1, 4]) == pytest.approx(2.5)\n"
    )


def test_later_attempts_offer_the_next_candidate_and_then_give_up(project):
    job = job_for(project.workspace, project.runner, REPORTS["crash-with-value"][2])
    answers = [from_report(replace(job, attempt=attempt)) for attempt in range(3)]
    assert [answer.oracle for answer in answers[:2]] == ["expected-value", "no-crash"]
    assert isinstance(answers[2], GiveUp)
    assert project.workspace.snapshot() == project.tree
