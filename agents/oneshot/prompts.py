"""The prompts. A small model on a CPU reads slowly, so they are short, and what varies comes last."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..job import Issue
from ..mining.document import blocks
from ..mining.tracebacks import final_error, is_traceback
from .stated import Stated

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

WRITER = (
    "You are the test-writer. You turn a bug report into one short pytest test. "
    "You copy the reporter's code exactly, then check what the reporter wants."
)
IMPLEMENTER = (
    "You are the implementer. Fix the bug in the function so that the test passes and other inputs work too. "
    "Answer with the whole corrected function in one code block."
)
_REPORT_CHARS = 1200
_CODE_CHARS = 1500
_BOILERPLATE = re.compile(r"(?i)^\W*(?:environment|versions?|system|platform|set-?up|checklist)\b|what versions")
_COPY = "Copy this code into a test, unchanged:"
_NO_CRASH = "It must run without an error."
# One for each oracle. A small model copies the form of the example that it saw last.
_EXAMPLES = {
    "expected-value": (
        f"# shorten drops the last word\n{_COPY}\n```python\ntext = 'red fox'\ntextkit.shorten(text, width=7)\n```\n"
        "Assert that the result is 'red fox'.",
        "def test_shorten():\n    text = 'red fox'\n    assert textkit.shorten(text, width=7) == 'red fox'",
    ),
    "expected-error": (
        f"# Box accepts an empty name\n{_COPY}\n```python\nBox('')\n```\nIt must raise KeyError.",
        "def test_box():\n    with pytest.raises(KeyError):\n        Box('')",
    ),
    "no-crash": (
        f"# total crashes on None\n{_COPY}\n```python\nclass Cart(shop.Base):\n    tax = None\nCart().total([3])\n```\n"
        + _NO_CRASH,
        "def test_total():\n    class Cart(shop.Base):\n        tax = None\n    Cart().total([3])",
    ),
}


def conversation(system: str, *turns: str) -> list[BaseMessage]:
    """The turns alternate, the user's first."""
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

    return [SystemMessage(system), *((AIMessage if n % 2 else HumanMessage)(turn) for n, turn in enumerate(turns))]


def fenced(code: str) -> str:
    return f"```python\n{code}\n```"


def for_test(issue: Issue, stated: Stated, api: Sequence[str], ask: int, objection: str) -> list[BaseMessage]:
    """Even asks give the report's gist and odd ones its words, since each form misleads a model differently."""
    oracle, goal = _goal(stated)
    code = "\n".join(ast.unparse(node) for node in stated.example())
    copied = 0 < len(code) <= _CODE_CHARS
    parts = [f"# {issue.title[:200]}" if copied and ask % 2 == 0 else digest(issue)]
    parts += [_COPY, fenced(code)] if copied else ["Write a test that uses the report's inputs and:", *api]
    parts += [objection[:300], goal]
    question, answer = _EXAMPLES[oracle]
    return conversation(WRITER, question, fenced(answer), "\n".join(part for part in parts if part))


def _goal(stated: Stated) -> tuple[str, str]:
    if stated.wanted_errors:
        return "expected-error", f"It must raise {stated.wanted_errors[0].text or 'Exception'}."
    if stated.seen_errors:
        return "no-crash", _NO_CRASH
    values = {stated.as_code(claim) for claim in stated.wanted_values}
    wanted = values.pop() if len(values) == 1 else "what the reporter wants"
    return "expected-value", f"Assert that the result is {wanted[:400]}."


def digest(issue: Issue) -> str:
    """The report without its template's boilerplate or the frames of its tracebacks."""
    kept: list[str] = []
    skipping = False
    for block in blocks(issue.text):
        if block.kind == "heading":
            skipping = bool(kept and _BOILERPLATE.search(block.text))
        if not skipping:
            forms = {"heading": f"# {block.text}", "prose": block.text}
            kept.append(forms.get(block.kind) or f"```\n{_without_frames(block.text)}\n```")
    return "\n".join(kept)[:_REPORT_CHARS]


def _without_frames(text: str) -> str:
    if not is_traceback(text):
        return text
    typed = [line for line in text.split("\n") if line.startswith((">>> ", "... "))]
    return "\n".join([*typed, str(final_error(text) or "")])
