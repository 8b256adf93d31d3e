"""The Action's steps, run as a runner would run them, for a private repo on a stand-in for GitHub."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from fake_tracker import TOKEN, FakeTracker, forget_tokens, review
from repos import commit, git, write
from shop import BUG, FIX, PRICES, TEST, TEST_FILE, make_shop

from redfirst.orchestrator import BadInput
from redfirst.orchestrator.action.change import Change, NoChange, change_of
from redfirst.orchestrator.action.event import read_event
from redfirst.orchestrator.action.history import History
from redfirst.sandbox.environments import interpreters

ROOT = Path(__file__).parents[3]
STEPS = {step.get("id"): step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]}
FIXED = {"shop/prices.py": PRICES.replace(BUG, FIX)}
ZEROS, GONE = "0" * 40, "9" * 40


class Job:
    """`repo` is a developer's clone, from which `push` updates the server."""

    def __init__(self, repo, github, folder, monkeypatch):
        self.repo, self.github, self._folder, self._monkeypatch = repo, github, folder, monkeypatch
        self.workspace, self.temp = folder / "workspace", folder / "temp"
        self.temp.mkdir()
        self.set(GITHUB_SERVER_URL=github.url, GITHUB_REPOSITORY="acme/shop", GITHUB_TOKEN=TOKEN)
        self.set(GITHUB_TRIGGERING_ACTOR="reviewer", RUNNER_TEMP=self.temp, RUNNER_TOOL_CACHE=folder / "tools")

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def push(self, ref, files, *, onto="main"):
        git(self.repo, "checkout", "--detach", git(self.github.bare, "rev-parse", onto))
        made = commit(self.repo, files)
        git(self.repo, "push", "--force", str(self.github.bare), f"HEAD:{ref}")
        return made

    def start(self, name, ref, *, shallow=True, **payload):
        """Checks out as actions/checkout does, and keeps no credentials."""
        sha = git(self.github.bare, "rev-parse", f"{ref}^{{commit}}")
        shutil.rmtree(self.workspace, ignore_errors=True)
        git(self._folder, "init", str(self.workspace))
        wanted = ["--depth=1"] if shallow else ["+refs/heads/*:refs/remotes/origin/*"]
        git(self.workspace, "fetch", f"file://{self.github.bare}", *wanted, ref)
        git(self.workspace, "checkout", "--detach", sha)
        git(self.workspace, "remote", "add", "origin", f"{self.github.url}/acme/shop")
        (self.temp / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        self.set(GITHUB_EVENT_NAME=name, GITHUB_REF=ref, GITHUB_SHA=sha, GITHUB_EVENT_PATH=self.temp / "event.json")

    def change(self, base=""):
        event = read_event()
        shutil.rmtree(self.temp / "clone", ignore_errors=True)
        history = History(self.workspace, event.repo_url, event.sha, self.temp / "clone")
        return change_of(event, history, base=base, head="")

    def step(self, name, *, cwd=None, **env):
        step = STEPS[name]
        files = {variable: self.temp / variable for variable in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        env = {**os.environ, **dict.fromkeys(step.get("env", ()), ""), "GITHUB_TOKEN": TOKEN, **files, **env}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=cwd or self.workspace, env=env, capture_output=True, text=True)
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        summary = files["GITHUB_STEP_SUMMARY"].read_text()
        print(log := done.stdout + done.stderr)
        return SimpleNamespace(code=done.returncode, outputs=outputs, summary=summary, log=log)

    def check(self, **env):
        """With the redfirst under test in the place of an installed one."""
        folder = self.temp / "redfirst-env"
        if not folder.exists():
            venv.create(folder, symlinks=True)
            added = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
            lines = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), added]
            [packages] = folder.glob("lib/*/site-packages")
            (packages / "under_test.pth").write_text("\n".join(lines))
        return self.step("check", **env)


@pytest.fixture
def job(tmp_path, monkeypatch):
    forget_tokens(monkeypatch)
    repo = make_shop(tmp_path, {"redfirst.toml": 'frozen = ["terms.md"]\n', "terms.md": "1\n"})
    with FakeTracker("github", private=True, repo=repo) as github:
        yield Job(repo, github, tmp_path, monkeypatch)


def pull_request(base, head):
    return {"base": {"ref": "main", "sha": base}, "head": {"ref": "main", "sha": head}, "labels": []}


