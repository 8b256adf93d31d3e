"""Today's code opens what 51518d1 stored. See README.md."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from crew import Hand, scripted_model
from redis_server import RedisServer
from repos import git, write
from shop import BUG, FIX, PRICES, REDFIRST, TEST, TEST_FILE
from typer.testing import CliRunner
from web_server import Client, Server, idle_server

from redfirst.orchestrator.cli.commands import app
from redfirst.orchestrator.settings import resolve

RELEASE = Path(__file__).parent / "51518d1"
ADA = "/home/ada"
RUNS = sorted(path.name for path in (RELEASE / "home/redfirst/runs").iterdir())
SIGNED = "20261230-234522-aa8a4d"
WAITING = "20261230-234620-0185e8"
QUEUED = "20261230-234849-369c8c"
HOOKED = "20261230-234602-ae5de7"
CHAT = "20261230-234611-00ab53"
ADAS_TOKEN = "rft_32810014d2518cd2cc70980768d7bcf3b5f778f1e51d74d4c0ac051cb2e1ec85"
GRACES_TOKEN = "rft_d72a4df961be7180c4e6385df75678ebcc194903d48b792571ae6dd06fa0a90a"


@pytest.fixture(autouse=True)
def ada(tmp_path, home, monkeypatch):
    """A copy of Ada's home folder."""
    folder = shutil.copytree(RELEASE / "home", tmp_path / "ada")
    subprocess.run(["tar", "-xf", RELEASE / "home-rest.tar.xz", "--no-same-owner", "-C", folder], check=True)
    monkeypatch.setenv("REDFIRST_HOME", str(folder / "redfirst"))
    return folder


@pytest.fixture
def team(tmp_path):
    """The address of a Redis that holds the stored keys."""
    with RedisServer(tmp_path / "redis") as server, server.client() as client:
        for line in (RELEASE / "redis.jsonl").read_text().splitlines():
            command, *words = json.loads(line)
            client.execute_command(command, *(word.encode("latin-1") for word in words))
        yield server.url


def redfirst(*words):
    done = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def as_json(*words):
    return json.loads(redfirst(*words, "--json"))


def in_place(ada, *words, stdin=""):
    """Runs redfirst with the copy at the path where it was written. Gives the JSON that it printed."""
    mounts = ["--dev-bind", "/", "/", "--tmpfs", "/home"]
    for other in Path("/home").iterdir():  # this checkout may be in one of them
        mounts += ["--bind-try", other, other]
    mounts += ["--bind", ada, ADA, "--chdir", f"{ADA}/shop", "--setenv", "REDFIRST_HOME", f"{ADA}/redfirst"]
    done = subprocess.run(["bwrap", *mounts, REDFIRST, *words], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout or "{}")


def printed(name, ada):
    text = (RELEASE / "printed" / name).read_text()
    return json.loads(text.replace(f"{ADA}/redfirst/runs", f"{ada}/redfirst/runs"))


