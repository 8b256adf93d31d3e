"""Tells apart what a message reports and what it advises for a terminal, which a page cannot offer.

The steps after a run are data, in `reports/next_steps.py`. But the remedy for an error or a finding is free text,
as is all that earlier releases stored. A clause of that is for the terminal if it names an option or a command of ours.
"""

import re
from collections.abc import Iterable

from ..settings import Settings

# A test compares these with the command line.
_OWN = "against allow also-model base budget by continue conversation diff head issue json no-fix patch pr reason"
OPTIONS = frozenset(
    {*_OWN.split(), "message", "skill", "strategy", "target", *(x.replace("_", "-") for x in Settings.model_fields)}
)
_GAP = re.compile(r"(?<=[.?;])( +)|(\n)")
_OPTION = re.compile(r"(?:^|[ (`])--([a-z][a-z-]*)")


def reported(text: str | None) -> str:
    """The message without its advice for a terminal. The first clause gives the cause, so it always stays."""
    return _split(text or "", has_cause=True)[0]


def in_browser(remedy: str | None) -> str:
    """What is left of a remedy, which may be nothing."""
    return _split(remedy or "", has_cause=False)[0]


def for_terminal(messages: Iterable[str | None], remedies: Iterable[str | None] = ()) -> list[str]:
    """What the two functions above leave out, each once."""
    found: list[str] = []
    for texts, has_cause in ((messages, True), (remedies, False)):
        for text in texts:
            found += _split(text or "", has_cause=has_cause)[1]
    return list(dict.fromkeys(found))


def _split(text: str, *, has_cause: bool) -> tuple[str, list[str]]:
    kept = ""
    advice: list[str] = []
    start = 0
    for end in [*(gap.end() for gap in _GAP.finditer(text)), len(text)]:
        clause = text[start:end]
        if (start or not has_cause) and _is_for_terminal(clause):
            advice.append(_as_sentence(clause))
            if kept.endswith("; "):
                kept = f"{kept[:-2]}. "
        else:
            kept += clause
        start = end
    return kept.rstrip() if advice else text, advice


def _is_for_terminal(clause: str) -> bool:
    return "`redfirst " in clause or not OPTIONS.isdisjoint(_OPTION.findall(clause))


def _as_sentence(clause: str) -> str:
    clause = clause.strip().rstrip(".;")
    return f"{clause[:1].upper()}{clause[1:]}."
