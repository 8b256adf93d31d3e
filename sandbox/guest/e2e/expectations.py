"""Steps that say what should be seen. An expectation is unmet only if it is unmet however it can be read."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from typing import Callable

from ..browser.pages import words
from ..browser.source import escaped, pattern, quoted
from .actions import box
from .acts import Act, Missing, Thing
from .counts import count
from .locators import ROLES, control, field, find
from .names import SAME, best, fit, stems
from .navigation import PASSWORD, known_path, names_path, own_path
from .places import belongs, labelled, place
from .stage import FIELDS, PAGE, Stage, by_role, by_text, contains, negation
from .verdicts import Check

_TEXTS = frozenset(
    stems("message error title heading name text label total price amount sum count counter number status result")
)
_TITLE_SEPARATOR = re.compile(r" [-|:\u00b7\u2013\u2014] ")


def _see(stage: Stage, act: Act) -> Check:
    thing = act.thing
    if thing.kind in ROLES:
        return _see_control(stage, act)
    if not thing.name or (thing.kind in ("dialog", "form", "table", "list") and not thing.exact):
        return _see_part(stage, act)
    text = thing.name
    shown = bool(stage.count(by_text(PAGE, text)))
    try:
        scope = place(stage, thing.within)
    except Missing:
        # What is nowhere is not in that part either. What is somewhere may or may not be.
        assert thing.within
        if act.negated and shown and thing.within.kind in ("list", "table") and _has_left_list(stage, text):
            gone = 'page.get_by_role("listitem").or_(page.get_by_role("row"))'
            return Check([f"expect({by_text(gone, text)}).to_have_count(0)"])
        if shown and (act.negated or not belongs(stage, text, thing.within.name or thing.within.kind)):
            raise
        scope = PAGE
    if act.negated:
        if scope == PAGE and shown and _has_left_list(stage, text):
            raise Missing(f'"{text}" has left the list, but is still named elsewhere; say `in the list`')
        seen_before = any(words(text).search(item) for item in stage.listed)
        return Check([f"expect({by_text(scope, text)}).to_have_count(0)"], vacuous=not seen_before)
    return Check([f"expect({by_text(scope, text)}.first).to_be_visible()"], lambda: _elsewhere(stage, scope, text))


def _has_left_list(stage: Stage, text: str) -> bool:
    listed = stage.at(by_text('page.locator("li, tr, article, [role=listitem], [role=row]")', text))
    in_content = listed.evaluate_all("all => all.some(x => !x.closest('[role=alert], [role=status], [class*=flash]'))")
    return not in_content and any(words(text).search(item) for item in stage.listed)


def _elsewhere(stage: Stage, scope: str, text: str) -> list[str]:
    """The other ways in which a person sees a text: across elements, as a name, in a field, an alert or a frame."""
    tree = stage.tree(scope)
    named = [node for node in dict.fromkeys(tree) if words(text).search(node.name)]
    offered = any(node.role == "option" for node in named)  # a closed list shows only one, but its text has them all
    lines = [contains(scope, text)] if stage.count(scope) == 1 and not offered else []
    lines += [f"expect({by_role(scope, x)}.first).to_be_visible()" for x in named[:3] if x.role in ROLES["image"]]
    if not stage.submitted:
        if offered:
            chosen = f'{scope}.locator("option:checked").filter(has_text=words({quoted(text)}))'
            lines.append(f"expect({chosen}).not_to_have_count(0)")
        fields = [by_role(scope, node) for node in tree if node.role in FIELDS]
        for each in fields:
            if stage.count(each) == 1 and words(text).search(_value(stage, each) or ""):
                lines.append(f"expect({each}).to_have_value(words({quoted(text)}))")
    if stage.dialogs:
        lines.append(f"assert words({quoted(text)}).search(messages[0]), page.url")
    for at in range(stage.count('page.locator("iframe")')):
        frame = f'page.locator("iframe").nth({at}).content_frame'
        lines.append(f"expect({by_text(frame, text)}.first).to_be_visible()")
    refusal = stage.page.evaluate("document.activeElement?.validationMessage || ''")
    if refusal and words(text).search(refusal):
        lines.append(f'expect(page.locator(":focus")).to_have_js_property("validationMessage", {quoted(refusal)})')
    return lines


def _value(stage: Stage, target: str) -> str | None:
    return stage.at(target).evaluate("each => each.matches('input, textarea, select') ? each.value : null")


def _see_control(stage: Stage, act: Act) -> Check:
    thing = act.thing
    roles = ROLES[thing.kind]
    scope = place(stage, thing.within)
    name = f", name=words({quoted(thing.name)})" if thing.name else ""
    wanted = f"{scope}.get_by_role({quoted(roles[0])}{name})"
    fitting = best(thing.name, (node for node in stage.tree(scope) if node.role in roles)) if thing.name else []
    if thing.exact:
        fitting = [x for x in fitting if fit(thing.name, x.name) >= SAME or words(thing.name).search(x.name)]
    if act.negated:  # no "Delete" button: "Delete all" is another one
        same = [node for node in fitting if fit(thing.name, node.name) >= SAME]
        if same:
            gone = by_role(scope, same[0])
        elif name:
            gone = f"{scope}.get_by_role({quoted(roles[0])}, name={quoted(thing.name)}, exact=True)"
        else:
            gone = wanted
        return Check([f"expect({gone}).to_have_count(0)"], sure=bool(same), vacuous=not thing.name[:1].isupper())
    present = [f"expect({by_role(scope, node)}.first).to_be_visible()" for node in fitting[:1]]
    if thing.kind == "field" and not present:
        with suppress(Missing):
            present = [f"expect({field(stage, thing)}).to_be_visible()"]
    if not present and thing.name and stage.count(by_text(scope, thing.name)):
        raise Missing(f'"{thing.name}" is on the page, but not as a {thing.kind}')
    return Check(present or [f"expect({wanted}.first).to_be_visible()"], sure=thing.name[:1].isupper())


def _see_part(stage: Stage, act: Act) -> Check:
    """Something with no words of its own: "a dialog", "the sign-in form", "an error message"."""
    if act.thing.kind == "error":
        part = """page.locator("[role=alert], [class*=error], [class*=danger]").filter(has_text=re.compile(r"\\w"))"""
        part += ".filter(visible=True)"
    elif act.thing.kind == "dialog" and not act.thing.name:
        if stage.dialogs and not act.negated:
            return Check(["assert messages, page.url"])
        part = 'page.get_by_role("dialog").or_(page.get_by_role("alertdialog"))'
    elif act.thing.kind == "form" and stems(act.thing.name) == ["signin"]:
        part = PASSWORD
    else:
        part = place(stage, act.thing)
    if part == PAGE:
        raise Missing("it does not say what to look for")
    if act.negated:
        return Check([f"expect({part}).to_have_count(0)"])
    return Check([f"expect({part}.first).to_be_visible()"])


def _holds(stage: Stage, act: Act) -> Check:
    """What something shows or is: the value of a field, what follows a label, or the text of a part."""
    thing = act.thing
    value = act.value
    no = negation(act.negated)
    if thing.kind in ("", "field", "dropdown"):
        with suppress(Missing):
            if thing.kind or best(thing.name, (node for node in stage.tree() if node.role in FIELDS), SAME):
                return _has_value(stage, field(stage, thing), act)
        if thing.kind:
            raise Missing(f"the page has no {thing}")
    if thing.kind in ("heading", "button", "link"):
        if thing.name and thing.kind != "heading":
            target = find(stage, thing, ROLES[thing.kind])
            return Check([f"expect({target}).{no}to_have_accessible_name(words({quoted(value)}))"])
        return _see_control(stage, replace(act, thing=replace(thing, name=value)))
    if thing.kind in ("message", "error") and not thing.exact:
        return _see(stage, replace(act, thing=Thing(value, exact=True, within=thing.within)))
    scope = place(stage, thing.within)
    if thing.name and not thing.kind:
        last_word = thing.name.split()[-1:]
        for label in dict.fromkeys([thing.name, *last_word]):
            found = labelled(stage, scope, label)
            if found and (label == thing.name or stage.count(by_text(PAGE, label)) == 1):
                return Check([contains(found, value, negated=act.negated)])
    if act.verb == "is" and not (thing.kind or set(stems(thing.name)[-1:]) & _TEXTS):
        raise Missing(f"the page has nothing labelled {thing}")
    if stems(thing.name) == ["title"] and words(value).search(stage.page.title()) and not act.negated:
        return _title(stage, act)
    return _see(stage, replace(act, thing=Thing(value, exact=True, within=thing)))


def _has_value(stage: Stage, target: str, act: Act) -> Check:
    no = negation(act.negated)
    text = quoted(act.value)
    if stage.at(target).evaluate("each => each.matches('select')"):
        label = f'expect({target}.locator("option:checked")).{no}to_have_text({text}, ignore_case=True)'
        return Check([label], lambda: [] if act.negated else [f"expect({target}).to_have_value({text})"])
    if _value(stage, target) is None:
        return Check([f"expect({target}).{no}to_contain_text({text})"])
    expected = f"words({text})" if act.verb == "holds" else text
    return Check([f"expect({target}).{no}to_have_value({expected})"])


def _state(stage: Stage, act: Act) -> Check:
    thing = act.thing
    state = act.value
    no = negation(act.negated)
    if state == "checked":
        options = best(thing.name, (node for node in stage.tree() if node.role in ("option", "tab")), SAME)
        if thing.name and len(options) == 1 and stage.count(target := by_role(PAGE, options[0])) == 1:
            if options[0].role == "tab":
                return Check([f'expect({target}).{no}to_have_attribute("aria-selected", "true")'], sure=True)
            return Check([f'expect({target}).to_have_js_property("selected", {not act.negated})'], sure=True)
        target = box(stage, thing)
    elif state == "empty":
        if thing.kind in ("list", "table") or not (thing.kind or best(thing.name, stage.tree(), SAME)):
            return count(stage, Act("count", Thing("items", within=thing), "+1" if act.negated else "0", exact=True))
        return Check([f'expect({field(stage, thing)}).{no}to_have_value("")'], sure=True)
    else:
        target = control(stage, thing)
    return Check([f"expect({target}).{no}to_be_{state}()"], sure=True)


def _url(stage: Stage, act: Act) -> Check:
    """The value is how it is compared: whole, at the end, or anywhere."""
    given = own_path(act.thing.name) or act.thing.name
    start = "//[^/]+" if not act.value and given.startswith("/") else ""
    if act.value == "contains":
        expression = escaped(given)
    else:
        end = "$" if "?" in given else "/?([?#].*)?$"
        expression = escaped(given.rstrip("/")) + end
    loose = pattern(start + expression, any_case=False)
    plain = quoted(given) if start and stage.path == given else loose
    return Check([f"expect(page).{negation(act.negated)}to_have_url({plain})"], sure="/" in given or bool(act.value))


def _on(stage: Stage, act: Act) -> Check:
    name = act.thing.name
    no = negation(act.negated)
    if own_path(name):
        return _url(stage, act)
    path = known_path(stage, name)
    here = stage.path.partition("?")[0]
    at_path = _url(stage, replace(act, thing=Thing(path or here))).lines
    headings = best(name, (node for node in stage.tree() if node.role == "heading"), SAME)
    if path:
        arrived = path.rstrip("/") == here.rstrip("/")
    else:
        arrived = names_path(name, here)
    if arrived:
        return Check(at_path, sure=True)
    if headings:
        return Check([f"expect({by_role(PAGE, headings[0])}.first).{no}to_be_visible()"])
    if fit(name, _TITLE_SEPARATOR.split(stage.page.title())[0]) >= SAME:
        return Check([f"expect(page).{no}to_have_title({quoted(stage.page.title())})"])
    if path and path != "/":  # a first page often passes its visitors on
        return Check(at_path, sure=True)
    raise Missing(f'nothing says whether this is the page "{name}"; give its path, or a text on it')


def _title(stage: Stage, act: Act) -> Check:
    heading = f'expect(page.get_by_role("heading", name=words({quoted(act.value)})).first).to_be_visible()'
    line = f"expect(page).{negation(act.negated)}to_have_title(words({quoted(act.value)}))"
    return Check([line], lambda: [] if act.negated else [heading])  # people call either the title


def _signed_in(stage: Stage, act: Act) -> Check:
    action = "sign in" if act.negated else "sign out"
    offered = best(action, (node for node in stage.tree() if node.role in ROLES["button"]))
    if not offered:
        raise Missing(f"the page offers no way to {action}, which would show it")
    return Check([f"expect({by_role(PAGE, offered[0])}.first).to_be_visible()"])


def _accepted(stage: Stage, _act: Act) -> Check:
    if not stage.typed:
        raise Missing("nothing has been typed")
    target, text = stage.typed[-1]
    return Check([f"expect({target}).to_have_value({quoted(text)})"])


CHECKS: dict[str, Callable[[Stage, Act], Check]] = {
    "see": _see,
    "holds": _holds,
    "is": _holds,
    "state": _state,
    "count": count,
    "on": _on,
    "url": _url,
    "title": _title,
    "signed-in": _signed_in,
    "accepted": _accepted,
}
