"""How near written cases are to the real ones, by the usual libraries."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from .embeddings import Encoder
from .hub import heavy, pretrained

SECOND_ENCODER = "sentence-transformers/all-mpnet-base-v2"
BERT_MODEL, _BERT_LAYER = "FacebookAI/roberta-base", 10  # the layer that BERTScore's authors chose for it


def rouge_l(written: Sequence[str], real: Sequence[str]) -> list[float]:
    scorer = heavy("rouge_score.rouge_scorer").RougeScorer(["rougeL"])
    return [float(scorer.score(theirs, ours)["rougeL"].fmeasure) for ours, theirs in zip(written, real, strict=True)]


def bleu(written: Sequence[str], real: Sequence[str]) -> list[float]:
    score = heavy("sacrebleu").BLEU(effective_order=True).sentence_score
    return [score(ours, [theirs]).score / 100 for ours, theirs in zip(written, real, strict=True)]


def corpus_bleu(written: Sequence[str], real: Sequence[str]) -> float:
    return heavy("sacrebleu").corpus_bleu(list(written), [list(real)], force=True).score / 100


def cosine(encoder: Encoder, written: Sequence[str], real: Sequence[str]) -> list[float]:
    similarities: Any = (encoder(written, keep=False) * encoder(real)).sum(axis=1)
    return [float(value) if ours.strip() else 0.0 for value, ours in zip(similarities, written, strict=True)]


class Scorer:
    """`quick` leaves out the two that need a large encoder."""

    def __init__(self, cache: Path, *, quick: bool) -> None:
        self._cache, self._quick = cache, quick

    def __call__(self, written: Sequence[str], real: Sequence[str]) -> dict[str, list[float]]:
        scores = {"bleu": bleu(written, real), "rouge_l": rouge_l(written, real)}
        scores["cosine"] = cosine(Encoder(self._cache), written, real)
        if not self._quick:
            scores["bertscore"] = self._bertscore(written, real)
            scores["cosine_mpnet"] = cosine(Encoder(self._cache, SECOND_ENCODER), written, real)
        return scores

    def _bertscore(self, written: Sequence[str], real: Sequence[str]) -> list[float]:
        """An empty text scores 0; the library cannot encode one."""
        rows = [row for row, text in enumerate(written) if text.strip()]
        scores: Any = self._bert.score([written[row] for row in rows], [real[row] for row in rows])[2] if rows else []
        found = dict(zip(rows, map(float, scores), strict=True))
        return [found.get(row, 0.0) for row in range(len(written))]

    @cached_property
    def _bert(self) -> Any:
        pretrained(heavy("transformers").AutoConfig.from_pretrained, BERT_MODEL)  # for its error
        return heavy("bert_score").BERTScorer(model_type=BERT_MODEL, num_layers=_BERT_LAYER, batch_size=8)
