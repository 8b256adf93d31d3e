"""Finds the place for a variation of an old test, when that old test is about something else."""

import ast
import builtins
import copy
from collections.abc import Iterator, Sequence
from importlib.util import resolve_name
from pathlib import PurePosixPath

from ...code import imports
from ...code.source import Source
from ...code.syntax import Function, Import, bound_name
from ...code.text import EditError
from ...job import Job
from ..generated import Generated, free_names, names_bound_by, tests_in
from ..move import imports_for
from .join import Addition, named_like, names_in
from .places import Place

_FOR_A_MODULE = {"pytestmark", "setUpModule", "setup_module", "setup_function", "setup"}
_MOST_COPIED = 20  # lines of set-up


def rehomed(job: Job, addition: Addition, subject: str, place: Place, others: Sequence[Addition]) -> Addition:
    """In its own module's test file, and a class of its own, unless it needs something that only the old file has.

    There it stays, after the other tests. `subject` is the function that it tests.
    """
    staying = addition.model_copy(update={"after": ""})
    host = Source.read(job.workspace, job.start_tree, addition.path)
    holder = next((node for node in host.module.body if getattr(node, "name", None) == addition.inside), None)
    test = _test_of(addition)
    acts_on_all = not _FOR_A_MODULE.isdisjoint(names_bound_by(host.module)) or "autouse" in host.text
    if acts_on_all or {each.arg for each in test.args.args} & names_bound_by(host.module):
        return staying
    path = place.existing or place.path
    if _conftests(job, path) != _conftests(job, addition.path) or (place.style != "pytest" and not addition.inside):
        path = addition.path
    moved: Addition | None = staying
    if addition.inside:
        taken = {each.inside: each.new_class for each in others if each.path == path}
        taken |= dict.fromkeys(names_in(Source.read(job.workspace, job.start_tree, path)), "")
        if not isinstance(holder, ast.ClassDef) or holder.decorator_list:
            return staying
        moved = _in_own_class(staying, host, holder, subject, taken)
    if moved is None:
        return staying
    if path == addition.path:
        return moved
    code = _with_imports(job, moved, host, path)
    return moved.model_copy(update={"path": path, "code": code, "title": place.title}) if code else staying


def _test_of(addition: Addition) -> Function:
    return next(node for node in Source(addition.path, addition.code).module.body if isinstance(node, Function))


def _conftests(job: Job, path: str) -> set[str]:
    return {str(folder / "conftest.py") for folder in PurePosixPath(path).parents} & {*job.codebase.files}


def _in_own_class(
    addition: Addition, host: Source, old: ast.ClassDef, subject: str, taken: dict[str, str]
) -> Addition | None:
    """With the old class's bases and set-up, which may be what keeps the test from the user's files.

    `taken` has what each new class begins with.
    """
    members = _set_up_of(old, host)
    is_indented_alike = all(member.startswith("    ") and not member[4].isspace() for member in members)
    if not is_indented_alike or sum(member.count("\n") + 1 for member in members) > _MOST_COPIED:
        return None
    bases = f"({', '.join(map(ast.unparse, old.bases))})" if old.bases else ""
    for name in _class_names(subject, old.name):
        beginning = f"class {name}{bases}:" + "".join(f"\n{member}\n" for member in members)
        if taken.get(name, beginning) == beginning:
            return addition.model_copy(update={"inside": name, "new_class": beginning})
    return None


def _class_names(subject: str, like: str) -> Iterator[str]:
    for words in (subject.partition(".")[0], subject):
        title = "".join(part[:1].upper() + part[1:] for part in words.replace(".", "_").split("_"))
        yield named_like(like, title)


def _set_up_of(holder: ast.ClassDef, source: Source) -> list[str]:
    members = [node for node in holder.body if isinstance(node, Function | ast.Assign) and node not in tests_in(holder)]
    return [_text_of(member, source) for member in members]


def _text_of(node: ast.stmt, source: Source) -> str:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return "\n".join(source.unix_text.split("\n")[first - 1 : node.end_lineno])


def _with_imports(job: Job, addition: Addition, host: Source, path: str) -> str:
    """Its code for another file. Empty if it uses something that the old file defines, and does not import."""
    heading = f"{addition.new_class}\n    pass\n" if addition.new_class else ""
    source = Source(path, addition.code + heading)
    if source.problem:
        return ""
    offered = _imports_of(job, host)
    borrowed = free_names(source.module) - (set(dir(builtins)) - names_bound_by(host.module))
    if not borrowed <= offered.keys():
        return ""
    new = Generated(Source(path, "".join(f"{offered[name]}\n" for name in sorted(borrowed)) + source.text))
    code = _text_of(_test_of(addition), source) + "\n"
    try:
        return imports_for(new, Source.read(job.workspace, job.start_tree, path), heading + code, job.codebase) + code
    except EditError:
        return ""


def _imports_of(job: Job, host: Source) -> dict[str, str]:
    """By the name that each binds, and written so that they hold in any folder."""
    package = (job.codebase.module_name(host.path) or "").rpartition(".")[0]
    found: dict[str, str] = {}
    for node in host.module.body:
        for statement in map(copy.copy, imports.one_to_a_name(node)) if isinstance(node, Import) else ():
            if isinstance(statement, ast.ImportFrom) and statement.level:
                if statement.level > len(package.split(".")) or not package:
                    continue
                statement.module = resolve_name("." * statement.level + (statement.module or ""), package)
                statement.level = 0
            found[bound_name(statement.names[0])] = ast.unparse(statement)
    return found
