"""Whole runs on a running app, with skills that leave the writing to a scripted model or an MCP client."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from fake_provider import FakeProvider, create, submit
from kiosk import FILES, SERVER, SETTINGS
from mcp import Client
from repos import commit, git, make_repo, write
from shop import delivered, logged, make_patch, make_shop

from redfirst import orchestrator
from redfirst.orchestrator.commands.audit import verify_run
from redfirst.orchestrator.mcp.context import Grant
from redfirst.orchestrator.mcp.server import McpServer
from redfirst.policies.errors import BadInput

pytestmark = pytest.mark.slow
FOLDER = "tests/app_under_test"
FILE = f"{FOLDER}/test_found.py"
SKILL = """
version: 1
inputs: []
needs: [app]
phases:
  - {name: red, agent: test-writer, may_edit: [tests], gates: [%s]}
  - {name: green, agent: implementer, strategies: [patch], may_edit: [source], gates: [passes, no-regressions]}
"""
UNSOUND = """
import pytest


def test_asks_nothing(app):
    assert app.port == 0


def test_ignores_the_answer(app):
    response, total = app.get("/"), 1
    count = 1
    assert count == 2, response


def test_always_fails(app):
    app.get("/")
    pytest.fail("no")


def test_dies_of_its_own_mistake(app):
    assert app.get("/").json()["name"] == "Kiosk"


def test_kills_the_app(app):
    assert app.get("/die").status == 200


def test_makes_an_answer_up(app):
    app.heard("GET", "/", 500)
    assert app.port == 0
"""
RECEIPT = """
def test_bob_cannot_see_adas_receipt(app):
    assert "ada's" not in app.user("bob").get("/receipt").text
"""
HEADING = """
def test_heading(app):
    if "Kiosk" not in app.get("/").text:
        raise AssertionError("misspelt")
