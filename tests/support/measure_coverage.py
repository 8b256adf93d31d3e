"""`python tests/support/measure_coverage.py [PYTEST ARGUMENTS]` runs pytest, then prints each top folder's coverage.

A tracer cannot measure this product: the code in the sandbox sets tracers of its own, and runs in forks that are killed
or end with `os._exit`. So, while pytest runs, each module's cached bytecode is replaced by a version that sets one byte
of a shared file before each statement. The source stays as it is. coverage.py then counts the statements.

The figures are lower bounds. Code is not seen if it runs in Docker, in another minor version of Python, as a script, or
as a copy, like the helper files that are delivered into a repo. An `except` line counts only if its body ran.
"""

import ast
import importlib.util
import marshal
import os
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import coverage

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("agents", "orchestrator", "policies", "sandbox", "skills")
GUEST = "sandbox/guest"
SAMPLE = "orchestrator/commands/demo_project"
IN_SANDBOX = "/.statement-hits"
CHECKED_HASH = b"\x03\x00\x00\x00"  # Python uses such bytecode only while the source is unchanged
# The first statements of each module. A process maps the file once, and its forks share the map.
PREAMBLE = """
def __hits__():
    import sys
    if not hasattr(sys, "statement_hits"):
        import mmap, os
        sys.statement_hits = dict()
        for path in {paths!r}:
            try:
                with open(path, "r+b") as file:
                    spare = os.dup(file.fileno())
                    os.close(spare)
                    sys.statement_hits = mmap.mmap(file.fileno(), 0)
                    os.close(spare)  # mmap took this descriptor, and tests count those that are open
                break
            except OSError:
                pass
    return sys.statement_hits
__hits__ = __hits__()
"""


class Probes:
    """Compiles modules with `__hits__[N] = 1` before each statement. That makes no call for a profiler to see."""

    def __init__(self, hits):
        self.places = []  # for each N, the file and the lines that it stands for
        self._preamble = ast.parse(PREAMBLE.format(paths=(str(hits), IN_SANDBOX))).body

    def compile(self, file):
        module = ast.parse(file.read_bytes())
        for node in list(ast.walk(module)):
            for field in ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(node, field, None), list):
                    setattr(node, field, self._with_probes(file, node, block))
        start = 0
        while start < len(module.body) and must_come_first(module.body[start]):
            start += 1
        module.body[start:start] = self._preamble
        return compile(module, str(file), "exec", dont_inherit=True)

    def _with_probes(self, file, owner, block):
        probed = []
        for statement in block:
            lines = [node.lineno for node in (statement, *getattr(statement, "decorator_list", ()))]
            if isinstance(owner, ast.ExceptHandler):
                lines.append(owner.lineno)
            elif isinstance(owner, ast.match_case):
                lines.append(owner.pattern.lineno)
            elif isinstance(owner, ast.Module):
                lines += [node.lineno for node in block[:2] if must_come_first(node)]
            if not must_come_first(statement):
                probed.append(probe(len(self.places), statement))
                self.places.append((str(file), lines))
            probed.append(statement)
        return probed


def must_come_first(statement):
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return isinstance(statement.value.value, str)
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"


def probe(number, statement):
    target = ast.Subscript(ast.Name("__hits__", ast.Load()), ast.Constant(number), ast.Store())
    return ast.fix_missing_locations(ast.copy_location(ast.Assign([target], ast.Constant(1)), statement))


@contextmanager
def measuring(files, folder):
    """Yields the variables to run with. Afterwards, `folder/lines` is a data file of coverage.py."""
    hits = folder / "hits"
    probes = Probes(hits)
    caches = {file: Path(importlib.util.cache_from_source(file)) for file in files}
    try:
        for file, cache in caches.items():
            header = importlib.util.MAGIC_NUMBER + CHECKED_HASH + importlib.util.source_hash(file.read_bytes())
            cache.parent.mkdir(exist_ok=True)
            cache.write_bytes(header + marshal.dumps(probes.compile(file)))
        hits.write_bytes(bytes(len(probes.places)))
        wrap_bubblewrap(folder / "bin", hits)
        yield {**os.environ, "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    finally:
        for cache in caches.values():
            cache.unlink(missing_ok=True)
    reached = {str(file): set() for file in files}
    for (file, lines), hit in zip(probes.places, hits.read_bytes(), strict=True):
        if hit:
            reached[file].update(lines)
    coverage.CoverageData(folder / "lines").add_lines(reached)


def wrap_bubblewrap(folder, hits):
    """Writes a `bwrap` that also shows the file of hits in each sandbox."""
    command = shlex.join([shutil.which("bwrap"), "--bind", str(hits), IN_SANDBOX])
    folder.mkdir()
    (folder / "bwrap").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (folder / "bwrap").chmod(0o755)


def print_table(files, data_file):
    measured = coverage.Coverage(data_file=data_file, config_file=False)
    measured.load()
    statements, missed = Counter(), Counter()
    for file in files:
        path = file.relative_to(ROOT)
        part = GUEST if path.is_relative_to(GUEST) else path.parts[0]
        _, every, _, missing, _ = measured.analysis2(str(file))
        for row in (part, "total"):
            statements[row] += len(every)
            missed[row] += len(missing)
    print(f"\n{'Folder':15}{'Statements':>12}{'Missed':>8}{'Covered':>9}")
    for row in sorted(statements):
        print(f"{row:15}{statements[row]:12}{missed[row]:8}{1 - missed[row] / statements[row]:9.1%}")
    print(f"\nFor each file: coverage report --show-missing --data-file {data_file}")


def main(arguments):
    files = []
    for name in FOLDERS:
        files += [file for file in sorted((ROOT / name).rglob("*.py")) if not file.is_relative_to(ROOT / SAMPLE)]
    folder = ROOT / "build/coverage"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    code = 130
    with measuring(files, folder) as variables, suppress(KeyboardInterrupt):
        code = subprocess.call([sys.executable, "-P", "-m", "pytest", *arguments], env=variables)
    print_table(files, folder / "lines")
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
