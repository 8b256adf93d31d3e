"""The source of the tests."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ....sandbox.guest.browser.source import quoted
from ..app.render import docstring, name_for, one_line
from .faults import KEYBOARD, Fault, Page

_MOST_PAGES = 4
_TITLES = {"unreachable": "keyboard reaches", "traps": "focus can leave"}


def named(faults: Sequence[Fault]) -> dict[str, Fault]:
    tests: dict[str, Fault] = {}
    for fault in faults:
        rule, selector = fault.first.rule, fault.first.selector
        title = f"{_TITLES[rule]} {selector}" if rule in _TITLES else f"{rule} of {selector}"
        tests[name_for(re.sub(r"\[\w+=| of html$", " ", title), tests)] = fault
    return tests


def source(tests: Mapping[str, Fault]) -> str:
    checks = sorted({"visit", *(_check(fault) for fault in tests.values())})
    lines = ['"""Faults that axe-core (WCAG A and AA) and the Tab key found on the app\'s pages."""', ""]
    lines.append(f"from .access import {', '.join(checks)}")
    if any(page.user for fault in tests.values() for page in _examples(fault)):
        lines.append("from .pages import sign_in")
    for name, fault in tests.items():
        lines += ["", "", *_test(name, fault)]
    return "\n".join(lines) + "\n"


def _test(name: str, fault: Fault) -> Iterator[str]:
    pages = _examples(fault)
    fixtures = "page, app" if any(page.user for page in pages) else "page"
    user = None
    yield f"def {name}({fixtures}):"
    yield f"    {docstring(fault.help + '.')}"
    yield f"    # For example: {one_line(fault.first.html)[:100]}"
    for page in pages:
        if page.user and page.user != user:
            user = page.user
            yield f"    sign_in(page, app, {quoted(user)})"
        arguments = ["page"]
        if fault.first.rule not in KEYBOARD:
            arguments.append(quoted(fault.first.rule))
        if not fault.alone_on(page):  # otherwise the whole page is checked, which no renaming can get round
            selectors = dict.fromkeys(element.selector for where, element in fault.seen if where is page)
            arguments.append(quoted(", ".join(selectors)))
        yield f"    visit(page, {quoted(page.path)})"
        yield f"    assert {_check(fault)}({', '.join(arguments)}) == []"


def _check(fault: Fault) -> str:
    return fault.first.rule if fault.first.rule in KEYBOARD else "violations"


def _examples(fault: Fault) -> list[Page]:
    """A few pages, in the order of the crawl. Those that show the fault in a new place, or path, are chosen first."""
    places: set[str] = set()
    paths: set[str] = set()
    worth: dict[int, int] = {}
    for page in fault.pages:
        here = {element.place for where, element in fault.seen if where is page}
        path = re.sub(r"\d+|\?.*", "", page.path)
        worth[id(page)] = 2 if here - places else int(path not in paths)
        places |= here
        paths.add(path)
    best = sorted(fault.pages, key=lambda page: -worth[id(page)])[:_MOST_PAGES]
    chosen = {id(page) for page in best if worth[id(page)]}
    return [page for page in fault.pages if id(page) in chosen]
