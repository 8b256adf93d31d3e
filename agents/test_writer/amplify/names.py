"""Names a test for its behaviour: the function, what comes of the call, and when."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from http import HTTPStatus

from ....sandbox.guest.amplify.request import RESULT, Find
from ....sandbox.guest.unit.request import Goal
from ...code.codebase import parse
from ..unit.conditions import circumstances as conditions_of
from ..unit.conditions import snake

_METHOD = re.compile(r"\.(get|post|put|patch|delete)\(")
_SENTENCE = re.compile(r"[A-Za-z]+(?: [A-Za-z]+){2,}")
_LONGEST = 80
_STATUSES = {302: "redirects", 301: "redirects", 303: "redirects", 307: "redirects", 200: ""}
_OF_THE_FRAMEWORK = ("get", "post", "put", "patch", "delete", "dispatch", "get_queryset", "handle", "clean", "save")


def name_for(find: Find, own: Sequence[Goal], text_of: Callable[[str], str], taken: Collection[str]) -> str | None:
    """`own` are the goals that no other new test reaches. None if no name would tell it from another test."""
    owner, _, function = find["subject"].rpartition(".")
    is_vague = function.startswith("__") or function in _OF_THE_FRAMEWORK
    subject = f"{owner.rpartition('.')[2]} {function}" if is_vague else function
    changes = find["changes"]
    conditions = list(_conditions(own, text_of))
    circumstances = [*changes[-1:], *conditions, " ".join(changes[-2:]), ""]
    method = _METHOD.search(find["action"])
    if method and any("method" in condition for condition in conditions):
        circumstances.insert(len(changes[-1:]), f"on {method[1]}")
    if changes and changes[-1].startswith(("with an unknown", "as ", "for ")):
        circumstances = [*conditions, *circumstances]
    elif changes and changes[-1].startswith("with ") and "empty" not in changes[-1]:
        about = changes[-1].partition(" of ")[0].rpartition(" ")[2]  # "when days above 28" says more than "with days"
        circumstances = [*(each for each in conditions if about in each.lower()), *circumstances]
    if complaint := _complaint(find):
        circumstances.insert(0 if not changes or "gives" in changes[-1] else 1, complaint)
    for circumstance in circumstances:
        for words in (
            f"{subject} {_outcome(find)} {circumstance}",
            f"{owner} {function} {_outcome(find)} {circumstance}",
        ):
            name = f"test_{snake(words)}"
            if name not in taken and len(name) <= _LONGEST and (circumstance or not changes):
                return name
    return None


def _outcome(find: Find) -> str:
    first = find["checks"][0]
    expected = first["expected"]
    if first["relation"] == "raises":
        return "raises " + first["code"].rstrip('")').rpartition(":")[2].rpartition(".")[2]
    if first["code"] == f"{RESULT}.status_code" and expected.isdigit():
        status = int(expected)
        return _STATUSES.get(status, f"returns {status}" if status in list(HTTPStatus) else "")
    if first["code"] == f"{RESULT}.exit_code":
        return "" if expected == "0" else "fails"
    if first["code"] == RESULT and expected in ("None", "True", "False"):
        return f"returns {expected}"
    return "is empty" if first["code"] == RESULT and expected in ('""', "[]", "{}") else ""


def _complaint(find: Find) -> str:
    """The first words of the error that it ends in."""
    if not _outcome(find).startswith(("raises", "fails", "returns 4")):
        return ""
    for check in find["checks"]:
        if said := _SENTENCE.findall(check["expected"].replace("\\n", ".").replace("n't", "nt")):
            return "with " + " ".join(said[0].split()[:6])
    return ""


def _conditions(own: Sequence[Goal], text_of: Callable[[str], str]) -> Iterator[str]:
    for path, line, to in sorted(own, key=lambda goal: goal[1]):
        module = parse(text_of(path)) or ast.Module([], [])
        for node in ast.walk(module):
            if to and isinstance(node, ast.If) and node.lineno == line:
                if found := conditions_of(module).get((line, to == node.body[0].lineno)):
                    yield found.words
            elif isinstance(node, ast.ExceptHandler) and node.type and node.body[0].lineno == line:
                first = node.type.elts[0] if isinstance(node.type, ast.Tuple) else node.type
                yield f"on {ast.unparse(first).rpartition('.')[2]}"
