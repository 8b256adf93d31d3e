"""Tools that measure. Each measurement is a run of its own, in the sandbox, with a sealed log."""

from collections.abc import Callable, Sequence

from pydantic import Field

from ....agents.llm.render import render_run
from ....agents.llm.tools.run import node_id
from ....agents.llm.tools.tool import ToolError
from ....policies.causes import why_nothing_runs
from ....policies.errors import Interrupted
from ....policies.wording import counted
from ...commands import mutate
from ...runs.context import Context
from ...runs.results import CheckResult, MutateResult, RunResult
from ..facts import changes, reach, trees
from ..query import run_query
from ..result import ChatResult, answered
from .exchange import ChatTool, Exchange

_MOST_LINES = 60


def listed(title: str, lines: Sequence[str], most: int = _MOST_LINES) -> list[str]:
    if not lines:
        return []
    rest = [f"  and {len(lines) - most} more"] if lines[most:] else []
    return [f"{title}:", *(f"  {line}" for line in lines[:most]), *rest]


def _measure(
    exchange: Exchange, doing: str, find: Callable[[Context], ChatResult], packages: Sequence[str] = trees.PACKAGES
) -> str:
    exchange.chat.say(doing)
    result = run_query(exchange.chat, doing, find, packages)
    return _told(exchange, result, result.reason, result.details, failed=result.outcome == "error")


def _told(
    exchange: Exchange,
    result: RunResult | CheckResult | MutateResult,
    headline: str,
    lines: Sequence[str],
    *,
    failed: bool,
) -> str:
    """The user sees the headline as it is, beside whatever the model makes of it."""
    meter = exchange.context.meter
    meter.start_from(meter.usage.plus(result.usage.model_copy(update={"seconds": 0})))
    if result.exit_code == Interrupted.exit_code:
        raise KeyboardInterrupt
    if failed:
        exchange.evidence.append(f"run {result.run_id} could not measure: {result.reason}")
        raise ToolError(f"Run {result.run_id} could not measure that. {result.reason}")
    exchange.evidence.append(f"run {result.run_id}: {headline}")
    return "\n".join([f"Run {result.run_id}: {headline}", *lines, *listed("Notes", result.notes)])


class RunTests(ChatTool):
    """Run tests once, and see which pass and how the others fail."""

    name = "run_tests"
    effect = "runs"

    tests: list[str] = Field(default=[], max_length=50, description="Node ids, files or folders; none for the suite")

    def use(self, exchange: Exchange) -> str:
        tests = [node_id(exchange.workspace.root, test) for test in self.tests]
        what = ", ".join(tests[:3]) or "the suite"
        if tests[3:]:
            what += f" and {len(tests) - 3} more"

        def find(context: Context) -> ChatResult:
            tree = trees.current(context, exchange.chat)
            run = tree.project.executor.run_tests(tree.id, tests, purpose="to answer a question")
            tally, *lines = render_run(run).split("\n")
            if not tests and (cause := why_nothing_runs(run)):
                lines.insert(0, f"The suite cannot run: {cause}")
            return answered(f"One run of {what} on {tree.name}: {tally}.", *lines)

        return _measure(exchange, f"Running {what}.", find, ())


class TestTimes(ChatTool):
    """Time each test of the suite, with its fixtures."""

    name = "test_times"
    effect = "runs"

    def use(self, exchange: Exchange) -> str:
        def find(context: Context) -> ChatResult:
            tree = trees.current(context, exchange.chat)
            found = reach.timings(tree)
            return answered(
                f"On {tree.name}, {counted(len(found.tests), 'test')} took {found.seconds:g} s, and starting took "
                f"{found.start_seconds:g} s. That is one run under coverage, which slows tests down.",
                *listed("Slowest files", [f"{each.seconds:g} s  {each.name}" for each in found.files], 10),
                *listed("Slowest tests", [f"{each.seconds:g} s  {each.name}" for each in found.tests], 20),
            )

        return _measure(exchange, "Timing the tests.", find)


