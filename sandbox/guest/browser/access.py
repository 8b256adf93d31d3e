"""Checks a page with axe-core, and with the Tab key. redfirst rewrites this file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from axe_playwright_python.base import AXE_SCRIPT  # pyright: ignore[reportMissingTypeStubs]
from playwright.sync_api import Page

from .pages import settle

WCAG = ("wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa")
_CHECKS = f"window.accessChecks = {Path(__file__).with_name('access.cjs').read_text(encoding='utf-8')}; null"
_MOST_PRESSES = 600


def visit(page: Page, path: str) -> None:
    """Open a page. If another comes in its place, that is an error: its faults would only seem to be mended."""
    response = page.goto(path)
    settle(page)
    if response and (response.status >= 400 or response.request.redirected_from):
        raise RuntimeError(f"{path} is no longer a page: it led to {response.url}, with status {response.status}.")


def violations(page: Page, rule: str, selector: str = "") -> list[str]:
    """The elements that break one of axe's rules. Those that axe cannot decide are left out."""
    return _lines(audit(page, rule, selector))


def unreachable(page: Page, selector: str = "") -> list[str]:
    """The elements that can be clicked, but that the keyboard cannot get to."""
    return _lines(tab_through(page, selector)["unreachable"])


def traps(page: Page, selector: str = "") -> list[str]:
    """The first element, if any, that keeps the focus from moving on."""
    return _lines(tab_through(page, selector)["traps"])


def audit(page: Page, rule: str = "", selector: str = "") -> list[dict[str, Any]]:
    """With no rule, all those of WCAG's levels A and AA."""
    page.evaluate(f"{AXE_SCRIPT}\n;{_CHECKS}")
    only = {"type": "rule", "values": [rule]} if rule else {"type": "tag", "values": list(WCAG)}
    return page.evaluate("([only, selector]) => accessChecks.violations(only, selector)", [only, selector])


def tab_through(page: Page, selector: str = "") -> dict[str, list[dict[str, Any]]]:
    page.evaluate(_CHECKS)
    tools: Any = page.context.new_cdp_session(page)  # only the developer's tools can list an element's listeners
    begun = tools.send(
        "Runtime.evaluate", {"expression": "accessChecks.begin(getEventListeners)", "includeCommandLineAPI": True}
    )
    tools.detach()
    if "exceptionDetails" in begun:
        raise RuntimeError(f"The page's controls could not be listed: {begun['result'].get('description')}")
    trap, whole = _round(page, in_dialog=begun["result"]["value"])
    return page.evaluate("given => accessChecks.finish(...given)", [trap, whole, selector])


def _round(page: Page, *, in_dialog: bool) -> tuple[int | None, bool]:
    """Press Tab from the page's start to its end. Returns the stop that trapped it, and whether it got there."""
    visited: list[int] = []
    escaped: set[int] = set()
    for _ in range(_MOST_PRESSES):
        page.keyboard.press("Tab")
        stop, parts = page.evaluate("accessChecks.stop()")
        if stop < 0:
            return None, stop == -1
        within = stop in visited and visited[-1] == stop and visited.count(stop) < parts  # a date has several parts
        if stop in visited and not within:
            if in_dialog and visited[-1] != stop:  # a modal dialog is meant to go round
                return None, False
            if stop in escaped:
                return stop, False
            escaped.add(stop)
            page.keyboard.press("Escape")  # the usual way out of an editor or a menu
            visited.clear()
        visited.append(stop)
    return None, False


def _lines(found: list[dict[str, Any]]) -> list[str]:
    return [f"{element['html']}: {element['problem']}" for element in found if element["chosen"]]
