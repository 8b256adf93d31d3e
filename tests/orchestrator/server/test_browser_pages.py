"""What a person does on the pages, in Chromium, with the local store and with Redis."""

import re
import threading
from contextlib import ExitStack, contextmanager

import pytest
from crew import Hand
from fake_provider import FakeProvider, error, forever, hand_over
from playwright.sync_api import expect
from repos import git
from shop import BUG, FIX, ISSUE, PRICES, make_patch, make_shop
from web_server import PATIENCE, until

from redfirst.orchestrator.chat.conversation import Conversation
from redfirst.orchestrator.commands.audit import verify_run

pytestmark = pytest.mark.slow
PHONE = {"width": 360, "height": 700}
# It has several findings, so one approval has several records.
BREAKS_API = PRICES.replace(BUG, FIX).replace("label(cents):", "label(amount):\n    cents = amount")
BREAKS_API = BREAKS_API.replace("(cents, percent):", "(cents, share):\n    percent = share")
FOR_A_TERMINAL = re.compile(r"(?<![\w-])--[a-z]|FILE|fix it")


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path)


@pytest.fixture
def working(store, tmp_path):
    """Has a server carry out its work, with a worker if the store is the team's."""

    @contextmanager
    def start(web, *words):
        with ExitStack() as stack:
            stack.enter_context(web.service.jobs.working())
            if store:
                stack.enter_context(Hand(tmp_path / "worker", store["redis"], "--tries", "1", *words))
            yield

    return start


def sign_in(page, web, name):
    secret = web.service.tokens.new(name, ["submit", "approve"])[1]
    page.context.clear_cookies()
    page.goto(f"{web.url}/signin#{secret}")
    expect(page.locator(".who")).to_have_text(name)
    return secret


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def start(page, web, issue):
    page.goto(f"{web.url}/new")
    page.locator("[name=issue]").fill(issue)
    press(page, "Start the run")
    page.wait_for_url("**/runs/*")
    return page.url.rpartition("/")[2]


def say(page, text):
    page.get_by_label("Message").fill(text)
    press(page, "Send")


def shown(page):
    """What can be seen without opening anything."""
    return page.locator("main").inner_text()


def test_typed_text_survives_signing_in_again_and_stop(page, serve, store):
    web = serve(**store)
    page.goto(f"{web.url}/signin")
    secret = sign_in(page, web, "Ada")  # by the link, in a tab that is at that page already
    issue, message = page.locator("[name=issue]"), page.get_by_label("Message")

    page.goto(f"{web.url}/new")
    issue.fill(ISSUE)
    page.get_by_label("Stop at the failing test").check()
    page.context.clear_cookies()
    press(page, "Start the run")
    page.get_by_label("Token").fill(secret)
    press(page, "Sign in")
    expect(issue).to_have_value(ISSUE)
    expect(page.get_by_label("Stop at the failing test")).to_be_checked()

    # After a sign-in in another tab, this page's form is refused.
    other = page.context.new_page()
    other.goto(f"{web.url}/signin#{secret}")
    expect(other.locator(".who")).to_be_visible()
    other.close()
    press(page, "Start the run")
    page.get_by_role("link", name="Go back").click()
    expect(issue).to_have_value(ISSUE)

    press(page, "Start the run")
    press(page, "Cancel")
    expect(page.locator("#state")).to_have_text("cancelled")
    expect(page.locator("#head")).to_contain_text("Cancelled by the token Ada (server)")
    page.get_by_role("link", name="Edit and try again").click()
    expect(issue).to_have_value(ISSUE)
    page.goto(f"{web.url}/new")
    expect(issue).to_have_value("")  # what the server has taken is no longer kept

    page.goto(f"{web.url}/chat")
    say(page, "the first")
    expect(page.locator("#last")).to_contain_text("starting")
    expect(message).to_have_value("")
    message.fill("the second")
    press(page, "Stop")
    expect(page.locator("#last")).to_contain_text("Cancelled by the token Ada")
    expect(message).to_have_value("the second")

    chat = page.url
    page.context.clear_cookies()
    press(page, "Send")
    expect(page.get_by_label("Token")).to_be_visible()
    page.goto(f"{web.url}/signin#{secret}")
    expect(message).to_have_value("the second")
    assert page.url == chat

    press(page, "Sign out")
    page.wait_for_url("**/signin")
    sign_in(page, web, "Grace")
    assert "second" not in page.evaluate("() => JSON.stringify(sessionStorage)")


def test_the_timeline_says_who_started_resumed_and_cancelled(page, serve, store, working):
    over = threading.Event()
    planner = [error(401), forever(lambda request: over.wait(PATIENCE) and hand_over())]
    with FakeProvider(planner=planner) as model, ExitStack() as stack:
        stack.callback(over.set)
        web = serve({"model": "openai:fake", "base_url": model.base_url()}, **store)
        stack.enter_context(working(web, *model.flags()))
        state = page.locator("#state")
        sign_in(page, web, "Ada")
        run_id = start(page, web, ISSUE)
        expect(state).to_have_text("set aside" if store else "interrupted")
        expect(page.locator("#head")).to_contain_text("started by the token Ada (server)")

        for name, button in (("Grace", "Resume"), ("Edsger", "Cancel")):
            sign_in(page, web, name)
            page.goto(f"{web.url}/runs/{run_id}")
            press(page, button)
            until(lambda: model.asked("planner")[1:])
        expect(state).to_have_text("cancelled")

    for told in ("started by the token Ada", "resumed by the token Grace", "Cancelled by the token Edsger"):
        expect(page.locator("#timeline li", has_text=f"{told} (server)")).to_be_visible()
    expect(page.get_by_role("button", name="Resume")).to_have_count(0 if store else 1)
    assert verify_run(str(web.service.store.folder(run_id).audit), replay=True).ok
    page.goto(f"{web.url}/?status=cancelled")
    expect(page.locator(".runs .pill")).to_have_text(["cancelled"])
    assert web.view.get("/api/runs?outcome=error").json()["total"] == 0
    assert web.view.get("/api/adherence").json()["report"]["total"]["outcomes"] == {"cancelled": 1}


