"""Ways to make a script grow with n: by its numbers, by its literals, or by doing its set-up again and again."""

import ast
import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product, zip_longest

from ..reproduce.syntax import DEFINITIONS, all_reads, all_writes, reads, walk_all
from .scripts import Script, calls_in
from .workloads import Workload, expression, growing_inputs, statements

# Shuffled with a quarter repeated, so that the result says something; then in order, for code that insists.
_KEYS = ("keys = [i * 7919 % (n - n // 4) for i in range(n)]", "keys = list(range(n))")
_LARGE, _MOST_SITES = 20, 4
_QUERY_NUMBER = re.compile(r"(?<==)\d+(?=&|$)")
Change = Callable[[ast.expr], ast.expr]


def scaled(script: Script) -> Iterator[Workload]:
    """The likeliest first. A script that is large already says which of its numbers is the size."""
    script = script.prepared()
    numbers = _numbers(script.nodes)
    large = sorted({value for value in numbers.values() if value >= _LARGE}, reverse=True)
    for value in large[:3]:
        yield from _by_numbers(script, numbers, value)
    yield from _by_query(script)
    kinds = (_by_collections(script), _by_repetition(script), _by_arguments(script, numbers), _by_texts(script))
    yield from interleaved(kinds)


def interleaved(groups: Iterable[Iterable[Workload]]) -> Iterator[Workload]:
    """The first of each group, then the second of each, and so on."""
    for turn in zip_longest(*groups):
        yield from filter(None, turn)


def _by_arguments(script: Script, numbers: Mapping[int, int]) -> Iterator[Workload]:
    for at in [at for at in _numbers(script.action, len(_walk(script.setup))) if numbers[at] < _LARGE][:2]:
        yield _changed(script, {at: lambda _: expression("n")}).workload()


def _walk(nodes: Sequence[ast.AST]) -> list[ast.AST]:
    """Places in this list name the same nodes in any copy."""
    return list(walk_all(nodes))


def _changed(script: Script, changes: Mapping[int, Change]) -> Script:
    script = script.copied()
    wanted = {id(node): changes[at] for at, node in enumerate(_walk(script.nodes)) if at in changes}

    class Changing(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if id(node) in wanted and isinstance(node, ast.expr):
                return wanted[id(node)](node)
            return self.generic_visit(node)

    for node in script.nodes:
        Changing().visit(node)
    return script


def _value(node: ast.AST) -> int | None:
    match node:
        case ast.Constant(value=int(value)) if not isinstance(value, bool):
            return value
        case ast.Call(func=ast.Name(id="int"), args=[ast.Constant(value=float(value))]) if abs(value) < 1e18:
            return int(value)
        case ast.BinOp(op=ast.Mult() | ast.Pow() as operator) if (a := _value(node.left)) and (b := _value(node.right)):
            if isinstance(operator, ast.Mult):
                return a * b
            return a**b if a < 1000 and 0 < b < 40 else None
        case _:
            return None


def _numbers(nodes: Sequence[ast.stmt], first: int = 0) -> dict[int, int]:
    found: dict[int, int] = {}
    covered: set[int] = set()
    for at, node in enumerate(_walk(nodes), first):
        is_seed = isinstance(node, ast.Call) and re.search(r"(?:seed|Random|default_rng)$", ast.unparse(node.func))
        if id(node) in covered:
            continue
        value = _value(node)
        if value is not None:
            found[at] = value
        if value is not None or is_seed:
            covered.update(map(id, ast.walk(node)))
    return found


def _by_numbers(script: Script, numbers: Mapping[int, int], size: int) -> Iterator[Workload]:
    def follows(value: int) -> Change:
        share, times = round(size / value), round(value / size)
        if share > 1:
            text = f"max(n // {share}, 1)"
        elif times > 1:
            text = f"{times} * n"
        else:
            text = "n"
        return lambda _: expression(text)

    least = max(size / 50, 5 * _LARGE)
    alike = {at: follows(value) for at, value in numbers.items() if value >= least or value == size}
    equal = {at: change for at, change in alike.items() if numbers[at] == size}
    for changes in (alike, equal):
        workload = _inlined(_changed(script, changes)).workload()
        yield counted_inputs(replace(workload, size=size))


def counted_inputs(workload: Workload) -> Workload:
    return replace(workload, inputs=growing_inputs([*workload.setup, *workload.action, workload.result]))


def _inlined(script: Script) -> Script:
    """`size = n` goes, and its uses say `n`."""
    for node in script.setup:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Name(id="n")):
                uses = [part for part in _walk(script.nodes) if isinstance(part, ast.Name) and part.id == name]
                if sum(isinstance(use.ctx, ast.Store) for use in uses) == 1:
                    for use in uses:
                        use.id = "n"
                    return _inlined(replace(script, setup=[other for other in script.setup if other is not node]))
            case _:
                pass
    return script


