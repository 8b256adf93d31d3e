"""Real workers, with the faults of benchmarks/soak.py at exact places."""

import json
import subprocess
import threading
import zlib
from collections import Counter

import psutil
import pytest
from crew import Hand, history, scripted_model, until, work_on
from fake_tracker import TOKEN, FakeTracker, forget_tokens
from redis_server import RedisServer
from repos import git
from shop import ISSUE, KEYS, make_shop

from redfirst.orchestrator.commands.audit import verify_run
from redfirst.orchestrator.queue.backlog import fetch_branch
from redfirst.orchestrator.queue.client import Team
from redfirst.orchestrator.queue.store import LEASES, key

pytestmark = pytest.mark.slow
LONG_LEASE = ("--lease-seconds", 3600)  # so that only a test ends one


class Gate:
    """Holds up the next caller that it is set for."""

    def __init__(self):
        self.role, self.reached, self.opened = None, threading.Event(), threading.Event()

    def set_for(self, role):
        self.reached, self.opened, self.role = threading.Event(), threading.Event(), role

    def __call__(self, role):
        if role == self.role:
            self.role, opened = None, self.opened
            self.reached.set()
            opened.wait(600)


def end_leases(team):
    for entry in team.board.redis.zrange(LEASES, 0, -1):
        team.board.redis.zadd(LEASES, {entry: 0})


def stored(team, run_id):
    return {part: team.board.redis.dump(key(run_id, part)) for part in ("card", "log", "files", "state")}


def test_one_run_through_a_kill_a_restart_an_approval_and_a_stall_opens_one_request(tmp_path, monkeypatch, command):
    forget_tokens(monkeypatch)
    repo, gate = make_shop(tmp_path), Gate()
    with (
        RedisServer(tmp_path / "redis") as server,
        FakeTracker("github", repo=repo) as site,
        scripted_model(lambda request: gate(request.role)) as model,
    ):
        team, answer = Team(server.url), site.answer
        site.answer = lambda method, path, *rest: (answer(method, path, *rest), gate("/pulls?" in path))[0]
        git(repo, "remote", "add", "origin", site.git_url)
        git(repo, "fetch", "origin")
        run_id = team.submit(work_on(repo, "weak", pr=True, strategies=["model"]), by="ann").run_id
        site.log_in(monkeypatch)

        def hire(name):
            return Hand(tmp_path / name, server.url, *LONG_LEASE, *model.flags("ollama"))

        gate.set_for("reviewer")
        with hire("killed") as killed:
            until(gate.reached.is_set)
            assert (team.run(run_id).node, team.records(run_id)[-1].kind) == ("reviewer", "transition")
            (child,) = psutil.Process(killed.process.pid).children()
        until(lambda: not child.is_running() or child.status() == "zombie")
        end_leases(team)
        with hire("stalled") as stalled:
            until(lambda: team.run(run_id).status == "waiting" and [x.state for x in team.workers()] == ["idle"])
            assert (team.result(run_id).exit_code, site.opened) == (4, [])
            server.kill()
            server.start()
            gate.set_for(True)
            words = ("approve", run_id[-6:], "--by", "bob", "--no-wait", "--redis", server.url)
            code, said = command(*words)
            assert (code, said["status"], said.keys() >= KEYS) == (0, "queued", True)
            until(gate.reached.is_set)  # it has pushed, and is being told that there is no request yet
            stalled.pause()
            end_leases(team)
            with hire("last") as last:
                until(lambda: team.run(run_id).status == "finished")
                before = stored(team, run_id)
                gate.opened.set()
                stalled.wake(itself=False)  # the fence alone must stop it
                until(lambda: stalled.has_said("lease lost"))
        assert stored(team, run_id) == before
        assert [method for method, path, _ in site.seen if path.endswith("/pulls")].count("POST") == 1
        result, records = team.result(run_id), team.records(run_id)
        assert (result.outcome, result.pull_request) == ("fixed", f"{site.url}/pull/8")
        assert fetch_branch(team, run_id, None).commit == git(site.bare, "rev-parse", result.branch)
        found = verify_run(result.audit, strict=True, replay=True)
        assert (found.ok, len(found.commits)) == (True, 2)
        assert [(x.by, x.presence, x.known.door) for x in result.approvals] == [("bob", "unattended", "queue")]
        assert [record.data["by"] for record in records if record.kind == "approval"] == ["bob"]
        asked = Counter(request.role for request in model.requests)
        assert asked == {"planner": 1, "test-writer": 1, "reviewer": 3, "implementer": 1}  # one was in flight
        assert [status for _, status, _ in history(team)[run_id]].count("finished") == 1
        files = {k: zlib.decompress(v) for k, v in team.board.redis.hgetall(key(run_id, "files")).items()}
        assert json.loads(files[b"order.json"])["settings"]["base_url"] is None
        everything = str([files, records, killed.said, stalled.said, last.said])
        assert (TOKEN in everything, server.password in everything) == (False, False)


