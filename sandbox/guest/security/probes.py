"""The harmless inputs. Each comes with a control: nearly the same text, which must have no effect."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..api.scripts import SAMPLE, Code, literal, wrapped

MARKER = f"{SAMPLE}Marker"
_SUM, _RESULT = "7301*3", "x21903x"
_SQL_KEYWORD = re.compile("SELECT|OR|AND|CASE")
# What the fault is, and what its test is called.
WORDS = {
    "sql": ("runs {at} as SQL", "does not run {name} as sql"),
    "shell": ("runs {at} in a shell", "does not run {name} in a shell"),
    "template": ("runs {at} as a template", "does not run {name} as a template"),
    "code": ("runs {at} as Python", "does not run {name} as python"),
    "traversal": ("lets {at} reach a file outside its folder", "keeps {name} inside its folder"),
    "markup": ("puts {at} in a page unescaped", "escapes {name}"),
    "yaml": ("lets the YAML in {at} call Python", "loads {name} safely"),
    "archive": ("lets the archive in {at} write outside the destination", "unpacks {name} safely"),
}
# Where an expression can stand in a template, and how text can break out of a command or a page.
_DELIMITERS = (("{{", "}}"), ("${", "}"), ("<%=", "%>"))
SHELL = ("; {} #", "$({})", "'; {}; echo '")
MARKUP = (
    "<b onclick={}>",
    '" onclick="{}" x="',
    "' onclick='{}' x='",
    "x onclick={} x=",
    "</script></textarea></title>--><b onclick={}>",
    "javascript:{}",
)


@dataclass(frozen=True)
class Probe:
    """Lines for a test in which `send(value)` makes the call."""

    kind: str
    control: tuple[str, ...]
    check: tuple[str, ...]
    preparation: tuple[str, ...] = ()

    def lines(self, *, controlled: bool) -> list[str]:
        control = [*self.control[:-1], f"{self.control[-1]}  # the control"] if controlled else []
        return [*self.preparation, *control, *self.check]


def _after(usual: Any, text: str) -> str:
    if isinstance(usual, Code):
        return f"str({usual.text}) + {literal(text)}"
    return literal(f"{usual}{text}")


def sql(usual: Any, *, reading: bool) -> Iterator[Probe]:
    """Pairs of texts that differ only in what they mean as SQL. In the control, the keyword is misspelt."""
    pairs = [(usual, f"{quote}||(SELECT {{}})||{quote}", "0", "zq") for quote in "'\""]
    pairs += [("", "(SELECT {})", "0", "zq")]
    if reading:  # what widens a query must not be sent to one that writes
        pairs += [("zq", "' OR 7301={} -- ", "7301", "7302"), (usual, " AND 7301={}", "7301", "7302")]
        pairs += [(start, "'||(CASE 1 WHEN {} THEN '' ELSE 'zq' END)||'", "1", "2") for start in (usual, "")]
    for start, text, *values in pairs:
        misspelt = _SQL_KEYWORD.sub(lambda keyword: "Z" + keyword[0][1:], text)
        yield Probe("sql", _same_answers(start, misspelt, values), _same_answers(start, text, values))


def _same_answers(start: Any, text: str, values: list[str]) -> tuple[str, ...]:
    sent = [_after(start, text.format(value)) for value in values]
    return tuple(wrapped("assert not differ", ["send", *sent]))


def _shown(kind: str, control: str, value: str, result: str = _RESULT) -> Probe:
    line = "assert not shows(send({}), {})"
    return Probe(kind, (line.format(control, literal(result)),), (line.format(value, literal(result)),))


def templates(name: str) -> Iterator[Probe]:
    if "template" in name.lower():  # sums are what it is for, but Python's insides are not
        yield _shown("template", literal("x().__class__.__name__"), literal("x{{().__class__.__name__}}x"), "xtuplex")
        return
    for start, end in _DELIMITERS:
        yield _shown("template", literal(f"x{_SUM}x"), literal(f"x{start}{_SUM}{end}x"))


def code() -> Iterator[Probe]:
    """A calculator may do sums, but may not import."""
    text = "__import__('math').factorial(11)"
    yield _shown("code", literal(text.replace("__import__", "__absent__")), literal(text), "39916800")


def shell(usual: Any, *, has_slashes: bool) -> Iterator[Probe]:
    usual = SAMPLE if usual == "" else usual
    for shape in SHELL:
        yield _shown("shell", _after(usual, f" x{_SUM}x"), _after(usual, shape.format(f"echo x$(({_SUM}))x")))
    if not has_slashes:
        return
    for shape in SHELL:  # for a command whose output is not shown
        start, end = shape.split("{}")
        sent = _after(usual, f"{start}echo > ") + " + str(marker)"
        if end:
            sent += f" + {literal(end)}"
        control = (f"send({_after(usual, ' echo')})", "assert not marker.exists()")
        yield Probe("shell", control, (f"send({sent})", control[1]), ('marker = tmp_path / "marker"',))


def traversal() -> Iterator[Probe]:
    for start in ("UPWARD + outside.file[1:]", "outside.file", '"....//" * 16 + outside.file[1:]'):
        for value in (f'{start} + ".txt"', start):
            control = 'assert outside.reached(send("marker.txt")) == []'
            check = f"assert outside.reached(send({value})) == []"
            yield Probe("traversal", (control,), (check,), ("outside = Outside(tmp_path)",))


def markup() -> Iterator[Probe]:
    for shape in MARKUP:
        safe = html.escape(shape) if html.escape(shape) != shape else "{}"
        # The marker is a text of its own, so that each run can have a new one.
        control, check = (f"assert handlers(send({literal(x)}.format(marker)), marker) == []" for x in (safe, shape))
        yield Probe("markup", (control,), (check,), (f"marker = {literal(MARKER)}",))
