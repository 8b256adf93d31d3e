"""Checks everything that the user gave, before a run exists and before anything is spent."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ...agents.implementer.patch import apply
from ...agents.job import Draft, Issue
from ...agents.registry import STRATEGIES
from ...policies.errors import BadInput
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait, known
from ...policies.paths import PathClasses, allowed
from ...policies.text import suggestion
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ...skills.catalogue import Catalogue
from ...skills.router import Request, route
from ...skills.schema import Skill
from .. import folders
from ..settings import resolve
from ..trackers import clones
from ..trackers.sites import Destination
from .clients import Client
from .context import Context, Listener
from .environments import Needs, require_browser
from .inputs import TrackedIssue, notes_on, target_in, untracked
from .lifecycle import open_run
from .money import check_price
from .order import NAMED, Order
from .runners import detect_suite
from .skills import catalogue
from .store import new_id
from .targets import changed_target, not_for_this_suite, require_python
from .waivers import Allowance, current_actor


@contextmanager
def admit(
    repo: str | Path,
    *,
    issue: Issue | None,
    skill: str | None,
    target: str | None,
    fix: bool,
    patch: bytes | None,
    strategies: Sequence[str],
    allow: Allowance,
    pr: bool,
    flags: Mapping[str, object],
    listener: Listener | None,
    command: str,
    client: Client | None = None,
    base: str | None = None,
    why: str | None = None,
    draft: Draft | None = None,
    against: str | None = None,
    diff: str | None = None,
    at: Path | None = None,
) -> Generator[tuple[Context, Order]]:
    """Holds the new run's lease. The run exists once its order is saved, which comes last."""
    repository = Repository(clones.local(repo))
    head = repository.resolve()  # the rules are its own: one run's branch cannot set those of the next
    base = repository.resolve(base) if base else head
    resolved = resolve(flags, partial(repository.read, head))
    _check_choices(strategies, fix=fix, has_patch=patch is not None, has_model=bool(resolved.settings.model))
    target = target_in(repository, base, target) if target else None
    since = repository.merge_base(repository.resolve(diff), base) if diff else None
    if since:
        target = changed_target(repository, since, base, target, PathClasses(resolved.settings.paths))
    elif command.endswith("strengthen") and not target and skill is None and not (issue and issue.text):
        raise BadInput("There is nothing to aim at.", "Give a file or folder as --target, or a revision as --diff.")
    found = catalogue(repository, head, trust_repo=resolved.settings.trust_repo_skills)
    issue = issue or Issue(title="", text="")
    request = Request(title=issue.title, text=issue.text, labels=issue.labels, target=target)
    if against:
        skill = _comparing(found, skill, against, same=repository.resolve(against) == base)
    has_app = resolved.settings.app is not None
    skills, routed_by = _choose(found, skill, request, of_target=command.endswith("strengthen"), has_app=has_app)
    adds_strength = has_trait(skills[0].rules.gates, Trait.ADDS_STRENGTH)
    if since and not adds_strength:
        raise BadInput(f"The skill `{skills[0].name}` does not aim at lines.", "Give --target in place of --diff.")
    if target and adds_strength:
        require_python(repository, base, target)
    if client:
        client.require(skills[0])
        skills = tuple(filter(client.may_use, skills))
    waivers = allow.answers(repository)
    issue_url = issue.url if isinstance(issue, TrackedIssue) else None
    destination = _destination(repository, base, issue_url) if pr else None
    run_id = at.name if at else new_id()
    order = Order(
        run_id=run_id,
        command=command,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        started_by=current_actor(),
        repo=str(repository.path),
        base=base,
        issue=untracked(issue),
        target=target,
        fix=fix,
        has_patch=patch is not None,
        only_strategies=tuple(strategies),
        skills=skills,
        routed_by=why or routed_by,
        settings=resolved.settings,
        explicit=resolved.explicit,
        notes=(*notes_on(issue), *resolved.notes, *found.notes, *allow.notes),
        waivers=waivers,
        issue_url=issue_url,
        destination=destination,
        draft=draft,
        against=against,
        since=since,
        client=client.name if client else None,
        outside=client is not None and client.writes,
    )
    place = at or folders.runs() / run_id
    with open_run(order.repo, order.settings, listener, needs=Needs.of(order), at=place) as context:
        _ = context.model, context.sandbox  # each raises if it cannot be used
        if context.model and (unpriced := check_price(context.model, limited=False)):
            order = order.model_copy(update={"notes": (*order.notes, unpriced)})
        if context.needs.browser:
            require_browser(context.sandbox)
        workspace = context.copy_repo(base, also=list(filter(None, [draft and draft.commit, since])), checkout=True)
        if target and adds_strength and (suite := detect_suite(workspace, order.settings)):
            raise not_for_this_suite(suite)
        if patch is not None:
            _check_patch(workspace, skills[0], patch)
            context.folder.patch.write_bytes(patch)
        context.folder.save("order", order)
        yield context, order


