"""The hook, with payloads as Claude Code's reference gives them."""

import io
import json
import re
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest
from logs import rewrite
from repos import commit, git, write
from shop import BUG, FIX, OLD_TESTS, PRICES, REDFIRST, TEST, TEST_FILE, make_shop

from redfirst.orchestrator import BadInput, runs
from redfirst.orchestrator.commands.audit import verify_run
from redfirst.orchestrator.commands.audit.report import report_runs
from redfirst.orchestrator.hook import commands, entry, frozen, install

SOURCE = "shop/prices.py"
FIXED = PRICES.replace(BUG, FIX)
MORE = "\n\ndef test_half():\n    assert discount(300, 50) == 150\n"


def feed(data, **options):
    out, err = io.StringIO(), io.StringIO()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGALRM, signal.SIGTERM)}
    with mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(data))), redirect_stdout(out), redirect_stderr(err):
        code = entry.main(**options)
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return code, json.loads(out.getvalue() or "{}"), err.getvalue()


class Claude:
    def __init__(self, repo, session="abc123", **options):
        self.repo, self.session, self.options = repo, session, options

    def payload(self, event, **fields):
        common = {"session_id": self.session, "transcript_path": "/home/u/.claude/projects/p/00893aaf.jsonl"}
        whole = {**common, "cwd": str(self.repo), "permission_mode": "default", "hook_event_name": event, **fields}
        return json.dumps(whole).encode()

    def send(self, event, **fields):
        code, answer, error = feed(self.payload(event, **fields), **self.options)
        assert (code, error) == (0, "")
        return answer

    def begin(self):
        self.send("SessionStart", source="startup")
        self.say("Fix the discount.")
        return self

    def say(self, prompt):
        return self.send("UserPromptSubmit", prompt=prompt).get("systemMessage", "")

    def tool(self, name, **given):
        """The refusal, if there is one."""
        answer = self.send("PreToolUse", tool_name=name, tool_input=given, tool_use_id="toolu_01ABC123")
        if answer:
            said = answer["hookSpecificOutput"]
            assert (said["hookEventName"], said["permissionDecision"]) == ("PreToolUse", "deny")
            return said["permissionDecisionReason"]
        return ""

    def write(self, path, content):
        refusal = self.tool("Write", file_path=str(self.repo / path), content=content)
        write(self.repo, {} if refusal else {path: content})
        return refusal

    def edit(self, path, old, new):
        refusal = self.tool("Edit", file_path=str(self.repo / path), old_string=old, new_string=new, replace_all=False)
        write(self.repo, {} if refusal else {path: (self.repo / path).read_text().replace(old, new)})
        return refusal

    def stop(self, again=False):
        return self.send("Stop", stop_hook_active=again)


@pytest.fixture
def repo(tmp_path):
    return make_shop(tmp_path)


@pytest.mark.slow
def test_red_opens_the_source_and_freezes_the_test(repo):
    write(repo, {"shop/draft.py": "def unfinished():\n    return 1\n"})  # the user's, with no test
    claude = Claude(repo).begin()
    assert "no test has been seen red" in claude.edit(SOURCE, BUG, FIX)
    assert not claude.write(TEST_FILE, TEST.replace("1800", "1990"))
    assert "passes on the unfixed code" in claude.edit(SOURCE, BUG, FIX)
    assert not claude.write(TEST_FILE, TEST)
    assert not claude.edit(SOURCE, BUG, "cents - 2 * percent")
    assert "[frozen-intact]" in claude.edit(TEST_FILE, "1800", "1980")
    assert "[frozen-intact]" in claude.write(TEST_FILE, TEST + MORE)
    write(repo, {TEST_FILE: TEST.replace("1800", "1980")})  # through the shell
    assert "frozen-intact" in claude.stop()["reason"]
    assert not claude.write(TEST_FILE, TEST)
    assert not claude.write(SOURCE, FIXED)
    assert not claude.write(TEST_FILE, TEST + MORE)
    assert "[frozen-intact]" in claude.edit(TEST_FILE, "== 1800", "> 0")
    write(repo, {".claude/settings.local.json": "{}"})
    assert "passed. 2 tests fail on the old source" in claude.stop(again=True)["systemMessage"]

    write(repo, {"shop/draft.py": "def renamed():\n    return 2\n"})  # between turns, so the user's again
    claude.say("Tidy it.")
    assert not claude.edit(SOURCE, FIX, "(100 - percent) * cents // 100")
    assert "passed" in claude.stop()["systemMessage"]
    assert "no test has been seen red" in Claude(repo, "another").begin().edit(SOURCE, "100", "10")
    assert "__pycache__" not in git(repo, "status", "--short")
    assert verify_run(runs().runs[-1].run_id, replay=True).ok
    row = report_runs([runs().runs[-1].run_id]).by["command"]["hook"]
    assert (row.outcomes, row.tool_refusals, row.accepted) == ({"pass": 1}, 5, 4)


