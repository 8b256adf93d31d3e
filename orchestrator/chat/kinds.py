"""Kinds of testing that must be asked for outright: a bug report speaks of APIs, pages and passwords too."""

import re
from dataclasses import dataclass

from .topics import ASKS, says
from .words import TRACEBACK, corrected, prose

# As in topics.py, `~` stands for a few words of the same sentence.
_TRY = r"(?:test|check|fuzz|probe|audit|scan|verify|validate|exercise|hammer|examine|review|assess|inspect|try)"
_DO = rf"(?:{ASKS}|[.?!;] +(?:please |can you )?| and )"  # a verb here is a request, and no remark
_LOOK = rf"{_DO}(?:{_TRY}|look|search|hunt|find|see|make sure|ensure|confirm|run|show|prove|guard)"
_TESTS = r"(?:tests?|testing|suite|checks?|audit|scan|review|pass)"
_API = r"(?:(?:rest |http |json |web )?apis?(?![\w./]| (?:module|class|client|wrapper|function|helper|key)))|endpoints?"
_CONTRACT = r"open ?api|swagger|schemathesis"
_FLAW = (
    r"(?:sql|command|shell|template|html|code) injections?|injections?(?<!dependency injection)|sqli|xss|idor|bola"
    r"|cross[- ]site scripting|(?:path|directory) traversals?|vulnerab\w+|unescaped|access control"
    r"|(?:missing|broken) authori[sz]ation|authori[sz]ation (?:holes?|gaps?|flaws?|bugs?|bypass\w*)"
    r"|security(?![\w./]| (?:module|class|function|helper))"
)
_ANOTHERS = r"(?:other|another|each other|someone else|somebody else)(?:'s| users?(?:'s?)?| people's| accounts?)"
_A11Y = (
    r"accessibility|a11y|wcag|axe(?:-core)?|screen ?readers?|colou?r contrast"
    r"|keyboard[- ](?:nav\w+|only|traps?|users?|reach\w*)"
)
_SLOW = r"(?:slow(?:er)?|sluggish|laggy)"
_CASES = r"(?:test[- ]?cases?|test plan|test scripts?|test steps)"
_GHERKIN = re.compile(r"^[ \t]*Scenario(?: Outline)?:.*\n(?:.*\n){0,3}[ \t]*(?:Given|When) ", re.M)
# Trouble with tests of such a kind, which exist already.
_ABOUT_EXISTING_TESTS = (
    r"flak\w+|intermittent\w*|randomly|outdated|stale|obsolete|unittest|mutants?|mutation"
    rf"|(?:update|fix|repair|migrate|delete|remove|drop|refactor|rename|why)~tests?(?! that| which| for)"
    rf"|(?:the|our|my|these|those)(?: [\w-]+){{0,3}} (?:tests?|suite|ci) "
    rf"(?:\w+ ){{0,2}}(?:fail\w*|br[eo]\w*k\w*|red|{_SLOW}|takes?)"
)


@dataclass(frozen=True)
class Kind:
    terms: tuple[str, ...]  # it belongs to the skill that describes itself in these
    cues: tuple[str, ...]