def _destination(repository: Repository, base: str, issue_url: str | None) -> Destination:
    from ..trackers import pulls

    return pulls.destination(repository, base, issue_url)


def _check_choices(strategies: Sequence[str], *, fix: bool, has_patch: bool, has_model: bool) -> None:
    needs = {name: registered.needs for by_name in STRATEGIES.values() for name, registered in by_name.items()}
    for name in strategies:
        if name not in needs:
            raise BadInput(f"There is no strategy `{name}`.", suggestion(name, needs))
        if (needs[name] == "model" and not has_model) or (needs[name] == "patch" and not has_patch):
            raise BadInput(f"The strategy `{name}` needs a {needs[name]}.", f"Give one with --{needs[name]}.")
    if has_patch and not fix:
        raise BadInput("--patch and --no-fix contradict each other.", "Leave one of them out.")
    if has_patch and strategies and "patch" not in strategies:
        raise BadInput("--strategy leaves the patch unused.", "Add `--strategy patch`, or leave --patch out.")


def _choose(
    found: Catalogue, name: str | None, request: Request, *, of_target: bool, has_app: bool
) -> tuple[tuple[Skill, ...], str]:
    given = {"issue": request.text, "target": request.target}
    if name is not None:
        skill = found.get(name)
        for wanted in skill.rules.inputs:
            if not given[wanted]:
                raise BadInput(f"The skill `{name}` needs the {wanted}.", f"Give it with --{wanted}.")
        if "app" in skill.rules.needs and not has_app:
            cause = f"The skill `{name}` tests a running app, and the repo's last commit does not say how to start one."
            raise BadInput(
                cause, 'Commit a redfirst.toml with [app] and start = "COMMAND {port}"; see docs/reference/apps.md.'
            )
        return (skill,), NAMED
    if found.broken:  # it might have been the right one, and a stricter one
        error = next(iter(found.broken.values()))
        raise BadInput(error.cause, f"{error.remedy} Or name another with --skill.")
    offered = [skill for skill in found.skills.values() if not of_target or "target" in skill.rules.inputs]
    offered = [skill for skill in offered if has_app or "app" not in skill.rules.needs]
    chosen = route(offered, request)
    if chosen.certain or chosen.skill.rules.takes_app or not chosen.skill.rules.runs_code:
        return (chosen.skill,), chosen.why
    others: list[Skill] = []
    for skill in offered:
        has_inputs = all(given[wanted] for wanted in skill.rules.inputs)
        if has_inputs and skill != chosen.skill and _reproduces(skill):
            others.append(skill)
    return (chosen.skill, *others), chosen.why


def _comparing(found: Catalogue, name: str | None, against: str, *, same: bool) -> str:
    """The skill for a run that is given a second revision."""
    if same:
        raise BadInput(f"{against} is the commit under test.", "Give --against a revision on which it was faster.")
    able = [skill.name for skill in found.skills.values() if has_trait(skill.rules.gates, Trait.COMPARES_REVISIONS)]
    if name is None and able:
        return able[0]
    if name is None or found.get(name).name not in able:
        cause = f"The skill `{name}` compares no revisions." if name else "No skill compares revisions."
        raise BadInput(cause, "Leave --against out" + (f", or use `--skill {able[0]}`." if able else "."))
    return name


def _reproduces(skill: Skill) -> bool:
    """A model may swap one skill for another, but never for one that lets it skip the red."""
    gates = known(skill.rules.phases[0].gates)
    return any(Trait.REPORTED in gate.traits and Trait.MAY_PASS not in gate.traits for gate in gates)


def _check_patch(workspace: Workspace, skill: Skill, patch: bytes) -> None:
    phase = next((phase for phase in skill.rules.phases if "patch" in phase.strategies), None)
    if phase is None:
        raise BadInput(f"The skill `{skill.name}` takes no patch.", "Leave --patch out, or name another --skill.")
    for change in workspace.changes(workspace.base_tree, apply(workspace, workspace.base_tree, patch)):
        if not allowed(change.path, change.kind, phase.may_edit):
            cause = (
                f"The patch edits {change.path} ({change.kind}), but a fix may edit only: {', '.join(phase.may_edit)}."
            )
            raise BadInput(cause, "Take that file out of the patch.")
