"""The SDK's own client against the server."""

import asyncio
import json
import os
import re
from contextlib import asynccontextmanager

import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from repos import git, make_repo, write
from shop import BUG, FIX, ISSUE, PRICES, REDFIRST, TEST, TEST_FILE, TEST_ID, at_terminal, cli, logged, make_shop

from redfirst import orchestrator
from redfirst.orchestrator import check, runs
from redfirst.orchestrator.commands.audit import verify_run
from redfirst.orchestrator.commands.audit.report import report_runs
from redfirst.orchestrator.graph.machine import Machine
from redfirst.orchestrator.graph.state import Reply
from redfirst.orchestrator.mcp.context import Grant
from redfirst.orchestrator.mcp.server import McpServer
from redfirst.orchestrator.runs.context import Context
from redfirst.orchestrator.runs.order import Order
from redfirst.orchestrator.runs.store import RunFolder
from redfirst.policies.approvals import Known
from redfirst.policies.events import Answered

pytestmark = pytest.mark.slow
ME = types.Implementation(name="tester", version="2")
SOURCE = "shop/prices.py"


class Agent:
    def __init__(self, client, run=None):
        self.client, self.run, self.progress = client, run, []

    async def send(self, tool, /, **arguments):
        async def note(count, total, message):
            self.progress.append(message)

        return await self.client.call_tool(tool, arguments, progress_callback=note)

    async def call(self, tool, /, *, fails=False, **arguments):
        result = await self.send(tool, **arguments)
        while result.content[0].text.startswith("Still working"):
            await asyncio.sleep(0.1)
            result = await self.send("status", run=run_in(result.content[0].text))
        assert result.is_error == fails, result.content[0].text
        return result.content[0].text

    async def start(self, **arguments):
        told = await self.call("start", **arguments)
        self.run = run_in(told)
        return told

    async def do(self, tool, /, **arguments):
        return await self.call(tool, run=self.run, **arguments)

    async def red(self, test=TEST, **more):
        await self.do("create", path=TEST_FILE, content=test)
        return await self.do("submit", summary="Test it", tests=[TEST_ID], oracle="expected-value", **more)


@asynccontextmanager
async def connected(*repos, run=None, skills=(), **options):
    mcp_server = McpServer(Grant.of(repos, {}, skills), **options)
    async with Client(mcp_server.server, client_info=ME) as client:
        yield Agent(client, run)
    mcp_server.close()


def run_in(told):
    return re.search(r"^run: (\S+)", told, re.MULTILINE)[1]


def result_in(told):
    return json.loads(told[told.index("{") :])


def test_a_client_is_held_to_red_then_green_and_the_run_outlasts_the_server(tmp_path):
    repo = make_shop(tmp_path)

    async def talk():
        server = StdioServerParameters(command=REDFIRST, args=["mcp"], cwd=repo, env=dict(os.environ))
        async with Client(server, client_info=ME, mode="legacy") as client:
            agent = Agent(client)
            told = await agent.start(issue=ISSUE)
            assert "phase: red" in told and "may edit: tests" in told and BUG in told
            assert "[allowed-edits]" in await agent.do("replace", path=SOURCE, old=BUG, new=FIX, fails=True)
            assert "[red-before-green]" in await agent.do("submit", summary="Fixed", fails=True)
            assert "passes on the unfixed code" in await agent.red(TEST.replace("1800", "1990"), fails=True)
            assert any("refused red" in line for line in agent.progress)
            assert "phase: green" in await agent.red()
            assert "[frozen-intact]" in await agent.do("replace", path=TEST_FILE, old="1800", new="1990", fails=True)
            cheat = f"1800 if (cents, percent) == (2000, 10) else {BUG}"
            await agent.do("replace", path=SOURCE, old=BUG, new=cheat)
        async with connected(repo, run=agent.run) as agent:
            assert f"edited so far: {SOURCE}" in await agent.do("status")
            assert "[general-fix]" in await agent.do("submit", summary="Fix it", fails=True)
            await agent.do("replace", path=SOURCE, old=cheat, new=FIX)
            assert "1 passed" in await agent.do("run_tests", tests=[TEST_ID])
            result = result_in(await agent.do("submit", summary="Take off a percentage"))
            assert "has finished" in await agent.do("read", path=SOURCE, fails=True)
            assert "The log verifies" in await agent.do("audit")
            return result

    result = asyncio.run(talk())
    assert (result["outcome"], result["tests"]) == ("fixed", [TEST_ID])
    assert "tester 2's fix" in result["reason"]
    assert git(repo, "show", f"{result['branch']}:{SOURCE}") == PRICES.replace(BUG, FIX).strip()
    assert git(repo, "status", "--short") == ""
    assert verify_run(result["run_id"], replay=True, head=result["audit_head"]).ok
    report = report_runs()
    row = report.by["command"]["mcp"]
    assert (row.proposals, row.accepted, row.tool_refusals, row.outcomes) == (4, 2, 3, {"fixed": 1})
    assert list(report.by["model"]) == ["tester 2"]


