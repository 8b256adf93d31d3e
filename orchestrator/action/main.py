"""The Action's one step. `action.yml` gives each input as an INPUT_* variable."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from ...policies.audit.secrets import Redactor
from ...policies.errors import DependencyFailed, RedfirstError
from ..reports.annotations import annotations, workflow_command
from ..reports.markdown import markdown
from ..reports.sarif import sarif
from ..reports.screen import printable, show_check
from ..runs.results import CheckResult, error_result
from ..trackers.reviews import PullRequest, queued_number
from .change import NoChange, change_of
from .event import Event, read_event
from .history import History

# -I: the change on trial is the current folder, and must not be importable outside the sandbox.
_REDFIRST = (sys.executable, "-I", "-c", "from redfirst.orchestrator.cli import main; main()")


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="redfirst.", dir=os.environ.get("RUNNER_TEMP")))
    try:
        with _commands_paused():
            result = _result(folder)
    except NoChange as reason:
        print(workflow_command("notice", f"Nothing was checked. {reason}", title="redfirst"))
        _append("GITHUB_STEP_SUMMARY", f"## redfirst: nothing was checked\n\n{reason}\n")
        _set_outputs({"verdict": "skipped"})
        return 0
    _report(result, folder)
    return result.exit_code


def _result(folder: Path) -> CheckResult:
    try:
        result = _check(read_event(), folder)
    except RedfirstError as error:
        result = error_result(CheckResult, Redactor(os.environ).text(str(error)), error.exit_code)
    if result.run_id:
        show_check(result, as_json=False)
    return result


def _check(event: Event, folder: Path) -> CheckResult:
    history = History(Path.cwd(), event.repo_url, event.sha, folder / "clone.git")
    change = change_of(event, history, base=_input("BASE"), head=_input("HEAD"))
    print(f"Checking {change.head} against {change.base}.", flush=True)
    words = ["check", str(history.repository.path), "--json", f"--base={change.base}", f"--head={change.head}"]
    words.append(f"--reason={_input('REASON')}")
    if actor := os.environ.get("GITHUB_TRIGGERING_ACTOR"):
        words.append(f"--by={actor}")
    if skill := _input("SKILL") or _labelled_skill(event):
        words.append(f"--skill={skill}")
    if url := _pull_request_url(event):
        words.append(f"--pull-request={url}")
    for finding in _list_input("ALLOW"):
        words.append(f"--allow={finding}")
    env = {**os.environ, "REDFIRST_HOME": str(folder)}
    done = subprocess.run([*_REDFIRST, *words], env=env, stdout=subprocess.PIPE, check=False)
    try:
        return CheckResult.model_validate_json(done.stdout)
    except ValidationError:
        cause = f"The check ended with status {done.returncode}, and gave no result."
        raise DependencyFailed(cause, "See the step's log; the runner may have run out of memory.") from None


def _pull_request_url(event: Event) -> str:
    given = _input("PULL_REQUEST")
    group = event.payload.merge_group
    # A merge queue's payload has no pull request, so the input's default is the queue's branch, which names it.
    if group and given == group.head_ref:
        return _queued_url(event)
    return given


def _queued_url(event: Event) -> str:
    group = event.payload.merge_group
    number = queued_number(group.head_ref) if group else None
    return f"{event.repo_url}/pull/{number}" if number else ""


def _labelled_skill(event: Event) -> str:
    skills = _list_input("SKILL_LABELS")
    labels: list[str] = []
    if event.payload.pull_request:
        labels = [label.name for label in event.payload.pull_request.labels]
    elif skills and (url := _queued_url(event)):
        labels = PullRequest.at(url).labels()
    return next((skill for skill in skills if skill in labels), "")


def _report(result: CheckResult, folder: Path) -> None:
    page = printable(markdown(result))
    (folder / "check.md").write_text(page, encoding="utf-8")
    (folder / "check.sarif").write_text(json.dumps(sarif(result), indent=2), encoding="utf-8")
    _append("GITHUB_STEP_SUMMARY", page)
    for line in annotations(result):
        print(line)
    outputs = {
        "verdict": result.verdict,
        "review-id": result.review_id or "",
        "sarif": str(folder / "check.sarif"),
        "markdown": str(folder / "check.md"),
    }
    if result.run_id:
        outputs["audit"] = str(folder / "runs")
    _set_outputs(outputs)


@contextmanager
def _commands_paused() -> Generator[None]:
    """Test output is printed, and must not be taken for workflow commands."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name}", "").strip()


def _list_input(name: str) -> list[str]:
    return _input(name).replace(",", " ").split()


def _set_outputs(outputs: Mapping[str, str]) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)
