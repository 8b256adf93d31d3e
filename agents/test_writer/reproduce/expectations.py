"""Turns a quote into a check. The way of looking that fits the reported result is used for the wanted one."""

import ast
import builtins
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

_UNORDERED = ("set", "frozenset")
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
    if value.type in _UNORDERED:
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
    is_print = as_print(innermost(trial.report.steps[step].node))
    if value is None or seen == "printed" or (outcome.printed and not is_print):
        is_alike = likeness(text, outcome.printed) >= (0.3 if seen else 0.6)
        return Check(step, "printed", repr(tidy(wish.text))) if is_alike and (seen or wish.form != "span") else None
    if value.repr is None:
        return None
    if wish.unit and value.length is not None:
        return Check(step, "len", text) if seen == "len" else None
    if seen == "type":
        return Check(step, "type", repr(text)) if text.isidentifier() else None
    if wish.form == "bare":
        return _as_text(text, value, step, seen) if seen and likeness(text, value.text) >= 0.6 else None
    if check := _as_value(wish, text, value, step, seen, trial):
        return check
    return None if _is_a_name(text, trial) else _as_text(text, value, step, seen)


def _as_value(wish: Quote, text: str, value: Value, step: int, seen: View | None, trial: Trial) -> Check | None:
    """The wish is Python, and gives the kind of thing that came out."""
    written, known = literal(text), trial.evaluated.get(text)
    if written is NOT_LITERAL:
        if known is None or not (known.value.type == value.type or (seen and value.type != "str")):
            return None
        if known.comparable:
            return Check(step, "value", text)
        return None if is_volatile(known.value.repr or "") else Check(step, "repr", repr(known.value.repr))
    kinds = {type(written).__name__, value.type}
    is_alike = len(kinds) == 1 or kinds <= {"int", "float"} or (bool(seen) and "NoneType" in kinds)
    # A number beside a list may be its length, and a string one of its items.
    may_be_a_part = value.length is not None and value.type != "str" and wish.is_in_words and wish.step is None
    is_quoted_text = seen == "text" and (value.text or "").startswith(("'", '"'))
    if is_quoted_text or not (is_alike or (seen == "value" and not may_be_a_part)):
        return None
    if seen and written == value.plain and repr(written) != value.repr:  # as 2 is of 2.0
        return Check(step, "repr", repr(repr(written)))
    return Check(step, "value", text, _tolerance(text, written, value.plain))


def _as_text(text: str, value: Value, step: int, seen: View | None) -> Check | None:
    """The wish is written as the result prints."""
    is_string = value.type == "str"
    view, ours = ("repr", value.repr or "") if seen == "repr" else ("text" if is_string else "str", value.text or "")
    wanted = text if view == "repr" or ours.startswith(("'", '"')) else unquoted(text)
    is_laid_out_alike = seen in ("text", "str") and ("\n" in wanted.strip()) == ("\n" in ours.strip())
    is_alike = is_laid_out_alike or likeness(wanted, ours) >= (0.4 if seen else 0.5)
    if not is_alike or not (seen or is_string) or value.type in _UNORDERED:
        return None
    return Check(step, view, repr(tidy(wanted)))


def _is_a_name(text: str, trial: Trial) -> bool:
    """`strict` in "it should be `strict`" may name a thing, not a result."""
    parts = walk_all(step.node for step in trial.report.steps)
    names = {getattr(part, key, None) for part in parts for key in ("id", "attr", "arg")}
    return text.removesuffix("()").rpartition(".")[2] in names or isinstance(getattr(builtins, text, None), type)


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
    written, known = literal(text), trial.evaluated.get(text)
    call = as_print(innermost(trial.report.steps[step].node))
    if wish.unit or wish.form == "bare" or trial.report.steps[step].subject is None:
        return None
    if isinstance(written, str):
        return Check(step, "value" if wish.form == "echo" else "str", repr(written))
    if isinstance(written, float):
        return Check(step, "float", text, _last_place(text, written) or NEARLY)
    if type(written) is int and wish.form != "echo":
        return Check(step, "digits", text)
    if written is not NOT_LITERAL:
        return Check(step, "value", text)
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
    if check.relation in ("contains", "lacks"):
        return (wanted in ours) == (check.relation == "contains")
    if check.relation == "spaceless":
        return spaceless(ours) == spaceless(wanted)
    if check.relation == "trimmed" or check.view == "printed":
        return ours.strip() == wanted.strip()
    if value is None:
        return False
    known = trial.evaluated.get(check.value)
    views = {
        "value": value.plain,
        "digits": literal(ours),
        "float": literal(ours),
        "len": value.length,
        "type": value.type,
    }
    is_equal = check.view == "value" and known is not None and outcome.step in known.equal
    return is_equal or (wanted is not NOT_LITERAL and wanted == views.get(check.view, ours))
