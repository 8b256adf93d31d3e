"""The names of formats, and what a user can say about a file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ....policies.errors import BadInput
from ....policies.text import suggestion
from .markup import Markup

TOOLS = ("zephyr-scale", "zephyr-squad", "xray", "xray-server", "jira", "testrail", "table")
CONTAINERS = ("csv", "xlsx", "xml", "json", "jsonl")
DOCUMENTS = ("gherkin", "markdown")
_ALSO = {
    "zephyr": "zephyr-scale",
    "xray-cloud": "xray",
    "excel": "xlsx",
    "tsv": "csv",
    "ndjson": "jsonl",
    "json-lines": "jsonl",
    "feature": "gherkin",
    "md": "markdown",
}


@dataclass(frozen=True, kw_only=True)
class Hints:
    tool: str = ""
    mapping: Mapping[str, str] = field(default_factory=dict[str, str])  # by key
    markup: Markup | None = None
    any_type: bool = False

    def markup_or(self, usual: Markup) -> Markup:
        return self.markup or usual


def usual_markup(tool: str) -> Markup:
    return "wiki" if tool in ("zephyr-squad", "xray", "xray-server", "jira") else "auto"


def container_of(word: str) -> str:
    word = _ALSO.get(word, word)
    return word if word in CONTAINERS + DOCUMENTS else ""


def parse_format(name: str | None) -> tuple[str, str]:
    """The tool and the container in `xray`, `csv` or `xray-csv`. Either may be empty."""
    word = re.sub(r"[\s_.:/]+", "-", (name or "").strip().lower())
    if word in ("", "auto") or container_of(word):
        return "", container_of(word)
    head, _, tail = word.rpartition("-")
    tool, container = (head, container_of(tail)) if container_of(tail) in CONTAINERS else (word, "")
    if _ALSO.get(tool, tool) not in TOOLS:
        raise BadInput(f"`{name}` is not a format of cases.", suggestion(word, (*TOOLS, *CONTAINERS, *DOCUMENTS)))
    return _ALSO.get(tool, tool), container
