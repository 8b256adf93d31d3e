"""Writes a finding as a test file."""

import ast
import re
import sys
from textwrap import indent
from typing import Literal

from ..classes import spelled
from .findings import NEARLY, Check, Finding
from .layout import docstring, formatted, import_lines, without_prints
from .probe import Trial
from .slices import needed
from .syntax import DEFINITIONS, IMPORTS, all_reads, all_writes, as_print, globals_in, reads, writes
from .tokens import NOT_LITERAL, expression, literal

_VIEWS = {
    "value": "{}",
    "text": "{}",
    "digits": "{}",
    "str": "str({})",
    "repr": "repr({})",
    "len": "len({})",
    "type": "type({}).__name__",
}
_OPPOSITES: dict[type, ast.cmpop] = {ast.Is: ast.IsNot(), ast.In: ast.NotIn(), ast.IsNot: ast.Is(), ast.NotIn: ast.In()}
_SLIPS = ("AttributeError", "NameError", "IndexError")  # never a way to refuse an input
_TIME_LIMIT = """class StillRunning(BaseException):
    \"""Not an Exception, so that the code under test cannot catch it and go on.\"""


@contextlib.contextmanager
def time_limit(seconds):
    def expire(signum, frame):
        raise StillRunning(f"no answer after {seconds} s")

    previous = signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)"""
_OWN_IMPORTS = ("contextlib", "io", "os", "signal", "tempfile", "unittest", "warnings", "pytest")


def render(
    trial: Trial,
    finding: Finding,
    name: str,
    style: Literal["pytest", "unittest"],
    *,
    generous: bool,
    base_class: str = "",
) -> tuple[str, str]:
    """The file's text, and the test's id within it."""
    if finding.ready_made:
        kept = [trial.report.steps[index].node for index in needed(trial, finding.steps)]
        return _with_imports("\n\n\n".join(formatted(without_prints(node, crashing=False)) for node in kept), trial), ""
    return _Writer(trial, finding, classic=style == "unittest", generous=generous).file(name, base_class)


