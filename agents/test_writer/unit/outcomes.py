"""Puts what comes of a test's call into words, for its name."""

import ast
import re
from collections.abc import Collection

from ....sandbox.guest.unit.request import SLOT, Line, Test, plain
from .conditions import snake
from .snippet import Snippet, imported, is_variable, root

EMPTY = {
    '""': "empty_string",
    'b""': "empty_bytes",
    "[]": "empty_list",
    "{}": "empty_dict",
    "()": "empty_tuple",
    "set()": "empty_set",
    "None": "none",
    "True": "true",
    "False": "false",
    "0": "zero",
}
_MOST_WORDS = 8
_JOINING_WORDS = {
    *("is", "must", "should", "cannot", "does", "has", "was", "are", "a", "an", "the", "and", "or", "with"),
    *("without", "for", "to", "of", "in", "be", "not", "but", "got", "at", "as", "if", "one"),
}
_FEW_WORDS = re.compile(r"[a-z]{3,}( [a-z]+){0,2}")
_BUILT_IN = ("", "str", "bytes", "int", "float", "bool", "list", "tuple", "dict", "set", "function")


def checks(test: Test) -> list[Line]:
    """Those at its end."""
    found: list[Line] = []
    for line in reversed(test["lines"]):
        if "check" not in line:
            break
        found.insert(0, line)
    return found


def named(code: str) -> str:
    """The last word of the class, constant or member of an enum that the code names. Empty for any other code."""
    node = Snippet(code).expression
    if isinstance(node, ast.Attribute) and imported(node.value):
        return snake(node.attr)
    if isinstance(node, ast.Name):
        return snake(node.id)
    mark = imported(node)
    return snake(mark[1].rpartition(".")[2]) if mark else ""


def error_of(test: Test) -> str:
    last = test["lines"][-1]
    if last.get("check") != "raises":
        return ""
    error = named(last.get("expected", ""))
    return "exits" if error == "system_exit" else f"raises_{error}"


def complaint_of(test: Test) -> str:
    """The error's message, if that is a whole thought in a few words."""
    message = test["lines"][-1].get("message", "")
    words = snake(message.replace("'", "")).split("_")
    if "," in message or not 1 < len(words) <= _MOST_WORDS or words[-1] in _JOINING_WORDS:
        return ""
    if words[:2] == ["is", "not"]:
        return "_".join(["rejects_what", *words])
    return "" if words[0] in _JOINING_WORDS else "_".join(["raises", *words])


def outcome_of(test: Test, texts: Collection[str]) -> str:
    """Of a call that does not fail. `texts` are those that are written in the code."""
    if not checks(test) or test.get("after"):
        return ""
    if warns := next((line["warns"] for line in test["lines"] if "warns" in line), ""):
        return "is_deprecated" if "Deprecat" in warns else "warns"
    if effect := _effect(test):
        return effect
    classes = [named(line.get("expected", "")) for line in checks(test) if line.get("check") == "isinstance"]
    if classes:
        return "returns_" + "_and_".join(list(dict.fromkeys(classes))[:2])
    return _result(test, texts) if len(checks(test)) == 1 else ""


def type_of(test: Test) -> str:
    """For when nothing else can be said."""
    is_made = snake(test["returns"]) in snake(test["subject"])
    return "" if test["returns"] in _BUILT_IN or is_made or test.get("after") else f"returns_{snake(test['returns'])}"


def _effect(test: Test) -> str:
    for line in checks(test):
        code, value = Snippet(line.get("code", "")).expression, plain(line.get("expected", ""))
        if line.get("check") == "prints":
            return "prints"
        if isinstance(root(code), ast.BinOp):  # a path under tmp_path
            return {"False": "removes_file", "True": "makes_folder"}.get(value, "writes_file")
        if isinstance(code, ast.Attribute) and code.attr == "exit_code":
            return "succeeds" if value == "0" else "fails"
    first = Snippet(checks(test)[0].get("code", "")).expression
    if not test["returns"] and isinstance(first, ast.Attribute) and is_variable(first.value):
        is_asked = first.attr == test["subject"].rpartition(".")[2]
        return "" if is_asked else f"sets_{snake(first.attr)}"
    return ""


def _result(test: Test, texts: Collection[str]) -> str:
    last = test["lines"][-1]
    code, expected = Snippet(last.get("code", "")).expression, plain(last.get("expected", ""))
    verb = "returns"
    match code:
        case ast.Attribute(attr=name) if name == test["subject"].rpartition(".")[2]:
            verb = "is"
        case ast.Attribute() | ast.Name():
            return ""
        case ast.Call(func=ast.Name(id="str" | "dict" | "set" | "list")) if test["returns"] not in ("str", "list"):
            return "is_empty" if expected in EMPTY else ""
        case ast.Call(func=ast.Name(id="list")) if expected == "[]":
            return "yields_nothing"
        case _:
            pass
    if word := EMPTY.get(expected) or named(expected):
        return f"{verb}_{word}"
    for name, value in SLOT.findall(last.get("code", "")):
        if value == expected and test["subject"].endswith("__call__"):
            return f"accepts_{snake(name)}"
        is_given = name in test.get("given", [name]) and len(value) > 2
        if value == expected and (is_given or name in test["options"]):
            return f"returns_{snake(name)}" if name in test["options"] else f"leaves_{snake(name)}_unchanged"
    text = getattr(Snippet(expected).expression, "value", None)
    is_word = isinstance(text, str) and text in texts and _FEW_WORDS.fullmatch(text)
    return f"{verb}_{snake(expected)}" if is_word else ""
