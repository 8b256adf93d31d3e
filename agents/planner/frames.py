"""The places in the repo that a report points to by a path: frames of tracebacks, links, and files that it names.

No traceback format is known here. A frame is a path of the repo with a line number after it, or the name of a
definition of that file, whatever program printed it and on whichever machine.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..code.codebase import Codebase, Symbol
from ..code.index.search import NAME

_PATH = re.compile(r"(?<![\w./\\-])[\w./\\-]{1,400}\.[A-Za-z]{1,4}\b")
_LINE_NUMBER = re.compile(r"\W{1,4}(?:line |L)?(\d{1,6})\b")
_MOST_PLACES = 200


@dataclass(frozen=True)
class Place:
    path: str
    symbol: Symbol | None
    is_frame: bool  # it stands first on its line, and says where in the file


def read_places(codebase: Codebase, text: str) -> tuple[list[Place], str]:
    """The places in order, and the text without its frames, whose many names would drown the reporter's own."""
    by_file_name: dict[str, list[str]] = {}
    for path in codebase.modules.values():
        by_file_name.setdefault(path.rpartition("/")[2], []).append(path)
    places: list[Place] = []
    kept: list[str] = []
    margin: int | None = None  # of the frame whose quoted source is being passed over
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip())
        found = list(_places_in(codebase, by_file_name, line))
        places += found
        if any(place.is_frame for place in found):
            margin = indent
        elif margin is None or not (indent > margin or line.startswith("-")):
            margin = None
            kept.append(line)
    return places[-_MOST_PLACES:], "\n".join(kept)


def _places_in(codebase: Codebase, by_file_name: dict[str, list[str]], line: str) -> Iterator[Place]:
    for found in _PATH.finditer(line):
        written = found[0].replace("\\", "/")
        path = _meant_by(codebase, written, by_file_name.get(written.rpartition("/")[2], []))
        if path is None:
            continue
        before, after = line[: found.start()], line[found.end() :]
        number = _LINE_NUMBER.match(after)
        symbol = _definition(codebase.symbols(path), NAME.findall(after)[:3], int(number[1]) if number else 0)
        is_alone = len(before.split()) <= 2 and "://" not in before + written
        yield Place(path, symbol, is_frame=is_alone and bool(number or symbol))


def _meant_by(codebase: Codebase, written: str, namesakes: list[str]) -> str | None:
    """A path from another machine ends as the module is imported. A shortened one must fit only one file."""
    whole: list[str] = []
    for path in namesakes:
        depth = (codebase.module_name(path) or "").count(".") + 1 + path.endswith("/__init__.py")
        imported_as = "/".join(path.split("/")[-depth:])
        if f"/{written}".endswith(f"/{imported_as}"):
            whole.append(path)
    if whole:
        return max(whole, key=len)
    shortened = [path for path in namesakes if path.endswith(f"/{written.lstrip('./')}")]
    return shortened[0] if len(shortened) == 1 else None


def _definition(symbols: list[Symbol], words: list[str], line: int) -> Symbol | None:
    """The reporter's release may number its lines otherwise, so a name counts before a number."""
    named = [symbol for symbol in symbols if symbol.name in words and symbol.kind != "variable"]
    if named:
        return min(named, key=lambda symbol: max(symbol.line - line, line - symbol.end_line, 0))
    around = [symbol for symbol in symbols if symbol.line <= line <= symbol.end_line]
    return around[-1] if around else None
