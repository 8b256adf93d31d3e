"""What the tests that drive a browser share: their fixtures, and the pieces of their source."""

import re
from collections.abc import Container
from itertools import count

from ....sandbox.pytest_python import INSIDE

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
    return (INSIDE / "browsing" / name).read_bytes()


def name_for(title: str, taken: Container[str]) -> str:
    """An unused name for a test function."""
    words = "_".join(re.findall(r"[a-z0-9]+", title.lower().replace("'", "")))
    stem = "test_" + ((words if len(words) <= 70 else words[:71].rpartition("_")[0] or words[:70]) or "scenario")
    return next(name for number in count(1) if (name := stem + f"_{number}" * (number > 1)) not in taken)


def one_line(text: str) -> str:
    """Text that cannot end a comment, or move a terminal's cursor."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def docstring(text: str) -> str:
    plain = one_line(text).replace("\\", "\\\\").replace('"', "'")
    return f'"""{plain}"""'
