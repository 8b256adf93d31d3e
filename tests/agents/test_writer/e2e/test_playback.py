"""Scenarios on real pages: which work, which fail on what they expect, and for which nothing may be claimed."""

import base64
import io
import zipfile
from dataclasses import asdict
from types import SimpleNamespace

import pytest
from bazaar import page, serving
from fake_provider import FakeProvider

from redfirst.agents.llm.client import Model
from redfirst.agents.meter import Meter
from redfirst.agents.test_writer.e2e import playback
from redfirst.agents.test_writer.e2e.parser import read
from redfirst.agents.test_writer.e2e.steps import understand
from redfirst.policies.budget import Budget
from redfirst.sandbox.guest.e2e import main, verdicts

pytestmark = pytest.mark.slow
HOME = """
<p>Status: <b>Unpaid</b></p><p>13 offers today. It’s free!</p><p hidden>Secret</p>
<dl><dt>Owner</dt><dd>Ada</dd></dl>
<table><thead><tr><th>Product<th>Price<th></thead>
<tr><td>Milk<td>$2.00<td><button onclick="buy(2)">Add to cart</button>
<tr><td>Milk chocolate<td>$30.00<td><button onclick="buy(30)">Add to cart</button></table>
<p>Total: <span id="total">0</span></p>
<div class="card"><b>Tea</b><button onclick="say('Liked tea')">Like</button></div>
<div class="card"><b>Jam</b><button onclick="say('Liked jam')">Like</button></div>
<button>Delete all</button><button disabled>Pay</button><a href="/order.html" target="_blank">Order apart</a>
<p role="status" id="said"></p>
<script>const say = text => said.textContent = text;
const buy = async price => { await fetch('/tasks.html'); total.textContent = +total.textContent + price }</script>"""
ORDER = """
<form onsubmit="event.preventDefault();
  done.textContent = [who.value, mail.value, size.value, speed.value, gift.checked, coupon.value].join(' ')">
<label>Your name * <input id="who" required></label><input id="mail" placeholder="E-mail address">
<input name="coupon" id="coupon"><label for="size">Size</label><select id="size"><option>Small<option>Large</select>
<fieldset><legend>Delivery</legend><label><input type="radio" name="speed" value="slow" checked>Standard</label>
<label><input type="radio" name="speed" value="fast">Express</label></fieldset>
<label><input type="checkbox" id="gift">Wrap it</label><button>Place order</button></form><p id="done"></p>"""
TASKS = """
<form onsubmit="event.preventDefault(); add(task.value); task.value = ''">
<input name="task" id="task" aria-label="New task"><button>Add</button></form>
<h2>Open</h2><ul id="todo"></ul><h2>Done</h2><p id="finished">Rest</p><p role="status" id="said"></p>
<script>function add(text) { const item = todo.appendChild(document.createElement('li'));
  item.innerHTML = '<input type="checkbox"><span></span> <button>Delete</button>';
  item.children[1].textContent = text;
  item.lastChild.onclick = () => {
    if (confirm('Are you sure?')) { item.remove(); said.textContent = `Deleted ${text}` } } }
</script>"""
PAGES = {
    "index.html": page("Shop", HOME),
    "order.html": page("Order", ORDER),
    "tasks.html": page("Tasks", TASKS),
    "far.html": page("Far", "<script>Chart.draw()</script>", head='<script src="https://cdn.invalid/c.js"></script>'),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("bazaar"), PAGES) as served:
        yield served


@pytest.fixture(scope="module")
def play(site):
    app, browser = site
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verdicts, "_PATIENCE", 1)  # these pages have settled by then, however slow the machine is
        patch.setattr(main, "_APPEAR_SECONDS", 0)

        def played(text):
            (scenario,) = read(text)
            steps = [understand(step) for step in scenario.steps]
            assert all(steps), [step for step, moves in zip(scenario.steps, steps, strict=True) if not moves]
            end = main.play(app, browser, [[list(map(asdict, move)) for move in step] for step in steps])
            return end | {"at": scenario.steps[end.get("step", -1)].text, "code": sum(end["lines"], [])}  # noqa: RUF017

        yield played


@pytest.fixture(autouse=True)
def untraced(request, monkeypatch):
    """A trace costs more than all the rest."""
    if "evidence" not in request.node.name:
        monkeypatch.setattr(main, "record", lambda page: None)
        monkeypatch.setattr(main, "keep", lambda page, folder: None)


def works(end):
    assert end["status"] == "passed", (end["at"], end.get("why"), end["code"])
    return end["code"]


def test_rows_cards_labels_and_counts(play):
    code = works(
        play("""Open the home page. I should see "It's free" and "13 offers" but not "3 offers".
        I should not see "Secret" or "Paid". The owner should be "Ada". The table should have 2 rows.
        Click "Add to cart" next to "Milk". Add "Milk chocolate" to the cart. The total should be 32.
        The second row should contain "$30". I should see "Milk $2". Click Like for Jam. I should see "Liked jam".
        The Pay button is disabled. There should be 2 "Like" buttons. I should not see a "Delete" button.
        Click "Order apart". I should be on the order page. The page title should be "Order".""")
    )
    row = 'page.get_by_role("row").filter(has=page.get_by_text("Milk", exact=True))'
    at = code.index(f'{row}.get_by_role("button", name="Add to cart", exact=True).click()')
    assert code[at + 1] == "settle(page)"  # it sent a request
    assert "page = opened.value" in code


