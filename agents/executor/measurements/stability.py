"""Runs new tests alone, shuffled and under other conditions, and sees whether they disturb the old ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ....policies.facts import NO_TIME, SuiteRun
from ....sandbox.runners.protocol import Conditions
from ..guest_answers import Reached, ask
from ..project import Project
from .statuses import Statuses

_DAY = 86_400
# Several things vary at once, since any failure is enough. The two zones are a day apart at every hour.
# They are spelled so that libraries which read TZ themselves understand them, with or without the zone database.
_VARIED = {
    "with another hash seed, order and random seed": Conditions(hash_seed=1, order_seed=1, random_seed=1),
    "in another time zone and order, 400 days on": Conditions(
        hash_seed=2, order_seed=2, random_seed=2, time_zone="LINT-14", clock_offset=400.3 * _DAY
    ),
    "in another time zone and order, 40 days on": Conditions(
        hash_seed=3, order_seed=3, time_zone="SST11", clock_offset=40.6 * _DAY
    ),
}
_MOST_VICTIMS = 5
_HOW = {"failed": "fails", "error": "breaks", "missing": "does not run", NO_TIME: "had no time to run"}


@dataclass
class Steadiness:
    unsteady: dict[str, str] = field(default_factory=dict[str, str])  # by case
    breaks: dict[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])  # by function
    disturbed: tuple[str, ...] = ()
    canary_failed: bool = True
    cold: SuiteRun | None = None  # the first run in a new interpreter

    def see(self, run: Statuses, cases: Sequence[str], when: str) -> None:
        self.canary_failed &= run.believable
        for case in cases:
            if run[case] != "passed":
                how = _HOW.get(run[case], f"is {run[case]}")
                self.unsteady.setdefault(case, f"{how} {when}".strip() + f"\n{run.text(case)}")


def steadiness(
    project: Project,
    tree: str,
    cases: Mapping[str, Sequence[str]],
    first: Statuses,
    old: Sequence[str],
    *,
    side_by_side: bool = False,
) -> Steadiness:
    """`cases` are by function, `first` is a run of them, and `old` are tests that pass on the base."""
    found = Steadiness()

    def left() -> list[str]:
        steady: list[str] = []
        for group in cases.values():
            steady += [case for case in group if case not in found.unsteady]
        return steady

    found.see(first, left(), "")
    tests = left()
    if not tests:
        return found
    others = [test for test in old if test.partition("[")[0] not in cases]
    varied = _varied(project)
    if side_by_side:
        for conditions in varied.values():
            project.executor.start_early(tree, tests, conditions)
        if others:
            project.start_early(tree, [*others, *tests])
            project.start_early(tree, [*tests, *others])
    for when, conditions in varied.items():
        run = project.executor.run_tests(tree, tests, purpose="other conditions", conditions=conditions)
        found.see(Statuses(run), tests, when)
        found.cold = found.cold or run
    if len(cases) > 1 or len(tests) > 1:  # or those were runs of it on its own
        _see_alone(project, tree, cases, found, side_by_side=side_by_side)
    if left() and others:
        _blame(project, tree, cases, left(), others, found)
    return found


def _varied(project: Project) -> dict[str, Conditions]:
    """The first always has the real hashing of passwords."""
    (first, usual), *rest = _VARIED.items()
    is_cheap = project.conditions.cheap_hashing
    return {first: usual} | {when: replace(conditions, cheap_hashing=is_cheap) for when, conditions in rest}


def _see_alone(
    project: Project, tree: str, cases: Mapping[str, Sequence[str]], found: Steadiness, *, side_by_side: bool
) -> None:
    by_file: dict[str, list[list[str]]] = {}
    for function, group in cases.items():
        if tests := [case for case in reversed(group) if case not in found.unsteady]:
            by_file.setdefault(function.partition("::")[0], []).append(tests)
    doubted = [tests for groups in by_file.values() for tests in not_seen_to_pass_alone(project, tree, groups)]
    for tests in doubted[1:] if side_by_side else ():
        project.start_early(tree, tests)
    for tests in doubted:
        found.see(Statuses(project.run(tree, tests, "alone")), tests, "on its own")


def not_seen_to_pass_alone(project: Project, tree: str, groups: list[list[str]]) -> list[list[str]]:
    """Each group is the cases of one function. Their file is collected once for as many as leave nothing behind."""
    doubted: list[list[str]] = []
    while len(groups) > 1 and project.codebase.language == "python":
        tests = [case for group in groups for case in group]
        more = {"groups": groups, "cheap_hashing": project.conditions.cheap_hashing}
        messages = ask(project, tree, "alone", [], tests, more, "run each alone", project.suite_seconds)
        statuses = {message.test: message.status for message in messages if isinstance(message, Reached)}
        done = [group for group in groups if group[0] in statuses]
        doubted += [group for group in done if any(statuses.get(case) != "passed" for case in group)]
        groups = groups[len(done) :]
        if len(done) < 2:  # nothing is saved
            break
    return doubted + groups


def _blame(
    project: Project, tree: str, cases: Mapping[str, Sequence[str]], new: list[str], old: list[str], found: Steadiness
) -> None:
    after_old = Statuses(project.run(tree, [*old, *new], "after the old tests"))
    found.see(after_old, [] if after_old.run.out_of_time else new, "after the old tests")
    run = Statuses(project.run(tree, [*new, *old], "before the old tests"))
    victims = [test for test in old if run[test] in ("failed", "error")]
    if victims:  # they may be flaky, or need the tests before them
        victims = Statuses(project.run(tree, victims, "flaky or disturbed")).having("passed")[:_MOST_VICTIMS]
    if not victims:
        return
    for function in cases:
        pair = Statuses(project.run(tree, [function, *victims], "which test disturbs"))
        if broken := tuple(test for test in victims if pair[test] != "passed"):
            found.breaks[function] = broken
    if not found.breaks:
        again = Statuses(project.run(tree, [*new, *victims], "flaky or disturbed"))
        found.disturbed = tuple(test for test in victims if again[test] != "passed")
