"""Checks what the report says happened against what did happen."""

import ast
import re
from dataclasses import dataclass, field, replace

from .findings import View
from .probe import Outcome, Trial
from .sentences import Claim
from .slices import needed, reaches_project
from .syntax import DEFINITIONS, IMPORTS, as_print
from .tokens import NOT_LITERAL, literal
from .tracebacks import Raised, same_error
from .values import tidy, view_of


@dataclass(frozen=True)
class Observation:
    step: int
    view: View
    claim: Claim


@dataclass
class Observations:
    trial: Trial
    examples: list[int]  # the steps that ran and bear on the project
    claims: list[Claim]  # with the output of several prints shared out among them
    confirmed: list[Observation] = field(default_factory=list[Observation])
    contradicted: list[Claim] = field(default_factory=list[Claim])
    crashes: list[int] = field(default_factory=list[int])  # the steps that raise an error which the report gives

    def view(self, step: int) -> View | None:
        return next((observation.view for observation in self.confirmed if observation.step == step), None)

    def of(self, role: str, *, errors: bool = False) -> list[Claim]:
        found = [claim for claim in self.claims if claim.role == role and (claim.form == "error") == errors]
        return [claim for claim in found if not (errors and claim.text.endswith("Warning"))]

    def warnings(self, role: str) -> list[Claim]:
        return [c for c in self.claims if c.role == role and c.form == "error" and c.text.endswith("Warning")]

    def verdict(self, step: int) -> str:
        marks = {claim.verdict for claim in self.claims if claim.step == step and claim.role != "wanted"}
        marks |= {observation.claim.verdict for observation in self.confirmed if observation.step == step}
        marks.add(self.trial.report.steps[step].verdict)
        if "wrong" in marks:
            return "wrong"
        return "right" if "right" in marks else ""

    def reported_steps(self) -> list[int]:
        """The steps that gave a result or an error which the report shows."""
        return [observation.step for observation in self.confirmed] + self.crashes

    def results(self) -> list[int]:
        """The steps whose result the reporter looked at: those shown, or failing that the last."""
        steps, outcomes = self.trial.report.steps, self.trial.outcomes
        scripted = [index for index in self.examples if not steps[index].inline] or self.examples
        shown = [index for index in scripted if _shows(steps[index].node, outcomes[index], last=index == scripted[-1])]
        return shown or [index for index in scripted[-1:] if steps[index].subject is not None]

    def fits_inputs(self, claim: Claim, step: int) -> bool:
        """Whether the inputs that the claim's sentence names are this step's."""
        steps = self.trial.report.steps
        if claim.step is None and "(" in claim.about and claim.about.partition("(")[2] != ")":
            return False
        code = "\n".join(steps[index].source for index in needed(self.trial, [step]))
        return all(_appears(text, code) for text in claim.inputs if not re.fullmatch(r"\d+\.\d+", text))


def _appears(text: str, code: str) -> bool:
    value = literal(text)
    if value is NOT_LITERAL:
        word = text
    elif isinstance(value, str) and value:
        word = repr(value)[1:-1]
    else:
        word = repr(value)
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", code))


def _shows(node: ast.stmt, outcome: Outcome, *, last: bool) -> bool:
    if as_print(node) or outcome.printed.strip():
        return True
    empty = outcome.value is not None and outcome.value.type == "NoneType"
    return isinstance(node, ast.Expr) and (last or not empty)


def observe(trial: Trial) -> Observations:
    steps = trial.report.steps
    examples = [index for index in sorted(trial.outcomes) if _is_example(trial, index)]
    claims = [part for claim in trial.report.claims for part in _shared_out(_untied(claim, trial), trial)]
    found = Observations(trial, examples, claims)
    for claim in found.claims:
        if claim.role == "wanted":
            continue
        if claim.form == "error":
            raising = [index for index, outcome in trial.outcomes.items() if _raises(claim, outcome)]
            found.crashes += [index for index in raising if claim.step in (None, index) or steps[claim.step].inline]
            if not raising and not claim.text.endswith("Warning"):
                found.contradicted.append(claim)
            continue
        places = examples
        if claim.step is not None:
            places = [claim.step] if claim.step in trial.outcomes else []
        matches: list[Observation] = []
        for index in places:
            if view := view_of(claim, trial.outcomes[index], trial):
                matches.append(Observation(index, view, claim))
        if claim.step is None and len(matches) > 1:
            results = found.results()
            matches = [match for match in matches if match.step in results] or matches[-1:]
            matches = [match for match in matches if found.fits_inputs(claim, match.step)] or matches
        found.confirmed += [match for match in matches if match.step in examples]
        if not matches and claim.role == "seen" and claim.form != "bare" and claim.step in (None, *examples):
            found.contradicted.append(claim)
    found.crashes = sorted(set(found.crashes))
    _read_regressions(found)
    found.claims = [_moved_to_symptom(claim, found) for claim in found.claims]
    return found


