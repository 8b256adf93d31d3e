"""Turns what JavaScript and Java print for an error into a failure that the rules can read."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from ....policies.facts import Comparison, Failure, Frame
from ....policies.paths import PathClasses, is_test_file
from ...files import read_untrusted

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SCRIPT_FRAME = re.compile(r"\s+at (?:(?:async )?([^(\n]*) \()?(.+?):(\d+):\d+\)?")
_JVM_FRAME = re.compile(r"\s+at (?:[^\s(]*/)?([^\s(]+)\.([^.(]+)\(([^:)]+):(\d+)\)")
_CAUSE = re.compile(r"^\s*(?:Caused by: |\[cause\]: )(?:[\w$]+\.)*(.*)", re.MULTILINE)
_ASSERTIONS = re.compile(r"\w*(?:Assertion\w*|Comparison\w*|MultipleFailuresError|Expectation\w*)")
_TIMEOUT = re.compile(r"(?:thrown: \")?(?:Exceeded timeout of|Test timed out in)|.*timed out after \d")
_NOT_RAISED = re.compile(
    r"did not throw|to throw an error, but it didn't|resolved .*instead of reject|nothing was thrown"
    r"|^Expected exception: |Missing expected (?:exception|rejection)|Expecting code to raise"
)
_JUNIT_SIDES = re.compile(r"expected: ?<(.*)> but was: ?<(.*)>", re.DOTALL)
_MOST_FRAMES = 60


class Places:
    """Finds the repo's files from the names that runners give them."""

    def __init__(self, stage: Path, folder: str, files: Sequence[str], classes: PathClasses) -> None:
        self.stage = stage
        self.classes = classes
        self.files = set(files)
        self._folder = folder
        self._by_stem: dict[str, list[str]] = {}
        for path in files:
            self._by_stem.setdefault(PurePosixPath(path).stem, []).append(path)

    def file(self, name: str) -> str | None:
        name = unquote(name[7:]) if name.startswith("file://") else name
        name = name.removeprefix(f"{self.stage}/")
        return next((path for path in (str(PurePosixPath(self._folder, name)), name) if path in self.files), None)

    def of_class(self, dotted: str, near: str = "") -> str | None:
        """The file of a class or module. Where modules share a name, the one that has most of `near` in its path."""
        parts = dotted.partition("$")[0].split(".")
        for end in range(len(parts), 0, -1):
            tail = f"/{'/'.join(parts[:end])}"
            found = [p for p in self._by_stem.get(parts[end - 1], ()) if f"/{p.rpartition('.')[0]}".endswith(tail)]
            if found:
                return max(found, key=lambda path: _shared_depth(path, near))
        return None

    def holding(self, words: Sequence[str]) -> str | None:
        """The test file that has the first of these words, and the most of the others."""
        first = re.compile(rf"(?<!\w){re.escape(words[0])}(?!\w)")
        found = [path for path, text in self._test_texts.items() if words[0] in text and first.search(text)]
        return max(found, key=lambda path: sum(word in path + self._test_texts[path] for word in words), default=None)

    @cached_property
    def _test_texts(self) -> dict[str, str]:
        paths = (path for path in sorted(self.files) if self.classes.of(path) == "tests" and is_test_file(path))
        return {path: read_untrusted(self.stage / path, 2_000_000).decode(errors="replace") for path in paths}

    def frame(self, path: str | None, name: str, line: str, function: str) -> Frame:
        if path is None:
            return Frame(path=name, line=int(line), function=function, origin="outside")
        origin = "source" if self.classes.of(path) == "source" else "tests"
        return Frame(path=path, line=int(line), function=function, origin=origin)


def plain(text: str) -> str:
    return _COLOUR.sub("", text)


def failure_from(
    places: Places, kind: str, message: str, stack: str, *, checked: bool = False, near: str = ""
) -> Failure:
    """`checked` says that the runner knows this for a failed check."""
    message = plain(message).strip()
    stack = plain(stack)
    kind = re.split(r"[.$]", kind)[-1]
    own_stack = _CAUSE.split(stack, maxsplit=1)[0]
    # What the project's code raised may come wrapped, by reflection or by a future.
    frames = [*_frames(places, stack[len(own_stack) :], near, own=True), *_frames(places, own_stack, near)]
    ours = [frame for frame in frames if frame.origin != "outside"]
    in_source = bool(ours) and ours[0].origin == "source"
    sides = _JUNIT_SIDES.search(message)
    shown = ours if len(ours) <= _MOST_FRAMES else [*ours[: _MOST_FRAMES - 10], *ours[-10:]]
    failure = Failure(
        kind="exception",
        type=kind,
        message=message[:2000],
        causes=tuple(cause[:300] for cause in _CAUSE.findall(stack)[:5]),
        frames=tuple(reversed(shown)),
        text=_summary(kind, message, ours, stack),
    )
    if _TIMEOUT.match(message) and not in_source:
        return failure.model_copy(update={"kind": "timeout"})
    if kind == "TestTimedOutException":
        return failure.model_copy(update={"kind": "timeout"})
    if _NOT_RAISED.search(message) and not in_source:
        return failure.model_copy(update={"kind": "did-not-raise"})
    if (checked or _ASSERTIONS.fullmatch(kind)) and not in_source:
        compared = sides and Comparison(operator="==", left=_side(sides[2], kind), right=_side(sides[1], kind))
        return failure.model_copy(update={"kind": "assertion", "compared": compared})
    return failure


def load_failure(message: str, kind: str = "CompileError") -> Failure:
    """A file that did not compile or load. It has no frames, since none of its tests ran."""
    message = plain(message).strip()
    return Failure(kind="exception", type=kind, message=message[:2000], text=message[:3000])


def _frames(places: Places, stack: str, near: str, *, own: bool = False) -> Iterator[Frame]:
    """Innermost first, as they are printed."""
    for line in stack.splitlines():
        if len(line) > 1000:
            continue
        if found := _JVM_FRAME.fullmatch(line):
            package = found[1].rpartition(".")[0]
            file = found[3]
            path = places.of_class(f"{package}.{file.rpartition('.')[0]}".lstrip("."), near)
            frame = places.frame(path if path and path.endswith(file) else None, file, found[4], found[2])
        elif found := _SCRIPT_FRAME.fullmatch(line):
            frame = places.frame(places.file(found[2]), found[2], found[3], (found[1] or "").rpartition(".")[2])
        else:
            continue
        if not own or frame.origin == "source":
            yield frame


def _summary(kind: str, message: str, frames: Sequence[Frame], stack: str) -> str:
    lines = [f"    at {frame.function or '<anonymous>'} ({frame.path}:{frame.line})" for frame in frames[:12]]
    rest = stack[-1000:] if not frames and stack.strip() != message else ""
    return "\n".join(filter(None, [f"{kind}: {message[:2000]}".strip(": "), *lines, rest]))


def _side(text: str, kind: str) -> str:
    """JUnit 4 brackets the part of a string that differs."""
    if kind == "ComparisonFailure":
        text = re.sub(r"\[(.*)\]", r"\1", text, count=1, flags=re.DOTALL)
    return text[:500]


def _shared_depth(path: str, other: str) -> int:
    """How many leading parts the two paths have in common."""
    depth = 0
    for ours, theirs in zip(path.split("/"), other.split("/"), strict=False):
        if ours != theirs:
            break
        depth += 1
    return depth
