"""Reports an error that stopped a command, with the JSON keys that the command always has."""

import json
import os
import sys

from ...policies.errors import RedfirstError

_RUNS = ("run", "strengthen", "demo", "approve", "reject", "resume")


def report_failure(error: RedfirstError, words: list[str]) -> None:
    from ...policies.audit.secrets import Redactor
    from ..commands.mutate_result import MutateResult
    from ..reports.screen import printable
    from ..runs.results import CheckResult, RunResult

    reason = Redactor(os.environ).text(str(error))
    print(f"redfirst: {printable(reason)}", file=sys.stderr)
    if "--json" not in words:
        return
    if words[0] in _RUNS:
        body = RunResult(outcome="error", reason=reason, exit_code=error.exit_code).model_dump(mode="json")
    elif words[0] == "chat":
        from ..chat.result import ChatResult

        body = ChatResult(outcome="error", reason=reason, exit_code=error.exit_code).model_dump(mode="json")
    elif words[0] == "check":
        body = CheckResult(verdict="error", reason=reason, exit_code=error.exit_code).model_dump(mode="json")
    elif words[0] == "mutate":
        body = MutateResult(outcome="error", reason=reason, exit_code=error.exit_code).model_dump(mode="json")
    elif words[0] == "init":
        from ..commands.init.result import InitResult

        body = InitResult(outcome="error", reason=reason, exit_code=error.exit_code).model_dump(mode="json")
    elif words[0] == "submit":
        body = {"ok": False, "run_id": None, "runs": (), "reason": reason, "exit_code": error.exit_code}
    else:
        body = {"ok": False, "reason": reason, "exit_code": error.exit_code}
    print(json.dumps(body, indent=2))
