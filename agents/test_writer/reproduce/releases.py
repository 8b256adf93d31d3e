"""In a report of a regression, what an older release gave is what is wanted."""

import re
from dataclasses import replace

from .sentences import Claim

_REGRESSION = re.compile(
    r"(?i)regress|\bbroke|\bbreak(?:s|ing)\b|no longer|used to|\bworked\b|\brestor|\brevert|\bupgrad|any ?more|bisect"
)
_VERSION = re.compile(
    r"(?i)(?:\b(?P<before>before|until|prior to)|\b(?:in|on|since|under|as of|version|release)|^\W*(?:\w+ )?(?:with)?)"
    r" ?(?:[a-z][\w-]*(?: |==))?(?<!python )(?<!python==)v?(?P<number>\d{1,4}(?:\.\d{1,4}){1,2})(?![\w'\"]|\.\d)"
)
_OLD = re.compile(
    r"(?i)\b(?:old(?:er)?|previous|earlier) (?:version|release|behaviou?r)s?\b|\bbefore (?:the |I |we )?up(?:grad|dat)"
)
_NEW = re.compile(r"(?i)\b(?:master|main branch|latest|now|currently|(?:new(?:er)?|current) (?:version|release))\b")
_OLDEST, _NEWEST = (0,), (10_000,)


def release_in(words: str) -> tuple[int, ...]:
    """The one release that these words speak of, in a form that sorts by age."""
    named = {_sort_key(found) for found in _VERSION.finditer(words)}
    if named:
        return named.pop() if len(named) == 1 and not _NEW.search(words) else ()
    old, new = bool(_OLD.search(words)), bool(_NEW.search(words))
    if old == new:
        return ()
    return _OLDEST if old else _NEWEST


def _sort_key(version: re.Match[str]) -> tuple[int, ...]:
    """Three numbers, and a fourth that puts "before 1.2" just ahead of 1.2."""
    numbers = [int(part) for part in version["number"].split(".")]
    if len(numbers) == 2:
        numbers.append(0)
    numbers.append(-1 if version["before"] else 0)
    return tuple(numbers)


def as_regression(claims: list[Claim], prose: str) -> list[Claim]:
    releases = {claim.release for claim in claims if claim.release and claim.role != "wanted"}
    if len(releases) < 2 or not _REGRESSION.search(prose):
        return claims
    old = [c for c in claims if c.release == min(releases) and c.form != "error" and c.verdict != "wrong"]
    read: list[Claim] = []
    for claim in claims:
        read.append(replace(claim, role="wanted", verdict="") if claim in old else claim)
    return read
