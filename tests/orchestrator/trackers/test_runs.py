"""Whole runs that start from a tracker's stand-in or a repo's URL, and end in a pull or merge request."""

import pytest
from fake_provider import FakeProvider, create, submit
from fake_tracker import TOKEN, FakeTracker, basic, forget_tokens
from repos import commit, git
from shop import (
    BUG,
    FIX,
    ISSUE,
    PRICES,
    TEST,
    TEST_FILE,
    TEST_ID,
    WRITE_FIX,
    cli_json,
    logged,
    make_patch,
    make_shop,
    run_with,
)

from redfirst import orchestrator
from redfirst.orchestrator.trackers import clones, pulls
from redfirst.sandbox.git.repository import Repository

TITLE = "discount takes off cents, tell @everyone"
BODY = ISSUE.partition("\n")[2]
FIXED = {"shop/prices.py": PRICES.replace(BUG, FIX)}
WEAK = [create(TEST_FILE, TEST.replace("== 1800", "!= 1990")), submit(TEST_ID)]


@pytest.fixture(autouse=True)
def no_tokens(monkeypatch):
    forget_tokens(monkeypatch)


def linked(repo, site, monkeypatch):
    site.log_in(monkeypatch)
    git(repo, "remote", "add", "origin", site.git_url)


def holding_token(*folders):
    secrets = [TOKEN, basic("oauth2")[6:], basic("x-access-token")[6:]]
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file for file in files if any(secret.encode() in file.read_bytes() for secret in secrets)]


@pytest.mark.slow
def test_from_two_private_urls_to_a_pull_request_with_the_evidence(tmp_path, home, monkeypatch):
    repo = make_shop(tmp_path)
    with FakeTracker("github", title=TITLE, body=BODY, comments=["Same here."], private=True, repo=repo) as site:
        site.log_in(monkeypatch)
        code, result = cli_json(
            "run", site.git_url, "--issue", site.issue_url, "--patch", make_patch(repo, FIXED), "--pr"
        )
        assert (code, result["outcome"]) == (0, "fixed"), result["reason"]
        kept = clones.local(site.git_url)
    [request] = site.opened
    assert (request["head"]["ref"], request["base"], request["draft"]) == (result["branch"], "main", False)
    assert result["pull_request"] == request["html_url"]
    assert git(site.bare, "rev-parse", result["branch"]) == git(kept, "rev-parse", result["branch"])
    assert git(site.bare, "branch", "--format=%(refname:short)").split() == ["main", result["branch"]]
    anchor = git(kept, "log", "-1", "--format=%(trailers:key=Redfirst-Record,valueonly)", result["branch"]).split()[1]
    for evidence in ("Fixes #7", f"`{result['tests'][0]}`", "1990", "`no-regressions`", anchor):
        assert evidence in request["body"]
    assert "@everyone" not in request["title"] + request["body"]
    assert str(home) not in request["body"]
    assert holding_token(home) == []
    assert len(orchestrator.verify_audit(result["run_id"]).commits) == 2
    assert [run.pull_request for run in orchestrator.runs(repo=site.git_url).runs] == [result["pull_request"]]


@pytest.mark.slow
def test_a_merge_request_that_fails_is_opened_once_by_resume(tmp_path, home, monkeypatch):
    repo = make_shop(tmp_path)
    marker = tmp_path / "ran"
    git(repo, "config", "credential.helper", f"!touch {marker}")
    git(repo, "config", "http.proxy", "unusable://")
    with FakeTracker("gitlab", title=TITLE, body="See below.", comments=[BODY], repo=repo) as site:
        linked(repo, site, monkeypatch)
        site.faults["POST merge_requests"] = [(500, {}, {"message": "Oops"}), "lose the answer"]
        failed = orchestrator.run(repo, issue=site.issue_url, pr=True)
        assert (failed.outcome, failed.exit_code, site.opened) == ("error", 3, [])
        assert failed.branch and "request is not open" in failed.reason
        result = orchestrator.resume(failed.run_id)
    [request] = site.opened
    assert (result.outcome, result.pull_request) == ("reproduced", request["web_url"])
    assert request["title"].startswith("Draft: Test: discount")
    assert (request["source_branch"], request["target_branch"]) == (failed.branch, "main")
    assert "Fixes" not in request["description"]
    assert result.usage.test_runs == failed.usage.test_runs
    assert (len(logged(result, "pull-request")), len(logged(result, "delivery"))) == (1, 1)
    assert not marker.exists()
    assert holding_token(home, repo) == []


@pytest.mark.slow
def test_a_run_from_jiras_wiki_markup(tmp_path):
    body = "h2. Steps\n{code:java}\n>>> from shop.prices import discount\n>>> discount(2000, 10)\n1990\n{code}\n"
    with FakeTracker("jira", title=TITLE, body=f"{body}I expected {{{{1800}}}}.") as site:
        result = orchestrator.run(make_shop(tmp_path), issue=site.issue_url)
    assert (result.outcome, result.oracle) == ("reproduced", "expected-value")
    assert logged(result, "started")[0].inputs["issue_url"] == site.issue_url


