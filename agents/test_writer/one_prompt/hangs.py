"""A small model cannot be trusted to say that a report is of a hang, so the report's words must say it."""

import re

_HANG = re.compile(
    r"\bhang|\bhung\b|forever|for ever|infinite|endless|freez|stuck|\bspin|\bloop|deadlock|time[sd]?[ -]?out"
    r"|100 ?%|ctrl.c"
    r"|(?:never|not|n't) (?:\w+ )?(?:end|stop|return|finish|terminat|complet|com(?:e|ing) back)|KeyboardInterrupt",
    re.IGNORECASE,
)


def speaks_of_a_hang(report: str) -> bool:
    return _HANG.search(report) is not None
