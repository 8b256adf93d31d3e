"""Scripts from the report's own code, without the stopwatch that its author put round it."""

import ast
import re
from collections.abc import Iterator, Sequence

from ...code.codebase import Codebase, parse
from ...code.syntax import called
from ..one_prompt.imports import imports_for
from ..reproduce import document, snippets
from ..reproduce.layout import without_prints
from ..reproduce.syntax import DEFINITIONS, IMPORTS, all_writes, reads, walk_all, writes
from .scripts import Script, calls_in, opened, unawaited
from .workloads import Workload, statements

ORIGIN = "the report's example"
_CLOCK = re.compile(
    r"(?:\w+\.)?(?:time|perf_counter|process_time|monotonic|default_timer|timer)(?:_ns)?|.*datetime\.now"
)
_TIMER = re.compile(r"(?:timeit\.)?(?:timeit|repeat)|(?:cProfile|profile)\.run")
_MAGIC = re.compile(r"(?m)^(\s*(?:In ?\[\d*\]: |>>> )?)%%?(?:timeit|time|prun)\b(?: -\w ?\d+)* ?")
_INLINE_CALL = re.compile(r"`([^`\n]{3,300}\))`")
_MOST_STATEMENTS, _MOST_ACTIONS, _MOST_INLINE = 80, 3, 6
_LONGEST_REPORT = 200_000


def from_report(text: str, codebase: Codebase, names: Sequence[str], *, reported: bool) -> Iterator[Script]:
    """`names` are of the functions that the report blames."""
    blocks = document.blocks(_MAGIC.sub(r"\1", text[:_LONGEST_REPORT]))
    code: list[ast.stmt] = []
    for block in blocks:
        if block.kind == "literal":
            code += [snippet.node for snippet in snippets.read(block.text)[0]]
    code = [node for node in code if not (isinstance(node, DEFINITIONS) and _is_quoted(node, codebase))]
    prose = "\n".join(block.text for block in blocks if block.kind != "literal")
    trees = [parse(span) for span in _INLINE_CALL.findall(prose)[:_MOST_INLINE]]
    inline = [tree.body for tree in trees if tree]
    imports = [node for node in code if isinstance(node, IMPORTS)]
    for body in (code[:_MOST_STATEMENTS], *inline):
        yield from scripts_of(body, imports, codebase, names, Workload(origin=ORIGIN, reported=reported))


def scripts_of(
    code: Sequence[ast.stmt], imports: Sequence[ast.stmt], codebase: Codebase, names: Sequence[str], about: Workload
) -> Iterator[Script]:
    flat = list(_unwrapped(code, _largest(code)))
    imports = [*imports, *(node for node in flat if isinstance(node, IMPORTS))]
    body, timed = _without_clocks([node for node in flat if not isinstance(node, IMPORTS)])
    lines = imports_for(body, codebase, imports, ())
    ours = all_writes(statements([line for line in lines if line.split()[1].partition(".")[0] in codebase.packages]))
    calling = _calling(body, ours)
    blamed = [at for at in calling if _calls_any(body[at], names)]
    spans: list[tuple[int, int]] = []
    for span in timed:
        if inside := [at for at in calling if at in span]:
            spans.append((inside[0], inside[-1]))
    spans = spans[::-1] or [(at, at) for at in (*reversed(blamed), *reversed(calling))]
    for first, last in list(dict.fromkeys(spans))[:_MOST_ACTIONS]:
        setup = [node for at, node in enumerate(body[:first]) if not (at in blamed and _same_call(node, body[last]))]
        used = imports_for([*setup, *body[first : last + 1]], codebase, imports, ())
        about = Workload(origin=about.origin, reported=about.reported, subject=about.subject, imports=tuple(used))
        yield Script(about=about, setup=setup, action=body[first : last + 1])


def _is_quoted(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, codebase: Codebase) -> bool:
    """A definition of one of the project's names is a quotation or a proposed fix, and would hide the real one."""
    return node.name != "main" and bool(codebase.find(node.name))


def _calls_any(node: ast.stmt, names: Sequence[str]) -> bool:
    return any(called(call) in names for call in calls_in(node))


def _same_call(one: ast.stmt, other: ast.stmt) -> bool:
    """A report often makes the same call at several sizes."""
    if not (isinstance(one, ast.Expr) and isinstance(other, ast.Expr)):
        return False
    return _first_callee(one) == _first_callee(other)


