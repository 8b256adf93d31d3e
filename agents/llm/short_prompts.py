"""The prompts. A small model on a CPU reads slowly, so they are short, and what varies comes last."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..job import Issue
from ..test_writer.reproduce.document import blocks
from ..test_writer.reproduce.tracebacks import final_error, is_traceback

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

WRITER = (
    "You are the test-writer. Turn a bug report into one short pytest test. Copy the report's code and inputs exactly. "
    "Assert what should happen, never what happens now. Answer with one code block."
)
IMPLEMENTER = (
    "You are the implementer. Fix the bug in the function so that the test passes and other inputs work too. "
    "Answer with the whole corrected function in one code block."
)
_REPORT_CHARS = 2000
_CODE_CHARS = 600
_BOILERPLATE = re.compile(r"(?i)^\W*(?:environment|versions?|system|platform|set-?up|checklist)\b|what versions")
# One for each oracle. They are the same in every run, so a server that caches prompts reads them once.
_EXAMPLES = (
    (
        "textkit",
        "# shorten drops the last word\n\n```\n>>> textkit.shorten('red fox', width=7)\n'red'\n```\n"
        "I expected 'red fox'.",
        "import textkit\n\ndef test_shorten_keeps_last_word():\n"
        "    result = textkit.shorten('red fox', width=7)\n    assert result == 'red fox'",
    ),
    (
        "boxes",
        "# Box accepts an empty name\n\n`Box('')` works, but it should raise KeyError.",
        "import pytest\nfrom boxes import Box\n\ndef test_empty_name_is_refused():\n"
        "    with pytest.raises(KeyError):\n        Box('')",
    ),
    (
        "shop",
        "# total crashes on None\n\n```\ncart = Cart([None])\nprint(cart.total())\nTypeError: bad operand\n```",
        "from shop import Cart\n\ndef test_total_does_not_crash():\n    cart = Cart([None])\n    cart.total()",
    ),
)


def conversation(system: str, *turns: str) -> list[BaseMessage]:
    """The turns alternate, the user's first."""
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

    messages: list[BaseMessage] = [SystemMessage(system)]
    for number, turn in enumerate(turns):
        messages.append(AIMessage(turn) if number % 2 else HumanMessage(turn))
    return messages


def fenced(code: str) -> str:
    return f"```python\n{code}\n```"


def for_test(issue: Issue, package: str, api: Sequence[str], objection: str) -> list[BaseMessage]:
    """A second ask quotes the report's code again, since a small model copies best what it read last."""
    shown = (_without_frames(block.text) for block in blocks(issue.text) if block.kind == "literal")
    code = next((text for text in shown if re.search(r"\w\(", text)), "")
    hints = [] if code else [f"Use: {line}" for line in api]
    if objection and 0 < len(code) <= _CODE_CHARS:
        typed = [line[4:] for line in code.split("\n") if line.startswith((">>> ", "... "))]
        hints += ["Copy this code into the test, unchanged:", fenced("\n".join(typed) or code)]
    examples: list[str] = []
    for name, report, test in _EXAMPLES:
        examples += [_question(name, report), fenced(test)]
    return conversation(WRITER, *examples, _question(package, digest(issue), *hints, objection[:300]))


def _question(package: str, report: str, *hints: str) -> str:
    request = "\n".join(line for line in (*hints, "Write the test.") if line)
    return f"Bug report for the package `{package}`:\n\n{report}\n\n{request}"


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
    return "\n\n".join(kept)[:_REPORT_CHARS]


def _without_frames(text: str) -> str:
    if not is_traceback(text):
        return text
    typed = [line for line in text.split("\n") if line.startswith((">>> ", "... "))]
    return "\n".join([*typed, str(final_error(text) or "")])
