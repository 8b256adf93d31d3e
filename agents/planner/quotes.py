"""What a report quotes from the source: lines of code, and messages, whose blanks the reporter's values have filled."""

from collections.abc import Iterable, Iterator

from ..code.codebase import Codebase
from ..code.index.search import NAME, whole

_RUN = 4  # so many words in the same order are seldom chance
_MOST_LINES = 200
_MOST_FILES = 8
_FULL_QUOTE = 1.5  # the summed rarity of the words of a quote that leaves no doubt

Run = tuple[str, ...]


def likely_files(codebase: Codebase, text: str) -> list[str]:
    """Those that hold most of some one line's words. The index can tell this, so that only a few files are read."""
    best: dict[str, float] = {}
    for words in _lines(text):
        terms = sorted({whole(word) for word in words})
        held: dict[str, float] = {}
        for term in terms:
            rarity = codebase.sources.rarity(term)
            for path in codebase.sources.holders(term):
                held[path] = held.get(path, 0) + rarity
        total = sum(map(codebase.sources.rarity, terms))
        for path, share in held.items():
            best[path] = max(best.get(path, 0), share * (share / total) ** 2)
    return sorted(best, key=lambda path: (-best[path], path))[:_MOST_FILES]


def quoted_lines(codebase: Codebase, text: str, paths: Iterable[str]) -> dict[str, dict[int, float]]:
    """By file, the lines that the report quotes. Their weights add up to at most 1 in each file."""
    wanted = {run for words in _lines(text) for run in _runs(words)}
    places: dict[Run, dict[str, int]] = {}
    for path in paths:
        for run, line in _found_in(codebase.text(path), wanted):
            places.setdefault(run, {}).setdefault(path, line)
    quoted: dict[str, dict[int, float]] = {}
    for run, holders in places.items():
        # Runs overlap, so each stands for one word. One that several files have is an idiom, and not a quote.
        rarity = sum(codebase.sources.rarity(whole(word)) for word in run) / _RUN
        for path, line in holders.items():
            lines = quoted.setdefault(path, {})
            lines[line] = lines.get(line, 0) + rarity / len(holders) ** 2
    for path, lines in quoted.items():
        scale = max(sum(lines.values()), _FULL_QUOTE)
        quoted[path] = {line: weight / scale for line, weight in lines.items()}
    return quoted


def _lines(text: str) -> list[list[str]]:
    lines = [NAME.findall(line) for line in dict.fromkeys(text.split("\n"))]
    return [words[:60] for words in lines if len(words) >= _RUN][:_MOST_LINES]


def _runs(words: list[str]) -> Iterator[Run]:
    return zip(*(words[start:] for start in range(_RUN)), strict=False)


def _found_in(source: str, wanted: set[Run]) -> Iterator[tuple[Run, int]]:
    """A run may go over the end of a line, as a long message does."""
    words: list[str] = []
    numbers: list[int] = []
    for number, line in enumerate(source.split("\n"), 1):
        found = NAME.findall(line)
        words += found
        numbers += [number] * len(found)
    for run, number in zip(_runs(words), numbers, strict=False):
        if run in wanted:
            yield run, number
