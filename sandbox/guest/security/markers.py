"""Looks for harmless markers in the app's answers, and in a folder that the app should not reach."""

from __future__ import annotations

import html
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, Callable

UPWARD = "../" * 16
ID = r"\d+|[0-9a-f]{8}-[0-9a-f-]{27}|(?=[\w-]*\d)[\w-]{8,}"
_SUFFIXES = ("", ".txt", ".md", ".html", ".json", ".csv", ".log", ".yaml", ".xml", ".pdf", ".png")
_CONTENT = '"words from outside"'  # valid JSON, YAML and CSV too


class Page(HTMLParser):
    """The elements of a page, as a browser would make them."""

    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "title", "xmp", "noscript", "iframe")  # pyright: ignore

    def __init__(self, text: str) -> None:
        super().__init__()
        self.elements: list[tuple[str, dict[str, str]]] = []
        self.texts: list[str] = []
        self.feed(text)
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, {name: value or "" for name, value in reversed(attrs)}))

    def handle_data(self, data: str) -> None:
        self.texts.append(data.strip())
        if self.elements and self.elements[-1][0] == "option":
            self.elements[-1][1].setdefault("value", data.strip())


class Outside:
    """A folder with marker files, which no request should be able to read or change."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.file = str(folder / "marker")  # there is one with each usual suffix, since the app may add its own
        for suffix in _SUFFIXES:
            Path(self.file + suffix).write_text(_CONTENT)
        self._before = self._contents()

    def reached(self, answer: Any) -> list[str]:
        now = self._contents()
        changed = [name for name in sorted({*now, *self._before}) if now.get(name) != self._before.get(name)]
        found = ["a file was read"] if shows(answer, _CONTENT.strip('"')) else []
        return found + [f"{name} was written" for name in changed]

    def _contents(self) -> dict[str, bytes]:
        contents: dict[str, bytes] = {}
        for file in self._folder.iterdir():
            contents[file.name] = file.read_bytes() if file.is_file() else b""
        return contents


def shows(answers: Any, marker: str) -> bool:
    """Whether an answer, or any of a list, has the marker."""
    as_json = json.dumps(marker)[1:-1]
    return any(marker in x.text or as_json in x.text or marker in html.unescape(x.text) for x in _each(answers))


def handlers(answers: Any, marker: str) -> list[str]:
    """Where a browser would run the marker as a script. Escaped text, and JSON, have no such place."""
    found: list[str] = []
    for answer in _each(answers):
        saved = "attachment" in (answer.headers.get("Content-Disposition") or "")
        if answer.media_type not in ("text/html", "application/xhtml+xml") or saved or 300 <= answer.status < 400:
            continue
        for tag, attributes in Page(answer.text).elements:
            for name, value in attributes.items():
                link = (tag, name) in (("a", "href"), ("iframe", "src"), ("form", "action"))
                if (name.startswith("on") and value == marker) or (link and value.strip() == f"javascript:{marker}"):
                    found.append(f"<{tag} {name}={value}> in {answer.call.address}")
    return found


def differ(send: Callable[[str], Any], one: str, other: str) -> bool:
    """Whether the two values get different answers, in either order."""
    first, second = send(one), send(other)
    if first.status != second.status:  # a repeat may be refused as a duplicate, so it need only not cross over
        return send(other).status != first.status and send(one).status != second.status
    outlines = [outline(second), outline(first)]
    return outlines[0] != outlines[1] and [outline(send(other)), outline(send(one))] == outlines


def outline(answer: Any) -> Any:
    """The status and the structure of an answer, without its text, which may repeat what was sent."""
    if answer.status >= 300:
        return answer.status
    if "html" in answer.media_type and (elements := Page(answer.text).elements):
        return answer.status, [tag for tag, _ in elements]
    try:
        return answer.status, _structure(answer.json())
    except ValueError:
        return answer.status, len(answer.text.splitlines())


def linked_ids(answer: Any, template: str, but: Any = ()) -> list[str]:
    """The ids in the answer's redirect or links that fit a template such as "/notes/{id}"."""
    before = re.escape(template.rpartition("{")[0])
    pattern = re.sub(r"\\?\{.*?\}", "[^/]+", before) + f"({ID})(?:[/?&#]|$)"
    elements = Page(answer.text).elements if answer.status < 300 else []
    links = [answer.location, *(x.get("href") or x.get("action") or "" for _, x in elements)]
    ids: list[str] = []
    for link in links:
        found = re.search(pattern, link)
        if found and found[1] not in ids and found[1] not in but:
            ids.append(found[1])
    return ids


def _structure(value: Any) -> Any:
    inner: Any = value
    if isinstance(value, dict):
        return [_structure(part) for part in inner.values()]
    if isinstance(value, list):
        return len(inner)
    return value if isinstance(value, bool) else type(value).__name__


def _each(answers: Any) -> list[Any]:
    several: Any = answers
    return several if isinstance(answers, list) else [answers]
