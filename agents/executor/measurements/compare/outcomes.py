"""What a call did on each tree, and in which parts the two differ."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from .....sandbox.guest.compare.request import HELD
from .subjects import is_private

_WRONG_TYPE = ("TypeError", "AttributeError")
_MOST_SHOWN = 3
_LATER = "later call "


class Seed(BaseModel, frozen=True):
    test: str
    function: str
    number: int


class Change(BaseModel):
    steps: list[tuple[str, Any]]
    value: str


class Outcome(BaseModel):
    """One call on one tree. The repo's code could have written it, so it is validated."""

    kind: Literal["call"]
    seed: Seed
    changes: list[Change]
    recorded: bool = False  # as the test made it, and the test went on
    answered: bool = True
    stuck: bool = False
    input: str = ""
    changed: dict[str, str] = {}  # what the changes put where
    guessed: bool = False  # some argument's type is not known
    site: int = 0  # the line of the test that makes the call
    shown: str = ""  # the result
    parts: dict[str, str] = {}  # of the result, and of what the call changed
    private: dict[str, str] = {}  # the kinds of the values that callers do not see
    deliberate: bool = False  # a `raise` in the repo made its error
    marks: set[int] = set()
    logged: list[str] = []
    queried: list[str] = []  # the names of tables and columns
    inputs: list[tuple[list[tuple[str, Any]], str, str]] = []  # the way to each plain value, its text and its type

    @cached_property
    def trial(self) -> str:
        return json.dumps(self.model_dump(include={"seed", "changes"}))

    @property
    def error(self) -> str:
        return self.parts.get("error", "")

    def told(self, paths: Collection[str]) -> str:
        """In words, with those of the paths that are not the result."""
        if self.stuck:
            return "waits"
        text = f"raises {self.error}({self.parts.get('message', '')})" if self.error else self.shown
        others = [path for path in sorted(paths, key=len) if path not in ("result", "error", "message")]
        if self.error or not text.endswith("..."):
            others = [path for path in others if not path.startswith(("result.", "result["))]
        if later := sorted(path for path in paths if path.startswith(_LATER)):
            others = later[:1]
        states = [f"{path} is {self.parts.get(path, 'not changed')}" for path in others[:_MOST_SHOWN]]
        return "; ".join([text, *states])


@dataclass(eq=False)
class Pair:
    old: Outcome
    new: Outcome

    @property
    def function(self) -> str:
        return self.new.seed.function

    @cached_property
    def is_forced(self) -> bool:
        """Whether the call had inputs that its callers may never give it."""
        is_made_up = self.new.seed.number < 0
        if self.new.guessed or (is_private(self.function.replace("::", "/")) and (self.new.changes or is_made_up)):
            return True
        return any(
            kind in ("attribute", "cell", "copy", "file", "then")
            for change in self.new.changes
            for kind, _ in change.steps
        )

    @cached_property
    def is_valid(self) -> bool:
        old, new = self.old, self.new
        if old.stuck != new.stuck and any(change.value == HELD for change in new.changes):
            return True
        if not (old.answered and new.answered) or (new.recorded and old.input != new.input):
            return False
        # Rows that are changed behind the back of a cache are no fair input.
        if bool(old.queried) != bool(new.queried) and any(each.steps[0][0] in ("cell", "copy") for each in new.changes):
            return False
        if not new.changes and new.seed.number >= 0:
            return True
        # A value of the wrong type is no input.
        sides = (old, new) if self.is_forced else (old,)
        return not any(side.error in _WRONG_TYPE and not side.deliberate for side in sides)

    @cached_property
    def differing(self) -> frozenset[str]:
        """The paths of the parts that differ."""
        old, new = self.old, self.new
        if old.stuck != new.stuck:
            return frozenset({"result"})
        renamed = _renamed(old.private, new.private)
        before = {_under_new_name(path, renamed): text for path, text in old.parts.items()}
        kinds = {_under_new_name(path, renamed): kind for path, kind in old.private.items()}
        # Private state can be compared only where both sides keep it in the same way.
        unlike = [path for path in kinds.keys() | new.private.keys() if kinds.get(path) != new.private.get(path)]
        paths = {path for path in before.keys() | new.parts.keys() if before.get(path) != new.parts.get(path)}
        paths = {path for path in paths if not any(_is_within(path, root) for root in unlike)}
        # A side that has other methods makes other later calls.
        if {path for path in before if path.startswith(_LATER)} != {x for x in new.parts if x.startswith(_LATER)}:
            paths = {path for path in paths if not path.startswith(_LATER)}
        if old.error and new.error and not (old.deliberate or new.deliberate):
            paths.discard("message")
            if new.changes:  # both stumble over an input that neither was written for
                paths.discard("error")
        return frozenset(paths)

    @property
    def is_seen_by_callers(self) -> bool:
        """Whether more differs than wording, or than the way in which objects keep their state."""
        roots = {re.split(r"[.\[]", path)[0] for path in self.differing if "._" not in path}
        effects = {path for path in self.differing if " " in path.partition("[")[0] or path.endswith("the database")}
        return bool(roots & {"result", "error"} or effects - {"its warning", "whether the result is a copy"})

    @property
    def input(self) -> str:
        new = self.old if self.new.stuck else self.new
        # The call's text shows its arguments, but not their receiver or a database.
        unseen = {place: value for place, value in new.changed.items() if place.startswith("self") or " " in place}
        states = [f"{place} is {value}" for place, value in unseen.items()]
        text = f"{new.input}, where {' and '.join(states)}" if states else new.input
        if first := min((path for path in self.differing if path.startswith(_LATER)), default=""):
            calls = [path.partition(", ")[2] for path in sorted(new.parts) if path.startswith(_LATER) and path <= first]
            text += f", and then {', '.join(calls)}"
        return text


def _is_within(path: str, root: str) -> bool:
    return path.startswith(root) and path[len(root) : len(root) + 1] in ("", ".", "[")


def _renamed(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Where an object has lost one private attribute and gained one of the same kind."""
    lost = old.keys() - new.keys()
    gained = new.keys() - old.keys()
    found: dict[str, str] = {}
    for path in lost:
        owner = path.rpartition(".")[0]
        rivals = [other for other in lost if other.rpartition(".")[0] == owner]
        heirs = [other for other in gained if other.rpartition(".")[0] == owner]
        if owner and len(rivals) == len(heirs) == 1 and old[path] == new[heirs[0]] != "value":
            found[path] = heirs[0]
    return found


def _under_new_name(path: str, renamed: dict[str, str]) -> str:
    for old, new in renamed.items():
        if _is_within(path, old):
            return new + path[len(old) :]
    return path
