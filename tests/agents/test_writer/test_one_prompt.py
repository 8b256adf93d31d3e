"""The one-prompt path, on the kinds of answer that small models give."""

import ast
from dataclasses import replace

import pytest
from fake_provider import FakeProvider, forever
from mining import job_for
from runners import SampleRepo

from redfirst.agents.code.source import Source
from redfirst.agents.implementer.one_prompt import implement
from redfirst.agents.implementer.rewrite import rewritten
from redfirst.agents.job import GiveUp, Issue, Location, Plan, Proposal, Submission
from redfirst.agents.llm.client import Model
from redfirst.agents.llm.code_blocks import code_in
from redfirst.agents.llm.short_prompts import digest
from redfirst.agents.meter import Meter
from redfirst.agents.reviewer import rules
from redfirst.agents.test_writer.one_prompt.imports import imports_for
from redfirst.agents.test_writer.one_prompt.writer import write_tests
from redfirst.policies.budget import Budget
from redfirst.skills.schema import Phase

CORE = '''\
def price(cents):
    """In dollars."""
    whole = cents // 100  # rounds down
    return f"${whole}.{cents % 100}"


class Basket:
    def __init__(self, size=1):
        self.items = []

    def add(self, item):
        self.items.append(item)

    def last(self):
        return self.items[1]
'''
FILES = {"till/__init__.py": "from .core import Basket, price\n", "till/core.py": CORE, "tests/test_old.py": ""}
VALUE = "# price drops a zero\n\n```python\n>>> till.price(105)\n'$1.5'\n```\n\nI expected `'$1.05'`.\n"
ERROR = "# Basket takes any size\n\n```python\nBasket(-3)\n```\n\nThis should raise ValueError.\n"
CRASH = (
    "# last crashes\n\n```python\nb = Basket()\nb.add('fig')\nprint(b.last())\n```\n\n```\n"
    'Traceback (most recent call last):\n  File "core.py", line 9, in last\nIndexError: list index out of range\n```\n'
)
GOOD = "assert till.price(105) == '$1.05'"
TEST = "tests/test_new.py::test_new"


def block(code):
    return f"Sure! Here is the test:\n```python\n{code}\n```\nThis checks the bug."


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return SampleRepo(tmp_path_factory.mktemp("oneshot"), FILES)


def served(job, provider):
    model = Model(provider.settings("openai"), Meter(Budget()), job.record)
    return replace(job, model=model)


def write(project, report, *answers):
    with FakeProvider(test_writer=list(answers)) as provider:
        outcome = write_tests(served(job_for(project.workspace, project.runner, report), provider))
    path = outcome.tests[0].partition("::")[0] if isinstance(outcome, Proposal) else None
    return outcome, path and (project.workspace.root / path).read_text(), provider.asked("test-writer")


def review(project, report, body, top=""):
    job = job_for(project.workspace, project.runner, report)
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    source = f"import pytest\nimport till\nfrom till import Basket\n{top}\ndef test_new():\n{lines}"
    tree = project.workspace.overwrite(project.tree, {"tests/test_new.py": source.encode()})
    proposal = Proposal(summary="", tests=(TEST,))
    run = project.run(TEST, tree=tree)
    return rules.review(Submission(job=job, strategy="model", proposal=proposal, tree=tree, run=run))


def test_invented_imports_and_assertions_are_dropped(project):
    answer = (
        "from till import price, Money\nimport cashlib\n\nclass TestPrice(unittest.TestCase):\n"
        "    def test_it(self):\n        self.assertEqual(price(7), '7c')\n        expected = '$1.05'\n"
        "        self.assertEqual(expected, price(105))\n        assert price(0) == 'free'"
    )
    outcome, source, _ = write(project, VALUE, block(answer))
    assert outcome.oracle == "expected-value"
    assert source == "from till import price\n\n\ndef test_price_drops_a_zero():\n    assert price(105) == '$1.05'\n"


def test_bare_statements_of_a_cut_off_answer_become_a_test(project):
    outcome, source, _ = write(project, VALUE, f"```python\n{GOOD}\nassert till.price(20")
    assert outcome.tests == ("tests/test_price_drops_a_zero.py::test_price_drops_a_zero",)
    assert source.startswith("import till\n")
    assert source.endswith(f"    {GOOD}\n")


