"""Picks a skill by its triggers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..policies.errors import BadInput
from ..policies.paths import matches
from .schema import Skill

_FILE_PATH = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w{1,8}\b")


@dataclass(frozen=True, kw_only=True)
class Request:
    title: str = ""
    text: str = ""
    labels: Sequence[str] = ()
    target: str | None = None


@dataclass(frozen=True)
class Route:
    skill: Skill
    why: str
    certain: bool  # the user said so, by name, label or a trigger of their own; a model may not choose otherwise


def route(skills: Iterable[Skill], request: Request) -> Route:
    given = {name for name, value in (("issue", request.text), ("target", request.target)) if value}
    ranked = sorted(
        (_weigh(skill, request) for skill in skills if set(skill.rules.inputs) <= given),
        key=lambda weighed: weighed[0],
        reverse=True,
    )
    if not ranked or not any(ranked[0][0]):
        raise BadInput("There is nothing to work on.", "Give a report with --issue FILE, or name a --skill.")
    return ranked[0][1]


def _weigh(skill: Skill, request: Request) -> tuple[tuple[int, ...], Route]:
    """Labels count first, then a trigger that the user wrote, then phrases, thrice in the title.

    Of two skills with as many labels, one that uses the repo's app is the more specific.
    """
    triggers = skill.rules.triggers
    issue_labels: set[str] = set()
    for label in request.labels:
        issue_labels.add(label.lower())
        issue_labels.add(re.split(r"[:/] ?", label.lower())[-1])  # "type: bug" is also "bug"
    labels = [label for label in triggers.labels if label.lower() in issue_labels]
    phrases = [phrase for phrase in triggers.phrases if _says(request.text, phrase)]
    paths = [request.target] if request.target else _FILE_PATH.findall(request.text)
    files = [path for path in dict.fromkeys(paths) if matches(path, triggers.files)][:1]
    # A glob such as **/*.py matches most tracebacks, so files decide only for a skill with no other trigger.
    own = skill.origin != "bundled" and bool(phrases or (files and not triggers.labels and not triggers.phrases))
    score = 0
    for phrase in phrases:
        score += 3 if _says(request.title, phrase) else 1
    # A report may mention an API or a browser in passing, and still be an ordinary report.
    if skill.origin == "bundled" and score < 2 and not (skill.rules.inputs and skill.rules.runs_code):
        score, phrases = 0, []
    found = (("label", labels), ("phrase", phrases), ("file", files))
    why = ", ".join(f"{kind} {word!r}" for kind, words in found for word in words[:3]) or "no trigger matched"
    fallback = triggers.fallback
    if "issue" in skill.rules.inputs:  # a report must not go unread
        fallback *= 2
    specific = bool(labels) and skill.rules.takes_app
    return (len(labels), own, specific, score, fallback, len(files)), Route(skill, why, bool(labels or own))


def _says(text: str, phrase: str) -> bool:
    words = r"\s+".join(map(re.escape, phrase.split()))
    return re.search(rf"(?<!\w){words}(?!\w)", text, re.IGNORECASE) is not None
