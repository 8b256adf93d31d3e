"""unittest's assertions, as pytest writes them."""

import ast

from ...code.editor import Source
from ...executor.measurements.maintenance.checks import ASSERTIONS, tolerance

_WAITS = {"assertRaises": "raises", "assertWarns": "warns"}
_LOOSE = (ast.BoolOp, ast.Compare, ast.IfExp, ast.Lambda, ast.NamedExpr, ast.Tuple, ast.GeneratorExp, ast.Yield)
_WIDTH = 100


def statement_for(source: Source, node: ast.stmt, call: ast.Call, name: str) -> str | None:
    """For a call that is a statement. None if pytest has nothing that means the same."""
    margin, of = source.margin(node), source.of
    given = {each.arg: each.value for each in call.keywords}
    if name in ("fail", "skipTest"):
        return f"pytest.{name.removesuffix('Test')}({', '.join(map(of, [*call.args, *given.values()]))})"
    if wait := waiting_for(source, call, name):
        function, *arguments = call.args[1 + ("Regex" in name) :] or [None]
        rest = [
            *(of(each) for each in arguments if each),
            *(source.places.text[slice(*source.places.span(k))] for k in call.keywords),
        ]
        function = None if isinstance(function, ast.Starred) else function
        step = "\t" if "\t" in margin else "    "
        return f"with {wait}:\n{margin}{step}{_side(source, function)}({', '.join(rest)})" if function else None
    form, extra = ASSERTIONS.get(name), 0
    if name in ("assertAlmostEqual", "assertNotAlmostEqual") and (most := tolerance(call)):
        form, extra = f"{{0}} {'!=' if 'Not' in name else '=='} pytest.approx({{1}}, abs={most})", 1
    count = 1 + ("{1}" in (form or ""))
    plain = not any(isinstance(each, ast.Starred) for each in call.args) and given.keys() <= {"msg", "places", "delta"}
    if form is None or len(call.args) < count or not plain:
        return None
    if name == "assertCountEqual" and any(isinstance(n, ast.Dict) for each in call.args[:2] for n in ast.walk(each)):
        form = "sorted({0}, key=repr) == sorted({1}, key=repr)"
    bare = form == "{0}" or form.partition("(")[0].removeprefix("not ") in ("isinstance", "re.search", "sorted", "list")
    sides = [_side(source, each, bare=bare) for each in call.args[:count]]
    claim = form.format(*sides)
    message = given.get("msg") or next(iter(call.args[count + extra :]), None)
    tail = f", {_side(source, message, bare=True)}" if message else ""
    if " == " in form and "\n" not in claim and len(margin + claim) > max(_WIDTH, *map(len, source.places.lines)):
        claim = f"(\n{margin}    {claim}\n{margin})"
    return f"assert {claim}{tail}"


def waiting_for(source: Source, call: ast.Call, name: str) -> str | None:
    wait, matches = _WAITS.get(name.removesuffix("Regexp").removesuffix("Regex")), "Regex" in name
    if wait is None or len(call.args) < 1 + matches:
        return None
    return f"pytest.{wait}({source.of(call.args[0])}{f', match={source.of(call.args[1])}' if matches else ''})"


def _side(source: Source, node: ast.expr, *, bare: bool = False) -> str:
    """In parentheses if it binds too loosely, or if its lines were held together only by the call's."""
    text = source.of(node)
    loose = isinstance(node, _LOOSE) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))
    wrapped = isinstance(node, ast.Tuple | ast.GeneratorExp) and text.startswith("(")
    try:
        ast.parse(text, mode="eval")
    except SyntaxError:
        return f"({text})"
    return f"({text})" if loose and not wrapped and not bare else text
