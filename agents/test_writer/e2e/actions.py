"""The usual wordings of things to do. Each is read with its subject gone and its verb in the imperative."""

# A reader takes as many strings as its wording has groups, which no type can say.
# pyright: reportUnknownLambdaType=false, reportUnknownArgumentType=false, reportUnknownVariableType=false

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ....sandbox.guest.e2e.acts import Act, Thing
from .elements import things, with_box_as
from .quotes import QUOTE, is_quote, shown
from .scenario import Move

VERBS = (
    "go navigate visit open browse load return click tap press hit push follow type enter input fill write put set "
    "change replace clear empty choose select pick tick check untick uncheck deselect unselect enable disable turn "
    "toggle submit search look hover move reload refresh sign log login logout wait confirm accept dismiss cancel add "
    "create delete remove edit mark leave launch start access save provide update expand double-click use"
)
_KEYS = {"return": "Enter", "esc": "Escape", "spacebar": "Space", "ctrl": "Control", "cmd": "Meta", "del": "Delete"}
_KEY = (
    r"(?:(?:ctrl|control|shift|alt|cmd|meta) ?[+-] ?)*(?:enter|return|tab|esc|escape|space|spacebar|backspace|"
    r"(?:arrow ?)?(?:up|down|left|right))"
)
_CHORD = r"(?:(?:ctrl|control|shift|alt|cmd|meta) ?[+-] ?)+\w"
_IN = r"(?:sign|log) ?-?(?:in|on)(?: again| back)?(?: to (?:the )?\w+)?"
_TYPE = "(?:type|enter|input|write|put|provide|fill)(?: in| out)?"
_NAME = r"(?:the )?(?:user ?name|user|login|name|e-?mail(?: address)?)"
_WORD = r"(\S+)"
# Words that describe a value instead of giving one.
_DESCRIBED = re.compile(
    r"(?i)^(an?|the|some|any|my|his|her|their|your|(in)?valid|(in)?correct|wrong|new)\b|,| (and|then) "
)
_ARROW_KEY = re.compile(r"^(?:Arrow ?)?(?i:(up|down|left|right))$")
Reader = Callable[..., Move]


def value_of(words: str) -> str | None:
    if found := re.fullmatch(
        rf"(?i)(?:the )?(?:(?:text|value|number|words?|option|date) )?({QUOTE})(?: option)?", words
    ):
        return shown(found[1])
    return None if re.search(QUOTE, words) or _DESCRIBED.search(words) else words


def _on(verb: str, phrase: str, value: str = "", *, negated: bool = False, box: str = "field") -> Move:
    phrase = re.sub(rf"({QUOTE}(?: button| link)?) (?:again|(?:in order )?to [a-z][a-z ]*)$", r"\1", phrase)
    found = things(phrase, acting=True)
    return [Act(verb, with_box_as(box, thing), value, negated) for thing in found]


def _fill(phrase: str, words: str, verb: str = "fill") -> Move:
    value = value_of(words)
    return [] if value is None else _on(verb, phrase, value)


def _open(phrase: str) -> Move:
    address = re.search(
        rf"(?:^|[ (])((?:/|https?://|localhost)[^\s)]*|{QUOTE})\)?(?: page| in (?:the|a) browser)?$", phrase
    )
    if address and re.match(r"/|\w+://|localhost", shown(address[1])):
        return [Act("open", Thing(shown(address[1])))]
    found = things(re.sub(r" in (?:the|a) browser$", "", phrase))
    return [Act("open", thing) for thing in found if thing.name or thing.kind == "page" or thing.nth is not None]


def _key(words: str, phrase: str | None = None) -> Move:
    parts = re.split(r" ?[+-] ?", shown(words).lower())
    key = "+".join(_key_name(part) for part in parts)
    return _on("press", phrase, key) if phrase else [Act("press", value=key)]


def _key_name(word: str) -> str:
    """As Playwright spells it."""
    name = _ARROW_KEY.sub(lambda found: f"Arrow{found[1].title()}", word.title())
    if len(name) == 1:
        return name.lower()
    return _KEYS.get(name.lower(), name)


def _press(phrase: str) -> Move:
    """A quoted "Enter" is a button if the page has one, and otherwise the key."""
    key = re.fullmatch(rf"(?i)(?:the )?({_KEY}|{_CHORD})( key)?", shown(phrase))
    if not key:
        return _on("click", phrase)
    if key[2]:  # "the Enter key"
        return _key(key[1])
    return _on("click", phrase) + _key(key[1])


def _sign_in(name: str | None, password: str | None = None) -> Move:
    return [Act("sign-in", Thing(shown(name or "")), shown(password or ""))]


def _on_item(verb: str, phrase: str, rest: str | None) -> Move:
    """`delete "Milk"` and `add "Milk" to the cart` mean the control of that name beside the item."""
    item = next((thing for thing in things(phrase) if thing.exact), None)
    if item is None:
        return []
    names = dict.fromkeys([f"{verb} {rest or ''}".strip(), verb])
    return [Act("click", Thing(name, within=replace(item, kind=""))) for name in names]


def _add(phrase: str, rest: str | None) -> Move:
    item = next((thing for thing in things(phrase) if thing.exact), None)
    beside = _on_item("add", phrase, rest) if rest else []
    if item and (not rest or "list" in rest):
        return [*beside, Act("add", value=item.name)]
    return beside


def _choose(phrase: str) -> Move:
    options = [thing for thing in things(phrase, acting=True) if thing.name and thing.nth is None]
    return [Act("choose", Thing(within=option.within), option.name) for option in options] or _on("click", phrase)


