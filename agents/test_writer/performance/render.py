"""Writes the test. Its instruments are copied from the module that made the measurements."""

import ast
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from pprint import pformat
from textwrap import fill, indent

from ....sandbox.guest.performance import meters
from ..reproduce.layout import docstring, import_lines
from ..reproduce.syntax import IMPORTS, all_reads, all_writes, reads, writes
from .claims import FLOOR, YARDSTICK, Claim
from .profiler import EXAMPLE, Expected, Meter, View
from .workloads import Workload

UNITS: dict[Meter, str] = {
    "queries": "SQL queries",
    "lines": "lines run",
    "comparisons": "comparisons",
    "calls": "function calls",
    "time": "CPU time",
}
_INSTRUMENTS = {
    "queries": "queries_sent",
    "lines": "lines_run",
    "comparisons": "comparisons_made",
    "calls": "calls_made",
}


def render(
    workload: Workload,
    claim: Claim,
    view: View,
    expected: tuple[Expected, Expected],
    *,
    name: str,
    title: str,
    about: str,
    packages: Sequence[str],
) -> str:
    """`about` says what the test shows, in a sentence or two."""
    seen = "plain({})" if view == "plain" else f"{view}(plain({{}}))"
    helpers = [f"def outcome(n):\n    with workload(n) as run:\n        return {seen.format('run()')}"]
    if claim.meter != "time":
        helpers.append(
            f"def cost(n):\n    with workload(n) as run:\n        count, result = {_INSTRUMENTS[claim.meter]}(run)\n"
            f"        return count, {seen.format('result')}"
        )
    words = fill(about.replace("\\", "/").replace('"', "'"), 100)
    body = [f'"""{words}\n"""' if "\n" in words else f'"""{words}"""']
    body += [_check(f"outcome({EXAMPLE})", expected[0]), *_measurement(claim, expected[1])]
    test = f"def test_{name}():\n" + indent("\n".join(body), "    ")

    own = ast.parse("\n".join([*helpers, test])).body
    wanted = all_reads(own)
    if "counted" in all_reads(ast.parse(workload.source).body):
        wanted.add("counted")
    tools = _tools(wanted)
    imports, function = workload.parts(all_writes([*own, *(node for node, _ in tools)]))
    imports += [text for node, text in tools if isinstance(node, IMPORTS)]
    copied = [text for node, text in tools if not isinstance(node, IMPORTS) and "PACKAGES" not in writes(node)]
    head = [docstring(title)] if title else []
    head.append(import_lines(imports))
    if any("PACKAGES" in writes(node) for node, _ in tools):
        head.append(f"PACKAGES = {json.dumps(list(packages))}")
    return "\n\n\n".join(["\n\n".join(head), function, test, *helpers, *copied]) + "\n"


def _check(value: str, expected: Expected) -> str:
    if not expected.text:
        return f'assert digest({value}) == {json.dumps(expected.digest)}, "The result has changed."'
    data = json.loads(expected.text)
    operator = "is" if data is None or isinstance(data, bool) else "=="
    start = f"assert {value} {operator} "
    text = pformat(data, width=100 - len(start), compact=True, sort_dicts=False)
    if '"' not in text and "\\" not in text:
        text = text.replace("'", '"')
    return start + text.replace("\n", "\n" + " " * len(start))


def _measurement(claim: Claim, expected: Expected) -> list[str]:
    small, large = claim.small, claim.large
    limit = f"{claim.limit:.12g}"
    unit = UNITS[claim.meter]
    if claim.meter == "time":
        other = f"(workload, {small})" if claim.form == "growth" else f"(yardstick, {YARDSTICK})"
        lines = [f"ratio = time_ratio((workload, {large}), {other})", _check(f"outcome({large})", expected)]
    else:
        lines = [f"large, result = cost({large})", _check("result", expected)]
        if claim.form != "budget":
            lines.insert(0, f"small, _ = cost({small})")
    if claim.form == "extra":
        lines.append("extra = large - small")
        value, what = "extra", f"More {unit} for n={large} than for n={small}"
    elif claim.form == "growth":
        if claim.meter != "time":
            lines.append(f"ratio = large / max(small, {FLOOR * small})  # a warm cache can make the small input free")
        value, what = "ratio", f"Growth in {unit} from n={small} to n={large}"
    elif claim.meter == "time":
        value, what = "ratio", f"{unit} for n={large}, in yardsticks"
    else:
        value, what = "large", f"{unit[0].upper()}{unit[1:]} for n={large}"
    shown = "{ratio:.2f}" if value == "ratio" else f"{{{value}}}"
    return [*lines, f'assert {value} <= {limit}, f"{what}: {shown}, over the limit of {limit}"']


@cache
def _available() -> list[tuple[ast.stmt, str]]:
    source = Path(meters.__file__).read_text(encoding="utf-8")
    lines = source.split("\n")
    found: list[tuple[ast.stmt, str]] = []
    for node in ast.parse(source).body:
        decorators: list[ast.expr] = getattr(node, "decorator_list", [])
        first = min(part.lineno for part in (node, *decorators))
        found.append((node, "\n".join(lines[first - 1 : node.end_lineno])))
    return found


def _tools(wanted: set[str]) -> list[tuple[ast.stmt, str]]:
    """The statements of `meters` that define these names, and all that those need."""
    chosen = [(node, text) for node, text in _available() if writes(node) & wanted]
    needed = wanted.union(*(reads(node) for node, _ in chosen))
    return chosen if needed == wanted else _tools(needed)
