"""The one fork helper, with real processes."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from unittest import mock

import psutil
import pytest

from redfirst.sandbox.guest.answers import AnswerFile
from redfirst.sandbox.guest.forks import DeadlinePassed, Fork, all_messages, call, now

AMPLE = 60  # seconds that no test waits for
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def spin():
    while True:
        pass


def start_sleeper():
    """A process that inherits the fork's pipes."""
    return subprocess.Popen(["sleep", "600"], close_fds=False).pid


def assert_ends(pid):
    deadline = now() + AMPLE
    try:
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            assert now() < deadline
            time.sleep(0.01)
    except psutil.NoSuchProcess:
        pass


def test_a_call_gives_its_result_and_changes_nothing_here():
    seen = []
    assert call(lambda: seen.append(1) or {"seen": seen}, AMPLE) == {"seen": [1]}
    assert seen == []


def test_a_result_may_be_larger_than_a_pipe():
    assert call(lambda: "x" * 1_000_000, AMPLE) == "x" * 1_000_000


@pytest.mark.parametrize(
    "function",
    [lambda: 1 / 0, sys.exit, lambda: os._exit(3), lambda: signal.raise_signal(signal.SIGKILL), threading.Lock],
    ids=["raises", "exits", "ends", "is killed", "cannot be sent"],
)
def test_a_call_that_fails_gives_none(function):
    assert call(function, AMPLE) is None


@pytest.mark.parametrize("function", [spin, signal.pause])
def test_a_call_that_hangs_gives_none(function):
    assert call(function, 0.1) is None


def test_only_the_fork_answers_and_not_a_copy_of_it():
    def function():
        copy = os.fork()
        if copy:
            os.waitpid(copy, 0)
        return "fork" if copy else "copy"

    assert call(function, AMPLE) == "fork"


def test_nothing_is_left_of_a_fork():
    descriptors = psutil.Process().num_fds()
    fork, sleeper = call(lambda: (os.getpid(), start_sleeper()), AMPLE)
    assert not psutil.pid_exists(fork)
    assert_ends(sleeper)
    assert psutil.Process().num_fds() == descriptors


def test_a_fork_with_no_group_of_its_own_ends_with_its_parent():
    def inner(parent):
        parent.send(os.getpid())
        signal.pause()

    assert_ends(call(lambda: Fork(inner, own_group=False).receive(), AMPLE))


@linux_only
def test_the_end_is_seen_though_another_process_holds_the_pipe():
    def work(parent):
        if os.fork() == 0:
            signal.pause()
        parent.send("done")

    assert all_messages(work, now() + AMPLE) == ["done"]


@pytest.mark.parametrize(("cpu", "asleep", "hang"), [(0.05, 0, spin), (0, 0.1, signal.pause)])
def test_a_fork_over_its_time_has_given_what_it_had(cpu, asleep, hang):
    def work(parent):
        parent.send("before")
        parent.limit(cpu, asleep)
        hang()

    assert all_messages(work, now() + AMPLE) == ["before"]


def test_a_limit_can_be_lifted():
    def work(parent):
        parent.limit(cpu=AMPLE, asleep=0.2)
        parent.limit(cpu=0, asleep=0)
        time.sleep(0.5)
        parent.send("woke")

    assert all_messages(work, now() + AMPLE) == ["woke"]


@linux_only
def test_a_fork_over_its_memory_is_ended():
    def work(parent):
        parent.send("before")
        _held = b"x" * (60 << 20)
        signal.pause()

    memory = psutil.Process().memory_info()
    limit = (memory.rss - memory.shared) / 2**20 + 40  # a fork's count leaves out the libraries that it has not touched
    assert all_messages(work, now() + AMPLE, memory_mb=limit) == ["before"]


@pytest.mark.parametrize("chatty", [False, True])
def test_the_deadline_ends_any_fork(chatty):
    def work(parent):
        while chatty:
            parent.send("more")
        signal.pause()

    with pytest.raises(DeadlinePassed):
        all_messages(work, now() + 0.1)


def test_messages_go_both_ways():
    def double(parent):
        while number := parent.receive():
            parent.send(2 * number)

    with Fork(double) as fork:
        with pytest.raises(TimeoutError):
            fork.receive(0)
        fork.send(21)
        assert fork.receive(AMPLE) == 42
        fork.send(0)
        with pytest.raises(EOFError):
            fork.receive(AMPLE)


def test_an_error_in_the_work_is_printed(capfd):
    assert all_messages(lambda _: 1 / 0, now() + AMPLE) == []
    assert "ZeroDivisionError" in capfd.readouterr().err


def test_a_fork_answers_through_the_mocks_that_a_test_left():
    def work(parent):
        for name in ("os.write", "os._exit", "os.getpid", "pickle.dumps", "signal.setitimer"):
            mock.patch(name).start()
        parent.limit(AMPLE, AMPLE)
        parent.exit_if_copy()
        parent.send("answer")

    assert all_messages(work, now() + AMPLE) == ["answer"]


def test_forks_share_an_answer_file(tmp_path):
    answer = AnswerFile(tmp_path / "answer")
    answer.add(by="parent")
    assert answer.read_new() == [{"by": "parent"}]
    Fork(lambda _: answer.add(by="fork")).join()
    assert answer.read_new() == [{"by": "fork"}]
    lines = (tmp_path / "answer").read_text().splitlines()
    assert [json.loads(line)["by"] for line in lines] == ["parent", "fork"]
