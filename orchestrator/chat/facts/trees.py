"""The tree that a question is about."""

from dataclasses import dataclass

from ....agents.executor.project import Project
from ....agents.implementer.patch import apply
from ...runs.context import Context
from ...runs.working_tree import copy_working_tree, is_bare
from ..context import ChatContext

PACKAGES = ("coverage",)  # that a run needs for the measurements of `reach.py`


@dataclass(frozen=True)
class Tree:
    project: Project
    id: str
    name: str  # as a sentence calls it


def current(context: Context, chat: ChatContext) -> Tree:
    """The conversation's branch, or else the checkout as it is."""
    tip = chat.tip
    base = tip or chat.repository.resolve()
    workspace = context.copy_repo(base)
    if tip:
        tree, name = workspace.base_tree, chat.conversation.steps[-1].branch
    elif is_bare(chat.repository):
        tree, name = workspace.base_tree, "the last commit"
    else:
        tree, name = copy_working_tree(chat.repository, workspace, base, context.settings), "your working tree"
    return Tree(context.project_for(tree), tree, name)


def of_change(context: Context, chat: ChatContext, base: str, head: str | None, patch: bytes | None = None) -> Tree:
    """The tree after a change, in a project whose base is the commit before it. No head means the working tree."""
    workspace = context.copy_repo(base, also=[head] if head else [])
    if patch:
        tree, name = apply(workspace, workspace.base_tree, patch), "the patched code"
    elif head:
        tree, name = workspace.tree_of(head), head[:10]
    else:
        tree, name = copy_working_tree(chat.repository, workspace, base, context.settings), "your working tree"
    return Tree(context.project_for(tree), tree, name)
