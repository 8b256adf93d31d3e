"""The format of `skill.yaml`, version 1."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from ..policies.facts import Fact

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=64)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Requirement = Annotated[
    str, StringConstraints(pattern=r"^[A-Za-z0-9][\w.-]*(([<>=!~]=|[<>])[\w.*]+,?)*$", max_length=99)
]
Means = Literal["app", "browser"]
Tool = Literal["search", "read", "edit", "run-tests"]


class Triggers(Fact):
    labels: tuple[Words, ...] = ()
    phrases: tuple[Words, ...] = ()
    files: tuple[Words, ...] = ()
    fallback: bool = False  # take the request when nothing speaks for another skill


class Phase(Fact):
    name: Name
    agent: Literal["test-writer", "implementer"]
    strategies: tuple[Name, ...] = Field(default=("model",), min_length=1)
    tools: tuple[Tool, ...] = ("search", "read", "edit", "run-tests")
    may_edit: tuple[Words, ...] = Field(min_length=1)
    gates: tuple[Name, ...] = Field(min_length=1)
    freeze: bool = False
    prune: bool = False  # tests that the gates refuse are taken out, and the rest judged again


class BudgetCaps(Fact):
    """Limits that can only be lowered."""

    attempts: int | None = Field(default=None, ge=1)
    steps: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, gt=0)
    tokens: int | None = Field(default=None, ge=1)
    dollars: float | None = Field(default=None, ge=0)


class Rules(Fact):
    version: Literal[1]
    triggers: Triggers = Triggers()
    inputs: tuple[Literal["issue", "target"], ...] = ("issue",)
    needs: tuple[Means, ...] = ()
    uses: tuple[Literal["app"], ...] = ()  # if the repo has one
    runs_code: bool = True  # otherwise there is no sandbox and no environment
    packages: tuple[Requirement, ...] = ()  # installed for the run beside the repo's own, in the sandbox
    phases: tuple[Phase, ...] = Field(min_length=1)
    budget: BudgetCaps = BudgetCaps()

    @property
    def gates(self) -> tuple[str, ...]:
        return tuple(gate for phase in self.phases for gate in phase.gates)

    @property
    def takes_app(self) -> bool:
        return "app" in (*self.needs, *self.uses)


class Skill(Fact):
    name: Name
    description: str
    instructions: str
    rules: Rules
    origin: Literal["bundled", "user", "repo"]
    hash: str
    examples: tuple[str, ...] = Field(default=(), exclude=True)  # they only choose the skill, so no run stores them
