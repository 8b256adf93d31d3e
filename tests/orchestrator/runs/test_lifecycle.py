"""Opening a run, surviving its errors, and sealing its log."""

import pytest

from redfirst.orchestrator import folders, verify_audit
from redfirst.orchestrator.runs.environments import Needs
from redfirst.orchestrator.runs.lifecycle import open_run, record_start, result_of, seal
from redfirst.orchestrator.runs.results import CheckResult, RunResult
from redfirst.orchestrator.runs.store import RunFolder
from redfirst.orchestrator.settings import Settings
from redfirst.policies.audit.reader import records
from redfirst.policies.budget import OutOfBudget
from redfirst.policies.errors import BadInput

SECRET = "made-up-secret-1234"


def opened(repo, listener=None):
    return open_run(repo, Settings(), listener, needs=Needs(runs_code=False))


@pytest.mark.parametrize("raised", [BadInput("No.", "Mend it."), KeyboardInterrupt()])
def test_a_failure_before_the_first_record_leaves_no_folder(tmp_path, raised):
    with pytest.raises(type(raised)), opened(tmp_path) as context:
        assert context.folder.live
        raise raised
    assert list(folders.runs().iterdir()) == []


def test_a_log_that_has_begun_is_never_discarded(tmp_path):
    with pytest.raises(KeyboardInterrupt), opened(tmp_path) as context:
        record_start(context, "check", base="", inputs={})
        raise KeyboardInterrupt
    assert RunFolder.all() == [context.folder]
    assert not context.folder.live


@pytest.mark.parametrize("kind", [CheckResult, RunResult])
@pytest.mark.parametrize(
    ("raised", "exit_code", "reason"),
    [
        (BadInput(f"The key {SECRET} is wrong.", "Mend it."), 2, "The key [redacted] is wrong. Mend it."),
        (KeyboardInterrupt(), 130, "Interrupted."),
        (OutOfBudget("The time is up."), 3, "It did not finish. The time is up."),
        (ZeroDivisionError("by zero"), 3, "redfirst has a bug: ZeroDivisionError"),
    ],
)
def test_any_error_ends_in_a_sealed_log_and_a_saved_result(tmp_path, monkeypatch, kind, raised, exit_code, reason):
    monkeypatch.setenv("SOME_TOKEN", SECRET)

    def work():
        raise raised

    with opened(tmp_path) as context:
        record_start(context, "check", base="", inputs={})
        result = seal(context, result_of(context, kind, work, if_spent="It did not finish."), notes=("A note.",))
    assert (result.exit_code, result.notes, result.run_id) == (exit_code, ("A note.",), context.folder.id)
    assert result.reason.startswith(reason)
    assert context.folder.load("result", kind) == result
    assert [record.data["outcome"] for record in records(context.folder.audit) if record.kind == "seal"] == ["error"]
    assert verify_audit(result.run_id, head=result.audit_head).ok


@pytest.mark.parametrize("final", [True, False])
def test_only_a_run_that_may_go_on_keeps_its_workspace(tmp_path, final):
    with opened(tmp_path) as context:
        context.folder.work.mkdir()
        record_start(context, "run", base="", inputs={})
        result = seal(context, RunResult(outcome="waiting", reason="", exit_code=4), final=final)
    assert context.folder.work.exists() != final
    assert verify_audit(result.run_id).finished == final


@pytest.mark.parametrize(("quietly", "expected"), [(False, ["started"]), (True, [])])
def test_a_log_is_started_once(tmp_path, quietly, expected):
    heard = []
    with opened(tmp_path, lambda event, usage: heard.append(event.kind)) as context:
        for command in ("first", "second"):
            record_start(context, command, base="", inputs={}, quietly=quietly)
    assert [record.data["command"] for record in records(context.folder.audit)] == ["first"]
    assert heard == expected
