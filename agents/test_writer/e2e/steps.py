"""From a step's words to its moves, with no model. Every word must be accounted for, or the step is not understood."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ....policies.app import User
from ....sandbox.guest.e2e.acts import CHECKS, Act, Thing
from .actions import VERBS, action
from .expectations import bare, expectation
from .quotes import QUOTE, hidden, is_quote, masked, shown
from .scenario import Move, Role, Step

_LONGEST = 400  # characters outside quotes
_JOINT = re.compile(r"[.;!] |,? (?:and then|and|then|but|or|nor) |, ", re.IGNORECASE)
_LEAD = re.compile(
    r"(?i)^(?:(?:given|when|then|and|but|now|next|first|finally|after that|afterwards|also|please)\b,? )+"
)
_SUBJECT = r"(?:I|we|you|he|she|they|(?:the |a )?(?:user|visitor|customer|admin|tester|shopper))"
_CHECKING = (
    r"(?:verify|ensure|make sure|assert|expect|observe|validate|wait until|(?:check|confirm|see|note)(?= that| if))"
    r"(?: that| if)?:? "
)
_TENSES = {"went": "go", "goes": "go", "gone": "go", "chose": "choose", "chosen": "choose", "wrote": "write"} | {
    form: verb
    for verb in VERBS.split()
    for form in (f"{verb}s", f"{verb}es", f"{verb}d", f"{verb}ed", f"{verb}{verb[-1]}ed", f"{verb[:-1]}ies")
}


def understand(step: Step, users: Sequence[User] = ()) -> list[Move]:
    """Nothing, if it is not understood."""
    text = masked(step.text)
    if len(re.sub(QUOTE, "", text)) > _LONGEST:
        return []
    if step.data or step.table:
        moves = _with_data(text.rstrip(".:"), step, tuple(users))
    else:
        moves = _sentence(text, step.role, tuple(users))
    premise = step.role == "given" and not re.search(r"(?i)\b(should|must|then)\b", text)
    return [[replace(act, premise=premise and checks(move)) for act in move] for move in moves]


def checks(move: Move) -> bool:
    return move[0].verb in CHECKS


def _sentence(text: str, role: Role, users: tuple[User, ...]) -> list[Move]:
    @cache
    def read(words: str) -> list[Move]:
        for joint in list(_JOINT.finditer(words))[:12]:
            left, right = words[: joint.start()], words[joint.end() :]
            first = _clause(left, role, users)
            if not first or (joint[0].split()[-1] in ("or", "nor") and not first[-1][0].negated):
                continue
            for rest in (right, *_completions(left, right)):
                if others := read(rest):
                    return first + others
        return _clause(words, role, users)

    found = read(text)
    return found or ([move] if role == "expectation" and (move := bare(_LEAD.sub("", text).rstrip("."))) else [])


def _completions(left: str, right: str) -> list[str]:
    """`see "A" and "B"` and `type "a" into X and "b" into Y` leave their verb out the second time."""
    quote = re.search(QUOTE, left)
    if right.lower().startswith("not ") and re.search(QUOTE, right):
        return [f"should not see {right[4:]}"]
    verb = re.match(
        r"(?i)(.*?\b(?:see|sees|show|shows|contain|contains|(?:type|enter|fill|tick|check)s?(?: in)?) )", left
    )
    if not (re.search(QUOTE, right) or re.match(r"(?i)(the )?password \S+$", right)):
        return []
    heads = [left[: quote.start()]] if quote and re.match(QUOTE, right) else []
    return [head + right for head in (*heads, *(verb.groups() if verb else ()))]


def _clause(words: str, role: Role, users: tuple[User, ...]) -> list[Move]:
    words = _LEAD.sub("", re.sub(r"[.!,;]+$", "", words.strip()))
    words = re.sub(r"(?i)\bcan(?:'|\u2019|no)t\b", "can not", re.sub(r"(?i)\bwon['\u2019]t\b", "will not", words))
    words = re.sub(r"(?i)\bI['\u2019]m\b", "I am", re.sub(r"(?i)n['\u2019]t\b", " not", words))
    subject = "|".join([_SUBJECT, *(re.escape(user.name) for user in users)])
    words = re.sub(rf"(?i)^(?:{subject}) (?=expects? that)", "", words)
    checking = re.match(_CHECKING + "(?!to )", words, re.IGNORECASE)
    words = words[checking.end() :] if checking else words
    whole, words = words, re.sub(rf"(?i)^(?:{subject}) (?:then )?(?!list|name|table|menu)", "", words)
    if not checking and role != "expectation" and (state := _state(words, whole, role, users)):
        return state
    verb, _, rest = re.sub(r"(?i)^(?:ha(?:ve|s) (?=\w+(?:ed|en|ne)\b)|tr(?:y|ies) to )", "", words).partition(" ")
    doing = [] if checking else action(f"{_TENSES.get(verb.lower(), verb)} {rest}".strip())
    said = re.sub(r"(?i)^check (?=.* (?:is|are|shows|contains|has|appears)\b)", "", words)
    waited = re.sub(
        r"(?i)^wait for (.+?)(?: to (appear|disappear|be \w+))?$", lambda m: f"{m[1]} {m[2] or 'appears'}", said
    )
    stated = role == "expectation" or said != words or re.search(r"(?i)\b(should|must)\b", words)
    expecting = expectation(waited) or (bare(words) if checking else [])
    if role == "expectation" and whole != words and doing:  # "Then I click Save"
        stated = False
    move = (expecting or doing) if stated else (doing or expecting)
    return [move] if move else _credentials(words, users)


def _state(words: str, whole: str, role: Role, users: tuple[User, ...]) -> list[Move]:
    """What is given is brought about: being on a page, or signed in."""
    if re.fullmatch(
        r"(?i)(the )?(app|application|site|website|server|system) is (up and )?(running|up|started|available)|none|n/a",
        words,
    ):
        return [[Act("nothing")]]
    if re.fullmatch(
        r"(?i)(am|is|are) (not (signed|logged) in|(signed|logged) out|an? (anonymous |new )?(visitor|guest))", words
    ):
        return [[Act("nothing")]] if role == "given" else []
    if found := re.fullmatch(
        r"(?i)(?:there is )?(?:an? |the )?(?:registered |test )?(?:user|account)(?: named| called)? (\S+)(?: exists)?",
        whole,
    ):
        return [[Act("user", value=shown(found[1]))]] if role == "given" and found[1] != "exists" else []
    if role != "given":
        return []
    if found := re.fullmatch(r"(?i)(?:(?:am|is|are|have|has) )?(?:already )?(?:signed|logged)[ -]?in\b(.*)", words):
        named = next((f" as {user.name}" for user in users if whole.lower().startswith(f"{user.name.lower()} ")), "")
        move = action(f"sign in{found[1] or named}")
        return [[replace(act, exact=True) for act in move]] if move else []
    found = re.fullmatch(
        r"(?i)(?:am|is|are) (?:on|at|viewing) (.+)|(.+ page) is (?:open|displayed|shown|loaded)", words
    )
    return [move] if found and (move := action(f"go to {found[1] or found[2]}")) else []


def _credentials(words: str, users: tuple[User, ...]) -> list[Move]:
    valid = r"(?i)(?:enter|type|provide|fill in)s? (?:an? |the )?(?:valid|correct|my|his|her|their) "
    found = re.fullmatch(rf"{valid}(credentials|(user ?name|e-?mail)(?: and password)?|password)", words)
    if not (found and users):
        return []
    name = [Act("fill", Thing(label), users[0].name) for label in dict.fromkeys([found[2] or "username", "email"])]
    password = [Act("fill", Thing("password"), users[0].password)]
    return [password] if found[1] == "password" else [name] if found[1] == found[2] else [name, password]


def _with_data(text: str, step: Step, users: tuple[User, ...]) -> list[Move]:
    """A case's test data, or a Gherkin table or doc string."""
    if step.role == "expectation":
        return _expected(text, step, users)
    pairs, value = _pairs(step), masked(step.data) if is_quote(masked(step.data)) else hidden(step.data)
    if len(pairs) == 2 and re.search(r"(?i)\b(sign|log)s? ?in(?! (form|page))", text) and "pass" in pairs[1][0].lower():
        return [[Act("sign-in", Thing(pairs[0][1]), pairs[1][1])]]
    if pairs and (
        filling := re.match(r"(?i)(?:\w+ ){0,3}?(?:enter|type|fill|input|provide|set|complete|submit)s?\b", text)
    ):
        fills = [[Act(verb, Thing(name), given) for verb in ("fill", "choose")] for name, given in pairs]
        for joint in _JOINT.finditer(text):  # "Fill in the form and click Save"
            if after := _sentence(text[joint.end() :], step.role, users):
                return fills + after
        return fills + [[Act("submit")]] * ("submit" in filling[0].lower())
    if step.table:
        return []
    if len(pairs) == 1:
        value = hidden(pairs[0][1])
    if re.match(r"/|https?://", shown(value)) and re.search(r"(?i)\b(go|open|navigate|visit|launch)", text):
        return _sentence(f"go to {value}", step.role, users)
    if (alone := _sentence(text, step.role, users)) and any(
        shown(value) in (x.value, x.thing.name) for m in alone for x in m
    ):
        return alone
    vague = r"(?i)\b(enter|type|input|select|choose|pick)(s?) (?:an?|the|some) .+? (in|into|from) "
    named = (
        r"(?i)\b(?:(enter|type|input|fill in|fill)|(select|choose|pick))s? (?:an? |the )?"
        r"(?:valid |invalid |wrong |new )?"
    )
    tries = (
        re.sub(vague, rf"\1 {value} \3 ", text),
        re.sub(named, lambda found: f"{'type' if found[1] else 'choose'} {value} in ", text, count=1),
        re.sub(
            r"(?i)\b(search(?:es)? for|(?:sign|log)s? ?in)\b.*",
            lambda m: f"{m[1]}{' as' * m[1].endswith('in')} {value}",
            text,
        ),
    )
    attempts = [f"{text} {value}"] * text.endswith((" with", " to", " for")) + [each for each in tries if each != text]
    return next((moves for attempt in attempts if (moves := _sentence(attempt, step.role, users))), list[Move]())


