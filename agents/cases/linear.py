"""A case as one line that T5 can write, and back. Its vocabulary has no braces, `<` or line break, so not as JSON."""

import re
from collections.abc import Sequence

from .schema import Case, Step

_MARK = "»"
# Characters that the vocabulary lacks borrow rare ones that it has.
_STAND_INS = {"\n": " • ", "<": "«", "`": "„", "\\": "\u2032", "{": "[[", "}": "]]"}
_PLAIN = str.maketrans({_MARK: ">", "«": '"', "„": '"', "•": "-", "\u2032": "'", "➜": ">", "→": ">"})
# Brackets that touch would read as a brace's stand-in, so a space parts them.
_TOUCHING = re.compile(r"(?<=\[)(?=[\[{])|(?<=\{)(?=\[)|(?<=\])(?=[\]}])|(?<=\})(?=\])")
_FIELD = re.compile(rf"{_MARK}\s*(priority|about|given|step|data|expect)\b")


def target(case: Case) -> str:
    fields = [("priority", case.priority), ("about", case.description), ("given", case.preconditions)]
    for step in case.steps:
        fields += [("step", step.action), ("data", step.data), ("expect", step.expected)]
    return " ".join(f"{_MARK} {name} {_escape(text)}".strip() for name, text in fields if text or name == "step")


def prompt(module: str, summary: str, examples: Sequence[Case] = ()) -> str:
    """The request comes first, so that cutting a long prompt costs only the last example."""
    shown = (f" Example: {_escape(example.summary)} {target(example)}" for example in examples)
    return f"Write a test case. Module: {_escape(module)}. Summary: {_escape(summary)}{''.join(shown)}"


def parse(line: str, module: str, summary: str) -> tuple[Case, bool]:
    """Any text gives a valid case. Also says whether it was well formed: marked fields only, with a step."""
    loose, *rest = _FIELD.split(line)
    head = {"priority": "", "about": "", "given": ""}
    steps: list[dict[str, str]] = [{"action": _unescape(loose)}] if _unescape(loose) else []
    for name, written in zip(rest[::2], rest[1::2], strict=True):
        text = _unescape(written)
        if name in head:
            head[name] = head[name] or text
        elif name == "step":
            steps.append({"action": text})
        else:
            steps = steps or [{"action": ""}]
            key = "data" if name == "data" else "expected"
            steps[-1][key] = f"{steps[-1].get(key, '')}\n{text}".strip()
    case = Case(
        module=module,
        summary=summary,
        description=head["about"],
        preconditions=head["given"],
        priority=head["priority"],
        steps=tuple(Step(**step) for step in steps if any(step.values())),
    )
    return case, not loose.strip() and case.has_action


def _escape(text: str) -> str:
    lines = filter(None, (" ".join(line.split()) for line in text.translate(_PLAIN).splitlines()))
    return _TOUCHING.sub(" ", "\n".join(lines)).translate(str.maketrans(_STAND_INS))


def _unescape(text: str) -> str:
    text = text.replace(_MARK, "")
    for character, stand_in in _STAND_INS.items():
        text = text.replace(stand_in.strip(), character)
    return "\n".join(filter(None, map(str.strip, text.splitlines())))
