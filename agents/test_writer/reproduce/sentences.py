"""Reads a sentence: which of its values the writer wanted, which they saw, and of which call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from .tokens import MARK, Token, masked

Role = Literal["wanted", "seen", "neutral"]
Verdict = Literal["right", "wrong", ""]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One value or exception that the report puts forward."""

    role: Role
    text: str  # a value as it was written, or an exception's class ("" for "an error")
    form: Literal["value", "error", "bare", "output", "echo"] = "value"  # bare: unquoted words; echo: from a REPL
    message: str = ""
    about: str = ""  # the source of the expression that the sentence speaks of
    step: int | None = None
    inputs: tuple[str, ...] = ()  # literals that the sentence gives as input
    loose: bool = False  # "something like", "or similar"
    counted: bool = False  # "3 rows"
    place: int = 0  # in a series such as "1, 2 and 3"
    among: int = 1  # the length of that series
    hedged: bool = False  # "maybe", "not sure"
    release: tuple[int, ...] = ()  # the one that gave it
    verdict: Verdict = ""
    sentence: int = -1
    block: int = -1


@dataclass
class Sentence:
    words: str  # with a mark in the place of each token
    claims: list[Claim] = field(default_factory=list[Claim])
    code: list[str] = field(default_factory=list[str])  # the expressions and statements that it speaks of
    inputs: list[str] = field(default_factory=list[str])
    plain: str = ""  # with the numbers that are no results put back
    role: Role = "neutral"  # of whatever follows its last word


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_CUE = _words(
    r"\b(?:(?P<unwanted>(?:should|must|ought|would|did|do|does|was)(?:n'?t| not| never| no longer)"
    r"(?= (?:to |have |be )?(?:expect|want|be\b|return|give|get|raise|throw|crash|fail|print|produce|result|end|yield))"
    r"(?<!does not)(?<!doesn't)(?: (?:have )?(?:expect|want)\w*)?|unexpected(?:ly)?|not (?:supposed|meant|expect\w*))"
    r"|(?P<aside>as (?:I )?expected|as it should|as documented|as intended)"
    r"|(?P<wanted>should|ought|expect\w*|want\w*|supposed|must|meant to"
    r"|(?:'d|would) (?:like|love|prefer|rather|be (?:\w+ ){0,2}(?:nicer?|better|great|good|helpful|useful|preferable"
    r"|clearer))"
    r"|desired?|hop(?:e|ed|ing)|thought|was after|intended|needs? to|ha(?:s|ve) to be|ideally|anticipated"
    r"|(?:correct|right|proper) (?:answer|result|value|output|one|behaviou?r|form)"
    r"|(?<!is )(?:correct|proper)(?= [a-z]+ (?:is|would be)\b)|correct(?= ?(?::|is\b|would))"
    r"|used to|previously"
    r"|(?:docs?|documentation|docstring|readme|spec) (?:says?|promises?|states?|shows?)|according to|propos\w+)"
    r"|(?P<swap>instead of|rather than|in place of|as opposed to|(?:and |but )?not(?= (?:an? |the )?\x00))"
    r"|(?P<turn>but|however|whereas|yet|instead|actual(?:ly)?|currently|current|now|got|observed|in fact|in reality"
    r"|today)"
    r"|(?P<seen>gets?|getting|gives?|gave|return(?:s|ed|ing)|print(?:s|ed)|outputs?|yield(?:s|ed)|answers|picks"
    r"|renders|produc(?:es|ed)|shows?|results?"
    r"|rais(?:es|ed)|throws|threw|crash\w*|fail\w*|receiv\w+|happen\w+|comes? (?:out|back)|ends?|see|seeing|saw"
    r"|evaluates))\b"
)
_FILLER = (
    r"(?:\s|[:=,*~]|\b(?:an?|the|just|only|simply|back|me|us|you|it|this|exactly|still|always|also|really|plain|clean"
    r"|clear|proper"
    r"|string|value|list|tuple|dict|number|integer|int|float|text|result|output|answer|instead|here|now|actually|wrong"
    r"|(?:something|anything) like|e\.g\.|say|maybe|perhaps|probably|about|roughly|around|approximately)\b\.?){0,16}$"
)
_LINK = _words(
    r"(?:\b(?:be|been|is|are|was|were|it's|that's|as|becomes?|equals?"
    r"|(?:equal|evaluates?|rounds?|converted|turns?|turned) (?:to|into)"
    r"|get|gets|got|getting|give[sn]?|gave|giving|return\w*|print\w*|outputs?|yield\w*|produc\w+|answers?|picks?"
    r"|renders?|shows?|says?|see|seeing|saw|reads?"
    r"|results? in|results?|receiv\w+|expect\w*|want\w*|hop\w+ for|(?:was|am|'m) after|not|but|instead of|rather than"
    r"|actual(?:ly)?|observed|desired"
    r"|currently|now|correct|ends? up with|comes? (?:out|back)|stays?|remains?|behaviou?r(?=\W{0,3}:))\b|->|=>|=="
    r"|\u2192)" + _FILLER
)
_LOOSE = _words(
    r"\b(?:like|e\.g|such as|say|maybe|perhaps|about|roughly|around|approximately"
    r"|for (?:example|instance))\W{0,4}(?:an? )?$"
)
_LOOSE_AFTER = _words(
    r"\W{0,3}(?:or (?:so|some|similar|the like|whatever|maybe|at least|\x00|an? \x00)|-?ish|etc|and so on|\.\.\.)"
)
_WANTED_AFTER = _words(
    r"(?:,? which)? ?(?:(?:is|was|would be|would have been|seems) (?:the |what I(?:'d| would)? )?(?:much |far |a )?"
    r"(?:expect(?:ed)?|correct|right|want|better|nicer|clearer|preferable|more (?:appropriate|helpful|useful|natural))"
    r"|would make (?:more )?sense"
    r"|expected\b(?! ?:| \x00)|should (?:be|have been) (?:raised|returned|thrown|printed))"
)
_SEEN_AFTER = _words(r" ?(?:is|was|gets) (?:raised|thrown|returned|printed|wrong|what I get)")
_DENIED = _words(
    r"(?:\b(?:no|not|without|never|avoid\w*|catch\w*|handl\w+|prevent\w*|suppress\w*|ignor\w+)|n't)\b[\w ]{0,25}$"
)
_DENIED_AFTER = _words(r"[\w ]{0,12}(?:should|must|is|to) ?(?:not|n't|never|be (?:caught|handled|avoided)|go away)")
_PREDICATE = _words(
    r" ?(?:to (?:be|return|give|equal|raise|produce|print|yield|evaluate|throw|fail|work)|should|returns|gives|raises"
    r"|to \x00)\b"
)
_VERB = _words(
    r" (?:is|was|does|did|has|will|would|can|fails|works|crashes|hangs|throws|prints|yields|results|comes|evaluates"
    r"|[-=]>)"
)
_COUNTED = _words(
    r" (?!is\b|as\b|was\b|has\b|does\b|this\b|less\b|plus\b|times\b)(?:[a-z]+s|item|element|row|line|entry)\b"
)
_REJECTS = _words(
    r"\b(?:raise[sd]?|throw[sn]?|reject(?:s|ed)?|refuse[sd]?|error out|complain|fail (?:loudly|early|fast|with)"
    r"|(?:an?|some) (?:\w+ )?(?:error|exception))\b"
)
_RIGHT = _words(
    r"\b(?:correct(?:ly)?|fine|ok(?:ay)?|good|works|worked|what I (?:want|expect)\w*|as (?:I )?expected|as it should"
    r"|rightly|properly|is right|passes|makes sense)\b|[\u2713\u2714\u2705]"
)
_WRONG = _words(
    r"\b(?:wrong(?:ly)?|bug(?:gy)?|incorrect(?:ly)?|br(?:eaks|oken)|fails|boom|oops|bad|unexpected|wtf|huh"
    r"|(?:not|\w+n't) (?:\w+ )?(?:correct|fine|ok|good|right|work))\b|\?\?|!!|<-|[\u2717\u2718\u274c]"
)
_CLAUSE = _words(r"\b(?:but|however|whereas|while|yet|although|though)\b|;")
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)(?<!\.\.\.)\s+|\n(?=[A-Z*\x00])")
# A line that ends in one of these was wrapped, whatever the next one starts with.
_WRAPPED = re.compile(
    r"(,|\b(?:an?|the|of|to|as|than|that|and|but|or|for|with|when|whereas|be|is|get|got|gives?|returns?|prints?|raises?"
    r"|expect|expecting|calling|call|not))\n"
)
_HEDGE = _words(
    r"\b(?:maybe|perhaps|possibly|arguably|debatabl[ey]|might|not (?:so |quite )?sure|unsure|nice to have)\b"
)
_PROPERTY = _words(r"\b(?:(?:of|with|has|have|having) (?:an? |the )?[a-z]+|[a-z]+ of) $")
_OF_THE_RESULT = _words(r" (?:belongs|(?:is|are|gets?|was|goes) (?:missing|lost|dropped|left out|absent|skipped))\b")
_MUST_NOT_BE_ACCEPTED = _words(
    r"\b(?:should|must|ought)(?:n'?t| not)(?: to)? (?:be )?(?:accept|allow|permit|possible|succeed)"
)


