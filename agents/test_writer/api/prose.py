"""Asks a model for the limits and examples that a document gives only in words, and checks them against those words."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from ....policies.errors import DependencyFailed
from ....policies.events import Noted
from ....policies.wording import counted
from ...job import Job
from .quotes import PROMISING, Described, Rule, is_stated

_TASK = (
    "You are the test-writer. The user shows one operation of an API. List the limits and the example values that "
    "its descriptions state in words, one JSON object on each line. `at` is a field from the list. `keyword` is one "
    "of minimum, maximum, exclusiveMinimum, exclusiveMaximum, minLength, maxLength, minItems, maxItems, enum, "
    "example. `quote` is the sentence that says so, copied exactly. Do not guess. If there are none, answer NONE."
)
_QUESTION = """POST /bookings
Books a table. A party has at most 12 guests.
Fields:
json.guests (integer)
json.area (string): Either inside or terrace.
json.voucher (string): A code such as GIFT-2041.
json.note (string): Shown to the staff."""
_ANSWER = """{"at": "json.guests", "keyword": "maximum", "value": 12, "quote": "A party has at most 12 guests."}
{"at": "json.area", "keyword": "enum", "value": ["inside", "terrace"], "quote": "Either inside or terrace."}
{"at": "json.voucher", "keyword": "example", "value": "GIFT-2041", "quote": "A code such as GIFT-2041."}"""
# Questions, characters in each, and tokens of answer. A small model on a CPU reads and writes slowly.
_SMALL, _STRONG = (8, 1500, 300), (30, 8000, 1500)


def rules_from(job: Job, operations: Sequence[Described]) -> list[Rule]:
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

    if job.model is None:
        return []
    questions, room, tokens = _STRONG if job.model.uses_tools else _SMALL
    promising = [each for each in operations if each.fields and PROMISING.search(_prose_of(each))]
    promising.sort(key=lambda operation: -len(PROMISING.findall(_prose_of(operation))))
    chosen = promising[:questions]
    kept: list[Rule] = []
    dropped = 0
    for operation in chosen:
        question = _question_about(operation, room)
        messages = [SystemMessage(_TASK), HumanMessage(_QUESTION), AIMessage(_ANSWER), HumanMessage(question)]
        try:
            answer = job.model.ask("test-writer", messages, max_tokens=tokens, temperature=0)
        except DependencyFailed as error:  # what needs no model is still worth doing
            job.record(Noted(text=f"The model did not read the document. {error}"))
            break
        offered = list(rules_in(answer.text, operation.label))
        sound = [rule for rule in offered if is_stated(rule, operation)]
        kept += sound
        dropped += len(offered) - len(sound)
    found = counted(len(kept), "limit or example", "limits and examples")
    said = f"The model found {found} in the prose of {counted(len(chosen), 'operation')}"
    if dropped:
        said += f"; {dropped} more were not borne out by their quotes"
    job.record(Noted(text=f"{said}."))
    return kept


def _question_about(operation: Described, room: int) -> str:
    lines = [operation.label, operation.prose[: room // 2], "Fields:"]
    for field in operation.fields:
        line = f"{field.at} ({field.type or 'any'})"
        if field.description:
            line += f": {field.description}"
        lines.append(line)
    return "\n".join(lines)[:room]


def rules_in(answer: str, operation: str) -> Iterator[Rule]:
    """Wherever they stand: on lines, in a list or in a fence."""
    for start in re.finditer(r"\{", answer):
        with suppress(ValueError, ValidationError, RecursionError):
            given = json.JSONDecoder().raw_decode(answer, start.start())[0]
            parts = {key: given.get(key) for key in ("at", "keyword", "value", "quote")}
            if parts["keyword"] not in ("example", "enum") and isinstance(parts["value"], str):
                parts["value"] = json.loads(parts["value"])
            yield Rule.model_validate({**parts, "operation": operation})


def _prose_of(operation: Described) -> str:
    return " ".join([operation.prose, *(field.description for field in operation.fields)])