@pytest.mark.parametrize("shallow", [True, False])
def test_each_event_is_compared_with_its_own_base(job, shallow):
    first = git(job.repo, "rev-parse", "main")
    main = job.push("refs/heads/main", {"a": "1"})
    one = job.push("refs/heads/topic", {"b": "1"})
    two = job.push("refs/heads/topic", {"b": "2"}, onto="topic")
    fork = job.push("refs/pull/8/head", {"c": "1"})
    git(job.github.bare, "-c", "tag.gpgSign=false", "tag", "-am", "Release", "v1", two)
    for name, ref, payload, expected in [
        ("push", "refs/heads/topic", {"before": one}, Change(one, two)),
        ("push", "refs/heads/topic", {"before": ZEROS}, Change(main, two)),
        ("push", "refs/heads/topic", {"before": GONE}, Change(main, two)),
        ("push", "refs/heads/main", {"before": GONE, "commits": [{"id": main}]}, Change(first, main)),
        ("push", "refs/tags/v1", {"before": ZEROS}, Change(main, two)),
        ("workflow_dispatch", "refs/heads/topic", {}, Change(main, two)),
        ("workflow_dispatch", "refs/heads/main", {}, Change(first, main)),
        # The fork's commit is on no branch, and the payload's base lags behind.
        ("pull_request_target", "refs/heads/main", {"pull_request": pull_request(first, fork)}, Change(main, fork)),
    ]:
        job.start(name, ref, shallow=shallow, **payload)
        assert job.change() == expected, (name, ref, payload)
    job.start("issue_comment", "refs/heads/topic", shallow=shallow)
    assert [job.change(base).base for base in ("main", "HEAD^", first)] == [main, one, first]
    with pytest.raises(BadInput, match="names no change"):
        job.change()
    assert git(job.workspace, "rev-parse", "--is-shallow-repository") == str(shallow).lower()


def test_an_event_that_brings_no_change_says_why(job):
    git(job.github.bare, "tag", "v1", "main")
    git(job.repo, "checkout", "--orphan", "pages")
    commit(job.repo, {"index.html": "Hi"})
    git(job.repo, "push", str(job.github.bare), "pages")
    for name, ref, payload, why in [
        ("push", "refs/heads/main", {"before": ZEROS}, "first push"),
        ("workflow_dispatch", "refs/heads/main", {}, "first commit"),
        ("push", "refs/tags/v1", {"before": ZEROS}, "adds nothing"),
        ("push", "refs/heads/pages", {"before": ZEROS}, "history of its own"),
        ("push", "refs/heads/main", {"deleted": True}, "deleted"),
    ]:
        job.start(name, ref, **payload)
        with pytest.raises(NoChange, match=why):
            job.change()


@pytest.mark.slow
def test_a_first_push_is_skipped_and_a_new_branch_fails_until_its_finding_is_waived(job):
    job.start("push", "refs/heads/main", before=ZEROS)
    done = job.check()
    assert (done.code, done.outputs) == (0, {"verdict": "skipped"}) and "nothing was checked" in done.summary

    job.push("refs/heads/topic", FIXED)
    job.start("push", "refs/heads/topic", before=ZEROS)
    done = job.check()
    assert (done.code, done.outputs["verdict"]) == (1, "fail")
    [result] = json.loads(Path(done.outputs["sarif"]).read_text())["runs"][0]["results"]
    finding = result["properties"]["id"]
    resume = done.log.split("\n", 1)[0].replace("stop-commands::", "") + "::\n"
    assert done.log.split(resume)[1].startswith(f"::error title=redfirst {finding},file=shop/prices.py,line=3::")
    assert finding in done.summary

    done = job.check(INPUT_ALLOW=finding, INPUT_REASON="$(touch ran)")
    assert (done.code, done.outputs["verdict"]) == (0, "pass") and not (job.workspace / "ran").exists()
    assert json.loads(Path(done.outputs["sarif"]).read_text())["runs"][0]["results"] == []

    done = job.check(GITHUB_TOKEN="made-up")
    assert (done.code, done.outputs["verdict"]) == (2, "error") and "::error " in done.log and "made-up" not in done.log


