"""Ties what a report quotes to what its code did. What was seen is settled by the values, not by the words."""

import ast
from dataclasses import dataclass, field, replace

from .literals import NOT_LITERAL, expression, literal
from .matching import Tie, likeness, loose_tie, spaceless, text_in, tidy, unquoted, whole_tie
from .probe import Outcome, Trial
from .slices import needed, reaches_project
from .steps import Quote, Step
from .syntax import DEFINITIONS, IMPORTS, as_print, innermost
from .tracebacks import Raised, same_error
from .words import Verdict

_TELLING_MESSAGE = 12


@dataclass
class Ties:
    trial: Trial
    examples: list[int]  # the steps that ran and bear on the project
    seen: list[Tie] = field(default_factory=list[Tie])
    crashes: list[int] = field(default_factory=list[int])  # the steps that raise an error which the report holds
    wishes: list[Quote] = field(default_factory=list[Quote])
    wanted_errors: list[Quote] = field(default_factory=list[Quote])
    untied: list[Quote] = field(default_factory=list[Quote])  # results and errors that nothing here gave

    def of(self, step: int) -> Tie | None:
        """The closest tie of a step."""
        return min((tie for tie in self.seen if tie.step == step), key=lambda tie: tie.extent != "whole", default=None)

    def verdict(self, step: int) -> Verdict:
        return self.trial.report.steps[step].verdict

    @property
    def contradicted(self) -> list[Quote]:
        """What the reporter pasted from a run, or said of one call, and does not happen here."""
        return [quote for quote in self.untied if self._is_evidence(quote)]

    def _is_evidence(self, quote: Quote) -> bool:
        if quote.form == "error":
            return bool(quote.message) or not quote.is_in_words or quote.step is not None
        if quote.form in ("echo", "output"):
            return quote.role == "seen"
        if quote.step is None or self.of(quote.step):
            return False
        is_said_of_it = quote.role == "seen" or not quote.is_in_words
        return is_said_of_it and (literal(quote.text) is not NOT_LITERAL or _looks_like_a_result(quote, self))

    @property
    def stray_errors(self) -> list[int]:
        """The statements of the report's own scripts that raise an error which it does not hold."""
        steps, outcomes = self.trial.report.steps, self.trial.outcomes
        return [n for n in self.examples if outcomes[n].error and n not in self.crashes and not steps[n].inline]

    def results(self) -> list[int]:
        """The steps whose result the reporter looked at: those shown, or failing that the last."""
        steps, outcomes = self.trial.report.steps, self.trial.outcomes
        written = [index for index in self.examples if not steps[index].guessed]
        scripted = [index for index in written if not steps[index].inline] or written
        shown = [index for index in scripted if _shows(steps[index].node, outcomes[index], last=index == scripted[-1])]
        return shown or [index for index in scripted[-1:] if steps[index].subject is not None]

    def above(self, quote: Quote, pool: list[int]) -> list[int]:
        """Those of the steps that are in the nearest block above the quote."""
        blocks = {index: self.trial.report.steps[index].block for index in pool}
        nearest = max((block for block in blocks.values() if block <= quote.block), default=None)
        return [index for index in pool if blocks[index] == nearest]

    def fits_inputs(self, quote: Quote, step: int) -> bool:
        """Whether the inputs that the quote's sentence names are this step's."""
        report = self.trial.report
        code = "\n".join(report.steps[index].source for index in needed(self.trial, [step]))
        inputs = [literal(other.text) for other in report.inputs_beside(quote) if not other.unit]
        return all(repr(value).strip("'\"") in code for value in inputs if type(value) in (str, int, list))


def tie(trial: Trial) -> Ties:
    ties = Ties(trial, [index for index in sorted(trial.outcomes) if _is_example(trial, index)])
    for quote in (part for whole in trial.report.quotes for part in _shared_out(_freed(whole, trial), trial)):
        if quote.form == "error":
            _take_error(ties, quote)
        elif quote.role == "wanted" and not quote.is_input:
            ties.wishes += [quote] if quote.form != "bare" or _looks_like_a_result(quote, ties) else []
        elif found := _ties_of(quote, ties):
            ties.seen += found
        elif not quote.is_input and quote.step in (None, *ties.examples):
            ties.untied.append(quote)
    wanted = {quote.text for quote in ties.wanted_errors}
    ties.crashes += [index for index, outcome in trial.outcomes.items() if _is_held(outcome, trial, but=wanted)]
    ties.crashes = sorted(set(ties.crashes))
    is_stated = bool(ties.wishes)
    for quote in list(ties.untied):
        step = _wished_of(quote, ties)
        if step is not None and not (is_stated and quote.is_in_words and quote.role == "neutral"):
            ties.untied.remove(quote)
            ties.wishes.append(replace(quote, role="wanted", step=step))
    ties.wishes = [replace(wish, step=_symptom_of(wish.step, ties)) for wish in ties.wishes]
    return ties