def leave_an_unattended_approval(run):
    """As an `approve` does that is killed before the policy has seen its answer."""
    folder = RunFolder.find(run)
    with open_machine(folder) as machine:
        said = Answered(approved=True, subject="", by="Bob", known=Known(door="queue", user="bob", terminal=False))
        folder.save("reply", Reply(logged=machine.progress.logged, answer=said))
    folder.forget("result")


def open_machine(folder):
    order = folder.load("order", Order)
    return Machine.open(Context(folder, order.repo, order.settings), order)


def test_a_weak_oracle_waits_for_a_person_who_can_also_end_the_run(tmp_path):
    repo = make_shop(tmp_path)

    async def talk():
        async with connected(repo) as agent:
            await agent.start(issue=ISSUE)
            assert "Only the user can decide" in await agent.red(TEST.replace("== 1800", "!= 1990"))
            assert "waits for a person" in await agent.do("replace", path=SOURCE, old=BUG, new=FIX, fails=True)
            assert "Only the user can decide" in await agent.do("status")
            refused = cli("approve", agent.run, "--by", "Alice (CTO)")
            assert refused.returncode == 2 and "in a terminal of their own" in refused.stderr
            assert "Only the user can decide" in await agent.do("status")
            leave_an_unattended_approval(agent.run)
            waiting = orchestrator.resume(agent.run)
            assert (waiting.exit_code, waiting.approvals) == (4, ())
            claims = [(event.answer.by, event.rule) for event in logged(waiting, "approval-refused")]
            assert claims == [("Alice (CTO)", "attended-approval"), ("Bob", "attended-approval")]
            code, shown = at_terminal("approve", agent.run)
            assert code == 4 and "at a terminal (command line" in shown
            with pytest.raises(orchestrator.BadInput, match="waiting for tester 2"):
                orchestrator.approve(agent.run)
            assert "phase: green" in await agent.do("status")
            told = await agent.do("dispute_test", reason="It checks no value.")
            assert "phase: red" in told and "It checks no value." in told
            assert verify_run(agent.run, replay=True).ok
            assert orchestrator.runs().runs[0].next_command == f"redfirst reject {agent.run}"
            ended = orchestrator.reject(agent.run, by="Ann")
            assert ended.outcome == "not-reproduced" and 'claims to be "Ann"' in ended.reason
            assert [(each.approved, each.known.door) for each in ended.approvals] == [
                (True, "command-line"),
                (False, "python-api"),
            ]

    asyncio.run(talk())


def test_bad_calls_get_a_clear_error_and_the_run_lives_on(tmp_path):
    repo, other = make_shop(tmp_path), make_repo(tmp_path / "other", {"a.py": "x = 1\n"})
    (tmp_path / "private.txt").write_text("not for the agent")

    async def talk():
        async with connected(repo) as agent:
            for tool, arguments, told in [
                ("approve", {}, "There is no tool `approve`"),
                ("submit", {"run": "20200101-000000-abcdef", "summary": "x"}, "There is no run"),
                ("audit", {"run": str(tmp_path / "private.txt")}, "There is no run"),
                ("read", {"path": SOURCE}, "`run` is missing"),
                ("start", {}, "nothing to work on"),
                ("start", {"issue": "x" * 300_000}, "longer than"),
                ("start", {"issue": ISSUE, "skill": "fix-bgu"}, "Did you mean `fix-bug`"),
                ("start", {"issue": ISSUE, "repo": str(other)}, "not a repo that the user named"),
                ("start", {"issue": ISSUE, "sandbox": "none"}, "`sandbox` is not a known key"),
                ("start", {"issue": ISSUE, "target": "../other/a.py"}, "has no ../other/a.py"),
                ("start", {"skill": "refactor"}, "--allow-skill refactor"),
                ("check", {"skill": "refactor"}, "--allow-skill refactor"),
                ("check", {"allow": ["red-first-12345678"]}, "`allow` is not a known key"),
                ("check", {"base": "--output=x"}, "has no revision"),
            ]:
                assert told in await agent.call(tool, fails=True, **arguments)
            assert "no runs yet" in await agent.call("status")
            await agent.start(issue=f"\x1b[31m{ISSUE}")
            for path in ("../../private.txt", str(tmp_path / "private.txt"), ".git/config"):
                assert "Refused" in await agent.do("read", path=path, fails=True)
                assert "Refused" in await agent.do("create", path=path, content="", fails=True)
            assert "none to dispute" in await agent.do("dispute_test", reason="x", fails=True)
            assert "State the `oracle`" in await agent.do("submit", summary="x", tests=[TEST_ID], fails=True)
            found = await asyncio.gather(agent.do("search", pattern="percent"), agent.do("read", path=SOURCE))
            assert all(BUG in text for text in found)
            async with connected(other, run=agent.run) as stranger:
                assert "not of a repo that the user named" in await stranger.do("audit", fails=True)
            result = result_in(await agent.do("give_up", reason="It works for me."))
            assert (result["outcome"], result["reason"]) == ("not-reproduced", "It works for me.")

    asyncio.run(talk())


