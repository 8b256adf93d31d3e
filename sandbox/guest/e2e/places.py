"""Finds the part of a page that a step speaks of: "the dialog", "the second row", "next to Milk", "under Done"."""

from __future__ import annotations

from typing import Iterator

from ..browser.source import escaped, pattern, quoted
from .acts import Missing, Thing, Unclear
from .names import SAME, Node, best, fit, stems
from .stage import PAGE, Stage, by_role, by_text, nth

_ROLES = {
    "dialog": ("dialog", "alertdialog"),
    "navigation": ("navigation", "menu", "menubar"),
    "menu": ("menu", "menubar", "navigation"),
    "sidebar": ("complementary",),
    "header": ("banner",),
    "footer": ("contentinfo",),
    "table": ("table", "grid"),
    "form": ("form",),
}
_NAMED = ("region", "group", "radiogroup", "list", "article", "tabpanel", "status", "alert", "search")
_ROWS = '.get_by_role("row").filter(has=page.get_by_role("cell").or_(page.get_by_role("gridcell")))'
_IN_CONTENT = """lists => lists.map(list => !list.parentElement.closest(
    'nav, header, footer, aside, li, [role=navigation], [role=alert], [role=status]') &&
    !/flash|message|error|alert|pagina|crumb|menu|nav/i.test(`${list.className} ${list.id} ${list.role}`))"""
# How far up the card, row or item is that holds this text: the first element that has others like it beside it.
_CARD = """element => { let up = 0;
    for (let at = element; at !== document.body && up <= 4; at = at.parentElement, up++) {
        const like = each => each !== at && each.localName === at.localName && each.classList[0] === at.classList[0];
        if (up && at.querySelector('a, button, input') && [...at.parentElement.children].some(like)) return up;
    } return 0 }"""
# The part that a heading rules: steps up to the last element with no other such heading, or else what follows it.
_SECTION = """heading => { const level = +heading.localName[1] || 6;
    const peers = [1, 2, 3, 4, 5, 6].slice(0, level).map(n => 'h' + n).join(); let up = 0;
    for (let at = heading.parentElement; at !== document.body && at.querySelectorAll(peers).length < 2;
         at = at.parentElement) up++;
    const top = [...Array(up)].reduce(at => at.parentElement, heading);
    if (up && top.innerText.trim() !== heading.innerText.trim()) return Array(up).fill('..').join('/');
    let after = heading.nextElementSibling, own = 0;
    for (; after && !after.matches(peers); after = after.nextElementSibling) own++;
    return own ? 'xpath=following-sibling::*' + (after ? `[position() <= ${own}]` : '') : '' }"""
# Where the value is that this label stands for.
_VALUE = """(label, length) => { const own = label.innerText.trim(), around = label.parentElement;
    if (label.closest('a, button, label, thead, nav, h1') || label.matches('[scope=col]')) return null;
    if (own.length > length + 2) return '';
    if (label.matches('th') && !around.querySelector('td')) return null;
    if (label.matches('dt')) return 'xpath=following-sibling::dd[1]';
    const all = around.innerText.trim();
    return all.length > own.length && all.length < own.length + 60 ? '..' : null }"""


def place(stage: Stage, thing: Thing | None) -> str:
    if thing is None or thing.kind == "page":
        return PAGE
    scope = place(stage, thing.within)
    found = next(_places(stage, thing, scope), None)
    if found is None:
        raise Missing(f"the page has no {thing}")
    return found


def _places(stage: Stage, thing: Thing, scope: str) -> Iterator[str]:
    tree = stage.tree(scope)
    if thing.nth is not None and not thing.exact and thing.kind in ("", "row", "item"):
        yield nth(members(stage, scope, rows=thing.kind == "row"), thing.nth)
    elif not thing.name and thing.kind == "list":
        yield collection(stage, scope)
    elif not thing.name:
        present = {node.role for node in tree}
        locators = [by_role(scope, Node(role, "")) for role in _ROLES.get(thing.kind, ()) if role in present]
        if thing.kind == "form":
            locators.append(f'{scope}.locator("form")')
        for found in locators:
            yield found if thing.nth is None else nth(found, thing.nth)
    else:
        roles = set(_NAMED).union(*_ROLES.values())
        named = best(thing.name, (node for node in tree if node.role in roles))
        if len(named) == 1 and thing.kind not in ("row", "item"):
            yield by_role(scope, named[0])
        if thing.kind not in ("row", "item"):  # under "Done" is not beside a button "Done"
            yield from _under_heading(stage, scope, thing.name, tree)
        if thing.kind not in ("list", "table", "section", "form"):
            yield from _holding(stage, scope, thing.name, exact=thing.exact or bool(thing.kind))
        if thing.kind in ("", "row", "item"):
            yield from _card(stage, scope, thing.name)
        elif thing.kind in ("list", "table") and not thing.exact and is_about(stage, thing.name):
            yield collection(stage, scope, rows=thing.kind == "table")


