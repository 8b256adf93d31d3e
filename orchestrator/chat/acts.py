"""What chat can be asked to do, and the commands among that. A command is matched exactly, and never guessed."""

import re
from typing import Literal

from ...skills.features import is_question, masked
from ...skills.words import says

Act = Literal[
    "work", "fix", "drop", "undo", "approve", "reject", "resume", "diff", "status", "coverage", "mutate", "check",
    "refusal", "failure", "skills", "help", "new", "quit", "cancel", "thanks", "talk",
    "affected", "slow", "written", "other",
]  # fmt: skip

DIFF = re.compile(r"^(?:diff --git |--- \S.*\n\+\+\+ )", re.M)
_PATCH_LINE = re.compile(r"^(?:[-+ @\\]|index |(?:new|deleted) file ).*\n?", re.M)
_HUNK = re.compile(r"^@@ -\d+(?:,(\d{1,9}))? .*\n", re.M)
_MOST_CONTEXT = 3
_END_OF_FENCE = "\n```"
COMMANDS: dict[Act, str] = {
    "fix": "fix what the last run reproduced, with the model or a patch: /fix FILE",
    "drop": "take a test out of the last run's work: /drop NAME",
    "undo": "go back to before the last run",
    "approve": "let the waiting run go on: /approve REASON",
    "reject": "end the waiting run",
    "resume": "go on with the run that was stopped",
    "diff": "show what the runs have changed",
    "status": "where this conversation stands",
    "coverage": "what no test reaches: /coverage TARGET",
    "affected": "which tests run some code, or your change: /affected TARGET",
    "slow": "which tests take the most time: /slow TESTS",
    "written": "what the last run wrote, and what its tests check",
    "mutate": "which planted faults no test notices: /mutate TARGET",
    "check": "whether your change, or a pasted diff, passes: /check BASE",
    "refusal": "why the last run was refused",
    "failure": "which tests fail, and why: /failure NAME",
    "skills": "list the skills; /NAME REQUEST uses one",
    "new": "forget the context, and work from your last commit again",
    "help": "what I can do",
    "quit": "leave; --continue brings you back",
}
# The router's kinds of question, by the files in `skills/questions/`.
QUESTIONS: dict[str, Act] = {
    "untested": "coverage",
    "affected": "affected",
    "slow": "slow",
    "last-run": "written",
    "refusal": "refusal",
    "check": "check",
    "mutants": "mutate",
    "failure": "failure",
    "help": "help",
    "other": "other",
}
_PLEASE = r"^(?:(?:please|pls|ok|okay|now|then|just|and|let's|(?:can|could|would) you),? )*"
_IT = r"(?:it|that|this|them|those|these|both|(?:the|that|this) (?:bug|code|source|problem|issue))"
_END = r"(?:,? (?:please|now|then|too|for me|thanks))*\W*$"
# The first that fits. Approving takes the whole message, so that no pasted or passing word can do it.
_SPOKEN: tuple[tuple[Act, str], ...] = (
    ("quit", r"^(?:quit|exit|bye|goodbye|:q)\W*$"),
    ("help", r"^(?:help|hi|hello|hey)\W*$"),
    ("thanks", r"^(?:thanks?|thank you|thx|great|nice|cool|perfect)(?: a lot|,? thanks)?\W*$"),
    ("cancel", r"^(?:cancel|never ?mind|forget it|stop|no|none|neither)\W*$"),
    ("approve", rf"^(?:yes,? |i )?approved?(?: {_IT})?(?:[.!]*$|(?:[:,]| because) [^\n]*$)"),
    ("reject", rf"^(?:no,? |i )?reject(?:ed)?(?: {_IT})?(?:[.!]*$|(?:[:,]| because) [^\n]*$)"),
    ("status", r"^(?:status|where (?:are|were) we)\W*$"),
    ("skills", r"^(?:(?:list|show)(?: me)?(?: the| your)? )?skills\W*$"),
    ("diff", rf"{_PLEASE}(?:(?:show|see|view)(?: me)?(?: the| that| your)? (?:diff|changes?|patch|fix)|diff){_END}"),
)
# These start a run or lose one's place, which no question may do.
_IMPERATIVE: tuple[tuple[Act, str], ...] = (
    ("resume", rf"^(?:resume|continue|go on|carry on|keep going)(?: {_IT}| the run)?{_END}"),
    ("undo", rf"{_PLEASE}(?:undo|revert|go back|roll back)(?: {_IT}| the last \w+)?{_END}"),
    ("new", rf"{_PLEASE}(?:start (?:over|again|afresh|fresh)|reset){_END}"),
    ("fix", rf"{_PLEASE}fix(?: {_IT})?{_END}"),
    ("fix", rf"{_PLEASE}(?:(?:fix|implement) {_IT} (?:with|using)|apply|use|try)(?: \w+){{0,2}} _patch_{_END}"),
    (
        "drop",
        rf"{_PLEASE}(?:drop|remove|delete|discard|scrap|get rid of|take out)"
        rf"(?:(?: \w+){{0,4}} (?:test|one|_test_)| {_IT}){_END}",
    ),
)
_FOLLOWS = (
    r"^(?:(?:ok|okay|good|great|nice|thanks)\W+)?(?:now|also|and|next|then|plus|same|likewise|(?:what|how) about)"
    r"|(?:too|as well|again)\W*$|the same (?:for|with|on|to)|on top of (?:that|it)|one more|another"
)


def command_of(text: str) -> Act | None:
    said = masked(text)
    for act, pattern in _SPOKEN if is_question(text) else _SPOKEN + _IMPERATIVE:
        if says(pattern, said) and not (act in ("approve", "reject") and "?" in text):
            return act
    return None


def follows_on(text: str) -> bool:
    return says(_FOLLOWS, masked(text))


def points_back(text: str) -> bool:
    return says(r"it|its|that|this|them|those|these|there|same|still", masked(text))


def has_example(text: str) -> bool:
    """Something to run: what a test can be made from with no model."""
    return re.search(r"\w\(|>>>|```|Traceback \(|^[ \t]*(?:import|from) \w", text, re.M) is not None


def pasted_patch(text: str) -> bytes | None:
    """`git apply` passes over any words that follow it."""
    if (pasted := DIFF.search(text)) is None:
        return None
    patch = text[pasted.start() :].partition(_END_OF_FENCE)[0]
    # A message loses its last blank lines, and the last hunk's header says how many of them it had.
    lost = 0
    for header in list(_HUNK.finditer(patch))[-1:]:
        old_lines = [line for line in patch[header.end() :].split("\n") if not line.startswith(("+", "\\"))]
        lost = min(int(header[1] or 1) - len(old_lines), _MOST_CONTEXT)
    return (patch + "\n " * lost + "\n").encode()


def without_patch(text: str) -> str:
    """The words before and after a pasted diff."""
    before, *rest = DIFF.split(text)
    lines = [*before.split("\n"), *_after_the_last_hunk("".join(rest[-1:]))]
    return "\n".join(line for line in lines if not line.startswith("```")).strip()


def _after_the_last_hunk(patch: str) -> list[str]:
    """Its header says how long it is, so a remark that begins with a dash or a space is not taken for part of it."""
    headers = list(_HUNK.finditer(patch))
    if not headers:
        return _PATCH_LINE.sub("", patch.partition("\n")[2]).split("\n")
    lines = patch[headers[-1].end() :].split("\n")
    old_lines = int(headers[-1][1] or 1)
    while lines and (lines[0].startswith(("+", "\\")) or (old_lines and lines[0][:1] in ("", " ", "-"))):
        old_lines -= not lines.pop(0).startswith(("+", "\\"))
    return lines
