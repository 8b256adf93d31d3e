"""Turns a script or a transcript, however it was pasted, into statements with what was written beside them."""

import ast
import io
import re
import tokenize
from dataclasses import dataclass
from itertools import islice, takewhile
from textwrap import dedent

from ...code.codebase import parse
from .document import PROMPT, straighten
from .literals import NOT_LITERAL, literal
from .syntax import as_print, has_call, reads, writes
from .tokens import sentences
from .words import GIVES

_MORE = re.compile(r"\s*\.\.\.:?(?: |$)")
_OUT = re.compile(r"\s*Out ?\[\d*\]: ?")
_SHELL = re.compile(r"\s*(?:\$ |% |[%!]\w|pip3? install|python[\d.]* \S+\.py)")
_ONE_LINER = re.compile(r"^(?:\$ )?python[\d.]* -c (['\"])(.+)\1[ \t]*$", re.MULTILINE)
_GAP = re.compile(r"\s*(?:# *)?[(\[<]?(?:\.\.\.|\u2026)(?!.*:$)")
_OUTPUT_AND_REMARK = re.compile(r"([^\n]*?\S)?(?:^| +)(?:# |<-+ ?)([^\n'\"]*|[^\n]*(?:should|expect)[^\n]*)")
_BEFORE_A_RESULT = GIVES | {"expected", "actual", "->", "=>", "-->"}
_REPAIRS = 12


@dataclass
class Snippet:
    node: ast.stmt
    comment: str = ""  # beside it, or on the lines just below
    lead: str = ""  # the comment above it
    shown: str | None = None  # what a transcript has under it
    after_gap: bool = False  # the reporter left out the code above it
    catches: tuple[str, ...] = ()  # the exceptions that a `try` round it is ready for


def read(text: str) -> tuple[list[Snippet], str]:
    """The statements of a literal block, and any output that was pasted after them."""
    if any(PROMPT.match(line) for line in text.split("\n")):
        return _transcript(text), ""
    if command := _ONE_LINER.search(text):
        return _script(command[2])[0], text[command.end() :].strip("\n")
    found, rest = _script(dedent(text))
    if any(_acts(snippet.node) for snippet in found):
        return found, rest
    return [], "\n".join(line for line in text.split("\n") if not line.startswith("$ "))


def _acts(node: ast.stmt) -> bool:
    """Output such as `[1, 2]` or `name: value` parses too."""
    if isinstance(node, ast.Expr):
        return not isinstance(node.value, ast.List | ast.Dict | ast.Set) and has_call(node)
    return not isinstance(node, ast.AnnAssign) or node.value is not None


def _script(text: str) -> tuple[list[Snippet], str]:
    lines = text.split("\n")
    if not parse(text):
        for at, line in enumerate(lines):
            if _SHELL.match(line):
                lines[at] = ""
        if "Traceback (most recent" in text:
            cut = next((n for n, line in enumerate(lines) if "Traceback (most recent" in line), len(lines))
            return _script("\n".join(lines[:cut]))[0], "\n".join(lines[cut:])
    rest: list[str] = []
    for _ in range(_REPAIRS):
        code = "\n".join(lines)
        if tree := parse(code):
            return _annotated(tree, code), "\n".join(rest).strip("\n")
        at = _bad_line(code, len(lines))
        if (mended := _mend(lines[at])) != lines[at]:
            lines[at] = mended
        elif at == 0:
            break
        else:
            lines, rest = lines[:at], lines[at:] + rest
    return [], text