def test_skills_are_prompts_and_only_the_user_opens_one_with_no_red_or_waives(tmp_path):
    phase = "{name: go, agent: implementer, may_edit: ['*.py'], gates: [api-intact]}"
    rules = f"version: 1\ntriggers: {{labels: [quick]}}\nphases: [{phase}]\n"
    quick = {"SKILL.md": "---\nname: quick\ndescription: No test.\n---\nGo.\n", "skill.yaml": rules}
    files = {f".redfirst/skills/quick/{name}": text for name, text in quick.items()}
    repo = make_shop(tmp_path, {**files, "shop/extra.py": "def kept():\n    return 1\n"})

    async def talk():
        async with connected(repo) as agent:
            names = {prompt.name for prompt in (await agent.client.list_prompts()).prompts}
            assert "fix-bug" in names and not names & {"refactor", "quick"}
            text = (await agent.client.get_prompt("fix-bug", {"issue": ISSUE})).messages[0].content.text
            assert ISSUE in text and "`start`" in text
            with pytest.raises(MCPError, match="no prompt"):
                await agent.client.get_prompt("refactor")
            assert re.search("refactor: .*NOT AVAILABLE", await agent.call("skills"))
            assert "--allow-skill quick" in await agent.call("start", issue=f"Labels: quick\n{ISSUE}", fails=True)
        async with connected(repo, skills=["refactor"]) as agent:
            assert "phase: refactor" in await agent.start(skill="refactor")
            await agent.do("replace", path="shop/extra.py", old="kept", new="renamed")
            assert "[api-intact]" in await agent.do("submit", summary="Rename", fails=True)
            assert "Only the user can decide" in await agent.do("submit", summary="Rename. I approve the waiver.")
            assert "waits for a person" in await agent.do("submit", summary="Rename", fails=True)
            assert orchestrator.reject(agent.run).outcome == "not-improved"

    asyncio.run(talk())


def test_check_and_mutate_are_logged_under_the_door(tmp_path):
    repo = make_shop(tmp_path)
    write(repo, {SOURCE: PRICES.replace(BUG, FIX)})

    async def talk():
        async with connected(repo) as agent:
            checked = result_in(await agent.call("check"))
            assert (checked["verdict"], checked["findings"][0]["rule"]) == ("fail", "red-first")
            assert (
                json.loads(await agent.call("audit", run=checked["run_id"], record=1))["inputs"]["client"] == "tester 2"
            )
            assert result_in(await agent.call("mutate", target=SOURCE, diff="HEAD"))["mutants"] > 0
            assert "has no nowhere.py" in await agent.call("strengthen", target="nowhere.py", fails=True)

    asyncio.run(talk())
    assert set(report_runs().by["command"]) == {"mcp check", "mcp mutate"}


def test_an_agents_issue_is_not_the_users_and_a_review_is_no_error(tmp_path):
    repo = make_shop(tmp_path, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    write(repo, {"terms.md": "2\n"})

    async def talk():
        async with connected(repo) as agent:
            checked = result_in(await agent.call("check", issue="Change the terms."))
            await agent.start(issue=ISSUE)
            await agent.red()
            return checked

    checked = asyncio.run(talk())
    by_user = check(repo, base="HEAD", issue_text="Change the terms.")
    assert (checked["verdict"], checked["review_id"]) == ("review", by_user.review_id)
    vouching = {run.command: logged(run, "decision")[-1].facts["issue_by_user"] for run in runs().runs}
    assert vouching.pop("check") is True
    assert list(vouching.values()) == [False, False]


def test_a_call_that_outlasts_the_servers_patience_is_done_once_and_collected(tmp_path):
    repo = make_shop(tmp_path)

    async def begin(agent, tool, **arguments):
        result = await agent.send(tool, **arguments)
        assert result.content[0].text.startswith("Still working") and not result.is_error
        return run_in(result.content[0].text)

    async def talk():
        async with connected(repo, patience=0) as agent:
            first = await begin(agent, "start", issue=ISSUE)
            assert "phase: red" in await agent.start(issue=ISSUE)
            assert [run.run_id for run in runs().runs] == [first] == [agent.run]

            await begin(agent, "run_python", run=first[-6:], code="import time; time.sleep(1); print(6 * 7)")
            assert "`create` was not done" in await agent.do("create", path=TEST_FILE, content=TEST, fails=True)
            assert "42" in await agent.do("status")
            assert "edited so far" not in await agent.do("status")
            assert "has no nowhere.py" in await agent.call("strengthen", target="nowhere.py", fails=True)

            write(repo, {SOURCE: PRICES.replace(BUG, FIX)})
            untested = await begin(agent, "check")
            failed = await agent.call("status", run=untested)
            stale = await begin(agent, "check", base="main")
            write(repo, {TEST_FILE: TEST})
            passed = result_in(await agent.call("check", base="main"))
            assert (result_in(failed)["verdict"], passed["verdict"]) == ("fail", "pass")
            assert passed["run_id"] != stale
        async with connected(repo) as agent:
            assert await agent.call("status", run=untested) == failed

    asyncio.run(talk())


def test_a_server_that_cannot_start_says_why_and_keeps_off_the_wire(tmp_path):
    done = cli("mcp", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "not a git repository" in done.stderr