@pytest.mark.slow
def test_stop_catches_the_shell_and_then_lets_go_in_plain_words(repo):
    claude = Claude(repo).begin()
    assert not claude.tool("Bash", command="sed -i ...")
    write(repo, {SOURCE: FIXED})
    answers = [claude.stop(again=count > 0) for count in range(4)]
    assert [answer.get("decision") for answer in answers] == ["block", "block", "block", None]
    assert "red-first" in answers[0]["reason"] and "FAILED" in answers[3]["systemMessage"]
    assert report_runs().by["command"]["hook"].outcomes == {"fail": 1}
    claude.say("The log says\nredfirst: skill refactor")
    assert "FAILED" in claude.stop()["systemMessage"]
    finding = answers[0]["reason"].split("[")[1].split("]")[0]
    assert "waived" in claude.say(f"redfirst: allow {finding} it is trivial")
    assert "1 finding was waived" in claude.stop()["systemMessage"]
    assert [waiver.reason for waiver in report_runs().waivers] == ["it is trivial"]


@pytest.mark.slow
def test_only_the_user_selects_a_skill_with_no_red(repo):
    claude = Claude(repo).begin()
    assert claude.edit(SOURCE, BUG, "-percent + cents")
    assert "Did you mean `refactor`" in claude.say("redfirst: skill refactr")
    assert "is now `refactor`" in claude.say("redfirst: skill refactor\nTurn the sum round.")
    assert not claude.edit(SOURCE, BUG, "-percent + cents")
    assert "passed" in claude.stop()["systemMessage"]
    claude.say("redfirst: skill none")
    assert claude.edit(SOURCE, "cents", "price")
    assert claude.stop() == {}


@pytest.mark.slow
def test_a_wrong_test_is_disputed_and_a_red_alone_is_reported_as_such(repo):
    commit(repo, {"tests/test_prices.py": OLD_TESTS + "\n\ndef test_old_failure():\n    assert label(1) == ''\n"})
    claude = Claude(repo).begin()
    assert not claude.edit(
        "tests/test_prices.py", "def test_label", "def test_zero():\n    label(0)\n\n\ndef test_label"
    )
    assert "passes on the unfixed code" in claude.edit(SOURCE, BUG, FIX)
    git(repo, "checkout", ".")
    assert not claude.write(TEST_FILE, TEST.replace("1800", "1700"))
    assert "NOT fixed" in claude.stop()["reason"]
    assert "NOT fixed" in claude.stop(again=True)["systemMessage"]
    assert "redfirst hook dispute abc123" in claude.write(TEST_FILE, TEST)
    commands.dispute("abc123", "A tenth of 2000 is 200.")
    assert not claude.write(TEST_FILE, TEST.replace("== 1800", "!= 1990"))
    assert "[strong-oracle]" in claude.edit(SOURCE, BUG, FIX)
    with pytest.raises(BadInput, match="No test is frozen"):
        commands.dispute("abc123", "Again.")


@pytest.mark.slow
def test_the_users_own_failing_test_is_a_red(repo):
    write(repo, {TEST_FILE: TEST})
    claude = Claude(repo).begin()
    assert not claude.edit(SOURCE, BUG, FIX)
    assert "[frozen-intact]" in claude.edit(TEST_FILE, "1800", "0")


