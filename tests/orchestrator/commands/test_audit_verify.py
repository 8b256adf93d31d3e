"""A log held against what lies outside it: commits, the policy, signatures, in-toto."""

import json
import shutil
import subprocess
import time

import pytest
from google.protobuf import json_format
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import STATEMENT_TYPE_URI, Statement
from logs import BRANCH, TREE, begin, decision, deliver, rewrite, seal, transition
from repos import commit, git, make_repo
from shop import BUG, FIX, ISSUE, PRICES, cli, cli_json, logged, make_patch, make_shop

from redfirst import orchestrator
from redfirst.orchestrator.commands.audit import verify_run
from redfirst.orchestrator.commands.audit.attestation import statement
from redfirst.orchestrator.commands.audit.verify import sign_run
from redfirst.policies.approvals import Known
from redfirst.policies.budget import Budget, Usage
from redfirst.policies.errors import BadInput
from redfirst.policies.events import Answered, Decided, Delivered


def verify(log, **options):
    return verify_run(str(log), **options)


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"a.py": ""})


@pytest.fixture
def log(repo):
    """Its records: started, skill, transition, decision, delivery, seal."""
    return deliver(repo)


def test_a_delivered_commit_is_checked(repo, log):
    found = verify(log, strict=True)
    assert (found.ok, found.commits, found.unchecked) == (True, (git(repo, "rev-parse", BRANCH),), ())


@pytest.mark.parametrize(
    ("how", "told"),
    [
        ({"kind": "source"}, "not a decision that allowed"),
        ({"judged": TREE}, "does not hold the tree"),
        ({"trailer": ""}, "has no Redfirst-Record"),
        ({"trailer": "Redfirst-Record: 99 {record.hash}"}, "which the log lacks"),
        ({"trailer": "Redfirst-Record: {record.seq} {record.prev}"}, "another hash"),
        ({"trailer": "Redfirst-Record: 3 {record.prev}"}, "not a decision"),
    ],
)
def test_a_commit_that_the_log_did_not_allow_fails(repo, how, told):
    found = verify(deliver(repo, **how))
    assert (found.ok, found.failed, found.commits) == (False, "commits", ())
    assert told in found.problem


@pytest.mark.parametrize("hide", ["nothing", "delivery", "delivery and id"])
def test_a_log_rewritten_whole_is_caught_by_the_branch(log, hide):
    def forge(entries):
        entries[0]["data"]["sandbox"] = "docker"
        if "delivery" in hide:
            del entries[4]
        if "id" in hide.split():
            entries[0]["data"]["run_id"] = "another"

    rewrite(log, forge)
    found = verify(log)
    assert (found.ok, found.failed, found.first_bad) == (False, "commits", 4)


def test_a_repo_that_has_moved_is_not_reported_as_checked(repo, log, tmp_path):
    moved = repo.rename(tmp_path / "moved")
    found = verify(log)
    assert (found.ok, found.commits) == (True, ())
    assert f"not checked: The repo {repo} is not here" in cli("audit", "verify", log).stdout
    assert not verify(log, strict=True).ok
    assert len(verify(log, repo=moved, strict=True).commits) == 1
    with pytest.raises(BadInput, match="not a git repository"):
        verify(log, repo=tmp_path)


def test_a_commit_that_is_gone_is_not_reported_as_checked(repo, log):
    tip = git(repo, "rev-parse", BRANCH)
    git(repo, "branch", "-D", BRANCH)
    assert verify(log).commits == (tip,)
    git(repo, "reflog", "expire", "--expire=now", "--all")
    git(repo, "gc", "--prune=now")
    found = verify(log)
    assert (found.ok, found.commits) == (True, ())
    assert found.unchecked == (f"The delivered commit {tip[:12]} is not in {repo}.",)


def test_a_copy_elsewhere_is_only_named_but_an_amended_branch_fails(repo, log):
    commit(repo, {"b.py": ""})
    git(repo, "cherry-pick", "-x", BRANCH)
    found = verify(log)
    assert (found.ok, len(found.commits), len(found.unchecked)) == (True, 1, 1)
    git(repo, "switch", BRANCH)
    (repo / "a.py").write_text("unjudged = 1\n")
    git(repo, "commit", "-a", "--amend", "--no-edit")
    assert verify(log).failed == "commits"


@pytest.mark.parametrize("odd", ["--all", "a\0b", "\udc80", "x" * 5000, "a\nb"])
def test_odd_names_in_a_log_reach_no_command_and_crash_nothing(repo, odd):
    as_repo = verify(seal(begin(repo=f"/{odd}")))
    as_commit = verify(seal(begin(Delivered(branch="b", commits=(odd,)), repo=str(repo))))
    as_branch = verify(seal(begin(Delivered(branch=odd, commits=(TREE,)), repo=str(repo))))
    assert (as_commit.failed, len(as_repo.unchecked), len(as_branch.unchecked)) == ("commits", 1, 1)
    assert json.loads(json.dumps(as_repo.model_dump()))["commits"] == []