def _looks_like_a_result(quote: Quote, ties: Ties) -> bool:
    """Unmarked words are a value only where something like them came out."""
    values = [ties.trial.outcomes[index].value for index in ties.results()]
    return any(value and likeness(quote.text, value.text) >= 0.5 for value in values)


def _take_error(ties: Ties, quote: Quote) -> None:
    steps = ties.trial.report.steps
    if quote.text.endswith("Warning"):
        return
    if quote.role == "wanted":
        ties.wanted_errors.append(quote)
        return
    raising = [index for index, outcome in ties.trial.outcomes.items() if _raises(quote, outcome, ties.trial)]
    ties.crashes += [index for index in raising if quote.step in (None, index) or steps[quote.step].inline]
    if not raising:
        ties.untied.append(quote)


def _raises(quote: Quote, outcome: Outcome, trial: Trial) -> bool:
    """A message may have been reworded since, so the function that raised it also tells."""
    error = outcome.error
    if error is None:
        return False
    if quote.text != error.type:  # another error may have wrapped it
        return error.in_source and not error.deliberate and bool(quote.text) and quote.text in error.message
    if not quote.message and any(other.text == quote.text and other.message for other in trial.report.quotes):
        return False  # the fuller quote decides
    if trial.report.steps[outcome.step].guessed:
        return spaceless(quote.message) in spaceless(error.message)
    in_traceback = error.in_source and any(f"in {error.function}{end}" in trial.report.text for end in "\n\r(")
    return in_traceback or same_error(Raised(quote.text, quote.message), error.type, error.message)


def _is_held(outcome: Outcome, trial: Trial, *, but: set[str]) -> bool:
    """An error's message may stand anywhere, and its class may have any name."""
    error, report = outcome.error, trial.report
    if error is None or not error.in_source or but.intersection(error.types):
        return False
    message = spaceless(error.message.partition("\n")[0])
    code = spaceless("".join(step.source for step in report.steps))
    if len(message) >= _TELLING_MESSAGE and message in spaceless(report.text) and message not in code:
        return True
    return error.type.lower() in report.words and not any(quote.text == error.type for quote in report.quotes)


def _ties_of(quote: Quote, ties: Ties) -> list[Tie]:
    trial, steps = ties.trial, ties.trial.report.steps
    text = unquoted(quote.text).strip()
    places = [index for index in ties.examples if quote.step in (None, index)]
    places = [index for index in places if not (steps[index].inline and _is_the_step(quote, steps[index]))]
    is_in_code = any(text in step.source or repr(text)[1:-1] in step.source for step in steps)
    if quote.is_input and (is_in_code or len(text) < 4):
        return []
    found = [match for index in places if (match := whole_tie(quote, trial.outcomes[index], trial))]
    found = [match for match in found if not (steps[match.step].guessed and repr(text) in steps[match.step].source)]
    results = ties.results()
    if not found and not is_in_code:
        shown = [index for index in places if index in results or _is_mostly(text, index, trial)]
        found = [match for index in shown if (match := loose_tie(quote, trial.outcomes[index], trial))]
        found = [match for match in found if match.extent != "twin" or _is_closest(match, ties)]
    if len(found) > 1:
        found = [match for match in found if match.step in results] or found[-1:]
        found = [match for match in found if ties.fits_inputs(quote, match.step)] or found
        near = ties.above(quote, [match.step for match in found]) if quote.form == "output" else []
        found = [match for match in found if match.step in near] or found
    return found


def _is_mostly(text: str, index: int, trial: Trial) -> bool:
    """Whether a guessed call gave this text and little else."""
    value = trial.outcomes[index].value
    return trial.report.steps[index].guessed and value is not None and likeness(text, value.text) >= 0.8


def _is_the_step(quote: Quote, step: Step) -> bool:
    node = expression(quote.text)
    return node is not None and ast.unparse(node) == step.source


def _is_closest(match: Tie, ties: Ties) -> bool:
    """The wrong result and the right one are twins of each other too."""
    ours = text_in(match.view, ties.trial.outcomes[match.step], ties.trial, match.attribute)
    quotes = [quote for quote in ties.trial.report.quotes if quote.form != "error"]
    if any(whole_tie(quote, ties.trial.outcomes[match.step], ties.trial) for quote in quotes):
        return False
    return max(quotes, key=lambda quote: likeness(unquoted(quote.text), ours)).text == match.quote.text


