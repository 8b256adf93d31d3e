"""Tries every guess, and tells the host of those that hold and kill, and of the promises that are broken."""

from __future__ import annotations

import inspect
import math
import re
from collections import Counter
from contextlib import suppress
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any, Iterable, Iterator, Mapping

from ..answers import AnswerFile
from ..mutation.request import ANSWER
from ..unit.cases import Api
from ..unit.catalogue import Catalogue
from ..unit.guard import guard
from ..unit.names import resolve
from ..unit.workers import gather, worker_errors
from .classes import laws_of, variable
from .domains import Domain, drawn
from .laws import Guesses
from .mutants import Mutants
from .offered import offered_laws
from .request import Calls, Proving
from .seeds import from_docstrings
from .subjects import Subject, Subjects
from .trials import BROKEN, ERRED, HELD, Input, Law, Unfit, accepts, confirmed, inputs, outcome, shrunk, size, value_of

Message = Any
_FEWEST_TELLING = 3
_MOST_FOR_A_SUBJECT = 3
_STRING_LITERAL = re.compile(r"\"[^\"]*\"|'[^']*'")
_NEGATIVE_NUMBER = re.compile(r"-\d")


class Prover:
    def __init__(self, request: Proving, catalogue: Catalogue, calls: Calls) -> None:
        self._subjects = Subjects(catalogue, calls)
        self._mutants = Mutants(catalogue.targets, request["mutants"])
        self._offered = request["offered"]
        self._killed: set[str] = set()  # within one fork

    def work(self, api: Api) -> Iterator[Message]:
        """A constructor stands for its whole class."""
        with suppress(Unfit):
            kind = resolve(api.returns[0][1]) if api.returns[:1] and api.returns[0][0] == "class" else None
            if kind is None or kind.__name__ != api.label:
                yield from self._of_subject(self._subjects.of(api))
            elif objects := self._subjects.objects(kind):
                members = self._subjects.catalogue.members(value_of(objects.samples[0], {}))
                yield from self._settle(laws_of(kind, objects, members, self._subjects), set(), most=8)
                for member in dict.fromkeys(members):
                    if member.form == "method":
                        with suppress(Unfit):
                            yield from self._of_subject(self._subjects.of(member, (variable(kind), objects)))
        yield {"kind": "done", "subject": api.label}

    def _of_subject(self, subject: Subject) -> Iterator[Message]:
        if not subject.names or inspect.iscoroutinefunction(subject.function):
            return
        settled: set[str] = set()
        options = self._subjects.options(subject)
        for given in self._subjects.domains_by_level(subject):
            tried = inputs(given)
            accepted = [each for each in tried if accepts(subject.call(), each)]
            if not accepted:
                continue
            result = _kind_of_result(subject, given, accepted)
            laws = list(offered_laws(self._offered, subject, given))
            option_sets: list[dict[str, Domain]] = [{}]
            if options:
                option_sets.append(options)
            for more in option_sets:
                guesses = Guesses(subject, given, more, result)
                laws += [*guesses.round_trips(self._subjects), *guesses.all()]
            yield from self._settle(laws, settled, _MOST_FOR_A_SUBJECT)
            if len(accepted) == len(tried) and all(law.name in settled for law in laws if law.undoes or law.by_model):
                return

    def _settle(self, laws: Iterable[Law], settled: set[str], most: int) -> Iterator[Message]:
        """A law that meets an error is left unsettled, for a narrower domain."""
        holding: list[tuple[Law, dict[str, tuple[str, list[Input]]]]] = []
        for law in [law for law in laws if law.name not in settled]:
            with suppress(Unfit):
                sampled = inputs(law.given)
                known = inputs(law.given, known=True) if any(each.known for each in law.given.values()) else []
                candidates = sampled + [each for each in known if each not in sampled]
                valid = [each for each in candidates if accepts(law.premise, each)]
                outcomes = [outcome(law, each) for each in valid]
                if law.by_model:  # it names no premise, so a known value that it cannot take is passed over
                    kept = [at for at, how in enumerate(outcomes) if how != ERRED or valid[at] in sampled]
                    valid = [valid[at] for at in kept]
                    outcomes = [outcomes[at] for at in kept]
                if suspect := _suspect(law, valid, outcomes):
                    settled.add(law.name)
                    yield suspect
                elif BROKEN in outcomes and not law.promise:
                    settled.add(law.name)
                elif _holds(sampled, valid, outcomes):
                    settled.add(law.name)
                    holding.append((law, self._mutants.killed_by(law, valid)))
        for law, kills in sorted(holding, key=lambda each: (-each[0].rank, -len(each[1]), len(each[0].given))):
            fresh = {mutant: shown for mutant, (_, shown) in kills.items() if mutant not in self._killed}
            # That a mutant crashes shows nothing of what a model has claimed.
            checks = not law.by_model or any(how == BROKEN for how, _ in kills.values())
            if fresh and most and checks and confirmed(law):
                examples, covered = self._mutants.examples(law, fresh)
                self._killed |= covered
                most -= 1
                given = {name: each.code for name, each in law.given.items()}
                said = {
                    name: getattr(law, name) for name in ("name", "body", "subjects", "promise", "rank", "by_model")
                }
                yield {"kind": "property", **said, "given": given, "examples": examples, "kills": sorted(covered)}


