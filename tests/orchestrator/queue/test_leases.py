"""Who may write, and what becomes of a run that nobody holds. Time is passed by moving the deadlines in Redis."""

import zlib
from unittest.mock import Mock, patch

import pytest
from crew import work_on

from redfirst.orchestrator import BadInput, settings
from redfirst.orchestrator.queue import admission, leases, presence, retention
from redfirst.orchestrator.queue.errors import LeaseLost, WrongState
from redfirst.orchestrator.queue.store import LATER, LEASES, WORKERS, changed, key, released
from redfirst.orchestrator.queue.transfer import Transfer
from redfirst.orchestrator.runs.store import RunFolder
from redfirst.policies.audit.log import AuditLog
from redfirst.policies.audit.secrets import Redactor
from redfirst.policies.audit.verify import verify
from redfirst.policies.events import Noted

TERMS = leases.Terms(seconds=3600, attempts=3)


@pytest.fixture
def run_id(team, repo):
    return team.submit(work_on(repo), by="ann").run_id


def claim(team, run_id):
    team.board.redis.lrem(team.board.queue.key, 1, run_id)
    return leases.claim(team.board, TERMS, run_id, "w", leases.new_token())


def sweeper(team):
    return leases.Sweeper(team.board, leases.Terms(seconds=1, attempts=TERMS.attempts), Mock())


def run_out(team):
    for name in (LEASES, LATER):
        for entry in team.board.redis.zrange(name, 0, -1):
            team.board.redis.zadd(name, {entry: 0})
    sweeper(team).sweep()


def set_card(lease, **fields):
    lease.fenced(lambda pipe, card, now: lease.board.move(pipe, card, changed(card, now, **fields)))


class Writer:
    """Logs as a run does."""

    def __init__(self, team, run_id, folder):
        self.lease, self.folder = claim(team, run_id), RunFolder.create(folder / run_id)
        self.log = AuditLog(self.folder.audit, Redactor({}))
        self.transfer = Transfer(self.folder, team.board.card(team.board.redis, run_id).revision)

    def note(self, text, *, hears_back=True):
        self.log.append(Noted(text=text))
        delta, move = self.transfer.pack(), self.lease.board.move
        self.lease.fenced(lambda p, card, now: move(p, card, changed(card, now, **self.transfer.send(p, card, delta))))
        if hears_back:
            self.transfer.sent(delta)


def test_a_worker_that_stalls_between_its_check_and_its_write_writes_nothing(team, run_id):
    old, taken = claim(team, run_id), []
    assert claim(team, run_id) is None

    def write(pipe, card, now):
        pipe.rpush(key(run_id, "log"), "late")
        run_out(team)
        taken.append(claim(team, run_id))

    with pytest.raises(LeaseLost):
        old.fenced(write)
    old.renew()
    assert (old.held, taken[0].held, team.records(run_id), team.board.redis.zcard(LEASES)) == (False, True, [], 1)


def test_tries_are_bounded_unless_the_run_gets_further(team, run_id):
    for steps in (1, 2, 3, 4, 4):
        set_card(claim(team, run_id), steps=steps)
        run_out(team)
        assert team.run(run_id).status == "queued"
    claim(team, run_id)
    run_out(team)
    result = team.result(run_id)
    assert result.reason == "3 tries in a row got no further. The last: The worker w stopped answering."
    assert (result.exit_code, team.runs(status="set-aside").total, claim(team, run_id)) == (3, 1, None)
    assert team.resume(run_id).attempts == 0
    assert claim(team, run_id)


def test_a_failure_is_tried_again_only_after_its_pause(team, run_id):
    claim(team, run_id).fenced(lambda p, card, now: leases.fail(team.board, TERMS, p, card, card, "x", retry="retried"))
    patient = sweeper(team)
    patient.sweep()
    patient.sweep()
    assert (team.board.queue.job_ids, claim(team, run_id)) == ([], None)
    run_out(team)
    assert team.board.queue.job_ids == [run_id]


def test_a_call_that_a_dying_worker_took_is_made_again(team, run_id):
    team.board.redis.delete(team.board.queue.key)
    watchful = sweeper(team)
    for expected in ([], [run_id], [run_id]):
        watchful.sweep()
        assert team.board.queue.job_ids == expected


