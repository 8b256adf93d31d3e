"""The old tests that a new one will stand beside: how they are written, and whether they run here."""

import ast
from collections.abc import Sequence

from ..code.codebase import Codebase, parse
from ..code.source import Source
from ..code.syntax import Definition, Function, Import, definitions, line_range
from ..code.text import split_lines
from ..job import Job
from ..test_writer.generated import tests_in
from ..test_writer.homes import likeness_to
from .render import clip, fence, render_run

_IMPORTS, _TEST, _SET_UP = 1000, 20, 14  # characters, lines, lines
_MOST_CLASSES, _MOST_ALIKE = 12, 2


class Neighbour:
    """The nearest test file, and its test that is most like the report's title and the located code."""

    def __init__(self, job: Job) -> None:
        codebase = job.codebase
        self._files = [path for path in job.plan.nearest_tests if path in codebase.files] or codebase.test_files[:1]
        text = codebase.text(self._files[0]) if self._files else ""
        self._lines = split_lines(text)
        self._source = Source("tests.py", text if codebase.language == "python" and parse(text) else "")
        self._found = dict(definitions(self._source.module))
        located = " ".join(place.symbol for place in job.plan.locations)
        tests = {test for node in self._source.module.body for test in tests_in(node)}
        likeness = likeness_to(job, located.strip() or job.issue.text, self._source) if tests else {}
        scores = {name: likeness.get(node, 0) for name, node in self._found.items() if node in tests}
        self._closest = sorted(scores, key=lambda name: -scores[name])
        self._test = next(iter(self._closest), "")

    @property
    def node_id(self) -> str:
        return f"{self._files[0]}::{self._test.replace('.', '::')}" if self._test else ""

    def excerpt(self) -> str:
        if not self._files:
            return "The repo has no tests yet."
        if self._test:
            parts = [self._imports(), *set_up_of(self._found, self._lines, self._test)]
            parts.append(_head(self._found[self._test], self._lines, _TEST))
            code = "\n...\n".join(filter(None, parts))
        else:
            code = "".join(self._lines[:60])
        told = [self._files[0], fence("code", clip(code, 4000))]
        if classes := self._other_classes():
            told.append(f"Its other classes: {', '.join(classes)}")
        if alike := self._closest[1 : 1 + _MOST_ALIKE]:
            told.append(f"Tests like it: {', '.join(alike)}")
        if self._files[1:]:
            told.append(f"Other tests nearby: {', '.join(self._files[1:])}")
        return "\n".join(told)

    def _imports(self) -> str:
        imports = "\n".join(ast.unparse(node) for node in self._source.module.body if isinstance(node, Import))
        if len(imports) <= _IMPORTS:
            return imports
        return clip(f"# The file imports: {' '.join(self._source.imports)}", 2 * _IMPORTS)

    def _other_classes(self) -> list[str]:
        owners = dict.fromkeys(name.rpartition(".")[0] for name in self._closest)
        own = self._test.rpartition(".")[0]
        return [owner for owner in owners if owner not in ("", own)][:_MOST_CLASSES]


def with_its_run(job: Job) -> str:
    """The excerpt, and what happened when its test was run just now."""
    told = Neighbour(job).excerpt()
    if job.project.test_command:
        told += f"\nThe project's tests are run with {fence('command', clip(job.project.test_command, 300))}"
    return f"{told}\n{trial_run(job)}".strip()


def trial_run(job: Job) -> str:
    test = Neighbour(job).node_id
    if not test:
        return ""
    run = job.executor.run_tests(job.start_tree, [test], purpose="try a neighbouring test")
    if run.results and all(result.status == "passed" for result in run.results):
        return f"The neighbouring test passed just now, as {test}"
    return f"The neighbouring test did not pass just now:\n{fence('output', clip(render_run(run), 1200))}"


def fixtures_of(codebase: Codebase, tests: Sequence[str]) -> str:
    """The old set-up on which new tests stand. A diff does not show it."""
    parts: dict[str, None] = {}
    for path, _, name in (test.partition("::") for test in tests):
        text = codebase.text(path) if path in codebase.files and codebase.language == "python" else ""
        if module := parse(text):
            parts |= dict.fromkeys(set_up_of(dict(definitions(module)), split_lines(text), name.replace("::", ".")))
    return fence("code", clip("\n...\n".join(parts), 2000)) if parts else ""


def set_up_of(found: dict[str, Definition], lines: Sequence[str], test: str) -> list[str]:
    """The head of a test's class, and the methods that run before each of its tests."""
    owner = found.get(test.partition("[")[0].rpartition(".")[0])
    if not isinstance(owner, ast.ClassDef):
        return []
    methods = [node for node in owner.body if isinstance(node, Function)]
    first, last = line_range(owner)
    if methods:
        last = line_range(methods[0])[0] - 1
    head = "".join(lines[first - 1 : min(last, first + _SET_UP)]).rstrip()
    return [head, *(_head(node, lines, _SET_UP) for node in methods if node.name.lower().startswith("setup"))]


def _head(node: Definition, lines: Sequence[str], most: int) -> str:
    first, last = line_range(node)
    stop = min(last, first + most - 1)
    rest = f"\n[It goes on from line {stop + 1} to {last}.]" if stop < last else ""
    return "".join(lines[first - 1 : stop]).rstrip() + rest
