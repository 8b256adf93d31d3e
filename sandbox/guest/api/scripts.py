"""Writes calls as the lines of a test. What is tried during a search is the very code that is delivered."""

from __future__ import annotations

import keyword
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from .checks.calls import Call
from .checks.document import is_list, is_table
from .checks.schemas import leaves

# Made-up text begins with this word, which no field's name does. On a used app each run gets another in its place.
SAMPLE = "quokka"
_WIDTH = 104
_TAKEN = (
    *("app", "answer", "contract", "send", "value", "created", "listed", "html", "status", "outside", "before"),
    *("own", "other", "theirs", "anyone", "secret", "marker", "thing", "page", "pages", "result", "first"),
)


@dataclass(frozen=True)
class Code:
    """A value that is written as an expression."""

    text: str


@dataclass(frozen=True)
class Step:
    name: str  # of the variable that holds the answer
    call: Call


def literal(value: Any) -> str:
    if isinstance(value, Code):
        return value.text
    if is_table(value):
        return "{" + ", ".join(f"{literal(key)}: {literal(part)}" for key, part in value.items()) + "}"
    if is_list(value):
        if len(value) > 3 and len({literal(part) for part in value}) == 1:
            return f"[{literal(value[0])}] * {len(value)}"
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, float) and not -float("inf") < value < float("inf"):
        return f'float("{value}")'
    if isinstance(value, str) and len(value) > 12 and len(set(value)) == 1:
        return f"{literal(value[0])} * {len(value)}"
    text = ascii(value)
    if isinstance(value, (str, bytes)) and '"' not in text:
        return re.sub(r"^(b?)'(.*)'$", r'\1"\2"', text)
    return text


def called(caller: str, call: Call, lead: str = "") -> list[str]:
    """`lead` goes before it, as in "answer = "."""
    blank = Call("")
    arguments = [literal(call.operation)]
    for part in fields(Call)[1:]:
        value = getattr(call, part.name)
        if value != getattr(blank, part.name):
            arguments.append(f"{part.name}={literal(value)}")
    return wrapped(f"{lead}{caller}.call", arguments)


def wrapped(function: str, arguments: Sequence[str]) -> list[str]:
    line = f"{function}({', '.join(arguments)})"
    if len(line) <= _WIDTH:
        return [line]
    return [f"{function}(", *(f"    {each}," for each in arguments), ")"]


def uses(call: Call, name: str) -> bool:
    values = leaves([call.path, call.query, call.json, call.form], "")
    return any(isinstance(value, Code) and re.search(rf"\b{name}\b", value.text) for _, value in values)


def variable(user: str | None) -> str:
    if user is None:
        return "visitor"
    name = re.sub(r"[^a-z0-9]+", "_", user.lower().partition("@")[0]).strip("_")
    plain = name.isidentifier() and not keyword.iskeyword(name) and name not in (*_TAKEN, "visitor", "str", "set")
    return name if plain else f"user_{name}"


def signing_in(user: str | None, name: str = "") -> str:
    arguments = "app" if user is None else f"app, {literal(user)}"
    return f"{name or variable(user)} = Caller({arguments})"


def indented(lines: Iterable[str]) -> list[str]:
    return [_indent(line) for line in lines]


def _indent(line: str) -> str:
    return f"    {line}" if line else ""


def _mentions(lines: Sequence[str], name: str) -> bool:
    return any(re.search(rf"(^|[ (]){name}[.,) ]", line) for line in lines)


def function(name: str, title: str, lines: Sequence[str]) -> str:
    """A test. Its title has the app's own words, which must stay text."""
    safe = re.sub(r"[^ -~]|\\", "?", title).replace('"', "'")
    doc = textwrap.wrap(f'"""{safe}"""', _WIDTH, break_long_words=False, break_on_hyphens=False)
    used = [fixture for fixture in ("app", "tmp_path", "monkeypatch") if _mentions(lines, fixture)]
    return "\n".join([f"def {name}({', '.join(used)}):", *indented([*doc, *lines])]) + "\n"


def name_for(*words: str) -> str:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", " ".join(words)).lower()
    return "_".join(["test", *re.findall(r"[a-z0-9]+", text)])
