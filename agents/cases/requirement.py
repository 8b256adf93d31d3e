"""What a case is written for."""

from pydantic import Field

from ...policies.facts import Fact


class Requirement(Fact):
    id: str = ""
    module: str = ""
    summary: str = Field(min_length=1)
    detail: str = ""  # more than a small model can read; a chat model gets it

    @property
    def name(self) -> str:
        return self.id or self.summary

    @property
    def whole(self) -> str:
        return f"{self.summary}\n{self.detail}".strip()
