"""Reading a Python index's page, in JSON or HTML, and writing it anew from the facts that installers use."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urljoin

ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.01"
_DISTRIBUTION = re.compile(r"[\w.+!-]+\.(whl|zip|tgz|tbz|txz|tar(\.\w+)?)")
_HASH = re.compile(r"(sha256=[0-9a-f]{64}|(md5|sha1|sha224|sha384|sha512|blake2b)=[0-9a-f]+)")
_FACTS = ("requires-python", "upload-time", "size")


@dataclass(frozen=True, kw_only=True, slots=True)
class Link:
    url: str
    filename: str
    hash: str  # as `sha256=...`, or empty
    metadata: str  # the hash of its .metadata file, "true", or empty if it has none
    yanked: bool
    facts: dict[str, str]


def read(content: bytes, content_type: str, url: str) -> list[Link]:
    """The links to distributions. Raises ValueError for what is no page of an index."""
    try:
        links = _from_json(content, url) if "json" in content_type else _from_html(content, url)
    except (TypeError, KeyError, AttributeError, AssertionError) as error:
        raise ValueError(type(error).__name__) from None
    return [link for link in links if _DISTRIBUTION.fullmatch(link.filename) and link.url.startswith("http")]


def write(links: Iterable[tuple[str, Link]]) -> bytes:
    """Each link comes with its new address. HTML is the form that every installer reads."""
    lines = ["<!DOCTYPE html><html><body>"]
    for address, link in links:
        attributes = {"href": f"{address}#{link.hash}" if link.hash else address}
        for name, value in link.facts.items():
            attributes[f"data-{name}"] = value
        if link.metadata:
            attributes["data-core-metadata"] = link.metadata
        if link.yanked:
            attributes["data-yanked"] = ""
        written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
        lines.append(f"<a {written}>{link.filename}</a>")
    lines.append("</body></html>")
    return "\n".join(lines).encode()


def _from_json(content: bytes, url: str) -> list[Link]:
    links: list[Link] = []
    for file in json.loads(content)["files"]:
        metadata: Any = file.get("core-metadata") or file.get("dist-info-metadata")
        link = Link(
            url=_absolute(url, file["url"].partition("#")[0]),
            filename=str(file["filename"]),
            hash=_best_hash(file.get("hashes")),
            metadata=(_best_hash(metadata) or "true") if metadata else "",
            yanked=bool(file.get("yanked")),
            facts={name: str(file[name]) for name in _FACTS if file.get(name)},
        )
        links.append(link)
    return links


def _from_html(content: bytes, url: str) -> list[Link]:
    page = _Anchors()
    page.feed(content.decode(errors="replace"))
    base = urljoin(url, page.base)
    links: list[Link] = []
    for anchor in page.anchors:
        href, _, fragment = anchor.get("href", "").partition("#")
        metadata = anchor.get("data-core-metadata", anchor.get("data-dist-info-metadata", "false"))
        link = Link(
            url=_absolute(base, href),
            filename=unquote(href.partition("?")[0].rpartition("/")[2]),
            hash=_valid_hash(fragment),
            metadata="" if metadata == "false" else _valid_hash(metadata) or "true",
            yanked="data-yanked" in anchor,
            facts={name: anchor[f"data-{name}"] for name in _FACTS if anchor.get(f"data-{name}")},
        )
        links.append(link)
    return links


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.base = ""
        self.anchors: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == "a":
            self.anchors.append(attributes)
        elif tag == "base":
            self.base = attributes.get("href", "")


def _absolute(base: str, href: str) -> str:
    """A page can have tens of thousands of links, and urljoin is slow."""
    return href if href.startswith(("https://", "http://")) else urljoin(base, href)


def _best_hash(hashes: Any) -> str:
    if hashes is True or not hashes:
        return ""
    name = "sha256" if "sha256" in hashes else next(iter(hashes))
    return _valid_hash(f"{name}={hashes[name]}")


def _valid_hash(text: str) -> str:
    return text.lower() if _HASH.fullmatch(text.lower()) else ""
