"""A signal that arrives while Python is finalizing an object still stops the command."""

import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys, threading, weakref
from redfirst.orchestrator import cli
from redfirst.orchestrator.cli import commands

signal.signal(signal.SIGINT, signal.default_int_handler)
lock = threading.Lock()

class Litter:
    def __init__(self, last_act):
        weakref.finalize(self, last_act)

@commands.app.command()
def litter():
    try:
        with lock:
            [Litter(lambda: {act}), Litter(lambda: None)]
        print("went on")
    finally:
        print("locked" if lock.locked() else "released")

sys.argv = ["redfirst", "litter"]
cli.main()
"""


def finalizing(act):
    program = PROGRAM.format(act=act)
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_in_a_finalizer_interrupts_the_command(name):
    done = finalizing(f"signal.raise_signal(signal.{name})")
    assert (done.returncode, done.stdout) == (130, "released\n")
    assert "Interrupted" in done.stderr
    assert "Traceback" not in done.stderr


def test_another_error_in_a_finalizer_is_only_reported():
    done = finalizing("1 / 0")
    assert (done.returncode, done.stdout) == (0, "went on\nreleased\n")
    assert "ZeroDivisionError" in done.stderr