def test_a_pinned_crash_is_inverted(project):
    answer = "def test_a():\n    b = Basket()\n    b.add('fig')\n    with pytest.raises(IndexError):\n        b.last()"
    outcome, source, _ = write(project, CRASH, block(answer))
    assert outcome.oracle == "no-crash"
    assert source.endswith("    b = Basket()\n    b.add('fig')\n    b.last()\n")


def test_an_invented_message_is_not_demanded(project):
    answer = "def test_a():\n    with pytest.raises(ValueError, match='too small'):\n        Basket(-3)"
    outcome, source, _ = write(project, ERROR, block(answer))
    assert outcome.oracle == "expected-error"
    assert source.endswith("    with pytest.raises(ValueError):\n        Basket(-3)\n")


def test_a_second_ask_keeps_the_prefix_and_gives_the_objection(project):
    outcome, _, (first, second) = write(project, VALUE, block("assert till.price(105) == '$1.5'"), block(GOOD))
    assert isinstance(outcome, Proposal)
    assert first.body["messages"][:-1] == second.body["messages"][:-1]
    assert "The report expects '$1.05'." in second.text
    assert "The report expects" not in first.text


def test_rubbish_is_asked_again_only_as_often_as_the_budget_allows(project):
    with FakeProvider(test_writer=[forever("I am sorry.")]) as provider:
        job = served(job_for(project.workspace, project.runner, VALUE), provider)
        outcomes = [write_tests(job), write_tests(replace(job, attempt=1, feedback=("No.",)))]
    assert all(isinstance(outcome, GiveUp) for outcome in outcomes)
    assert len(provider.asked("test-writer")) == Budget().attempts
    assert project.workspace.snapshot() == project.tree


def test_a_report_that_states_nothing_costs_no_call(project):
    outcome, _, asked = write(project, "# price looks odd\n\nPlease have a look at it.", block(GOOD))
    assert "no expected value" in outcome.reason
    assert asked == []


def test_the_reviewer_approves_the_reports_own_test(project):
    assert review(project, VALUE, "cents = 105\nresult = till.price(cents)\nassert result == '$1.05'").approved


@pytest.mark.parametrize(
    ("report", "body", "reason"),
    [
        (VALUE, "assert till.price(105) == '1.05 dollars'", "expects '$1.05'"),
        (VALUE, "assert till.price(205) == '$1.05'", "input 205"),
        (VALUE, "assert till.price(-105) == '$1.05'", "exactly the arguments"),
        (VALUE, "assert till.price(105).upper() == '$1.05'", "does not use upper"),
        (VALUE, "assert len(till.price(105)) == '$1.05'", "not the wrong result"),
        (VALUE, "assert till.price(105) != '$1.5'", "with =="),
        (VALUE, f"{GOOD}\nassert till.price(0) == 'free'", "one check"),
        (VALUE, "def price(cents):\n    return cents\nassert price(105) == '$1.05'", "Do not define price"),
        (VALUE, f"till.price = str\n{GOOD}", "Do not replace"),
        (VALUE.replace("'$1.5'", "'$15'"), GOOD, "not the wrong result"),
        (ERROR, "with pytest.raises(TypeError):\n    Basket(-3)", "does not ask for TypeError"),
        (ERROR, "Basket(-3)\nwith pytest.raises(ValueError):\n    Basket(-3)", "only there"),
        (CRASH, "b = Basket()\nb.last()", "b.add('fig')"),
        (CRASH, "b = Basket()\nb.add('fig')\nassert b.last() == 'fig'", "does not say"),
        (CRASH + "\nIt should raise KeyError.", "b = Basket()\nb.add('fig')\nb.last()", "asks for an exception"),
    ],
)
def test_the_reviewer_sends_back_what_the_report_does_not_bear_out(project, report, body, reason):
    verdict = review(project, report, body)
    assert not verdict.approved
    assert reason in verdict.reason


def fixing(project, may_edit=("source",)):
    files = {"tests/test_new.py": f"import till\n\ndef test_new():\n    {GOOD}\n".encode()}
    return replace(
        job_for(project.workspace, project.runner, VALUE),
        plan=Plan(skill="any", locations=(Location(path="till/core.py", symbol="price"),)),
        phase=Phase(name="green", agent="implementer", may_edit=may_edit, gates=("passes",)),
        start_tree=project.workspace.overwrite(project.tree, files),
        frozen_tests=(TEST,),
        frozen_files=tuple(files),
    )


