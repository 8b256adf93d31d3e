"""Users' and pages' text as Python source. It needs no browser, and is used outside the sandbox too."""

from __future__ import annotations

import json
import re


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() and '"' not in text else repr(text)


def escaped(text: str) -> str:
    """For a regular expression that Python and JavaScript read alike."""
    return r"\s+".join(re.sub(r"([\\^$.*+?()\[\]{}|])", r"\\\1", word) for word in text.split())


def pattern(expression: str, *, any_case: bool = True) -> str:
    raw = expression.isprintable() and '"' not in expression and not expression.endswith("\\")
    literal = f'r"{expression}"' if raw else repr(expression)
    return f"re.compile({literal}{', re.I' if any_case else ''})"