def verdict(text: str) -> Verdict:
    if _WRONG.search(text):
        return "wrong"
    wish = _wish_in(re.sub(r"(?:is|are|'s) what I \w+", "", text))
    return "right" if _RIGHT.search(text) and not wish else ""


def is_hedged(text: str) -> bool:
    return bool(_HEDGE.search(text))


def role_of(label: str, default: Role = "neutral") -> Role:
    """What a heading or a lead-in announces."""
    return _advance(label[:300], default, fresh=True)[0]


def sentences(text: str, default: Role = "neutral") -> Iterator[Sentence]:
    """`default` is the role of the section: under "Expected", "it returns 5" is a wish."""
    words, tokens = masked(text)
    taken = 0
    for part in _SENTENCE_END.split(_WRAPPED.sub(r"\1 ", words)):
        count = part.count(MARK)
        if part.strip() and len(part) < 1000:
            yield _read(" ".join(part.split()), tokens[taken : taken + count], default)
        taken += count


def table_sentences(table: str) -> Iterator[str]:
    """Each row as a sentence, under headings such as "Call, Expected, Actual" or "Version, Result"."""
    head, *rows = (_cells(line) for line in table.split("\n")[:40])
    roles = [role_of(cell) for cell in head]
    if len(head) == 2 and re.search(r"(?i)version|release", head[0]):
        dated = (row for row in rows if len(row) == 2 and row[1].strip("`-: "))
        yield from (f"In {release.strip('`*')} it gives `{result.strip('`')}`." for release, result in dated)
        return
    for row in rows:
        cells: dict[str, str] = {}
        for role, cell in zip(roles, row, strict=False):
            cells.setdefault(role, cell if "`" in cell else f"`{cell}`")
        if "wanted" in cells and "neutral" in cells and cells["neutral"].strip("`-: "):
            seen = f" but gives {cells['seen']}" if "seen" in cells else ""
            yield f"{cells['neutral']} should be {cells['wanted']}{seen}."


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def _advance(gap: str, role: Role, *, fresh: bool) -> tuple[Role, bool]:
    """The role after these words, and whether it is turned round for the next value alone."""
    swapped, wish = False, None
    for cue in _CUE.finditer(gap):
        swapped = cue.lastgroup == "swap"
        if cue.lastgroup == "wanted":
            role, wish = "wanted", cue.end()
        elif cue.lastgroup in ("unwanted", "turn"):
            if not (role == "wanted" and _is_afterthought(cue, gap)):
                role = "seen"
        elif cue.lastgroup == "seen":
            # "I expect that it returns" is still the wish; "it should work, it returns" is a new clause.
            between = gap[wish or 0 : cue.start()]
            clause = r"[,;(]|\b(?:and|so|when|because|since|as) (?:I|it|this)\b" if wish else r"[,;(]|\b(?:I|it)\b"
            if role != "wanted" or ((wish or not fresh) and re.search(clause, between) and not between.endswith("to ")):
                role = "seen"
    return role, swapped


