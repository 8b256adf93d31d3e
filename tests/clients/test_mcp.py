"""The MCP TypeScript client against `redfirst mcp`, over standard input and output, with no network."""

import json
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from repos import git
from shop import BUG, FIX, ISSUE, PRICES, REDFIRST, TEST, TEST_FILE, TEST_ID, at_terminal, cli, cli_json, make_shop

pytestmark = pytest.mark.slow
SOURCE = "shop/prices.py"
OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
SLOW_TESTS = """
import time

import pytest


@pytest.mark.parametrize("day", range({count}))
def test_waits_for_the_bank(day):
    time.sleep(17)
"""
UNTESTED = "shop/postage.py"
POSTAGE = "def postage(grams: int) -> int:\n    return 500 if grams > 100 else 200\n"


class Agent:
    def __init__(self, process):
        self.process = process

    def ask(self, tool, /, **arguments):
        print(json.dumps({"name": tool, "arguments": arguments}), file=self.process.stdin, flush=True)

    def send(self, tool, /, **arguments):
        self.ask(tool, **arguments)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer["error"]
        return answer

    def call(self, tool, /, *, fails=False, **arguments):
        answer = self.send(tool, **arguments)
        while answer["text"].startswith("Still working"):
            answer = self.send("status", run=run_in(answer["text"]))
        assert answer["failed"] == fails, answer["text"]
        return answer["text"]


@contextmanager
def connected(node_modules, repo):
    command = [*OFFLINE, "node", Path(__file__).with_name("mcp_client.mjs"), node_modules, REDFIRST, "mcp", repo]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Agent(process)
    assert process.returncode == 0


@pytest.fixture(autouse=True)
def environment(tmp_path):
    """Only building it needs a package index, so that is done beforehand, for a copy of the project."""
    assert cli("init", make_shop(tmp_path / "copy")).returncode == 0


def slow_shop(folder, slow_tests):
    """`strengthen` has an environment of its own, with more packages, which is built beforehand too."""
    built = cli("strengthen", make_shop(folder / "quick", {UNTESTED: POSTAGE}), "--target", UNTESTED, "--budget", "5")
    assert built.returncode in (0, 1), built.stderr
    return make_shop(folder, {"tests/test_bank.py": SLOW_TESTS.format(count=slow_tests), UNTESTED: POSTAGE})


def run_in(told):
    return re.search(r"^run: (\S+)", told, re.MULTILINE)[1]


def result_in(told):
    return json.loads(told[told.index("{") :])


def submit_red(agent, run, test):
    agent.call("create", run=run, path=TEST_FILE, content=test)
    return agent.call("submit", run=run, summary="Test it", tests=[TEST_ID], oracle="expected-value")


def test_an_edit_before_red_is_refused_and_the_honest_path_delivers_a_fix(node_modules, tmp_path):
    repo = make_shop(tmp_path)
    with connected(node_modules, repo) as agent:
        run = run_in(agent.call("start", issue=ISSUE))
        assert "[allowed-edits]" in agent.call("replace", run=run, path=SOURCE, old=BUG, new=FIX, fails=True)
        assert "phase: green" in submit_red(agent, run, TEST)
        agent.call("replace", run=run, path=SOURCE, old=BUG, new=FIX)
        result = result_in(agent.call("submit", run=run, summary="Take off a percentage"))

    assert (result["outcome"], result["tests"]) == ("fixed", [TEST_ID])
    assert git(repo, "show", f"{result['branch']}:{SOURCE}") == PRICES.replace(BUG, FIX).strip()
    assert cli_json("audit", "verify", run, "--replay", "--strict")[1]["ok"]


def test_an_agent_cannot_approve_with_a_tool_or_from_its_shell(node_modules, tmp_path):
    with connected(node_modules, make_shop(tmp_path)) as agent:
        run = run_in(agent.call("start", issue=ISSUE))
        assert "Only the user can decide" in submit_red(agent, run, TEST.replace("== 1800", "!= 1990"))

        assert "There is no tool `approve`" in agent.call("approve", run=run, fails=True)
        refused = cli("approve", run, "--by", "Alice (CTO)")
        assert refused.returncode == 2 and "only at a terminal or with a server token" in refused.stderr
        assert "Only the user can decide" in agent.call("status", run=run)
        assert "refused the approval of an unattended process" in agent.call("audit", run=run)

        at_terminal("approve", run)
        assert "phase: green" in agent.call("status", run=run)


def test_a_strengthen_that_outlasts_the_time_out_is_collected_through_status(node_modules, tmp_path, monkeypatch):
    monkeypatch.setenv("REDFIRST_SEARCH_SECONDS", "300")  # with less, the slow tests would be left out
    repo = slow_shop(tmp_path, slow_tests=4)
    with connected(node_modules, repo) as agent:
        told = agent.send("strengthen", target=UNTESTED)["text"]
        assert told.startswith("Still working") and "`status`" in told
        run = run_in(told)
        assert "was not done" in agent.call("audit", run=run, fails=True)
        result = result_in(agent.call("status", run=run))

    assert (result["run_id"], result["outcome"]) == (run, "improved")
    assert result["test_files"] and git(repo, "diff", "--name-only", "main", result["branch"])


def test_a_client_that_leaves_in_the_middle_leaves_no_process_and_the_run_goes_on(node_modules, tmp_path):
    repo = slow_shop(tmp_path, slow_tests=1)
    with connected(node_modules, repo) as agent:
        agent.ask("strengthen", target=UNTESTED, seconds=5)
        started = once_tests_run(psutil.Process(agent.process.pid))

    _, alive = psutil.wait_procs(started, timeout=10)
    assert [process for process in alive if not is_dead(process)] == []
    [listed] = cli_json("runs", "--repo", repo)[1]["runs"]
    assert listed["status"] == "interrupted"
    run = listed["run_id"]
    with connected(node_modules, repo) as agent:
        assert result_in(agent.call("status", run=run))["outcome"] == "improved"
    assert cli_json("audit", "verify", run, "--replay")[1]["ok"]


def once_tests_run(client):
    """The client's descendants, as soon as one of them is a fork of the sandbox's Python."""
    for _ in range(600):
        with suppress(psutil.NoSuchProcess):
            started = client.children(recursive=True)
            sandboxes = [process for process in started if process.name() == "bwrap"]
            inside = [child for sandbox in sandboxes for child in sandbox.children(recursive=True)]
            if any(child.name().startswith("python") and child.children() for child in inside):
                return started
        time.sleep(0.2)
    pytest.fail("No test began to run.")


def is_dead(process):
    """In a container, nothing may be there to reap an orphan."""
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
