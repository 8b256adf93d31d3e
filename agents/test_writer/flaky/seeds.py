"""Repairs for a test that depends on random numbers."""

import ast
import re
from collections.abc import Iterator

from ...code import editor
from ...code.source import Source
from ...code.syntax import Function, called, calls_in
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project
from .reach import sources_run

_GENERATORS = ("Random", "default_rng", "RandomState")
_SEEDS_TRIED = 4


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    """With a seed under which the test was seen to pass. A generator of its own may need another."""
    source = Source.of_test(project.workspace, tree, flake.test)
    used = sources_run(project, tree, flake)
    seed = flake.passing[0].conditions.random_seed or 0
    own: list[Source] = []
    for other_seed in range(seed, seed + _SEEDS_TRIED):
        own += _own_generators(source, used, flake.test, other_seed, project)
    for seeded in (*own[:1], *_shared_generator(source, used, flake.test, seed), *own[1:]):
        yield seeded.write(project.workspace, tree)


def _is_unseeded(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and called(node) in _GENERATORS and not node.args and not node.keywords


def _test_and_set_up(source: Source, test: str) -> list[Function]:
    """The test, and then the set-up that it has in its own file."""
    lineage, fixtures = source.lineage(test), source.fixtures()
    functions = [node for node in lineage if isinstance(node, Function)]
    for function in functions:  # grows, since a fixture may take others
        for parameter in function.args.args:
            fixture = fixtures.get(parameter.arg)
            if fixture and fixture not in functions:
                functions.append(fixture)
    for owner in lineage:
        if isinstance(owner, ast.ClassDef):
            methods = [node for node in owner.body if isinstance(node, Function)]
            functions += [method for method in methods if re.match(r"(?i)set_?up", method.name)]
    return functions


def _own_generators(source: Source, used: list[Source], test: str, seed: int, project: Project) -> Iterator[Source]:
    unseeded: list[ast.Call] = []
    for function in _test_and_set_up(source, test):
        unseeded += filter(_is_unseeded, calls_in(function))
    if unseeded:
        yield editor.replace(source, *((call, f"{source.of(call.func)}({seed})") for call in unseeded))
    for holder in (source, *used):
        for node in holder.module.body:
            if not (isinstance(node, ast.Assign) and _is_unseeded(node.value)):
                continue
            edited, generator = source, holder.of(node.targets[0])
            module = project.codebase.module_name(holder.path)
            if module and holder is not source:
                edited, name = editor.import_name(source, module)
                generator = f"{name}.{generator}"
            if function := edited.function(test):
                yield editor.add_at_start(edited, function, f"{generator}.seed({seed})")


def _shared_generator(source: Source, used: list[Source], test: str, seed: int) -> Iterator[Source]:
    texts = "\n".join(each.unix_text for each in (source, *used))
    uses_numpy = re.search(r"\b(?:np|numpy)\.random\b", texts)
    uses_random = not uses_numpy or re.search(r"(?m)^\s*(?:import random|from random)\b", texts)
    lines: list[str] = []
    if uses_random:
        source, name = editor.import_name(source, "random")
        lines.append(f"{name}.seed({seed})")
    if uses_numpy:
        source, name = editor.import_name(source, "numpy")
        lines.append(f"{name}.random.seed({seed})")
    code = "\n".join(lines)
    for function in _test_and_set_up(source, test):
        yield editor.add_at_start(source, function, code)
    # Values that are drawn when the file is imported.
    drawn = [node for node in source.module.body if isinstance(node, ast.Assign) and calls_in(node)]
    if drawn:
        yield editor.change(source, editor.Change("above", drawn[0], code))
