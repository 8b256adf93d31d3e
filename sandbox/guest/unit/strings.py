"""Changes a string a little: by characters, by tokens or by lines."""

from __future__ import annotations

import re
from random import Random
from typing import Callable

from . import samples
from .documents import LONGEST_TEXT

_LONGEST_LINE = 90
_TOKEN = re.compile(r"[^\W\d_]+|\d+|\s+|.", re.S)


def changed(old: str, random: Random, new: Callable[[], str]) -> str:
    """`new` gives material."""
    roll = random.random()
    if roll < (0.5 if "\n" in old else 0.06):
        return _by_lines(old, random, new)[:LONGEST_TEXT]
    edit = _by_tokens if old and roll < 0.72 else _by_characters
    return edit(old, random, new)[: LONGEST_TEXT if "\n" in old else _LONGEST_LINE]


def _by_lines(old: str, random: Random, new: Callable[[], str]) -> str:
    lines = [line + "\n" for line in old.splitlines()] or ["\n"]
    at = random.randrange(len(lines))
    line = lines[at]
    other = random.choice(new().splitlines() or [""]) + "\n"
    if random.random() < 0.35:
        return "".join([*lines, other])
    options: tuple[list[str], ...] = (
        [],
        [line, line],
        [other],
        [other, line],
        [line, other],
        [line, "\n"],
        ["  " + line],
        [other[:-1] + line],
    )
    lines[at : at + 1] = random.choice(options)
    return "".join(lines)


def _by_tokens(old: str, random: Random, new: Callable[[], str]) -> str:
    tokens: list[str] = _TOKEN.findall(old)
    at = random.choice([at for at, token in enumerate(tokens) if not token.isspace()] or [0])
    token = tokens[at]
    piece = new()
    if random.random() < 0.4:  # a part of another value, which may be of the same language
        piece = random.choice(random.choice((piece.split(), _TOKEN.findall(piece))) or [""])
    if random.random() < 0.3:
        fields = list(re.finditer(r"\S+", old))
        if fields:
            field = random.choice(fields)
            new_field = random.choice((piece, piece, f"{field[0]} {field[0]}", f"{field[0]} {piece}", ""))
            return (old[: field.start()] + new_field + old[field.end() :]).replace("  ", " ", not new_field)
    if token.isdecimal() and len(token) < 20 and random.random() < 0.6:
        number = int(token)
        piece = str(random.choice((0, 1, 2, number + 1, max(number - 1, 0), number * 10, 12, 31, 60, 99)))
        tokens[at] = piece.zfill(len(token)) if token[0] == "0" else piece
    else:
        tokens[at] = random.choice((piece, piece, piece, token + piece, piece + token, "", token.upper(), token * 2))
    return "".join(tokens)


def _by_characters(old: str, random: Random, new: Callable[[], str]) -> str:
    piece = new() if random.random() < 0.6 else random.choice(samples.CHARACTERS)
    at = random.randint(0, len(old))
    end = min(len(old), at + random.choice((1, 1, 2, 4)))
    before, middle, after = old[:at], old[at:end], old[end:]
    edits = (
        random.choice((old.upper(), old.lower(), old.title())),
        before,
        middle + after,
        before + after,
        old + piece,
        old + piece,
        piece + old,
        piece + old + piece,
        f"{old} {piece}",
        before + piece + middle + after,
        before + piece + after,
        before + piece,
    )
    return random.choice(edits)
