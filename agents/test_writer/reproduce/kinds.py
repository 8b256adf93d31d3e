"""Words that tell what kind of report this is."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


HANG = _words(
    r"\bhang|\bhung\b|for ?ever|infinite(?:ly)? loop|endless|freez|\bstuck\b|\bspins?\b|deadlock|100 ?% (?:of a )?cpu"
    r"|ctrl.c"
    r"|(?:never|not|n't) (?:ends?|stops?|returns?|finish(?:es)?|terminates?|completes?"
    r"|comes? back)\b(?! (?:an?|the|what)\b)"
)
CRASH = _words(
    r"crash|blows? up|falls? over|traceback|explodes|\bdies\b|\bchokes"
    r"|\b(?:raises|throws|with|get) an (?:error|exception)"
)
BETTER_ERROR = _words(
    r"(?:better|clear(?:er)?|helpful|friendl\w+|meaningful|descriptive|informative|proper|nicer?|useful|sensible"
    r"|explicit|specific"
    r"|confusing|cryptic|misleading|obscure|unhelpful|unclear|opaque|wrong"
    r"|improve\w*(?: the)?) (?:\w+ ){0,2}`?\w{0,40}(?:error|exception|message)"
    r"|(?:error|message|exception)\b[^.\n]{0,40}\b(?:confusing|cryptic|misleading|obscure|unhelpful|unclear|typo"
    r"|(?:not|n't) (?:very )?(?:help|say|tell|mention))"
    r"|message (?:should|could)|fail (?:more )?gracefully"
)
BAD_INPUT = _words(
    r"\b(?:invalid|malformed|illegal|bogus|garbage|corrupt\w*|truncated|nonsens\w+|bad) (?:\w+ )?(?:input|string|data"
    r"|value|file|argument)"
    r"|\bfuzz|\buncaught\b|\bunhandled\b|\bleaks?\b|(?:is|it's|are) (?:\w+ )?(?:invalid|malformed|not valid)"
    r"|\binput (?:\w+ ){0,3}makes no sense|makes no sense as|(?:\bnot|n't) (?:really )?an? (?:valid|real|legal)\b"
)
# The complaint may be of the exception's class, and not that there is one.
ESCAPES = _words(
    r"(?:error|exception)s?`? (?:\w+ ){0,2}(?:escap|leak|bubbl|propagat|slip)"
    r"|\b(?:we|I|callers?|users?) (?:only )?catch|`except\b|\bexcept (?:branch|clause|block)"
    r"|\b(?:raw|bare|internal|low-level|undocumented) `?\w{0,40}(?:error|exception)"
    r"|(?:\bbe|n't|\bnot) (?:caught|wrapped)|\bvalidation (?:error|message|failure)|\bfail validation"
)
# The call ought to succeed: refusing its input would be no fix.
SHOULD_WORK = _words(
    r"\b(?:should|ought to|expect\w*(?: \w+){0,3} to) (?:\w+ )?(?:work|succeed|return|give|print|produce|accept|ignore"
    r"|be (?:possible|able|accepted|allowed|ignored|supported))|\bused to work|\bworked\b"
    r"|\b(?:no|without(?: an?| any)?) (?:error|exception)|\b(?:is|are|perfectly) (?:valid|legal)\b"
)
ACCEPTED = _words(
    r"\baccept|\bsilently|\bvalidat|\binvalid\b|\b(?:no|without(?: an?| any)?) (?:error|exception|complain)|\bhappily"
)
COMPLAINT = _words(
    r"\b(?:bug|wrong|incorrect|unexpected|inconsisten|strange|odd|weird|surpris|broken?|breaks|missing|lost|los[et]"
    r"|drop|extra|ignor"
    r"|should|ought|expect|instead|regress|nonsense|mangl|corrupt|fails?|on purpose|intended|was after|not|no longer"
    r"|never|only)|n't\b"
)
NOT_SHOWN = _words(
    r"(?:can(?:no|')t|could(?:n't| not)|unable to|not able to) (?:\w+ )?reproduce|\bintermittent|\bflaky"
)
EITHER = _words(
    r"\beither\b|\bor (?:at least|else|otherwise|raise|throw|return|be (?:rejected|ignored))"
    r"|\bif (?:that|this|it)(?:'s| is)(?: not|n't)"
)
HOW_TO = _words(
    r"^\W*(?:question\b|help\b|how (?:do|can|to|should|would)\b|is there (?:a|any) way"
    r"|what(?:'s| is) the (?:right|best|correct) way)"
)
WITHDRAWN = _words(
    r"\bnever ?mind\b|\bmy (?:own )?(?:mistake|bad|fault)\b|\bnot a bug\b|works as (?:designed|intended)"
    r"|please (?:close|ignore)|\bclosing this\b"
    r"|(?:^|[.!] )(?:this|that)(?: is|'s) (?:the )?(?:expected|intended|by design)(?: behaviou?r)?[.!]?\s*\Z"
)
# The code's results may be right as they are: the complaint is of something else.
ELSEWHERE = _words(
    r"\b(?:docs?|documentation|docstring|readme|typo|tutorial|slow(?:er|ly)?|performance|speed|memory|mypy|pyright"
    r"|type hints?"
    r"|annotations?|deprecat\w+|warnings?|logging|feature|proposal|rename|thanks|thank you|add (?:an? |support))\b"
)
DOCS_AT_FAULT = _words(
    r"(?:docs?|documentation|docstring|readme|example)\b[^.\n]{0,40}\b(?:is|are) (?:\w+ )?(?:wrong|outdated"
    r"|out of date|stale|incorrect)"
    r"|(?:fix|update|correct) the (?:docs?|documentation|docstring|readme)"
    r"|\b(?:docs?|documentation|readme) (?:should|needs?) (?:to )?(?:be (?:updated|fixed|corrected)|say|mention)"
)
