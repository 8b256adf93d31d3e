"""Writes a find as a test beside its host, in the host's style."""

import ast
import copy
import io
import re
import textwrap
import tokenize

from ....sandbox.guest.amplify.programs import loads, stores
from ....sandbox.guest.amplify.request import RESULT, Check, Find, opens_block
from ...code.codebase import parse
from ...code.syntax import Function
from ..unit.layout import WIDTH, wrapped

_IMPORTED = re.compile(r"""__\((["'])([\w.]+):(\w+)([\w.]*)\1\)""")
_SURROUNDINGS = ("patch", "override_settings")
_PLAIN = {
    "==": "assert {code} == {expected}",
    "is": "assert {code} is {expected}",
    "approx": 'assert {code} == __("pytest:approx")({expected})',
    "has": "assert {expected} in {code}",
    "lacks": "assert {expected} not in {code}",
    "starts": "assert {code}.startswith({expected})",
    "true": "assert {code}",
}
_METHODS = {
    "==": "self.assertEqual({code}, {expected})",
    "is": "self.assertIs({code}, {expected})",
    "approx": "self.assertAlmostEqual({code}, {expected}, places=5)",
    "has": "self.assertIn({expected}, {code})",
    "lacks": "self.assertNotIn({expected}, {code})",
    "starts": "self.assertTrue({code}.startswith({expected}))",
    "true": "self.assertTrue({code})",
}


def render(find: Find, name: str, host: Function, file_text: str) -> str:
    """Its imports, and then its definition at the margin. Raises SyntaxError if the find is not valid Python."""
    uses_methods = find["is_unittest"] and not _has_assert(host)
    lines: list[str] = []
    indent = "    "
    checking_indent = indent  # what only changes the action's surroundings need not last for the assertions
    for step in _without_dead_names(find):
        lines += textwrap.indent(step, indent).split("\n")
        if opens_block(step):
            indent += "    "
            if stores(step) or not any(word in step for word in _SURROUNDINGS):
                checking_indent = indent
    acting, checking = _ending(find, uses_methods=uses_methods)
    if not acting:
        checking_indent = indent
    for part, margin in ((acting, indent), (checking, checking_indent)):
        if part and lines and not opens_block(lines[-1]):
            lines.append("")
        lines += [margin + line for line in part]
    code = "\n".join([*_header(name, host, find["without"]), *lines])
    imports, code = _with_imports(code)
    meaning = ast.dump(ast.parse(code))
    code = _requoted(code, '"' if file_text.count('"') >= file_text.count("'") else "'")
    laid_out = "\n".join(part for line in code.split("\n") for part in _laid_out(line))
    module = parse(laid_out)
    if module and ast.dump(module) == meaning:  # the layout knows brackets, and not Python
        code = laid_out
    return "\n".join([*imports, *[""] * bool(imports), code]) + "\n"


def _without_dead_names(find: Find) -> list[str]:
    """The host kept a result for an assertion that is gone."""
    checked = [text for check in find["checks"] for text in (check["before"], check["code"], check["expected"])]
    wanted = {name for text in (find["action"], *checked) for name in loads(text)}
    steps: list[str] = []
    for step in reversed(find["steps"]):
        name, _, value = step.partition(" = ")
        steps.insert(0, value if name.isidentifier() and name not in wanted else step)
        wanted = (wanted - stores(step)) | loads(step)
    return steps


def _laid_out(line: str) -> list[str]:
    lines = wrapped(line)
    head, _, text = line.partition(" == ")
    if len(lines) > 1 or len(line) <= WIDTH or not text.startswith(("'", '"')):
        return lines
    indent = " " * (len(line) - len(line.lstrip()))
    return [f"{head} == (", f"{indent}    {text}", f"{indent})"]


def _has_assert(host: Function) -> bool:
    return any(isinstance(node, ast.Assert) for node in ast.walk(host))


