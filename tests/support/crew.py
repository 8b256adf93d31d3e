"""Real workers, each with a state folder of its own, for the queue's tests and benchmarks."""

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
from fake_provider import FakeProvider, approve, create, forever, hand_over, submit
from shop import ISSUE, REDFIRST, TEST, TEST_FILE, TEST_ID, WRITE_FIX, WRITE_TEST

from redfirst.orchestrator.queue.errors import Unavailable
from redfirst.orchestrator.queue.model import Work
from redfirst.orchestrator.queue.store import CHANGES
from redfirst.orchestrator.runs.inputs import parse_issue


class Hand:
    """One `redfirst worker`."""

    def __init__(self, folder, url, *words, env=None):
        self.home = Path(folder)
        self.home.mkdir(parents=True, exist_ok=True)
        own = {"REDFIRST_HOME": str(self.home), "REDFIRST_REDIS": url}
        command = [REDFIRST, "worker", "--name", self.home.name, *map(str, words)]
        with (self.home / "worker.log").open("ab") as log:
            self.process = subprocess.Popen(command, env={**os.environ, **own, **(env or {})}, stdout=log, stderr=log)
        self._paused = []

    @property
    def said(self):
        """Raises if a line is not JSON."""
        return [json.loads(line) for line in (self.home / "worker.log").read_text().split("\n")[:-1]]

    def has_said(self, event):
        return any(line["event"] == event for line in self.said)

    def is_named(self, name):
        return bool(name) and name.rpartition("-")[0] == self.home.name

    def pause(self):
        """With all that it has started, as when its machine is suspended."""
        self._paused = [psutil.Process(self.process.pid)]
        for process in self._paused:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                self._paused += process.children()

    def wake(self, *, itself=True):
        for process in reversed(self._paused[not itself :]):
            with suppress(psutil.NoSuchProcess):
                process.resume()
        self._paused = []

    def kill(self):
        """Only the worker itself: its run must die with it."""
        self.process.kill()
        self.process.wait()
        self.wake()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            if found := condition():
                return found
        time.sleep(0.1)
    raise AssertionError(f"Gave up waiting at line {condition.__code__.co_firstlineno}")


def work_on(repo, tag="", **more):
    return Work(repo=str(repo), issue=parse_issue(ISSUE.replace("percent\n", f"percent {tag}\n", 1)), **more)


def scripted_model(before=lambda request: None, **more):
    """It answers any number of runs at once. Given an issue with "weak" in its title, it writes a weak test."""
    weak = [create(TEST_FILE, TEST.replace("== 1800", "!= 1990")), submit(TEST_ID)]

    def always(step):
        return [forever(lambda request: before(request) or (step(request) if callable(step) else step))]

    return FakeProvider(
        planner=always(hand_over()),
        test_writer=always(lambda request: weak if "percent weak" in request.text else WRITE_TEST),
        implementer=always(WRITE_FIX),
        reviewer=always(approve()),
        **more,
    )


def history(team):
    """Each run's changes of status: (seconds, status, worker)."""
    found = {}
    for stamp, entry in team.board.redis.xrange(CHANGES):
        change = (int(stamp.split(b"-")[0]) / 1000, entry[b"status"].decode(), entry[b"worker"].decode())
        found.setdefault(entry[b"run"].decode(), []).append(change)
    return found