def _holding(stage: Stage, scope: str, text: str, *, exact: bool) -> Iterator[str]:
    tests = [f"has=page.get_by_text({quoted(text)}, exact=True)"]
    if exact or text[0].isupper():
        tests.append(f"has=page.get_by_text(words({quoted(text)}))")
    for role in ("row", "listitem", "article"):
        for test in tests:
            found = f'{scope}.get_by_role("{role}").filter({test})'
            outside_menus = stage.at(found).evaluate_all("all => all.every(each => !each.closest('nav, thead'))")
            nested = stage.at(found).evaluate_all("all => all.every(each => each.contains(all.at(-1)))")
            number = stage.count(found)
            if number and outside_menus:
                if not nested:
                    raise Unclear(f'{number} {role.replace("list", "list ")}s have "{text}"')
                yield found if number == 1 else nth(found, -1)


def _under_heading(stage: Stage, scope: str, text: str, tree: list[Node]) -> Iterator[str]:
    fitting = best(text, (node for node in tree if node.role == "heading"), SAME)
    headings = [by_role(scope, node) for node in fitting]
    if len(headings) == 1 and stage.count(headings[0]) == 1:
        if stage.at(headings[0]).evaluate("heading => heading.matches('h1')"):
            yield 'page.get_by_role("main")' if stage.count('page.get_by_role("main")') == 1 else PAGE
        elif stage.at(headings[0]).evaluate("heading => Boolean(heading.closest('li, tr, article'))"):
            yield from _holding(stage, scope, text, exact=True)
        elif way := stage.at(headings[0]).evaluate(_SECTION):
            yield f"{headings[0]}.locator({quoted(way)})"


def _card(stage: Stage, scope: str, text: str) -> Iterator[str]:
    found = f"{scope}.get_by_text({quoted(text)}, exact=True)"
    if stage.count(found) != 1:
        return
    levels_up = stage.at(found).evaluate(_CARD)
    if levels_up:
        way = "/".join([".."] * levels_up)
        yield f"{found}.locator({quoted(way)})"


def labelled(stage: Stage, scope: str, label: str) -> str | None:
    """Where the page gives a value after its name, as in "Total: 30", a row of a table or a definition."""
    start = pattern(rf"^\s*{escaped(label)}\s*([:=]|$|\W?\d)")
    found = f"{scope}.get_by_text({start}).filter(visible=True)"
    if stage.count(found) != 1:
        return None
    way = stage.at(found).evaluate(_VALUE, len(label))
    if way is None:
        return None
    return f"{found}.locator({quoted(way)})" if way else found


def collections(stage: Stage, scope: str, *, rows: bool = False) -> list[str]:
    """The lists and tables that are content, and not menus or messages."""
    found: list[str] = []
    roles = ("table", "grid") if rows else ("table", "grid", "list")
    for role in roles:
        inner = 'page.get_by_role("main")' if scope == PAGE and stage.count('page.get_by_role("main")') == 1 else scope
        every = by_role(inner, Node(role, ""))
        content: list[bool] = stage.at(every).evaluate_all(_IN_CONTENT)
        for at, is_content in enumerate(content):
            if is_content:
                found.append(every if len(content) == 1 else nth(every, at))
    return found


def collection(stage: Stage, scope: str, *, rows: bool = False) -> str:
    if scope != PAGE and stage.at(scope).evaluate_all("all => all.some(each => each.matches('ul, ol, table'))"):
        return scope
    found = collections(stage, scope, rows=rows)
    if len(found) != 1:
        kinds = "tables" if rows else "lists or tables"
        raise Missing(f"the page has {len(found) or 'no'} {kinds}, and not one")
    return found[0]


def members(stage: Stage, scope: str, *, rows: bool = False) -> str:
    """The items or rows of the one list or table. A row of headings is not one."""
    whole = collection(stage, scope, rows=rows)
    if stage.at(whole).first.evaluate("each => each.matches('table, [role=table], [role=grid]')"):
        return whole + _ROWS
    items = f'{whole}.get_by_role("listitem")'
    return f'{whole}.locator("> li")' if stage.count(f'{items}.get_by_role("listitem")') else items


def is_about(stage: Stage, noun: str) -> bool:
    """Whether the page's headings, title or address say that it shows such things."""
    names = [node.name for node in stage.tree() if node.role in ("heading", "list", "table")]
    said = set(stems(" ".join([*names, stage.page.title(), stage.path])))
    return bool(set(stems(noun)[-1:]) & {*said, "item", "entry", "result", "record", "row"})


def belongs(stage: Stage, text: str, subject: str) -> bool:
    """Whether the markup around this text says that it is the subject: its class, its column, what stands before it."""
    around: list[str] = stage.at(by_text(PAGE, text)).evaluate_all(
        """all => all.flatMap(each => { const cell = each.closest('td'), up = [];
            for (let at = each; at && up.length < 4; at = at.parentElement) up.push(at);
            return [...up.map(at => `${at.id} ${at.className} ${at.role || ''} ${at.dataset.testid || ''}`),
                each.innerText, each.closest('h1, h2, h3') ? 'title heading name' : '',
                cell?.closest('table').rows[0].cells[cell.cellIndex]?.innerText || ''] })"""
    )
    noun = " ".join(stems(subject)[-1:])
    markup_words = " ".join(around).replace("-", " ").split()
    return any(fit(noun, word) for word in markup_words)
