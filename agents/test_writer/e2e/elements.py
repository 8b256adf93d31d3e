"""Reads the words that point at something: `the first "Delete" button in the row for "Milk"`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....sandbox.guest.e2e.acts import Thing
from .quotes import QUOTE, is_quote, shown

_CONTROLS = {
    "radio": "radio button|radio option|radio",
    "button": "button|btn",
    "link": "hyperlink|link|menu item|menu entry|menu option",
    "tab": "tab",
    "field": "(?:text|input|form) ?(?:field|box|area)|field|input",
    "dropdown": "drop-? ?down(?: list| menu)?|select(?: box| list| menu)?|list ?box|combo ?box|picker|selector",
    "checkbox": "check ?box|tick ?box|toggle|switch",
    "option": "option",
    "box": "box",
}
_KINDS = {
    **_CONTROLS,
    "heading": "(?:page |main )?(?:heading|headline)|h[1-3]",
    "image": "image|icon|logo|picture",
    "error": "(?:validation )?(?:errors?|warnings?)(?: messages?| text)?",
    "message": "(?:(?:success|confirmation|flash|status) )?(?:message|notice|notification|alert|banner|toast|text"
    "|words?)"
    "|confirmation",
    "dialog": "(?:confirmation |modal )?(?:dialog(?:ue)?|modal|pop-? ?up)(?: box| window)?",
    "row": "(?:table )?row|line",
    "item": "(?:list )?(?:item|entry)|card",
    "list": "list|results",
    "table": "table|grid",
    "form": "form",
    "section": "section|panel|area|region|group|column",
    "navigation": "(?:main |top )?(?:navigation|nav) ?(?:bar|menu)?",
    "menu": "(?:main |top )?menu",
    "sidebar": "side ?bar",
    "header": "(?:page |site )?header",
    "footer": "(?:page |site )?footer",
    "page": "page|screen|view|site|app|application",
}
_KIND = "|".join(_KINDS.values())
_ORDINALS = {
    "last": -1,
    "top": 0,
    **dict.fromkeys(("first", "1st"), 0),
    **dict.fromkeys(("second", "2nd"), 1),
    **dict.fromkeys(("third", "3rd"), 2),
    **dict.fromkeys(("fourth", "4th"), 3),
    **dict.fromkeys(("fifth", "5th"), 4),
}
_ARTICLE = r"(?:the|an?|my|your|his|her|their|its|that|this|any) "
_NAMING = (
    "label+ed|named|called|titled|entitled|marked|saying|reading|that (?:says|reads)|with (?:the )?"
    "(?:text|title|name|label)"
)
_NEAR = r" (?:in|inside|within|on|next to|beside|near|for|of|under|below|from|at) "
# A noun before a name says what sort of thing it is. Any of these would say more, and must not be dropped.
_QUALIFIES = re.compile(r"only|no|not|just|both|all|one|two|twice|again|once|first|last|red|green|bold|\w+(ed|ing|ly)")


def things(phrase: str, *, acting: bool = False) -> list[Thing]:
    """Every reading, the likeliest first. There are none if some of the words could not be accounted for."""
    whole = list(_simple(phrase, acting))
    placed: list[Thing] = []
    for near in list(re.finditer(_NEAR, phrase, re.IGNORECASE))[:3]:
        for within in things(phrase[near.end() :])[:2]:
            if within.kind in ("button", "link") or phrase[near.end() :] in ("button", "link", "page", "form"):
                continue  # "the Sign in button"
            place = None if within.kind == "page" else within
            placed += [replace(thing, within=place) for thing in _simple(phrase[: near.start()], acting)]
    clear = [thing for thing in placed if thing.within is None or thing.within.kind or thing.within.exact]
    first = [thing for thing in whole if thing.exact]
    return list(dict.fromkeys([*first, *clear, *whole, *placed]))[:5]


def kind_of(words: str) -> str:
    for kind, wording in _KINDS.items():
        if re.fullmatch(wording, words.strip(), re.IGNORECASE):
            return kind
    return ""


def with_box_as(kind: str, thing: Thing) -> Thing:
    """A "box" may be a field or a checkbox, and only the verb says which."""
    return replace(thing, kind=kind) if thing.kind == "box" else thing


def _simple(phrase: str, acting: bool) -> Iterator[Thing]:
    article = re.match(_ARTICLE, phrase.strip(), re.IGNORECASE)
    words = phrase.strip()[article.end() if article else 0 :]
    first, _, rest = words.partition(" ")
    if acting and first and re.match("(My|Your) ", phrase.strip()) and not re.search(QUOTE, words):
        yield from _named(f"{phrase.split()[0]} {words}", False, acting)
    if first in _ORDINALS and rest and not kind_of(words):
        yield from (replace(thing, nth=_ORDINALS[first]) for thing in _named(rest, True, acting))
    else:
        yield from _named(words, bool(article), acting)


def _named(words: str, article: bool, acting: bool) -> Iterator[Thing]:
    if found := re.fullmatch(rf"(.*?)[ :,]*({QUOTE}) ?(.*)", words):
        yield from _around_quote(found[1], shown(found[2]), found[3], article)
        return
    if found := re.fullmatch(rf"(?:(.*?) (?:{_NAMING})|(text|words?|.*message(?=:)):?) (.+)", words):
        yield Thing(found[3], kind_of(found[1] or ""), exact=True)
    kinded: list[Thing] = []
    if found := re.fullmatch(rf"(?i)(?:(.*?) )??({_KIND})", words):
        kinded.append(Thing(found[1] or "", kind_of(found[2])))
    if found := re.fullmatch(rf"({_KIND}) (?:for |with |containing |of )?(.+)", words):
        kinded.append(Thing(found[2], kind_of(found[1])))
    kinded = [thing for thing in kinded if not re.search(rf"{_NEAR}the$", thing.name)]
    early: list[Thing] = []
    for thing in kinded:
        may_be_a_name = acting or (words[:1].isupper() and not thing.name)
        if thing.kind in _CONTROLS or not may_be_a_name:
            early.append(thing)
    yield from early
    if words:
        yield Thing(words)
    yield from (thing for thing in kinded if thing.name and thing not in early)


def _around_quote(before: str, name: str, after: str, article: bool) -> Iterator[Thing]:
    before = re.sub(rf"(?i)^new\b ?| ?\b(?:{_NAMING}|for|with|containing|to)$", "", before)
    kinds: list[str] = []
    for words, free in ((before, True), (after, article)):
        kinds.append(kind_of(words))
        noun = free and re.fullmatch(r"[\w-]+", words) and not _QUALIFIES.fullmatch(words.lower())
        last = kind_of(words.rpartition(" ")[2])
        described = words.partition(" ")[0].lower()
        if last and words.count(" ") == 1 and not _QUALIFIES.fullmatch(described) and not re.search(_NEAR, f" {words}"):
            kinds.append(last)  # "the welcome message"
        elif words and not (kinds[-1] or noun):
            return
    if name.strip() and not is_quote(after):
        yield Thing(name, next(filter(None, kinds), ""), exact=True)
