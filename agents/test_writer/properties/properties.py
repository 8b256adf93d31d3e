"""Chooses among the properties that hold, and writes them and the suspects as test files."""

import re
from collections.abc import Collection, Mapping, Sequence

from ..unit.layout import wrapped
from .answers import Property, Suspect
from .render import Imports, bound_in

_MOST = 12
_FILLED = 4  # up to this many, those that say little are taken too
_BUILT = re.compile(r'st\.builds\(__\("[\w.]+:(?:\w+\.)*(\w+)"\)')
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_SETTINGS = """\
# The same inputs on every run, with no time limit and nothing saved between runs.
steady = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)"""


def chosen(found: Sequence[Property], doubted: Collection[str]) -> list[Property]:
    """The most telling first, for as long as each kills something more."""
    kept: list[Property] = []
    killed: set[str] = set()
    for each in sorted(found, key=lambda p: (-p.rank, -len(p.kills), p.name)):
        crowded = len(kept) >= _MOST or (not each.rank and len(kept) >= _FILLED)
        is_doubted = any(subject in doubted for subject in each.subjects)
        is_repeat = any(other.name == each.name for other in kept)
        if each.kills - killed and not (crowded or is_doubted or is_repeat):
            kept.append(each)
            killed |= each.kills
    return sorted(kept, key=lambda each: each.name)


def property_file(properties: Sequence[Property], about: str, *, classic: bool) -> tuple[str, list[str]]:
    """The file's text, and each test's name within it. A `classic` one is also found by unittest."""
    taken = {"st", "steady"}
    for each in properties:
        taken.update(each.given, bound_in(each.body))
    imports = Imports(taken=taken)
    for name in ("HealthCheck", "example", "given", "settings"):
        imports.spell(f'__("hypothesis:{name}")')
    shared = _shared_strategies(properties)
    tests = [_test(each, imports, shared, classic=classic) for each in properties]
    names = [f"test_{each.name}" for each in properties]
    constants = ["\n".join(wrapped(f"{name} = {imports.spell(code)}")) for code, name in shared.items()]
    if classic:
        tests = [imports.spell('class TestProperties(__("unittest:TestCase")):\n') + "\n\n".join(tests)]
        names = [f"TestProperties::{name}" for name in names]
    blocks = imports.blocks()
    blocks[1].append("from hypothesis import strategies as st")
    heading = f"Properties of {about}."
    if any(not each.promise for each in properties):
        heading += "\n\nThose that its docs, types or names do not promise describe today's behaviour.\n"
    head = [f'"""{heading}"""', *("\n".join(block) for block in blocks if block), _SETTINGS, *constants]
    return "\n\n\n".join(["\n\n".join(head), *tests]) + "\n", names


def _shared_strategies(properties: Sequence[Property]) -> dict[str, str]:
    """The name of a constant for each strategy that builds an object, by its code."""
    shared: dict[str, str] = {}
    for each in properties:
        for code in each.given.values():
            if built := _BUILT.match(code):
                name = _WORD_BREAK.sub("_", built[1]).upper()
                plural = "ES" if name.endswith(("S", "X")) else "S"
                shared.setdefault(code, name + plural)
    return shared


def _test(each: Property, imports: Imports, shared: Mapping[str, str], *, classic: bool) -> str:
    indent = "    " if classic else ""
    parameters = ["self", *each.given] if classic else list(each.given)
    given = ", ".join(f"{name}={shared.get(code) or imports.spell(code)}" for name, code in each.given.items())
    lines = [f"{indent}@steady", *wrapped(f"{indent}@given({given})")]
    for example in each.examples:
        values = ", ".join(f"{name}={imports.spell(code)}" for name, code in example.items())
        lines += wrapped(f"{indent}@example({values})")
    lines.append(f"{indent}def test_{each.name}({', '.join(parameters)}):")
    for line in each.body:
        lines += wrapped(f"{indent}    {imports.spell(line)}".rstrip())
    return "\n".join(lines)


def red_test(suspect: Suspect) -> str:
    """Plain pytest, so that fix-bug needs no Hypothesis."""
    imports = Imports(taken=bound_in(suspect.body))
    test = "\n".join([f"def test_{suspect.name}():", *(f"    {imports.spell(line)}" for line in suspect.body)])
    return "\n\n".join("\n".join(block) for block in imports.blocks() if block) + f"\n\n\n{test}\n"
