"""Names a test after what it calls, what comes of it, and the condition that decided that."""

import ast
import re
from collections.abc import Callable, Iterable, Sequence

from ....sandbox.guest.unit.request import SLOT, Test
from .conditions import snake as snake
from .decisions import Decisions
from .outcomes import EMPTY, checks, complaint_of, error_of, named, outcome_of, type_of
from .snippet import Snippet, imported

_LONGEST = 84
_ARTICLES = ("a", "an", "the")
_MOST_WORDS = 8  # from a docstring
_DUNDERS = {
    "getitem": "lookup",
    "setitem": "assignment",
    "delitem": "deletion",
    "contains": "membership",
    "iter": "iteration",
    "aiter": "iteration",
    "len": "length",
    "eq": "equality",
    "ne": "inequality",
    "lt": "less_than",
    "le": "at_most",
    "gt": "greater_than",
    "ge": "at_least",
    **dict.fromkeys(("enter", "aenter"), "as_context"),
    **dict.fromkeys(("reduce", "getstate", "setstate"), "pickling"),
}
_EVERYDAY = 3  # up to here, a number may be in a test by chance
_NUMBERS = {2: "two", 3: "three", 4: "four"}
_UNTOLD = ("__call__", "__getattr__", "__getitem__")  # steps that only fetch what is used
_VERBS = {
    *("add", "apply", "build", "calculate", "check", "clean", "collect", "combine", "compute", "convert", "count"),
    *("create", "decode", "encode", "ensure", "escape", "expand", "extract", "filter", "find", "fix", "format"),
    *("generate", "get", "group", "join", "load", "make", "merge", "normalize", "parse", "read", "remove", "render"),
    *("replace", "return", "set", "sort", "split", "strip", "transform", "turn", "update", "validate", "wrap"),
    *("write", "yield"),
}
_END_OF_CLAUSE = re.compile(r"[.,;:(]| and (?=the|an? )| using ")


class Namer:
    def __init__(self, tests: Sequence[Test], text_of: Callable[[str], str]) -> None:
        self._tests = tests
        self._decisions = Decisions({goal[0] for test in tests for goal in test["reaches"]}, text_of)

    def options(self, test: Test) -> list[str]:
        """The names that are true of it and say something, the best first."""
        siblings = self._siblings(test)
        conditions = self._conditions(test, siblings)
        if test["documented"]:
            start = error_of(test) or _options(test)
            endings = [f"{start}_{more}_as_documented" for more in ("", _history(test), *conditions)]
        elif error_of(test):
            endings = self._for_an_error(test, conditions)
        else:
            endings = self._for_a_result(test, siblings, conditions)
        names = (_joined([_subject(test), ending]) for ending in endings if ending.strip("_"))
        return list(dict.fromkeys(name for name in names if len(name) <= _LONGEST))

    def general(self, test: Test) -> list[str]:
        """For the ordinary cases of a function, which nothing sets apart."""
        endings = list(filter(None, (_purpose(self._decisions.summary(test), test), type_of(test))))
        siblings = self._siblings(test)
        if not test.get("aims") and (not siblings or test.get("is_ordinary", True)):
            endings += [*_types(test, ()), ""]
        names = [_joined([_subject(test), ending]) for ending in endings]
        return [] if error_of(test) else [name for name in names if len(name) <= _LONGEST]

    def _siblings(self, test: Test) -> list[Test]:
        return [other for other in self._tests if other is not test and other["subject"] == test["subject"]]

    def _for_an_error(self, test: Test, conditions: Sequence[str]) -> list[str]:
        error, complaint = error_of(test), complaint_of(test)
        cause = self._decisions.cause_of_error(test)
        endings = [f"{error}_{cause}"] if cause else []
        endings += [complaint, *(f"{error}_{trait}" for trait in _traits(test)), error]
        return endings + [f"{error}_{condition}" for condition in conditions]

    def _for_a_result(self, test: Test, siblings: Sequence[Test], conditions: Sequence[str]) -> list[str]:
        outcome = outcome_of(test, self._decisions.texts)
        if outcome == "returns_none" and self._decisions.only_checks(test):
            outcome = "accepts_valid_input"
        given = _joined([_options(test), _history(test)]).removeprefix("test")
        if given.removeprefix("_with_") == outcome.removeprefix("returns_"):
            given = ""
        endings = [f"{outcome}_{_unless_said(given, condition)}_{condition}" for condition in conditions]
        general = f"{outcome}_{given}"
        # A named result or an option says what the test is about, and its inputs are then rows.
        is_named = any(named(line.get("expected", "")) for line in checks(test))
        is_enough = (is_named and not _traits(test)) or (given and not conditions)
        endings.insert(0 if is_enough else len(endings), general)
        endings += [f"{given}_{condition}" for condition in conditions]  # in case those are too long
        return endings + [f"{outcome}_{given}_{count}" for count in _counts(test)]

    def _conditions(self, test: Test, siblings: Sequence[Test]) -> list[str]:
        types = _types(test, siblings) if siblings else []
        found = [*_members(test), *_traits(test), *types, *self._decisions.conditions(test, siblings)]
        limits = [(name, code) for name, code in _arguments(test).items() if code in self._decisions.limits]
        found += [f"when_{snake(name)}_is_{code}" for name, code in limits if int(code) > _EVERYDAY]
        options = {f"{word}_{snake(name)}" for name in test["options"] for word in ("with", "without")}
        return [each for each in dict.fromkeys(found) if each not in options]


