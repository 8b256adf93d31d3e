"""Steps that go somewhere: to a path, to a page by its name, in and out of an account."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ..browser.source import quoted
from .acts import Act, Missing, Thing, Unclear
from .locators import control, find, locator_of
from .names import SAME, fit, stems
from .stage import PAGE, Stage

PASSWORD = 'page.locator("input[type=password]").filter(visible=True)'
REFUSED = "was not let in with that password"
_PATH = re.compile(r"/(?![/\\])")
_URL = re.compile(r"(?i)[a-z]+://|//|(localhost|127\.0\.0\.1)\b|www\.|(file|javascript|data|about|chrome):\S")
_LOCAL_URL = re.compile(r"(?i)(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?(/(?![/\\]).*)?")
_HOME = (
    "home",
    "homepage",
    "start",
    "main",
    "index",
    "front",
    "landing",
    "root",
    "app",
    "application",
    "site",
    "website",
)
_FORM = """password => { const shown = each => each.checkVisibility(), form = password.form || document.body;
    const fields = [...form.querySelectorAll('input')]
        .filter(each => shown(each) && /text|email|tel|password/.test(each.type));
    const user = fields[fields.indexOf(password) - 1], known = each => each && {name: each.name, id: each.id};
    const buttons = [...form.querySelectorAll('button, input')].filter(each => shown(each) && each.type === 'submit');
    return [known(user), known(password), buttons.length === 1 ? buttons[0].innerText || buttons[0].value : ''] }"""


def own_path(address: str) -> str | None:
    """The path, if this is an address at all. One on this machine stands for the app, whatever its port."""
    if _PATH.match(address):
        return address
    if not _URL.match(address):
        return None
    local = _LOCAL_URL.fullmatch(address)
    if local is None:
        raise Unclear(f"{address} is not on the app; redfirst tests only the app that it starts, so give a path")
    return local[1] or "/"


def known_path(stage: Stage, name: str) -> str | None:
    """The path that the settings give for a page of this name."""
    settings = stage.app.settings
    if "".join(stems(name)).replace("page", "") in ("", *_HOME):
        return "/"
    if stems(name) == ["signin"] and settings["sign_in"] and settings["sign_in"]["form"] is not None:
        return settings["sign_in"]["path"]
    paths = {path for path in (*settings["pages"], *settings["private_pages"]) if names_path(name, path)}
    return paths.pop() if len(paths) == 1 else None


def names_path(name: str, path: str) -> bool:
    parts = [re.sub(r"\.\w+$", "", part) for part in urlsplit(path).path.split("/") if part]
    last_two = parts[-2:]
    readings = (parts[-1:], last_two, last_two[::-1])
    return any(fit(name, " ".join(words)) >= SAME for words in readings if words)


def go(stage: Stage, act: Act) -> None:
    name = act.thing.name
    path = own_path(name)
    if not path and act.thing.kind in ("", "page"):
        path = known_path(stage, name)
    if path:
        return goto(stage, path)
    begin(stage)
    try:
        stage.do(f"{control(stage, act.thing)}.click()")
    except Missing:
        guess = "/" + "-".join(name.lower().split())
        if not re.fullmatch(r"[\w/.-]+", guess) or stage.app.avoids("GET", guess) or not _answers(stage, guess):
            raise
        goto(stage, guess)
    return None


def goto(stage: Stage, path: str) -> None:
    if stage.app.avoids("GET", path):
        raise Unclear(f"`avoid` in the settings rules out {path}")
    stage.do(f"page.goto({quoted(path)})")
    stage.doubt = ""
    if stage.status in (404, 405):
        stage.doubt = f"{path} answers {stage.status}"
    elif stage.status == 401 or (urlsplit(stage.path).path != urlsplit(path).path and stage.count(PASSWORD)):
        stage.doubt = f"{path} asks to sign in first"


def begin(stage: Stage) -> None:
    """A scenario that does not say where it starts does so on the first page."""
    if stage.page.url == "about:blank":
        goto(stage, (*stage.app.settings["pages"], "/")[0])


def sign_in(stage: Stage, act: Act) -> None:
    """With a password of its own, a step may be meant to fail, unless it says that it has worked (`exact`)."""
    users = stage.app.settings["users"]
    name = act.thing.name or (users[0]["name"] if users else "")
    user = next((user for user in users if user["name"].casefold() == name.casefold()), None)
    password = act.value or (user["password"] if user else "")
    if user is None and not (name and password):
        raise Unclear(f"it gives no password, and [[app.users]] in the settings has no {name or 'user'}")
    known = password in (user and user["password"], *(text for _, text in stage.typed))
    if password and _reach_form(stage):
        _fill_form(stage, user["name"] if user and not act.value else name, password)
        if (act.exact or not act.value) and not _signed_in(stage):
            raise Unclear(f"{name} could not sign in: the page still asks for a password")
    elif user and act.value in ("", user["password"]):
        stage.do(f"sign_in(page, app, {quoted(user['name'])})")
        goto(stage, (*stage.app.settings["private_pages"], "/")[0])
    else:
        raise Missing("no form to sign in with was found")
    stage.doubt = "" if known or not stage.count(PASSWORD) else f"{name} {REFUSED}"


def _reach_form(stage: Stage) -> bool:
    if stage.count(PASSWORD) != 1 and (path := known_path(stage, "sign in")):
        goto(stage, path)
    begin(stage)
    if stage.count(PASSWORD) != 1:
        with suppress(Missing):
            go(stage, Act("open", Thing("login")))
    return stage.count(PASSWORD) == 1


def _fill_form(stage: Stage, name: str, password: str) -> None:
    found: list[Any] = stage.at(PASSWORD).evaluate(_FORM)
    user_field, password_field, button = found
    if user_field:
        stage.do(f"{locator_of(stage, PAGE, user_field)}.fill({quoted(name)})")
    secret = locator_of(stage, PAGE, password_field)
    stage.do(f"{secret}.fill({quoted(password)})")
    try:
        stage.do(f"{find(stage, Thing(button.strip() or 'sign in', 'button'), ('button',))}.click()")
    except Missing:
        stage.do(f'{secret}.press("Enter")')
    stage.submitted = True


def _signed_in(stage: Stage) -> bool:
    gone = f"expect({PASSWORD}).to_have_count(0)"
    if not stage.holds(gone, seconds=5):
        return False
    stage.wait()  # going elsewhere too soon would lose the session
    return stage.status not in (400, 401, 403)


def _answers(stage: Stage, path: str) -> bool:
    return stage.page.request.get(path, max_redirects=0).status < 400
