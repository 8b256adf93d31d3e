"""Turns a quote into a check. The way of looking that fits the reported result is used for the wanted one."""

import ast
import re
from dataclasses import replace
from typing import Any

from .findings import NEARLY, Check, View
from .literals import NOT_LITERAL, expression, literal
from .matching import Tie, is_volatile, likeness, spaceless, text_in, tidy, unframed, unquoted
from .probe import Outcome, Trial, Value
from .steps import Quote
from .syntax import as_print, innermost, walk_all
from .words import HEDGES

_NUMBERS = (int, float, complex)
_BUILTIN_TYPES = ("str", "int", "float", "list", "dict", "bytes", "tuple", "bool")
_LONG = 1000  # characters; of a longer result, a test holds only the part that the report quotes
_WORD = re.compile(r"\w{3,}")


def as_it_is(outcome: Outcome, tie: Tie | None, trial: Trial) -> Check | None:
    """A check that holds today."""
    value, view = outcome.value, tie.view if tie else "repr"
    ours = text_in(view, outcome, trial)
    if tie and tie.extent == "part" and (len(ours) > _LONG or is_volatile(ours)):
        part = unquoted(tie.quote.text).strip()
        return Check(outcome.step, view, repr(part), relation="contains") if part in ours else None
    if tie and tie.attribute:
        return None
    if view == "printed" or value is None:
        return None if is_volatile(outcome.printed) else Check(outcome.step, "printed", repr(outcome.printed.strip()))
    if value.repr is None or is_volatile(value.repr if view != "str" else value.text or ""):
        return None
    if view in ("len", "type"):
        return Check(outcome.step, view, repr(value.length if view == "len" else value.type))
    if value.plain is not NOT_LITERAL:
        # 1 == 1.0 == True, and the complaint may be of the type.
        exact = isinstance(value.plain, bool) or (isinstance(value.plain, float) and value.plain.is_integer())
        return Check(outcome.step, "repr", repr(value.repr)) if exact else Check(outcome.step, "value", value.repr)
    if value.type in ("set", "frozenset"):
        return None
    if view == "str":
        return Check(outcome.step, "str", repr(value.text))
    return Check(outcome.step, "repr", repr(value.repr))


def expectations(wish: Quote, outcome: Outcome, tie: Tie | None, trial: Trial) -> list[Check]:
    """Checks for the wanted result; none when the wish cannot safely be read as this step's."""
    text = unframed(wish.text.strip(), outcome)
    is_elided = literal(text) is NOT_LITERAL and ("..." in text or "\u2026" in text)
    ours = f"{outcome.printed} {outcome.value.text if outcome.value else ''}".lower()
    is_sketch = wish.form == "output" and any(word in HEDGES and word not in ours for word in text.lower().split())
    if wish.is_hedged or is_sketch or is_elided or is_volatile(text):
        return []
    if tie and tie.extent in ("part", "twin"):
        return _differences(unquoted(text), tie, text_in(tie.view, outcome, trial, tie.attribute))
    check = _expectation(wish, text, outcome, tie.view if tie else None, trial)
    if check is None:
        return []
    # Where the report does not keep to the layout of what it saw, it cannot be held to that of what it wants.
    wanted, ours = literal(check.value), text_in(check.view, outcome, trial)
    is_padded = tidy(ours) != (ours.strip() if check.view == "printed" else ours)
    is_typed = literal(text) is NOT_LITERAL and (is_padded or (not tie and "\n" in text))
    if isinstance(wanted, str) and (is_typed or (tie and tie.extent == "spaceless")):
        is_of_layout = tie and spaceless(wanted) == spaceless(ours) and tidy(wanted) != tidy(unquoted(tie.quote.text))
        is_exact = tie and tie.extent == "whole" and "\n" not in wanted.strip()
        return [replace(check, relation="trimmed" if is_of_layout or is_exact else "spaceless")]
    return [check]


