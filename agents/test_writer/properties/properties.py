"""Chooses among the properties that hold, and writes them and the suspects as test files."""

import re
from collections.abc import Collection, Sequence

from ..unit.layout import wrapped
from .answers import Property, Suspect
from .render import Imports, bound_in

_MOST = 12
_FILLED = 4  # up to this many, those that say little are taken too
_BUILT = re.compile(r'st\.builds\(__\("[\w.]+:(?:\w+\.)*(\w+)"\)')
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
        if each.kills - killed and not (
            crowded or {*each.subjects} & {*doubted} or each.name in (p.name for p in kept)
        ):
            kept.append(each)
            killed |= each.kills
    return sorted(kept, key=lambda each: each.name)


def property_file(properties: Sequence[Property], about: str, *, classic: bool) -> tuple[str, list[str]]:
    """The file's text, and each test's name within it. A `classic` one is also found by unittest."""
    imports = Imports(taken={"st", "steady", *(name for p in properties for name in (*p.given, *bound_in(p.body)))})
    imports.spell(" ".join(f'__("hypothesis:{name}")' for name in ("HealthCheck", "example", "given", "settings")))
    shared: dict[str, str] = {}
    for code in (code for each in properties for code in each.given.values()):
        if built := _BUILT.match(code):
            name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", built[1]).upper()
            shared.setdefault(code, name + ("ES" if name.endswith(("S", "X")) else "S"))
    indent, tests = "    " * classic, list[str]()
    for each in properties:
        given = ", ".join(f"{name}={shared.get(code) or imports.spell(code)}" for name, code in each.given.items())
        lines = [f"{indent}@steady", *wrapped(f"{indent}@given({given})")]
        for example in each.examples:
            values = ", ".join(f"{name}={imports.spell(code)}" for name, code in example.items())
            lines += wrapped(f"{indent}@example({values})")
        lines.append(f"{indent}def test_{each.name}({', '.join(['self'] * classic + [*each.given])}):")
        lines += [part for line in each.body for part in wrapped(f"{indent}    {imports.spell(line)}".rstrip())]
        tests.append("\n".join(lines))
    constants = ["\n".join(wrapped(f"{name} = {imports.spell(code)}")) for code, name in shared.items()]
    if classic:
        tests = [imports.spell('class TestProperties(__("unittest:TestCase")):\n') + "\n\n".join(tests)]
    blocks = imports.blocks()
    blocks[1].append("from hypothesis import strategies as st")
    guessed = any(not each.promise for each in properties)
    caveat = "\n\nThose that its docs, types or names do not promise describe today's behaviour.\n" * guessed
    head = [f'"""Properties of {about}.{caveat}"""', *("\n".join(block) for block in blocks if block), _SETTINGS]
    text = "\n\n\n".join(["\n\n".join([*head, *constants]), *tests]) + "\n"
    return text, [f"{'TestProperties::' * classic}test_{each.name}" for each in properties]


def red_test(suspect: Suspect) -> str:
    """Plain pytest, so that fix-bug needs no Hypothesis."""
    imports = Imports(taken=bound_in(suspect.body))
    test = "\n".join([f"def test_{suspect.name}():", *(f"    {imports.spell(line)}" for line in suspect.body)])
    return "\n\n".join("\n".join(block) for block in imports.blocks() if block) + f"\n\n\n{test}\n"
