"""Writes what the search found as a test file, for pytest or unittest."""

import builtins
import keyword
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from ....sandbox.guest.unit.request import SLOT, Line, Test, plain
from ..app.render import numbered
from ..classes import UNITTEST
from . import names as naming
from .layout import STRING, WIDTH, wrapped
from .statements import Style as Style
from .statements import body_of, fixtures_of, indented

_IMPORTED = re.compile(r'__\("([\w.]+):(\w+)([\w.]*)"\)')
_VARIABLE = re.compile(rf"{STRING}|\bv\d+\b")
_BY_NAME = (
    "datetime",
    "decimal",
    "fractions",
    "collections",
    "pathlib",
    "uuid",
    "ipaddress",
    "django",
    "click",
    "itertools",
)
_LONGEST_VARIABLE = 14
_MOST_COLUMNS = 5


@dataclass(frozen=True)
class Function:
    name: str
    tests: tuple[Test, ...]


def functions(tests: Sequence[Test], text_of: Callable[[str], str]) -> list[Function]:
    """Documented examples come first: the others were chosen for what they add to those.

    Tests become rows of one only if they differ in nothing but values, and no name tells them apart.
    """
    namer = naming.Namer(tests, text_of)
    named: dict[str, list[Test]] = {}
    for test in sorted(tests, key=lambda test: (not test["documented"], _owner(test), test["subject"])):
        options = namer.options(test)
        alike = [name for name in options if name in named and _can_join(named[name], test)]
        free = [name for name in options if name not in named]
        preferred = alike + free if test["documented"] else free + alike
        name = preferred[0] if preferred else _another(options[0], test, named)
        named.setdefault(name, []).append(test)
    return [Function(name, tuple(group)) for name, group in named.items()]


def _can_join(group: Sequence[Test], test: Test) -> bool:
    return _skeleton(group[0]) == _skeleton(test) and len(_varying([*group, test])) <= _MOST_COLUMNS


def _another(name: str, test: Test, taken: Mapping[str, Sequence[Test]]) -> str:
    """With a word of its code that the test of that name lacks."""
    known = {*_words(taken[name][0]), *name.split("_")}
    words = [word for word in _words(test) if word not in known]
    stem, documented, _ = name.partition("_as_documented")
    options = (f"{stem}_with_{word}{documented}" for word in words)
    return next((option for option in options if option not in taken), None) or numbered(name, taken)


def _words(test: Test) -> list[str]:
    code = " ".join(plain(line.get("code", "") + " " + line.get("expected", "")) for line in test["lines"])
    return [word for word in naming.snake(code).split("_") if len(word) > 2 and word.isalpha()]


def _owner(test: Test) -> str:
    return [*test["before"], test["subject"]][0].partition(".")[0].lower()


def _skeleton(test: Test) -> str:
    return SLOT.sub(r"<\1>", "\n".join(_body(test["lines"], {}, "pytest")))


def _slots(test: Test) -> list[tuple[str, str]]:
    return SLOT.findall("\n".join(_body(test["lines"], {}, "pytest")))


def _varying(tests: Sequence[Test]) -> dict[tuple[str, ...], list[int]]:
    """The values of each column, and the slots that take them."""
    columns: dict[tuple[str, ...], list[int]] = {}
    for index, column in enumerate(zip(*map(_slots, tests), strict=True)):
        values = tuple(value for _, value in column)
        if len(set(values)) > 1:
            columns.setdefault((column[0][0], *values), []).append(index)
    return columns


def _body(lines: Sequence[Line], variables: dict[str, str], style: Style, taken: Collection[str] = ()) -> list[str]:
    body = body_of(lines, style)
    names: dict[str, str] = {}

    def rename(found: re.Match[str]) -> str:
        if found[0][0] != "v":
            return found[0]
        if found[0] not in names:
            word = naming.snake(variables.get(found[0], "")) or "result"
            names[found[0]] = _variable_name(word, names.values(), taken)
        return names[found[0]]

    return [_VARIABLE.sub(rename, each) for each in body]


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


