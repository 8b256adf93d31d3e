"""Whether a report objects to what it shows. Running can tie a result to a report, but cannot call it wrong."""

from . import words
from .telling import callee
from .ties import Ties


def complains(ties: Ties) -> bool:
    report = ties.trial.report
    in_title = not report.title_words.isdisjoint(words.WRONG | words.LOSSES | (words.NEGATIONS - {"no"}))
    return in_title or report.says(words.WORDING | (words.WRONG - words.ERRORS))


def has_working_sibling(ties: Ties, index: int) -> bool:
    """Whether the report sets this call beside another of the same function, which it calls right."""
    name = callee(ties.trial, index)
    others = [other for other in ties.examples if other != index and callee(ties.trial, other) == name]
    return any(ties.verdict(other) == "right" and not ties.trial.outcomes[other].error for other in others)
