"""Opens the app in Chromium, and waits on what the page does instead of on the clock. redfirst rewrites this file."""

from __future__ import annotations

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from playwright.sync_api import Browser, BrowserContext, Dialog, Error, Page, Playwright, Request, Response

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# No other host has an address, so a page behaves the same with a network as it did in the sandbox.
_OPTIONS = ("--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
_ENDLESS = ("eventsource", "websocket", "media")
_SETTLE_SECONDS = 15
_PAINTED = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_ALIKE = {
    **dict.fromkeys("-\u2013\u2014", r"[-\u2013\u2014]"),
    **dict.fromkeys("'\"\u2018\u2019\u201c\u201d", r"[\x22\x27\u2018\u2019\u201c\u201d]"),
}
_NUMBER_START = r"(?<!\w)(?<!\d[.,])"
_NUMBER_END = r"([.,]0+)?(?![.,]?\d)"  # zeros after the point do not count
_in_flight: WeakKeyDictionary[BrowserContext, set[Request]] = WeakKeyDictionary()


def launch(playwright: Playwright) -> Browser:
    """REDFIRST_BROWSER, else a Chromium on PATH, else Playwright's own."""
    names = [os.environ["REDFIRST_BROWSER"]] if os.environ.get("REDFIRST_BROWSER") else _NAMES
    program = next(filter(None, map(shutil.which, names)), None)
    return playwright.chromium.launch(executable_path=program, args=_OPTIONS, timeout=90_000)


def open_page(browser: Browser, app: Any) -> Page:
    """A page with no cookies, on which `goto` takes a path of the app."""
    context = browser.new_context(base_url=app.url, locale="en-US", reduced_motion="reduce")
    waiting = _in_flight[context] = set()

    def sent(request: Request) -> None:
        if request.resource_type not in _ENDLESS:
            waiting.add(request)

    def answered(response: Response) -> None:
        if response.url.startswith(f"{app.url}/"):
            app.heard(response.request.method, urlsplit(response.url).path, response.status)

    context.on("request", sent)
    context.on("requestfinished", lambda request: waiting.discard(request))
    context.on("requestfailed", lambda request: waiting.discard(request))
    context.on("response", answered)
    return context.new_page()


def settle(page: Page) -> None:
    """Wait until the page has loaded, its requests have ended, and it has shown their answers."""
    waiting = _in_flight[page.context]
    deadline = time.monotonic() + _SETTLE_SECONDS
    while time.monotonic() < deadline:
        idle = not waiting
        with suppress(Error):  # the page was replaced meanwhile
            page.wait_for_load_state()
            page.evaluate(_PAINTED)
            if idle and not waiting:
                return
        if page.is_closed():
            return
    waiting.clear()  # a long poll never ends


def words(text: str) -> re.Pattern[str]:
    """Matches the text as whole words, in any case and spacing: "Paid" is not in "Unpaid", nor "3" in "13"."""
    text = text.strip().rstrip(".!\u2026") or text.strip()
    text = re.sub(r"(?<=\d)[.,]00$", "", text)
    body = r"\s+".join("".join(map(_letter, word)) for word in text.split())
    return re.compile(_start(text) + body + _end(text), re.IGNORECASE)


def _start(text: str) -> str:
    if text[:1].isdigit():
        return _NUMBER_START
    return r"\b" if re.match(r"\w", text, re.ASCII) else ""


def _end(text: str) -> str:
    if text[-1:].isdigit():
        return _NUMBER_END
    return r"\b" if re.search(r"\w$", text, re.ASCII) else ""


def _letter(letter: str) -> str:
    if letter in _ALIKE:
        return _ALIKE[letter]
    if letter in r"\^$.*+?()[]{}|":
        return "\\" + letter
    return letter


def sign_in(page: Page, app: Any, name: str) -> None:
    """Become one of the test users, without going through the form."""
    user = app.user(name)
    page.context.clear_cookies()
    page.context.add_cookies([{"name": key, "value": value, "url": app.url} for key, value in user.cookies.items()])
    page.context.set_extra_http_headers(user.headers)


def answer_dialog(page: Page, *, accept: bool = True) -> list[str]:
    """Answer the next `alert` or `confirm`. Its message will be in the list."""
    messages: list[str] = []

    def answer(dialog: Dialog) -> None:
        messages.append(dialog.message)
        if accept:
            dialog.accept()
        else:
            dialog.dismiss()

    page.once("dialog", answer)
    return messages


def record(page: Page) -> None:
    page.context.tracing.start(snapshots=True)


def keep(page: Page, folder: Path) -> None:
    """Save the screen, and the trace since `record`."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(Error):  # a page that hangs cannot be shown, but its trace can
        page.screenshot(path=folder / "screenshot.png", full_page=True)
    page.context.tracing.stop(path=folder / "trace.zip")