class _Imports:
    def __init__(self, text: str, packages: Collection[str]) -> None:
        wanted = sorted({(module, name) for module, name, _ in _IMPORTED.findall(text)})
        whole = {module for module, _ in wanted if module.partition(".")[0] not in (*packages, *_BY_NAME)}
        self.names = {module.partition(".")[0] for module in whole}
        self._packages = packages
        self._whole = whole
        self._spelled: dict[tuple[str, str], str] = {}
        self._from: dict[str, list[str]] = {}
        for module, name in wanted:
            local = name
            if module not in whole:
                # pytest would collect an imported test_* or Test*.
                is_collected = name.lower().startswith("test") and name != "TestCase"
                if name in self.names or hasattr(builtins, name) or is_collected:
                    local = f"{module.rpartition('.')[2].strip('_')}_{name}".removeprefix("test")
                self._from.setdefault(module, []).append(name if local == name else f"{name} as {local}")
                self.names.add(local)
            self._spelled[module, name] = f"{module}.{name}" if module in whole else local

    def spell(self, text: str) -> str:
        return _IMPORTED.sub(lambda found: self._spelled[found[1], found[2]] + found[3], text)

    def lines(self, text: str) -> list[str]:
        whole = self._whole | {name for name in ("pytest", "unittest") if re.search(rf"[@ (]{name}\.\w", text)}
        statements = [(module, f"import {module}") for module in sorted(whole)]
        for module, names in self._from.items():
            line = f"from {module} import {', '.join(names)}"
            long = "\n".join([f"from {module} import (", *(f"    {name}," for name in names), ")"])
            statements.append((module, line if len(wrapped(f"({line})")) == 1 else long))
        standard: list[str] = []
        third_party: list[str] = []
        own: list[str] = []
        for module, statement in statements:
            top = module.partition(".")[0]
            if top in self._packages:
                own.append(statement)
            elif top in sys.stdlib_module_names:
                standard.append(statement)
            else:
                third_party.append(statement)
        return ["\n".join(block) for block in (standard, third_party, own) if block]


def render(
    found: Sequence[Function],
    *,
    heading: str,
    packages: Collection[str],
    style: Style = "pytest",
    holder: str = "",
    base_class: str = "",
    comment: Callable[[Test], str] = lambda _test: "",
) -> str:
    """`holder` names the class of a unittest file, and `base_class` what it inherits from."""
    bodies = ["\n".join(_body(test["lines"], {}, style)) for function in found for test in function.tests]
    everything = "\n".join(bodies)
    module, _, name = (base_class or UNITTEST).rpartition(".")
    base = UNITTEST if module == "unittest" else f'__("{module}:{name}")'
    imports = _Imports(f"{everything}\n{base}" if style == "unittest" else everything, packages)
    taken = imports.names | {word for word in re.findall(r"\b(\w+)\(", everything) if hasattr(builtins, word)}
    indent = "    " if style == "unittest" else ""
    blocks: list[str] = []
    for function in found:
        lines: list[str] = []
        for line in _function(function, style, taken, comment):
            lines += wrapped(indent + imports.spell(line) if line else line)
        blocks.append("\n".join(lines))
    if style == "unittest":
        code = f"class {holder}({imports.spell(base)}):\n" + "\n\n".join(blocks)
    else:
        code = "\n\n\n".join(blocks)
    top = [f'"""{heading}"""'] if heading else []
    return "\n\n".join([*top, *imports.lines(code)]) + f"\n\n\n{code}\n"


def _function(function: Function, style: Style, taken: set[str], comment: Callable[[Test], str]) -> list[str]:
    tests = function.tests
    columns = _varying(tests)
    names: list[str] = []
    for name, *_ in columns:
        options = [name, f"{name}_value", *(f"{name}_{number}" for number in range(2, 9))]
        names.append(_free(options, {*taken, *names}))
    by_slot = {index: name for name, indexes in zip(names, columns.values(), strict=True) for index in indexes}
    numbers = count()
    body = _body(tests[0]["lines"], tests[0]["variables"], style, {*taken, *names})
    body = [_plainer(SLOT.sub(lambda found: by_slot.get(next(numbers), found[2]), line)) for line in body]
    if not names:
        note = [f"# {text}" for text in comment(tests[0]).splitlines()]
        parameters = "self" if style == "unittest" else ", ".join(fixtures_of(body))
        return [f"def {function.name}({parameters}):", *indented([*note, *body])]
    rows: list[str] = []
    for at, test in enumerate(tests, start=1):
        row = ", ".join(values[at] for values in columns)
        rows += [f"# {text}" for text in comment(test).splitlines()]
        rows.append(f"({row})," if len(names) > 1 else f"{row},")
    listed = ", ".join(names)
    if style == "unittest":
        subtest = [f"with self.subTest({names[0]}={names[0]}):", *indented(body)]
        loop = [f"for {listed} in cases:", *indented(subtest)]
        return [f"def {function.name}(self):", *indented(["cases = [", *indented(rows), "]", *loop])]
    short = f'@pytest.mark.parametrize("{listed}", [{" ".join(rows)[:-1]}])'
    parameters = ", ".join([*fixtures_of(body), *names])
    if len(names) == 1 and len(short) <= WIDTH and len(rows) == len(tests):
        return [short, f"def {function.name}({parameters}):", *indented(body)]
    marks = indented([f'"{listed}",', "[", *indented(rows), "],"])
    return ["@pytest.mark.parametrize(", *marks, ")", f"def {function.name}({parameters}):", *indented(body)]


def _plainer(line: str) -> str:
    found = re.fullmatch(r"(\s*assert )\(([^()]*(?:\([^()]*\)[^()]*)*|hash\(.*)\) is (True|False)", line)
    if found and found[3] == "True":
        return found[1] + found[2]
    line = re.sub(r"^(\s*assert )\((.*) in (\w+)\) is False$", r"\1\2 not in \3", line)
    return re.sub(r"assertIs\((.*), None\)$", r"assertIsNone(\1)", line)
