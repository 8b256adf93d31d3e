"""Repairs for a test that fails after another, or passes only after another."""

import ast
import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from ...code import editor
from ...code.source import Source
from ...code.syntax import Function, after_docstring, called, calls_in
from ...executor.measurements.maintenance.checks import checks_in
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project
from .fixtures import function_of, using_fixture
from .leaks import Leak, Undo, leaks_of, undoing

_MOST_LEAKS = 5
_MOST_SINGLE_STEPS = 4


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    if flake.needs:
        sources = _self_sufficient(project, tree, flake.test, flake.needs)
    else:
        sources = _without_pollution(project, tree, flake.polluters)
    return (source.write(project.workspace, tree) for source in sources)


def _without_pollution(project: Project, tree: str, polluters: Sequence[str]) -> Iterator[Source]:
    polluter = polluters[0]
    source = Source.of_test(project.workspace, tree, polluter)
    function = source.function(polluter)
    if function is None:
        return
    takes_fixtures = not source.is_unittest(polluter)
    if takes_fixtures:
        yield _monkeypatched(source, polluter)
    yield from _narrower_fixtures(project, tree, source, function)
    leaks = leaks_of(project, tree, polluters)
    if takes_fixtures and any(leak.kind == "files" for leak in leaks):
        edited = editor.add_parameters(source, function, ["tmp_path", "monkeypatch"])
        yield editor.add_at_start(edited, function_of(edited, polluter), "monkeypatch.chdir(tmp_path)")
    yield from _restorations(source, polluter, leaks)


def _monkeypatched(source: Source, test: str) -> Source:
    """The test's own changes to what outlives it, made through `monkeypatch`."""
    nodes = list(ast.walk(function_of(source, test)))
    local = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    patches: list[tuple[ast.stmt, str]] = []
    for node in nodes:
        if isinstance(node, ast.stmt) and (new := _patch(source, node, local)):
            patches.append((node, new))
    if not patches:
        return source
    edited = editor.replace(source, *patches)
    return editor.add_parameters(edited, function_of(edited, test), ["monkeypatch"])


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


def _narrower_fixtures(project: Project, tree: str, source: Source, function: Function) -> Iterator[Source]:
    """A fixture that tests share and change is made afresh for each."""
    folders = source.path.split("/")[:-1]
    conftests = ["/".join([*folders[:depth], "conftest.py"]) for depth in range(len(folders), -1, -1)]
    for holder in (source, *(Source.read(project.workspace, tree, path) for path in conftests)):
        fixtures = holder.fixtures()
        for parameter in function.args.args:
            if parameter.arg in fixtures:
                yield from _without_scope(holder, fixtures[parameter.arg])


def _without_scope(source: Source, fixture: Function) -> Iterator[Source]:
    for mark in fixture.decorator_list:
        if isinstance(mark, ast.Call) and any(keyword.arg == "scope" for keyword in mark.keywords):
            name = source.of(mark.func)
            others = ", ".join(source.of(keyword) for keyword in mark.keywords if keyword.arg != "scope")
            yield editor.replace(source, (mark, f"{name}({others})" if others else name))


def _restorations(source: Source, test: str, leaks: Sequence[Leak]) -> Iterator[Source]:
    """One leak at a time, then all. For the whole file first, since its other tests often do the same."""
    groups = [[leak] for leak in leaks[:_MOST_LEAKS]]
    distinct = {(leak.label, leak.kind.split()[-1]): leak for leak in leaks}
    if len(distinct) > 1:
        groups.append(list(distinct.values()))
    scopes = (False,) if source.is_unittest(test) else (True, False)
    for group in groups:
        for everywhere in scopes:
            restored = source
            for leak in group:
                restored = _restoring(restored, test, leak, everywhere=everywhere)
            if restored != source:
                yield restored


def _restoring(source: Source, test: str, leak: Leak, *, everywhere: bool) -> Source:
    edited, undo = undoing(source, leak)
    if undo is None or (function := edited.function(test)) is None:
        return source
    if edited.is_unittest(test):
        return editor.add_at_start(edited, function, _as_clean_ups(undo))
    return using_fixture(edited, test, f"restore_{leak.label}", _as_fixture(undo), everywhere=everywhere)


def _as_clean_ups(undo: Undo) -> str:
    saved = undo.save[0].partition(" = ")[2] if undo.save else ""
    lines: list[str] = []
    for call in reversed(undo.restore):  # the last clean-up is run first
        function, _, arguments = call.removesuffix(")").rpartition("(")
        arguments = re.sub(r"\bsaved$", lambda _: saved, arguments)
        lines.append(f"self.addCleanup({function}, {arguments})" if arguments else f"self.addCleanup({function})")
    return "\n".join(lines)


def _as_fixture(undo: Undo) -> str:
    restore = "\n".join(undo.restore)
    restore = re.sub(r'^setattr\((.*), "(\w+)", saved\)$', r"\1.\2 = saved", restore)
    restore = re.sub(r"^(.*)\.clear\(\)\n\1\.extend\(saved\)$", r"\1[:] = saved", restore)
    return "def NAME():\n" + indent("\n".join([*undo.save, "yield", restore]), "    ")


def _self_sufficient(project: Project, tree: str, test: str, needs: Sequence[str]) -> Iterator[Source]:
    """The test sets up for itself what it took from the others, which then clean up if they can."""
    source = Source.of_test(project.workspace, tree, test)
    other_file = Source.of_test(project.workspace, tree, needs[0])
    steps: list[str] = []
    fixtures: list[str] = []
    for needed in needs:
        if needed.startswith(f"{other_file.path}::") and (function := other_file.function(needed)):
            steps += _steps(other_file, function)
            fixtures += [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
    if source.function(test) is None or not steps:
        return
    leaks = leaks_of(project, tree, needs) if other_file.path == source.path else []
    single_steps = steps if len(steps) <= _MOST_SINGLE_STEPS else []
    for code in dict.fromkeys([*single_steps, "\n".join(steps)]):
        words = set(re.findall(r"[A-Za-z_]\w*", code))
        edited = editor.add_parameters(source, function_of(source, test), [name for name in fixtures if name in words])
        for name in sorted(words & other_file.imports.keys() - source.imports.keys()):
            if not other_file.imports[name].startswith("."):
                edited, _ = editor.import_name(edited, other_file.imports[name])
        edited = editor.add_at_start(edited, function_of(edited, test), code)
        for leak in leaks[:2]:
            tidy = _restoring(edited, test, leak, everywhere=True)
            if edited.is_unittest(test):
                for needed in needs:
                    tidy = _restoring(tidy, needed, leak, everywhere=False)
            yield tidy
        yield edited


def _steps(source: Source, function: Function) -> Iterator[str]:
    """What a test does, without what it checks. A call within a check may be what sets things up."""
    for node in after_docstring(function):
        if not any(checks_in(ast.Module([node], []))):
            yield source.unindented(node)
        elif isinstance(node, ast.Assert | ast.Expr):
            calls = [call for call in calls_in(node) if not re.match(r"assert|len$|sorted$", called(call))]
            yield from map(source.of, calls[:1])
