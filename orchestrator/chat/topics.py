"""The many ways to ask for one kind of work. A topic belongs to whichever skill describes itself in its terms."""

import re
from dataclasses import dataclass
from typing import Literal

# In these patterns `~` stands for a few words of the same sentence, `code_` for a name and `call_` for a call.
_TESTS = r"(?:(?:unit)?tests?|testing|tested|specs?|suites?|testcases?|assertions?|asserts?|snapshots?|ci)"
_NEW_TESTS = (
    r"(?:writ(?:e|ing)|add(?:ing)?|create|generate|produce|draft|author|build|needs?|wants?|give|get|put|throw"
    r"|whip up|come up with|could use|deserves?|lacks?|missing|more|some|no|zero|few|extra|like|love|have)"
    r"(?: (?!the\b|to\b|with\b|and\b)[\w'-]+){0,4} (?:(?:unit)?tests?|specs?|testcases?|testing)"
)
ABOUT_TESTING = rf"{_TESTS}|pytest|cover\w*|check\w*|verif\w+|prove|cases|branch\w*|exercis\w+|build|green|red"
OLD_TESTS = r"(?:the|our|my|these|those|this|that|its|existing)(?: \w+){0,2} (?:tests?|suite)"
_FAILS = r"(?:fail\w*|break\w*|broke\w*|red|error\w*|pass\w*|green|times? out|timing out|dies|flips?)"
_GIVES = r"(?:returns?|returned|returning|gives?|gave|giving|yields?|produces?|prints?|outputs?|got|get|getting|is)"
_PART = (
    r"(?:function|method|option|parameter|param|argument|arg|kwarg|flag|keyword|class|helper|command|endpoint|field"
    r"|attribute|setting|mode|way|ability|capability|api|property|operator|format)"
)
_POLITE = r"(?:(?:please|pls|hey|hi|ok|okay|now|also|then|just|kindly|go|and|let's|lets|help me|time to),? )*"
ASKS = (
    rf"^{_POLITE}(?:(?:can|could|would|will) (?:you|we|u) |i(?:'d| would)? (?:want|need|like) (?:you )?to )?{_POLITE}"
)


@dataclass(frozen=True)
class Topic:
    terms: tuple[str, ...]
    about: Literal["code", "any tests", "some tests"]
    cues: tuple[tuple[float, *tuple[str, ...]], ...]  # a weight, then patterns: all must hold, and none led by "!"

    def weight(self, said: str) -> float:
        """The strongest cue counts in full, since many cues are often one remark."""
        found: list[float] = []
        for cue in self.cues:
            if all(_holds(pattern, said) for pattern in cue[1:]):
                found.append(cue[0])
        if not found:
            return 0
        strongest, *others = sorted(found, reverse=True)
        return strongest + min(sum(others) / 5, 1.5)


def says(pattern: str, said: str) -> bool:
    pattern = pattern.replace("~", r"(?:[^\w.?!\n]+\w+){0,6}?[^\w.?!\n]+")
    return re.search(rf"(?<!\w)(?:{pattern})(?!\w)", said) is not None


def _holds(pattern: str, said: str) -> bool:
    return says(pattern.removeprefix("!"), said) != pattern.startswith("!")


