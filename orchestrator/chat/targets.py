"""Finds the code that a request is about. Each mention votes, and the more it looks like code, the more it weighs."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...skills.words import FILLER, MOST_READ, PATCH_FILE, is_slip, prose, says, stem, words_of
from .names import Names, Place, key_of, title_of

_FRAME = re.compile(r'File "([^"\n]+)", line \d+(?:, in (\w+))?|^([\w./\\-]+\.\w+):\d+: (?:in (\w+))?', re.M)
_TOKEN = re.compile(r"(?<![\w./\\~-])[\w./\\~-]{1,300}(?:::[\w:]+)?")
_FILE = re.compile(r".*\w\.(?:pyi?|[cm]?[jt]sx?|java)")
_DOCUMENT = re.compile(r".*\w\.(?:md|rst|txt|docx|csv|feature)")
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')(?!\w)""")
_CODELIKE = re.compile(r"\w_|_\w|[a-z][A-Z]|\w\w\.[A-Za-z_]\w")
_WHOLE = r"(?:whole|entire|all(?: of)?(?: the| my| our)?) (?:repo\w*|project|package|code\w*|library|\w* ?suite|tests)"
_THIS_REPO = r"app|application|project|repo|repository|codebase|suite"
_KINDS = r"function|method|class|module|file|helper|package|code|logic|views?|form|model|handler|command"
_PATH, _CODE, _PHRASE, _WORD, _HINT = 16.0, 8.0, 4.0, 2.0, 0.5


@dataclass(frozen=True)
class Found:
    places: tuple[Place, ...] = ()  # several, when they are equally likely
    unknown: str | None = None  # a name that matches nothing; `places` then holds what it resembles
    firm: bool = False  # it was written as code, or as a path
    guessed: bool = False  # from a part of a name, or from words in a file

    @property
    def place(self) -> Place | None:
        return self.places[0] if len(self.places) == 1 and not self.unknown else None


@dataclass(frozen=True)
class _Mention:
    written: str
    weight: float
    places: list[Place]


def find(text: str, names: Names, ordinary: Collection[str], *, tests: bool | None = False) -> Found:
    """`tests` says whether the target is to be tests or source; with None, it is whichever was named.

    `ordinary` has the stems of words that people use of any repo, and so seldom mean as a name.
    """
    said = PATCH_FILE.sub("", prose(text))
    mentions = [*_frames(text, names, tests), *_written(said, names), *_spoken(said, names, ordinary)]
    if text.strip() != prose(text):
        pasted = _written(text[:MOST_READ], names)
        mentions += [_Mention(x.written, _WORD, x.places) for x in pasted if x.places and x.weight >= _CODE]
    strongest = max((mention.weight for mention in mentions if mention.places), default=0)
    missing = [
        x for x in mentions if not x.places and (x.weight > strongest >= 0) and (x.weight == _PATH or strongest < _WORD)
    ]
    if missing:
        return Found(_resembling(missing[0].written, names), unknown=missing[0].written)
    if places := _most_voted(mentions, names, tests):
        return Found(places, firm=strongest >= _CODE, guessed=strongest < _WORD)
    if says(f"{_WHOLE}|everything|everywhere", said.lower()):
        return Found((Place("."),))
    if path := names.holding({stem(word) for word in words_of(said) if word not in FILLER}.difference(ordinary)):
        return Found(tuple(names.counterparts(Place(path)) if tests else [Place(path)]), guessed=True)
    # "tests for frobnicate": only its place in the sentence shows that this is a name.
    last = re.search(rf"\b(?:for|of|in|on|cover|test) (?:the )?([A-Za-z]\w+)(?: (?:{_KINDS}))?\W*$", said)
    if last and last[1].lower() not in FILLER and stem(last[1]) not in ordinary:
        return Found(_resembling(last[1], names), unknown=last[1])
    return Found()


def means_all(text: str) -> bool:
    """As in "what is untested in this app?", where "this" does not point back."""
    return says(rf"(?:this|the|my|our) (?:{_THIS_REPO})", text.lower())


def document(text: str, names: Names) -> Place | None:
    """A committed file that is not code, such as requirements or a scenario, by its path or its unique name."""
    for token in _TOKEN.finditer(PATCH_FILE.sub("", prose(text))):
        written = token[0].rstrip(".-:").removeprefix("./")
        if _DOCUMENT.fullmatch(written):
            fits = [path for path in names.files if f"/{path}".endswith(f"/{written}")]
            if written in fits or len(fits) == 1:
                return Place(written if written in fits else fits[0])
    return None


