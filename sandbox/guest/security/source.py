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
_ANGLE_PARAMETER = re.compile(r"<(?:\w+(?:\(.*?\))?:)?(\w+)>")  # <int:id>
_TYPED_PARAMETER = re.compile(r"\{(\w+):\w+\}")  # {id:int}


@dataclass(frozen=True)
class Function:
    path: str
    module: str
    holder: ast.ClassDef | None
    node: Definition
    prefixes: Mapping[str, str]  # of the file's blueprints and routers

    @property
    def full_name(self) -> str:
        if self.holder:
            return f"{self.module}.{self.holder.name}.{self.node.name}"
        return f"{self.module}.{self.node.name}"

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
        self._stage = stage
        self._paths = list(modules)
        self.functions: list[Function] = []
        for path, module in modules.items():
            with suppress(OSError, SyntaxError, ValueError, RecursionError):
                tree = ast.parse((stage / path).read_bytes())
                holders: dict[ast.AST, ast.ClassDef] = {}
                for node in ast.walk(tree):
                    if isinstance(node, ast.ClassDef):
                        holders.update(dict.fromkeys(node.body, node))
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
            path = Path(result["filename"]).as_posix()
            line = result["line_number"]
            rule = result["test_id"]
            kind = next((kind for kind, rules in _KINDS.items() if rule in rules), "")
            if (kind and kind != "shell") or result["issue_severity"] != "LOW":
                text = result["issue_text"].partition(". ")[0].rstrip(".")[:90]
                found.append(Lead(rule, kind, f"{path}:{line}", text, self._innermost(path, line)))
        return found

    def _innermost(self, path: str, line: int) -> Function | None:
        around = [x for x in self.functions if x.path == path and x.node.lineno <= line <= (x.node.end_lineno or 0)]
        return max(around, key=lambda x: x.node.lineno, default=None)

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
            for mark in function.node.decorator_list:
                if not (isinstance(mark, ast.Call) and mark.args):
                    continue
                owner = _last_name(mark.func.value) if isinstance(mark.func, ast.Attribute) else ""
                path = function.prefixes.get(owner, "").rstrip("/") + _text(mark.args[0])
                if path.startswith("/"):
                    for method in _methods(mark):
                        yield _call(method.upper(), path, function.node), function


def _methods(decorator: ast.Call) -> list[str]:
    """Empty if it makes no route."""
    name = _last_name(decorator.func)
    if name in _METHODS:
        return [name]
    if name not in ("route", "api_route"):
        return []
    listed: list[str] = []
    for keyword in decorator.keywords:
        if keyword.arg == "methods":
            listed += [_text(node).lower() for node in ast.walk(keyword.value)]
    if not any(listed):
        return ["get"]
    return [method for method in listed if method in _METHODS]


def _call(method: str, path: str, node: Definition) -> Call:
    numbers = re.findall(r"<int:(\w+)>", path)
    path = _ANGLE_PARAMETER.sub(r"{\1}", path)
    path = _TYPED_PARAMETER.sub(r"{\1}", path)
    in_path: dict[str, object] = {}
    for name in re.findall(r"\{(\w+)\}", path):
        in_path[name] = 1 if name in numbers or name.lower().endswith("id") else SAMPLE
    parts: dict[str, dict[str, object]] = {"query": {}}
    for part, key in _inputs(node):
        if method != "GET" or part == "query":
            value = {"name": f"{SAMPLE}.txt", "content": SAMPLE} if part == "files" else SAMPLE
            parts.setdefault(part, {})[key] = value
    for argument in node.args.args:
        if argument.arg not in in_path and argument.annotation and _last_name(argument.annotation) == "str":
            parts["query"][argument.arg] = SAMPLE
    operation = f"{method} {path}"
    if "json" in parts:
        return Call(operation, path=in_path, query=parts["query"], json=parts["json"])
    return Call(operation, path=in_path, query=parts["query"], form=parts.get("form"), files=parts.get("files"))


def _inputs(node: Definition) -> Iterator[tuple[str, str]]:
    """The part of the request and the key, for each value that a handler looks up."""
    assignments = [x for x in ast.walk(node) if isinstance(x, ast.Assign)]
    bodies = {_last_name(x.targets[0]) for x in assignments if "json'" in ast.dump(x.value)} - {""}
    for holder, key in _lookups(node):
        if not key:
            continue
        if isinstance(holder, ast.Attribute) and holder.attr in _PARTS:
            yield _PARTS[holder.attr], key
        elif _last_name(holder) in bodies or "get_json'" in ast.dump(holder):
            yield "json", key


def _lookups(node: Definition) -> Iterator[tuple[ast.expr, str]]:
    """Each `holder["key"]` and `holder.get("key")`."""
    for each in ast.walk(node):
        if isinstance(each, ast.Subscript):
            yield each.value, "".join(map(_text, ast.walk(each.slice)))
        elif isinstance(each, ast.Call) and each.args:
            method = each.func
            if isinstance(method, ast.Attribute) and method.attr == "get":
                yield method.value, _text(each.args[0])


def _prefixes(tree: ast.AST) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            given = (_text(x.value) for x in node.value.keywords if x.arg in ("prefix", "url_prefix"))
            yield from ((_last_name(node.targets[0]), prefix) for prefix in given)


def _last_name(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Name):
        return node.id
    return ""


def _text(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
