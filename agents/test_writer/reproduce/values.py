"""Compares what a report wrote with what ran. The way that fits the reported value is used for the expected one."""

import ast
import re
from difflib import SequenceMatcher
from typing import Any

from .findings import NEARLY, Check, View
from .probe import Outcome, Trial, Value
from .sentences import Claim
from .syntax import as_print, walk_all
from .tokens import NOT_LITERAL, expression, literal

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_VOLATILE = re.compile(r"0x[0-9a-fA-F]{6,}|/tmp/tmp|\d\d:\d\d:\d\d\.\d{3}")
_NUMBERS = (int, float, complex)
_BUILTIN_TYPES = ("str", "int", "float", "list", "dict", "bytes", "tuple", "bool")


def tidy(text: str) -> str:
    return _ADDRESS.sub("0x", "\n".join(line.rstrip() for line in text.strip().split("\n")))


def is_volatile(text: str) -> bool:
    return bool(_VOLATILE.search(text))


def _squeezed(text: str) -> str:
    """Outside quotes, people space a value as they like."""
    return re.sub(
        r"""\bu(?=['"])|('[^']*'|"[^"]*")|\s+""", lambda found: (found[1] or "").replace('"', "'"), tidy(text)
    )


def _identical(left: Any, right: Any) -> bool:
    return type(left) is type(right) and left == right and sorted(repr(left)) == sorted(repr(right))


def _unframed(text: str, outcome: Outcome) -> str:
    """From "total: 5", the part that `print("total:", x)` takes from x."""
    value, printed = outcome.value, outcome.printed.strip()
    for shown in (value.repr, value.text) if value else ():
        if shown and printed != shown.strip() and printed.count(shown) == 1:
            before, _, after = printed.partition(shown)
            if text.startswith(before) and text.endswith(after) and len(text) > len(before + after):
                return text[len(before) : len(text) - len(after)]
    return text


def view_of(claim: Claim, outcome: Outcome, trial: Trial) -> View | None:
    """The way in which the outcome is what the claim says, if it is."""
    value, text = outcome.value, _unframed(claim.text.strip(), outcome)
    if claim.form == "echo" and value and not outcome.printed and "\n" in text:
        # Prose or a warning may sit right against the result.
        text = next((line for line in text.split("\n") if line.strip() == value.repr), text).strip()
    only_prints = value and value.type == "NoneType" and outcome.printed and text != "None"
    if value and value.repr is not None and value.text is not None and not only_prints:
        written, known = literal(text), trial.evaluated.get(claim.text)
        if value.plain is not NOT_LITERAL and _identical(written, value.plain):
            return "value"
        if value.type == "str":
            if tidy(text) == tidy(value.text) or text in (f"'{value.text}'", f'"{value.text}"'):
                return "text"
        elif _squeezed(text) == _squeezed(value.repr):
            return "repr"
        elif tidy(value.text) in (tidy(text), written if isinstance(written, str) else None):
            return "str"
        elif known and outcome.step in known.equal and (known.value.type == value.type or value.plain is NOT_LITERAL):
            return "value"
        if claim.counted and value.length == written:
            return "len"
        if text == value.type and claim.form == "value":
            return "type"
    return "printed" if outcome.printed.strip() and tidy(claim.text) == tidy(outcome.printed) else None


def as_it_is(outcome: Outcome, view: View) -> Check | None:
    """A check that holds today."""
    value = outcome.value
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


def expectation(claim: Claim, outcome: Outcome, seen: View | None, trial: Trial) -> Check | None:
    """A check for the wanted value, or None when the claim cannot safely be read as this step's result."""
    text, value, step = _unframed(claim.text.strip(), outcome), outcome.value, outcome.step
    if claim.loose or is_volatile(text) or (literal(text) is NOT_LITERAL and re.search(r"\.\.\.|\u2026", text)):
        return None
    if claim.form == "bare" and not _fits_unquoted(claim, text, value, seen):
        return None
    if value is None and (outcome.error or outcome.stuck):
        return _unseen(claim, text, step, trial)
    if value is None or seen == "printed" or (outcome.printed and not as_print(trial.report.steps[step].node)):
        if (claim.form == "value" and seen != "printed") or not _resembles(text, outcome.printed, 0.3 if seen else 0.6):
            return None
        padded = tidy(outcome.printed) != outcome.printed.strip()
        if padded:
            return Check(step, "words", repr(claim.text.split()))
        return Check(step, "printed", repr(tidy(claim.text)))
    if value.repr is None:
        return None
    if claim.counted and value.length is not None:
        return Check(step, "len", text) if seen == "len" else None
    if seen == "type":
        return Check(step, "type", repr(text)) if text.isidentifier() else None
    if value.type == "str":
        return _for_string(claim, text, outcome, seen, trial)
    return _for_object(claim, text, value, step, seen, trial)


