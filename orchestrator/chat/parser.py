"""Reads one message in the light of the conversation. It runs nothing and stores nothing."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...policies.errors import BadInput
from ...policies.text import suggestion
from ...skills import router
from ...skills.features import is_question
from ...skills.router import Meaning, Reading
from ...skills.schema import Skill
from .acts import COMMANDS, DIFF, QUESTIONS, Act, command_of, follows_on, has_example, points_back, without_patch
from .aim import AIMED, Aim
from .conversation import UNFIXED, Conversation, Question
from .intent import Intent, asking, works_on_tests
from .names import Names, Place
from .targets import Found

_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_OTHER = Meaning("question", "other")
_WORDS_OF_A_NAME = 3  # a longer reply to "which file?" may be a new request
_LONGEST_OPTION = 100


@dataclass(frozen=True)
class Parser:
    skills: Sequence[Skill]
    names: Names
    conversation: Conversation
    broken: Mapping[str, BadInput]

    def skill(self, name: str | None) -> Skill | None:
        return next((skill for skill in self.skills if skill.name == name), None)

    def read(self, text: str) -> Intent:
        if command := re.match(r"/([\w-]+)(?:\s+|$)(.*)", text, re.S):
            return self._command(command[1], command[2])
        if DIFF.search(text):
            return self._patch(text)
        act = command_of(text)
        if act in ("approve", "reject"):
            if "\n" in text:  # it came with a paste
                raise BadInput(f"To {act}, say so in a message of its own.", f"Or type /{act} REASON.")
            return Intent(act=act, text=re.sub(r"(?i)^(?:yes,|no,)?.*?(?:(?:[:,]| because) |$)", "", text, count=1))
        if act and not (act == "fix" and has_example(text)):
            return Intent(act=act, text=text)
        reading = self._reading(text)
        if self.conversation.question and (answer := self._answer(self.conversation.question, text, reading)):
            return answer
        intent = self._meant(text, reading)
        # A broken skill might have been the right one, and a stricter one.
        if self.broken and intent.act == "work" and reading.why != router.NAMED:
            error = next(iter(self.broken.values()))
            raise BadInput(error.cause, f"{error.remedy} Or name another, as in /NAME REQUEST.")
        return intent

    @cached_property
    def _aim(self) -> Aim:
        return Aim(self.names, self.conversation, router.reader_for(self.skills).common)

    @property
    def _unfixed(self) -> Skill | None:
        """The skill of the last run, if that stopped at its failing test."""
        steps = self.conversation.steps
        return self.skill(steps[-1].skill) if steps and steps[-1].outcome in UNFIXED else None

    def _command(self, name: str, rest: str) -> Intent:
        if name in self.broken:
            raise self.broken[name]
        if skill := self.skill(name):
            return self._aim.work(rest, skill, router.NAMED, follows=follows_on(rest))
        for act in COMMANDS:
            if act == {"exit": "quit"}.get(name, name):
                is_aimed = act in AIMED and not DIFF.search(rest)
                return self._aim.question(act, rest) if is_aimed else Intent(act=act, text=rest)
        known = [*COMMANDS, *(skill.name for skill in self.skills)]
        raise BadInput(f"There is no command /{name[:40]}.", suggestion(name, known))

    def _reading(self, text: str) -> Reading:
        has_own = any(skill.origin != "bundled" for skill in self.skills)
        place = self._aim.find(text).place if has_own else None
        target = place.path if place else None
        return router.read(self.skills, text, names=self.names.stems, target=target, follow_ons=self._follow_ons(text))

    def _follow_ons(self, text: str) -> dict[str, Meaning]:
        """What "the same for X" and "fix it" would mean now."""
        conversation = self.conversation
        found: dict[str, Meaning] = {}
        last_skill = conversation.last_skill or next((step.skill for step in reversed(conversation.steps)), None)
        kind = next((kind for kind, act in QUESTIONS.items() if act == conversation.last_act), None)
        if kind and (conversation.last_act in AIMED or is_question(text)):
            found["same"] = Meaning("question", kind)
        elif skill := self.skill(last_skill):
            found["same"] = Meaning("skill", skill.name)
        if self._unfixed and not has_example(text):
            found["fix"] = Meaning("skill", self._unfixed.name)
        return found

    def _meant(self, text: str, reading: Reading) -> Intent:
        if reading.sure and reading.meanings:
            return self._act_on(text, reading.meanings[0], reading.why, reading.follow_on)
        options = [self._option(meaning) for meaning in reading.meanings if meaning != _OTHER]
        if not options or (reading.meanings[0] == _OTHER and not self._aim.find(text).firm and not is_question(text)):
            return self._aim.question("other", text)
        found = self._aim.find(text)
        place = None if found.guessed else found.place
        intent = Intent(act="work", text=text, place=place, why=reading.follow_on or "")  # for `_chosen`
        offer = "Which of these shall I do?" if options[1:] else "Shall I do this?"
        return asking(intent, "skill", f"I am not sure what you want, so I have started nothing. {offer}", options)

    def _act_on(self, text: str, meaning: Meaning, why: str, follow_on: str | None) -> Intent:
        if meaning.sort == "question":
            return self._aim.question(QUESTIONS[meaning.name], text)
        if follow_on == "fix":
            return Intent(act="fix", text=text)
        skill = next(skill for skill in self.skills if skill.name == meaning.name)
        builds_on = follow_on is not None or follows_on(text) or (points_back(text) and not self._aim.find(text).firm)
        return self._aim.work(text, skill, why, follows=builds_on and bool(self.conversation.steps))

    def _option(self, meaning: Meaning) -> str:
        if meaning.sort == "question":
            act = QUESTIONS[meaning.name]
            return f"{act}: only say {COMMANDS[act].partition(': /')[0]}"
        about = next(skill.description for skill in self.skills if skill.name == meaning.name)
        return textwrap.shorten(f"{meaning.name}: {about.partition('. ')[0]}", _LONGEST_OPTION, placeholder=" …")

    def _patch(self, text: str) -> Intent:
        """A pasted diff is a patch. The words choose only between using it as a fix, and judging it."""
        words = without_patch(text)
        reading = self._reading(words) if words else None
        best = reading.meanings[0] if reading and reading.meanings else None
        if reading and reading.sure and best == Meaning("question", "affected"):
            return Intent(act="affected", text=text)
        is_work = reading is not None and reading.sure and best is not None and best.sort == "skill"
        if reading and best and is_work and has_example(words) and (skill := self.skill(best.name)):
            takes_patch = any("patch" in phase.strategies for phase in skill.rules.phases)
            if takes_patch and not router.skips_red(skill):
                return replace(self._aim.work(words, skill, reading.why, follows=False), text=text)
        is_fix = reading is None or (is_work and reading.follow_on == "fix") or command_of(words) == "fix"
        return Intent(act="fix" if self._unfixed and is_fix else "check", text=text)

    def _answer(self, question: Question, text: str, reading: Reading) -> Intent | None:
        """None when the message is a new request."""
        picked = _picked(question.options, text)
        best = reading.meanings[0] if reading.sure and reading.meanings else _OTHER
        if not picked and (is_question(text) or (best.sort == "question" and best != _OTHER and " " in text)):
            return None  # or else a question would start the work that waits
        skill = self.skill(question.skill)
        if question.wants == "example" and skill and has_example(text):
            earlier = Place(question.target, question.symbol) if question.target else None
            place = self._aim.find(text, tests=False).place or earlier
            whole = f"{question.request}\n\n{text}"
            return self._aim.work(whole, skill, question.why, follows=question.follows, place=place)
        if question.wants == "test" and (picked or re.fullmatch(r"\S*test_\S+", text)):
            return Intent(act=question.act, text=picked or text)
        if question.wants == "skill" and picked:
            return self._chosen(question, picked)
        is_request = best.sort == "skill" and not reading.follow_on and len(text.split()) > 2
        if question.wants == "target" and (picked or (not is_request and len(text.split()) <= 2 * _WORDS_OF_A_NAME)):
            return self._with_target(question, picked, text)
        return None

    def _chosen(self, question: Question, picked: str) -> Intent | None:
        name = picked.partition(":")[0]
        kind = next((kind for kind, act in QUESTIONS.items() if act == name), None)
        if kind is None and self.skill(name) is None:
            return None
        meaning = Meaning("question", kind) if kind else Meaning("skill", name)
        follow_on = question.why if picked == question.options[0] else None
        return self._act_on(question.request, meaning, "the user's answer", follow_on or None)

    def _with_target(self, question: Question, picked: str | None, text: str) -> Intent | None:
        skill = self.skill(question.skill)
        tests = works_on_tests(skill) if skill else question.act in ("failure", "slow")
        found = Found((Place(*picked.split("::", 1)),)) if picked else self._aim.find(text, tests=tests)
        place = found.place
        if place and not place.symbol:
            offered = [option for option in question.options if option.startswith(f"{place.path}::")]
            place = Place(*offered[0].split("::", 1)) if offered else place
        act: Act = question.act
        intent = Intent(act=act, text=question.request, skill=skill, why=question.why, follows=question.follows)
        if place:
            return replace(intent, place=place)
        if not found.places and len(text.split()) > _WORDS_OF_A_NAME:
            return None
        return self._aim.which(intent, found if found.places else Found(unknown=text))


def _picked(options: Sequence[str], text: str) -> str | None:
    said = re.sub(r"^the | one$", "", text.strip(" .!#").lower())
    number = 0
    if said in _ORDINALS:
        number = _ORDINALS.index(said) + 1
    elif re.fullmatch(r"[0-9]{1,2}", said):
        number = int(said)
    if 0 < number <= len(options):
        return options[number - 1]
    if len(options) == 1 and said in ("y", "yes", "yes please", "yep", "yeah", "ok", "sure", "that"):
        return options[0]
    return next((option for option in options if said in (option.lower().rstrip("."), option.partition(": ")[0])), None)