def _header(name: str, host: Function, without: list[str]) -> list[str]:
    """The host's, less its cases and the fixtures that are not needed."""
    decorators: list[str] = []
    cases = list(without)
    for decorator in host.decorator_list:
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("parametrize") and decorator.args:
            cases += re.findall(r"\w+", ast.unparse(decorator.args[0]))
        else:
            decorators.append(f"@{ast.unparse(decorator)}")
    parameters = copy.copy(host.args)
    parameters.args = [each for each in host.args.args if each.arg not in cases]
    named = [pair for pair in zip(host.args.kwonlyargs, host.args.kw_defaults, strict=True) if pair[0].arg not in cases]
    parameters.kwonlyargs = [parameter for parameter, _ in named]
    parameters.kw_defaults = [default for _, default in named]
    returns = " -> None" if host.returns else ""
    word = "async def" if isinstance(host, ast.AsyncFunctionDef) else "def"
    return [*decorators, f"{word} {name}({ast.unparse(parameters)}){returns}:"]


def _ending(find: Find, *, uses_methods: bool) -> tuple[list[str], list[str]]:
    """The action and the assertions."""
    action, checks = find["action"], find["checks"]
    result = find["result"]
    uses = [check for check in checks if RESULT in check["code"] + check["before"]]
    if checks[0]["relation"] == "raises":
        lines = [_expecting(checks[0], uses_methods=uses_methods), f"    {action}"]
        checks = checks[1:]
    elif len(checks) == len(uses) == 1 and uses[0]["code"] == RESULT and len(action) < 50:
        lines, result = [], action
    else:
        lines = [f"{result} = {action}" if uses else action]
    if any(check["code"] == "output.getvalue()" for check in checks):
        capture = 'with __("contextlib:redirect_stdout")(__("io:StringIO")()) as output:'
        lines = [capture, *(f"    {line}" for line in lines)]
    checking: list[str] = []
    for check in checks:
        before = check["before"].replace(RESULT, result)
        if before and before.split("\n")[0] not in checking:
            checking += before.split("\n")
        checking.append(_assertion(check, result, uses_methods=uses_methods))
    return lines, checking


def _expecting(check: Check, *, uses_methods: bool) -> str:
    error, message = check["code"], check["expected"]
    if uses_methods:
        return f"with self.assertRaisesRegex({error}, {message}):" if message else f"with self.assertRaises({error}):"
    return f"with pytest.raises({error}, match={message}):" if message else f"with pytest.raises({error}):"


def _assertion(check: Check, result: str, *, uses_methods: bool) -> str:
    code, expected = check["code"].replace(RESULT, result, 1), check["expected"]
    if uses_methods and (check["relation"], expected) == ("is", "None"):
        return f"self.assertIsNone({code})"
    forms = _METHODS if uses_methods else _PLAIN
    return forms[check["relation"]].format(code=code, expected=expected)


def _with_imports(code: str) -> tuple[list[str], str]:
    imports = {"import pytest"} if "with pytest." in code else set[str]()

    def spell(found: re.Match[str]) -> str:
        _, module, name, rest = found.groups()
        if module in ("os", "asyncio", "pytest", "io"):
            imports.add(f"import {module}")
            return f"{module}.{name}{rest}"
        imports.add(f"from {module} import {name}")
        return name + rest

    code = _IMPORTED.sub(spell, code)
    return sorted(imports), code


def _requoted(code: str, quote: str) -> str:
    """A string keeps its quotes if it holds either kind, or is inside an f-string, where only Python 3.12 is free."""
    lines = code.split("\n")
    depth = 0
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        depth += {"FSTRING_START": 1, "FSTRING_END": -1}.get(tokenize.tok_name[token.type], 0)
        if depth:
            continue
        prefix = len(token.string) - len(token.string.lstrip("rbfRBF"))
        inner = token.string[prefix + 1 : -1]
        if token.type == tokenize.STRING and token.start[0] == token.end[0] and not {"'", '"'} & set(inner):
            line = lines[token.start[0] - 1]
            new = f"{token.string[:prefix]}{quote}{inner}{quote}"
            lines[token.start[0] - 1] = line[: token.start[1]] + new + line[token.end[1] :]
    return "\n".join(lines)