def _by_query(script: Script) -> Iterator[Workload]:
    for at, node in enumerate(_walk(script.action), len(_walk(script.setup))):
        if isinstance(node, ast.Constant) and isinstance(path := node.value, str) and path.startswith("/"):
            for number in list(_QUERY_NUMBER.finditer(path))[:_MOST_SITES]:
                text = _formatted(path[: number.start()], "n", path[number.end() :])
                workload = _changed(script, {at: lambda _, text=text: text}).workload()
                yield replace(workload, size=int(number[0][:9]))


def _formatted(before: str, name: str, after: str = "") -> ast.expr:
    return ast.JoinedStr([ast.Constant(before), ast.FormattedValue(expression(name), -1), ast.Constant(after)])


def _literals(script: Script) -> list[tuple[int, ast.AST, bool]]:
    """The nodes outside any list, loop or definition, and whether each is a whole argument or variable."""
    nodes = _walk(script.nodes)
    inner: set[int] = set()
    for node in nodes:
        if isinstance(node, (ast.List, ast.Set, ast.For, ast.ListComp, *DEFINITIONS)):
            inner.update(id(part) for part in ast.walk(node) if part is not node)
    given = [node.value for node in script.setup if isinstance(node, ast.Assign)]
    for node in script.action:
        for call in calls_in(node):
            given += _arguments(call)
    whole = set(map(id, given))
    return [(at, node, id(node) in whole) for at, node in enumerate(nodes) if id(node) not in inner]


def _by_collections(script: Script) -> Iterator[Workload]:
    lists = [at for at, node, whole in _literals(script) if _is_collection(node, whole)][-_MOST_SITES:]
    groups = [[at] for at in reversed(lists)]
    if len(lists) > 1:
        groups.append(lists)
    for keys, first_only, group in product(_KEYS, (False, True), groups):
        grown = _changed(script, dict.fromkeys(group, lambda node, only=first_only: _grown(node, only)))
        with_keys = replace(grown, setup=[*statements([keys]), *grown.setup])
        yield replace(with_keys.workload(), inputs=len(group))


def _by_texts(script: Script) -> Iterator[Workload]:
    texts = [(at, node.value) for at, node, whole in _literals(script) if whole and isinstance(node, ast.Constant)]
    for at, text in reversed(texts[-_MOST_SITES:]):
        for longer in _longer(text):
            yield _changed(script, {at: lambda _, longer=longer: expression(longer)}).prepared(keep="n").workload()


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _is_collection(node: ast.AST, whole: bool) -> bool:
    if isinstance(node, ast.Dict):
        return whole and bool(node.keys) and None not in node.keys
    sequence = isinstance(node, ast.List | ast.Set) or (whole and isinstance(node, ast.Tuple))
    return sequence and bool(getattr(node, "elts", ())) and not isinstance(getattr(node, "ctx", None), ast.Store)


def _grown(node: ast.expr, first_only: bool) -> ast.expr:
    if isinstance(node, ast.Dict):
        key, value = (ast.unparse(_varied(part or node, "k", first_only)) for part in (node.keys[0], node.values[0]))
        return expression(f"{{{key}: {value} for k in keys}}")
    first: ast.expr = vars(node)["elts"][0]
    item = ast.unparse(_varied(first, "k", first_only))
    items = "keys" if item == "k" else f"{item} for k in keys"
    listed = isinstance(node, ast.List) and item != "k"
    return expression(f"[{items}]" if listed else f"{type(node).__name__.lower()}({items})")


