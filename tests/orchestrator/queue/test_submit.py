"""What the queue accepts and refuses, with no worker."""

import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from crew import until, work_on
from fake_tracker import FakeTracker, forget_tokens
from redis_server import RedisServer
from repos import commit, git, write
from shop import ISSUE, make_shop

from redfirst.orchestrator import BadInput
from redfirst.orchestrator.queue import address, sources
from redfirst.orchestrator.queue.client import Team
from redfirst.orchestrator.queue.errors import NoSuchRun, Unavailable
from redfirst.orchestrator.queue.store import FORMAT, key
from redfirst.orchestrator.trackers.labelled import labelled
from redfirst.policies.audit.secrets import Redactor
from redfirst.policies.errors import DependencyFailed


def test_the_same_work_makes_one_run_whoever_submits_it_and_however_many_at_once(team, tmp_path):
    work = work_on(repo := make_shop(tmp_path))
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda name: team.submit(work, by=name), "abcdef"))
    assert (len({run.run_id for run in runs}), sum(run.created for run in runs), team.board.queue.count) == (1, 1, 1)
    git(tmp_path, "clone", repo, "clone")
    assert not team.submit(replace(work, repo=str(tmp_path / "clone")), by="g").created
    assert team.submit(replace(work, target="shop"), by="a").created
    assert not team.submit(replace(work, target=str(repo / "shop")), by="a").created
    assert team.submit(replace(work, fix=False), by="a").created
    assert team.submit(work, by="a", again=True).created
    team.cancel(team.submit(work, by="a").run_id, by="a")
    assert team.submit(work, by="a").created
    assert team.submit(work, by="a", key="delivery").created
    commit(repo, {"more.py": ""})
    assert team.submit(work, by="a").created
    assert not team.submit(work, by="a", key="delivery").created


@pytest.mark.parametrize(
    "settings",
    [{"base_url": "http://127.0.0.1:9"}, {"sandbox": "none"}, {"python": "/usr/bin/python3"}, {"max_dollars": -1}],
)
def test_a_job_cannot_choose_what_is_the_workers(team, repo, settings):
    with pytest.raises(BadInput, match="job"):
        team.submit(work_on(repo, settings=settings), by="ann")
    assert not team.runs().total


def test_a_folder_is_queued_but_for_what_cannot_be_read(command, redis_url, repo, tmp_path, monkeypatch):
    files = {"a.md": ISSUE, "deep/b.txt": "Other\r\n".encode("utf-16"), "empty.md": "", "c.png": b"\x89", ".d.md": "x"}
    write(tmp_path, files)
    monkeypatch.setenv("REDFIRST_REDIS", redis_url)
    code, said = command("submit", repo, "--issue", tmp_path, "--by", "ann")
    assert (code, [*said["left_out"]]) == (2, [str(tmp_path / "empty.md")])
    assert [run["title"] for run in said["runs"]] == ["discount takes off cents, not percent", "Other"]
    code, again = command("submit", repo, "--issue", tmp_path / "a.md")
    assert (code, again["created"], again["run_id"]) == (0, False, said["runs"][0]["run_id"])
    assert [run["submitter"] for run in command("runs", "--status", "queued")[1]["runs"]] == ["ann", "ann"]
    assert command("runs", "--local")[1]["total"] == 0
    for words, told in [
        (("approve",), "not waiting"),
        (("resume",), "set aside"),
        (("audit", "verify"), "has no log"),
        (("fetch",), "no branch"),
    ]:
        code, refused = command(*words, again["run_id"][-6:])
        assert (code, told in refused["reason"]) == (2, True)
    assert command("cancel", again["run_id"])[1]["status"] == "cancelled"
    assert command("audit", "report")[1]["total"]["runs"] == 0


@pytest.mark.parametrize(
    ("kind", "path", "answer", "tracker"),
    [
        ("github", "/issues", [{"number": 7}, {"number": 8, "pull_request": {}}], "acme/shop/issues"),
        ("gitlab", "/issues", [{"iid": 7}], "acme/shop"),
        ("jira", "/search", {"total": 1, "issues": [{"key": "SHOP-7"}]}, "browse/SHOP"),
    ],
)
def test_a_label_names_a_trackers_open_issues(monkeypatch, repo, kind, path, answer, tracker):
    forget_tokens(monkeypatch)
    with FakeTracker(kind) as site:
        site.log_in(monkeypatch)
        site.faults[f"GET {path}"] = [(200, {}, answer)]
        assert labelled(str(repo), "bug", f"{site.url}/{tracker}") == [site.issue_url]


def test_runs_are_filtered_searched_and_paged_at_a_cost_that_does_not_grow(team, repo):
    def commands_of_a_page():
        before = team.board.redis.info("stats")
        assert len(team.runs(status="queued", skill="x", repo=str(repo), since="1h", limit=2).runs) == 2
        return team.board.redis.info("stats")["keyspace_hits"] - before["keyspace_hits"]

    first = [run.run_id for run in team.submit_all([work_on(repo, f"old{n}", skill="x") for n in range(5)], by="Ann")]
    few, cursor = commands_of_a_page(), team.changes().cursor
    team.cancel(first[1], by="ann")
    assert [(run.run_id, run.status) for run in team.changes(cursor).runs] == [(first[1], "cancelled")]
    team.submit_all([work_on(repo, n) for n in range(60)], by="bob")
    assert commands_of_a_page() == few
    page = team.runs(status="queued", skill="x", limit=2, offset=1)
    assert ([run.run_id for run in page.runs], page.total, page.more) == ([first[3], first[2]], 4, True)
    assert [run.run_id for run in team.runs(search="OLD4 ann").runs] == [first[4]]
    assert (team.runs(since="2999-01-01").total, team.runs(offset=10**30).runs) == (0, ())
    with pytest.raises(BadInput, match="runs match"):
        team.run(first[0][:4])
    with pytest.raises(NoSuchRun):
        team.run("*")


