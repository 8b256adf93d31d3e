"""Reads the results that are jotted down, in a comment or after a label, and not told in a sentence."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from .sentences import Claim, Role, is_hedged, role_of, sentences
from .tokens import NOT_LITERAL, expression, has_ellipsis, literal
from .tracebacks import final_error

LABELLED = re.compile(
    r"(?im)^\W{0,3}((?:expected|actual|got|observed|desired|current|wanted|output|result)(?: \w+)?)\W{0,2}:\** *(.*)$"
)
_RESULT_LABEL = re.compile(r"^(?:[-=]+>|\u2192|=|>>>|(?i:out(?:put)?|prints|result):)\s*")
_STARTS_A_VALUE = re.compile(r"[\[{('\"`\d-]|True|False|None|[\w.]+\(")
_SEEN_THEN_WANTED = re.compile(r"(.+?),? +\(?(?:but )?(?:expected|should be|instead of):? (.+?)\)?")


def in_comment(text: str, step: int, role: Role) -> Iterator[Claim]:
    result = _RESULT_LABEL.sub("", text)
    value = expression(result)
    wished = role_of(result.partition(":")[0]) == "wanted" or "should" in result or "expect" in result
    if not wished and (error := final_error(result)):
        own = "wanted" if role == "wanted" else "seen"
        yield Claim(role=own, text=error.type, message=error.message, form="error", step=step)
    is_built = isinstance(value, ast.Call | ast.List | ast.Dict) and not has_ellipsis(value)
    if literal(result) is not NOT_LITERAL or is_built:
        yield Claim(role=role, text=result, step=step)
        return
    words = f"is {result}" if _STARTS_A_VALUE.match(result) else result
    claims = [claim for sentence in sentences(words, role) for claim in sentence.claims]
    for claim in claims:
        yield replace(claim, step=step, about="", inputs=(), sentence=-2 - step, hedged=is_hedged(text))
    if pair := _SEEN_THEN_WANTED.fullmatch(result):
        seen = re.sub(r"^(?:prints|gives|got|returns):? ", "", pair[1])
        yield Claim(role="seen", text=seen, form="bare", step=step)
        yield Claim(role="wanted", text=pair[2], form="bare", step=step, hedged=is_hedged(text))
    elif not claims:
        yield Claim(role="neutral", text=result, form="bare", step=step)
    yield from bare_values(text, "neutral", step)


def bare_values(text: str, role: Role, step: int | None) -> Iterator[Claim]:
    """Words that may be a value with no quotes round it: "Expected: 1 hour", or a line alone under a heading."""
    found: list[tuple[Role, str]] = [(role_of(label), value.strip()) for label, value in LABELLED.findall(text[:2000])]
    if not found and "\n" not in text and len(text) < 80 and text[-1:] not in ".:?!":
        found.append((role, text))
    for own, value in found:
        if own != "neutral" and value and "`" not in value and literal(value) is NOT_LITERAL:
            yield Claim(role=own, text=value, form="bare", step=step)
