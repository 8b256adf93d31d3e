"""An evaluation as Markdown tables and as plots."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .evaluation import Evaluation, Summary
from .formats.save import save
from .hub import heavy
from .statistics import Estimate

_NAMES = {
    "bleu": "BLEU",
    "rouge_l": "ROUGE-L",
    "bertscore": "BERTScore F1",
    "cosine": "Cosine, MiniLM",
    "cosine_mpnet": "Cosine, mpnet",
}
CAVEAT = "Scores depend on the library, so they are not comparable with those published for other data."


def write_report(evaluation: Evaluation, out: Path) -> None:
    save(out / "evaluation.json", evaluation.model_dump_json(indent=2).encode())
    _plot(evaluation, out / "plots.png")
    save(out / "report.md", f"# Evaluation\n\n{tables(evaluation)}\n![Scores and rates](plots.png)\n".encode())


def tables(evaluation: Evaluation) -> str:
    metrics = _metrics(evaluation)
    about = f"{evaluation.held_out} held-out cases, with {evaluation.train} to learn and retrieve from."
    parts = [
        f"{about} In brackets: 95% bootstrap intervals.\n{CAVEAT}\n",
        _scores_table(evaluation.arms, metrics),
        _rates_table(evaluation.arms, metrics),
    ]
    if len(evaluation.arms) > 1:
        parts.append(_comparisons_table(evaluation.arms, metrics))
    return "\n".join(parts)


def _scores_table(arms: Sequence[Summary], metrics: Sequence[str]) -> str:
    names = [_NAMES[metric] for metric in metrics]
    rows: list[list[str]] = []
    for arm in arms:
        intervals = [_interval(arm.scores[metric]) for metric in metrics]
        rows.append([arm.arm, *intervals, f"{arm.corpus_bleu:.3f}"])
    return _table(["Arm", *names, "Corpus BLEU"], rows)


def _rates_table(arms: Sequence[Summary], metrics: Sequence[str]) -> str:
    encoders = [metric for metric in metrics if metric.startswith("cosine")]
    header = ["Arm", "Valid", "Unrepaired", "Duplicates", "Copies"]
    header += [f"{_NAMES[encoder]} < 0.85" for encoder in encoders]
    header.append("Seconds: mean, median, 90%")
    rows: list[list[str]] = []
    for arm in arms:
        rates = [arm.valid_schema, arm.well_formed, arm.duplicates, arm.copies]
        rates += [arm.hallucinations[encoder]["0.85"] for encoder in encoders]
        percentages = [f"{rate:.1%}" for rate in rates]
        seconds = f"{arm.latency.mean:.2f}, {arm.latency.median:.2f}, {arm.latency.p90:.2f}"
        rows.append([arm.arm, *percentages, seconds])
    return _table(header, rows)


def _comparisons_table(arms: Sequence[Summary], metrics: Sequence[str]) -> str:
    rows: list[list[str]] = []
    for arm in arms:
        for baseline, found in arm.against.items():
            for metric in metrics:
                if test := found.get(metric):
                    difference = _interval(test.difference, "+")
                    rows.append([arm.arm, baseline, _NAMES[metric], difference, _p(test.t_test), _p(test.wilcoxon)])
    return _table(["Arm", "Against", "Score", "Difference", "p, paired t", "p, Wilcoxon"], rows)


def _metrics(evaluation: Evaluation) -> list[str]:
    """Those that every arm has."""
    shared = list(_NAMES)
    for arm in evaluation.arms:
        shared = [metric for metric in shared if metric in arm.scores]
    return shared


def _interval(value: Estimate, sign: str = "") -> str:
    return f"{value.mean:{sign}.3f} ({value.low:.3f} to {value.high:.3f})"


def _p(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2g}"


def _table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = [header, *body]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def _plot(evaluation: Evaluation, file: Path) -> None:
    arms = evaluation.arms
    metrics = _metrics(evaluation)
    encoders = [metric for metric in metrics if metric.startswith("cosine")]
    figure = heavy("matplotlib.figure").Figure(figsize=(14, 7), layout="constrained")
    upper, lower = figure.subfigures(2)
    above = upper.subplots(1, len(metrics), sharey=True)
    below = lower.subplots(1, len(encoders) + 1, sharey=False)
    names = [arm.arm for arm in arms]
    colours = [f"C{number}" for number in range(len(arms))]
    for axes, metric in zip(above, metrics, strict=True):
        for name, colour, value in zip(names, colours, (arm.scores[metric] for arm in arms), strict=True):
            spread = [[max(value.mean - value.low, 0)], [max(value.high - value.mean, 0)]]
            axes.errorbar([value.mean], [name], xerr=spread, fmt="o", color=colour, capsize=4)
        axes.set(title=_NAMES[metric])
    above[0].invert_yaxis()
    for axes, encoder in zip(below, encoders, strict=False):
        for arm in arms:
            rates = arm.hallucinations[encoder]
            axes.plot([float(bound) for bound in rates], list(rates.values()), marker=".", label=arm.arm)
        axes.set(title=f"Hallucination rate ({_NAMES[encoder]})", xlabel="threshold", ylim=(0, 1.02))
    below[0].legend()
    longer = [[0] * len(arms), [arm.latency.p90 - arm.latency.median for arm in arms]]
    below[-1].barh(names, [arm.latency.median for arm in arms], xerr=longer, color=colours, capsize=4)
    below[-1].set(title="Latency", xlabel="seconds a case: median to 90th percentile")
    below[-1].invert_yaxis()
    figure.savefig(file, dpi=110)
