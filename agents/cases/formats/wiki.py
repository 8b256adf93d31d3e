"""Jira's wiki markup to plain text and back. Unlike its Markdown in `agents.jira`, this has an exact inverse."""

import re
from collections.abc import Iterator

from .html import QUOTED, is_html, without_entities

_CODE = re.compile(r"(?<![\\{])\{(code|noformat)(?::[^}\n]{0,200})?\}\n?(.*?)\n?\{\1\}", re.DOTALL)
_ESCAPE = re.compile(r"\\\\(?!\S*\\)|(?<!\\)\\([][{}*_!|#+^~?-])|&#?\w{1,32};")
_MONOSPACE = re.compile(r"\{\{(?:\{\})?(?! |< )((?:(?!\{\{).){1,2000}?)(?<! )(?:\{\})?\}\}")
_LINK = re.compile(r"\[([^][|\n]{0,300})\|((?:https?://|mailto:)[^][|\s]{1,2000})(?:\|[\w -]+)?\]")
_FRAME = re.compile(r"\{(?:color|panel|quote|anchor)(?::([^}\n]{0,300}))?\}")
_EMPHASIS = re.compile(r"(?<![\w*/.])([*_])(?![\s*_])(?=[^\n]{0,9}[^\W_]|\0)([^\n]{1,500}?)(?<![\s*_])\1(?![\w*/])")
_UNDERLINED = re.compile(r"(?<!\S)\+([^\W\d][^\n+]{0,300})(?<!\s)\+(?![^\s.,:;!?])")
_BOTH = re.compile(r"(?<![\w*])(?:\*_([^\n*_]{1,500})_\*|_\*([^\n*_]{1,500})\*_)(?![\w*])")
_IMAGE = re.compile(r"!([^!|\s][^!|\n]{0,200}\.(?:png|jpe?g|gif|svg|webp))(?:\|[^!\n]{0,200})?!", re.IGNORECASE)
_BARE_LINK = re.compile(r"(?<![\w)\]])\[(https?://[^][|\s]{1,2000})\](?!\()")
_MENTION = re.compile(r"\[~(?:accountid:)?([\w.:@-]{1,100})\]")
_LAYOUT = re.compile(r"^(?:h[1-6]|bq)\. |^\|\|.+\|\|$|\A[#*] \S|^[#*]+ .*\n ?[#*]+ |\s\\\\(?:\s|$)", re.MULTILINE)
_SIGNS = (_LAYOUT, _CODE, _MONOSPACE, _LINK, _FRAME, _EMPHASIS, _BOTH, _IMAGE, _BARE_LINK, _MENTION)
_ANY = re.compile(r"[\\{\[*_!&#+|]|[1-6q]\. (?<=[hb]...)|----")  # most text has none, and needs no work
_HELD = re.compile("\0(\\d+)\1")
_ACTIVE = re.compile(r"[*{}\[\]|]|(?<![^\W_])_|_(?![^\W_])|!(?=\S)|(?<!\S)\+(?=\w)|^ ?#|^-(?=---)", re.MULTILINE)
_CODED = re.compile(r"\\|&(?=#?\w+;)|<(?=[\w/!])|(?<=^h[1-6])\.|(?<=^bq)\.", re.MULTILINE)
BREAK = " \\\\ "


def is_wiki(text: str) -> bool:
    """For a file that may hold plain text: is there a sign that plain text seldom has?"""
    text = QUOTED.sub("x", text)
    return bool(_ANY.search(text)) and any(sign.search(text) for sign in _SIGNS)


def from_wiki(text: str) -> str:
    if not _ANY.search(text):
        return text
    held: list[str] = []

    def hold(literal: str) -> str:
        held.append(_HELD.sub(lambda found: held[int(found[1])], literal))
        return f"\0{len(held) - 1}\1"

    def escaped(found: re.Match[str]) -> str:
        if found[0] != "\\\\":
            return hold(found[1] or re.sub("[\0\1]", "", without_entities(found[0])))
        word = found.string[: found.start()].rpartition(" ")[2]
        return found[0] if "\\" in word or word.endswith(":") else "\2"  # part of a Windows path

    text = _ESCAPE.sub(escaped, _CODE.sub(lambda found: hold(found[2]), text))
    text = QUOTED.sub(lambda found: hold(found[0].replace("\2", "\\\\")), text)
    text = _MONOSPACE.sub(lambda found: hold(found[1]), text)
    text = _LINK.sub(lambda found: found[1] or hold(found[2]), text)
    text = _BARE_LINK.sub(lambda found: hold(found[1]), text)
    text = _IMAGE.sub(lambda found: hold(f"(image: {found[1]})"), _MENTION.sub(r"@\1", text))
    text = "\n".join(_lines(_FRAME.sub(_title, text)))
    text = _BOTH.sub(r"\1\2", re.sub(r"\{[*_]\}", "", text))
    text = _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text))  # twice, for one inside the other
    text = _UNDERLINED.sub(r"\1", text)
    return _HELD.sub(lambda found: held[int(found[1])], re.sub(" ?\2(?:\n| ?)", "\n", text))


def to_wiki(text: str, *, in_table: bool = False) -> str:
    """Text that Jira shows, and `from_wiki` reads, as it is."""
    bare = text.replace("`", " ")  # Jira knows no backticks
    if is_html(text) or from_wiki(text) != text or from_wiki(bare) != bare or (in_table and re.search(r"[|\\]", text)):
        text = _CODED.sub(lambda found: f"&#{ord(found[0])};", text)
        text = _ACTIVE.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)
    return text.replace("\n", BREAK) if in_table else text


def links(text: str) -> list[str]:
    return [found[2] for found in _LINK.finditer(text)]


def _title(found: re.Match[str]) -> str:
    title = re.search(r"title=([^|]+)", found[1] or "")
    return f"{title[1]}\n" if title else ""


def _lines(text: str) -> Iterator[str]:
    numbers: list[int] = []  # of the items so far, at each depth
    in_table = False
    for line in text.split("\n"):
        in_table = line.startswith("||") or (in_table and line.lstrip().startswith("|"))
        item = re.match(r" ?([*#]{1,6}) +(?=\S)", line)
        if item and (numbers or len(item[1]) == 1):  # alone, `## a` is a Markdown heading
            depth = len(item[1])
            numbers = numbers[:depth]
            numbers += [0] * (depth - len(numbers))
            if item[1].endswith("#"):
                numbers[-1] += 1
                marker = f"{numbers[-1]}. "
            else:
                numbers[-1] = 0
                marker = "- "
            yield "  " * (depth - 1) + marker + line[item.end() :]
            continue
        line, headings = re.subn(r"^(?:h[1-6]|bq)\. +", "", line)
        if headings or not line.strip():
            numbers = []
        if in_table:
            cells = line.strip().strip("|").split("||" if line.startswith("||") else "|")
            yield "| " + " | ".join(cell.strip().replace("\2", " ") for cell in cells) + " |"
        else:
            yield "" if line == "----" else line
