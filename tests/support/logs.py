"""Audit logs that the real writer wrote, with answers that the real policy gave."""

import json
from importlib.metadata import version

from repos import commit, git

from redfirst.orchestrator.runs.store import RunFolder
from redfirst.policies.audit.log import AuditLog
from redfirst.policies.audit.records import GENESIS, canonical, digest
from redfirst.policies.audit.secrets import Redactor
from redfirst.policies.budget import Usage
from redfirst.policies.engine import judge
from redfirst.policies.events import Decided, Delivered, ModelCalled, Sealed, SkillChosen, Started, Transition
from redfirst.policies.evidence import Evidence
from redfirst.policies.facts import Change
from redfirst.policies.transitions import Move, Stage, may_move

TREE = "a" * 40
BRANCH = "redfirst/work"


def begin(*events, skill="tidy", secrets=None, **started):
    folder = RunFolder.create()
    log = AuditLog(folder.audit, Redactor(secrets or {}))
    usual = {"command": "run", "redfirst": version("redfirst"), "repo": "/no/such/repo", "base": "b" * 40}
    log.append(Started(run_id=folder.id, sandbox="bubblewrap", **{**usual, **started}))
    for event in (SkillChosen(name=skill, origin="user", hash="c" * 64, why="named"), *events):
        log.append(event)
    return log


def seal(log, outcome="improved", final=True):
    log.append(Sealed(outcome=outcome, reason="", usage=Usage(), final=final))
    return log.path


def decision(*, kind="tests", tree=TREE, agent="test-writer", path="a.py", gates=("allowed-edits",), **facts):
    """Allowed, unless the change is of another kind than tests."""
    changes = (Change(path=path, status="added", kind=kind),)
    evidence = Evidence(tree=tree, changes=changes, may_edit=("tests",), **facts)
    return Decided.of(gates, evidence, judge(gates, evidence), "write", agent)


def transition(source="planner", target="test-writer"):
    stages = (Stage(name="write", agent="test-writer", gates=()),)
    move = Move(source=source, target=target, base_tree=TREE, stages=stages, passed=(), attempts=4)
    answer = may_move(move)
    facts = move.model_dump(mode="json")
    return Transition(source=source, target=target, allowed=answer.allowed, rules=answer.rules, facts=facts)


def model_call(agent, tokens, dollars):
    said = {"settings": {}, "seconds": 1, "request": [], "response": ""}
    return ModelCalled(agent=agent, model="m", input_tokens=tokens - 10, output_tokens=10, dollars=dollars, **said)


def deliver(repo, *, kind="tests", trailer="Redfirst-Record: {record.seq} {record.hash}", judged=None):
    """A run that leaves one commit on BRANCH. Returns the log's path."""
    log = begin(transition(), repo=str(repo))
    git(repo, "switch", "-c", BRANCH)
    commit(repo, {"tests/test_new.py": "def test_new(): ...\n"})
    record = log.append(decision(kind=kind, tree=judged or git(repo, "rev-parse", "HEAD^{tree}")))
    quoted = f"Redfirst-Run: other\nRedfirst-Record: 1 {GENESIS}" if trailer else ""
    trailers = f"Redfirst-Run: {log.path.parent.name}\n{trailer.format(record=record)}"
    git(repo, "commit", "--amend", "-m", f"Test it\n\n{quoted}\n\n{trailers}")
    log.append(Delivered(branch=BRANCH, commits=(git(repo, "rev-parse", "HEAD"),)))
    git(repo, "switch", "main")
    return seal(log)


def rewrite(path, change):
    """As a forger would: `change` edits the list of records, and every number and hash is made anew."""
    entries, head, lines = [json.loads(line) for line in path.read_bytes().splitlines()], GENESIS, []
    change(entries)
    for seq, entry in enumerate(entries, start=1):
        body = {**{key: value for key, value in entry.items() if key != "hash"}, "seq": seq, "prev": head}
        head = digest(canonical(body))
        lines.append(canonical({**body, "hash": head}) + b"\n")
    path.write_bytes(b"".join(lines))
