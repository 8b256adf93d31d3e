"""What the conformance suites share: a sandbox that runs a probe, the same probe run bare, and finding processes."""

import subprocess
import time
import uuid
from contextlib import suppress
from textwrap import dedent

import psutil
import pytest

from redfirst.sandbox.backends.protocol import Command, Limits
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.environments import interpreters

ISOLATING = ["bubblewrap", pytest.param("docker", marks=pytest.mark.slow)]
PYTHON = interpreters.own()


class Box:
    def __init__(self, name, folder, image):
        self.sandbox = open_sandbox(name, image=image)
        self.image = image
        self.python, self.shown = ("python3", ()) if image else (str(PYTHON), interpreters.folders(PYTHON))
        self.folder = folder
        folder.mkdir()

    def run(self, code, *arguments, readable=(), network=False, env=None, **limits):
        command = Command(
            argv=[self.python, "-c", dedent(code), *map(str, arguments)],
            cwd=self.folder,
            env=env or {},
            readable=[*self.shown, *readable],
            writable=[self.folder],
            network=network,
            limits=Limits(**limits),
        )
        return self.sandbox.run(command)


def bare(code, *arguments):
    command = [PYTHON, "-c", dedent(code), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def marked(mark):
    return [process for process in psutil.process_iter(["cmdline"]) if mark in (process.info["cmdline"] or ())]


@pytest.fixture
def mark():
    """An argument by which a test knows the processes that it started."""
    value = f"probe-{uuid.uuid4().hex}"
    yield value
    for process in marked(value):
        with suppress(psutil.Error):
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
