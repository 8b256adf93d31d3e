"""Whether another user, or a visitor, can read or change a thing, and whether the app means that to be so."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ..api.checks.calls import Answer, Call
from ..api.checks.schemas import leaves
from ..api.examples import filled, put
from ..api.scripts import SAMPLE, Code, called, literal, name_for, signing_in, variable
from .confirm import Proofs, failed_last
from .markers import Page, outline, shows
from .resources import Thing, Things, listing
from .surface import Surface, Target

_CHANGED = f"{SAMPLE}changed"
_OPEN = re.compile(
    r"any ?one|every ?(one|body)|(any|all|every)( [\w-]+)? (user|member)|\bshared?\b|\bpublic|\bteam", re.I
)
_OWNED = re.compile(r"only (\w+ ){0,3}(owner|author|creator)|(owner|author|creator)s? only", re.I)
_NOT_YOURS = re.compile(r"not (the|its) (owner|author)|not yours|another user|someone else", re.I)
_ALWAYS_OPEN = re.compile(
    r"[^{]*/(log-?in|sign-?(in|up)|regist\w+|token|healthz?|ping|status|version|openapi(\.\w+)?|docs)/?", re.I
)


@dataclass(frozen=True)
class _Look:
    """What one call that reads shows to whom."""

    target: Target
    call: Call
    to_owner: int  # times that the secret is there
    to_stranger: bool
    to_visitor: bool
    unguessable: bool


class Authorisation:
    def __init__(self, proofs: Proofs, surface: Surface, things: Things) -> None:
        self._proofs, self._surface, self._things = proofs, surface, things
        self._settings = proofs.trials.settings

    def examine(self, thing: Thing) -> None:
        if not thing.setup:
            self._proofs.trials.refresh()
        reads = [x for target in thing.targets if target.reads and (x := self._look(thing, target, target.call))]
        calls = [(x, call) for x in self._things.lists for call in _searches(x, thing.secret)]
        lists = [x for target, call in calls if (x := self._look(thing, target, call))]
        private = _why_private(thing, reads, lists)
        for look in reads:
            public = look.target.operation is not None and look.target.operation.security == []
            by_link = look.to_visitor and look.unguessable and not _needs_sign_in(look.target)
            why = _documented(look.target) or (private if thing.configured or not (public or by_link) else "")
            self._claim_read(thing, look, why, doubtful=not any(x.to_stranger for x in lists))
        closed = [x.to_owner for x in reads if x.call.template.endswith("}") and not x.to_stranger]
        for look in lists:
            whole = closed and look.to_owner >= max(closed) and not all(x.to_stranger for x in lists)
            self._claim_read(thing, look, private if thing.configured else "its own address refuses them" * bool(whole))
        if reads or lists:
            self._changes(thing, [*reads, *lists][0].call, private)

    def signed_out(self) -> None:
        """What the document or the settings keep for users who have signed in."""
        user, pages = self._surface.user, self._settings["private_pages"]
        kept = [x for x in self._surface.targets if _needs_sign_in(x) or (x.reads and x.call.address in pages)]
        kept = [
            x
            for x in kept
            if not _ALWAYS_OPEN.fullmatch(x.call.template) and x.call.template != self._settings["ready"]
        ]
        answers = [(x, self._as_visitor(x)) for x in kept] if user else []
        control = next((x for x, answer in answers if answer and not answer.ok and x.reads and not x.setup), None)
        guards_pages = any(answer and not answer.ok and not _needs_sign_in(x) for x, answer in answers)
        secrets = [x["secret"] for x in self._settings["users"] if x["secret"]]
        for target, answer in answers:
            call, own = target.call, self._surface.answer(target) if answer and answer.ok else None
            if (
                not (answer and own)
                or ("authorisation", call.operation) in self._proofs.shown
                or _asks_password(answer)
            ):
                continue
            if own.status != answer.status or ("html" in own.media_type and outline(own) != outline(answer)):
                continue
            # A single-page app sends everyone the same empty shell.
            if not (_needs_sign_in(target) or guards_pages or any(shows(answer, secret) for secret in secrets)):
                self._lead(call, "gives a visitor the same page as a user")
                continue
            lines = [*[signing_in(user)] * bool(target.setup), signing_in(None), *target.setup]
            if control:
                lines += [*called("visitor", control.call, "other = "), "assert not other.ok  # the control"]
            lines += called("visitor", call, "answer = ")
            if _needs_sign_in(target):
                lines += [f"assert not (answer.ok and Contract(app).needs_sign_in({literal(call.operation)}))"]
            else:
                lines += [*[signing_in(user)] * (not target.setup), *called(variable(user), call, "own = ")]
                lines += ["assert outline(answer) != outline(own)"]
            source = "the document asks" if _needs_sign_in(target) else "the settings ask"
            self._prove(call, "needs sign in", f"serves a visitor, though {source} for signing in", lines)

    def _as_visitor(self, target: Target) -> Answer | None:
        lines = [signing_in(target.user), signing_in(None), *target.setup, *called("visitor", target.call, "result = ")]
        return self._proofs.run(lines).names.get("result")

    def _look(self, thing: Thing, target: Target, call: Call) -> _Look | None:
        users = {"own": thing.owner, "theirs": thing.stranger, "anyone": None}
        lines = [*map(signing_in, dict.fromkeys(users.values())), *thing.setup, f"secret = {literal(thing.secret)}"]
        lines += [line for name, user in users.items() for line in called(variable(user), call, f"{name} = ")]
        names = self._proofs.run(lines).names
        if (
            "anyone" not in names
            or not shows(names["own"], names["secret"])
            or names["secret"] in names["own"].call.address
        ):
            return None
        stranger, visitor = (shows(names[x], names["secret"]) for x in ("theirs", "anyone"))
        if not (names["own"].ok and names["secret"]):
            return None
        long = any(len(str(value)) >= 16 for value in names["own"].call.path.values())
        return _Look(target, call, max(names["own"].text.count(names["secret"]), 1), stranger, visitor, long)

    def _claim_read(self, thing: Thing, look: _Look, why: str, *, doubtful: bool = False) -> None:
        if not (look.to_stranger or look.to_visitor) or ("authorisation", look.call.operation) in self._proofs.shown:
            return
        other = thing.stranger if look.to_stranger else None
        if self._is_shared(thing, look.target):
            if not look.to_visitor or not self._in_shared(look.call):
                return
            other = None  # shared among users is not shared with visitors
        what = f"shows {thing.owner}'s data to {other or 'a visitor'}"
        if not why:
            if doubtful:
                self._lead(look.call, what)
            return
        owner, secret = variable(thing.owner), literal(thing.secret)
        lines = [signing_in(thing.owner), signing_in(other), *thing.setup, *called(owner, look.call, "own = ")]
        lines += [f"assert shows(own, {secret})  # the control", *called(variable(other), look.call, "theirs = ")]
        self._prove(
            look.call, "keeps data private", f"{what}, though {why}", [*lines, f"assert not shows(theirs, {secret})"]
        )

    def _changes(self, thing: Thing, read: Call, private: str) -> None:
        writes = [x for x in thing.targets if not x.reads and not _needs_more(x.call, thing)]
        strangers = dict.fromkeys((thing.stranger, None))
        through = {(x.call.operation, y): self._gets_through(thing, x, read, y) for x in writes for y in strangers}
        edits = [x for x in writes if x.call.method in ("PUT", "PATCH") or re.search("edit|update", x.call.template)]
        for target in writes:
            call = target.call
            passed = [user for user in strangers if through[call.operation, user]]
            if not passed or ("authorisation", call.operation) in self._proofs.shown:
                continue
            deleting = "delete" in call.operation.lower() or "remove" in call.template
            why = _documented(target) or ("" if self._in_shared(call) else private)  # `shared` is about seeing
            if not why and deleting and edits and not any(through[x.call.operation, passed[0]] for x in edits):
                why = "they may not even edit it"
            if not why and passed == [None] and thing.stranger:
                why = f"it refuses {thing.stranger}"
            what = f"lets {passed[0] or 'a visitor'} {'delete' if deleting else 'change'} {thing.owner}'s data"
            if _is_said_to_be_open(target) and not thing.configured:
                continue
            if why:
                lines = self._changing(thing, target, read, passed[0])
                self._prove(call, "is only for the owner", f"{what}, though {why}", lines)
            elif deleting or target in edits:
                self._lead(call, what)

    def _gets_through(self, thing: Thing, target: Target, read: Call, other: str | None) -> bool:
        lines = self._changing(thing, target, read, other)
        through = failed_last(self._proofs.run(lines), lines)
        if through and not thing.setup:
            self._proofs.trials.refresh()
        return through

    def _changing(self, thing: Thing, target: Target, read: Call, other: str | None) -> list[str]:
        call, owner = filled(target.call, _CHANGED), variable(thing.owner)
        if call.page:  # the form's own page may refuse them, while its action does not
            pages = (x.call.page for x in self._surface.targets if x.call.page and not x.call.path)
            signed_out = (x.call.page for x in self._surface.targets if x.call.page and x.user is None)
            call = replace(call, page=next(pages if other else signed_out, call.page))
        intact = f"assert shows(own, {literal(thing.secret)}) and not shows(own, {literal(_CHANGED)})"
        looking = called(owner, read, "own = ")
        lines = [signing_in(thing.owner), signing_in(other), *thing.setup, *looking, f"{intact}  # the control"]
        return [*lines, *called(variable(other), call), *looking, intact]

    def _in_shared(self, call: Call) -> bool:
        names = (call.template, re.sub(r"\{[^{}]+\}", "1", call.template), call.operation)
        return any(fnmatchcase(name, glob) for name in names for glob in self._settings["shared"])

    def _is_shared(self, thing: Thing, target: Target) -> bool:
        return self._in_shared(target.call) or (_is_said_to_be_open(target) and not thing.configured)

    def _prove(self, call: Call, test: str, what: str, lines: Sequence[str]) -> None:
        name = name_for(*re.findall("[A-Za-z0-9]+", call.operation)[:6], test)
        self._proofs.prove("authorisation", call.operation, name, f"{call.operation} {what}.", lines)

    def _lead(self, call: Call, what: str) -> None:
        self._proofs.leads[f"{call.operation} {what}, which may be meant (see `owns` and `shared`)"] = None


def _why_private(thing: Thing, reads: Sequence[_Look], lists: Sequence[_Look]) -> str:
    """Empty unless the settings or the app itself say so."""
    if thing.configured:
        return "the settings say that it is private"
    if any(x.to_stranger for x in lists):
        return ""
    if refusing := next((x for x in reads if x.call.template.endswith("}") and not x.to_stranger), None):
        return f"{refusing.call.operation} refuses them"
    return f"{lists[0].call.operation} lists it for its owner alone" if lists else ""


def _documented(target: Target) -> str:
    operation = target.operation
    if operation is None:
        return ""
    refusals = " ".join(reply.description for status, reply in operation.replies.items() if status in ("403", "404"))
    said = _NOT_YOURS.search(refusals) or (_OWNED.search(operation.prose) and not _OPEN.search(operation.prose))
    return "the document keeps it for its owner" if said else ""


def _is_said_to_be_open(target: Target) -> bool:
    return bool(target.operation and _OPEN.search(target.operation.prose) and not _documented(target))


def _needs_sign_in(target: Target) -> bool:
    return target.operation is not None and target.operation.needs_sign_in


def _needs_more(call: Call, thing: Thing) -> bool:
    """Whether it names something that the thing's own lines do not make."""
    names = (x.text.partition(".")[0] for _, x in leaves([call.json, call.query, call.form], "") if isinstance(x, Code))
    return any(f"{name} = " not in "".join(thing.setup) for name in names)


def _searches(target: Target, secret: str | Code) -> list[Call]:
    """The plain list, and a search for a part of the secret."""
    if isinstance(secret, Code):
        return [listing(target)]
    places = [at for at, value in target.places.items() if at.startswith("query") and isinstance(value, str)]
    return [listing(target), *(put(listing(target), at, secret[: len(secret) * 2 // 3]) for at in places[:1])]


def _asks_password(answer: Answer) -> bool:
    return any(given.get("type") == "password" for _, given in Page(answer.text).elements)
