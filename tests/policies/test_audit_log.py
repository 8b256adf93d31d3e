import json
from itertools import zip_longest

import pytest
from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st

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
    assert verify(log.path).first_bad == 1  # only the number was edited
    log.path.write_text('{"version": 2, "entry": 1}\n')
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


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    """It was paused once, and has records that differ only in their place."""
    log = AuditLog(tmp_path_factory.mktemp("long") / "audit.jsonl", Redactor({}))
    pause = SEAL.model_copy(update={"final": False})
    same, odd, large = Noted(text="same"), Noted(text='é "\n\\ \u2028'), Noted(text="long " * 500)
    for event in (same, same, odd, large, pause, same, large, odd, same, SEAL):
        log.append(event)
    return log


@st.composite
def damaged(draw, lines):
    lines = list(lines)
    for harm in draw(st.lists(st.sampled_from(["edit", "drop", "repeat", "move", "cut"]), min_size=1, max_size=3)):
        if not lines:
            break
        at, to = draw(st.integers(0, len(lines) - 1)), draw(st.integers(0, len(lines)))
        line = lines[at]
        column = draw(st.integers(0, max(len(line) - 1, 0)))
        if harm == "edit":  # replaces, removes or inserts bytes
            new = draw(st.binary(max_size=2) | st.sampled_from([b"0", b"2", b"a", b'"', b"\\"]))
            assume(not set(new) & set(b" \t\r\n"))
            lines[at] = line[:column] + new + line[column + draw(st.integers(0, 2)) :]
        elif harm == "drop":
            del lines[at : at + draw(st.integers(1, 3))]
        elif harm == "repeat":
            lines.insert(to, line)
        elif harm == "move":
            lines.insert(to, lines.pop(at))
        else:
            lines[at:] = [line[:column]]
    return [line for line in lines if line]


@seed(1)
@settings(max_examples=600, deadline=None, database=None)
@given(data=st.data())
def test_any_damage_is_named_at_the_first_record_that_it_touches(long_log, data):
    lines = long_log.path.read_bytes().splitlines()
    harmed = data.draw(damaged(lines))
    first = next((seq for seq, (was, now) in enumerate(zip_longest(lines, harmed), 1) if was != now), None)
    copy = long_log.path.with_name("copy.jsonl")
    copy.write_bytes(b"\n".join(harmed) + data.draw(st.sampled_from([b"\n", b""])))

    found = verify(copy, head=long_log.head)

    assert (found.ok, found.first_bad) == (first is None, first)
    assert found.records == (first - 1 if first else len(lines))
    if harmed != lines[:5]:  # a cut at a pause leaves the log as it once truly was
        assert verify(copy).first_bad == first


def test_every_byte_of_a_record_is_covered(log):
    whole = log.path.read_bytes()
    for index in range(whole.index(b"\n") + 1):
        log.path.write_bytes(whole[:index] + bytes([whole[index] ^ 2]) + whole[index + 1 :])
        assert verify(log.path).first_bad == 1


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", " \n\n").encode(),
        lambda text: text.rstrip().encode(),
    ],
)
def test_saving_a_log_in_an_editor_is_no_damage(log, save):
    log.path.write_bytes(save(log.path.read_text()))
    assert verify(log.path, head=log.head).records == 5
    assert verify(log.path, head=log.head).ok


def test_a_paused_log_goes_on_after_losing_its_last_line_end(tmp_path):
    path = tmp_path / "audit.jsonl"
    paused = AuditLog(path, Redactor({})).append(SEAL.model_copy(update={"final": False}))
    path.write_bytes(path.read_bytes().rstrip())
    AuditLog(path, Redactor({})).append(SEAL)
    assert (verify(path).ok, verify(path).records) == (True, 2)
    assert verify(path, head=paused.hash).first_bad == 2
