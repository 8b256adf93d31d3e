"""Runs a program in the place of its host's body, with the host's own set-up and tear-down around it."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import dis
import io
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from types import FrameType, SimpleNamespace
from typing import Any, Callable

from ..forks import Parent, now
from ..plugin.conditions import replace_clock
from ..plugin.hashing import Hashing
from ..unit.assertions import is_portable, literal
from ..unit.request import Goal
from . import inputs
from .changes import Before
from .effects import Effects, Stopped
from .entries import entry_of
from .hosts import Host
from .observations import Observation, is_command_result, is_response, of_result, of_text
from .programs import Program
from .scope import Scope
from .target import Function, Target
from .tracer import Tracer, ignore

_ENDING = """\
_trial.begin(locals())
try:
    _trial.end({}, None)
except BaseException as _error:
    _trial.end(None, _error)
"""
_LEAST_SECONDS = 2.0
_HANG_SECONDS = 20.0  # for a whole trial, after which its process is replaced
_LATER = 400.3 * 86_400
_RAISE = dis.opmap["RAISE_VARARGS"]
_ANSWERS = ("HTTPException", "Http404", "PermissionDenied", "ValidationError", "ClickException", "SystemExit")
_OPENING = re.compile(r"[A-Za-z_][A-Za-z_ ,'-]{5,50}[A-Za-z]\b")  # of a message: enough to tell it from others


class Trial:
    """One run of one program. Its hooks are called while the test's objects are alive."""

    def __init__(self, runner: Runner, program: Program) -> None:
        self.program = program
        self.reached: set[Goal] = set()
        self.fault = "fails in its set-up"
        self.observations: list[Observation] = []
        self.result_name = "result"
        self.entry = ""
        self.on_begin: Callable[[Scope], object] = ignore
        self.on_line: Callable[[Scope, str, FrameType], object] = ignore
        self.on_end: Callable[[Scope, Any], object] = ignore
        self._runner = runner
        self._scope: Scope | None = None

    @property
    def entered(self) -> list[Function]:
        """The target's functions that it ran, the one in which it did most first."""
        counts = Counter(map(self._runner.target.function_at, self.reached))
        return [function for function, _ in counts.most_common() if function]

    def begin(self, variables: dict[str, Any]) -> None:
        runner = self._runner
        scope = self._scope = Scope(runner.hosts[self.program.host], runner.target, variables)
        self.on_begin(scope)
        self._before = Before(scope)
        self._printed = io.StringIO()
        self._stdout, sys.stdout = sys.stdout, self._printed
        runner.tracer.on_line = lambda path, frame: self.on_line(scope, path, frame)
        runner.tracer.start()

    def end(self, result: Any, error: BaseException | None) -> None:
        runner, scope = self._runner, self._scope
        if scope is None:  # looking at the result went wrong
            self.fault = f"ends in {type(error).__name__}"
            return
        self._scope = None
        runner.tracer.stop()
        sys.stdout = self._stdout
        self.reached = runner.target.goals(runner.tracer.arcs)
        self.fault = self._fault(result, error, scope)
        self.on_end(scope, result)
        if self.fault:
            return
        self.entry = entry_of(self.program, scope, result)
        if error:
            self.observations = [self._raised(error, scope)]
        else:
            self.result_name = "response" if is_response(result) else "result"
            self.observations = list(of_result(result, scope))
        if self._printed.getvalue():
            self.observations += of_text("output.getvalue()", self._printed.getvalue(), scope)
        self.observations += self._before.changes(result, self.program.literals())

    def _fault(self, result: Any, error: BaseException | None, scope: Scope) -> str:
        if is_response(result) and result.status_code == 500:
            return "ends in a server error"
        if is_command_result(result) and result.exception and not isinstance(result.exception, SystemExit):
            return f"ends in {type(result.exception).__name__}"
        if is_command_result(result) and inputs.is_unanswered(self.program, result.output):
            return "asks a question"
        if error and not (self._is_meant(error, scope) and scope.host.name_of(type(error))):
            return f"ends in {type(error).__name__}"
        return ""

    def _is_meant(self, error: BaseException, scope: Scope) -> bool:
        """An error that comes out of a test client would be a server's error."""
        if isinstance(error, (AssertionError, Stopped)) or type(error) is Exception:
            return False
        has_command_line = "[" in self.program.action or "argv" in self.program.body("")
        if isinstance(error, SystemExit) and not has_command_line:  # it may have read the test runner's own
            return False
        traces: list[Any] = [error.__traceback__]
        while traces[-1].tb_next:
            traces.append(traces[-1].tb_next)
        if inputs.request_of(self.program, scope):
            return False
        code = traces[-1].tb_frame.f_code
        is_raised_here = code.co_filename in self._runner.target.sources and code.co_code[traces[-1].tb_lasti] == _RAISE
        return is_raised_here or any(kind.__name__ in _ANSWERS for kind in type(error).__mro__)

    def _raised(self, error: BaseException, scope: Scope) -> Observation:
        said = error.args[0] if error.args and isinstance(error.args[0], str) else ""
        opening = _OPENING.match(said)
        is_shown = opening and opening[0] in str(error) and is_portable(opening[0])
        message = literal(opening[0]) if opening and is_shown else ""
        return Observation("outcome", scope.host.name_of(type(error)) or "", "raises", message or "")


