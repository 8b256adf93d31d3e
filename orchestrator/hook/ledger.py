"""A conversation's starting point, its private clone and its audit log."""

import time
from collections.abc import Generator
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from ...policies.audit.log import drop_torn_line
from ...policies.engine import RED
from ...policies.errors import RedfirstError
from ...policies.events import Event, Sealed, Started
from ...policies.facts import Fact
from ...policies.paths import PATH_CLASSES, PathClasses
from ...sandbox.git import worktree
from ...sandbox.git.command import GitFailed, git
from ...sandbox.git.repository import Repository
from ...sandbox.git.workspace import Workspace
from ...skills.schema import Skill
from .. import folders
from ..graph.context import Context
from ..runs.cleanup import discard
from ..runs.skills import catalogue
from ..runs.store import RunFolder
from ..settings import Settings, resolve
from . import conversation as talk
from .conversation import Conversation, Judged, Rules, State, Tried
from .edits import NO_RED

_KEPT_SECONDS = 30 * 86_400
_COARSEST_CLOCK = 2 * 10**9  # of a file system, in nanoseconds
_ALWAYS = ("docs", "test-config")  # as in `check`


class _Result(Fact):
    version: Literal[1] = 1
    verdict: str
    reason: str
    skill: str | None
    audit_head: str


def begin(conversation: Conversation, top: Path, skill: str | None, *, from_head: bool = False) -> None:
    """What is uncommitted now is the user's. `from_head` is for when the agent may have been at work already."""
    repository = Repository(top)
    head, since, mark = repository.resolve(), time.time_ns() - _COARSEST_CLOCK, talk.mark_of(top)
    rules = rules_for(repository, head, skill)
    classes = PathClasses(rules["paths"])
    of_tests = talk.mark_of(top, classes, since)
    committed = git(top, "rev-parse", f"{head}^{{tree}}").decode().strip()
    tree, pack = (committed, b"") if from_head else worktree.capture(repository, head, staged=False)
    run = conversation.state["run"] if conversation.begun else None
    conversation.folder.mkdir(exist_ok=True)
    discard(conversation.folder / "work")
    talk.write(conversation.folder / "start.pack", pack)
    may_be_red = from_head or tree != committed  # the user may have written the failing test
    state = State(
        version=1,
        repo=str(top),
        head=head,
        base=tree,
        since=since,
        run=run,
        rules=rules,
        waivers=[],
        weak_approved=False,
        disputes=0,
        red=None,
        tried=None if may_be_red else Tried(mark=of_tests, rule="red-before-green", reason=NO_RED),
        judged=Judged(mark="" if from_head else mark, tree=tree, verdict="pass", summary="", refusal="", let_go=False),
        idle=not from_head,
    )
    conversation.save(state)
    if run:
        conversation.log("note", text=f"The work is judged from the tree {tree} on.")
    if chosen := skill_of(conversation):
        log_skill(conversation, chosen)


def log_skill(conversation: Conversation, skill: Skill) -> None:
    conversation.log("skill", name=skill.name, origin=skill.origin, hash=skill.hash, why="named by the user")


def settings_at(repository: Repository, head: str) -> Settings:
    """The hook calls no model, so one that is set up but cannot be reached must not stop it."""
    return resolve({}, partial(repository.read, head)).settings.model_copy(update={"model": None})


def _skill(repository: Repository, head: str, name: str | None) -> Skill | None:
    trust = settings_at(repository, head).trust_repo_skills if name else False
    return catalogue(repository, head, trust_repo=trust).get(name) if name else None


def skill_of(conversation: Conversation) -> Skill | None:
    name = conversation.state["rules"]["skill"]
    return _skill(Repository(conversation.repo), conversation.state["head"], name) if name else None


def rules_for(repository: Repository, head: str, name: str | None) -> Rules:
    settings, skill = settings_at(repository, head), _skill(repository, head, name)
    before, after = ["tests", *_ALWAYS], list[str](PATH_CLASSES)
    if skill:
        phases = skill.rules.phases
        red = next((index for index, phase in enumerate(phases) if set(phase.gates) & set(RED)), len(phases))
        before, after = (
            list(dict.fromkeys([*(entry for phase in some for entry in phase.may_edit), *_ALWAYS]))
            for some in (phases[: red + 1], phases)
        )
    return Rules(
        skill=name,
        before_red=before,
        after_red=after,
        paths={kind: list(globs) for kind, globs in settings.paths.items()},
        frozen_globs=list(settings.frozen),
    )


