"""What a tool is: validated arguments, and what to do with them."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from ...job import Dispute, GiveUp, Job, Plan, Proposal, Review

Outcome = Plan | Proposal | Dispute | Review | GiveUp


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """What one agent may touch."""

    job: Job
    agent: str
    may_edit: tuple[str, ...] = ()
    frozen_files: tuple[str, ...] = ()
    draft: Plan | None = None
    skills: tuple[str, ...] = ()


class ToolError(Exception):
    """Goes back to the model. `rule` is set when the call was forbidden, and not merely mistaken."""

    def __init__(self, message: str, rule: str | None = None) -> None:
        super().__init__(message)
        self.rule = rule


class Declared(BaseModel):
    """A subclass's docstring and fields are what the model reads."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: ClassVar[str]
    effect: ClassVar[Literal["looks", "writes", "runs", "finishes"]]

    @classmethod
    def declaration(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        fields = {name: _lean(field) for name, field in schema["properties"].items()}
        parameters = {"type": "object", "properties": fields, "required": schema.get("required", [])}
        description = " ".join(schema["description"].split())
        return {
            "type": "function",
            "function": {"name": cls.name, "description": description, "parameters": parameters},
        }


class Tool(Declared):
    """A tool of an agent in a run."""

    def use(self, context: ToolContext) -> str | Outcome:
        raise NotImplementedError


def _lean(field: dict[str, Any]) -> dict[str, Any]:
    """Every call pays for the schemas, and some servers reject the finer keywords."""
    kept = {key: value for key, value in field.items() if key in ("type", "description", "enum", "items")}
    if "items" in kept:
        kept["items"] = _lean(kept["items"])
    return kept