def _fits_unquoted(claim: Claim, text: str, value: Value | None, seen: View | None) -> bool:
    """Unquoted words are a value only if they look like the one that came out; in a sentence, very like it."""
    if value is None or not (seen in ("text", "str") or (seen == "value" and value.type == "str")):
        return False
    return _resembles(text, value.text, 0.6 if claim.sentence >= 0 or seen == "value" else 0.25)


def _resembles(text: str, other: str | None, least: float) -> bool:
    return SequenceMatcher(None, text[:500], (other or "")[:500], autojunk=False).ratio() >= least


def _is_code(text: str, trial: Trial) -> bool:
    """`strict` in "it should be `strict`" may name a thing, not a result."""
    names: set[object] = set()
    for part in walk_all(step.node for step in trial.report.steps):
        names.update(getattr(part, key, None) for key in ("id", "attr", "arg"))
    last_name = text.removesuffix("()").rpartition(".")[2]
    return last_name in names or text in _BUILTIN_TYPES


def _for_string(claim: Claim, text: str, outcome: Outcome, seen: View | None, trial: Trial) -> Check | None:
    step = outcome.step
    written = literal(text)
    actual = outcome.value.text if outcome.value else ""
    printed_as_is = (
        claim.form in ("output", "bare")
        and bool(actual)
        and (actual or "") in outcome.printed
        and repr(actual) not in outcome.printed
    )
    if isinstance(written, str) and not (printed_as_is and (actual or " ")[0] in "'\""):
        return Check(step, "value", repr(written))
    if written is not NOT_LITERAL and not printed_as_is:
        if seen == "value" or written is None:
            return Check(step, "value", text) if seen else None
        return Check(step, "str", repr(text)) if seen or _resembles(text, actual, 0.5) else None
    known = trial.evaluated.get(claim.text)
    if known and isinstance(expression(text), ast.Call):
        return Check(step, "value", text) if known.comparable else None
    same_layout = seen == "text" and ("\n" in text) == ("\n" in (actual or ""))
    if _is_code(text, trial) or not (_resembles(text, actual, 0.5) or same_layout):
        return None
    if actual and tidy(actual) != actual:
        return Check(step, "words", repr(text.split()))
    return Check(step, "value", repr(tidy(text)))


def _for_object(claim: Claim, text: str, value: Value, step: int, seen: View | None, trial: Trial) -> Check | None:
    written, known = literal(text), trial.evaluated.get(claim.text)
    if value.plain is not NOT_LITERAL and written is not NOT_LITERAL:
        numbers = isinstance(written, _NUMBERS) and isinstance(value.plain, _NUMBERS)
        alike = numbers or type(written) is type(value.plain) or value.plain is None or written is None
        # A number beside a list may be its length, and a string one of its items.
        part = value.type in ("list", "tuple", "dict", "set") and not isinstance(written, list | tuple | dict | set)
        if not alike and (not seen or (part and claim.form == "value" and claim.step is None)):
            return None
        if written == value.plain:
            return Check(step, "repr", repr(repr(literal(text)))) if seen else Check(step, "value", text)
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
    return Check(step, view, repr(text)) if _resembles(text, shown, 0.4) else None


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


def _unseen(claim: Claim, text: str, step: int, trial: Trial) -> Check | None:
    """The step gives no value yet, so its type is unknown. Only forms that leave no doubt are used."""
    written, known = literal(text), trial.evaluated.get(claim.text)
    printing = bool(as_print(trial.report.steps[step].node))
    if claim.counted or trial.report.steps[step].subject is None:
        return None
    if isinstance(written, str):
        return Check(step, "value" if claim.form == "echo" else "str", repr(written))
    if type(written) is int and claim.form != "echo":
        return Check(step, "digits", text)
    if written is not NOT_LITERAL:
        return Check(step, "value", text, (_last_place(text, written) or NEARLY) if isinstance(written, float) else 0.0)
    if known and known.comparable and not isinstance(expression(text), ast.BinOp | ast.Attribute):
        return Check(step, "value", text)
    framed = bool(re.match(r"print\(f?['\"]", trial.report.steps[step].source))
    if claim.form == "echo" or (printing and not framed and claim.form == "output" and "\n" not in text):
        return Check(step, "str" if printing else "repr", repr(text))
    return None


def holds(check: Check, outcome: Outcome, trial: Trial) -> bool:
    """Whether the code does this already."""
    value, wanted = outcome.value, literal(check.value)
    if check.view == "printed":
        return outcome.printed.strip() == wanted
    if check.view == "words":
        if value and value.type == "str":
            return (value.text or "").split() == wanted
        return outcome.printed.split() == wanted
    if value is None:
        return False
    if check.view != "value":
        views = {"str": value.text, "repr": value.repr, "len": value.length, "type": value.type}
        return wanted == views.get(check.view)
    known = trial.evaluated.get(check.value)
    return (wanted is not NOT_LITERAL and wanted == value.plain) or bool(known and outcome.step in known.equal)
