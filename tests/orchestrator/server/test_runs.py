"""Real runs through the API: the chat's, and the team's."""

import pytest
from redis_server import RedisServer
from shop import BUG, FIX, ISSUE, PRICES, cli, make_patch, make_shop
from web_server import Client, until

from redfirst import orchestrator
from redfirst.orchestrator.acting import acting, note_cancellation
from redfirst.orchestrator.graph.machine import Machine
from redfirst.orchestrator.server import child
from redfirst.orchestrator.server.jobs import token_actor

pytestmark = pytest.mark.slow
BREAKS_API = {"shop/prices.py": PRICES.replace(BUG, FIX).replace("label(cents):", "label(amount):\n    cents = amount")}


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path)


def test_the_chat_reads_no_file_of_the_server_and_approves_only_with_the_role(serve, shop):
    web, patch = serve(), make_patch(shop, BREAKS_API)
    spool = web.service.jobs.spool
    chat = web.submit.post("/api/chats", json={"repo": "shop", "text": f"{ISSUE}\nUse {patch}"}).json()["chat"]["id"]

    def say(client, text=None):
        if text:
            assert client.post(f"/api/chats/{chat}/messages", json={"text": text}).status_code == 202
        assert client.post(f"/api/chats/{chat}/messages", json={"text": "too soon"}).status_code == 409
        child._carry_out(spool.get(chat))  # here, which spares a process for each message
        spool.remove(chat)
        return client.get(f"/api/chats/{chat}").json()["turns"][-1]["result"]

    assert say(web.submit)["outcome"] == "reproduced"
    assert "No file of the server" in say(web.submit, f"/fix {patch}")["reason"]
    waiting = say(web.submit, f"/fix\n{patch.read_text()}")
    assert waiting["outcome"] == "waiting"
    for words in ("approve", "/approve it is fine", "reject"):
        assert "lacks the approve role" in say(web.submit, words)["reason"]
    assert say(web.submit, "resume")["outcome"] == "waiting"
    assert web.submit.post(f"/api/runs/{waiting['run_id']}/cancel").status_code == 403
    stale = web.approve.post(f"/api/runs/{waiting['run_id']}/approve", json={"audit_head": "0" * 64})
    assert stale.status_code == 409

    web.service.tokens.revoke("submit person")
    with Client(web.url, web.service.tokens.new("submit person", ["submit", "approve"])[1]) as promoted:
        assert say(promoted, "approve")["outcome"] == "fixed"
        assert "amount" in promoted.page(f"/chat/{chat}").text
    timeline = web.view.get(f"/api/runs/{waiting['run_id']}").json()["timeline"]
    givers = {x["text"].partition(" waived")[0] for x in timeline if x["kind"] == "approval"}
    assert givers == {"the token submit person (chat)"}


def test_a_teams_run_outlasts_redis_and_is_approved_by_name(serve, shop, tmp_path, monkeypatch):
    with RedisServer(tmp_path / "redis") as redis:
        web = serve(redis=redis.url)
        asked = {"repo": "shop", "issue": ISSUE, "patch": make_patch(shop, BREAKS_API).read_text()}
        run_id = web.submit.post("/api/runs", json=asked).json()["run_id"]
        assert "No worker is running" in web.view.page("/").text
        assert web.view.get("/api/runs?search=percent&status=queued&repo=shop").json()["total"] == 1

        redis.kill()
        refusals = [web.nobody.get("/healthz"), web.submit.post("/api/runs", json=asked), web.view.page("/")]
        assert [(each.status_code, redis.password in each.text) for each in refusals] == [(503, False)] * 3
        redis.start()
        until(lambda: web.nobody.get("/healthz").status_code == 200)

        def work():
            with monkeypatch.context() as elsewhere:
                elsewhere.setenv("REDFIRST_HOME", str(tmp_path / "worker"))
                assert cli("worker", "--burst", "--redis", redis.url).returncode == 0
            return web.view.at_rest(run_id)

        waiting = work()
        assert (waiting["status"], waiting["node"]) == ("waiting", "approval")
        assert "parameter was removed" in web.approve.page("/approvals").text
        answer = {"reason": "For 2.0", "audit_head": waiting["result"]["audit_head"]}
        assert web.approve.post(f"/api/runs/{run_id}/approve", json=answer).json()["status"] == "queued"
        done = work()
        assert (done["outcome"], done["verification"]["ok"]) == ("fixed", True)
        assert {(x["presence"], x["who"]) for x in done["approvals"]} == {
            ("token", "the token approve person (server)")
        }
        assert "Verifies" in web.view.page(f"/runs/{run_id}").text
        assert {x["by"] for x in web.view.get("/api/adherence").json()["report"]["waivers"]} == {"approve person"}
        totals = [web.view.get(f"/api/runs?search=percent&status={x}").json()["total"] for x in ("queued", "finished")]
        assert totals == [0, 1]
        assert 'redfirst_queue_events_total{event="submitted"} 1.0' in web.view.get("/metrics").text


def test_a_run_cancelled_before_its_first_step_goes_on_and_gives_no_patch_with_a_secret(serve, shop, monkeypatch):
    secret = "made-up-0123456789abcdef"
    monkeypatch.setenv("SHOP_API_KEY", secret)
    patch = make_patch(shop, {"shop/prices.py": PRICES.replace(BUG, f"{FIX}  # {secret}")})

    def cancel(*_):
        note_cancellation(token_actor("Ada"))
        raise KeyboardInterrupt

    with monkeypatch.context() as early, acting("server"):
        early.setattr(Machine, "open", cancel)
        stopped = orchestrator.run(shop, issue_text=ISSUE, patch=patch)
    assert (stopped.outcome, stopped.exit_code, stopped.cancelled_by) == ("error", 130, "the token Ada (server)")
    assert [(run.status, run.outcome) for run in orchestrator.runs().runs] == [("cancelled", None)]

    done = orchestrator.resume(stopped.run_id)
    assert (done.outcome, done.cancelled_by, orchestrator.verify_audit(done.run_id).ok) == ("fixed", None, True)
    web = serve()
    assert web.view.get(f"/api/runs/{done.run_id}/patch").status_code == 404
    shown = web.submit.page(f"/runs/{done.run_id}").text + web.submit.page(f"/new?like={done.run_id}").text
    assert "log -p" in shown and "Download the patch" not in shown and secret not in shown
