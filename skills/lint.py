"""Mistakes in a skill that its schema cannot see."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches

from ..policies.gates.gate import Trait
from ..policies.gates.registry import GATES, has_trait, known, with_trait
from ..policies.paths import PATH_CLASSES, matches
from ..policies.text import suggestion
from .schema import Phase, Rules

Strategies = Mapping[str, Collection[str]]  # the registered names, by agent


def problems(rules: Rules, strategies: Strategies) -> Iterator[str]:
    names = [phase.name for phase in rules.phases]
    if len(set(names)) < len(names):
        yield "Two phases have the same name."
    yield from _bad_globs(rules.triggers.files)
    yield from _means(rules)
    red_seen = False
    for phase in rules.phases:
        for problem in (
            *_unknown_names(phase, strategies),
            *_bad_globs(phase.may_edit),
            *_order(phase, rules, red_seen),
        ):
            yield f"Phase `{phase.name}`: {problem}"
        red_seen = red_seen or has_trait(phase.gates, Trait.RED)


def _means(rules: Rules) -> Iterator[str]:
    if "browser" in rules.needs and "app" not in rules.needs:
        yield "A browser has nothing to open unless `needs` also names `app`."
    if rules.runs_code:
        return
    if rules.needs or rules.uses or rules.packages:
        yield "A skill that runs no code has no use for `needs`, `uses` or `packages`."
    for phase in rules.phases:
        if running := [gate.name for gate in known(phase.gates) if gate.runs_code]:
            yield f"Phase `{phase.name}`: the gate `{running[0]}` runs code, which `runs_code: false` forbids."
        if "run-tests" in phase.tools:
            yield f"Phase `{phase.name}`: with `runs_code: false`, list its `tools` without `run-tests`."


def _unknown_names(phase: Phase, strategies: Strategies) -> Iterator[str]:
    for gate in phase.gates:
        if gate not in GATES:
            yield f"there is no gate `{gate}`. {suggestion(gate, GATES)}"
    for strategy in phase.strategies:
        if strategy not in strategies[phase.agent]:
            yield f"the {phase.agent} has no strategy `{strategy}`. {suggestion(strategy, strategies[phase.agent])}"
    for entry in phase.may_edit:
        close = get_close_matches(entry, PATH_CLASSES, n=1, cutoff=0.8)
        if close and entry not in PATH_CLASSES and not set(entry) & set("/*."):
            yield f"`{entry}` is no path class. Write `{close[0]}`, or `{entry}/` for a folder."


def _order(phase: Phase, rules: Rules, red_seen: bool) -> Iterator[str]:
    red = has_trait(phase.gates, Trait.RED)
    green = with_trait(phase.gates, Trait.GREEN)
    if red and green:
        yield "no test can both fail and pass."
    if red and phase.agent != "test-writer":
        yield "only the test-writer can bring a red test."
    if has_trait(phase.gates, Trait.NEEDS_APP) and "app" not in rules.needs:
        yield "its tests are of a running app, so `needs` must name `app`."
    if has_trait(phase.gates, Trait.REPORTED) and "issue" not in rules.inputs:
        yield "a red is judged against a report, so `inputs` must name `issue`."
    if phase.agent == "implementer" and green and not red_seen:
        example = with_trait(GATES, Trait.RED)[0]
        yield f"`{green[0]}` needs a test that was red first; put a phase with `{example}` before it."


def _bad_globs(globs: tuple[str, ...]) -> Iterator[str]:
    for glob in globs:
        try:
            matches("", [glob])
        except ValueError:
            yield f"`{glob}` is not a valid glob."
