"""The laws that a class takes on with its operators and conversions."""

from __future__ import annotations

import builtins
import keyword
from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any, Iterator

from ..unit.cases import Api
from .domains import Domain
from .promises import is_lossy, partners
from .subjects import Subjects, snake
from .trials import Law

_HASHING = "Python requires that objects which compare equal have the same hash."
_TAKEN = {*dir(builtins), *keyword.kwlist, "a", "b", "key", "keys", "result", "once", "st"}


def laws_of(kind: type, objects: Domain, members: list[Api], subjects: Subjects) -> Iterator[Law]:
    title = kind.__name__
    x = variable(kind)
    has = {api.head for api in members}
    one = {x: objects}
    two = {"a": objects, "b": objects}

    def law(name: str, given: dict[str, Domain], *body: str, about: str = "", **more: Any) -> Law:
        subjects = [f"{title}.{each}" for each in about.split()]
        return replace(Law(f"{snake(title)}_{name}", given, body, subjects, rank=2), **more)

    if MutableMapping in kind.__mro__:
        given = {**one, "keys": Domain("st.lists(st.integers(0, 5))", "list")}
        store = ["for key in keys:", f"    {x}[key] = str(key)"]
        yield law("returns_what_was_stored", given, *store, f"    assert {x}[key] == str(key)", telling="keys")
        yield law(
            "forgets_what_was_deleted", given, *store, f"    del {x}[key]", f"    assert key not in {x}", telling="keys"
        )
    if "__eq__" not in has:
        return
    if kind.__hash__ is not None:  # pyright: ignore[reportUnnecessaryComparison]
        body = ("if a == b:", "    assert hash(a) == hash(b)")
        yield law(
            "hashes_alike_when_equal", two, *body, about="__hash__", telling="a == b", promise=_HASHING, binding=True
        )
    body = ("assert (a == b) == (b == a)", "assert (a != b) == (not a == b)")
    yield law("equality_is_symmetric", two, *body, about="__eq__", telling="a == b")
    if "__lt__" in has:
        body = ("assert [a < b, a == b, a > b].count(True) == 1", "assert (a < b) == (b > a)")
        yield law("is_totally_ordered", two, *body, about="__lt__", telling="a < b")
        body = ("assert (a <= b) == (a < b or a == b)", "assert (a >= b) == (a > b or a == b)")
        yield law("comparisons_agree", two, *body, about="__le__ __ge__", telling="a < b")
        body = ("low, middle, high = sorted([a, b, c])", "assert low <= middle <= high", "assert low <= high")
        yield law("order_is_transitive", {**two, "c": objects}, *body, about="__lt__", telling="low < middle < high")
    for name, sign, word in (
        ("add", "+", "addition"),
        ("mul", "*", "product"),
        ("or", "|", "union"),
        ("and", "&", "meet"),
    ):
        if f"__{name}__" in has:
            yield law(
                f"{word}_commutes", two, f"assert a {sign} b == b {sign} a", about=f"__{name}__", telling="a != b"
            )
    if {"__add__", "__sub__"} <= has:
        yield law("subtraction_undoes_addition", two, "assert (a + b) - b == a", about="__add__ __sub__")
    if "__neg__" in has:
        yield law("negation_undoes_itself", one, f"negated = -{x}", f"assert -negated == {x}", about="__neg__")
    if has & {"__reduce__", "__getstate__", "__setstate__"}:
        yield law("survives_pickling", one, f'assert __("pickle:loads")(__("pickle:dumps")({x})) == {x}', rank=3)
    for name, there, back, about, promise in _conversions(kind, x, members, subjects):
        more = {"premise": there, "promise": promise, "undoes": True, "rank": 3}
        yield law(f"round_trips_through_{name}", one, f"assert {back.format(there)} == {x}", about=about, **more)


def variable(kind: type) -> str:
    name = snake(kind.__name__).strip("_")
    if name.isidentifier() and name != kind.__name__ and name not in _TAKEN:
        return name
    return "instance"


def _conversions(
    kind: type, x: str, members: list[Api], subjects: Subjects
) -> Iterator[tuple[str, str, str, str, str]]:
    """A name, the way there, a template for the way back, the members concerned, and any promise."""
    catalogue = subjects.catalogue
    makers = {api.label.partition(".")[2]: api for api in catalogue.makers(kind) if api.form == "function"}
    if any(api.head == "__str__" for api in members):
        for name in ("parse", "from_string", "from_str", "fromstring", ""):
            if name in makers:
                yield "str", f"str({x})", makers[name].head + "({})", f"__str__ {name}", ""
    for api in dict.fromkeys(members):
        if api.form != "method" or any(param.required for param in api.params):
            continue
        for name, there, sure in partners(api.head):
            if there and name in makers:
                docs = (catalogue.live[each.label].__doc__ or "" for each in (api, makers[name]))
                promise = ""
                if sure and not is_lossy(*docs):
                    promise = f"The names {api.head} and {name} promise a round trip."
                yield api.head, f"{x}.{api.head}()", makers[name].head + "({})", f"{api.head} {name}", promise
        stars = {"dict": "**", "tuple": "*"}.get(api.head.rpartition("_")[2])
        if stars and "" in makers:
            yield api.head, f"{x}.{api.head}()", makers[""].head + f"({stars}{{}})", api.head, ""
