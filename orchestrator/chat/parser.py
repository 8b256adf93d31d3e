"""Reads one message in the light of the conversation. It runs nothing and stores nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...policies.errors import BadInput
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.paths import matches
from ...policies.text import suggestion
from ...skills.schema import Skill
from . import targets
from .acts import COMMANDS, DIFF, Act, act_of, follows_on, has_example, is_question, points_back
from .conversation import Conversation, Question, Wants
from .names import Names, Place
from .similarity import likeness
from .skill_choice import Choice, names_work, plain, rank, skips_red
from .targets import Found

_CLEAR = 6  # a choice this strong, and well ahead of the next, needs no second opinion
_OVERRULES = 10.5
_MOST_OPTIONS = 8
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


@dataclass(frozen=True, kw_only=True)
class Intent:
    act: Act
    text: str
    skill: Skill | None = None
    why: str = ""
    place: Place | None = None
    follows: bool = False  # it builds on the last run's branch
    same_place: bool = False  # it names no code but what the last request was about
    sure: bool = True
    question: Question | None = None


def is_red_first(skill: Skill) -> bool:
    return has_trait(skill.rules.phases[0].gates, Trait.RED)


def needs_a_report(skill: Skill) -> bool:
    return has_trait(skill.rules.phases[0].gates, Trait.REPORTED)


def works_on_tests(skill: Skill) -> bool:
    """Its `files` trigger takes a file of tests and no source."""
    files = skill.rules.triggers.files
    return matches("tests/test_a.py", files) and not matches("src/a.py", files)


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
        said = plain(text, self.skills)
        act = act_of(said)
        if act in ("approve", "reject"):
            if "\n" in text:  # it came with a paste
                raise BadInput(f"To {act}, say so in a message of its own.", f"Or type /{act} REASON.")
            return Intent(act=act, text=re.sub(r"(?i)^(?:yes,|no,)?.*?(?:(?:[:,]| because) |$)", "", text, count=1))
        if DIFF.search(text) and act_of(plain(DIFF.split(text)[0].partition("```")[0].strip()) or "fix it") == "fix":
            return Intent(act="fix", text=text)
        if self.conversation.question and act == "work" and (answer := self._answer(self.conversation.question, text)):
            return answer
        choices = rank(self.skills, text)
        if any(skill.origin != "bundled" for skill in self.skills):
            place = targets.find(text, self.names, tests=None).place
            choices = rank(self.skills, text, place.path if place else None)
        # A question that names a cure, or a report that merely opens with "fix it", is a request for work.
        if (
            act in ("failure", "drop")
            and choices
            and choices[0].score > _OVERRULES
            and not is_red_first(choices[0].skill)
        ):
            act = "work"
        if act in ("coverage", "failure", "check") and choices and choices[0].outright:
            act = "work"
        if act != "work" and not (act == "fix" and has_example(text)):
            return self.about(act, text)
        intent = self._work(text, said, choices)
        # A broken skill might have been the right one, and a stricter one.
        if self.broken and not (choices and choices[0].named):
            error = next(iter(self.broken.values()))
            raise BadInput(error.cause, f"{error.remedy} Or name another, as in /NAME REQUEST.")
        return intent

    def _command(self, name: str, rest: str) -> Intent:
        if name in self.broken:
            raise self.broken[name]
        if skill := self.skill(name):
            return self.work(rest, skill, "named by the user", follows=follows_on(plain(rest)))
        for act in COMMANDS:
            if act == {"exit": "quit"}.get(name, name):
                return self.about(act, rest)
        known = [*COMMANDS, *(skill.name for skill in self.skills)]
        raise BadInput(f"There is no command /{name[:40]}.", suggestion(name, known))

    def about(self, act: Act, text: str, place: Place | None = None) -> Intent:
        """A question or a command, with its target if it takes one."""
        intent = Intent(act=act, text=text, place=place)
        if place or act not in ("coverage", "mutate", "failure"):
            return intent
        found = targets.find(text, self.names, tests=act == "failure")
        if found.unknown or len(found.places) > 1:
            return self._which(intent, found)
        if act == "failure":
            return replace(intent, place=found.place)
        return replace(intent, place=found.place or self._recalled(tests=False) or Place("."))

    def _work(self, text: str, said: str, choices: Sequence[Choice]) -> Intent:
        last = self.skill(self.conversation.steps[-1].skill) if self.conversation.steps else None
        follows = bool(self.conversation.steps) and follows_on(said)
        # "Now the empty list too" names no kind of work; nor does "also test None", after a reproduction.
        if (
            follows
            and last
            and not skips_red(last)
            and not names_work(said)
            and not any(x.score > _OVERRULES for x in choices)
        ):
            return self.work(text, last, "as in the last run", follows=True)
        if not choices:
            place = targets.find(text, self.names, tests=None).place
            intent = Intent(act="work", text=text, place=place, sure=False)
            if place is None and not has_example(text):
                return intent
            # A statement about the code is a report, and goes where `run` would send it.
            takers = [x for x in self.skills if x.rules.triggers.fallback and is_red_first(x)]
            if takers and len(text.split()) > 3 and not is_question(said):
                return replace(self.work(text, takers[-1], "no trigger matched", follows=follows), sure=False)
            return _with_question(
                intent, "skill", f"What shall I do with {place or 'that'}?", [x.name for x in self.skills]
            )
        best = choices[0]
        lead = choices[0].score - (choices[1].score if choices[1:] else 0)
        follows = follows or (bool(self.conversation.steps) and points_back(said) and not self._names_code(text))
        intent = self.work(text, best.skill, best.why, follows=follows)
        if not (intent.place or best.named or best.outright or self._is_about_code(text, said, best.score)):
            return Intent(act="work", text=text, sure=False)  # "fix my bike"
        if lead < 0.05:
            options = [choice.skill.name for choice in choices[:3]]
            return _with_question(replace(intent, sure=False), "skill", "Which of these do you mean?", options)
        return replace(intent, sure=best.named or skips_red(best.skill) or (best.score >= _CLEAR and lead >= 2))

    def _is_about_code(self, text: str, said: str, score: float) -> bool:
        if has_example(text) or "code_" in said or targets.find(text, self.names, tests=None).places:
            return True
        return likeness(said)["none"] < 0.3 and (score >= _CLEAR or re.search(r"\btest|\bbug", said) is not None)

    def _names_code(self, text: str) -> bool:
        return targets.find(text, self.names, tests=None).firm

    def work(self, text: str, skill: Skill, why: str, *, follows: bool, place: Place | None = None) -> Intent:
        intent = Intent(act="work", text=text, skill=skill, why=why, follows=follows, place=place)
        if place:
            return intent
        tests = works_on_tests(skill)
        needed = "target" in skill.rules.inputs
        found = targets.find(text, self.names, tests=tests)
        if not (needed or needs_a_report(skill) or skips_red(skill)):
            # Such a request speaks of pages and stories, whose words are no names of code.
            code = found.place if found.firm or (skill.rules.runs_code and not skill.rules.takes_app) else None
            return replace(intent, place=targets.document(text, self.names) or code)
        recalled = self._recalled(tests=tests)
        if found.guessed and recalled and follows:  # "the empty list" is a case, and not `test_empty_cart`
            found = Found()
        # What a feature names need not exist yet, and an example may use names from anywhere.
        may_be_new = has_trait(skill.rules.phases[0].gates, Trait.NEW_FEATURE) or (not needed and "\n" in text)
        if found.unknown and (may_be_new or (follows and recalled and not re.search(r"[_./]", found.unknown))):
            found = Found()
        if (
            recalled
            and (near := [place for place in found.places if place.path == recalled.path])
            and not found.unknown
        ):
            found = Found(tuple(near), firm=found.firm)
        if found.unknown or (len(found.places) > 1 and (needed or not may_be_new)):
            return self._which(intent, found)
        place = found.place or (recalled if follows or needed or points_back(plain(text)) else None)
        if place and place.path == "." and not needed:
            place = None
        if place is None and tests and re.search(r"(?i)\b(?:tests|suite|unittest)\b", text):
            place = Place(".")  # "our tests are flaky"
        if place is None and needed:
            what = "tests" if tests else "file, module or function"
            return _with_question(intent, "target", f"Which {what}? Say `everything` for the whole repo.", ())
        return replace(intent, place=place, same_place=place == recalled or not found.place)

    def _recalled(self, *, tests: bool) -> Place | None:
        if (target := self.conversation.target) is None:
            return None
        place = Place(target, self.conversation.symbol)
        if target == "." or self.names.is_test(target) == tests:
            return place
        others = self.names.counterparts(place) if target in self.names.code else []
        return others[0] if len(others) == 1 else None

    def _which(self, intent: Intent, found: Found) -> Intent:
        options = [str(place) for place in found.places[:_MOST_OPTIONS]]
        if found.unknown:
            asked = "Did you mean one of these?" if options else "Which file, module or function do you mean?"
            return _with_question(
                intent, "target", f"Nothing committed is called `{found.unknown[:80]}`. {asked}", options
            )
        return _with_question(intent, "target", f"That fits {len(found.places)} places. Which one?", options)

    def _answer(self, question: Question, text: str) -> Intent | None:
        """None when the message is a new request."""
        picked = _picked(question.options, text)
        skill = self.skill(question.skill)
        earlier = Place(question.target, question.symbol) if question.target else None
        choices = rank(self.skills, text)
        if question.wants == "example" and skill and has_example(text):
            named = targets.find(text, self.names).place
            whole = f"{question.request}\n\n{text}"
            return self.work(whole, skill, question.why, follows=question.follows, place=named or earlier)
        if question.wants == "test" and (picked or re.fullmatch(r"\S*test_\S+", text)):
            return Intent(act=question.act, text=picked or text)
        if question.wants == "skill":
            skill = self.skill(picked) or (choices[0].skill if choices and not self._names_code(text) else None)
            whole = question.request if picked else f"{text}\n{question.request}"
            return self.work(whole, skill, "the user's answer", follows=question.follows) if skill else None
        if question.wants != "target" or (not picked and names_work(plain(text)) and len(text.split()) > 2):
            return None
        path, _, symbol = (picked or "").partition("::")
        tests = works_on_tests(skill) if skill else question.act == "failure"
        found = Found((Place(path, symbol),)) if picked else targets.find(text, self.names, tests=tests)
        if among := [x for x in question.options if found.place and x.startswith(f"{found.place.path}::")]:
            found = Found((Place(*among[0].split("::", 1)),)) if not (found.place and found.place.symbol) else found
        intent = Intent(
            act=question.act, text=question.request, skill=skill, why=question.why, follows=question.follows
        )
        if found.place:
            return replace(intent, place=found.place)
        if not found.places and len(text.split()) > 3:
            return None
        return self._which(intent, found if found.places else Found(unknown=text))


def _picked(options: Sequence[str], text: str) -> str | None:
    said = re.sub(r"^the | one$", "", text.strip(" .!#").lower())
    number = 0
    if said in _ORDINALS:
        number = _ORDINALS.index(said) + 1
    elif re.fullmatch(r"[0-9]{1,2}", said):
        number = int(said)
    if 0 < number <= len(options):
        return options[number - 1]
    if len(options) == 1 and said in ("y", "yes", "yep", "yeah", "ok", "that"):
        return options[0]
    return next((option for option in options if option.lower() == said), None)


def _with_question(intent: Intent, wants: Wants, asked: str, options: Sequence[str]) -> Intent:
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