def _wish_in(words: str) -> bool:
    return any(cue.lastgroup == "wanted" for cue in _CUE.finditer(words))


def _is_afterthought(cue: re.Match[str], gap: str) -> bool:
    """ "It should instead return" and "I expected this instead:" stay wishes."""
    before = gap[: cue.start()]
    return cue[0].lower() in ("instead", "actually", "now") and _wish_in(before) and not re.search(r"[,;] ?$", before)


def _opposite(role: Role) -> Role:
    return "seen" if role == "wanted" else "wanted"


def _role_of_token(token: Token, role: Role, before: str, after: str) -> Role:
    """The words next to a token can overrule the role that the sentence has come to."""
    if token.kind == "error" and (_DENIED.search(before[-60:]) or _DENIED_AFTER.match(after)):
        return "seen"
    if _WANTED_AFTER.match(after):
        return "wanted"
    if role == "neutral" and _SEEN_AFTER.match(after):
        return "seen"
    return role


def _stands_as_result(token: Token, before: str, after: str, *, opens_section: bool) -> bool:
    """`opens_section`: it is its sentence's first token, under a heading such as "Expected"."""
    if _WANTED_AFTER.match(after) or _SEEN_AFTER.match(after) or _LINK.search(before[-120:]):
        return True
    if opens_section and not before.strip(" *:") and not re.match(r" \w", after):
        return True
    return bool(token.text.isdigit() and re.search(r"\bha(?:s|ve) $", before) and _COUNTED.match(after))


