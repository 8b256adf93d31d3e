"""Writes down a run as the lines of a test: what each call gave, and what the last one changed."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from itertools import islice
from typing import Any, Callable, Sequence

from .assertions import EVERY_ATTRIBUTE, LONGEST, contents, describe, exactly, literal, not_inherited
from .cases import Call, Case, Ref, spell
from .guard import guard
from .names import refer
from .request import ENTERS, Line, slot, with_code
from .scene import Folders

_MADE_BY_NAME = re.compile(r"v\d+ = (__\(|v\d+\.)")
_MOST_CHANGES = 3


class Transcript:
    def __init__(self, is_ours: Callable[[type], bool], folders: Folders) -> None:
        self.lines: list[Line] = []
        self.watched: list[int] = []  # the steps whose values the last call may have changed
        self.state: list[Line] = []  # of those
        self._is_ours = is_ours
        self._folders = folders
        self._files: dict[str, bytes | None] = {}
        self._contents: list[Line] = []  # the part of the state that containers hold
        self._effects: list[Line] = []  # on the output and on files
        self._command: Call | None = None  # the last call, if it gave nothing of its own
        self._gives_none = False

    def before_step(self) -> None:
        self._files = self._folders.files()

    def raised(self, code: str, error: BaseException, message: str) -> None:
        named = next(filter(None, map(refer, type(error).__mro__)))
        self.lines.append(Line(code=code, check="raises", expected=named, message=message))

    def step(self, case: Case, code: str, values: dict[int, Any], *, needed: bool, last: bool) -> None:
        number, step = case[-1]
        result = values[number]
        warned = list(guard.warned)
        call = step if type(step) is Call else None
        is_fluent = call and call.receiver and result is values[call.receiver.number]
        if last:
            self._effects = self._printed() + self._written()
        if needed:
            lines = [Line(code=f"v{number} = {code}")]
        elif result is None or (is_fluent and not ENTERS.fullmatch(code)):
            lines = [self._chained(call, code) if call and is_fluent and not warned else Line(code=code)]
            self._command = call if last else None
            self._gives_none = result is None and not ENTERS.fullmatch(code)
        else:
            is_made = bool(call and call.api.label == type(result).__name__)
            lines = self._of_result(f"v{number}", code, result, last=last, inline=bool(call), is_made=is_made)
        if warned:
            lines[0]["warns"] = refer(warned[0]) or "Warning"
            if len(set(warned)) > 1 and not guard.fault:
                guard.fault = "warns in several ways"
        self.lines += lines
        if last and call:
            given = [call.receiver, *call.args.values()]
            self.watched = list(dict.fromkeys(each.number for each in given if type(each) is Ref))[:2]
            self.look_at(self.watched, values)

    def _chained(self, call: Call, code: str) -> Line:
        """A call that returns its own object goes on the line that has just made that object."""
        name = spell(call.receiver)
        previous = self.lines[-1]
        made = previous.get("code", "")
        is_chain = call.api.form in ("get", "method") and code.startswith(f"{name}.") and code.count(name) == 1
        if not is_chain or len(previous) > 1 or not _MADE_BY_NAME.match(made) or not made.startswith(f"{name} = "):
            return Line(code=code)
        self.lines.pop()
        return Line(code=made + code[len(name) :])

    def _of_result(self, name: str, code: str, result: Any, *, last: bool, inline: bool, is_made: bool) -> list[Line]:
        inline = inline and not ENTERS.fullmatch(code)
        is_special_text = last and isinstance(result, str) and type(result) is not str and not isinstance(result, Enum)
        if inline and not is_special_text and (line := exactly(code, result)):
            return [line]
        checks = describe(name, result, self._is_ours) if last else []
        if is_special_text or (checks and not is_made and self._is_one_of_several(result)):
            checks = _class_check(name, result) + not_inherited(checks, result) or checks
        elif checks and type(result) in (list, tuple):
            checks = self._with_more_of_items(name, result, checks)
        if not checks:
            return [Line(code=code)]
        only = checks[0].get("code", "")
        if len(checks) == 1 and inline and only.endswith(f"({name})"):
            return [with_code(checks[0], only.replace(name, code, 1))]
        return [Line(code=f"{name} = {code}"), *checks]

    def _is_one_of_several(self, value: Any) -> bool:
        """Whether it has kin in the repo, so that its class is part of the result."""
        bases: Any = type(value).__bases__
        return any(self._is_ours(base) and len(type.__subclasses__(base)) > 1 for base in bases)

    def _with_more_of_items(self, name: str, items: Any, checks: list[Line]) -> list[Line]:
        found = checks[:1]
        for index, item in enumerate(items):
            code = f"{name}[{index}]"
            about_it = [line for line in checks[1:] if code in line.get("code", "")]
            if about_it and self._is_one_of_several(item):
                about_it = _class_check(code, item) + not_inherited(about_it, item)
            elif isinstance(item, Iterator) and not hasattr(item, "read") and len(items) <= _MOST_CHANGES:
                with suppress(Exception):
                    about_it = list(filter(None, [exactly(f"list({code})", list(islice(item, LONGEST)))]))
            found += about_it
        return found if checks and checks[0].get("code") == f"len({name})" else checks

    def look_at(self, numbers: Sequence[int], values: dict[int, Any]) -> None:
        for number in filter(values.__contains__, numbers):
            self.state += describe(f"v{number}", values[number], self._is_ours, most=EVERY_ATTRIBUTE)
            self._contents += filter(None, [contents(f"v{number}", values[number])])

    def _printed(self) -> list[Line]:
        printed = guard.printed()
        text = literal(printed) if printed else None
        return [Line(code="", check="prints", expected=text)] if text else []

    def _written(self) -> list[Line]:
        now = self._folders.files()
        lines: list[Line | None] = []
        for name in sorted({*now, *self._files}):
            path = f"(tmp_path / {spell(name)})"
            data = now.get(name)
            if name not in now:
                lines.append(exactly(f"{path}.exists()", False))
            elif name in self._files and data == self._files[name]:
                continue
            elif data is None:
                lines.append(exactly(f"{path}.is_dir()", True))
            elif data.isascii() and b"\r" not in data:
                lines.append(exactly(f"{path}.read_text()", data.decode()))
            else:
                lines.append(exactly(f"{path}.read_bytes()", data))
        return [line for line in lines if line][:_MOST_CHANGES]

    def finished(self, earlier: Transcript) -> tuple[list[Line], bool]:
        """The lines, given the state before the last call; and whether that call was seen to do nothing."""
        call = self._command
        seen = self.state if call else self._contents
        effects = (
            self._effects + [line for line in seen if line not in earlier.state + earlier._contents][:_MOST_CHANGES]
        )
        no_effect = bool(call) and not effects
        if call and self._gives_none and not call.api.is_statement:
            promises_value = any(kind != ("NoneType",) for kind in call.api.returns)
            if promises_value or (no_effect and call.api.answers):
                self.lines[-1].update(check="is", expected="None")
        if no_effect and "check" not in self.lines[-1]:
            own = spell(call.receiver) if call else ""  # that its object is left as it was
            effects = [line for line in self._contents if own in line.get("code", "")][:1]
            if not effects and call and self._gives_none and not call.api.is_statement and call.args:
                self.lines[-1].update(check="is", expected="None")
        lines = [line.copy() for line in self.lines + effects]
        for line in lines:
            expected = line.get("expected")
            if expected and "tmp_path" not in expected:
                line["expected"] = slot("expected", expected)
        return lines, no_effect


def _class_check(code: str, value: Any) -> list[Line]:
    named = refer(type(value))
    return [Line(code=code, check="isinstance", expected=named)] if named else []