_E2E = Kind(
    ("e2e", "end to end"),
    (
        r"(?:e2e|end[- ]to[- ]end|playwright|browser|ui|acceptance|gherkin|bdd)(?: \w+)? (?:tests?|testing|scenarios?)",
        rf"{_DO}(?:test|check|try|verify|run|automate|walk through|go through)"
        r"~(?:e2e|end[- ]to[- ]end|in (?:a|the) (?:real )?browser|with playwright)",
        rf"{_DO}(?:automate|run|test|try|play|replay|turn|convert)"
        r"~(?:scenarios?(?= *[:\n]|\W*$| into| in \S+\.)|user (?:flow|journey)s?|[\w/.-]+\.feature)",
        rf"{_DO}automate~{_CASES}|^(?:e2e|playwright)",
    ),
)
# The first that fits.
KINDS = (
    Kind(
        ("manual test", "test case"),
        (
            rf"(?:manual|qa|uat|written|structured)(?: \w+)? {_CASES}|manual (?:qa )?tests|test plan",
            rf"{_CASES}~(?:for (?:qa|(?:manual |our |the )?testers?)|testrail|xray|zephyr|spreadsheet|excel|csv)",
            rf"{_CASES} (?:for|from)~(?:user story|story|requirements?|acceptance criteria|ticket)",
        ),
    ),
    Kind(
        ("a11y", "wcag"),
        (
            rf"{_LOOK}~(?:{_A11Y})|(?:{_A11Y})(?: \w+)? (?:{_TESTS}|compliance|issues|problems|violations)",
            rf"^(?:is|are|do|does|can|how)~(?:accessible(?! from| via| at| by| without| outside)"
            rf"|{_A11Y}|with (?:only )?(?:the |a )?keyboard)",
            rf"{_LOOK}~(?:(?:is|are) accessible\W*$|with (?:only )?(?:the |a )?keyboard)|^(?:{_A11Y})\W*$",
        ),
    ),
    Kind(
        ("security",),
        (
            rf"{_LOOK}~(?:{_FLAW})|(?:{_FLAW}|authori[sz]ation|penetration|pen)"
            rf"(?: regression)? {_TESTS}(?! (?:is|are|was) )",
            rf"(?:write|add|create|generate|need|want)~tests? (?:for|against|of)~(?:{_FLAW})",
            rf"^(?:is|are|do|does|any)~(?:secure|safe from|{_FLAW})|pentest\w*|(?:run|use|with) bandit|^security\W*$",
            rf"(?:{_LOOK}|^(?:can|could))~(?:users?|anyone|nobody|one)~(?:see|read|access|edit|delete|change)~{_ANOTHERS}",
        ),
    ),
    _E2E,
    Kind(
        ("api test", "openapi"),
        (
            rf"{_DO}{_TRY} (?:all |each |every |of )*(?:the |our |my |this |its )?(?:(?!public )\w+ )?(?:{_API})",
            rf"(?:api|contract|conformance|endpoint) (?:tests?|testing|fuzzing)|{_LOOK}~(?:{_CONTRACT})|^schemathesis",
            rf"(?:tests?|testing)~(?:{_CONTRACT})",
            rf"^(?:does|do|is|are)~(?:match|conform\w*|follow|agree|obey)~(?:{_CONTRACT})",
            r"tests for (?:all )?(?:the |our |my )?(?:(?:rest|http|json|web) api|(?:api )?endpoints)",
        ),
    ),
    Kind(
        ("performance regression", "slowdown"),
        (
            rf"(?:got|gotten|gets?|getting|became|becomes?|become|grew|is|are|was|runs?|feels?|\w+'s)"
            rf"(?: (?!not\b)\w+){{0,3}} {_SLOW}",
            rf"\d+(?:x| times|%) {_SLOW}|slow(?:ed|s)? ?down|slowness",
            r"takes (?:forever|ages|(?:way |far |much )?too long|much longer)",
            r"used to be (?:\w+ )?(?:fast\w*|quick\w*|instant\w*)|scales? (?:badly|poorly)|n\+1 quer\w+",
            r"(?:is|looks?|went|seems|now|accidentally) quadratic",
            r"perf(?:ormance)? (?:regress\w+|tests?|problem|issue|bug|drop\w*|degrad\w+|got worse)",
            r"(?:speed|latency) regression",
            rf"{_DO}(?:{_TRY}|compare|measure) (?:the )?(?:performance|speed) of",
        ),
    ),
)
_SPELT = """
accessibility accessible browser check endpoints injection keyboard manual openapi performance playwright scenario
schemathesis security tests traversal vulnerabilities write
"""
_VOCABULARY = frozenset(_SPELT.split())


def kind_asked(text: str) -> Kind | None:
    """By the opening of a message, where a request is made. What follows may be a story or a scenario."""
    if TRACEBACK.search(text):
        return None
    opening = re.split(r"\n|(?<=\w{3}): (?=\S+ \S+ \S)", prose(text).replace("`", ""), maxsplit=1)[0][:400]
    said = corrected(opening.lstrip("# "), _VOCABULARY)
    if says(_ABOUT_EXISTING_TESTS, said):
        return None
    if says(r"automate|playwright|e2e", said) and _is_asked(_E2E, said):
        return _E2E  # even of a manual case
    for kind in KINDS:
        if _is_asked(kind, said):
            return kind
    return _E2E if _GHERKIN.search(text) else None


def _is_asked(kind: Kind, said: str) -> bool:
    return any(says(cue, said) for cue in kind.cues)
