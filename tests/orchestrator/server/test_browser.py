"""The real command, real runs and Chromium."""

import threading

import pytest
from fake_provider import FakeProvider, create, forever, hand_over, submit
from playwright.sync_api import expect
from shop import BUG, FIX, ISSUE, PRICES, TEST, TEST_FILE, TEST_ID, make_patch, make_shop
from web_server import PATIENCE, Client, Server, until

from redfirst import orchestrator
from redfirst.orchestrator.server.tables import LocalTable
from redfirst.orchestrator.server.tokens import Tokens

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>"
BREAKS_API = PRICES.replace(BUG, f"{FIX}  # {MARKUP}").replace("label(cents):", "label(amount):\n    cents = amount")


@pytest.fixture
def model():
    """Its planner answers only once `go` is set, so a run can be seen at work."""
    go = threading.Event()
    planner = [forever(lambda request: go.wait(PATIENCE) and hand_over())]
    with FakeProvider(planner=planner, test_writer=[create(TEST_FILE, TEST), submit(TEST_ID)]) as provider:
        provider.go = go
        yield provider
        go.set()


def test_from_signing_in_to_adherence(page, model, tmp_path):
    repo = make_shop(tmp_path)
    patch = make_patch(repo, {"shop/prices.py": BREAKS_API})
    with Server(tmp_path / "log", "--repo", repo, *model.flags()) as server:
        # The first server prints a link that signs in.
        page.goto(f"{server.url}/signin#{server.token}")
        expect(page.get_by_text("There are no runs yet")).to_be_visible()
        assert page.url == f"{server.url}/"
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/signin")

        page.goto(f"{server.url}/new")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not a token")
        page.get_by_label("Token").fill(Tokens(LocalTable).new("Ada", ["submit", "approve"])[1])
        page.keyboard.press("Enter")

        page.get_by_text("Bring your own fix").click()
        page.get_by_label("Read it from a file").set_input_files(patch)
        expect(page.locator("#patch")).to_have_value(patch.read_text())
        page.locator("[name=issue]").fill(ISSUE.replace("not percent", f"not percent {MARKUP}"))
        page.keyboard.press("Control+Enter")

        # It is followed by the stream alone, with no reload: timers for polling never fire here.
        page.wait_for_url("**/runs/*")
        run_id, state, node = page.url.rpartition("/")[2], page.locator("#state"), page.locator(".current > text")
        page.evaluate("() => { const later = setTimeout; window.setTimeout = (f, ms) => ms < 1000 && later(f, ms); }")
        expect(node).to_have_text("planner")
        expect(state).to_have_text("running")
        expect(page.locator("h1")).to_contain_text(MARKUP)
        page.get_by_label("Every step").check()
        model.go.set()
        expect(state).to_have_text("waiting")
        expect(node).to_have_text("approval")
        expect(page.get_by_label("Every step")).to_be_checked()
        assert page.evaluate("() => setTimeout.toString().includes('later')")
        red, green = page.locator(".attempt").all()
        expect(red.locator(".output").first).to_contain_text("assert 1990 == 1800")
        expect(red.locator(".decision")).to_contain_text("fails-as-reported")
        expect(green.locator(".output").first).to_contain_text("PASSED")
        expect(green.locator(".add").first).to_contain_text(MARKUP)

        page.get_by_role("link", name="Approvals 1").click()
        expect(page.locator(".asks")).to_contain_text("parameter was removed")
        page.get_by_label("Your reason").fill("For 2.0")
        page.keyboard.press("Tab")
        assert page.evaluate("() => getComputedStyle(document.activeElement).outlineStyle") == "solid"
        page.keyboard.press("Enter")
        expect(state).to_have_text("fixed")
        expect(page.locator("#verifies")).to_contain_text("Verifies")
        expect(page.locator("#timeline")).to_contain_text("the token Ada (server) waived")
        assert orchestrator.verify_audit(run_id).finished

        page.get_by_role("link", name="Adherence").click()
        expect(page.locator("#waivers")).to_contain_text("the token Ada (server): For 2.0")
        points = page.locator("#agents .series title").all_text_contents()
        assert [(x.partition(",")[0], x[-6:]) for x in points] == [("implementer", "1 of 2"), ("test-writer", "1 of 1")]
        expect(page.locator("#models table")).to_contain_text("openai:fake")

        page.get_by_role("link", name="Chat").click()
        page.get_by_label("Message").fill("/help")
        page.keyboard.press("Enter")
        expect(page.locator("#last")).to_contain_text("/coverage")

        page.goto(server.url)
        page.keyboard.press("j")
        expect(page.locator("a.row")).to_be_focused()
        page.keyboard.press("/")
        page.keyboard.type("nothing like it")
        expect(page.get_by_text("No run matches")).to_be_visible()

        background = "() => getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(background)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(background) != light
        page.locator("#theme").click()
        page.set_viewport_size({"width": 360, "height": 700})
        for path in ("/", f"/runs/{run_id}", "/adherence", "/new"):
            page.goto(server.url + path)
            assert (page.evaluate("() => document.documentElement.scrollWidth"), page.evaluate(background)) == (
                360,
                light,
            )


def test_runs_are_bounded_can_be_cancelled_and_outlast_the_server(model, shop, tmp_path):
    words = (tmp_path / "log", "--repo", shop, "--jobs", "1", *model.flags())
    with Server(*words) as first, Client(first.url, first.token) as client:
        asked = [{"issue": ISSUE}, {"issue": "Cancel me"}, {"issue": ISSUE, "target": "missing.py"}]
        run, dropped, late = (client.post("/api/runs", json={"repo": "shop", **x}).json()["run_id"] for x in asked)
        until(lambda: model.asked("planner"))
        assert client.get("/api/runs?status=queued").json()["total"] == 2
        assert client.post(f"/api/runs/{dropped}/cancel").json()["status"] == "cancelled"
    assert (first.process.returncode, [x.status for x in orchestrator.runs().runs]) == (0, ["interrupted"])
    assert orchestrator.verify_audit(run).ok

    with Server(*words) as second, Client(second.url, first.token) as client:
        assert second.token is None
        refused = client.at_rest(late)
        assert (refused["status"], "no missing.py" in refused["reason"]) == ("set-aside", True)
        assert "I expected" in client.page(f"/new?like={late}").text
        assert client.post(f"/api/runs/{run}/resume").status_code == 202
        until(lambda: model.asked("planner")[1:])
        client.post(f"/api/runs/{run}/cancel")
        stopped = client.at_rest(run)
        assert (stopped["status"], stopped["node"], stopped["verification"]["ok"]) == ("cancelled", "planner", True)