def _unless_said(given: str, condition: str) -> str:
    return "" if f"_{given.strip('_').partition('_')[2]}_" in f"{condition}_" else given


def _member(label: str) -> str:
    name = label.rpartition(".")[2]
    return _DUNDERS.get(name.strip("_"), snake(name)) if name.startswith("__") else snake(name)


def _subject(test: Test) -> str:
    subject, before = test["subject"], test["before"]
    owner, dot, _ = subject.partition(".")
    if dot and before and not owner[:1].isupper():  # what a decorator or a factory returned
        owner = before[0].partition(".")[0]
    return f"{snake(owner)}_{_member(subject)}" if dot and not subject.endswith("__call__") else snake(owner)


def _purpose(summary: str, test: Test) -> str:
    """The first clause of a docstring, as in "parses_date", if it is short and says more than the name."""
    summary = " ".join(summary.split())
    clause = _END_OF_CLAUSE.split(summary)[0]
    is_whole = clause[:1].isalpha() and not summary[len(clause) :].startswith(":")  # as in "Parse a :class:`Rule`"
    if not is_whole or test["subject"].endswith("__"):
        return ""
    first, *rest = snake(clause.replace("'", "").replace("\u2019", "")).split("_")
    words = [word for word in rest if word not in (*_ARTICLES, "given")]
    if first == "given" or set(words) <= set(_subject(test).split("_")) or len(words) >= _MOST_WORDS:
        return ""
    if first in _ARTICLES:
        return "_".join(["returns", *words]) if test["subject"].rpartition(".")[2].islower() else ""
    return "_".join([_third_person(first) if first in _VERBS else first, *words])


def _third_person(verb: str) -> str:
    if verb.endswith("y"):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith("x") else f"{verb}s"


def _options(test: Test) -> str:
    on: list[str] = []
    off: list[str] = []
    for name, code in test["options"].items():
        value = Snippet(code).expression
        if isinstance(value, ast.Call) and len(value.keywords) == 1 and not value.args:  # an object of settings
            name, value = value.keywords[0].arg or name, value.keywords[0].value
        if isinstance(value, ast.Constant) and value.value is False:
            off.append(snake(name))
        elif isinstance(value, ast.Constant) and value.value is None:
            on.append(f"{snake(name)}_none")
        else:
            on.append(snake(name))
    words = ["with", "_and_".join(on[:3])] if on else []
    words += ["without", "_or_".join(off[:2])] if off else []
    return "_".join(words)


def _history(test: Test) -> str:
    subject, before = test["subject"], test["before"][1:]
    earlier = [label for label in before if "." in label and label != subject and not label.endswith(_UNTOLD)]
    if earlier:
        return f"after_{_member(earlier[-1])}"
    return "when_repeated" if subject in before else ""


def _arguments(test: Test) -> dict[str, str]:
    """The code that its subject is given, by parameter."""
    found: dict[str, str] = {}
    for line in test["lines"]:
        found |= dict(SLOT.findall(line.get("code", "")))
    return {name: code for name, code in found.items() if name in (*test.get("given", found), *test["options"])}


