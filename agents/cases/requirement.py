"""What a case is written for."""

import re
from collections.abc import Sequence

from pydantic import Field

from ...policies.facts import Fact

# The likeliest name of each column comes first.
COLUMNS = {
    "id": ("requirementid", "reqid", "issuekey", "key", "id", "ref", "reference"),
    "module": ("module", "component", "components", "feature", "area", "section", "folder", "epic", "category"),
    "summary": (
        "requirement",
        "requirements",
        "requirementtext",
        "summary",
        "userstory",
        "story",
        "title",
        "name",
        "text",
    ),
    "detail": ("description", "requirementdescription", "details", "detail", "body"),
    "criteria": ("acceptancecriteria",),
}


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


def columns_in(header: Sequence[str]) -> dict[str, int]:
    keys = [re.sub(r"[\W_]", "", cell.casefold()) for cell in header]
    found: dict[str, int] = {}
    for field, names in COLUMNS.items():
        if present := [name for name in names if name in keys]:
            found[field] = keys.index(present[0])
    for other in ("detail", "criteria"):
        if "summary" not in found and other in found:
            found["summary"] = found.pop(other)
    return found
