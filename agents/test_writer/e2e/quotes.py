"""Hides quoted text while a sentence is read, so that no word or full stop in it can be taken for the sentence's."""

import re
from itertools import pairwise

QUOTE = "\ue000[0-9a-f]*\ue001"
_QUOTED = re.compile(
    r"""(?:\*\*)?"((?:[^"\\]|\\.)*)"(?:\*\*)?|[\u201c\u201e]([^\u201c\u201d]*)[\u201d\u201c]|\u00ab\s*(.*?)\s*\u00bb"""
    r"|`([^`]*)`|\*\*(.+?)\*\*|(?<!\w)['\u2018]((?:[^'\u2019]|(?<=\w)['\u2019](?=\w))*)['\u2019](?!\w)"
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?] (?=[A-Z_])")


def hidden(text: str) -> str:
    """One word that stands for the text."""
    return f"\ue000{text.encode(errors='replace').hex()}\ue001"


def masked(text: str) -> str:
    def hide(found: re.Match[str]) -> str:
        inner = next(group for group in found.groups() if group is not None)
        return hidden(re.sub(r'\\(["\\])', r"\1", inner) if found[1] else inner)

    return " ".join(_QUOTED.sub(hide, re.sub("[\ue000\ue001]", "", text)).split())


def shown(text: str, marks: str = "") -> str:
    return re.sub(QUOTE, lambda found: marks + bytes.fromhex(found[0][1:-1]).decode() + marks, text)


def is_quote(text: str) -> bool:
    return re.fullmatch(QUOTE, text.strip()) is not None


def quotes(text: str) -> list[str]:
    return [shown(quote) for quote in re.findall(QUOTE, masked(text))]


def sentences(text: str) -> list[str]:
    """A quotation may hold the full stop of its sentence."""
    flat = " ".join(text.split())
    if not flat:
        return []
    blanked = _QUOTED.sub(_blanked, flat)
    breaks = [found.end() for found in _SENTENCE_END.finditer(blanked)]
    return [flat[start:end].strip() for start, end in pairwise([0, *breaks, len(flat)])]


def _blanked(quotation: re.Match[str]) -> str:
    """Underscores of the same length. The last is a full stop if the quotation ends a sentence."""
    last = "." if quotation[0][-2] in ".!?" else "_"
    return "_" * (len(quotation[0]) - 1) + last
