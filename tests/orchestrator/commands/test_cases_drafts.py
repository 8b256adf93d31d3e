"""From requirements to drafts, a person's decisions, and on to a run."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from case_library import CASES, cases_cli, cases_json, fill
from fake_provider import FakeProvider, error, forever
from repos import git, make_repo

from redfirst import orchestrator
from redfirst.agents.cases.drafts import Drafts
from redfirst.agents.cases.schema import Case, Step
from redfirst.agents.executor.measurements.cases import examine
from redfirst.orchestrator.runs.inputs import read_issue
from redfirst.policies.engine import judge
from redfirst.policies.errors import BadInput, RedfirstError
from redfirst.policies.evidence import Evidence
from redfirst.policies.gates.cases import CaseFiles


def answer(action, expected="It works"):
    return json.dumps({"cases": [{"steps": [{"action": action, "expected": expected}]}]})


def draft(name):
    steps = (Step(action=f"Try {name} [bold]\x1b[2J", expected="Fine"),)
    return Case(id=name, summary=name, steps=steps, status="draft", requirement=f"R-{name}", metadata={"flags": ["x"]})


def kinds(case):
    return [flag.partition(":")[0] for flag in case["metadata"]["flags"]]


@pytest.mark.slow
def test_nearest_cases_are_drafts_and_what_has_none_is_listed():
    library = fill()
    code, made = cases_json("generate", "A clerk can delete an invoice", "The telescope tracks Jupiter")
    [case] = made["cases"]
    assert (code, made["backend"], case["module"], case["status"]) == (1, "nearest", "Invoice", "draft")
    assert (case["metadata"]["examples"], kinds(case)) == (["invoice-delete"], ["duplicate"])
    assert [each["requirement"] for each in made["uncovered"]] == ["The telescope tracks Jupiter"]
    assert orchestrator.verify_audit(made["run_id"]).ok
    assert orchestrator.runs().runs[0].skill == "test-cases"
    assert len(library.cases()) == len(CASES)


@pytest.mark.slow
def test_a_chat_models_answers_are_repaired_flagged_and_kept_when_it_fails():
    fill()
    script = [
        "Sure! Here you go",
        f"```json\n{answer('Print the invoice', 'The invoice is on paper')}\n```",
        answer("Boil the potatoes in salted water", ""),
        '{"cases": [{"steps": []}]}',
        '{"cases": [{"steps": "one"}]}',
        "{",
        forever(error(401, "no")),
    ]
    wanted = ["Print an invoice", "Sign in with a passkey", "Third", "Fourth"]
    with FakeProvider(other=script) as provider:
        code, made = cases_json("generate", *wanted, *provider.flags())
        assert "Download the invoice as PDF" in provider.requests[0].text
    assert [kinds(case) for case in made["cases"]] == [[], ["strays", "incomplete"]]
    assert (code, [each["requirement"] for each in made["uncovered"]]) == (1, ["Third", "Fourth"])
    assert made["usage"]["model_calls"] >= 6
    assert cases_json("accept", "--unflagged")[1]["reason"] == "1 case joined the library."


@pytest.mark.slow
def test_the_skill_delivers_cases_on_a_branch_and_runs_no_code(tmp_path):
    library = fill()
    repo = make_repo(tmp_path / "qa", {"spec.md": "- A clerk can rename a coupon\n- Cooks can share a recipe\n"})
    result = orchestrator.run(repo, issue_text="Write manual test cases for spec.md", target="spec.md")
    assert (result.skill, result.outcome, result.tests, result.usage.test_runs) == ("test-cases", "improved", (), 0)
    [file] = [name for name in git(repo, "ls-tree", "-r", "--name-only", result.branch).split() if ".jsonl" in name]
    cases = [json.loads(line) for line in git(repo, "show", f"{result.branch}:{file}").splitlines()]
    assert [case["metadata"]["examples"] for case in cases] == [["coupon-rename"], ["recipe-share"]]
    assert [case.id for case in Drafts(library).waiting()] == [case["id"] for case in cases]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, ""),
        ({"status": "approved"}, "is not a draft"),
        ({"steps": []}, "has no step"),
        ({"requirement": " "}, "covers no requirement"),
        ({"colour": "red"}, "is not a case"),
    ],
)
def test_the_gate_reads_the_file_itself(change, said):
    data = json.dumps({**draft("a").model_dump(), **change}).encode()
    facts = CaseFiles(tree="t", lines=tuple(examine("a.jsonl", data)))
    decision = judge(["valid-cases"], Evidence(tree="t", changes=(), may_edit=(), case_files=facts))
    assert (decision.allowed, said in decision.reason) == (not said, True)


def test_decisions_reach_the_library_and_the_log():
    library = fill(CASES[:2])
    Drafts(library).add([draft("a"), draft("b")])
    assert "[bold]\\x1b[2J" in cases_cli("review").stdout
    with pytest.raises(BadInput, match="no draft `c`"):
        cases_cli("accept", "a", "c")
    with pytest.raises(BadInput, match="`colour` is not a known key"):
        cases_cli("edit", "a", "--from", "-", stdin="colour: red")
    cases_cli("edit", "a", "--from", "-", stdin="steps:\n- action: Ask\n  expected: no\n")
    _, accepted = cases_json("accept", "a", "--by", "Kim")
    joined = library.cases()[-1]
    assert (joined.id, joined.status, joined.steps[0].expected) == ("a", "approved", "no")
    assert '"by":"Kim"' in Path(accepted["audit"]).read_text()
    _, rejected = cases_json("reject", "b")
    assert [each["requirement"] for each in rejected["uncovered"]] == ["R-b"]
    Drafts(library).add([draft("a"), draft("b")])  # written again, after the decisions
    assert (len(library.cases()), Drafts(library).waiting()) == (3, [])


@pytest.mark.slow
def test_an_evaluation_that_a_provider_cuts_short_pays_for_no_case_twice():
    fill()
    with FakeProvider(other=[answer("Open it")] * 4 + [error(401, "no")] + [forever(answer("Open it"))]) as provider:
        with pytest.raises(RedfirstError):
            cases_cli("evaluate", "--quick", *provider.flags())
        _, found = cases_json("evaluate", "--quick", *provider.flags())
        assert len(provider.requests) == found["held_out"] + 1


def test_review_asks_about_each_draft_on_a_terminal():
    library = fill(CASES[:1])
    Drafts(library).add([draft("a"), draft("b"), draft("c")])
    command = str(Path(sys.executable).with_name("redfirst"))
    child = pexpect.spawn(
        command, ["cases", "review"], env={**os.environ, "VISUAL": "sed -i s/Fine/Better/"}, timeout=120
    )
    for key in ("e", "a", "what", "r", "s"):
        child.expect("uit\\? ")
        child.sendline(key)
    child.expect("1 draft")
    assert [(case.id, case.steps[0].expected) for case in library.cases()[1:]] == [("a", "Better")]


def test_a_case_is_an_issue_by_its_id_or_as_a_file(tmp_path):
    fill()
    issue = read_issue("case:quiz-share")
    assert (issue.title, issue.labels) == ("Share quiz", ("test case",))
    assert "2. Send the quiz to a colleague\n   Expected: They can read the quiz" in issue.text
    (tmp_path / "case.json").write_text(CASES[-1].model_dump_json(indent=2))
    assert read_issue(tmp_path / "case.json") == issue
    with pytest.raises(BadInput, match="no case `nope`"):
        read_issue("case:nope")


def test_without_the_extra_the_error_says_how_to_get_it():
    fill()
    absent = "import sys; sys.modules.update(dict.fromkeys(['torch', 'numpy', 'faiss', 'transformers']))"
    start = f"{absent}; from redfirst.orchestrator.cli import main; main()"
    for command in (["train"], ["generate", "Delete a quiz"]):
        done = subprocess.run([sys.executable, "-c", start, "cases", *command], capture_output=True, text=True)
        assert (done.returncode, 'pip install ".[cases]"' in done.stdout + done.stderr) == (3, True)
