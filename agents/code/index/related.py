"""Which files of tests are about some code, by their paths, the names that they use, and their text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from .search import HAS_TESTS, Search, query, relative, terms, whole

_TEST_AFFIX = re.compile(r"^tests?_?|_tests?$")

# What each kind of evidence adds at most.
_USES = 1.0
_PATH_WORDS = 0.7
_NAMED_AFTER = 0.5
_IMPORTS = 0.4
_TEXT = 1.0
_WITHOUT_USES = 0.5  # what is left of a likely path, if the tests of these names are elsewhere


class Subject(NamedTuple):
    """A definition of the product."""

    qualname: str
    module: str


def rank_tests(tests: Search[str], paths: Sequence[str], subjects: Sequence[Subject], text: str) -> list[str]:
    """The closest first. `subjects` are the likeliest first, and `text` is a report or a new test."""
    by_path = Search({path: terms(path) for path in paths})
    modules = list(dict.fromkeys(subject.module for subject in subjects))
    scores = defaultdict[str, float](float)
    for rank, module in enumerate(modules):
        own = [subject.qualname for subject in subjects if subject.module == module]
        for path, score in _about_module(tests, by_path, paths, module, own).items():
            scores[path] = max(scores[path], score / (1 + rank / 2))
    asked = query(text)
    asked.pop(HAS_TESTS, None)
    for path, share in relative(tests.scores(asked)).items():
        scores[path] += _TEXT * share
    # Settings and helpers may be named as tests are, and a new test cannot go beside those.
    real = set(tests.holders(HAS_TESTS))
    return sorted(scores, key=lambda path: (path not in real, -scores[path], path))


def _about_module(
    tests: Search[str], by_path: Search[str], paths: Sequence[str], module: str, qualnames: list[str]
) -> dict[str, float]:
    names: dict[str, float] = {}
    for rank, qualname in enumerate(qualnames):
        for name in qualname.split("."):
            names.setdefault(whole(name), 1 / (rank + 1))
    scores = defaultdict[str, float](float)
    for path in tests.holders(module) if "." in module else ():
        scores[path] += _IMPORTS * tests.rarity(module)
    # Any word of the module's path may be in a test's, as `admin` and `options` are in `admin_options/tests.py`.
    in_package = module.partition(".")[2] or module
    for path, share in relative(by_path.scores(query(in_package) | dict.fromkeys(names, 0.5))).items():
        scores[path] += _PATH_WORDS * share
    stem = whole(module.rpartition(".")[2].strip("_"))
    for path in paths:
        about = whole(_TEST_AFFIX.sub("", PurePosixPath(path).stem))
        if about == stem or about in names:
            scores[path] += _NAMED_AFTER
    users = relative(tests.scores(names))
    if users:
        for path in scores.keys() - users.keys():
            scores[path] *= _WITHOUT_USES
    for path, share in users.items():
        scores[path] += _USES * share
    return scores
