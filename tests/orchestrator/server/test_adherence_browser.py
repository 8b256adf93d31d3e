"""From a rule on Adherence to the refusal's record, in Chromium, with each store."""

import pytest
from fake_provider import FakeProvider, replace, submit
from histories import a_month, ended
from playwright.sync_api import expect
from shop import BUG, FIX, ISSUE, TEST_FILE, WRITE_TEST, cli, make_shop

pytestmark = pytest.mark.slow
WRONG = "cents - 2 * percent"


def sign_in(page, web):
    page.goto(f"{web.url}/signin#{web.secrets['view']}")
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()


def run_with_refusals(store, shop, tmp_path, monkeypatch):
    """Its implementer tries to change the frozen test, then proposes a wrong fix, then the right one."""
    tries = [
        replace(TEST_FILE, "1800", "1990"),
        [replace("shop/prices.py", BUG, WRONG), submit()],
        [replace("shop/prices.py", WRONG, FIX), submit()],
    ]
    issue = tmp_path / "issue.md"
    issue.write_text(ISSUE)
    with FakeProvider(test_writer=[WRITE_TEST], implementer=tries) as model, monkeypatch.context() as elsewhere:
        if store:
            elsewhere.setenv("REDFIRST_HOME", str(tmp_path / "worker"))
            assert cli("submit", shop, "--issue", issue, "--redis", store["redis"]).returncode == 0
            done = cli("worker", "--burst", "--redis", store["redis"], *model.flags())
        else:
            done = cli("run", shop, "--issue", issue, *model.flags())
    assert done.returncode == 0, done.stdout + done.stderr


def test_from_a_rule_to_the_record_of_its_refusal(page, serve, store, tmp_path, monkeypatch):
    run_with_refusals(store, make_shop(tmp_path), tmp_path, monkeypatch)
    a_month(store)
    web = serve(**store)
    sign_in(page, web)
    rows = page.locator("a.row")

    page.get_by_role("link", name="Adherence").click()
    page.locator("#rules").get_by_role("link", name="passes", exact=True).click()
    expect(rows).to_have_text(["discount takes off cents, not percent"])
    expect(page.locator(".matches")).to_contain_text(
        "implementer (model) was refused by passes, in a run on openai:fake"
    )
    rows.click()
    expect(page.locator("#told h2")).to_contain_text("Refused by passes")
    expect(page.locator("#told .add")).to_contain_text(WRONG)
    record = page.url
    page.locator("#in-run").click()
    expect(page.locator(":target")).to_be_in_viewport()
    expect(page.locator(":target")).to_have_text("Refused by")

    page.get_by_role("link", name="Adherence").click()
    page.locator("#refusals").get_by_role("link", name="passes implementer fix-bug openai:fake").click()
    chosen = [page.get_by_label(name, exact=True).input_value() for name in ("Rule", "Agent", "Skill", "Model")]
    assert chosen == ["passes", "implementer", "fix-bug", "openai:fake"]
    page.get_by_role("link", name="Record").click()
    assert page.url == record

    # The menus narrow the list as they are chosen.
    page.goto(web.url)
    page.get_by_label("Rule").select_option("allowed-edits")
    page.get_by_label("Agent").select_option("implementer")
    page.get_by_label("Model").select_option("big")
    expect(rows).to_have_text(["rounding twice"])
    expect(page.locator("#matched")).to_contain_text("2 refusals in 1 run.")
    page.get_by_role("link", name="Record 5").click()
    expect(page.locator("h1")).to_contain_text("Record 5")

    # The whole of a tile is its link, and so is each part of a bar.
    page.goto(f"{web.url}/adherence")
    page.locator(".tiles > div", has_text="Waivers").click()
    expect(rows).to_have_text(["tax waived"])
    page.go_back()
    page.locator("#days a rect.bad").click()
    expect(rows).to_have_text(["rounding apart"])

    page.set_viewport_size({"width": 360, "height": 700})
    for address in (f"{web.url}/adherence", f"{web.url}/?having=objection", record):
        page.goto(address)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, address


def test_counts_follow_the_search_and_the_last_record_has_no_next(page, serve, store):
    ended(store, "rounding")
    ended(store, "tax is wrong")
    waits = ended(store, "tax waits", outcome="waiting")  # its seal is not final
    web = serve(**store)
    sign_in(page, web)
    tabs = page.locator(".tabs a")
    expect(tabs).to_have_text(["All 3", "Waiting 1", "Finished 2"])
    page.get_by_label("Search").fill("tax")
    expect(tabs).to_have_text(["All 2", "Waiting 1", "Finished 1"])
    tabs.last.click()
    expect(page.locator("a.row")).to_have_text(["tax is wrong"])
    page.get_by_label("Search").fill("nothing like it")
    expect(tabs).to_have_text(["All 0", "Finished 0"])

    page.goto(f"{web.url}/runs/{waits}/records/2")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text("Record 3 seal")
    expect(page.get_by_role("link", name="Previous")).to_be_visible()
    expect(page.get_by_role("link", name="Next")).to_have_count(0)
