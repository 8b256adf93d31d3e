"""What the router sees of a message: its words, with a stand-in for each name, and its grammatical mood."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise

from .words import TRACEBACK, prose, says, stem

CODE = "_code_"
# A function called `update` asks for nothing, so each name gives way to its kind. The first that fits is taken.
_STAND_INS = {
    "_call_": r"[\w.]{1,200}\((?:[^()\n]|\([^()\n]{0,200}\)){0,300}\)",
    "_route_": r"https?://\S+|/[\w/<>{}.?=&:+-]*",
    "_patch_": r"[\w./~-]{1,300}\.(?:patch|diff)\b",
    "_scenario_": r"[\w./-]{1,300}\.feature\b",
    "_document_": r"[\w./-]{1,300}\.(?:md|rst|txt|docx)\b",
    "_test_": r"(?:[\w./-]{0,200}/)?(?:tests?[_/]|Test(?!Case|Rail)[A-Z]|\w{1,99}[_.]test\.|[A-Z]\w{1,99}Tests?\b)"
    r"(?:[\w./:-]*\w)?",
    "_error_": r"[A-Z]\w{0,99}(?:Error|Exception)\b",
    "_commit_": r"HEAD[~^\d]*|(?=[a-f]{0,39}\d)[0-9a-f]{7,40}\b",
    "_flag_": r"--\w[\w-]*",
    "_status_": r"[45]0\d\b",
    "_number_": r"\d+(?:\.\d+)*\b",
    CODE: r"(?!self\.|unittest\.|pytest\.|TestCase|TestRail|OpenAPI|set[U]p|tearDown|assert)"
    r"(?:[\w./~-]{0,200}\w[./_]\w(?:[\w./:-]*\w)?|[A-Za-z][a-z]{1,99}[A-Z][a-z]\w*|`[\w.]{1,99}`)",
}
_NAMES = re.compile(r"(?<![\w./~-])(?:" + "|".join(f"(?P<{key}>{value})" for key, value in _STAND_INS.items()) + ")")
# Indented lines are taken for pasted code, but a scenario's steps are indented too.
_INDENT_OF_WORDS = re.compile(r"^[ \t]{1,12}(?=(?!File )[A-Z][a-z]{2,12}:? [^=(){}\n]{1,300}$)", re.M)
_SENTENCE = re.compile(r"[^.?!;\n]+[.?!;]*")
_QUOTED = re.compile(r"""(?<=[ (])(?:"[^"\n]{1,200}"|'[^'\n]{1,200}')(?!\w)""")
_TOKEN = re.compile(r"\w+|[?%]|->")
_OPENERS = r"(?:(?:so|and|but|ok|okay|hey|hi|hmm|now|also|then|thanks|great|well|btw)\W+)*"
_INVERTED = re.compile(
    rf"\W*{_OPENERS}(?:what|whats|which|why|how|who|where|is|are|was|were|does|did|has|should|would|will|can|could"
    r"|(?:do|have|am) (?:i|we|you|they)|(?:list|name|rank|count|summari[sz]e) (?:the|all|every))(?![\w-])"
)
_POLITE = r"(?:can|could|would|will) (?:you|u)|please|pls"
_INDIRECT = r"(?:tell|show) me|let me know|(?:like|want|need) to know|wonder(?:ing)?|curious|explain"
_EITHER = r"or (?:is|are|do|does|would|not|only|just)|whether"
_DEFINITE = r"_\w+_|the|my|our|this|that|these|those|it|them"
_GHERKIN = (
    "Scenario",
    "Example",
    "Rule:",
    "Background:",
    "Given ",
    "When ",
    "Then ",
    "And ",
    "But ",
    "* ",
    "|",
    "@",
    "#",
)
_GRAM = 4
_PAIR_WEIGHT, _OPENING_WEIGHT, _GRAM_WEIGHT = 0.6, 0.4, 0.4  # beside 1 for a word


def masked(text: str) -> str:
    """The prose in lower case, with stand-ins."""
    said = prose(_INDENT_OF_WORDS.sub("", text)).replace("\u2019", "'")
    said = _NAMES.sub(lambda found: f" {found.lastgroup} ", said)
    return re.sub(r"[ \t]+", " ", said).strip().lower()


def is_question(text: str, names: Collection[str] = ()) -> bool:
    """By grammar alone. "Can you test the cart?" is a request, but "can you test APIs?" may not be one."""
    said = _QUOTED.sub(" ", masked(text))
    is_definite = says(_DEFINITE, said) or any(stem(word) in names for word in _TOKEN.findall(said))
    if says(_INDIRECT, said):
        return True
    for sentence in _SENTENCE.findall(said):
        if "?" not in sentence and not _INVERTED.match(sentence):
            continue
        if not (says(_POLITE, sentence) and is_definite) or says(_EITHER, sentence):
            return True
    return False


def is_gherkin(text: str) -> bool:
    """Whether it has a scenario, and mostly Gherkin's own lines from there on. The others may be doc strings."""
    _, heading, rest = text.partition("Scenario")
    lines = [line.strip() for line in (heading + rest).splitlines() if line.strip()]
    own = sum(line.startswith(_GHERKIN) for line in lines)
    return own > 1 and own >= 0.7 * len(lines) and any(line.startswith("Then ") for line in lines)


def sentences_of(text: str) -> list[list[str]]:
    if is_gherkin(text):  # its words are the app's, and say nothing of what is asked for
        return [["automate", "_scenario_"]]
    said = masked(text).replace("n't", " not")
    if TRACEBACK.search(text):
        said += "\ntraceback _error_"
    if ">>>" in text:
        said += "\n_call_ returns"
    return [tokens for sentence in _SENTENCE.findall(said) if (tokens := _TOKEN.findall(sentence))]


def features_of(sentences: list[list[str]], known: Collection[str]) -> dict[str, float]:
    """A word whose stem is not `known` is most likely the name of something, or else a slip, which its letters show."""
    found: dict[str, float] = {}
    for sentence in sentences:
        for word in sentence:
            found.update(dict.fromkeys(_grams(word), _GRAM_WEIGHT))
        stems = [root if (root := stem(word)) in known else CODE for word in sentence]
        found.update(dict.fromkeys(stems, 1.0))
        found.update(dict.fromkeys(map(" ".join, pairwise(["^", *stems, "$"])), _PAIR_WEIGHT))
        # How a sentence opens changes what each of its words means: "which … cover" is not "please … cover".
        found.update({f"{stems[0]} … {later}": _OPENING_WEIGHT for later in stems[1:]})
    return found


@lru_cache(maxsize=20_000)
def _grams(word: str) -> tuple[str, ...]:
    if word.startswith("_"):
        return ()
    padded = f"<{word[:30]}>"
    return tuple(f"#{padded[start : start + _GRAM]}" for start in range(len(padded) - _GRAM + 1))
