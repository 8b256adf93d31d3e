"""Reading a repo's configuration. It may be a stranger's, so anything malformed or huge counts as empty."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

import yaml

from ...policies.text import decode

_MOST_FILES = 100
_LARGEST = 200_000
_VENDORED = re.compile(r"(^|/)(node_modules|site-packages|vendor|third_party)/")
_WITH_DEFAULT = re.compile(r"\$\{\w++:?[-=]?([^{}\n]*)\}")


def texts(
    blobs: Mapping[str, str], read: Callable[[str], bytes | None], wanted: re.Pattern[str]
) -> Iterator[tuple[str, str]]:
    """The path and text of each wanted file, nearest to the root first. `${NAME:-default}` becomes its default."""
    paths = [path for path in blobs if wanted.search(path) and not _VENDORED.search(path)]
    paths.sort(key=lambda path: (path.count("/"), path))
    for path in paths[:_MOST_FILES]:
        data = read(path) or b""
        if len(data) <= _LARGEST:
            yield path, _WITH_DEFAULT.sub(r"\1", decode(data) or "")


def tables(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each mapping of a YAML or JSON text, with the keys that lead to it. Every scalar is a string."""
    try:
        pending: list[tuple[str, Any]] = [("", each) for each in yaml.load_all(text, yaml.BaseLoader)]
    except (yaml.YAMLError, RecursionError):
        return
    seen: set[int] = set()  # aliases can repeat a part billions of times
    for keys, value in pending:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list):
            pending += [(keys, item) for item in cast(list[Any], value)]
        elif isinstance(value, dict):
            table = cast(dict[str, Any], value)
            yield keys, table
            pending += [(f"{keys[-200:]} {key}", item) for key, item in table.items()]
