"""Says why a report gave no test, and what would help."""

from . import kinds
from .failures import is_slip
from .observations import Observations
from .syntax import IMPORTS
from .tracebacks import Raised
from .values import view_of
from .wrong_values import brief, gave

LEFT_OUT = "The example leaves out code that its result may depend on. Give it whole, with no `...`."
NO_CODE = (
    "The report has no example that can be run. "
    "Add a few lines of Python, with what they give and what they should give."
)


def why_not(seen: Observations) -> str:
    trial, report = seen.trial, seen.trial.report
    if trial.trouble:
        return f"The report's code could not be run to its end: {trial.trouble}."
    if all(step.guessed for step in report.steps):
        return NO_CODE
    errors = [(i, o.error) for i, o in trial.outcomes.items() if o.error and not report.steps[i].guessed]
    errors.sort(
        key=lambda item: isinstance(report.steps[item[0]].node, IMPORTS) == (item[1].type != "ModuleNotFoundError")
    )
    for index, error in errors:
        if is_slip(error):
            kind = "so the example is incomplete or calls something that does not exist"
        elif index not in seen.crashes and error.type != "AssertionError" and not seen.of("wanted", errors=True):
            kind = "which the report does not describe"
        else:
            continue
        reason = f"`{brief(seen, index)}` raised {error}, {kind}."
        if report.left_out:
            reason += f" `{report.left_out[0][:80]}` was left out: it reaches outside the test."
        return reason
    if not seen.examples:
        return "The report's code never calls the project. Add the call that goes wrong."
    last = (seen.results() or seen.examples)[-1]
    for claim in seen.contradicted:
        index = claim.step if claim.step in trial.outcomes else last
        reported = str(Raised(claim.text, claim.message)) if claim.form == "error" else " ".join(claim.text.split())
        ran = f"`{brief(seen, index)}` ran and gave {gave(seen, index)}"
        return f"{ran}, not the reported {reported[:120]}: is it already fixed?"
    ran = f"`{brief(seen, last)}` gave {gave(seen, last)}"
    if report.says(kinds.HANG) and not trial.outcomes[last].stuck:
        return f"{ran} and did not hang: is it already fixed?"
    met = any(view_of(claim, trial.outcomes[last], trial) for claim in seen.of("wanted"))
    if met or (seen.of("wanted", errors=True) and trial.outcomes[last].error and last not in seen.crashes):
        return f"{ran}, which is what the report expects: is it already fixed?"
    if seen.crashes:
        return f"{ran}, as reported, but that may be the right answer to this input. Say what should happen instead."
    if seen.confirmed:
        return f"{ran}, as reported, but the report does not say which result is wrong and what it should be."
    return f"{ran}, but the report gives no result to compare with it. Say what it gives and what it should give."