def _first_callee(node: ast.stmt) -> str | None:
    calls = calls_in(node)
    return ast.unparse(calls[0].func) if calls else None


def _largest(code: Sequence[ast.AST]) -> int:
    values = [part.value for part in walk_all(code) if isinstance(part, ast.Constant)]
    return max((value for value in values if type(value) is int), default=1000)


def _is_timing(node: ast.AST) -> bool:
    callees = (ast.unparse(call.func) for call in calls_in(node))
    return any(_CLOCK.fullmatch(name) or _TIMER.fullmatch(name) for name in callees)


def _unwrapped(code: Sequence[ast.stmt], size: int) -> Iterator[ast.stmt]:
    """Opens a loop over sizes and a function that times one size. What `timeit` is given is put between clocks."""
    timers: set[str] = set()
    for node in opened(code):
        match node:
            case ast.For(target=ast.Name(id=name), iter=ast.Tuple(elts=[*_, last]) | ast.List(elts=[*_, last])) if (
                not reads(last) and _largest([last]) >= 10 and not isinstance(getattr(last, "value", 0), str)
            ):
                yield from statements([f"{name} = {ast.unparse(last)}"])
                yield from _unwrapped([part for part in node.body if not reads(part) & timers], size)
            case ast.For(target=ast.Name(id=name)) if _is_timing(node):
                yield from statements([f"{name} = {size}"])
                yield from _unwrapped(node.body, size)
            case ast.FunctionDef(args=ast.arguments(args=[] | [_] as parameters, vararg=None)) if _is_timing(node):
                timers.add(node.name)
                yield from statements([f"{parameter.arg} = {size}" for parameter in parameters])
                yield from _unwrapped([_without_return(part) for part in node.body], size)
            case ast.Assert(test=ast.Compare(left=ast.Call() as call)):
                yield ast.Expr(call)
            case _ if isinstance(node, ast.Assert | ast.Return) or reads(node) & timers:
                pass
            case _:
                timer = next((call for call in calls_in(node) if _TIMER.fullmatch(ast.unparse(call.func))), None)
                yield from _timed_by(timer) if timer else [node]


def _without_return(node: ast.stmt) -> ast.stmt:
    if isinstance(node, ast.Return) and node.value:
        return ast.Expr(node.value)
    return node


def _timed_by(timer: ast.Call) -> list[ast.stmt]:
    given = dict(zip(("stmt", "setup"), timer.args, strict=False))
    given |= {keyword.arg or "": keyword.value for keyword in timer.keywords}

    def code(node: ast.expr | None) -> list[ast.stmt]:
        if node is None:
            return []
        if isinstance(node, ast.Constant):
            tree = parse(str(node.value))
            return tree.body if tree else []
        if isinstance(node, ast.Lambda):
            return [ast.Expr(node.body)]
        return [ast.Expr(ast.Call(node, [], []))]

    setup = [node for node in code(given.get("setup")) if getattr(node, "module", "") != "__main__"]
    return [*setup, *statements(["time.time()"]), *code(given.get("stmt")), *statements(["time.time()"])]


def _without_clocks(code: Sequence[ast.stmt]) -> tuple[list[ast.stmt], list[range]]:
    """The other statements, and which of them stood between two readings of a clock."""
    body: list[ast.stmt] = []
    marks: list[int] = []
    times: set[str] = set()
    for node in code:
        if not isinstance(node, DEFINITIONS) and (_is_timing(node) or reads(node) & times):
            if _is_timing(node):
                marks.append(len(body))
            times |= writes(node)
        elif not isinstance(quiet := without_prints(unawaited(node), crashing=False), ast.Pass):
            body.append(quiet)
    return body, [range(start, end) for start, end in zip(marks[::2], marks[1::2], strict=False)]


def _calling(body: Sequence[ast.stmt], ours: set[str]) -> list[int]:
    """The statements that call the project, or something that it made."""
    found: list[int] = []
    for at, node in enumerate(body):
        uses_ours = bool(reads(node) & ours)
        calls_ours = any(reads(call.func) & ours for call in calls_in(node))
        loops_over_ours = isinstance(node, ast.For) and uses_ours
        if (calls_ours or loops_over_ours) and not isinstance(node, DEFINITIONS):
            found.append(at)
        if uses_ours:
            ours = ours | writes(node)
    return found
