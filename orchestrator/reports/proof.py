"""Tells whether a red test was ever seen green, and which commit broke it."""

from ...agents.executor.regression import Commit, History, Regression
from ...policies.transitions import Outcome
from ...policies.wording import counted
from ..graph.state import Progress
from ..runs.results import SeenGreenBy

_MOST_NAMED = 3


def seen_green_by(progress: Progress, outcome: Outcome) -> SeenGreenBy | None:
    if outcome == "fixed":
        return "fix"
    if progress.trial == "passed":
        return "trial-fix"
    return "history" if regression_of(progress) else None


def seen_green(progress: Progress, outcome: Outcome) -> bool | None:
    """None where there is no answer yet, or no test of a report to ask it of."""
    if seen_green_by(progress, outcome):
        return True
    return False if progress.reported_red and outcome in ("reproduced", "not-fixed") else None


def regression_of(progress: Progress) -> Regression | None:
    red = progress.reported_red
    return red.history.regression if red and red.history else None


def sentences(progress: Progress, outcome: Outcome) -> str:
    """To follow the outcome's own reason. Each begins with a space."""
    if regression := regression_of(progress):
        return f" {about_regression(regression)}"
    if progress.trial == "passed":
        return " It was seen green with a trial fix, which was thrown away."
    if outcome != "reproduced" or progress.reported_red is None:
        return ""
    if progress.trial == "due":
        return f" It was not seen green, since no trial fix was accepted. {progress.reason}"
    return " It was not seen green."


def notes(progress: Progress) -> list[str]:
    told: list[str] = []
    red = progress.reported_red
    if red and red.history and (note := _about_search(red.history)):
        told.append(note)
    if broken := progress.broken_by_trial:
        tests = counted(len(broken), "test that passes", "tests that pass")
        told.append(
            f"The trial fix broke {tests} today, such as {', '.join(broken[:_MOST_NAMED])}. "
            "Either that fix was too rough, or today's behaviour is meant."
        )
    return told


def about_regression(regression: Regression) -> str:
    green = f"It was seen green on the earlier commit {regression.last_green.id[:12]}"
    if regression.suspects == 1:
        return f"{green}, and the next one broke it: {_named(regression.first_red)}."
    return f"{green}. One of the next {regression.suspects} broke it, at the latest {_named(regression.first_red)}."


def _named(commit: Commit) -> str:
    return f'{commit.id[:12]} "{commit.subject}"'


def _about_search(history: History) -> str:
    late = " The search ran out of time; `history_seconds` sets that." if history.out_of_time else ""
    if history.regression:
        if history.regression.suspects == 1:
            return ""
        return late.strip() or "On the commits that were tried in that range, the test does not run as it does today."
    tried = history.red + history.unknown
    if not tried:
        return f"No earlier commit was tried.{late}" if late else ""
    unknown = f", and {history.unknown} could not tell" if history.unknown else ""
    return f"Of {counted(tried, 'earlier commit')} tried, {history.red} failed in the same way{unknown}.{late}"
