"""Notices behaviour that contradicts the project's own examples or type hints."""

from __future__ import annotations

import ast
import re
from typing import Any

from . import kinds
from .assertions import literal
from .cases import Call, Case, spell, used
from .names import refer
from .request import Line, Suspect
from .runner import Outcome, Runner
from .seeds import Example

_ACCIDENTAL_ERRORS = (AttributeError, IndexError, UnboundLocalError, NameError, ZeroDivisionError, TypeError)
_PLAIN = {"int": "int", "float": "int, float", "str": "str", "bool": "bool", "NoneType": "type(None)", "bytes": "bytes"}
_SCALARS = (int, float, str, bool, bytes)
_FLOAT_OR_BYTES = re.compile(r"\d\.\d|\bb['\"]")


def agrees(example: Example, outcome: Outcome) -> bool | None:
    """Whether a result is the one that its document shows. None if that cannot be told."""
    shown = (example.shown or "").strip()
    got = outcome.last
    if not shown or outcome.fault or outcome.crashed or len(outcome.case) < len(example.case):
        return None
    if outcome.raises or shown.startswith("Traceback"):
        return True if outcome.raises and type(outcome.error).__name__ in shown else None
    if literal(got) is None:
        return True if shown in (repr(got), str(got)) else None
    if shown == (str(got) if example.printed else repr(got)).strip():
        return True
    try:
        wanted = ast.literal_eval(shown)
    except (SyntaxError, ValueError):
        return None
    if wanted == got:
        return True
    # Old documents show text for bytes, round their floats, and print without quotes.
    if type(wanted) is not type(got) or "..." in shown or _FLOAT_OR_BYTES.search(repr(got)) or example.printed:
        return None
    if shown.split() == repr(got).split():
        return None
    return False


def against_example(example: Example, outcome: Outcome) -> Suspect:
    wanted = spell(ast.literal_eval((example.shown or "").strip()))
    why = f"Its documentation shows {wanted}, but it returns {literal(outcome.last)}."
    return _suspect(example.case, why, check="==", expected=wanted, listed=type(outcome.last) is list)


def against_hints(runner: Runner, outcome: Outcome) -> tuple[str, Suspect] | None:
    """A place, and what is wrong there, if everyday arguments of the hinted types give a crash or another type."""
    case = outcome.crashed or outcome.case
    call: Any = case[-1][1] if case else None
    if type(call) is not Call or outcome.raises or outcome.fault:
        return None
    label = call.api.label
    returns = call.api.returns
    if not outcome.crashed:
        if not returns or any(kind[0] not in _PLAIN for kind in returns) or kinds.conforms(outcome.last, returns):
            return None
        if not _well_typed(case):
            return None
        hinted = ", ".join(dict.fromkeys(word for kind in returns for word in _PLAIN[kind[0]].split(", ")))
        why = f"Its type hint promises {hinted.replace(', ', ' or ')}, but it returns {type(outcome.last).__name__}."
        expected = f"({hinted})" if "," in hinted else hinted
        return f"{label} returns", _suspect(case, why, check="isinstance", expected=expected)
    error = outcome.error
    if type(error) not in _ACCIDENTAL_ERRORS or error is None or not _well_typed(case, only_flags=True):
        return None
    if isinstance(error, AttributeError) and _lacks_own_attribute(error):
        return None
    trace: Any = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    file = trace.tb_frame.f_code.co_filename
    name = refer(type(error)) or ""
    if file not in runner.catalogue.targets or name in str(runner.catalogue.live.get(label).__doc__):
        return None
    why = f"Arguments of the hinted types crash it with {name}: {str(error)[:100]}."
    return f"{file}:{trace.tb_lineno}", _suspect(case, why)


def _lacks_own_attribute(error: AttributeError) -> bool:
    """Then another of its methods must come first, as `is_valid` must before a form is saved."""
    trace: Any = error.__traceback__
    while trace:
        own = trace.tb_frame.f_locals.get("self")
        if own is not None and f"'{type(own).__name__}' object" in str(error):
            return True
        trace = trace.tb_next
    return False


def _well_typed(case: Case, *, only_flags: bool = False) -> bool:
    """An optional string or number is often a format or a mode, of which a hint does not tell all."""
    for _, call in case:
        if type(call) is not Call:
            return False
        for param in call.api.params:
            if param.name not in call.args:
                continue
            value = call.args[param.name]
            if not param.typed or type(value) not in _SCALARS or (type(value).__name__,) not in param.kinds:
                return False
            if only_flags and not param.required and type(value) is not bool:
                return False
    return True


def _suspect(case: Case, why: str, *, listed: bool = False, **check: Any) -> Suspect:
    needed = used(case)
    lines: list[Line] = []
    for number, value in case:
        assignment = f"v{number} = " if number in needed else ""
        lines.append(Line(code=assignment + spell(value)))
    code = lines[-1].get("code", "")
    lines[-1] = Line(code=f"list({code})" if listed else code, **check)
    return Suspect(subject=case[-1][1].api.label, why=why, lines=lines)
