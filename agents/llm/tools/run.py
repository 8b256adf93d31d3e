"""Tools that run code, always through the executor."""

from pathlib import Path

from pydantic import Field

from ...test_writer import suspects
from ..render import clip, render_run
from .files import confine
from .tool import Tool, ToolContext, ToolError


def node_id(root: Path, test: str) -> str:
    path, separator, name = test.strip().partition("::")
    path = confine(root, path)
    if path.startswith(("-", "@")) or not name.isprintable():
        raise ToolError(f"{test!r} is not a test. Give path::name, without options.")
    return path + separator + name


class RunTests(Tool):
    """Run tests on the files as they now are."""

    name = "run_tests"
    effect = "runs"

    tests: list[str] = Field(min_length=1, max_length=50, description="Node ids, files or folders")

    def use(self, context: ToolContext) -> str:
        workspace = context.job.workspace
        tests = [node_id(workspace.root, test) for test in self.tests]
        return render_run(
            context.job.executor.run_tests(workspace.snapshot(), tests, purpose=f"{context.agent}'s tool")
        )


class RunPython(Tool):
    """Run a script that can import the project. No network; files it writes are lost."""

    name = "run_python"
    effect = "runs"

    code: str = Field(min_length=1)

    def use(self, context: ToolContext) -> str:
        tree = context.job.workspace.snapshot()
        done = context.job.executor.run_script(tree, self.code, purpose=f"{context.agent}'s tool")
        ending = "Stopped at the time limit." if done.timed_out else f"Exit code {done.exit_code}."
        return "\n".join(filter(None, (clip(done.stdout.rstrip(), 4000), clip(done.stderr.rstrip(), 2500), ending)))


class SuspectBug(Tool):
    """Report behaviour that contradicts the docs or types. Its test is shown to the user, and not delivered."""

    name = "suspect_bug"
    effect = "runs"

    title: str = Field(min_length=1, max_length=200)
    why: str = Field(min_length=1, max_length=2000, description="What the docs or types promise, and what happens")
    test: str = Field(description="A whole, minimal pytest file that fails today")

    def use(self, context: ToolContext) -> str:
        if suspects.report(context.job, title=self.title, why=self.why, test=self.test):
            return "Reported."
        return "Not reported: the test must load, call the project, and fail every time."
