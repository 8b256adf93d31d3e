"""One message to the model: what its tools work with, and what they leave for the user to see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ....agents.llm.tools.tool import Declared
from ....policies.chat import is_secret
from ....sandbox.git.workspace import Workspace
from ....skills.schema import Skill
from ...runs.context import Context
from ..context import ChatContext
from ..conversation import Look, Proposal


@dataclass
class Exchange:
    chat: ChatContext
    context: Context  # of the run that logs this message
    skills: Mapping[str, Skill]
    commit: str  # that the model reads
    looks: list[Look] = field(default_factory=list[Look])
    evidence: list[str] = field(default_factory=list[str])  # in redfirst's words, whatever the model says
    proposals: list[Proposal] = field(default_factory=list[Proposal])

    @cached_property
    def workspace(self) -> Workspace:
        """The commit's files. Those that may hold secrets are left out, so that no search can reach them."""
        workspace = self.context.copy_repo(self.commit)
        workspace.restore(workspace.part(workspace.base_tree, lambda path: not is_secret(path)))
        return workspace


@dataclass(frozen=True)
class Reply:
    text: str


class ChatTool(Declared):
    def use(self, exchange: Exchange) -> str | Reply:
        raise NotImplementedError
