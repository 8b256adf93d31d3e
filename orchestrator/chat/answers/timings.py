"""Where the time of a test run goes."""

from ....policies.wording import counted
from ...runs.context import Context
from ..context import ChatContext
from ..facts import reach, trees
from ..intent import Intent
from ..query import run_query
from ..result import ChatResult, answered
from .failures import tests_named

_MOST_TESTS, _MOST_FILES = 10, 5


def slow(chat: ChatContext, intent: Intent) -> ChatResult:
    tests = tests_named(intent)

    def find(context: Context) -> ChatResult:
        tree = trees.current(context, chat)
        found = reach.timings(tree, tests)
        if not found.tests:
            return answered(f"No test ran on {tree.name}, so none was timed. Ask `which tests fail?` to see why.")
        slowest = found.tests[0]
        reason = (
            f"On {tree.name}, {counted(len(found.tests), 'test')} took {found.seconds:.1f} s, "
            f"after {found.start_seconds:.1f} s to start. The slowest is {slowest.name}, at {slowest.seconds:.2f} s. "
            "The times are from one run under coverage, and include each test's fixtures."
        )
        lines = [f"{each.seconds:6.2f} s  {each.name}" for each in found.tests[:_MOST_TESTS]]
        if found.files[1:]:
            lines += ["By file:", *(f"{each.seconds:6.2f} s  {each.name}" for each in found.files[:_MOST_FILES])]
        return answered(reason, *lines, "If it is the code that has become slow, tell me which call or page.")

    chat.say(f"I will time {', '.join(tests) or 'the tests'}.")
    return run_query(chat, intent.text, find, trees.PACKAGES)
