"""Says why a report gave no test, and what would help."""

from . import words
from .matching import whole_tie
from .syntax import IMPORTS, writes
from .telling import brief, gave
from .ties import Ties
from .tracebacks import Raised

LEFT_OUT = "The example leaves out code that its result may depend on. Give it whole, with no `...`."
NO_CODE = (
    "The report has no example that can be run. "
    "Add a few lines of Python, with what they give and what they should give."
)


def why_not(ties: Ties) -> str:
    trial, report = ties.trial, ties.trial.report
    if trial.trouble:
        return f"The report's code could not be run to its end: {trial.trouble}."
    if all(step.guessed for step in report.steps):
        return NO_CODE
    if reason := _stray_error(ties):
        left_out = f" `{report.left_out[0][:80]}` was left out: it reaches outside the test." if report.left_out else ""
        return reason + left_out
    written = [index for index in ties.examples if not report.steps[index].guessed]
    if not written:
        return "The report's code never calls the project. Add the call that goes wrong."
    last = (ties.crashes or ties.results() or written)[-1]
    ran = f"`{brief(ties, last)}` gave {gave(ties, last)}"
    if _is_as_wished(ties, last):
        return f"{ran}, which is what the report expects: is it already fixed?"
    if ties.crashes:
        return f"{ran}, as reported, but that may be the right answer to this input. Say what should happen instead."
    for quote in ties.contradicted:
        index = quote.step if quote.step in trial.outcomes else last
        reported = str(Raised(quote.text, quote.message)) if quote.form == "error" else " ".join(quote.text.split())
        return f"`{brief(ties, index)}` ran and gave {gave(ties, index)}, not the reported {reported[:120]}."
    if ties.seen:
        return f"{ran}, as reported, but the report does not say which result is wrong and what it should be."
    if report.says(words.HANGS) and not trial.outcomes[last].stuck:
        return f"{ran} and did not hang."
    return f"{ran}, but the report gives no result to compare with it. Say what it gives and what it should give."


def _stray_error(ties: Ties) -> str:
    """The first error that is not the report's. A name may be undefined only because its import failed."""
    steps = ties.trial.report.steps
    for index, outcome in sorted(ties.trial.outcomes.items(), key=lambda item: steps[item[0]].inline):
        error, step = outcome.error, steps[index]
        if error is None or step.guessed or index in ties.crashes or error.type == "AssertionError":
            continue
        if isinstance(step.node, IMPORTS) and writes(step.node).isdisjoint(ties.trial.missing):
            continue
        if error.is_slip:
            kind = "so the example is incomplete or needs something that is not here"
            return f"`{brief(ties, index)}` raised {error}, {kind}."
        if not _is_as_wished(ties, index):
            return f"`{brief(ties, index)}` raised {error}, which the report does not describe."
    return ""


def _is_as_wished(ties: Ties, index: int) -> bool:
    """Whether the right result was seen, and the wrong one was not."""
    outcome = ties.trial.outcomes[index]
    if ties.crashes or any(ties.verdict(tie.step) != "right" for tie in ties.seen):
        return False
    if outcome.error:
        return any(wish.text in outcome.error.types for wish in ties.wanted_errors)
    return any(whole_tie(wish, outcome, ties.trial) for wish in ties.wishes if wish.step in (None, index))
