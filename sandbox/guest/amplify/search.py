"""The search. Each function and condition that the suite has missed has a queue of programs. They take turns."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict, deque
from contextlib import suppress
from functools import partial
from itertools import islice
from types import FrameType
from typing import Any, Callable, Iterable, Iterator

from ..forks import now
from ..mutation.request import Edit
from ..mutation.swap import NeedsFreshImport
from ..unit.request import Goal
from . import failures, forms, inputs, routes
from .calls import Calls
from .clock import Clock
from .conditions import operands
from .effects import TOO_LONG
from .finds import Maker
from .hosts import Host
from .levers import Levers
from .observations import Observation, is_command_result, is_response
from .programs import Program
from .request import Find
from .scope import Scope
from .sign_in import signed_in
from .target import Function
from .trials import Runner, Trial
from .values import Values, short_literal
from .variations import variations

_MOST_LOOKS = 5  # at one condition, each with other values
_MOST_LEVERS = 14  # from one look
_MOST_VARIED = 3  # programs for one function
_MOST_FAILURES = 4  # to make a test that reaches one goal
_MOST_EXPOSURES = 10  # programs that are run on one mutant
_MOST_VARIATIONS = 6  # of one program
_MOST_GRAFTS = 4  # for one function in one set-up
_ASKED = "asked"  # the queue of programs that give what the app has asked for
_MOST_CHANGES = 4
_ENOUGH_ROWS = 3
_MOST_ACTIONS = 3  # from one host
_FOR_HOSTS = 0.3  # of the time, while there is anything else to try
_IF_NEW = 0.1  # what the time of a program counts for, if it came to something new


class Search:
    def __init__(
        self,
        runner: Runner,
        goals: set[Goal],
        mutants: list[Edit],
        functions: list[Function],
        avoided: set[str],
        send: Callable[[Any], None],
        clock: Clock,
    ) -> None:
        """It aims only at these functions."""
        self._runner = runner
        self._target = target = runner.target
        self._goals = {goal for goal in goals if target.function_at(goal) in functions}
        self._maker = Maker(runner, frozenset(goals), clock)
        self._clock = clock
        self._mutants = {m["id"]: m for m in mutants if target.function_at((m["path"], m["line"], None)) in functions}
        self._send = send
        self._values = Values()
        self._hosts = deque(runner.hosts.values())
        self._queues: dict[Any, deque[Program]] = defaultdict(deque)  # by function, or by the place of a condition
        self._spent: dict[Any, float] = defaultdict(float)
        self._set_ups: set[Any] = set()
        self._most_rows = 0
        self._endless: set[Function] = set()
        self._known = set(avoided)
        self._observed: dict[Program | None, list[Observation]] = {}
        self._seen: set[Goal] = set()
        self._looks: dict[Any, set[str]] = defaultdict(set)
        self._varied: Counter[Function] = Counter()
        self._failures: Counter[Any] = Counter()
        self._faults: dict[Function, Counter[str]] = defaultdict(Counter)
        runner.tracer.on_call = self._values.learn_call
        self._aim()

    def run(self) -> None:
        """Each aim gets the same time, and more for as long as its programs come to something new."""
        while (self._goals or self._mutants) and not self._clock.is_up:
            aims = [
                aim for aim, queue in self._queues.items() if queue and aim in self._open and aim not in self._endless
            ]
            aim = min(aims, key=lambda aim: self._spent[aim], default=None)
            began, seen = now(), len(self._seen)
            if self._hosts and (aim is None or self._spent[Host] <= _FOR_HOSTS * sum(self._spent.values())):
                aim = Host
                self._start_from(self._hosts.popleft())
            elif aim is None:
                return
            else:
                self._try(self._queues[aim].popleft(), aim)
            self._spent[aim] += (now() - began) * (_IF_NEW if aim is not Host and len(self._seen) > seen else 1)

    def left(self) -> dict[str, str]:
        """Why each function still has something missed."""
        reasons: dict[str, str] = {}
        for function in self._functions():
            faults = self._faults[function].most_common(1)
            if faults and not self._varied[function]:
                reasons[function.name] = f"a test of it {faults[0][0]}"
            elif self._clock.is_up:
                reasons[function.name] = "there was no time for it"
            else:
                reasons[function.name] = "no change to the suite's tests shows more of it"
        return reasons

    def _functions(self) -> list[Function]:
        return [function for function in self._target.functions if function in self._open]

    def _aim(self) -> None:
        """Works out which functions and conditions still lead to something."""
        places = {goal[:2] for goal in self._goals if goal[2] is not None}
        wanted = [*self._goals, *((mutant["path"], mutant["line"], None) for mutant in self._mutants.values())]
        places.update((m["path"], self._target.first_line(m["path"], m["line"])) for m in self._mutants.values())
        self._handlers: dict[tuple[str, int], list[tuple[ast.Try, ast.ExceptHandler]]] = defaultdict(list)
        for (path, _), node in self._target.statements.items():
            for handler in node.handlers if isinstance(node, ast.Try) else ():
                if isinstance(node, ast.Try) and (path, handler.body[0].lineno, None) in self._goals:
                    self._handlers[path, node.body[0].lineno].append((node, handler))
        self._open: set[Any] = {_ASKED, *places, *self._handlers, *filter(None, map(self._target.function_at, wanted))}

    def _add(self, aim: Any, programs: Iterable[Program], *, first: bool = False) -> None:
        new: list[Program] = []
        with suppress(Exception):  # the project's objects may object to being looked at
            for program in programs:
                if repr(program) not in self._known and len(program.changes) <= _MOST_CHANGES:
                    self._known.add(repr(program))
                    new.append(program)
        if first:
            self._queues[aim].extendleft(reversed(new))
        else:
            self._queues[aim].extend(new)

    def _start_from(self, host: Host) -> None:
        leads = self._runner.survey(host)
        if leads is None:
            return
        self._values.learn_source(host.definition)
        useful: dict[frozenset[Goal], Program] = {}
        for lines, program in host.programs:
            reached = frozenset(goal for line in lines for goal in leads.get(line, ()))
            if any(self._target.function_at(goal) in self._open for goal in reached):
                useful.setdefault(reached, program)
        for program in list(useful.values())[-_MOST_ACTIONS:]:
            if repr(program) not in self._known and not self._clock.is_up:
                self._known.add(repr(program))
                self._try(program, None, is_base=True)
        whole = host.whole()
        if _shape(whole, host) not in self._set_ups and not self._clock.is_up:
            self._try(whole, None, is_base=True)

    def _try(self, program: Program, aim: Any, *, is_base: bool = False) -> None:
        trial = Trial(self._runner, program)
        looked: set[tuple[str, int]] = set()
        trial.on_line = partial(self._look, program, looked)
        trial.on_end = partial(self._vary, trial, aim)
        if is_base:
            trial.on_begin = partial(self._graft, program)
        self._runner.run(trial)
        if trial.fault:
            if isinstance(aim, Function):
                self._faults[aim][trial.fault] += 1
                if trial.fault == TOO_LONG and not self._varied[aim]:
                    self._endless.add(aim)
            return
        self._observed[program] = trial.observations
        self._maker.notice(trial)
        gain = {goal for goal in trial.reached & self._goals if self._failures[goal] < _MOST_FAILURES}
        if gain:
            self._keep(trial, gain)
        for mutant in list(self._mutants.values()):
            line = self._target.first_line(mutant["path"], mutant["line"])
            is_reached = (mutant["path"], line, None) in trial.reached and mutant["id"] in self._mutants
            if is_reached and self._failures[mutant["id"]] < _MOST_EXPOSURES and not self._clock.is_up:
                self._expose(trial, mutant)

    def _graft(self, base: Program, scope: Scope) -> None:
        """Other actions, in this program's set-up. The one with the most data goes first."""
        shape = _shape(base, scope.host)
        if shape in self._set_ups:
            return
        self._set_ups.add(shape)
        count = sum(min(len(rows), _ENOUGH_ROWS) for rows in scope.tables().values())
        is_richest = count > self._most_rows
        self._most_rows = max(count, self._most_rows)
        scope, rows = scope.with_rows()
        for function in self._functions():
            found: list[Program] = []
            with suppress(Exception):
                found = list(routes.requests(base, scope, self._values, function))
            programs = islice(found or Calls(base, scope, self._values).of(function), _MOST_GRAFTS)
            self._add(function, (program.with_what_it_uses(rows) for program in programs), first=is_richest)

    def _look(self, program: Program, looked: set[Any], scope: Scope, path: str, frame: FrameType) -> None:
        place = path, self._target.first_line(path, frame.f_lineno)
        if place not in self._open or place in looked or len(self._looks[place]) >= _MOST_LOOKS:
            return
        looked.add(place)
        function = self._target.function_at((*place, None))
        if function and place in self._target.statements:
            self._add(place, islice(self._levers(program, scope, function, place, frame), _MOST_LEVERS))

    def _levers(
        self, program: Program, scope: Scope, function: Function, place: Any, frame: FrameType
    ) -> Iterator[Program]:
        found = operands(self._target.statements[place], function, frame)
        for block, _ in self._handlers.get(place, ()):
            found += failures.bad_inputs(block, frame)
        situation = repr([program.action.partition(",")[0], *(short_literal(each.value) for each in found)])
        situation += repr(program.changes[-1:]) if any(forms.fields_of(each.value) for each in found) else ""
        if situation in self._looks[place]:
            return
        self._looks[place].add(situation)
        levers = Levers(program, scope, self._values, function, frame)
        options: list[list[Program]] = []
        for operand in found:
            options.append([])
            with suppress(Exception):
                options[-1].extend(levers.turning(operand))
        for block, handler in self._handlers.get(place, ()):
            options.append(list(failures.failing(program, scope, block, handler, frame)))
        for rank in range(max(map(len, options), default=0)):  # the best for each operand comes first
            yield from (each[rank] for each in options if rank < len(each))
        for operand in found:
            yield from levers.standing_in(operand)

    def _vary(self, trial: Trial, aim: Any, scope: Scope, result: Any) -> None:
        program = trial.program
        new = trial.reached - self._seen
        if is_response(result) and result.status_code == 422:
            for place, fields in forms.missing(result, self._values).items():
                self._add(_ASKED, inputs.with_fields(program, scope, "", place, fields))
        if is_response(result) and result.status_code == 415:
            self._add(_ASKED, inputs.with_fields(program, scope, "", "json", {}))
        if is_response(result) and not program.parent and (form := forms.refused_in(result)) is not None:
            filled = forms.required(form, self._values)
            lacking = {name: code for name, code in filled.items() if repr(name) not in program.action}
            self._add(_ASKED, inputs.with_fields(program, scope, "with valid data", "body", lacking))
        if isinstance(aim, Function) and is_response(result) and not program.parent:
            is_refused = result.status_code in (401, 403)
            if is_refused or (aim not in trial.entered and 300 <= result.status_code < 400):
                self._add(aim, signed_in(program, scope), first=True)
        if is_command_result(result) and inputs.is_unanswered(program, result.output):
            self._add(_ASKED, inputs.with_answers(program))
        if trial.fault:
            return
        self._seen |= new
        if result is None and isinstance(aim, Function) and trial.reached & self._goals and not program.parent:
            self._add(aim, Levers(program, scope, self._values, aim, None).stirring(), first=True)
        for function in {self._target.function_at(goal) for goal in new} & self._open:
            if function and self._varied[function] < _MOST_VARIED:
                self._varied[function] += 1
                self._add(function, islice(variations(program, scope, function), _MOST_VARIATIONS), first=True)

    def _keep(self, trial: Trial, gain: set[Goal]) -> None:
        contrast = self._observed.get(trial.program.parent)
        if not self._maker.shows_something(trial, contrast):  # another set-up may
            return
        if find := self._maker.covering(trial, gain, contrast):
            self._deliver(find)
        else:
            self._failures.update(gain)

    def _expose(self, trial: Trial, mutant: Edit) -> None:
        self._failures[mutant["id"]] += 1
        try:
            find = self._maker.killing(trial, mutant)
        except (NeedsFreshImport, SyntaxError):
            del self._mutants[mutant["id"]]
            return
        if find:
            self._deliver(find)

    def _deliver(self, find: Find) -> None:
        self._send({"kind": "find", "find": find})
        self._clock.count_find()
        self._goals -= set(find["reaches"])
        for name in find["kills"]:
            del self._mutants[name]
        self._aim()


def _shape(program: Program, host: Host) -> Any:
    """The same for set-ups that differ only in their values."""
    calls = (step.partition(", ")[0] for step in program.steps)
    return host.item.parent.name, frozenset(host.fixtures), frozenset(calls)