class _Writer:
    def __init__(self, trial: Trial, finding: Finding, *, classic: bool, generous: bool) -> None:
        self._trial = trial
        self._finding = finding
        self._classic = classic
        self._steps = trial.report.steps
        self._checks = {check.step: check for check in finding.checks}
        names = all_reads(filter(None, (expression(check.value) for check in finding.checks))) | set(finding.raises)
        self._kept = needed(trial, finding.steps, names, generous=generous)
        self._weak = finding.oracle == "differs-from-reported"
        several = len(finding.checks) > 1 or bool(finding.checks and finding.tolerates)
        self._collects = self._weak and several and not self._captures()

    def file(self, name: str, base_class: str) -> tuple[str, str]:
        hoisted = self._hoisted()
        outside = [formatted(self._quiet(index)) for index in hoisted]
        fixtures, setup = self._folder()
        body = self._body([index for index in self._kept if index not in hoisted])
        late = [line for missing, line in self._trial.missing.items() if missing in _free("\n".join(outside + body))]
        body = "\n".join([docstring(self._trial.report.title), *self._remark(), *late, *setup, *body])
        test_id = f"test_{name}"
        test = f"def {test_id}({fixtures}):\n" + indent(body, "    ", lambda _: True)
        base_import, base = spelled(base_class)
        if self._classic:
            case = "Test" + "".join(word.capitalize() for word in name.split("_")[:4])
            test = f"class {case}({base}):\n" + indent(test, "    ")
            test_id = f"{case}::{test_id}"
        if self._finding.bounded:
            outside.insert(0, _TIME_LIMIT)
        code = "\n\n\n".join([*outside, test])
        return _with_imports(re.sub(r"(?m)^ +$", "", code), self._trial, {base: base_import}), test_id

    def _remark(self) -> list[str]:
        """A reader is told when the test checks less than it might seem to."""
        if self._weak:
            return ["# This asks only for a change from what was reported. Pin the right result once it is agreed."]
        if self._finding.oracle == "no-crash" and not self._finding.quiet:
            remark = f"# Must not raise {self._finding.fails_with}."
            if self._finding.refusable:
                remark += " It may refuse the input."
            return [remark]
        return []

    def _hoisted(self) -> list[int]:
        """Classes and functions go to the top of the module, unless they need the test's variables."""
        nodes = [self._steps[index].node for index in self._kept]
        local = all_writes(node for node in nodes if not isinstance(node, DEFINITIONS))
        local |= {"__file__", *self._trial.missing} - all_writes(nodes)
        hoisted: list[int] = []
        for index, node in zip(self._kept, nodes, strict=True):
            outcome = self._trial.outcomes.get(index)
            is_helper = isinstance(node, DEFINITIONS) and not node.name.lower().startswith("test")
            free = is_helper and not reads(node) & local and not globals_in(node)
            if free and index not in self._finding.steps and outcome and not outcome.error:
                hoisted.append(index)
            else:
                local |= writes(node)
        return hoisted

    def _folder(self) -> tuple[str, list[str]]:
        writes_files = any(self._trial.outcomes[i].wrote for i in self._kept if i in self._trial.outcomes)
        if not writes_files and not any("__file__" in reads(self._steps[i].node) for i in self._kept):
            return "self" if self._classic else "", []
        if not self._classic:
            return "tmp_path, monkeypatch", ["monkeypatch.chdir(tmp_path)"]
        setup = ["folder = tempfile.TemporaryDirectory()", "self.addCleanup(folder.cleanup)"]
        return "self", [*setup, "self.addCleanup(os.chdir, os.getcwd())", "os.chdir(folder.name)"]

    def _quiet(self, index: int) -> ast.stmt:
        node = self._steps[index].node
        return node if self._captures() else without_prints(node, crashing=index in self._finding.steps)

    def _captures(self) -> bool:
        return any(self._is_printed(check) for check in self._finding.checks)

    def _is_printed(self, check: Check) -> bool:
        value = self._trial.outcomes[check.step].value if check.step in self._trial.outcomes else None
        return check.view == "printed" or (check.view == "words" and not (value and value.type == "str"))

    def _body(self, kept: list[int]) -> list[str]:
        finding = self._finding
        guards = self._guards()
        first = 0 if self._weak and finding.tolerates else kept.index(min(finding.steps))
        before = [line for index in kept[:first] for line in self._statement(index)]
        inside = [line for index in kept[first:] for line in self._statement(index)]
        after: list[str] = []
        if self._collects:
            reported = f"[{', '.join(check.value for check in finding.checks)}]"
            direct = [re.fullmatch(r"results\.append\((.*)\)", line, re.DOTALL) for line in inside]
            if all(direct) and not guards:
                inside = [f"results = [{', '.join(found[1] for found in direct if found)}]"]
            else:
                before.append("results = []")
            after += [f"reported = {reported}", self._assertion("results", "!=", "reported")]
        if self._weak and self._captures():
            guards.insert(0, "contextlib.redirect_stdout(io.StringIO()) as output")
            after.append(self._assertion("output.getvalue().strip()", "!=", finding.checks[0].value))
        if finding.unlike:
            raised = "caught.exception" if self._classic else "caught.value"
            after.append(self._assertion(f"str({raised})", "!=", repr(finding.unlike)))
        if finding.quiet:
            inside.insert(0, f"warnings.simplefilter('error', {finding.quiet})")
        if guards:
            inside = [f"with {', '.join(guards)}:\n" + indent("\n".join(inside), "    ")]
        if finding.refusable:
            slips = tuple(dict.fromkeys([finding.fails_with, *_SLIPS]))
            handlers = f"except Exception as error:\n    if type(error).__name__ in {slips}:\n        raise"
            inside = ["try:\n" + indent("\n".join(inside), "    ") + f"\n{handlers}"]
        return _laid_out(ast.parse("\n".join(before + inside + after)))

    def _guards(self) -> list[str]:
        finding = self._finding
        guards: list[str] = []
        if finding.bounded:
            guards.append("time_limit(2)")
        if finding.raises:
            classes = finding.raises[0] if len(finding.raises) == 1 else f"({', '.join(finding.raises)})"
            raises = "self.assertRaises" if self._classic else "pytest.raises"
            binding = " as caught" if finding.unlike else ""
            guards.append(f"{raises}({classes}){binding}")
        if finding.tolerates:
            guards.append(f"contextlib.suppress({', '.join(finding.tolerates)})")
        if finding.quiet:
            guards.append("warnings.catch_warnings()")
        return guards

    def _statement(self, index: int) -> list[str]:
        step, check = self._steps[index], self._checks.get(index)
        if check is None or (self._weak and self._captures()):
            node = self._quiet(index)
            if isinstance(node, ast.Pass) or (isinstance(node, IMPORTS) and index not in self._finding.steps):
                return []
            return [ast.unparse(node)]
        lines: list[str] = []
        if self._is_printed(check):
            lines = ["with contextlib.redirect_stdout(io.StringIO()) as output:\n" + indent(step.source, "    ")]
            actual = "output.getvalue().strip()" if check.view == "printed" else "output.getvalue().split()"
        else:
            actual = ast.unparse(step.subject or step.node)
            if isinstance(step.node, ast.Assign) and not as_print(step.node):
                lines, actual = [step.source], ast.unparse(step.node.targets[0])
            actual = f"({actual}).split()" if check.view == "words" else _VIEWS[check.view].format(f"({actual})")
        if self._collects:
            return [*lines, f"results.append({actual})"]
        if check.view == "digits":
            either = f"({check.value}, {check.value!r})"
            return [*lines, f"self.assertIn({actual}, {either})" if self._classic else f"assert {actual} in {either}"]
        return [*lines, self._assertion(actual, "!=" if self._weak else "==", check.value, check.tolerance)]

    def _assertion(self, actual: str, operator: str, value: str, tolerance: float = 0.0) -> str:
        written = literal(value)
        value = f"({value.strip()}\n)" if written is NOT_LITERAL or not isinstance(written, str) else repr(written)
        if operator == "!=" and written in ("True", "False") and actual.startswith("repr("):
            actual = actual.removeprefix("repr")
            return f"self.assertIsNot({actual}, {written})" if self._classic else f"assert {actual} is not {written}"
        singleton = operator == "==" and (written is None or isinstance(written, bool))
        if singleton and (plain := _as_comparison(actual, written)) and not self._classic:
            return f"assert {plain}"
        if not self._classic:
            within = "" if tolerance == NEARLY else f", abs={tolerance:g}"
            value = f"pytest.approx({value}{within})" if tolerance else value
            return f"assert {actual} {'is' if singleton else operator} {value}"
        if tolerance:
            return f"self.assertAlmostEqual({actual}, {value}, delta={tolerance:g})"
        if singleton:
            return f"self.assertIs({actual}, {value})"
        method = "assertEqual" if operator == "==" else "assertNotEqual"
        return f"self.{method}({actual}, {value})"


