"""The page on which a scenario is played. Everything is done by running the very lines that its test will have."""

from __future__ import annotations

import re
from typing import Any

from playwright.sync_api import Dialog, Locator, Page, Request, Response, expect

from ..app.harness import RunningApp
from ..browser import pages
from ..browser.session import Outside, path_of
from ..browser.source import quoted
from .names import Node, nodes

PAGE = "page"
FIELDS = ("textbox", "searchbox", "spinbutton", "combobox", "slider")
TICKED = ("checkbox", "switch", "radio", "menuitemcheckbox", "menuitemradio")
CLICKED = ("button", "link", "tab", "menuitem", "option", "treeitem", *TICKED)
_ITEMS = "() => [...document.querySelectorAll('li, tr, article, [role=listitem], [role=row]')].map(x => x.innerText)"


class Stage:
    def __init__(self, page: Page, app: RunningApp) -> None:
        self.app = app
        self.outside = Outside(page)
        self.lines: list[str] = []  # of the step in hand
        self.notes: list[str] = []  # where a step was read loosely
        self.typed: list[tuple[str, str]] = []  # each field's locator, and the text
        self.listed: set[str] = set()  # the text of each row and item that has been shown
        self.dialogs: list[str] = []  # messages of the last action's alerts
        self.errors: list[str] = []  # of the pages' scripts
        self.requests: list[str] = []  # the kinds that the last action sent
        self.status = 200  # of the page
        self.doubt = ""  # why this may not be the page that the scenario means
        self.acted = False  # a step has sent the app something other than an address
        self.submitted = False  # the last action may have sent a form
        self.unsettled = False  # the test has acted, and not waited since
        self.dismissing = False  # the scenario is about to refuse a dialog
        self._names: dict[str, Any] = {**vars(pages), "page": page, "app": app, "expect": expect, "re": re}
        page.context.set_default_timeout(15_000)
        page.context.set_default_navigation_timeout(45_000)
        page.context.on("request", self._sent)
        page.context.on("response", self._answered)
        page.context.on("dialog", self._asked)
        page.context.on("weberror", lambda error: self.errors.append(str(error.error)))

    @property
    def page(self) -> Page:
        return self._names[PAGE]

    @property
    def path(self) -> str:
        return path_of(self.page.url)

    def at(self, locator: str) -> Locator:
        return eval(_element(locator), self._names)

    def count(self, locator: str) -> int:
        return self.at(locator).count()

    def tree(self, scope: str = PAGE) -> list[Node]:
        found: list[Node] = []
        for each in self.at(scope).all()[:50]:
            found += nodes(each.aria_snapshot())
        return found

    def do(self, line: str) -> None:
        """Act, and write down what the test must do to follow the page: answer it, change tab, wait."""
        self.listed.update(self.page.evaluate(_ITEMS))
        before = list(self.page.context.pages)
        self.requests = []
        self.dialogs = []
        self.submitted = False
        exec(line, self._names)
        pages.settle(self.page)
        if self.dialogs:
            arguments = "page, accept=False" if self.dismissing else "page"
            self.lines.append(f"messages = answer_dialog({arguments})")
        self._names["messages"] = self.dialogs
        opened = [page for page in self.page.context.pages if page not in before]
        if opened:
            self.lines += ["with page.context.expect_page() as opened:", f"    {line}", "page = opened.value"]
            self._names[PAGE] = opened[0]
            pages.settle(self.page)
        else:
            self.lines.append(line)
        self.unsettled = True
        if opened or {"fetch", "xhr"} & set(self.requests):
            self.wait()

    def wait(self) -> None:
        """What must not be there is not there yet either, while the page is still on its way."""
        if self.unsettled:
            self.lines.append("settle(page)")
        self.unsettled = False

    def holds(self, line: str, *, seconds: float) -> bool:
        expect.set_options(timeout=seconds * 1000)
        try:
            exec(line, self._names)
        except AssertionError:
            return False
        return True

    def _sent(self, request: Request) -> None:
        self.requests.append(request.resource_type)

    def _answered(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.url.startswith(self.app.url):
            self.status = response.status

    def _asked(self, dialog: Dialog) -> None:
        self.dialogs.append(dialog.message)
        if self.dismissing:
            dialog.dismiss()
        else:
            dialog.accept()


def by_role(scope: str, node: Node) -> str:
    name = f", name={quoted(node.name)}, exact=True" if node.name else ""
    return f"{scope}.get_by_role({quoted(node.role)}{name})"


def by_text(scope: str, text: str) -> str:
    return f"{scope}.get_by_text(words({quoted(text)})).filter(visible=True)"


def contains(scope: str, text: str, *, negated: bool = False) -> str:
    """Unlike `by_text`, it reads across cells and line breaks."""
    return f"expect({_element(scope)}).{negation(negated)}to_contain_text(words({quoted(text)}), use_inner_text=True)"


def negation(negated: bool) -> str:
    """What goes before the name of one of Playwright's assertions."""
    return "not_" if negated else ""


def nth(locator: str, number: int) -> str:
    return locator + {0: ".first", -1: ".last"}.get(number, f".nth({number})")


def _element(scope: str) -> str:
    return 'page.locator("body")' if scope == PAGE else scope
