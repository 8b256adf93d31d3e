"""The crawl, axe-core and the Tab key on real pages: every planted fault once, and nothing on sound patterns."""

import pytest
from bazaar import page, serving

from redfirst.agents.test_writer.accessibility.faults import Crawl, distinct
from redfirst.agents.test_writer.accessibility.render import named, source
from redfirst.sandbox.guest.accessibility import main
from redfirst.sandbox.guest.browser import access, pages

pytestmark = pytest.mark.slow
SOUND = """
<input aria-label="Day" type="date" autofocus><button disabled>Off</button><a href="/" tabindex="2">Early</a>
<label><input type="radio" name="a" checked>One</label><label><input type="radio" name="a">Two</label>
<div role="tablist"><button role="tab" aria-selected="true">A</button><button role="tab" tabindex="-1">B</button></div>
<div onkeydown="0"><button tabindex="0">Left</button><button tabindex="-1">Right</button></div>
<details><summary>More</summary><a href="#inner">Inner</a></details>
<div onclick="0" style="cursor: pointer">A card <a href="#card">with its link</a></div>
<a href="/order.html" tabindex="-1">The same again</a><span onclick="0" tabindex="0" role="button">Custom</span>
<iframe title="Frame" srcdoc="<a href=#a>a</a> <a href=#b>b</a> <a href=#c>c</a>"></iframe>
<textarea aria-label="Code" onkeydown="if (event.key == 'Escape') this.free = 1;
  if (event.key == 'Tab' && !this.free) event.preventDefault()"></textarea>
<x-box></x-box><script>document.querySelector('x-box').attachShadow({mode: 'open'}).innerHTML = '<button>In</button>';
document.querySelector('main').addEventListener('click', () => 0)</script>
<p style="color: #999; background: linear-gradient(#fff, #000)">axe cannot decide this</p>
<a href="/item/1.html">1</a><a href="/item/2.html">2</a><a href="/item/3.html">3</a><a href="/trap.html">Trap</a>
<a href="/dialog.html">Dialog</a><a href="/far.html">Far</a><a href="/data.json">Data</a><a href="/missing">Missing</a>
<a href="/bye.html">Log out</a><a href="/item/1/delete">Bin</a><a href="/private.html">Private</a>
<a href="https://elsewhere.invalid/">Elsewhere</a>"""
ITEM = '<img class="photo" src="data:," width="40" height="40"><p class="hint" style="color: #aaa">Faint</p>'
ORDER = """<input name="street"><input name="town"><small style="color: #aaa">Faint too</small>
<label class="pretty"><input type="checkbox" hidden>Gift</label>
<span class="star">Star</span><script>document.querySelector('.star').addEventListener('click', () => 0)</script>"""
TRAP = """<input aria-label="Pin" name="pin"
  onkeydown="if (event.key == 'Tab') event.preventDefault()"><button>Go</button>"""
DIALOG = '<dialog id="d"><button>Yes</button><button>No</button></dialog><script>d.showModal()</script>'
PAGES = {
    "index.html": page("Sound", SOUND),
    **{f"item/{number}.html": page("Item", ITEM) for number in (1, 2, 3)},
    "order.html": page("Order", ORDER),
    "trap.html": page("Trap", TRAP),
    "dialog.html": page("Dialog", DIALOG),
    "far.html": page(
        "Far", '<p style="color: #fff">On a dark theme</p>', head='<link rel="stylesheet" href="//cdn.invalid/a.css">'
    ),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    settings = {"pages": ["/", "/gone"], "avoid": ["/private*"], "reset": "true"}
    with serving(tmp_path_factory.mktemp("bazaar"), PAGES, **settings) as (app, browser):
        yield app, browser, Crawl.model_validate(main.crawl(app, browser, most=30, seconds=600))


def test_it_follows_only_links_that_are_safe_and_its_own(site):
    app, _, crawl = site
    assert [page.path for page in crawl.pages] == [
        *("/", "/order.html", "/item/1.html", "/item/2.html", "/trap.html", "/dialog.html", "/far.html")
    ]
    assert not [answer for answer in app.answers if any(x in answer for x in ("bye", "delete", "private", "json"))]
    assert crawl.unchecked == {"/gone": "it answers 404"}
    assert "cdn.invalid" in crawl.notes[0]


def test_each_fault_is_found_once_and_sound_patterns_give_none(site):
    found = {(x.first.rule, *x.selectors): [page.path for page in x.pages] for x in distinct(site[2].pages, 10)}
    assert found == {
        ("color-contrast", "main > small", "p.hint"): ["/order.html", "/item/1.html", "/item/2.html"],
        ("label", "input[name=street]"): ["/order.html"],
        ("label", "input[name=town]"): ["/order.html"],
        ("unreachable", "label.pretty"): ["/order.html"],
        ("unreachable", "span.star"): ["/order.html"],
        ("image-alt", "img.photo"): ["/item/1.html", "/item/2.html"],
        ("traps", "input[name=pin]"): ["/trap.html"],
    }
    assert len(distinct(site[2].pages, 6)) == 6  # two of one rule become one


def test_mending_one_fault_turns_only_its_own_test_green(site):
    app, browser, crawl = site
    tests = named(distinct(crawl.pages, 10))
    names = vars(access).copy()
    exec(source(tests).replace("from .access import", "#"), names)
    (app.root / "order.html").write_text(page("Order", ORDER.replace('name="town"', 'name="town" aria-label="Town"')))
    opened = pages.open_page(browser, app)
    names["test_label_of_input_town"](opened)
    for name, words in (("test_label_of_input_street", "street"), ("test_keyboard_reaches_span_star", "Tab never")):
        with pytest.raises(AssertionError):
            names[name](opened)
        assert words in str(access.violations(opened, "label") + access.unreachable(opened))
    (app.root / "order.html").unlink()
    with pytest.raises(RuntimeError, match="no longer a page"):
        names["test_label_of_input_street"](opened)