@pytest.mark.slow
@pytest.mark.parametrize(("verb", "opened"), [("approve", 1), ("reject", 0)])
def test_a_waiting_run_sends_nothing_until_it_is_approved(tmp_path, monkeypatch, verb, opened):
    repo = make_shop(tmp_path)
    with FakeTracker("github", repo=repo) as site, FakeProvider(test_writer=[WEAK], implementer=[WRITE_FIX]) as model:
        linked(repo, site, monkeypatch)
        paused = run_with(model, repo, pr=True)
        assert (paused.exit_code, git(site.bare, "branch", "--list", "redfirst*")) == (4, "")
        assert orchestrator.resume(paused.run_id) == paused
        result = getattr(orchestrator, verb)(paused.run_id, reason="I read it")
    assert (len(site.opened), bool(result.pull_request)) == (opened, bool(opened))
    assert "I read it" in site.opened[0]["body"] if opened else "was rejected" in result.notes[-1]


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_what_would_stop_a_request_is_found_before_the_run_begins(tmp_path, monkeypatch, kind):
    repo = make_shop(tmp_path)

    def refused(told):
        with pytest.raises(orchestrator.BadInput, match=told):
            orchestrator.run(repo, issue_text=ISSUE, pr=True)

    with FakeTracker(kind, repo=repo) as site:
        refused("needs a remote")
        git(repo, "remote", "add", "origin", site.git_url.replace("://", "://ci:old-secret@"))
        refused(f"knows no project on GitHub or GitLab at {site.git_url}")
        site.log_in(monkeypatch, "")
        refused("needs a token")
        site.log_in(monkeypatch, "expired-token")
        refused("401")
        site.log_in(monkeypatch)
        site.may_push = False
        refused("may not push")
        site.may_push = True
        site.faults["GET info/refs"] = [(403, {}, b"")]
        refused("403")
        commit(repo, {"secret.txt": "not for the public"})
        refused("would publish it")
        git(repo, "checkout", "-b", "mine")
        refused("no branch `mine`")
    assert orchestrator.runs().total == 0
    assert [method for method, _, _ in site.seen if method != "GET"] == []


def test_a_kept_clone_follows_its_remote_and_keeps_delivered_branches(tmp_path):
    repo = make_shop(tmp_path / "naïve folder")
    kept = clones.local(f"file://{repo}")
    git(kept, "branch", "redfirst/mine")
    (kept / "refs/heads/main.lock").touch()
    git(repo, "checkout", "-b", "next")
    newer = commit(repo, {"a.txt": "a"})
    git(repo, "branch", "-f", "main")
    git(repo, "branch", "redfirst/mine")
    assert clones.local(f"file://{repo}/") == kept
    assert [git(kept, "rev-parse", name) == newer for name in ("HEAD", "main", "redfirst/mine")] == [True, True, False]


def test_a_url_that_cannot_be_cloned(tmp_path, home, monkeypatch):
    with FakeTracker("github", private=True, repo=make_shop(tmp_path)) as site, FakeTracker("github") as other:
        code, result = cli_json("run", site.git_url, "--issue", "-", stdin=ISSUE)
        assert (code, "if it is private" in result["reason"]) == (2, True)
        with pytest.raises(orchestrator.BadInput, match="holds a password") as raised:
            orchestrator.run(site.git_url.replace("://", f"://me:{TOKEN}@"), issue_text=ISSUE)
        with pytest.raises(orchestrator.BadInput, match="--head"):
            orchestrator.check(site.git_url, base="main")
        site.log_in(monkeypatch)
        site.faults["GET info/refs"] = [(301, {"Location": f"{other.git_url}/info/refs?service=git-upload-pack"}, b"")]
        with pytest.raises(orchestrator.BadInput, match="follows no redirect"):
            orchestrator.run(site.git_url, issue_text=ISSUE)
    assert TOKEN not in str(raised.value)
    assert (other.seen, list(home.glob("clones/*.git"))) == ([], [])


@pytest.mark.slow
def test_check_takes_both_urls(tmp_path):
    repo = make_shop(tmp_path)
    git(repo, "checkout", "-b", "change")
    commit(repo, {**FIXED, TEST_FILE: TEST})
    with FakeTracker("gitlab", body=BODY, comments=["Unseen."], repo=repo) as site:
        code, result = cli_json("check", site.git_url, "--base", "main", "--head", "change", "--issue", site.issue_url)
    assert (code, result["tests"]) == (0, [TEST_ID])
    assert "only with a token" in result["notes"][0]


@pytest.mark.parametrize("kind", ["github", "jira"])
def test_a_private_issue_is_not_published_in_a_public_project(tmp_path, monkeypatch, kind):
    repo = make_shop(tmp_path)
    with FakeTracker("gitlab", repo=repo) as forge, FakeTracker(kind, body=BODY, private=True) as tracker:
        linked(repo, forge, monkeypatch)
        tracker.log_in(monkeypatch)
        with pytest.raises(orchestrator.BadInput, match="would publish the issue"):
            orchestrator.run(repo, issue=tracker.issue_url, pr=True)
        tracker.private = False
        assert pulls.destination(Repository(repo), git(repo, "rev-parse", "HEAD"), tracker.issue_url).target == "main"
