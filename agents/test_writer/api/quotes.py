"""Whether a sentence of the document says what a model claims that it does. In doubt, it does not."""

import re
from collections.abc import Iterator
from typing import Literal

from ....policies.facts import Fact

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
PROMISING = re.compile(
    rf"\d|\b(?:{'|'.join(_WORDS)}|positive|negative|empty|blank|either|or|such as|example|e\.g)\b", re.IGNORECASE
)
_HEDGED = re.compile(
    r"clamp|capped|truncat|ignored|recommend|usually|typical|ideal|prefer|deprecated|\b(?:if|unless|when|except|per)\b",
    re.IGNORECASE,
)
_NEGATED = re.compile(r"\b(?:no|not|never|cannot|reject\w*|refus\w*|invalid|error)\b|n't")
_UPPER = (
    r"at most|up to|max(?:imum)?\b[^.\d]*|limit(?:ed)?\b[^.\d]*|<=|≤|(?:between|from)? ?{n}\s*(?:and|to|-|\u2013|\.\.)"
)
_LOWER = r"at least|min(?:imum)?\b[^.\d]*|>=|≥|between|from|starts? at"
_MORE, _LESS = (
    r"(?:more|greater|longer|larger|higher) than|above|over|exceeds?|>",
    r"(?:less|fewer|shorter|smaller|lower) than|below|under|<",
)
_FITS = {"Length": ("string",), "Items": ("array",), "imum": ("integer", "number")}

Keyword = Literal[
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "enum",
    "example",
]


class Field(Fact):
    at: str
    type: str
    description: str
    has: tuple[str, ...]  # the keywords of its schema


class Described(Fact):
    label: str
    prose: str
    fields: tuple[Field, ...]


class Rule(Fact):
    operation: str
    at: str
    keyword: Keyword
    value: int | float | str | list[int | str]
    quote: str


def is_stated(rule: Rule, operation: Described) -> bool:
    """Whether the document has the quote, about this field, and the quote has this limit."""
    field, quote = next((x for x in operation.fields if x.at == rule.at), None), _plain(rule.quote)
    if field is None or len(quote) < 4 or (rule.keyword in field.has and rule.keyword != "example"):
        return False
    name = re.sub(r"[_-]|(?<=[a-z])(?=[A-Z])", " ", rule.at.replace("[]", "").rpartition(".")[2]).lower()
    named = re.search(rf"\b{re.escape(name.removesuffix('s'))}", re.sub("[_-]", " ", quote.lower()))
    about_request = named and not rule.at.startswith("answer")
    source = next(
        (x for x in map(_plain, (field.description, operation.prose * bool(about_request))) if quote in x), ""
    )
    if not source:
        return False
    if rule.keyword == "example":
        return not isinstance(rule.value, list) and str(rule.value) in quote and not rule.at.startswith("answer")
    # A quote may be cut so as to leave out a "not" or an "if", so the whole sentence is read.
    before, _, after = source.partition(quote)
    rest = "" if quote.endswith(".") else re.split(r"\.(?: |$)", after)[0]
    sentence = (re.split(r"\. ", before)[-1] + quote + rest).lower()
    if _HEDGED.search(sentence):
        return False
    if rule.keyword == "enum":
        return isinstance(rule.value, list) and _lists(sentence, rule.value)
    fits = next(types for ending, types in _FITS.items() if rule.keyword.endswith(ending))
    if field.type not in fits or isinstance(rule.value, str | list):
        return False
    if rule.keyword.endswith("Length") and not re.search("char|letter|long|length|empty|blank", sentence):
        return False
    clauses = re.split(r"[;,] | and (?!-?\d)", sentence) if source != _plain(field.description) else [sentence]
    own = [x for x in clauses if name.removesuffix("s") in re.sub("[_-]", " ", x)] if len(clauses) > 1 else clauses
    whole = field.type != "number"
    side, strict = "min" if "min" in rule.keyword.lower() else "max", rule.keyword.startswith("exclusive")
    return _exact((side, rule.value, strict), whole) in {_exact(x, whole) for text in own for x in _limits(text)}


def _lists(sentence: str, choices: list[int | str]) -> bool:
    """The choices must be all that the sentence lists: one left out would make a valid value look invalid."""
    found = re.search(r"(?:either|one of|must be|only)(?: one of)?:? (.+?)(?:[.;(](?: |$|\w+ )|$)", sentence)
    if found is None or re.search(r"such as|e\.g|etc|example|other", sentence) or _NEGATED.search(sentence):
        return False
    listed = {x.strip(" `'\"") for x in re.split(r",? (?:or|and) |, ?", found[1])}
    return len(listed) > 1 and listed == {str(x).lower() for x in choices}


def _limits(text: str) -> Iterator[tuple[str, float, bool]]:
    """Each as its side, its value, and whether the value itself is shut out."""
    for number, word in enumerate(_WORDS):
        text = re.sub(rf"\b{word}\b", str(number), text)
    negated = _NEGATED.search(text) is not None
    if re.search(r"non-?negative", text) or (negated and "negative" in text):
        yield "min", 0, False
    elif "positive" in text and not negated and not re.search(r"\bor\b", text):
        yield "min", 0, True
    if re.search(r"non-?(?:empty|blank)", text) or (negated and re.search("empty|blank", text)):
        yield "min", 1, False
    for found in re.finditer(rf"(?<![\w.]){_NUMBER}|(?<=\d[-\u2013])\d+", text):
        value, before, after = (
            float(found[0].replace(",", "")),
            text[: found.start()].rstrip(" :`"),
            text[found.end() :],
        )
        turned = _NEGATED.search(before[-30:]) or re.search("reject|refus|invalid|error|not allowed", after[:50])
        if re.search(rf"(?:{_UPPER.format(n=_NUMBER)})$", before) or re.match(
            r"( \w+)? (or (less|fewer)|at most|max)", after
        ):
            yield "max", value, False
        elif re.search(rf"(?:{_LOWER})$", before) or re.match(r"( \w+)? or more|\s*(to|-|\u2013|\.\.)\s*\d", after):
            yield "min", value, False
        elif re.search(rf"(?:{_MORE})$", before):
            yield ("max", value, False) if turned else ("min", value, True)
        elif re.search(rf"(?:{_LESS})$", before):
            yield ("min", value, False) if turned else ("max", value, True)
        elif before.endswith("exactly"):
            yield from (("min", value, False), ("max", value, False))


def _exact(limit: tuple[str, float, bool], whole: bool) -> tuple[str, float, bool]:
    side, value, strict = limit
    return (side, value + (1 if side == "min" else -1), False) if strict and whole else limit


def _plain(text: str) -> str:
    return " ".join(text.split())
