"""Tools that end an agent's turn at the work. What they return is a claim, which the policy then judges."""

from typing import Annotated

from pydantic import Field, StringConstraints

from ....policies.facts import Oracle
from ...code.codebase import Codebase, Symbol
from ...code.source import Source
from ...job import Dispute, GiveUp, Location, Plan, Proposal, Review
from .run import node_id
from .tool import Tool, ToolContext, ToolError

_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
_Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
_SUMMARY = "One short imperative line, as for a commit"
_NOTE = Field(default="", description="For the reviewer: what the issue and the diff do not show")


class GivingUp(Tool):
    """Stop, when the work cannot be done honestly. This is a good outcome."""

    name = "give_up"
    effect = "finishes"

    reason: _Words = Field(description="For the user: what you found, and what is missing")

    def use(self, context: ToolContext) -> GiveUp:
        return GiveUp(reason=self.reason)


class HandOver(Tool):
    """Pass the plan to the test-writer."""

    name = "hand_over"
    effect = "finishes"

    skill: str = Field(default="", description="Leave out to keep the suggested one")
    locations: list[str] = Field(
        default=[],
        max_length=8,
        description="Up to 4 of path::function or path::Class.method, likeliest first. Leave out to keep those shown",
    )
    test_file: str = Field(default="", description="Where the test belongs, if you know")
    trigger: _Note = Field(default="", description="The call or input that shows it")
    expected: _Note = ""
    actual: _Note = ""

    def use(self, context: ToolContext) -> Plan:
        assert context.draft is not None
        draft, codebase = context.draft, context.job.codebase
        if self.skill and self.skill not in context.skills:
            raise ToolError(f"`skill` must be one of: {', '.join(context.skills)}.")
        locations = tuple(dict.fromkeys(_locate(codebase, entry) for entry in self.locations)) or draft.locations
        symbols = [symbol for location in locations for symbol in symbols_at(codebase, location)]
        nearest = codebase.nearest_tests(symbols, text=context.job.issue.text) if self.locations else []
        nearest = nearest or list(draft.nearest_tests)
        if self.test_file in codebase.test_files:  # a wrong guess is not worth another turn
            nearest.insert(0, self.test_file)
        return Plan(
            skill=self.skill or draft.skill,
            locations=locations,
            nearest_tests=tuple(dict.fromkeys(nearest)),
            trigger=self.trigger or draft.trigger,
            expected=self.expected or draft.expected,
            actual=self.actual or draft.actual,
        )


def _locate(codebase: Codebase, entry: str) -> Location:
    """A name that is not defined yet, as with a new feature, becomes its class or its file."""
    path, _, name = entry.strip().removeprefix("./").partition("::")
    name = name.replace("::", ".")
    if path in codebase.files:
        defined = [symbol.qualname for symbol in codebase.symbols(path)]
        for wanted in (name, name.rpartition(".")[0]):
            for known in sorted(defined, key=len):
                if f".{known}".endswith(f".{wanted}"):
                    return Location(path=path, symbol=known)
        return Location(path=path, symbol="")
    if found := codebase.find(name or path):
        return Location(path=found[0].path, symbol=found[0].qualname)
    raise ToolError(f"The repo has no {entry}. Name code that exists, as path::name.")


def symbols_at(codebase: Codebase, location: Location) -> list[Symbol]:
    if location.path not in codebase.files:
        return []
    symbols = codebase.symbols(location.path)
    if location.symbol:
        return [symbol for symbol in symbols if symbol.qualname == location.symbol]
    return [symbol for symbol in symbols if symbol.kind in ("function", "class") and symbol.name[0] != "_"][:3]


class SubmitTests(Tool):
    """Submit your tests to be run and judged."""

    name = "submit"
    effect = "finishes"

    tests: list[str] = Field(min_length=1, description="Node ids of all new tests: path::name or path::Class::name")
    oracle: Oracle
    summary: _Words = Field(description=_SUMMARY)
    note: _Note = _NOTE

    def use(self, context: ToolContext) -> Proposal:
        tests = tuple(dict.fromkeys(node_id(context.job.workspace.root, test) for test in self.tests))
        if unnamed := [test for test in tests if "::" not in test]:
            if not (context.job.workspace.root / unnamed[0]).exists():
                raise ToolError(f"There is no file {unnamed[0]}. Write the test first, with add_test or create.")
            raise ToolError(f"Name each test in {unnamed[0]}, as path::name or path::Class::name.")
        tests += _failing_copies(context, tests)
        return Proposal(summary=self.summary, tests=tests, oracle=self.oracle, note=self.note)


def _failing_copies(context: ToolContext, tests: tuple[str, ...]) -> tuple[str, ...]:
    """A subclass runs its parent's new test too. Its author seldom knows, and a red that is not named is refused."""
    job = context.job
    tree = job.workspace.snapshot()
    copies: list[str] = []
    for test in tests:
        path, _, name = test.partition("::")
        source = Source.read(job.workspace, tree, path)
        if not path.endswith(".py") or source.problem or (function := source.function(test)) is None:
            continue
        for node in source.module.body:
            copy = f"{path}::{getattr(node, 'name', '')}::{name.rpartition('::')[2]}"
            if copy not in tests and source.function(copy) is function:
                copies.append(copy)
    if not copies:
        return ()
    run = job.executor.run_tests(tree, copies, purpose="try the copies that subclasses inherit")
    return tuple(result.id for result in run.having("failed"))


class SubmitPassing(Tool):
    """Submit the tests that you wrote or edited. They are run and judged, and come back with the reason if refused."""

    name = "submit"
    effect = "finishes"

    tests: list[str] = Field(min_length=1, description="Their files, or node ids")
    summary: _Words = Field(description=_SUMMARY)
    note: _Note = _NOTE

    def use(self, context: ToolContext) -> Proposal:
        tests = dict.fromkeys(node_id(context.job.workspace.root, test) for test in self.tests)
        return Proposal(summary=self.summary, tests=tuple(tests), note=self.note)


class SubmitFix(Tool):
    """Submit your change. It is run and judged, and comes back with the reason if refused."""

    name = "submit"
    effect = "finishes"

    summary: _Words = Field(description=_SUMMARY)
    note: _Note = _NOTE

    def use(self, context: ToolContext) -> Proposal:
        return Proposal(summary=self.summary, note=self.note)


class DisputeTest(Tool):
    """Send the frozen test back to the test-writer, because no correct change could pass it."""

    name = "dispute_test"
    effect = "finishes"

    reason: _Words = Field(description="What it expects wrongly, and the evidence")

    def use(self, context: ToolContext) -> Dispute:
        return Dispute(reason=self.reason)


class Approve(Tool):
    """Accept the work."""

    name = "approve"
    effect = "finishes"

    reason: _Words

    def use(self, context: ToolContext) -> Review:
        return Review(approved=True, reason=self.reason)


class SendBack(Tool):
    """Return the work to its author."""

    name = "send_back"
    effect = "finishes"

    reason: _Words = Field(description="What is wrong, and what to change")

    def use(self, context: ToolContext) -> Review:
        return Review(approved=False, reason=self.reason)
