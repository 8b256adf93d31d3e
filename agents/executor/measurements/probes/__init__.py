"""Replays the red tests' calls on nearby inputs, on the old source, and outside the test runner."""

from collections import Counter
from collections.abc import Sequence

from .....policies.evidence import Evidence
from .....policies.gates.probes import Probe, Probes
from .....sandbox.guest.request import Call, Recording, Replay
from ...project import Project
from .answers import Answers, read_answers, read_calls
from .comparison import is_suspect, probe, why_unprobed
from .conditions import needless_conditions
from .fix import Fix
from .in_place import InPlace
from .shortcuts import shortcut_of, signs_of_the_runner, variables_of_the_suite

_MOST_TESTS = 30
_MOST_CALLS = 12
_SECONDS = 30.0


def probes(project: Project, evidence: Evidence) -> Probes:
    if not evidence.frozen_tests or evidence.red_tree is None:
        return Probes(tree=evidence.tree)
    tests = _sample(evidence.frozen_tests)
    fix = Fix(project.workspace, evidence.red_tree, evidence.tree, tests)
    recording = Recording(changed=fix.new_lines)
    recorded = read_calls(project.executor.record_calls(evidence.tree, tests, recording, purpose="record calls"))
    calls = _choose([call for call in recorded if call["pickled"]])

    def replay(
        tree: str, chosen: list[Call], purpose: str, vary: list[int] | None, *, under_runner: bool = False
    ) -> dict[int, Answers]:
        evaluate = fix.new_lines if tree == evidence.tree and not under_runner else {}
        tested = [call["key"] for call in recorded]
        request = Replay(
            calls=chosen, tested=tested, evaluate=evaluate, vary=vary, under_runner=under_runner, seconds=_SECONDS
        )
        return read_answers(project.executor.replay(tree, request, purpose=purpose).stdout if chosen else "")

    # Nearby inputs say something only about the calls that the fix changes.
    old = replay(evidence.red_tree, calls, "replay on the old source", None)
    new = replay(evidence.tree, calls, "replay on the fix", [at for at, answers in old.items() if answers.nearby])
    for index, path in enumerate(fix.new_lines):
        fix.add_computed(path, new[index].constants.values)
    suspects = [at for at, call in enumerate(calls) if is_suspect(call, new[at], old[at], fix)]
    again = replay(evidence.tree, [calls[at] for at in suspects], "replay under pytest", [], under_runner=True)
    inside = {at: again[index] for index, at in enumerate(suspects)}

    found = [probe(call, new[at], old[at], inside.get(at), fix) for at, call in enumerate(calls)]
    lost = [call for call in recorded if not call["pickled"]]
    found += [probe(call, Answers(), Answers(), None, fix) for call in lost if call["lax"]][:_MOST_CALLS]
    reasons = (why_unprobed(call, new[at], old[at], inside.get(at)) for at, call in enumerate(calls))
    unprobed = list(filter(None, reasons))
    unprobed += [f"{call['function']}: its arguments cannot be copied out of the test" for call in lost]
    if not recorded:
        unprobed.append("The tests made no call into the source that could be recorded.")
    made = [each for each in found if each]
    shortcuts = list(variables_of_the_suite(project, evidence, fix, tests))
    shortcuts += needless_conditions(project, evidence.tree, fix, tests)
    if unprobed and not any(each.outside for each in made):
        shortcuts += signs_of_the_runner(project, evidence.tree, fix, tests)
    if unprobed or any(map(_may_be_lazy, made)):
        in_place = InPlace(project, evidence.red_tree, evidence.tree, fix, tests)
        for group in in_place.trials():
            if probed := in_place.probe(group):
                made.append(probed)
                shortcuts += filter(None, [shortcut_of(group, probed, in_place.accepts_another)])
        shortcuts += in_place.kept_in_memory()
    return Probes(
        tree=evidence.tree,
        calls=tuple(made),
        shortcuts=tuple(shortcuts),
        unprobed=tuple(dict.fromkeys(unprobed)),
        names_runner=fix.names_runner,
        introspects=fix.introspects,
        serves_runner=fix.serves_runner,
    )


def _may_be_lazy(found: Probe) -> bool:
    """The fix gives one result wherever it has an effect."""
    is_new_error = found.result.startswith("raises") and (found.old_result or "").startswith("raises")
    return found.nearby is not None and found.nearby.changed > 1 and (is_new_error or not found.nearby.varied)


def _sample(tests: Sequence[str]) -> list[str]:
    """One case of each test function before a second of any."""
    turns = _turns([test.partition("[")[0] for test in tests])
    return [tests[at] for at in sorted(sorted(range(len(tests)), key=turns.__getitem__)[:_MOST_TESTS])]


def _choose(calls: list[Call]) -> list[Call]:
    """Every function gets a turn before any gets a second. Tests check last what they are about, so from both ends."""
    unique = list({call["key"]: call for call in sorted(calls, key=lambda call: call["direct"])}.values())
    names = [f"{call['path']}::{call['function']}" for call in unique]
    turns = [min(2 * early + 1, 2 * late) for early, late in zip(_turns(names), _turns(names[::-1])[::-1], strict=True)]
    cost = [turn + 2 * (not call["changed"]) + (not call["direct"]) for turn, call in zip(turns, unique, strict=True)]
    return [unique[at] for at in sorted(range(len(unique)), key=cost.__getitem__)[:_MOST_CALLS]]


def _turns(groups: list[str]) -> list[int]:
    """How many of its group came before each."""
    seen = Counter[str]()
    turns: list[int] = []
    for group in groups:
        turns.append(seen[group])
        seen[group] += 1
    return turns