def _laid_out(code: ast.Module) -> list[str]:
    """The text of each statement of a test's body."""
    statements = list(code.body)
    # What the report's helpers assign with `global` must be the same variable that the test reads.
    if shared := globals_in(code):
        statements.insert(0, ast.Global(sorted(shared)))
    texts: list[str] = []
    for node in statements:
        text = formatted(node).replace("os.path.dirname(__file__)", "os.getcwd()")
        text = text.replace("__file__", "os.path.abspath('example.py')")
        texts.append(f"\n{text}\n" if isinstance(node, DEFINITIONS) else text)
    return texts


def _as_comparison(actual: str, wanted: object) -> str:
    """`a is not b`, rather than `(a is b) is False`."""
    node = expression(actual)
    if not isinstance(node, ast.Compare) or len(node.ops) > 1 or not isinstance(wanted, bool):
        return ""
    if not wanted and type(node.ops[0]) in _OPPOSITES:
        return ast.unparse(ast.Compare(node.left, [_OPPOSITES[type(node.ops[0])]], node.comparators))
    return actual if wanted else f"not {actual}"


def _with_imports(code: str, trial: Trial, more: dict[str, str] | None = None) -> str:
    imports = {own: f"import {own}" for own in _OWN_IMPORTS} | trial.imports | (more or {})
    free = _free(code) - all_writes(ast.parse(code).body)
    lines = import_lines([imports[name] for name in sorted(free) if name in imports], sys.stdlib_module_names)
    return f"{lines}\n\n\n{code}\n".lstrip("\n")


def _free(code: str) -> set[str]:
    return {part.id for part in ast.walk(ast.parse(code)) if isinstance(part, ast.Name)}