def _read(words: str, tokens: list[Token], default: Role) -> Sentence:
    sentence, gaps = Sentence(words), words.split(MARK)
    role, about, last_claim = default, "", -2
    for index, token in enumerate(tokens):
        before, after = gaps[index], MARK.join(gaps[index + 1 : index + 3])
        role, swapped = _advance(before + MARK, role, fresh=not sentence.claims)
        own = _opposite(role) if swapped else role
        if swapped and role == "neutral" and not about and re.search(r"\bnot (?:an? |the )?$", before):
            own = "neutral"  # "it takes 2 and not 4" may tell what is right or what is wrong
        own = _role_of_token(token, own, before, after)
        placed = _stands_as_result(token, before, after, opens_section=index == 0 and default != "neutral")
        follows_claim = last_claim == index - 1 and token.kind == "value" and before in (", ", " and ", ", and ")
        listed = follows_claim and not placed and sentence.claims[-1].form == "value" and not _VERB.match(after)
        if listed:
            placed = True
            own = sentence.claims[-1].role
        if _VERB.match(after) and not _WANTED_AFTER.match(after) and not _SEEN_AFTER.match(after):
            placed = placed and token.kind != "code" and not before.endswith("but ")
        if token.kind == "code" and (not placed or _PREDICATE.match(after) or token.statement):
            if not token.statement:
                about = token.text
            sentence.code.append(token.text)
        elif token.kind == "error" or (placed and not _PREDICATE.match(after)):
            claim = Claim(
                role="seen" if own == "neutral" and (token.kind == "error" or about) else own,
                text=token.text,
                form="error" if token.kind == "error" else "value",
                message=token.message,
                place=sentence.claims[-1].place + 1 if listed else 0,
                about=about,
                loose=bool(_LOOSE.search(before[-40:]) or _LOOSE_AFTER.match(after)) or _is_a_property(token, before),
                counted=token.text.isdigit() and bool(_COUNTED.match(after)),
                verdict=verdict(_CLAUSE.split(before)[-1] + " " + _CLAUSE.split(gaps[index + 1])[0]),
            )
            last_claim = index
            start = len(sentence.claims) - claim.place
            series = [*sentence.claims[start:], claim]
            sentence.claims[start:] = [replace(member, among=len(series)) for member in series]
        elif token.kind == "value" and not _OF_THE_RESULT.match(after):
            sentence.inputs.append(token.text)
    end, swapped = _advance(gaps[-1], role, fresh=not sentence.claims)
    ends_swapped = swapped and len(gaps[-1].rpartition("of")[2]) < 12
    sentence.role = _opposite(end) if ends_swapped else end
    wants_an_error = any(claim.form == "error" and claim.role == "wanted" for claim in sentence.claims)
    if not wants_an_error and _asks_for_rejection(words, default):
        sentence.claims.append(Claim(role="wanted", text="", form="error", about=about))
    only = sentence.code[0] if len(sentence.code) == 1 else ""
    if only.isidentifier() and not re.search(r"\b(?:for|from|in|of) \x00", words):
        only = ""  # a name that is mentioned in passing, after the value
    sentence.claims = [
        replace(c, about=c.about or only, inputs=tuple(sentence.inputs), hedged=is_hedged(words))
        for c in sentence.claims
    ]
    sentence.plain = _with_plain_numbers(gaps, tokens, {claim.text for claim in sentence.claims})
    return sentence


def _with_plain_numbers(gaps: list[str], tokens: list[Token], results: set[str]) -> str:
    """The sentence, with the numbers that are no results put back."""
    fillings: list[str] = []
    for token in tokens:
        is_plain_number = token.text[:1].isdigit() and token.text not in results
        fillings.append(token.text if is_plain_number else MARK)
    return "".join(gap + filling for gap, filling in zip(gaps, [*fillings, ""], strict=False))


def _is_a_property(token: Token, before: str) -> bool:
    """In "an array of shape (0,)" and "a length of 3", the value is not the result."""
    return token.kind == "value" and bool(_PROPERTY.search(before[-60:])) and not _LINK.search(before[-120:])


def _asks_for_rejection(words: str, default: Role) -> bool:
    if _MUST_NOT_BE_ACCEPTED.search(words):
        return True
    for found in _REJECTS.finditer(words):
        before = words[: found.start()]
        denied = re.search(r"(?:\b(?:no|not|without|never|nor|of|than)|n't)\b[\w \x00]{0,25}$", before, re.IGNORECASE)
        if not denied and _advance(words[: found.end()], default, fresh=True)[0] == "wanted":
            return True
    return False
