"""The workloads that can be had with no model, the most trustworthy first."""

import doctest
from ast import get_docstring, stmt
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...code.codebase import Codebase, parse
from ...job import Job
from .examples import from_tests
from .routes import from_route, routes_in
from .scale import interleaved, scaled
from .scripts import Script
from .signatures import from_signature
from .snippets import from_report, scripts_of
from .subjects import Subject, speaks_of_cost
from .workloads import Workload, statements

_MOST_OF_A_SCRIPT, _MOST_OF_A_GROUP, _MOST_TESTS = 14, 40, 3


def of_the_report(job: Job, subjects: Sequence[Subject]) -> list[Workload]:
    """From its code. A script that is large already is grown only by its own numbers."""
    text, names = job.issue.text, [subject.symbol.name for subject in subjects if subject.reported]
    try:
        found = _workloads(from_report(text, job.codebase, names, reported=speaks_of_cost(text)))
    except (SyntaxError, RecursionError):
        return []
    return [workload for workload in found if workload.size] or found


def of_the_code(job: Job, subjects: Sequence[Subject]) -> Iterator[list[Workload]]:
    """A group for each route that the report names, and for each function."""
    codebase, text = job.codebase, job.issue.text
    for route in routes_in(text):
        yield _workloads(from_route(codebase, route, reported=speaks_of_cost(text)))
    for subject in subjects:
        yield _workloads(_scripts(codebase, subject))


def _scripts(codebase: Codebase, subject: Subject) -> Iterator[Script]:
    symbol = subject.symbol
    top = symbol.qualname.partition(".")[0]
    name = top if symbol.name == "__init__" else symbol.name
    about = Workload(origin="its docstring", subject=f"{symbol.path}::{symbol.name}", reported=subject.reported)
    yield from islice(from_tests(codebase, codebase.nearest_tests([symbol]), name, about), _MOST_TESTS)
    with suppress(ValueError):  # a malformed doctest
        examples = doctest.DocTestParser().get_examples(get_docstring(subject.function) or "")
        code: list[stmt] = []
        for example in examples:
            if tree := parse(example.source):
                code += tree.body
        own = statements([f"from {symbol.module} import {top}"])
        yield from islice(scripts_of(code, own, codebase, [name], about), 1)
    yield from from_signature(codebase, subject, about)


def _workloads(scripts: Iterable[Script]) -> list[Workload]:
    """Each script's best before any's second best. Last comes each as it is, which only a revision can judge."""
    ways: list[list[Workload]] = []
    fixed: list[Workload] = []
    for script in scripts:
        with suppress(SyntaxError, RecursionError):  # not all that parses can stand in a function
            if script.is_harmless:
                fixed.append(replace(script.prepared().workload(), inputs=0))
                ways.append(list(islice(dict.fromkeys(scaled(script)), _MOST_OF_A_SCRIPT)))
    ranked = list(interleaved(ways))
    unique: dict[str, Workload] = {}
    for workload in (*ranked[:_MOST_OF_A_GROUP], *fixed[:2]):
        with suppress(SyntaxError, RecursionError):
            unique.setdefault(workload.source, workload)
    return list(unique.values())
