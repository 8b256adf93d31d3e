"""All the English that is read. A word only chooses among results that running has found, and discards nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .tokens import Token

Role = Literal["wanted", "seen", "neutral"]
Verdict = Literal["right", "wrong", ""]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WISH = _set(
    "should ought must expect expects expected expecting expectation want wanted supposed desired hoping hoped"
    " thought ideally prefer previously"
)
CONTRAST = _set("but however whereas yet instead actual actually current currently now got observed happened happens")
GIVES = _set(
    "get gets getting got give gives gave return returns returned returning print prints printed output outputs"
    " yield yields produce produces produced show shows see result results raises throws fails evaluates"
)
LINKS = GIVES | WISH | CONTRAST | _set("be is are was been as becomes equal equals to not versus : = == -> => --> →")
FILLERS = _set("a an the just only simply still always back me us it this * _ string value list answer like")
HEDGES = _set("maybe perhaps possibly might like e.g example such or than roughly about around etc similar")
NEGATIONS = _set("not no never without cannot unable neither")
RIGHT = _set("correct correctly fine ok okay good works worked passes right properly sensible workaround ✓ ✔ ✅")
WRONG = _set(
    "wrong wrongly bug buggy incorrect incorrectly invalid breaks broken fails failing bad unexpected odd weird"
    " strange regression ✗ ❌"
)
ERRORS = _set(
    "error errors exception exceptions raise raises raised throw throws thrown reject rejected refuse refused"
    " crash crashes crashed fail fails traceback"
)
SUCCESS = _set("work works worked succeed accept accepted allowed supported possible return ignored previously")
WORDING = _set("message clearer confusing misleading unhelpful helpful cryptic informative gracefully")
LOSSES = _set("extra duplicate missing too drops dropped loses lost ignores ignored leaves breaks")
DISAPPOINTMENT = (WISH - {"want"}) | _set("however instead actual")
ACCEPTS = _set("silently accepts accepted allows allowed invalid malformed validation validate")
HANGS = _set(
    "hang hangs hanging hung forever infinite infinitely endless freeze freezes stuck never kill deadlock loop loops"
)
_PHRASES = {
    ("instead", "of"): "versus",
    ("rather", "than"): "versus",
    ("used", "to"): "previously",
    ("would", "like"): "want",
    ("would", "be"): "should",
    ("needs", "to"): "should",
    ("was", "after"): "hoped",
    ("as", "expected"): "fine",
    ("as", "it"): "fine",
}
_OF_THE_CALL = LINKS | FILLERS | _set("i we would that which code call function method above behavior behaviour")
_CLAUSE_ENDS = _set(", ; ( but however whereas while when because since")


@dataclass(frozen=True)
class Cue:
    """What the words round a span say of it."""

    role: Role
    is_result: bool  # it follows a word such as "gives" or "be", and so is no input
    is_hedged: bool
    is_denied: bool
    is_of_the_call: bool


def words_of(tokens: Sequence[Token]) -> list[str]:
    """A word for each token: empty for a span, and one word for all that a phrase or a contraction means."""
    words = [token.word for token in tokens]
    for at, word in enumerate(words):
        if word.endswith("n't") or word in ("dont", "doesnt", "cant", "isnt"):
            words[at] = "shouldn't" if word.removesuffix("n't") in WISH else "not"
        elif word.endswith("'d"):
            words[at] = "would"
    for at in range(len(words) - 1):
        if meaning := _PHRASES.get((words[at], words[at + 1])):
            words[at : at + 2] = [meaning, "_"]
        elif words[at] == "correct" and words[at + 1].isalpha() and words[at + 2 : at + 3] in (["is"], [":"]):
            words[at] = "expected"
        elif words[max(at - 2, 0) : at + 1] == ["fine", "_", "should"]:
            words[at] = "_"
    return words


def role_after(words: Sequence[str], role: Role) -> Role:
    """Whether what follows these words is wished for or was seen. `role` is that of their section."""
    in_wish = role == "wanted"  # "I expect that it returns" is all one wish
    words = _without_asides(words)
    for at, word in enumerate(words):
        nearby = set(words[max(at - 1, 0) : at + 2])
        if word in WISH or word == "shouldn't":
            is_denied = word == "shouldn't" or bool(nearby & NEGATIONS)
            role = "seen" if is_denied else "wanted"
            in_wish = not is_denied
        elif word in CONTRAST and not (in_wish and word in ("instead", "actually", "now")):
            role = "seen"
            in_wish = False
        elif word in _CLAUSE_ENDS:
            in_wish = False
        elif word in GIVES and not in_wish:
            role = "seen"
    return role


def cue_at(words: Sequence[str], at: int, role: Role) -> Cue:
    before = words[:at]
    after = [word for word in words[at + 1 : at + 6] if word not in FILLERS and word not in (",", "which")]
    link = next((word for word in reversed(before) if word not in FILLERS), None)
    clause = _last_clause(before)
    role = role_after(before, role)
    is_swapped = "versus" in clause[-4:] or (link == "not" and "" in before)
    if is_swapped:
        role = "seen" if role == "wanted" else "wanted"
    # As in "1250 was expected" and "a ValueError would be better".
    is_wished_after = after[:2] in (["is", "expected"], ["was", "expected"], ["expected"], ["expected", "."])
    is_wished_after = is_wished_after or (after[:1] == ["should"] and "_" in words[at + 1 : at + 5])
    return Cue(
        role="wanted" if is_wished_after else role,
        is_result=is_wished_after or link in LINKS or (link is None and role != "neutral"),
        is_hedged=bool(HEDGES.intersection([*clause[-4:], *words[:1], *after[:1]])),
        is_denied=not is_swapped and bool((NEGATIONS | {"shouldn't"}).intersection(clause[-5:])),
        is_of_the_call=all(word in _OF_THE_CALL or not word.isalpha() for word in clause),
    )


def verdict(words: Sequence[str]) -> Verdict:
    """What a remark says of the code beside it. Of "this works, but that fails:", the last clause counts."""
    turn = max((at for at, word in enumerate(words) if word in ("but", "however", "whereas", "while")), default=0)
    said = set(words[turn:])
    if said & WRONG or (said & RIGHT and said & NEGATIONS):
        return "wrong"
    return "right" if said & RIGHT and not said & (WISH - {"previously"}) else ""


def _last_clause(words: Sequence[str]) -> Sequence[str]:
    start = max((at + 1 for at, word in enumerate(words) if word in _CLAUSE_ENDS), default=0)
    return words[start:]


def _without_asides(words: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for word in words:
        kept.append(word)
        if word == ")" and "(" in kept:
            del kept[len(kept) - 1 - kept[::-1].index("(") :]
    return kept
