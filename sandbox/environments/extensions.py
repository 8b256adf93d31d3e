"""Compiling a project's extensions anew, for a tree that edits their source."""

import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from . import cache as store
from . import commands, family, wheels
from .build_folders import BuildContext
from .environment import Environment
from .project import Project

_COMPILED = re.compile(r".*\.(so(\.\d+)*|dylib|pyd)")
# Not an ImportError: a package that falls back to pure Python would pass its tests with a broken extension.
_STAND_IN = "raise RuntimeError({!r})\n"


def rebuilder(context: BuildContext, project: Project, environment: Environment) -> Callable[[str], Path | None] | None:
    """None for a project with nothing compiled."""
    built = environment.built
    if built is None or not any(_COMPILED.fullmatch(file.name) for file in built.rglob("*")):
        return None

    @cache
    def built_for(tree: str) -> Path | None:
        changes = context.workspace.changes(context.tree, tree)
        edited = [each.path for each in changes if store.NATIVE.fullmatch(each.path) and each.kind != "tests"]
        if not edited:
            return built
        blobs = context.workspace.blobs(tree)
        # A build has the network, so it takes these edits alone, and no script that a model may have written.
        again = replace(
            context,
            folder=context.folder / "rebuilt" / store.digest([(path, blobs.get(path)) for path in edited]),
            tree=context.workspace.mix(context.tree, tree, edited),
        )
        return store.once(
            again.folder, context.progress, partial(_rebuild, again, project.folder, environment, built)
        ).built

    return built_for


def _rebuild(context: BuildContext, folder: str, environment: Environment, before: Path) -> Environment:
    project = Project(context.workspace.blobs(context.tree), partial(context.workspace.read, context.tree), folder)
    context.built.mkdir()
    failure = family.gather(context, project, wheels.build(context, project)).failure
    if context.setup:
        commands.run(context, project, environment, lenient=True)
    for file in before.rglob("*"):
        target = context.built / file.relative_to(before)
        if file.is_file() and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            if _COMPILED.fullmatch(file.name):
                text = _STAND_IN.format(f"This extension does not compile.\n{failure}".strip())
                target.with_name(f"{file.name.split('.')[0]}.py").write_text(text, encoding="utf-8")
            else:
                shutil.copy(file, target)
    context.discard(context.temporary)
    return replace(environment, built=context.built)
