"""What some tests leave changed behind them, and the code that puts it back."""

import ast
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ....policies.facts import Fact
from ...code import editor
from ...code.source import Source
from ...executor.measurements.maintenance.trials import Trial
from ...executor.project import Project


class Leak(Fact):
    kind: str
    module: str
    names: tuple[str, ...]
    file: str  # the module's, if it is in the repo
    added: bool

    @property
    def label(self) -> str:
        last = self.names[-1].strip("_").lower().replace(".", "_") if self.names else ""
        return last if last.isidentifier() else self.kind


@dataclass(frozen=True)
class Undo:
    save: tuple[str, ...]  # `saved` holds the old state
    restore: tuple[str, ...]  # calls, so that they can be clean-ups too


def leaks_of(project: Project, tree: str, tests: Sequence[str]) -> list[Leak]:
    """The nearest to the tests first. The answer comes from the repo's code, so it is only a hint."""
    source = Source.of_test(project.workspace, tree, tests[0])
    path = posixpath.join(posixpath.dirname(source.path), "test_redfirst_leak_probe.py")
    modules = sorted(_imported(source) & project.codebase.modules.keys())
    template = Path(__file__).with_name("probe.txt").read_text(encoding="utf-8")
    probe = f"PATH, MODULES = {path!r}, {modules!r}\n{template}"
    trial = Trial("order", (f"{path}::test_before", *tests, f"{path}::test_after"))
    failure = trial.run(project, project.workspace.overwrite(tree, {path: probe.encode()})).failure(trial.tests[-1])
    try:
        found = TypeAdapter(list[Leak]).validate_json(failure.message if failure else "[]")
    except ValidationError:
        return []
    usable = (leak for leak in found if leak.file or leak.module.rpartition(".")[2].isidentifier())
    # One object may have a name in several modules; the source's own comes before a test file's.
    return sorted(usable, key=lambda leak: (project.codebase.is_test(leak.file), leak.kind.startswith("nested")))


def _imported(source: Source) -> set[str]:
    """The dotted names that it imports anywhere, and what holds each."""
    names: set[str] = set()
    for node in ast.walk(source.module):
        if isinstance(node, ast.ImportFrom) and node.module:
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names |= {alias.name for alias in node.names}
    return names | {name.rpartition(".")[0] for name in names}


def undoing(source: Source, leak: Leak) -> tuple[Source, Undo | None]:
    """The file gets the imports that the code needs."""
    if not all(part.isidentifier() for part in leak.module.split(".")) and leak.file != source.path:
        return source, None
    known = {meant: name for name, meant in source.imports.items()}
    dotted = ".".join([leak.module, *leak.names[:1]])
    rebinds_global = leak.kind == "binding" and len(leak.names) == 1
    if leak.file == source.path:
        home, path = "", list(leak.names)
    elif dotted in known and not rebinds_global and leak.kind not in ("environment", "logger"):
        home, path = "", [known[dotted], *leak.names[1:]]
    else:
        source, home = editor.import_name(source, leak.module)
        path = [home, *leak.names]
    place = ".".join(path)
    owner = ".".join(path[:-1])
    name = "".join(leak.names[-1:]).replace('"', "")
    kind = leak.kind.removeprefix("nested ")
    copied = f"{place}.copy()"
    if kind != leak.kind:
        source, copy = editor.import_name(source, "copy")
        copied = f"{copy}.deepcopy({place})"
    if kind == "binding" and not owner:
        return source, Undo((f"saved = {name}",), (f"globals().update({name}=saved)",))
    if kind == "binding" and leak.added:
        save = f"saved = vars({owner}).copy()"
        return source, Undo((save,), (f"vars({owner}).clear()", f"vars({owner}).update(saved)"))
    forms = {
        "binding": ((f"saved = {place}",), (f'setattr({owner}, "{name}", saved)',)),
        "dict": ((f"saved = {copied}",), (f"{place}.clear()", f"{place}.update(saved)")),
        "set": ((f"saved = {copied}",), (f"{place}.clear()", f"{place}.update(saved)")),
        "list": ((f"saved = {copied}",), (f"{place}.clear()", f"{place}.extend(saved)")),
        "cache": ((), (f"{place}.cache_clear()",)),
        "environment": (
            (f"saved = {home}.environ.copy()",),
            (f"{home}.environ.clear()", f"{home}.environ.update(saved)"),
        ),
        "folder": ((f"saved = {home}.getcwd()",), (f"{home}.chdir(saved)",)),
        "decimal": ((f"saved = {home}.getcontext().copy()",), (f"{home}.setcontext(saved)",)),
        "logging": ((), (f"{home}.disable({home}.NOTSET)",)),
        "logger": ((f'saved = {home}.getLogger("{name}").level',), (f'{home}.getLogger("{name}").setLevel(saved)',)),
    }
    return source, Undo(*forms[kind]) if kind in forms else None
