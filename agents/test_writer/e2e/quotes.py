"""Hides quoted text while a sentence is read, so that no word or full stop in it can be taken for the sentence's."""

import re

QUOTE = "\ue000[0-9a-f]*\ue001"
_QUOTED = re.compile(
    r"""(?:\*\*)?"((?:[^"\\]|\\.)*)"(?:\*\*)?|[\u201c\u201e]([^\u201c\u201d]*)[\u201d\u201c]|\u00ab\s*(.*?)\s*\u00bb"""
    r"|`([^`]*)`|\*\*(.+?)\*\*|(?<!\w)['\u2018]((?:[^'\u2019]|(?<=\w)['\u2019](?=\w))*)['\u2019](?!\w)"
)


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
    flat, starts = " ".join(text.split()), [0]
    blank = _QUOTED.sub(lambda found: "_" * (len(found[0]) - 1) + ("." if found[0][-2] in ".!?" else "_"), flat)
    starts += [found.end() for found in re.finditer(r"(?<!\be\.g)(?<!\bi\.e)[.!?] (?=[A-Z_])", blank)]
    return [flat[start:end].strip() for start, end in zip(starts, [*starts[1:], len(flat)], strict=True) if flat]
