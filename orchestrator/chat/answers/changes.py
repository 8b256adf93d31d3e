"""Which tests some code or a change affects, and whether a change passes `check`."""

import re

from ....policies.wording import counted
from ....skills.words import prose, says
from ...runs.context import Context
from ..acts import pasted_patch
from ..context import ChatContext
from ..facts import changes, reach, trees
from ..facts.changes import Change
from ..intent import Intent
from ..query import run_query
from ..result import ChatResult, answered
from .lists import cut, in_a_line

_WORD = re.compile(r"\w[\w./~^@-]*(?<![.-])")
_BEFORE_A_HEAD = ("branch", "commit", "tag", "in")
_BEFORE_A_BASE = ("against", "since", "versus", "vs", "with", "to", "into", "onto", "from")
_NEWEST = r"(?:last|latest|newest|previous|recent|that|this|my) (?:commit|merge)|just committed"
_MOST_NAMED = 25
_MOST_FAILING = 10
_MOST_WORDS = 60


def affected(chat: ChatContext, intent: Intent) -> ChatResult:
    place = intent.place
    subject = place or change_named(chat, intent.text)

    def find(context: Context) -> ChatResult:
        if isinstance(subject, Change):
            tree = trees.of_change(context, chat, *changes.commits(chat, subject), subject.patch)
            return _affected(reach.affected_by_change(tree), f"the lines changed by {subject.name}")
        tree = trees.current(context, chat)
        return _affected(reach.affected_by_code(tree, subject.path, subject.symbol), f"{subject}, on {tree.name}")

    chat.say(f"I will find the tests that run {subject.name if isinstance(subject, Change) else subject}.")
    return run_query(chat, intent.text, find, trees.PACKAGES)


def _affected(found: reach.Affected, subject: str) -> ChatResult:
    if not found.paths:
        reason = f"No Python source is among {subject}, so coverage cannot name any test."
    elif found.tests:
        verb = "runs" if len(found.tests) == 1 else "run"
        reason = f"{len(found.tests)} of the {counted(found.passing, 'passing test')} {verb} {subject}."
    elif found.failing:
        reason = f"No passing test runs {subject}."
    else:
        reason = f"No test runs {subject}. Say `write tests for {found.paths[0]}` to change that."
    if found.failing:  # a test that the change breaks is the most affected of all
        failing = counted(len(found.failing), "test or file fails", "tests or files fail")
        reason += f" {failing} there, and may be affected: {in_a_line(found.failing, _MOST_FAILING)}."
    lines = list(found.tests)
    if lines[_MOST_NAMED:]:
        lines = cut([f"{path}: {counted(count, 'test')}" for path, count in reach.by_file(found.tests)])
    if found.on_import:
        lines.append("Some of that code runs on import, so it may affect other tests too.")
    if found.changed_tests:
        lines.append(f"The change also edits the tests in {in_a_line(found.changed_tests)}.")
    if found.unmeasured:
        lines.append(f"I cannot tell which tests depend on {in_a_line(found.unmeasured)}, so run the whole suite.")
    return answered(reason, *lines)


def check(chat: ChatContext, intent: Intent) -> ChatResult:
    change = change_named(chat, intent.text)
    chat.say(f"I will check {change.name}.")
    found = changes.check(chat, change)
    keys = {"run_id", "findings", "review_id", "edits", "tests", "audit", "audit_head", "usage", "notes", "exit_code"}
    chat.conversation.last_run = found.run_id
    reason = f"The verdict on {change.name} is `{found.verdict}`. {found.reason}"
    if found.verdict == "review" and not change.patch and not chat.remote_user:
        head = f" --head {change.head}" if change.head else ""
        command = f"redfirst check . --base {found.base}{head} --allow {found.review_id} --reason WHY"
        reason += f" If it is all meant, run `{command}`."
    return ChatResult(
        outcome="error" if found.verdict == "error" else "answered",
        reason=reason,
        **found.model_dump(include=keys),
    )


def change_named(chat: ChatContext, text: str) -> Change:
    """Git says which words are revisions. One that is written as a revision and is none is an error."""
    if patch := pasted_patch(text):
        return Change(base="HEAD", head=None, name="your patch", patch=patch)
    said = prose(text)
    words = _WORD.findall(said)[:_MOST_WORDS]
    base = head = None
    is_own = says("(?:my|our) (?:changes?|branch|work|edits?|diff|patch)", said.lower())
    for before, word in zip(["", *words], words, strict=False):
        sides = re.split(r"\.{2,3}", word, maxsplit=1)
        if len(sides) == 2 and any(changes.is_revision(chat.repository, side) for side in sides if side):
            base, head = sides
        elif len(words) == 1 and word != "check":  # `/check BASE`
            base = word
        elif _is_written_as_revision(before.lower(), word) or changes.is_revision(chat.repository, word):
            # In "is my change ready for main?", the revision is where it is going.
            if before.lower() in _BEFORE_A_BASE or (is_own and before.lower() not in _BEFORE_A_HEAD):
                base = word
            else:
                head = head or word
    if head is None and says(_NEWEST, said.lower()):
        head = "HEAD"
    return changes.change_of(chat, base, head, own=says("my|i|our", said.lower()))


def _is_written_as_revision(before: str, word: str) -> bool:
    is_hash = re.fullmatch(r"(?=.*\d)[0-9a-f]{7,40}", word) is not None
    is_name = before in ("branch", "commit", "tag") and re.search(r"[\d/_-]", word) is not None
    return is_hash or is_name or (before == "against" and word not in ("the", "my", "our", "your", "its", "a"))
