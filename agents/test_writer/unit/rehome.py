"""Moves a variation of an old test to its own module's test file, if it has taken nothing from the old test's file."""

import ast
import builtins
from pathlib import PurePosixPath

from ...code import imports
from ...code.source import Source
from ...code.syntax import Function, Import, bound_name
from ...code.text import EditError
from ...job import Job
from ..generated import Generated, free_names, names_bound_by
from ..move import imports_for, written
from .join import Addition
from .places import Place


def rehomed(job: Job, addition: Addition, place: Place) -> Addition:
    """As it was, unless it means the same there: it uses no fixture, class, helper or mark, and the same conftests."""
    path = place.existing or place.path
    host = Source.read(job.workspace, job.start_tree, addition.path)
    module = Source(path, addition.code).module
    test = module.body[-1]
    is_plain = isinstance(test, Function) and not test.args.args and not addition.inside
    is_beside = PurePosixPath(path).parent == PurePosixPath(addition.path).parent
    acts_on_all = "pytestmark" in names_bound_by(host.module) or "autouse" in host.text
    if not is_plain or not is_beside or acts_on_all or place.style != "pytest" or path == addition.path:
        return addition
    statements = [one for node in host.module.body if isinstance(node, Import) for one in imports.one_to_a_name(node)]
    offered = {bound_name(statement.names[0]): ast.unparse(statement) for statement in statements}
    built_in = set(dir(builtins)) - names_bound_by(host.module)
    borrowed = free_names(module) - built_in
    if not borrowed <= offered.keys():
        return addition
    new = Generated(Source(path, "".join(f"{offered[name]}\n" for name in sorted(borrowed)) + addition.code))
    code = written(new.source, new.holders[0]) + "\n"
    try:
        code = imports_for(new, Source.read(job.workspace, job.start_tree, path), code, job.codebase) + code
    except EditError:
        return addition
    return addition.model_copy(update={"path": path, "after": "", "code": code, "title": place.title})
