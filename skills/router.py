"""The one router. It picks the skill for an issue, and says what a chat message asks for.

What a user declared decides first: a label, or a phrase or file of their own skill. The rest is learned from examples.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ..policies.errors import BadInput
from ..policies.gates.gate import Trait
from ..policies.gates.registry import has_trait
from ..policies.paths import matches
from .features import is_gherkin, is_question
from .schema import Skill
from .words import is_slip, prose, says, stem, words_of

if TYPE_CHECKING:
    from .reader import Chances, Reader

NAMED = "named by the user"
_FILE_PATH = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.\w{1,8}\b")
# Words alone cannot tell these from the request that they speak of, so chat asks first.
_FORBIDDING = r"^\W*(?:(?:please|pls|and|but|now|you) )*(?:don'?t|do not|never|no need|stop|must not|mustn'?t)"
_NO_ORDER = r"what|why|how|whether|if|not|never|no need|\w+n't|dont|didnt"
# `benchmarks/routing.py` shows what a change to these chances does.
_DIVERTS = 0.6  # of an issue, from the fallback to a skill that takes the same inputs
_DIVERTS_FAR = 0.75  # and to any other skill, since a report may mention an API or a browser in passing
_QUESTION_AT_MOST = 0.15  # for work to start at once
_QUESTION_AT_LEAST = 0.5  # for an answer to be given at once
_LEAD = 2.5  # how many times likelier than the next a reading must be
_LIKELY = 0.4  # and its share of the readings of its own sort
_OUTRIGHT = 0.6  # the same for a skill that needs no red test
_OFFERED = 0.05
_MOST_OFFERED = 4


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


@dataclass(frozen=True)
class Meaning:
    sort: Literal["skill", "question"]
    name: str  # of the skill, or of a file in `questions/`


@dataclass(frozen=True)
class Reading:
    meanings: tuple[Meaning, ...]  # the likely ones, the likeliest first
    why: str
    sure: bool  # the first may be acted on without asking
    follow_on: str | None = None  # the file in `follow-ons/` by which the first was reached


def skips_red(skill: Skill) -> bool:
    """It lets source change with no test seen to fail, so only a person may choose it."""
    for phase in skill.rules.phases:
        if has_trait(phase.gates, Trait.RED):
            return False
        if phase.agent == "implementer":
            return True
    return False


def route(skills: Iterable[Skill], request: Request) -> Route:
    """For an issue or a target. There is nobody to ask, so in doubt the fallback takes it."""
    skills = list(skills)
    given = {name for name, value in (("issue", request.text), ("target", request.target)) if value}
    able = [skill for skill in skills if set(skill.rules.inputs) <= given]
    if declared := _labelled(able, request) or _triggered(able, request):
        return declared
    fallbacks = [skill for skill in able if skill.rules.triggers.fallback]
    fallback = max(fallbacks, key=lambda skill: "issue" in skill.rules.inputs, default=None)  # a report must be read
    if request.text and (learned := _learned(skills, able, fallback, request)):
        return learned
    if fallback is None:
        raise BadInput("There is nothing to work on.", "Give a report with --issue FILE, or name a --skill.")
    return Route(fallback, "it is the fallback", certain=False)


def read(
    skills: Sequence[Skill],
    text: str,
    *,
    names: Collection[str] = (),
    target: str | None = None,
    follow_ons: Mapping[str, Meaning] | None = None,
) -> Reading:
    """For a message, which may be a question.

    `names` are the stems of the repo's own names. `follow_ons` says what each kind would mean in this conversation.
    """
    if not re.search(r"\w{3}", text):
        return Reading((), "it has no words", sure=False)
    reader = reader_for(skills)
    asks = is_question(text, set(names) - reader.common)
    forbids = says(_FORBIDDING, prose(text).lower().replace("\u2019", "'"))
    if not asks and (named := _named(skills, text)):
        is_order = not says(_NO_ORDER, prose(text).partition("\n")[0].lower().replace("\u2019", "'"))
        return Reading((Meaning("skill", named.name),), NAMED, sure=is_order)
    found = reader.chances(text, names)
    chances, follow_on = _in_context(found, follow_ons or {})
    ranked = sorted(chances, key=lambda meaning: -chances[meaning])
    best = ranked[0]
    likely = [meaning for meaning in ranked[:_MOST_OFFERED] if chances[meaning] >= _OFFERED]

    # Whether it is a question is decided apart from what it is about. A follow-on takes the mood of what it follows.
    doubt = sum(chance for meaning, chance in chances.items() if meaning.sort == "question")
    if not (follow_on and best.sort == "question"):
        doubt = (doubt + reader.chance_of_question(text, names)) / 2
    may_start_work = not asks and not forbids and doubt <= _QUESTION_AT_MOST
    may_answer = best.sort == "question" and (asks or doubt >= _QUESTION_AT_LEAST)

    if not (asks and may_answer) and (own := _triggered(skills, Request(text=text, target=target), typed=True)):
        first = Meaning("skill", own.skill.name)
        return Reading(tuple(dict.fromkeys([first, *likely])), own.why, sure=may_start_work)
    rivals = [chances[meaning] for meaning in ranked if meaning.sort == best.sort]
    share = rivals[0] / sum(rivals)
    is_clear = share >= _LIKELY and all(rivals[0] >= _LEAD * rival for rival in rivals[1:])
    if any(best == Meaning("skill", skill.name) and skips_red(skill) for skill in skills):
        # It must be asked for in the first line, and not by a comment that was pasted below a report.
        opening = reader.chances(prose(text).partition("\n")[0], names)
        is_clear = min(found.skills[best.name], opening.skills[best.name]) >= _OUTRIGHT
    sure = is_clear and (may_answer if best.sort == "question" else may_start_work)
    return Reading(tuple(likely), "as in the last run" if follow_on else _like(share), sure, follow_on)


def _in_context(found: "Chances", follow_ons: Mapping[str, Meaning]) -> tuple[dict[Meaning, float], str | None]:
    """Each follow-on's chance goes to what it means here. Also gives the follow-on that made the winner, if one did."""
    own = {Meaning("skill", name): chance for name, chance in found.skills.items()}
    own |= {Meaning("question", name): chance for name, chance in found.questions.items()}
    chances = dict(own)
    for name, meaning in follow_ons.items():
        chances[meaning] += found.follow_ons[name]
    best = max(chances, key=lambda meaning: chances[meaning])
    ways = [name for name, chance in found.follow_ons.items() if follow_ons.get(name) == best and chance > own[best]]
    total = sum(chances.values())
    return {meaning: chance / total for meaning, chance in chances.items()}, next(iter(ways), None)


