"""The index behind `runs` follows what other processes do to the folders, and may be lost."""

import json
import shutil

import pytest
from repos import write

from redfirst.orchestrator.runs import index, summaries
from redfirst.orchestrator.runs.store import RunFolder

FIXED, WAITING = {"outcome": "fixed", "exit_code": 0}, {"outcome": "waiting", "exit_code": 4}


@pytest.fixture
def make(home, monkeypatch):
    """As any release leaves a run. Changes of time are trusted at once, and few ended runs are watched."""
    monkeypatch.setattr(summaries, "_WATCHED", 2)
    clock = {}
    real = summaries._stamp

    def stamp(folder):
        """What the folder holds stands in for its time, which is too coarse for a quick test."""
        path = RunFolder(home / folder).path
        return clock.setdefault((folder, *sorted(path.iterdir())), len(clock) + 1) if path.is_dir() else real(folder)

    monkeypatch.setattr(summaries, "_stamp", stamp)

    def run(number, result=FIXED, title="A bug"):
        folder = RunFolder(home / f"runs/20240101-1200{number:02}-abc{number:03}")
        files = {"order.json": {"repo": "/code/shop", "issue": {"title": title}}, "work/a": "", "result.json": result}
        write(folder.path, {name: json.dumps(value) for name, value in files.items() if value is not None})
        return folder

    return run


def listed(**filters):
    found = summaries.list_runs(**filters)
    return [int(run.run_id[-3:]) for run in found.runs], found.total


def test_only_what_is_shown_or_has_changed_is_read(make, monkeypatch):
    for number in range(30):
        make(number, WAITING if number % 2 else FIXED)
    assert listed(limit=2, offset=1) == ([28, 27], 30)
    read, summarise = [], summaries.summarise
    monkeypatch.setattr(
        summaries, "summarise", lambda folder, **more: read.append(folder.id) or summarise(folder, **more)
    )
    new = make(30)
    assert listed(limit=1) == ([30], 31)
    assert set(read) == {new.id}


def test_runs_that_are_made_changed_killed_or_pruned_elsewhere(make, home):
    waiting, killed, edited, pruned, *_ = make(1, WAITING), make(2, None), make(3), make(4), make(8), make(9)
    (home / "runs/20240101-120005-abc005").mkdir()
    with killed.lease():
        assert [listed(status="running"), listed(status="waiting")] == [([2], 1), ([1], 1)]
    assert listed(status="interrupted") == ([2], 1)

    waiting.forget("result")
    assert listed(status="interrupted") == ([2, 1], 2)
    make(1), make(0), make(5), shutil.rmtree(pruned.path)
    assert listed(outcome="fixed", limit=1) == ([9], 6)
    (edited.path / "result.json").write_text(json.dumps({"outcome": "not-fixed"}))
    assert listed(outcome="fixed") == ([9, 8, 5, 1, 0], 5)
    shutil.rmtree(home / "runs")
    assert listed() == ([], 0)


def test_a_folders_time_is_trusted_only_once_it_is_past(tmp_path, monkeypatch):
    changed = tmp_path.stat().st_ctime_ns
    for later, expected in ((0, 0), (10**10, changed)):
        with monkeypatch.context() as patch:
            patch.setattr(summaries.time, "time_ns", lambda later=later: changed + later)
            assert summaries._stamp(str(tmp_path)) == expected


@pytest.mark.parametrize("many", [1, 500])  # by a scan, and by the trigrams
def test_search(make, monkeypatch, many):
    monkeypatch.setattr(index, "_MANY", many)
    for number, title in enumerate(['parse_date drops "100%"', "STRASSE 日本語", "parse OR crash"]):
        make(number, title=title)
    cases = {"PARSE": [2, 0], "crash pars": [2], "straße": [1], "日本": [1], '"100%"': [0], "abc001": [1], "p_r": []}
    cases |= {"or": [2], "語": [1], "op": [2, 1, 0], "zq": [], "shop": [2, 1, 0], "\0 \udc80": [], "NEAR(*": []}
    assert {words: listed(search=words)[0] for words in cases} == cases


def test_a_search_stops_counting_in_each_status_apart(make):
    for number in range(6):
        make(number, WAITING if number == 0 else FIXED)

    def counts(**query):
        return summaries.indexed(lambda found: found.counts(index.Query(**query), ("waiting", "finished")))

    assert counts(search="bug", enough=3) == {"waiting": 1, "finished": 3}
    assert counts(search="bug", enough=7) == counts(repos=("/code/shop",)) == {"waiting": 1, "finished": 5}


def test_a_damaged_or_unwritable_index_hides_nothing(make, home):
    make(1)
    assert listed() == ([1], 1)
    [index] = home.glob("*.sqlite")
    index.write_bytes(b"no database" * 100)
    assert (listed(), index.read_bytes()[:6]) == (([1], 1), b"SQLite")
    index.unlink()
    index.mkdir()
    assert listed() == ([1], 1)
