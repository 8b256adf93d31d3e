"""Cases for people to read: Gherkin and Markdown. Whatever a case says stays text in both."""

import re
from collections.abc import Iterator, Sequence

from ..normalize import one_line
from ..schema import Case

_SIGNS = re.compile(r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK = re.compile(r"^((?:(?:[-+]|\d+[.)]) +)*)([#>]|[-=:](?=[-=: ]*$))")


def gherkin(cases: Sequence[Case]) -> str:
    modules = {case.module for case in cases}
    title = modules.pop() if len(modules) == 1 else ""
    lines = [f"Feature: {title or 'Test cases'}"]
    for case in cases:
        lines += ["", *(f"  {line}".rstrip() for line in _scenario(case))]
    return "\n".join(lines) + "\n"


def _scenario(case: Case) -> Iterator[str]:
    named = {"id": case.id, "priority": case.priority, "status": case.status}
    tags = (*(f"{name}:{value}" for name, value in named.items() if value), *case.labels)
    if tags:
        yield " ".join("@" + re.sub(r"[\s@#]", "_", tag) for tag in tags)
    yield f"Scenario: {case.summary}"
    about = [f"{name}: {text}" for name, text in (("Module", case.module), ("Requirement", case.requirement)) if text]
    # Behind `>`, no line can pass for a step, a tag, a table or a comment.
    for text in (*about, case.description):
        if text:
            yield from (f"  > {line}" for line in text.split("\n"))
    yield from _step("Given", case.preconditions, "these preconditions hold:")
    for step in case.steps:
        yield from _step("When", step.action, "I do this:")
        yield from _step("And" if step.action else "When", step.data, "I use this data:", short=False)
        yield from _step("Then", step.expected, "I see this:")


def _step(keyword: str, text: str, lead: str, *, short: bool = True) -> Iterator[str]:
    if text and short and "\n" not in text:
        yield f"  {keyword} {text}"
    elif text:
        fence = "```" if '"""' in text and "```" not in text else '"""'
        escaped = text.replace(fence, f"\\{fence[0]}" * 3)
        yield from (f"  {keyword} {lead}", *(f"    {line}" for line in (fence, *escaped.split("\n"), fence)))


def markdown(cases: Sequence[Case]) -> str:
    modules: dict[str, list[Case]] = {}
    for case in cases:
        modules.setdefault(case.module, []).append(case)
    blocks = ["# Test cases"]
    for module, own in modules.items():
        blocks += [f"## {_heading(module) or 'No module'}", *(block for case in own for block in _section(case))]
    return "\n\n".join(blocks) + "\n"


def _section(case: Case) -> Iterator[str]:
    yield f"### {_heading(f'{case.id}: {case.summary}' if case.id else case.summary)}"
    facts = {"Priority": case.priority, "Status": case.status, "Labels": ", ".join(case.labels)}
    if told := [f"- **{name}:** {_inline(one_line(text))}" for name, text in facts.items() if text]:
        yield "\n".join(told)
    texts = {"Requirement": case.requirement, "Description": case.description, "Preconditions": case.preconditions}
    for name, text in texts.items():
        if text:
            yield f"**{name}**\n\n" + re.sub(r"(?<=[^\n])\n(?=[^\n])", "  \n", "\n".join(map(_line, text.split("\n"))))
    if case.steps:
        rows = ["| # | Action | Data | Expected result |", "| --- | --- | --- | --- |"]
        for number, step in enumerate(case.steps, start=1):
            cells = [_inline(text).replace("\n", "<br>") for text in (step.action, step.data, step.expected)]
            rows.append(f"| {number} | {' | '.join(cells)} |")
        yield "\n".join(rows)


def _inline(text: str) -> str:
    return _SIGNS.sub(r"\\\g<0>", text)


def _heading(text: str) -> str:
    return re.sub(r"#$", r"\\#", _inline(text))


def _line(line: str) -> str:
    """Lists stay lists. Nothing else opens a block."""
    text = line.lstrip()
    return "&nbsp;" * (len(line) - len(text)) + _BLOCK.sub(r"\1\\\2", _inline(text))
