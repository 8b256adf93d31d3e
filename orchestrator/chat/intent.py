"""What a message was read as."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.paths import matches
from ...skills.schema import Skill
from .acts import QUESTIONS, Act
from .conversation import Conversation, Question, Wants
from .names import Place


@dataclass(frozen=True, kw_only=True)
class Intent:
    act: Act
    text: str
    skill: Skill | None = None
    why: str = ""
    place: Place | None = None
    follows: bool = False  # it builds on the last run's branch
    same_place: bool = False  # it names no code but what the last request was about
    question: Question | None = None


def keep_in_mind(conversation: Conversation, intent: Intent) -> None:
    """What the next message may answer, repeat or point back to."""
    conversation.question = intent.question
    if intent.place:
        conversation.target, conversation.symbol = intent.place.path, intent.place.symbol
    if intent.question and intent.question.wants == "skill":
        return
    if intent.act == "work" and intent.skill:
        conversation.last_act, conversation.last_skill = intent.act, intent.skill.name
    elif intent.act in QUESTIONS.values():
        conversation.last_act = intent.act


def is_red_first(skill: Skill) -> bool:
    return has_trait(skill.rules.phases[0].gates, Trait.RED)


def needs_a_report(skill: Skill) -> bool:
    return has_trait(skill.rules.phases[0].gates, Trait.REPORTED)


def works_on_tests(skill: Skill) -> bool:
    """Its `files` trigger takes a file of tests and no source."""
    files = skill.rules.triggers.files
    return matches("tests/test_a.py", files) and not matches("src/a.py", files)


def asking(intent: Intent, wants: Wants, asked: str, options: Sequence[str] = ()) -> Intent:
    return replace(intent, question=question_for(intent, wants, asked, options))


def question_for(intent: Intent, wants: Wants, asked: str, options: Sequence[str] = ()) -> Question:
    return Question(
        asked=asked,
        wants=wants,
        options=tuple(options),
        act=intent.act,
        request=intent.text,
        skill=intent.skill.name if intent.skill else None,
        why=intent.why,
        target=intent.place.path if intent.place else None,
        symbol=intent.place.symbol if intent.place else "",
        follows=intent.follows,
    )
