"""Runs a case, to see what it reaches or to write it down as a test."""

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
from itertools import islice
from typing import Any, Sequence

from .cases import Call, Case, File, Ref, all_parts, label_of, setup_of, spell, used
from .catalogue import Catalogue
from .guard import ForbiddenCall, guard
from .names import refer
from .request import Goal, Line, plain
from .scene import Folders, Scene
from .tracer import Scope, Tracer, with_statements
from .transcript import Transcript

_RAISE = dis.opmap["RAISE_VARARGS"]
_MOST_ITEMS = 24
_FIRST_ITEMS = 4  # of an endless iterator
_PLAIN = (str, int, bool, float, type(None), dict, tuple)
_WORDS = re.compile(r"[A-Za-z][A-Za-z_]*(?:(?:[ ,-]+|'(?=[st]\b))[A-Za-z_]+){0,9}")  # which mean the same in a regex
_WORDS_AND_NUMBERS = re.compile(r"[A-Za-z]\w*(?:(?:[ ,-]+|'(?=[st]\b))\w+){0,11}")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_DANGLING = re.compile(r"(,? (an?|the|and|or|of|to|for|in|but|got|not))+$")


class Outcome:
    def __init__(self) -> None:
        self.case: Case = ()  # as far as it ran and may be shown in a test
        self.hit: set[Goal] = set()  # by that part
        self.touched: set[Goal] = set()  # by all of it
        self.values: dict[int, Any] = {}
        self.last: Any = None
        self.error: BaseException | None = None
        self.crashed: Case = ()  # up to the step that failed by accident
        self.fault = ""
        self.ended_in = ""  # the label of the last call that was begun
        self.looked: list[str] = []  # the paths that it asked for, outside its own folder
        self.lines: list[Line] = []
        self.no_effect = False  # the last call gave nothing, and changed nothing that can be seen

    @property
    def returns(self) -> str:
        return "" if self.last is None or self.error else type(self.last).__name__

    @property
    def raises(self) -> bool:
        return self.error is not None and not self.crashed


