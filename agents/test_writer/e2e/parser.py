"""Reads scenarios in plain words or Markdown: sentences, lists, tables of steps, and the parts of a test case."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from ....policies.errors import BadInput
from ....policies.text import explain
from ...cases.schema import Case
from .features import from_gherkin
from .quotes import sentences
from .scenario import Role, Scenario, Step
from .steps import checks, understand

_PARTS = {
    "given": r"pre-?conditions?|pre-?requisites?|set-?up|background",
    "action": r"(?:test |repro(?:duction)? )?(?:steps?|actions?|procedure)(?: to reproduce)?|(?:how )?to reproduce",
    "expectation": r"expected(?: results?| behaviou?r| outcomes?)?|expect|results?|outcome|acceptance criteria",
    "data": r"(?:test )?data|input",
    "title": r"title|summary|scenario(?: \d+)?|test(?: case)?(?: \d+)?",
    "other": r"actual(?: results?| behaviou?r)?|observed|description|notes?|priority|status|labels?|requirement"
    r"|module|id"
    r"|environment|post-?conditions?|version|browser|screenshots?|comment by .*|what happens(?: instead)?",
}
_PART = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _PARTS.items()), re.IGNORECASE)
_ITEM = re.compile(r"(?:(?:step )?\(?(\d+)[.):]|[-*+\u2022])\s+(?:\[[ x]\] )?", re.IGNORECASE)
_LABEL = re.compile(r"[*_]{0,2}([A-Za-z][\w -]{0,30}?)(?::[*_]{0,2}|[*_]{1,2}:|[*_]{2}$)\s*(.*)")
_INLINE = re.compile(
    r"\s*(?:(?:->|=>|\u2192)\s*(?:expected(?: result)?:)?|[-\u2013\u2014(]?\s*\bexpected(?: result)?:)\s*", re.I
)
_REQUEST = re.compile(
    r"(?i)^(?:please |can you |could you )*(?:write|make|create|add|generate|run|automate|test|turn)\b[^:\n\"]{0,80}"
    r"\b(?:tests?|scenario|e2e|flow|case)\b[^:\n\"]{0,80}(?::\s+|[.?]?\n)"
)
_KEYWORDS: dict[str, Role] = {"given": "given", "when": "action"}
_GHERKIN = re.compile(r"(?:Given|When|Then) ")
_UNDERLINED_HEADING = re.compile(r"(?m)^(\S.*)\n(?:={3,}|-{3,})[ \t]*$")
_EXPECTS = re.compile(r"(?i)\b(should|must|expect|then|verify)")
_STATES_A_PREMISE = re.compile(r"(?i)I am |.* is (on|signed|logged)")
_PART_ROLES: dict[str, Role] = {"given": "given", "expectation": "expectation"}


def read(text: str) -> list[Scenario]:
    text = text.replace("\u00a0", " ").strip()
    if text[:1] in "{[" and '"summary"' in text:
        return _from_json(text)
    scenarios = from_gherkin(text)
    if scenarios is None:
        scenarios = _Reader().read(re.sub(r"(?s)<!--.*?-->", "", _REQUEST.sub("", text, count=1)))
    return [scenario for scenario in scenarios if scenario.steps]


def _from_json(text: str) -> list[Scenario]:
    """One case, a list of them, or one on each line."""
    try:
        try:
            given: Any = json.loads(text)
        except ValueError:
            given = [json.loads(line) for line in text.split("\n") if line.strip()]
        entries = [given] if "summary" in given else given
        cases = [Case.model_validate(entry) for entry in entries]
    except ValidationError as error:
        raise BadInput(
            f"This is not a test case: {explain(error)}.", "See docs/guides/e2e.md for the format."
        ) from None
    except ValueError as error:
        raise BadInput(f"The test case is not valid JSON: {error}.", "Mend it, or write the steps as a list.") from None
    return [_from_case(case) for case in cases]


def _from_case(case: Case) -> Scenario:
    steps = _lines(case.preconditions, "given")
    for step in case.steps:
        steps += _row(step.action, step.data, step.expected)
    return Scenario(case.summary, tuple(steps))


def _lines(text: str, role: Role) -> list[Step]:
    steps: list[Step] = []
    for written in text.split("\n"):
        line = written.strip()
        if not line.strip("-"):
            continue
        if item := _ITEM.match(line):
            line = line[item.end() :]
        steps.append(Step(line, role))
    return steps


def _row(action: str, data: str, expected: str) -> list[Step]:
    """The data goes with the last action."""
    actions = _lines(action, "action")
    if actions and data.lower() not in ("-", "n/a", "none"):
        actions[-1] = replace(actions[-1], data=data)
    expectations = [step for step in _lines(expected, "expectation") if step.text.lower() not in ("n/a", "none")]
    return actions + expectations


@dataclass
class _Line:
    step: Step
    listed: bool = False  # in a list, a table or a named part, and so surely a step
    number: int | None = None


@dataclass
class _Reader:
    scenarios: list[Scenario] = field(default_factory=list[Scenario])
    lines: list[_Line] = field(default_factory=list[_Line])
    columns: list[str] = field(default_factory=list[str])
    title: str = ""
    part: str = ""
    inner: str = ""  # a part within the last item, such as its `Expected:`
    open: bool = False  # the last line may go on in the next

    def read(self, text: str) -> list[Scenario]:
        text = _UNDERLINED_HEADING.sub(_with_hash_mark, text)
        for line in text.split("\n"):
            self._take(line.strip().removeprefix("> "), indented=line[:1].isspace())
        self._finish()
        return self.scenarios

    def _take(self, line: str, *, indented: bool) -> None:
        item = _ITEM.match(line)
        words = line[item.end() :] if item else line
        heading = re.fullmatch(r"#{1,6} +(.*?):?", line)
        label = _LABEL.fullmatch(words)
        if heading:
            part = _PART.fullmatch(heading[1].strip("*"))
        elif label:
            part = _PART.fullmatch(label[1])
        else:
            part = _PART.fullmatch(words.rstrip(":"))
        if not line.strip("`~-*_ "):
            self.open, self.columns = False, []
        elif line.startswith("|"):
            self._table_row(line)
        elif part and not (self.inner == "data" and part.lastgroup in ("title", "other") and indented):
            rest = label[2] if label and not heading else ""
            self._begin(part.lastgroup or "", rest, nested=indented or bool(item))
        elif heading:
            self._begin("title", heading[1], nested=False)
        elif self._continues_inner_part(item, indented=indented):
            self._add(words, self.inner, listed=True)
        elif item:
            self.inner = ""
            self._add(words, self.part, listed=True, number=int(item[1]) if item[1] else None)
        elif self.open and self.lines and line[0].islower() and not understand(Step(line)):  # a wrapped line
            last = self.lines[-1]
            last.step = replace(last.step, text=f"{last.step.text} {line}")
        else:
            self.inner = ""
            self._add(line, self.part, listed=bool(self.part) or (indented and self.open))

    def _continues_inner_part(self, item: re.Match[str] | None, *, indented: bool) -> bool:
        if not self.inner:
            return False
        if item:
            numbered = bool(item[1])
            return indented and not numbered
        return indented or self.open

    def _begin(self, part: str, words: str, *, nested: bool) -> None:
        after_item = bool(self.lines) and (nested or (self.open and bool(words)))
        if part == "title" and words:
            self._finish()
            self.title = _plain(words)
        elif after_item or (part == "data" and words):
            self.inner = part
        elif not (part == "other" and words and nested):
            self.part, self.inner = part, ""
        self.open = False
        if words and part != "title":
            self._add(words, part, listed=True)

    def _add(self, words: str, part: str, *, listed: bool, number: int | None = None) -> None:
        self.open = True
        if part == "title":
            self.title, self.part = words, ""
        elif part == "data" and self.lines:
            last = self.lines[-1]
            last.step = replace(last.step, data=f"{last.step.data}\n{words}".strip())
        elif part not in ("other", "data"):
            role = _PART_ROLES.get(part, "action")
            cut = _INLINE.search(words)
            if cut and cut.start() and words[: cut.start()].count('"') % 2 == 0:
                self.lines.append(_Line(Step(words[: cut.start()], role), listed, number))
                words = words[cut.end() :]
                if "(" in cut[0]:
                    words = words.removesuffix(")")
                role, number = "expectation", None
            self.lines.append(_Line(Step(words, role), listed, number))

    def _table_row(self, line: str) -> None:
        cells = [_plain(cell) for cell in re.split(r"(?<!\\)\|", line)[1:]]
        if not self.columns:
            self.columns = [_part_named(cell) for cell in cells]
        elif line.strip("|-: "):
            row: dict[str, str] = {}
            for name, cell in zip(self.columns, cells, strict=False):
                is_step_number = name == "action" and cell.isdigit()
                if not is_step_number:
                    row[name] = cell
            steps = _row(row.get("action", ""), row.get("data", ""), row.get("expectation", ""))
            self.lines += [_Line(step, True) for step in steps]

    def _finish(self) -> None:
        lines, title = _paired(self.lines), self.title
        if lines and not title and not lines[0].listed and len(lines) > 1 and not _is_step(lines[0].step):
            title, lines = lines[0].step.text.rstrip(":"), lines[1:]
        steps = list(_steps(lines))
        listed = any(line.listed for line in lines)
        if listed or any(understand(step) or _GHERKIN.match(step.text) for step in steps):
            if steps and not title:
                title = steps[-1].text
            self.scenarios.append(Scenario(title, tuple(steps)))
        self.lines, self.part, self.inner = [], "", ""


def _with_hash_mark(heading: re.Match[str]) -> str:
    is_table = "|" in heading[1]
    return heading[0] if is_table else f"# {heading[1]}"


def _part_named(cell: str) -> str:
    part = _PART.fullmatch(cell.strip("*"))
    if part is None:
        return ""
    return part.lastgroup or ""


def _is_step(step: Step) -> bool:
    parts = sentences(step.text)
    return bool(_GHERKIN.match(step.text)) or any(understand(Step(sentence, "given")) for sentence in parts)


def _steps(lines: list[_Line]) -> Iterator[Step]:
    """Prose before a list is a description, but for what it says to do; after the list, but for what it expects."""
    listed = [at for at, line in enumerate(lines) if line.listed]
    role: Role = "given"  # "I am on the front page" at the start says where to begin
    for at, line in enumerate(lines):
        texts = [line.step.text] if line.listed else sentences(line.step.text)
        for text in texts:
            moves = understand(Step(text, "given"))
            if listed and at < listed[0] and (not moves or checks(moves[-1])):
                continue
            if listed and at > listed[-1] and not _EXPECTS.search(text):
                continue
            keyword = text.partition(" ")[0].lower()
            if keyword in _KEYWORDS:
                role = _KEYWORDS[keyword]
            elif keyword != "and" and not _STATES_A_PREMISE.match(text):
                role = "action"
            yield replace(line.step, text=text, role=role if line.step.role == "action" else line.step.role)


def _paired(lines: list[_Line]) -> list[_Line]:
    """Expected results that are numbered like the steps belong after their steps."""
    numbered = [line for line in lines if line.number is not None]
    results = {line.number: line for line in numbered if line.step.role == "expectation"}
    actions = [line.number for line in numbered if line.step.role == "action"]
    counts_from_one = list(results) == list(range(1, len(results) + 1))
    by_step = list(results) == actions or (not counts_from_one and set(results) <= set(actions))
    if not by_step or len(set(actions)) < len(actions):
        return lines
    paired: list[_Line] = []
    for line in lines:
        if results.get(line.number) is line:
            continue
        paired.append(line)
        if line.step.role == "action" and line.number in results:
            paired.append(results[line.number])
    return paired


def _plain(cell: str) -> str:
    return re.sub(r"\\([^\w\s\"])", r"\1", html.unescape(re.sub(r"<br ?/?>", "\n", cell))).strip()
