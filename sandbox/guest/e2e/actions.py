"""Steps that act on the page."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Callable

from ..browser.source import quoted
from .acts import Act, Missing, Thing, Unclear
from .locators import control, field, find
from .names import SAME, Node, best, fit
from .navigation import go, sign_in
from .stage import PAGE, TICKED, Stage, by_role

_SUBMITS = """() => { const forms = [...document.forms].filter(form => form.checkVisibility());
    const form = document.activeElement?.form || (forms.length === 1 ? forms[0] : null);
    return [...(form?.elements || [])].filter(each => each.type === 'submit' && each.checkVisibility())
        .map(each => each.ariaLabel || each.innerText || each.value || 'Submit') }"""
_AGREEING = ("OK", "Yes", "Confirm")
_AGREEING_IN_DIALOG = (*_AGREEING, "Accept", "Continue", "Delete")
_REFUSING = ("Cancel", "No", "Close", "Dismiss")


def _mouse_action(method: str) -> Callable[[Stage, Act], None]:
    def point(stage: Stage, act: Act) -> None:
        target = control(stage, act.thing)
        stage.do(f"{target}.{method}()")
        stage.submitted = '"link"' not in target

    return point


def _fill(stage: Stage, act: Act) -> None:
    target = field(stage, act.thing) if act.thing.name or act.thing.kind else _current_field(stage)
    if stage.at(target).evaluate("each => each.matches('select')"):
        return _select(stage, target, act.value)
    stage.do(f"{target}.fill({quoted(act.value)})" if act.value else f"{target}.clear()")
    stage.typed.append((target, act.value))
    return None


def _current_field(stage: Stage) -> str:
    """The one that has the focus, or else the only one."""
    focused = stage.tree('page.locator("input:focus, textarea:focus")')[:1]
    if focused:
        focus = stage.at('page.locator(":focus")')
        already_filled = any(stage.at(target).and_(focus).count() for target, _ in stage.typed)
        if not already_filled:
            return field(stage, Thing(focused[0].name))
    return field(stage, Thing(kind="field"), ("textbox", "searchbox"))


def _choose(stage: Stage, act: Act) -> None:
    """An option of a list, a radio button, or an option that a custom control shows when it is opened."""
    thing = act.thing
    option = Thing(act.value)
    if not thing.name:
        lists = [by_role(PAGE, node) for node in dict.fromkeys(stage.tree()) if node.role in ("combobox", "listbox")]
        offering = [each for each in lists if _options(stage, each, act.value)]
        if len(offering) > 1 or (offering and stage.count(offering[0]) > 1):
            raise Unclear(f'several lists offer "{act.value}"; say which')
        if offering and stage.at(offering[0]).evaluate("each => each.matches('select')"):
            return _select(stage, offering[0], act.value)
        return _tick_or_click(stage, replace(option, within=thing.within))
    try:
        target = field(stage, thing, ("combobox", "listbox", "button"))
    except Missing:
        with suppress(Missing):
            return _tick_or_click(stage, replace(option, within=replace(thing, kind="section")))
        return stage.do(f"{find(stage, option, TICKED)}.check()")
    if stage.at(target).evaluate("each => each.matches('select')"):
        return _select(stage, target, act.value)
    if not best(act.value, (node for node in stage.tree() if node.role == "option")):
        stage.do(f"{target}.click()")
    try:
        return _tick_or_click(stage, option)
    except Missing as error:
        raise Unclear(str(error)) from None  # it has acted, so no other reading may start afresh


def _options(stage: Stage, target: str, wanted: str) -> list[Node]:
    return best(wanted, (node for node in stage.tree(target) if node.role == "option"))


def _select(stage: Stage, target: str, wanted: str) -> None:
    options = _options(stage, target, wanted)
    if len(options) != 1:
        offered = ", ".join(f'"{node.name}"' for node in options or stage.tree(target)[1:13])
        problem = "several options fit" if options else "no option fits"
        raise Unclear(f'{problem} "{wanted}": {offered}')
    stage.do(f"{target}.select_option(label={quoted(options[0].name)})")


def _tick_or_click(stage: Stage, thing: Thing) -> None:
    try:
        stage.do(f"{find(stage, thing, TICKED)}.check()")
    except Missing:
        stage.do(f"{control(stage, thing)}.click()")


def box(stage: Stage, thing: Thing) -> str:
    """A checkbox by its name, or the one in the row that has that text."""
    try:
        return find(stage, thing, TICKED)
    except Missing:
        if not thing.name:
            raise
        return find(stage, Thing(kind="checkbox", within=replace(thing, kind="")), TICKED)


def _tick(stage: Stage, act: Act) -> None:
    """`check()` would fail on a box that goes away, or is drawn anew, when it is ticked."""
    target = box(stage, act.thing)
    if stage.at(target).is_checked() == act.negated:
        stage.do(f"{target}.click()")
    elif act.negated:
        stage.do(f"{target}.uncheck()")
    else:
        stage.do(f"{target}.check()")


def _press(stage: Stage, act: Act) -> None:
    target = field(stage, act.thing) if act.thing.name else "page.keyboard"
    stage.do(f"{target}.press({quoted(act.value)})")
    stage.submitted = True
    stage.wait()


def _submit(stage: Stage, act: Act) -> None:
    buttons: list[str] = stage.page.evaluate(_SUBMITS)
    named = [name for name in buttons if fit(act.value, name)] if act.value else []
    if len(named or buttons) > 1:
        raise Unclear(f"the form has several buttons: {', '.join(buttons)}; say which to click")
    if buttons:
        name = (named or buttons)[0].strip()
        button = find(stage, Thing(name, "button"), ("button",))
        stage.do(f"{button}.click()")
    elif stage.typed and stage.count(stage.typed[-1][0]) == 1:
        stage.do(f'{stage.typed[-1][0]}.press("Enter")')
    else:
        raise Missing("no one form is being filled in")
    stage.submitted = True


def _search(stage: Stage, act: Act) -> None:
    for thing, roles in ((Thing(), ("searchbox",)), (Thing("search"), ("textbox", "combobox")), (Thing("q"), ())):
        with suppress(Missing):
            target = field(stage, thing, roles)
            break
    else:
        raise Missing("the page has no field for searching")
    stage.do(f"{target}.fill({quoted(act.value)})")
    stage.typed.append((target, act.value))
    stage.do(f'{target}.press("Enter")')
    stage.submitted = True


def _add(stage: Stage, act: Act) -> None:
    """Only where the page has one form to add with, and that has one field."""
    forms: list[list[str]] = stage.page.evaluate(
        """() => [...document.forms].map(form => [...form.elements].filter(each => each.checkVisibility()))
            .filter(all => all.filter(each => each.matches('textarea, [type=text], input:not([type])')).length === 1
                && all.every(each => each.type === 'submit' || each.matches('textarea, [type=text], input:not([type])')
                    || each.validity?.valid !== false))
            .map(all => [all.find(each => /^text/.test(each.type)).name || all.find(each => /^text/.test(each.type)).id,
                ...all.filter(each => each.type === 'submit').map(each => each.innerText || each.value)])"""
    )
    adding = [form for form in forms if len(form) == 2 and _means_add(form[1])]
    if len(adding) != 1 or not adding[0][0]:
        raise Missing("the page has no one small form for adding")
    _fill(stage, Act("fill", Thing(adding[0][0]), act.value))
    _submit(stage, Act("submit"))


def _means_add(label: str) -> bool:
    return any(fit(verb, label) for verb in ("add", "create", "post"))


def _answer(stage: Stage, act: Act) -> None:
    """The browser's own dialogs were answered when they came."""
    if stage.dialogs:
        return None
    inside = Thing(kind="dialog") if any("dialog" in node.role for node in stage.tree()) else None
    offered = [node for node in stage.tree() if node.role == "button"]
    if act.negated:
        names = _REFUSING
    elif inside:
        names = _AGREEING_IN_DIALOG
    else:
        names = _AGREEING
    for name in names:
        if best(name, offered, SAME):
            with suppress(Missing):
                return stage.do(f"{find(stage, Thing(name, within=inside), ('button',))}.click()")
    raise Missing("nothing asks for a confirmation")


def _exists(stage: Stage, act: Act) -> None:
    if not any(user["name"].casefold() == act.value.casefold() for user in stage.app.settings["users"]):
        raise Unclear(f"[[app.users]] in the settings has no {act.value}")


ACTIONS: dict[str, Callable[[Stage, Act], None]] = {
    "open": go,
    "sign-in": sign_in,
    "click": _mouse_action("click"),
    "double-click": _mouse_action("dblclick"),
    "hover": _mouse_action("hover"),
    "fill": _fill,
    "choose": _choose,
    "tick": _tick,
    "press": _press,
    "submit": _submit,
    "search": _search,
    "add": _add,
    "answer": _answer,
    "reload": lambda stage, _: stage.do("page.reload()"),
    "back": lambda stage, _: stage.do("page.go_back()"),
    "user": _exists,
    "nothing": lambda _stage, _act: None,
}
