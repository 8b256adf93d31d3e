"""Finds the app's pages by their links, and checks each with axe-core and the keyboard."""

from __future__ import annotations

import re
import time
from collections import Counter, deque
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from playwright.sync_api import Browser, Error, Page

from ..app.explore import with_app
from ..app.harness import Client, NoAnswer, RunningApp
from ..browser.access import audit, tab_through
from ..browser.pages import open_page, settle, sign_in
from ..browser.session import Outside, brief, chromium, path_of

# Following one of these could end the session, or change what the other pages show.
_UNSAFE_LINK = re.compile(
    r"(?<![a-z])((log|sign)[-_ ]?(out|off)|delete|remove|destroy|deactivate|unsubscribe|shutdown)", re.I
)
_FILE = re.compile(r"\.(json|csv|tsv|xml|txt|pdf|zip|gz|db|png|jpe?g|gif|svg|ico|css|js|mp[34]|rss|atom)$", re.I)
_LINKS = """() => [...document.querySelectorAll('a[href]:not([download]), area[href]')]
    .map(link => [String(link.href), link.getAttribute('aria-label') || link.textContent.trim()])"""
# Pages from one template are made of the same kinds of element.
_STRUCTURE = """() => [...new Set([...document.querySelectorAll('*')].map(each =>
    `${each.parentElement?.localName}>${each.localName}.${each.classList[0] || ''}`.replace(/\\d+/g, '')))]
    .sort().join()"""
# A missing stylesheet shows what it would hide, so only rules about the whole document still hold.
_WITHOUT_STYLES = ("html-has-lang", "html-lang-valid", "document-title", "meta-viewport", "meta-refresh")
_OF_ONE_SHAPE = 2


def main(request: Any) -> None:
    with_app(request, _look)


def _look(app: RunningApp, request: Any) -> dict[str, Any]:
    with chromium() as browser:
        return crawl(app, browser, most=request["pages"], seconds=request["seconds"])


def crawl(app: RunningApp, browser: Browser, *, most: int, seconds: float) -> dict[str, Any]:
    """First as a visitor, and then as the first test user. Configured pages do not count towards `most`."""
    settings = app.settings
    found = _Found(time.monotonic() + seconds)
    public = list(settings["pages"] or ["/"])
    rounds = [(None, public, public)]
    if settings["users"]:
        private = list(settings["private_pages"])
        if settings["sign_in"] and settings["sign_in"]["form"] is not None and not settings["pages"]:
            rounds = [(None, [*public, settings["sign_in"]["path"]], public)]
        rounds.append((settings["users"][0]["name"], [*private, *public], private))
    for done, (user, starts, required) in enumerate(rounds):
        page = open_page(browser, app)
        if user:
            sign_in(page, app, user)
        share = (most - len(found.pages)) // (len(rounds) - done)
        _Round(app, page, user, found).walk(starts, required, share)
        page.context.close()
    _drop_temporary_pages(app, found)
    return {"pages": found.pages, "unchecked": found.unchecked, "left": found.left, "notes": sorted(found.notes)}


class _Found:
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.pages: list[dict[str, Any]] = []
        self.unchecked: dict[str, str] = {}  # why, by path
        self.left = 0  # links that the limits left unvisited
        self.notes: set[str] = set()
        self.checked: set[tuple[str, str]] = set()
        self.tabbed: set[str] = set()


