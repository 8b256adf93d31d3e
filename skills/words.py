"""Words as people type them: inflected, mistyped, and mixed with code."""

import re
from functools import lru_cache

MOST_READ = 4000  # characters of prose; a request is made at the start or the end of a paste
TRACEBACK = re.compile(
    r'^[ \t]{0,40}(?:Traceback \(most recent|File ".{1,500}", line \d+|E {3}\S|at \S.{0,300}:\d+(?::\d+)?\)?$)', re.M
)
PATCH_FILE = re.compile(r"(?<![^\s`'\"])[^\s`'\"]{1,300}\.(?:patch|diff)\b(?!\()")
_FENCED = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.M | re.S)
_CODE_LINE = re.compile(r'(?: {2,}|\t)(?![ \t]*[-*] )|>>>|\.\.\. |E {3}|> {3}|Traceback \(|File "|[=_-]{4}')
_ENDINGS = (
    *(("ations", ""), ("ation", ""), ("iness", "i"), ("ies", "i"), ("ied", "i"), ("ing", ""), ("ers", ""), ("er", "")),
    *(("ed", ""), ("ly", ""), ("ors", ""), ("or", ""), ("es", ""), ("ss", "ss"), ("s", ""), ("y", "i")),
)
# Words that say nothing of which skill or which code is meant.
_FILLER = """
a about add after again all also an and any are as at be been before both but by can case cases change check class
code could do does each else every file files fix folder for from function functions get give has have how i if in
into is it its just let like make me method methods module modules more my need new no not now of old on one only or
other our out over package please run same should so some source still such test tests than that the their them then
there these they this those to too up us use want was we what when where which while who why will with without work
would write you your
"""
FILLER = frozenset(_FILLER.split())


def prose(text: str) -> str:
    """What the user said, without what they pasted."""
    lines = _FENCED.sub("", text).split("\n")
    said = "\n".join(line for line in lines if not _CODE_LINE.match(line)).strip()
    return said if len(said) <= MOST_READ else f"{said[: MOST_READ // 2]}\n{said[-MOST_READ // 2 :]}"


def says(pattern: str, said: str) -> bool:
    """The pattern matches whole words."""
    return re.search(rf"(?<!\w)(?:{pattern})(?!\w)", said) is not None


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Crude, but the same for "price", "prices" and "pricing"."""
    word = word.lower()
    for ending, rest in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending) + rest
            break
    word = re.sub(r"(?<=...)(?:at)?e$|(?<=....)at$|(?<=.{6})or$", "", word).replace("is", "iz").replace("our", "or")
    return re.sub(r"(?<=..)(.)\1$", r"\1", word)


def stems(text: str) -> list[str]:
    return [stem(word) for word in words_of(text)]


def parts_of(name: str) -> list[str]:
    """The words of an identifier."""
    return words_of(re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name))


def is_slip(typed: str, meant: str) -> bool:
    """One slip of the fingers. Among short words, most neighbours are words too, so less is forgiven."""
    if typed == meant or typed[:1] != meant[:1] or abs(len(typed) - len(meant)) > 1 or len(meant) < 4:
        return False
    at = next((i for i, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant)))
    typed_rest, meant_rest = typed[at:], meant[at:]
    if len(typed) < len(meant):
        return len(meant) >= 5 and bool(typed_rest) and typed_rest == meant_rest[1:]
    if len(typed) > len(meant):
        return len(meant) >= 5 and bool(meant_rest) and typed_rest[1:] == meant_rest
    swapped = typed_rest[:2] == meant_rest[1::-1] and typed_rest[2:] == meant_rest[2:]
    return swapped or (len(meant) >= 7 and len(meant_rest) > 1 and typed_rest[1:] == meant_rest[1:])