def _wished_of(quote: Quote, ties: Ties) -> int | None:
    """The step of which a result that nothing gave is the right one, since the report also shows what it gives."""
    is_only_words = quote.form == "bare" and (not quote.is_in_words or not _looks_like_a_result(quote, ties))
    if quote.form == "error" or is_only_words:
        return None
    shown: list[tuple[int, Quote | None]] = [(match.step, match.quote) for match in ties.seen]
    shown += [(index, None) for index in ties.crashes]
    above = ties.above(quote, ties.results())
    own = quote.step if quote.step is not None else next(reversed(above), None)
    if own is None or (quote.form == "output" and quote.step is None and len(above) > 1):
        return None
    for index, symptom in shown:
        if not _are_twins(own, index, ties.trial) or (symptom and symptom.text in quote.text and symptom.is_in_words):
            continue
        if symptom and quote.release and symptom.release and quote.release != symptom.release:
            is_right = quote.release < symptom.release or (own != index and ties.verdict(own) == "right")
        elif own != index:
            is_right = ties.verdict(own) == "right" or (own < index and ties.verdict(own) != "wrong")
            is_right = is_right and (not quote.is_in_words or quote.step is not None)
        else:  # as in `f(1)  # => 2`, above "but I get 3"
            is_right = quote.step is not None and quote.role == "neutral" and quote.text in ties.trial.evaluated
            is_right = is_right or (bool(quote.release) and not quote.is_in_words and ties.trial.report.wants_success)
        if is_right:
            return index
    return None


def _symptom_of(step: int | None, ties: Ties) -> int | None:
    """A call may be shown once as it should be and once as it is. The wish belongs with the symptom."""
    shown = [match.step for match in ties.seen] + ties.crashes
    if step is None or step in shown:
        return step
    return next((index for index in shown if _are_twins(step, index, ties.trial)), step)


def _are_twins(one: int, other: int, trial: Trial) -> bool:
    if one not in trial.outcomes or trial.report.steps[one].source != trial.report.steps[other].source:
        return False
    first, second = trial.outcomes[one], trial.outcomes[other]
    return (first.value, first.printed, first.error) == (second.value, second.printed, second.error)


def _shows(node: ast.stmt, outcome: Outcome, *, last: bool) -> bool:
    if as_print(innermost(node)) or outcome.printed.strip():
        return True
    empty = outcome.value is not None and outcome.value.type == "NoneType"
    return isinstance(node, ast.Expr) and (last or not empty)


def _is_example(trial: Trial, index: int) -> bool:
    step, outcome = trial.report.steps[index], trial.outcomes[index]
    if isinstance(step.node, IMPORTS + DEFINITIONS):
        return False
    if step.inline and outcome.error and outcome.error.type == "NameError" and not trial.missing:
        return False
    return reaches_project(trial, index) or outcome.error is not None


def _freed(quote: Quote, trial: Trial) -> Quote:
    """In "`mean(x)` should be 2", the call is only a way of naming the example."""
    outcome = trial.outcomes.get(quote.step) if quote.step is not None else None
    if outcome and outcome.error and outcome.error.is_slip and trial.report.steps[outcome.step].inline:
        node = trial.report.steps[outcome.step].node
        if not any(isinstance(part, ast.Constant) for part in ast.walk(node)):
            return replace(quote, step=None)
    return quote


def _shared_out(quote: Quote, trial: Trial) -> list[Quote]:
    """A block of output goes line by line to the statements that printed it."""
    if quote.step is not None or quote.form != "output":
        return [quote]
    lines = quote.text.strip("\n").split("\n")
    steps = trial.report.steps
    printing = [outcome for outcome in trial.outcomes.values() if outcome.printed.strip()]
    before = [steps[outcome.step].block for outcome in printing if steps[outcome.step].block <= quote.block]
    nearest = [outcome for outcome in printing if before and steps[outcome.step].block == before[-1]]
    filled = [number for number, line in enumerate(lines) if line.strip()]
    for group in (nearest, printing):
        sizes = [sum(bool(line.strip()) for line in outcome.printed.split("\n")) for outcome in group]
        if len(group) < 2 or sum(sizes) != len(filled):
            continue
        shares: list[tuple[Outcome, str]] = []
        at = 0
        for outcome, size in zip(group, sizes, strict=True):
            shares.append((outcome, "\n".join(lines[filled[at] : filled[at + size - 1] + 1])))
            at += size
        if quote.role != "neutral" or any(tidy(text) == tidy(outcome.printed) for outcome, text in shares):
            return [replace(quote, text=text, step=outcome.step) for outcome, text in shares]
    return [quote]
