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
_APP_IS_RUNNING = re.compile(
    r"(?i)(the )?(app|application|site|website|server|system) is (up and )?(running|up|started|available)|none|n/a"
)
_IS_SIGNED_OUT = re.compile(
    r"(?i)(am|is|are) (not (signed|logged) in|(signed|logged) out|an? (anonymous |new )?(visitor|guest))"
)
_USER_EXISTS = re.compile(
    r"(?i)(?:there is )?(?:an? |the )?(?:registered |test )?(?:user|account)(?: named| called)? (\S+)(?: exists)?"
)
_IS_SIGNED_IN = re.compile(r"(?i)(?:(?:am|is|are|have|has) )?(?:already )?(?:signed|logged)[ -]?in\b(.*)")
_IS_ON_PAGE = re.compile(r"(?i)(?:am|is|are) (?:on|at|viewing) (.+)|(.+ page) is (?:open|displayed|shown|loaded)")
_AUXILIARY = re.compile(r"(?i)^(?:ha(?:ve|s) (?=\w+(?:ed|en|ne)\b)|tr(?:y|ies) to )")
_WAIT_FOR = re.compile(r"(?i)^wait for (.+?)(?: to (appear|disappear|be \w+))?$")
_SIGNING_IN = re.compile(r"(?i)\b(sign|log)s? ?in(?! (form|page))")
_FILLING = re.compile(r"(?i)(?:\w+ ){0,3}?(?:enter|type|fill|input|provide|set|complete|submit)s?\b")
_PAIR_BREAK = re.compile(r"(?:[;,]| /) (?=[^:=,;]{1,30}[:=])")
_PAIR = re.compile(rf"(?:[-*] )?([\w -]{{1,30}}?|{QUOTE}) ?(?::(?!//)|=) ?(.*)")


def _imperatives() -> dict[str, str]:
    """The imperative of each inflected verb, as "click" for "clicked"."""
    verbs = {"went": "go", "goes": "go", "gone": "go", "chose": "choose", "chosen": "choose", "wrote": "write"}
    for verb in VERBS.split():
        for form in (f"{verb}s", f"{verb}es", f"{verb}d", f"{verb}ed", f"{verb}{verb[-1]}ed", f"{verb[:-1]}ies"):
            verbs[form] = verb
    return verbs


_IMPERATIVES = _imperatives()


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
    marked: list[Move] = []
    for move in moves:
        marked.append([replace(act, premise=premise and checks(move)) for act in move])
    return marked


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

    moves = read(text)
    if moves or role != "expectation":
        return moves
    move = bare(_LEAD.sub("", text).rstrip("."))
    return [move] if move else []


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
    completed: list[str] = []
    if quote and re.match(QUOTE, right):
        completed.append(left[: quote.start()] + right)
    if verb:
        completed.append(verb[1] + right)
    return completed


def _without_contractions(words: str) -> str:
    words = re.sub(r"(?i)\bwon['\u2019]t\b", "will not", words)
    words = re.sub(r"(?i)\bcan(?:'|\u2019|no)t\b", "can not", words)
    words = re.sub(r"(?i)n['\u2019]t\b", " not", words)
    return re.sub(r"(?i)\bI['\u2019]m\b", "I am", words)


def _clause(words: str, role: Role, users: tuple[User, ...]) -> list[Move]:
    words = _LEAD.sub("", re.sub(r"[.!,;]+$", "", words.strip()))
    words = _without_contractions(words)
    subject = "|".join([_SUBJECT, *(re.escape(user.name) for user in users)])
    words = re.sub(rf"(?i)^(?:{subject}) (?=expects? that)", "", words)
    checking = re.match(_CHECKING + "(?!to )", words, re.IGNORECASE)
    words = words[checking.end() :] if checking else words
    whole = words
    words = re.sub(rf"(?i)^(?:{subject}) (?:then )?(?!list|name|table|menu)", "", words)
    if not checking and role != "expectation" and (state := _state(words, whole, role, users)):
        return state
    verb, _, rest = _AUXILIARY.sub("", words).partition(" ")
    doing = [] if checking else action(f"{_IMPERATIVES.get(verb.lower(), verb)} {rest}".strip())
    said = re.sub(r"(?i)^check (?=.* (?:is|are|shows|contains|has|appears)\b)", "", words)
    waited = _WAIT_FOR.sub(lambda found: f"{found[1]} {found[2] or 'appears'}", said)
    stated = role == "expectation" or said != words or re.search(r"(?i)\b(should|must)\b", words)
    expecting = expectation(waited) or (bare(words) if checking else [])
    if role == "expectation" and whole != words and doing:  # "Then I click Save"
        stated = False
    move = (expecting or doing) if stated else (doing or expecting)
    return [move] if move else _credentials(words, users)


def _state(words: str, whole: str, role: Role, users: tuple[User, ...]) -> list[Move]:
    """What is given is brought about: being on a page, or signed in."""
    if _APP_IS_RUNNING.fullmatch(words):
        return [[Act("nothing")]]
    if _IS_SIGNED_OUT.fullmatch(words):
        return [[Act("nothing")]] if role == "given" else []
    if found := _USER_EXISTS.fullmatch(whole):
        return [[Act("user", value=shown(found[1]))]] if role == "given" and found[1] != "exists" else []
    if role != "given":
        return []
    if found := _IS_SIGNED_IN.fullmatch(words):
        named = next((f" as {user.name}" for user in users if whole.lower().startswith(f"{user.name.lower()} ")), "")
        move = action(f"sign in{found[1] or named}")
        if not move:
            return []
        return [[replace(act, exact=True) for act in move]]
    if found := _IS_ON_PAGE.fullmatch(words):
        move = action(f"go to {found[1] or found[2]}")
        return [move] if move else []
    return []


