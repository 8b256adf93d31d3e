"""Steps that say how many there should be."""

from __future__ import annotations

import re

from ..browser.source import escaped, pattern, quoted
from .acts import Act, Missing
from .locators import ROLES
from .places import collections, is_about, members, place
from .stage import PAGE, Stage, by_text, negation
from .verdicts import Check

_SAYS_EMPTY = re.compile(r"^\W*(no\b|nothing|none\b|0 )|\bempty\b|(have|are|is) no\b", re.IGNORECASE)


def count(stage: Stage, act: Act) -> Check:
    """The value is a number; with "+" before it, the least, and with "-", the most."""
    thing = act.thing
    number = abs(int(act.value))
    said = f"{number} {thing.name}"
    bare = act.value[0].isdigit() and thing.name and not thing.exact and not act.negated
    if bare and stage.count(by_text(PAGE, said)) and not _disagrees(stage, act):
        return Check([f"expect({by_text(PAGE, said)}.first).to_be_visible()"])
    try:
        counted = _counted(stage, act)
    except Missing:
        if bare and stage.count(f"page.get_by_text({pattern(_any_number(thing.name))}).filter(visible=True)") == 1:
            return Check([f"expect({by_text(PAGE, said)}.first).to_be_visible()"])
        if number or act.value[0] == "+" or act.negated:
            raise
        return _none(stage, act)
    texts = stage.at(counted).all_inner_texts()
    if len(texts) == 1 and thing.kind not in ROLES and _SAYS_EMPTY.search(texts[0]) and act.value == "0":
        text = " ".join(texts[0].split())
        return Check([f"expect({counted}).to_have_text([{quoted(text)}], use_inner_text=True)"])
    if act.value[0] == "+":
        return Check([f"expect({counted}.nth({max(number - 1, 0)})).to_be_visible()"])
    if act.value[0] == "-":
        return Check([f"expect({counted}.nth({number})).to_have_count(0)"])
    return Check([f"expect({counted}).{negation(act.negated)}to_have_count({number})"])


def _any_number(noun: str) -> str:
    return rf"\b\d+\s+{escaped(noun.rstrip('s'))}s?\b"


def _disagrees(stage: Stage, act: Act) -> bool:
    """A step that names the list or the table is about that, whatever a counter beside it says."""
    return bool(act.thing.within and act.thing.within.kind in ("list", "table") and collections(stage, PAGE))


def _counted(stage: Stage, act: Act) -> str:
    thing = act.thing
    scope = place(stage, thing.within)
    if thing.kind in ROLES:
        name = f", name=words({quoted(thing.name)})" if thing.name else ""
        roles = ROLES[thing.kind][:2] if name else ROLES[thing.kind][:1]
        locators = [f"{scope}.get_by_role({quoted(role)}{name})" for role in roles]
        return next((locator for locator in locators if stage.count(locator)), locators[0])
    if thing.exact:
        return by_text(scope, thing.name)
    if not (thing.kind or thing.within or is_about(stage, thing.name)):
        raise Missing(f'nothing on the page says what its "{thing.name}" are')
    articles = f'{scope}.get_by_role("article")'
    if stage.count(articles) and thing.kind != "row":
        if collections(stage, scope):
            raise Missing("the page has both articles and lists")
        return articles
    counter = f"page.get_by_text({pattern(_any_number(thing.name or 'item'))}).filter(visible=True)"
    if not (thing.kind == "row" or _disagrees(stage, act)) and stage.count(counter):
        found = members(stage, scope)
        if stage.count(found) != abs(int(act.value)):  # three of one product are one row
            raise Missing(f'the page counts its "{thing.name}" itself')
    return members(stage, scope, rows=thing.kind == "row")


def _none(stage: Stage, act: Act) -> Check:
    """An empty list is often left out, and a sentence put in its place."""
    sentence = f"page.get_by_text({pattern(_SAYS_EMPTY.pattern)}).filter(visible=True)"
    if collections(stage, PAGE) or stage.count(sentence) != 1:
        raise Missing(f"it is not clear where the {act.thing.name or 'items'} would be")
    text = " ".join(stage.at(sentence).inner_text().split())
    return Check([f"expect({by_text(PAGE, text)}.first).to_be_visible()"])
