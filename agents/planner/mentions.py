"""The names in a report that the repo defines, each weighed by how surely it is meant as that name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..code.codebase import Codebase, Symbol
from ..code.index.search import whole

_DOTTED = re.compile(r"(?<!\w)[^\W\d]\w{0,80}(?:\.[^\W\d]\w{0,80}){0,8}")
_IMPORT = re.compile(r"\bfrom ([\w.]{1,200}) import \(?([\w, ]{1,200})")
_ASSIGNED = re.compile(r"= *(\w+)(?:\(|$)")
_PLAIN_WORD = 0.3  # against 1 for a name that is written as code
_TITLE_FACTOR = 2.0
_MOST_NAMES = 400


@dataclass(frozen=True)
class Mention:
    name: str  # of a definition, or empty if the module itself is named
    path: str
    weight: float
    variable: str = ""  # the one that the report names, if this is what makes it


def read_mentions(codebase: Codebase, title: str, text: str) -> list[Mention]:
    """No list of English words is needed: `list` and `When` weigh little because so many files of a repo hold them."""
    styles = _styles(_IMPORT.sub(r"\2", text))  # the module that offers a name is often not the one that has it
    imported = dict(_imports(codebase, text))
    styles |= dict.fromkeys(imported, 1.0)
    for dotted, style in _styles(title).items():
        styles[dotted] = _TITLE_FACTOR * max(style, styles.get(dotted, 0))
    best: dict[tuple[str, str, str], float] = {}
    for dotted in sorted(styles, key=styles.__getitem__, reverse=True)[:_MOST_NAMES]:
        for found in _meanings(codebase, dotted.split("."), imported, is_code=styles[dotted] >= 1):
            key = found.name, found.path, found.variable
            best[key] = max(best.get(key, 0), found.weight * styles[dotted])
    return [Mention(name, path, weight, variable) for (name, path, variable), weight in best.items()]


def _styles(text: str) -> dict[str, float]:
    styles: dict[str, float] = {}
    for found in _DOTTED.finditer(text):
        name = found[0]
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        is_marked = after in ("(", "`") or before in (".", "`", "@")
        is_no_word = "." in name or "_" in name or (name[1:] != name[1:].lower() and not name.isupper())
        styles[name] = max(styles.get(name, 0), 1.0 if is_marked or is_no_word else _PLAIN_WORD)
    return styles


def _imports(codebase: Codebase, text: str) -> Iterator[tuple[str, Symbol]]:
    for module, names in _IMPORT.findall(text)[:20]:
        for name in re.findall(r"\w+", names)[:10]:
            if symbol := codebase.imported(module, name):
                yield name, symbol


def _meanings(codebase: Codebase, parts: list[str], imported: dict[str, Symbol], *, is_code: bool) -> Iterator[Mention]:
    if path := _module_in(codebase, parts):
        yield Mention("", path, codebase.sources.rarity(codebase.module_name(path) or ""))
    for at, name in enumerate(parts):
        paths = codebase.files_defining(name)
        if at == 0 and name in imported:
            paths = [imported[name].path]
        rarity = codebase.sources.rarity(whole(name))
        if at and (owned := [path for path in paths if _is_in(codebase, path, parts[at - 1])]):
            # `Query.count` is rare, though `count` is not.
            paths = owned
            rarity = 1 - (1 - rarity) * (1 - codebase.sources.rarity(whole(parts[at - 1])))
        if is_code and len(paths) == 1 and (origin := _made_by(codebase, paths[0], name)):
            yield Mention(origin.name, origin.path, rarity, variable=name)
            continue
        for path in paths:
            yield Mention(name, path, rarity / len(paths))


def _module_in(codebase: Codebase, parts: list[str]) -> str | None:
    """The module that a dotted name begins with. The whole product's name says nothing of where."""
    for count in range(len(parts), 1, -1):
        if path := codebase.modules.get(".".join(parts[:count])):
            return path
    return None


def _is_in(codebase: Codebase, path: str, owner: str) -> bool:
    return path in codebase.files_defining(owner) or owner in path.removesuffix(".py").split("/")


def _made_by(codebase: Codebase, path: str, name: str) -> Symbol | None:
    """A report on `metre`, where `metre = Unit(...)`, is about `Unit`."""
    for symbol in codebase.symbols(path):
        if symbol.name == name and symbol.kind == "variable":
            found = _ASSIGNED.search(codebase.source_of(symbol))
            origins = codebase.find(found[1]) if found else []
            return origins[0] if origins and origins[0].kind != "variable" else None
    return None