def _search(phrase: str | None, word: str) -> Move:
    value = value_of(phrase or word)
    return [Act("search", value=value)] if value else []


def _mark(phrase: str, state: str) -> Move:
    move: Move = []
    if state.lower() in ("done", "complete", "completed"):
        move += _on("tick", phrase, box="checkbox")
    if is_quote(phrase.rpartition(" ")[2]):
        move += _on_item(state, phrase, None)
    return move


_WORDINGS: Sequence[tuple[str, Reader]] = (
    (
        r"(?:open|launch|start) (?:the|a) (?:web )?browser|wait(?: for| until)? .*\b(?:seconds?|loads?|loaded)|wait",
        lambda: [Act("nothing")],
    ),
    (r"(?:reload|refresh)(?: the (?:page|browser))?", lambda: [Act("reload")]),
    (
        r"(?:go|navigate) back(?: to the previous page)?|(?:press|click|use) the browser(?:'s)? back button",
        lambda: [Act("back")],
    ),
    (r"go home|(?:launch|start) the (?:app|application|site|website)", lambda: [Act("open", Thing("/"))]),
    (
        rf"{_IN} (?:as|with|using) (?:(?:{_NAME}|the credentials|credentials):? )?{_WORD}"
        rf"(?:,? (?:with|and|using)| ?[/,])(?: the)?(?: password:?)? {_WORD}",
        _sign_in,
    ),
    (rf"{_IN} (?:with|using) {_WORD} as {_NAME} and {_WORD} as (?:the )?password", _sign_in),
    (
        rf"{_IN}(?: as (?:an?|the) (?:valid |registered |test )?user| (?:with|using) "
        rf"(?:valid|correct|my) credentials)?",
        lambda: _sign_in(None),
    ),
    (rf"{_IN} as (?:(?:the )?user |the )?{_WORD}", _sign_in),
    (r"(?:sign|log) ?-?(?:out|off)(?: again| of the \w+)?", lambda: [Act("click", Thing("Sign out"))]),
    (r"(?:(?:go|navigate|browse|return)(?: back)? to|go into|visit|open(?: up)?|load|access) (.+)", _open),
    (rf"(?:press|hit|push) (?:the )?({_KEY}|{_CHORD})(?: key)?(?: (?:in|on) (.+))?", _key),
    (r"double[- ]click(?: on)? (.+)", lambda phrase: _on("double-click", phrase)),
    (r"(?:hover(?: over| on)?|move the (?:mouse|pointer) (?:over|to)) (.+)", lambda phrase: _on("hover", phrase)),
    (r"(?:press|hit|push) (.+)", _press),
    (r"(?:(?:click|tap)(?: on)?|follow|toggle|expand) (.+)", lambda phrase: _on("click", phrase, box="checkbox")),
    (r"(?:fill(?: in| out)?|replace|update) (.+?)(?: in)? with:? (.+)", _fill),
    (
        r"(?:set|change|update) (.+?) to:? (.+)",
        lambda phrase, words: _fill(phrase, words) + _fill(phrase, words, "choose"),
    ),
    (rf"{_TYPE} (.+?) (?:into|in|as|for|on|to) (.+)", lambda words, phrase: _fill(phrase, words)),
    (rf"{_TYPE} ({QUOTE})", lambda words: [Act("fill", value=shown(words))]),
    (rf"{_TYPE} (.+?)[:,]? ({QUOTE})", _fill),
    (rf"{_TYPE} (.+?): (.+)", _fill),
    (rf"{_TYPE} ({_NAME}|(?:the )?password) (\S+)", _fill),
    (r"(?:clear|empty) (.+)|leave (.+) (?:empty|blank)", lambda one, other: _on("fill", one or other)),
    (
        r"(?:choose|select|pick) (.+?) (?:from|in|as|for|under) (.+)",
        lambda words, phrase: _fill(phrase, words, "choose"),
    ),
    (r"(?:choose|select|pick) (.+)", _choose),
    (
        r"(?:untick|uncheck|deselect|unselect|disable|turn off) (.+)",
        lambda phrase: _on("tick", phrase, negated=True, box="checkbox"),
    ),
    (r"(?:tick|check|enable|turn on)(?: off)? (.+)", lambda phrase: _on("tick", phrase, box="checkbox")),
    (r"(submit|save)(?: (?:it|the [a-z ]+))?", lambda verb: [Act("submit", value=verb)]),
    (r"(?:search|look) for (.+)|search (\S+)", _search),
    (
        r"(?:confirm|accept)(?: it| the (?:\w+ )?(?:dialog|alert|prompt|confirmation|pop-?up|deletion))?",
        lambda: [Act("answer")],
    ),
    (
        r"(?:dismiss|cancel) the (?:\w+ )?(?:dialog|alert|prompt|confirmation|pop-?up|deletion)",
        lambda: [Act("answer", negated=True)],
    ),
    (rf"(?:add|create) (.*?{QUOTE})(?: (to .+))?", _add),
    (r"mark (.+) as (\w+)", _mark),
    (rf"(delete|remove|edit) (.*?{QUOTE}(?: \w+)??)(?: (from .+))?", _on_item),
)


def action(clause: str) -> Move:
    if found := re.fullmatch(r"(?i)(?:in|on|next to|for|under) (.+?), (\w+ .+)", clause):  # "In the dialog, click OK"
        return action(f"{found[2]} in {found[1]}")
    for wording, read in _WORDINGS:
        if (found := re.fullmatch(wording, clause, re.IGNORECASE)) and (move := read(*found.groups())):
            return move
    return []
