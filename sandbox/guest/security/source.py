"""What the source shows: its functions, which of them answer requests, and Bandit's leads in them."""

from __future__ import annotations

import ast
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Union

from ..api.checks.calls import Call
from ..api.scripts import SAMPLE
from ..app.explore import Refused

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef]
_KINDS = {
    "shell": ("B602", "B604", "B605"),
    "sql": ("B608", "B610", "B611"),
    "code": ("B102", "B307"),
    "yaml": ("B506",),
    "markup": ("B308", "B701", "B702", "B703", "B704"),
    "archive": ("B202",),
}
_PARTS = {"args": "query", "query": "query", "query_params": "query", "values": "query", "GET": "query"}
_PARTS.update({"form": "form", "forms": "form", "POST": "form", "files": "files", "json": "json"})
_METHODS = ("get", "post", "put", "patch", "delete")


@dataclass(frozen=True)
class Function:
    path: str
    module: str
    holder: ast.ClassDef | None
    node: Definition
    prefixes: Mapping[str, str]  # of the file's blueprints and routers

    @property
    def called(self) -> set[str]:
        return {_last_name(x.func) for x in ast.walk(self.node) if isinstance(x, ast.Call)}


@dataclass(frozen=True)
class Lead:
    rule: str
    kind: str  # empty if no marker can show it
    place: str
    text: str
    function: Function | None

    def __str__(self) -> str:
        return f"{self.place} {self.rule} {self.text}"


class Source:
    def __init__(self, stage: Path, modules: Mapping[str, str]) -> None:
        """`modules` has the name of each file, by path."""
        self._stage, self._paths = stage, list(modules)
        self.functions: list[Function] = []
        for path, module in modules.items():
            with suppress(OSError, SyntaxError, ValueError, RecursionError):
                tree = ast.parse((stage / path).read_bytes())
                holders = {x: node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for x in node.body}
                nodes = (x for x in ast.walk(tree) if isinstance(x, (ast.FunctionDef, ast.AsyncFunctionDef)))
                prefixes = dict(_prefixes(tree))
                self.functions += [Function(path, module, holders.get(x), x, prefixes) for x in nodes]

    def leads(self, seconds: float) -> list[Lead] | None:
        """None if Bandit ran out of time."""
        if not self._paths:
            return []
        command = [sys.executable, "-m", "bandit", "--quiet", "--format", "json", "--", *self._paths]
        try:
            done = subprocess.run(command, cwd=self._stage, capture_output=True, timeout=seconds, check=False)
            results = json.loads(done.stdout[done.stdout.find(b"{") :])["results"]
        except subprocess.TimeoutExpired:
            return None
        except (ValueError, KeyError):
            cause = f"Bandit did not run: {done.stderr.decode(errors='replace').strip()[-500:]}"  # pyright: ignore
            raise Refused(cause, "Check that `bandit` installs for this Python.", dependency=True) from None
        found: list[Lead] = []
        for result in results:
            path, line, rule = Path(result["filename"]).as_posix(), result["line_number"], result["test_id"]
            kind = next((kind for kind, rules in _KINDS.items() if rule in rules), "")
            if (kind and kind != "shell") or result["issue_severity"] != "LOW":
                around = [
                    x for x in self.functions if x.path == path and x.node.lineno <= line <= (x.node.end_lineno or 0)
                ]
                text = result["issue_text"].partition(". ")[0].rstrip(".")[:90]
                found.append(
                    Lead(rule, kind, f"{path}:{line}", text, max(around, key=lambda x: x.node.lineno, default=None))
                )
        return found

    def callers(self, function: Function) -> list[Function]:
        """Those that may lead to it, going by names alone; itself first."""
        found = [function]
        for _ in range(3):
            names = {each.node.name for each in found}
            found += [each for each in self.functions if each not in found and each.called & names]
        return found

    def routes(self) -> Iterator[tuple[Call, Function]]:
        """From decorators as Flask, FastAPI and Bottle write them."""
        for function in self.functions:
            for mark in (x for x in function.node.decorator_list if isinstance(x, ast.Call) and x.args):
                name, path = _last_name(mark.func), _text(mark.args[0])
                owner = _last_name(mark.func.value) if isinstance(mark.func, ast.Attribute) else ""
                path = function.prefixes.get(owner, "").rstrip("/") + path
                if name in (*_METHODS, "route", "api_route") and path.startswith("/"):
                    listed = [_text(x) for key in mark.keywords if key.arg == "methods" for x in ast.walk(key.value)]
                    methods = [name] if name in _METHODS else [x.lower() for x in listed if x] or ["get"]
                    yield from ((_call(x.upper(), path, function.node), function) for x in methods if x in _METHODS)


def _call(method: str, path: str, node: Definition) -> Call:
    numbers = re.findall(r"<int:(\w+)>", path)
    path = re.sub(r"\{(\w+):\w+\}", r"{\1}", re.sub(r"<(?:\w+(?:\(.*?\))?:)?(\w+)>", r"{\1}", path))
    in_path = {x: 1 if x in numbers or x.lower().endswith("id") else SAMPLE for x in re.findall(r"\{(\w+)\}", path)}
    parts: dict[str, dict[str, object]] = {"query": {}}
    bodies = {
        _last_name(x.targets[0]) for x in ast.walk(node) if isinstance(x, ast.Assign) and "json'" in ast.dump(x.value)
    }
    for each in ast.walk(node):
        if isinstance(each, ast.Subscript):
            holder, key = each.value, "".join(map(_text, ast.walk(each.slice)))
        elif (
            isinstance(each, ast.Call)
            and isinstance(each.func, ast.Attribute)
            and each.func.attr == "get"
            and each.args
        ):
            holder, key = each.func.value, _text(each.args[0])
        else:
            continue
        part = _PARTS.get(_last_name(holder)) if isinstance(holder, ast.Attribute) else None
        part = part or ("json" if _last_name(holder) in bodies - {""} or "get_json'" in ast.dump(holder) else None)
        if part and key and (method != "GET" or part == "query"):
            parts.setdefault(part, {})[key] = (
                {"name": f"{SAMPLE}.txt", "content": SAMPLE} if part == "files" else SAMPLE
            )
    for argument in node.args.args:
        if argument.arg not in in_path and argument.annotation and _last_name(argument.annotation) == "str":
            parts["query"][argument.arg] = SAMPLE
    body = {"json": parts["json"]} if "json" in parts else {x: parts[x] for x in ("form", "files") if x in parts}
    return Call(f"{method} {path}", path=in_path, query=parts["query"], **body)  # pyright: ignore


def _prefixes(tree: ast.AST) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            given = (_text(x.value) for x in node.value.keywords if x.arg in ("prefix", "url_prefix"))
            yield from ((_last_name(node.targets[0]), prefix) for prefix in given)


def _last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _text(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
