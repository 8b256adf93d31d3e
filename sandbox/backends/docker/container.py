"""One container, and running commands in it. The image needs only a POSIX shell, `chmod` and `rm`."""

import re
import secrets
import threading
import time
from contextlib import closing

from ....policies.errors import DependencyFailed
from ..process import KILLED, Capture, limited, scrubbed
from ..protocol import Command, Completed
from .engine import OWNER, Engine, answering, owner
from .plan import HOME, PRIVATE, Plan
from .stream import Stream

_POLL_SECONDS = 0.1
_PATIENCE = 30
_SETTLING = (0, 0.005, 0.02, 0.1, 0.4)  # killed processes take a moment to go
_LONGEST_REPORT = 1_000_000
_KEEPER_USER = "65533:65533"  # not the commands' user, who therefore can neither signal nor trace it
_ENTRIES = " ".join(f"{folder}/* {folder}/.[!.]* {folder}/..?*" for folder in (*PRIVATE, "/dev/mqueue"))

# The keeper lives as long as redfirst holds its standard input, so the container ends however redfirst does.
# For each line it reports the container's state, without starting a process. The outer shell reaps orphans.
_KEEPER = f"""
cd /sys/fs/cgroup
(while read -r mark; do
  for file in pids.current pids.events memory.events pids/pids.current pids/pids.events memory/memory.oom_control \
      /proc/sysvipc/shm /proc/sysvipc/msg /proc/sysvipc/sem; do
    [ -r $file ] && while read -r line; do
      case $file:$line in memory*:oom_kill\\ *|pids*|/proc*) echo "${{file##*/}} $line";; esac
    done < $file
  done
  echo /proc/[0-9]* {_ENTRIES}
  echo $mark
done) 2>/dev/null
exit
"""
# Arguments: the folder to start in, the mount points to spare (a line each), then the command.
_AROUND = f"""
read -r _ && cd "$1" && printf . || exit
spare=$2; shift 2
exec 3>&2 2>/dev/null </dev/null
(echo 1000 >/proc/self/oom_score_adj; exec "$@" 2>&3 3>&-)
code=$?
kill -9 -1
for entry in {_ENTRIES}; do
  case $spare in *"
$entry
"*) continue;; esac
  if [ -L "$entry" ]; then rm -f "$entry"
  elif [ -e "$entry" ]; then rm -rf "$entry" || {{ chmod -R u+rwx "$entry"; rm -rf "$entry"; }}
  fi
done
exit $code
"""


