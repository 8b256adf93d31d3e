"""Things that belong to one user: those named in the settings, those made now, and those that only they have listed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..api.chains import access_to, json_of, thing_of
from ..api.checks.calls import Answer, Call
from ..api.checks.schemas import leaves
from ..api.examples import filled, in_order
from ..api.scripts import SAMPLE, Code, called, signing_in, variable
from ..api.trials import Trials
from .crawl import call_for
from .markers import Page, linked_ids, shows
from .surface import Surface, Target, bound, nouns_of

SECRET = f"{SAMPLE}secret"
_PRIVILEGED = re.compile("(?<![a-z])(admin|root(?![a-z])|staff(?![a-z])|super-?(user|admin)|moderator)", re.IGNORECASE)


@dataclass(frozen=True)
class Thing:
    owner: str
    stranger: str | None  # the other test user, if there is one
    secret: str | Code
    targets: tuple[Target, ...]  # the calls that name it
    setup: tuple[str, ...] = ()
    configured: bool = False


def owned(trials: Trials) -> set[str]:
    """The paths in the settings that now answer their owners."""
    paths: set[str] = set()
    for user in trials.settings["users"]:
        for path in user["owns"]:
            answer = _ask(trials, user["name"], call_for("GET", path))
            if answer and answer.ok:
                paths.add(path)
    return paths


def listing(target: Target) -> Call:
    """Without made-up filters."""
    return replace(target.call, query={x: y for x, y in target.call.query.items() if y != SAMPLE})


class Things:
    def __init__(self, trials: Trials, surface: Surface) -> None:
        self._trials = trials
        self._surface = surface
        self.lists = [x for x in surface.targets if x.reads and not x.call.path and not x.setup]
        self.unusable: list[str] = []

    def __iter__(self) -> Iterator[Thing]:
        owner = self._surface.user
        if owner is None:
            return
        self._trials.refresh()
        present = [*self._configured(), *self._listed(owner)]
        yield from (thing for thing in present if thing.configured)
        for maker in self._surface.makers:
            targets = self._naming(maker.nouns, maker.path)
            read = next((x.call for x in targets if x.reads and x.call.template.endswith("}")), None)
            if maker.target.user == owner and filled(maker.target.call, SECRET) != maker.target.call:
                yield Thing(owner, self._stranger(owner), SECRET, targets, tuple(maker.lines(SECRET)))
            elif maker.target.user == owner and read:  # it takes no text, so all that it shows is the secret
                lines = [*maker.lines(SECRET), *called(variable(owner), read, "own = "), "secret = own.text.strip()"]
                yield Thing(owner, self._stranger(owner), Code("secret"), targets, tuple(lines))
        yield from (thing for thing in present if not thing.configured)

    def _configured(self) -> Iterator[Thing]:
        for user in self._trials.settings["users"]:
            seen: set[Any] = set()
            for path in user["owns"]:
                call = self._known(path)
                own = self._ask(user["name"], call)
                secret = ""
                if own and user["secret"] and shows(own, user["secret"]):
                    secret = user["secret"]
                elif own and own.ok:
                    secret = self._distinctive(user["name"], own)
                if not secret:
                    self.unusable.append(f"{path} does not show {user['name']} anything of their own")
                    continue
                nouns = nouns_of(call.template)
                values = in_order(call)
                others = self._naming(nouns, values) if values and (nouns, *values) not in seen else ()
                seen.add((nouns, *values))
                first = [x for x in others if x.call.operation == call.operation] or [Target(call, user["name"])]
                targets = (*first, *(x for x in others if x not in first))
                yield Thing(user["name"], self._stranger(user["name"]), secret, targets, configured=True)

    def _listed(self, owner: str) -> Iterator[Thing]:
        """Of the kinds that cannot be made through the app."""
        done = {maker.nouns for maker in self._surface.makers}
        items = [x for x in self._surface.targets if x.reads and len(x.call.path) == 1]
        if all(nouns_of(item.call.template) in done for item in items):
            return
        for target in self.lists:
            own = self._ask(owner, listing(target))
            other = self._ask(self._stranger(owner), listing(target))
            if not (own and other):
                continue
            for item in items:
                nouns = nouns_of(item.call.template)
                ids = [x for x in _ids(own, item.call, nouns[0]) if x not in _ids(other, item.call, nouns[0])]
                if not ids or nouns in done:
                    continue
                read = self._ask(owner, bound(item.call, ids[:1]))
                secret = self._distinctive(owner, read, own) if read and read.ok else ""
                if secret:
                    done.add(nouns)
                    yield Thing(owner, self._stranger(owner), secret, self._naming(nouns, ids[:1]))

    def _known(self, path: str) -> Call:
        for target in self._surface.targets:
            if not (target.reads and target.call.path):
                continue
            fixed = re.split(r"\{[^{}]+\}", target.call.template)
            found = re.fullmatch("([^/]+)".join(map(re.escape, fixed)), path)
            if found:
                return bound(Call(target.call.operation), found.groups())
        return call_for("GET", path)

    def _naming(self, nouns: Sequence[str], values: Sequence[Any]) -> tuple[Target, ...]:
        found = [x for x in self._surface.targets if nouns_of(x.call.template) == tuple(nouns)]
        return tuple(replace(x, call=bound(x.call, values), setup=()) for x in found)

    def _distinctive(self, owner: str, answer: Answer, within: Answer | None = None) -> str:
        """The longest text of the answer that the other user meets nowhere else."""
        values = [x for _, x in leaves(json_of(answer), "") if isinstance(x, str)] or Page(answer.text).texts
        lines = [line.strip()[:60] for value in values for line in value.splitlines()]
        theirs = self._lists_for(self._stranger(owner))
        own = [x for x in lines if len(x) > 4 and x not in answer.call.address and not shows(theirs, x)]
        # A page has fixed words of its own too, which an answer about any other thing would share.
        lists = [within] if within else self._lists_for(owner)
        candidates = [x for x in own if shows(lists, x)]
        if not candidates and not within and "html" not in answer.media_type:
            candidates = own
        return max(candidates, key=len, default="")

    def _lists_for(self, user: str | None) -> list[Answer]:
        answers = [self._ask(user, listing(target)) for target in self.lists]
        return [answer for answer in answers if answer]

    def _stranger(self, owner: str) -> str | None:
        return next((x for x in self._trials.users if x != owner and not _PRIVILEGED.search(x)), None)

    def _ask(self, user: str | None, call: Call) -> Answer | None:
        return _ask(self._trials, user, call)


def _ask(trials: Trials, user: str | None, call: Call) -> Answer | None:
    return trials.run([signing_in(user, "caller"), *called("caller", call, "answer = ")]).names.get("answer")


def _ids(answer: Answer | None, item: Call, noun: str) -> list[Any]:
    if answer is None or not answer.ok:
        return []
    if json_of(answer) is None:
        return linked_ids(answer, item.template)
    access = access_to(answer, next(iter(item.path))) if thing_of(answer.call.template) == noun else None
    key = re.sub(r'.*\["|"\]$', "", access or "")
    return [value for at, value in leaves(json_of(answer), "") if key and at.endswith(f"[].{key}")]