_BUG = (
    (7, r"happily|silently|accepts|lets|allows|takes", r"(?:should|ought to|must) (?:be an? \w+error|raise|reject\w*)"),
    (4.5, r"call_", r"should|ought|must|but|want\w*|not", f"!{_TESTS}"),
    (8, r"\w+(?:error|exception)", r"throws|raises|got|gets?|getting|with", f"!{_TESTS}|never|ever|any|fuzz\\w*"),
    (9, r"tests?(?:'s| is| are) (?:right|correct|fine)|(?:code|source)(?:'s| is) (?:wrong|broken|at fault)"),
    (6, r"traceback|stack ?trace"),
    (
        7.5,
        r"call_",
        r"instead of|rather than|expected|expecting|but (?:it |i )?(?:should|must|ought)|should (?:be|have)",
    ),
    (6, rf"{_GIVES}~(?:but|instead|rather than|should|when it|expected|not \d+)", f"!{_NEW_TESTS}"),
    (7, r"repro|reproduc\w+|(?:failing|red|regression) test (?:for|that|which|show\w*|first)|regression test"),
    (5, r"bug|buggy|defect|regression|regressed|off[- ]by[- ]one|used to (?:work|return)|misbehav\w+|glitch"),
    (4, r"crash\w*|blows? up|blew up|blowing up|explodes?|chokes?|barfs?|dies|segfault\w*|hangs?|hanging|freezes?"),
    (4, r"infinite loop|loops? forever|never (?:returns|ends|finishes|terminates)|leaks?|corrupt\w*|garbage|garbled"),
    (4, r"wrong\w*|incorrect\w*|broken|busted|messed up|mangl\w+|mis(?:calculat|handl|pars|count|read)\w+|is off"),
    (4, r"(?:does|do|is|are|did|wo|ca)(?:n'?t| not)~(?:work\w*|right|correct\w*|properly)|stopped working"),
    (3.5, r"\w+(?:error|exception)|raises?|raised|throws?|throwing|exceptions?|unexpected\w*|supposed to|shouldn'?t"),
    (3.5, rf"call_~(?:{_GIVES}|should|fails?)|call_ ?(?:==|->|=>)|comes? (?:back|out)"),
    (3, r"ignores?|ignoring|loses|losing|drops|dropping|swallows?|skips|forgets|silently|twice|too (?:many|few)"),
    (3, r"fix\w*|repair|debug|patch|fail\w*|breaks?|problem|issue|complain\w*|report(?:s|ed)|no longer|any ?more"),
    (
        2.5,
        r"instead of|even (?:though|when|if)|although|returns|gives|(?:does|is)(?:n'?t| not)"
        r"|rather than|should not|weird|odd",
    ),
)
_FEATURE = (
    (8, r"implement|let~take|give~an? (?:optional|new)", f"!{_NEW_TESTS} for|\\w+error"),
    (10, r"^(?:new|feat|idea|proposal|rfe|wishlist)(?= ?:)"),
    (5.5, r"make~(?:a thing|possible|available)", f"!{_TESTS}"),
    (3.5, r"^(?:can|could) (?!you\b|u\b)\w+|how about|what if|what about", f"!{_TESTS}"),
    (
        7,
        r"(?:not|\w+n't) (?:\w+ )?(?:supported|implemented|possible|available)|unsupported"
        r"|optionally|ask(?:s|ed|ing) for",
    ),
    (
        6.5,
        rf"{ASKS}(?:add|create|build|write)",
        r"with (?:\w+ )?tests|and (?:\w+ )?test (?:it|that)|and (?:its )?tests",
    ),
    (6, r"feature|enhancement|new (?:functionality|capability)", f"!{_NEW_TESTS} (?:for|of|on|around) (?:the|this|my)"),
    (5.5, r"implement|introduce|tdd|test[- ]drive\w*|tests?[- ]first|(?:does(?:n'?t| not)|not) exist yet"),
    (5.5, rf"(?:add|create|build|write|need|want|give|like|provide|expose|get|have|grow)~{_PART}", f"!{_NEW_TESTS}"),
    (5.5, rf"new(?: \w+)? {_PART}|optional", f"!{_TESTS}"),
    (5.5, r"(?:should|could|to|must|can) (?:\w+ )?(?:also|support|accept|take|allow|offer|understand)", f"!{_TESTS}"),
    (5.5, r"(?:would|'d|it'd) be (?:\w+ )?(?:nice|great|useful|handy|good|cool|helpful)|wish|be able to", f"!{_TESTS}"),
    (5, r"support (?:for|in|to)|\w+ support|no way to|possible to|configurable", f"!{_NEW_TESTS}"),
    (5, rf"{ASKS}(?:support|allow|let|teach|extend|enable|expose|accept|provide)", f"!{_TESTS}|coverage"),
    (5, r"make~(?:accept|support|take|understand|able|handle)", f"!{_TESTS}"),
    (3.8, rf"{ASKS}(?:add|create|build|give)", f"!{_TESTS}|coverage"),
    (2.6, r"(?:i|we|users?)(?:'d| would)? (?:want|need|like|love)|needs an?|should (?:have|get)|yet", f"!{_TESTS}"),
)
_COVERAGE = (
    (9, rf"(?:never|not|\w+n't)(?: \w+)? (?:called|run|hit|reached|touched|imported|executed) (?:by|in|from)~{_TESTS}"),
    (6, rf"(?:nothing in|none of|no)(?: the| our)? {_TESTS}~(?:call|import|touch|reach|run|hit)\w*"),
    (6, r"(?:missing|missed|red) (?:lines?|branch\w*)"),
    (4, r"(?:to|at|above|over|below|only|under) \d+ ?(?:%|percent)", rf"{ABOUT_TESTING}|get|bump|raise|bring"),
    (4, r"(?:every|each|all)(?: the)? (?:branch|path|line)\w*", ABOUT_TESTING),
    (4.5, r"(?:is|are|be|get\w*|were|was)(?: \w+)? tested|pytest (?:cases?|file|module)"),
    (
        5,
        r"coverage|uncovered|untested|under-?tested|(?:not|\w+n't|never|barely|hardly"
        r"|poorly) (?:\w+ )?(?:tested|covered)",
    ),
    (4.8, _NEW_TESTS),
    (4.5, r"cover|covers|covering|covered|exercis\w+|unit[- ]?test\w*|characteri[sz]\w+|under test|safety net"),
    (4.5, r"(?:pin|lock|nail)\w*~(?:down|behaviou?r)|(?:branches|lines|paths)~(?:never|missed|missing|hit|reached)"),
    (4.5, rf"{ASKS}test(?: \w+)?", f"!{_FAILS}"),
    (3, rf"{_TESTS} (?:for|of|on|around)|(?:edge|corner|boundary) (?:cases?|values?|conditions?)|happy path"),
    (3, r"(?:more|few|some|extra|additional) (?:cases|examples|checks)"),
    (2.2, r"tests|test|testing|tested|specs?", f"!{OLD_TESTS}"),
    (4.5, r"(?:\w+n't|not|never|without)(?: \w+)? (?:an?|any|one|enough)(?: \w+)? tests?"),
    (3.5, rf"(?:improve|expand|extend|grow|flesh out|round out|complete|finish|better|add to|work on)~{_TESTS}"),
)
_MUTANTS = (
    (8, _TESTS, r"pass\w*~(?:broken|wrong|buggy|bad) (?:code|logic|implementation)|too easy"),
    (
        7,
        _TESTS,
        r"(?:\w+n't|not|never|fail to) (?:\w+ )?(?:see|tell|spot|flag|care|complain|pick up)|fool\w*|blind|holes",
    ),
    (8.5, _TESTS, r"(?:if|when) (?:i|you|someone|somebody|we) (?:broke|flipped|swapped|deleted|introduced?|messed)"),
    (
        7,
        _TESTS,
        r"(?:detect|catch|notice|spot)\w*~(?:faults?|bugs?|mistakes?|regressions?|changes?)|unnoticed|undetected",
    ),
    (9, r"mutants?|mutations?[- ](?:test\w*|score|analysis|run|coverage|report|gaps?)|mutmut|cosmic[- ]ray|stryker"),
    (7.5, r"survivors?|surviving|survived?|(?:kill|catch)\w*~mutations?|(?:planted|injected|seeded) (?:bugs?|faults?)"),
    (6, r"mutations?|mutate|mutated", rf"{_TESTS}|{ASKS}mutate"),
    (7, _TESTS, r"weak\w*|strengthen\w*|stronger|stricter|sharp\w+|tight\w+|harden\w*|toughen|tougher|teeth|toothless"),
    (7, _TESTS, r"shallow|superficial|lax|loose|lenient|flimsy|vacuous|sensitive|bite|barely (?:assert|check)\w*"),
    (
        7,
        _TESTS,
        r"(?:would|do|does|wo|did|never)(?:n'?t| not)? (?:\w+ )?(?:notice|catch|detect)|slips? (?:through|past)",
    ),
    (7, _TESTS, r"(?:actually|really) (?:catch|detect|notice)\w*"),
    (
        9.5,
        _TESTS,
        r"(?:still|stays?|stayed|keeps?|remain\w*) (?:pass\w*|green)|pass\w* (?:even|no matter|whatever|regardless)",
    ),
    (8.5, r"(?:no|none of the) tests? (?:\w+ )?(?:fails?|notices?|catch\w*|breaks?)|nothing (?:fails|notices|breaks)"),
    (8.5, _TESTS, r"(?:if|when) (?:i|you|someone|somebody|we) (?:flip|swap|break|invert|negate|tweak)\w*"),
)
_PROPERTIES = (
    (6.5, r"for (?:any|arbitrary|all possible)", rf"{_TESTS}|check|verify|prove"),
    (6.5, r"in general|no-op|any(?: \w+)? (?:input|value)s?|always|cancel out|each other", r"test|check|verify|prove"),
    (
        6.5,
        r"(?:should|must|will) (?:always|never)|always|never",
        r"any|every|all|whatever|no matter|regardless|check|verify",
        r"!never (?:\w+ )?(?:called|run|hit|reached|touched|executed|exercised|tested|covered)",
    ),
    (
        6.5,
        r"\w*symmetr\w+|transitiv\w+|reflexiv\w+|identity|(?:back|get) the (?:original|same)|twice~(?:same|equal)\w*",
    ),
    (8, r"property[- ](?:based|test\w*|checks?|style)|hypothesis|quickcheck|metamorphic|oracles?|fuzz\w*|pbt"),
    (7, r"invariants?|round[- ]?trip\w*|idempoten\w+|commut\w+|associativ\w+|monoton\w+|algebraic|laws?"),
    (7, r"differential|generative|reference implementation|inverses?|undoes|(?:always|should|must|that) holds?"),
    (6.5, r"properties|property", rf"{_TESTS}|check\w*|find|verify|discover|holds?|infer|prove"),
    (
        7,
        r"(?:random\w*|arbitrary|generated|thousands of|lots of)(?: \w+)? (?:inputs?|data|values"
        r"|strings|lists|numbers)",
    ),
    (6.5, r"for (?:any|all|every)(?: \w+)? (?:inputs?|strings?|lists?|values?|x|numbers?|integers?)"),
    (7.5, r"(?:find|hunt|look|search|discover|uncover|shake out|probe)\w*~(?:bugs|crashes|counterexamples?)"),
    (6.5, r"(?:against|match\w*|agrees? with|from|what)~(?:docstrings?|documentation|docs)|doctests?", "!call_"),
)
_ASSERTIONS = (
    (
        7.5,
        _TESTS,
        r"(?:actually|really|\w+n't) (?:check|assert|verify)\w* (?:any\w+|much|some\w+|the (?:result|value|output)s?)",
    ),
    (
        8,
        r"assert(?:ion)?s?",
        r"weak\w*|strong\w*|real|proper|exact|meaningful|precise|tight\w+|sharp\w+|loose|vague|better",
    ),
    (
        8,
        r"assert(?:ion)?s?",
        r"no|nothing|anything|barely|hardly|missing|without|lacks?|add|strengthen|only|just|trivial",
    ),
    (
        8,
        _TESTS,
        r"(?:only|just|merely) (?:checks?|calls?|verif\w+)|check\w* (?:nothing|anything|more)|smoke|is not none",
    ),
    (7, _TESTS, r"weak|shallow|superficial|vacuous"),
)
_FLAKY = (
    (
        9,
        _TESTS,
        _FAILS,
        r"(?:run|ran|runs|running) (?:after|before|together|with the|first|last)|in the (?:whole|full)",
    ),
    (9, _TESTS, _FAILS, r"(?:%|percent|half|third|quarter|some|most) of (?:the |our |all )?(?:\w+ )?(?:runs|builds)"),
    (
        8,
        _TESTS,
        r"for no (?:\w+ )?reason|re-?run\w*|re-?trigger\w*|unpredictabl\w+|every time|(?:not|\w+n't) always|race",
    ),
    (10, r"(?:de-?|un)?flak\w+"),
    (9, _TESTS, r"intermittent\w*|sporadic\w*|non-?determin\w+|determinis\w+|unstable|stabili[sz]\w+|unreliabl\w+"),
    (
        9,
        _TESTS,
        _FAILS,
        r"sometimes|occasional\w*|randomly|at random|now and (?:then|again)|once in a while|on and off",
    ),
    (
        9,
        _TESTS,
        _FAILS,
        r"every (?:other|so often|few|\w+th|second|third)|(?:of|time to) (?:the )?time|some (?:runs|days)",
    ),
    (9, _TESTS, _FAILS, r"(?:\d+|one|once|two)(?: \w+)? (?:in|out of) (?:every )?(?:\d+|three|four|five|ten|twenty)"),
    (9, _TESTS, _FAILS, r"alone|in isolation|(?:on|by) (?:its own|itself)|re-?run\w*|retry|retries|locally|midnight"),
    (9, _TESTS, r"order[- ]dependen\w+|(?:depend\w* on|random|different|reverse\w*)~(?:order|seed|clock|timing|zone)"),
    (
        8,
        _TESTS,
        r"reliabl[ey]|stable|consistently|inconsistent\w*|erratic\w*|racy|coin (?:flip|toss)|heisen\w+|flap\w*",
    ),
    (
        8,
        _TESTS,
        _FAILS,
        r"only (?:\w+ )?(?:when run|after|in ci|on ci)|in parallel|the next|no (?:code )?changes?|shuffl\w+",
    ),
    (5, r"intermittent\w*|sporadic\w*|non-?determin\w+"),
)
_STALE = (
    (
        9.5,
        _TESTS,
        r"(?:was|were|got|been|i|we)(?: just)? (?:renamed|moved|removed|made)",
        r"update|adjust|adapt|follow",
    ),
    (
        7.5,
        _TESTS,
        r"(?:kept|keep|caught) up|lag\w*|drift\w*|behind|no longer (?:match|reflect|appl|valid)\w*|accordingly",
    ),
    (8, _TESTS, r"(?:code|behaviou?r|output)(?:'s| is) (?:right|correct|fine)|tests?(?:'s| is| are) (?:wrong|behind)"),
    (7.5, rf"(?:updat|adjust|adapt|refresh|sync|align|realign|amend|revis|re-?baselin)\w*~(?:{_TESTS}|expect\w+)"),
    (8, _TESTS, r"out-?dated|out of (?:date|sync)|stale|obsolete|up to date|in line with|catch up|needs? updating"),
    (8, _TESTS, r"intention\w*|on purpose|deliberate\w*|by design|intended|(?:code|behaviou?r) is (?:right|correct)"),
    (8, _TESTS, r"(?:expect|assert|us|call|referenc|import|check|assum)\w*~(?:old|previous|former)|still expects?"),
    (7.5, _TESTS, r"(?:match|reflect|follow)\w*~(?:new|change\w*|current)"),
    (
        7.5,
        _TESTS,
        r"(?:i|we|was|were|got|has|have|been)(?:'ve| just)* (?:changed|renamed|moved|refactored|switched|reworked"
        r"|removed|rewrote|bumped|altered|modified|replaced)|(?:after|since|following)~(?:change|rename|refactor)\w*"
        r"|changed|renamed|now (?:returns|takes|raises|uses)",
        rf"{_FAILS}|fix\w*|old|accordingly|mend|repair",
    ),
    (4.9, r"(?:fix|repair|mend)(?: up)?(?: the| my| our| these| those)?(?: failing| broken| red)? tests", "!call_"),
)
_CLASSIC = r"unittest|testcases?|self\.assert\w*|assert(?:equals?|true|raises)|setup|teardown|xunit|class[- ]based|nose"
_MOVE = r"(?:convert|migrat|port|mov|switch|rewrit|translat|turn|moderni[sz]|transform|chang|replac|swap|upgrad)\w*"
_MIGRATION = (
    (8, _TESTS, _MOVE, r"fixtures|functions|parametri[sz]e"),
    (10, _CLASSIC, r"pytest|(?:plain|bare) (?:asserts?|functions?)|fixtures", f"!{_NEW_TESTS} for"),
    (9.5, rf"(?:{_MOVE}|refactor|redo|make|should|bring)", r"(?:to|into|as|use|using|with|in|be)(?: \w+){0,2} pytest"),
    (
        9,
        _CLASSIC,
        rf"{_MOVE}|rid of|lose|boilerplate|drop|ditch|remove|away from|stop using|no more|off|still",
        f"!{_NEW_TESTS} for",
    ),
    (10, _CLASSIC, r"(?:still|last|old)~(?:testcases?|unittest)", r"plain|functions|fixtures?|pytest"),
    (9, r"pytest-?if\w+|pytesti[sz]e"),
    (
        7,
        r"pytest[- ](?:style|idioms?|native)|(?:idiomatic|plain|native) pytest|(?:plain|bare) asserts?",
        f"!{_NEW_TESTS}",
    ),
    (7, rf"(?:migrat|moderni[sz]|convert|port)\w*(?: (?!and\b)\w+){{0,3}} {_TESTS}"),
)
_TIDY = r"clean ?up|tidy|simplify|restructure|reorgani[sz]e|extract|split|rename|rewrite|de-?duplicate|inline"
_RESHAPE = r"swap|replace|move|merge|magic numbers?|readab\w+|reads better|nested|duplicat\w+|repeats?"
_SAME_BEHAVIOUR = (
    r"no (?:behaviou?r\w*|functional) changes?|(?:purely|just|only) an? (?:tidy|clean)"
    r"|(?:same|identical) (?:outputs?|results?|behaviou?r)"
    r"|(?:must|should)~(?:exactly the same|stay the same|not change)|without chang\w+~(?:outputs?|results?)"
)
_REFACTORING = (
    (
        12,
        rf"{ASKS}(?:do an? |an? )?refactor(?:ing)?|(?:needs?|could use)(?: an?| some)? refactor(?:ing)?",
        r"!pytest|(?:\w+n't|not|no) need",
    ),
    (12, r"(?:[,;:.-] ?|please )refactor (?:it|that|this|them|code_)"),
    (12, rf"{_TIDY}|{_RESHAPE}", _SAME_BEHAVIOUR, f"!{_TESTS}"),
    (9, r"pull~out~into|(?:extract|factor|move)~into an? (?:\w+ )?(?:helper|function|method|constant)", f"!{_TESTS}"),
    (12, _TIDY, r"(?:without|\w+n't|not) (?:chang|alter)\w*~(?:behaviou?r|does)|(?:same|keep|preserv\w+)~behaviou?r"),
    (12, _TIDY, r"behaviou?r~(?:same|unchanged|identical)|no (?:behaviou?r\w*|functional) changes?"),
)

