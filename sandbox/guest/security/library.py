"""With no app: calls the function that a lead is in, or one that leads to it, with a marker for each argument."""

from __future__ import annotations

import ast
import json
import os
import re
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .. import forks
from ..api.scripts import SAMPLE, function, indented, literal, name_for
from .library_probes import Trial, trials_for
from .probes import WORDS
from .source import Function, Lead, Source

_SCANNING_SECONDS, _CALL_SECONDS = 90, 10
_MOST_CALLERS = 6
_CONNECTION = re.compile("(^|_)(conn|connection|con|db|database|cursor|cur|session)$")
_FOLDER = re.compile("(^|_)(dir|directory|folder|root|base|dest|destination|into)$")
_CONFINED = re.compile(r"\b(inside|within|under|below|from|in)\b.{0,40}\b(folder|directory|root)\b", re.IGNORECASE)
_FILES = {"open", "read_text", "read_bytes", "write_text", "write_bytes"}
_MEANT = {"code": r"\bpython\b|\bexec|\bscript|\bplugin|\bsource code|\btrusted", "yaml": r"\bunsafe|\btrusted"}
_PLAIN = {"int": "1", "float": "1.0", "bool": "False", "bytes": 'b"sample"', "dict": "{}", "list": "[]"}


def main(request: Any) -> None:
    source = Source(Path(request["stage"]), request["modules"])
    scanned = source.leads(_SCANNING_SECONDS)
    deadline = time.monotonic() + request["search_seconds"]
    findings: dict[str, Any] = {}
    unshown: list[str] = []
    tried = 0
    for lead in (*(scanned or ()), *_confined(source)):
        callers = source.callers(lead.function) if lead.kind and lead.function and time.monotonic() < deadline else []
        public = [x for x in callers if _is_callable(x)][:_MOST_CALLERS]
        if public:
            tried += 1
        # If the function that has the lead is public and sound, or meant to run its input, its callers may not be.
        found = _first_finding(lead, public)
        if found:
            findings.setdefault(found["name"], found)
        elif lead.rule:
            unshown.append(str(lead))
    found = {"findings": [*findings.values()], "leads": unshown, "scanned": scanned is not None, "tried": tried}
    Path(request["folder"], "answer").write_text(json.dumps(found), encoding="utf-8")


def _first_finding(lead: Lead, functions: Sequence[Function]) -> dict[str, Any] | None:
    for each in functions:
        for finding in _findings(lead, each):
            return finding
    return None


def _confined(source: Source) -> Iterator[Lead]:
    """Bandit has no rule for paths. Taking any path is a fault only in a function that claims to keep to a folder."""
    for each in source.functions:
        if each.called & _FILES and _CONFINED.search(ast.get_docstring(each.node) or ""):
            yield Lead("", "traversal", f"{each.path}:{each.node.lineno}", "", each)


def _is_callable(each: Function) -> bool:
    """What is private may count on its callers to have checked."""
    names = each.full_name.split(".")
    outermost = (each.holder or each.node).col_offset == 0
    return outermost and all(name.isidentifier() and not name.startswith("_") for name in names)


def _findings(lead: Lead, each: Function) -> Iterator[dict[str, Any]]:
    words = f"{each.node.name.replace('_', ' ')} {ast.get_docstring(each.node) or ''}"
    if re.search(_MEANT.get(lead.kind, r"\btrusted"), words, re.IGNORECASE):
        return
    for name in _parameters(each.node, each.holder is not None):
        if _CONNECTION.search(name) or (_FOLDER.search(name) and lead.kind in ("traversal", "archive")):
            continue
        for trial in trials_for(lead.kind):
            imports, lines = _test(each, name, trial)
            if _fails_last(imports, lines):
                what, test = (text.format(at=f"`{name}`", name=name) for text in WORDS[lead.kind])
                where = " ".join(filter(None, (lead.place, lead.rule)))
                title = f"{each.full_name} {what} ({where})."
                test = name_for(each.node.name, test)
                yield {
                    "kind": lead.kind,
                    "name": test,
                    "title": title,
                    "source": function(test, title, lines),
                    "imports": imports,
                }
                break


