"""Names a test for its behaviour: what is called, what comes of the call, and when."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from ....sandbox.guest.amplify.request import RESULT, Check, Find
from ....sandbox.guest.unit.request import Goal
from ...code.codebase import parse
from ..unit.conditions import Circumstance, snake
from ..unit.conditions import circumstances as conditions_of

_CLAUSE = re.compile(r"[A-Za-z]+(?: [A-Za-z]+)+")
_GIVEN = re.compile(r""" (\\?["'])[\w.-]+\1(?= )""")  # a value that a message repeats
_LONGEST = 90
_MOST_QUOTED = 8  # words of a message
_MOST_SHOWN = 5
_REDIRECTS = ("301", "302", "303", "307", "308")
_LOOSE_ENDS = ("a", "an", "the", "to", "of", "for", "with", "and", "or", "at", "in", "on", "from", "is", "as", "by")
_LACKS = ("without ", "with empty ", "with an unknown ")
_SPECIAL = ("__init__", "__str__", "__repr__", "__len__", "__iter__", "clean", "save")


def name_for(find: Find, own: Sequence[Goal], text_of: Callable[[str], str], taken: Collection[str]) -> str | None:
    """`own` are the goals that no other new test reaches. None if no name would tell it from another test."""
    outcome = _outcome(find)
    for circumstance in _circumstances(find, outcome, list(_conditions(own, text_of))):
        for subject in _subjects(find):
            name = f"test_{snake(f'{subject} {outcome} {circumstance}')}"
            if (outcome or circumstance) and name not in taken and len(name) <= _LONGEST:
                return name
    return None


def _subjects(find: Find) -> list[str]:
    """What the test itself calls. A reader does not see the functions behind it."""
    if find["entry"]:
        return [find["entry"]]
    owner, _, function = find["subject"].rpartition(".")
    return [f"{owner} {function}"] if function in _SPECIAL else [function, f"{owner} {function}"]


def _circumstances(find: Find, outcome: str, conditions: list[Circumstance]) -> Iterator[str]:
    """The best first. The last change need not be why a call is refused, unless it took something away."""
    change = find["changes"][-1] if find["changes"] else ""
    is_refusal = outcome.startswith(("raises", "fails", "returns 4", "returns 5", "redirects"))
    about = change.partition(" of ")[0].rpartition(" ")[2]
    if outcome.startswith("sets ") and outcome.removeprefix("sets ") in change.split():  # it would only be said twice
        yield from (each.words for each in conditions if " of " in change and about in each.words)
        yield ""
    if change.startswith(_LACKS) or change.endswith(("fails", "declined", "signed out")):
        yield change
    if " of " in change:  # "when days is above 28" says more than "with days of 29"
        yield from (each.words for each in conditions if about in each.words)
    if is_refusal and (said := _quoted(find["checks"])):
        yield f"saying {said}"
    if not is_refusal or not change.startswith("with "):
        yield change
    yield from (each.words for each in conditions if each.is_plain)
    if len(find["changes"]) > 1:
        yield " ".join(find["changes"][-2:])
    yield change


def _outcome(find: Find) -> str:
    first, *rest = find["checks"]
    expected = first["expected"]
    if first["relation"] == "raises":
        return "raises " + first["code"].rstrip('")').rpartition(":")[2].rpartition(".")[2]
    if first["code"] == f"{RESULT}.exit_code":
        return _success(find, rest, "prints") if expected == "0" else "fails"
    if first["code"] == f"{RESULT}.status_code" and expected.isdigit():
        if expected in _REDIRECTS:
            return _effect(rest) or "redirects"
        return _success(find, rest, "shows") if expected == "200" else f"returns {expected}"
    if first["code"] == RESULT and expected in ("None", "True", "False"):
        return f"returns {expected}"
    if first["code"] == RESULT and expected in ('""', "[]", "{}"):
        return "is empty"
    return _effect(find["checks"]) or _success(find, find["checks"], "gives")


def _success(find: Find, checks: Sequence[Check], verb: str) -> str:
    if effect := _effect(checks):
        return effect
    if any(check["expected"] == "[]" and check["code"].endswith(("json", "json()")) for check in checks):
        return "returns an empty list"
    if find["changes"]:
        return ""
    said = _quoted([check for check in checks if check["relation"] != "lacks"])
    if said and len(said.split()) <= _MOST_SHOWN:
        return f"{verb} {said}"
    return "succeeds" if find["entry"] else ""


def _effect(checks: Sequence[Check]) -> str:
    return next((check["effect"] for check in checks if check["effect"]), "")


def _quoted(checks: Sequence[Check]) -> str:
    """The first clause of a message, if it is short enough to be told whole."""
    for check in checks:
        clauses = _CLAUSE.findall(_GIVEN.sub("", check["expected"].replace("\\n", ".").replace("n't", "nt")))
        words: list[str] = clauses[0].split() if clauses else []
        while words and words[-1].lower() in _LOOSE_ENDS:
            words.pop()
        if 1 < len(words) <= _MOST_QUOTED:
            return " ".join(words)
    return ""


def _conditions(own: Sequence[Goal], text_of: Callable[[str], str]) -> Iterator[Circumstance]:
    for path, line, to in sorted(own, key=lambda goal: goal[1]):
        module = parse(text_of(path)) or ast.Module([], [])
        for node in ast.walk(module):
            if to and isinstance(node, ast.If) and node.lineno == line:
                found = conditions_of(module).get((line, to == node.body[0].lineno))
                words = found.words.split("_") if found else []
                # The entry has the method, and "pk is not pk" has lost what told its sides apart.
                if found and "method" not in words and len(set(words)) == len(words):
                    yield found
            elif isinstance(node, ast.ExceptHandler) and node.type and node.body[0].lineno == line:
                first = node.type.elts[0] if isinstance(node.type, ast.Tuple) else node.type
                yield Circumstance(f"on {ast.unparse(first).rpartition('.')[2]}", is_plain=True)
