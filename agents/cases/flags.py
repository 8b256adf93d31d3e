"""What a person should look at before accepting a written case."""

from collections.abc import Iterator, Sequence

from . import duplicates
from .embeddings import Encoder
from .requirement import Requirement
from .schema import Case

DUPLICATE = 0.8  # of word trigrams in common
ON_TOPIC = 0.25  # cosine similarity of a requirement and its steps


def flags_of(case: Case) -> tuple[str, ...]:
    return _words(case, "flags")


def examples_of(case: Case) -> tuple[str, ...]:
    return _words(case, "examples")


def _words(case: Case, key: str) -> tuple[str, ...]:
    value = case.metadata.get(key)
    return tuple(map(str, value)) if isinstance(value, list) else ()


def repeats(texts: Sequence[str], known: Sequence[str]) -> list[int | None]:
    """For each text, the position of one that it duplicates, among `known` and then the texts before it."""
    found = dict(duplicates.echoes([*known, *texts], DUPLICATE, keep=len(known)))
    return [found.get(len(known) + at) for at in range(len(texts))]


def own_words(case: Case) -> str:
    """The body without the summary, which would make any case seem to be on topic, and unlike any other."""
    summary = case.summary.casefold()
    return "\n".join(line for line in case.body.split("\n") if line.strip().casefold() != summary)


def relevance(encoder: Encoder, wanted: Sequence[str], cases: Sequence[Case]) -> list[float]:
    products = encoder(wanted, keep=False) * encoder([*map(own_words, cases)], keep=False)
    return [float(value) for value in products.sum(axis=1)]


def flag(
    cases: Sequence[Case], wanted: Sequence[Requirement], known: Sequence[Case], encoder: Encoder | None
) -> Iterator[list[str]]:
    everything = [*known, *cases]
    repeated = repeats([*map(own_words, cases)], [*map(own_words, known)])
    near = relevance(encoder, [each.whole for each in wanted], cases) if encoder and cases else [1.0] * len(cases)
    for case, twin, similarity in zip(cases, repeated, near, strict=True):
        flags = [] if twin is None else [f"duplicate: its steps are those of {everything[twin].id}"]
        if similarity < ON_TOPIC:
            flags.append(f"strays: its steps have little to do with the requirement (similarity {similarity:.2f})")
        if not any(step.expected.strip() for step in case.steps):
            flags.append("incomplete: no step has an expected result")
        yield flags
