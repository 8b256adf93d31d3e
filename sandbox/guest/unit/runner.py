"""Runs a case, and writes down what it did as the lines of a test."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import collections.abc as abc
import dis
import inspect
import math
import random
import re
import sys
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import Any

from .assertions import attributes, describe, exactly, literal
from .cases import Call, Case, Ref, spell, used
from .catalogue import Catalogue
from .guard import ForbiddenCall, guard
from .names import namespace, refer, resolve
from .request import Goal, Line, plain, slot
from .tracer import Tracer, with_statements

_RAISE = dis.opmap["RAISE_VARARGS"]
_MOST_ITEMS = 30
_OPENING = re.compile(r"[A-Za-z_][A-Za-z_ ,-]{5,50}[A-Za-z]\b")  # of a message: enough to tell it from others
_AWAITED, _LISTED = '__("asyncio:run")({})', "list({})"


@lru_cache(maxsize=4096)
def _compiled(text: str, mode: str) -> CodeType:
    return compile(text, "<case>", mode, dont_inherit=True)


class Outcome:
    def __init__(self) -> None:
        self.case: Case = ()  # as far as it ran and may be shown in a test
        self.hit: set[Goal] = set()  # by that part
        self.touched: set[Goal] = set()  # by all of it
        self.values: dict[int, Any] = {}
        self.last: Any = None
        self.before: dict[str, str | None] = {}  # the attributes of the last call's object, before it
        self.error: BaseException | None = None
        self.crashed: Case = ()  # up to the step that failed by accident
        self.fault = ""
        self.lines: list[Line] = []

    @property
    def returns(self) -> str:
        return "" if self.last is None or self.error else type(self.last).__name__

    @property
    def raises(self) -> bool:
        return self.error is not None and not self.crashed


class Runner:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.tracer = Tracer(catalogue)
        self.runs = 0
        self.deadline = math.inf

    def run(self, case: Case, *, write: bool = False, probe: bool = False) -> Outcome:
        """With `write`, the outcome has the lines of a test."""
        outcome = Outcome()
        tracer = self.tracer
        self.runs += 1
        tracer.begin(probe)
        try:
            guard.begin()
            self._steps(case, outcome, write)
            guard.active = False
        except ForbiddenCall:
            guard.active = False
        finally:
            guard.active = False
            sys.settrace(None)
        outcome.fault = guard.fault
        outcome.touched = with_statements(tracer.arcs)
        outcome.hit = with_statements(outcome.hit) if outcome.crashed else outcome.touched
        if outcome.fault:
            outcome.case, outcome.hit, outcome.lines = (), set(), []
        return outcome

    def _steps(self, case: Case, outcome: Outcome, write: bool) -> None:
        names = namespace()
        needed = used(case) if len(case) > 1 else ()
        for index, (number, value) in enumerate(case):
            outcome.hit = set(self.tracer.arcs)
            statement = type(value) is Call and value.api.is_statement
            if write and type(value) is Call and value.receiver:
                outcome.before = attributes(outcome.values.get(value.receiver.number))
            guard.warned.clear()
            form = "{}"
            try:
                code = _compiled(spell(value), "exec" if statement else "eval")
                sys.settrace(self.tracer)
                result = eval(code, names)
                if number not in needed and not statement:
                    form = self._form(result)
                    result = _consumed(form, result)
            except ForbiddenCall:
                raise
            except BaseException as error:
                sys.settrace(None)
                self._failed(case[: index + 1], form, error, outcome, write)
                return
            sys.settrace(None)
            names[f"v{number}"] = outcome.values[number] = outcome.last = result
            outcome.case = case[: index + 1]
            if write:
                code = form.format(spell(value, slots=True))
                self._write(outcome, code, statement, number in needed, last=index == len(case) - 1)

    def _form(self, result: Any) -> str:
        """Generators and coroutines do nothing until they are run."""
        if inspect.iscoroutine(result):
            return _AWAITED
        lazy = isinstance(result, abc.Iterator) and not hasattr(result, "read") and not self.catalogue.members(result)
        return _LISTED if lazy else "{}"

    def _failed(self, case: Case, form: str, error: BaseException, outcome: Outcome, write: bool) -> None:
        outcome.error = error
        if isinstance(error, (MemoryError, RecursionError)):
            guard.refuse("takes too much memory")
        named = next(filter(None, map(refer, type(error).__mro__)))
        if guard.warned or named in ("Exception", "BaseException") or not self._on_purpose(case[-1][1], error):
            outcome.crashed = case
            return
        outcome.case = case
        if write:
            code = form.format(spell(case[-1][1], slots=True))
            opening = _OPENING.match(error.args[0]) if error.args and type(error.args[0]) is str else None
            message = opening[0] if opening and self._raised_here(error) else ""
            outcome.lines.append(Line(code=code, check="raises", expected=named, message=message))

    def _raised_here(self, error: BaseException) -> bool:
        trace = _frames(error)[-1]
        code = trace.tb_frame.f_code
        return code.co_filename in self.catalogue.sources and code.co_code[trace.tb_lasti] == _RAISE

    def _on_purpose(self, step: Any, error: BaseException) -> bool:
        if isinstance(error, (AssertionError, KeyboardInterrupt)) or type(step) is not Call:
            return False
        if self._raised_here(error) or isinstance(error, SystemExit):
            return True
        if step.api.head in ("__getitem__", "__delitem__"):
            return type(error) is KeyError
        # An operator that the class declined, by returning NotImplemented.
        declined = _frames(error)[-1].tb_frame.f_code.co_filename == "<case>" and "support" in str(error)
        return declined and step.api.form == "operator" and type(error) is TypeError

    def _write(self, outcome: Outcome, code: str, statement: bool, needed: bool, *, last: bool) -> None:
        number, value = outcome.case[-1]
        result = outcome.last
        name = f"v{number}"
        printed = guard.printed()
        warned = list(guard.warned)
        lines: list[Line] = [Line(code=code)]
        if needed:
            lines = [Line(code=f"{name} = {code}")]
        elif statement or result is None:
            after = self._state(outcome) if last else []
            asks = type(value) is Call and not statement and (value.api.returns or not (after or printed))
            if last and asks and value.api.returns != (("NoneType",),):
                lines = [Line(code=code, check="is", expected="None")]
            lines += after
        elif line := exactly(code, result):
            owner = outcome.values[value.receiver.number] if type(value) is Call and value.receiver else None
            changeable = isinstance(owner, (abc.MutableMapping, abc.MutableSequence, abc.MutableSet))
            lines = [line]
            if last and changeable and len(outcome.case) > 2:
                lines += self._state(outcome)
        elif last and (checks := describe(name, result, self.catalogue.is_ours)):
            if len(checks) == 1 and type(value) is Call and value.api.form != "operator":
                checks[0]["code"] = checks[0].get("code", "").replace(name, code, 1)
                lines = checks
            else:
                lines = [Line(code=f"{name} = {code}"), *checks]
        if warned:
            lines[0]["warns"] = refer(warned[0]) or "Warning"
            if len(set(warned)) > 1 and not guard.fault:
                guard.fault = "warns in several ways"
        if printed and last and (text := literal(printed)):
            lines.insert(1, Line(code="", check="prints", expected=text))
        for line in lines:
            if line.get("expected"):
                line["expected"] = slot("expected", line.get("expected", ""))
        outcome.lines += lines

    def _state(self, outcome: Outcome) -> list[Line]:
        """What the last call may have changed."""
        call = outcome.case[-1][1]
        given = [call.receiver, *call.args.values()] if type(call) is Call else []
        made = dict(outcome.case)
        lines: list[Line] = []
        for ref in [each for each in given if type(each) is Ref][:2]:
            value = outcome.values[ref.number]
            if literal(value) != spell(made[ref.number]):
                before = outcome.before if ref is call.receiver else None
                lines += describe(spell(ref), value, self.catalogue.is_ours, before=before)
        return lines

    def steady(self, case: Case) -> Outcome | None:
        """The case as a test, with only the assertions that hold again, whatever the speed and the random seed."""
        before = random.getstate()
        first = self.run(case, write=True)
        if first.crashed or first.fault:
            return None
        for seed in range(1 if random.getstate() == before else 12):
            random.seed(seed)
            guard.hurry = True
            again = self.run(case, write=True)
            guard.hurry = False
            kept = [line for line in first.lines if line in again.lines]
            lost = [line for line in first.lines if line not in kept]
            if again.crashed or any(not line.get("code", "").replace(".", "").isidentifier() for line in lost):
                return None
            first.lines = kept
            first.hit &= again.hit
        return first if first.lines and "check" in first.lines[-1] else None

    def holds(self, lines: list[Line]) -> bool:
        """Whether a test passes. The tracer then has its arcs."""
        names = namespace()
        self.tracer.begin(False)
        try:
            guard.begin()
            sys.settrace(self.tracer)
            return all(_holds(line, names) for line in lines) and not guard.fault
        except BaseException:
            return False
        finally:
            guard.active = False
            sys.settrace(None)


def _consumed(form: str, result: Any) -> Any:
    if form == _AWAITED:
        return resolve("asyncio:run")(result)
    if form == _LISTED:
        result = list(islice(result, _MOST_ITEMS))
        if len(result) == _MOST_ITEMS:
            guard.refuse("gives too many items")
    return result


def _holds(line: Line, names: dict[str, Any]) -> bool:
    code = plain(line.get("code", ""))
    check = line.get("check")
    wanted = plain(line.get("expected", ""))
    expected = eval(_compiled(wanted or "None", "eval"), names)
    if check == "prints":
        return guard.printed() == expected
    guard.warned.clear()
    if check == "raises":
        try:
            exec(_compiled(code, "exec"), names)
        except expected as error:
            return line.get("message", "") in str(error)
        return False
    value = eval(_compiled(code, "eval" if check else "exec"), names)
    if bool(guard.warned) != ("warns" in line):
        return False
    if check == "approx":
        pairs: Any = zip(value, expected) if isinstance(expected, (list, tuple)) else [(value, expected)]
        return all(math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-12) for got, want in pairs)
    if check == "nan":
        return math.isnan(value)
    if check == "is":
        return value is expected
    return not check or value == expected


def _frames(error: BaseException) -> list[Any]:
    found: list[Any] = [error.__traceback__]
    while found[-1].tb_next:
        found.append(found[-1].tb_next)
    return found