def test_a_fix_changes_only_the_statement_that_differs(project):
    fix = "def price(cents):\n    whole = cents // 100\n    return f'${whole}.{cents % 100:02}'\n\nprint(price(1))"
    with FakeProvider(implementer=[block("def price(cents):\n    return cents"), block(fix)]) as provider:
        outcome = implement(served(fixing(project), provider))
    assert isinstance(outcome, Proposal)
    assert "did not work" in provider.asked("implementer")[1].text
    fixed = CORE.replace('f"${whole}.{cents % 100}"', "f'${whole}.{cents % 100:02}'")
    assert (project.workspace.root / "till/core.py").read_text() == fixed


def test_no_fix_is_asked_for_outside_may_edit(project):
    with FakeProvider() as provider:
        assert isinstance(implement(served(fixing(project, ("docs",)), provider)), GiveUp)
    assert provider.requests == []


@pytest.mark.parametrize(("condition", "approved"), [("cents == 105", False), ("cents % 100 < 10", True)])
def test_a_special_cased_fix_is_sent_back(project, condition, approved):
    job = fixing(project)
    code = CORE.replace(
        "    return f", f"    if {condition}:\n        return f'${{whole}}.0{{cents % 100}}'\n    return f"
    )
    tree = project.workspace.overwrite(job.start_tree, {"till/core.py": code.encode()})
    run = project.run(TEST, tree=tree)
    submission = Submission(job=job, strategy="model", proposal=Proposal(summary=""), tree=tree, run=run)
    assert rules.review(submission).approved is approved


def test_a_method_is_rewritten_with_the_files_own_line_ends():
    text = "class A:\r\n    @cache\r\n    def f(self, n: int):\r\n        # why\r\n        return n\r\n"
    answer = block("def f(self, n):\n    n = abs(n)\n    return n")
    wanted = text.replace("        return n", "        n = abs(n)\r\n        return n")
    assert rewritten(Source("a.py", text), "A.f", answer).text == wanted


def test_a_new_signature_keeps_the_functions_comments_and_the_files_encoding():
    text = '# coding: latin-1\ndef f(n):\n\t"""Café."""\n\tn += 1  # why\n\tlog(n)\n\treturn n\n'
    answer = block("def f(n, unit='é'):\n    n += 1\n    if n:\n        return unit")
    wanted = text.replace("(n):", "(n, unit='é'):").replace("log(n)\n\treturn n", "if n:\n\t\treturn unit")
    source = Source.from_bytes("a.py", text.encode("latin-1"))
    assert rewritten(source, "f", answer).to_bytes() == wanted.encode("latin-1")


@pytest.mark.parametrize("answer", ["def f(n):\n    return n", "def g(n):\n    return 1", "def f(n):\n    return (1,"])
def test_an_answer_without_a_whole_new_function_is_no_fix(answer):
    assert rewritten(Source("a.py", "def f(n):\n    return n\n"), "f", block(answer)) is None


@pytest.mark.parametrize(
    ("code", "imports"),
    [
        ("datetime.datetime(1, 1, 1)", ["import datetime"]),
        ("datetime(1, 1, 1)", ["from datetime import datetime"]),
        ("Basket(Decimal(len([])))", ["from decimal import Decimal", "from till import Basket"]),
        ("Nowhere()", []),
    ],
)
def test_missing_imports_are_found(project, code, imports):
    codebase = job_for(project.workspace, project.runner, VALUE).codebase
    assert imports_for(ast.parse(code).body, codebase, [], []) == imports


@pytest.mark.parametrize(
    "answer", ["Here:\nx = f(1)\nThat is all.", "```\n>>> x = f(1)\n2\n```", "```py\nx = f(1)\nif"]
)
def test_code_is_found_in_any_wrapping(answer):
    assert [ast.unparse(node) for node in code_in(answer)] == ["x = f(1)"]


def test_the_prompt_leaves_out_frames_and_boilerplate():
    text = digest(Issue(title="last crashes", text=CRASH + "\n## Environment\n\n- OS: Linux\n"))
    assert "b.add('fig')" in text
    assert "IndexError: list index out of range" in text
    assert "core.py" not in text
    assert "Linux" not in text