def test_a_worker_outlasts_bad_jobs_a_cancel_and_a_full_redis_and_then_drains(team, redis_url, tmp_path, command):
    repo, gate, redis = make_shop(tmp_path), Gate(), team.board.redis

    def submit(tag, **more):
        return team.submit(work_on(repo, tag, **{"fix": False, "strategies": ["model"], **more}), by="ann").run_id

    def altered(tag, **fields):
        job = key(run_id := submit(tag), "job")
        redis.set(job, json.dumps({**json.loads(redis.get(job)), **fields}))
        return run_id

    team.board.queue.enqueue("os.mkdir", str(tmp_path / "ran"))
    redis.hset("rq:job:junk", mapping={"data": "x", "status": "nonsense"})
    redis.rpush(team.board.queue.key, "junk", "absent")
    bad = {
        altered("malformed", origin=None): "malformed",
        altered("newer", version=2): "Upgrade the workers",
        altered("unsandboxed", settings={"sandbox": "none"}): "cannot set `sandbox`",
        submit("model", settings={"model": "ollama:dearer"}): "does not offer",
        submit("skill", skill="no-such"): "no-such",
    }
    cancelled, drained = submit("cancelled"), submit("drained", settings={"max_dollars": 500, "max_attempts": 1})
    untouched = submit("untouched")
    gate.set_for("planner")
    with scripted_model(lambda request: gate(request.role)) as model:
        words = ("--tries", 1, *LONG_LEASE, *model.flags("ollama"))
        with Hand(tmp_path / "first", redis_url, *words) as hand:
            until(gate.reached.is_set)
            for run_id, told in bad.items():
                assert (team.run(run_id).status, told in team.run(run_id).reason) == ("set-aside", True)
            assert not (tmp_path / "ran").exists()
            gate.set_for("planner")
            team.cancel(cancelled, by="bob")
            until(gate.reached.is_set)
            assert verify_run(team.result(cancelled).audit).finished
            waiting = gate.opened
            gate.set_for("test-writer")
            redis.config_set("maxmemory", 1)
            try:
                waiting.set()
                until(lambda: any("is full" in line.get("reason", "") for line in hand.said))
            finally:
                redis.config_set("maxmemory", 0)
            until(gate.reached.is_set)
            hand.stop()
            until(lambda: [worker.state for worker in team.workers()] == ["draining"])
            hand.stop()
            assert hand.process.wait(300) == 0
        assert (team.run(drained).status, team.run(drained).attempts) == ("queued", 0)
        gate.set_for("test-writer")
        with Hand(tmp_path / "second", redis_url, *words) as hand:
            until(gate.reached.is_set)
            hand.stop()
            gate.opened.set()
            assert hand.process.wait(300) == 0
    assert (team.run(untouched).status, team.workers()) == ("queued", [])
    order = json.loads((team.mirror(drained).path / "order.json").read_text())["settings"]
    assert (order["max_dollars"], order["max_attempts"], team.run(drained).outcome) == (5, 1, "reproduced")
    (issue := tmp_path / "issue.md").write_text(ISSUE.replace("percent\n", "percent drained\n", 1))
    same = ("--issue", issue, "--no-fix", "--strategy", "model", "--max-dollars", 500, "--max-attempts", 1)
    code, said = command("submit", repo, *same, "--wait", "--redis", redis_url)
    assert (code, said["run_id"], said["outcome"]) == (0, drained, "reproduced")
    assert git(repo, "rev-parse", said["branch"]) == command("fetch", drained, "--redis", redis_url)[1]["commit"]
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (signers := tmp_path / "signers").write_text(f"ann {(tmp_path / 'key.pub').read_text()}")
    assert command("audit", "sign", drained, "--key", tmp_path / "key", "--redis", redis_url)[0] == 0
    code, found = command("audit", "verify", drained, "--strict", "--signers", signers, "--redis", redis_url)
    assert (code, len(found["commits"]), found["signed_by"]) == (0, 1, ["ann"])
    assert command("audit", "report", "--redis", redis_url)[1]["total"]["outcomes"] == {"cancelled": 1, "reproduced": 1}