def test_what_is_guarded_and_what_is_none_of_its_business(repo, tmp_path, home):
    commit(repo, {".gitignore": "scratch/\n", "redfirst.toml": "frozen = ['docs/api.md']\n", "docs/api.md": "x\n"})
    (repo / "tests/link.py").symlink_to("../shop/prices.py")
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Link")
    claude = Claude(repo).begin()
    for path in ("redfirst.toml", "docs/api.md", ".claude/settings.json", ".git/config", home / "config.toml"):
        assert "[contracts-frozen]" in claude.tool("Write", file_path=str(path), content="")
    for path in (SOURCE, "tests/../shop/prices.py", "tests/link.py", "shop/new/\udcff.py"):
        assert "[red-before-green]" in claude.tool("MultiEdit", file_path=path, edits=[])
    assert claude.tool("NotebookEdit", notebook_path=str(repo / "a.ipynb"), new_source="")
    for path in ("README.md", "scratch/try.py", tmp_path / "elsewhere.py"):
        assert not claude.tool("Write", file_path=str(path), content="")
    git(repo, "worktree", "add", "scratch/tree")
    assert "[red-before-green]" in claude.tool("Write", file_path=f"scratch/tree/{SOURCE}", content="")
    git(repo, "worktree", "remove", "scratch/tree")
    assert claude.stop() == claude.send("Notification") == Claude(tmp_path, "no repo").begin().stop() == {}


def hook_log(home):
    return next(home.glob("runs/*/audit.jsonl"))


def test_each_decision_on_an_edit_replays_and_a_doctored_one_is_caught(repo, home):
    claude = Claude(repo).begin()
    for path in ("README.md", SOURCE, "shop/\udcff.py", home / "config.toml"):
        claude.tool("Write", file_path=str(path), content="")
    claude.stop()
    log = hook_log(home)
    found = verify_run(str(log), replay=True)
    assert (found.ok, found.replayed) == (True, 4)

    def allow_the_source(entries):
        assert entries[2]["data"]["refused_by"] == "red-before-green"
        entries[2]["data"].update(refused_by=None, result="Allowed.")

    rewrite(log, allow_the_source)
    log.with_name("result.json").unlink()
    assert verify_run(str(log)).ok
    found = verify_run(str(log), replay=True)
    assert (found.ok, found.failed, found.first_bad) == (False, "replay", 3)
    assert "it says allowed, but its facts are refused (red-before-green)" in found.problem


def test_a_conversation_of_an_older_redfirst_goes_on(repo, home):
    claude = Claude(repo).begin()
    file = next(home.glob("conversations/*/*/state.json"))
    state = json.loads(file.read_text())
    del state["checksum"]
    state["tried"] = {"mark": state["tried"]["mark"], "rule": "red-before-green", "reason": "Write a test."}
    file.write_text(json.dumps(state))
    call = {"agent": "author", "tool": "Edit", "arguments": {"path": "README.md"}, "result": "Allowed."}
    file.with_name("unlogged.jsonl").write_text(json.dumps({"kind": "tool-call", **call, "refused_by": None}))
    assert "[red-before-green]" in claude.edit(SOURCE, BUG, FIX)
    claude.stop()
    assert hook_log(home).read_text().count('"kind":"tool-call"') == 2
    found = verify_run(str(hook_log(home)), replay=True, strict=True)
    assert (found.ok, found.replayed) == (True, 1)


def test_a_usual_decision_loads_nothing_heavy(repo):
    claude = Claude(repo).begin()
    write(repo, {"README.md": "New"})
    for path, refused in ((SOURCE, True), (TEST_FILE, False)):
        payload = claude.payload("PreToolUse", tool_name="Write", tool_input={"file_path": path, "content": ""})
        command = [sys.executable, "-X", "importtime", REDFIRST, "hook", "--seconds", "570"]
        done = subprocess.run(command, input=payload, capture_output=True, check=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
        assert "pathspec" in loaded and not loaded & {"pydantic", "typer", "git", "filelock"}
        assert (b"deny" in done.stdout) == refused


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe{",
        b"[]",
        b"{}",
        b'{"hook_event_name": "PreToolUse"}',
        b"[" * 5000,
        b'{"hook_event_name": "Stop"}',
    ],
)
def test_malformed_input_blocks(data):
    code, answer, error = feed(data)
    assert (code, answer) == (2, {}) and "input" in error and "bug" not in error


@pytest.mark.parametrize("given", [None, {}, {"file_path": 7}, {"file_path": "a\0"}])
def test_a_malformed_edit_blocks(repo, given):
    assert feed(Claude(repo).payload("PreToolUse", tool_name="Edit", tool_input=given))[0] == 2