def _frames(text: str, names: Names, tests: bool | None) -> Iterator[_Mention]:
    """The innermost frame that is the repo's."""
    frames = [(names.of_frame(x[1] or x[3]), x[2] or x[4]) for x in list(_FRAME.finditer(text))[-200:]]
    ours = [(path, name) for path, name in frames if path]
    for path, name in ([x for x in ours if (x[0] in names.tests) == bool(tests)] or ours)[-1:]:
        inside = [place for place in names.symbols(name or "") if place.path == path]
        yield _Mention(path, _PATH * 1.5, inside[:1] or [Place(path)])


def _written(said: str, names: Names) -> Iterator[_Mention]:
    """Paths, and names that are spelt as code."""
    said = _QUOTED.sub(
        lambda x: x[0] if re.fullmatch(r".[\w./:]+.", x[0]) and x.string[x.start() - 1] == " " else "", said
    )
    seen: set[str] = set()
    for token in _TOKEN.finditer(said):
        written = token[0].rstrip(".-:")
        after = said[token.end() : token.end() + 1]
        if written in seen or not re.search(r"[^\W\d]", written):
            continue
        path, _, inner = written.partition("::")
        if _FILE.fullmatch(path) or (("/" in path or "\\" in path) and _is_path(path, names)):
            places = names.paths(path) or names.paths(f"{path}.py") or _paths_one_typo_away(path, names)
            yield _Mention(written, _PATH, [Place(place.path, inner.replace("::", ".")) for place in places])
        elif "/" in path:
            yield from _written(path.replace("/", " "), names)
        elif _CODELIKE.search(written) or after in ("(", "`"):
            places = _named(written.replace("::", ".").strip("."), names)
            if places or not re.match(r"self\.|unittest|pytest|assert|set[uU]p|tearDown|TestCase|\w+Error$", written):
                yield _Mention(written, _CODE, places)
        else:
            continue
        seen.add(written)


def _is_path(written: str, names: Names) -> bool:
    """And not "and/or"."""
    first = written.replace("\\", "/").partition("/")[0]
    return first in ("", ".", "..", "~") or written.endswith("/") or bool(names.paths(first))


def _paths_one_typo_away(written: str, names: Names) -> list[Place]:
    depth = written.count("/") + 1
    return [Place(path) for path in names.code if is_slip(written, "/".join(path.split("/")[-depth:]))]


def _named(dotted: str, names: Names) -> list[Place]:
    if found := names.modules(dotted) + names.symbols(dotted):
        return found
    owner, _, last = dotted.rpartition(".")
    alike = names.by_key.get(key_of(last)) or [name for name in names.defined if is_slip(last, name)]
    members = [place for name in alike for place in names.symbols(name)]
    if not owner:
        return members or [Place(path) for path in names.titled.get(key_of(last), [])]
    # `cart.total` on a variable, a name that a package passes on, or a member that does not exist yet.
    owners = _named(owner, names)
    folders = tuple(f"{place.path}/" for place in owners)
    inside = [member for member in members if f"{member.path}/".startswith(folders)]
    return inside or owners or members


