"""Imports run one way, and the policy stays pure."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "orchestrator": {"agents", "skills", "sandbox", "policies"},
    "agents": {"skills", "sandbox", "policies"},
    "skills": {"policies"},
    "sandbox": {"policies"},
    "policies": set(),
}


def imports(folder):
    for file in (ROOT / folder).rglob("*.py"):
        package = file.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                above = package[: len(package) - node.level + 1] if node.level else ()
                yield [*above, *(node.module or node.names[0].name).split(".")][0]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    used = set(imports(folder))
    assert used & {*MAY_IMPORT, "redfirst"} <= MAY_IMPORT[folder] | {folder}


def own_imports(file):
    """The files of ours that a file imports, also inside functions and for type checking."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                named = module / alias.name
                candidates = [named.with_suffix(".py"), named / "__init__.py"]
                candidates += [module / "__init__.py", module.with_suffix(".py")]
                yield next(candidate for candidate in candidates if candidate.is_file())


def test_no_modules_import_each_other_in_a_cycle():
    files = [file for folder in MAY_IMPORT for file in (ROOT / folder).rglob("*.py")]
    graph = {file: set(own_imports(file)) - {file} for file in files}
    assert ROOT / "agents/job.py" in graph[ROOT / "agents/registry.py"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which names the files


def test_no_parts_of_the_orchestrator_import_each_other_in_a_cycle():
    top = ROOT / "orchestrator"
    graph = defaultdict(set)
    for file in top.rglob("*.py"):
        part = file.relative_to(top).parts[0]
        inside = [imported for imported in own_imports(file) if top in imported.parents]
        graph[part] |= {imported.relative_to(top).parts[0] for imported in inside} - {part}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("runs") < order.index("graph") < order.index("cli")


def test_the_policy_has_no_model_no_graph_and_no_process():
    used = set(imports("policies"))
    assert "pydantic" in used
    assert not {name for name in used if name.startswith(("lang", "openai", "anthropic", "ollama"))}
    assert not used & {"subprocess", "multiprocessing", "git", "socket", "docker"}


def test_no_code_tests_for_a_skills_name():
    names = {folder.parent.name for folder in ROOT.glob("skills/*/skill.yaml")}
    files = [file for folder in MAY_IMPORT for file in (ROOT / folder).rglob("*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    assert names
    assert not names & {node.value for node in nodes if isinstance(node, ast.Constant)}