def _members(test: Test) -> list[str]:
    """The members of enums and the named constants that it starts from."""
    first = Snippet(test["lines"][0].get("code", ""))
    codes = [first.of(first.value)] if first.variable and first.value else []
    codes += [code for name, code in _arguments(test).items() if name not in test["options"]]
    values = [Snippet(code).expression for code in codes]
    return [f"for_{snake(each.attr)}" for each in values if isinstance(each, ast.Attribute) and imported(each.value)]


def _traits(test: Test) -> list[str]:
    """What is unusual about an argument."""
    found: list[str] = []
    for name, code in _arguments(test).items():
        if code == "0" or (code == "None" and name not in test["options"]):
            found.append(f"when_{snake(name)}_is_{EMPTY[code]}")
        elif code in EMPTY and code not in ("True", "False", "None"):
            found.append(f"for_empty_{snake(name)}")
        elif isinstance(Snippet(code).expression, ast.UnaryOp):
            found.append(f"for_negative_{snake(name)}")
    nodes = [node for line in test["lines"] for node in Snippet(line.get("code", "")).nodes()]
    has_path = any(isinstance(node, ast.BinOp) and getattr(node.left, "id", "") == "tmp_path" for node in nodes)
    if has_path and not any(getattr(node, "attr", "") in ("write_text", "write_bytes", "touch") for node in nodes):
        found.append("when_file_does_not_exist")
    if ("io", "BytesIO") in map(imported, nodes):
        found.append("for_binary_stream")
    return found + _commands(test, nodes)


def _commands(test: Test, nodes: Sequence[ast.AST]) -> list[str]:
    """The options of a command line, or else its first word."""
    if not {"args", "argv"} & set(test.get("given", ())):
        return []
    lines = [node.elts for node in nodes if isinstance(node, ast.List)]
    words = [str(word.value) for word in (lines[-1] if lines else ()) if isinstance(word, ast.Constant)]
    options = [snake(word.partition("=")[0]) for word in words if word.startswith("--")]
    return [f"with_{'_and_'.join(options[:2])}"] if options else []


def _counts(test: Test) -> list[str]:
    """How many arguments its `*args` gets."""
    slots = [name for line in test["lines"] for name, _ in SLOT.findall(line.get("code", ""))]
    counts = {name: sum(each.rpartition("_")[0] == name for each in slots) for name in test.get("given", ())}
    return [f"for_{_NUMBERS[count]}_{snake(name)}" for name, count in counts.items() if count in _NUMBERS]


def _type(node: ast.expr | None) -> str:
    """With that of what it holds, if that is more than plain values."""
    match node:
        case ast.Constant(value=value):
            return type(value).__name__
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(values=items):
            outer = "dict" if isinstance(node, ast.Dict) else "list"
            inner = [each for each in items if isinstance(each, ast.List | ast.Tuple | ast.Dict)]
            if not inner:
                return outer
            is_pairs = all(isinstance(each, ast.Tuple) and len(each.elts) == 2 for each in inner)
            return f"{outer}_of_{'pairs' if is_pairs else _type(inner[0]).replace('_of', 's_of', 1)}".rstrip("s") + "s"
        case ast.Call(func=ast.Name(id="iter")):
            return "iterator"
        case ast.Call(func=function) if (mark := imported(function)) and mark[1][0].isupper():
            return snake(mark[1])
        case _:
            return ""


def _types(test: Test, siblings: Sequence[Test]) -> list[str]:
    """Of its arguments, where most tests of its subject give another."""
    given = [_arguments(sibling) for sibling in siblings]
    found: list[str] = []
    for name, code in _arguments(test).items():
        own = _type(Snippet(code).expression)
        others = [_type(Snippet(each[name]).expression) for each in given if name in each]
        is_rare = others.count(own) * 2 < len(others) or (not others and own != "dict")
        is_unusual = own == "iterator" or (is_rare and own != "list")
        is_settings = name in test["options"] and snake(name) in own
        if is_unusual and not is_settings and own not in ("", "str", "int", "bool", "NoneType"):
            found.append(f"when_{snake(name)}_is_{own}")
    return found


def _joined(words: Iterable[str]) -> str:
    return "_".join(filter(None, "_".join(["test", *words]).split("_")))
