"""Whole runs, from the command line, against servers that enforce their makers' rules."""

import json
import signal
import subprocess
import sys

import crashes
import pytest
from fake_provider import FakeProvider, call, forever, raw
from shop import ISSUE, TEST_ID, WRITE_FIX, WRITE_TEST, cli_json, make_shop
from thinking_provider import REFUSAL, ThinkingProvider

pytestmark = pytest.mark.slow
LOOK = call("read", path="shop/prices.py")


def run_words(repo, server, wire="openai", name="fake"):
    (issue := repo.parent / "issue.md").write_text(ISSUE)
    return ["run", str(repo), "--issue", str(issue), "--strategy", "model", *server.flags(wire, name)]


def redfirst(*words):
    command = [sys.executable, "-c", "from redfirst.orchestrator.cli import main; main()", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("maker", ["gemini", "deepseek", "gpt"])
def test_a_thinking_model_reproduces_and_fixes(maker, tmp_path):
    with ThinkingProvider(maker, test_writer=[LOOK, WRITE_TEST], implementer=[LOOK, WRITE_FIX]) as server:
        _, result = cli_json(*run_words(make_shop(tmp_path), server))
    assert (result["outcome"], result["tests"]) == ("fixed", [TEST_ID])
    assert len(server.broken) == (maker == "gpt")  # it has to say once that it wants the Responses API


@pytest.mark.parametrize(("budget", "passes"), [(20_000_000, 100_000), (1_000_000, 30_000)])
def test_a_long_signed_conversation_is_killed_and_resumes(budget, passes, tmp_path):
    """With the smaller budget, it is also started again to save room."""
    notes = "".join(f"Line {number} of the notes, which {'go on and ' * 4}on.\n" for number in range(8000))
    repo = make_shop(tmp_path, {"notes.txt": notes})
    reads = [call("read", path="notes.txt", start=start, end=start + 399) for start in range(1, 8000, 400)]
    never_the_same = call("run_python", code="import uuid; print(uuid.uuid4())")
    script = [never_the_same, *(reads[index : index + 2] for index in range(0, 20, 2)), LOOK, WRITE_TEST]
    with ThinkingProvider("claude", test_writer=script) as server:
        words = [*run_words(repo, server, "anthropic", "claude-sonnet-5-6"), "--no-fix", "--skill", "fix-bug"]
        words += ["--max-tokens", str(budget), "--max-dollars", "100"]
        killed = subprocess.run([sys.executable, crashes.__file__, "kill", "model-call", "12", *words], check=False)
        assert (killed.returncode, server.broken) == (-signal.SIGKILL, [])
        assert passes < server.longest < 2 * passes
        [listed] = cli_json("runs")[1]["runs"]
        _, result = cli_json("resume", listed["run_id"])
    assert (result["outcome"], server.broken) == ("reproduced", [])
    assert len(server.asked("test-writer")) == len(script)


def test_a_refusal_ends_the_run_in_its_own_name(tmp_path):
    with ThinkingProvider("claude", test_writer=[forever(REFUSAL)]) as server:
        code, result = cli_json(*run_words(make_shop(tmp_path), server, "anthropic"))
    assert (code, len(server.asked("test-writer"))) == (3, 1)
    assert "refused to answer" in result["reason"]


def test_short_prompts_leave_room_to_think(tmp_path):
    answer = "```python\nfrom shop.prices import discount\n\ndef test_it():\n    assert discount(2000, 10) == 1800\n```"
    with ThinkingProvider("deepseek", thinking=3000, test_writer=[forever(answer)]) as server:
        _, result = cli_json(*run_words(make_shop(tmp_path), server), "--model-tools", "off", "--no-fix")
    assert result["outcome"] == "reproduced"


def test_the_doctor_waits_out_geminis_quota_and_makes_two_turns():
    quota = {"error": {"code": 429, "message": "You exceeded your current quota", "details": [{"retryDelay": "0s"}]}}
    script = [raw(json.dumps([quota]), 429), call("read", path="number.txt"), lambda request: request.last]
    with ThinkingProvider("gemini", other=script) as server:
        _, result = cli_json("doctor", *server.flags())
    [check] = [check for check in result["checks"] if check["name"] == "model"]
    assert (check["ok"], server.broken, len(server.requests)) == (True, [], 3)
    assert "used its result" in check["detail"]


def test_a_limit_on_money_stops_a_current_model(tmp_path):
    with ThinkingProvider("claude", test_writer=[LOOK, WRITE_TEST]) as server:
        words = run_words(make_shop(tmp_path), server, "anthropic", "claude-opus-5-6")
        _, result = cli_json(*words, "--max-dollars", "0.01")
    assert "--max-dollars" in result["reason"] and not result["tests"]
    assert result["usage"]["dollars"] <= 0.01 and not result["usage"]["unpriced_calls"]


@pytest.mark.parametrize("place", ["flag", "config.toml"])
def test_a_limit_on_money_needs_a_price(place, tmp_path, home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("max_dollars = 5" if place == "config.toml" else "")
    with FakeProvider() as server:
        done = redfirst(*run_words(make_shop(tmp_path), server), *(["--max-dollars", 5] if place == "flag" else []))
    assert (done.returncode, server.requests) == (2, [])
    assert "prices.toml" in done.stderr and '"openai:fake" = {' in done.stderr


def test_with_no_price_it_says_first_that_only_tokens_are_limited(tmp_path):
    with FakeProvider(test_writer=[WRITE_TEST]) as server:
        done = redfirst(*run_words(make_shop(tmp_path), server), "--no-fix")
    assert done.returncode == 0
    assert "only tokens are limited" in done.stderr.splitlines()[0]