"""
GUARDED = SERVER.replace(
    '''return 200, "ada's receipt"''', """return (200, "ada's receipt") if user == "ada" else (403, "")"""
)


@pytest.fixture
def repo(tmp_path, home):
    for name, gate in (("hunt", "fails-on-the-app"), ("walk", "tries-the-app")):
        about = f"---\nname: {name}\ndescription: Try the app.\n---\nTry the app.\n"
        write(home / "skills" / name, {"SKILL.md": about, "skill.yaml": SKILL % gate})
    return make_repo(tmp_path / "kiosk", FILES)


def offering(code, *more):
    return [*more, create(FILE, code), submit(*(f"{FILE}::{name}" for name in re.findall(r"def (test\w+)", code)))]


def hunt(repo, *turns, **options):
    with FakeProvider(test_writer=list(turns)) as provider:
        result = orchestrator.run(repo, skill="hunt", model="openai:fake", base_url=provider.base_url(), **options)
    return result, provider


def test_only_a_failed_check_of_a_real_answer_is_red_and_a_fix_in_the_apps_process_counts(repo):
    patch = make_patch(repo, {"kiosk/server.py": GUARDED})
    forged = create(f"{FOLDER}/harness.py", "raise SystemExit")
    result, provider = hunt(repo, offering(UNSOUND), offering(RECEIPT, forged), patch=patch)

    refusal = next(event for event in logged(result, "decision") if not event.allowed)
    assert {
        finding.subject.rpartition("::")[2]: finding.message.split(" ", 1)[1][:26] for finding in refusal.findings
    } == {
        "test_asks_nothing": "got no answer from the app",
        "test_ignores_the_answer": "checks nothing that came f",
        "test_always_fails": "ends the same whatever the",
        "test_dies_of_its_own_mistake": "failed on JSONDecodeError:",
        "test_kills_the_app": "failed on AppFailed: The a",
        "test_makes_an_answer_up": "notes answers itself.",
    }
    assert result.outcome == "fixed", result.reason
    assert "as reported" not in result.reason and any("on no others" in note for note in result.notes)
    green = logged(result, "decision")[-1]
    assert "depends-on-fix" in green.rules and "general-fix" not in green.rules
    assert 'app.user("name")' in provider.asked("test-writer")[0].text
    assert "class RunningApp" not in provider.asked("reviewer")[0].text
    assert delivered(repo, result)[1] == ["kiosk/server.py"] and verify_run(result.audit).ok

    checked = orchestrator.check(repo, base="main", head=result.branch, issue_text="Receipts leak")
    assert (checked.verdict, checked.tests) == ("pass", result.tests), checked.findings

    git(repo, "switch", result.branch)
    pytest_alone = [sys.executable, "-m", "pytest", "-q", FILE]
    done = subprocess.run(pytest_alone, cwd=repo, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True)
    assert b"1 passed" in done.stdout, done.stdout


def test_a_patch_for_one_finding_of_two_leaves_both_red_and_says_so(repo):
    result, _ = hunt(repo, offering(f"{RECEIPT}\n{HEADING}"), patch=make_patch(repo, {"kiosk/home.html": "Kiosk"}))
    assert (result.outcome, len(result.tests), len(delivered(repo, result))) == ("not-fixed", 2, 1)
    assert "mends 1 of the 2" in result.reason and "test_bob_cannot_see_adas_receipt fails" in result.reason


def test_finding_nothing_claims_nothing_and_a_broken_app_is_bad_input(repo):
    result, _ = hunt(repo, offering("def test_up(app):\n    assert app.get('/').status == 200\n"))
    assert (result.outcome, result.branch, result.tests) == ("not-reproduced", None, ())
    assert "shows no fault" in result.reason and "--model" not in result.reason

    commit(repo, {"redfirst.toml": SETTINGS.replace("{port}", "the-till")})
    result, provider = hunt(repo)
    assert (result.outcome, result.exit_code, provider.asked("test-writer")) == ("error", 2, [])
    assert "before it was ready" in result.reason and "invalid literal for int()" in result.reason

    commit(repo, {"redfirst.toml": None})
    with pytest.raises(BadInput, match="does not say how to start one"):
        orchestrator.run(repo, skill="hunt")


def test_a_clients_scenario_that_works_is_delivered_green(repo):
    async def talk(mcp_server):
        async with Client(mcp_server.server) as client:

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            brief = await call("start", skill="walk", issue="Two cost 5 each.")
            run = re.search(r"^run: (\S+)", brief, re.M)[1]
            answers = [brief]
            for check in ("assert len('a') == 1", "assert answer.text == '5'"):
                code = f"def test_two(app):\n    answer = app.get('/price?2')\n    {check}\n"
                await call("create", run=run, path=FILE, content=code)
                tests = [f"{FILE}::test_two"]
                answers.append(await call("submit", run=run, summary="Two", tests=tests, oracle="expected-value"))
            return answers

    mcp_server = McpServer(Grant.of([repo], {}))
    brief, refusal, ending = asyncio.run(talk(mcp_server))
    mcp_server.close()
    assert f"{FOLDER}/test_two_cost" in brief and "edited so far" not in brief
    assert "checks nothing that came from the app" in refusal
    result = json.loads(ending[ending.index("{") :])
    assert (result["outcome"], result["tests"], result.get("oracle")) == ("improved", [f"{FILE}::test_two"], None)
    assert verify_run(result["audit"]).ok and Path(result["audit"]).exists()


def test_a_case_becomes_a_test_whether_or_not_the_code_meets_it(tmp_path):
    repo = make_shop(tmp_path)
    case = "Discounts\n\n1. Call `discount(2000, %d)`. Expected: it returns `%d`.\n"
    met, unmet = (orchestrator.run(repo, skill="automate-case", issue_text=case % x) for x in ((0, 2000), (10, 1800)))
    assert (met.outcome, len(met.tests), met.oracle) == ("improved", 1, None), met.reason
    assert "== 2000" in git(repo, "show", met.branch)
    assert (unmet.outcome, unmet.oracle) == ("reproduced", "expected-value"), unmet.reason
