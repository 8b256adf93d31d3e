import json

import pytest

from redfirst.policies.audit.log import AuditLog
from redfirst.policies.audit.reader import event_of, records
from redfirst.policies.audit.records import canonical, digest
from redfirst.policies.audit.secrets import Redactor
from redfirst.policies.audit.verify import verify
from redfirst.policies.budget import Usage
from redfirst.policies.errors import BadInput
from redfirst.policies.events import Noted, Sealed

SEAL = Sealed(outcome="fixed", reason="", usage=Usage())


@pytest.fixture
def log(tmp_path):
    log = AuditLog(tmp_path / "audit.jsonl", Redactor({}))
    for text in ("one", "two", "long " * 1000, "four \udc80"):
        log.append(Noted.model_construct(text=text))
    log.append(SEAL)
    return log


def rehashed(line):
    fields = json.loads(line.replace(b"two", b"2"))
    del fields["hash"]
    return canonical({**fields, "hash": digest(canonical(fields))}) + b"\n"


def test_an_intact_log_verifies_and_gives_its_payloads_back(log):
    found = verify(log.path, head=log.head)
    assert (found.ok, found.records, found.finished) == (True, 5, True)
    third = list(records(log.path))[2]
    assert (third.data, event_of(log.path, third).text) == ({}, "long " * 1000)


@pytest.mark.parametrize(
    ("damage", "first_bad"),
    [
        (lambda x: [x[0], x[1].replace(b"two", b"TWO"), *x[2:]], 2),
        (lambda x: [x[0], rehashed(x[1]), *x[2:]], 3),
        (lambda x: [x[0], x[1].replace(b'{"data"', b'{"kind":"seal","data"'), *x[2:]], 2),
        (lambda x: [x[0], *x[2:]], 2),
        (lambda x: x[1:], 1),
        (lambda x: [*x[:2], *x[1:]], 3),
        (lambda x: [x[0], x[2], x[1], *x[3:]], 2),
        (lambda x: x[:-1], 5),
        (lambda x: [*x[:-1], x[-1][:40]], 5),
        (lambda x: [*x, b"[]\n"], 6),
        (lambda x: [b"\xff\x00" * 50], 1),
        (lambda x: [], 1),
    ],
)
def test_damage_is_found_at_its_first_record(log, damage, first_bad):
    log.path.write_bytes(b"".join(damage(log.path.read_bytes().splitlines(keepends=True))))
    found = verify(log.path)
    assert (found.ok, found.first_bad) == (False, first_bad)


def test_an_edited_or_lost_payload_is_found(log):
    [payload] = (log.path.parent / "payloads").iterdir()
    payload.write_text('"short"')
    assert verify(log.path).first_bad == 3
    payload.unlink()
    assert verify(log.path).first_bad == 3


def test_a_log_that_was_rewritten_whole_shows_only_against_its_head(log):
    log.path.unlink()
    AuditLog(log.path, Redactor({})).append(SEAL)
    assert verify(log.path).ok
    assert not verify(log.path, head=log.head).ok


def test_nothing_may_follow_a_final_seal(log):
    AuditLog(log.path, Redactor({})).append(SEAL)
    assert verify(log.path).first_bad == 6


def test_a_newer_format_asks_for_an_upgrade(log):
    log.path.write_bytes(log.path.read_bytes().replace(b'"version":1', b'"version":2'))
    with pytest.raises(BadInput, match="Upgrade"):
        verify(log.path)


def test_secrets_reach_neither_records_nor_payloads(tmp_path):
    log = AuditLog(tmp_path / "audit.jsonl", Redactor({"MY_API_KEY": "hunter2hunter2", "EDITOR": "vim-improved"}))
    secrets = ["hunter2hunter2", "sk-" + "a1" * 15, "me:pass"]
    text = f"{secrets[0]} {secrets[1]} https://{secrets[2]}@example.org vim-improved"
    log.append(Noted(text=text))
    log.append(Noted(text=text * 100))
    stored = "".join(path.read_text() for path in tmp_path.rglob("*.json*"))
    assert [secret for secret in secrets if secret in stored] == []
    assert "vim-improved" in stored