def test_the_result_beside_a_log_anchors_it_whichever_command_wrote_it(log):
    result = log.with_name("result.json")
    result.write_text(json.dumps({"verdict": "pass", "audit_head": verify(log).head}))
    rewrite(log, lambda entries: entries[-1]["data"].update(outcome="fixed"))
    assert verify(log).first_bad == 6
    result.write_text("{")
    assert "result.json" in verify(log).unchecked[0]


SPENT = Decided(
    gates=(),
    tree="",
    allowed=False,
    rules=("budget",),
    facts={"budget": Budget().model_dump(), "usage": Usage().model_dump()},
)
REFUSED = decision(kind="source")


def test_honest_answers_replay():
    events = [decision(), REFUSED, decision(gates=()), transition(), transition("intake", "reviewer"), SPENT]
    found = verify(seal(begin(*events)), replay=True)
    assert (found.ok, found.replayed) == (True, 6)


@pytest.mark.parametrize(
    ("event", "lie"),
    [
        (REFUSED, {"allowed": True}),
        (REFUSED, {"findings": ()}),
        (REFUSED, {"findings": (REFUSED.findings[0].model_copy(update={"waived": True}),)}),
        (decision(), {"tree": "f" * 40}),
        (decision(), {"rules": ("allowed-edits", "passes")}),
        (decision(), {"gates": ("allowed-edits", "passes"), "rules": ("allowed-edits", "passes")}),
        (decision(), {"facts": None}),
        (transition("intake", "reviewer"), {"allowed": True}),
        (transition(), {"target": "deliver"}),
        (SPENT, {"allowed": True}),
        (SPENT, {"facts": {}}),
    ],
)
def test_an_answer_that_does_not_follow_from_its_facts_shows_only_in_replay(event, lie):
    log = seal(begin(decision(), event.model_copy(update=lie), REFUSED.model_copy(update={"allowed": True})))
    assert verify(log).ok
    found = verify(log, replay=True)
    assert (found.ok, found.failed, found.first_bad) == (False, "replay", 4)


@pytest.mark.parametrize(
    ("event", "then"),
    [
        (decision(gates=("api-intact",)), {"revisions": {}}),
        (decision(), {"revisions": {"allowed-edits": 99}}),
        (transition(), {"revision": 0}),
    ],
)
def test_an_answer_under_another_revision_is_counted_and_is_no_damage(event, then):
    log = seal(begin(decision(), event.model_copy(update={**then, "facts": {"a_field_that_is_gone": 1}})))
    found = verify(log, replay=True)
    assert (found.ok, found.replayed, found.not_replayed) == (True, 1, 1)
    assert any("1 answer was not replayed (record 4)" in note for note in found.unchecked)
    assert verify(log, replay=True, strict=True).failed == "strict"


def test_a_record_that_is_not_replayed_excuses_no_other():
    old = decision(gates=("api-intact",)).model_copy(update={"revisions": {}})
    found = verify(seal(begin(old, REFUSED.model_copy(update={"allowed": True}))), replay=True)
    assert (found.failed, found.first_bad, found.not_replayed) == ("replay", 4, 1)


def test_a_redaction_leaves_an_answer_unchecked_and_another_release_excuses_none():
    secrets = {"API_KEY": "hunter2hunter2"}
    harmless = decision(kind="source", path="hunter2hunter2.py")
    assert verify(seal(begin(harmless, secrets=secrets)), replay=True).ok
    near = decision(gates=("frozen-intact",), path="sk-" + "a" * 30, frozen_files=("sk-" + "b" * 30,))
    assert near.allowed
    log = seal(begin(near))
    found = verify(log, replay=True)
    assert (found.ok, found.not_replayed) == (True, 1) and "a secret was removed" in found.unchecked[-1]
    assert verify(log, replay=True, strict=True).failed == "strict"
    problem = verify(seal(begin(REFUSED.model_copy(update={"allowed": True}), redfirst="0.0.1")), replay=True).problem
    assert "written by redfirst 0.0.1, and this is" in problem


def test_an_unattended_approval_of_a_run_over_mcp_does_not_replay():
    said = Answered(approved=True, subject="it", by="Ada", known=Known(door="queue", user="ada", terminal=False))
    assert verify(seal(begin(said)), replay=True).ok
    assert "refused (attended-approval)" in verify(seal(begin(said, command="mcp")), replay=True).problem
    assert verify(seal(begin(said.model_copy(update={"known": None}), command="mcp")), replay=True).ok


