"""Finds out whether a quote is what a statement gave, and in which way of looking at it."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

from .findings import View
from .literals import NOT_LITERAL, literal
from .probe import Outcome, Trial
from .steps import Quote

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_VOLATILE = re.compile(r"0x[0-9a-fA-F]{6,}|/tmp/tmp|\d\d:\d\d:\d\d\.\d{3}|__main__|reported_example")
_TELLING_PART = 8  # characters; fewer could be inside a result by chance
_TELLING_TWIN = 60
# A twin is a long text that differs in details, such as the names of the reporter's own tables.
Extent = Literal["whole", "spaceless", "part", "twin"]


@dataclass(frozen=True)
class Tie:
    step: int
    quote: Quote
    view: View
    extent: Extent = "whole"
    attribute: str = ""


def tidy(text: str) -> str:
    return _ADDRESS.sub("0x", "\n".join(line.rstrip() for line in text.strip().split("\n")))


def spaceless(text: str) -> str:
    return "".join(tidy(text).split())


def is_volatile(text: str) -> bool:
    """Whether it would read otherwise in another process, or in a test."""
    return bool(_VOLATILE.search(text))


def likeness(text: str, other: str | None) -> float:
    return SequenceMatcher(None, text[:500], (other or "")[:500], autojunk=False).ratio()


def unquoted(text: str) -> str:
    written = literal(text)
    return written if isinstance(written, str) else text


def unframed(text: str, outcome: Outcome) -> str:
    """From "total: 5", the part that `print("total:", x)` takes from x."""
    value, printed = outcome.value, outcome.printed.strip()
    if value and value.type == "str" and "\\n" in text and "\\n" not in (value.text or "") and unquoted(text) == text:
        escaped = literal(f"'''{text} '''")  # a string that has lost its quotes, and kept its escapes
        return repr(escaped[:-1]) if isinstance(escaped, str) else text
    for shown in (value.repr, value.text) if value else ():
        if shown and printed != shown.strip() and printed.count(shown) == 1:
            before, _, after = printed.partition(shown)
            if text.startswith(before) and text.endswith(after) and len(text) > len(before + after):
                return text[len(before) : len(text) - len(after)]
    return text


def text_in(view: View, outcome: Outcome, trial: Trial, attribute: str = "") -> str:
    if attribute:
        return trial.attributes.get(outcome.step, {}).get(attribute, "")
    if view == "printed" or outcome.value is None:
        return outcome.printed
    return (outcome.value.repr if view == "repr" else outcome.value.text) or ""


def whole_tie(quote: Quote, outcome: Outcome, trial: Trial) -> Tie | None:
    if view := _view(quote, outcome, trial):
        return Tie(outcome.step, quote, view)
    text = spaceless(unquoted(unframed(quote.text.strip(), outcome)))
    for view in _text_views(outcome):
        if len(text) >= _TELLING_PART and text == spaceless(text_in(view, outcome, trial)):
            return Tie(outcome.step, quote, view, "spaceless")
    return None


def loose_tie(quote: Quote, outcome: Outcome, trial: Trial) -> Tie | None:
    """People quote the part that matters, or a whole console of which the result is a part."""
    text = spaceless(unquoted(quote.text))
    places: list[tuple[View, str]] = [(view, "") for view in _text_views(outcome)]
    places.extend(("str", attribute) for attribute in trial.attributes.get(outcome.step, {}))
    for view, attribute in places:
        ours = spaceless(text_in(view, outcome, trial, attribute))
        if len(text) >= _TELLING_PART and text in ours and not attribute:
            return Tie(outcome.step, quote, view, "part")
        is_console = quote.form in ("output", "echo") and len(ours) >= _TELLING_PART and ours in text
        is_twin = min(len(text), len(ours)) >= _TELLING_TWIN and likeness(text, ours) >= (0.7 if attribute else 0.9)
        if is_twin or (is_console and ours in map(spaceless, quote.text.split("\n"))):
            return Tie(outcome.step, quote, view, "twin", attribute)
    return None


def _text_views(outcome: Outcome) -> list[View]:
    views: list[View] = []
    if outcome.value and outcome.value.type != "NoneType":
        views = ["text"] if outcome.value.type == "str" else ["repr", "str"]
    return [*views, "printed"] if outcome.printed else views


def _view(quote: Quote, outcome: Outcome, trial: Trial) -> View | None:
    value, text = outcome.value, unframed(quote.text.strip(), outcome)
    only_prints = value and value.type == "NoneType" and outcome.printed and text != "None"
    if value and value.repr is not None and value.text is not None and not only_prints:
        # Prose or a warning may sit right against the result.
        text = next((line for line in text.split("\n") if quote.form == "echo" and line.strip() == value.repr), text)
        written, known = literal(text), trial.evaluated.get(quote.text)
        if value.plain is not NOT_LITERAL and _identical(written, value.plain):
            return "value"
        if value.type == "str":
            if tidy(text) == tidy(value.text) or text in (f"'{value.text}'", f'"{value.text}"'):
                return "text"
        elif _retyped(text) == _retyped(value.repr):
            return "repr"
        elif tidy(value.text) in (tidy(text), written if isinstance(written, str) else None):
            return "str"
        elif known and outcome.step in known.equal and (known.value.type == value.type or value.plain is NOT_LITERAL):
            return "value"
        if quote.unit and value.length == written:
            return "len"
        if text == value.type and quote.form == "span":
            return "type"
    return "printed" if outcome.printed.strip() and tidy(quote.text) == tidy(outcome.printed) else None


def _retyped(text: str) -> str:
    """People space and quote a value as they like, and Python 2 marked its strings."""
    return spaceless(text).replace('"', "'").replace("u'", "'")


def _identical(left: Any, right: Any) -> bool:
    return type(left) is type(right) and left == right and sorted(repr(left)) == sorted(repr(right))
