"""A model's properties. It writes only the claim: the inputs are found as for any other."""

from __future__ import annotations

import ast
import re
from textwrap import dedent
from typing import Iterator, Mapping

from ..unit import kinds
from ..unit.cases import Param
from .domains import Domain, domain
from .marks import marked
from .subjects import Subject
from .trials import Law


def is_about(source: str, label: str) -> bool:
    return re.search(rf"\b{re.escape(label.rpartition('.')[2])}\(", source.partition("\n")[2]) is not None


def offered_laws(sources: list[str], subject: Subject, given: Mapping[str, Domain]) -> Iterator[Law]:
    names = getattr(subject.function, "__globals__", {})
    for source in sources:
        if not is_about(source, subject.api.label):
            continue
        try:
            function = ast.parse(source).body[0]
        except SyntaxError:  # newer than the repo's Python
            continue
        assert isinstance(function, ast.FunctionDef)
        found = {each.arg: _domain(each, subject, given) for each in function.args.args}
        domains = {name: each for name, each in found.items() if each}
        body = marked(dedent(source.partition("\n")[2]), names, found)
        if body and domains and len(domains) == len(found):
            premise = subject.call() if {*subject.names} <= domains.keys() else "None"
            yield Law(
                function.name[len("test_") :], domains, body.split("\n"), [subject.api.label], premise, by_model=True
            )


def _domain(argument: ast.arg, subject: Subject, given: Mapping[str, Domain]) -> Domain | None:
    """That of the parameter which it is named after, else by its hint, else that of the first."""
    stem = re.sub(r"^other_|_?(\d|[ab])$", "", argument.arg)
    for name in (argument.arg, stem):
        if name in given:
            return given[name]
    own = [param for param in subject.api.params if param.name in (argument.arg, stem)]
    hinted = kinds.of_hint(kinds.dotted(argument.annotation), {}) if argument.annotation else ()
    if own or hinted:
        param = own[0] if own else Param(argument.arg, kinds=hinted, typed=True)
        return domain(param, subject.seeds(param.name), subject.constants, 2)
    return next(iter(given.values()), None)
