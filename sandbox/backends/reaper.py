"""A script for the `none` back end: run a command, then end all that it started, even if redfirst was killed."""

import ctypes
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_SIGNALS = {signal.SIGTERM, signal.SIGCHLD, signal.SIGALRM}


def main(owner: int, request_descriptor: int) -> int:
    if sys.platform == "linux":  # elsewhere a daemon that leaves its session is lost
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with os.fdopen(request_descriptor) as file:
        popen = json.load(file)
    signal.signal(signal.SIGCHLD, lambda _number, _frame: None)  # some systems discard a signal that has no handler
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    child = subprocess.Popen(
        popen["args"],
        cwd=popen["cwd"],
        env=popen["env"],
        start_new_session=True,
        preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask),
    )
    try:
        return _wait(child.pid, owner)
    finally:
        _end_descendants(child.pid)


def _wait(child: int, owner: int) -> int:
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    while os.getppid() == owner and signal.sigwait(_SIGNALS) != signal.SIGTERM:
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                break
            if pid == child:
                code = os.waitstatus_to_exitcode(status)
                return 128 - code if code < 0 else code
    return 128 + signal.SIGKILL


def _end_descendants(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()
            os.waitpid(-1, 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
