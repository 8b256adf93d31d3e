"""The tool with which a test-writer has a broken environment repaired."""

from pydantic import Field, ValidationError

from ....policies.text import explain
from ....sandbox.environments.amendment import Amendment
from .. import neighbours, versions
from .tool import Tool, ToolContext, ToolError


class RepairEnvironment(Tool):
    """Rebuild the environment, if a missing package or a wrong version keeps a test from reaching the bug."""

    name = "repair_environment"
    effect = "writes"

    why: str = Field(min_length=1, max_length=300, description="The error that you saw")
    packages: list[str] = Field(default=[], max_length=5, description="Installed or declared ones, as in numpy<2")
    python: str = Field(default="", description="Another version, as in 3.9")

    def use(self, context: ToolContext) -> str:
        job = context.job
        assert job.rebuild is not None
        try:
            asked = Amendment(why=" ".join(self.why.split()), add=tuple(self.packages), python=self.python or None)
        except ValidationError as error:
            raise ToolError(explain(error)) from error
        if not asked.changes():
            raise ToolError("Give `packages`, `python` or both.")
        if failure := job.rebuild(asked):
            raise ToolError(f"The environment is as it was. {failure}")
        told = ["Rebuilt. The user will be told.", versions.installed(job), neighbours.trial_run(job)]
        return "\n".join(filter(None, told))
