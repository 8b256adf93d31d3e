"""Sends each probe to each place of a call, and looks for its marker wherever that text is then shown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..api.chains import thing_of
from ..api.checks.calls import Call
from ..api.examples import in_order, name_of, with_value
from ..api.scripts import SAMPLE, Code, called, indented, literal, name_for, signing_in, variable
from . import probes
from .confirm import Proofs, failed_last
from .markers import shows
from .probes import MARKER, WORDS, Probe
from .surface import Surface, Target, bound, nouns_of

_MOST_VIEWS = 12
_READ_ONLY_PATH = re.compile("log-?in|sign-?in|search|token|session|auth", re.IGNORECASE)


class Injections:
    def __init__(self, proofs: Proofs, surface: Surface) -> None:
        self._proofs = proofs
        self._surface = surface
        answers = ((x, surface.answer(x)) for x in surface.targets if x.reads)
        self._pages = [x for x, answer in answers if answer and "html" in answer.media_type]

    def attempt(self, target: Target, at: str, usual: Any) -> None:
        call = with_value(target.call, at, Code("value"))
        views = self._views(target, call) if not target.reads else []
        if "json" not in at or isinstance(usual, str):
            self._try_probes(target, at, call, views, probes.markup())
        self._try_probes(target, at, call, views, probes.templates(name_of(at)))
        reading = target.reads or _READ_ONLY_PATH.search(call.template) is not None
        # One way of running text often lets another probe through too, and it is still one fault.
        running = (*probes.code(), *probes.shell(usual, has_slashes=not at.startswith("path")))
        if self._try_probes(target, at, call, [], running):
            return
        if self._try_probes(target, at, call, [], probes.sql(usual, reading=reading)):
            return
        if self._try_probes(target, at, call, [], probes.traversal()):
            return
        if at.startswith("path"):
            self._try_probes(target, at, replace(call, slashes=True), [], probes.traversal())

    def _try_probes(
        self, target: Target, at: str, call: Call, views: Sequence[str], tried: Sequence[Probe] | Iterator[Probe]
    ) -> bool:
        for probe in tried:
            start = self._start(target, call, views, following=probe.kind != "sql")
            quick = [*start, *probe.lines(controlled=False)]
            if failed_last(self._proofs.run(quick), quick):
                what, test = (text.format(at=at, name=name_of(at)[:30]) for text in WORDS[probe.kind])
                name = name_for(*re.findall("[A-Za-z0-9]+", call.operation)[:6], test)
                lines = [*start, *probe.lines(controlled=True)]
                if self._proofs.prove(probe.kind, call.operation, name, f"{call.operation} {what}.", lines):
                    return True
        return False

    def _start(self, target: Target, call: Call, views: Sequence[str], *, following: bool) -> list[str]:
        """Up to the end of `send`."""
        caller = variable(target.user)
        setup = list(target.setup)
        makers = [x for x in self._surface.makers if not x.target.setup and x.target.user == target.user]
        if not following and target.reads and not setup:  # a query shows more when there is something to find
            words = {thing_of(word) for word in call.template.split("/")}
            own = next((x for x in makers if x.nouns[-1] in words), next(iter(makers), None))
            setup = called(caller, own.target.call) if own else []
        if views:
            body: list[str] = []
            if "before" in "".join(views):
                for maker in self._surface.makers:
                    if maker.target.call.operation == call.operation:
                        body += maker.before
            body += called(caller, call, "answer = ")
            body += [f"pages = [{caller}.follow(answer)]", *views, "return pages"]
        elif following and not target.reads:
            body = [*called(caller, call, "answer = "), f"return {caller}.follow(answer)"]
        else:
            body = called(caller, call, "return ")
        return [signing_in(target.user), *setup, "", "def send(value):", *indented(body), ""]

    def _views(self, target: Target, call: Call) -> list[str]:
        """Lines that add to `pages` those that show what this call stores."""
        caller = variable(target.user)
        nouns = nouns_of(call.template)
        maker = next((x for x in self._surface.makers if x.target.call.operation == call.operation), None)
        possible: list[list[str]] = []
        for page in self._pages[:_MOST_VIEWS]:
            own = nouns_of(page.call.template)
            plain = replace(page.call, query={x: y for x, y in page.call.query.items() if y != SAMPLE})
            if maker and own == maker.nouns:
                view = called(caller, bound(plain, maker.path), "page = ")
                possible.append([f"for thing in {maker.ids}:", *indented([*view, "pages.append(page)"])])
            elif own == nouns[: len(own)]:
                possible.append([*called(caller, bound(plain, in_order(target.call)), "page = "), "pages.append(page)"])
        kept: list[str] = []
        for view in possible:
            start = self._start(target, call, view, following=True)
            names = self._proofs.run([*start, f"marker = {literal(MARKER)}", "pages = send(marker)"]).names
            if "pages" in names and shows(names["pages"][1:], names["marker"]):
                kept += view
        return kept
