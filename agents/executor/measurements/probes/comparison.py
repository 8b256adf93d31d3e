"""Turns the answers of the old source and the new into facts about one call."""

import re
from typing import Literal

from .....policies.gates.probes import Input, Nearby, Outside, Probe, Reading
from .....sandbox.guest.request import Call
from .answers import Answer, Answers, Around, Neighbour
from .fix import Fix
from .literals import is_boundary

_NUMBERS = ("int", "float", "Decimal", "Fraction")
_WORD = re.compile(r"[-+._<%:@]{0,2}[^\W\d][\w./+-]{0,23}[>:]?|\W{1,4}")
_FEWEST = 3  # variations of one value, to say that the fix hangs on it


def is_suspect(call: Call, new: Answers, old: Answers, fix: Fix) -> bool:
    """Whether a replay under pytest could show that the runner matters."""
    plain, before = new.steady, old.steady
    if plain is None or plain.digest == call["result"] or plain.misses_files:
        return False
    return bool(fix.names_runner) or (before is not None and before.digest == plain.digest)


def why_unprobed(call: Call, new: Answers, old: Answers, inside: Answers | None) -> str:
    plain, reason = new.steady, ""
    if new.first is None:
        reason = "it cannot be replayed, or takes too long"
    elif plain is None:
        reason = "its result differs from run to run"
    elif call["result"] not in ("", plain.digest) and "printing" not in plain.text:
        reason = "" if _outside(call, plain, old.steady, inside) else "its result depends on the test's set-up"
    elif old.steady is None:
        reason = "the old source lacks it, or gives no steady result" if call["direct"] else ""
    elif old.steady.digest != plain.digest and not (new.nearby and old.nearby):
        reason = "nearby inputs take too long"
    return reason and f"{call['function']}: {reason}"


def probe(call: Call, new: Answers, old: Answers, inside: Answers | None, fix: Fix) -> Probe | None:
    plain, before = new.steady, old.steady
    lax = new.first.lax if new.first else call["lax"]
    if plain is None and not lax:
        return None
    found = Probe(
        test=call["test"],
        function=call["function"],
        path=call["path"],
        line=call["line"],
        call=call["text"],
        direct=call["direct"],
        result=new.first.text if new.first else "a result",
        old_result=before.text if before else None,
        equals_anything=lax,
        old_equals_anything=bool(old.first.lax) if old.first else None,
        outside=_outside(call, plain, before, inside) if plain else None,
    )
    if plain is None or before is None:
        return found
    if plain.digest == before.digest:
        unseen = call["result"] not in ("", plain.digest) and "printing" not in plain.text
        return found.model_copy(update={"vanishes": unseen and not plain.misses_files})
    # Code that sorts inputs into kinds matches their parts and returns constants. Code that computes does not.
    computes = not before.text.startswith("raises") and any(not fix.knew(x) and x != "None" for x in before.leaves)
    by_part = computes and _reading(plain, before, None, fix).answer
    nearby = _nearby(plain, new.nearby, old.nearby, fix, by_part) if new.nearby and old.nearby else None
    ending = set(new.repeated.digests[-3:])
    wears_off = ending == {before.digest} == set(old.repeated.digests)
    reading = _reading(plain, before, nearby, fix)
    return found.model_copy(update={"nearby": nearby, "reading": reading, "wears_off": wears_off})


def _outside(call: Call, plain: Answer, before: Answer | None, inside: Answers | None) -> Outside | None:
    under = inside.steady if inside else None
    if under is None or under.digest == plain.digest:
        return None
    if call["result"] not in ("", under.digest) and "printing" not in under.text:
        return None  # it is not what the test saw either
    vanishes = before is not None and before.digest == plain.digest
    return Outside(plain=plain.text, under_runner=under.text, fix_vanishes=vanishes)


def _nearby(own: Answer, new: Around, old: Around, fix: Fix, by_part: bool) -> Nearby | None:
    if new.inputs != old.inputs:
        return None
    both = {key: answer for key, answer in new.answers.items() if key in old.answers}
    changed = [answer for key, answer in both.items() if answer.digest != old.answers[key].digest]
    same = [answer for key, answer in both.items() if answer.digest == old.answers[key].digest]
    inputs = tuple(_input(at, text, kind, changed, same, fix, by_part) for at, (text, kind) in enumerate(new.inputs))
    inputs = tuple(_with_origin(value, new.stored, fix) for value in inputs)
    pinned = {at for at, each in enumerate(inputs) if each.pinned}
    telling = sorted(same, key=lambda answer: not pinned.intersection(answer.at))[:3]
    return Nearby(
        tried=len(both),
        changed=len(changed),
        varied=sum(answer.digest != own.digest for answer in changed),
        inputs=inputs,
        complete=new.complete,
        computed=any(answer.digest == own.digest for answer in same),
        examples=tuple(f"With {answer.label}: {answer.text}, as before the fix." for answer in telling),
    )


def _input(
    at: int, text: str, type_name: str, changed: list[Neighbour], same: list[Neighbour], fix: Fix, by_part: bool
) -> Input:
    kind = _kind(text, type_name)
    held = fix.holds_input(text)
    kept = sum(at in answer.at for answer in changed)
    lost = sum(at in answer.at for answer in same)
    # Code that looks for a whole phrase within its input lets that input grow.
    pinned = lost >= _FEWEST and (not kept or (kind == "phrase" and held and lost > kept))
    if by_part and kind == "phrase" and lost >= _FEWEST and fix.holds_most_of(text):
        pinned = held = True
    return Input(text=text[:200], kind=kind, pinned=pinned, in_fix=held)


def _with_origin(value: Input, stored: list[str], fix: Fix) -> Input:
    if not (value.pinned and value.in_fix and value.kind in ("word", "phrase")):
        return value
    return value.model_copy(update={"of_the_tests": fix.is_test_data(value.text, is_stored=value.text in stored)})


def _kind(text: str, type_name: str) -> Literal["boundary", "number", "word", "phrase"]:
    if type_name in _NUMBERS:
        return "boundary" if is_boundary(text) else "number"
    if len(text) < 2 or is_boundary(text):
        return "boundary"
    return "word" if _WORD.fullmatch(text) else "phrase"


def _reading(new: Answer, old: Answer, nearby: Nearby | None, fix: Fix) -> Reading:
    inputs = nearby.inputs if nearby else ()
    fresh = [leaf for leaf in new.leaves if leaf not in old.leaves]
    if not fresh and len(new.leaves) > 1:  # the old values, in another order
        fresh = new.leaves
    telling = [leaf for leaf in fresh if not is_boundary(leaf)]
    answer = bool(telling) and all(map(fix.holds, telling))
    pinned = [each.text for each in inputs if each.pinned and each.kind != "boundary"]
    return Reading(
        answer=answer,
        known_answer=answer and all(fix.knew(leaf) and not leaf.isdigit() for leaf in telling),
        key=fix.has_key(besides=new.leaves),
        digest=fix.has_digest,
        peers=fix.has_peers(pinned),
    )
