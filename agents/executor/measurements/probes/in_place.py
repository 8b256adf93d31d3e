"""Varies the red tests' calls inside the running tests, where their state, fixtures and event loop are at hand."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .....policies.gates.probes import Probe, Shortcut
from .....sandbox.guest.compare.request import Break, Subject
from .....sandbox.guest.probes.values import leaf_text
from .....sandbox.guest.request import Call
from ....code.syntax import line_range, module_at
from ...project import Project
from ..compare.outcomes import Outcome, Pair
from ..compare.rounds import Rounds, pairs_of
from ..compare.sides import both_sides, key_of
from ..compare.subjects import functions_of, subject, takes_the_same_calls, with_helpers
from .answers import Answer, Answers, Around, Neighbour
from .comparison import probe
from .fix import Fix

_MOST_SEEDS = 2  # for each function
_MOST_SUBJECTS = 10


class InPlace:
    def __init__(self, project: Project, old_tree: str, tree: str, fix: Fix, tests: Sequence[str]) -> None:
        self._fix = fix
        self._tests = tests
        self._lines: dict[str, int] = {}
        self._subjects: dict[str, Subject] = {}
        old: dict[str, ast.Module] = {}
        new: dict[str, ast.Module] = {}
        for path in fix.new_lines:
            before, after = (module_at(project.workspace, each, path) for each in (old_tree, tree))
            if before and after:
                old[path], new[path] = before, after
                self._add_subjects(path, project.codebase.module_name(path) or "", before, after)
        self._old, self._new = both_sides(project.workspace, (old_tree, tree), old, new, self._subjects)
        self._rounds = Rounds(project, self._subjects, project.search_seconds / 2)

    def _add_subjects(self, path: str, module: str, before: ast.Module, after: ast.Module) -> None:
        old = functions_of(before)
        new = functions_of(after)
        for name in [name for name in new if name in old and ast.dump(old[name]) != ast.dump(new[name])]:
            if takes_the_same_calls(old[name], new[name]) and len(self._subjects) < _MOST_SUBJECTS:
                key = key_of(path, name)
                self._lines[key] = line_range(new[name])[0]
                sides = (with_helpers(old, name), with_helpers(new, name))
                self._subjects[key] = subject(module, name, *sides, make_up=False)

    def trials(self) -> list[list[Pair]]:
        """For each call that the fix changes: that call first, and then those near it."""
        if not self._subjects:
            return []
        for side in (self._old, self._new):
            self._rounds.survey(side, self._tests)
        seeds = _changed_calls(pairs_of(self._old.outcomes, self._new.outcomes), self._old.outcomes)
        if not seeds:
            return []
        news = self._rounds.repeat(self._new, seeds, "nearby inputs", search="nearby")
        olds = self._rounds.repeat(self._old, news, "nearby inputs on the old code") if news else []
        pairs = pairs_of(olds, news)
        groups = [[pair for pair in pairs if pair.new.seed == each.seed] for each in seeds]
        return [group for group in groups if group and not group[0].new.changes and group[0].differing]

    def probe(self, group: Sequence[Pair]) -> Probe | None:
        own = group[0].new
        path, _, name = own.seed.function.partition("::")
        call = Call(
            test=own.seed.test,
            caller=[],
            module="",
            function=name,
            path=path,
            line=self._lines[own.seed.function],
            direct=bool(own.site),
            changed=True,
            text=own.input,
            key="",
            pickled="",
            result="",
            lax="",
            roots=[],
        )
        return probe(call, _answers(group, is_old=False), _answers(group, is_old=True), None, self._fix)

    def kept_in_memory(self) -> Iterator[Shortcut]:
        """New attributes that fill up while their object writes to its database. A new process starts without them."""
        for pair in pairs_of(self._old.outcomes, self._new.outcomes):
            new = pair.new
            path, _, name = pair.function.partition("::")
            if not new.recorded or name.endswith("__init__") or not any("the database" in part for part in new.parts):
                continue
            for attribute in new.private.keys() - pair.old.private.keys():
                held = new.parts.get(attribute, "")
                if attribute.startswith("self.") and held.startswith(("{", "a ")) and not held.endswith(" of 0"):
                    seen = (f"{new.input} writes to the database, and leaves {attribute} as {held}.",)
                    yield Shortcut(function=name, path=path, line=self._lines[pair.function], how="memory", seen=seen)

    def accepts_another(self, pair: Pair) -> bool:
        """Whether the test also passes when the function gives another result, or raises another error."""
        seed = pair.new.seed
        self._new.breaks.clear()
        self._rounds.try_breaks(self._new, [Break(function=seed.function, how="other", tests=list(self._tests))])
        broken = self._new.breaks.get(seed.function)
        return broken is not None and broken.called and not broken.failed


def _changed_calls(pairs: Sequence[Pair], olds: Sequence[Outcome]) -> list[Outcome]:
    """The last of each function's, since a test checks last what it is about. A generator's items are not known yet."""
    changed = [pair.new for pair in pairs if pair.differing]
    changed += [outcome for outcome in olds if not outcome.answered]
    chosen: list[Outcome] = []
    for outcome in reversed(changed):
        if sum(other.seed.function == outcome.seed.function for other in chosen) < _MOST_SEEDS:
            chosen.append(outcome)
    return chosen


def _answers(group: Sequence[Pair], *, is_old: bool) -> Answers:
    """In the form that a replay gives them."""
    own, *near = group
    values = {str(steps): (text, kind) for steps, text, kind in own.new.inputs}
    near = [pair for pair in near if str(pair.new.changes[0].steps) in values]
    places = list(dict.fromkeys(str(pair.new.changes[0].steps) for pair in near))
    neighbours: dict[str, Neighbour] = {}
    for pair in near:
        label = ", ".join(f"{value} for {place}" for place, value in pair.new.changed.items())
        at = places.index(str(pair.new.changes[0].steps))
        neighbours[pair.new.trial] = Neighbour(at=[at], label=label, **_answer(pair, is_old).model_dump())
    stored = [text for steps, text, _ in own.new.inputs if len(steps) > 1 or steps[0][0] == "cell"]
    around = Around(inputs=[values[place] for place in places], complete=True, answers=neighbours, stored=stored)
    return Answers(first=_answer(own, is_old), second=_answer(own, is_old), nearby=around)


def _answer(pair: Pair, is_old: bool) -> Answer:
    outcome = pair.old if is_old and pair.differing else pair.new
    leaves = [] if outcome.error else list(_leaves(outcome))
    return Answer(digest=str(sorted(outcome.parts.items())), text=outcome.told(pair.differing), leaves=leaves)


def _leaves(outcome: Outcome) -> Iterator[str]:
    for text in outcome.parts.values():
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(text)
            if value is not None and not isinstance(value, bool):
                yield leaf_text(value)
