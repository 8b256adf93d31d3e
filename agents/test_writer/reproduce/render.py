"""Writes a finding as a test file."""

import ast
import copy
import inspect
from collections import Counter
from textwrap import indent
from typing import Literal

from ...code.source import Source
from ..classes import as_method, spelled
from .assertions import claim, looked_at
from .findings import Check, Finding
from .layout import docstring, formatted, import_lines, without_prints
from .literals import expression
from .probe import Trial
from .slices import needed
from .syntax import DEFINITIONS, IMPORTS, all_reads, all_writes, globals_in, innermost, reads, writes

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
_OWN_IMPORTS = ("asyncio", "contextlib", "io", "os", "signal", "tempfile", "unittest", "warnings", "pytest")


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
        names = all_reads(filter(None, (expression(check.value) for check in finding.checks))) | set(finding.raises)
        self._kept = needed(trial, finding.steps, names, generous=generous)
        self._weak = finding.oracle == "differs-from-reported"
        self._collects = self._weak and (len(finding.checks) > 1 or bool(finding.checks and finding.tolerates))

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
            test = f"class {case}({base}):\n" + indent(as_method(Source("test.py", test), unittest=True).text, "    ")
            test_id = f"{case}::{test_id}"
        if self._finding.bounded:
            outside.insert(0, _TIME_LIMIT)
        code = "\n".join(line if line.strip() else "" for line in "\n\n\n".join([*outside, test]).split("\n"))
        return _with_imports(code, self._trial, {base: base_import}), test_id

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
        defined = Counter(node.name for node in nodes if isinstance(node, DEFINITIONS))
        hoisted: list[int] = []
        for index, node in zip(self._kept, nodes, strict=True):
            outcome = self._trial.outcomes.get(index)
            is_helper = isinstance(node, DEFINITIONS) and not node.name.startswith("test") and defined[node.name] == 1
            free = is_helper and not reads(node) & local and not globals_in(node)
            if free and index not in self._finding.steps and outcome and not outcome.error:
                hoisted.append(index)
            else:
                local |= writes(node)
        return hoisted

    def _folder(self) -> tuple[str, list[str]]:
        writes_files = any(self._trial.outcomes[i].wrote for i in self._kept if i in self._trial.outcomes)
        if not writes_files and not any("__file__" in reads(self._steps[i].node) for i in self._kept):
            return "", []
        if not self._classic:
            return "tmp_path, monkeypatch", ["monkeypatch.chdir(tmp_path)"]
        setup = ["folder = tempfile.TemporaryDirectory()", "self.addCleanup(folder.cleanup)"]
        return "", [*setup, "self.addCleanup(os.chdir, os.getcwd())", "os.chdir(folder.name)"]

    def _quiet(self, index: int) -> ast.stmt:
        node = self._steps[index].node
        prints_matter = any(check.view == "printed" for check in self._finding.checks)
        if prints_matter and isinstance(node, DEFINITIONS):
            return node
        return without_prints(node, crashing=index in self._finding.steps)

    def _body(self, kept: list[int]) -> list[str]:
        finding = self._finding
        guards = self._guards()
        first = 0 if self._weak and finding.tolerates else kept.index(min(finding.steps))
        before = [line for index in kept[:first] for line in self._statement(index)]
        inside = [line for index in kept[first:] for line in self._statement(index)]
        after: list[str] = []
        if self._collects:
            reported = ["True" if check.relation == "contains" else check.value for check in finding.checks]
            before.append("results = []")
            after += [f"reported = [{', '.join(reported)}]", "assert results != reported"]
        if finding.unlike:
            raised = "caught.exception" if self._classic else "caught.value"
            after.append(f"assert str({raised}) != {finding.unlike!r}")
        if finding.quiet:
            inside.insert(0, f"warnings.simplefilter('error', {finding.quiet})")
        if guards:
            inside = [f"with {', '.join(guards)}:\n" + indent("\n".join(inside), "    ")]
        if finding.refusable:
            slips = tuple(dict.fromkeys([*([] if finding.bounded else [finding.fails_with]), *_SLIPS]))
            handlers = f"except Exception as error:\n    if type(error).__name__ in {slips}:\n        raise"
            inside = ["try:\n" + indent("\n".join(inside), "    ") + f"\n{handlers}"]
        return _laid_out(_awaited(ast.parse("\n".join(before + inside + after))))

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
        step, outcome = self._steps[index], self._trial.outcomes.get(index)
        checks = [check for check in self._finding.checks if check.step == index]
        if not checks:
            node = self._quiet(index)
            if isinstance(node, ast.Pass) or (isinstance(node, IMPORTS) and index not in self._finding.steps):
                return []
            if outcome and outcome.displayed_by:
                shown = ast.unparse(node)
                return [
                    f"repr({shown})" if outcome.displayed_by == "__repr__" else f"({shown}).{outcome.displayed_by}()"
                ]
            return [ast.unparse(node)]
        if checks[0].view == "printed":
            capture = "with contextlib.redirect_stdout(io.StringIO()) as output:\n" + indent(step.source, "    ")
            return [capture, *self._checked("output.getvalue()", checks)]
        actual = ast.unparse(step.subject or step.node)
        if isinstance(step.node, ast.Assign):
            return [step.source, *self._checked(ast.unparse(step.node.targets[0]), checks)]
        lines = self._checked(actual, checks)
        if len(checks) > 1:
            lines = [f"result = {actual}", *self._checked("result", checks)]
        return [_in_place(step.node, lines)]

    def _checked(self, result: str, checks: list[Check]) -> list[str]:
        lines: list[str] = []
        for check in checks:
            actual = looked_at(result, check)
            if not self._collects:
                lines.append(f"assert {claim(actual, check, negated=self._weak, has_pytest=not self._classic)}")
            elif check.relation == "contains":
                lines.append(f"results.append({check.value} in {actual})")
            else:
                lines.append(f"results.append({actual})")
        return lines


def _in_place(node: ast.stmt, lines: list[str]) -> str:
    """The lines, inside the `with` blocks that stand round the statement which they replace."""
    if not isinstance(node, ast.With | ast.AsyncWith) or innermost(node) is node:
        return "\n".join(lines)
    block = copy.copy(node)
    kept = [without_prints(line, crashing=False) for line in node.body[:-1]]
    block.body = [line for line in kept if not isinstance(line, ast.Pass)]
    block.body += ast.parse(_in_place(node.body[-1], lines)).body
    return ast.unparse(block)


def _awaited(code: ast.Module) -> ast.Module:
    """A notebook may await at the top level, and a test may not."""
    flags = compile(code, "<test>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True).co_flags
    if not flags & inspect.CO_COROUTINE:
        return code
    wrapped = ast.parse("async def example(): pass\nasyncio.run(example())")
    if isinstance(function := wrapped.body[0], ast.AsyncFunctionDef):
        function.body = code.body
    return wrapped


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


def _with_imports(code: str, trial: Trial, more: dict[str, str] | None = None) -> str:
    imports = {own: f"import {own}" for own in _OWN_IMPORTS} | trial.imports | (more or {})
    free = _free(code) - all_writes(ast.parse(code).body)
    lines = import_lines([imports[name] for name in sorted(free) if name in imports])
    return f"{lines}\n\n\n{code}\n".lstrip("\n")


def _free(code: str) -> set[str]:
    return {part.id for part in ast.walk(ast.parse(code)) if isinstance(part, ast.Name)}
