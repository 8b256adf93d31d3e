"""A test case, as every reader, writer and back end knows it. Format version 1."""

from pydantic import Field, JsonValue

from ...policies.facts import Fact


class Step(Fact):
    action: str
    data: str = ""
    expected: str = ""


class Case(Fact):
    id: str = ""
    module: str = ""  # a path of folders, joined with " / "
    summary: str = Field(min_length=1)
    description: str = ""
    preconditions: str = ""
    steps: tuple[Step, ...] = ()
    priority: str = ""
    labels: tuple[str, ...] = ()
    status: str = ""
    requirement: str = ""  # the one that it covers: its id, or its text
    metadata: dict[str, JsonValue] = {}  # every other field, as it came

    @property
    def body(self) -> str:
        """What a writer adds to the module and the summary."""
        steps = (part for step in self.steps for part in (step.action, step.data, step.expected))
        return "\n".join(part for part in (self.description, self.preconditions, *steps) if part)

    @property
    def has_action(self) -> bool:
        return any(step.action for step in self.steps)

    @property
    def text(self) -> str:
        return f"{self.summary}\n{self.body}".strip()
