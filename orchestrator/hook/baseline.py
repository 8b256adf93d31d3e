"""What a conversation's work is judged against: its starting tree, its rules and its private clone."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.hook import Trial
from ...policies.paths import PATH_CLASSES, PathClasses
from ...policies.wording import counted
from ...sandbox.git.command import GitFailed, git
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ...skills.schema import Phase, Skill
from .. import folders
from ..runs.cleanup import discard
from ..runs.skills import catalogue
from ..runs.working_tree import copy_working_tree, pack_working_tree
from ..settings import Settings, resolve
from . import user_config
from .checkout import PERMISSIONS, fingerprint
from .conversation import UNCHECKED, CachedTrial, Conversation, LastCheck, Rules, State, write_atomically
from .frozen import keeps

_KEPT_SECONDS = 30 * 86_400
_COARSEST_CLOCK = 2 * 10**9  # of a file system, in nanoseconds
_ALWAYS_EDITABLE = ("docs", "test-config")  # as in `check`


def begin(conversation: Conversation, root: Path, skill: str | None, *, from_head: bool = False) -> None:
    """What is uncommitted now is the user's. `from_head` is for when the agent may have been at work already."""
    repository = Repository(root)
    head = repository.resolve()
    since = time.time_ns() - _COARSEST_CLOCK
    mark = fingerprint(root)
    config = user_config.in_force(conversation.session)
    rules = rules_for(repository, head, skill, config)
    mark_of_tests = fingerprint(root, PathClasses(rules["paths"]), since)
    committed = git(root, "rev-parse", f"{head}^{{tree}}").decode().strip()
    if from_head:
        tree = committed
        pack = b""
        mark = ""
    else:
        tree, pack = pack_working_tree(repository, head, _settings_at(repository, head, config))
    run = conversation.state["run"] if conversation.begun else None
    conversation.folder.mkdir(exist_ok=True)
    discard(conversation.folder / "work")
    write_atomically(conversation.folder / "start.pack", pack)
    may_be_red = from_head or tree != committed  # the user may have written the failing test
    no_tests = CachedTrial(mark=mark_of_tests, trial=asdict(Trial(has_tests=False)))
    state = State(
        version=1,
        repo=str(root),
        head=head,
        base=tree,
        since=since,
        run=run,
        rules=rules,
        waivers=[],
        weak_approved=False,
        disputes=0,
        red=None,
        tried=None if may_be_red else no_tests,
        judged=LastCheck(mark=mark, tree=tree, verdict="pass", summary="", refusal="", let_go=False),
        idle=not from_head,
    )
    conversation.save(state)
    if run:
        conversation.log("note", text=f"The work is judged from the tree {tree} on.")
    if chosen := skill_of(conversation):
        log_skill(conversation, chosen)


def log_skill(conversation: Conversation, skill: Skill) -> None:
    conversation.log("skill", name=skill.name, origin=skill.origin, hash=skill.hash, why="named by the user")


def settings_of(conversation: Conversation) -> Settings:
    config = user_config.in_force(conversation.session)
    return _settings_at(Repository(conversation.repo), conversation.state["head"], config)


def _settings_at(repository: Repository, head: str, config: Sequence[Path]) -> Settings:
    """The hook calls no model, so one that is set up but cannot be reached must not stop it."""
    return resolve({}, partial(repository.read, head), config).settings.model_copy(update={"model": None})


def _load_skill(repository: Repository, head: str, name: str, config: Sequence[Path]) -> Skill:
    trust = _settings_at(repository, head, config).trust_repo_skills
    return catalogue(repository, head, trust_repo=trust, config=config).get(name)


def skill_of(conversation: Conversation) -> Skill | None:
    name = conversation.state["rules"]["skill"]
    if not name:
        return None
    config = user_config.in_force(conversation.session)
    return _load_skill(Repository(conversation.repo), conversation.state["head"], name, config)


def rules_for(repository: Repository, head: str, name: str | None, config: Sequence[Path] = ()) -> Rules:
    settings = _settings_at(repository, head, config)
    before = ["tests", *_ALWAYS_EDITABLE]
    after = list[str](PATH_CLASSES)
    if name:
        phases = _load_skill(repository, head, name, config).rules.phases
        before = _editable_in(_up_to_red(phases))
        after = _editable_in(phases)
    return Rules(
        skill=name,
        before_red=before,
        after_red=after,
        advisory=list(settings.advisory),
        paths={kind: list(globs) for kind, globs in settings.paths.items()},
        frozen_globs=list(settings.frozen),
    )