def test_the_log_stays_whole_through_lost_answers_and_lost_writes_and_cancelling_seals_it(team, run_id, tmp_path):
    writer, redis = Writer(team, run_id, tmp_path), team.board.redis
    writer.note("a" * 2000)
    earlier = {name: redis.dump(name) for name in redis.keys(key(run_id, "*"))}
    writer.note("b" * 2000, hears_back=False)
    writer.note("c")
    assert team.mirror(run_id).audit.read_bytes() == writer.folder.audit.read_bytes()
    for name, value in earlier.items():
        redis.restore(name, 0, value, replace=True)
    writer.note("d")
    assert [record.seq for record in team.records(run_id, after=2)] == [3, 4]
    assert team.payload(run_id, team.records(run_id)[1].payloads["text"]) == b'"%s"' % (b"b" * 2000)
    set_card(writer.lease, sending=True)
    with pytest.raises(WrongState, match="too late"):
        team.cancel(run_id, by="bob")
    set_card(writer.lease, sending=False)
    team.cancel(run_id, by="bob", reason="A duplicate.")
    with pytest.raises(LeaseLost):
        writer.note("e")
    result = team.result(run_id)
    found = verify(team.mirror(run_id).audit, head=result.audit_head)
    assert (found.ok, found.finished, found.records) == (True, True, 5)
    assert result.reason.endswith('(queue; claims to be "bob"). A duplicate.') and result.exit_code == 130
    redis.lset(key(run_id, "log"), 2, redis.lindex(key(run_id, "log"), 2).replace(b'"text":"c"', b'"text":"x"'))
    assert verify(team.mirror(run_id, fresh=True).audit).first_bad == 3


def test_a_file_from_redis_cannot_leave_its_folder(team, run_id, tmp_path):
    team.board.redis.hset(key(run_id, "files"), "../escaped", zlib.compress(b"x"))
    assert not (team.mirror(run_id).path.parent / "escaped").exists()
    with pytest.raises(BadInput, match="outside"):
        Transfer(RunFolder(tmp_path / run_id), "").fetch(team.board.redis)


def test_pruning_drops_a_log_only_when_asked_and_works_on_a_full_redis(team, repo, run_id, tmp_path):
    def prune(**options):
        options = {"older_than": "0h", "logs": False, "dry_run": False, "archive": None, **options}
        return [removal.path for removal in retention.prune(team.board, **options).removed]

    writer, redis = Writer(team, run_id, tmp_path), team.board.redis
    writer.note("a" * 2000)
    assert prune(logs=True) == []
    writer.lease.fenced(lambda pipe, card, now: team.board.move(pipe, card, released(card, now, status="waiting")))
    assert (prune(older_than="1h"), prune(dry_run=True), team.run(run_id).status) == ([], [run_id], "waiting")
    assert (prune(), prune(), team.run(run_id).status, len(team.records(run_id))) == ([run_id], [], "abandoned", 2)
    sweeper(team).sweep()
    redis.config_set("maxmemory", 1)
    try:
        assert prune(logs=True, archive=tmp_path / "kept") == [run_id]
    finally:
        redis.config_set("maxmemory", 0)
    assert verify(tmp_path / "kept" / run_id / "audit.jsonl").ok
    assert set(redis.keys("redfirst:*")) == {b"redfirst:format", b"redfirst:events", b"redfirst:changes"}


def test_what_a_repo_may_set_travels_with_the_run():
    assert {*settings._OF_THE_REPO, *settings._LIMITS} - {*admission._OF_THE_RUN, *admission._CEILINGS} == {"version"}


def test_a_run_that_an_older_worker_could_not_read_goes_on_under_a_newer(team, run_id):
    redis, newer = team.board.redis, sweeper(team)
    card = redis.get(key(run_id))
    redis.set(key(run_id), card[:-1] + b',"colour":"red"}')
    assert claim(team, run_id) is None
    newer.sweep()
    assert team.runs(status="set-aside").total == 1
    redis.set(key(run_id), card)  # as a version that knows the field reads it
    newer.sweep()
    newer.sweep()
    assert (team.runs(status="set-aside").total, team.board.queue.count) == (0, 1)
    assert claim(team, run_id)


def test_no_lease_is_taken_back_just_after_an_outage(team, run_id):
    lease, watcher = claim(team, run_id), leases.Sweeper(team.board, leases.Terms(seconds=2), Mock())
    team.board.redis.zadd(LEASES, {f"{run_id} {lease.token}": 0})
    with patch.object(leases, "time", Mock(monotonic=Mock(side_effect=[0, 0.9, 1.1]))):
        watcher.note_outage()
        watcher.sweep()
        assert lease.held
        watcher.sweep()
    assert not lease.held
    assert team.runs(search="stopped answering").total == 1


def test_a_call_that_is_put_back_is_the_next_to_be_taken(team, repo, run_id):
    second = team.submit(work_on(repo, "second"), by="ann").run_id
    assert team.board.next_call(seconds=1) == run_id
    team.board.put_back(run_id)
    assert [team.board.next_call(seconds=1) for _ in range(3)] == [run_id, second, None]


def test_a_worker_that_has_fallen_silent_is_not_listed_and_then_forgotten(team):
    with patch.object(team.board, "now", return_value=team.board.now() - 3600):
        presence.report(team.board, "killed", "busy", "some-run")
    assert team.workers() == []
    presence.report(team.board, "alive", "idle", None)
    assert [worker.name for worker in team.workers()] == ["alive"]
    assert team.board.redis.hkeys(WORKERS) == [b"alive"]
