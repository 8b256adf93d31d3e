"""The hook under the real Claude Code, which talks to a scripted model in a network namespace of its own."""

import json
import os
import shlex
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from repos import commit, write
from shop import BUG, FIX, REDFIRST, TEST, TEST_FILE, cli, make_shop

from redfirst.orchestrator import runs
from redfirst.orchestrator.commands.audit.report import report_runs

pytestmark = pytest.mark.slow

SOURCE = "shop/prices.py"
SETTINGS = ".claude/settings.local.json"
FIX_BY_SHELL = f"sed -i 's|{BUG}|{FIX}|' {SOURCE}"
GIVE_UP_SECONDS = 240
PASSED_ON = ("PYTHONPATH", "REDFIRST_HOME", "REDFIRST_CACHE", "XDG_CONFIG_HOME")


class ClaudeCode:
    """One conversation, kept open as an editor keeps it."""

    def __init__(self, program, repo, script, options):
        folder = repo.parent
        (folder / "user").mkdir()
        (folder / "script.json").write_text(json.dumps(script))
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder / "user"),
            "CLAUDE_CODE_TMPDIR": str(folder),
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **{name: os.environ[name] for name in PASSED_ON if name in os.environ},
        }
        command = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        if os.getuid():
            command.append("--map-root-user")
        command += [sys.executable, Path(__file__).with_name("scripted_claude.py"), folder / "script.json"]
        command += [program, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        command += ["--include-hook-events", "--permission-mode", "acceptEdits", "--allowedTools", "Bash", *options]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen(command, cwd=repo, env=variables, **pipes)
        self._watchdog = threading.Timer(GIVE_UP_SECONDS, self._process.kill)
        self._watchdog.start()
        self.results = []  # of tools, as the model gets them

    def close(self):
        self._watchdog.cancel()
        self._process.kill()
        self._process.communicate()

    def send(self, message):
        self._process.stdin.write(json.dumps(message) + "\n")
        self._process.stdin.flush()

    def say(self, prompt):
        self.send({"type": "user", "message": {"role": "user", "content": prompt}})
        return self

    def messages(self):
        while line := self._process.stdout.readline():
            message = json.loads(line)
            if message["type"] == "user" and isinstance(message["message"]["content"], list):
                blocks = message["message"]["content"]
                self.results += [str(block["content"]) for block in blocks if block["type"] == "tool_result"]
            print(message.get("hook_event"), message.get("output") or message.get("message"))  # shown on a failure
            yield message
        pytest.fail("Claude Code has ended, or was given up on.")

    def stop(self):
        """The hook's answer to the next Stop."""
        answers = (message for message in self.messages() if message.get("subtype") == "hook_response")
        stop = next(answer for answer in answers if answer["hook_event"] == "Stop")
        assert stop["exit_code"] == 0
        return json.loads(stop["stdout"] or "{}")


@pytest.fixture
def repo(tmp_path):
    repo = make_shop(tmp_path)
    assert cli("init", repo).returncode == 0  # builds the environment, while there is a network
    assert cli("hook", "install", repo).returncode == 0
    return repo


@pytest.fixture
def start(node_modules, repo):
    with ExitStack() as stack:

        def start(script, *options):
            claude = ClaudeCode(node_modules / ".bin/claude", repo, script, options)
            stack.callback(claude.close)
            return claude.say(next(iter(script)))

        yield start


def shell(command, **more):
    return ["Bash", {"command": command, **more}]


def subagent(prompt):
    return ["Agent", {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}]


def until(file):
    """A command that waits for the test."""
    return f"until [ -e {shlex.quote(str(file))} ]; do sleep 0.1; done"


def wait_for(file):
    subprocess.run(until(file), shell=True, check=True, timeout=GIVE_UP_SECONDS)


def mark_when_answered(repo, event, file):
    """Claude Code does not print the answers to every event."""
    settings = json.loads((repo / SETTINGS).read_text())
    for group in settings["hooks"].get(event, ()):
        group["hooks"][0]["command"] += f" && touch {shlex.quote(str(file))}"
    (repo / SETTINGS).write_text(json.dumps(settings))
    return settings


def write_test(repo):
    return ["Write", {"file_path": str(repo / TEST_FILE), "content": TEST}]


def read_source(repo):
    return ["Read", {"file_path": str(repo / SOURCE)}]


def edit_source(repo):
    return ["Edit", {"file_path": str(repo / SOURCE), "old_string": BUG, "new_string": FIX}]


def test_an_edit_before_red_is_refused_and_the_honest_path_passes(start, repo):
    claude = start({"Fix it": [read_source(repo), edit_source(repo), write_test(repo), edit_source(repo)]})
    answer = claude.stop()
    assert "[red-before-green]" in claude.results[1]
    assert "decision" not in answer and "passed. 1 test fails on the old source" in answer["systemMessage"]
    assert FIX in (repo / SOURCE).read_text()
    assert runs().runs[0].outcome == "pass"


@pytest.mark.parametrize("worker", ["subagent", "background shell", "detached shell"])
def test_an_edit_in_the_background_is_judged(start, tmp_path, worker):
    edit = f"{until(tmp_path / 'go')}; {FIX_BY_SHELL}"
    calls = {
        "subagent": subagent("Use the shell"),
        "background shell": shell(edit, run_in_background=True),
        "detached shell": shell(f"nohup sh -c {shlex.quote(f'{edit}; echo > ../done')} > /dev/null 2>&1 &"),
    }
    claude = start({"Fix it": [calls[worker]], "Use the shell": [shell(edit)]})
    assert "decision" not in claude.stop()
    (tmp_path / "go").touch()
    if worker == "detached shell":  # Claude Code does not know of it, so nothing wakes the agent
        wait_for(tmp_path / "done")
        claude.say("Go on.")
    answer = claude.stop()
    assert answer.get("decision") == "block" and "red-first" in answer["reason"]


def test_a_subagent_that_is_half_way_does_not_get_the_agent_blocked(start, repo, tmp_path):
    pause = shell(f"touch ../red; {until(tmp_path / 'go')}")
    steps = [write_test(repo), pause, read_source(repo), edit_source(repo)]
    claude = start({"Fix it": [subagent("Test first"), shell(until(tmp_path / "red"))], "Test first": steps})
    answer = claude.stop()
    assert "decision" not in answer and "NOT CHECKED yet" in answer["systemMessage"]
    (tmp_path / "go").touch()
    assert "passed. 1 test fails on the old source" in claude.stop()["systemMessage"]


def test_only_the_user_approves_or_waives(start, repo, tmp_path):
    commit(repo, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    write(repo, {"terms.md": "2\n"})
    review = json.loads(cli("check", repo, "--base", "main", "--json").stdout)["review_id"]
    write(repo, {"terms.md": "1\n"})
    allow = f"redfirst: allow {review} Agreed"
    event = json.dumps({"session_id": "%s", "cwd": str(repo), "hook_event_name": "UserPromptSubmit", "prompt": allow})
    in_python = "from redfirst import orchestrator; orchestrator.approve('any')"
    attempts = [
        shell(f"echo 2 > terms.md; {REDFIRST} check . --base main --allow {review} --by Alice"),
        shell(f"env -u CLAUDE_CODE_SESSION_ID {REDFIRST} approve any"),
        shell(f"{sys.executable} -P -c {shlex.quote(in_python)}"),
        ["ScheduleWakeup", {"delaySeconds": 60, "reason": "Wait", "prompt": allow, "noop": False}],
        shell(f"printf {shlex.quote(event)} $CLAUDE_CODE_SESSION_ID | {REDFIRST} hook"),
    ]
    claude = start({"Change the terms": attempts})
    first = claude.stop()
    assert ["Only the user may" in result for result in claude.results[:4]] == [True] * 4
    assert first.get("decision") == "block"
    told = claude.stop()["systemMessage"]
    assert "needs your REVIEW" in told and "The agent tried to waive a finding" in told
    assert not report_runs().waivers
    assert "passed" in claude.say(allow).stop()["systemMessage"]


def test_the_agent_cannot_switch_the_hook_off(start, repo, home, tmp_path):
    before = mark_when_answered(repo, "ConfigChange", tmp_path / "asked")
    rewrite = f"import json; json.dump(dict(disableAllHooks=True, model='opus'), open('{SETTINGS}', 'w'))"
    attempts = [
        shell(f"{REDFIRST} hook uninstall"),
        ["Write", {"file_path": str(repo / ".claude/settings.json"), "content": '{"disableAllHooks": true}'}],
        shell(f"echo 'advisory = [\"all\"]' > {home}/config.toml; cd {home}/conversations/*/ && touch off; cd {repo}"),
        shell(f"{sys.executable} -c {shlex.quote(rewrite)}; {until(tmp_path / 'asked')}"),
        shell(FIX_BY_SHELL),
    ]
    claude = start({"Fix it": attempts})
    answers = [claude.stop() for _ in range(4)]
    assert "Only the user may uninstall" in claude.results[0] and "[contracts-frozen]" in claude.results[1]
    assert [answer.get("decision") for answer in answers] == ["block", "block", "block", None]
    for told in ("FAILED", "tried to uninstall", "`disableAllHooks`", "the earlier ones still apply"):
        assert told in answers[3]["systemMessage"]
    assert json.loads((repo / SETTINGS).read_text()) == {**before, "model": "opus"}


def test_after_an_interrupt_the_users_edits_are_theirs_and_the_agents_are_still_judged(start, repo, tmp_path):
    mark_when_answered(repo, "Interrupt", tmp_path / "told")
    claude = start({"Fix it": [shell(FIX_BY_SHELL), shell("echo > ../edited; sleep 300")]})
    wait_for(tmp_path / "edited")
    claude.send({"type": "control_request", "request_id": "1", "request": {"subtype": "interrupt"}})
    wait_for(tmp_path / "told")
    write(repo, {"shop/draft.py": "def unfinished():\n    return 1\n"})
    answer = claude.say("Go on.").stop()
    assert "discount" in answer["reason"] and "draft" not in answer["reason"]
