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
_UPPER_BEFORE = re.compile(rf"(?:{_UPPER.format(n=_NUMBER)})$")
_UPPER_AFTER = re.compile(r"( \w+)? (or (less|fewer)|at most|max)")
_LOWER_BEFORE = re.compile(rf"(?:{_LOWER})$")
_LOWER_AFTER = re.compile(r"( \w+)? or more|\s*(to|-|\u2013|\.\.)\s*\d")
_MORE_THAN = re.compile(r"(?:(?:more|greater|longer|larger|higher) than|above|over|exceeds?|>)$")
_LESS_THAN = re.compile(r"(?:(?:less|fewer|shorter|smaller|lower) than|below|under|<)$")
_REFUSAL = re.compile("reject|refus|invalid|error|not allowed")
_ABOUT_LENGTH = re.compile("char|letter|long|length|empty|blank")
_CLAUSE_BREAK = re.compile(r"[;,] | and (?!-?\d)")
_WORD_BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")  # in snake_case, kebab-case or camelCase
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
    field = next((field for field in operation.fields if field.at == rule.at), None)
    quote = _plain(rule.quote)
    if field is None or len(quote) < 4 or (rule.keyword in field.has and rule.keyword != "example"):
        return False
    last_part = rule.at.replace("[]", "").rpartition(".")[2]
    name = _WORD_BREAK.sub(" ", last_part).lower().removesuffix("s")
    names_field = re.search(rf"\b{re.escape(name)}", re.sub("[_-]", " ", quote.lower()))
    in_request = not rule.at.startswith("answer")
    description = _plain(field.description)
    if quote in description:
        source = description
    elif names_field and in_request and quote in _plain(operation.prose):
        source = _plain(operation.prose)
    else:
        return False
    if rule.keyword == "example":
        return not isinstance(rule.value, list) and str(rule.value) in quote and in_request
    # A quote may be cut so as to leave out a "not" or an "if", so the whole sentence is read.
    sentence = _sentence_around(quote, source).lower()
    if _HEDGED.search(sentence):
        return False
    if rule.keyword == "enum":
        return isinstance(rule.value, list) and _lists(sentence, rule.value)
    fits = next(types for ending, types in _FITS.items() if rule.keyword.endswith(ending))
    if field.type not in fits or isinstance(rule.value, str | list):
        return False
    if rule.keyword.endswith("Length") and not _ABOUT_LENGTH.search(sentence):
        return False
    clauses = [sentence] if source == description else _CLAUSE_BREAK.split(sentence)
    if len(clauses) > 1:
        clauses = [clause for clause in clauses if name in re.sub("[_-]", " ", clause)]
    whole = field.type != "number"
    side = "min" if "min" in rule.keyword.lower() else "max"
    strict = rule.keyword.startswith("exclusive")
    stated = {_inclusive(limit, whole) for clause in clauses for limit in _limits(clause)}
    return _inclusive((side, rule.value, strict), whole) in stated


def _sentence_around(quote: str, source: str) -> str:
    before, _, after = source.partition(quote)
    start = re.split(r"\. ", before)[-1]
    end = "" if quote.endswith(".") else re.split(r"\.(?: |$)", after)[0]
    return start + quote + end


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
        value = float(found[0].replace(",", ""))
        before = text[: found.start()].rstrip(" :`")
        after = text[found.end() :]
        inverted = _NEGATED.search(before[-30:]) or _REFUSAL.search(after[:50])
        if _UPPER_BEFORE.search(before) or _UPPER_AFTER.match(after):
            yield "max", value, False
        elif _LOWER_BEFORE.search(before) or _LOWER_AFTER.match(after):
            yield "min", value, False
        elif _MORE_THAN.search(before):
            yield ("max", value, False) if inverted else ("min", value, True)
        elif _LESS_THAN.search(before):
            yield ("min", value, False) if inverted else ("max", value, True)
        elif before.endswith("exactly"):
            yield "min", value, False
            yield "max", value, False


def _inclusive(limit: tuple[str, float, bool], whole: bool) -> tuple[str, float, bool]:
    """For whole numbers, "more than 3" is "at least 4"."""
    side, value, strict = limit
    if not (strict and whole):
        return limit
    step = 1 if side == "min" else -1
    return side, value + step, False


def _plain(text: str) -> str:
    return " ".join(text.split())