def _expected(text: str, step: Step, users: tuple[User, ...]) -> list[Move]:
    if not re.search(r"(?i)\b(see|sees|shows?|contains?|lists?|displayed)\b", text):
        return []
    see = "should not see" if re.search(r"(?i)\bnot\b|n't", text) else "should see"
    rows: list[tuple[str, ...]] = list(step.table or [(step.data,)])
    # A table of several columns has headings. One of one column has them if it starts with a small word.
    small = [row[0].islower() for row in rows[:2] if row]
    if len(rows) > 1 and (len(rows[0]) > 2 or small == [True, False]):
        rows = rows[1:]
    asked = [
        f"{see} {hidden(cell)}" + (f" in the row {hidden(row[0])}" if at else "")
        for row in rows
        for at, cell in enumerate(row[: 1 if "not" in see else None])
        if cell
    ]
    return [move for each in asked for move in _sentence(each, "expectation", users)]


def _pairs(step: Step) -> list[tuple[str, str]]:
    """The names of fields and their values, from two columns, two rows, or `Name: value` parts."""
    rows = step.table
    if rows and len(rows) == 2 and (len(rows[0]) != 2 or re.search(r"(?i)^pass|mail", rows[0][1])):
        return list(zip(*rows, strict=True))
    if rows:
        headed = rows[0][0].lower() in ("field", "key", "label", "name") and rows[0][-1].lower() == "value"
        return [(row[0], row[1]) for row in rows[headed:]] if len(rows[0]) == 2 else []
    parts = [
        part for line in step.data.split("\n") for part in re.split(r"(?:[;,]| /) (?=[^:=,;]{1,30}[:=])", masked(line))
    ]
    found = [re.fullmatch(rf"(?:[-*] )?([\w -]{{1,30}}?|{QUOTE}) ?(?::(?!//)|=) ?(.*)", part) for part in parts if part]
    return [(shown(each[1]), shown(each[2])) for each in found if each] if all(found) else []
