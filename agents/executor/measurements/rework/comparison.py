"""Works out which of an old test's checks and inputs the new tests no longer have."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from .....policies.gates.results import family
from .conduct import COLLECTION, Call, Check, Conduct

_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
_EXPECTS_AN_ERROR = ("raises", "warns")


@dataclass
class Gap:
    checks: list[Check] = field(default_factory=list[Check])  # that are lost
    calls: list[Call] = field(default_factory=list[Call])
    instead: list[Check] = field(default_factory=list[Check])  # that its successors make, and it did not
    functions: list[str] = field(default_factory=list[str])  # of the source, that it called

    def __bool__(self) -> bool:
        return bool(self.checks or self.calls)


class Successors:
    """The new tests, as candidates for the place of an old one."""

    def __init__(
        self, old: Mapping[str, Conduct], new: Mapping[str, Conduct], is_new_function: Callable[[str], bool]
    ) -> None:
        self._old = old
        self._new = new
        self._is_new_function = is_new_function
        self._calls = set[Call]().union(*(conduct.calls for conduct in new.values()))
        self._of_collection = set(new[COLLECTION].calls) if COLLECTION in new else set[Call]()

    def gap(self, test: str, again: Conduct | None = None) -> Gap:
        """`again` is a second run of the old test. What differs there comes from chance or the clock."""
        old = self._old[test]
        calls = [call for call in old.calls if again is None or call in again.calls]
        own = self._gap(old, again, calls, list(self._new[test].checks)) if test in self._new else None
        if own is not None and not own:
            return own
        spare: list[Check] = []
        for other in self._new:
            if other != COLLECTION and self._is_related(test, calls, other):
                spare += self._free_checks(other, old)
        gap = self._gap(old, again, calls, spare)
        if own is not None:
            gap.instead = own.instead
        elif gap and not gap.instead:
            gap.instead = self._of_new_cases(test)
        return gap

    def _gap(self, old: Conduct, again: Conduct | None, calls: list[Call], spare: list[Check]) -> Gap:
        lost = [check for check in old.checks if not _take(spare, check, _is_as_strict)]
        if again:
            lost = [check for check in lost if check in again.checks or not _take(spare, check, _is_of_a_kind)]
        lost = [check for check in lost if not any(_implies(other, check) for other in spare)]
        inputs = [call for call in calls if not self._is_among(call, self._calls)]
        return Gap(lost, inputs, spare, [call.function for call in calls])

    def _free_checks(self, test: str, wanted_by: Conduct) -> list[Check]:
        """The checks of a new test, less those that it has as the successor of another old test."""
        new = self._new[test]
        checks = list(new.checks)
        earlier = self._old.get(test)
        # The ids of cases shift when one is inserted, and tests move to other files.
        if new in self._old.values():
            earlier = new
        if earlier is not None and earlier != wanted_by:
            for check in earlier.checks:
                _take(checks, check, _is_as_strict)
        return checks

    def _of_new_cases(self, test: str) -> list[Check]:
        cases = [other for other in self._new if family(other) == family(test) and other not in self._old]
        return [check for case in cases for check in self._new[case].checks]

    def _is_related(self, test: str, calls: list[Call], other: str) -> bool:
        """Whether the other test has the old one's name, all of its calls, or nothing but a part of them."""
        theirs = set(self._new[other].calls)
        if other == test or (family(other) == family(test) and not calls):
            return True
        if all(self._is_among(call, theirs) or call in self._of_collection for call in calls):
            return True
        return bool(theirs) and all(any(self._is_same(call, new) for call in calls) for new in theirs)

    def _is_among(self, call: Call, others: set[Call]) -> bool:
        return call in others or any(self._is_same(call, other) for other in others)

    def _is_same(self, old: Call, new: Call) -> bool:
        """The function may have been renamed, and may have gained a parameter."""
        remaining = iter(new.values)
        if not all(value in remaining for value in old.values):
            return False
        return old.function == new.function or self._is_new_function(new.function)


def without_renamed_samples(gap: Gap) -> Gap:
    """For a test whose fixtures were edited: it may check the same things of samples that have other names."""
    instead = list(gap.instead)
    lost = [check for check in gap.checks if not _take(instead, check, _differs_only_in_text)]
    return replace(gap, checks=lost, instead=instead)


def _differs_only_in_text(new: Check, old: Check) -> bool:
    if new.kind != old.kind or not (new.pins or new.kind == "!="):
        return False
    old_text = " ".join(old.values)
    new_text = " ".join(new.values)
    pairs = zip(_STRING.findall(old_text), _STRING.findall(new_text), strict=False)
    is_a_part = any(now != then and now[1:-1] in then for then, now in pairs)
    return _STRING.sub("", old_text) == _STRING.sub("", new_text) and not is_a_part


def _take(spare: list[Check], old: Check, fits: Callable[[Check, Check], bool]) -> bool:
    """One new check stands for one old check only."""
    for index, new in enumerate(spare):
        if fits(new, old):
            del spare[index]
            return True
    return False


def _is_as_strict(new: Check, old: Check) -> bool:
    return (new.kind, new.values) == (old.kind, old.values) and new.tolerance <= old.tolerance


def _is_of_a_kind(new: Check, old: Check) -> bool:
    return new.kind == old.kind and new.tolerance <= old.tolerance


def _implies(new: Check, old: Check) -> bool:
    """A check of the whole value, or of a narrower exception, says all that the old one did."""
    if old.kind in _EXPECTS_AN_ERROR or new.kind in _EXPECTS_AN_ERROR:
        return new.kind == old.kind and any(name in new.pins for name in old.values)
    if old.kind in ("raises with", "warns with"):
        return new.kind == old.kind and old.values[0].strip("'\"") in new.values[0]
    if old.kind in ("in", "not in"):
        return old.values[-1] in new.pins
    return any(value in new.pins for value in old.values)
