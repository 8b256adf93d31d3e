"""Keeps the traceback of an unforeseen error in a file, so that the terminal needs only a sentence."""

import os
import traceback

from ..policies.audit.secrets import Redactor
from . import folders


def keep_traceback(error: BaseException) -> str:
    import structlog

    file = folders.runs().parent / "errors.jsonl"
    # The standard formatter, since structlog's own shows local variables, keys among them.
    text = Redactor(os.environ).text("".join(traceback.format_exception(error)))
    processors = [structlog.processors.TimeStamper(fmt="iso"), structlog.processors.JSONRenderer()]
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a", encoding="utf-8") as stream:
            structlog.wrap_logger(structlog.WriteLogger(stream), processors).error("unforeseen error", traceback=text)
    except OSError:
        return "the command that you ran"
    return f"the last line of {file}"
