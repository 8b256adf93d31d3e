"""Where the search starts: what people wrote in docstrings, documents, tests and other source."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from time import monotonic
from typing import Any, Iterator

from . import commands, documents, files, samples, seeds, suspects
from .cases import Call, Kind, calls, label_of, used
from .names import resolve
from .overheard import overheard
from .request import Round
from .runner import Outcome, Runner
from .state import Find, Message

Source = Any  # an origin, and a text
_QUOTED_WORD = re.compile(r"""(["'`])([\w%.-]{1,20})\1""")
_MOST_BLOCKS = 60


def first_sources(runner: Runner, request: Round, stage: str) -> list[Source]:
    catalogue = runner.catalogue
    found: list[Source] = [("project", stage)]
    found += [("docstring", text) for text in seeds.docstrings(catalogue)]
    for path in dict.fromkeys([*documents.readmes(stage), *request["documents"]]):
        found.append(("document", documents.text_at(stage, path)))
    found += [("code", documents.text_at(stage, path)) for path in request["callers"]]
    hinted: set[Kind] = set()
    for api in catalogue.entries:
        for param in api.params:
            if param.typed:
                hinted.update(param.kinds)
    paths = sorted(kind[1] for kind in hinted if kind[0] == "class")
    foreign = [path for path in paths if not catalogue.is_ours(resolve(path)) and not samples.instances(path)]
    return found + [("class", path) for path in foreign[:5]]


class Examples:
    def __init__(self, runner: Runner, deadline: float) -> None:
        self._runner = runner
        self._deadline = deadline

    def read(self, sources: list[Source]) -> Iterator[Message]:
        for origin, text in sources:
            with suppress(Exception):  # one source that cannot be read leaves the others
                yield from self._read(origin, text)

    def _read(self, origin: str, text: str) -> Iterator[Message]:
        if origin == "class":
            yield from (("result", f"-> {text}", value) for value in samples.drawn(text))
        elif origin == "project":
            yield from self._quoted_options()
            yield from self._usages()
            yield from (("file", *each) for each in documents.data_files(text))
        elif origin in ("docstring", "document"):
            yield "quotes", list(documents.quotations(text))
            yield from self._all(seeds.documented(self._runner, text), origin)
            yield from self._blocks(text)
        else:
            nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
            values = [node.value for node in nodes if type(node.value) in (str, int, float)][:2000]
            yield "atoms", values
            if origin == "snippet":
                yield "quotes", [value for value in values if type(value) is str]
            yield from self._all(seeds.in_code(self._runner, text), origin)

    def _blocks(self, text: str) -> Iterator[Message]:
        """Those that are Python are read as one program, and the rest are sample data."""
        program: list[str] = []
        for block in list(documents.blocks(text))[:_MOST_BLOCKS]:
            if _is_program(block):
                program.append(block)
            elif len(block) <= documents.LONGEST_TEXT and not block.startswith("$") and ">>>" not in block:
                yield "quotes", [block]
        yield from self._all(seeds.in_code(self._runner, "\n".join(program)), "code")

    def _quoted_options(self) -> Iterator[Message]:
        """The words that a docstring quotes where it speaks of a parameter."""
        catalogue = self._runner.catalogue
        for api in catalogue.entries:
            doc = str(catalogue.live.get(api.label).__doc__)
            for param in api.params:
                said = re.search(rf"(?m)^\s*(:param )?{param.name}\b.*(\n.*)?", doc)
                for _, word in _QUOTED_WORD.findall(said[0] if said else ""):
                    if word not in ("None", "True", "False") and not any(word == each.name for each in api.params):
                        yield "result", f"{api.label} {param.name}", word

    def _usages(self) -> Iterator[Message]:
        for api in self._runner.catalogue.entries:
            if api.form == "function" and api.params and api.params[0].kinds[:1] == (("argv", commands.Usage()),):
                with commands.parsers_used() as found:
                    self._runner.run(((0, Call(api, {api.params[0].name: []})),))
                yield from (("usage", api.label, usage) for usage in found[:1])

    def _all(self, examples: Iterator[seeds.Example], origin: str) -> Iterator[Message]:
        for example in examples:
            if monotonic() > self._deadline:
                return
            yield from self._example(example, origin)

    def _example(self, example: seeds.Example, origin: str) -> Iterator[Message]:
        runner = self._runner
        outcome = runner.run(example.case)
        if moved := files.relocated(example.case, outcome.looked):
            yield from (("path", key) for key in files.path_parameters(example.case, outcome.looked))
            example = seeds.Example(moved, None)
            outcome = runner.run(moved)
        if not outcome.case or not calls(outcome.case):
            return
        agrees = suspects.agrees(example, outcome)
        # A document may mean another function of the same name, and an example may be of its day or its machine.
        if agrees is False:
            last = example.case[-1][1].api
            if origin != "docstring" or runner.catalogue.atoms[label_of(example.case)].varies or last.is_private:
                agrees = None
        if agrees is not False and len(outcome.case) > 2:
            outcome = self._without_idle_steps(outcome)
        steady = runner.steady(outcome.case) if agrees is not None else None
        if steady and agrees is False:
            yield "wrong", frozenset(outcome.hit)
            yield "suspect", example.case[-1][1].api.label, suspects.against_example(example, outcome)
            return
        written = origin != "snippet" and not outcome.raises
        if any(call.api.label in runner.catalogue.helpers for call in calls(outcome.case)):
            yield "learn", outcome.case, written
            yield "helper", outcome.case
            return
        yield "learn", outcome.case, written
        yield "seed", outcome.case, frozenset(outcome.touched)
        if written:
            yield from overheard(runner, outcome.case, written=True)
        if steady:
            yield "example", Find(outcome.case, frozenset(steady.hit), 0, steady.lines, steady.returns, documented=True)

    def _without_idle_steps(self, outcome: Outcome) -> Outcome:
        """What a document showed on the way need not be repeated."""
        case = outcome.case
        ending = self._runner.run(case, write=True).lines[-1:]
        for step in reversed(case[:-1]):
            shorter = tuple(each for each in case if each is not step)
            if step[0] not in used(case) and self._runner.run(shorter, write=True).lines[-1:] == ending:
                case = shorter
        return self._runner.run(case)


def _is_program(block: str) -> bool:
    try:
        return any(isinstance(node, (ast.Call, ast.Import, ast.ImportFrom)) for node in ast.walk(ast.parse(block)))
    except (SyntaxError, ValueError):
        return False
