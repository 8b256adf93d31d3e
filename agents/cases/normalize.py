"""The normal form of a case: what every import makes, and what every export can carry."""

import re
import unicodedata

from .schema import Case, Step

_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_SPACE = re.compile("[\xa0\u2007\u202f]")
_UNSEEN = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\u200b\ufeff\ufffe\uffff\ud800-\udfff]")


def tidy(text: str) -> str:
    """Unix line ends, composed accents, no control characters, no trailing space, no two blank lines in a row."""
    if text.isascii() and text.isprintable():
        return text.strip()
    text = unicodedata.normalize("NFC", _UNSEEN.sub("", _SPACE.sub(" ", _BREAK.sub("\n", text))))
    if "\n" in text:
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n")))
    return text.strip()


def one_line(text: str) -> str:
    return " ".join(tidy(text).split())


def issue_keys(case: Case) -> list[str]:
    """The issues that its requirement names, if it is nothing else. A tool can link only to those."""
    return keys_in(case.requirement)


def keys_in(text: str) -> list[str]:
    parts = re.split(r"[,;\s]+", tidy(text))
    return list(dict.fromkeys(parts)) if all(re.fullmatch(r"[A-Z][A-Z0-9_]*-[0-9]+", part) for part in parts) else []


def normal(case: Case) -> Case:
    """The summary may come out empty, which the caller must look for."""
    steps = (Step(action=tidy(step.action), data=tidy(step.data), expected=tidy(step.expected)) for step in case.steps)
    labels = [one_line(label) for label in case.labels]
    return case.model_copy(
        update={
            **{name: one_line(getattr(case, name)) for name in ("id", "module", "summary", "priority", "status")},
            **{name: tidy(getattr(case, name)) for name in ("description", "preconditions")},
            "requirement": ", ".join(issue_keys(case)) or tidy(case.requirement),
            "steps": tuple(step for step in steps if step.action or step.data or step.expected),
            "labels": tuple(dict.fromkeys(filter(None, labels))),
        }
    )
