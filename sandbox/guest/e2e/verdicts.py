"""Decides whether an expectation is met, is unmet, or cannot be judged."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Callable

from .acts import Act, Missing, Unclear
from .navigation import REFUSED
from .stage import Stage

_PATIENCE = 5  # seconds, as in the delivered test
_RETRY_SECONDS = 1
_ABOUT_REFUSAL = re.compile(r"(?i)invalid|wrong|incorrect|fail|error|again|\bnot\b|unknown|password|(log|sign).?in")


@dataclass(frozen=True)
class Check:
    lines: list[str]  # the plainest reading
    others: Callable[[], list[str]] = list  # any one of which would also meet the expectation
    sure: bool = False  # what is checked is beyond doubt, even though the scenario has no quotes
    vacuous: bool = False  # it would hold for any misspelt or merely descriptive words


def judge(stage: Stage, act: Act, check: Check) -> bool:
    """Write the check down, and say whether it holds. Raises if neither answer could be believed."""
    text = act.value if act.verb in ("holds", "is") else act.thing.name
    typed = any(text.casefold() == value.casefold() for _, value in stage.typed)
    stated = act.exact or (not act.by_model and (check.sure or typed))
    met = all(stage.holds(line, seconds=_PATIENCE) for line in check.lines)
    other = None
    if not met:
        other = next((line for line in check.others() if stage.holds(line, seconds=_RETRY_SECONDS)), None)
    inconclusive = check.vacuous if met else not other
    if inconclusive and not stated:
        raise Missing("it may only describe what to look for; put the page's own words in quotes")
    if not (met or other) and (doubt := _doubt(stage, act)):
        raise Unclear(f"it is not met, but that shows no fault, since {doubt}")
    # A scenario may well delete something, and then expect its page to show nothing.
    broken = stage.status >= 500 or (stage.status in (404, 405) and not stage.acted)
    if (met or other) and broken and (act.negated or act.verb in ("on", "url")):
        raise Unclear(f"it holds, but the app answered with an error ({stage.status})")
    if act.negated or act.verb in ("count", "state"):
        stage.wait()
    stage.lines += [other] if other else check.lines
    return bool(met or other)


def _doubt(stage: Stage, act: Act) -> str:
    """Why the scenario may never have got to where it meant to be."""
    if act.premise:
        return "the scenario takes it as given; let `seed` of [app] bring it about"
    if stage.outside.scripts and (stage.errors or not stage.requests):
        return f"the page needs {stage.outside.scripts[0]}, and the sandbox has no network"
    if stage.submitted and not stage.requests and not act.negated:
        refusal = "[document.activeElement?.name, document.activeElement?.validationMessage]"
        name, message = stage.page.evaluate(refusal)
        if message:
            return f"the browser did not send the form (`{name}`: {message})"
    if stage.doubt.endswith(REFUSED) and _ABOUT_REFUSAL.search(f"{act.thing} {act.value}"):
        return ""  # then that is what the scenario meant to happen
    return stage.doubt
