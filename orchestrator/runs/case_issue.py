"""A manual case as the issue of a run, which makes an executable test of it."""

from textwrap import indent

from pydantic import ValidationError

from ...agents.cases.drafts import Drafts
from ...agents.cases.library import Library
from ...agents.cases.schema import Case
from ...agents.job import Issue
from .. import folders

_LABEL = "test case"


def issue_of_case(name: str) -> Issue:
    return _issue(Drafts(Library(folders.library())).find(name))


def issue_of_json(text: str) -> Issue | None:
    try:
        return _issue(Case.model_validate_json(text))
    except ValidationError:
        return None


def _issue(case: Case) -> Issue:
    title = " ".join(case.summary.split())
    parts = [
        f"# {title}",
        case.description,
        case.preconditions and f"## Preconditions\n\n{case.preconditions}",
        "## Steps",
    ]
    for number, step in enumerate(case.steps, start=1):
        lines = (step.action, step.data and f"Data: {step.data}", step.expected and f"Expected: {step.expected}")
        parts.append(f"{number}. " + indent("\n".join(filter(None, lines)), " " * len(f"{number}. ")).lstrip())
    return Issue(title=title, text="\n\n".join(filter(None, parts)) + "\n", labels=(_LABEL,))
