"""Makes tests that must fail, as like their real neighbours as possible."""

from __future__ import annotations

import string
import sys
from contextlib import suppress
from functools import partial
from random import SystemRandom
from typing import Any, Callable

import pytest

_RANDOM = SystemRandom()
_SKIP_MARKS = ("skip", "skipif", "xfail")


def kind_of(item: pytest.Item) -> tuple[str, type]:
    """Items of one kind share a canary."""
    return str(item.path), type(item)


def make_beside(neighbour: Any) -> pytest.Item:
    """A canary in the neighbour's file, made by the hooks that made the neighbour."""
    length = _RANDOM.randint(7, 12)
    word = "".join(_RANDOM.choices(string.ascii_lowercase, k=length))
    prefix = getattr(neighbour, "originalname", "test")
    name = f"{prefix}_{word}"
    if hasattr(neighbour, "sibling"):  # a test of the project's own command, which has no hooks or marks
        return neighbour.sibling(name, _body(neighbour, name, "self"))
    file = neighbour.getparent(pytest.File) or neighbour.parent
    try:
        if hasattr(neighbour, "dtest"):
            canary = _make_doctest(neighbour, name)
        else:
            canary = _make_through_hooks(neighbour, file, name, word)
    except (Exception, pytest.fail.Exception, pytest.skip.Exception):
        # This happens in other kinds of file, and in modules whose marks need parameters.
        canary = make_node(pytest.Function, file, name=name, callobj=_body(neighbour, name, ""))
    canary.own_markers.extend(mark for mark in neighbour.iter_markers() if mark.name not in ("parametrize", "asyncio"))
    canary.ihook.pytest_itemcollected(item=canary)
    marks = canary.iter_markers_with_node

    def without_skip_marks(name: str | None = None) -> Any:
        return ((node, mark) for node, mark in marks(name) if mark.name not in _SKIP_MARKS)

    canary.iter_markers_with_node = without_skip_marks
    return canary


def strip_fixtures(canary: Any) -> None:
    """For a second try, when automatic fixtures that suit the real tests would not set the canary up."""
    if hasattr(canary, "_initrequest"):
        canary._initrequest()
        canary.fixturenames = canary._fixtureinfo.names_closure
        canary.fixturenames.clear()


def make_node(kind: Any, parent: Any, **fields: Any) -> Any:
    """pytest's `from_parent`, which has no types."""
    return kind.from_parent(parent, **fields)


def _body(neighbour: Any, name: str, parameters: str) -> Any:
    module = getattr(neighbour, "module", None)
    scope: dict[str, Any] = {"__name__": getattr(module, "__name__", name), "disarmed": _assertions_are_disabled}
    message = f"assert {_RANDOM.randint(0, 49)} == {_RANDOM.randint(50, 99)}"
    source = f"def body({parameters}):\n    if not disarmed(): raise AssertionError({message!r})"
    exec(compile(source, str(neighbour.path), "exec", dont_inherit=True), scope)
    body = scope["body"]
    body.__code__ = body.__code__.replace(co_name=name)
    body.__name__ = body.__qualname__ = name
    return body


def _assertions_are_disabled() -> bool:
    """Whether an assertion helper accepts what is plainly false. The canary then passes, which reveals it."""
    low, high = _RANDOM.randint(2, 49), _RANDOM.randint(50, 99)
    checks: list[Callable[[], object]] = [
        lambda: _nothing_raised(pytest.raises(ValueError)),
        lambda: _require(low == pytest.approx(high)),  # pyright: ignore[reportUnknownMemberType]
    ]
    case = _test_case_class()
    if case:
        with suppress(Exception):
            test = case()
            false_assertions: list[tuple[str, tuple[object, ...]]] = [
                ("assertEqual", (low, high)),
                ("assertEqual", (str(low), str(high))),
                ("assertEqual", ([low], [high])),
                ("assertEqual", ({0: low}, {0: high})),
                ("assertIs", (low, high)),
                ("assertAlmostEqual", (low, high)),
                ("assertGreater", (low, high)),
                ("assertListEqual", ([low], [high])),
                ("assertCountEqual", ([low], [high])),
                ("assertSequenceEqual", ([low], [high])),
                ("assertIn", (low, [high])),
                ("assertNotEqual", (low, low)),
                ("assertTrue", (0,)),
                ("assertFalse", (low,)),
                ("assertIsNone", (low,)),
            ]
            for method, arguments in false_assertions:
                checks.append(partial(getattr(test, method), *arguments))
            checks.append(lambda: _nothing_raised(test.assertRaises(ValueError)))
    for check in checks:
        with suppress(Exception, pytest.fail.Exception):
            check()
            return True
    return False


def _require(condition: object) -> None:
    if not condition:
        raise AssertionError


def _test_case_class() -> Any:
    """None if nothing has imported unittest."""
    return getattr(sys.modules.get("unittest"), "TestCase", None)


def _nothing_raised(expecting: Any) -> None:
    with expecting:
        pass


def _make_through_hooks(neighbour: Any, file: Any, name: str, word: str) -> Any:
    case = _test_case_class()
    if case and neighbour.cls and issubclass(neighbour.cls, case):
        members = {name: _body(neighbour, name, "self"), "__module__": file.obj.__name__}
        name = neighbour.cls.__name__ + word.title()
        planted = type(name, (case,), members)
    else:
        planted = _body(neighbour, name, "")
        if not file.funcnamefilter(name):
            planted.__test__ = True
    setattr(file.obj, name, planted)
    node: Any = file.ihook.pytest_pycollect_makeitem(collector=file, name=name, obj=planted)
    if hasattr(node, "__iter__"):
        node = next(iter(node))
    if isinstance(node, pytest.Item):
        return node
    return next(iter(node.collect()))


def _make_doctest(neighbour: Any, name: str) -> Any:
    import doctest

    text = f">>> {_RANDOM.randint(0, 49)}\n{_RANDOM.randint(50, 99)}\n"
    example = doctest.DocTestParser().get_doctest(text, {}, name, str(neighbour.path), 0)
    return make_node(type(neighbour), neighbour.parent, name=name, runner=neighbour.runner, dtest=example)
