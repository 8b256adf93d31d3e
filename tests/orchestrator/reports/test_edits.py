"""The report is the diff, with each edit's status beside it."""

import json

import pytest
from markdown_it import MarkdownIt
from reviews import PINNED, UNPINNED, finding_on, made_of, review_of

from redfirst.orchestrator import RunResult
from redfirst.orchestrator.reports.markdown import markdown
from redfirst.orchestrator.reports.sarif import sarif
from redfirst.orchestrator.reports.screen import show_check, show_run

MARKUP = "``` <img src=x> [a](b) \x1b[31m\u202e\n\n```\n# title\n</details><script>"


@pytest.fixture(params=["terminal", "markdown"])
def shown(request, capsys):
    def show(result):
        if request.param == "markdown":
            return markdown(result)
        show_check(result, as_json=False)
        return capsys.readouterr().out

    return show


def test_a_review_says_each_thing_once(shown):
    result = review_of(PINNED, UNPINNED, more=(finding_on(UNPINNED, "red-first"), *review_of().findings))
    text = shown(result)
    once = ("- return cents // 10", "+ return (cents + 5) // 10", UNPINNED.evidence, "tax(cents=105)", "def test_tax")
    for part in (*once, "was: 5", "now: 6", "Add a test.", f"--allow {result.review_id}", "- total = 0"):
        assert text.count(part) == 1, part
    assert all(finding.id in text for finding in result.findings)
    assert "retold" not in text
    assert "2 edits: 1 pinned, 1 unpinned" in text
    assert text.index("shop/prices.py:12") < text.index("shop/cart.py:4")


def test_thousands_of_edits_stay_readable_and_a_fault_comes_first(shown):
    holding = [PINNED.model_copy(update={"line": line}) for line in range(1, 3001)]
    asking = [UNPINNED.model_copy(update={"line": line, "digest": f"d{line}"}) for line in range(1, 2001)]
    fault = finding_on(PINNED, "general-fix").model_copy(update={"review": False, "digest": ""})
    text = shown(review_of(*holding, *asking, more=(fault,)))
    assert len(text) < 65_536
    assert text.index(fault.id) < text.index("unpinned" + ("`" if text.startswith("##") else "  "))
    assert "need review. `--json` has them all." in text
    assert "5000 edits: 3000 pinned, 2000 unpinned" in text


@pytest.mark.parametrize("text", ["\x1b" * 9000, "`" * 9000, "x\n" * 9000])
def test_long_text_cannot_overflow_a_comment(text):
    edits = [made_of(text).model_copy(update={"line": line}) for line in range(1, 100)]
    holding = [edit.model_copy(update={"status": "pinned", "digest": ""}) for edit in edits]
    assert len(markdown(review_of(*edits, *holding))) < 65_536


def test_an_edits_text_stays_text(shown):
    edit = made_of(MARKUP)
    result = review_of(edit, edit.model_copy(update={"status": "pinned", "line": 2}))
    text = shown(result)
    assert "<img" in text and "\x1b" not in text and "\u202e" not in text
    page = MarkdownIt().render(markdown(result))
    assert not any(tag in page for tag in ("<img", "<script", "<a ", "<h1"))


def test_a_waiting_run_shows_what_it_asks(capsys):
    check = review_of(PINNED, UNPINNED)
    first = check.findings[0]
    reason = f"Approve or reject it. [{first.id}] {first.message}"
    asked = {"findings": check.findings, "edits": check.edits, "next_command": "redfirst approve 1"}
    show_run(RunResult(outcome="waiting", reason=reason, exit_code=4, **asked), as_json=False)
    text = capsys.readouterr().out
    for part in (first.message, "tax(cents=105)", "- total = 0", "Approve or reject it.", "redfirst approve 1"):
        assert text.count(part) == 1, part


def test_sarif_has_a_result_for_each_finding_and_lists_every_edit():
    result = review_of(PINNED, UNPINNED)
    (run,) = json.loads(json.dumps(sarif(result)))["runs"]
    expectation, about_the_edit = (each["message"]["text"] for each in run["results"])
    assert "input: tax(cents=105)\nold: 10\nnew: 11" in about_the_edit and result.review_id in about_the_edit
    assert "was: 5\nnow: 6" in expectation
    assert [edit["status"] for edit in run["properties"]["edits"]] == ["unpinned", "pinned"]
