"""Reads the shell commands of a Markdown page, and types them into one bash."""

import os
import re
import signal
import subprocess
from contextlib import suppress

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_COMMAND = r"(?:[^\n]*<<'(?P<end>\w+)'\n(?s:.*?)\n(?P=end)|(?:[^\n]*\\\n)*[^\n]+)"


def commands_in(text):
    """Each line of an `sh` block, and each after a `$` in a transcript."""
    found = []
    for kind, block in _BLOCK.findall(text):
        if kind == "sh" or block.startswith("$ "):
            prompt = "" if kind == "sh" else r"\$ "
            found += [each["it"] for each in re.finditer(rf"^{prompt}(?P<it>{_COMMAND})", block, re.MULTILINE)]
    return [re.sub(r"  +# .*", "", command) for command in found]


class Shell:
    def __init__(self, folder, log):
        self._log = log
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._bash = subprocess.Popen(["bash"], cwd=folder, text=True, start_new_session=True, **pipes)

    def type(self, command):
        """Gives its exit code and all that it printed."""
        self._bash.stdin.write(f"{{ {command}\n}} </dev/null >{self._log} 2>&1; echo $?\n")
        self._bash.stdin.flush()
        return int(self._bash.stdout.readline()), self._log.read_text()

    def leave_running(self, command, log):
        log.touch()
        self.type(f"{command} >{log} 2>&1 &")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()