def _differences(wanted: str, tie: Tie, ours: str) -> list[Check]:
    """Of a result that the report gives only in part or roughly: how its right version differs from its wrong one."""
    seen = unquoted(tie.quote.text).strip()
    if likeness(wanted, seen) < 0.5:
        return []
    check = Check(tie.step, tie.view, repr(wanted), relation="contains", attribute=tie.attribute)
    if tie.extent == "part" and wanted not in ours and "\n" not in wanted:
        return [check]
    gone = [word for word in _WORD.findall(seen) if word not in wanted and word in ours]
    new = [word for word in _WORD.findall(wanted) if word not in seen and word not in ours]
    checks = [replace(check, value=repr(word), relation="lacks") for word in gone]
    return list(dict.fromkeys(checks + [replace(check, value=repr(word)) for word in new]))[:4]


def _expectation(wish: Quote, text: str, outcome: Outcome, seen: View | None, trial: Trial) -> Check | None:
    value, step = outcome.value, outcome.step
    if value is None and (outcome.error or outcome.stuck):
        return _unseen(wish, text, step, trial)
    if wish.form == "bare" and not _fits_unquoted(wish, text, value, seen):
        return None
    is_print = as_print(innermost(trial.report.steps[step].node))
    if value is None or seen == "printed" or (outcome.printed and not is_print):
        if (wish.form == "span" and seen != "printed") or likeness(text, outcome.printed) < (0.3 if seen else 0.6):
            return None
        return Check(step, "printed", repr(tidy(wish.text)))
    if value.repr is None:
        return None
    if wish.unit and value.length is not None:
        return Check(step, "len", text) if seen == "len" else None
    if seen == "type":
        return Check(step, "type", repr(text)) if text.isidentifier() else None
    if value.type == "str":
        return _for_string(wish, text, outcome, seen, trial)
    return _for_object(wish, text, value, step, seen, trial)


def _fits_unquoted(wish: Quote, text: str, value: Value | None, seen: View | None) -> bool:
    """Unquoted words are a value only if they look like the one that came out; in a sentence, very like it."""
    if value is None or not (seen in ("text", "str") or (seen == "value" and value.type == "str")):
        return False
    return likeness(text, value.text) >= (0.6 if wish.sentence >= 0 or seen == "value" else 0.25)


def _is_code(text: str, trial: Trial) -> bool:
    """`strict` in "it should be `strict`" may name a thing, not a result."""
    names: set[object] = set()
    for part in walk_all(step.node for step in trial.report.steps):
        names.update(getattr(part, key, None) for key in ("id", "attr", "arg"))
    last_name = text.removesuffix("()").rpartition(".")[2]
    return last_name in names or text in _BUILTIN_TYPES


def _for_string(wish: Quote, text: str, outcome: Outcome, seen: View | None, trial: Trial) -> Check | None:
    step = outcome.step
    written = literal(text)
    actual = outcome.value.text if outcome.value else ""
    printed_as_is = (
        wish.form in ("output", "bare")
        and bool(actual)
        and (actual or "") in outcome.printed
        and repr(actual) not in outcome.printed
    )
    if isinstance(written, str) and not (printed_as_is and (actual or " ")[0] in "'\""):
        return Check(step, "value", repr(written))
    if written is not NOT_LITERAL and not printed_as_is:
        if seen == "value" or written is None:
            return Check(step, "value", text) if seen else None
        return Check(step, "str", repr(text)) if seen or likeness(text, actual) >= 0.5 else None
    known = trial.evaluated.get(wish.text)
    if known and isinstance(expression(text), ast.Call):
        return Check(step, "value", text) if known.comparable else None
    same_layout = seen == "text" and ("\n" in text) == ("\n" in (actual or ""))
    if _is_code(text, trial) or not (likeness(text, actual) >= 0.5 or same_layout):
        return None
    return Check(step, "value", repr(tidy(text)))


