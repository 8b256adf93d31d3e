"""Finds the one control that a step means, and a locator for it. Where several fit, it does not choose."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Callable, Sequence

from ..browser.source import quoted
from .acts import Missing, Thing, Unclear
from .names import PART, SAME, Node, best, fit
from .places import place
from .stage import CLICKED, FIELDS, TICKED, Stage, by_role, nth

# The first role is the one that is named. People call a link a button, so others will do if it has no match.
ROLES = {
    "button": ("button", "link", "tab", "menuitem"),
    "link": ("link", "button", "tab", "menuitem"),
    "tab": ("tab", "link", "button"),
    "checkbox": TICKED,
    "radio": ("radio", "menuitemradio"),
    "option": ("option", *CLICKED),
    "field": FIELDS,
    "dropdown": ("combobox", "listbox", "button"),
    "heading": ("heading",),
    "image": ("img", "button", "link"),
}
_FACTS = """all => all.map(each => ({
    href: /^#?$|^javascript:/.test(each.getAttribute('href') || '') ? '' : each.href,
    dialog: Boolean(each.closest('dialog, [role=dialog], [role=alertdialog]')),
    typed: Boolean(each.form) && each.form === document.activeElement?.form}))"""
_INPUTS = "input:not([type=hidden], [type=submit], [type=button], [type=checkbox], [type=radio]), textarea, select"
_HINTS = """all => all.map(each => { const before = each.previousSibling?.textContent.trim() ||
        each.previousElementSibling?.textContent || each.closest('td')?.previousElementSibling?.textContent || '';
    return {name: each.name, id: each.id, hints: [each.placeholder || '', each.name, each.id, before.slice(0, 60),
        ['password', 'email', 'search', 'date'].includes(each.type) ? each.type : '']} })"""
_IS_CLICKABLE = (
    "each => getComputedStyle(each).cursor === 'pointer' || Boolean(each.onclick || each.closest('summary, label'))"
)


def find(stage: Stage, thing: Thing, roles: Sequence[str]) -> str:
    if thing.within and thing.name:  # "Delete" for "Milk" is often the button "Delete Milk"
        whole = f"{thing.name} {thing.within.name}"
        if thing.within.name and best(whole, (node for node in stage.tree() if node.role in roles), SAME):
            return find(stage, replace(thing, name=whole, within=None), roles)
    scope = place(stage, thing.within)
    nodes = best(thing.name, (node for node in stage.tree(scope) if node.role in roles))
    if not nodes:
        raise Missing(f"the page has no {thing}")
    if not thing.name and len(nodes) > 1:
        nodes = list(dict.fromkeys(Node(node.role, "") for node in nodes))
    elif thing.name and fit(thing.name, nodes[0].name) == PART and len(nodes) == 1:
        stage.notes.append(f'"{thing.name}" was taken for {nodes[0]}')
    return _the_one(stage, thing, scope, nodes)


def _the_one(stage: Stage, thing: Thing, scope: str, nodes: list[Node]) -> str:
    found: list[dict[str, Any]] = []
    for node in nodes:
        every = _plainest(stage, scope, node)
        facts: list[dict[str, Any]] = stage.at(every).evaluate_all(_FACTS)
        for at, each in enumerate(facts):
            found.append({**each, "node": node, "locator": every if len(facts) == 1 else nth(every, at)})
    narrowings: list[Callable[[dict[str, Any]], bool]] = [
        lambda each: each["node"].role == thing.kind,
        lambda each: each["dialog"],
        lambda each: each["typed"] and thing.nth is None,  # the form that is being filled in
    ]
    for kept in narrowings:
        found = list(filter(kept, found)) or found
    if not found or not -len(found) <= (thing.nth or 0) < len(found):
        raise Missing(f"the page has only {len(found)} of {thing}")
    if thing.nth is not None and len({each["node"].role for each in found}) == 1 and len(nodes) == 1:
        return found[thing.nth]["locator"]
    if len(found) == 1 or (found[0]["href"] and len({each["href"] for each in found}) == 1):
        in_dialog = by_role('page.get_by_role("dialog")', found[0]["node"])
        if found[0]["dialog"] and stage.count(in_dialog) == 1:
            return in_dialog
        return found[0]["locator"]
    if thing.nth is not None and len({node.role for node in nodes}) == 1:
        return nth(f"{scope}.get_by_role({quoted(nodes[0].role)}, name=words({quoted(thing.name)}))", thing.nth)
    names = ", ".join(dict.fromkeys(str(each["node"]) for each in found[:6]))
    raise Unclear(f'{len(found)} things fit {thing} ({names}); say which, as in `next to "…"` or `the first`')


def control(stage: Stage, thing: Thing) -> str:
    """Something to click."""
    try:
        return find(stage, thing, ROLES.get(thing.kind, CLICKED))
    except Missing:
        if not thing.name:
            raise
        text = f"{place(stage, thing.within)}.get_by_text({quoted(thing.name)}, exact=True)"
        if stage.count(text) == 1 and stage.at(text).is_visible() and stage.at(text).evaluate(_IS_CLICKABLE):
            return text
        return find(stage, thing, FIELDS)


def field(stage: Stage, thing: Thing, roles: Sequence[str] = FIELDS) -> str:
    """By its label; or, if it has none that fits, by its placeholder, its name in the form or the text before it."""
    try:
        return find(stage, thing, roles)
    except Missing:
        scope = place(stage, thing.within)
        inputs: list[dict[str, Any]] = stage.at(scope).locator(_INPUTS).filter(visible=True).evaluate_all(_HINTS)
        fitting = [each for each in inputs if thing.name and _fits_any(thing.name, each["hints"])]
        if len(fitting) > 1:
            raise Unclear(f"{len(fitting)} fields fit {thing}") from None
        if not fitting:
            raise
        return locator_of(stage, scope, fitting[0])


def _fits_any(name: str, hints: Sequence[str]) -> bool:
    return any(fit(name, hint) >= SAME for hint in hints)


def locator_of(stage: Stage, scope: str, field: dict[str, Any]) -> str:
    """The best locator for a field that was found by its markup."""
    key = "name" if field["name"] else "id"
    selector = f"[{key}={quoted(field[key])}]"
    plain = f"{scope}.locator({quoted(selector)})"
    if not field[key] or stage.count(plain) != 1:
        plain += ".filter(visible=True)"
    if not field[key] or stage.count(plain) != 1:
        raise Missing("that field has no label, and no name of its own")
    named = [_plainest(stage, scope, node) for node in stage.tree(plain)[:1] if node.name and node.role in FIELDS]
    return named[0] if named and stage.count(named[0]) == 1 else plain


def _plainest(stage: Stage, scope: str, node: Node) -> str:
    """A field reads best by its label."""
    role = by_role(scope, node)
    label = f"{scope}.get_by_label({quoted(node.name)}, exact=True)"
    same = node.role in FIELDS and node.name and stage.count(label) == stage.count(f"{label}.and_({role})") == 1
    return label if same and stage.count(role) == 1 else role