def workspace_of(conversation: Conversation) -> Workspace:
    """Made on first need, since most conversations change nothing. Its base is the tree that the user handed over."""
    state, folder = conversation.state, conversation.folder / "work"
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
    tree, pack = worktree.capture(Repository(conversation.repo), conversation.state["head"], staged=False)
    workspace.take(pack)
    changed = (change.path for change in workspace.changes(workspace.base_tree, tree))
    own = [path for path in changed if path.endswith(talk.PERMISSIONS)]
    return workspace.mix(tree, workspace.base_tree, own) if own else tree


def take_in_users_edits(conversation: Conversation, mark: str) -> None:
    """What changed between two turns joins the base, so it is not judged as the agent's."""
    from .frozen import keeps

    state = conversation.state
    judged, red = state["judged"], state["red"]
    if judged["tree"] == state["base"]:
        waivers = state["waivers"]
        begin(conversation, conversation.repo, state["rules"]["skill"])
        conversation.state["waivers"] = waivers
        return
    workspace = workspace_of(conversation)
    base, tree = state["base"], capture(conversation, workspace)
    agents = {change.path for change in workspace.changes(base, judged["tree"])}
    users = [change.path for change in workspace.changes(judged["tree"], tree)]
    base = workspace.mix(base, tree, [path for path in users if path not in agents])
    for path in agents.intersection(users):
        with suppress(GitFailed):  # where the two overlap, they cannot be told apart
            base = workspace.patched(base, workspace.diff(judged["tree"], tree, [path], context=1).encode())
        if red and not keeps(path, workspace.read(tree, path), red["frozen"].get(path, ())):
            red["frozen"].pop(path, None)
    state["base"], state["tried"], judged["tree"], judged["mark"] = base, None, tree, mark
    conversation.log("note", text=f"The user changed {len(users)} file(s) between turns. The base is now {base}.")


@contextmanager
def opened(conversation: Conversation, failure: str = "") -> Generator[Context]:
    """The log is sealed after each use, since a conversation never says that it has ended for good."""
    state = conversation.state
    folder = RunFolder(folders.runs() / (state["run"] or "none"))
    if not folder.path.is_dir():
        folder = RunFolder.create()
        state["run"] = folder.id
        conversation.save()
    settings = settings_at(Repository(conversation.repo), state["head"])
    with folder.lease():
        drop_torn_line(folder.audit)
        with closing(Context(folder, state["repo"], settings)) as context:
            _catch_up(conversation, context)
            verdict, reason = "error", "The hook could not finish."
            try:
                yield context
                verdict, reason = ("error", failure) if failure else _standing(conversation)
            except RedfirstError as error:
                reason = str(error)
                raise
            finally:
                context.record(Sealed(outcome=verdict, reason=reason, usage=context.meter.usage, final=False))
                told, skill = context.redactor.text(reason), state["rules"]["skill"]
                folder.save("result", _Result(verdict=verdict, reason=told, skill=skill, audit_head=context.log.head))


def _standing(conversation: Conversation) -> tuple[str, str]:
    judged = conversation.state["judged"]
    if judged["mark"] != conversation.mark():
        return "waiting", "The agent is at work."
    return judged["verdict"], judged["summary"] or "Nothing has changed."


def _catch_up(conversation: Conversation, context: Context) -> None:
    state = conversation.state
    if not context.log.count:
        sandbox = "unavailable"
        with suppress(RedfirstError):  # whatever needs it will say so
            sandbox = context.sandbox.name
        context.record(
            Started(
                run_id=context.folder.id,
                command=talk.COMMAND,
                redfirst=version("redfirst"),
                repo=state["repo"],
                base=state["head"],
                sandbox=sandbox,
                model=talk.CLIENT,
                inputs={"client": talk.CLIENT, "conversation": conversation.session.name, "tree": state["base"]},
            )
        )
    if conversation.spool.exists():
        events = TypeAdapter[Event](Event)
        for line in filter(None, conversation.spool.read_bytes().split(b"\n")):
            try:
                context.record(events.validate_json(line))
            except ValidationError:
                context.note("One of the hook's events could not be read, and is lost.")
        conversation.spool.unlink()


def flush(conversation: Conversation, failure: str = "") -> None:
    with opened(conversation, failure):
        pass


def forget_old() -> None:
    """Their logs stay, as those of runs do."""
    for lock in talk.home().glob("*/lock"):
        with suppress(OSError):
            if lock.stat().st_mtime < time.time() - _KEPT_SECONDS:
                discard(lock.parent)
