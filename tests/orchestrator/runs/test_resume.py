"""Runs that are cut off, at exact places and at random ones, and then go on."""

import importlib.util
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import crashes
import pytest
from crashes import by_turn, run_words, steady_provider, story
from fake_provider import FakeProvider, create, error, forever, submit
from repos import git, write
from shop import (
    ISSUE,
    KEYS,
    TEST,
    TEST_FILE,
    TEST_ID,
    WRITE_FIX,
    WRITE_TEST,
    cli,
    cli_json,
    delivered,
    logged,
    make_shop,
    run_with,
)

from redfirst import orchestrator
from redfirst.orchestrator.commands.audit import verify_run

pytestmark = pytest.mark.slow


def start(fault, place, count, *words):
    command = [sys.executable, crashes.__file__, fault, place, str(count), *words, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def crash(*arguments):
    with start(*arguments) as process:
        printed = process.stdout.read()
    return process.returncode, printed and json.loads(printed)


def only_run(status):
    [run] = orchestrator.runs().runs
    assert run.status == status
    return run.run_id


def assert_whole(result, commits):
    found = verify_run(result.run_id, head=result.audit_head, replay=True)
    assert (found.ok, found.finished, len(found.commits)) == (True, True, commits), found.problem
    assert len(logged(result, "started")) == 1
    moves = [(event.source, event.target) for event in logged(result, "transition")]
    assert [source for source, _ in moves[1:]] == [target for _, target in moves[:-1]]


def test_kills_before_the_first_record_in_a_record_in_delivery_and_in_sealing(tmp_path, home):
    repo = make_shop(tmp_path)
    assert crash("kill", "started", 1, *run_words(repo, "patch"))[0] == -signal.SIGKILL
    run = only_run("interrupted")
    with pytest.raises(orchestrator.BadInput, match="not waiting"):
        orchestrator.approve(run)
    assert crash("torn", "decision", 2, "resume", run)[0] == -signal.SIGKILL
    assert not orchestrator.verify_audit(run).ok
    for index in (home / "runs" / run / "work/git").glob("index-*"):
        index.with_suffix(".lock").touch()
    write(repo, {f".git/refs/heads/redfirst/discount-takes-off-cents-not-percent-{run[-6:]}.lock": ""})
    for place in ("delivery", "seal", "result"):
        assert crash("kill", place, 1, "resume", run)[0] == -signal.SIGKILL
        only_run("interrupted")

    code, printed = cli_json("resume", run[-6:])

    result = orchestrator.RunResult(**printed)
    assert (code, result.outcome, printed.keys() >= KEYS) == (0, "fixed", True)
    assert_whole(result, commits=2)
    assert delivered(repo, result) == [list(result.test_files), ["shop/prices.py"]]
    assert git(repo, "branch", "--format=%(refname:short)").split() == ["main", result.branch]
    assert [len(logged(result, kind)) for kind in ("decision", "delivery", "seal")] == [2, 1, 1]
    assert [event.dropped_bytes for event in logged(result, "resumed")] == [0, 25, 0, 0]
    assert "half-written" in cli("audit", "show", run).stdout
    code, refusal = cli_json("resume", run)
    assert (code, refusal.keys() >= KEYS) == (2, True)
    assert f"has finished: fixed, on the branch {result.branch}" in refusal["reason"]


def test_ctrl_c_a_full_disk_and_a_kill_cost_no_model_call(tmp_path):
    repo = make_shop(tmp_path)
    with steady_provider() as provider:
        code, first = crash("ctrl-c", "tool-call", 4, *run_words(repo, "model", provider), "--no-fix")
        run = only_run("interrupted")
        assert (code, first["next_command"]) == (130, f"redfirst resume {run}")
        assert orchestrator.verify_audit(run).ok
        assert crash("kill", "model-call", 3, "resume", run)[0] == -signal.SIGKILL  # answered, and not yet recorded
        code, second = crash("full", "transition", 2, "resume", run)
        assert (code, second["run_id"], "free space" in second["reason"]) == (3, run, True)
        result = orchestrator.resume(run)
    assert (result.outcome, result.tests) == ("reproduced", (TEST_ID,))
    assert [request.role for request in provider.requests] == [
        "planner",
        *["test-writer"] * 3,
        "reviewer",
        *["implementer"] * 2,
    ]
    assert (result.usage.model_calls, len(logged(result, "model-call")), result.usage.tokens) == (7, 7, 7700)
    tools = [event.tool for event in logged(result, "tool-call")]
    assert tools == ["hand_over", "read", "create", "run_tests", "submit", "approve", "read", "replace", "submit"]
    assert result.usage.test_runs == len(logged(result, "test-run"))
    assert_whole(result, commits=1)


def test_after_an_outage_the_run_goes_on_at_another_address_in_mid_conversation(tmp_path):
    repo = make_shop(tmp_path)
    with FakeProvider(test_writer=[WRITE_TEST], implementer=[WRITE_FIX[0], forever(error(503))]) as down:
        failed = run_with(down, repo, model_retries=0)
    assert (failed.outcome, delivered(repo, failed)) == ("error", [[TEST_FILE]])
    with pytest.raises(orchestrator.BadInput, match="`sandbox` cannot change"):
        orchestrator.resume(failed.run_id, sandbox="none")
    with FakeProvider(implementer=by_turn(None, submit())) as back:
        result = orchestrator.resume(failed.run_id, base_url=back.base_url())
    assert (result.outcome, result.branch) == ("fixed", failed.branch)
    assert [request.role for request in back.requests] == ["implementer", "reviewer"]
    assert result.usage.model_calls == len(down.requests) + 2 == len(logged(result, "model-call"))
    assert logged(result, "resumed")[0].changed == (f"base_url={back.base_url()}",)
    assert_whole(result, commits=2)


def test_an_answer_outlasts_a_kill_and_is_recorded_once(tmp_path):
    weak = [create(TEST_FILE, TEST.replace("== 1800", "!= 1990")), submit(TEST_ID)]
    with FakeProvider(test_writer=[weak]) as provider:
        run_with(provider, make_shop(tmp_path))
        run = only_run("waiting")
        assert crash("kill", "reply", 1, "approve", run)[0] == -signal.SIGKILL
        assert orchestrator.resume(run).exit_code == 4
        assert crash("kill", "transition", 1, "reject", run, "--by", "Dev")[0] == -signal.SIGKILL
        result = orchestrator.resume(only_run("interrupted"))
    assert (result.outcome, provider.asked("implementer")) == ("not-fixed", [])
    assert [(event.by, event.approved) for event in logged(result, "approval")] == [("Dev", False)]
    assert_whole(result, commits=1)


def test_a_live_run_is_disturbed_by_neither_resume_nor_prune_nor_a_second_run(tmp_path, shared_cache):
    repo = make_shop(tmp_path)
    with start("stop", "decision", 1, *run_words(repo, "patch")[:4]) as first:
        try:
            assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
            run = only_run("running")
            code, refusal = cli_json("resume", run)
            assert (code, "still running" in refusal["reason"]) == (2, True)
            would = orchestrator.prune(older_than="0h", logs=True, dry_run=True)  # the cache is that of all tests
            assert (would.removed, [run in note for note in would.notes]) == ((), [True, True])
            second = orchestrator.run(repo, issue_text=ISSUE)
        finally:
            first.send_signal(signal.SIGCONT)
        result = orchestrator.RunResult(**json.loads(first.stdout.read()))
    assert (result.outcome, second.outcome) == ("reproduced", "reproduced")
    assert result.branch != second.branch
    assert story(Path(result.audit))[-9:] == story(Path(second.audit))[-9:]
    for ended in (result, second):
        assert_whole(ended, commits=1)


def test_a_run_whose_files_are_damaged_says_so_and_changes_nothing(tmp_path, home):
    with FakeProvider(test_writer=[forever(error(401))]) as provider:
        failed = run_with(provider, make_shop(tmp_path))
    folder, log = Path(failed.audit).parent, Path(failed.audit).read_bytes()
    for name, content, told in [
        ("audit.jsonl", log.replace(b"planner", b"plotter"), "was edited"),
        ("checkpoints.sqlite", b"not a database" * 100, "is damaged"),
        ("checkpoints.sqlite", b"", "missing or empty"),
        ("order.json", b"{", "Cannot read"),
    ]:
        intact = (folder / name).read_bytes()
        (folder / name).write_bytes(content)
        with pytest.raises(orchestrator.BadInput, match=told):
            orchestrator.resume(only_run("interrupted"))
        (folder / name).write_bytes(intact)
    assert Path(failed.audit).read_bytes() == log
    assert orchestrator.verify_audit(failed.run_id).ok


def test_kills_at_seeded_points(shared_cache):
    spec = importlib.util.spec_from_file_location("kills", Path(__file__).parents[3] / "benchmarks/kills.py")
    spec.loader.exec_module(kills := importlib.util.module_from_spec(spec))
    kills.build_environment(shared_cache)
    whole = kills.whole_run("patch", shared_cache)
    assert [kills.killed_run("patch", seed, whole, shared_cache)[1] for seed in (0, 3)] == [[], []]
