"""Reports an error that stopped a command, with the JSON keys that the command always has."""

import json
import os
import sys

from ...policies.errors import RedfirstError


def report_failure(error: RedfirstError, words: list[str]) -> None:
    from ...policies.audit.secrets import Redactor
    from ..reports.screen import printable

    reason = Redactor(os.environ).text(str(error))
    print(f"redfirst: {printable(reason)}", file=sys.stderr)
    if "--json" in words:
        print(json.dumps(_as_json(words[0], reason, error.exit_code), indent=2))


def _as_json(command: str, reason: str, exit_code: int) -> dict[str, object]:
    from ..chat.result import ChatResult
    from ..commands.init.result import InitResult
    from ..runs.results import CheckResult, MutateResult, RunResult, error_result

    kinds = {
        **dict.fromkeys(("run", "strengthen", "demo", "approve", "reject", "resume"), RunResult),
        "chat": ChatResult,
        "check": CheckResult,
        "mutate": MutateResult,
        "init": InitResult,
    }
    if command in kinds:
        return error_result(kinds[command], reason, exit_code).model_dump(mode="json")
    if command == "submit":
        return {"ok": False, "run_id": None, "runs": (), "reason": reason, "exit_code": exit_code}
    return {"ok": False, "reason": reason, "exit_code": exit_code}
