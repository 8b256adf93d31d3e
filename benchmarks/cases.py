"""How good and how fast are generated cases, and how does retrieval scale?

    cases.py ablation LIBRARY WORK    trains two adapters in WORK, unless they are there, and scores every arm
    cases.py speed LIBRARY WORK       int8 in batches against PyTorch's beam search; exit 1 on a miss
    cases.py flags LIBRARY            how often real cases, and cases of other requirements, are flagged as straying
    cases.py scale LIBRARY            search at 22,000 and 220,000 vectors

LIBRARY is a folder that `redfirst cases import` has filled. It needs the `cases` extra.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import fmean, median
from time import perf_counter

import psutil

from redfirst.agents.cases import flags, linear, places
from redfirst.agents.cases.adapter import CARD, read_card
from redfirst.agents.cases.beam_search import Int8Decoder, Search, TorchDecoder
from redfirst.agents.cases.embeddings import Encoder
from redfirst.agents.cases.hub import heavy
from redfirst.agents.cases.library import Library
from redfirst.agents.cases.metrics import rouge_l
from redfirst.agents.cases.retrieval import Retriever, heading, index_of
from redfirst.agents.cases.split import split

REDFIRST = str(Path(sys.executable).with_name("redfirst"))
# One short epoch needs a far higher rate than the default, which is for eight.
RECIPE = (
    *("--base-model", "google/flan-t5-small", "--learning-rate", "3e-3", "--accumulation", "2", "--epochs", "1"),
    *("--input-tokens", "208", "--output-tokens", "160", "--validation-cases", "100"),
)
LEAST_SPEED_UP, MOST_ROUGE_GAP = 4, 0.01


def ablation(library: Library, work: Path) -> None:
    cases, adapters = [REDFIRST, "cases"], list[str]()
    for examples in "03":
        folder = work / f"adapter-{examples}"
        adapters += ["--adapter", str(folder)]
        if not (folder / CARD).exists():
            own = ["--examples", examples, "--adapter", str(folder), "--library", str(library.path)]
            subprocess.run([*cases, "train", *RECIPE, *own], check=True)
    own = ["--ablation", "--limit", "400", "--output", str(work / "evaluation"), "--library", str(library.path)]
    subprocess.run([*cases, "evaluate", *adapters, *own], check=True)


def speed(library: Library, work: Path, count: int) -> bool:
    """The two take turns, so that other load falls on both."""
    folder, cache = work / "adapter-3", places.cache_of(library)
    recipe = read_card(folder).recipe
    parts = split(library.cases(), recipe.seed)
    held = parts.test[:count]
    near = Retriever(parts.train, Encoder(cache)).strangers(held, recipe.examples, parts.family)
    prompts = [linear.prompt(c.module, c.summary, [n.case for n in found]) for c, found in zip(held, near, strict=True)]
    decoders = {"PyTorch": TorchDecoder(recipe, folder), "int8": Int8Decoder(recipe, folder, cache)}
    seconds, lines = dict.fromkeys(decoders, 0.0), {name: list[str]() for name in decoders}
    for start in range(0, len(prompts), 32):
        for name, decoder in decoders.items():
            began = perf_counter()
            lines[name] += decoder(prompts[start : start + 32], Search())
            seconds[name] += perf_counter() - began
    scores: dict[str, float] = {}
    for name in decoders:
        bodies = [linear.parse(line, "", "any")[0].body for line in lines[name]]
        scores[name] = fmean(rouge_l(bodies, [case.body for case in held]))
        print(f"{name:<8} {seconds[name] / len(held):.2f} s a case, ROUGE-L {scores[name]:.4f}")
    ratio, gap = seconds["PyTorch"] / seconds["int8"], scores["int8"] - scores["PyTorch"]
    print(f"{len(held)} cases: {ratio:.1f} times as fast, ROUGE-L {gap:+.4f}")
    return ratio >= LEAST_SPEED_UP and abs(gap) <= MOST_ROUGE_GAP


def straying(library: Library, count: int) -> None:
    cases, encoder = split(library.cases(), 42).test[:count], Encoder(places.cache_of(library))
    summaries = [case.summary for case in cases]
    for name, wanted in (("their own summary", summaries), ("another's", summaries[1:] + summaries[:1])):
        share = fmean(value < flags.ON_TOPIC for value in flags.relevance(encoder, wanted, cases))
        print(f"{len(cases)} real cases, against {name}: {share:.1%} are flagged")


def scale(library: Library) -> None:
    """The vectors are the real ones, repeated with noise. Encoding the query is not counted."""
    numpy, process = heavy("numpy"), psutil.Process()
    real = Encoder(places.cache_of(library))([heading(case.module, case.summary) for case in library.cases()])
    index_of(real)
    for size in (22_000, 220_000):
        vectors = numpy.resize(real, (size, real.shape[1]))
        vectors += 0.02 * numpy.random.default_rng(0).standard_normal(vectors.shape, dtype="float32")
        heavy("faiss").normalize_L2(vectors)
        before, began = process.memory_info().rss, perf_counter()
        index = index_of(vectors)
        built, megabytes = perf_counter() - began, (process.memory_info().rss - before) / 1e6
        times: list[float] = []
        for row in range(100):
            began = perf_counter()
            index.search(real[row : row + 1], 3)
            times.append(perf_counter() - began)
        began = perf_counter()
        index.search(real[:1000], 3)
        told = f"a query {median(times) * 1000:.1f} ms alone, {perf_counter() - began:.2f} ms among 1,000"
        print(f"{size:,} vectors: built in {built:.2f} s, {megabytes:.0f} MB, {told}")
        del index


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["ablation", "speed", "flags", "scale"])
    parser.add_argument("library", type=lambda path: Library(Path(path)))
    parser.add_argument("work", type=Path, nargs="?", default=Path())
    parser.add_argument("--cases", type=int, default=128, help="for speed and flags")
    given = parser.parse_args()
    if given.what == "ablation":
        ablation(given.library, given.work)
    elif given.what == "speed":
        sys.exit(not speed(given.library, given.work, given.cases))
    elif given.what == "flags":
        straying(given.library, given.cases)
    else:
        scale(given.library)


if __name__ == "__main__":
    main()