class _Round:
    def __init__(self, app: RunningApp, page: Page, user: str | None, found: _Found) -> None:
        self._app = app
        self._page = page
        self._user = user
        self._found = found
        self._outside = Outside(page)
        self._errors: list[Error] = []
        page.on("pageerror", lambda error: self._errors.append(error))

    def walk(self, starts: list[str], required: list[str], most: int) -> None:
        queue = deque(dict.fromkeys(starts))
        seen = set(starts)
        shapes: Counter[str] = Counter()
        most += len(self._found.pages)
        while queue and time.monotonic() < self._found.deadline:
            if len(self._found.pages) >= most and queue[0] not in required:
                break
            path = queue.popleft()
            try:
                why = self._check(path, asked_for=path in required)
                links: list[str] = [] if why else self._page.evaluate(_LINKS)
            except (Error, RuntimeError) as error:
                self._app.check()
                why, links = brief(error), []
                self._found.unchecked[path] = why
            if why and path in required:
                self._found.unchecked[path] = why
            for url, text in links:
                link = _without_anchor(path_of(url))
                if url.startswith(f"{self._app.url}/") and link not in seen and self._may_follow(link, text):
                    seen.add(link)
                    shapes[_shape(link)] += 1
                    if shapes[_shape(link)] <= _OF_ONE_SHAPE:
                        queue.append(link)
            queue = deque(sorted(queue, key=lambda link: (link not in required, "?" in link)))
        self._found.unchecked.update({path: "the time ran out" for path in queue if path in required})
        self._found.left += len(queue)

    def _may_follow(self, path: str, text: str) -> bool:
        acts = _UNSAFE_LINK.search(unquote(path)) or _UNSAFE_LINK.match(text)
        return not (acts or path.startswith("//") or _FILE.search(urlsplit(path).path) or self._app.avoids("GET", path))

    def _check(self, path: str, *, asked_for: bool) -> str:
        """Returns why this is no page to check."""
        page, found = self._page, self._found
        for heard in (self._outside.scripts, self._outside.styles, self._errors):
            heard.clear()
        try:
            response = page.goto(path) or page.reload()  # a change of fragment alone loads nothing
        except Error as error:
            if "Download is starting" in error.message or "ERR_ABORTED" in error.message:
                return "it is not a page"
            if "ERR_NAME_NOT_RESOLVED" in error.message:
                return "it leads to another host"
            raise
        settle(page)
        if not page.url.startswith(f"{self._app.url}/"):
            return "it leads to another host"
        if response is None or response.status >= 400:
            return f"it answers {response.status if response else 'nothing'}"
        if "html" not in response.headers.get("content-type", ""):
            return "it is not HTML"
        if self._outside.scripts and self._errors:
            found.unchecked[path] = f"it needs {self._outside.scripts[0]}, and the sandbox has no network"
            return ""
        here = _without_anchor(path_of(page.url))
        structure = page.evaluate(_STRUCTURE)
        if asked_for and here != path and path != "/" and page.locator("input[type=password]").count():
            found.unchecked[path] = f"it leads to {here}, which asks to sign in"
        if (urlsplit(here).path, structure) not in found.checked:
            found.checked.add((urlsplit(here).path, structure))
            found.pages.append({"path": here, "user": self._user, "faults": self._faults(structure)})
        return ""

    def _faults(self, structure: str) -> list[dict[str, Any]]:
        faults = audit(self._page)
        if self._outside.styles:
            self._found.notes.add(
                f"{self._outside.styles[0]} is out of the sandbox's reach, so where it is used, only the page's title, "
                "language and zoom were judged."
            )
            return [fault for fault in faults if fault["rule"] in _WITHOUT_STYLES]
        if structure not in self._found.tabbed:
            self._found.tabbed.add(structure)
            for rule, elements in tab_through(self._page).items():
                faults += [{**element, "rule": rule} for element in elements]
        return faults


def _drop_temporary_pages(app: RunningApp, found: _Found) -> None:
    """A test starts the app anew, so it cannot come back to a page whose address was made up at the start."""
    faulty = [page for page in found.pages if page["faults"]]
    if faulty:
        app.reset()
    clients: dict[str | None, Client] = {}
    for user in {page["user"] for page in faulty}:
        clients[user] = app.user(user) if user else app.visitor()
    for page in faulty:
        path = page["path"].partition("#")[0]
        try:
            status = clients[page["user"]].get(path, headers={"Accept": "text/html"}).status
        except NoAnswer:
            status = 500
        if status >= 300:
            found.pages.remove(page)
            found.unchecked[page["path"]] = "it has faults, but is not there when the app starts again"


def _without_anchor(path: str) -> str:
    """A fragment such as `#/about` is a page of a single-page app."""
    return re.sub(r"#(?!!?/).*", "", path)


def _shape(path: str) -> str:
    parts = urlsplit(path)
    keys = sorted({key for key, _ in parse_qsl(parts.query, keep_blank_values=True)})
    return re.sub(r"[^/]*\d[^/]*", "*", f"{parts.path}/{parts.fragment}") + "?" + "&".join(keys)
