"""Writes held-out cases again from their module and summary alone, and scores them. Format version 1."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Literal

from ...policies.errors import BadInput
from ...policies.facts import Fact
from . import duplicates, statistics
from .adapter import Card
from .backends import Backend, Task
from .embeddings import Encoder
from .flags import DUPLICATE, own_words, repeats
from .formats.save import save
from .metrics import Scorer, corpus_bleu
from .requirement import Requirement
from .retrieval import Retriever
from .schema import Case
from .split import data_hash, digest, split
from .statistics import Comparison, Estimate, Latency

FEWEST_HELD_OUT = 5
THRESHOLDS = (0.80, 0.82, 0.84, 0.85, 0.86, 0.88, 0.90)
# `nearest` puts the new summary where the copied steps repeat the old one, which alone raises a score.
BASELINES = ("copy", "nearest")
_TIMED, _BATCH, _MOST_EXAMPLES = 20, 32, 10
OnProgress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Arm:
    name: str
    identity: str  # all that its output depends on, so that saved scores are used only when they still hold
    build: Callable[[], Backend]
    adapter: str = ""  # see `identity_of`
    paid: bool = False


class Scored(Fact):
    """An arm's file, saved as it goes."""

    version: Literal[1] = 1
    key: str
    ids: tuple[str, ...]
    cases: tuple[Case | None, ...] = ()
    well_formed: tuple[bool, ...] = ()
    seconds: tuple[float, ...] = ()
    scores: dict[str, list[float]] = {}


class Summary(Fact):
    arm: str
    adapter: str
    scores: dict[str, Estimate]
    corpus_bleu: float
    valid_schema: float  # gave a case that has a step
    well_formed: float  # and needed no repair
    duplicates: float  # of an earlier case that the arm wrote
    copies: float  # of a training case
    hallucinations: dict[str, dict[str, float]]  # by encoder, then by threshold
    latency: Latency
    against: dict[str, dict[str, Comparison]]  # by baseline, then by score


class Evaluation(Fact):
    version: Literal[1] = 1
    data_hash: str
    train: int
    held_out: int
    arms: tuple[Summary, ...]


def identity_of(card: Card) -> str:
    return hashlib.sha256(card.model_dump_json().encode()).hexdigest()[:16]


def lost_to_nearest(out: Path, adapter: str) -> bool:
    """Whether the last evaluation gave this adapter a lower ROUGE-L."""
    try:
        arms = Evaluation.model_validate_json((out / "evaluation.json").read_bytes()).arms
    except (OSError, ValueError):
        return False
    return any(arm.adapter == adapter and arm.against["nearest"]["rouge_l"].difference.mean < 0 for arm in arms)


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
    retriever = Retriever(parts.train, Encoder(cache))
    scorer = Scorer(cache, quick=quick)
    near = retriever.strangers(held, _MOST_EXAMPLES, parts.family)
    tasks = [Task(Requirement(module=c.module, summary=c.summary), found) for c, found in zip(held, near, strict=True)]
    real = [case.body for case in held]
    hashed = data_hash(cases)
    out.mkdir(parents=True, exist_ok=True)
    results: dict[str, Scored] = {}
    for arm in arms:
        file = out / f"{arm.name}.json"
        key = hashlib.sha256(f"{arm.identity} {arm.adapter} {hashed} {seed} {data_hash(held)}".encode()).hexdigest()
        scored = _saved(file, key) or Scored(key=key, ids=tuple(case.id for case in held))
        if len(scored.cases) < len(held):
            scored = _write(arm, scored, file, tasks, retriever, on_progress)
        if not scored.scores or (not quick and "bertscore" not in scored.scores):
            on_progress(f"scoring {arm.name}", 0, 1)
            scored = scored.model_copy(update={"scores": scorer(_bodies(scored), real)})
            save(file, scored.model_dump_json().encode())
        results[arm.name] = scored
    summaries = (_sum_up(arm, results, real, parts.train) for arm in arms)
    return Evaluation(data_hash=hashed, train=len(parts.train), held_out=len(held), arms=tuple(summaries))


def _saved(file: Path, key: str) -> Scored | None:
    try:
        scored = Scored.model_validate_json(file.read_bytes())
    except (OSError, ValueError):
        return None
    return scored if scored.key == key else None


def _write(
    arm: Arm, scored: Scored, file: Path, tasks: Sequence[Task], retriever: Retriever, on_progress: OnProgress
) -> Scored:
    """The first cases go one at a time, since latency is what one request waits; the rest go in batches."""
    backend = arm.build()
    retriever.nearest(["Loads the encoder, which is no part of any case's time."], 1)
    while (done := len(scored.cases)) < len(tasks):
        on_progress(f"writing with {arm.name}", done, len(tasks))
        timed = done < _TIMED
        began = perf_counter()
        written = backend(tasks[done : done + (1 if timed or arm.paid else _BATCH)])
        if timed:
            retriever.nearest([tasks[done].requirement.summary], len(written[0].examples))
        firsts = [each.cases[0] if each.cases else None for each in written]
        more = {
            "cases": (*scored.cases, *firsts),
            "well_formed": (*scored.well_formed, *(bool(each.cases) and each.well_formed for each in written)),
            "seconds": (*scored.seconds, perf_counter() - began) if timed else scored.seconds,
        }
        scored = scored.model_copy(update=more)
        save(file, scored.model_dump_json().encode())
    return scored


def _bodies(scored: Scored) -> list[str]:
    return [case.body if case else "" for case in scored.cases]


def _compared(ours: Scored, theirs: Scored) -> dict[str, Comparison]:
    shared = (metric for metric in ours.scores if metric in theirs.scores)
    return {metric: statistics.compare(ours.scores[metric], theirs.scores[metric]) for metric in shared}


def _sum_up(arm: Arm, results: dict[str, Scored], real: Sequence[str], train: Sequence[Case]) -> Summary:
    scored = results[arm.name]
    bodies = _bodies(scored)
    scores = scored.scores
    steps = [own_words(case) if case else "" for case in scored.cases]
    families = duplicates.groups(steps, DUPLICATE)
    baselines = takewhile(arm.name.__ne__, BASELINES)
    return Summary(
        arm=arm.name,
        adapter=arm.adapter,
        scores={metric: statistics.estimate(values) for metric, values in scores.items()},
        corpus_bleu=corpus_bleu(bodies, real),
        valid_schema=fmean(case is not None and case.has_action for case in scored.cases),
        well_formed=fmean(scored.well_formed),
        duplicates=1 - len(set(families)) / len(families),
        copies=fmean(old is not None and old < len(train) for old in repeats(steps, [*map(own_words, train)])),
        hallucinations={metric: _shares_below(scores[metric]) for metric in scores if metric.startswith("cosine")},
        latency=statistics.latency(scored.seconds),
        against={name: _compared(scored, results[name]) for name in baselines},
    )


def _shares_below(values: Sequence[float]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for bound in THRESHOLDS:
        shares[f"{bound:.2f}"] = fmean(value < bound for value in values)
    return shares
