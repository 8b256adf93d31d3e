"""Learns from example messages what a new one asks for: a skill's work, a kind of question, or a follow-on."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from .features import CODE, features_of, is_question, sentences_of
from .learner import Classifier
from .loader import examples_in
from .schema import Skill
from .words import stem

_SKILL, _QUESTION, _FOLLOW_ON = "skills", "questions", "follow-ons"
_KNOWN = 2  # examples that a word must be in to have a meaning of its own
_COMMON = 12  # and to keep that meaning in a repo that has code of the same name
_MOST_EXAMPLES = 400  # of one skill


@dataclass(frozen=True)
class Chances:
    """Together they add up to 1. Each is ordered, the likeliest first."""

    skills: Mapping[str, float]
    questions: Mapping[str, float]  # by the name of a file in `questions/`
    follow_ons: Mapping[str, float]  # and in `follow-ons/`


@dataclass(frozen=True)
class _Example:
    group: str
    name: str
    text: str


class Reader:
    def __init__(self, examples: Iterable[_Example]) -> None:
        read = [(example, sentences_of(example.text)) for example in examples]
        counts = Counter[str]()
        own: set[str] = set()
        sizes = Counter(example.name for example, _ in read)
        for example, sentences in read:
            stems = {stem(word) for sentence in sentences for word in sentence}
            counts.update(stems)
            if sizes[example.name] < _COMMON:  # with so few examples, each word must count
                own.update(stems)
        self._known = own.union(word for word, count in counts.items() if count >= _KNOWN)
        self.common = frozenset(word for word, count in counts.items() if count >= _COMMON)  # stems
        self._unmasked = self.common | own
        self._lessons = [(example, features_of(sentences, self._known)) for example, sentences in read]

    def chances(self, text: str, names: Collection[str] = ()) -> Chances:
        """`names` are the stems of the repo's own modules and definitions."""
        found = self._labels.chances(self._features(text, names))
        groups: dict[str, dict[str, float]] = {_SKILL: {}, _QUESTION: {}, _FOLLOW_ON: {}}
        for label in sorted(found, key=lambda label: -found[label]):
            group, _, name = label.partition("/")
            groups[group][name] = found[label]
        return Chances(groups[_SKILL], groups[_QUESTION], groups[_FOLLOW_ON])

    def chance_of_question(self, text: str, names: Collection[str] = ()) -> float:
        """A second opinion, from a classifier that has learned nothing but this."""
        return self._moods.chances(self._features(text, names))[_QUESTION]

    @cached_property
    def _labels(self) -> Classifier:
        return Classifier([(f"{example.group}/{example.name}", features) for example, features in self._lessons])

    @cached_property
    def _moods(self) -> Classifier:
        lessons: list[tuple[str, Mapping[str, float]]] = []
        for example, features in self._lessons:
            if example.group == _QUESTION:
                lessons.append((_QUESTION, features))
            elif not is_question(example.text):
                lessons.append((_SKILL, features))
        return Classifier(lessons)

    def _features(self, text: str, names: Collection[str]) -> dict[str, float]:
        def masked(word: str) -> str:
            return CODE if stem(word) in names and stem(word) not in self._unmasked else word

        return features_of([list(map(masked, sentence)) for sentence in sentences_of(text)], self._known)


def reader_for(skills: Iterable[Skill]) -> Reader:
    examples: list[_Example] = []
    for skill in sorted(skills, key=lambda skill: skill.name):
        examples += [_Example(_SKILL, skill.name, text) for text in _examples_of(skill)]
    return _trained((*examples, *_bundled(_QUESTION), *_bundled(_FOLLOW_ON)))


def _examples_of(skill: Skill) -> list[str]:
    """A skill with no examples still has its name, its triggers and its description."""
    triggers = skill.rules.triggers
    told = [skill.name.replace("-", " "), *triggers.labels, *triggers.phrases, *skill.description.split(". ")]
    return list(dict.fromkeys([*told, *skill.examples]))[:_MOST_EXAMPLES]


@cache
def _bundled(group: str) -> tuple[_Example, ...]:
    examples: list[_Example] = []
    for file in sorted((Path(__file__).parent / group).glob("*.txt")):
        examples += [_Example(group, file.stem, text) for text in examples_in(file.read_text(encoding="utf-8"))]
    return tuple(examples)


@lru_cache(maxsize=4)
def _trained(examples: tuple[_Example, ...]) -> Reader:
    return Reader(examples)
