"""Writes what the search found as a test file, for pytest or unittest."""

import ast
import builtins
import keyword
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from ....sandbox.guest.unit.request import SLOT, Line, Test, plain, slot
from ..app.render import numbered
from ..classes import UNITTEST
from .imports import Imports
from .layout import WIDTH, wrapped
from .names import Namer, snake
from .snippet import Snippet, is_variable
from .statements import Style as Style
from .statements import body_of, fixtures_of, indented

_LONGEST_VARIABLE = 14
_MOST_COLUMNS = 5
_MOST_ROWS = 6  # beyond which a mutant is not worth one more


@dataclass(frozen=True)
class Function:
    name: str
    tests: tuple[Test, ...]


def functions(tests: Sequence[Test], text_of: Callable[[str], str], taken: Collection[str] = ()) -> list[Function]:
    """Documented examples come first: the others were chosen for what they add to those.

    Tests that get the same name and differ only in values become rows of one. A test that no name fits is left out.
    """
    namer = Namer(tests, text_of)
    named: dict[str, list[Test]] = {}
    for test in sorted(tests, key=_order):
        options = [name for name in [*namer.options(test), *namer.general(test)] if name not in taken]
        name = next((name for name in options if name not in named or _can_join(named[name], test)), None)
        if name is None and "given" not in test:  # it is not the search's, and no other test stands in for it
            name = numbered([*options, f"test_{snake(test['subject'])}"][0], {*named, *taken})
        if name:
            named.setdefault(name, []).append(test)
    return [Function(name, tuple(group)) for name, group in named.items()]


def _order(test: Test) -> tuple[bool, str, str, bool]:
    return not test["documented"], _owner(test), test["subject"], bool(test["kills"])


def _can_join(group: Sequence[Test], test: Test) -> bool:
    is_full = bool(test["kills"]) and len(group) >= _MOST_ROWS
    return not is_full and _skeleton(group[0]) == _skeleton(test) and 0 < len(_varying([*group, test])) <= _MOST_COLUMNS


def _owner(test: Test) -> str:
    return [*test["before"], test["subject"]][0].partition(".")[0].lower()


def _fields(line: Line) -> tuple[str, str, str]:
    """Those that may have slots, as code."""
    words = line.get("message")
    message = slot("message", f'"{words}"') if words else ""
    code, expected = line.get("code", ""), line.get("expected", "")
    if SLOT.fullmatch(expected) and isinstance(checked := Snippet(code).expression, ast.Attribute):
        expected = slot(f"expected_{checked.attr}", plain(expected))
    return code, expected, message


def _skeleton(test: Test) -> list[object]:
    def emptied(line: Line) -> list[str]:
        return [SLOT.sub(r"<\1>", field) for field in _fields(line)]

    return [(line.get("check"), line.get("warns"), emptied(line)) for line in test["lines"]]


def _slots(test: Test) -> list[tuple[str, str]]:
    return [found for line in test["lines"] for field in _fields(line) for found in SLOT.findall(field)]


def _varying(tests: Sequence[Test]) -> dict[tuple[str, ...], list[int]]:
    """The values of each column, and the slots that take them."""
    columns: dict[tuple[str, ...], list[int]] = {}
    for index, column in enumerate(zip(*map(_slots, tests), strict=True)):
        values = tuple(value for _, value in column)
        if len(set(values)) > 1:
            columns.setdefault((column[0][0], *values), []).append(index)
    return columns


def _body(test: Test, style: Style, columns: Mapping[int, str], taken: Collection[str] = ()) -> list[str]:
    """`columns` are the parameters that take the place of some slots."""
    numbers = count()
    lines: list[Line] = []
    for line in test["lines"]:
        code, expected, message = (
            SLOT.sub(lambda found: columns.get(next(numbers), found[2]), field) for field in _fields(line)
        )
        lines.append({**line, "code": code, "expected": expected, "message": message})
    body = Snippet("\n".join(body_of(lines, style)))
    names: dict[str, str] = {}
    uses = [node for node in body.names() if is_variable(node)]
    last_lines = {node.id: node.lineno for node in uses}
    for node in uses:
        variable = node.id
        if variable in names:
            continue
        # The name of an object that this one is made from, and takes the place of, is free again.
        in_use = [name for other, name in names.items() if last_lines[other] != node.lineno]
        word = snake(test["variables"].get(variable, "")) or "result"
        names[variable] = _variable_name(word, in_use, taken)
    return body.replaced(lambda node: names.get(node.id) if isinstance(node, ast.Name) else None).split("\n")


