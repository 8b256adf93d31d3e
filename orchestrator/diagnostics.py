"""JSON logs, and a file for the tracebacks of unforeseen errors, so that the terminal needs only a sentence."""

import os
import sys
import traceback
from typing import Any

from ..policies.audit.secrets import Redactor
from . import folders

_PLAIN = (str, int, float, list, tuple, type(None))


def json_logger(**bound: object) -> Any:
    """One JSON object a line, on standard error, with secrets removed."""
    import structlog

    redactor = Redactor(os.environ)

    def redact(_: object, __: str, event: Any) -> Any:
        fields: dict[str, Any] = {}
        for name, value in event.items():
            fields[name] = value if isinstance(value, _PLAIN) else str(value)
        return redactor.json(fields)

    processors = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(lambda exc_info: "".join(traceback.format_exception(*exc_info))),
        redact,
        structlog.processors.JSONRenderer(),
    ]
    return structlog.wrap_logger(structlog.WriteLogger(sys.stderr), processors).bind(**bound)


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