def test_a_form(play):
    code = works(
        play("""1. Go to the order page
        2. Enter 'Ada "the first"' as the name and "a@b.c" as the email
        3. Type X1 into the coupon field
        4. Select "large" from the Size dropdown
        5. Choose Express for Delivery, and tick "Wrap it"
        6. The Size field should have the value "Large", and "Express" should be selected
        7. Submit the form
        8. I should see 'Ada "the first" a@b.c Large fast true X1'
        9. Clear the name field
        10. The name field should be empty""")
    )
    assert 'page.get_by_label("Size", exact=True).select_option(label="Large")' in code
    assert 'page.get_by_role("button", name="Place order", exact=True).click()' in code


def test_a_list_and_its_dialogs(play):
    code = works(
        play("""Go to /tasks.html, add a task called "Wash", type "Dry" and press Enter. I should see 2 tasks.
        Tick "Dry". "Dry" should be checked. I should see "Dry" under "Open" and not "Dry" under "Done".
        Delete "Wash" and dismiss the dialog. The list should have 2 items.
        Click the first Delete button. I should see "Are you sure?". Confirm the dialog.
        "Wash" should no longer be in the list. The list should contain "Dry".""")
    )
    assert "messages = answer_dialog(page, accept=False)" in code


def test_an_unmet_expectation_keeps_its_evidence_and_the_steps_after_it(play):
    end = play('Go to /. The status should be "Paid". Click Order. I should be on /order.html. Click "Refund".')
    assert (end["status"], end["at"], end["steps"]) == ("failed", 'The status should be "Paid".', 4)
    assert base64.b64decode(end["files"]["screenshot.png"]).startswith(b"\x89PNG")
    assert any(
        x.endswith(".trace")
        for x in zipfile.ZipFile(io.BytesIO(base64.b64decode(end["files"]["trace.zip"]))).namelist()
    )


@pytest.mark.parametrize(
    "text",
    [
        'Go to /. Add "Milk" to the cart. The total should be 30.',  # the price of something else
        'Go to /. Add "Milk" to the cart. I should not see "Total: 2".',
        'Go to /order.html. I should see "Large".',  # only as an option that is not chosen
        'Go to /tasks.html. Add "Wash". I should see "Wash" under "Done".',
    ],
)
def test_findings(play, text):
    end = play(text)
    assert end["status"] == "failed", end.get("why")
    assert text.endswith(end["at"])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('Click "Add to cart". I should see "Total: 2".', "2 things fit"),
        ('Click "Delete". I should see "Gone".', 'the page has no "Delete"'),
        ('Click Pay. I should see "Paid".', "is not enabled"),
        ("Go to /. I should see a nice greeting.", "in quotes"),
        ("Go to /. I should not see any rude words.", "in quotes"),
        ('Go to /nowhere. I should see "Hello".', "answers 404"),
        ('Go to /nowhere. I should not see "Hello".', "an error (404)"),
        ("Go to /nowhere. I should be on /nowhere.", "an error (404)"),
        ('Go to https://shop.invalid/. I should see "Hello".', "is not on the app"),
        ('Go to /far.html. I should see "Chart".', "cdn.invalid"),
        ('Go to /order.html. Click "Place order". I should see "Small slow".', "did not send the form"),
        ('Given there are 5 rows\nWhen I click "Order"\nThen I should see "Size"', "takes it as given"),
    ],
)
def test_nothing_is_claimed(play, text, why):
    end = play(text)
    assert end["status"] == "stuck"
    assert why in end["why"]


@pytest.mark.parametrize(
    ("text", "answers", "status"),
    [
        (
            'Given I am on "/tasks.html"\nWhen I jot down "Wash"\nThen my list mentions "Wash" somewhere',
            ['```\ntype "Wash" into "New task"\n```', 'Action: click "Add".', "done", 'see "Wash"'],
            "passed",
        ),
        ('Then the shop boasts of "14 offers" today', ['see "14 offers"'], "failed"),
        ('Then the shop boasts of "14 offers" today', ['see "13 offers"'], "stuck"),  # what it saw, not what was asked
        ("Then the shop looks busy", ['see "Busy"'], "stuck"),  # its own words are no finding
        ('When I wander about\nThen I should see "Shop"', ['page.evaluate("1")'], "stuck"),
    ],
)
def test_a_model_with_no_tools_reads_the_steps_that_the_rules_cannot(site, play, monkeypatch, text, answers, status):
    def explore(_job, _module, request, **_):
        return {"played": [main.play(*site, steps) for steps in request["scenarios"]]}

    monkeypatch.setattr(playback, "explore", explore)
    with FakeProvider(test_writer=answers, tools=False) as provider:
        model = Model(provider.settings("ollama"), Meter(Budget()), lambda event: None)
        (played,) = playback.play_all(SimpleNamespace(model=model, app=None), read(text))
        asked = provider.asked("test-writer")
    assert played.end.status == status, (played.end.why, played.refusal)
    assert len(asked) == len(answers)
    assert all('link "Order"' in each.text and not each.body.get("tools") for each in asked)
