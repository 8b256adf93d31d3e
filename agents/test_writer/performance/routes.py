"""Scripts for a route that the report names. The app runs in the test's own process, where its work can be counted."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...code.codebase import Codebase
from ...code.syntax import called
from .examples import Example, examples
from .scripts import Script
from .workloads import Workload, expression, statements

_ROUTE = re.compile(
    r"(?:\b(GET|POST|PUT|PATCH) +`?(?:https?://[\w.:-]+)?|https?://(?:localhost|127\.0\.0\.1)(?::\d+)?"
    r"|(?<![\w`])`|(?<= ))(/[\w/?=&%.,{}<>:+-]{0,200})"
)
_METHODS = ("get", "post", "put", "patch")
_REQUEST = r"\.(?:get|post|put|patch)\(f?'/"
_MAKES_A_REQUEST = re.compile(r"""\.(?:get|post)\(\s*f?["']/""")
_PATH_PARAMETER = re.compile(r"[{<][^/]*[}>]")
_FILE_ENDING = re.compile(r"\.(?!json)\w+")
_VIEW = re.compile(r"""@\w+\.(route|get|post|put|patch)\(\s*["'](/[^"']*)["']([^\n]*)\n((?:.*\n?){0,25})""")
_CLIENTS = {
    "Flask": ("", "{}.test_client()"),
    "FastAPI": ("from fastapi.testclient import TestClient", "stack.enter_context(TestClient({}))"),
    "Starlette": ("from starlette.testclient import TestClient", "stack.enter_context(TestClient({}))"),
}
_MOST_ROUTES, _MOST_SCRIPTS = 2, 4


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # with its query

    @property
    def bare(self) -> str:
        return self.path.partition("?")[0].rstrip("/")


def routes_in(report: str) -> list[Route]:
    """Those that are given with a method come first. A path with a file's ending is no route."""
    found = sorted(_ROUTE.findall(report[:50_000]), key=lambda pair: not pair[0])
    routes: list[Route] = []
    for method, path in found:
        if not method and (len(path) <= 1 or _FILE_ENDING.search(path.partition("?")[0])):
            continue
        filled_in = _PATH_PARAMETER.sub("1", path.rstrip(".,:"))
        routes.append(Route((method or "GET").lower(), filled_in))
    firsts = {route.bare: route for route in reversed(routes)}
    return [route for route in dict.fromkeys(routes) if firsts[route.bare] == route][:_MOST_ROUTES]


def from_route(codebase: Codebase, route: Route, *, reported: bool) -> Iterator[Script]:
    about = Workload(origin="", reported=reported)
    paths = [path for path in codebase.test_files[:300] if _MAKES_A_REQUEST.search(codebase.text(path))]
    paths.sort(key=lambda path: route.bare not in codebase.text(path))
    found = [pair for example in examples(codebase, paths, _REQUEST) for pair in _from_example(example, route, about)]
    found.sort(key=lambda pair: pair[0], reverse=True)
    yield from (script for _, script in found[:_MOST_SCRIPTS])
    yield from _made_up(codebase, route, about)


def _path_of(call: ast.Call) -> str:
    """Of a request, with 1 for whatever is filled in."""
    text = ast.unparse(call.args[0]) if call.args and called(call) in _METHODS else ""
    found = re.fullmatch(r"f?'(/.*)'", text)
    return re.sub(r"{[^}]*}", "1", found[1]) if found else ""


def _from_example(example: Example, route: Route, about: Workload) -> Iterator[tuple[tuple[int, int], Script]]:
    """The test's own request if it makes this one; else the reported one after all that the test does."""
    requests = list(example.calls(lambda call: bool(_path_of(call))))
    if not requests:
        return
    same = [(at, c) for at, c in requests if called(c) == route.method and Route("", _path_of(c)).bare == route.bare]
    at, call = same[-1] if same else (len(example.body), requests[0][1])
    if not same or ("?" in route.path and route.method == "get"):
        client = ast.unparse(call.func).rpartition(".")[0]
        headers = "".join(f", {ast.unparse(keyword)}" for keyword in call.keywords if keyword.arg == "headers")
        call = expression(f"{client}.{route.method}({route.path!r}{headers})")
    posts = [_path_of(c).rstrip("/") for before, c in requests if before < at and called(c) == "post"]
    words = set(route.bare.split("/")) - {"", "api"}
    feeds = max((1 + bool(words & set(path.split("/"))) for path in posts), default=0)
    rank = (feeds + bool(same), -len(example.body))
    yield rank, example.script(at, call, about)


def _made_up(codebase: Codebase, route: Route, about: Workload) -> Iterator[Script]:
    """With no test to learn from: the app as its module makes it, filled through its own POST routes."""
    texts = {module: codebase.text(path) for module, path in list(codebase.modules.items())[:300]}
    views = [view for text in texts.values() for view in _views(text)]
    fills: list[str] = []
    for method, path, options, body in views:
        posts = method == "post" or "POST" in options
        if posts and not re.search(r"[{<]|log_?in|sign_?in", path):
            keyword = "data" if ".form" in body else "json"
            fills.append(f"client.post({path!r}, {keyword}={_filled(body, codebase)})")
    for module, text in texts.items():
        found = re.search(rf"(?m)^( *)(\w+)(?:: \w+)? = (?:\w+\.)?({'|'.join(_CLIENTS)})\(", text)
        if not found:
            continue
        indented, name, framework = found.groups()
        factories = re.findall(r"(?m)^def (\w+)\(", text[: found.start()])
        if indented and factories:
            name = factories[-1]
        app = f"{name}()" if indented else name
        needs, client = _CLIENTS[framework]
        imports = tuple(filter(None, (needs, f"from {module} import {name}")))
        setup = statements([f"client = {client.format(app)}", *fills[:3]])
        action = statements([f"client.{route.method}({route.path!r})"])
        yield Script(about=replace(about, origin="the app's routes", imports=imports), setup=setup, action=action)
        return


def _views(text: str) -> Iterator[tuple[str, str, str, str]]:
    for part in re.split(r"(?m)^(?= *@\w+\.(?:route|get|post|put|patch)\()", text):
        if found := _VIEW.search(part):
            yield found[1], found[2], found[3], found[4]


def _filled(body: str, codebase: Codebase) -> dict[str, str]:
    """The keys that a view reads, or the fields of the model that it takes."""
    signature = body.partition("\n")[0]
    declared: list[str] = []
    for type_name in re.findall(r": ([A-Z]\w+)", signature):
        for model in codebase.find(type_name)[:1]:
            declared += re.findall(r"(?m)^ +(\w+): [^=\n]+$", codebase.source_of(model))
    return dict.fromkeys(declared or re.findall(r"""(?:\[|\.get\()["'](\w+)["']""", body), "word")
