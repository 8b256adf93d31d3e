"""Edits a test file in its own style: first to watch its values, then to pin them."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ....sandbox.guest.properties.request import SEE
from ...code import editor
from ...code.source import Source
from ...code.syntax import functions_of, line_range
from ..unit.layout import wrapped
from .answers import Line
from .render import Imports
from .weak import Probe

NOTE = "# Pins today's behaviour."
_METHODS = {"==": "assertEqual", "is": "assertIs", "approx": "assertAlmostEqual"}
# Where the call that reports a probe's value goes, relative to the probe's statement.
_PLACES: dict[str, Literal["before", "instead", "after"]] = {"loose": "before", "dropped": "instead", "left": "after"}


@dataclass(frozen=True, eq=False)
class Pin:
    test: str
    probe: Probe
    line: Line


def code_of(source: Source, probe: Probe) -> str:
    """The value's expression, on one line."""
    if probe.how != "left" and probe.value.lineno == probe.value.end_lineno:
        return source.of(probe.value)
    return ast.unparse(probe.value)


def watched(source: Source, probes: Mapping[int, Probe]) -> Source:
    """The file with a call that reports each probe's value under its number."""
    changes: list[editor.Change] = []
    for number, probe in probes.items():
        code = code_of(source, probe)
        times = 2 if probe.how == "loose" and probe.runs_code else 1
        call = f"{SEE}({number}, {code!r}, lambda: {code}, {times})"
        changes.append(editor.Change(_PLACES[probe.how], probe.statement, call))
    return editor.change(source, *changes)


def pinned(source: Source, pins: Sequence[Pin]) -> tuple[Source, dict[int, Pin]]:
    """The file with the assertions, and the pin behind each of their lines."""
    writer = _AssertionWriter(source)
    ordered = sorted(pins, key=lambda pin: (pin.probe.statement.end_lineno or 0, pin.probe.how != "dropped"))
    assertions = {pin: writer.write(pin) for pin in ordered}
    changes: list[editor.Change] = []
    noted: set[str] = set()
    for pin, assertion in assertions.items():
        code = _wrapped(assertion, len(source.indent_of(pin.probe.statement)))
        if pin.test not in noted:
            code = f"{NOTE}\n{code}"
            noted.add(pin.test)
        changes.append(editor.Change("instead" if pin.probe.how == "dropped" else "after", pin.probe.statement, code))
    edited = editor.change(source, *changes)
    for block in writer.imports.blocks():
        edited = editor.append_imports(edited, *block)
    return edited, _lines_of(edited, assertions)


def _lines_of(source: Source, assertions: Mapping[Pin, str]) -> dict[int, Pin]:
    """The pins are in the file's order, so where a test has the same assertion twice, the first pin made the first."""
    functions = functions_of(source.module)
    found: dict[int, Pin] = {}
    for pin, assertion in assertions.items():
        wanted = ast.unparse(ast.parse(assertion))
        nodes = ast.walk(functions[pin.test.partition("::")[2]])
        places = [line_range(node) for node in nodes if isinstance(node, ast.stmt) and ast.unparse(node) == wanted]
        first, last = min(place for place in places if place[0] not in found)
        found |= dict.fromkeys(range(first, last + 1), pin)
    return found


def _wrapped(statement: str, indent: int) -> str:
    """Broken into lines that will fit when they are indented so far."""
    return "\n".join(line[indent:] for line in wrapped(" " * indent + statement))


class _AssertionWriter:
    def __init__(self, source: Source) -> None:
        text = source.text
        self.imports = Imports(source.module)
        single_quoted = re.findall(r"[(\s]'[^'\n]*'", text)
        double_quoted = re.findall(r'[(\s]"[^"\n]+"', text)
        self._prefers_single_quotes = len(single_quoted) > len(double_quoted)
        self._is_unittest = "self.assert" in text or ("TestCase" in text and " assert " not in text)

    def write(self, pin: Pin) -> str:
        code, check = pin.line.code, pin.line.check
        expected = self.imports.spell(pin.line.expected)
        if self._prefers_single_quotes and "'" not in expected and "\\" not in expected:
            expected = expected.replace('"', "'")
        is_method = pin.test.count("::") > 1
        as_unittest = is_method and self._is_unittest and not isinstance(pin.probe.statement, ast.Assert)
        if check == "nan":
            call = self.imports.spell('__("math:isnan")') + f"({code})"
            return f"self.assertTrue({call})" if as_unittest else f"assert {call}"
        # `assertAlmostEqual` does not compare sequences.
        if as_unittest and not (check == "approx" and expected[0] in "[("):
            return f"self.assertIsNone({code})" if expected == "None" else f"self.{_METHODS[check]}({code}, {expected})"
        if check == "approx":
            approx = self.imports.spell('__("pytest:approx")')
            return f"assert {code} == {approx}({expected})"
        return f"assert {code} {check} {expected}"
