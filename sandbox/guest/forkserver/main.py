"""A fork server. It runs no code of the repo: each job runs in a fork, and nothing of the fork is left afterwards.

It is process 1 and cannot be dumped, so its forks can neither signal it nor reach its memory or descriptors.
"""

from __future__ import annotations

import _socket
import array
import ctypes
import gc
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..location import load
from ..request import Job, Serving
from ..scripts import run_script
from . import leftovers
from .libraries import Libraries

_PR_SET_DUMPABLE = 4
_CHUNK = 1 << 16


def main(serving: Serving) -> None:
    prctl = ctypes.CDLL(None).prctl
    # Anywhere else, ending "all other processes" would end the user's.
    if os.getpid() != 1 or prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0):
        sys.exit("Only a sandbox's first process can serve.")
    writable = tuple(f"{folder}/" for folder in serving["writable"])
    if any(f"{entry}/".startswith(writable) for entry in sys.path):
        sys.exit("The environment puts the repo on the path.")
    gc.disable()
    libraries = Libraries(serving["notes"])
    with libraries.as_base():
        for name in serving["modules"]:
            module = load(name)
            if hasattr(module, "warm_up"):
                libraries.rewriter = module.warm_up() or libraries.rewriter
    interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    job = _serve(libraries)
    signal.signal(signal.SIGINT, interrupt)
    prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
    gc.enable()
    _run_job(job, libraries)


def _serve(libraries: Libraries) -> Job:
    """Returns only in a fork."""
    channel = _socket.socket(fileno=os.dup(0))
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, 0)
    os.close(empty)
    clean_state = leftovers.clear_and_describe()
    exit_code = 0
    single_thread = len(os.listdir("/proc/self/task")) == 1  # noqa: PTH208
    while True:
        fit = single_thread and leftovers.clear_and_describe() == clean_state
        gc.freeze()  # or a collection in a fork would copy every page
        channel.sendall(json.dumps({"exit_code": exit_code, "fit": fit}).encode() + b"\n")
        message, streams = _receive(channel)
        if "groups" in message:
            libraries.load(message["groups"])
            continue
        child = os.fork()
        if not child:
            channel.close()
            os.setsid()
            for number, stream in enumerate(streams, start=1):
                os.dup2(stream, number)
        for stream in streams:
            os.close(stream)
        if not child:
            return message
        exit_code = _wait_and_clean_up(child)


def _receive(channel: _socket.socket) -> tuple[Any, list[int]]:
    data = b""
    streams = array.array("i")
    while not data.endswith(b"\n"):
        chunk, extras, _, _ = channel.recvmsg(_CHUNK, _socket.CMSG_SPACE(2 * streams.itemsize))
        if not chunk:
            os._exit(0)
        data += chunk
        for _, _, descriptors in extras:
            streams.frombytes(descriptors)
    return json.loads(data), list(streams)


def _wait_and_clean_up(child: int) -> int:
    """Waits for the fork, then ends all that it started. Process 1 adopts orphans, so none is missed."""
    ended, status = os.wait()
    while ended != child:
        ended, status = os.wait()
    with suppress(ChildProcessError):
        while True:
            with suppress(ProcessLookupError):
                os.kill(-1, signal.SIGKILL)
            os.wait()
    if os.WIFSIGNALED(status):
        return 128 + os.WTERMSIG(status)
    return os.WEXITSTATUS(status)


def _run_job(job: Job, libraries: Libraries) -> None:
    """Sets this fork up as if `python` had been started for the job, and runs the job."""
    os.chdir(job["cwd"])
    os.environ["PWD"] = job["cwd"]
    if job["module"] == "forkserver.preload_check":
        load(job["module"]).main(json.loads(Path(job["file"]).read_bytes()), libraries)
    python_path = [*job["roots"], os.environ.get("PYTHONPATH", "")]
    os.environ["PYTHONPATH"] = os.pathsep.join(entry for entry in python_path if entry)
    sys.path[:0] = dict.fromkeys(job["roots"])
    libraries.enter(job["roots"])
    if job["module"]:
        load(job["module"]).main(json.loads(Path(job["file"]).read_bytes()))
    else:
        run_script(job["file"])
