"""Looks for proof that a red test can be green: an earlier revision on which it passes, or else a trial fix."""

from ...agents.executor.regression import History, search_history
from ...policies.facts import WEAK_ORACLE, SuiteRun
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from .run_state import RunState
from .state import Progress


def history_of(state: RunState, red: SuiteRun) -> History | None:
    """For the phase that is due, whose tests have just been accepted. A new feature has no past."""
    gates = state.stage.gates
    if not has_trait(gates, Trait.REPORTED) or has_trait(gates, Trait.NEW_FEATURE):
        return None
    context = state.context
    # What follows needs time too.
    seconds = min(state.order.settings.history_seconds, context.meter.seconds_left / 2)
    return search_history(context.project, context.repository, red, seconds=seconds)


def with_trial_if_due(state: RunState) -> Progress:
    """For a run whose last phase has just been accepted."""
    if _needs_trial(state):
        return state.progress.model_copy(update={"trial": "due"})
    return state.progress


def _needs_trial(state: RunState) -> bool:
    progress = state.progress
    done = len(progress.accepted)
    if done < state.wanted or done == len(state.stages):  # a real fix is the proof
        return False
    red = progress.reported_red
    if red is None or (red.history and red.history.regression):
        return False
    if red.passed.oracle == WEAK_ORACLE:  # any change turns it green, and no model may fix against it unasked
        return False
    return state.phase.agent == "implementer" and "model" in state.strategies_of(state.phase)
