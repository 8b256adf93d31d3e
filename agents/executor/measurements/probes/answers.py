"""Reads what recording and replay wrote. The code under test could write there too, so each line is validated."""

from collections import defaultdict
from contextlib import suppress
from typing import Any, cast, get_type_hints

from pydantic import BaseModel, create_model

from .....sandbox.guest.request import Call


class Answer(BaseModel):
    digest: str
    text: str
    leaves: list[str] = []
    lax: str = ""
    misses_files: bool = False


class Neighbour(Answer):
    at: list[int]  # which of the inputs differ
    label: str


class Around(BaseModel):
    inputs: list[tuple[str, str]]  # each value, and its type
    complete: bool
    answers: dict[str, Neighbour]
    stored: list[str] = []  # the values in the objects and rows that the call was given


class Repeated(BaseModel):
    digests: list[str] = []


class Constants(BaseModel):
    values: dict[str, int] = {}


class Answers(BaseModel):
    """All that one replay says of one call."""

    index: int = 0
    first: Answer | None = None
    second: Answer | None = None
    repeated: Repeated = Repeated()
    nearby: Around | None = None
    constants: Constants = Constants()

    @property
    def steady(self) -> Answer | None:
        """The answer, if two fresh processes gave the same."""
        return self.first if self.first and self.second and self.first.digest == self.second.digest else None


def read_answers(output: str) -> dict[int, Answers]:
    found = defaultdict[int, Answers](Answers)
    for line in output.splitlines():
        with suppress(ValueError):
            part = Answers.model_validate_json(line)
            for name in part.model_fields_set:
                setattr(found[part.index], name, getattr(part, name))
    return found


def read_calls(data: bytes) -> list[Call]:
    # Before Python 3.12, pydantic cannot validate the standard library's TypedDict.
    fields: dict[str, Any] = {name: (kind, ...) for name, kind in get_type_hints(Call).items()}
    model = create_model("Call", **fields)
    calls: list[Call] = []
    for line in data.splitlines():
        with suppress(ValueError):
            calls.append(cast("Call", model.model_validate_json(line).model_dump()))
    return calls