class Runner:
    def __init__(self, catalogue: Catalogue, folder: str) -> None:
        self.catalogue = catalogue
        self.tracer = Tracer(catalogue)
        self.runs = 0
        self._folders = Folders(folder)

    def run(self, case: Case, *, write: bool = False, probe: bool = False, scope: Scope = "target") -> Outcome:
        """With `write`, the outcome has the lines of a test."""
        if not write:
            return self._run(case, None, probe, scope)
        transcript = Transcript(self.catalogue.is_ours, self._folders)
        outcome = self._run(case, transcript, probe, scope)
        if outcome.fault or outcome.crashed:
            return outcome
        earlier = Transcript(self.catalogue.is_ours, self._folders)
        if transcript.watched:  # looking at an object may change it, so its state before is from a run of its own
            self._run(outcome.case[:-1], earlier, False, "nothing", transcript.watched)
        outcome.lines, outcome.no_effect = transcript.finished(earlier)
        return outcome

    def _run(
        self, case: Case, transcript: Transcript | None, probe: bool, scope: Scope, watched: Sequence[int] = ()
    ) -> Outcome:
        outcome = Outcome()
        tracer = self.tracer
        self.runs += 1
        tracer.begin(probe, scope)
        scene = Scene(self._folders)
        try:
            guard.begin()
            self._steps(case, scene, outcome, None if watched else transcript)
            if transcript and watched:
                transcript.look_at(watched, outcome.values)
            self._leave(scene, outcome)
            guard.active = False
        except ForbiddenCall:
            guard.active = False
        finally:
            guard.active = False
            sys.settrace(None)
        outcome.fault = guard.fault or ("leaves temporary files behind" if self._folders.is_littered() else "")
        outcome.looked = guard.looked
        outcome.touched = with_statements(tracer.arcs)
        outcome.hit = with_statements(outcome.hit) if outcome.crashed else outcome.touched
        if outcome.fault:
            outcome.case, outcome.hit = (), set()
        return outcome

    def _leave(self, scene: Scene, outcome: Outcome) -> None:
        try:
            if scene.is_inside:
                sys.settrace(self.tracer)
                scene.leave()
        except Exception as error:
            outcome.error, outcome.crashed, outcome.case = error, outcome.crashed or outcome.case, ()
        finally:
            sys.settrace(None)
            scene.close()

    def _steps(self, case: Case, scene: Scene, outcome: Outcome, transcript: Transcript | None) -> None:
        needed = used(case) if len(case) > 1 else ()
        made: set[str] = set()
        for index, (number, value) in enumerate(case):
            outcome.hit = set(self.tracer.arcs)
            so_far = case[: index + 1]
            outcome.ended_in = label_of(so_far)
            statement = type(value) is Call and value.api.is_statement
            forms = ["{}"]
            if type(value) is Call and value.receiver and not self._has_members(outcome.values, value.receiver):
                return  # an earlier step now gives something else
            try:
                for name, setup in setup_of(value):
                    if name not in made:
                        made.add(name)
                        scene.run(setup, "exec")
                        if transcript:
                            transcript.lines.append(Line(code=setup))
                if transcript:
                    transcript.before_step()
                guard.warned.clear()
                text = spell(value)
                sys.settrace(self.tracer if self.tracer.is_on else None)
                result = scene.run(text, "exec" if statement else "eval")
                if type(result) not in _PLAIN:
                    result = self._consumed(result, scene, forms, so_far, needed=number in needed)
            except ForbiddenCall:
                raise
            except BaseException as error:
                sys.settrace(None)
                self._failed(so_far, error, outcome)
                if transcript and outcome.raises:
                    transcript.raised(forms[-1].format(spell(value, slots=True)), error, self._message(error, so_far))
                return
            sys.settrace(None)
            scene.names[f"v{number}"] = outcome.values[number] = outcome.last = result
            outcome.case = so_far
            if transcript:
                code = forms[-1].format(spell(value, slots=True))
                transcript.step(so_far, code, outcome.values, needed=number in needed, last=index == len(case) - 1)

    def _has_members(self, values: dict[int, Any], receiver: Ref) -> bool:
        live = values.get(receiver.number)
        return self.catalogue.is_ours(type(live)) or bool(self.catalogue.members(live))

    def _consumed(self, result: Any, scene: Scene, forms: list[str], case: Case, *, needed: bool) -> Any:
        """Generators, coroutines and contexts do nothing until they are run. Adds the code for that to `forms`."""
        kind: Any = type(result)

        def through(form: str) -> Any:
            forms.append(form)
            scene.names["_"] = result
            return scene.run(form.format("_"))

        if inspect.iscoroutine(result) or (issubclass(kind, abc.Awaitable) and not needed):
            return through("await {}")
        if kind.__module__ == "contextlib":
            return through("_enter({})" if hasattr(kind, "__enter__") else "await _enter_async({})")
        if needed or type(case[-1][1]) is not Call or self.catalogue.is_ours(kind):
            return result
        if issubclass(kind, abc.AsyncIterator):
            return through("[item async for item in {}]")
        if issubclass(kind, abc.Iterator) and not hasattr(result, "read"):
            forms.append("list({})")
            result = list(islice(result, _MOST_ITEMS))
            if len(result) == _MOST_ITEMS:
                forms.append(f'list(__("itertools:islice")({{}}, {_FIRST_ITEMS}))')
                return result[:_FIRST_ITEMS]
        if type(result) is list and len(result) > 1 and guard.used_folder and _has_folder(case):
            return through("sorted({})")
        return result

    def _failed(self, case: Case, error: BaseException, outcome: Outcome) -> None:
        outcome.error = error
        if isinstance(error, (MemoryError, RecursionError)):
            guard.refuse("takes too much memory")
        named = next(filter(None, map(refer, type(error).__mro__)))
        vague = named == "BaseException" or (named == "Exception" and not self._message(error, case))
        if guard.warned or vague or not self._on_purpose(case[-1][1], error):
            outcome.crashed = case
        else:
            outcome.case = case

    def _message(self, error: BaseException, case: Case) -> str:
        """Enough of its own words to tell it from others."""
        if not self._raised_here(error):
            return ""
        try:
            text = _COLOUR.sub("\0", str(error))
        except Exception:
            return ""
        for part in all_parts(case):
            if type(part) is str and len(part) > 2:
                text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "\0", text, flags=re.I)
        # A number may be the input's, unless the function itself has it in its text.
        written = [each for each in _frames(error)[-1].tb_frame.f_code.co_consts if type(each) is str]
        phrases = [each for each in _WORDS_AND_NUMBERS.findall(text[:200]) if any(each in own for own in written)]
        phrases = [each for each in [*phrases, *_WORDS.findall(text[:200])] if len(each) > 6]
        sentences = [each for each in phrases if each.count(" ") > 1]
        return _DANGLING.sub("", sentences[0] if sentences else max(phrases, key=len, default=""))

    def _raised_here(self, error: BaseException) -> bool:
        trace = _frames(error)[-1]
        code = trace.tb_frame.f_code
        return code.co_filename in self.catalogue.sources and code.co_code[trace.tb_lasti] == _RAISE

    def _on_purpose(self, step: Any, error: BaseException) -> bool:
        if isinstance(error, (AssertionError, KeyboardInterrupt)) or type(step) is not Call:
            return False
        if self._raised_here(error) or isinstance(error, SystemExit):
            return True
        if type(error).__name__ in str(self.catalogue.live.get(step.api.label).__doc__):
            return type(error) not in (TypeError, AttributeError)  # which any wrong argument may cause
        if step.api.head in ("__getitem__", "__delitem__", "pop", "remove"):
            return type(error) is KeyError
        # An operator that the class declined, by returning NotImplemented.
        declined = _frames(error)[-1].tb_frame.f_code.co_filename == "<case>" and "support" in str(error)
        return declined and step.api.form == "operator" and type(error) is TypeError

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
        scene = Scene(self._folders)
        self.tracer.begin(False, "target")
        try:
            guard.begin()
            sys.settrace(self.tracer)
            passed = all(_holds(line, scene) for line in lines)
            scene.leave()
        except BaseException:
            passed = False
        finally:
            sys.settrace(None)
            scene.close()
            guard.active = False
        return passed and not guard.fault


def _has_folder(case: Case) -> bool:
    """Its files are listed in any order."""
    return any(type(part) is File and type(part.content) is tuple for part in all_parts(case))


def _holds(line: Line, scene: Scene) -> bool:
    code = plain(line.get("code", ""))
    check = line.get("check")
    expected = scene.run(plain(line.get("expected", "")) or "None")
    if check == "prints":
        return guard.printed() == expected
    guard.warned.clear()
    if check == "raises":
        try:
            scene.run(code, "exec")
        except expected as error:
            return line.get("message", "") in str(error)
        return False
    value = scene.run(code, "eval" if check else "exec")
    if bool(guard.warned) != ("warns" in line):
        return False
    if check == "approx":
        pairs: Any = zip(value, expected) if isinstance(expected, (list, tuple)) else [(value, expected)]
        return all(math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-12) for got, want in pairs)
    if check == "nan":
        return math.isnan(value)
    if check == "isinstance":
        return isinstance(value, expected)
    if check == "is":
        return value is expected
    return not check or value == expected


def _frames(error: BaseException) -> list[Any]:
    found: list[Any] = [error.__traceback__]
    while found[-1].tb_next:
        found.append(found[-1].tb_next)
    return found
