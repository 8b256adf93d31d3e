"""The old tests that a new one will stand beside: how they are written, and whether they run here."""

import ast
import re
from collections.abc import Sequence

from ..code.codebase import Codebase, parse
from ..code.syntax import Definition, Function, Import, definitions, line_range
from ..code.text import split_lines
from ..job import Job, Plan
from .render import clip, fence, render_run

_IMPORTS, _TEST, _SET_UP = 1000, 20, 14  # characters, lines, lines
_MOST_CLASSES = 12


class Neighbour:
    """The nearest test file, and its test that is most about the plan's code."""

    def __init__(self, codebase: Codebase, plan: Plan) -> None:
        self._files = [path for path in plan.nearest_tests if path in codebase.files] or codebase.test_files[:1]
        self._is_python = codebase.language == "python"
        text = codebase.text(self._files[0]) if self._files else ""
        self._lines = split_lines(text)
        self._module = (parse(text) if self._is_python else None) or ast.Module([], [])
        self._found = dict(definitions(self._module))
        self._words = [place.symbol.rpartition(".")[2].strip("_") for place in plan.locations if place.symbol]
        tests = [name for name, node in self._found.items() if isinstance(node, Function) and node.name[:4] == "test"]
        self._test = min(tests, key=self._distance, default="")

    @property
    def node_id(self) -> str:
        return f"{self._files[0]}::{self._test.replace('.', '::')}" if self._test else ""

    def excerpt(self) -> str:
        if not self._files:
            return "The repo has no tests yet."
        if self._test:
            parts = [clip(self._imports(), _IMPORTS), *set_up_of(self._found, self._lines, self._test)]
            parts.append(_head(self._found[self._test], self._lines, _TEST))
            code = "\n...\n".join(filter(None, parts))
        else:
            code = "".join(self._lines[:60])
        told = [self._files[0], fence("code", clip(code, 4000))]
        if classes := self._other_classes():
            told.append(f"Its other classes: {', '.join(classes)}")
        if self._files[1:]:
            told.append(f"Other tests nearby: {', '.join(self._files[1:])}")
        return "\n".join(told)

    def _imports(self) -> str:
        imports = [node for node in self._module.body if isinstance(node, Import)]
        return "\n".join(map(ast.unparse, imports))

    def _other_classes(self) -> list[str]:
        owners = [name.rpartition(".")[0] for name in self._found if name.rpartition(".")[2].startswith("test")]
        own = self._test.rpartition(".")[0]
        others = [owner for owner in dict.fromkeys(owners) if owner not in ("", own)]
        return sorted(others, key=lambda name: self._distance(name)[0])[:_MOST_CLASSES]

    def _distance(self, name: str) -> tuple[float, int]:
        first, last = line_range(self._found[name])
        used = set(re.findall(r"\w+", "".join(self._lines[first - 1 : last])))
        score = 0.0
        for rank, word in enumerate(self._words, 1):
            points = 2 if word in used else 0
            if word.lower() in name.lower():
                points += 1
            score += points / rank**2
        return -score, last - first


def with_its_run(job: Job) -> str:
    """The excerpt, and what happened when its test was run just now."""
    neighbour = Neighbour(job.codebase, job.plan)
    told = neighbour.excerpt()
    if job.project.test_command:
        told += f"\nThe project's tests are run with {fence('command', clip(job.project.test_command, 300))}"
    if not neighbour.node_id:
        return told
    run = job.executor.run_tests(job.start_tree, [neighbour.node_id], purpose="try a neighbouring test")
    if run.results and all(result.status == "passed" for result in run.results):
        return f"{told}\nThis test passed just now, as {neighbour.node_id}"
    return f"{told}\nThis test did not pass just now:\n{fence('output', clip(render_run(run), 1200))}"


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