def make_key(folder, name):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / f"{name}.signers").write_text(f"{name}@example.org {(folder / f'{name}.pub').read_text()}")
    return folder / name, folder / f"{name}.signers"


def test_a_signature_binds_the_log_to_an_allowed_signer(log, tmp_path):
    (key, signers), (other_key, others) = make_key(tmp_path, "dev"), make_key(tmp_path, "ops")
    assert "not signed" in verify(log, signers=signers).problem
    assert cli("audit", "sign", log.parent.name, "--key", key).returncode == 0
    assert "signed by: dev@example.org" in cli("audit", "verify", log, "--signers", signers).stdout
    assert (verify(log).signed_by, len(verify(log).unchecked)) == ((), 1)
    assert verify(log, signers=others).failed == "signature"

    _, stored = sign_run(str(log), other_key)
    signers.write_bytes((signers.read_text() + others.read_text()).replace("\n", "\r\n").encode("utf-16"))
    assert verify(log, signers=signers).signed_by == ("dev@example.org", "ops@example.org")

    signed_head = verify(log).head
    rewrite(log, lambda entries: entries[-1]["data"].update(outcome="fixed"))
    assert "not as it was signed" in verify(log, signers=signers).problem
    stored.write_text(stored.read_text().replace(signed_head, verify(log).head))
    assert "No signature of the log is a valid one" in verify(log, signers=signers).problem
    stored.write_text("[")
    assert verify(log, signers=signers).failed == "signature"


def test_a_key_that_only_an_agent_holds_can_sign(log, tmp_path, tmp_path_factory, monkeypatch):
    key, signers = make_key(tmp_path, "dev")
    socket = tmp_path_factory.mktemp("s") / "a"  # a socket's path must be short
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            while subprocess.run(["ssh-add", "-q", key], capture_output=True).returncode == 2:
                assert agent.poll() is None
                time.sleep(0.02)
            key.unlink()
            sign_run(str(log), key.with_suffix(".pub"))
        finally:
            agent.terminate()
    assert verify(log, signers=signers).signed_by == ("dev@example.org",)


def test_bad_keys_signers_and_logs_are_named(log, tmp_path, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    key, signers = make_key(tmp_path, "dev")
    for wrong, told in ((tmp_path / "none", "no key file"), (signers, "could not sign")):
        with pytest.raises(BadInput, match=told):
            sign_run(str(log), wrong)
    for wrong in (key, key.with_suffix(".pub")):
        with pytest.raises(BadInput, match="names no signer"):
            verify(log, signers=wrong)
    log.write_bytes(log.read_bytes()[:-50])
    for vouch in (lambda: sign_run(str(log), key), lambda: statement(log)):
        with pytest.raises(BadInput, match="Record 6 of the audit log is cut short"):
            vouch()
    assert not list(log.parent.glob("*.signatures"))


def load_in_toto(text):
    loaded = Statement.copy_from_pb(json_format.Parse(text, statement_pb2.Statement()))
    loaded.validate()
    assert loaded.pb.type == STATEMENT_TYPE_URI
    return [dict(subject.digest) for subject in loaded.pb.subject], loaded.pb.predicate


def test_the_statement_of_a_check_names_the_judged_tree_and_keeps_the_issue_out():
    log = seal(begin(REFUSED, command="check", inputs={"head": None, "issue": "private words"}), "fail")
    text = cli("audit", "export", log).stdout
    subjects, predicate = load_in_toto(text)
    assert (subjects, predicate["outcome"]) == ([{"gitTree": TREE}], "fail")
    assert predicate["log"]["head"] == verify(log).head
    assert "private words" not in text
    with pytest.raises(BadInput, match="nothing to attest"):
        statement(seal(begin(SPENT)))


@pytest.mark.slow
def test_a_real_run_verifies_replays_and_exports_from_a_clone(tmp_path):
    repo = make_shop(tmp_path)
    patch = make_patch(repo, {"shop/prices.py": PRICES.replace(BUG, FIX)})
    result = orchestrator.run(repo, issue_text=ISSUE, patch=patch)
    commits = git(repo, "rev-list", "--reverse", f"main..{result.branch}").split()
    git(tmp_path, "clone", "--no-local", repo, "clone")
    shutil.rmtree(repo)

    code, found = cli_json("audit", "verify", result.run_id, "--replay", "--strict", "--repo", tmp_path / "clone")

    assert (code, found["commits"], len(commits)) == (0, commits, 2)
    assert found["replayed"] == len(logged(result, "decision") + logged(result, "transition"))
    assert cli("audit", "export", result.run_id, "-o", tmp_path / "out.json").returncode == 0
    subjects, predicate = load_in_toto((tmp_path / "out.json").read_text())
    assert (subjects, predicate["outcome"]) == ([{"gitCommit": commit} for commit in reversed(commits)], "fixed")