def _for_object(wish: Quote, text: str, value: Value, step: int, seen: View | None, trial: Trial) -> Check | None:
    written, known = literal(text), trial.evaluated.get(wish.text)
    if value.plain is not NOT_LITERAL and written is not NOT_LITERAL:
        numbers = isinstance(written, _NUMBERS) and isinstance(value.plain, _NUMBERS)
        alike = numbers or type(written) is type(value.plain) or value.plain is None or written is None
        # A number beside a list may be its length, and a string one of its items.
        part = value.type in ("list", "tuple", "dict", "set") and not isinstance(written, list | tuple | dict | set)
        if not alike and (not seen or (part and wish.form == "span" and wish.step is None)):
            return None
        if written == value.plain:
            is_retyped = seen and repr(literal(text)) != value.repr  # as 2 is of 2.0
            return Check(step, "repr", repr(repr(literal(text)))) if is_retyped else Check(step, "value", text)
        return Check(step, "value", text, _tolerance(text, written, value.plain))
    if known and written is NOT_LITERAL and (known.value.type == value.type or seen):
        if known.comparable and step not in known.equal:
            return Check(step, "value", text)
        stable = known.value.repr and not is_volatile(known.value.repr)
        return Check(step, "repr", repr(known.value.repr)) if stable and (seen or not known.comparable) else None
    if written is not NOT_LITERAL and (seen == "value" or (seen and not isinstance(written, (str, *_NUMBERS)))):
        same_look = (
            seen in ("str", "repr")
            and (value.text or " ")[0] == text[0]
            and value.type not in ("list", "dict", "tuple", "set")
        )
        return Check(step, seen, repr(repr(written))) if seen and same_look else Check(step, "value", text)
    if seen not in ("str", "repr", "value") or value.type in ("set", "frozenset") or _is_code(text, trial):
        return None
    if written is not NOT_LITERAL:
        return Check(step, "str", repr(written if isinstance(written, str) else text))
    view, shown = ("repr", value.repr) if seen == "repr" else ("str", value.text)
    return Check(step, view, repr(text)) if likeness(text, shown) >= 0.4 else None


def _tolerance(text: str, written: Any, actual: Any) -> float:
    """People round floats, unless the rounding is what they report."""
    if not isinstance(written, float) or not isinstance(actual, int | float):
        return 0.0
    if abs(actual - written) > 2 * _last_place(text, written) > 0:
        return _last_place(text, written)
    return NEARLY if abs(actual - written) > 1e-5 * max(abs(written), 0.1) else 0.0


def _last_place(text: str, written: float) -> float:
    """1.67 may stand for 5/3. Halves and quarters are taken to be exact."""
    digits = len(text.partition(".")[2])
    return 0.0 if "e" in text or digits > 6 or (4 * written).is_integer() else 10.0**-digits


def _unseen(wish: Quote, text: str, step: int, trial: Trial) -> Check | None:
    """The step gives no value yet, so its type is unknown. Only forms that leave no doubt are used."""
    written, known = literal(text), trial.evaluated.get(wish.text)
    call = as_print(innermost(trial.report.steps[step].node))
    if wish.unit or wish.form == "bare" or trial.report.steps[step].subject is None:
        return None
    if isinstance(written, str):
        return Check(step, "value" if wish.form == "echo" else "str", repr(written))
    if type(written) is int and wish.form != "echo":
        return Check(step, "digits", text)
    if written is not NOT_LITERAL:
        return Check(step, "value", text, (_last_place(text, written) or NEARLY) if isinstance(written, float) else 0.0)
    if known and known.comparable and not isinstance(expression(text), ast.BinOp | ast.Attribute):
        return Check(step, "value", text)
    is_unframed = call is not None and call.args == [trial.report.steps[step].subject]
    if wish.form == "echo" or (is_unframed and wish.form == "output"):
        return Check(step, "str" if call else "repr", repr(text))
    return None


def holds(check: Check, outcome: Outcome, trial: Trial) -> bool:
    """Whether the code does this already."""
    value, wanted = outcome.value, literal(check.value)
    ours = text_in(check.view, outcome, trial, check.attribute)
    if check.relation == "spaceless":
        return spaceless(ours) == spaceless(wanted)
    if check.relation == "trimmed":
        return ours.strip() == wanted.strip()
    if check.relation != "equals":
        return (wanted in ours) == (check.relation == "contains")
    if check.view == "printed":
        return ours.strip() == wanted
    if value is None:
        return False
    if check.view != "value":
        views = {
            "digits": literal(ours),
            "str": value.text,
            "repr": value.repr,
            "len": value.length,
            "type": value.type,
        }
        return wanted == views.get(check.view)
    known = trial.evaluated.get(check.value)
    return (wanted is not NOT_LITERAL and wanted == value.plain) or bool(known and outcome.step in known.equal)
