"""Steps out of the shapes that tools keep them in: a list in a cell, TestRail's script, Gherkin, JSON."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...jira.values import items, table
from ..schema import Step
from .columns import key_of
from .markup import Markup, text_of

_NUMBER = re.compile(r"(?:step ?)?(\d{1,3})[.):](?!\d) *", re.IGNORECASE)
_BULLET = re.compile(r"[-*•] +")
_HEADING = re.compile(r"\s*(?:(expected results?)|additional info|test data):\s*", re.IGNORECASE)
_PARTS = {
    "action": "action step content description stepdescription htmlstep",
    "data": "data testdata additionalinfo htmldata",
    "expected": "expected expectedresult expectedresults result htmlresult",
}
_ORDER = ("index", "orderid")
_WRAPPERS = ("steps", "values", "items", "stepBeanCollection", "step")


def listed(actions: str, data: str, expected: str, *, by_line: bool = False) -> list[Step]:
    """A step for each item of a list. Results that cannot be paired with steps go, whole, on the last."""
    steps = _items(actions)
    action_lines = [line for line in actions.split("\n") if line]
    result_lines = [line for line in expected.split("\n") if line]
    if not steps and by_line and len(result_lines) in (0, len(action_lines)) and actions:
        steps = dict(enumerate(action_lines, start=1))
        results = dict(enumerate(result_lines, start=1))
    elif not steps:
        return [Step(action=actions, data=data, expected=expected)]
    else:
        results = _paired(expected, len(steps), len(steps))
    given = _paired(data, len(steps), 1)
    return [Step(action=step, data=given.get(n, ""), expected=results.get(n, "")) for n, step in steps.items()]


def _paired(text: str, count: int, otherwise: int) -> dict[int, str]:
    """`1.` and `2.` under five steps are two checks at the end; `2.` and `5.` name their steps."""
    parts = _items(text, gaps=True)
    fits = parts and max(parts) <= count and (len(parts) == count or max(parts) > len(parts))
    return parts if fits else {otherwise: text}


def _items(text: str, *, gaps: bool = False) -> dict[int, str]:
    """The items by number, or nothing when the text is not one list."""
    found: dict[int, str] = {}
    last = 0
    bulleted = bool(_BULLET.match(text))
    for line in text.split("\n"):
        item = (_BULLET if bulleted else _NUMBER).match(line)
        if not item:
            number = 0
        elif bulleted:
            number = last + 1
        else:
            number = int(item[1])
        if item and (number == last + 1 or (gaps and number > last)):
            found[number] = line[item.end() :]
            last = number
        elif not found or (item and number > last):
            return {}
        else:
            found[last] += "\n" + re.sub("^ {1,3}", "", line)
    return found


def is_interleaved(script: str) -> bool:
    for line in script.split("\n")[1:]:
        heading = _HEADING.match(line)
        if heading and heading[1]:
            return True
    return False


def interleaved(script: str, actions: str) -> list[Step]:
    """TestRail's actions and results in one cell. Only its column of actions tells where a result ends."""
    guide = [_bare(line) for line in actions.split("\n") if line.strip()]
    lines = script.split("\n")
    steps: list[dict[str, list[str]]] = []
    part = "expected"
    numbered = bool(_NUMBER.match(script))
    for at, line in enumerate(lines):
        if steps and (heading := _HEADING.match(line)):
            part = "expected" if heading[1] else "data"
            line = line[heading.end() :]
        else:
            item = _NUMBER.match(line) if numbered else None
            is_next = item is not None and int(item[1]) == len(steps) + 1
            if actions:
                is_action = bool(guide) and guide[0] == _bare(line)
                if is_action:
                    guide = guide[1:]
                starts = is_action and (part != "action" or is_next)
            else:
                before_heading = any(map(_HEADING.match, lines[at + 1 : at + 2]))
                starts = is_next if numbered else part == "expected" and before_heading
            if starts or not steps:
                steps.append({"action": [], "data": [], "expected": []})
                part = "action"
                if item:
                    line = line[item.end() :]
        steps[-1][part].append(line)
    return [_step_from_lines(step) for step in steps]


def _step_from_lines(parts: dict[str, list[str]]) -> Step:
    return Step(**{name: "\n".join(lines).strip() for name, lines in parts.items()})


def _bare(line: str) -> str:
    line = line.strip()
    number = _NUMBER.match(line)
    return line[number.end() :] if number else line


def from_gherkin(script: str) -> tuple[str, list[Step]]:
    """The preconditions and the steps. Every line stays whole, with its keyword."""
    given: list[str] = []
    steps: list[tuple[list[str], list[str]]] = []
    into = given
    for line in script.split("\n"):
        word = line.strip().partition(" ")[0].casefold()
        if word in ("when", "given") and steps and not steps[-1][1]:
            pass
        elif word == "when" or (word == "given" and steps):
            into = list[str]()
            steps.append((into, []))
        elif word == "then":
            if not steps:
                steps, given = [(given, [])], []
            into = steps[-1][1]
        into.append(line.strip())
    if not steps:
        return "", [Step(action=script)]
    return "\n".join(given), [Step(action="\n".join(when), expected="\n".join(then)) for when, then in steps]


def structured(value: Any, markup: Markup) -> tuple[list[Step], list[dict[str, Any]]] | None:
    """The steps in JSON or XML, and what else each one holds. None when the value is no list of steps."""
    while wrapper := next((name for name in _WRAPPERS if isinstance(table(value).get(name), list | dict)), None):
        value = value[wrapper]
    entries = items(value) or ([table(value)] if _is_step(table(value)) else [])
    if not entries:
        return None
    flat = [_flat(entry) for entry in entries]
    with suppress(ValueError, TypeError, StopIteration):  # steps without numbers stay in their order
        flat = sorted(flat, key=lambda step: int(next(step[name] for name in step if key_of(name) in _ORDER)))
    steps: list[Step] = []
    others: list[dict[str, Any]] = []
    for entry in flat:
        parts = {part: _take(entry, names.split(), markup) for part, names in _PARTS.items()}
        called = table(entry.pop("testCase", None)).get("testCaseKey") or entry.get("testCaseKey")
        if called and not parts["action"]:
            parts["action"] = f"Run test case {called}"
        steps.append(Step(**parts))
        others.append({name: rest for name, rest in entry.items() if rest and key_of(name) not in (*_ORDER, "id")})
    return steps, others if any(others) else []


def _is_step(entry: dict[str, Any]) -> bool:
    return any(key_of(name) in names.split() for name in _flat(entry) for names in _PARTS.values())


def _flat(entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict):
        return {"action": entry}
    step = table(entry)
    inner = [name for name in ("inline", "fields") if isinstance(step.get(name), dict)]
    rest = {name: value for name, value in step.items() if name not in inner}
    return rest | {key: value for name in inner for key, value in table(step[name]).items()}


def _take(entry: dict[str, Any], keys: Sequence[str], markup: Markup) -> str:
    for key in keys:
        for name in entry:
            if key_of(name) == key and (text := text_of(table(entry[name]).get("raw", entry[name]), markup)):
                del entry[name]
                return text
    return ""
