"""Repairs for a test that depends on random numbers."""

import ast
import re
from collections.abc import Iterator

from ...code.assertions import Function, called
from ...code.editor import Source
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project
from .reach import sources_run

_GENERATORS = ("Random", "default_rng", "RandomState")


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    """With a seed under which the test was seen to pass. A generator of its own may need another."""
    source = Source.at(project, tree, flake.test.partition("::")[0])
    used = sources_run(project, tree, flake)
    seed = flake.passing[0].conditions.random_seed or 0
    own = [seeded for n in range(4) for seeded in _own_generators(source, used, flake.test, seed + n, project)]
    for seeded in (*own[:1], *_shared_generator(source, used, flake.test, seed), *own[1:]):
        yield seeded.into(project, tree)


def _is_unseeded(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and called(node) in _GENERATORS and not node.args and not node.keywords


def _before_and_in(source: Source, test: str) -> list[Function]:
    """The test, and then the set-up that it has in its own file."""
    lineage, fixtures = source.lineage(test), source.fixtures()
    functions = [node for node in lineage if isinstance(node, Function)]
    for function in functions:
        functions += [
            fixtures[a.arg] for a in function.args.args if a.arg in fixtures and fixtures[a.arg] not in functions
        ]
    methods = (node for owner in lineage if isinstance(owner, ast.ClassDef) for node in owner.body)
    return [*functions, *(m for m in methods if isinstance(m, Function) and re.match(r"(?i)set_?up", m.name))]


def _own_generators(source: Source, used: list[Source], test: str, seed: int, project: Project) -> Iterator[Source]:
    functions = _before_and_in(source, test)
    made = [node for f in functions for node in ast.walk(f) if isinstance(node, ast.Call) and _is_unseeded(node)]
    if made:
        yield source.replacing(*((call, f"{source.of(call.func)}({seed})") for call in made))
    for holder in (source, *used):
        for node in holder.module.body:
            if isinstance(node, ast.Assign) and _is_unseeded(node.value):
                module = project.codebase.module_name(holder.path) or ""
                edited, home = (source, "") if holder is source or not module else source.naming(module)
                if function := edited.function(test):
                    yield edited.starting(function, f"{home}.{holder.of(node.targets[0])}.seed({seed})".lstrip("."))


def _shared_generator(source: Source, used: list[Source], test: str, seed: int) -> Iterator[Source]:
    texts = "\n".join(each.text for each in (source, *used))
    numpy = re.search(r"\b(?:np|numpy)\.random\b", texts)
    plain = not numpy or re.search(r"(?m)^\s*(?:import random|from random)\b", texts)
    lines: list[str] = []
    if plain:
        source, name = source.naming("random")
        lines.append(f"{name}.seed({seed})")
    if numpy:
        source, name = source.naming("numpy")
        lines.append(f"{name}.random.seed({seed})")
    code = "\n".join(lines)
    for function in _before_and_in(source, test):
        yield source.starting(function, code)
    # Values that are drawn when the file is imported.
    drawn = (node for node in source.module.body if isinstance(node, ast.Assign))
    if first := next((node for node in drawn if any(isinstance(n, ast.Call) for n in ast.walk(node))), None):
        yield source.spliced([(source.top_of(first), source.top_of(first), f"{code}\n")])
