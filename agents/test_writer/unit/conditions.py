"""Puts the branch that a test takes into words, for its name."""

import ast
import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

_MOST_WORDS = 7
_SIGNS = {
    "/": "slash",
    ".": "dot",
    "-": "dash",
    "_": "underscore",
    "#": "hash",
    "@": "at sign",
    "\n": "newline",
    "\t": "tab",
    "\\": "backslash",
    "*": "star",
    '"': "quote",
    "'": "apostrophe",
    "\r": "carriage return",
    "(": "bracket",
    ")": "bracket",
    "[": "bracket",
    "]": "bracket",
    "{": "brace",
    "}": "brace",
}
# For each comparison, the words for when it holds and for when it does not.
_RELATIONS: dict[type[ast.cmpop], tuple[str, str]] = {
    ast.Eq: ("is", "is not"),
    ast.Is: ("is", "is not"),
    ast.NotEq: ("is not", "is"),
    ast.IsNot: ("is not", "is"),
    ast.Lt: ("is below", "is at least"),
    ast.LtE: ("is at most", "is above"),
    ast.Gt: ("is above", "is at most"),
    ast.GtE: ("is at least", "is below"),
    ast.In: ("is in", "is not in"),
    ast.NotIn: ("is not in", "is in"),
}
_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
_IDIOMS = {"is below 0": "is negative", "is above 0": "is positive", "is 0": "is zero", "is not 0": "is not zero"}
_PREDICATES = {"startswith": ("starts with", "does not start with"), "endswith": ("ends with", "does not end with")}


def snake(name: str) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", name)
    return "_".join(re.findall(r"[a-z0-9]+", name.lower()))


