"""Generating files anew, for a tree that edits what a set-up command made them from."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from . import cache as store
from . import commands, steps
from .build_folders import BuildContext
from .environment import Environment
from .project import Project
from .steps import Step


def regenerator(context: BuildContext, folder: str, environment: Environment) -> Callable[[str], Path | None] | None:
    """Takes the place of the environment's own `rebuild`, and builds on it."""
    makers = [step for step in steps.load(context.folder) if step.made]
    if not makers:
        return environment.rebuild

    def regenerated(tree: str, due: list[Step], before: Path) -> Path:
        """The folder of a build. Trees that agree in all that the commands read share one."""
        home = context.folder / "regenerated" / store.digest(before, len(due))
        contents = steps.contents_of(context.workspace.blobs(tree))
        for record in home.glob(f"*/{store.RECORD}"):
            known = steps.load(record.parent)
            if known and all(step.holds_for(contents) and not step.failed for step in known):
                return record.parent
        again = replace(context, folder=home / tree, tree=tree, setup=[step.line for step in due])
        store.once(again.folder, context.progress, partial(_generate, again, folder, environment, due, before))
        return again.folder

    @cache
    def built_for(tree: str) -> Path | None:
        before = environment.built_for(tree)
        contents = steps.contents_of(context.workspace.blobs(tree))
        stale = [index for index, step in enumerate(makers) if not step.holds_for(contents)]
        if before is None or not stale:
            return before
        due = makers[stale[0] :]  # a later command may read what this one makes
        build = regenerated(tree, due, before)
        # If it fails on the user's own commit too, the edit is not the cause.
        if _failed(build) and (line := _failed(regenerated(context.tree, due, before))):
            context.progress(
                f"`{line}` read files that have changed since, and cannot be run again without the network or a "
                "writable environment. What it generated may be out of date."
            )
            return before
        return build / "built"

    return built_for


def _generate(
    context: BuildContext, folder: str, environment: Environment, due: list[Step], before: Path
) -> Environment:
    project = Project(context.workspace.blobs(context.tree), partial(context.workspace.read, context.tree), folder)
    shutil.copytree(before, context.built)
    for step in due:
        for path in step.made:
            (context.built / path).unlink(missing_ok=True)
    # A model may have written this tree's scripts, so they get no network.
    commands.run(context, project, environment, lenient=True, network=False)
    context.discard(context.temporary)
    return replace(environment, built=context.built)


def _failed(build: Path) -> str:
    return next((step.line for step in steps.load(build) if step.failed), "")
