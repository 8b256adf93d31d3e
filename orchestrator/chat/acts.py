"""What a message asks for besides a skill's work: a question, a step on the last run, or a command."""

import re
from typing import Literal

from .topics import ASKS, says

Act = Literal[
    "work", "fix", "drop", "undo", "approve", "reject", "resume", "diff", "status", "coverage", "mutate", "check",
    "refusal", "failure", "skills", "help", "new", "quit", "cancel", "thanks", "talk",
]  # fmt: skip

DIFF = re.compile(r"^(?:diff --git |--- \S.*\n\+\+\+ )", re.M)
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
    "mutate": "which planted faults no test notices: /mutate TARGET",
    "check": "judge your own change: /check BASE",
    "refusal": "why the last run was refused",
    "failure": "why a test fails: /failure NAME",
    "skills": "list the skills; /NAME REQUEST uses one",
    "new": "forget the context, and work from your last commit again",
    "help": "this list",
    "quit": "leave; --continue brings you back",
}
_QUESTION = (
    r"^(?:(?:so|and|but|ok|okay|hey|hmm),? )*(?:(?:can|could) you |please )?"
    r"(?:what|what's|whats|which|where|how|why|is|are|does|do(?= (?:the|my|our|we|i)\b)|would(?! you| be)|will(?! you)"
    r"|did|show|list|tell|explain|report|measure)"
)
_THEN_WORK = (
    r"(?:\w*[?.,;]|and|then|please) (?:please |can you )?(?:write|add|fix|kill|cover|make|fill|close|strengthen|update)"
    r"|(?:how|what) about|possible to"
)
_IT = r"(?:it|that|this|them|those|these|both|(?:the|that|this) (?:bug|code|source|problem|issue))"
_END = r"(?:,? (?:please|now|then|too|for me|thanks))*\W*$"
# The first that fits. Approving takes the whole message, so that no pasted or passing word can do it.
_WHOLE: tuple[tuple[Act, str], ...] = (
    ("quit", r"^(?:quit|exit|bye|goodbye|:q)\W*$"),
    ("help", r"^(?:help|hi|hello|hey|what can you do|what do you do|how does this work|who are you)\W*$"),
    ("thanks", r"^(?:thanks?|thank you|thx|great|nice|cool|perfect)(?: a lot|,? thanks)?\W*$"),
    ("cancel", r"^(?:cancel|never ?mind|forget it|stop|no|none|neither)\W*$"),
    ("approve", rf"^(?:yes,? |i )?approved?(?: {_IT})?(?:[.!]*$|(?:[:,]| because) [^\n]*$)"),
    ("reject", rf"^(?:no,? |i )?reject(?:ed)?(?: {_IT})?(?:[.!]*$|(?:[:,]| because) [^\n]*$)"),
    ("resume", rf"^(?:resume|continue|go on|carry on|keep going)(?: {_IT}| the run)?{_END}"),
    ("undo", rf"{ASKS}(?:undo|revert|go back|roll back)(?: {_IT}| the last \w+)?{_END}"),
    ("new", rf"{ASKS}(?:start (?:over|again|afresh|fresh)|reset){_END}"),
    ("status", r"^(?:status|where (?:are|were) we|(?:what|which) branch.*)\W*$"),
    ("skills", r"^(?:(?:list|show)(?: me)?(?: the| your)? |(?:what|which) )?skills(?: \w+){0,4}\W*$"),
    (
        "diff",
        rf"{ASKS}(?:(?:show|see|view)(?: me)?(?: the| that| your)? (?:diff|changes?|tests?|patch|fix)|diff){_END}",
    ),
    ("diff", r"^what (?:did you|have you|has|was) (?:change|write|written|add|do)\w*\W*$|^what changed\W*$"),
    (
        "fix",
        rf"{ASKS}(?:go ahead and )?(?:fix(?: {_IT})?|(?:implement|build) {_IT}|make (?:{_IT}"
        rf"|the tests?) (?:pass|green)){_END}",
    ),
    (
        "fix",
        rf"{ASKS}(?:(?:fix|implement) {_IT} (?:with|using)|apply|use|try)(?: the| my"
        rf"| this)?(?: patch| diff)? code_{_END}",
    ),
    (
        "drop",
        rf"{ASKS}(?:drop|remove|delete|discard|scrap|lose|get rid of|take out)(?: \w+){{0,4}} (?:tests?|one){_END}",
    ),
    ("drop", rf"{ASKS}(?:drop|remove|delete|discard|scrap) {_IT}{_END}"),
    ("check", rf"{ASKS}(?:check|review|judge|verify) (?:my|this|the) (?:\w+ )?(?:changes?|diff|branch|work|commit|pr)"),
    ("failure", rf"{ASKS}run (?:all )?(?:the |my )?(?:tests|test suite|suite){_END}"),
)
_QUESTIONS: tuple[tuple[Act, str], ...] = (
    (
        "refusal",
        r"refus\w+|reject\w*|den(?:y|ied)|block(?:ed)? (?:it|that|this)|blocked|policy"
        r"|not (?:allowed|accepted)|sent back|g[ai]ve up|what went wrong",
    ),
    ("refusal", r"^why(?: not)?\W*$|what happened|why (?:did|could|was)(?:n't| not)? (?:you|that|it|the run)"),
    ("mutate", r"mutants?|mutation|surviv\w+|how (?:good|strong|weak|effective|thorough)~(?:tests|suite)"),
    ("mutate", r"tests~(?:catch|notice|miss|any good|strong enough|good enough)"),
    ("coverage", r"(?:un)?covered|coverage|(?:un)?tested|(?:no|lacks?|missing|without|needs?|have|has)(?: any)? tests"),
    ("failure", r"(?:tests?|suite|it|this|that)~(?:fail\w*|red|break\w*|broken|pass\w*)|(?:fail\w*|wrong with)~tests?"),
    ("failure", r"what(?:'s| is)? fail\w+"),
)
_FOLLOWS = (
    r"^(?:(?:ok|okay|good|great|nice|thanks)\W+)?(?:now|also|and|next|then|plus|same|likewise|(?:what|how) about)"
    r"|(?:too|as well|again)\W*$|the same (?:for|with|on|to)|on top of (?:that|it)|one more|another"
)


def act_of(said: str) -> Act:
    """`said` is as `choosing.plain` gives it."""
    asks = says(_QUESTION, said) and not says(_THEN_WORK, said) and "call_" not in said
    for act, pattern in _WHOLE + _QUESTIONS if asks else _WHOLE:
        if says(pattern, said):
            return act
    return "work"


def is_question(said: str) -> bool:
    return says(_QUESTION, said) and not says("^why", said)


def follows_on(said: str) -> bool:
    return says(_FOLLOWS, said)


def points_back(said: str) -> bool:
    return says(r"it|its|that|this|them|those|these|there|same", said)


def has_example(text: str) -> bool:
    """Something to run: what a test can be made from with no model."""
    return re.search(r"\w\(|>>>|```|Traceback \(|^[ \t]*(?:import|from) \w", text, re.M) is not None