def _longer(text: object) -> list[str]:
    if isinstance(text, bytes) and text:
        return [f"{text!r} * n"]
    if not isinstance(text, str) or not text or text.startswith("/"):
        return []
    separator = next((mark for mark in "\n,; " if mark in text.strip()), " ")
    piece = ast.unparse(_formatted(text.strip().split(separator)[0], "i"))
    joined = f"{separator!r}.join({piece} for i in range(n))"
    return [joined, f"{text!r} * n", f"{separator!r}.join([{text!r}] * n)", f"{text[0]!r} * n + '!'"]


def _varied(template: ast.AST, name: str, first_only: bool, *, numbers: bool = True) -> ast.AST:
    """The same thing, with its strings and numbers made to differ by `name`. Keys, paths and SQL stay."""
    done: list[object] = []

    class Varying(ast.NodeTransformer):
        def visit_Dict(self, node: ast.Dict) -> ast.AST:
            return ast.Dict(node.keys, [self.visit(value) for value in node.values])

        def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
            return node

        def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
            node.value = self.visit(node.value)
            return node

        def visit_Constant(self, node: ast.Constant) -> ast.AST:
            value = node.value
            if first_only and done:
                return node
            if isinstance(value, str) and not re.match(r"(?i)/|\s*(?:insert|update|select)\s", value):
                done.append(value)
                user, at, host = value.partition("@")
                return _formatted(user, name, at + host)
            if type(value) in (int, float) and numbers:
                done.append(value)
                return expression(name if type(value) is int and template is original else f"{value} + {name}")
            return node

    original = template if isinstance(template, ast.Constant) else None
    return ast.fix_missing_locations(Varying().visit(copy.deepcopy(template)))


def _by_repetition(script: Script) -> Iterator[Workload]:
    """Statements that put something into an object, a database or an app are done n times."""
    adding = [at for at, node in enumerate(script.setup) if _adds(node, all_writes(script.setup[:at]))]
    # Of each kind, the one that says the most: an earlier one may be there to be refused.
    ranked = sorted(adding, key=lambda at: (len(_walk([script.setup[at]])), -at))
    kinds = {_kind(script.setup[at]): at for at in ranked}
    firsts = sorted(kinds.values())
    groups = [[at] for at in reversed(firsts[-_MOST_SITES:])]
    if len(firsts) > 1:
        groups += [firsts, firsts[-2:]]
    for (first_only, numbers), group in product(((False, False), (False, True), (True, True)), groups):
        body = [_varied(_repeatable(script.setup[at]), "i", first_only, numbers=numbers) for at in group]
        kinds_done = {_kind(script.setup[at]) for at in group}
        rest: list[ast.stmt] = []
        for at, node in enumerate(script.setup):
            moved = at in group and _repeatable(node) is node
            redundant = at in adding and isinstance(node, ast.Expr) and _kind(node) in kinds_done
            if not moved and not redundant:
                rest.append(node)
        after = sum(node in rest for node in script.setup[: group[-1]])
        yield replace(script, setup=[*rest[:after], _loop(body), *rest[after:]]).workload()
    if len(script.action) == 1 and _adds(script.action[0], all_writes(script.setup)):
        for first_only in (False, True):
            yield replace(script, action=[_loop([_varied(script.action[0], "i", first_only)])]).workload()


def _repeatable(node: ast.stmt) -> ast.stmt:
    """A call within an f-string is repeated on its own."""
    return ast.Expr(calls_in(node)[0]) if isinstance(getattr(node, "value", None), ast.JoinedStr) else node


def _loop(body: Sequence[ast.AST]) -> ast.stmt:
    lines = "".join(f"\n    {line}" for node in body for line in ast.unparse(node).split("\n"))
    return statements([f"for i in range(n):{lines}"])[0]


def _kind(node: ast.stmt) -> str:
    call = calls_in(node)[0]
    texts = [part.value for part in call.args[:1] if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return ast.unparse(call.func) + "".join(text[:30] for text in texts if re.match(r"(?i)/|\s*insert\s", text))


def _adds(node: ast.stmt, made: set[str]) -> bool:
    calls = calls_in(node) if isinstance(node, ast.Expr | ast.Assign) else []
    if not calls or not all_reads(calls[:1]) & made or "stack" in reads(node):
        return False
    reading = re.search(r"(?i)\.get$|log_?in|sign_?in|create table|connect|client$|_app$", _kind(node))
    return not reading and any(isinstance(part, ast.Constant) for part in ast.walk(calls[0]))