BUG = Topic(("bug", "crash", "traceback"), "code", _BUG)
REFACTORING = Topic(("refactoring",), "code", _REFACTORING)
TOPICS = (
    BUG,
    Topic(("feature", "enhancement"), "code", _FEATURE),
    Topic(("unit test", "coverage", "cover", "untested"), "any tests", _COVERAGE),
    Topic(("mutant", "mutation"), "some tests", _MUTANTS),
    Topic(("oracle", "property", "invariant"), "some tests", _PROPERTIES),
    Topic(("assertion", "weak test"), "some tests", _ASSERTIONS),
    Topic(("flaky", "intermittent"), "some tests", _FLAKY),
    Topic(("update test", "outdated", "stale"), "some tests", _STALE),
    Topic(("unittest", "migrate"), "some tests", _MIGRATION),
    REFACTORING,
)
_CUES = [cue for topic in TOPICS for cue in topic.cues]
_PATTERNS = " ".join(pattern for cue in _CUES for pattern in cue[1:])
# What a slip is put right to: the whole words above, and those that the patterns hold only in part.
VOCABULARY = frozenset(
    re.findall(r"(?<![\\\w])[a-z]{4,}(?![\w\[\\])", _PATTERNS)
    + re.findall(
        r"\w+",
        "write flaky flakey mutant mutation invariant migrate convert update intermittent intermittently reproduce "
        "crash crashes wrong incorrect fails failing strengthen outdated randomly occasionally unittests exercise "
        "modernize modernise stabilize stabilise idempotent roundtrip refused approve",
    )
)