def _parameters(node: Any, bound: bool) -> dict[str, tuple[str, bool]]:
    """The hinted type of each, and whether it must be given."""
    static = any(getattr(x, "id", "") == "staticmethod" for x in node.decorator_list)
    plain = [*node.args.posonlyargs, *node.args.args]
    needed = [at < len(plain) - len(node.args.defaults) for at in range(len(plain))]
    pairs = [*zip(plain, needed), *zip(node.args.kwonlyargs, (x is None for x in node.args.kw_defaults))]
    if bound and not static:
        pairs = pairs[1:]
    return {x.arg: (_hint(x.annotation), must) for x, must in pairs}


def _hint(node: Any) -> str:
    inner = node.value if isinstance(node, ast.Subscript) else node
    return str(getattr(inner, "id", getattr(inner, "attr", "")))


def _arguments(node: Any, bound: bool, marked: str = "") -> str:
    given: list[str] = []
    positional = {x.arg for x in node.args.posonlyargs}
    for name, (hint, must) in _parameters(node, bound).items():
        if name == marked:
            value = _marked_value(hint)
        elif not must:
            continue
        elif _CONNECTION.search(name) and hint not in ("str", "Path"):
            value = "database"
        elif _FOLDER.search(name):
            value = "str(folder)" if hint == "str" else "folder"
        elif hint == "Path":
            value = f"Path({literal(SAMPLE)})"
        else:
            value = _PLAIN.get(hint.lower(), literal(SAMPLE))
        given.append(value if name in positional else f"{name}={value}")
    return ", ".join(given)


def _marked_value(hint: str) -> str:
    if hint == "Path":
        return "Path(value)"
    if hint.lower() in ("list", "sequence"):
        return "[value]"
    return "value"


def _test(each: Function, marked: str, trial: Trial) -> tuple[list[str], list[str]]:
    """Its imports and its lines."""
    call = f"{each.node.name}({_arguments(each.node, each.holder is not None, marked)})"
    if each.holder:
        maker = next((x for x in each.holder.body if isinstance(x, ast.FunctionDef) and x.name == "__init__"), None)
        call = f"{each.holder.name}({_arguments(maker, True) if maker else ''}).{call}"
    if isinstance(each.node, ast.AsyncFunctionDef):
        call = f"asyncio.run({call})"
    lines = ['folder = tmp_path / "inside"', "folder.mkdir()", "monkeypatch.chdir(folder)"]
    if trial.database or re.search(r"=database\b", call):
        lines += ["database = mock.MagicMock()"]
    if trial.database:
        lines += ['monkeypatch.setattr("sqlite3.connect", database.connect)']
    sending = ["with contextlib.suppress(Exception):  # refusing the input is a defence too", f"    return {call}"]
    lines += ["", "def send(value):", *indented(sending), "", *trial.lines]
    text = "\n".join(lines)
    imports: list[str] = []
    for module in ("asyncio", "contextlib", "html", "io", "re", "tarfile"):
        if re.search(rf"\b{module}\.\w+[.(]", text):
            imports.append(f"import {module}")
    if "mock." in text:
        imports.append("from unittest import mock")
    if "Path(" in call:
        imports.append("from pathlib import Path")
    if "HTMLParser" in text:
        imports.append("from html.parser import HTMLParser")
    return [*imports, f"from {each.module} import {(each.holder or each.node).name}"], lines


def _fails_last(imports: Sequence[str], lines: Sequence[str]) -> bool:
    """In a process of its own, since the function may exit, hang or leave things changed."""
    code = "\n".join([*imports, "def test(tmp_path, monkeypatch):", *indented(lines)])
    last_line = code.count("\n") + 1

    def run_test(folder: Path) -> bool:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        names: dict[str, Any] = {}
        try:
            exec(compile(code, "<test>", "exec"), names)
            names["test"](folder, _MonkeyPatch())
        except AssertionError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            return frame.filename == "<test>" and frame.lineno == last_line
        return False

    with tempfile.TemporaryDirectory() as folder:
        return bool(forks.call(lambda: run_test(Path(folder)), _CALL_SECONDS))


class _MonkeyPatch:
    """As much of pytest's `monkeypatch` as these tests use, for a process that ends with the test."""

    chdir = staticmethod(os.chdir)

    @staticmethod
    def setattr(target: str, value: Any) -> None:
        module, _, name = target.rpartition(".")
        setattr(__import__(module), name, value)