def test_an_accepted_run_outlives_a_crash_and_a_full_or_absent_redis_refuses_clearly(tmp_path, repo):
    with RedisServer(tmp_path) as server:
        team = Team(server.url)
        run_id, redis = team.submit(work_on(repo), by="ann").run_id, team.board.redis
        assert team.warnings() == []
        server.kill()
        with pytest.raises(Unavailable, match="Cannot use Redis") as refused:
            team.submit(work_on(repo, "down"), by="ann")
        assert server.password not in str(refused.value)
        server.start()
        assert (team.run(run_id).status, team.board.queue.job_ids) == ("queued", [run_id])
        for share in (1.05, 0.5):  # nearly full, and over full
            redis.config_set("maxmemory", int(redis.info("memory")["used_memory"] * share))
            with pytest.raises(Unavailable, match="is full"):
                team.submit(work_on(repo, "full"), by="ann")
        with pytest.raises(Unavailable, match="is full"):
            team.cancel(run_id, by="ann")
        assert [(run.run_id, run.status) for run in team.runs().runs] == [(run_id, "queued")]
        redis.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru", "appendfsync", "everysec")
        with pytest.raises(DependencyFailed, match="noeviction"):
            team.submit(work_on(repo, "evicting"), by="ann")
        assert "appendfsync always" in team.warnings()[0]
        with pytest.raises(DependencyFailed, match="Check the password"):
            Team(server.url.replace(server.password, "wrong")).ping()
        redis.set(FORMAT, 2)
        with pytest.raises(BadInput, match="Upgrade"):
            Team(server.url).runs()


@pytest.mark.parametrize(
    "url",
    ["localhost:6379", "http://:hunter2secret@x", "redis://:hunter2/secret@x", "redis://:hunter2#secret@x", "redis://"],
)
def test_a_wrong_address_is_refused_without_being_quoted(url):
    with pytest.raises(BadInput) as refused:
        Team(url)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    "url", ["redis://:hunter2secret@x/1", "rediss://ann:hunter2secret@x", "unix:///r.sock?db=2&password=hunter2secret"]
)
def test_the_password_is_a_secret_wherever_it_turns_up(url):
    assert "hunter2" not in address.shown(url) + Redactor({"REDFIRST_REDIS": url}).text(f"{url} hunter2secret")


def test_a_command_with_no_redis_says_so(command, repo):
    assert "REDFIRST_REDIS" in command("submit", repo, "--target", "shop")[1]["reason"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        code, said = command("runs", "--redis", f"redis://127.0.0.1:{closed.getsockname()[1]}")
    assert (code, "Cannot use Redis" in said["reason"]) == (3, True)


@pytest.mark.parametrize("whole", [True, False])
def test_a_local_repo_travels_with_its_history_and_tags_unless_that_is_large(tmp_path, monkeypatch, whole):
    repo = make_shop(tmp_path)
    git(repo, "tag", "-a", "v1", "-m", "One")
    git(repo, "checkout", "-b", "side")
    commit(repo, {"side.py": ""})
    git(repo, "checkout", "main")
    commit(repo, {"a.py": ""}, "A")
    git(repo, "merge", "--no-ff", "side", "-m", "Merge")
    git(repo, "checkout", "side")
    private = commit(repo, {"private.py": ""})
    git(repo, "checkout", "main")
    monkeypatch.setattr(sources, "_RECENT", 2)
    monkeypatch.setattr(sources, "LARGEST_HISTORY", 10**6 * whole)
    origin = sources.pin(str(repo), pr=False, against="side~1")
    there, notes = sources.check_out(origin, sources.pack(origin), tmp_path / "there.git")
    git(there.path, "fsck", "--full")
    assert git(there.path, "log", "--first-parent", "--format=%s").split()[:2] == ["Merge", "A"]
    assert (git(there.path, "tag"), bool(notes), there.contains(private, private)) == ("v1", not whole, False)
    assert there.resolve("refs/against") == git(repo, "rev-parse", "side~1")


def test_shared_values_expire_and_can_be_claimed_once(team):
    shared = team.shared("deliveries")
    assert [shared.put("a", value, only_new=True) for value in "12"] == [True, False]
    shared.put("brief", "x", seconds=0.05)
    until(lambda: shared.items() == {"a": "1"})
    assert (team.shared("tokens").get("a"), shared.delete("a"), shared.delete("a")) == (None, True, False)


def test_a_damaged_card_does_not_hide_the_others(team, repo):
    damaged, _ = team.submit_all([work_on(repo, 1), work_on(repo, 2)], by="ann")
    team.board.redis.set(key(damaged.run_id), b'{"version": 2}')
    assert [run.status for run in team.runs().runs] == ["queued", "set-aside"]
    assert "newer redfirst" in team.result(damaged.run_id).reason
    team.cancel(damaged.run_id, by="ann")
    assert [run.status for run in team.runs(status="queued").runs] == ["queued"]