def _bad_line(code: str, count: int) -> int:
    try:
        compile(code, "<report>", "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        return min(max((error.lineno or 1) - 1, 0), count - 1)
    except (ValueError, RecursionError, MemoryError):
        pass
    return 0


def _mend(line: str) -> str:
    if straighten(line) != line:
        return straighten(line)
    if old_print := re.fullmatch(r"(\s*)print ([^#]+)(#.*)?", line):
        return f"{old_print[1]}print({old_print[2].strip()})  {old_print[3] or ''}"
    if arrow := re.fullmatch(r"([^#]*[)\]]) +(?://|(?=-+>|=+>|\u2192|<-))(.*)", line):
        return f"{arrow[1]}  # {arrow[2]}"
    return line


def _transcript(text: str) -> list[Snippet]:
    entries: list[tuple[list[str], list[str]]] = []
    margin = 0
    script = "\n".join(takewhile(lambda line: not PROMPT.match(line), text.split("\n")))
    found = read(script)[0]
    for line in text.replace("\\ \n", "\\\n").split("\n"):  # a terminal pads its lines
        if prompt := PROMPT.match(line):
            margin = len(line) - len(line.lstrip())
            entries.append(([line[prompt.end() :]], []))
        elif entries:
            code, output = entries[-1]
            if not output and (more := _MORE.match(line)):
                code.append(line[more.end() :])
            elif not output and len(code) < 40 and line[margin:].startswith((" ", ")", "]", "}")) and not _whole(code):
                code.append(line[margin:])
            elif prefix := _OUT.match(line):
                output.append(line[prefix.end() :])
            elif line[:margin].strip():
                output.append(line)
            else:
                output.append(line[margin:])
    gap = False
    is_after_script = bool(found)
    for code, output in entries[:300]:
        gap = gap or bool(_GAP.match(code[0]))
        snippets = _script(dedent("\n".join(code)))[0]
        if snippets and (output or not is_after_script or _acts(snippets[0].node)):
            snippets[0].after_gap, gap = gap, False
            shown = "\n".join(output).strip("\n").rstrip().replace("<BLANKLINE>", "")
            if remark := _OUTPUT_AND_REMARK.fullmatch(shown[:1000]):
                shown = remark[1] or ""
                snippets[-1].comment = f"{snippets[-1].comment} {remark[2]}".strip()
            snippets[-1].shown = shown or None
            _name_last_result(found, snippets[0].node)
            found += snippets
        elif is_after_script and not gap:  # where the code has no prompts, one may mark its result
            found[-1].shown = "\n".join(code + output).strip() or found[-1].shown
    return found


def _name_last_result(found: list[Snippet], user: ast.stmt) -> None:
    """A REPL keeps its last result in `_`."""
    last = next((snippet for snippet in reversed(found) if snippet.shown and not as_print(snippet.node)), None)
    if last and isinstance(last.node, ast.Expr) and "_" in reads(user) - writes(user) and "_(" not in ast.unparse(user):
        last.node = ast.copy_location(ast.Assign([ast.Name("_", ast.Store())], last.node.value), last.node)


def _whole(code: list[str]) -> bool:
    return not code[0].rstrip().endswith(":") and parse(straighten("\n".join(code))) is not None


def _annotated(tree: ast.Module, code: str) -> list[Snippet]:
    comments, lines = _comments(code), code.split("\n")
    guards = [part for part in ast.walk(tree) if isinstance(part, ast.Try)]
    found: list[Snippet] = []
    for node in _flattened(tree.body):
        last = node.end_lineno or node.lineno
        if isinstance(node, ast.Expr) and literal(ast.unparse(node)) is not NOT_LITERAL:
            # A value under a call is its result, in a transcript that has lost its prompts.
            if found and isinstance(found[-1].node, ast.Expr) and found[-1].node.end_lineno == node.lineno - 1:
                found[-1].shown = ast.get_source_segment(code, node)
            continue
        beside: list[str] = []
        for number in range(node.lineno, last + 1):
            if number in comments and not lines[number - 1].lstrip().startswith("#"):
                beside.append(comments.pop(number))
        lead = comments.get(node.lineno - 1, "") if lines[node.lineno - 2].lstrip().startswith("#") else ""
        end = last
        while end < len(lines) and lines[end].lstrip().startswith("#"):
            end += 1
        below = [comments.get(n, "") for n in range(last + 1, end + 1)]
        closes = end == len(lines) or not lines[end].strip()
        gives_result = (
            below and isinstance(node, ast.Expr) and _opens_with_a_result(below[0]) and not below[-1].endswith(":")
        )
        if closes or gives_result:
            beside += [comments.pop(n, "") for n in range(last + 1, end + 1)]
        above = lines[found[-1].node.end_lineno if found else 0 : node.lineno - 1]
        gap = any(map(_GAP.match, above))
        found.append(Snippet(node, "\n".join(beside), lead, after_gap=gap, catches=_caught(node, guards)))
    return found


def _opens_with_a_result(comment: str) -> bool:
    return any(first.is_span or first.word in _BEFORE_A_RESULT for first, *_ in islice(sentences(comment), 1))


def _caught(node: ast.stmt, guards: list[ast.Try]) -> tuple[str, ...]:
    types = [handler.type for guard in guards if node in guard.body for handler in guard.handlers if handler.type]
    return tuple(ast.unparse(one) for kind in types for one in (kind.elts if isinstance(kind, ast.Tuple) else [kind]))


def _comments(code: str) -> dict[int, str]:
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError):
        return {}
    return {token.start[0]: token.string.lstrip("#").strip() for token in tokens if token.type == tokenize.COMMENT}


def _flattened(body: list[ast.stmt]) -> list[ast.stmt]:
    """Open up `__main__` guards, a `main()` or plain test that wraps it all, and a `try` that only prints."""
    flat: list[ast.stmt] = []
    for node in body:
        guard = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
        if isinstance(node, ast.If | ast.Try) and (guard or _only_reports(node)):
            flat += _flattened(node.body)
        elif isinstance(node, ast.Return):  # a snippet that was cut out of a function
            flat += [ast.copy_location(ast.Expr(node.value), node)] if node.value else []
        else:
            flat.append(node)
    for wrapper in [node for node in flat if isinstance(node, ast.FunctionDef) and _is_wrapper(node)][:20]:
        uses = [node for node in flat if _mentions(node, wrapper.name)]
        called = len(uses) == 1 and ast.unparse(uses[0]) == f"{wrapper.name}()"
        if called or (not uses and wrapper.name.startswith("test")):
            at = flat.index(uses[0] if called else wrapper)
            flat[at : at + 1] = _flattened(wrapper.body)
            flat = [node for node in flat if node is not wrapper]
    return flat


def _mentions(node: ast.stmt, name: str) -> bool:
    return any(isinstance(part, ast.Name) and part.id == name for part in ast.walk(node))


def _is_wrapper(node: ast.FunctionDef) -> bool:
    leaves = (ast.Return, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)
    if node.decorator_list or ast.unparse(node.args):
        return False
    return not any(isinstance(part, leaves) for part in ast.walk(node))


def _only_reports(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Try) or node.finalbody:
        return False
    if any(isinstance(part, ast.Assert | ast.Raise) for part in ast.walk(node)):
        return False
    handled = [ast.unparse(line) for handler in node.handlers for line in handler.body]
    return all(re.match(r"print\(|traceback\.|log\w*\.", line) for line in handled)