def _spoken(said: str, names: Names, ordinary: Collection[str]) -> Iterator[_Mention]:
    """Plain words: "the cart", "date parsing", "slugify"."""
    said = _TOKEN.sub(lambda x: "," if _CODELIKE.search(x[0]) else x[0], _QUOTED.sub(",", said))
    tokens = re.findall(r"[^\W\d_]+|[,.;:?!\n]", said.replace("'s ", " "))[:400]
    seen: set[str] = set()
    for at, word in enumerate(tokens):
        for size in (2, 3, 4):
            run = tokens[at : at + size]
            keys = {key_of(" ".join(run)), key_of(" ".join(reversed(run))), key_of("".join(run))}
            if len(run) == size and all(map(str.isalpha, run)) and not FILLER.issuperset(map(str.lower, run)):
                for key in keys:
                    if found := _keyed(key, names):
                        yield _Mention(key, _PHRASE, found)
        lower = word.lower()
        before = " ".join(tokens[max(at - 2, 0) : at])
        after = "".join(tokens[at + 1 : at + 2])
        pointed = bool(re.fullmatch(_KINDS, after) or re.search(r"\b(?:for|of|in|on|to|cover|test)(?: the)?$", before))
        pointed = pointed or (before.endswith(" and") and tokens[at - 2].lower() in seen)
        if not word.isalpha() or lower in seen or stem(lower) == "test":
            continue
        if says(_THIS_REPO, lower) and after not in ("module", "file", "factory"):
            continue
        if lower in FILLER and not (word in names.defined and pointed and lower in ("add", "get", "run", "write")):
            continue
        found = _keyed(stem(lower), names)
        common = stem(lower) in ordinary and not pointed
        if not found and stem(lower) not in ordinary and len(lower) > 3:
            slips = (name for name in (*names.defined, *map(title_of, names.sources)) if _mistyped(lower, name.lower()))
            found = [place for key in sorted(set(map(key_of, slips))) for place in _keyed(key, names)]
        if found:
            seen.add(lower)
            exact = [x for x in found if word == (x.symbol.rpartition(".")[2] or title_of(x.path))]
            if after in ("module", "file", "package"):
                exact = [place for place in found if not place.symbol]
            kept = exact + [x for x in found if x.path in names.tests] if exact else found
            weight = _HINT if common else _WORD
            if pointed:
                weight += 1
            if exact:
                weight += 0.5
            yield _Mention(word, weight, kept)
        elif not common and len(lower) > 2:
            partly = _names_containing(lower, names)
            if 0 < len(partly) <= 12:
                seen.add(lower)
                yield _Mention(word, _HINT, [place for name in partly for place in names.symbols(name)])


def _names_containing(word: str, names: Names) -> list[str]:
    """Defined names that have the word as one of their parts, or that start with it."""
    root = stem(word)
    found: set[str] = set()
    for key, defined in names.by_key.items():
        if root in key.split():
            found.update(defined)
    if len(word) > 3:
        found.update(name for name in names.defined if name.lower().startswith(root))
    return sorted(found)


def _mistyped(word: str, name: str) -> bool:
    """With one letter for another it is as likely a word of its own: "shopping" is not `shipping`."""
    return is_slip(word, name) and (len(word) != len(name) or sorted(word) == sorted(name))


def _keyed(key: str, names: Names) -> list[Place]:
    symbols = [place for name in names.by_key.get(key, []) for place in names.symbols(name)]
    return [*map(Place, names.titled.get(key, [])), *symbols]


def _most_voted(mentions: list[_Mention], names: Names, tests: bool | None) -> tuple[Place, ...]:
    votes = defaultdict[str, float](float)
    symbols = defaultdict[str, list[tuple[float, str]]](list)
    for mention in mentions:
        places = _of_kind(mention.places, names, tests)
        paths = {place.path for place in places}
        for path in paths:
            # A folder is usually named on the way to something in it.
            votes[path] += mention.weight / len(paths) ** 0.5 * (0.3 if path in names.folders else 1)
        for place in places:
            alone = sum(other.path == place.path for other in places) == 1
            if place.symbol and alone and mention.weight > _HINT:
                symbols[place.path].append((mention.weight + ("." in place.symbol), place.symbol))
    best = max(votes.values(), default=0)
    tied = [path for path in sorted(votes) if votes[path] > best - 0.01]
    innermost = [path for path in tied if not any(other.startswith(f"{path}/") for other in tied)]
    return tuple(Place(path, max(symbols[path], key=lambda each: each[0], default=(0, ""))[1]) for path in innermost)


def _of_kind(places: list[Place], names: Names, tests: bool | None) -> list[Place]:
    if fitting := [place for place in places if names.is_test(place.path) == bool(tests)]:
        return fitting
    if tests is None:
        return places
    counterparts: list[Place] = []
    for place in places[:5]:
        if place.path not in names.folders:
            counterparts += names.counterparts(place)
    return counterparts


def _resembling(written: str, names: Names) -> tuple[Place, ...]:
    if "/" in written or _FILE.fullmatch(written):
        files = {PurePosixPath(path).name for path in names.code}
        near = difflib.get_close_matches(PurePosixPath(written).name, files, n=3, cutoff=0.75)
        return tuple(place for name in near for place in names.paths(name))[:5]
    near = difflib.get_close_matches(written.rpartition(".")[2], names.defined, n=3, cutoff=0.7)
    return tuple(place for name in near for place in names.symbols(name))[:5]
