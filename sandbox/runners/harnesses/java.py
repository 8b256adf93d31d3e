"""What is special to Java under any build tool: its canary, and its compiler's errors."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ....policies.facts import Failure
from .stacks import Places, load_failure, plain

_TEST_ROOT = "src/test/java/"
_PACKAGE = re.compile(r"^\s*package\s+([^\s;]+)\s*;", re.MULTILINE)
# The annotation and the class of assertions, by what a test's imports or a pom would say.
_FRAMEWORKS = {
    r"org\.junit\.jupiter": ("org.junit.jupiter.api.Test", "org.junit.jupiter.api.Assertions"),
    r"org\.testng": ("org.testng.annotations.Test", "org.testng.Assert"),
    r"org\.junit\.(?:Test|\*)|<artifactId>junit<": ("org.junit.Test", "org.junit.Assert"),
}
_CANARY = """{package}
public class {name} {{
    @{annotation}
    public void keeps() {{
        {assertions}.assertEquals(3, 1 + 1);
    }}
}}
"""
_ERROR = re.compile(
    r"^(?:\[ERROR\] )?(?P<file>[^\n\[]+?\.java):(?:\[(?P<line>\d+),\d+\]|(?P<plain>\d+):) (?!warning)(?:error: )?"
    r"(?P<said>.*)(?P<more>(?:\n(?:\[ERROR\])? +\S.*){0,5})",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Canary:
    root: str  # of the module's tests
    path: str
    code: str


def canaries(files: Iterable[str], read: Callable[[str], str], name: str) -> list[Canary]:
    """One for each module with tests, in the package and the framework of one of them."""
    found: dict[str, Canary] = {}
    for path in sorted(files):
        module, root, _ = f"/{path}".partition(f"/{_TEST_ROOT}")
        if root and path.endswith(".java") and module not in found:
            text = read(path)
            package = _PACKAGE.search(text)
            if code := canary_code(text, package[1] if package else "", name):
                found[module] = Canary(f"{module}{root}"[1:], f"{path.rpartition('/')[0]}/{name}.java", code)
    return list(found.values())


def canary_code(model: str, package: str, name: str) -> str | None:
    for sign, (annotation, assertions) in _FRAMEWORKS.items():
        if re.search(sign, model):
            heading = f"package {package};\n" if package else ""
            return _CANARY.format(package=heading, name=name, annotation=annotation, assertions=assertions)
    return None


def compile_errors(places: Places, output: str) -> dict[str, Failure]:
    """By file, as Maven, Gradle and javac print them: one line for each error."""
    lines: dict[str, dict[tuple[str, str], str]] = {}
    for found in _ERROR.finditer(plain(output)):
        if path := places.file(found["file"].strip()):
            symbol = re.search(r"symbol: +(.*)", found["more"])
            said = found["said"].strip() + (f": {symbol[1].strip()}" if symbol else "")
            line = found["line"] or found["plain"]
            lines.setdefault(path, {})[line, said] = f"{path}:{line}: {said}"
    return {path: load_failure("\n".join(said.values())) for path, said in lines.items()}
