"""Whether someone's words say that a change to the source was meant. In doubt, they do not."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_DENIES = re.compile(
    r"(?i)\b(?:refactor\w*|clean\w*|tid(?:y|ie[sd])|simplif\w+|speed\w*|faster|optimi[sz]\w+|typo|unchanged|wip"
    r"|no (?:functional|behaviou?r\w*|visible)|same (?:result|behaviou?r|output)s?|regress\w*|accident\w*|unintend\w*"
    r"|(?:should|must|do|does|did)(?: not|n't)|by mistake|is (?:wrong|broken|a bug)|wrongly|still|keeps?|revert it)\b"
)
_DECLARES = re.compile(r"(?i)\b(?:now|no longer|instead of|rather than|breaking|by default|intended|on purpose)\b|!:")
_OBSOLETE = re.compile(r"(?i)\b(?:obsolete|out.?of.?date|outdated|stale|update|intended|on purpose)\b")
_NOT_SO = re.compile(r"(?i)\b(?:not|never|except|but)\b|n't")
_STRING = re.compile(r"""(["'])((?:\\.|(?!\1).)*)\1""")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?![\w])")
_ERROR = re.compile(r"\braise\s+(?:\w+\.)*(\w+)")


@dataclass(frozen=True)
class Sentence:
    source: str
    text: str
    commit: str = ""  # empty for the issue, which speaks of every commit

    def __str__(self) -> str:
        return f'{self.source}: "{self.text[:140]}"'

    def has(self, token: str) -> bool:
        """A number may be a percentage, and a name may be written as words."""
        forms = [re.escape(token).replace("_", "[_ -]")]
        if _NUMBER.fullmatch(token):
            forms += [re.escape(f"{float(token):g}"), rf"{float(token) * 100:g} ?(?:%|percent)"]
            return any(re.search(rf"(?<![\w.#]){form}(?!\w|\.\d)", self.text) for form in forms)
        edge = r"\b" if re.fullmatch(r"\w(?:.*\w)?", token) else ""
        return re.search(f"{edge}{forms[0]}(?:s|es)?{edge}", self.text, re.IGNORECASE) is not None


def sentences(source: str, text: str, commit: str = "") -> list[Sentence]:
    """Those that could announce something. A subject that claims to change nothing speaks for its whole message."""
    joined = re.sub(r"(?<=[\w,])\n(?=[a-z])", " ", text[:100_000])
    parts = [part.strip(" -*#\t") for part in re.split(r"(?<=[.!?;])\s+|\n", joined) if part.strip()]
    sceptical = bool(commit and parts and _DENIES.search(parts[0]))
    kept = (part for part in parts if not _DENIES.search(part) and (not sceptical or _DECLARES.search(part)))
    return [Sentence(source, part, commit) for part in kept]


def announces(said: Iterable[Sentence], old: str, new: str, names: Sequence[str], *, only: bool) -> str:
    """`names` are of what holds the change, and `only` is whether it is the one change there."""
    values = _values(new) - _values(old)
    for sentence in said:
        named = any(sentence.has(name) for name in names if len(name) > 2)
        about = named or any(_has_word_of(sentence, name) for name in names)
        telling = [value for value in values if about or len(value) > 3 or not value.isascii()]
        if values and all(map(sentence.has, values)) and telling:
            return str(sentence)
        numbers = {value for value in values if _NUMBER.fullmatch(value)}
        contradicts = numbers and _NUMBER.search(sentence.text) and not any(map(sentence.has, numbers))
        if named and only and _DECLARES.search(sentence.text) and not contradicts:
            return str(sentence)
    return ""


def _has_word_of(sentence: Sentence, name: str) -> bool:
    return any(sentence.has(word) for word in name.split("_") if len(word) > 2)


def names_all(said: Iterable[Sentence], *tokens: str) -> str:
    return next((str(sentence) for sentence in said if all(map(sentence.has, tokens))), "")


def calls_obsolete(said: Iterable[Sentence], test: str) -> str:
    """Only the user's issue can vouch for a test by its name."""
    name = re.compile(rf"(?<!\w){re.escape(test)}(?!\w)")
    own = (each for each in said if not each.commit and not _NOT_SO.search(each.text))
    return next((str(each) for each in own if name.search(each.text) and _OBSOLETE.search(each.text)), "")


def _values(code: str) -> set[str]:
    """The numbers, the exceptions, and the words and signs within strings."""
    strings = (re.sub(r"\{[^}]*\}", " ", found[2]) for found in _STRING.finditer(code))
    words = {word for text in strings for word in re.findall(r"\w+|[^\w\s,.:;()'\"-]", text)}
    bare = re.sub(r"#.*", "", _STRING.sub("", code))
    return {*words, *_NUMBER.findall(bare), *_ERROR.findall(bare)}