class Container:
    def __init__(self, engine: Engine, plan: Plan) -> None:
        self.plan = plan
        self.as_new = True  # nothing is left of any command, so another may follow
        self._engine = engine
        self._keeper: Stream | None = None
        self._removed = threading.Event()
        config = {
            **{"Image": engine.image_id, "Entrypoint": ["/bin/sh", "-c", _KEEPER], "Cmd": [], "User": _KEEPER_USER},
            **{"Hostname": "sandbox", "WorkingDir": "/", "Labels": {OWNER: owner()}, "Healthcheck": {"Test": ["NONE"]}},
            **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout"), True),
            "StopTimeout": 0,  # the keeper ignores SIGTERM, so an engine that shuts down would wait for nothing
            "HostConfig": plan.host_config(),
        }
        with answering():
            self._id: str = engine.api.create_container_from_config(config, f"redfirst-{secrets.token_hex(6)}")["Id"]
        try:
            self._start()
        except BaseException:
            self.remove()
            raise

    def _start(self) -> None:
        try:
            with answering():
                self._keeper = Stream(self._engine.api.attach_socket(self._id, {"stdin": 1, "stdout": 1, "stream": 1}))
                self._engine.api.start(self._id)
        except DependencyFailed as error:
            if "/bin/sh" not in error.cause:
                raise
        else:
            self._first = self._state()
            if self._first:
                return
        raise DependencyFailed(
            f"/bin/sh does not start in the image {self._engine.image}.",
            "Name an image that has a shell, and is for this processor, with --image.",
        )

    def answers(self) -> bool:
        return self._state() == self._first

    def remove(self) -> None:
        self.as_new = False
        self._removed.set()
        self._engine.remove(self._id)
        if self._keeper:
            self._keeper.close()

    def run(self, command: Command) -> Completed:
        self.as_new = False
        limits, started = command.limits, time.monotonic()
        stdout, stderr = Capture(limits.output_bytes), Capture(limits.output_bytes)
        process, stream = self._launch(command)
        late = f"{limits.seconds:g} seconds"
        with closing(stream):
            self._await_start(stream, stdout, stderr)
            exceeded = self._watch(stream, stdout, stderr, time.monotonic() + limits.seconds, late)
        if not exceeded:
            state = self._settled()
            exceeded, self.as_new = self._exceeded(state), state == self._first
        code = KILLED if exceeded or self._removed.is_set() else self._exit_code(process)
        if exceeded:
            stderr.add(f"\nredfirst: stopped at the limit of {exceeded}\n".encode())
        return Completed(
            exit_code=code,
            stdout=stdout.text(),
            stderr=stderr.text(),
            seconds=time.monotonic() - started,
            timed_out=exceeded == late,
            truncated=stdout.truncated or stderr.truncated,
        )

    def _launch(self, command: Command) -> tuple[str, Stream]:
        spare = "".join(f"\n{path}\n" for path in self.plan.mount_points())
        argv = ["/bin/sh", "-c", _AROUND, "sh", str(command.cwd), spare, *limited(command, count_processes=False)]
        variables = scrubbed(command, HOME, "/tmp")
        variables["PATH"] = _search_path(variables["PATH"], self._engine.path)
        user = f"{self.plan.user.uid}:{self.plan.user.gid}"
        with answering():
            process = self._engine.api.exec_create(self._id, argv, stdin=True, user=user, environment=variables)["Id"]
            return process, Stream(self._engine.api.exec_start(process, socket=True))

    def _await_start(self, stream: Stream, stdout: Capture, stderr: Capture) -> None:
        """The shell around the command writes a dot first. The engine's own complaints come on the same stream."""
        stream.send("")
        deadline, frames = time.monotonic() + _PATIENCE, list[tuple[int, bytes]]()
        while not (output := b"".join(data for number, data in frames if number == 1)):
            if stream.ended or time.monotonic() > deadline:
                break
            frames += stream.receive(_POLL_SECONDS)
        if output[:1] != b".":
            said = b"".join(data for _, data in frames).decode(errors="replace").strip() or "no answer"
            raise DependencyFailed(f"The sandbox did not start: {said}.", "Run `redfirst doctor`.")
        stdout.add(output[1:])
        stderr.add(b"".join(data for number, data in frames if number != 1))

    def _watch(self, stream: Stream, stdout: Capture, stderr: Capture, deadline: float, late: str) -> str | None:
        """Collect output until the command ends, or name the limit that it passed."""
        next_look = time.monotonic() + _POLL_SECONDS
        while not stream.ended:
            for number, data in stream.receive(_POLL_SECONDS):
                (stdout if number == 1 else stderr).add(data)
            if not stream.ended and time.monotonic() >= deadline:
                return late
            if time.monotonic() >= next_look:
                if exceeded := self._exceeded(self._state()):
                    return exceeded
                next_look = time.monotonic() + _POLL_SECONDS
        return None

    def _exceeded(self, state: str) -> str | None:
        """The kernel refuses a fork, or kills one process. Either way the command's results are void."""
        if re.search(r"(?m)^memory\.\w+ oom_kill [1-9]", state):
            return f"{self.plan.memory_mb} MB of memory"
        if re.search(r"(?m)^pids\.events max [1-9]", state):
            return f"{self.plan.processes} processes and threads"
        return None

    def _exit_code(self, process: str) -> int:
        """A container that was stopped from outside is the sandbox's failure, never a test's."""
        deadline = time.monotonic() + _PATIENCE
        while self.as_new or self._state():
            with answering():
                about = self._engine.api.exec_inspect(process)
            if not about["Running"] and about["ExitCode"] is not None:
                return int(about["ExitCode"])
            if time.monotonic() > deadline:
                break
            time.sleep(0.01)
        raise DependencyFailed("The Docker container was stopped during a command.", "Check that Docker is running.")

    def _settled(self) -> str:
        state = ""
        for pause in _SETTLING:
            time.sleep(pause)
            if (state := self._state()) == self._first or not state or self._exceeded(state):
                break
        return state

    def _state(self) -> str:
        """Processes, private files, shared memory and the limits' counters. Empty if the keeper does not answer."""
        keeper, mark, report = self._keeper, secrets.token_hex(8), b""
        assert keeper
        keeper.send(mark)
        deadline = time.monotonic() + _PATIENCE
        while not keeper.ended and time.monotonic() < deadline:
            report += b"".join(data for _, data in keeper.receive(_POLL_SECONDS))
            if report.endswith(f"{mark}\n".encode()):
                return report[: -len(mark) - 1].decode(errors="replace")
            if len(report) > _LONGEST_REPORT:
                report = report[: _LONGEST_REPORT // 2] + report[-len(mark) :]
        return ""


def _search_path(given: str, of_image: str) -> str:
    """The command's own folders, then the image's, then the system's."""
    system = ("/usr/local/bin", "/usr/bin", "/bin")
    own = [folder for folder in given.split(":") if folder not in system]
    return ":".join(dict.fromkeys(filter(None, [*own, *of_image.split(":"), *system])))
