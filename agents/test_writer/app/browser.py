"""The files that stand beside the tests that drive a browser."""

from ....sandbox import GUEST

GUIDE = """\
Tests that need a browser go in the sub-package `in_browser`. Its fixture `page` is a Playwright page (sync API) on a
freshly started app, and `page.goto("/notes")` takes a path. `from .pages import settle, sign_in`:
`sign_in(page, app, "name")` signs a test user in, and `settle(page)` waits until the page's requests have ended.
Locate with `get_by_role` and `get_by_label`, check with `expect(...)`, and never sleep."""
_PACKAGE = b'"""Tests that drive a browser. They need Playwright and a Chromium; REDFIRST_BROWSER can name it."""\n'


def support_files() -> dict[str, bytes]:
    return {"__init__.py": _PACKAGE, "conftest.py": helper("fixtures.py"), "pages.py": helper("pages.py")}


def helper(name: str) -> bytes:
    """A file that is delivered as it is, so that the tests look at a page exactly as the search did."""
    return (GUEST / "browser" / name).read_bytes()
