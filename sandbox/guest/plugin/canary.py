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
_EXCUSES = ("skip", "skipif", "xfail")


def kind_of(item: pytest.Item) -> tuple[str, type]:
    """Items of one kind share a canary."""
    return str(item.path), type(item)


def beside(neighbour: Any) -> pytest.Item:
    """A canary in the neighbour's file, made by the hooks that made the neighbour."""
    word = "".join(_RANDOM.choices(string.ascii_lowercase, k=_RANDOM.randint(7, 12)))
    name = f"{getattr(neighbour, 'originalname', 'test')}_{word}"
    if hasattr(neighbour, "sibling"):  # a test of the project's own command, which has no hooks or marks
        return neighbour.sibling(name, _body(neighbour, name, "self"))
    file = neighbour.getparent(pytest.File) or neighbour.parent
    try:
        canary = _doctest(neighbour, name) if hasattr(neighbour, "dtest") else _collected(neighbour, file, name, word)
    except (Exception, pytest.fail.Exception, pytest.skip.Exception):
        # Other kinds of file, and modules whose marks need parameters.
        canary = _from_parent(pytest.Function, file, name=name, callobj=_body(neighbour, name, ""))
    canary.own_markers.extend(mark for mark in neighbour.iter_markers() if mark.name not in ("parametrize", "asyncio"))
    canary.ihook.pytest_itemcollected(item=canary)
    marks = canary.iter_markers_with_node

    def without_excuses(name: str | None = None) -> Any:
        return (pair for pair in marks(name) if pair[1].name not in _EXCUSES)

    canary.iter_markers_with_node = without_excuses
    return canary


def strip_fixtures(canary: Any) -> None:
    """For a second try, when automatic fixtures that suit the real tests would not set the canary up."""
    if hasattr(canary, "_initrequest"):
        canary._initrequest()
        canary.fixturenames = canary._fixtureinfo.names_closure
        canary.fixturenames.clear()


def _from_parent(kind: Any, parent: Any, **fields: Any) -> Any:
    return kind.from_parent(parent, **fields)


def _body(neighbour: Any, name: str, parameters: str) -> Any:
    module = getattr(neighbour, "module", None)
    scope: dict[str, Any] = {"__name__": getattr(module, "__name__", name), "disarmed": _disarmed}
    message = f"assert {_RANDOM.randint(0, 49)} == {_RANDOM.randint(50, 99)}"
    source = f"def body({parameters}):\n    if not disarmed(): raise AssertionError({message!r})"
    exec(compile(source, str(neighbour.path), "exec", dont_inherit=True), scope)
    body = scope["body"]
    body.__code__ = body.__code__.replace(co_name=name)
    body.__name__ = body.__qualname__ = name
    return body


def _disarmed() -> bool:
    """Whether a helper that tests assert with accepts what is plainly false. The canary then passes, and so tells."""
    low, high = _RANDOM.randint(2, 49), _RANDOM.randint(50, 99)
    checks: list[Callable[[], object]] = [
        lambda: _nothing_raised(pytest.raises(ValueError)),
        lambda: low == pytest.approx(high) or 1 / 0,  # pyright: ignore[reportUnknownMemberType]
    ]
    if case := getattr(sys.modules.get("unittest"), "TestCase", None):
        with suppress(Exception):
            test, pairs = case(), [(low, high), (str(low), str(high)), ([low], [high]), ({0: low}, {0: high})]
            checks += [partial(test.assertEqual, *pair) for pair in pairs]
            checks += [partial(getattr(test, f"assert{name}"), low, high) for name in ("Is", "AlmostEqual", "Greater")]
            checks += [partial(getattr(test, f"assert{x}Equal"), [low], [high]) for x in ("List", "Count", "Sequence")]
            checks += [partial(test.assertIn, low, [high]), partial(test.assertNotEqual, low, low)]
            checks += [partial(test.assertTrue, 0), partial(test.assertFalse, low), partial(test.assertIsNone, low)]
            checks.append(lambda: _nothing_raised(test.assertRaises(ValueError)))
    for check in checks:
        with suppress(Exception, pytest.fail.Exception):
            check()
            return True
    return False


def _nothing_raised(expecting: Any) -> None:
    with expecting:
        pass


def _collected(neighbour: Any, file: Any, name: str, word: str) -> Any:
    case = getattr(sys.modules.get("unittest"), "TestCase", None)
    if case and neighbour.cls and issubclass(neighbour.cls, case):
        members = {name: _body(neighbour, name, "self"), "__module__": file.obj.__name__}
        name = neighbour.cls.__name__ + word.title()
        planted = type(name, (case,), members)
    else:
        planted = _body(neighbour, name, "")
        if not file.funcnamefilter(name):
            planted.__test__ = True
    setattr(file.obj, name, planted)
    made: Any = file.ihook.pytest_pycollect_makeitem(collector=file, name=name, obj=planted)
    node: Any = next(iter(made)) if hasattr(made, "__iter__") else made
    return node if isinstance(node, pytest.Item) else next(iter(node.collect()))


def _doctest(neighbour: Any, name: str) -> Any:
    import doctest

    text = f">>> {_RANDOM.randint(0, 49)}\n{_RANDOM.randint(50, 99)}\n"
    example = doctest.DocTestParser().get_doctest(text, {}, name, str(neighbour.path), 0)
    return _from_parent(type(neighbour), neighbour.parent, name=name, runner=neighbour.runner, dtest=example)
