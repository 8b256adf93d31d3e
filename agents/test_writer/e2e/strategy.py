"""The strategy `from-scenario`. A scenario works, or fails on what it expects, or nothing is claimed for it."""

from collections import Counter
from collections.abc import Sequence

from ....policies.app import IN_BROWSER
from ....policies.errors import BadInput
from ....policies.text import decode
from ....policies.wording import counted
from ...handover import Handover
from ...job import GiveUp, Job, Proposal
from ..app.explore import fresh_path
from ..app.render import deliver, name_for, one_line, refused
from .parser import read
from .playback import Playback, play_all
from .render import account, source
from .scenario import Scenario
from .steps import checks, understand

_MOST_SCENARIOS = 30
_MOST_STEPS = 100
_FILES = (".feature", ".md", ".txt", ".json", ".jsonl")
_EXAMPLE = 'Give steps such as `Go to /login`, `Click "Save"` and `I should see "Saved"`; see docs/guides/e2e.md.'


def from_scenario(job: Job) -> Proposal | GiveUp:
    scenarios = _scenarios(job)
    named: dict[str, Scenario] = {}
    for scenario in scenarios:
        named[name_for(scenario.title, named)] = scenario
    dropped = refused(job, named)
    if job.attempt and (not dropped or dropped == set(named)):
        return Handover(reason="The scenario's test did not stand up to being run again.", final=True)
    unchecked = {name for name, scenario in named.items() if _expects_nothing(scenario)}
    playing = [name for name in named if name not in dropped | unchecked]
    played = dict(zip(playing, play_all(job, [named[name] for name in playing]), strict=True))
    for name in [name for name, each in played.items() if each.end.status == "passed" and not _checked(each)]:
        unchecked.add(name)
        del played[name]
    lines = [line for name, each in played.items() for line in account(job, name, each)]
    for names, why in (
        (unchecked, "It says nothing of what should be seen"),
        (dropped, "It did not end the same way again"),
    ):
        lines += [one_line(f"- Not tested: {named[name].title}. {why}.") for name in named if name in names]
    tests = {name: each for name, each in played.items() if each.end.status != "stuck"}
    if not tests:
        return _nothing(job, lines)
    path = fresh_path(job, "test_scenarios", sub=IN_BROWSER)
    deliver(job, {path: source(tests).encode(errors="backslashreplace")})
    summary = "\n".join([_tally(list(tests.values()), len(named)), *lines])
    return Proposal(summary=summary, tests=tuple(f"{path}::{name}" for name in tests), oracle="expected-value")


def _scenarios(job: Job) -> list[Scenario]:
    """From the files that the target names, or else from the issue."""
    workspace, target = job.workspace, job.target or ""
    paths = [path for path in workspace.files(job.start_tree) if target and path.startswith(f"{target}/")]
    paths = [target] if target.endswith(_FILES) else [path for path in paths if path.endswith(".feature")]
    texts = [decode(workspace.read(job.start_tree, path) or b"") or "" for path in paths]
    if not paths:
        texts = [job.issue.text]
    scenarios = [scenario for text in texts for scenario in read(text.replace("\r\n", "\n"))]
    if not scenarios:
        if paths:
            where = target
        elif job.issue.text:
            where = "the issue"
        else:
            where = "--issue FILE or --target FILE"
        raise BadInput(f"There is no scenario in {where}.", _EXAMPLE)
    if len(scenarios) > _MOST_SCENARIOS or any(len(scenario.steps) > _MOST_STEPS for scenario in scenarios):
        raise BadInput(f"One run takes up to {_MOST_SCENARIOS} scenarios of {_MOST_STEPS} steps.", "Split the file.")
    return scenarios


def _expects_nothing(scenario: Scenario) -> bool:
    steps = [understand(step) for step in scenario.steps]
    return all(steps) and not any(checks(move) for moves in steps for move in moves)


def _checked(playback: Playback) -> bool:
    return any(checks(move) for moves in playback.moves for move in moves)


def _tally(tests: Sequence[Playback], total: int) -> str:
    ends = Counter(each.end.status for each in tests)
    parts = {"working": ends["passed"], "failing": ends["failed"], "NOT TESTED": total - len(tests)}
    listed = ", ".join(f"{number} {how}" for how, number in parts.items() if number)
    return f"{counted(total, 'scenario')}: {listed}."


def _nothing(job: Job, lines: Sequence[str]) -> GiveUp:
    """A model has had its say already, step by step. Only a client, which has more to go on, may try after this."""
    said = "\n".join(["No scenario could be carried out, so nothing is claimed.", *lines])
    if not job.is_last and job.model is None:
        return Handover(reason=said, findings=said)
    model = "" if job.model else " With --model, a model reads the steps that the rules cannot."
    raise BadInput(f"{said}\n", f"Reword the step, with the page's own words in quotes; see docs/guides/e2e.md.{model}")