def _variable_name(word: str, used: Collection[str], taken: Collection[str]) -> str:
    """`used` are the test's other variables."""
    words = word.split("_")
    options = [word]
    if len(word) > _LONGEST_VARIABLE:
        options = [words[-1], "".join(each[0] for each in words) if len(words) > 2 else word, word]
    options = [each for each in options if not hasattr(builtins, each)]
    options.append(f"other_{word}" if word in used else f"{word}_obj")
    options += [f"{word}_{number}" for number in range(2, 12)]
    return _free(options, {*used, *taken})


def _free(options: Sequence[str], taken: Collection[str]) -> str:
    reserved = (
        "self",
        "pytest",
        "unittest",
        "request",
        "output",
        "cases",
        "x",
        "y",
        "z",
        "path",
        "scenario",
        "tmp_path",
    )
    free = (name for name in options if name not in taken and name not in reserved)
    return next(name for name in free if name.isidentifier() and not keyword.iskeyword(name))


def render(
    found: Sequence[Function],
    *,
    heading: str,
    packages: Collection[str],
    style: Style = "pytest",
    holder: str = "",
    base_class: str = "",
    modules: Mapping[str, str] | None = None,
) -> str:
    """`holder` names the class of a unittest file, and `base_class` what it inherits from. See `Imports` too."""
    bodies = ["\n".join(_body(test, style, {})) for function in found for test in function.tests]
    module, _, name = (base_class or UNITTEST).rpartition(".")
    base = UNITTEST if module == "unittest" else f'__("{module}:{name}")'
    everything = Snippet("\n".join([*bodies, base] if style == "unittest" else bodies))
    imports = Imports(everything, packages, modules or {})
    taken = imports.names | {node.id for node in everything.names() if hasattr(builtins, node.id)}
    indent = "    " if style == "unittest" else ""
    blocks: list[str] = []
    for function in found:
        lines: list[str] = []
        for line in imports.spell("\n".join(_function(function, style, taken))).split("\n"):
            lines += wrapped(indent + line if line else line)
        blocks.append("\n".join(lines))
    if style == "unittest":
        code = f"class {holder}({imports.spell(base)}):\n" + "\n\n".join(blocks)
    else:
        code = "\n\n\n".join(blocks)
    top = [f'"""{heading}"""'] if heading else []
    return "\n\n".join([*top, *imports.lines(code)]) + f"\n\n\n{code}\n"


def _function(function: Function, style: Style, taken: set[str]) -> list[str]:
    tests = function.tests
    columns = _varying(tests)
    names: list[str] = []
    for name, *_ in columns:
        options = [name, f"{name}_value", *(f"{name}_{number}" for number in range(2, 9))]
        names.append(_free(options, {*taken, *names}))
    by_slot = {index: name for name, indexes in zip(names, columns.values(), strict=True) for index in indexes}
    body = _body(tests[0], style, by_slot, {*taken, *names})
    if not names:
        parameters = "self" if style == "unittest" else ", ".join(fixtures_of(body))
        return [f"def {function.name}({parameters}):", *indented(body)]
    rows: list[str] = []
    for at in range(1, len(tests) + 1):
        row = ", ".join(values[at] for values in columns)
        rows.append(f"({row})," if len(names) > 1 else f"{row},")
    listed = ", ".join(names)
    if style == "unittest":
        subtest = [f"with self.subTest({names[0]}={names[0]}):", *indented(body)]
        loop = [f"for {listed} in cases:", *indented(subtest)]
        return [f"def {function.name}(self):", *indented(["cases = [", *indented(rows), "]", *loop])]
    short = f'@pytest.mark.parametrize("{listed}", [{" ".join(rows)[:-1]}])'
    parameters = ", ".join([*fixtures_of(body), *names])
    if len(names) == 1 and len(short) <= WIDTH:
        return [short, f"def {function.name}({parameters}):", *indented(body)]
    marks = indented([f'"{listed}",', "[", *indented(rows), "],"])
    return ["@pytest.mark.parametrize(", *marks, ")", f"def {function.name}({parameters}):", *indented(body)]
