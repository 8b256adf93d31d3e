"""Code and test results as short text for a model."""

import hashlib
import re
from collections.abc import Sequence

from ...policies.facts import Failure, SuiteRun
from ..executor.executor import tally

_FAILURES_SHOWN = 3
_WIDEST = 400
_OUTER_FRAMES, _INNER_FRAMES = 2, 5
# The line that names the file, then its line of code and the marks under that.
_FRAME = re.compile(r'^[ \t]*File ".*", line \d+.*\n(?:(?![ \t]*File ")[ \t].*\n){0,2}', re.MULTILINE)
_FRAMES = re.compile(f"(?:{_FRAME.pattern})+", re.MULTILINE)


def clip(text: str, length: int) -> str:
    """Both ends of a long text: what was run is at the start, and how it failed at the end."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[... {len(text) - length:,} characters left out ...]\n{text[-(length // 2) :]}"


def fence(kind: str, text: str) -> str:
    """Untrusted text between tags that it cannot close, since their name holds its own hash."""
    tag = f"{kind}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:16]}"
    return f"<{tag}>\n{text.strip(chr(10))}\n</{tag}>"


def numbered(lines: Sequence[str], first: int, last: int) -> str:
    shown: list[str] = []
    for number, line in enumerate(lines[first - 1 : last], first):
        text = line.rstrip("\r\n")
        if len(text) > _WIDEST:
            text = f"{text[:_WIDEST]}[... line cut]"
        shown.append(f"{number}|{text}")
    return "\n".join(shown)


def render_run(run: SuiteRun) -> str:
    parts = [tally(run) + ("; the run was stopped at its time limit" if run.out_of_time else "")]
    for path, failure in list(run.collection_errors.items())[:_FAILURES_SHOWN]:
        parts.append(f"NOT COLLECTED {path}\n{_failure(failure)}")
    unusual = [result for result in run.results if result.status != "passed"]
    unusual.sort(key=lambda result: result.failure is None)
    shown: list[str] = []
    for result in unusual[:15]:
        detail = ""
        if failure := result.failure:
            text = _failure(failure)
            if len(shown) < _FAILURES_SHOWN and text not in shown:
                shown.append(text)
                detail = f"\n{text}"
            else:
                detail = f": {failure.type} {failure.message[:100]}"
        parts.append(f"{result.status.upper()} {result.id}{detail}")
    if run.unreported:
        parts.append(f"Not found, or never finished: {', '.join(run.unreported[:10])}")
    if not run.results and not run.collection_errors:
        parts.append(clip(run.output, 1500))
    return "\n".join(parts).strip()


def _failure(failure: Failure) -> str:
    text = failure.text.strip() or f"{failure.type or failure.kind}: {failure.message}"
    return clip(fold_tracebacks(re.sub(r"\n\s*\n", "\n", text)), 1600)


def fold_tracebacks(text: str) -> str:
    """A long traceback keeps its ends: what was called, and where it went wrong."""

    def fold(traceback: re.Match[str]) -> str:
        frames = _FRAME.findall(traceback[0])
        left_out = len(frames) - _OUTER_FRAMES - _INNER_FRAMES
        if left_out < 2:
            return traceback[0]
        return "".join([*frames[:_OUTER_FRAMES], f"  [... {left_out} frames left out ...]\n", *frames[-_INNER_FRAMES:]])

    return _FRAMES.sub(fold, text)
