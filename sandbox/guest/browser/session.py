"""A browser for as long as a strategy looks at the app."""

from __future__ import annotations

import re
from contextlib import contextmanager
from typing import Generator
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Error, Page, Request, sync_playwright

from ..app.explore import Refused
from .pages import launch

_LOCAL = ("127.0.0.1", "localhost")
_NO_EFFECT = re.compile(r"fonts\.|font-?awesome|typekit|analytics|googletagmanager|plausible|matomo|sentry|hotjar")


@contextmanager
def chromium() -> Generator[Browser]:
    with sync_playwright() as playwright:
        try:
            browser = launch(playwright)
        except Error as error:
            said = [line.partition("[err]")[2].strip() for line in error.message.splitlines() if "[err]" in line]
            cause = f"The browser did not start in the sandbox: {' '.join(said[-3:])[:600] or brief(error)}."
            remedy = "Set REDFIRST_BROWSER to the program of a Chromium, or raise `memory_mb`."
            raise Refused(cause, remedy, dependency=True) from None
        with browser:
            yield browser


class Outside:
    """The scripts and styles that a page wanted from other hosts. Without them it may not be the page users see."""

    def __init__(self, page: Page) -> None:
        self.scripts: list[str] = []
        self.styles: list[str] = []
        page.context.on("requestfailed", self._failed)

    def _failed(self, request: Request) -> None:
        kept = {"script": self.scripts, "stylesheet": self.styles}.get(request.resource_type)
        if kept is not None and urlsplit(request.url).hostname not in _LOCAL and not _NO_EFFECT.search(request.url):
            kept.append(request.url[:200])


def path_of(url: str) -> str:
    """All of an address but its host."""
    return re.sub(r"^\w+://[^/]*", "", url) or "/"


def brief(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200]
