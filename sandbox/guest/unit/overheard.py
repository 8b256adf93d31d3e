"""Learns what a parameter takes from the calls that the project makes to its own functions."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

from types import CodeType
from typing import Any, Iterator

from . import kinds
from .assertions import literal
from .cases import Call, Case, Code, all_parts, spell
from .runner import Runner

_LONGEST = 80
_PLAIN = (str, int, float, bool, bytes, type(None))


def overheard(runner: Runner, case: Case, *, written: bool) -> Iterator[tuple[Any, ...]]:
    """Messages for the search. Unless the case was `written` by a person, what it passes in itself shows nothing."""
    tracer = runner.tracer
    tracer.listening = True
    outcome = runner.run(case, scope="repo")
    tracer.listening = False
    if outcome.error or outcome.fault:
        return
    made_up = [] if written else [part for part in all_parts(case) if type(part) is not Call]
    kinds_made_up = {type(part) for part in made_up}
    for code, given in tracer.overheard:
        label = _label(code, given)
        values: dict[str, Any] = {}
        for name, live in given.items():
            if name in ("self", "cls"):
                continue
            if len(literal(live) or "." * _LONGEST) < _LONGEST:
                values[name] = _as_part(live)
            is_own = written or type(live) not in kinds_made_up or _is_constant(live, runner)
            kind = kinds.of_value(live)
            if is_own and kind != ("any",) and (live is not None or written):
                yield "given", f"{label} {name}", kind, [values[name]] if name in values and written else []
        helper = runner.catalogue.helpers.get(label)
        if helper and all(param.name in values for param in helper.params if param.required):
            args = {p.name: values[p.name] for p in helper.params if p.name in values}
            defaults = {p.name for p in helper.params if p.name in args and spell(args[p.name]) == p.default}
            yield "helper", ((0, Call(helper, {name: args[name] for name in args if name not in defaults})),)


def _is_constant(value: Any, runner: Runner) -> bool:
    return type(value) is str and value in runner.catalogue.atoms[""].strings


def _label(code: CodeType, given: dict[str, Any]) -> str:
    if "self" not in given and "cls" not in given:
        return code.co_name
    owner = given["cls"] if "cls" in given else type(given["self"])
    name = getattr(owner, "__name__", "")
    return name if code.co_name in ("__init__", "__new__") else f"{name}.{code.co_name}"


def _as_part(value: Any) -> Any:
    """For a value that has a literal."""
    kind: Any = type(value)
    if kind in _PLAIN:
        return value
    if kind in (list, tuple):
        return kind(map(_as_part, value))
    if kind is dict and all(type(key) in _PLAIN for key in value):
        return {key: _as_part(item) for key, item in value.items()}
    return Code(literal(value) or "None", kinds.of_value(value))
