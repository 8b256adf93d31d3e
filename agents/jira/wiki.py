"""Jira's wiki markup as Markdown. Where a sign could be markup or code, it is left as it was typed."""

import html
import re
from collections.abc import Iterator

from .markup import fenced, inline, row

_CODE_BLOCK = re.compile(
    r"(?<![\\{])\{(?P<tag>code|noformat)(?::(?P<options>[^}\n]{0,200}))?\}(?P<code>.*?)(?:\{(?P=tag)\}|\Z)"
    r"|^(?P<pasted>```[^`\n]*\n.*?(?:\n```[ \t]*$|\Z))",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_MONOSPACE = re.compile(r"\{\{(?:\{\})?(.{1,2000}?)(?:\{\})?(?<!\\)\}\}(?!\})")
_PANEL_TAG = re.compile(r"\{(?:panel|quote|info|note|warning|tip|expand)(?::([^}\n]{0,300}))?\}")
_ESCAPE = re.compile(r"\\([][{}*_!|#+^~-])")
_CELL = re.compile(r"(?:\{\{.{0,2000}?\}\}|\[[^][\n]{0,500}\]|\\.|[^|])+")
_TRANSCRIPT = re.compile(r"\s*(?:>>>|\.\.\. |In ?\[\d*\]:|File \")")
_INLINE = (
    (r"\{color(?::[^}\n]{0,40})?\}|\{anchor:[^}\n]{0,100}\}", ""),
    (r"\{\*\}", "**"),
    (r"\{_\}", "_"),
    (r"(?<!\S)\*([^\s*](?:[^*\n]{0,300}[^\s*\\])?)\*(?![^\s.,:;!?])", r"**\1**"),
    (r"\[([^][|\n]{0,300})\|((?:https?://|mailto:)[^][|\s]{1,2000})(?:\|smart-\w+)?\]", r"[\1](\2)"),
    (r"(?<![\w)\]])\[(https?://[^][|\s]{1,2000})\](?!\()", r"\1"),
    (r"(?<![\w)\]])\[~(?:accountid:)?([\w.:@-]{1,100})\]", r"@\1"),
    (r"(?i)!([^!|\n]{1,200}\.(?:png|jpe?g|gif|svg|webp))(?:\|[^!\n]{0,200})?!", r"(image: \1)"),
    (r"(?:^| )\\\\(?: |$)", "\n"),
)


def from_wiki(text: str) -> str:
    text = text.replace("\r\n", "\n")
    parts: list[str] = []
    at = 0
    for found in _CODE_BLOCK.finditer(text):
        options = (option.strip().removeprefix("language=") for option in (found["options"] or "").split("|"))
        language = next((option for option in options if "=" not in option), "")
        parts += [_prose(text[at : found.start()]), found["pasted"] or fenced(found["code"], language)]
        at = found.end()
    return "\n\n".join(part for part in (*parts, _prose(text[at:])) if part.strip())


def _prose(text: str) -> str:
    return "\n".join(_lines(_PANEL_TAG.sub(_frame_title, text).split("\n"))).strip("\n").rstrip()


def _frame_title(found: re.Match[str]) -> str:
    title = re.search(r"title=([^|]+)", found[1] or "")
    return f"\nh3. {title[1]}\n" if title else "\n"


def _lines(lines: list[str]) -> Iterator[str]:
    in_table = in_transcript = False
    for line in lines:
        first_row = not in_table
        in_table = line.startswith("|")
        in_transcript = bool(_TRANSCRIPT.match(line) or (in_transcript and line.strip()))
        if heading := re.match(r"\s*h([1-6])\. +(.*)", line):
            in_transcript = False
            yield f"{'#' * int(heading[1])} {_inline(heading[2])}"
        elif in_transcript:
            yield line
        elif in_table:
            yield row([_inline(cell) for cell in _CELL.findall(line.rstrip())], first=first_row)
        elif item := re.match(r" ?([*#]{1,6}|-) +(.*)", line):
            *outer, sign = item[1]
            margin = ""
            for parent in outer:
                margin += "   " if parent == "#" else "  "
            bullet = "1." if sign == "#" else "-"
            yield f"{margin}{bullet} {_inline(item[2])}"
        elif line.startswith("bq. "):
            yield f"> {_inline(line[4:])}"
        else:
            yield "\n---" if line.strip() == "----" else _inline(line)


def _inline(line: str) -> str:
    """Code is set aside first, so that no rule can touch it."""
    spans: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        spans.append(inline(_unescaped(found[1])))
        return "\0"

    line = _MONOSPACE.sub(set_aside, line.replace("\0", ""))
    for pattern, replacement in _INLINE:
        line = re.sub(pattern, replacement, line)
    return re.sub("\0", lambda _: spans.pop(0), _unescaped(line))


def _unescaped(text: str) -> str:
    return re.sub(r"&#[1-9]\d{1,4};", lambda found: html.unescape(found[0]), _ESCAPE.sub(r"\1", text))
