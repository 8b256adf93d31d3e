"""The shell lines in a project's tox, nox, Hatch, Makefile and CI files. They are read, and never run."""

import ast
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

import yaml

from . import runners
from .project import Project, items, table

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_SHELL_CALL = re.compile(r"(?:\w+ run +)?(?:(?:ba)?sh +)?([\w./-]+)")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba)?sh\b")
_ALL_ARGUMENTS = re.compile(r"""["']?\$(@|\{@\}|\*)["']?""")
_MAKE_RULE = re.compile(r"(?m)^([\w-]+)[ \t]*:(?!=)(.*)\n((?:\t.*\n|\n)*)")
_MAKE_VARIABLE = re.compile(r"(?m)^(export +)?(\w+) *[:?]?= *(.*)$")


@dataclass(frozen=True)
class Script:
    """Lines that run one after the other."""

    lines: list[str]
    folder: str | None = None  # from the repo's root
    variables: Mapping[str, object] = field(default_factory=dict[str, object])


def scripts(project: Project) -> dict[str, list[Script]]:
    """By the tool that runs them, the most specific first."""
    found = {
        "tox": _tox(project),
        "nox": _nox(project),
        "Hatch": _hatch(project),
        "the Makefile": _makefile(project),
        "the CI workflow": chain(_github(project.repo), _gitlab(project.repo)),
    }
    expanded: dict[str, list[Script]] = {}
    for tool, own in found.items():
        expanded[tool] = [_expanded(script, project) for script in own]
    return expanded


def _expanded(script: Script, project: Project) -> Script:
    """With the lines of the repo's shell scripts in the place of each call to one."""
    start = project.repo.at(script.folder) if script.folder else project
    waiting = list(script.lines)
    lines: list[str] = []
    seen: set[str] = set()
    while waiting:
        line = waiting.pop(0)
        called = _SHELL_CALL.match(line)
        text = start.text(called[1]) if called and called[1] not in seen else ""
        if called and _SHELL_SCRIPT.match(text):
            seen.add(called[1])
            waiting[:0] = items(_ALL_ARGUMENTS.sub("", text.replace("\\\n", " ")))
        else:
            lines.append(line)
    return replace(script, lines=lines)


def _tox(project: Project) -> Iterator[Script]:
    for env in runners.tox_environments(project):
        commands = env.get("commands")
        if not isinstance(commands, str):  # TOML gives each command as its words
            commands = [_as_line(words) for words in items(commands)]
        lines = [_without_substitutions(line) for line in runners.tox_lines(commands, project)]
        start = next(runners.tox_lines(env.get("changedir") or env.get("change_dir"), project), None)
        paths = [value for name, value in runners.settings(project) if name == "PYTHONPATH" and not start]
        variables = {"PYTHONPATH": re.sub(r"\{tox_?(inidir|root)\}", ".", str(paths[0]))} if paths else {}
        if start is None or "{" not in start:
            yield Script(lines, project.in_repo(start) if start else None, variables)


def _as_line(words: object) -> str:
    return shlex.join(word for word in items(words) if isinstance(word, str))


def _without_substitutions(line: str) -> str:
    line = re.sub(r"\{env_?python\}", "python", line.removeprefix("- "))
    line = re.sub(r"\{env_?bin_?dir\}/", "", line)
    return re.sub(r"\{posargs:?([^{}]*)\}|\[\]", lambda found: found[1] or "", line)


def _nox(project: Project) -> Iterator[Script]:
    for session in runners.nox_sessions(project):
        for call in ast.walk(session):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(".run"):
                words = [_nox_word(word) for word in call.args if not ast.unparse(word).endswith("posargs")]
                variables: object = {}
                with suppress(ValueError, StopIteration):
                    variables = ast.literal_eval(next(each.value for each in call.keywords if each.arg == "env"))
                yield Script([" ".join(words)], None, table(variables))


def _nox_word(word: ast.expr) -> str:
    return shlex.quote(str(word.value)) if isinstance(word, ast.Constant) else "{computed}"


def _hatch(project: Project) -> Iterator[Script]:
    for name in ("test", "default"):
        found = table(runners.hatch_environments(project), name, "scripts")
        lines = items(found.get("test") or found.get("run"))
        yield Script([re.sub(r"\{args:?([^{}]*)\}", r"\1", str(line)) for line in lines])


def _makefile(project: Project) -> Iterator[Script]:
    text = project.text("Makefile").replace("\\\n", " ") + "\n"
    assigned = _MAKE_VARIABLE.findall(text)
    values = {name: value for _, name, value in assigned}
    exported = {name: value for export, name, value in assigned if export}
    rules = {target: (needs.split(), recipe) for target, needs, recipe in _MAKE_RULE.findall(text)}
    targets = [target for target in ("test", "tests") if target in rules]
    for target in targets:
        needs, recipe = rules[target]
        targets += [other for other in needs if other in rules and other not in targets]
        for _ in range(3):  # a value may name other variables
            recipe = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], ""), recipe)
        yield from (Script([line.lstrip("@-")], None, exported) for line in items(recipe))


def _github(repo: Project) -> Iterator[Script]:
    for path in sorted(filter(_WORKFLOW.fullmatch, repo.blobs)):
        workflow = _yaml(repo, path)
        for job in map(table, table(workflow, "jobs").values()):
            defaults = {**table(workflow, "defaults", "run"), **table(job, "defaults", "run")}
            for step in map(table, items(job.get("steps"))):
                folder = {**defaults, **step}.get("working-directory")
                variables = {**table(workflow, "env"), **table(job, "env"), **table(step, "env")}
                lines = items(str(step.get("run", "")).replace("\\\n", " "))
                yield Script(lines, str(folder) if folder else None, variables)


def _gitlab(repo: Project) -> Iterator[Script]:
    pipeline = _yaml(repo, ".gitlab-ci.yml")
    for job in map(table, pipeline.values()):
        lines = [line for entry in items(job.get("script")) for line in items(entry)]
        yield Script(list(map(str, lines)), None, {**table(pipeline, "variables"), **table(job, "variables")})


def _yaml(repo: Project, path: str) -> dict[str, object]:
    try:
        return table(yaml.safe_load(repo.text(path)))
    except (yaml.YAMLError, RecursionError, ValueError):
        return {}
