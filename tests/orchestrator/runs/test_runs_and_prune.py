"""`runs` and `prune`, on folders as runs leave them."""

import json
import os
import time

import pytest
from repos import write
from shop import cli, cli_json

from redfirst import orchestrator
from redfirst.orchestrator.runs.store import RunFolder

ENVIRONMENT = "environments/" + "a" * 20


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REDFIRST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def age(folder):
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (time.time() - 40 * 86400,) * 2)


@pytest.fixture
def made(home, cache):
    order = {"repo": "/code/shop", "issue": {"title": "[red]Oh\x1b[2J no"}, "skills": [{"name": "mine"}]}
    started = {"data": {"command": "check", "repo": "/code/other"}}
    work = {"order.json": order, "work/tree/a.py": "x" * 1000}
    files = {
        "fixed": {"order.json": order, "result.json": {"outcome": "fixed", "exit_code": 0}},
        "waiting": {**work, "result.json": {"outcome": "reproduced", "exit_code": 4}},
        "failed": {**work, "result.json": {"outcome": "error", "exit_code": 3}},
        "killed": work,
        "checked": {"audit.jsonl": started, "result.json": {"verdict": "fail", "exit_code": 1}},
        "killed check": {"audit.jsonl": started, "work/a": ""},
        "damaged": {"order.json": [], "result.json": 3},
    }
    folders = {name: RunFolder(home / f"runs/2024010{day}-120000-abcde{day}") for day, name in enumerate(files, 1)}
    for name, folder in folders.items():
        write(folder.path, {file: json.dumps(value) for file, value in {"audit.jsonl": {}, **files[name]}.items()})
    return folders


def ids(**filters):
    return "".join(run.run_id[-1] for run in orchestrator.runs(**filters).runs)


def test_runs_are_told_apart_and_filtered(made):
    with made["killed"].lease():
        code, listed = cli_json("runs")
    statuses = ["abandoned", "abandoned", "finished", "running", "interrupted", "waiting", "finished"]
    assert (code, [run["status"] for run in listed["runs"]]) == (0, statuses)
    assert [ids(status="interrupted"), ids(outcome="fail"), ids(skill="mine", limit=2)] == ["43", "5", "43"]
    assert [ids(repo="/code/other/src"), ids(since="2024-01-06"), ids(since="1d")] == ["65", "76", ""]
    shown = cli("runs", "--limit", "4").stdout
    assert all(told in shown for told in ("shop: [red]Oh\\x1b[2J no", "3 older", f"resume {made['killed'].id}"))


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["runs", "--status", "runing"], "`running`?"),
        (["runs", "--since", "lately"], "--since"),
        (["prune", "--older-than", "30"], "--older-than"),
        (["resume", "ffffff"], "`redfirst runs`"),
        (["resume", "2024"], "7 runs match"),
        (["resume", "abcde5"], "is a check"),
    ],
)
def test_bad_input(made, words, told):
    code, answer = cli_json(*words)
    assert (code, told in answer["reason"]) == (2, True)


def test_with_nothing_there(cache):
    assert cli("runs").stdout == "There are no runs yet.\n"
    assert (orchestrator.prune().removed, cache.exists()) == ((), False)


def test_prune_takes_what_is_old_and_never_a_log_unasked(made, home, cache):
    write(cache, dict.fromkeys([f"{ENVIRONMENT}/environment.json", "index/v1-python3.11.sqlite", "index/mine"], "{}"))
    write(cache, {f"results/{'c' * 20}": "{}", f"bytecode/{'d' * 20}/paths": ""})
    write(home, {"runs/20240109-120000-abcde9/work/a": "", "clones/shop.git/HEAD": "", "runs/notes/a": ""})
    for old in (cache, home / "clones", home / "runs/notes", made["waiting"].path, made["fixed"].path):
        age(old)
    write(cache, {f"environments/{'b' * 20}/environment.json": "{}"})
    before = {path for folder in (home, cache) for path in folder.rglob("*") if path.is_file()}

    would = orchestrator.prune(dry_run=True)
    assert all(path.exists() for path in before)
    done = orchestrator.prune()

    assert (done.removed, done.bytes) == (would.removed, would.bytes)
    assert {path for path in before if not path.exists()} == {
        made["waiting"].work / "tree/a.py",
        made["killed check"].work / "a",
        home / "runs/20240109-120000-abcde9/work/a",
        cache / ENVIRONMENT / "environment.json",
        cache / "index/v1-python3.11.sqlite",
        cache / "results" / ("c" * 20),
        cache / "bytecode" / ("d" * 20) / "paths",
    }
    assert not [path for folder in (home, cache) for path in folder.rglob("pruned")]
    with pytest.raises(orchestrator.BadInput, match="was pruned"):
        orchestrator.approve(made["waiting"].id)
    assert "with its audit log" in cli("prune", "--logs").stdout
    assert ids() == "76543"


def test_prune_leaves_a_live_run_and_a_cache_that_a_run_of_another_home_uses(made, cache, tmp_path, monkeypatch):
    write(cache, {f"{ENVIRONMENT}/environment.json": "{}"})
    age(cache)
    with made["killed"].lease():
        assert len(orchestrator.prune(older_than="0h", logs=True).notes) == 2
        assert (ids(), made["killed"].work.exists()) == ("4", True)
        monkeypatch.setenv("REDFIRST_HOME", str(tmp_path / "other"))
        assert orchestrator.prune().removed == ()
    assert [removal.path for removal in orchestrator.prune().removed] == [str(cache / ENVIRONMENT)]
