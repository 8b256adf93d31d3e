"""Finds the definitions that a report is about.

Five kinds of evidence are added up: frames of tracebacks, names, paths, quotes and text. The index ranks all files
by them. Only the best few are then read, to rank their definitions.
"""

from collections import defaultdict
from collections.abc import Iterable

from ...policies.paths import matches
from ..code.codebase import Codebase, Symbol
from ..code.index.search import Search, added, query, relative, terms, whole
from . import quotes
from .frames import Place, read_places
from .mentions import Mention, read_mentions

_MOST_LOCATIONS = 5
_MOST_FILES = 3
_FILES_READ = 12
_MOST_CHARACTERS = 60_000
_LEAST_SHARE = 0.35  # of the best score; what has less is only noise for whoever reads the plan
_TITLE_FACTOR = 2.0
_VARIABLE = 0.5  # data is less often at fault than code

# What each kind of evidence adds at most. Text, the one kind that every report has, is the unit.
_FILE_TEXT = 1.0
_DEFINITION_TEXT = 0.6
_PATH_WORDS = 0.4
_NAME = 0.6
_LAST_FRAME = 1.0
_NAMED_PATH = 1.0
_QUOTE = 0.6
_IN_TARGET = 20.0


def locate(codebase: Codebase, title: str, text: str, target: str | None = None) -> list[Symbol]:
    """Definitions, the likeliest first. Each of the likeliest files has at least one."""
    places, prose = read_places(codebase, text[:_MOST_CHARACTERS])
    pointed = _weights_of(places)
    mentions = read_mentions(codebase, title, prose)
    wanted = added(query(title, _TITLE_FACTOR), query(prose))
    for mention in mentions:
        if mention.name:  # the class of an object that the report names is not among its words
            wanted.setdefault(whole(mention.name), mention.weight)

    files = _file_scores(codebase, wanted, mentions, pointed)
    if target:
        for path in codebase.modules.values():
            if matches(path, [f"/{target}"]):
                files[path] += _IN_TARGET
    likely = list(dict.fromkeys([*_best(files)[:_FILES_READ], *quotes.likely_files(codebase, prose)]))
    quoted = quotes.quoted_lines(codebase, prose, likely)
    by_text = _text_scores(codebase, wanted, likely)

    ranked: dict[str, dict[Symbol, float]] = {}
    followed = {mention.variable for mention in mentions}
    for path in likely:
        symbols = [one for one in codebase.symbols(path) if one.kind != "variable" or one.name not in followed]
        files[path] += _QUOTE * sum(quoted.get(path, {}).values())
        files[path] += _DEFINITION_TEXT * max((by_text.get(symbol, 0) for symbol in symbols), default=0)
        own = [mention for mention in mentions if mention.path == path]
        if scores := _definition_scores(symbols, by_text, own, pointed, quoted.get(path, {})):
            ranked[path] = scores
    chosen = _chosen(files, ranked)
    if target in codebase.files and not any(symbol.path == target for symbol in chosen):
        assert target is not None
        return [*codebase.symbols(target), *chosen][:_MOST_LOCATIONS]
    return chosen


def _best(scores: dict[str, float]) -> list[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))


def _weights_of(places: list[Place]) -> dict[Place, float]:
    """The fault is most often near where the error was raised, so each file further out counts for less."""
    weights = {place: _NAMED_PATH for place in places if not place.is_frame}
    frames = list(dict.fromkeys(place for place in reversed(places) if place.is_frame))
    files = list(dict.fromkeys(frame.path for frame in frames))
    for depth, frame in enumerate(frames):
        weights[frame] = _LAST_FRAME / (1 + files.index(frame.path) / 3 + depth / 30)
    return weights


def _file_scores(
    codebase: Codebase, wanted: dict[str, float], mentions: list[Mention], pointed: dict[Place, float]
) -> defaultdict[str, float]:
    scores = defaultdict[str, float](float)
    for path, share in relative(codebase.sources.scores(wanted)).items():
        scores[path] += _FILE_TEXT * share
    paths = Search({path: terms(module) for module, path in codebase.modules.items()})
    for path, share in relative(paths.scores(wanted)).items():
        scores[path] += _PATH_WORDS * share
    named = defaultdict[str, list[float]](list)
    for mention in mentions:
        named[mention.path].append(mention.weight)
    for path, weights in named.items():
        scores[path] += _NAME * _diminishing(weights)
    for path in {place.path for place in pointed}:
        scores[path] += max(weight for place, weight in pointed.items() if place.path == path)
    return scores


def _diminishing(weights: Iterable[float]) -> float:
    """A file that defines many things must not win by their number."""
    return sum(weight / 2**rank for rank, weight in enumerate(sorted(weights, reverse=True)[:8]))


def _text_scores(codebase: Codebase, wanted: dict[str, float], paths: list[str]) -> dict[Symbol, float]:
    """A class is searched without its methods, which stand for themselves."""
    documents: dict[Symbol, dict[str, int]] = {}
    for path in paths:
        lines = codebase.text(path).split("\n")
        for symbol in reversed(codebase.symbols(path)):
            own = slice(symbol.line - 1, symbol.end_line)
            documents[symbol] = terms("\n".join([symbol.qualname, *lines[own]]))
            lines[own] = [""] * len(lines[own])
    weighted = {term: weight * codebase.sources.rarity(term) for term, weight in wanted.items()}
    return relative(Search(documents).scores(weighted))


def _definition_scores(
    symbols: list[Symbol],
    by_text: dict[Symbol, float],
    mentions: list[Mention],
    pointed: dict[Place, float],
    quoted: dict[int, float],
) -> dict[Symbol, float]:
    """Within a file, what the report names or points to comes before what merely shares its words."""
    named = {mention.name: mention.weight for mention in sorted(mentions, key=lambda mention: mention.weight)}
    scores: dict[Symbol, float] = {}
    for symbol in symbols:
        weight = named.get(symbol.name, 0)
        owner = named.get(symbol.qualname.rpartition(".")[0], 0)
        if owner and weight:
            weight += owner
        elif weight and symbol.kind == "method":
            weight /= sum(other.name == symbol.name for other in symbols)
        score = weight + _DEFINITION_TEXT * by_text.get(symbol, 0) * (1.0 if owner or weight else 0.5)
        scores[symbol] = score * _VARIABLE if symbol.kind == "variable" else score
    for place, weight in pointed.items():
        if place.symbol in scores:
            scores[place.symbol] += 2 * weight
    for line, weight in quoted.items():
        around = [symbol for symbol in symbols if symbol.line <= line <= symbol.end_line]
        if around:
            scores[around[-1]] += weight
    return relative(scores)


def _chosen(files: dict[str, float], ranked: dict[str, dict[Symbol, float]]) -> list[Symbol]:
    paths = [path for path in _best(files) if path in ranked][:_MOST_FILES]
    scores: dict[Symbol, float] = {}
    for path in paths:
        for symbol, share in ranked[path].items():
            scores[symbol] = files[path] * share * (_VARIABLE if symbol.kind == "variable" else 1)
    least = _LEAST_SHARE * max(scores.values(), default=0)
    order = sorted((symbol for symbol in scores if scores[symbol] >= least), key=lambda symbol: -scores[symbol])
    leaders = {symbol.path: symbol for symbol in reversed(order)}.values()
    others = [symbol for symbol in order if symbol not in leaders]
    kept = {*leaders, *others[: _MOST_LOCATIONS - len(leaders)]}
    return [symbol for symbol in order if symbol in kept]
