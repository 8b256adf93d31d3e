"""Repairs for a test that fails after another, or passes only after another."""

import ast
import re
from collections.abc import Iterator, Sequence
from textwrap import dedent, indent

from ...code.assertions import Function, called
from ...code.editor import Source
from ...executor.measurements.maintenance.checks import checks_in
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project
from .leaks import Leak, leaks_of, undoing

_MOST_LEAKS = 5


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    if flake.needs:
        yield from _self_sufficient(project, tree, flake.test, flake.needs)
        return
    polluter = flake.polluters[0]
    source = Source.at(project, tree, polluter.partition("::")[0])
    if source.function(polluter) is None:
        return
    if not source.is_unittest(polluter):
        yield _monkeypatched(source, polluter).into(project, tree)
    yield from _narrower_fixtures(project, tree, source, polluter)
    leaks = leaks_of(project, tree, flake.polluters)
    if any(leak.kind == "files" for leak in leaks) and not source.is_unittest(polluter):
        moved = source.taking(polluter, ["tmp_path", "monkeypatch"])
        if function := moved.function(polluter):
            yield moved.starting(function, "monkeypatch.chdir(tmp_path)").into(project, tree)
    for restored in _restorations(source, polluter, leaks):
        yield restored.into(project, tree)


def _monkeypatched(source: Source, test: str) -> Source:
    """The test's own changes to what outlives it, made through `monkeypatch`."""
    function = source.function(test)
    nodes = list(ast.walk(function)) if function else []
    local = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    patches = [(node, new) for node in nodes if isinstance(node, ast.stmt) and (new := _patch(source, node, local))]
    return source.replacing(*patches).taking(test, ["monkeypatch"]) if patches else source


def _patch(source: Source, node: ast.stmt, local: set[str]) -> str | None:
    def is_shared(place: ast.expr) -> bool:
        return re.split(r"\W", ast.unparse(place))[0] not in local

    of = source.of
    match node:
        case ast.Assign(targets=[ast.Subscript(value=owner, slice=key)], value=value) if is_shared(owner):
            if of(owner).endswith("environ"):
                return f"monkeypatch.setenv({of(key)}, {of(value)})"
            return f"monkeypatch.setitem({of(owner)}, {of(key)}, {of(value)})"
        case ast.Assign(targets=[ast.Attribute(value=owner, attr=name)], value=value) if is_shared(owner):
            return f'monkeypatch.setattr({of(owner)}, "{name}", {of(value)})'
        case ast.Delete(targets=[ast.Subscript(value=owner, slice=key)]) if is_shared(owner):
            is_variable = of(owner).endswith("environ")
            return f"monkeypatch.delenv({of(key)})" if is_variable else f"monkeypatch.delitem({of(owner)}, {of(key)})"
        case ast.Expr(value=ast.Call(func=function, args=[folder])) if of(function) == "os.chdir":
            return f"monkeypatch.chdir({of(folder)})"
        case ast.Expr(value=ast.Call(func=function, args=[_, folder])) if of(function) == "sys.path.insert":
            return f"monkeypatch.syspath_prepend({of(folder)})"
        case _:
            return None


