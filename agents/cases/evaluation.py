"""Writes held-out cases again from their module and summary alone, and scores them. Format version 1."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Literal

from ...policies.errors import BadInput
from ...policies.facts import Fact
from . import statistics, twins
from .backends import Backend, Task, Written
from .embeddings import Encoder
from .flags import DUPLICATE, own_words, repeats
from .formats.saving import save
from .metrics import Scorer, corpus_bleu
from .requirement import Requirement
from .retrieval import Retriever
from .schema import Case
from .splitting import data_hash, digest, split
from .statistics import Comparison, Estimate, Latency

FEWEST_HELD_OUT = 5
THRESHOLDS = (0.80, 0.82, 0.84, 0.85, 0.86, 0.88, 0.90)
_TIMED, _BATCH, _MOST_EXAMPLES = 20, 32, 10
OnProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Arm:
    name: str
    identity: str  # all that its output depends on, so that saved scores are used only when they still hold
    build: Callable[[], Backend]


class Scored(Fact):
    """An arm's file, saved as it finishes."""

    version: Literal[1] = 1
    key: str
    ids: tuple[str, ...]
    cases: tuple[Case | None, ...]
    well_formed: tuple[bool, ...]
    seconds: tuple[float, ...]
    scores: dict[str, list[float]] = {}


class Summary(Fact):
    arm: str
    scores: dict[str, Estimate]
    corpus_bleu: float
    valid_schema: float  # gave a case, which is always in the schema
    well_formed: float  # and needed no repair
    duplicates: float  # of an earlier case that the arm wrote
    copies: float  # of a training case
    hallucinations: dict[str, dict[str, float]]  # by encoder, then by threshold
    latency: Latency
    against_first: dict[str, Comparison]


class Evaluation(Fact):
    version: Literal[1] = 1
    data_hash: str
    train: int
    held_out: int
    arms: tuple[Summary, ...]


def evaluate(
    cases: Sequence[Case],
    arms: Sequence[Arm],
    *,
    out: Path,
    cache: Path,
    seed: int,
    seen: frozenset[str],
    limit: int,
    quick: bool,
    on_progress: OnProgress,
) -> Evaluation:
    """`seen` are digests of cases that an adapter learnt from: neither they nor their near-duplicates are scored."""
    parts = split(cases, seed)
    known = {family for name, family in parts.family.items() if name in seen}
    held = [case for case in parts.test if parts.family[digest(case)] not in known][:limit]
    if len(held) < FEWEST_HELD_OUT:
        cause = (
            f"Only {len(held)} of the library's {len(cases)} cases can be held out, and {FEWEST_HELD_OUT} are needed."
        )
        raise BadInput(cause, "Import more cases with steps, or raise --limit.")
    retriever, scorer = Retriever(parts.train, Encoder(cache)), Scorer(cache, quick=quick)
    near = retriever.strangers(held, _MOST_EXAMPLES, parts.family)
    tasks = [Task(Requirement(module=c.module, summary=c.summary), found) for c, found in zip(held, near, strict=True)]
    real, hashed = [case.body for case in held], data_hash(cases)
    out.mkdir(parents=True, exist_ok=True)
    results: list[Scored] = []
    for arm in arms:
        file = out / f"{arm.name}.json"
        key = hashlib.sha256(f"{arm.identity} {hashed} {seed} {data_hash(held)}".encode()).hexdigest()
        scored = _saved(file, key) or _write(arm, key, held, tasks, retriever, on_progress)
        if not scored.scores or (not quick and "bertscore" not in scored.scores):
            save(file, scored.model_dump_json().encode())
            on_progress(f"scoring {arm.name}", 0, 1)
            scored = scored.model_copy(update={"scores": scorer(_bodies(scored), real)})
            save(file, scored.model_dump_json().encode())
        results.append(scored)
    summaries = (_sum_up(arm.name, own, results[0], real, parts.train) for arm, own in zip(arms, results, strict=True))
    return Evaluation(data_hash=hashed, train=len(parts.train), held_out=len(held), arms=tuple(summaries))


def _saved(file: Path, key: str) -> Scored | None:
    try:
        scored = Scored.model_validate_json(file.read_bytes())
    except (OSError, ValueError):
        return None
    return scored if scored.key == key else None


def _write(
    arm: Arm, key: str, held: Sequence[Case], tasks: Sequence[Task], retriever: Retriever, on_progress: OnProgress
) -> Scored:
    """The first cases go one at a time, since latency is what one request waits; the rest go in batches."""
    backend, written, seconds = arm.build(), list[Written](), list[float]()
    retriever.nearest(["Loads the encoder, which is no part of any case's time."], 1)
    while len(written) < len(tasks):
        on_progress(f"writing with {arm.name}", len(written), len(tasks))
        timed = len(written) < _TIMED
        batch, began = tasks[len(written) : len(written) + (1 if timed else _BATCH)], perf_counter()
        written += backend(batch)
        if timed:
            retriever.nearest([batch[0].requirement.summary], len(written[-1].examples))
            seconds.append(perf_counter() - began)
    return Scored(
        key=key,
        ids=tuple(case.id for case in held),
        cases=tuple(each.cases[0] if each.cases else None for each in written),
        well_formed=tuple(bool(each.cases) and each.well_formed for each in written),
        seconds=tuple(seconds),
    )


def _bodies(scored: Scored) -> list[str]:
    return [case.body if case else "" for case in scored.cases]


def _sum_up(name: str, scored: Scored, first: Scored, real: Sequence[str], train: Sequence[Case]) -> Summary:
    bodies, scores = _bodies(scored), scored.scores
    steps = [own_words(case) if case else "" for case in scored.cases]
    families = twins.groups(steps, DUPLICATE)
    compared = [metric for metric in scores if metric in first.scores and scored is not first]
    return Summary(
        arm=name,
        scores={metric: statistics.estimate(values) for metric, values in scores.items()},
        corpus_bleu=corpus_bleu(bodies, real),
        valid_schema=fmean(case is not None for case in scored.cases),
        well_formed=fmean(scored.well_formed),
        duplicates=1 - len(set(families)) / len(families),
        copies=fmean(old is not None and old < len(train) for old in repeats(steps, [*map(own_words, train)])),
        hallucinations={
            metric: {f"{bound:.2f}": fmean(value < bound for value in values) for bound in THRESHOLDS}
            for metric, values in scores.items()
            if metric.startswith("cosine")
        },
        latency=statistics.latency(scored.seconds),
        against_first={metric: statistics.compare(scores[metric], first.scores[metric]) for metric in compared},
    )
