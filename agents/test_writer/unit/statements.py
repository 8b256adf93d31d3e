"""Writes the lines that the search recorded as the body of a test, for pytest or unittest."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ....sandbox.guest.unit.request import Line, plain, with_code
from .snippet import Snippet, imported, is_variable, root

Style = Literal["pytest", "unittest"]
_LONGEST_INLINED = 120  # with its marks
_OWN_FOLDER = [
    'tmp_path = __("pathlib:Path")(__("tempfile:mkdtemp")())',
    'self.addCleanup(__("shutil:rmtree"), tmp_path)',
]


def body_of(lines: Sequence[Line], style: Style) -> list[str]:
    """The `message` of a line is code here."""
    lines = _inlined(lines)
    waiting = [line for line in lines if _suspensions(_code(line))]
    if len(waiting) == 1 and (run := _run_by_asyncio(_code(waiting[0]))):
        lines = [with_code(line, run) if line is waiting[0] else line for line in lines]
        waiting = []
    body = _block(lines, style)
    if waiting:
        body = ["async def scenario():", *indented(body), "", '__("asyncio:run")(scenario())']
    body = _with_named_files(body)
    if style == "unittest" and "tmp_path" in fixtures_of(body):
        return [*_OWN_FOLDER, *body]
    return body


def fixtures_of(body: Sequence[str]) -> list[str]:
    used = {node.id for node in Snippet("\n".join(body)).names()}
    return [name for name in ("tmp_path", "monkeypatch", "capsys") if name in used]


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def _code(line: Line) -> Snippet:
    return Snippet(line.get("code", ""))


def _suspensions(code: Snippet) -> list[ast.AST]:
    """Those of the test itself, and not of a function that it defines."""
    if isinstance(code.statement, ast.AsyncFunctionDef | ast.ClassDef):
        return []
    return [node for node in code.nodes() if isinstance(node, ast.Await) or getattr(node, "is_async", False)]


def _run_by_asyncio(code: Snippet) -> str:
    """Empty unless all that it does is to await one thing."""
    if not isinstance(code.value, ast.Await) or len(_suspensions(code)) > 1 or _opening(code):
        return ""
    return code.with_text(code.value, f'__("asyncio:run")({code.of(code.value.value)})')


def _inlined(lines: Sequence[Line]) -> list[Line]:
    """Without variables for what is looked up, or asked of an object, only to be used once in the next line."""
    kept: list[Line] = []
    for at, line in enumerate(lines):
        code = _code(line)
        previous = _code(kept[-1]) if kept and "warns" not in kept[-1] else Snippet("")
        uses = [node for each in lines[at:] for node in _code(each).names() if node.id == previous.variable]
        here = [node for node in code.names() if node.id == previous.variable]
        is_simple = line.get("check") != "raises" and not isinstance(code.statement, ast.Delete | ast.AugAssign)
        if previous.value and len(uses) == len(here) == 1 and is_simple and _reads_well(previous, code, here[0]):
            kept[-1] = with_code(line, code.with_text(here[0], previous.of(previous.value)))
        else:
            kept.append(line)
    return kept


def _reads_well(step: Snippet, code: Snippet, use: ast.Name) -> bool:
    if len(step.text) + len(code.text) > _LONGEST_INLINED:
        return False
    start = root(step.value)
    if is_variable(start):
        return True
    is_constant = isinstance(step.value, ast.Attribute) and step.value.value is start
    is_chain = bool(code.variable) and root(code.value) is use  # as in `every().day`
    return bool(imported(start)) and (is_constant or is_chain)


def _file_name(node: ast.AST) -> ast.Constant | None:
    match node:
        case ast.BinOp(left=ast.Name(id="tmp_path"), op=ast.Div(), right=ast.Constant() as name):
            return name
        case _:
            return None


def _with_named_files(body: list[str]) -> list[str]:
    """A file that is used more than once gets a variable."""
    code = Snippet("\n".join(body))
    uses = Counter(code.of(name) for node in code.nodes() if (name := _file_name(node)))
    repeated = sorted(name for name, count in uses.items() if count > 1)
    variables = dict(zip(repeated, ("path", "other_path"), strict=False))

    def variable(node: ast.expr) -> str | None:
        owner = node.value if isinstance(node, ast.Attribute) else node  # whose brackets go too
        name = _file_name(owner)
        found = variables.get(code.of(name)) if name else None
        return f"{found}.{node.attr}" if found and isinstance(node, ast.Attribute) else found

    assignments = [f"{variable} = tmp_path / {name}" for name, variable in variables.items()]
    return [*assignments, *code.replaced(variable).split("\n")]


def _block(lines: Sequence[Line], style: Style) -> list[str]:
    body: list[str] = []
    for index, line in enumerate(lines):
        if "check" not in line and (opening := _opening(_code(line))):
            return [*body, opening, *indented(_block(lines[index + 1 :], style) or ["pass"])]
        statements = _statements(line, style)
        if warns := line.get("warns"):
            warning = f"with pytest.warns({warns}):" if style == "pytest" else f"with self.assertWarns({warns}):"
            statements = [warning, *indented(statements)]
        if style == "unittest" and any(each.get("check") == "prints" for each in lines[index + 1 : index + 2]):
            capture = 'with __("contextlib:redirect_stdout")(__("io:StringIO")()) as output:'
            body, statements = [], [capture, *indented([*body, *statements])]
        body += statements
    return body


def _opening(code: Snippet) -> str:
    """The first line of a `with`, if the code enters a context."""
    match code.value:
        case ast.Call(func=ast.Name(id="_enter"), args=[context]):
            start = f"with {code.of(context)}"
        case ast.Await(value=ast.Call(func=ast.Name(id="_enter_async"), args=[context])):
            start = f"async with {code.of(context)}"
        case _:
            return ""
    return f"{start} as {code.variable}:" if code.variable else f"{start}:"


def _tidied(code: Snippet) -> Snippet:
    """Without the brackets and the `iter` that the search needed, and a reader does not."""
    match code.value:
        case ast.Call(func=ast.Name(id="list"), args=[ast.Call(func=ast.Name(id="iter"), args=[inner]) as whole]):
            return Snippet(code.with_text(whole, code.of(inner)))
        case ast.Call(func=ast.Name(id=function), args=[ast.Compare() as inner], keywords=[]):
            return Snippet(code.with_text(code.value, f"{function}({code.of(inner)})"))
        case ast.Compare():
            start = f"{code.variable} = " if code.variable else ""
            return Snippet(start + code.of(code.value))
        case _:
            return code


def _statements(line: Line, style: Style) -> list[str]:
    code = _tidied(_code(line))
    check, expected = line.get("check", ""), plain(line.get("expected", ""))
    if check == "raises":
        return _raises(code, expected, line.get("message", ""), style)
    if check == "prints":
        code, check = Snippet("output.getvalue()" if style == "unittest" else "capsys.readouterr().out"), "=="
    if check:
        return [_for_unittest(code, check, expected) if style == "unittest" else _for_pytest(code, check, expected)]
    match code.statement:
        case ast.Assign(targets=[ast.Subscript(value=owner)], value=ast.List(elts=words)) if imported(owner):
            return _with_command_line(", ".join(['"prog"', *map(code.of, words)]), style)
        case _:
            return [*code.text.split("\n"), ""] if "\n" in code.text else [code.text]


def _with_command_line(words: str, style: Style) -> list[str]:
    if style == "pytest":
        return [f'monkeypatch.setattr("sys.argv", [{words}])']
    patcher = f'patcher = __("unittest.mock:patch")("sys.argv", [{words}])'
    return [patcher, "patcher.start()", "self.addCleanup(patcher.stop)"]


def _for_pytest(code: Snippet, check: str, expected: str) -> str:
    match code.expression, check, expected:
        case _, "nan", _:
            return f'assert __("math:isnan")({code.text})'
        case _, "isinstance", _:
            return f"assert isinstance({code.text}, {expected})"
        case _, "approx", _:
            return f'assert {code.text} == __("pytest:approx")({expected})'
        case ast.Compare(), "is", "True":
            return f"assert {code.text}"
        case ast.Compare(left=item, ops=[ast.In()], comparators=[holder]), "is", "False":
            return f"assert {code.of(item)} not in {code.of(holder)}"
        case ast.Compare(), _, _:
            return f"assert ({code.text}) {check} {expected}"
        case _:
            return f"assert {code.text} {check} {expected}"


def _for_unittest(code: Snippet, check: str, expected: str) -> str:
    if check == "nan":
        return f'self.assertTrue(__("math:isnan")({code.text}))'
    if check == "approx" and isinstance(Snippet(expected).expression, ast.List | ast.Tuple):
        return _for_pytest(code, check, expected)  # `assertAlmostEqual` does not compare sequences
    if check == "approx":
        return f"self.assertAlmostEqual({code.text}, {expected}, delta=abs({expected}) * 1e-6)"
    if (check, expected) == ("is", "None"):
        return f"self.assertIsNone({code.text})"
    method = {"==": "assertEqual", "is": "assertIs", "isinstance": "assertIsInstance"}[check]
    return f"self.{method}({code.text}, {expected})"


def _raises(code: Snippet, error: str, message: str, style: Style) -> list[str]:
    if style == "unittest":
        expecting = f"self.assertRaisesRegex({error}, {message})" if message else f"self.assertRaises({error})"
    else:
        expecting = f"pytest.raises({error}, match={message})" if message else f"pytest.raises({error})"
    if opening := _opening(code):
        return [f"with {expecting}:", *indented([opening, "    pass"])]
    looks_idle = isinstance(code.expression, ast.Compare | ast.Attribute | ast.Subscript)
    return [f"with {expecting}:", f"    _ = {code.text}" if looks_idle else f"    {code.text}"]