def same_keys(now, then):
    """`now` without the keys that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: same_keys(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [same_keys(*pair) for pair in zip(now, then, strict=True)]
    return now


def verified(ada, run_id):
    signers = ["--signers", ada / "allowed_signers"] if run_id == SIGNED else []
    return as_json("audit", "verify", run_id, "--replay", "--repo", ada / "shop", *signers)


def source_on(ada, branch):
    return git(ada / "shop", "show", f"{branch}:shop/prices.py")


@pytest.mark.parametrize("run_id", RUNS)
def test_a_log_verifies_replays_and_is_shown(ada, run_id):
    lines = (ada / "redfirst/runs" / run_id / "audit.jsonl").read_text().splitlines()
    kinds = [json.loads(line)["kind"] for line in lines]
    found = verified(ada, run_id)
    assert found["ok"]
    assert found["replayed"] + found["not_replayed"] == kinds.count("decision") + kinds.count("transition")
    assert found["replayed"] >= kinds.count("transition")
    assert ["not replayed" in note for note in found["unchecked"]] == [True] * bool(found["not_replayed"])
    assert as_json("audit", "verify", run_id, "--repo", ada / "shop")["ok"]
    assert run_id in redfirst("audit", "show", run_id)


def test_a_signed_log_names_its_signer_and_exports_its_commits(ada):
    assert verified(ada, SIGNED)["signed_by"] == ["ada@example.org"]
    statement = json.loads(redfirst("audit", "export", SIGNED, "--repo", ada / "shop"))
    commits = git(ada / "shop", "rev-list", "main..redfirst/discount-takes-off-cents-not-percent-aa8a4d").split()
    assert {subject["digest"]["gitCommit"] for subject in statement["subject"]} == set(commits)


@pytest.mark.parametrize("index", ["kept", "deleted"])
def test_runs_are_listed_as_they_were(ada, index):
    if index == "deleted":
        (ada / "redfirst/runs-v1.sqlite").unlink()
    then = printed("runs.json", ada)
    assert same_keys(as_json("runs"), then) == then


def test_the_report_counts_what_it_did(ada):
    then = printed("audit-report.json", ada)
    now = as_json("audit", "report")
    assert same_keys(now, then) == then
    assert {(each["presence"], each["known"]) for each in now["approvals"]} == {("not-recorded", None)}
    assert "unattended" not in redfirst("audit", "report")


@pytest.mark.parametrize("index", ["kept", "deleted"])
def test_the_pages_lead_to_the_runs_and_refusals_that_the_report_counted(ada, index):
    if index == "deleted":
        (ada / "redfirst/runs-v1.sqlite").unlink()
    then = printed("audit-report.json", ada)
    with idle_server() as (service, url), Client(url, ADAS_TOKEN) as client:
        service.tallies.read(service.store.log_source(), None)  # however long it takes

        def listed(**filters):
            return client.get("/api/runs", params=filters).json()

        assert {run["run_id"] for run in listed(having="whole-log")["runs"]} == set(RUNS)
        for grouping in ("agent", "model", "skill"):
            for name, row in then["by"][grouping].items():
                assert listed(**{grouping: name}, having="whole-log")["total"] == row["runs"]
        refusals = {name: row["refused"] + row["tool_refusals"] for name, row in then["by"]["rule"].items()}
        assert any(refusals.values())
        for rule, count in refusals.items():
            found = listed(rule=rule)
            assert (found["matched"], found["matches"]) == (count, as_json("runs", "--rule", rule)["matches"])
            for run_id, steps in found["matches"].items():
                assert rule in client.page(f"/runs/{run_id}/records/{steps[0]['record']}").text


def test_the_queued_job_is_listed_and_counted(team):
    with idle_server(redis=team) as (_, url), Client(url, GRACES_TOKEN) as client:
        for query in ("", "search=percent"):
            found = client.get(f"/api/runs?{query}").json()
            assert ([run["run_id"] for run in found["runs"]], found["statuses"]["queued"]) == ([QUEUED], 1)
        assert "No run matches" in client.page("/?rule=passes").text


def test_the_settings_and_the_users_skill_are_read():
    settings = resolve({}).settings
    assert (settings.max_dollars, settings.max_attempts, settings.test_seconds) == (2, 3, 30)
    redfirst("skills", "lint")
    assert "fails-as-reported" in redfirst("skills", "show", "pricing")


def test_the_library_exports_whole_and_its_drafts_can_be_accepted(ada):
    def exported():
        return [json.loads(line) for line in redfirst("cases", "export", "--format", "jsonl").splitlines()]

    cases = [json.loads(line) for line in (RELEASE / "printed/cases-export.jsonl").read_bytes().splitlines()]
    assert same_keys(exported(), cases) == cases
    drafts = printed("cases-review.json", ada)["cases"]
    assert same_keys(as_json("cases", "review", "--list")["cases"], drafts) == drafts
    redfirst("cases", "accept", *(draft["id"] for draft in drafts))
    assert [case["id"] for case in exported()] == [case["id"] for case in cases + drafts]


@pytest.mark.slow
def test_the_waiting_run_is_approved_and_finishes(ada, monkeypatch):
    with scripted_model() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.base_url())
        monkeypatch.setenv("OPENAI_API_KEY", "a-key")
        result = in_place(ada, "approve", WAITING, "--reason", "The test is right.", "--json")
    assert (result["outcome"], result["made_by"]) == ("fixed", {"red": "from-report", "green": "model"})
    assert not model.asked("test-writer")
    assert FIX in source_on(ada, result["branch"])
    assert verified(ada, WAITING)["ok"]


@pytest.mark.slow
def test_the_chat_goes_on_from_its_red_test(ada):
    result = in_place(ada, "chat", ".", "--continue", "-m", f"fix it with {ADA}/fix.patch", "--json")
    assert (result["conversation"], result["outcome"]) == (CHAT, "fixed")
    assert result["tests"] == ["tests/test_discount_returns_but_should.py::test_discount_returns_but_should"]
    assert FIX in source_on(ada, result["branch"])


@pytest.mark.slow
def test_the_hook_remembers_its_red_and_goes_on_with_its_log(ada):
    def send(event, **fields):
        payload = {"session_id": "abc123", "cwd": f"{ADA}/shop", "hook_event_name": event, **fields}
        return in_place(ada, "hook", stdin=json.dumps(payload))

    def asks_to_write(path, content):
        return send("PreToolUse", tool_name="Write", tool_input={"file_path": f"{ADA}/shop/{path}", "content": content})

    write(ada / "shop", {TEST_FILE: TEST, "shop/prices.py": PRICES.replace(BUG, FIX)})  # as the agent left them
    before = verified(ada, HOOKED)["records"]
    send("UserPromptSubmit", prompt="Tidy it.")
    refusal = asks_to_write(TEST_FILE, TEST.replace("1800", "1990"))["hookSpecificOutput"]
    assert "frozen-intact" in refusal["permissionDecisionReason"]
    tidied = PRICES.replace(BUG, "(100 - percent) * cents // 100")
    assert asks_to_write("shop/prices.py", tidied) == {}
    write(ada / "shop", {"shop/prices.py": tidied})
    assert "passed" in send("Stop", stop_hook_active=False)["systemMessage"]
    assert verified(ada, HOOKED)["records"] > before


@pytest.mark.slow
def test_a_worker_takes_the_queued_job(ada, team, tmp_path, monkeypatch):
    monkeypatch.setenv("REDFIRST_REDIS", team)
    assert [(run["run_id"], run["status"]) for run in as_json("runs")["runs"]] == [(QUEUED, "queued")]
    with Hand(tmp_path / "worker", team, "--burst") as worker:
        assert worker.process.wait() == 0, worker.said
    (run,) = as_json("runs")["runs"]
    assert (run["status"], run["outcome"]) == ("finished", "fixed")
    redfirst("fetch", QUEUED, "--repo", ada / "shop")
    assert FIX in source_on(ada, run["branch"])


@pytest.mark.slow
def test_the_server_takes_the_token_and_shows_every_run(tmp_path):
    with Server(tmp_path / "server.log") as server, Client(server.url, ADAS_TOKEN) as client:
        me = client.get("/api/me").json()
        assert (me["name"], set(me["roles"])) == ("ada", {"view", "submit", "approve"})
        for run_id in RUNS:
            assert client.get(f"/api/runs/{run_id}").status_code == 200


@pytest.mark.slow
def test_the_server_takes_the_teams_token(team, tmp_path):
    with Server(tmp_path / "server.log", "--redis", team) as server, Client(server.url, GRACES_TOKEN) as client:
        me = client.get("/api/me").json()
        assert (me["name"], me["roles"]) == ("grace", ["view"])
