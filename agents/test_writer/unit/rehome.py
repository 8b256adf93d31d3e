"""Finds the place for a variation of an old test, when that old test is about something else."""

import ast
import builtins
from pathlib import PurePosixPath

from ...code import imports
from ...code.source import Source
from ...code.syntax import Function, Import, bound_name
from ...code.text import EditError
from ...job import Job
from ..generated import Generated, free_names, names_bound_by, tests_in
from ..move import imports_for
from .conditions import snake
from .join import Addition, names_in
from .places import Place

_STORED = ("objects", "query")  # rows that the old test's set-up may have made


def rehomed(job: Job, addition: Addition, owner: str, place: Place) -> Addition:
    """In its own module's test file, and a class of its own, unless it takes something from where it was found.

    There it stays, after the other tests. `owner` is the top-level definition that it tests.
    """
    staying = addition.model_copy(update={"after": ""})
    host = Source.read(job.workspace, job.start_tree, addition.path)
    holder = next((node for node in host.module.body if getattr(node, "name", None) == addition.inside), None)
    if _takes_from_its_host(addition, host, holder) or snake(owner) in snake(addition.inside):
        return staying
    path = place.existing or place.path
    is_beside = PurePosixPath(path).parent == PurePosixPath(addition.path).parent  # so the same conftests apply
    acts_on_all = "pytestmark" in names_bound_by(host.module) or "autouse" in host.text
    if not is_beside or acts_on_all or (place.style != "pytest" and not addition.inside):
        path = addition.path
    moved = staying
    if isinstance(holder, ast.ClassDef):
        moved = _in_own_class(staying, holder, owner, Source.read(job.workspace, job.start_tree, path))
    elif addition.inside:
        return staying
    if path == addition.path:
        return moved
    code = _with_imports(job, moved, host, path)
    return moved.model_copy(update={"path": path, "code": code, "title": place.title}) if code else staying


def _takes_from_its_host(addition: Addition, host: Source, holder: ast.stmt | None) -> bool:
    """What a conftest or a base class gives, it can have elsewhere too."""
    test = Source(addition.path, addition.code).module.body[-1]
    if not isinstance(test, Function) or {each.arg for each in test.args.args} & names_bound_by(host.module):
        return True
    if not isinstance(holder, ast.ClassDef):
        return False
    sets_up = any(isinstance(node, Function | ast.Assign) and node not in tests_in(holder) for node in holder.body)
    attributes = [node for node in ast.walk(test) if isinstance(node, ast.Attribute)]
    own = [node for node in attributes if ast.unparse(node.value) == "self" and not node.attr.startswith("assert")]
    uses_set_up = bool(own or len(test.args.args) > 1) or any(node.attr in _STORED for node in attributes)
    return bool(holder.decorator_list) or (sets_up and uses_set_up)


def _in_own_class(addition: Addition, old: ast.ClassDef, owner: str, destination: Source) -> Addition:
    title = owner if owner[:1].isupper() else snake(owner).title().replace("_", "")
    ending = next((end for end in ("TestCase", "Tests") if old.name.endswith(end)), "Test")
    name = f"Test{title}" if old.name.startswith("Test") else title + ending
    if name in names_in(destination):
        return addition.model_copy(update={"inside": name})
    bases = f"({', '.join(map(ast.unparse, old.bases))})" if old.bases else ""
    return addition.model_copy(update={"inside": name, "new_class": f"class {name}{bases}:"})


def _with_imports(job: Job, addition: Addition, host: Source, path: str) -> str:
    """Its code for another file. Empty if it uses something that the old file defines, and does not import."""
    heading = f"{addition.new_class} pass\n" if addition.new_class else ""
    statements = [one for node in host.module.body if isinstance(node, Import) for one in imports.one_to_a_name(node)]
    offered = {bound_name(statement.names[0]): ast.unparse(statement) for statement in statements}
    built_in = set(dir(builtins)) - names_bound_by(host.module)
    source = Source(path, addition.code + heading)
    borrowed = free_names(source.module) - built_in
    if not borrowed <= offered.keys():
        return ""
    new = Generated(Source(path, "".join(f"{offered[name]}\n" for name in sorted(borrowed)) + source.text))
    test = next(node for node in source.module.body if isinstance(node, Function))
    first = min(node.lineno for node in (test, *test.decorator_list))
    code = "\n".join(source.unix_text.split("\n")[first - 1 : test.end_lineno]) + "\n"
    try:
        return imports_for(new, Source.read(job.workspace, job.start_tree, path), heading + code, job.codebase) + code
    except EditError:
        return ""