class Coverage(ChatTool):
    """Find the source that no passing test runs: by file and function for a folder, and by line for a file."""

    name = "coverage"
    effect = "runs"

    path: str = Field(default=".", description="A folder or file of source")
    symbol: str = Field(default="", description="A function or Class.method in that file")

    def use(self, exchange: Exchange) -> str:
        place = _place(self.path, self.symbol)

        def find(context: Context) -> ChatResult:
            tree = trees.current(context, exchange.chat)
            found = reach.untested(tree, self.path, self.symbol)
            files: list[str] = []
            for file in found.files:
                never = f"; never run: {', '.join(file.functions_never_run[:12])}" if file.functions_never_run else ""
                if file.functions_never_run[12:]:
                    never += f" and {len(file.functions_never_run) - 12} more"
                files.append(f"{file.path}: {file.missed} of {file.statements} statements missed{never}")
            gaps = [f"{gap.spot}  {gap.source}" for gap in found.gaps] if len(files) <= 1 else []
            return answered(
                f"In {place}, on {tree.name}, the passing tests miss {found.missed_statements} of "
                f"{found.statements} statements and {found.missed_branches} of {found.branches} branches.",
                *listed("Files with statements that never run", files),
                *listed("Never run (a->b is a branch from line a to line b)", gaps),
                *listed("Tests that fail, and count for nothing", found.failing, 10),
            )

        return _measure(exchange, f"Measuring what the tests reach in {place}.", find)


class AffectedTests(ChatTool):
    """Find the tests that run some code. With no path, find those that run the lines which a change edits: the
    user's uncommitted work, or else the current branch."""

    name = "affected_tests"
    effect = "runs"

    path: str = Field(default="", description="A folder or file of source")
    symbol: str = Field(default="", description="A function or Class.method in that file")
    since: str = Field(default="", description="With no path: the revision at which the change began")

    def use(self, exchange: Exchange) -> str:
        chat = exchange.chat
        if self.symbol and not self.path:
            raise ToolError("Give the path of the file that defines that symbol.")
        change = None if self.path else changes.change_of(chat, self.since or None)
        what = change.name if change else _place(self.path, self.symbol)

        def find(context: Context) -> ChatResult:
            if change:
                found = reach.affected_by_change(trees.of_change(context, chat, *changes.commits(chat, change)))
            else:
                found = reach.affected_by_code(trees.current(context, chat), self.path, self.symbol)
            headline = f"The code of {what} is run by {len(found.tests)} of {found.passing} passing tests."
            if not found.paths:
                headline = f"No Python source differs in {what}, so no test was run."
            if found.on_import:
                headline += " Some of it runs on import, and may affect any other test too."
            return answered(
                headline,
                *listed("Tests", found.tests),
                *listed("Files of tests that the change edits", found.changed_tests),
                *listed("Changed files whose effect could not be measured", found.unmeasured),
                *listed("Tests that fail, so what they run is not known", found.failing, 10),
            )

        return _measure(exchange, f"Finding the tests that run {what}.", find)


class Mutants(ChatTool):
    """Plant small faults in source, and list those that no test notices. It takes a minute or more."""

    name = "mutants"
    effect = "runs"

    path: str = Field(description="A file or small folder of source")

    def use(self, exchange: Exchange) -> str:
        chat = exchange.chat
        chat.say(f"Planting faults in {self.path}.")
        found = mutate.mutate(
            chat.repository.path,
            target=self.path,
            head=chat.tip,
            command="chat",
            budget=chat.settings.search_seconds,
            flags=chat.flags,
            listener=chat.listener,
        )
        lines: list[str] = []
        for status, title in (("survived", "Run by a test, and not noticed"), ("uncovered", "Run by no test")):
            missed = [each for each in found.survivors if each.status == status]
            lines += listed(title, [f"{each.path}:{each.line} in {each.function}\n{each.diff}" for each in missed], 20)
        return _told(exchange, found, f"In {self.path}: {found.reason}", lines, failed=found.outcome == "error")


class Check(ChatTool):
    """Judge a change as `redfirst check` does: does a test pin each edit, and does the suite still pass? With no
    arguments it is the user's uncommitted work, or else the current branch."""

    name = "check"
    effect = "runs"

    base: str = Field(default="", description="The revision to compare with")
    head: str = Field(default="", description="The commit or branch to judge")

    def use(self, exchange: Exchange) -> str:
        change = changes.change_of(exchange.chat, self.base or None, self.head or None)
        exchange.chat.say(f"Checking {change.name}.")
        found = changes.check(exchange.chat, change)
        lines = [
            *listed("Findings", [f"[{each.rule}] {each.message} {each.remedy}" for each in found.findings], 20),
            *listed("Edits", [f"{each.path}:{each.line} {each.status}" for each in found.edits], 30),
            *listed("Tests seen red before the change and green after", found.tests, 20),
        ]
        if found.verdict == "review":
            lines.append(f"If all this is meant, the user can give `redfirst check` --allow {found.review_id}.")
        headline = f"The verdict on {change.name} is `{found.verdict}`. {found.reason}"
        return _told(exchange, found, headline, lines, failed=found.verdict == "error")


def _place(path: str, symbol: str) -> str:
    if path == ".":
        return "the repo"
    return f"{path}::{symbol}" if symbol else path
