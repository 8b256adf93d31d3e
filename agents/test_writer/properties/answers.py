"""What the sandbox tells of tests and properties. The repo's code ran beside it, so it is checked."""

from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from ....sandbox.guest.properties.request import Calls

Name = Annotated[str, StringConstraints(pattern=r"^\w+$")]


class Line(BaseModel):
    code: str
    check: Literal["==", "is", "approx", "nan"]
    expected: str


class Observed(BaseModel):
    kind: Literal["observed"]
    test: str
    status: str
    values: list[tuple[int, list[Line]]] = []  # by probe
    calls: Calls = {}


class Property(BaseModel):
    kind: Literal["property"]
    name: Name
    given: dict[Name, str]
    examples: list[dict[Name, str]]
    body: list[str]
    subjects: list[str]
    promise: str
    rank: int
    by_model: bool
    kills: set[str]


class Suspect(BaseModel):
    kind: Literal["suspect"]
    name: Name
    title: str
    why: str
    subjects: list[str]
    body: list[str]


class Progress(BaseModel):
    kind: Literal["subjects", "done", "fault"]
    count: int = 0
    why: str = ""


Message = Observed | Property | Suspect | Progress
_MESSAGE = TypeAdapter[Message](Annotated[Message, Field(discriminator="kind")])


def messages_in(answer: bytes) -> list[Message]:
    found: list[Message] = []
    for line in answer.splitlines():
        with suppress(ValidationError):
            found.append(_MESSAGE.validate_json(line))
    return found