def _read_regressions(found: Observations) -> None:
    """The same call shown twice, once as it worked in an older release: that result is the wanted one."""
    steps = found.trial.report.steps
    shown = found.reported_steps()
    for claim in list(found.contradicted):
        if claim.step is not None and claim.form != "error" and found.verdict(claim.step) == "right":
            source = steps[claim.step].source
            repeats = [index for index in shown if index != claim.step and steps[index].source == source]
            if repeats:
                found.contradicted.remove(claim)
                found.claims[found.claims.index(claim)] = replace(claim, role="wanted", step=repeats[0], verdict="")


def _moved_to_symptom(claim: Claim, found: Observations) -> Claim:
    """A call may be shown once as it should be and once as it is. The wish belongs with the symptom."""
    steps, outcomes = found.trial.report.steps, found.trial.outcomes
    shown = found.reported_steps()
    if claim.role != "wanted" or claim.step is None or claim.step not in outcomes or claim.step in shown:
        return claim
    own = outcomes[claim.step]
    for index in shown:
        other = outcomes[index]
        alike = (own.value, own.printed, own.error) == (other.value, other.printed, other.error)
        if alike and steps[index].source == steps[claim.step].source:
            return replace(claim, step=index)
    return claim


def _is_example(trial: Trial, index: int) -> bool:
    step, outcome = trial.report.steps[index], trial.outcomes[index]
    if isinstance(step.node, IMPORTS + DEFINITIONS):
        return False
    if step.inline and outcome.error and outcome.error.type == "NameError" and not trial.missing:
        return False
    return reaches_project(trial, index) or outcome.error is not None


def _untied(claim: Claim, trial: Trial) -> Claim:
    """In "`mean(x)` should be 2", the call is only a way of naming the example."""
    outcome = trial.outcomes.get(claim.step) if claim.step is not None else None
    if outcome and outcome.error and outcome.error.type == "NameError" and trial.report.steps[outcome.step].inline:
        node = trial.report.steps[outcome.step].node
        if not any(isinstance(part, ast.Constant) for part in ast.walk(node)):
            return replace(claim, step=None, about="")
    return claim


def _raises(claim: Claim, outcome: Outcome) -> bool:
    error = outcome.error
    return error is not None and same_error(Raised(claim.text, claim.message), error.type, error.message)


def _count_filled_lines(text: str) -> int:
    return sum(bool(line.strip()) for line in text.split("\n"))


def _shared_out(claim: Claim, trial: Trial) -> list[Claim]:
    """A block of output goes line by line to the statements that printed it."""
    if claim.step is not None or claim.form != "output":
        return [claim]
    lines = claim.text.strip("\n").split("\n")
    steps = trial.report.steps
    printing = [outcome for outcome in trial.outcomes.values() if outcome.printed.strip()]
    before = [steps[outcome.step].block for outcome in printing if steps[outcome.step].block <= claim.block]
    nearest = [outcome for outcome in printing if before and steps[outcome.step].block == before[-1]]
    filled = [number for number, line in enumerate(lines) if line.strip()]
    for group in (nearest, printing):
        sizes = [_count_filled_lines(outcome.printed) for outcome in group]
        if len(group) < 2 or sum(sizes) != len(filled):
            continue
        shares: list[tuple[Outcome, str]] = []
        at = 0
        for outcome, size in zip(group, sizes, strict=True):
            first, last = filled[at], filled[at + size - 1]
            shares.append((outcome, "\n".join(lines[first : last + 1])))
            at += size
        if claim.role != "neutral" or any(tidy(text) == tidy(outcome.printed) for outcome, text in shares):
            role = "seen" if claim.role == "neutral" else claim.role
            return [replace(claim, text=text, step=outcome.step, role=role) for outcome, text in shares]
    return [claim]
