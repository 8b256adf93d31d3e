"""The project's own data: what its documents show and quote, and its small data files."""

from __future__ import annotations

import os
import re
import textwrap
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Iterator

LONGEST_TEXT = 400
_MOST_FILES = 40
_MOST_FOLDERS = 300
_FENCED = re.compile(r"(?ms)^ *```[^\n]*\n(.*?)^ *```")
_INDENTED = re.compile(r"(?m)^( *)\S.*(?::|:: \w+)\n(?: +:.*\n)*\n((?:\1 +\S.*\n|\n)+)")
_QUOTED = re.compile(r"""``([^`\n]{1,60})``|`([^`\n]{1,60})`(?!_)|(?<!\w)"([^"\n]{1,60})"|(?<!\w)'([^'\n]{1,60})'""")
_NOT_DATA = (".py", ".pyc", ".pyi", ".typed", ".po", ".pot", ".css", ".js", ".in", ".sh", ".bat", ".svg", "")
_NOT_DATA_FOLDERS = ("docs", "doc", "node_modules", "build", "requirements", "venv")


def blocks(text: str) -> Iterator[str]:
    """Code or sample text, as Markdown and reStructuredText set it off."""
    found = _FENCED.findall(text) + [block for _, block in _INDENTED.findall(_FENCED.sub("", text) + "\n")]
    for block in found:
        yield textwrap.dedent(block).strip("\n") + "\n"


def quotations(text: str) -> Iterator[str]:
    for found in _QUOTED.finditer(text):
        phrase = found[found.lastindex or 0]
        if not phrase.endswith(")") and phrase == phrase.strip():
            yield phrase.strip("'\"") or phrase


def readmes(stage: str) -> list[str]:
    return sorted(path.name for path in Path(stage).glob("README*"))


def data_files(stage: str) -> Iterator[tuple[str, str]]:
    """The name and text of each. Those at the top of the repo are its settings."""
    return islice(_data_files(stage), _MOST_FILES)


def _data_files(stage: str) -> Iterator[tuple[str, str]]:
    for folder, folders, names in islice(os.walk(stage), _MOST_FOLDERS):
        folders[:] = sorted(each for each in folders if each[0].isalpha() and "." not in each)
        folders[:] = [each for each in folders if each not in _NOT_DATA_FOLDERS]
        for name in sorted(names) if folder != stage else ():
            path = Path(folder, name)
            with suppress(OSError, ValueError):
                if path.suffix not in _NOT_DATA and 0 < path.stat().st_size <= LONGEST_TEXT:
                    yield name, path.read_text(encoding="utf-8")


def text_at(stage: str, path: str) -> str:
    with suppress(OSError):
        return Path(stage, path).read_bytes()[:300_000].decode("utf-8-sig", errors="replace")
    return ""
