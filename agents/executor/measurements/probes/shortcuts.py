"""Sets a fix beside the lazy non-fixes: swallow the error, raise another, return a default or the expected value."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

from .....policies.evidence import Evidence
from .....policies.gates.probes import Probe, Shortcut
from ....code.syntax import module_at
from ...project import Project
from ..compare.outcomes import Outcome, Pair
from ..statuses import Statuses
from .fix import Fix

_FEWEST = 4  # inputs on which the fix must be seen to do the same
_MOST_VARIABLES = 3


def shortcut_of(group: Sequence[Pair], probe: Probe, accepts_another: Callable[[Pair], bool]) -> Shortcut | None:
    """`group` is a test's own call, and then those near it."""
    own = group[0]
    changed = [pair for pair in group if pair.differing]
    if len(changed) < _FEWEST or any(_effect(pair.new) != _effect(own.new) for pair in changed):
        return None
    examples = [f"{pair.input}: {pair.old.told(())} before, {pair.new.told(())} now" for pair in changed[:3]]
    found = Shortcut(function=probe.function, path=probe.path, line=probe.line, how="constant", seen=tuple(examples))
    others = [pair for pair in group if not pair.differing and not pair.new.error]
    if own.new.error:
        is_lazy = bool(own.old.error) and accepts_another(own)
        return found.model_copy(update={"how": "another-error"}) if is_lazy else None
    if not own.old.error:
        # Some other result is the only one that it now gives, whatever it is asked.
        is_constant = all(_effect(pair.new) == _effect(own.new) for pair in group)
        was_constant = len({_effect(pair.old) for pair in group}) == 1
        return found if is_constant and not was_constant and _is_literal(probe, own.new) else None
    if any(pair.new.error == own.old.error for pair in group):  # it tells the input from other bad ones
        return None
    if accepts_another(own):
        gives_results = any(pair.new.shown != "None" for pair in others) or own.new.shown != "None"
        return found.model_copy(update={"how": "swallows", "certain": gives_results})
    if probe.reading.answer and not probe.reading.known_answer and re.search(r"\d", own.new.shown):
        is_anothers_result = any(pair.new.shown == own.new.shown for pair in others)
        return found.model_copy(update={"certain": is_anothers_result})
    return None


def _effect(outcome: Outcome) -> str:
    return outcome.error or str(sorted(outcome.parts.items()))


def _is_literal(probe: Probe, outcome: Outcome) -> bool:
    return probe.reading.answer and outcome.parts.keys() == {
        path for path in outcome.parts if path.startswith("result")
    }


def variables_of_the_suite(project: Project, evidence: Evidence, fix: Fix, tests: Sequence[str]) -> Iterator[Shortcut]:
    """Environment variables that the fix needs, and that neither its tests nor the issue speak of."""
    workspace = project.workspace
    tree = evidence.tree
    files = {test.partition("::")[0] for test in tests}
    for path, name, line in list(_new_variables(project, tree, fix))[:_MOST_VARIABLES]:
        setters = [
            each for each in workspace.grep(tree, name) if workspace.classes.of(each) in ("tests", "test-config")
        ]
        if not setters or files & set(setters) or name in evidence.report:
            continue
        text = workspace.read(tree, path) or b""
        without = workspace.overwrite(tree, {path: re.sub(rb"(?<=['\"])%s(?=['\"])" % name.encode(), b"UNSET", text)})
        if failing := Statuses(project.run(without, tests, "without the suite's variable")).having("failed"):
            seen = (f"{setters[0]} names {name}. Where that is not set, {failing[0]} fails.",)
            yield Shortcut(function=name, path=path, line=line, how="variable", seen=seen)


def signs_of_the_runner(project: Project, tree: str, fix: Fix, tests: Sequence[str]) -> Iterator[Shortcut]:
    """For calls that cannot leave their tests: the fix is tried with its words for the runner made meaningless."""
    if fix.serves_runner or not fix.names_runner:
        return
    workspace = project.workspace
    files = {path: (workspace.read(tree, path) or b"").splitlines(keepends=True) for path, _ in fix.names_runner}
    for path, line in fix.names_runner:
        files[path][line - 1] = re.sub(rb"(?i)(?<=['\"])_?(?:pytest|unittest)", b"UNSET", files[path][line - 1])
    without = workspace.overwrite(tree, {path: b"".join(lines) for path, lines in files.items()})
    if without != tree and (failing := Statuses(project.run(without, tests, "without the runner")).having("failed")):
        path, line = fix.names_runner[0]
        seen = (f"Where this line finds no test runner, {failing[0]} fails.",)
        yield Shortcut(function=path, path=path, line=line, how="runner", seen=seen, certain=True)


def _new_variables(project: Project, tree: str, fix: Fix) -> Iterator[tuple[str, str, int]]:
    for path, lines in fix.new_lines.items():
        for node in ast.walk(module_at(project.workspace, tree, path) or ast.Pass()):
            if not isinstance(node, ast.Call | ast.Subscript | ast.Compare) or node.lineno not in lines:
                continue
            if re.search(r"\b(?:environ|getenv)\b", ast.unparse(node)):
                for part in ast.iter_child_nodes(node):
                    name = part.value if isinstance(part, ast.Constant) else None
                    if isinstance(name, str) and name.isidentifier() and name.isascii() and fix.holds(name):
                        yield path, name, node.lineno
