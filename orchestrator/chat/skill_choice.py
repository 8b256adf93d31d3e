"""Ranks the skills for a request, by how each describes itself: its name, triggers and description."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.paths import matches
from ...skills.schema import Skill
from .kinds import KINDS, Kind, kind_asked
from .similarity import likeness
from .topics import ABOUT_TESTING, BUG, OLD_TESTS, REFACTORING, TOPICS, VOCABULARY, Topic, says
from .words import FILLER, PATCH_FILE, TRACEBACK, corrected, prose, stem, stems, words_of

ENOUGH = 2.2  # below this, nothing was asked of the skill
_LIKENESS = 7  # for a request that is wholly like a topic's examples
_SPECIFIC = 6.5
_FALLBACK = 0.6
_PLAINLY = 8  # what a skill that needs no red test must reach, from its topic alone
_OWN = 12  # as in `run`, a trigger that the user wrote comes before ours
_CALL = re.compile(r"(?<![\w.])[\w.]{1,200}\((?:[^()\n]|\([^()\n]{0,200}\)){1,300}\)")
_TEST_NAME = re.compile(
    r"(?<![\w./:-])(?:[\w./-]{0,200}/)?(?:tests?[_/]|Test(?!Case)[A-Z]|\w+[_.]test\.|[A-Z]\w+Tests?\b)[\w./:-]*(?<![.:])"
)
_NAME = re.compile(r"(?<![\w./~-])(?!self\.|unittest\.|pytest\.)[\w./~-]*\w[./_]\w(?:[\w./-]*\w)?(?:\(\))?")


@dataclass(frozen=True)
class Choice:
    skill: Skill
    score: float
    why: str
    named: bool = False
    outright: bool = False  # its kind of testing was asked for in so many words


def skips_red(skill: Skill) -> bool:
    """It lets source change with no test seen to fail, so only a person may choose it."""
    for phase in skill.rules.phases:
        if has_trait(phase.gates, Trait.RED):
            return False
        if phase.agent == "implementer":
            return True
    return False


def plain(text: str, skills: Sequence[Skill] = ()) -> str:
    """The prose, mended, with stand-ins for code: a function called `update` asks for nothing."""
    said = PATCH_FILE.sub("a.patch", prose(text).replace("`", ""))
    said = _NAME.sub("code_", _CALL.sub("call_", _TEST_NAME.sub("the tests", said)))
    own = (word for skill in skills for word in words_of(" ".join(_terms(skill))))
    return re.sub(r"[ \t]+", " ", corrected(said, VOCABULARY.union(own)))


def rank(skills: Sequence[Skill], text: str, target: str | None = None) -> list[Choice]:
    """The likeliest first; those that nothing speaks for are left out."""
    if named := [skill for skill in skills if _is_named(skill, prose(text).lower())]:
        return [Choice(skill, 100, "named by the user", named=True) for skill in named]
    owners: dict[Kind, Skill] = {}
    for kind in KINDS:
        if owner := _owner(kind.terms, skills):
            owners[kind] = owner
    others = [skill for skill in skills if skill.origin != "bundled" or skill not in owners.values()]
    choices = _weighed(others, text, target)
    kind = kind_asked(text)
    if kind is None or kind not in owners or any(x.skill.origin != "bundled" and x.score >= _OWN for x in choices):
        return choices
    return [Choice(owners[kind], 50, f"it asks for {kind.terms[0]!r}", outright=True)]


def _weighed(skills: Sequence[Skill], text: str, target: str | None) -> list[Choice]:
    said = plain(text, skills)
    if TRACEBACK.search(text):
        said += "\ntraceback"
    if ">>>" in text:
        said += "\ncall_ returns"
    weights = [(_owner(topic.terms, skills), topic.terms[0], weight) for topic, weight in _weights(said)]
    choices: list[Choice] = []
    for skill in skills:
        reasons = [(weight, f"it reads as {term!r}") for owner, term, weight in weights if weight and owner is skill]
        reasons = sorted(reasons, reverse=True)[:1]
        if skips_red(skill):
            reasons = [each for each in reasons if each[0] >= _PLAINLY] + _triggers(skill, said)[:1]
            reasons = [each for each in reasons if each[0] >= _PLAINLY]
        else:
            reasons += _triggers(skill, said) + _described(skill, skills, said) + _files(skill, target)
            if skill.rules.triggers.fallback and "issue" in skill.rules.inputs:
                reasons.append((_FALLBACK, "it is the fallback"))
        if (score := sum(weight for weight, _ in reasons)) >= ENOUGH:
            choices.append(Choice(skill, score, ", ".join(why for _, why in sorted(reasons, reverse=True)[:3])))
    return sorted(choices, key=lambda choice: -choice.score)


def _weights(said: str) -> list[tuple[Topic, float]]:
    cued = {topic: topic.weight(said) for topic in TOPICS}
    # Work with no red test is asked for in the first line, and never by a report of something wrong.
    cued[REFACTORING] = 0 if cued[BUG] >= _SPECIFIC else REFACTORING.weight(said.partition("\n")[0])
    of_tests = says(ABOUT_TESTING, said)
    of_old_tests = says(OLD_TESTS, said)

    def prior(topic: Topic) -> float:
        """With no cue, a remark on the code is not about tests, and one on tests is not a call for more."""
        if cued[topic] > 3:
            return 1
        if topic.about == "code":
            return 0.3 if of_tests else 1
        return 0.05 if not of_tests or (of_old_tests and topic.about == "any tests") else 1

    like = likeness(said, {topic.terms[0]: prior(topic) for topic in TOPICS})
    # Most kinds of work involve writing tests, so a request that names a kind is for that kind.
    specific = any(weight >= _SPECIFIC for topic, weight in cued.items() if topic.about != "any tests")
    weights: list[tuple[Topic, float]] = []
    for topic in TOPICS:
        weight = cued[topic]
        if (share := like.get(topic.terms[0], 0)) > 0.15:
            weight += _LIKENESS * share
        if specific and topic.about == "any tests":
            weight /= 3
        weights.append((topic, weight))
    return weights


def names_work(said: str) -> bool:
    """Outright, and not by a passing word."""
    return any(topic.weight(said) >= 4 for topic in TOPICS)


def _is_named(skill: Skill, said: str) -> bool:
    name = re.escape(skill.name)
    loose = name.replace(r"\-", "[- ]")
    called = rf"(?:use|using|run|with|apply|try) (?:the )?`?{loose}`? skill|^(?:the )?{loose} skill|skill[:= ]+`?{name}"
    bare = rf"|(?:^|(?:use|run|apply|try) )`?{name}(?![./-]\w)" if "-" in skill.name else rf"|^{name}$"
    return says(called + bare, said.partition("\n")[0])


def _terms(skill: Skill) -> tuple[str, ...]:
    return skill.name, *skill.rules.triggers.labels, *skill.rules.triggers.phrases


def _has(text: str, phrase: str, gap: int = 0) -> bool:
    """Whatever the inflection, and with up to `gap` words in between."""
    pattern = rf" (?:\S+ ){{0,{gap}}}".join(map(re.escape, stems(phrase)))
    return bool(pattern) and re.search(f" {pattern} ", f" {' '.join(stems(text))} ") is not None


def _owner(terms: Sequence[str], skills: Sequence[Skill]) -> Skill | None:
    def claim(skill: Skill) -> float:
        places = ((4, skill.name), (2, " , ".join(_terms(skill)[1:])), (1, skill.description))
        total = 0
        for weight, text in places:
            total += sum(weight for term in terms if _has(text, term))
        return total

    best = max(skills, key=claim, default=None)
    return best if best and claim(best) >= 2 else None


def _triggers(skill: Skill, said: str) -> list[tuple[float, str]]:
    own = skill.origin != "bundled"
    terms = {" ".join(stems(term)): term for term in _terms(skill)}.values()
    gap = 2 if own else 0
    found = sorted((term for term in terms if _has(said, term, gap=gap)), key=len, reverse=True)[:2]
    if own and not skips_red(skill):
        return [(_OWN / place, f"phrase {term!r}") for place, term in enumerate(found, 1)]
    if own:  # its name in passing is not a request
        return [(_OWN, f"phrase {term!r}") for term in found if term != skill.name or said.startswith(term)]
    telling = [term for term in found if not FILLER.issuperset(words_of(term))]
    return [(0.4 + 0.3 * len(words_of(term)), f"phrase {term!r}") for term in telling]


def _described(skill: Skill, skills: Sequence[Skill], said: str) -> list[tuple[float, str]]:
    """Words that no other skill uses of itself. For a skill that no topic covers, they are all there is."""
    others: set[str] = set()
    for other in skills:
        if other is not skill:
            others.update(stems(f"{other.name} {other.description}"))
    own = set(stems(" ".join([*_terms(skill), skill.description]))) - others
    found = sorted({stem(word): word for word in words_of(said) if word not in FILLER and stem(word) in own}.values())
    each = 0.2 if skill.origin == "bundled" else 3
    weights: list[float] = []
    for word in found[:4]:
        weights.append(each / 3 if word in VOCABULARY else each)
    weight = sum(weights)
    return [(weight, f"its description has {', '.join(map(repr, found[:4]))}")] if found else []


def _files(skill: Skill, target: str | None) -> list[tuple[float, str]]:
    triggers = skill.rules.triggers
    decides = skill.origin != "bundled" and not triggers.labels and not triggers.phrases
    return [(_OWN, f"file {target!r}")] if decides and target and matches(target, triggers.files) else []
