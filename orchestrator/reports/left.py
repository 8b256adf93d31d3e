"""What a run that adds tests has left: the mutants that still live, and the functions that got no test."""

from collections.abc import Iterator

from ...agents.code.source import Source
from ...agents.executor.mutation.text import diff_of
from ...agents.job import Left, Untested
from ...policies.events import Acted
from ...policies.gates.unit import Gains
from ..graph.run_state import RunState
from ..runs.results import RunResult, Survivor


def with_what_is_left(state: RunState, result: RunResult, gains: Gains | None) -> RunResult:
    """`gains` are those of the delivered tests."""
    left = _last_said(state)
    untested = [each for each in left.untested if gains is None or not _has_gained(each, gains)]
    survivors = list(_survivors(state, left, gains))
    # These quote the repo's code.
    told = {"untested": [x.model_dump() for x in untested], "survivors": [x.model_dump() for x in survivors]}
    quoted = state.context.redactor.json(told)
    return RunResult.model_validate(result.model_dump() | quoted) if isinstance(quoted, dict) else result


def _last_said(state: RunState) -> Left:
    for _, event in reversed(state.context.log.events("action")):
        if isinstance(event, Acted) and event.detail.get("left"):
            return Left.model_validate(event.detail["left"])
    return Left()


def _has_gained(function: Untested, gains: Gains) -> bool:
    lines = (line for path, line in _places(gains.gained) if path == function.path)
    return any(function.line < line <= function.end_line for line in lines)


def _places(spots: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    for spot in spots:
        path, _, place = spot.rpartition(":")
        yield path, int(place.partition("->")[0])


def _survivors(state: RunState, left: Left, gains: Gains | None) -> Iterator[Survivor]:
    workspace = state.context.workspace
    mutants = gains.survivors if gains else (*left.survivors, *left.unreached)
    unreached = set(gains.unreached) if gains else {mutant.id for mutant in left.unreached}
    paths = {mutant.path for mutant in mutants}
    texts = {path: Source.read(workspace, workspace.base_tree, path).unix_text for path in paths}
    for mutant in sorted(mutants, key=lambda mutant: (mutant.path, mutant.line)):
        fields = mutant.model_dump(include={"id", "path", "line", "function", "operator"})
        status = "uncovered" if mutant.id in unreached else "survived"
        yield Survivor(status=status, diff=diff_of(texts[mutant.path], mutant), **fields)
