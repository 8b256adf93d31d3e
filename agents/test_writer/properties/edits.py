"""Edits a test file in its own style."""

import ast
import io
import re
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass

from ....sandbox.guest.properties.request import SEE
from ...code.codebase import parse
from ..unit.layout import wrapped
from .answers import Line
from .render import Imports
from .weak import Probe

NOTE = "# Pins today's behaviour."
Edit = tuple[int, int, list[str]]  # a slice of lines, and what takes its place


@dataclass(frozen=True, eq=False)
class Pin:
    test: str
    probe: Probe
    line: Line


class File:
    """A test file, of which every byte that is not edited is kept."""

    def __init__(self, data: bytes) -> None:
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        text = data.decode(self.encoding)
        self.lines = io.StringIO(text, newline="").readlines()
        self._end = "\r\n" if "\r\n" in text else "\n"
        self._text, self.module = text, parse(text)
        self._single = len(re.findall(r"[(\s]'[^'\n]*'", text)) > len(re.findall(r'[(\s]"[^"\n]+"', text))
        self._classic = "self.assert" in text or ("TestCase" in text and " assert " not in text)

    def indent(self, statement: ast.stmt) -> str | None:
        """None unless the statement has its lines to itself."""
        before = self.lines[statement.lineno - 1].encode()[: statement.col_offset].decode()
        after = self._after(statement).strip()
        return None if before.strip() or after[:1] not in ("", "#") else before

    def _after(self, statement: ast.stmt) -> str:
        return self.lines[(statement.end_lineno or 0) - 1].encode()[statement.end_col_offset :].decode().rstrip()

    def code(self, probe: Probe) -> str:
        one_line = probe.how != "left" and probe.value.lineno == probe.value.end_lineno
        return (one_line and ast.get_source_segment(self._text, probe.value)) or ast.unparse(probe.value)

    def edited(self, edits: Sequence[Edit]) -> tuple[bytes, dict[int, int]]:
        """The new file, and which edit wrote each new line."""
        lines: list[str] = []
        origins, done = dict[int, int](), 0
        for index, (first, last, new) in sorted(enumerate(edits), key=lambda each: each[1][:2]):
            lines += self.lines[done:first]
            if lines and not lines[-1].endswith(("\n", "\r")):
                lines[-1] += self._end
            origins |= {len(lines) + at: index for at in range(1, len(new) + 1)}
            lines += [line + self._end for line in new]
            done = max(done, last)
        return "".join([*lines, *self.lines[done:]]).encode(self.encoding, "backslashreplace"), origins

    def watching(self, number: int, probe: Probe) -> Edit:
        code, times = self.code(probe), 1 + (probe.how == "loose" and probe.runs_code)
        first, last = probe.statement.lineno - 1, probe.statement.end_lineno or 0
        place = {"loose": (first, first), "dropped": (first, last), "left": (last, last)}[probe.how]
        return *place, [f"{self.indent(probe.statement)}{SEE}({number}, {code!r}, lambda: {code}, {times})"]

    def pinned(self, pins: Sequence[Pin]) -> tuple[bytes, dict[int, Pin]]:
        imports, edits, noted = Imports(self.module), list[Edit](), set[str]()
        ordered = sorted(pins, key=lambda pin: (pin.probe.statement.end_lineno or 0, pin.probe.how != "dropped"))
        for pin in ordered:
            statement = pin.probe.statement
            indent, last = self.indent(statement) or "", statement.end_lineno or 0
            lines = [indent + NOTE] * (pin.test not in noted) + self._assertion(pin, indent, imports)
            noted.add(pin.test)
            if pin.probe.how == "dropped":
                lines[-1] += self._after(statement)
            edits.append((statement.lineno - 1 if pin.probe.how == "dropped" else last, last, lines))
        if wanted := [line for block in imports.blocks() for statement in block for line in statement.split("\n")]:
            at = self._end_of_imports()
            edits.append((at, at, wanted))
        data, origins = self.edited(edits)
        return data, {line: ordered[index] for line, index in origins.items() if index < len(ordered)}

    def _end_of_imports(self) -> int:
        body = self.module.body if self.module else []
        first = next(
            (at for at, node in enumerate(body) if isinstance(node, ast.FunctionDef | ast.ClassDef)), len(body)
        )
        heads = [node for node in body[:first] if isinstance(node, ast.Import | ast.ImportFrom)] or body[:first]
        return heads[-1].end_lineno or 0 if heads else 0

    def _assertion(self, pin: Pin, indent: str, imports: Imports) -> list[str]:
        code, check, expected = pin.line.code, pin.line.check, imports.spell(pin.line.expected)
        if self._single and "'" not in expected and "\\" not in expected:
            expected = expected.replace('"', "'")
        classic = pin.test.count("::") > 1 and self._classic and not isinstance(pin.probe.statement, ast.Assert)
        if check == "nan":
            call = imports.spell('__("math:isnan")') + f"({code})"
            return [f"{indent}self.assertTrue({call})" if classic else f"{indent}assert {call}"]
        if classic and not (check == "approx" and expected[0] in "[("):
            method = {"==": "Equal", "is": "Is", "approx": "AlmostEqual"}[check]
            call = f"IsNone({code})" if expected == "None" else f"{method}({code}, {expected})"
            return _within(indent, f"self.assert{call}")
        if check == "approx":
            check, expected = "==", imports.spell('__("pytest:approx")') + f"({expected})"
        return _within(indent, f"assert {code} {check} {expected}")


def _within(indent: str, statement: str) -> list[str]:
    """The indent may be of tabs."""
    return [indent + line[len(indent) :] for line in wrapped(" " * len(indent) + statement)]
