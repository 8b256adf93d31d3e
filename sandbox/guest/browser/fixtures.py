"""The fixture `page`: a browser's page on the freshly started app. redfirst rewrites this file.

If BROWSER_TRACES names a folder, each test that fails leaves its screenshot and trace there.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Iterator

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

from .pages import keep, launch, open_page, record


@pytest.fixture(scope="package")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright, launch(playwright) as chromium:
        yield chromium


@pytest.fixture
def page(browser: Browser, app: Any, request: Any) -> Iterator[Page]:
    opened, traces = open_page(browser, app), os.environ.get("BROWSER_TRACES")
    failures = request.session.testsfailed
    if traces:
        record(opened)
    yield opened
    if traces and request.session.testsfailed > failures:
        keep(opened, Path(traces, request.node.name))
    opened.context.close()
