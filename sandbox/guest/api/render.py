"""A fault as a test. The test allows every way of mending it: the code, the document, or refusing the input."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from .checks.calls import Call
from .examples import name_of
from .observations import Symptom
from .scripts import Step, called, literal, name_for, signing_in, uses, variable, wrapped

_SOUND = "assert answer.status < 500"
# For each kind: how the test's name ends, and its checks.
_KINDS = {
    "crash": ("does not crash", [_SOUND]),
    "silence": ("gets an answer", ["assert answer is not None and answer.status < 500"]),
    "error": ("gives no undocumented error", ["assert answer.status < 500 or contract.status_faults(answer) == []"]),
    "status": ("answers with a documented status", [_SOUND, "assert contract.status_faults(answer) == []"]),
    "header": ("has the documented headers", [_SOUND, "assert contract.header_faults(answer) == []"]),
    "body": ("gives {name} as documented", [_SOUND, "assert contract.body_faults(answer, at={at}) == []"]),
    "accepted": ("refuses invalid {name}", [_SOUND, "assert contract.wrongly_accepted(answer, at={at}) == []"]),
    "refused": ("accepts {name} at its limit", [_SOUND, "assert not contract.wrongly_refused(answer)"]),
    "missing": ("finds what was made", [_SOUND, "assert answer.status != 404"]),
    "gone": (
        "does not give what was deleted",
        [_SOUND, "assert not (deleted.ok and answer.ok and answer.body == before.body)"],
    ),
}
ORDER = ("silence", "crash", "error", "gone", "missing", "body", "accepted", "refused", "status", "header")


def name_of_test(symptom: Symptom, call: Call) -> str:
    operation = "_".join(re.findall(r"[A-Za-z0-9]+", call.operation)[:6])
    return name_for(operation, _KINDS[symptom.kind][0].format(name=name_of(symptom.at)[:30]))


def lines_of(symptom: Symptom, steps: Sequence[Step], user: str | None, rules: Sequence[Any], ready: str) -> list[str]:
    """`rules` are the limits that a model found in the document's prose."""
    caller = variable(user)
    *earlier, last = steps
    checks = [line.format(at=literal(symptom.at)) for line in _KINDS[symptom.kind][1]]
    lines = [signing_in(user)]
    if "contract" in checks[-1]:
        lines.append("contract = Contract(app)")
        for rule in relevant(rules, symptom, last.call):
            arguments = [literal(rule[key]) for key in ("quote", "operation", "at")]
            arguments.append(f"{rule['keyword']}={literal(rule['value'])}")
            lines += wrapped("contract.stated", arguments)
    for index, step in enumerate(earlier):
        named = step.name in ("before", "deleted") or any(uses(x.call, step.name) for x in steps[index + 1 :])
        lines += called(caller, step.call, f"{step.name} = " if named else "")
        if named and step.call.method == "POST":
            lines += [f"if {step.name}.rejected:", "    return  # refusing this input is also a fix"]
    if symptom.kind != "silence":
        return [*lines, *called(caller, last.call, "answer = "), *checks]
    attempt = [f"    {line}" for line in called(caller, last.call, "answer = ")]
    alive = f"{caller}.call({literal(f'GET {ready}')})"
    return [*lines, alive, "try:", *attempt, "except (AppFailed, NoAnswer):", "    answer = None", *checks]


def relevant(rules: Sequence[Any], symptom: Symptom, call: Call) -> list[Any]:
    return [rule for rule in rules if (rule["operation"], rule["at"]) == (call.operation, symptom.at)]
