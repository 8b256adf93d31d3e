"""One short question to a model, for properties that no rule would guess."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ....policies.errors import DependencyFailed
from ....policies.events import Noted
from ....policies.mutants import Mutant
from ...code.codebase import parse
from ...job import Job
from ...llm.code_blocks import code_in

_TASK = (
    "You are the test-writer. Write properties of the functions: short tests that hold for every valid input. "
    "Name each test's parameters as the function names its own; their values are generated. Use no example values, "
    "and do not repeat the function's code. Answer with one code block."
)
_QUESTION = '```python\ndef squeeze(text):\n    """Collapse runs of spaces."""\n    return " ".join(text.split())\n```'
_ANSWER = (
    "```python\ndef test_squeeze_leaves_no_double_space(text):\n    assert '  ' not in squeeze(text)\n\n"
    "def test_squeeze_ignores_padding(text):\n    assert squeeze(' ' + text + ' ') == squeeze(text)\n```"
)
# Characters of source, and tokens of answer. A small model on a CPU reads and writes slowly.
_SMALL, _STRONG = (1500, 300), (14_000, 2500)
_MOST = 24


def offered(job: Job, alive: Sequence[Mutant]) -> list[str]:
    """The source of each test function. It is about the code in which most mutants survive."""
    if job.model is None:
        return []
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

    room, tokens = _STRONG if job.model.uses_tools else _SMALL
    shown: list[str] = []
    for (path, name), _ in Counter((mutant.path, mutant.function) for mutant in alive).most_common():
        for symbol in job.codebase.symbols(path):
            if symbol.qualname == name and not re.search(r"(^|\.)_", name):
                source = _shown(job.codebase.source_of(symbol), name, room)
                if sum(map(len, shown)) + len(source) <= room:
                    shown.append(source)
    if not shown:
        return []
    question = "```python\n" + "\n\n".join(shown) + "\n```"
    messages = [SystemMessage(_TASK), HumanMessage(_QUESTION), AIMessage(_ANSWER), HumanMessage(question)]
    try:
        answer = job.model.ask("test-writer", messages, max_tokens=tokens, temperature=0)
    except DependencyFailed as error:  # what needs no model is still worth delivering
        job.record(Noted(text=f"The model gave no properties. {error}"))
        return []
    return list(tests_in(answer.text))[:_MOST]


def _shown(source: str, name: str, room: int) -> str:
    if "." in name:
        owner = name.partition(".")[0]
        source = f"class {owner}:  # a test's parameter `{owner.lower()}` is one\n{source}"
    if len(source) <= room:
        return source
    whole_lines = source[: room - 8].rpartition("\n")[0]
    return f"{whole_lines}\n    ..."


def tests_in(answer: str) -> Iterator[str]:
    """Each has one line of heading. Decorators, imports and docstrings are left out."""
    for node in code_in(answer):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test") and node.args.args:
            node.decorator_list = []
            node.name = "test_" + (node.name[4:].lstrip("_") or "property")
            body = node.body[1:] if ast.get_docstring(node) else node.body
            node.body = _nested([part for part in body if not isinstance(part, ast.Import | ast.ImportFrom)])
            if any(isinstance(part, ast.Assert) for part in ast.walk(node)) and parse(text := ast.unparse(node)):
                plain = '"' not in text and "\\'" not in text
                yield text.replace("'", '"') if plain else text


def _nested(body: list[ast.stmt]) -> list[ast.stmt]:
    """A precondition, as `assume(...)` or an early return, becomes an `if` round the rest."""
    for at, statement in enumerate(body[:-1]):
        match statement:
            case ast.Expr(value=ast.Call(func=ast.Name(id="assume"), args=[condition])):
                pass
            case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=condition), body=[ast.Return()], orelse=[]):
                pass
            case ast.If(test=test, body=[ast.Return()], orelse=[]):
                condition = ast.UnaryOp(ast.Not(), test)
            case _:
                continue
        return [*body[:at], ast.If(condition, _nested(body[at + 1 :]), [])]
    return body
