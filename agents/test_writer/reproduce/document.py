"""Cuts a report into headings, prose and literal blocks.

A Markdown parser will not do: it reads `>>>` as a quotation, a comment as a heading, and unfenced code as prose.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import Literal

from ...code.codebase import parse
from .tracebacks import error_in

PROMPT = re.compile(r"\s*(?:>>>|In ?\[\d*\]:)(?: |$|(?=\w))")
_LINE_CHARS = 4000
_STATEMENT_LINES = 60
_UNFENCED_TRIES = 400
_FENCE = re.compile(r"\s*(?:[-*] |\d+\. )?(`{3,}|~{3,}|`(?=\s*$)) *([\w+-]*)[^`]*")
_TAG_FENCE = re.compile(
    r"\{(?:code(?::[^}\n]{0,80})?|noformat)\}|<pre[^>\n]{0,80}>(?:<code[^>\n]{0,80}>)?|(?:</code>)?</pre>"
)
_QUOTE = re.compile(r" {0,3}>(?!>>(?: |\w))(?: |$|(?=\w))")
_HEADING = re.compile(
    r"(?:#{1,6}|h[1-6]\.) +(.+)|\*{1,2}([^*]{1,80})\*{1,2}:?|__([^_]{1,80})__:?|<summary>(.+)</summary>"
)
_SENTENCE = re.compile(r"(?!Traceback|During handling|The above)[A-Z][a-z']*,? (?:\S+ ){2,}\S+")
# A template's hint starts its line; a comment inside an example's string does not.
_HINT = re.compile(r"^[ \t]*<!--.{0,3000}?-->", re.MULTILINE | re.DOTALL)
_RULE = re.compile(r"[-=*_~]{3,}|</?details>")
_ITEM = re.compile(r"\s*(?:[-*+]|\d{1,2}[.)]) +")
_NEXT_BRANCH = re.compile(r"\s*(else|elif|except|finally)\b")
_CODE_START = re.compile(
    r"(?:import \w|from [\w.]+ import |assert |print [\w.]+\(|del \w|@\w"
    r"|(?:async )?(?:def|class|for|while|with|if|try)\b.*[:(,]\s*(?:#.*)?$"
    r"|[\w.]+(?:\[[^\]]*\])?(?:, ?\w+)* ?[-+*|]?= ?[^=]|[A-Za-z_][\w.]*\()"
)


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "prose", "literal", "table"]
    text: str
    language: str = ""


def blocks(text: str) -> list[Block]:
    return list(_Scanner(_lines(text)).scan())


def straighten(text: str) -> str:
    """Undo what word processors and chat programs do to code."""
    return text.translate(_TYPOGRAPHY)


_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | {"\u00a0": " ", "\u200b": "", "\u2212": "-"}
)


def _lines(text: str) -> list[str]:
    text = _HINT.sub("", text.replace("\0", ""))
    if "&gt;&gt;&gt;" in text or "<pre" in text:
        text = html.unescape(text)
    text = re.sub(r"\x1b\[[0-9;]{0,20}m", "", _TAG_FENCE.sub("\n```\n", text))
    return [line[:_LINE_CHARS] for line in text.split("\n")]


class _Scanner:
    def __init__(self, lines: list[str]) -> None:
        self._raw = lines
        self._lines = [_unquoted(line) for line in lines]
        self._tries = _UNFENCED_TRIES

    def scan(self) -> Iterator[Block]:
        at = 0
        paragraph: list[str] = []
        while at < len(self._lines):
            line = self._lines[at]
            block, end = self._block(at, fresh=not paragraph or paragraph[-1].endswith(":"))
            gap = not line.strip() or _RULE.fullmatch(line.strip())
            if paragraph and (block or gap or _ITEM.match(line)):
                yield Block("prose", "\n".join(paragraph))
                paragraph = []
            if block:
                yield block
            elif not gap:
                item = _ITEM.match(line)
                words = line[item.end() :] if item else line
                paragraph.append(words.strip())
            at = end
        if paragraph:
            yield Block("prose", "\n".join(paragraph))

    def _block(self, at: int, *, fresh: bool) -> tuple[Block | None, int]:
        line = self._lines[at]
        if not line.strip():
            return None, at + 1
        if fence := _FENCE.fullmatch(line):
            return self._fenced(at, fence[1], fence[2].lower())
        if line.lstrip().startswith("|"):
            end = next((n for n in range(at, len(self._lines)) if "|" not in self._lines[n]), len(self._lines))
            return Block("table", "\n".join(self._lines[at:end])), end
        end = self._transcript(at) or self._traceback(at) or (fresh and self._indented(at)) or self._code(at)
        if end:
            return Block("literal", dedent("\n".join(self._lines[at:end])).strip("\n")), end
        if at and self._lines[at - 1].rstrip().endswith(":") and _is_pasted(line):
            return Block("literal", line.strip()), at + 1
        if heading := _HEADING.fullmatch(line.strip()):
            return Block("heading", next(group for group in heading.groups() if group)), at + 1
        if fresh and len(line) < 80 and re.fullmatch(r"={3,}|-{4,}", "".join(self._lines[at + 1 : at + 2]).strip()):
            return Block("heading", line.strip()), at + 2
        return None, at + 1

    def _fenced(self, at: int, mark: str, language: str) -> tuple[Block, int]:
        lines = self._raw if self._raw[at] == self._lines[at] else self._lines
        end = at + 1
        while end < len(lines) and not _closes_fence(lines[end], mark):
            end += 1
        body = [*lines[at + 1 : end], "".join(lines[end : end + 1]).rstrip().rstrip(mark[0])]
        text = "\n".join(body).rstrip().lstrip("\n")
        margin = len(lines[at]) - len(lines[at].lstrip()) or _ITEM.match(lines[at])
        return Block("literal", dedent(text) if margin else text, language), end + 1

    def _transcript(self, at: int) -> int:
        if not PROMPT.match(self._lines[at]):
            return 0
        end = at
        while end < len(self._lines) and not _FENCE.fullmatch(self._lines[end]):
            following = "".join(self._lines[end + 1 : end + 2])
            prose = end > at + 1 and _SENTENCE.fullmatch(self._lines[end])
            if (prose or not self._lines[end].strip()) and not PROMPT.match(following):
                break
            end += 1
        return end

    def _traceback(self, at: int) -> int:
        if not self._lines[at].lstrip().startswith("Traceback (most recent"):
            return 0
        for end in range(at + 1, min(at + 400, len(self._lines))):
            line = self._lines[end].strip()
            if error_in(line) or not line or line.startswith("Traceback (most recent"):
                return end + 1
        return 0

    def _indented(self, at: int) -> int:
        if _ITEM.match(self._lines[at]):
            return 0
        end = at
        while end < len(self._lines) and (self._lines[end].startswith(("    ", "\t")) or not self._lines[end].strip()):
            end += 1
        return end if end > at else 0

    def _code(self, at: int) -> int:
        """The end of a run of statements that nobody fenced."""
        end = start = at
        while start < len(self._lines):
            line = self._lines[start].strip()
            if end > at and (not line or line.startswith("# ")) and start - end < 4:
                if line and end == start:  # a comment right under the code belongs to it
                    end += 1
                start += 1
            elif after := self._statement(start):
                end = start = after
            else:
                break
        return end if end > at else 0

    def _statement(self, at: int) -> int:
        if self._tries <= 0 or not _CODE_START.match(self._lines[at].strip()):
            return 0
        self._tries -= 1
        for end in range(at + 1, min(at + _STATEMENT_LINES, len(self._lines)) + 1):
            following = next((line for line in self._lines[end : end + 3] if line.strip()), "")
            goes_on = _margin(following) > _margin(self._lines[at]) or _NEXT_BRANCH.match(following)
            code = straighten(dedent("\n".join(self._lines[at:end])))
            if len(code) > _LINE_CHARS:
                break
            if not goes_on and parse(code.removeprefix("print ")):
                return 0 if end == at + 1 and _reads_as_prose(code) else end
        return 0


def _closes_fence(line: str, mark: str) -> bool:
    """Backticks may also follow the last line of code."""
    if mark[0] == "`":
        return line.rstrip().endswith(mark)
    return line.strip() == mark


def _is_pasted(line: str) -> bool:
    """Output that a tracker has stripped of its marks: a long line with few plain words."""
    words = line.split()
    return len(line) > 60 and "`" not in line and "://" not in line and 2 * sum(map(str.isalpha, words)) < len(words)


def _reads_as_prose(line: str) -> bool:
    """A sentence such as "f(1) is 3, not 4" happens to be Python."""
    return bool(re.match(r"[\w.]+\([^#]*\) is (?!None$)", line))


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip())


def _unquoted(line: str) -> str:
    for _ in range(2):
        if quote := _QUOTE.match(line):
            line = line[quote.end() :]
    return line
