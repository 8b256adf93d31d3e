"""The usual wordings of what should be seen."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ....sandbox.guest.e2e.acts import Act, Thing
from .actions import value_of
from .elements import kind_of, things, with_box_as
from .quotes import QUOTE, is_quote, shown
from .scenario import Move

_STILL = r"(?:(?:still|now|also|then|again|successfully|correctly|immediately) )*"
_NO = r"(?:not|no longer|never)"
_AUX = rf"{_STILL}(?:(?:should|must|will|shall|would|can|does|do|to|expects? to) )?{_STILL}(?P<no>{_NO} )?{_STILL}"
_BE = rf"{_AUX}(?:be|am|is|are|was|were|ha(?:s|ve) been|becomes?|remains?|stays?|gets?)(?P<nor> {_NO})? {_STILL}"
_SHOWN = "visible|shown|displayed|present|listed|there|available|open|opened|loaded|added|rendered"
_GONE = "hidden|invisible|gone|absent|removed|deleted|closed"
_URL = r"(?:the )?(?:current |page |browser )?(?:url|address bar|path)"
_TITLE = r"(?:the )?(?:(?:page|browser|window|tab|document)(?:'s)? title|title of the page)"
_APP = r"(?:(?:the )?(?:page|browser|app|application|system|it) )?"
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_BOUNDS = {"at least": ("+", 0), "more than": ("+", 1), "at most": ("-", 0), "fewer than": ("-", -1)}
_COUNT = rf"(?:({'|'.join(_BOUNDS)}) |exactly |only |just )?(\d{{1,4}}|no|a single|{'|'.join(_NUMBERS)}) (.+)"
_STATES = {
    **dict.fromkeys(("checked", "ticked", "selected", "chosen"), ("checked", False)),
    **dict.fromkeys(("unchecked", "unticked", "unselected"), ("checked", True)),
    **dict.fromkeys(("empty", "blank", "cleared"), ("empty", False)),
    **dict.fromkeys(("disabled", "greyed out", "grayed out"), ("enabled", True)),
    **dict.fromkeys(("enabled", "clickable"), ("enabled", False)),
    "focused": ("focused", False),
}
Reader = Callable[[re.Match[str], bool], Move]


def _see(phrase: str, negated: bool) -> Move:
    phrase = re.sub(r"(?i) (?:any ?more|any longer|anywhere|displayed|shown|listed)\b", "", phrase)
    if counted := _count(phrase, negated):
        return counted
    if phrase.lower().startswith("no "):
        phrase, negated = phrase[3:], not negated
    move: Move = []
    for thing in things(phrase):
        if thing.nth is not None:
            continue
        if thing.kind != "page":
            move.append(Act("see", with_box_as("", thing), negated=negated, exact=thing.exact))
        elif thing.name:
            move.append(Act("on", thing, negated=negated))
    return move


def _count(phrase: str, negated: bool) -> Move:
    if found := re.fullmatch(rf"(?i)({QUOTE}) (?:exactly |only )?(?:(once)|(twice)|(\d+) times)", phrase):
        times = found[4] or ("1" if found[2] else "2")
        return [Act("count", Thing(shown(found[1]), exact=True), times, negated, True)]
    found = re.fullmatch(_COUNT, phrase, re.IGNORECASE)
    if not found:
        return []
    sign, offset = _BOUNDS.get((found[1] or "").lower(), ("", 0))
    word = found[2].lower()
    amount = f"{sign}{max(_number(word) + offset, 0)}"
    singular = re.sub(r"(?i)\b(row|button|link|image|heading|option|field|tab|checkbox)e?s\b", r"\1", found[3])
    counted = [thing for thing in things(singular) if thing.nth is None and (thing.exact or " " not in thing.name)]
    if word == "no" and any(_is_text(thing) for thing in counted):
        return []
    if sign and negated:
        return []
    move: Move = []
    for thing in counted:
        if not thing.name and thing.kind not in ("button", "link"):
            thing = replace(thing, name=singular.split()[0])
        if kind_of(thing.name) and not thing.exact and thing.kind not in ("item", "list"):
            thing = replace(thing, name="")
        move.append(Act("count", thing, amount, negated, True))
    return move


def _number(word: str) -> int:
    if word.isdigit():
        return int(word)
    synonyms = {"no": "zero", "a single": "one"}
    return _NUMBERS.index(synonyms.get(word, word))


def _is_text(thing: Thing) -> bool:
    return thing.exact or thing.kind in ("error", "message") or "error" in thing.name


def _within_each(subjects: Sequence[Thing], move: Move) -> Move:
    """The likeliest reading of the move, inside each reading of the subject."""
    if not move:
        return []
    act = move[0]
    return [replace(act, thing=replace(act.thing, within=subject)) for subject in subjects]


def _subject_shows(found: re.Match[str], negated: bool, verb: str = "holds") -> Move:
    subjects, words = things(found["subject"]), found["what"]
    if re.fullmatch(r"(?i)it|(?:the )?(?:page|screen|site|app|application|system|browser)", found["subject"]):
        return _see(words, negated) if verb == "holds" else []
    if re.fullmatch(r"(?i)(?:the )?(?:entered|typed|same) \w+|(?:the )?(?:input|value|text)(?: entered)?", words):
        return [Act("accepted")]
    subjects = [with_box_as("field", subject) for subject in subjects]
    if verb == "holds" and (counts := _count(words, negated)):
        return _within_each(subjects, counts)
    if (value := value_of(words)) is None:  # "the list shows a note called X"
        seen = _see(words, negated) if verb == "holds" else []
        placed = [act for act in seen if act.verb == "see" and not act.thing.within]
        return _within_each(subjects, placed)
    exact = bool(re.search(QUOTE, words) or re.fullmatch(r"\W?\d[\d.,]*\W?", value))
    if not value:
        return [Act("state", subject, "empty", negated, True) for subject in subjects]
    verb = "is" if re.search(r"(?i)\bvalue|\bequal", found[0]) else verb
    return [Act(verb, subject, value, negated, exact) for subject in subjects]


def _visible(found: re.Match[str], negated: bool) -> Move:
    gone = re.fullmatch(f"{_GONE}|disappears?|vanish(?:es)?|closes?", found["how"], re.IGNORECASE) is not None
    where = re.sub(r"^ (?:to|from)\b", " in", found["where"] or "")
    return _see(found["subject"] + where, negated != gone)


def _state(found: re.Match[str], negated: bool) -> Move:
    state, opposite = _STATES[found["state"].lower()]
    kind = "checkbox" if state == "checked" else "field"
    subjects = things(found["subject"], acting=state != "empty")
    return [Act("state", with_box_as(kind, subject), state, negated != opposite) for subject in subjects]


def _url(found: re.Match[str], negated: bool) -> Move:
    how = (found.groupdict().get("how") or "").lower()
    if how.startswith(("contain", "include")):
        compared = "contains"
    elif how.startswith("end"):
        compared = "ends"
    else:
        compared = ""
    return [Act("url", Thing(shown(found["what"])), compared, negated, is_quote(found["what"]))]


def _on(found: re.Match[str], negated: bool) -> Move:
    what = found["what"]
    if path := re.search(r"(?:^|[ (])((?:/|https?://)[^\s)]*)\)?(?: page)?$", shown(what)):
        return [Act("on", Thing(path[1]), negated=negated, exact=True)]
    return [Act("on", thing, negated=negated) for thing in things(what) if thing.name and not thing.within]


def _title(found: re.Match[str], negated: bool) -> Move:
    value = value_of(found["what"])
    return [Act("title", value=value, negated=negated, exact=is_quote(found["what"]))] if value else []


def _signed(found: re.Match[str], negated: bool) -> Move:
    return [Act("signed-in", negated=negated != (found["way"].lower() != "in"))]


_WORDINGS: Sequence[tuple[str, Reader]] = (
    (
        rf"{_AUX}(?:be able to )?(?:sees?|saw|finds?|notices?|gets?|be shown|be told|(?:am|is) shown|reads?):? "
        rf"(?P<what>.+)",
        lambda found, no: _see(found["what"], no),
    ),
    (rf"there {_BE}(?P<what>.+)", lambda found, no: _see(found["what"], no)),
    (
        rf"{_URL} {_AUX}(?P<how>contains?|includes?|ends? (?:with|in)|match(?:es)?|equals?|changes? to) (?P<what>\S+)",
        _url,
    ),
    (rf"{_URL} {_BE}(?P<what>\S+)", _url),
    (rf"{_BE}(?:signed|logged)[ -]?(?P<way>in|out|off)(?: successfully)?", _signed),
    (
        rf"{_APP}{_BE}(?:(?:redirected|taken|sent|returned|forwarded|brought)(?: back)? to|(?:back )?(?:on|at)) "
        rf"(?P<what>.+)",
        _on,
    ),
    (
        rf"{_APP}{_AUX}(?:(?:lands?|ends? up|arrives?|stays?|remains?) (?:on|at)|(?:redirects?|takes?)"
        rf"(?: me| the user)?(?: back)? to) (?P<what>.+)",
        _on,
    ),
    (rf"{_TITLE} {_BE}(?P<what>.+)", _title),
    (rf"{_TITLE} {_AUX}(?:contains?|includes?|says?|reads?) (?P<what>.+)", _title),
    (rf"(?:the )?page {_AUX}ha(?:s|ve) (?:the )?title (?P<what>.+)", _title),
    (
        r"(?:the )?(?:\w+ )?(?:field accepts .+|(?:text|value|input|data|\w+) is (?:entered|accepted|typed)"
        r"(?: in the field)?)",
        lambda _found, _no: [Act("accepted")],
    ),
    (rf"(?P<subject>.+?) {_BE}(?P<state>{'|'.join(_STATES)})", _state),
    (
        rf"(?P<subject>.+?) {_BE}(?P<how>{_SHOWN}|{_GONE})(?: successfully| any ?more)?"
        rf"(?P<where> (?:in|on|under|from|to|at|next to) .+)?",
        _visible,
    ),
    (
        rf"(?P<subject>.+?) {_AUX}(?P<how>appears?|shows? up|exists?|opens?|loads?|disappears?|vanish(?:es)?"
        rf"|closes?)(?: successfully| any ?more)?(?P<where> (?:in|on|under|from|next to) .+)?",
        _visible,
    ),
    (
        rf"(?P<subject>.+?) {_BE}(?P<how>)(?P<where>(?:in|on|under) .+)",
        lambda found, no: _see(f"{found['subject']} {found['where']}", no),
    ),
    (rf"(?:the )?value (?:of|in) (?P<subject>.+?) {_BE}(?P<what>.+)", _subject_shows),
    (
        rf"(?P<subject>.+?) {_AUX}(?:shows?|displays?|contains?|includes?|lists|(?<=should )list|says?|reads?|holds?"
        rf"|ha(?:s|ve)|equals?)(?: (?:the |a )?value(?: of)?)?:? (?P<what>.+?)(?: selected)?",
        _subject_shows,
    ),
    (
        rf"(?P<subject>.+?) (?:{_BE}(?:set to |equal to |filled with )?|changes to )(?P<what>.+)",
        lambda found, no: _subject_shows(found, no, "is"),
    ),
)


def expectation(clause: str) -> Move:
    for wording, read in _WORDINGS:
        if found := re.fullmatch(wording, clause, re.IGNORECASE):
            negated = any(found.groupdict().get(group) for group in ("no", "nor"))
            if move := read(found, negated):
                return move
    return []


def bare(phrase: str) -> Move:
    """An expected result that is only a thing: `Error message "Wrong password"`."""
    return [act for act in _see(phrase, False) if act.exact]
