"""Commands say what they run, wait for no deletion, and leave no workspace for good."""

import os
import shutil
import time
from pathlib import Path

import pytest
from repos import write
from shop import BUG, FIX, PRICES, TEST, TEST_FILE, cli, make_shop

from redfirst.orchestrator.runs.cleanup import discard, discard_workspace
from redfirst.orchestrator.runs.store import RunFolder

MANY = {f"work/stage/{n % 10}/{n}": "" for n in range(600)}


def eventually_gone(path):
    deadline = time.monotonic() + 120
    while path.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    return not path.exists()


def run_with(files):
    folder = RunFolder.create()
    write(folder.path, {"audit.jsonl": "", **files})
    return folder


@pytest.mark.slow
def test_check_says_on_standard_error_what_it_runs_and_how_that_ended(tmp_path):
    repo = make_shop(tmp_path)
    write(repo, {"shop/prices.py": PRICES.replace(BUG, FIX), TEST_FILE: TEST})
    done = cli("check", repo, "--base", "main")
    before = done.stderr.index(f"running {TEST_FILE} on the old source, to see them fail")
    assert done.stderr.index("baseline: 2 passed") < before < done.stderr.index("old source: 1 failed")
    assert "running" not in done.stdout + RunFolder.all()[0].audit.read_text()


def test_a_large_workspace_is_deleted_after_the_call_returns(tmp_path, monkeypatch):
    go = tmp_path / "go"
    write(tmp_path, {"bin/rm": f'#!/bin/sh\nuntil [ -e {go} ]; do sleep 0.05; done\nexec {shutil.which("rm")} "$@"\n'})
    (tmp_path / "bin/rm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    folder = run_with(MANY)
    (folder.work / "stage/3").chmod(0)
    try:
        discard_workspace(folder)
        assert not folder.work.exists() and (folder.path / "pruned/stage").exists()
    finally:
        go.touch()
    assert eventually_gone(folder.path / "pruned")


def test_the_next_command_clears_what_killed_ones_left_and_nothing_else(home):
    killed, half_deleted = run_with(MANY), run_with({"pruned/a": ""})
    live, resumable = run_with({"work/a": ""}), run_with({"work/a": "", "order.json": "{}"})
    beginning, never_began = RunFolder.create(), home / "runs/20240109-120000-abcde9"
    for path in (beginning.path, never_began):
        write(path, {"work/a": ""})
    with live.lease():
        discard_workspace(run_with({}))
    assert eventually_gone(killed.path / "pruned") and killed.audit.exists() and not never_began.exists()
    assert set(home.glob("runs/*/*/a")) == {folder.work / "a" for folder in (live, resumable, beginning)}
    assert not killed.work.exists() and not (half_deleted.path / "pruned").exists()


def test_any_other_folder_is_out_of_the_way_at_once(home):
    write(home, MANY)
    discard(home / "work")
    assert not (home / "work").exists()
    assert all(map(eventually_gone, list(Path(home, "trash").iterdir())))