@pytest.mark.slow
def test_a_maintainers_approval_allows_a_forks_review_also_in_the_merge_queue(job):
    github = job.github
    base = git(job.repo, "rev-parse", "main")
    github.head = job.push("refs/pull/8/head", {"terms.md": "2\n"})
    github.permissions = {"ann": "maintain"}
    job.start("pull_request", "refs/pull/8/head", shallow=False, pull_request=pull_request(base, github.head))
    done = job.check(INPUT_PULL_REQUEST=f"{github.url}/acme/shop/pull/8")
    assert (done.code, done.outputs["verdict"]) == (4, "review") and done.outputs["review-id"].startswith("review-")

    github.reviews = [review("ann", "APPROVED", github.head)]
    ahead = job.push("refs/heads/ahead", {"README.md": "Hi\n"})
    ref = f"refs/heads/gh-readonly-queue/main/pr-8-{ahead}"
    queued = job.push(ref, {"terms.md": "2\n"}, onto="ahead")
    github.labels = ["refactor"]
    job.start("merge_group", ref, merge_group={"base_sha": ahead, "head_sha": queued, "head_ref": ref})
    done = job.check(INPUT_PULL_REQUEST=ref, INPUT_SKILL_LABELS="refactor")
    assert (done.code, done.outputs["verdict"]) == (0, "pass")
    [log] = [file.read_text() for file in Path(done.outputs["audit"]).glob("*/audit.jsonl")]
    assert f"Approved {github.head}" in log and '"refactor"' in log and TOKEN not in log

    other = job.push("refs/heads/other", {"terms.md": "3\n"})
    job.start("push", "refs/heads/other", before=ZEROS)
    done = job.check(INPUT_PULL_REQUEST=f"{github.url}/acme/shop/pull/8", REDFIRST_ADVISORY="api-intact")
    assert (done.code, done.outputs["verdict"]) == (4, "review") and f"approving {other[:12]}" in done.summary


@pytest.mark.slow
def test_a_job_on_python_3_10_installs_redfirst_on_another_and_tests_the_project_on_its_own(job, tmp_path):
    try:
        old = interpreters.by_version("3.10")
    except BadInput:
        pytest.skip("Python 3.10 is not installed")
    (tmp_path / "tools/Python/new").mkdir(parents=True)
    (tmp_path / "tools/Python/new/x64").symlink_to(sys.base_prefix)
    path = f"{old.parent}:/usr/bin:/bin"
    # A small package stands for redfirst, whose dependencies take minutes to install.
    project = '[project]\nname = "small"\nversion = "1"\nrequires-python = ">=3.11"\n'
    write(tmp_path / "action", {"pyproject.toml": project, "constraints.txt": (ROOT / "constraints.txt").read_text()})
    given = {"PATH": path, "GITHUB_ACTION_PATH": tmp_path / "action", "UV_PYTHON_DOWNLOADS": "never"}
    assert job.step("install", cwd=job.temp, **given).code == 0
    assert list(job.temp.glob("redfirst-env/lib/*/site-packages/small-1.dist-info"))

    shutil.rmtree(job.temp / "redfirst-env")
    on_3_10 = f"import sys\n{TEST}\n\nif sys.version_info[:2] != (3, 10):\n    raise SystemError(sys.version)\n"
    job.push("refs/heads/topic", {**FIXED, TEST_FILE: on_3_10})
    job.start("push", "refs/heads/topic", before=ZEROS)
    assert job.check(PATH=path).outputs["verdict"] == "pass"


@pytest.mark.parametrize("limit", ["0", "1"])
def test_ubuntus_limit_on_user_namespaces_is_lifted_only_if_it_applies_and_is_restored(job, tmp_path, limit):
    programs = {
        "id": "echo 1001",
        "sudo": 'shift; "$@"',
        "python3": "true",
        "bwrap": 'read -r limit < limit; [ "$limit" = 0 ]',
        "sysctl": 'if [ "$1" = -n ]; then read -r limit < limit; echo "$limit"; else echo "${2#*=}" > limit; fi',
    }
    write(tmp_path / "bin", {name: f"#!/bin/sh\n{script}\n" for name, script in programs.items()})
    for name in programs:
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    (setting := tmp_path / "limit").write_text(f"{limit}\n")
    given = {"cwd": tmp_path, "PATH": str(tmp_path / "bin"), "RUNNER_OS": "Linux"}  # the real sysctl is out of reach
    done = job.step("sandbox", **given)
    assert (done.code, setting.read_text(), "lifted" in done.outputs) == (0, "0\n", limit == "1")
    if done.outputs:
        job.step("restore", LIMIT=done.outputs["lifted"], **given)
    assert setting.read_text() == f"{limit}\n"
