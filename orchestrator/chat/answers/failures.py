"""Which tests fail, and why."""

from collections.abc import Iterable

from ....agents.executor.executor import tally
from ....agents.executor.suite_faults import SuiteCannotRun
from ....policies.causes import why_nothing_runs
from ....policies.facts import Failure
from ....skills.words import says
from ...runs.context import Context
from ..context import ChatContext
from ..facts import trees
from ..intent import Intent
from ..query import run_query
from ..result import ChatResult, answered
from .lists import more

_MOST_FAILURES = 5


def tests_named(intent: Intent) -> list[str]:
    """As the runner takes them. None means the suite."""
    place = intent.place
    if place is None or place.path == ".":
        return []
    return [f"{place.path}::{place.symbol.replace('.', '::')}".rstrip(":")]


def failure(chat: ChatContext, intent: Intent) -> ChatResult:
    tests = tests_named(intent)
    if not tests and chat.tip and says("it|this|that|these|those|they", intent.text.lower()):
        tests = list(chat.conversation.steps[-1].tests)

    def find(context: Context) -> ChatResult:
        tree = trees.current(context, chat)
        run = tree.project.executor.run_tests(tree.id, tests, purpose="to answer a question")
        if not tests and (cause := why_nothing_runs(run)):
            raise SuiteCannotRun(cause)
        failed = [(result.id, result.failure) for result in run.results if result.status in ("failed", "error")]
        failed += run.collection_errors.items()
        lines = [line for name, why in failed[:_MOST_FAILURES] for line in _explained(name, why)]
        reason = f"Run once on {tree.name}: {tally(run)}."
        if not failed and run.results and not run.unreported:
            reason += " Nothing failed this time; if it does at other times, ask me to fix the flaky test."
        return answered(reason, *lines, *more(len(failed) - _MOST_FAILURES))

    chat.say(f"I will run {', '.join(tests[:3]) or 'the suite'} and show what fails.")
    return run_query(chat, intent.text, find)


def _explained(name: str, why: Failure | None) -> Iterable[str]:
    yield name
    if why is None:
        return
    first = why.message.strip().partition("\n")[0]
    yield f"  {why.type or why.kind}: {first[:300]}".rstrip(": ")
    if why.compared:
        yield f"  It compares {why.compared.left[:200]} {why.compared.operator} {why.compared.right[:200]}"
    yield from (f"  after {cause[:200]}" for cause in why.causes[:3])
    ours = [frame for frame in why.frames if frame.origin != "outside"][-4:]
    yield from (f"  at {frame.path}:{frame.line} in {frame.function}" for frame in ours)
