"""Whether another user, or a visitor, can read or change a thing, and whether the app means that to be so."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ..api.checks.calls import Answer, Call
from ..api.checks.schemas import leaves
from ..api.examples import filled, with_value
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
class _Visibility:
    """What one call that reads shows to whom."""

    target: Target
    call: Call
    to_owner: int  # times that the secret is there
    to_stranger: bool
    to_visitor: bool
    unguessable: bool


class Authorisation:
    def __init__(self, proofs: Proofs, surface: Surface, things: Things) -> None:
        self._proofs = proofs
        self._surface = surface
        self._things = things
        self._settings = proofs.trials.settings

    def examine(self, thing: Thing) -> None:
        if not thing.setup:
            self._proofs.trials.refresh()
        reads = self._visibilities(thing, [(target, target.call) for target in thing.targets if target.reads])
        searches: list[tuple[Target, Call]] = []
        for target in self._things.lists:
            searches += [(target, call) for call in _searches(target, thing.secret)]
        lists = self._visibilities(thing, searches)
        private = _why_private(thing, reads, lists)
        for look in reads:
            public = look.target.operation is not None and look.target.operation.security == []
            by_link = look.to_visitor and look.unguessable and not _needs_sign_in(look.target)
            why = _documented(look.target)
            if not why and (thing.configured or not (public or by_link)):
                why = private
            self._claim_read(thing, look, why, doubtful=not any(x.to_stranger for x in lists))
        closed = [x.to_owner for x in reads if x.call.template.endswith("}") and not x.to_stranger]
        for look in lists:
            whole = closed and look.to_owner >= max(closed) and not all(x.to_stranger for x in lists)
            if thing.configured:
                why = private
            elif whole:
                why = "its own address refuses them"
            else:
                why = ""
            self._claim_read(thing, look, why)
        if reads or lists:
            self._changes(thing, [*reads, *lists][0].call, private)

    def signed_out(self) -> None:
        """What the document or the settings keep for users who have signed in."""
        user = self._surface.user
        pages = self._settings["private_pages"]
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
            if not (answer and answer.ok):
                continue
            call = target.call
            own = self._surface.answer(target)
            if not own or ("authorisation", call.operation) in self._proofs.shown or _asks_password(answer):
                continue
            if own.status != answer.status or ("html" in own.media_type and outline(own) != outline(answer)):
                continue
            # A single-page app sends everyone the same empty shell.
            if not (_needs_sign_in(target) or guards_pages or any(shows(answer, secret) for secret in secrets)):
                self._lead(call, "gives a visitor the same page as a user")
                continue
            lines = _signed_out_test(target, user, control)
            source = "the document asks" if _needs_sign_in(target) else "the settings ask"
            self._prove(call, "needs sign in", f"serves a visitor, though {source} for signing in", lines)

    def _as_visitor(self, target: Target) -> Answer | None:
        lines = [signing_in(target.user), signing_in(None), *target.setup, *called("visitor", target.call, "result = ")]
        return self._proofs.run(lines).names.get("result")

    def _visibilities(self, thing: Thing, calls: Sequence[tuple[Target, Call]]) -> list[_Visibility]:
        looks = [self._visibility(thing, target, call) for target, call in calls]
        return [look for look in looks if look]

    def _visibility(self, thing: Thing, target: Target, call: Call) -> _Visibility | None:
        users = {"own": thing.owner, "theirs": thing.stranger, "anyone": None}
        lines = [*map(signing_in, dict.fromkeys(users.values())), *thing.setup, f"secret = {literal(thing.secret)}"]
        for name, user in users.items():
            lines += called(variable(user), call, f"{name} = ")
        names = self._proofs.run(lines).names
        if "anyone" not in names:
            return None
        own = names["own"]
        secret = names["secret"]
        if not (own.ok and secret) or not shows(own, secret) or secret in own.call.address:
            return None
        return _Visibility(
            target,
            call,
            to_owner=max(own.text.count(secret), 1),
            to_stranger=shows(names["theirs"], secret),
            to_visitor=shows(names["anyone"], secret),
            unguessable=any(len(str(value)) >= 16 for value in own.call.path.values()),
        )

    def _claim_read(self, thing: Thing, look: _Visibility, why: str, *, doubtful: bool = False) -> None:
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
        owner = variable(thing.owner)
        secret = literal(thing.secret)
        lines = [signing_in(thing.owner), signing_in(other), *thing.setup, *called(owner, look.call, "own = ")]
        lines += [f"assert shows(own, {secret})  # the control", *called(variable(other), look.call, "theirs = ")]
        lines.append(f"assert not shows(theirs, {secret})")
        self._prove(look.call, "keeps data private", f"{what}, though {why}", lines)

    def _changes(self, thing: Thing, read: Call, private: str) -> None:
        writes = [x for x in thing.targets if not x.reads and not _needs_more(x.call, thing)]
        strangers = dict.fromkeys((thing.stranger, None))
        through: dict[tuple[str, str | None], bool] = {}
        for target in writes:
            for user in strangers:
                through[target.call.operation, user] = self._gets_through(thing, target, read, user)
        edits = [x for x in writes if x.call.method in ("PUT", "PATCH") or re.search("edit|update", x.call.template)]
        for target in writes:
            call = target.call
            passed = [user for user in strangers if through[call.operation, user]]
            if not passed or ("authorisation", call.operation) in self._proofs.shown:
                continue
            deleting = "delete" in call.operation.lower() or "remove" in call.template
            why = _documented(target)
            if not why and not self._in_shared(call):  # `shared` is about seeing
                why = private
            if not why and deleting and edits and not any(through[x.call.operation, passed[0]] for x in edits):
                why = "they may not even edit it"
            if not why and passed == [None] and thing.stranger:
                why = f"it refuses {thing.stranger}"
            verb = "delete" if deleting else "change"
            what = f"lets {passed[0] or 'a visitor'} {verb} {thing.owner}'s data"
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
        call = filled(target.call, _CHANGED)
        owner = variable(thing.owner)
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


def _signed_out_test(target: Target, user: str | None, control: Target | None) -> list[str]:
    call = target.call
    lines = [signing_in(user)] if target.setup else []
    lines += [signing_in(None), *target.setup]
    if control:
        lines += [*called("visitor", control.call, "other = "), "assert not other.ok  # the control"]
    lines += called("visitor", call, "answer = ")
    if _needs_sign_in(target):
        return [*lines, f"assert not (answer.ok and Contract(app).needs_sign_in({literal(call.operation)}))"]
    if not target.setup:
        lines.append(signing_in(user))
    lines += called(variable(user), call, "own = ")
    return [*lines, "assert outline(answer) != outline(own)"]


def _why_private(thing: Thing, reads: Sequence[_Visibility], lists: Sequence[_Visibility]) -> str:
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
    calls = [listing(target)]
    if isinstance(secret, Code):
        return calls
    places = [at for at, value in target.places.items() if at.startswith("query") and isinstance(value, str)]
    if places:
        part = secret[: len(secret) * 2 // 3]
        calls.append(with_value(listing(target), places[0], part))
    return calls


def _asks_password(answer: Answer) -> bool:
    return any(given.get("type") == "password" for _, given in Page(answer.text).elements)
