"""The `none` back end: a scrubbed environment and the limits, but the user's own files and network."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ...policies.errors import DependencyFailed
from .network import connected
from .process import limited, scrubbed, supervise
from .protocol import Command, Completed

_REAPER = Path(__file__).with_name("reaper.py")


class Unconfined:
    name = "none"

    def close(self) -> None:
        """Nothing is kept between commands."""

    def run(self, command: Command) -> Completed:
        for path in (command.cwd, *command.readable, *command.writable):
            if not path.exists():
                raise DependencyFailed(f"The sandbox did not start: {path} is missing.", "Run `redfirst doctor`.")
        with (
            tempfile.TemporaryDirectory(prefix="redfirst-", ignore_cleanup_errors=True) as scratch,
            tempfile.TemporaryFile() as request,
        ):
            home = Path(scratch, "home")
            home.mkdir()
            temporary = Path(scratch, "tmp")
            temporary.mkdir()
            popen = {
                "args": limited(command, count_processes=False),
                "cwd": str(command.cwd),
                "env": scrubbed(connected(command), str(home), str(temporary)),
            }
            os.pwrite(request.fileno(), json.dumps(popen).encode(), 0)
            argv = [sys.executable, "-P", str(_REAPER), str(os.getpid()), str(request.fileno())]
            return supervise(argv, command.limits, env=os.environ, pass_fds=[request.fileno()], stop=_stop)


def _stop(reaper: subprocess.Popen[bytes]) -> None:
    reaper.terminate()
    try:
        reaper.wait(10)
    except subprocess.TimeoutExpired:
        reaper.kill()
        reaper.wait()
