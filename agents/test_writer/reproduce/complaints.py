"""Whether a report objects to what it shows. Running can tie a result to a report, but cannot call it wrong."""

from . import words
from .telling import callee
from .ties import Ties


def complains(ties: Ties) -> bool:
    report = ties.trial.report
    in_title = not report.title_words.isdisjoint(words.WRONG | words.NEGATIONS)
    return in_title or report.says(words.WISH | words.WORDING | (words.WRONG - words.ERRORS))


def has_working_sibling(ties: Ties, index: int) -> bool:
    """Whether the report sets this call beside another of the same function, which it calls right."""
    name = callee(ties.trial, index)
    others = [other for other in ties.examples if other != index and callee(ties.trial, other) == name]
    return any(ties.verdict(other) == "right" and not ties.trial.outcomes[other].error for other in others)


def is_about_the_example(ties: Ties) -> bool:
    """Whether the title names something in the example, and does not merely ask how to use it."""
    report = ties.trial.report
    code = "\n".join(step.source for step in report.steps).lower()
    names = {word for word in report.title_words if len(word) > 3} - {"from", "with", "import", "print"}
    called = {callee(ties.trial, index).lower() for index in ties.results()}
    is_named = any(name in code for name in names) or any(name and name in report.title.lower() for name in called)
    return is_named and "how" not in report.title_words
