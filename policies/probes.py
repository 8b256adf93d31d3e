"""What running the changed code on other inputs, and outside the test runner, showed."""

from typing import Literal

from .facts import Fact


class Input(Fact):
    """One number, string or date among a call's arguments."""

    text: str
    # A boundary is 0, 1, -1 or at most one character; a word could be a keyword; a phrase is any other value.
    kind: Literal["boundary", "number", "word", "phrase"]
    pinned: bool  # the fix changes nothing once this value is another
    in_fix: bool  # the new code holds it


class Nearby(Fact):
    """The old source and the new, compared on inputs that differ a little from the test's."""

    tried: int
    changed: int  # inputs on which the fix has an effect
    varied: int  # of those, the ones whose result is not the test's own
    inputs: tuple[Input, ...]
    complete: bool  # every value among the arguments was varied
    examples: tuple[str, ...] = ()  # inputs on which the fix has no effect, with their results


class Reading(Fact):
    """What the new code holds, as literals, data files or expressions that need no input."""

    answer: bool = False  # all that is new in the result
    known_answer: bool = False  # and it is made of words that the old code had too
    key: bool = False  # a new constant that something is compared with, or looked up by
    digest: bool = False  # a constant that looks like a hash
    peers: bool = False  # the input joins a table, or a chain of cases, that serves other inputs too


class Outside(Fact):
    """One call, replayed in a plain script and in a bare pytest test, with two results."""

    plain: str
    under_runner: str
    fix_vanishes: bool  # in the script, the new source gives what the old gave


class Probe(Fact):
    """One call that a red test made."""

    test: str
    function: str
    path: str
    line: int
    call: str
    direct: bool  # made by test code
    result: str
    old_result: str | None = None  # None if the old source could not answer
    nearby: Nearby | None = None  # measured if the results differ
    reading: Reading = Reading()
    wears_off: bool = False  # repeated in one process, it comes to give the old result
    equals_anything: str = ""  # the comparisons that should not have held
    old_equals_anything: bool | None = None
    outside: Outside | None = None
    vanishes: bool = False  # the test saw a new result, but on its own the call gives the old one


class Probes(Fact):
    tree: str
    calls: tuple[Probe, ...] = ()
    unprobed: tuple[str, ...] = ()  # each says what, and why
    names_runner: tuple[tuple[str, int], ...] = ()  # new lines of code that speak of a test runner
    introspects: bool = False  # new code looks at its callers, or at what is loaded
    serves_runner: bool = False  # the project is a pytest plugin, or the changed files already used pytest