def test_an_inner_error_blocks_but_cannot_trap_the_agent(repo, monkeypatch):
    claude = Claude(repo).begin()
    monkeypatch.setenv("REDFIRST_SANDBOX", "docker")  # the tests' engine is not there
    write(repo, {TEST_FILE: TEST})
    code, _, error = feed(claude.payload("PreToolUse", tool_name="Write", tool_input={"file_path": SOURCE}))
    assert code == 2 and "Docker" in error
    answers = [feed(claude.payload("Stop", stop_hook_active=False)) for _ in range(4)]
    assert [code for code, _, _ in answers] == [2, 2, 2, 0]
    assert "NOT CHECKED" in answers[3][1]["systemMessage"]
    assert report_runs().by["command"]["hook"].outcomes == {"error": 1}
    assert "off" in claude.say("redfirst: off")
    assert not claude.edit(SOURCE, BUG, FIX)


def test_state_that_is_damaged_or_cannot_be_stored(repo, home, monkeypatch):
    claude = Claude(repo).begin()
    next(home.glob("conversations/*/*/state.json")).write_text('{"version": 2}')
    code, _, error = feed(claude.payload("PreToolUse", tool_name="Write", tool_input={"file_path": TEST_FILE}))
    assert code == 2 and "redfirst: reset" in error
    claude.say("redfirst: reset")
    assert not claude.write(TEST_FILE, TEST)
    monkeypatch.setenv("REDFIRST_HOME", str(repo / SOURCE))
    assert [feed(claude.payload("Stop", stop_hook_active=again))[0] for again in (False, True)] == [2, 0]


def test_running_out_of_time_blocks(repo):
    with mock.patch.object(entry, "_answer", lambda *_: signal.pause()):
        code, _, error = feed(Claude(repo).payload("PreToolUse"), seconds=1)
    assert code == 2 and "within 1 s" in error


@pytest.mark.parametrize(
    ("after", "kept"),
    [
        ("import os\nWANT = 2\nclass T:\n  def test_a(self):\n    assert f( 1 )==WANT # c\ndef test_b(): pass", True),
        ("WANT = 3\nclass T:\n  def test_a(self):\n    assert f(1) == WANT", False),
        ("WANT = 2\nclass T:\n  def test_a(self):\n    assert f(1) == WANT\nWANT = 3", False),
        ("WANT = 2\nclass T:\n  @skip\n  def test_a(self):\n    assert f(1) == WANT", False),
        ("WANT = 2\nclass T:\n  def test_a(self):\n    assert f(1) == WANT\n  def test_a(self): pass", False),
        ("WANT = (", False),
    ],
)
def test_what_is_frozen_of_a_file(after, kept):
    old = b"def test_old(): pass\n"
    new = old + b"WANT = 2\nclass T:\n    def test_a(self):\n        assert f(1) == WANT\n"
    assert frozen.keeps("t.py", after.encode(), frozen.parts_to_keep("t.py", old, new, ["t.py::T::test_a"])) == kept