class Runner:
    """A pytest plugin, since the reports say whether set-up and tear-down went well."""

    def __init__(self, hosts: dict[str, Host], target: Target, parent: Parent) -> None:
        self.hosts = hosts
        self.target = target
        self.tracer = Tracer(target)
        self.count = 0
        self._effects = Effects(str(target.stage))
        self._parent = parent
        self._failed = False
        self._seconds: dict[str, float] = {}
        self._hashing = Hashing()
        self._ahead = 0.0
        clock, clock_ns = time.time, time.time_ns
        replace_clock(lambda: clock() + self._ahead, lambda: clock_ns() + int(self._ahead * 10**9))
        next(iter(hosts.values())).item.config.pluginmanager.register(self)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._failed = self._failed or not report.passed

    def survey(self, host: Host) -> dict[int, set[Goal]] | None:
        """Runs the host as it is. By each of its lines, the target's lines that it leads to. None if it fails."""
        found: dict[int, set[Goal]] = {}
        tracer = self.tracer
        tracer.test_code = host.code
        tracer.on_line = lambda path, frame: found.setdefault(tracer.test_line, set()).add((path, frame.f_lineno, None))
        self._effects.learn()
        started = now()
        hashed = self._hashing.calls
        tracer.start()
        passed = self._run(host)
        tracer.test_code = None
        self._seconds[host.test] = now() - started
        if not passed and self._hashing.is_cheap and self._hashing.calls > hashed:
            self._hashing.is_cheap = False
            return self.survey(host)
        return found if passed else None

    def on_another_day(self, program: Program) -> Trial:
        self._ahead = _LATER
        try:
            return self.run(Trial(self, program))
        finally:
            self._ahead = 0

    def run(self, trial: Trial) -> Trial:
        program = trial.program
        host = self.hosts[program.host]
        self._parent.send({"kind": "trying", "program": repr(program)})
        ending = _ENDING.format(program.action)
        guard = f"_effects.guard_for({max(_LEAST_SECONDS, 3 * self._seconds[host.test])})\ntry:\n"
        body = guard + "".join(f"    {line}\n" for line in program.body(ending).split("\n"))
        body += "except _Stopped:\n    pass\nfinally:\n    _effects.off()"
        self._effects.fault = ""
        passed = False
        with suppress(SyntaxError), host.running(body, _trial=trial, _effects=self._effects, _Stopped=Stopped):
            if program.without:
                host.leave_out(program.without)
                self._effects.guard()  # one of those may have kept the other fixtures from the user's files
            passed = self._run(host)
        trial.fault = self._effects.fault or trial.fault or ("" if passed else "fails in its tear-down")
        return trial

    def _run(self, host: Host) -> bool:
        item = host.item
        self.count += 1
        self._failed = False
        self._parent.limit(cpu=_HANG_SECONDS * 3, asleep=_HANG_SECONDS)
        # What the test's class and module have set up stays for the next trial, if that is one of theirs.
        beside = SimpleNamespace(listchain=lambda: item.listchain()[:-1])
        try:
            item.session._setupstate.teardown_exact(beside)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=beside)
        except BaseException:
            self._failed = True
        finally:
            self.tracer.stop()
            self._effects.off()
        self._parent.exit_if_copy()
        item._report_sections.clear()
        return not self._failed