def reader_for(skills: Iterable[Skill]) -> "Reader":
    from . import reader  # numpy is slow to import, and a run that names its skill needs none

    return reader.reader_for(skills)


def _learned(skills: Sequence[Skill], able: Sequence[Skill], fallback: Skill | None, request: Request) -> Route | None:
    """The title says what is wanted, and counts as much as the whole text."""
    offered = [skill for skill in able if not skips_red(skill)]
    reader = reader_for(skills)
    whole = reader.chances(request.text).skills
    title = reader.chances(request.title).skills if request.title and not is_gherkin(request.text) else whole

    def share(skill: Skill) -> float:
        return (whole[skill.name] / sum(whole.values()) + title[skill.name] / sum(title.values())) / 2

    if (best := max(offered, key=share, default=None)) is None:
        return None
    is_near = best.rules.inputs and best.rules.runs_code
    if best == fallback or share(best) >= (_DIVERTS if is_near else _DIVERTS_FAR):
        return Route(best, _like(share(best)), certain=False)
    return None


def _like(share: float) -> str:
    return f"it reads like the skill's examples ({share:.0%})"


def _labelled(skills: Sequence[Skill], request: Request) -> Route | None:
    """Of two skills with as many labels, the user's own comes first, and then one that uses the repo's app."""
    given: set[str] = set()
    for label in request.labels:
        given.add(label.lower())
        given.add(re.split(r"[:/] ?", label.lower())[-1])  # "type: bug" is also "bug"

    def labels(skill: Skill) -> list[str]:
        return [label for label in skill.rules.triggers.labels if label.lower() in given]

    def claim(skill: Skill) -> tuple[int, ...]:
        triggered = _triggered([skill], request) is not None
        return len(labels(skill)), triggered, skill.rules.takes_app, skill.rules.triggers.fallback

    best = max(skills, key=claim, default=None)
    if best is None or not labels(best):
        return None
    return Route(best, ", ".join(f"label {label!r}" for label in labels(best)[:3]), certain=True)


def _triggered(skills: Sequence[Skill], request: Request, *, typed: bool = False) -> Route | None:
    """A phrase counts three times in the title. In a `typed` message it may be inflected or mistyped."""
    has = _has_nearly if typed else _has
    found: list[tuple[int, Route]] = []
    for skill in skills:
        triggers = skill.rules.triggers
        if phrases := [phrase for phrase in triggers.phrases if has(request.text, phrase)]:
            count = sum(3 if _has(request.title, phrase) else 1 for phrase in phrases)
            found.append((count, Route(skill, ", ".join(f"phrase {each!r}" for each in phrases[:3]), certain=True)))
        # A glob such as **/*.py matches most tracebacks, so files decide only for a skill with no other trigger.
        elif skill.origin != "bundled" and not triggers.labels and not triggers.phrases:
            paths = [request.target] if request.target else _FILE_PATH.findall(request.text)
            if path := next((path for path in paths if matches(path, triggers.files)), None):
                found.append((0, Route(skill, f"file {path!r}", certain=True)))
    return max(found, key=lambda each: each[0])[1] if found else None


def _has(text: str, phrase: str) -> bool:
    return says(r"\s+".join(map(re.escape, phrase.lower().split())), text.lower())


def _has_nearly(text: str, phrase: str) -> bool:
    words, wanted = words_of(prose(text)), words_of(phrase)
    for start in range(len(words) - len(wanted) + 1) if wanted else ():
        pairs = zip(words[start : start + len(wanted)], wanted, strict=True)
        if all(stem(word) == stem(meant) or is_slip(word, meant) for word, meant in pairs):
            return True
    return _has(text, phrase)


def _named(skills: Sequence[Skill], text: str) -> Skill | None:
    """As in "use the oracles skill on the cart", or "kill-mutants cart.py"."""
    opening = prose(text).partition("\n")[0].lower().replace("`", "")
    for skill in skills:
        loose = skill.name.replace("-", "[- ]")
        forms = [rf"(?:use|using|run|with|apply|try) (?:the )?{loose} skill", rf"^skill[:= ]+{loose}", rf"^{loose}$"]
        if "-" in skill.name:  # and so no ordinary word
            forms.append(rf"^(?:please )?(?:(?:use|run|apply|try) )?{skill.name}(?![./-]\w)")
        if says("|".join(forms), opening):
            return skill
    return None