def _up_to_red(phases: Sequence[Phase]) -> Sequence[Phase]:
    for index, phase in enumerate(phases):
        if has_trait(phase.gates, Trait.RED):
            return phases[: index + 1]
    return phases


def _editable_in(phases: Sequence[Phase]) -> list[str]:
    entries: list[str] = []
    for phase in phases:
        entries += phase.may_edit
    return list(dict.fromkeys([*entries, *_ALWAYS_EDITABLE]))


def workspace_of(conversation: Conversation) -> Workspace:
    """Made on first need, since most conversations change nothing. Its base is the tree that the user handed over."""
    state = conversation.state
    folder = conversation.folder / "work"
    if not folder.exists():
        draft = folder.with_suffix(".tmp")
        discard(draft)
        made = Workspace.create(Repository(conversation.repo), state["head"], draft, checkout=False)
        if pack := (conversation.folder / "start.pack").read_bytes():
            made.take(pack)
        draft.replace(folder)
    for lock in (folder / "git").rglob("*.lock"):  # the conversation's own lock is held, so these are a dead hook's
        lock.unlink()
    workspace = Workspace(folder, conversation.classes)
    if workspace.base_tree == state["base"]:
        return workspace
    date = git(folder / "git", "show", "-s", "--format=%cI", state["head"]).decode().strip()
    commit = workspace.commit(state["base"], state["head"], "Uncommitted\n", ("redfirst", "redfirst@localhost"), date)
    git(folder / "git", "update-ref", "refs/heads/base", commit)
    return Workspace(folder, conversation.classes)


def capture(conversation: Conversation, workspace: Workspace) -> str:
    repository = Repository(conversation.repo)
    head = conversation.state["head"]
    tree = copy_working_tree(repository, workspace, head, settings_of(conversation))
    changed = (change.path for change in workspace.changes(workspace.base_tree, tree))
    own = [path for path in changed if path.endswith(PERMISSIONS)]
    return workspace.mix(tree, workspace.base_tree, own) if own else tree


def keep_unchecked(conversation: Conversation, mark: str) -> None:
    """Notes how the agent left the files, so that the user's next edits can be told from its work."""
    state = conversation.state
    tree = capture(conversation, workspace_of(conversation))
    if tree == state["judged"]["tree"]:
        state["judged"]["mark"] = mark
    else:
        verdict = "pass" if tree == state["base"] else UNCHECKED
        state["judged"] = LastCheck(mark=mark, tree=tree, verdict=verdict, summary="", refusal="", let_go=False)


def take_in_users_edits(conversation: Conversation, mark: str) -> None:
    """What changed between two turns joins the base, so it is not judged as the agent's."""
    state = conversation.state
    judged = state["judged"]
    red = state["red"]
    if judged["tree"] == state["base"]:
        waivers = state["waivers"]
        begin(conversation, conversation.repo, state["rules"]["skill"])
        conversation.state["waivers"] = waivers
        return
    workspace = workspace_of(conversation)
    base = state["base"]
    tree = capture(conversation, workspace)
    by_agent = {change.path for change in workspace.changes(base, judged["tree"])}
    by_user = [change.path for change in workspace.changes(judged["tree"], tree)]
    base = workspace.mix(base, tree, [path for path in by_user if path not in by_agent])
    for path in by_agent.intersection(by_user):
        with suppress(GitFailed):  # where the two overlap, they cannot be told apart
            base = workspace.patched(base, workspace.diff(judged["tree"], tree, [path], context=1).encode())
        if red and not keeps(path, workspace.read(tree, path), red["frozen"].get(path, ())):
            red["frozen"].pop(path, None)
    state["base"] = base
    state["tried"] = None
    judged["tree"] = tree
    judged["mark"] = mark
    files = counted(len(by_user), "file")
    conversation.log("note", text=f"The user changed {files} between turns. The base is now {base}.")


def forget_old() -> None:
    """Their logs stay, as those of runs do."""
    for lock in folders.conversations().glob("*/lock"):
        with suppress(OSError):
            if lock.stat().st_mtime < time.time() - _KEPT_SECONDS:
                discard(lock.parent)
