"""HTML to plain text and back. Testers write `<password>` and `<script>` as text, so only formatting tags count."""

import html
import re
from html.entities import html5

_BLOCKS = "p|div|h[1-6]|blockquote|pre|table|thead|tbody|tfoot|caption|colgroup|dl|dt|dd|figure|figcaption|html|body"
_INLINE = "a|b|i|u|s|em|strong|span|font|code|tt|var|kbd|samp|sub|sup|del|ins|strike|mark|small|big|cite|abbr|o:p"
_PAIRED = f"{_BLOCKS}|{_INLINE}|ul|ol|li|tr|td|th"
_ATTRIBUTES = r"""(?:\s+[\w:-]++\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]++))*+\s*/?"""
_TAG = re.compile(rf"<(/?)({_PAIRED}|br|hr|img|col)({_ATTRIBUTES})>|<!--[^<>]*-->", re.IGNORECASE)
_OPENS = re.compile(rf"<(?:p|div|ul|ol|table){_ATTRIBUTES}>|<img\s[^<>]*src=[\"']https?:", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|(\w{2,32}));")
_EDGE = "\0"  # between blocks: a line break, unless there is one
QUOTED = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)


def is_html(text: str) -> bool:
    if "<" not in text:
        return False
    if _OPENS.match(text):
        return True
    tags = {(found[1], found[2].lower()) for found in _TAG.finditer(QUOTED.sub(" ", text)) if found[2]}
    return any(name in ("br", "hr") or (closing and ("", name) in tags) for closing, name in tags)


def without_entities(text: str) -> str:
    """Only whole entities: `?a=1&copy=2` is an address."""

    def decoded(found: re.Match[str]) -> str:
        return html5.get(f"{found[1]};", found[0]) if found[1] else html.unescape(found[0])

    return _ENTITY.sub(decoded, text)


def from_html(text: str) -> str:
    page = _Page()
    at = 0
    for found in _TAG.finditer(text):
        page.text(text[at : found.start()])
        page.tag((found[2] or "").lower(), found[3] or "", closing=bool(found[1]))
        at = found.end()
    page.text(text[at:])
    joined = re.sub(f"\n?{_EDGE}+", "\n", "".join(page.parts))
    return without_entities(joined)


def to_html(text: str) -> str:
    """Text with nothing that HTML would change stays as it is."""
    if not re.search(r"[<&\n\t]|  ", text):
        return text
    escaped = re.sub(r"(?<![^ \n]) ", "&nbsp;", html.escape(text, quote=False))
    return "<p>" + escaped.replace("\t", "&#9;").replace("\n", "<br>") + "</p>"


class _Page:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self._lists: list[int | None] = []  # the next number of each open list; None for bullets
        self._fresh = True  # nothing stands on this line, item or cell yet
        self._marked = False  # the line has a list marker, and waits for its text
        self._cells = 0
        self._in_cell = self._in_pre = False

    def text(self, text: str) -> None:
        if self._fresh and not self._in_pre:
            text = text.lstrip(" \t\n")
        if text:
            self.parts.append(text)
            self._fresh = self._marked = False

    def tag(self, name: str, attributes: str, *, closing: bool) -> None:
        if name in ("td", "th"):
            self._in_cell = not closing
            if not closing:
                self._put(" | " if self._cells else "")
                self._cells += 1
        elif name == "tr":
            self._cells, self._in_cell = 0, False
            self._put(_EDGE)
        elif name == "img":
            label = re.search(r"""alt=["']([^"']+)""", attributes)
            self.text(f"(image: {label[1]})" if label else "(image)")
        elif name == "br":
            self._put(" " if self._in_cell else "\n")
        elif name in ("ul", "ol"):
            if closing:
                self._lists = self._lists[:-1]
            elif name == "ol":
                start = re.search(r"start=\W?(\d{1,6})", attributes)
                self._lists.append(int(start[1]) if start else 1)
            else:
                self._lists.append(None)
            self._put(_EDGE)
        elif name == "li":
            self._put(_EDGE if closing else _EDGE + self._marker())
            self._marked = not closing
        elif re.fullmatch(f"{_BLOCKS}|hr", name):
            if name == "pre":
                self._in_pre = not closing
            if not self._marked and not (self._in_cell and self._fresh):
                indent = "" if closing else "  " * len(self._lists)
                self._put(" " if self._in_cell else _EDGE + indent)

    def _marker(self) -> str:
        number = self._lists[-1] if self._lists else None
        if number is not None:
            self._lists[-1] = number + 1
        return "  " * (len(self._lists) - 1) + ("- " if number is None else f"{number}. ")

    def _put(self, separator: str) -> None:
        if self.parts and (not self._fresh or self.parts[-1] == " "):
            self.parts[-1] = self.parts[-1].rstrip(" \t\n")
        self.parts.append(separator)
        self._fresh = True