def _kind_of_result(subject: Subject, given: Mapping[str, Domain], accepted: list[Input]) -> str:
    first = subject.names[0]
    some = accepted[:: math.ceil(len(accepted) / 20)]
    pairs = [value_of(f"(type({first}), type({subject.call()}))", each) for each in some]
    if given[first].kind in ("object", "class") and all(taken is made for taken, made in pairs):
        return given[first].kind
    names = Counter(made.__name__ for _, made in pairs)
    return "float" if names.keys() == {"int", "float"} else names.most_common(1)[0][0]


def _holds(sampled: list[Input], valid: list[Input], outcomes: list[str]) -> bool:
    whole = valid[: len(sampled)] == sampled and BROKEN not in outcomes and ERRED not in outcomes
    return whole and outcomes[: len(sampled)].count(HELD) >= max(_FEWEST_TELLING, len(sampled) // 20)


def _has_negative_seed(law: Law) -> bool:
    seeds = chain.from_iterable(each.known for each in law.given.values() if each.kind != "str")
    return any(code.startswith("-") for code in seeds)


def _has_negative_number(code: str) -> bool:
    return _NEGATIVE_NUMBER.search(_STRING_LITERAL.sub("", code)) is not None


def _suspect(law: Law, valid: list[Input], outcomes: list[str]) -> Message:
    """Only an input that the subject accepts counts, and a negative number only if its callers give any."""
    signed = law.binding or _has_negative_seed(law)

    def is_fair(given: Input) -> bool:
        return signed or not any(map(_has_negative_number, given.values()))

    def fails(given: Input) -> bool:
        return is_fair(given) and accepts(law.premise, given) and outcome(law, given) in bad

    bad = (BROKEN, ERRED) if law.undoes else (BROKEN,)
    failing = [given for given, how in zip(valid, outcomes) if how in bad and is_fair(given)]
    # Names that look like a pair may be none: a real one holds for some inputs at least.
    if not (law.promise and failing) or (law.undoes and outcomes.count(HELD) < _FEWEST_TELLING):
        return None
    least = shrunk(law, min(failing, key=size), fails)
    shown = ", ".join(f"{name}={code}" for name, code in least.items())
    return {
        "kind": "suspect",
        "name": law.name,
        "title": f"Not always true: {law.name.replace('_', ' ')}",
        "why": f"{law.promise} That does not hold for `{shown}`.",
        "subjects": law.subjects,
        "body": [*(f"{name} = {code}" for name, code in least.items()), *law.body],
    }


def main(request: Proving) -> None:
    deadline = monotonic() + request["seconds"]
    answer = AnswerFile(Path(request["folder"], ANSWER))
    guard.install(request["stage"])
    catalogue = Catalogue(request["stage"], request["paths"], request["modules"], request["sources"])
    drawn('st.text("a")')  # Hypothesis first builds its Unicode tables, which each fork would do again
    calls = request["calls"]
    for message in gather([catalogue], from_docstrings, request["seconds"] / 4, deadline):
        if message["kind"] == "suspect":
            answer.add(**message)
        for key, found in message.get("calls", {}).items():
            calls[key] = [*found, *calls.get(key, [])]
    # What has most to gain goes first.
    alive: Counter[str] = Counter()
    for mutant in request["mutants"]:
        function = mutant["function"]
        alive.update({function, function.partition(".")[0]})
    entries = sorted((api for api in catalogue.entries if api.form == "function"), key=lambda api: -alive[api.label])
    answer.add(kind="subjects", count=len(entries))
    for message in gather(entries, Prover(request, catalogue, calls).work, request["seconds"] * 0.8, deadline):
        answer.add(**message)
        if monotonic() > deadline:
            break
    if worker_errors:
        answer.add(kind="fault", why=worker_errors[0])
