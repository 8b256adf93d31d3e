"""Lists the imports that could give each name that a report uses. The probe finds out which one does."""

import ast
import builtins
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from ...code.codebase import Codebase
from .syntax import IMPORTS, all_reads, all_writes, walk_all
from .tokens import expression

_MAX_NAMES = 60
_ALIASES = {"np": "numpy", "pd": "pandas", "dt": "datetime", "ET": "xml.etree.ElementTree", "pytest": "pytest"}
_NEVER = {"antigravity", "this", "idlelib", "turtle", "turtledemo", "tkinter", "test"}  # importing these does things
_STANDARD = {
    "datetime": "datetime date time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "pathlib": "Path PurePath PurePosixPath PureWindowsPath PosixPath",
    "collections": "OrderedDict defaultdict namedtuple deque Counter ChainMap",
    "dataclasses": "dataclass field asdict",
    "enum": "Enum IntEnum Flag auto",
    "io": "StringIO BytesIO",
    "pprint": "pprint",
    "copy": "copy deepcopy",
    "functools": "partial reduce wraps lru_cache",
    "itertools": "chain count cycle islice product repeat",
    "operator": "itemgetter attrgetter",
    "math": "inf nan pi",
    "textwrap": "dedent",
    "types": "SimpleNamespace",
    "typing": "Any Callable Dict Generic List Literal NamedTuple Optional Set Tuple TypedDict TypeVar Union",
    "unittest": "TestCase mock",
    "uuid": "UUID uuid4",
    "zoneinfo": "ZoneInfo",
}


@dataclass(frozen=True)
class Binding:
    name: str
    written: str  # the report's own import, if it has one
    options: list[str]
    attributes: list[str]
    called: bool


def bindings(codebase: Codebase, nodes: Sequence[ast.stmt], expressions: Sequence[str]) -> list[Binding]:
    code: list[ast.AST] = [node for node in nodes if not isinstance(node, IMPORTS)]
    code += filter(None, map(expression, expressions))
    written, starred = _written(nodes)
    used = all_reads(code)
    own = all_writes(code)
    parts = list(walk_all(code))
    lookups = [part for part in parts if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Load)]
    found: list[Binding] = []
    for name in sorted(used - {"__file__", "__name__"})[:_MAX_NAMES]:
        if name not in written and (name in own or hasattr(builtins, name)):
            continue
        attributes = {lookup.attr for lookup in lookups if _is(lookup.value, name)}
        called = any(isinstance(part, ast.Call) and _is(part.func, name) for part in parts)
        options = [written.get(name, ""), *(f"from {module} import {name}" for module in starred)]
        options += _guesses(codebase, name, written, sorted(attributes))
        found.append(Binding(name, options[0], list(dict.fromkeys(filter(None, options))), sorted(attributes), called))
    return found


def _abbreviates(name: str, package: str) -> bool:
    """As in `sp` for scipy, or a slip of the fingers."""
    short = 2 <= len(name) <= 4 and re.match(".*".join(map(re.escape, name)), package)
    return bool(short or get_close_matches(name.lower(), [package.lower()], cutoff=0.8))


def _is(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _written(nodes: Sequence[ast.stmt]) -> tuple[dict[str, str], list[str]]:
    written: dict[str, str] = {}
    starred: list[str] = []
    for node in nodes:
        if not isinstance(node, IMPORTS):
            continue
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            if isinstance(node, ast.Import):
                # `import a.b` and `import a.c` both bind `a`, and both are needed.
                earlier = [line for line in written.get(name, "").split("\n") if line.startswith("import ")]
                written[name] = "\n".join(dict.fromkeys([*earlier, ast.unparse(ast.Import([alias]))]))
            elif alias.name == "*":
                starred.append(node.module or "")
            else:
                written[name] = ast.unparse(ast.ImportFrom(node.module, [alias], node.level))
    return written, starred


def _guesses(codebase: Codebase, name: str, written: dict[str, str], attributes: list[str]) -> list[str]:
    packages, dotted = codebase.packages[:3], bool(attributes)
    standard = [f"from {module} import {name}" for module, names in _STANDARD.items() if name in names.split()]
    if name in sys.stdlib_module_names and name not in _NEVER:
        standard.insert(0 if dotted else len(standard), f"import {name}")
    if name in _ALIASES:
        standard.append(f"import {_ALIASES[name]} as {name}".replace("pytest as ", ""))
    if name in written:
        library = written[name].split()[1].partition(".")[0]
        if not get_close_matches(library, codebase.packages, cutoff=0.75):
            return standard  # another library's name is not ours to replace
    project = [f"import {name}"] if name in codebase.packages else []
    submodules = [f"import {name}.{part}" for part in attributes if f"{name}.{part}" in codebase.modules]
    project += ["\n".join(submodules)]
    project += [f"from {package} import {name}" for package in packages] + [codebase.import_for(name) or ""]
    project += [f"from {symbol.module} import {name}" for symbol in codebase.find(name)[:3] if symbol.qualname == name]
    aliased = [f"import {package} as {name}" for package in packages if dotted and _abbreviates(name, package)]
    if codebase.find(name) or name in codebase.packages:
        return project + standard + aliased
    return standard + project + aliased