def sign_name(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if not character.isascii():
        return "non ascii"
    return unicodedata.name(character, "control character").lower().removesuffix(" sign")


def text_in_words(text: str) -> str:
    """Empty if it is too long, or words would not tell it."""
    if not text:
        return "empty"
    if len(set(text)) == 1 and not text.isalnum() and len(text) < 3:
        return "double " * (len(text) - 1) + sign_name(text[0])
    is_wordy = re.fullmatch(r"[A-Za-z0-9]+([ _-][A-Za-z0-9]+){0,2}", text)
    return text if is_wordy and len(text) <= 20 else ""


class Circumstance(NamedTuple):
    words: str
    is_plain: bool  # it speaks of a parameter or an attribute, which a caller knows of, and not of a local variable


def circumstances(module: ast.Module) -> dict[tuple[int, bool], Circumstance]:
    """By the line of each `if`, and whether its body is entered."""
    found: dict[tuple[int, bool], Circumstance] = {}
    for function in ast.walk(module):
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        known = {snake(node.arg) for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        for node in ast.walk(function):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
                known.add(snake(node.attr))
        for node in [node for node in ast.walk(function) if isinstance(node, ast.If)]:
            for holds in (True, False):
                words = snake(said(node.test, holds))
                if any(
                    len(word) < 3 and word not in known and f"_{word}_" in f"{words}_" for word in _names(node.test)
                ):
                    continue  # such as `i`, which means nothing to a reader of the test
                if words and words.count("_") < _MOST_WORDS:
                    is_plain = any(f"_{name}_" in f"{words}_" for name in known)
                    found[node.lineno, holds] = Circumstance(words, is_plain)
    return found


def _names(test: ast.expr) -> list[str]:
    return [snake(node.id) for node in ast.walk(test) if isinstance(node, ast.Name)]


def said(test: ast.expr, holds: bool, known: Collection[str] | None = None) -> str:
    """With `known`, only what speaks of those variables and of no others."""
    parts = [part for part in _known_parts(test, holds) if known is None or _is_about(part[0], known)]
    return next(filter(None, (_said(*part) for part in reversed(parts))), "")


def kind_of_input(test: ast.expr, holds: bool, texts: Collection[str]) -> str:
    """As in "for draft": the member of an enum, or the one of these `texts`, that some variable was found to be."""
    for part, is_true in reversed(_known_parts(test, holds)):
        match part:
            case ast.Compare(ops=[op], comparators=[other]) if _RELATIONS[type(op)][not is_true] == "is":
                is_named = isinstance(other, ast.Attribute) and not _variables(other)
                is_given = isinstance(other, ast.Constant) and other.value in texts
                if (is_named or is_given) and len(_noun(other)) > 2:
                    return f"for {_noun(other)}"
            case _:
                pass
    return ""


def _known_parts(test: ast.expr, holds: bool) -> list[tuple[ast.expr, bool]]:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _known_parts(operand, not holds)
        case ast.BoolOp(op=op, values=values) if isinstance(op, ast.And) == holds:  # only then is each part known
            return [part for value in values for part in _known_parts(value, holds)]
        case _:
            return [(test, holds)]


def _variables(test: ast.expr) -> set[str]:
    """Classes, constants and what is called are none."""
    fixed: set[ast.AST] = set()
    for node in ast.walk(test):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            fixed.add(node.func)
            fixed.update(ast.walk(node.args[-1]) if node.func.id == "isinstance" else ())
    names = {node.id for node in ast.walk(test) if isinstance(node, ast.Name) and node not in fixed}
    return {name for name in names if not name.lstrip("_")[:1].isupper()}


def _is_about(test: ast.expr, known: Collection[str]) -> bool:
    return bool(_variables(test)) and _variables(test) <= set(known)


def _said(test: ast.expr, holds: bool) -> str:
    match test:
        case ast.Compare(left=ast.Constant() as left, ops=[op], comparators=[right]) if type(op) in _MIRRORED:
            return _comparison(right, _RELATIONS[_MIRRORED[type(op)]][not holds], left)
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            return _comparison(left, _RELATIONS[type(op)][not holds], right)
        case ast.Call(func=ast.Name(id="isinstance"), args=[subject, kind]):
            return _sentence(_noun(subject), "is" if holds else "is not", _noun(kind))
        case ast.Call(func=ast.Name(id="callable"), args=[subject]):
            return _sentence(_noun(subject), "is" if holds else "is not", "callable")
        case ast.Call(func=ast.Name(id="hasattr"), args=[subject, name]):
            return _sentence(_noun(subject), "has" if holds else "has no", _noun(name))
        case ast.Call(func=ast.Attribute(value=subject, attr=method), args=[part]) if method in _PREDICATES:
            return _sentence(_noun(subject), _PREDICATES[method][not holds], _noun(part))
        case ast.Call(func=ast.Name(id=name), args=[ast.Name(id=subject)]) if name.lstrip("_").startswith("is_"):
            return _sentence(subject, "is" if holds else "is not", name.lstrip("_")[3:])
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name.lstrip("_").startswith("is_"):
            return _flag(name, holds)
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call(func=ast.Attribute(attr="get")):
            return _flag(_noun(test), holds)
        case _:
            return ""


def _flag(name: str, holds: bool) -> str:
    name = name.strip("_")
    if not name:
        return ""
    if name.startswith("is_"):
        return f"when {'' if holds else 'not'} {name[3:]}"
    return f"{'with' if holds else 'without'} {name.removeprefix('has_')}"


def _comparison(left: ast.expr, relation: str, right: ast.expr) -> str:
    if isinstance(right, ast.Constant) and right.value is None:
        return _flag(_noun(left), relation == "is not")
    if isinstance(left, ast.Constant) and relation.endswith(" in"):
        return _sentence(_noun(right), "has no" if "not" in relation else "has", _noun(left))
    other = _noun(right)
    if isinstance(right, ast.Tuple | ast.List):
        relation = relation.removesuffix(" in")
    idiom = _IDIOMS.get(f"{relation} {other}")
    return _sentence(_noun(left), idiom) if idiom else _sentence(_noun(left), relation, other)


def _sentence(*words: str) -> str:
    return " ".join(["when", *words]) if all(words) else ""


def _noun(node: ast.expr) -> str:
    """Empty for what a few words cannot tell."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name if name != "self" else ""
        case ast.Constant(value=str(text)):
            return text_in_words(text)
        case ast.Subscript(slice=ast.Constant(value=str(key))):
            return text_in_words(key)
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(key)), *_]):
            return text_in_words(key)
        case ast.Constant(value=int(number)):
            return str(number)
        case ast.Call(func=ast.Name(id="len"), args=[sized]):
            return _noun(sized) and f"{_noun(sized)} length"
        case ast.Call(func=ast.Name(id="abs"), args=[inner]) | ast.Call(func=ast.Attribute(value=inner, attr="lower")):
            return _noun(inner)
        case ast.Tuple(elts=[first, second]) | ast.List(elts=[first, second]):
            return _noun(first) and _noun(second) and f"{_noun(first)} or {_noun(second)}"
        case _:
            return ""
