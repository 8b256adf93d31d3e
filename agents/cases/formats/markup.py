"""Any cell or JSON value as plain text."""

import json
import re
from typing import Any, Literal

from ...jira.adf import from_adf
from ...jira.values import items, table, words
from ..normalize import tidy
from . import html, wiki

# HTML is recognised in all but "none". "wiki" takes the rest for wiki markup; "auto" wants a sign of it first.
Markup = Literal["auto", "html", "wiki", "none"]
_NAMES = ("path", "name", "value", "key", "title", "displayName")


def plain(text: str, markup: Markup) -> str:
    text = tidy(text)
    if markup == "none" or not text:
        return text
    if html.is_html(text):
        return tidy(html.from_html(text))
    if markup == "wiki" or (markup == "auto" and wiki.is_wiki(text)):
        return tidy(wiki.from_wiki(text))
    if "&" not in text:
        return text
    parts = re.split(f"({html.QUOTED.pattern})", text, flags=re.DOTALL) if markup == "auto" else [text]
    for at in range(0, len(parts), 2):  # the others are quoted code
        parts[at] = html.without_entities(parts[at])
    return tidy("".join(parts))


def text_of(value: Any, markup: Markup = "none") -> str:
    """Empty for a reference such as `{"id": 7}`, which says nothing."""
    if isinstance(value, str):
        return plain(value, markup)
    if isinstance(value, list):
        return "\n".join(filter(None, (text_of(item, markup) for item in items(value))))
    if not isinstance(value, dict):
        return "" if value is None else json.dumps(value)
    node = table(value)
    if node.get("type") == "doc":
        blocks = (from_adf({"content": [_unstyled(table(block))]}) for block in items(node.get("content")))
        return tidy("\n".join(blocks))
    return next((text_of(node[name], markup) for name in _NAMES if node.get(name)), "")


def link_targets(value: Any) -> list[str]:
    """Where the links in a value lead, which plain text does not say."""
    if isinstance(value, str):
        if "://" not in value:
            return []
        addresses = re.findall(r"""(?i)<(?:a|img)\s[^<>]*?(?:href|src)=["'](https?:[^"']+)""", value)
        return [*map(html.without_entities, addresses), *wiki.links(value)]
    node = table(value)
    own = [node["href"]] if words(node.get("href")) else []
    return own + [target for child in (*items(value), *node.values()) for target in link_targets(child)]


def _unstyled(node: dict[str, Any]) -> dict[str, Any]:
    kind = "paragraph" if node.get("type") in ("heading", "codeBlock", "rule") else node.get("type")
    return {**node, "type": kind, "marks": [], "content": [_unstyled(table(n)) for n in items(node.get("content"))]}
