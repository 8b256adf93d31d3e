"""What tox, nox and Hatch would install and set for a test run. Their files are read, never run."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from .project import Project, items, table

_RUNS_TESTS = re.compile(r"\.run\(.*'(pytest|py\.test|unittest|test|[\w./]*tests\.py)'")
_TOX_REFERENCE = re.compile(r"\{\[([^]]+)\](\w+)\}")  # {[section]key}
_TOX_ROOT = re.compile(r"\{tox_?(inidir|root)\}(/|\{/\})")
_TOX_CONDITION = re.compile(r"([\w!{},.-]+) ?:\s+(.*)")
_OPTION_ALONE = re.compile(r"(?m)^(-[a-z]|--requirement|--constraint|--group)\n")


def tox_environments(project: Project) -> list[dict[str, object]]:
    return [
        table(tox_sections(project), "testenv"),
        table(project.pyproject, "tool", "tox", "env_run_base"),
        table(project.toml("tox.toml"), "env_run_base"),
    ]


def tox_sections(project: Project) -> dict[str, dict[str, str]]:
    legacy = table(project.pyproject, "tool", "tox").get("legacy_tox_ini")
    return project.ini("tox.ini") or (project.sections(legacy) if isinstance(legacy, str) else project.setup_cfg)


def tox_lines(value: object, project: Project) -> Iterator[str]:
    """Lines for every Python 3. Those for one factor (`django22: ...`) belong to a matrix that is not run."""
    sections = tox_sections(project)
    text = "\n".join(map(str, items(value))).replace("\\\n", " ")
    text = _TOX_REFERENCE.sub(lambda found: table(sections, found[1]).get(found[2], ""), text)
    for line in items(_TOX_ROOT.sub("", text)):
        condition = _TOX_CONDITION.match(line)
        if not condition:
            yield line
        elif re.fullmatch(r"py3?|!\w+|tests?", condition[1]):
            yield condition[2]


def hatch_environments(project: Project) -> dict[str, object]:
    return {**table(project.pyproject, "tool", "hatch", "envs"), **table(project.toml("hatch.toml"), "envs")}


def settings(project: Project) -> Iterator[tuple[str, object]]:
    """Environment variables, as they are written."""
    for env in tox_environments(project):
        value = env.get("setenv") or env.get("set_env")
        yield from table(value).items()
        pairs = (line.partition("=") for line in tox_lines(value, project))
        yield from ((name.strip(), text.strip()) for name, sign, text in pairs if sign)
    for name in ("default", "test", "hatch-test"):
        yield from table(hatch_environments(project), name, "env-vars").items()


def nox_sessions(project: Project) -> list[ast.FunctionDef]:
    """Those that run the tests."""
    functions = [node for node in project.syntax("noxfile.py").body if isinstance(node, ast.FunctionDef)]
    sessions = [node for node in functions if _RUNS_TESTS.search(ast.unparse(node))]
    # The others are variants: oldest dependencies, coverage, examples.
    return [node for node in sessions if re.fullmatch(r"(py|unit_?)?tests?|unit", node.name)] or sessions[:1]


def nox_lines(project: Project) -> Iterator[str]:
    """What the sessions that run tests install, as lines of a requirements file."""
    module = project.syntax("noxfile.py")
    names = {ast.unparse(node.targets[0]): node.value for node in ast.walk(module) if isinstance(node, ast.Assign)}
    for session in nox_sessions(project):
        for call in ast.walk(session):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(".install"):
                words: list[str] = []
                for argument in call.args:
                    words += _words(argument, names)
                yield from _OPTION_ALONE.sub(r"\1 ", "\n".join(words)).splitlines()


def _words(argument: ast.expr, names: dict[str, ast.expr]) -> list[str]:
    node = argument.value if isinstance(argument, ast.Starred) else argument
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(names.get(ast.unparse(node), node))
        return [word for word in items(value) if isinstance(word, str)]
    return ["?"]  # not a requirement, but it keeps its place after an option
