"""A question that takes a measurement or a model is a run of its own, with a sealed log."""

from collections.abc import Callable, Sequence
from importlib.metadata import version

from ...policies.events import Sealed, Started
from ...policies.paths import PathClasses
from ...sandbox.git import worktree
from ...sandbox.git.workspace import Workspace
from ..graph.context import Context
from ..runs.cleanup import discard_workspace
from ..runs.environments import Needs
from ..runs.results import RunResult
from ..runs.seal import beginning, explained
from ..runs.store import RunFolder
from .context import Desk
from .result import ChatResult


def inquire(
    desk: Desk, question: str, find: Callable[[Context], ChatResult], packages: Sequence[str] = ()
) -> ChatResult:
    folder, repository = RunFolder.create(), desk.repository
    context = Context(folder, str(repository.path), desk.settings, desk.listener)
    context.needs = Needs(packages=tuple(packages))
    with beginning(context):
        started = Started(
            run_id=folder.id,
            command="chat",
            redfirst=version("redfirst"),
            repo=str(repository.path),
            base=desk.tip or repository.resolve(),
            sandbox=context.sandbox.name,
            model=desk.settings.model,
            inputs={"question": question},
        )
    with folder.lease():
        try:
            context.log.append(started)
            result = find(context)
        except (Exception, KeyboardInterrupt) as raised:
            error = explained(raised, if_spent="There is no answer.")
            result = ChatResult(outcome="error", reason=str(error), exit_code=error.exit_code)
        finally:
            context.close()
        result = ChatResult.model_validate(context.redactor.json(result.model_dump()))
        usage = context.meter.usage
        context.record(Sealed(outcome=result.outcome, reason=result.reason, usage=usage))
        logged = {"run_id": folder.id, "audit": str(folder.audit), "audit_head": context.log.head, "usage": usage}
        result = result.model_copy(update=logged)
        folder.save("result", RunResult.model_validate(result.model_dump(include=set(RunResult.model_fields))))
        discard_workspace(folder)
        return result


def tree_in(context: Context, desk: Desk) -> tuple[str, str]:
    """The tree to measure, and what to call it: the conversation's branch, else the checkout as it is."""
    repository, tip = desk.repository, desk.tip
    base = tip or repository.resolve()
    classes = PathClasses(desk.settings.paths)
    workspace = Workspace.create(repository, base, context.folder.work, classes, checkout=False)
    if tip or repository.setting("core.bare") == "true":
        return workspace.base_tree, desk.talk.steps[-1].branch if tip else "the last commit"
    tree, pack = worktree.capture(repository, base, staged=False)
    workspace.take(pack)
    return tree, "your working tree"