def _narrower_fixtures(project: Project, tree: str, source: Source, test: str) -> Iterator[str]:
    """A fixture that tests share and change is made afresh for each."""
    function, folders = source.function(test), source.path.split("/")[:-1]
    conftests = ("/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders), -1, -1))
    for holder in (source, *(Source.at(project, tree, path) for path in conftests)):
        fixtures = holder.fixtures()
        used = (fixtures[each.arg] for each in (function.args.args if function else ()) if each.arg in fixtures)
        for call in (mark for fixture in used for mark in fixture.decorator_list if isinstance(mark, ast.Call)):
            rest = [f"{each.arg}={holder.of(each.value)}" for each in call.keywords if each.arg != "scope"]
            if len(rest) < len(call.keywords):
                yield holder.replacing((call, holder.of(call.func) + f"({', '.join(rest)})" * bool(rest))).into(
                    project, tree
                )


def _restorations(source: Source, test: str, leaks: Sequence[Leak]) -> Iterator[Source]:
    """One leak at a time, then all. For the whole file first, since its other tests often do the same."""
    whole = list({(leak.label, leak.kind.split()[-1]): leak for leak in leaks}.values())
    for some in (*([leak] for leak in leaks[:_MOST_LEAKS]), *[whole] * (len(whole) > 1)):
        for everywhere in (False,) if source.is_unittest(test) else (True, False):
            restored = source
            for leak in some:
                restored = _restoring(restored, test, leak, everywhere=everywhere)
            if restored != source:
                yield restored


def _restoring(source: Source, test: str, leak: Leak, *, everywhere: bool) -> Source:
    edited, undo = undoing(source, leak)
    if undo is None or (function := edited.function(test)) is None:
        return source
    if edited.is_unittest(test):
        saved = undo.save[0].partition(" = ")[2] if undo.save else ""
        calls = (re.fullmatch(r"(.*)\((.*)\)", call) for call in undo.restore[::-1])  # the last is run first
        parts = ([call[1], *filter(None, [re.sub(r"\bsaved$", saved, call[2])])] for call in calls if call)
        return edited.starting(function, "\n".join(f"self.addCleanup({', '.join(each)})" for each in parts))
    restore = "\n".join(undo.restore)
    restore = re.sub(r'^setattr\((.*), "(\w+)", saved\)$', r"\1.\2 = saved", restore)
    restore = re.sub(r"^(.*)\.clear\(\)\n\1\.extend\(saved\)$", r"\1[:] = saved", restore)
    body = indent("\n".join([*undo.save, "yield", restore]), "    ")
    return using_fixture(edited, test, f"restore_{leak.label}", f"def NAME():\n{body}", everywhere=everywhere)


def using_fixture(source: Source, test: str, name: str, code: str, *, everywhere: bool = False) -> Source:
    """`NAME` stands for the fixture's name in its code."""
    code = f"@pytest.fixture{'(autouse=True)' * everywhere}\n{dedent(code).strip()}"
    name, source = source.free_name(name, code), source.importing("import pytest")
    definitions = (node for node in source.module.body if isinstance(node, Function | ast.ClassDef))
    first = next(node for node in definitions if node.name.lower().startswith("test") or node in source.lineage(test))
    source = source.defining(code.replace("NAME", name), first if everywhere else source.lineage(test)[0])
    function = source.function(test)
    return source if everywhere or not function else source.decorating(function, f'pytest.mark.usefixtures("{name}")')


def _self_sufficient(project: Project, tree: str, test: str, needs: Sequence[str]) -> Iterator[str]:
    """The test sets up for itself what it took from the others, which then clean up if they can."""
    source, setter = (Source.at(project, tree, each.partition("::")[0]) for each in (test, needs[0]))
    functions = [
        function for each in needs if each.startswith(f"{setter.path}::") and (function := setter.function(each))
    ]
    steps = [step for function in functions for step in _steps(setter, function)]
    if source.function(test) is None or not steps:
        return
    leaks = leaks_of(project, tree, needs) if setter.path == source.path else []
    for code in dict.fromkeys([*(steps if len(steps) <= 4 else ()), "\n".join(steps)]):
        words = {*re.findall(r"[A-Za-z_]\w*", code)}
        fixtures = [each.arg for f in functions for each in f.args.args if each.arg in words - {"self"}]
        edited = source.taking(test, fixtures)
        for name in sorted(words & setter.imports.keys() - source.imports.keys()):
            edited = edited if setter.imports[name].startswith(".") else edited.naming(setter.imports[name])[0]
        if function := edited.function(test):
            edited = edited.starting(function, code)
            for leak in leaks[:2]:
                tidy = _restoring(edited, test, leak, everywhere=True)
                for each in needs if edited.is_unittest(test) else ():
                    tidy = _restoring(tidy, each, leak, everywhere=False)
                yield tidy.into(project, tree)
            yield edited.into(project, tree)


def _steps(source: Source, function: Function) -> Iterator[str]:
    """What a test does, without what it checks. A call within a check may be what sets things up."""
    for node in function.body[ast.get_docstring(function) is not None :]:
        if not any(checks_in(ast.Module([node], []))):
            yield dedent(source.margin(node) + source.of(node))
        elif isinstance(node, ast.Assert | ast.Expr):
            calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
            yield from [source.of(call) for call in calls if not re.match(r"assert|len$|sorted$", called(call))][:1]
