"""Everything that can be called, from the OpenAPI document, the pages and the source, and what each call makes."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..api.chains import Chains, access_to, shape_of, singular, thing_of
from ..api.checks.calls import NO_BODY, PATH_PARAMETER, Answer, Call
from ..api.checks.operations import Operation
from ..api.checks.schemas import leaves, types_of
from ..api.examples import ABSENT, Examples, fields, filled, in_order, value_at
from ..api.load import opened
from ..api.scripts import SAMPLE, Code, called, literal, signing_in, variable
from ..api.trials import CHANGING, Trials
from .crawl import call_for, crawl
from .markers import linked_ids

_ACCOUNTS = re.compile("regist|sign-?up|log-?in|sign-?in|token|password", re.IGNORECASE)
_VERB_SEGMENT = re.compile(r"/(view|show|edit|update|delete|remove|download)\b")
_QUERY_ID = re.compile(r"\?(\w+?)_?(?i:id)=$")


@dataclass(frozen=True)
class Target:
    call: Call  # with plain values
    user: str | None
    setup: tuple[str, ...] = ()  # lines that must run first
    optional: tuple[tuple[str, Any], ...] = ()  # further places, each with a plain value
    operation: Operation | None = None
    guessed: bool = False  # from the source, which shows less than a form or the document does

    @property
    def reads(self) -> bool:
        return self.call.method == "GET" and not CHANGING.search(self.call.template)

    @property
    def places(self) -> dict[str, Any]:
        """Where text can go, and what is usually there."""
        found = dict(self.optional)
        for part in ("query", "json", "form", "path", "cookies", "headers"):
            for at, value in leaves(getattr(self.call, part), part):
                if isinstance(value, (str, int, Code)) and not isinstance(value, bool):
                    found[at] = value
        for name, file in (self.call.files or {}).items():
            found[f"files.{name}.name"] = file["name"]
        found.pop("headers.Content-Type", None)
        return found


@dataclass(frozen=True)
class Maker:
    """A call that makes something, and how to learn its id once the answer is in `answer`."""

    target: Target
    nouns: tuple[str, ...]
    ids: str  # an expression for a list with the new id, empty if nothing was made
    before: tuple[str, ...] = ()

    def lines(self, text: str) -> list[str]:
        """They leave the id in `thing`."""
        lead = "answer = " if "answer" in self.ids else ""
        call = called(variable(self.target.user), filled(self.target.call, text), lead)
        single = self.ids[1:].partition("] if ")[0] if self.ids.startswith("[") else f"{self.ids}[0]"
        return [*self.target.setup, *self.before, *call, f"thing = {single}"]

    @property
    def path(self) -> list[Any]:
        return [*in_order(self.target.call), Code("thing")]


def bound(call: Call, values: Sequence[Any]) -> Call:
    return replace(call, path=dict(zip(PATH_PARAMETER.findall(call.template), values)))


def nouns_of(template: str) -> tuple[str, ...]:
    """What each placeholder names: "/api/notes/{id}/edit" and "/note?id={id}" both name a note."""
    nouns: list[str] = []
    for found in PATH_PARAMETER.finditer(template):
        before = _VERB_SEGMENT.sub("", template[: found.start()])
        named = _QUERY_ID.search(before)
        nouns.append(singular(named[1].lower()) if named else thing_of(before.partition("?")[0]))
    return tuple(nouns)


class Surface:
    def __init__(self, trials: Trials, routes: Iterable[Call], deadline: float) -> None:
        self._trials = trials
        self._deadline = deadline
        self.user = next(iter(trials.users), None)
        self._targets: dict[str, Target] = {}
        self.makers: list[Maker] = []
        settings = trials.settings
        self._starts = ["/", *settings["pages"], *settings["private_pages"]]
        self._crawl(self._starts)
        if self.user:
            for call in crawl(trials, None, self._starts, deadline):
                self._add(Target(call, None))
        if settings["openapi"]:
            self._documented()
        self._add_routes(routes)
        for user in settings["users"]:
            for path in user["owns"]:
                self._add(Target(call_for("GET", path), self.user, guessed=True))
        trials.refresh()
        self._find_makers()
        self._bind_to_makers()

    def _add_routes(self, routes: Iterable[Call]) -> None:
        pages = (x.call.page for x in self.targets if x.call.page and not x.call.path and x.user == self.user)
        page = next(pages, None)
        for call in routes:
            if call.method == "POST" and call.json is NO_BODY and page is not None:
                call = replace(call, form=call.form or {}, page=page)
            self._add(Target(call, self.user, guessed=True))

    def _find_makers(self) -> None:
        for target in self.targets:
            making = target.call.method == "POST" and not _ACCOUNTS.search(target.call.template)
            if making and (target.setup or not target.call.path) and time.monotonic() < self._deadline:
                self.makers += self._maker(target)

    def _bind_to_makers(self) -> None:
        """A call that names a thing gets the lines that make one."""
        for key, target in self._targets.items():
            maker = next((x for x in self.makers if x.nouns == nouns_of(target.call.template)), None)
            if maker and not target.setup and target.user == maker.target.user:
                call = bound(target.call, maker.path)
                self._targets[key] = replace(target, call=call, setup=tuple(maker.lines(SAMPLE)))

    @property
    def targets(self) -> list[Target]:
        return list(self._targets.values())

    def answer(self, target: Target) -> Answer | None:
        lines = [signing_in(target.user), *target.setup, *called(variable(target.user), target.call, "result = ")]
        return self._trials.run(lines).names.get("result")

    def _add(self, target: Target) -> None:
        call = target.call
        if self._trials.avoids(call.method, call.address):
            return
        if self._trials.is_sign_in(call.template):
            target = replace(target, user=None)
        key = shape_of(call.operation)
        known = self._targets.setdefault(key, target)
        better, other = sorted((known, target), key=lambda x: (x.operation is None, x.guessed))
        more = [(at, x) for at, x in other.places.items() if at.startswith("query") and at not in better.places]
        self._targets[key] = replace(better, optional=(*better.optional, *more))

    def _crawl(self, starts: Sequence[str]) -> None:
        for call in crawl(self._trials, self.user, starts, self._deadline):
            self._add(Target(call, self.user))

    def _documented(self) -> None:
        document, operations = opened(self._trials)
        chains = Chains(self._trials, document, operations)
        plain = Examples(document, {}, documented=False, full=False)
        for operation in sorted(operations, key=lambda x: x.method == "DELETE"):
            *earlier, last = chains.to(operation)
            optional = [
                (at, plain.value(node, at))
                for at, node in fields(document, operation)
                if value_at(last.call, at) is ABSENT
                and at.count(".") == 1
                and {"string", "integer"} & set(types_of(node))
            ]
            self._add(Target(last.call, self.user, tuple(chains.lines(earlier)), tuple(optional), operation))

    def _maker(self, target: Target) -> Iterator[Maker]:
        caller = variable(target.user)
        lists = [x for x in self.targets if x.reads and not x.call.path and not x.operation]
        before = [self.answer(x) for x in lists] if target.call.form is not None else []
        answer = self.answer(target)
        if answer is None or answer.status >= 400:
            return
        below = (x.call for x in self.targets if shape_of(x.call.template) == shape_of(target.call.template) + "/{}")
        item = next(below, None)
        id_name = list(item.path)[-1] if item and answer.ok else "id"
        access = access_to(answer, id_name) if answer.ok else None
        if access:
            nouns = (*nouns_of(target.call.template), thing_of(target.call.template))
            yield Maker(target, nouns, f"[answer{access}] if answer.ok else []")
            return
        if target.call.form is None:
            return
        self._crawl([*filter(None, [answer.location]), *(x.call.address for x in lists)])
        items = [x.call.template for x in self.targets if len(x.call.path) == len(target.call.path) + 1]
        for template in sorted(items, key=len):
            if not answer.ok and linked_ids(answer, template):
                yield Maker(target, nouns_of(template), f"linked_ids(answer, {literal(template)})")
                return
        for listing, old in zip(lists, before):
            new = self.answer(listing)
            if not (old and new):
                continue
            for template in sorted(items, key=len):
                if linked_ids(new, template, linked_ids(old, template)):
                    ids = f"linked_ids({caller}.call({literal(listing.call.operation)}), {literal(template)}"
                    yield Maker(target, nouns_of(template), f"{ids}, but=before)", (f"before = {ids})",))
                    return
