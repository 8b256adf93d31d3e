"""Reads JUnit XML, in the dialects of Surefire, Gradle, pytest, Node.js and others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from junitparser import TestCase

from ....policies.errors import BadInput
from ....policies.facts import CaseResult, Failure
from .harness import Reported
from .stacks import Places, failure_from

_REMEDY = "Check that `junit_xml` matches only the reports of `test_command`, and that the command finishes them."
_PARAMETERS = re.compile(r"(?<=\w)[({][\w\s,.\[\]$]*[)}](?=\[|$)")
_CLASS = re.compile(r"(?:[\w$]+\.)+[A-Z][\w$]*|(?:[A-Z][\w$]*)?(?:Error|Exception|Failure)")
_HEADING = re.compile(rf"\s*({_CLASS.pattern})(?: \[\w+\])?(?:: |$)(.*)", re.MULTILINE)
_CAUSE = re.compile(rf"^ +cause:{_HEADING.pattern}", re.MULTILINE)


@dataclass(frozen=True)
class _Case:
    element: ElementTree.Element
    suites: tuple[ElementTree.Element, ...]  # outermost first


def read_report(data: bytes, report: str, places: Places, reported: Reported) -> None:
    """Add the tests of the report at this path. Raises BadInput for one that is not whole and well-formed."""
    try:
        if re.search(rb"<!(?:DOCTYPE|ENTITY)", data.replace(b"\0", b"").partition(b"<testsuite")[0]):
            raise ValueError("it declares entities")
        root = ElementTree.fromstring(data)
        if root.tag not in ("testsuites", "testsuite"):
            raise ValueError(f"its root is <{root.tag[:80]}>")
        for case in _cases(root, ()):
            reported.results.append(_result(case, report, places, reported))
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise BadInput(f"{report} is not valid JUnit XML: {error}.", _REMEDY) from error


def _cases(element: ElementTree.Element, above: tuple[ElementTree.Element, ...]) -> Iterator[_Case]:
    suites = (*above, element) if element.tag == "testsuite" else above
    for child in element:
        if child.tag == "testcase":
            yield _Case(child, suites)
        elif child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, suites)


def _result(case: _Case, report: str, places: Places, reported: Reported) -> CaseResult:
    parsed: Any = TestCase.fromelem(case.element)  # pyright: ignore[reportUnknownMemberType]
    path, titles = _place(case, parsed.classname or "", parsed.name or "", report, places)
    test = reported.name(path, titles)
    problem = next((child for child in case.element if child.tag in ("failure", "error")), None)
    if problem is None:
        # A test that passed only when it was run again is no pass.
        problem = next((child for child in case.element if child.tag in ("flakyFailure", "flakyError")), None)
    if problem is None:
        skipped = parsed.is_skipped or case.element.get("status") in ("notrun", "skipped", "disabled")
        return CaseResult(id=test, status="skipped" if skipped else "passed")
    failure = _failure(problem, places, path)
    broken = problem.get("type") == "hookFailed" or _in_fixture(path, titles[-1], failure)
    return CaseResult(id=test, status="error" if broken else "failed", failure=failure)


def _place(case: _Case, owner: str, name: str, report: str, places: Places) -> tuple[str, list[str]]:
    """The test's file, and its names within that. With no file to be found, its class stands in."""
    if not (name or owner):
        raise ValueError("a <testcase> has no name")
    suites = [suite.get("name", "") for suite in case.suites]
    for dotted in (owner, *reversed(suites)):
        path = places.of_class(dotted, report)
        if path and places.classes.of(path) == "tests":
            stem = path.rpartition("/")[2].rpartition(".")[0]
            parts = re.split(r"[.$]", dotted)
            start = parts.index(stem)
            if path.endswith(".py"):  # there the file is a module, and not the outermost class
                start += 1
            title = "" if name == owner else _PARAMETERS.sub("", name)
            return path, [*parts[start:], title]
    groups = [suite for suite in suites if suite and not places.file(suite)]
    mentioned: list[str] = []
    for element in (case.element, *reversed(case.suites)):
        mentioned += [element.get("file", ""), element.get("filepath", "")]
    for text in (*mentioned, owner, *suites):
        if path := places.file(text):
            return path, [*groups, name]
    # Go names a subtest after its test.
    for word in (name, name.partition("/")[0], *reversed(groups)):
        if word and (path := places.holding([word, *groups, owner])):
            return path, [*groups, name]
    stand_in = owner or next(iter(groups), "tests")
    others = [group for group in groups if group != owner]
    return stand_in.replace("::", "."), [*others, name]


def _failure(problem: ElementTree.Element, places: Places, path: str) -> Failure:
    stack = "".join(problem.itertext()).replace(f"{places.stage}/", "")
    kind = problem.get("type", "")
    message = problem.get("message", "")
    # Node.js and pytest give no class as the type. Theirs is in the text.
    if not _CLASS.fullmatch(kind) and (heading := _CAUSE.search(stack) or _HEADING.match(message or stack)):
        kind = heading[1]
        message = message.removeprefix(f"{kind}: ") or heading[2]
    # Some writers give <failure> for any exception, so the tag counts only where no class is known.
    checked = problem.tag == "failure" and not _CLASS.fullmatch(kind)
    return failure_from(places, kind, message or stack.strip().partition("\n")[0], stack, checked=checked, near=path)


def _in_fixture(path: str, name: str, failure: Failure) -> bool:
    """Java reports a broken @Before as the test's own failure, but the test's method is not on the stack."""
    if name in ("", "initializationError", "classMethod") or failure.message.startswith("failed on setup"):
        return True
    method = name.partition("[")[0]
    functions = {frame.function for frame in failure.frames if frame.origin == "tests"}
    named = path.endswith(".java") and method.isidentifier() and failure.kind != "timeout"
    return named and bool(functions) and not any(method in function.split("$") for function in functions)