def _credentials(words: str, users: tuple[User, ...]) -> list[Move]:
    valid = r"(?i)(?:enter|type|provide|fill in)s? (?:an? |the )?(?:valid|correct|my|his|her|their) "
    found = re.fullmatch(rf"{valid}(credentials|(user ?name|e-?mail)(?: and password)?|password)", words)
    if not (found and users):
        return []
    name = [Act("fill", Thing(label), users[0].name) for label in dict.fromkeys([found[2] or "username", "email"])]
    password = [Act("fill", Thing("password"), users[0].password)]
    if found[1] == "password":
        return [password]
    if found[1] == found[2]:
        return [name]
    return [name, password]


def _with_data(text: str, step: Step, users: tuple[User, ...]) -> list[Move]:
    """A case's test data, or a Gherkin table or doc string."""
    if step.role == "expectation":
        return _expected(text, step, users)
    pairs = _pairs(step)
    value = masked(step.data)
    if not is_quote(value):
        value = hidden(step.data)
    if len(pairs) == 2 and _SIGNING_IN.search(text) and "pass" in pairs[1][0].lower():
        (_, name), (_, password) = pairs
        return [[Act("sign-in", Thing(name), password)]]
    if pairs and (filling := _FILLING.match(text)):
        fills = [[Act("fill", Thing(name), given), Act("choose", Thing(name), given)] for name, given in pairs]
        for joint in _JOINT.finditer(text):  # "Fill in the form and click Save"
            if after := _sentence(text[joint.end() :], step.role, users):
                return fills + after
        if "submit" in filling[0].lower():
            fills.append([Act("submit")])
        return fills
    if step.table:
        return []
    if len(pairs) == 1:
        value = hidden(pairs[0][1])
    if re.match(r"/|https?://", shown(value)) and re.search(r"(?i)\b(go|open|navigate|visit|launch)", text):
        return _sentence(f"go to {value}", step.role, users)
    alone = _sentence(text, step.role, users)
    if any(shown(value) in (act.value, act.thing.name) for move in alone for act in move):
        return alone
    for wording in _wordings_with(value, text):
        if moves := _sentence(wording, step.role, users):
            return moves
    return []


def _wordings_with(value: str, text: str) -> list[str]:
    """The step's text, with the value put in each place where it may belong."""

    def into_field(found: re.Match[str]) -> str:
        verb = "type" if found[1] else "choose"
        return f"{verb} {value} in "

    def after_verb(found: re.Match[str]) -> str:
        if found[1].endswith("in"):
            return f"{found[1]} as {value}"
        return f"{found[1]} {value}"

    vague_value = r"(?i)\b(enter|type|input|select|choose|pick)(s?) (?:an?|the|some) .+? (in|into|from) "
    before_field = (
        r"(?i)\b(?:(enter|type|input|fill in|fill)|(select|choose|pick))s? (?:an? |the )?"
        r"(?:valid |invalid |wrong |new )?"
    )
    search_or_sign_in = r"(?i)\b(search(?:es)? for|(?:sign|log)s? ?in)\b.*"
    wordings: list[str] = []
    if text.endswith((" with", " to", " for")):
        wordings.append(f"{text} {value}")
    wordings.append(re.sub(vague_value, rf"\1 {value} \3 ", text))
    wordings.append(re.sub(before_field, into_field, text, count=1))
    wordings.append(re.sub(search_or_sign_in, after_verb, text))
    return [wording for wording in wordings if wording != text]


def _expected(text: str, step: Step, users: tuple[User, ...]) -> list[Move]:
    if not re.search(r"(?i)\b(see|sees|shows?|contains?|lists?|displayed)\b", text):
        return []
    negated = re.search(r"(?i)\bnot\b|n't", text)
    see = "should not see" if negated else "should see"
    rows: list[tuple[str, ...]] = list(step.table or [(step.data,)])
    # A table of several columns has headings. One of one column has them if it starts with a small word.
    small = [row[0].islower() for row in rows[:2] if row]
    if len(rows) > 1 and (len(rows[0]) > 2 or small == [True, False]):
        rows = rows[1:]
    moves: list[Move] = []
    for row in rows:
        cells = row[:1] if negated else row
        for column, cell in enumerate(cells):
            if not cell:
                continue
            wording = f"{see} {hidden(cell)}"
            if column:
                wording += f" in the row {hidden(row[0])}"
            moves += _sentence(wording, "expectation", users)
    return moves


def _pairs(step: Step) -> list[tuple[str, str]]:
    """The names of fields and their values, from two columns, two rows, or `Name: value` parts."""
    rows = step.table
    if rows and len(rows) == 2 and (len(rows[0]) != 2 or re.search(r"(?i)^pass|mail", rows[0][1])):
        return list(zip(*rows, strict=True))
    if rows:
        headed = rows[0][0].lower() in ("field", "key", "label", "name") and rows[0][-1].lower() == "value"
        if len(rows[0]) != 2:
            return []
        body = rows[1:] if headed else rows
        return [(row[0], row[1]) for row in body]
    pairs: list[tuple[str, str]] = []
    for line in step.data.split("\n"):
        for part in filter(None, _PAIR_BREAK.split(masked(line))):
            found = _PAIR.fullmatch(part)
            if not found:
                return []
            pairs.append((shown(found[1]), shown(found[2])))
    return pairs
