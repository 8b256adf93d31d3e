"""Repairs for a test that depends on the date, the time or the zone. They need only the standard library."""

import ast
from collections.abc import Iterator
from datetime import UTC, datetime

from ...code import editor
from ...code.source import Source
from ...code.syntax import calls_in
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project
from .fixtures import function_of, using_fixture
from .reach import sources_run

_READS = {
    "datetime.datetime": ("now", "utcnow", "today"),
    "datetime.date": ("today",),
    "time": ("time", "time_ns", "gmtime", "localtime"),
}
_IN_UTC = """
def NAME():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        TIME.tzset()
        yield
    TIME.tzset()
"""


def repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    """The clock stands still for the test, at a moment at which it passes, wherever the code reads it."""
    source = Source.of_test(project.workspace, tree, flake.test)
    if source.function(flake.test) is None:
        return
    reads: dict[str, tuple[str, set[str]]] = {}
    for holder in (*sources_run(project, tree, flake), source):
        module = "{__name__}" if holder is source else project.codebase.module_name(holder.path)
        if module:
            for target, kind, method in _reads(holder, module):
                reads.setdefault(target, (kind, set()))[1].add(method)
    if not reads:
        return
    # Code that waits or measures needs its timers to run, so the dates alone come next.
    dates = {target: read for target, read in reads.items() if read[0] != "time"}
    choices = [reads, dates] if dates and dates != reads else [reads]
    for trial in flake.passing[:3]:
        moment = datetime.fromtimestamp(trial.conditions.clock_at or 0, UTC).replace(microsecond=0)
        for chosen in choices:
            yield _frozen(source, flake.test, chosen, moment).write(project.workspace, tree)


def _reads(source: Source, module: str) -> Iterator[tuple[str, str, str]]:
    """What to replace, which of `_READS` it is, and the name that is read."""
    for call in calls_in(source.module):
        if not isinstance(call.func, ast.Attribute | ast.Name):
            continue
        first, *rest = ast.unparse(call.func).split(".")
        imported = source.imports.get(first, "")
        kind, _, method = ".".join([imported, *rest]).rpartition(".")
        if method in _READS.get(kind, ()) and not (kind == "time" and call.args):
            original = f"time.{method}" if kind == "time" else kind
            target = f"{module}.{first}" if imported == original else original
            yield target, kind, method


def _frozen(source: Source, test: str, reads: dict[str, tuple[str, set[str]]], moment: datetime) -> Source:
    patches: list[str] = []  # the arguments of each
    for target, (kind, methods) in reads.items():
        if kind == "time":
            source, stand_in = _timer(source, next(iter(methods)), moment)
        else:
            every_method: set[str] = set()
            for other_kind, names in reads.values():
                if other_kind == kind:
                    every_method |= names
            source, stand_in = _fixed_class(source, test, kind, every_method, moment)
        prefix = "f" if "{" in target else ""
        patches.append(f'{prefix}"{target}", {stand_in}')
    if source.is_unittest(test):
        source, mock = editor.import_name(source, "unittest.mock")
        return editor.add_decorators(source, function_of(source, test), *(f"{mock}.patch({each})" for each in patches))
    body = "".join(f"\n    monkeypatch.setattr({each})" for each in patches)
    return using_fixture(source, test, "fixed_clock", f"def NAME(monkeypatch):{body}")


def _fixed_class(source: Source, test: str, kind: str, methods: set[str], moment: datetime) -> tuple[Source, str]:
    source, base = editor.import_name(source, kind)
    body = "\n\n".join(_method(kind, method, moment) for method in sorted(methods))
    name = f"Fixed{kind.rpartition('.')[2].title()}"
    return editor.define(source, name, f"class NAME({base}):\n{body}", above=source.lineage(test)[0])


def _method(kind: str, name: str, moment: datetime) -> str:
    fields = [moment.year, moment.month, moment.day]
    if kind == "datetime.datetime":
        fields += [moment.hour, moment.minute]
        if moment.second:
            fields.append(moment.second)
    parameters, arguments = "cls", ", ".join(map(str, fields))
    if name == "now":
        parameters += ", tz=None"
        arguments += ", tzinfo=tz"
    return f"    @classmethod\n    def {name}({parameters}):\n        return cls({arguments})"


def _timer(source: Source, name: str, moment: datetime) -> tuple[Source, str]:
    seconds = int(moment.timestamp())
    if name in ("time", "time_ns"):
        return source, f"lambda: {seconds:_}" + (".0" if name == "time" else " * 10**9")
    source, time = editor.import_name(source, "time")
    return source, f"lambda seconds={seconds:_}, real={time}.{name}: real(seconds)"


def zone_repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    """A test that was written for UTC says so."""
    source = Source.of_test(project.workspace, tree, flake.test)
    if source.function(flake.test) is None:
        return
    source, time = editor.import_name(source, "time")
    if source.is_unittest(flake.test):
        source, mock = editor.import_name(source, "unittest.mock")
        reset = f"{time}.tzset()\nself.addCleanup({time}.tzset)"
        source = editor.add_at_start(source, function_of(source, flake.test), reset)
        patch = f'{mock}.patch.dict("os.environ", TZ="UTC")'
        source = editor.add_decorators(source, function_of(source, flake.test), patch)
    else:
        source = using_fixture(source, flake.test, "in_utc", _IN_UTC.replace("TIME", time))
    yield source.write(project.workspace, tree)
