"""The project, and the other folders of the repo that it needs, as one thing to install."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from . import wheels
from .build_folders import BuildContext
from .layout import Layout
from .monorepo import Siblings
from .project import Project
from .wheels import Distribution


def gather(
    context: BuildContext,
    project: Project,
    own: Distribution,
    for_tests: Sequence[str] = (),
    *,
    describe: Callable[[Project], Distribution] | None = None,
) -> Distribution:
    """Each sibling is built like the project, and imported from the tree like it."""
    siblings = Siblings(project.repo)
    members = {project.folder: own}
    asked = [(each, project) for each in (*own.runtime, *map(Requirement, for_tests))]
    outside: list[Requirement] = list(own.runtime)
    seen: set[str] = set()
    for requirement, asker in asked:
        if str(requirement) in seen:
            continue
        sibling = siblings.meant_by(requirement, asker)
        if not sibling:
            continue
        seen.add(str(requirement))
        if sibling.folder not in members:
            members[sibling.folder] = describe(sibling) if describe else wheels.build(context, sibling)
        member = members[sibling.folder]
        needed = list(member.runtime)
        for extra in sorted(requirement.extras):
            needed += member.extras.get(f"[{extra}]", ())
        outside += needed
        asked += [(each, sibling) for each in needed]
    others = tuple(members.values())[1:]
    if not others:
        return own
    roots = tuple(dict.fromkeys(root for member in members.values() for root in member.layout.roots))
    failures = [f"{member.name}: {member.failure}" for member in members.values() if member.failure]
    whole = replace(
        own,
        layout=Layout(roots, own.layout.modules),
        runtime=list(dict.fromkeys(outside)),
        siblings=others,
        failure="\n".join(failures),
    )
    return whole.without({canonicalize_name(member.name) for member in members.values()})