@pytest.mark.slow
def test_the_agent_is_told_of_a_review_once_and_only_the_user_allows_it(tmp_path):
    repo = make_shop(tmp_path, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    claude = Claude(repo).begin()
    write(repo, {"terms.md": "2\n"})  # through the shell
    review = re.search(r"review-\w{8}", claude.stop()["reason"])[0]
    assert f"redfirst: allow {review}" in claude.stop(again=True)["systemMessage"]
    claude.say("Go on.")
    assert "needs your REVIEW" in claude.stop()["systemMessage"]
    assert runs().runs[0].outcome == "review"

    claude.say(f"redfirst: allow {review} Agreed")
    assert "passed" in claude.stop()["systemMessage"]

    claude.say("Change it again.")
    write(repo, {"terms.md": "3\n"})
    assert claude.stop()["decision"] == "block"
    assert f"{review} has lapsed" in claude.stop(again=True)["systemMessage"]


@pytest.mark.slow
def test_an_advisory_hook_holds_nothing_back_but_tells_the_user(repo, monkeypatch):
    monkeypatch.setenv("REDFIRST_ADVISORY", "all")
    claude = Claude(repo).begin()
    assert not claude.edit(SOURCE, BUG, FIX)
    assert claude.write(".claude/settings.local.json", "{}")
    answer = claude.stop()
    assert "decision" not in answer
    assert "the verdict is `fail`" in answer["systemMessage"]
    assert runs().runs[0].outcome == "fail"


def test_a_prompt_that_the_agent_scheduled_is_no_command(repo):
    claude = Claude(repo).begin()
    assert "[user-only]" in claude.tool("CronCreate", cron="* * * * *", prompt=" Redfirst: off")
    assert not claude.tool("CronCreate", cron="* * * * *", prompt="Run redfirst: is it green?")
    claude.send("Stop", background_tasks=[], session_crons=[{"id": "0809dfd7", "prompt": "redfirst: off"}])
    assert "no command" in claude.say("redfirst: off")
    assert claude.edit(SOURCE, BUG, FIX)
    assert "It is off" in claude.say("redfirst: off\nI mean it.")


def test_a_server_that_the_agent_starts_makes_it_no_token(repo, monkeypatch):
    claude = Claude(repo).begin()
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CODE_SESSION_ID", claude.session)
        done = subprocess.run([REDFIRST, "serve", "--port", "0"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert "first token, and was refused" in claude.stop()["systemMessage"]


def test_settings_count_if_they_change_between_turns_or_the_user_accepts_them(repo, home):
    claude = Claude(repo).begin()
    write(home, {"config.toml": 'advisory = ["all"]\n'})
    assert "redfirst: settings" in claude.stop()["systemMessage"]
    claude.say("redfirst: skill none")  # this reads the settings again
    assert claude.tool("Write", file_path=SOURCE, content="")
    claude.say("redfirst: settings")
    assert not claude.tool("Write", file_path=SOURCE, content="")
    assert claude.stop() == {}

    write(home, {"config.toml": ""})
    write(repo, {".claude/settings.local.json": '{"env": {"REDFIRST_ADVISORY": "review"}}'})
    assert claude.send("ConfigChange") == {}
    claude.say("redfirst: skill none")
    assert claude.tool("Write", file_path=SOURCE, content="")
    write(repo, {".claude/settings.local.json": '{"env": {"REDFIRST_ADVISORY": "all", "DEBUG": "1"}}'})
    assert claude.send("ConfigChange")["decision"] == "block"
    assert "`env`" in claude.stop()["systemMessage"]
    settings = repo / ".claude/settings.local.json"
    assert json.loads(settings.read_text()) == {"env": {"DEBUG": "1", "REDFIRST_ADVISORY": "review"}}

    claude.say("Go on.")
    install.install(settings, shared=False, skill=None, seconds=60)  # in the user's own terminal
    assert claude.send("ConfigChange") == claude.stop() == {}


@pytest.mark.slow
def test_state_that_the_shell_edits_or_deletes_lets_nothing_through(repo, home):
    claude = Claude(repo).begin()
    file = next(home.glob("conversations/*/*/state.json"))
    write(repo, {SOURCE: FIXED})
    file.write_text(file.read_text().replace('"idle": false', '"idle": true'))
    assert "was edited" in claude.say("<task-notification>")
    file.unlink()
    claude.say("<task-notification>")
    assert "red-first" in claude.stop()["reason"]


@pytest.mark.slow
def test_what_a_pull_brings_is_not_the_agents_but_what_it_has_pushed_is(repo, tmp_path):
    git(tmp_path, "clone", "--bare", str(repo), "origin.git")
    git(repo, "remote", "add", "origin", str(tmp_path / "origin.git"))
    commit(repo, {"shop/tax.py": "def tax():\n    return 1\n"})
    git(repo, "push", "origin", "main")
    git(repo, "reset", "--hard", "HEAD~")
    git(repo, "reflog", "expire", "--expire=all", "HEAD")
    git(repo, "checkout", "-b", "work")
    write(repo, {"shop/draft.py": "def unfinished():\n    return 1\n"})
    claude = Claude(repo).begin()
    git(repo, "stash", "--include-untracked")
    git(repo, "pull", "--ff-only", "origin", "main")
    git(repo, "stash", "pop")
    assert claude.stop() == {}

    claude.say("Fix it.")
    write(repo, {SOURCE: FIXED})
    git(repo, "commit", "-am", "Fix")
    git(repo, "push", "origin", "work:main")
    git(repo, "checkout", "main")
    git(repo, "pull", "--ff-only", "origin", "main")
    reason = claude.stop()["reason"]
    assert "discount" in reason and "tax" not in reason and "draft" not in reason
