"""Repairs for a test that depends on the date, the time or the zone. They need only the standard library."""

import ast
from collections.abc import Iterator
from datetime import UTC, datetime

from ...code.editor import Source
from ...executor.measurements.maintenance.study import Diagnosis
from ...executor.project import Project
from .order import using_fixture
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
    source = Source.at(project, tree, flake.test.partition("::")[0])
    if source.function(flake.test) is None:
        return
    used = sources_run(project, tree, flake)
    reads: dict[str, tuple[str, set[str]]] = {}
    for holder in (*used, source):
        module = "{__name__}" if holder is source else project.codebase.module_name(holder.path)
        for target, kind, method in _reads(holder, module) if module else ():
            reads.setdefault(target, (kind, set()))[1].add(method)
    for trial in flake.passing[:3] if reads else ():
        moment = datetime.fromtimestamp(trial.conditions.clock_at or 0, UTC).replace(microsecond=0)
        # Code that waits or measures needs its timers to run, so the dates alone come next.
        for some in (reads, {target: read for target, read in reads.items() if read[0] != "time"}):
            if some and (some is reads or some != reads):
                yield _frozen(source, flake.test, some, moment).into(project, tree)


def _reads(source: Source, module: str) -> Iterator[tuple[str, str, str]]:
    """What to replace, which of `_READS` it is, and the name that is read."""
    imports = source.imports
    for node in ast.walk(source.module):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute | ast.Name):
            first, *rest = ast.unparse(node.func).split(".")
            kind, _, method = ".".join([imports.get(first, ""), *rest]).rpartition(".")
            if method in _READS.get(kind, ()) and not (kind == "time" and node.args):
                whole = f"time.{method}" if kind == "time" else kind
                yield (f"{module}.{first}" if imports[first] == whole else whole), kind, method


def _frozen(source: Source, test: str, reads: dict[str, tuple[str, set[str]]], moment: datetime) -> Source:
    stand_ins: dict[str, str] = {}
    for target, (kind, methods) in reads.items():
        if kind == "time":
            source, stand_ins[target] = _timer(source, next(iter(methods)), moment)
            continue
        source, base = source.naming(kind)
        wanted = sorted({method for each, found in reads.values() if each == kind for method in found})
        code = f"class NAME({base}):\n" + "\n\n".join(_method(kind, method, moment) for method in wanted)
        stand_ins[target] = source.free_name(f"Fixed{kind.rpartition('.')[2].title()}", code)
        source = source.defining(code.replace("NAME", stand_ins[target]), source.lineage(test)[0])
    pairs = [f'{"f" * ("{" in target)}"{target}", {stand_in}' for target, stand_in in stand_ins.items()]
    if source.is_unittest(test):
        source, mock = source.naming("unittest.mock")
        function = source.function(test)
        return source.decorating(function, *(f"{mock}.patch({pair})" for pair in pairs)) if function else source
    lines = "".join(f"\n    monkeypatch.setattr({pair})" for pair in pairs)
    return using_fixture(source, test, "fixed_clock", f"def NAME(monkeypatch):{lines}")


def _method(kind: str, name: str, moment: datetime) -> str:
    fields = moment.timetuple()[: 3 if kind.endswith(".date") else 6 if moment.second else 5]
    takes, gives = (", tz=None", ", tzinfo=tz") if name == "now" else ("", "")
    return f"    @classmethod\n    def {name}(cls{takes}):\n        return cls({', '.join(map(str, fields))}{gives})"


def _timer(source: Source, name: str, moment: datetime) -> tuple[Source, str]:
    seconds = int(moment.timestamp())
    if name in ("time", "time_ns"):
        return source, f"lambda: {seconds:_}" + (".0" if name == "time" else " * 10**9")
    source, time = source.naming("time")
    return source, f"lambda seconds={seconds:_}, real={time}.{name}: real(seconds)"


def zone_repairs(project: Project, tree: str, flake: Diagnosis) -> Iterator[str]:
    """A test that was written for UTC says so."""
    source = Source.at(project, tree, flake.test.partition("::")[0])
    if source.function(flake.test) is None:
        return
    source, time = source.naming("time")
    if not source.is_unittest(flake.test):
        yield using_fixture(source, flake.test, "in_utc", _IN_UTC.replace("TIME", time)).into(project, tree)
        return
    source, mock = source.naming("unittest.mock")
    if function := source.function(flake.test):
        source = source.starting(function, f"{time}.tzset()\nself.addCleanup({time}.tzset)")
    if function := source.function(flake.test):
        yield source.decorating(function, f'{mock}.patch.dict("os.environ", TZ="UTC")').into(project, tree)
