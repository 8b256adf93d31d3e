"""Gives a question or a piece of work its target, from the message and the conversation, or asks for one."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...skills.router import skips_red
from ...skills.schema import Skill
from ...skills.words import says
from . import targets
from .acts import Act, follows_on, points_back
from .conversation import Conversation
from .intent import Intent, asking, needs_a_report, works_on_tests
from .names import Names, Place
from .targets import Found

AIMED: tuple[Act, ...] = ("coverage", "mutate", "affected", "slow", "failure")  # the questions that take a target
_MOST_OPTIONS = 8
_A_CHANGE = r"(?:my|this|that|these|the|last|latest) (?:\w+ )?(?:changes?|edits?|diff|patch|commit|branch)"


@dataclass(frozen=True)
class Aim:
    names: Names
    conversation: Conversation
    ordinary: Collection[str]  # as `targets.find` takes it

    def find(self, text: str, *, tests: bool | None = None) -> Found:
        return targets.find(text, self.names, self.ordinary, tests=tests)

    def question(self, act: Act, text: str) -> Intent:
        """With no target, it is about the whole repo, or for `affected` about a change."""
        intent = Intent(act=act, text=text)
        if act not in AIMED:
            found = self.find(text) if act == "other" else Found()
            return replace(intent, place=found.place if found.firm else None)
        tests = act in ("failure", "slow")
        found = self.find(text, tests=tests)
        is_code = found.unknown is not None and re.search(r"[_./]|[a-z][A-Z]", found.unknown) is not None
        is_of_change = act == "affected" and says(_A_CHANGE, text.lower()) and not (found.firm and found.places)
        if found.guessed or is_of_change or (found.unknown and not is_code and not found.places):
            found = Found()
        if found.unknown or len(found.places) > 1:
            return self.which(intent, found)
        if found.place or tests or is_of_change:
            return replace(intent, place=found.place)
        is_same = act == "mutate" or points_back(text) or follows_on(text)
        place = self._recalled(tests=False) if is_same and not targets.means_all(text) else None
        if act == "affected":
            return replace(intent, place=place if place != Place(".") else None)
        return replace(intent, place=place or Place("."))

    def work(self, text: str, skill: Skill, why: str, *, follows: bool, place: Place | None = None) -> Intent:
        intent = Intent(act="work", text=text, skill=skill, why=why, follows=follows, place=place)
        if place:
            return intent
        tests = works_on_tests(skill)
        needed = "target" in skill.rules.inputs
        found = self.find(text, tests=tests)
        if not (needed or needs_a_report(skill) or skips_red(skill)):
            # Such a request speaks of pages and stories, whose words are no names of code.
            code = found.place if found.firm or (skill.rules.runs_code and not skill.rules.takes_app) else None
            return replace(intent, place=targets.document(text, self.names) or code)
        recalled = self._recalled(tests=tests)
        if found.guessed and recalled and (follows or points_back(text)):
            found = Found()  # "the empty list" is a case, and not `test_empty_cart`
        if found.unknown and not found.unknown.endswith(".py"):
            # What a feature names need not exist yet, and a report may use names from anywhere.
            is_new = has_trait(skill.rules.phases[0].gates, Trait.NEW_FEATURE)
            is_foreign = not needed and ("\n" in text or not found.places)
            if is_new or is_foreign or (follows and recalled and not re.search(r"[_./]", found.unknown)):
                found = Found()
        near = [place for place in found.places if recalled and place.path == recalled.path]
        if near and not found.unknown:
            found = Found(tuple(near), firm=found.firm)
        if found.unknown or (len(found.places) > 1 and (needed or found.firm or skips_red(skill))):
            return self.which(intent, found)
        place = found.place or (recalled if follows or needed or (points_back(text) and not found.places) else None)
        if place and place.path == "." and not needed:
            place = None
        if place is None and tests and says("tests|suite|unittest", text.lower()):
            place = Place(".")  # "our tests are flaky"
        if place is None and needed:
            what = "tests" if tests else "file, module or function"
            return asking(intent, "target", f"Which {what}? Say `everything` for the whole repo.")
        return replace(intent, place=place, same_place=place == recalled or not found.place)

    def which(self, intent: Intent, found: Found) -> Intent:
        options = [str(place) for place in found.places[:_MOST_OPTIONS]]
        if found.unknown:
            asked = "Did you mean one of these?" if options else "Which file, module or function do you mean?"
            return asking(intent, "target", f"Nothing committed is called `{found.unknown[:80]}`. {asked}", options)
        return asking(intent, "target", f"That fits {len(found.places)} places. Which one?", options)

    def _recalled(self, *, tests: bool) -> Place | None:
        if (target := self.conversation.target) is None:
            return None
        place = Place(target, self.conversation.symbol)
        if target == "." or self.names.is_test(target) == tests:
            return place
        others = self.names.counterparts(place) if target in self.names.code else []
        return others[0] if len(others) == 1 else None