def test_from_a_refused_request_to_a_patch_in_ones_own_clone(page, serve, store, working, shop, tmp_path):
    web, state = serve(**store), page.locator("#state")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    with working(web):
        sign_in(page, web, "Ada")
        page.goto(f"{web.url}/new")
        page.locator("[name=issue]").fill(ISSUE)
        page.get_by_label("Target").fill("shop/price.py")
        press(page, "Start the run")
        if store:  # the queue refuses it at once, and the form stays
            expect(page.get_by_role("alert")).to_have_text("The repo's last commit has no shop/price.py.")
        else:
            expect(state).to_have_text("set aside")
            assert "has no shop/price.py" in shown(page) and not FOR_A_TERMINAL.search(shown(page))
            page.get_by_role("link", name="Edit and try again").click()
        page.get_by_label("Target").fill("shop/prices.py")
        press(page, "Start the run")
        expect(state).to_have_text("reproduced")
        assert not FOR_A_TERMINAL.search(shown(page))

        page.get_by_role("link", name="Add a fix").click()
        expect(page.locator("[name=issue]")).to_have_value(ISSUE)
        page.locator("#patch").fill(make_patch(shop, {"shop/prices.py": BREAKS_API}).read_text())
        press(page, "Start the run")
        expect(state).to_have_text("waiting")
        run_id = page.url.rpartition("/")[2]

        for width in (320, 360, 414):
            page.set_viewport_size({**PHONE, "width": width})
            approve, reject = (page.get_by_role("button", name=x).bounding_box() for x in ("Approve", "Reject"))
            assert approve["y"] == reject["y"] and reject["x"] + reject["width"] <= width
        page.get_by_label("Your reason").fill("For 2.0")
        press(page, "Approve")
        expect(state).to_have_text("fixed")

    assert len(web.view.get(f"/api/runs/{run_id}").json()["approvals"]) > 1
    for lines in ("#timeline li", "#work .said"):
        expect(page.locator(lines, has_text="For 2.0")).to_have_count(1)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 414

    clone = tmp_path / "clone"
    git(tmp_path, "clone", "--quiet", str(shop), str(clone))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the patch").click()
    download.value.save_as(clone / download.value.suggested_filename)
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    program, *words = page.evaluate("() => navigator.clipboard.readText()").split()
    git(clone, *words)
    assert (program, (clone / "shop/prices.py").read_text().strip()) == ("git", BREAKS_API.strip())
    assert "1800" in (clone / "tests/test_prices.py").read_text()
    page.goto(f"{web.url}/adherence")
    expect(page.locator("#waivers p", has_text="For 2.0")).to_have_count(1)


def test_a_chat_follows_its_runs(page, serve, store, shop):
    web, last = serve(**store), page.locator("#last")
    with web.service.jobs.working():
        sign_in(page, web, "Ada")
        page.goto(f"{web.url}/chat")
        say(page, f"/fix-bug {ISSUE}")
        expect(last.locator(".pill")).to_have_text("reproduced")
        assert not FOR_A_TERMINAL.search(last.inner_text())
        press(page, "Paste a fix")
        page.keyboard.insert_text(make_patch(shop, {"shop/prices.py": BREAKS_API}).read_text())
        press(page, "Send")
        expect(page.get_by_role("button", name="approve")).to_be_visible()

        run = last.get_by_role("link", name="See the run").get_attribute("href")
        assert web.approve.post(f"/api{run}/approve", json={"reason": "For 2.0"}).status_code == 202
        expect(last.locator(".pill")).to_have_text("fixed")
        expect(last).to_contain_text("the token approve person (server) waived")
        expect(page.get_by_role("button", name="approve")).to_have_count(0)

        say(page, "/fix-bug " + ISSUE.replace(">>> discount", ">>> import time; time.sleep(600)\n>>> discount"))
        expect(last).to_contain_text("went on elsewhere, and is now fixed")
        chat = page.url
        last.get_by_role("link", name="Watch the run").click()
        press(page, "Cancel")
        expect(page.locator("#state")).to_have_text("cancelled")
        expect(page.locator("#head")).to_contain_text("started by the token Ada (chat)")
        page.goto(chat)
        expect(last.locator(".pill")).to_have_text("cancelled")
        expect(page.get_by_role("button", name="resume")).to_be_visible()

    fixed = Conversation.find(shop, None).steps[-1]
    assert (fixed.outcome, FIX in git(shop, "show", f"{fixed.tip}:shop/prices.py")) == ("fixed", True)
